"""Selection of the league, season and rules that a projection refers to."""

import os

import pandas as pd

from backtests.walk_forward.window import select_scored_rows
from leagues.as_of.view import AsOfView
from leagues.catalog import is_mixed_internationals
from leagues.diagnostics import Argument, Diagnostic, join_diagnostics
from leagues.errors import UserError
from leagues.rules.loading import load_rules
from leagues.rules.schema import Rules
from leagues.sports import get_table_sport
from predictor.forecasting.warnings import describe_stale_leagues

# A season is outdated once both have elapsed.
_MAX_TIME_SINCE_FIRST_MATCH = pd.Timedelta(days=335)
_MAX_TIME_SINCE_LAST_MATCH = pd.Timedelta(days=30)


def select_season(
    view: AsOfView, league: str | None, season: int | None, rules_file: str | os.PathLike[str] | None
) -> tuple[str, int, Rules]:
    """Return the league, season and rules to project. The default `season` is the one in progress.

    Raises:
        UserError: `league` is ambiguous, or `season` is None and the data lack the season in progress.
    """
    day = view.day
    matches = view.matches[select_scored_rows(view.matches, season, league=league)]
    names = [str(name) for name in matches["league"].unique() if not is_mixed_internationals(name)]
    if not names:
        raise UserError("Internationals form no league table. Choose a league or a tournament.")
    if len(names) > 1:
        remedy = ("Choose one with ", Argument("league"), ".")
        raise UserError(Diagnostic(f"There are several leagues ({', '.join(names[:8])}).", remedy=remedy))
    league = names[0]
    matches = matches[matches["league"] == league]
    later_seasons = matches["season"][matches["date"] >= day]
    year = int(later_seasons.iat[0] if len(later_seasons) else matches["season"].iat[-1])
    rows = matches[matches["season"] == year]
    expiry = max(
        rows["date"].min() + _MAX_TIME_SINCE_FIRST_MATCH, rows["date"].max() + _MAX_TIME_SINCE_LAST_MATCH
    )
    if season is None and day > expiry:
        cause = f"These sources lack the season of {league} that runs on {day:%Y-%m-%d}."
        advice = Diagnostic("For their last season, set ", Argument("season", year), ".")
        raise UserError(
            Diagnostic(cause, remedy=[join_diagnostics([*describe_stale_leagues(matches, day), advice])])
        )
    rules = load_rules(get_table_sport(rows), league, year, rules_file, second_half=is_second_half(rows, day))
    # After New Year, the first of two tournaments must not be mistaken for the one in progress.
    if (
        season is None
        and not view.is_latest
        and rules.halves
        and day.year > year
        and not is_second_half(rows, day)
    ):
        raise UserError(
            Diagnostic(
                f"These sources lack the {rules.halves[1]} of {league} {year + 1}. Add one of its matches.",
                remedy=(f"For the {rules.halves[0]}, set ", Argument("season", year), "."),
            )
        )
    return league, year, rules


def is_second_half(rows: pd.DataFrame, day: pd.Timestamp) -> bool:
    """Return whether the first of a season's `rows` from `day` on, or else its last, is after New Year."""
    date = min(rows["date"][rows["date"] >= day], default=rows["date"].max())
    return bool(date.year > rows["season"].iat[0])
