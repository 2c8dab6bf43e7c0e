"""Deduplication of stacked sources: one id for all the rows that describe the same match.

`match_fixtures` links the rows of two tables. Here any number of sources are grouped on exact keys, after
`align_dates` has removed their time zone differences.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, IntArray
from leagues.io.sheet import Batch
from leagues.matching.fixtures import UNMATCHED, KeyRule, get_pair_ids, match_fixtures
from leagues.matching.provenance import map_sources
from leagues.matching.round_robin import find_round_robin_links
from leagues.schema.columns import SIDES
from leagues.sports import Sport

_FIXTURE_KEY = ["league", "season", *SIDES]
_SCORES = ["home_score", "away_score"]
_MAX_MEETINGS = 4


def assign_match_ids(table: pd.DataFrame, batches: Sequence[Batch]) -> IntArray:
    """Return a match id for each row of `table`, the `batches` stacked.

    Rows share an id if they have the same pair of teams, day and game number within the day; the same pair,
    season and provider's `match_id`; or the same fixture of a round-robin season.
    """
    pair_ids = get_pair_ids(table)
    source = table["_source"].to_numpy()
    ids = factorize_keys(pair_ids, *_get_time_keys(table, batches[0].sport))
    if ids.max() + 1 < len(ids):
        # Within a source, rows that differ are different games. Its nth game is the nth of another source.
        row_key = np.where(map_sources(table, batches, lambda batch: batch.repeats), np.arange(len(ids)), -1)
        content = (table["home"].array.codes, table["home_score"], table["away_score"], table["time"])
        game = factorize_keys(source, ids, row_key, *content)
        first_rows = np.unique(game, return_index=True)[1]
        game_numbers = (
            pd.Series(first_rows).groupby(factorize_keys(source[first_rows], ids[first_rows])).cumcount()
        )
        ids = factorize_keys(ids, game_numbers.to_numpy()[game])
    links = []
    if "match_id" in table:
        provider_keys = factorize_keys(table["match_id"], pair_ids, table["season"])
        links.append((table["match_id"].notna().to_numpy(), provider_keys))
    if len(batches) > 1:
        links.append(find_round_robin_links(table, ids, batches))
    for mask, keys in links:
        # Union: each id points to the lowest id that shares a key with it.
        parents = np.arange(len(ids))
        np.minimum.at(
            parents, ids[mask], pd.Series(ids[mask]).groupby(keys[mask]).transform("min").to_numpy()
        )
        ids = parents[parents[ids]]
    return ids


def factorize_keys(*keys: pd.Series | IntArray | BoolArray) -> IntArray:
    """Return a code for each distinct combination of the `keys`, in order of appearance. NaN is a value."""
    combined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes, values = pd.factorize(key, use_na_sentinel=False)
        combined = pd.factorize(combined * len(values) + codes)[0]
    return combined


def _get_time_keys(table: pd.DataFrame, sport: Sport) -> list[pd.Series]:
    """Return the columns that distinguish a pair's meetings. Times do so only if all share a time zone."""
    start_utc = table.get("start_utc", pd.Series(np.nan, table.index))
    if not sport.is_known and start_utc.notna().all():
        return [start_utc]
    if not sport.is_known and start_utc.isna().all() and table["time"].notna().all():
        return [table["date"], table["time"]]
    return [table["date"]]


def link_rescheduled_matches(table: pd.DataFrame, match_ids: IntArray, batches: Sequence[Batch]) -> IntArray:
    """Return `match_ids`, with one id for the two rows of each rescheduled match.

    This covers leagues where a team may host an opponent more than once a season. A publisher's schedule is
    complete. So a result that only another source has, within the schedule's date range, is the nearest
    match of the same home and away team that only the schedule has.
    """
    is_schedule = map_sources(table, batches, lambda x: bool(x.publisher) and "odds_home" not in x.columns)
    if not is_schedule.any():
        return match_ids
    publisher = pd.factorize(np.array([batch.publisher for batch in batches]))[0][table["_source"]]
    rows = table[["date", "playoff", *_FIXTURE_KEY, *_SCORES]].assign(publisher=publisher)
    dates = rows.groupby(["publisher", "league", "season"], observed=True)["date"]
    rows = rows.assign(first_date=dates.transform("min"), last_date=dates.transform("max")).set_axis(
        match_ids
    )
    is_unmatched = (np.bincount(match_ids)[match_ids] == 1) & (table["status"] != "cancelled").to_numpy()
    fixtures = rows[is_unmatched & is_schedule & rows["league"].notna()]
    fixtures = fixtures[fixtures.groupby(_FIXTURE_KEY, observed=True).cumcount() < _MAX_MEETINGS]
    rule = KeyRule([*_FIXTURE_KEY, "playoff"], select=_select_nearest_compatible, one_to_one=True)
    links = match_fixtures(fixtures, rows[is_unmatched], [rule], shared_index=True)
    linked_ids = links.reindex(match_ids, fill_value=UNMATCHED).to_numpy()
    return np.where(linked_ids == UNMATCHED, match_ids, linked_ids)


def _select_nearest_compatible(pairs: pd.DataFrame) -> pd.DataFrame:
    is_compatible = (
        (pairs["publisher"] != pairs["publisher_b"])
        & pairs["home_score_b"].notna()
        # Outside a source's date range, the absence of a match is no evidence.
        & pairs["date_b"].between(pairs["first_date"], pairs["last_date"])
        & pairs["date"].between(pairs["first_date_b"], pairs["last_date_b"])
    )
    for name in _SCORES:
        is_compatible &= pairs[name].isna() | (pairs[name] == pairs[f"{name}_b"])
    pairs = pairs.assign(distance=(pairs["date"] - pairs["date_b"]).abs())
    return pairs[is_compatible].sort_values("distance")
