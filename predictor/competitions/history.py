"""The history of a season projection: its probabilities as of each earlier week."""

from typing import Any

import pandas as pd

import leagues
from backtests.walk_forward.protocols import Forecaster
from leagues.errors import UserError
from leagues.progress import show_progress
from predictor.competitions.projection import SeasonOutlook, simulate

_MAX_INTERVAL_DAYS = 3660


def chances_by_week(
    matches: pd.DataFrame,
    model: Forecaster | None = None,
    *,
    days: int = 7,
    runs: int = 5_000,
    **options: Any,
) -> pd.DataFrame:
    """Project a season as of regularly spaced days, each from only the matches before it.

    Args:
        matches: A match table.
        model: The forecaster, as in `simulate`.
        days: The interval between projections. Intervals without a new result are skipped.
        runs: The number of Monte Carlo replications per projection.
        **options: Other arguments of `simulate`. `results`, `adjust` and `starters` apply to the last day
            only. `deductions` have no date, so they apply to every day.

    Returns:
        The projections' tables, concatenated, with a column `as_of`.

    Raises:
        UserError: `days` is out of range, or `simulate` rejects the arguments.
    """
    if not 1 <= days <= _MAX_INTERVAL_DAYS:
        raise UserError(f"days must be from 1 to {_MAX_INTERVAL_DAYS:,}, not {days:,}.")
    latest = simulate(matches, model, runs=runs, **options)
    return build_projection_history(latest, matches, model, days, runs, options)


def build_projection_history(
    latest: SeasonOutlook,
    matches: pd.DataFrame,
    model: Forecaster | None,
    days: int,
    runs: int,
    options: dict[str, Any],
) -> pd.DataFrame:
    """Return the table of `chances_by_week`, reusing the `latest` projection for its last day."""
    options = options | {
        "league": latest.league,
        "season": latest.season,
        "results": (),
        "adjust": None,
        "starters": None,
        "allow_stale": True,  # The latest projection has passed the freshness check.
    }
    matches = leagues.as_matches(matches)
    played = matches[leagues.is_played(matches)]
    result_dates = played["date"][(played["league"] == latest.league) & (played["season"] == latest.season)]
    interval = pd.Timedelta(days=days)
    days_in_season = pd.date_range(latest.started, latest.as_of, freq=interval, inclusive="left")
    as_of_days = [
        day
        for day in days_in_season[(days_in_season > played["date"].min()) & (days_in_season < latest.as_of)]
        if day == latest.started or result_dates.between(day - interval, day, inclusive="left").any()
    ]
    tables = {}
    with show_progress("Projecting earlier days", len(as_of_days)) as advance:
        for day in as_of_days:
            tables[day] = simulate(matches, model, runs=runs, **options | {"as_of": day}).table
            advance(1)
    history = pd.concat(tables | {latest.as_of: latest.table}, names=["as_of"]).reset_index("as_of")
    return history.reset_index(drop=True)[["as_of", *latest.table]]
