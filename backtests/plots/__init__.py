"""Plots. Each function returns a matplotlib figure."""

from backtests.plots.calibration import plot_bias, plot_ranking, plot_reliability
from backtests.plots.canvas import save_figure
from backtests.plots.positions import plot_positions
from backtests.plots.time_series import plot_bankroll, plot_ratings, plot_running_loss

__all__ = [
    "plot_bankroll",
    "plot_bias",
    "plot_positions",
    "plot_ranking",
    "plot_ratings",
    "plot_reliability",
    "plot_running_loss",
    "save_figure",
]
