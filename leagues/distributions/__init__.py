"""Probability distributions of scores. `score_distribution.ScoreDistribution` is the entry point."""
