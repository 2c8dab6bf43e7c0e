"""Synthetic data with known true strengths."""
