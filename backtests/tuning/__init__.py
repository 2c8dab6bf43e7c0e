"""Hyperparameter optimisation."""
