"""Monte Carlo experiments that show how rating systems work and fail. They run the product's own models."""

from predictor.lab.convergence import convergence
from predictor.lab.discovery import discover
from predictor.lab.experiment import Experiment
from predictor.lab.population import population

__all__ = ["Experiment", "convergence", "discover", "population"]
