"""The HTML report of a backtest: the verdict, the tables and plots, and how to reproduce it."""

from collections.abc import Mapping

import pandas as pd

from backtests import plots
from backtests.betting.performance import Betting
from backtests.metrics.fingerprint import RunInputs
from backtests.metrics.ranking import GROUPINGS
from backtests.metrics.scorecard import Scorecard
from backtests.plots.calibration import rank_models
from backtests.report.pages import render_template

_RANKING_COLUMNS = (
    "model matches log_loss gap gap_low gap_high behind like_best brier rps ece slope underdog_bias"
)


def render_report(
    result: Scorecard, by_market: Mapping[str, Scorecard], betting: Betting | None, command: str | None
) -> str:
    """Return the report as HTML.

    Args:
        result: The backtest.
        by_market: Its scores on each market to show.
        betting: Its betting backtest, if there is one.
        command: The command that reproduces it, if there is one.
    """
    models = rank_models(next(iter(by_market.values())))
    figures: dict[str, object] = dict.fromkeys(["ratings", "bankroll"])
    history = result.rating_history(models[0])
    if len(history):
        figures["ratings"] = plots.plot_ratings(history, title=result.titled(f"Ratings by {models[0]}"))
    if betting and len(betting.bets):
        bettors = list(dict.fromkeys([*models, *rank_models(result)]))
        figures["bankroll"] = plots.plot_bankroll(betting, bettors[:5], result.titled("Bankroll"))
    return render_template(
        "report.html",
        title=result.titled(_format_title(result.matches)),
        sections=[
            _build_section(scores, "" if list(by_market) == ["result"] else f"{market.title()}: ")
            for market, scores in by_market.items()
        ],
        notes=list(dict.fromkeys(note for scores in by_market.values() for note in scores.notes)),
        figures=figures,
        betting=betting,
        provenance=_describe_provenance(result, command),
    )


def _build_section(result: Scorecard, label: str) -> dict[str, object]:
    """Return the tables and figures of one market. `label` prefixes its headings."""
    best = rank_models(result)[0]
    has_comparison = len(result.judged) > 1
    breakdowns = {by: result.breakdown(by) for by in GROUPINGS}
    return {
        "label": label,
        "result": result,
        "best": best,
        "figures": {
            "reliability": [
                plots.plot_reliability(result, best, outcome) for outcome in result.samples(best)
            ],
            "bias": plots.plot_bias(result, best),
            "ranking": plots.plot_ranking(result) if has_comparison else None,
            "running": plots.plot_running_loss(result) if has_comparison else None,
        },
        "ranking": result.ranking.filter(_RANKING_COLUMNS.split()).dropna(axis=1, how="all"),
        "breakdowns": {by: table for by, table in breakdowns.items() if table[by].nunique() > 1},
    }


def _format_title(matches: pd.DataFrame) -> str:
    names = matches["league"].unique().tolist()
    leagues = ", ".join(names) if len(names) <= 5 else f"{len(names)} leagues"
    return f"Backtest of {leagues}, {matches['date'].min():%d %b %Y} to {matches['date'].max():%d %b %Y}"


def _describe_provenance(result: Scorecard, command: str | None) -> dict[str, str]:
    inputs = result.inputs or RunInputs(result.matches)
    data = (
        f"{len(result.matches):,} {result.unit}, from {len(inputs.table):,} input rows that start on"
        f" {inputs.table['date'].min():%Y-%m-%d}. The input rows and the models' settings have the"
        f" fingerprint {inputs.compute_fingerprint()}"
    )
    return {**({"command": command} if command else {}), "data": data, **result.settings}
