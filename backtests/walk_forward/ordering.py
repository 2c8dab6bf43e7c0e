"""The canonical order in which results are learned, so that no forecast depends on the order of rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from leagues import is_contests, is_played
from leagues.arrays import FloatArray, IntArray
from leagues.name_encoding import MIN_CACHED_LENGTH, decode_names, dictionary_encode, to_arrow_strings
from leagues.schema.columns import SIDES
from leagues.schema.contests import compute_contest_layout, find_run_starts
from leagues.schema.ordering import compute_order_keys


class SortedTable(NamedTuple):
    table: pd.DataFrame
    forecast_indices: IntArray | slice
    """Indexing the forecasts of `table` with these restores the order of the input."""


def sort_for_learning(table: pd.DataFrame, bounds: IntArray | None = None) -> SortedTable:
    """Sort the played events of `table` by date, time and round, and then by name.

    Args:
        table: Matches or contests, in date order. Events without a result keep their positions.
        bounds: The first event of each period, then the event count. No event leaves its period.
    """
    if is_contests(table):
        return _sort_contests(table, bounds)
    order = _compute_event_order(table, bounds)
    if (order[1:] > order[:-1]).all():
        return SortedTable(table, slice(None))
    return SortedTable(_permute_rows(table, order), _invert_permutation(order))


def _sort_contests(table: pd.DataFrame, bounds: IntArray | None) -> SortedTable:
    layout = compute_contest_layout(table)
    first_rows = layout.sides[layout.events]
    event_ranks = _invert_permutation(_compute_event_order(table.iloc[first_rows[:-1]], bounds))
    row_order = np.argsort(np.repeat(event_ranks, np.diff(first_rows)), kind="stable")
    side_order = np.argsort(np.repeat(event_ranks, layout.sizes), kind="stable")
    table = table.take(row_order).reset_index(drop=True)
    table["side"] = find_run_starts(table["side"].to_numpy()).cumsum() - 1
    return SortedTable(table, _invert_permutation(side_order))


def _compute_event_order(events: pd.DataFrame, bounds: IntArray | None) -> IntArray:
    order = np.arange(len(events))
    played = is_played(events)
    if played.sum() < 2:
        return order
    periods = None if bounds is None else np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))[played]
    if played.all():
        return _sort_results(events, periods)
    order[played] = order[played][_sort_results(events[played], periods)]
    return order


def _sort_results(results: pd.DataFrame, periods: IntArray | None) -> IntArray:
    """Return the permutation that sorts by period, time and name. One key sorts far faster than three."""
    keys = compute_order_keys(results)
    if periods is not None:
        keys = _combine_keys(periods, keys)
    keys = _combine_keys(keys, _rank_names(results))
    order = np.argsort(keys, kind="stable")
    is_first = find_run_starts(keys[order])
    tied_positions = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
    if len(tied_positions):
        rows = order[tied_positions]
        order[tied_positions] = rows[
            np.lexsort([*_compute_rematch_keys(results, rows, keys[rows]), keys[rows]])
        ]
    return order


def _combine_keys(major: IntArray, minor: IntArray) -> IntArray:
    """Return one key that sorts as the pair of non-negative keys does."""
    if (int(major.max()) + 1) * (int(minor.max()) + 1) >= 2**63:  # Dense ranks cannot overflow.
        major, minor = (pd.factorize(keys, sort=True)[0] for keys in (major, minor))
    return major * (int(minor.max()) + 1) + minor


def _rank_names(events: pd.DataFrame) -> IntArray:
    """Return alphabetical ranks of the unordered pairs of teams, or of events with race 9 before race 10."""
    if is_contests(events):
        names = events["event"].astype("str")
        return pd.factorize(names.str.rjust(names.str.len().max()), sort=True)[0]
    home, away = (dictionary_encode(to_arrow_strings(events[side].array)) for side in SIDES)
    teams = pa.concat_arrays([home.dictionary, away.dictionary]).dictionary_encode()
    ranks = pc.rank(teams.dictionary).take(teams.indices)
    team_ranks = np.append(ranks.to_numpy().astype(np.int64), 0)  # A missing name has rank 0.
    home_ranks = team_ranks[home.indices.fill_null(-1).to_numpy()]
    away_ranks = team_ranks[len(home.dictionary) :][away.indices.fill_null(-1).to_numpy()]
    return _combine_keys(np.minimum(home_ranks, away_ranks), np.maximum(home_ranks, away_ranks))


def _compute_rematch_keys(
    events: pd.DataFrame, rows: IntArray, keys: IntArray
) -> list[IntArray | FloatArray]:
    """Return `np.lexsort` keys that order the `rows` of `events` with equal `keys` by their values.

    These are simultaneous matches of one pair. Equal results are spread evenly, since a run of them would
    bias a model that weights recent results.
    """
    names = events.iloc[:0].select_dtypes(["float", "bool"]).columns
    values = events[names].take(rows).assign(home=events["home"].take(rows).array if "home" in events else "")
    results = values.filter(["home", "home_score", "away_score"]).assign(key=keys)
    hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
    by_result = pd.Series(hashes).groupby(results.groupby(list(results), sort=False).ngroup().to_numpy())
    quantiles = (by_result.rank(method="first") - 0.5) / by_result.transform("size")
    return [hashes, quantiles.to_numpy()]


def _permute_rows(table: pd.DataFrame, order: IntArray) -> pd.DataFrame:
    """Return `table.take(order)` with a new index. A long table shares its constant text columns."""
    if len(table) < MIN_CACHED_LENGTH:
        return table.take(order).reset_index(drop=True)
    permuted = table.reset_index(drop=True)
    for name, column in table.items():
        texts = to_arrow_strings(column.array) if column.dtype == "str" else None
        if name in SIDES and texts is not None and not texts.null_count:  # Keep the cached team codes.
            encoded = dictionary_encode(texts)
            teams = pd.array(encoded.dictionary, dtype="str")
            permuted[name] = decode_names(encoded.indices.to_numpy()[order], teams)
        elif texts is None or not texts[1:].equals(texts[:-1]):
            permuted[name] = pd.Series(column.array.take(order), copy=False)
    return permuted


def _invert_permutation(order: IntArray) -> IntArray:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse
