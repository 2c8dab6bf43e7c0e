"""Validation of every match, and of whether its odds can be settled, as it is read."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray
from leagues.errors import DataError
from leagues.io.sheet import Batch
from leagues.markets import went_to_overtime
from leagues.matching.provenance import format_origin, log_rows
from leagues.read_log import ReadLog
from leagues.schema.columns import SIDES, STATISTICS
from leagues.schema.prices import find_odds_columns
from leagues.sports import Sport

_SCORE = "{row.home_score:g} to {row.away_score:g}"
_MIN_ONE_GOAL_GAMES = 8
"""Over half of the one-goal games go to overtime, so a source with this many almost surely has one."""


def validate_matches(table: pd.DataFrame, batches: Sequence[Batch], sport: Sport) -> None:
    """Raise DataError for the first row of `table`, the `batches` stacked, that is no match of `sport`."""
    undated = [batch for batch in batches if batch.dated_by_round]
    if undated and len(batches) > 1 and sum("season" in batch.columns for batch in undated) < len(batches):
        raise DataError(
            f"{undated[0].name} has rounds but no dates, so it cannot be put in order with other sources."
            " Add a column of dates, or read it alone."
        )
    reject = partial(reject_rows, table, batches)
    home, away = (table[side].cat.codes.to_numpy() for side in SIDES)
    reject(home < 0, "the home team is missing")
    reject(away < 0, "the away team is missing")
    reject(
        home == away, "{row.home} cannot play itself. Two teams' names must differ in more than letter case"
    )
    scores = np.array([table["home_score"], table["away_score"]])
    reject((scores < 0).any(axis=0), f"a score cannot be negative, but it is {_SCORE}")
    reject(np.isnan(scores[0]) != np.isnan(scores[1]), "one of the two scores is missing")
    reject((scores > sport.highest_score).any(axis=0), f"the score {_SCORE} is too high for {sport.name}")
    if sport.is_known:
        is_result_only = np.asarray(table.get("result_only", False))
        reject((scores % 1 > 0).any(axis=0) & ~is_result_only, f"the score {_SCORE} is not whole")
    if "status" in table:
        reject(
            (table["status"] == "played").to_numpy() & np.isnan(scores[0]), "it is played but has no score"
        )
    counts = [f"{side}_{name}" for side in SIDES for name in (*STATISTICS, "rest")]
    for name in table.columns.intersection([*counts, "importance"]):
        values = table[name].to_numpy()
        reject((values < 0) | (values > 1e6), f"{name} must be between 0 and a million, not {{row.{name}:g}}")


def reject_rows(
    table: pd.DataFrame, batches: Sequence[Batch], is_invalid: BoolArray | pd.Series, template: str
) -> None:
    """Raise DataError if any row `is_invalid`. `template` is formatted with the first such `row`."""
    if count := np.sum(is_invalid):
        row = table.iloc[np.argmax(is_invalid)]
        suffix = f" ({count:,} rows are like this)" if count > 1 else ""
        raise DataError(f"{format_origin(row, batches)}: {template.format(row=row)}{suffix}.")


def drop_unsettleable_odds(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, notes: ReadLog
) -> None:
    """Clear, in place, the three-way odds that would wrongly be settled on an overtime win.

    They are the regulation-time odds of a source that does not mark overtime. All of them are cleared, since
    keeping those of wide wins would select on the outcome.
    """
    if not sport.regulation_time:
        return
    markets = [
        odds for odds in find_odds_columns(table) if odds.market == "result" and odds.prices[1] in table
    ]
    has_draw_odds = table[[odds.prices[1] for odds in markets]].notna().any(axis=1)
    if not has_draw_odds.any():
        return
    margin = (table["home_score"] - table["away_score"]).abs()
    is_unmarked = table["decided_in"].isna() & margin.notna()
    source = table["_source"]
    one_goal_count = (is_unmarked & (margin == 1)).groupby(source).transform("sum")
    omits_overtime = ~source.isin(source[went_to_overtime(table)]) & (one_goal_count >= _MIN_ONE_GOAL_GAMES)
    is_unsettleable = has_draw_odds & is_unmarked & omits_overtime
    for odds in markets:
        columns = [name for name in odds.prices if name in table]
        table.loc[is_unsettleable & table[odds.prices[1]].notna(), columns] = np.nan
    category = f"three-way prices dropped, since overtime is not marked (add {sport.name} as a source)"
    log_rows(category, table[is_unsettleable], batches, notes)
