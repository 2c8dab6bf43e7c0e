"""The time-weighted Poisson model of Dixon and Coles (1997)."""
