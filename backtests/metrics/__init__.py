"""Scoring rules, calibration and bias, with confidence intervals and significance tests."""
