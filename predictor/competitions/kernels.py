"""Compiled kernels that sample scores and rank teams for a batch of replications.

An input that is the same in every replication has length 1 on that axis. Ranks are zero-based.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leagues.arrays import BoolArray, FloatArray, IntArray
from predictor.competitions.tie_breaks import TieBreakState, get_game_points, select_best_team
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_function, jit_inline, jit_kernel

Scores = NDArray[np.float32]
"""Home score, away score and `DECIDED_IN` code, shape (game, replication, 3). Each game is contiguous."""
THIRD_RANK = 2


class RankingInput(NamedTuple):
    """The results to rank. The arrays after `scores` have shape (replication, team)."""

    sides: IntArray
    """Home and away team, shape (replication, game, 2)."""
    scores: Scores
    first_new_game: int
    """The points of earlier games are already in `initial_points`."""
    initial_points: FloatArray
    group: IntArray
    """The group, division or section within which the team is ranked."""
    rounding_loss: FloatArray
    previous_rank: IntArray


class RankingPlan(NamedTuple):
    """The ranking rules of a table, and workspace with one entry per group."""

    criteria: IntArray
    cross_group_criteria: IntArray
    """The criteria between teams of different groups: third-placed teams, or a conference's seeds."""
    conference_count: int
    automatic_seeds: int
    """The number of teams of each division that are seeded ahead of the rest."""
    has_thirds: bool
    points_divisor: FloatArray
    """By team: its number of games if teams are ranked by points per game, and otherwise 1."""
    queues: IntArray
    """Each group's teams in rank order, of which the first `group_sizes[group]` are valid."""
    group_sizes: IntArray
    heads: IntArray
    """The team that represents each group in a cross-group comparison, or -1."""
    seeded_counts: IntArray


class Standings(NamedTuple):
    """Final standings. All arrays have shape (replication, team)."""

    points: FloatArray
    group_rank: IntArray
    cross_group_rank: IntArray
    """The seed in the conference, or the rank among the third-placed teams."""
    by_lot: BoolArray
    """Whether a random draw affected `group_rank`."""
    cross_group_by_lot: BoolArray


@jit_kernel
def draw_scores(
    tables: IntArray,
    outcomes: FloatArray,
    rows: IntArray,
    steps: FloatArray,
    quantiles: IntArray,
    scores: Scores,
) -> None:
    """Sample `scores` by inverse-CDF lookup.

    Args:
        tables: Indices into `outcomes`, shape (table, strength shift, quantile).
        outcomes: Score rows, shape (outcome, 3).
        rows: The table of each game, shape (game, replication).
        steps: The home team's strength shift in grid steps from the centre, shape (game, replication).
        quantiles: Uniform random integers, shape (game, replication).
        scores: The output.
    """
    tables, outcomes, rows, steps, quantiles, scores = borrow(
        (tables, outcomes, rows, steps, quantiles, scores)
    )
    centre = tables.shape[1] // 2
    for game in range(len(steps)):
        for replication in range(steps.shape[1]):
            step = min(max(int(steps[game, replication] + centre + 0.5), 0), 2 * centre)
            row = rows[game, min(replication, rows.shape[1] - 1)]
            outcome = tables[row, step, quantiles[game, replication]]
            for column in range(3):
                scores[game, replication, column] = outcomes[outcome, column]


@jit_inline
def _index_games(state: TieBreakState, sides: IntArray) -> None:
    """Copy the schedule `sides` into `state`, and list each team's games."""
    for team in range(len(state.points)):
        state.game_count[team] = 0
    for game in range(len(sides)):
        for side in range(2):
            team = sides[game, side]
            state.sides[game, side] = team
            state.team_games[team, state.game_count[team]] = game
            state.game_count[team] += 1


@jit_function
def _load_replication(
    state: TieBreakState, plan: RankingPlan, results: RankingInput, replication: int, points: FloatArray
) -> None:
    """Copy one `replication` of `results` into `state` and the queues, and write its totals to `points`."""
    row = min(replication, len(results.sides) - 1)
    if row == replication:  # A shared schedule is indexed only once.
        _index_games(state, results.sides[row])
    for group in range(len(plan.group_sizes)):
        plan.group_sizes[group] = 0
        plan.seeded_counts[group] = 0
    for team in range(len(points)):
        points[team] = results.initial_points[row, team]
        state.rounding_loss[team] = results.rounding_loss[row, team]
        state.previous_rank[team] = results.previous_rank[row, team]
        group = results.group[row, team]
        plan.queues[group, plan.group_sizes[group]] = team
        plan.group_sizes[group] += 1
    for game in range(len(state.sides)):
        for column in range(3):
            state.scores[game, column] = results.scores[game, replication, column]
    for game in range(results.first_new_game, len(state.sides)):
        for side in range(2):
            points[state.sides[game, side]] += get_game_points(state, game, side)
    for team in range(len(points)):
        state.points[team] = points[team] / plan.points_divisor[team]


@jit_function
def _sort_queue(
    state: TieBreakState, criteria: IntArray, queue: IntArray, ranks: IntArray, by_lot: BoolArray
) -> None:
    """Selection-sort `queue` in place, best first, and write each of its teams' rank to `ranks`."""
    for rank in range(len(queue)):
        best = select_best_team(state, criteria, queue, rank, by_lot)
        queue[rank], queue[best] = queue[best], queue[rank]
        ranks[queue[rank]] = rank


@jit_inline
def _load_heads(state: TieBreakState, plan: RankingPlan, conference: int, max_seeded: int) -> bool:
    """Set `plan.heads` to the best unseeded team of each division that has under `max_seeded` seeds.

    Returns:
        Whether `conference` has such a team.
    """
    has_candidate = False
    for group in range(len(plan.heads)):
        plan.heads[group] = -1
        is_in_conference = state.conference[plan.queues[group, 0]] == conference
        if is_in_conference and plan.seeded_counts[group] < min(max_seeded, plan.group_sizes[group]):
            plan.heads[group] = plan.queues[group, plan.seeded_counts[group]]
            has_candidate = True
    return has_candidate


@jit_function
def _seed_conference(
    state: TieBreakState, plan: RankingPlan, conference: int, seeds: IntArray, by_lot: BoolArray
) -> None:
    """Write `seeds` by a k-way merge of the sorted divisions: first their automatic seeds, then the rest."""
    seed = 0
    for max_seeded in (plan.automatic_seeds, len(seeds)):
        while _load_heads(state, plan, conference, max_seeded):
            group = select_best_team(state, plan.cross_group_criteria, plan.heads, 0, by_lot)
            seeds[plan.heads[group]] = seed
            plan.seeded_counts[group] += 1
            seed += 1


@jit_kernel
def rank_teams(
    state: TieBreakState, plan: RankingPlan, results: RankingInput, random_seed: int, out: Standings
) -> None:
    """Fill `out` with the points and ranks of each replication of `results`."""
    state, plan, results, out = borrow((state, plan, results, out))
    np.random.seed(random_seed)
    for replication in range(len(out.points)):
        _load_replication(state, plan, results, replication, out.points[replication])
        for group in range(len(plan.group_sizes)):
            queue = plan.queues[group, : plan.group_sizes[group]]
            _sort_queue(state, plan.criteria, queue, out.group_rank[replication], out.by_lot[replication])
        ranks = out.cross_group_rank[replication]
        for conference in range(plan.conference_count):
            _seed_conference(state, plan, conference, ranks, out.cross_group_by_lot[replication])
        if plan.has_thirds:
            for group in range(len(plan.heads)):
                plan.heads[group] = plan.queues[group, THIRD_RANK]
            _sort_queue(
                state, plan.cross_group_criteria, plan.heads, ranks, out.cross_group_by_lot[replication]
            )
