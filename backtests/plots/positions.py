"""A heat map of the distribution of each team's final rank."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from backtests.plots.canvas import TEXT_COLOR, create_axes, format_label


def plot_positions(positions: pd.DataFrame, title: str = "Final places") -> Figure:
    """Return a heat map of final ranks.

    Args:
        positions: Probabilities, with a row for each team and a column for each rank.
        title: The plot's title.
    """
    team_count, rank_count = positions.shape
    size = (2.2 + 0.27 * max(rank_count, 12), 1.1 + 0.25 * team_count)
    figure, axes = create_axes(title, "Final rank (cells show the probability in percent)", "", size)
    probabilities = positions.to_numpy()
    axes.imshow(np.sqrt(probabilities), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in np.argwhere(probabilities >= 0.005):
        probability = probabilities[row, column]
        color = "white" if probability > 0.4 else TEXT_COLOR
        axes.text(column, row, f"{100 * probability:.0f}", ha="center", va="center", fontsize=7, color=color)
    axes.set_xticks(range(rank_count), positions.columns, fontsize=8)
    axes.set_yticks(
        range(team_count), [format_label(x, 26) for x in positions.index], fontsize=9, parse_math=False
    )
    axes.grid(visible=False)
    return figure
