"""Clinching and elimination: bounds on each team's final rank, which Monte Carlo sampling cannot prove.

The bounds are conservative: a team that can equal a rival's points is assumed able to finish ahead of it.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from leagues.arrays import BoolArray, FloatArray, IntArray
from predictor.competitions.tie_breaks import TOLERANCE

_MAX_ENUMERATED_SCENARIOS = 20_000

Feasibility = tuple[BoolArray, BoolArray]
"""By team: whether an event is still possible, and whether it is guaranteed."""


class RankBounds(NamedTuple):
    """The best and the worst attainable zero-based rank of each team."""

    best: IntArray
    worst: IntArray

    def with_final_ranks(self, ranks: IntArray, is_final: BoolArray) -> "RankBounds":
        """Return a copy in which both bounds equal `ranks` where `is_final`."""
        return RankBounds(np.where(is_final, ranks, self.best), np.where(is_final, ranks, self.worst))


class PartialTable(NamedTuple):
    """The current points of a table, and its remaining games."""

    points: FloatArray
    sides: IntArray
    """Home and away team of each remaining game, shape (game, 2)."""
    result_points: FloatArray
    """Home and away points for each possible result of a game, shape (result, 2)."""
    points_divisor: FloatArray
    """By team: its number of games if teams are ranked by points per game, and otherwise 1."""

    def compute_points_range(self) -> tuple[FloatArray, FloatArray]:
        """Return each team's minimum and maximum final points."""
        game_counts = np.bincount(self.sides.ravel(), minlength=len(self.points))
        return (
            self.points + game_counts * self.result_points.min(),
            self.points + game_counts * self.result_points.max(),
        )

    def compare_teams(self) -> tuple[BoolArray, BoolArray]:
        """Return, by [team, rival], whether the rival must end with more points, and whether it can tie."""
        minimum, maximum = (points / self.points_divisor for points in self.compute_points_range())
        can_tie = maximum[None, :] > minimum[:, None] - TOLERANCE
        np.fill_diagonal(can_tie, False)
        return minimum[None, :] > maximum[:, None] + TOLERANCE, can_tie

    def find_final_teams(self, group: IntArray, by_lot: BoolArray) -> BoolArray:
        """Return, by team, whether its `group` has finished and no random draw can affect its rank.

        `by_lot` has shape (replication, team), and marks the teams that a random draw separated.
        """
        sort_key = self.points / self.points_divisor
        is_tied = (abs(sort_key[:, None] - sort_key) < TOLERANCE) & (group[:, None] == group)
        return np.asarray(~np.isin(group, group[self.sides]) & ~is_tied[:, by_lot.any(axis=0)].any(axis=1))


def compute_group_bounds(table: PartialTable, group: IntArray) -> RankBounds:
    """Return the bounds of each team's rank within its `group`."""
    same_group = group[:, None] == group
    must_lead, can_tie = table.compare_teams()
    bounds = RankBounds((must_lead & same_group).sum(axis=1), (can_tie & same_group).sum(axis=1))
    for members in np.unique(group)[:, None] == group:
        sides = table.sides[members[table.sides].any(axis=1)]
        if len(table.result_points) ** len(sides) <= _MAX_ENUMERATED_SCENARIOS:
            bounds.best[members], bounds.worst[members] = _enumerate_bounds(table, sides, members)
    return bounds


def _enumerate_bounds(table: PartialTable, sides: IntArray, members: BoolArray) -> RankBounds:
    """Return the bounds of `members` over all results of the games `sides`.

    These are tighter than pairwise bounds, because two rivals that still meet cannot both win.
    """
    scenarios = np.array(list(product(range(len(table.result_points)), repeat=len(sides))), np.int64)
    points = np.tile(table.points, (len(scenarios), 1))
    for game, teams in enumerate(sides):
        points[:, teams] += table.result_points[scenarios[:, game]]
    points = (points / table.points_divisor)[:, members]
    best = [(points > column[:, None] + TOLERANCE).sum(axis=1).min() for column in points.T]
    worst = [(points > column[:, None] - TOLERANCE).sum(axis=1).max() - 1 for column in points.T]
    return RankBounds(np.array(best), np.array(worst))


def compute_seed_bounds(
    table: PartialTable,
    division: IntArray,
    conference: IntArray,
    division_bounds: RankBounds,
    automatic_seeds: int,
) -> RankBounds:
    """Return the bounds of each team's seed in its `conference`.

    The first `automatic_seeds` teams of each `division` are seeded ahead of the rest. A seed is the sum,
    over the conference's divisions, of the number of teams ahead.
    """
    bounds = RankBounds(np.zeros(len(division), np.int64), np.zeros(len(division), np.int64))
    for seeds, is_ahead, ranks in zip(bounds, table.compare_teams(), division_bounds, strict=True):
        for members in np.unique(division)[:, None] == division:
            same_conference = conference == conference[members][0]
            ahead = np.where(members, ranks, is_ahead[:, members].sum(axis=1))
            ahead = np.where(
                ranks < automatic_seeds,
                np.minimum(ahead, automatic_seeds),
                np.maximum(ahead, automatic_seeds),
            )
            seeds[same_conference] += ahead[same_conference]
    return bounds
