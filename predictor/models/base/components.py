"""Connected components of the match graph, by union-find. Ratings are comparable only within one.

The ratings table calls a component a `pool`. Its root is the team with the lowest index.
"""

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray, IntArray
from predictor.models.kernels.jit import jit_kernel


@jit_kernel
def merge_components(home: IntArray, away: IntArray, score: FloatArray, parents: IntArray) -> None:
    """Unite the components of `home[i]` and `away[i]` in `parents` wherever `score[i]` is not NaN."""
    for i in range(len(home)):
        a, b = parents[home[i]], parents[away[i]]
        if a != b and not np.isnan(score[i]):
            while parents[a] != a:  # Find the root, with path halving.
                parents[a] = a = parents[parents[a]]
            while parents[b] != b:
                parents[b] = b = parents[parents[b]]
            parents[a] = parents[b] = parents[home[i]] = parents[away[i]] = min(a, b)


def find_component_root(parents: memoryview, team: int) -> int:
    """Return the root of one team's component."""
    while parents[team] != team:
        team = parents[team]
    return team


def find_component_roots(parents: IntArray, teams: IntArray | slice = slice(None)) -> IntArray:
    """Return the root of the component of each of `teams`."""
    roots = parents[teams]
    while not np.array_equal(parents[roots], roots):
        roots = parents[roots]
    return roots


def rank_teams(table: pd.DataFrame, parents: IntArray) -> pd.DataFrame:
    """Sort the teams of `table` that have played by rating, and number their components from 1 as `pool`."""
    table = table.assign(pool=find_component_roots(parents))[table["matches"] > 0]
    table = table.sort_values(["rating", "team"], ascending=[False, True], ignore_index=True)
    return table.assign(pool=pd.factorize(table["pool"])[0] + 1)
