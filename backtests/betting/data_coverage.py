"""How much the results that are known on the day of a bet tell any model about its match."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues import is_played
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.schema.columns import SIDES

_RECENT_DAYS = 60
_FULL_WEIGHT_RESULT_COUNT = 4
_UNKNOWN_STARTER_MULTIPLIER = 0.5


class DataCoverage(NamedTuple):
    """The coverage of each fixture.

    Attributes:
        weight_multiplier: The fraction of its estimated blend weight that a model keeps.
        is_connected: Whether the two teams are in one connected component of the graph of results.
    """

    weight_multiplier: FloatArray
    is_connected: BoolArray


def compute_data_coverage(
    fixtures: pd.DataFrame, placement_days: IntArray, history: pd.DataFrame
) -> DataCoverage:
    """Return the coverage of `fixtures` by the results in `history` from before their `placement_days`."""
    results = history[is_played(history)]
    team_ids, _ = pd.factorize(pd.concat([table[side] for table in (fixtures, results) for side in SIDES]))
    fixture_teams = team_ids[: 2 * len(fixtures)].reshape(2, -1)
    result_teams = team_ids[2 * len(fixtures) :].reshape(2, -1)
    result_days = to_day_numbers(results["date"])

    recent_counts = _count_recent_results(fixture_teams, placement_days, result_teams, result_days)
    is_connected = _find_connected(fixture_teams, placement_days, result_teams, result_days)
    multiplier = np.minimum(recent_counts.min(axis=0) / _FULL_WEIGHT_RESULT_COUNT, 1) * is_connected
    if "home_starter" in results and results["home_starter"].notna().any():
        starters = fixtures.reindex(columns=[f"{side}_starter" for side in SIDES])
        multiplier[starters.isna().any(axis=1).to_numpy()] *= _UNKNOWN_STARTER_MULTIPLIER
    return DataCoverage(multiplier, is_connected)


def _count_recent_results(
    fixture_teams: IntArray, placement_days: IntArray, result_teams: IntArray, result_days: IntArray
) -> IntArray:
    """Count each side's results in the last `_RECENT_DAYS`. A new team, or a new season, starts from 0."""
    team_stride = 2**32  # Packs the team and the day into one sort key.
    result_keys = np.sort((result_teams * team_stride + result_days).ravel())
    fixture_keys = fixture_teams * team_stride + placement_days
    return np.searchsorted(result_keys, fixture_keys) - np.searchsorted(
        result_keys, fixture_keys - _RECENT_DAYS
    )


def _find_connected(
    fixture_teams: IntArray, placement_days: IntArray, result_teams: IntArray, result_days: IntArray
) -> BoolArray:
    """Mark the fixtures whose teams are connected by earlier results, by incremental union-find."""
    from scipy.cluster.hierarchy import DisjointSet

    components = DisjointSet(range(max(fixture_teams.max(initial=0), result_teams.max(initial=0)) + 1))
    meetings = pd.DataFrame({"home": result_teams[0], "away": result_teams[1], "day": result_days})
    pending_edges = meetings.drop_duplicates(["home", "away"]).to_numpy()[::-1].tolist()
    is_connected = np.zeros(len(placement_days), bool)
    pairs = fixture_teams.T.tolist()
    for row in np.argsort(placement_days, kind="stable").tolist():
        while pending_edges and pending_edges[-1][-1] < placement_days[row]:
            home, away, _ = pending_edges.pop()
            components.merge(home, away)
        is_connected[row] = components.connected(*pairs[row])
    return is_connected
