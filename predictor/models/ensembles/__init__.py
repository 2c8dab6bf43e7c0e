"""Stacked models, which are trained on other models' out-of-sample forecasts."""
