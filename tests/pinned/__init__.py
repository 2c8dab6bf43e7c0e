"""Regression tests that pin the product's outputs on simulated data. See test_pinned.py."""
