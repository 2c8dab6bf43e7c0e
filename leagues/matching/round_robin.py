"""Rows that sources date differently, in leagues where each team hosts each opponent once a season.

Home team, away team, league and season identify such a match, but a play-off repeats that key, and an odds
feed may reverse the sides. The functions here select the rows for which the key is reliable.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, IntArray
from leagues.catalog import find_league
from leagues.io.sheet import Batch
from leagues.matching.provenance import is_odds_feed, map_sources
from leagues.schema.columns import SIDES

_MAX_DATE_ERROR = pd.Timedelta(days=3)
"""A round spans Friday to Monday, and a schedule may list all of it on one of those days."""
_COVERAGE_WINDOW = pd.Timedelta(days=21)
_LEAGUE_SEASON = ["league", "season"]


def find_round_robin_links(
    table: pd.DataFrame, match_ids: IntArray, batches: Sequence[Batch]
) -> tuple[BoolArray, IntArray]:
    """Return a mask of the linkable rows of `table`, and a key per row. Equal keys are one match.

    Args:
        table: The `batches`, stacked.
        match_ids: Per row, an id shared by the rows that have the same teams on the same day.
        batches: The sources, indexed by the column `_source`.
    """
    names = table["league"].cat.categories
    round_robins = [name for name in names if (league := find_league(name)) and league.round_robin]
    rows = table[["date", "season", "status"]].reset_index(drop=True)
    rows = rows.assign(
        **{name: table[name].array.codes for name in ("league", *SIDES)},
        source=table["_source"].to_numpy(),
        match=match_ids,
        is_feed=map_sources(table, batches, is_odds_feed),
    )
    rows = rows[(table["league"].isin(round_robins) & ~table["playoff"]).to_numpy()]
    # A feed's row that has a partner on its own day needs no link, and its sides may be reversed.
    rows = rows[~rows["is_feed"] | (np.bincount(match_ids)[rows["match"]] == 1)]
    rows = _swap_reversed_fixtures(rows)
    rows = rows.assign(key=rows.groupby([*_LEAGUE_SEASON, *SIDES]).ngroup())
    rows = rows.drop(_find_later_meetings(rows))
    rows = rows[~rows["key"].isin(_find_ambiguous_keys(rows))]
    keys = rows["key"].reindex(range(len(table)), fill_value=-1).to_numpy()
    return keys >= 0, keys


def _swap_reversed_fixtures(rows: pd.DataFrame) -> pd.DataFrame:
    """Exchange the sides of each feed row whose nearby scheduled fixture has them the other way round."""
    scheduled = rows[~rows["is_feed"] & (rows["status"] == "scheduled")]
    reversed_feed = rows[rows["is_feed"]].rename(columns={"home": "away", "away": "home"})
    pairs = reversed_feed.reset_index().merge(scheduled, on=[*_LEAGUE_SEASON, *SIDES], suffixes=("", "_b"))
    is_near = (pairs["date"] - pairs["date_b"]).abs() <= _MAX_DATE_ERROR
    is_reversed = rows.index.isin(pairs["index"][is_near])
    return rows.assign(
        home=rows["home"].mask(is_reversed, rows["away"]), away=rows["away"].mask(is_reversed, rows["home"])
    )


def _find_later_meetings(rows: pd.DataFrame) -> pd.Index:
    """Return the index of the rows that follow a played match with their key, and are another match.

    A later row is the played match under a wrong date only if its source covers the weeks around the
    result, and does not list the match there. A feed never prices a finished match.
    """
    results = rows[rows["status"] == "played"].sort_values("date", kind="stable").drop_duplicates("key")
    pairs = rows.reset_index().merge(results, on="key", suffixes=("", "_played"))
    delay = pairs["date"] - pairs["date_played"]
    later = pairs[(delay > _MAX_DATE_ERROR) | (pairs["is_feed"] & (delay > pd.Timedelta(0)))]
    later_source_count = _count_nearby_matches(rows, later, "source")
    result_source_count = _count_nearby_matches(rows, later, "source_played")
    is_misdated = ~later["is_feed"] & (2 * later_source_count > result_source_count)
    return pd.Index(later["index"][~is_misdated])


def _count_nearby_matches(rows: pd.DataFrame, pairs: pd.DataFrame, source_column: str) -> IntArray:
    """Count, per row of `pairs`, the matches that `source_column` lists in the window of `date_played`."""
    counts = np.zeros(len(pairs), np.int64)
    row_indices = rows.groupby(["source", *_LEAGUE_SEASON]).indices
    for group, indices in pairs.groupby([source_column, *_LEAGUE_SEASON]).indices.items():
        dates = np.sort(rows["date"].to_numpy()[row_indices[group]])
        result_dates = pairs["date_played"].iloc[indices]
        stops = np.searchsorted(dates, result_dates + _COVERAGE_WINDOW, side="right")
        counts[indices] = stops - np.searchsorted(dates, result_dates - _COVERAGE_WINDOW)
    return counts


def _find_ambiguous_keys(rows: pd.DataFrame) -> pd.Series:
    """Return the keys that would join two different matches of one source."""
    reached = rows[["key", "match"]].merge(rows[["match", "source"]], on="match").drop_duplicates()
    return reached["key"][reached.duplicated(["key", "source"])]
