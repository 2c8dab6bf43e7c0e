"""Time-series plots: ratings, cumulative log loss and bankroll."""

from collections.abc import Iterable, Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from backtests.betting.performance import Betting
from backtests.metrics.scorecard import Scorecard
from backtests.plots.calibration import rank_models
from backtests.plots.canvas import TEXT_COLOR, add_legend, create_axes, format_label, get_line_style


def plot_ratings(history: pd.DataFrame, teams: Iterable[str] | None = None, title: str = "Ratings") -> Figure:
    """Return a plot of ratings over time, with 90% bands if they have standard deviations.

    Args:
        history: The result of a model's `history`.
        teams: The teams to plot. By default they are the six with the highest final ratings.
        title: The plot's title.
    """
    has_bands = "deviation" in history
    figure, axes = create_axes(f"{title}, with 90% bands" if has_bands else title, "", "Rating")
    if teams is None:
        teams = history.groupby("team")["rating"].last().nlargest(6).index
    by_team = {team: history[history["team"] == team].set_index("date") for team in teams}
    _plot_series(figure, axes, {team: rows["rating"] for team, rows in by_team.items()})
    if has_bands:
        for index, rows in enumerate(by_team.values()):
            low, high = (rows["rating"] + z * rows["deviation"] for z in (-1.645, 1.645))
            axes.fill_between(
                rows.index, low, high, color=get_line_style(index)["color"], alpha=0.1, linewidth=0
            )
    return figure


def plot_running_loss(result: Scorecard, models: Iterable[str] | None = None) -> Figure:
    """Return a plot of the cumulative excess log loss over the market or, without odds, the best model.

    Args:
        result: A backtest.
        models: The models to plot. By default they are the best five.
    """
    ranked = rank_models(result)
    priced = bool(result.priced.any())
    baseline = "market" if priced else ranked[0]
    title = f"Running log loss against {'the market' if priced else format_label(baseline)}"
    figure, axes = create_axes(result.titled(title), "", "Cumulative excess log loss (lower is better)")
    dates = result.matches["date"][result.priced if priced else result.scored].to_numpy()
    baseline_losses = result.losses(baseline, priced=priced)
    cumulative_excess = {
        model: pd.Series(result.losses(model, priced=priced) - baseline_losses).groupby(dates).sum().cumsum()
        for model in models or ranked[:5]
    }
    _plot_series(figure, axes, cumulative_excess)
    axes.axhline(0, color=TEXT_COLOR, linewidth=0.8)
    return figure


def plot_bankroll(betting: Betting, models: Iterable[str] | None = None, title: str = "Bankroll") -> Figure:
    """Return a plot of the bankroll at the end of each day.

    Args:
        betting: A betting backtest.
        models: The models to plot. By default they are the first five.
        title: The plot's title.
    """
    figure, axes = create_axes(title, "", "Units")
    bankrolls = {
        model: betting.bets[betting.bets["model"] == model].groupby("date")["bankroll"].last()
        for model in models or betting.models[:5]
    }
    _plot_series(figure, axes, bankrolls)
    axes.axhline(betting.staking.bankroll, color=TEXT_COLOR, linewidth=0.8)
    return figure


def _plot_series(figure: Figure, axes: Axes, series_by_label: Mapping[str, pd.Series]) -> None:
    """Draw a line for each series, which is indexed by date, and add the date axis and the legend."""
    lines = {
        label: axes.plot(series, linewidth=1.4, **get_line_style(index))[0]
        for index, (label, series) in enumerate(series_by_label.items())
    }
    locator = AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    add_legend(figure, lines)
