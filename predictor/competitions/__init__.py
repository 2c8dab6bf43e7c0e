"""Monte Carlo projection of the remainder of a season or a cup."""
