"""Plots of forecasts against outcomes: reliability diagrams, bias and ranking."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from backtests.metrics.calibration import compute_binned_curve, compute_isotonic_curve
from backtests.metrics.scorecard import Scorecard
from backtests.plots.canvas import (
    TEXT_COLOR,
    add_legend,
    create_axes,
    format_label,
    get_line_style,
    get_marker_style,
)
from leagues.errors import require_choice


def rank_models(result: Scorecard) -> list[str]:
    """Return the labels of the models of `result`, from the lowest log loss to the highest."""
    return [model for model in result.ranking["model"] if model != "market"]


def plot_reliability(result: Scorecard, model: str | None = None, outcome: str | None = None) -> Figure:
    """Return a reliability diagram, with a binned and an isotonic curve.

    Args:
        result: A backtest.
        model: The model to plot. By default it is the best.
        outcome: The outcome to plot, such as "draw". By default it is the first.
    """
    model = model or rank_models(result)[0]
    samples = result.samples(model)
    outcome = outcome or next(iter(samples))
    require_choice("outcome", outcome, samples)
    title = result.titled(f"Calibration of {format_label(model)}: {outcome}")
    figure, axes = create_axes(title, "Forecast", "Observed", (4.8, 4.8))
    curve = compute_isotonic_curve(samples[outcome])
    bins = compute_binned_curve(samples[outcome])
    errors = [(bins["observed"] - bins["low"]).clip(0), (bins["high"] - bins["observed"]).clip(0)]
    handles = {
        "Binned, with 95% bars": axes.errorbar(
            bins["forecast"], bins["observed"], errors, zorder=4, **get_marker_style(0)
        ),
        "Isotonic": axes.step(
            curve["forecast"], curve["observed"], where="mid", color=get_line_style(1)["color"]
        )[0],
        "Perfect": axes.axline((0, 0), slope=1, color=TEXT_COLOR, linewidth=0.8, linestyle=":"),
        "95% band if perfect": axes.fill_between(
            curve["forecast"], curve["low"], curve["high"], color="#DDDDDD", linewidth=0
        ),
    }
    limit = min(1.0, max(curve["forecast"].max(), bins["observed"].max()) + 0.1)
    for row in bins.itertuples():
        position = (row.forecast, min(row.high, 0.95 * limit))
        axes.annotate(
            f"{row.matches:,}", position, (0, 3), textcoords="offset points", ha="center", fontsize=8
        )
    axes.set(xlim=(0, limit), ylim=(0, limit))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    add_legend(figure, handles)
    return figure


def plot_bias(result: Scorecard, model: str | None = None) -> Figure:
    """Return a plot of the observed minus the forecast rate in each group, for a model and the market.

    Args:
        result: A backtest.
        model: The model to plot. By default it is the best.
    """
    model = model or rank_models(result)[0]
    require_choice("model", model, result.judged)
    table = result.bias[result.bias["model"].isin([model, "market"]) & (result.bias["matches"] >= 20)]
    groups = table["group"].unique().tolist()
    title = result.titled("Bias, with 95% intervals")
    figure, axes = create_axes(title, "Observed minus forecast, in percentage points", "", (5.6, 4.6))
    handles = {}
    for index, (label, rows) in enumerate(table.groupby("model", sort=False)):
        positions = [groups.index(group) + 0.24 * index - 0.12 for group in rows["group"]]
        half_widths = 100 * (rows["high"] - rows["low"]) / 2
        handles[label] = axes.errorbar(
            100 * rows["bias"], positions, xerr=half_widths, **get_marker_style(index)
        )
    axes.axvline(0, color=TEXT_COLOR, linewidth=0.8)
    axes.set_yticks(range(len(groups)), groups)
    axes.invert_yaxis()
    add_legend(figure, handles)
    return figure


def plot_ranking(result: Scorecard) -> Figure:
    """Return a plot of each excess log loss in `result`, over the market or else over the best model."""
    table = result.ranking[result.ranking["model"] != "market"]
    column, baseline = ("gap", "the market") if "gap" in table else ("behind", "the best model")
    title = result.titled(f"Distance from {baseline}")
    figure, axes = create_axes(
        title, "Excess log loss, with 95% intervals", "", (5.6, 1.5 + 0.26 * len(table))
    )
    half_widths = (table[f"{column}_high"] - table[column]).fillna(0)
    axes.errorbar(table[column], range(len(table)), xerr=half_widths, **get_marker_style(0))
    axes.axvline(0, color=TEXT_COLOR, linewidth=0.8)
    axes.set_yticks(range(len(table)), [format_label(x, 28) for x in table["model"]], parse_math=False)
    axes.set_ylim(len(table) - 0.5, -0.5)
    return figure
