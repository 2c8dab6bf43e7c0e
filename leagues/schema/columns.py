"""The schema of the match table. The backtester hides each column until the time at which it is known."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal, NamedTuple

import pandas as pd

from leagues.arrays import BoolArray
from leagues.schema.prices import (
    CLOSING_MEAN,
    CLOSING_SOURCES,
    RESULT_ODDS,
    OddsColumns,
    find_odds_columns,
    list_standard_odds_columns,
)

INPUTS = ("results", "stats", "odds")
SIDES = ("home", "away")
OUTCOMES = ("home", "draw", "away")


class Known(Enum):
    """The time, relative to its match, from which a column's value is available."""

    BEFORE = "before the match"
    AT_START = "at the start"
    AFTER = "after the match"


class Column(NamedTuple):
    """The type of a column, and its point-in-time availability."""

    kind: Literal["date", "time", "text", "number", "flag", "price"]
    known: Known
    inputs: str = "results"
    """The narrowest value of `inputs` that includes the column."""


def get_result_odds_columns(prefix: str = "") -> tuple[str, ...]:
    """Return the home, draw and away odds columns that have `prefix`, such as `early_`."""
    return tuple(f"{prefix}odds_{outcome}" for outcome in OUTCOMES)


STATISTICS = (
    "shots",
    "shots_on_target",
    "xg",
    "red_cards",
    "npxg",  # Expected goals without penalties.
    "nonshot_xg",  # Expected goals from passes and dribbles near the goal, whether or not a shot came.
    "deep",  # Passes completed near the opponent's goal.
    "passes_allowed",  # The opponent's passes in its own part of the pitch.
    "defensive_actions",  # Tackles, interceptions and fouls there.
)
HOCKEY_STATISTICS = (
    *("adjusted_xg", "attempts", "adjusted_attempts"),
    *("starter_shots_against", "starter_goals_against"),
)
FOOTBALL_STATISTICS = (
    *("epa", "passing_epa", "rushing_epa", "cpoe"),
    *("plays", "dropbacks", "yards", "first_downs", "turnovers"),
)
"""Offensive statistics in American football. Some can be negative."""
BOX_SCORE = ("minutes", "plus_minus", "points", "rebounds", "assists", "steals", "blocks", "turnovers")
"""A box score is a JSON list with an entry per player: the name, followed by these values."""


def declare_odds_columns(groups: Iterable[OddsColumns]) -> dict[str, Column]:
    """Return the schema of the odds, line and source columns of `groups`."""
    columns: dict[str, Column] = {}
    for group in groups:
        columns |= dict.fromkeys(group.prices, Column("price", Known.AT_START, "odds"))
        if group.line:
            columns[group.line] = Column("number", Known.AT_START, "odds")
        if group.source:
            columns[group.source] = Column("text", Known.AT_START, "odds")
    return columns


CORE: dict[str, Column] = {
    "date": Column("date", Known.BEFORE),
    "home": Column("text", Known.BEFORE),
    "away": Column("text", Known.BEFORE),
    "home_score": Column("number", Known.AFTER),
    "away_score": Column("number", Known.AFTER),
    "sport": Column("text", Known.BEFORE),
    "league": Column("text", Known.BEFORE),
    "season": Column("number", Known.BEFORE),
    "neutral": Column("flag", Known.BEFORE),
    "playoff": Column("flag", Known.BEFORE),
    "decided_in": Column("text", Known.AFTER),
    "status": Column("text", Known.AFTER),
    **{name: Column("price", Known.AT_START, "odds") for name in RESULT_ODDS.prices},
}
"""The columns of every match table. The others are present only if a source has them."""

COLUMNS: dict[str, Column] = {
    **CORE,
    "time": Column("time", Known.BEFORE),
    "start_utc": Column("time", Known.BEFORE),
    "match_id": Column("text", Known.BEFORE),
    "round": Column("text", Known.BEFORE),
    "stage": Column("text", Known.BEFORE),
    "group": Column("text", Known.BEFORE),
    **{f"{side}_country": Column("text", Known.BEFORE) for side in SIDES},
    **{f"{side}_extra_time": Column("number", Known.AFTER) for side in SIDES},
    **{f"{side}_shootout": Column("number", Known.AFTER) for side in SIDES},
    "competition": Column("text", Known.BEFORE),
    "importance": Column("number", Known.BEFORE),
    "background": Column("flag", Known.BEFORE),
    **{f"{side}_rest": Column("number", Known.BEFORE) for side in SIDES},
    **{f"{side}_starter": Column("text", Known.BEFORE) for side in SIDES},
    **{f"{side}_lineup": Column("text", Known.BEFORE) for side in SIDES},
    **{f"{side}_box": Column("text", Known.AFTER, "stats") for side in SIDES},
    "result_only": Column("flag", Known.AFTER),
    **{
        f"{side}_{name}": Column("number", Known.AFTER, "stats")
        for name in (*STATISTICS, *HOCKEY_STATISTICS, *FOOTBALL_STATISTICS)
        for side in SIDES
    },
    # Early odds are also hidden until the start: no forecast may use its own match's odds.
    **declare_odds_columns(list_standard_odds_columns()),
    **{
        group.stale: Column("number", Known.AT_START, "odds")
        for group in list_standard_odds_columns()
        if group.stale
    },
    "priced_at": Column("text", Known.AT_START, "odds"),
}


def is_early(odds_source: pd.Series) -> BoolArray:
    """Return the mask of the matches whose closing odds are missing, and replaced by earlier odds."""
    return (odds_source.notna() & ~odds_source.isin([*CLOSING_SOURCES, CLOSING_MEAN])).to_numpy()


def swap_sides(matches: pd.DataFrame, rows: object) -> pd.DataFrame:
    """Swap every pair of home and away columns, and negate handicap lines, where the mask `rows` is true."""
    swapped = {}
    for name in matches:
        other_name = "_".join(
            {"home": "away", "away": "home"}.get(word, word) for word in str(name).split("_")
        )
        if other_name != name and other_name in matches:
            values, other_values = matches[name], matches[other_name]
            if values.dtype != other_values.dtype:
                values, other_values = values.astype(object), other_values.astype(object)
            swapped[name] = values.mask(rows, other_values)
    for group in find_odds_columns(matches):
        if group.market == "handicap" and group.line in matches:
            swapped[group.line] = matches[group.line].mask(rows, 0.0 - matches[group.line])
    return matches.assign(**swapped)
