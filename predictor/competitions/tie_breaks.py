"""Compiled tie-breaking: one procedure selects the best team under any league's list of criteria."""

from typing import NamedTuple, get_args

import numpy as np

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.rules.schema import TieBreak
from predictor.models.kernels.jit import jit_function, jit_inline

CRITERIA = get_args(TieBreak)
"""The names of the criteria, indexed by the codes below. Codes up to SWEEP are head-to-head (mutual)."""
MUTUAL, MUTUAL_DIFFERENCE, MUTUAL_SCORED, MUTUAL_AWAY_GOALS, SWEEP, MUTUAL_AGAIN = range(6)
DIFFERENCE, SCORED, AWAY_SCORED, WINS, AWAY_WINS, REGULATION_WINS, OUTRIGHT_WINS = range(6, 13)
DIVISION, CONFERENCE, COMMON, FOUR_COMMON, VICTORY_STRENGTH, SCHEDULE_STRENGTH = range(13, 19)
UNROUNDED, PREVIOUS_PLACE, DIVISION_WINNER, DIVISION_WINNER_OF_THREE, LOT = range(19, 24)
REGULATION, OVERTIME, SHOOTOUT = range(3)
DECIDED_IN = 2
"""The column of a score row that holds one of those three codes. Columns 0 and 1 are home and away."""
TOLERANCE = 1e-9
"""Points or criterion values that differ by less are equal."""


class TieBreakState(NamedTuple):
    """The completed season of one replication, and the workspace for breaking its ties.

    An array has one entry per team unless its docstring gives another shape.
    """

    sides: IntArray
    """Home and away team, shape (game, 2)."""
    scores: FloatArray
    """Shape (game, 3)."""
    team_games: IntArray
    """Each team's game indices, of which the first `game_count[team]` are valid."""
    game_count: IntArray
    has_met: BoolArray
    """Shape (team, team)."""
    division: IntArray
    conference: IntArray
    result_points: FloatArray
    """Points for a win, a draw, a loss after regulation time and a loss in regulation time."""
    points: FloatArray
    """The primary sort key: points, or points per game."""
    rounding_loss: FloatArray
    """The points lost by rounding when they were halved at a split."""
    previous_rank: IntArray
    """The rank before the split, or in the division when a whole conference is ranked."""
    restarts: bool
    """Whether the criteria restart when a team drops out of a tie, as in the NFL."""
    candidates: IntArray
    """Workspace: ascending indices into the queue of the teams that are still tied."""
    values: FloatArray
    """Workspace: the current criterion's value for each candidate."""
    is_tied: BoolArray
    """Workspace: whether games against the team count as head-to-head."""


@jit_inline
def get_game_points(state: TieBreakState, game: int, side: int) -> float:
    """Return the table points that `side` (0 home, 1 away) earns from `game`."""
    margin = state.scores[game, side] - state.scores[game, 1 - side]
    is_regulation_loss = (margin < 0) & (state.scores[game, DECIDED_IN] == REGULATION)
    # Branchless, because the branch predictor fails on random results.
    return float(state.result_points[int(margin <= 0) + int(margin < 0) + int(is_regulation_loss)])


@jit_inline
def _is_game_counted(state: TieBreakState, criterion: int, team: int, opponent: int, won: bool) -> bool:
    """Return whether `criterion` includes a game of `team` against `opponent`."""
    if criterion <= SWEEP:
        return bool(state.is_tied[opponent])
    if criterion == DIVISION:
        return bool(state.division[opponent] == state.division[team])
    if criterion == CONFERENCE:
        return bool(state.conference[opponent] == state.conference[team])
    if COMMON <= criterion <= FOUR_COMMON:
        for rival in range(len(state.is_tied)):
            if state.is_tied[rival] and not state.has_met[rival, opponent]:
                return False
    return won or criterion != VICTORY_STRENGTH


@jit_inline
def _compute_game_term(state: TieBreakState, criterion: int, game: int, side: int) -> float:
    """Return the term that `game` adds to the sum of `criterion` for the team on `side`."""
    scored = float(state.scores[game, side])
    margin = scored - float(state.scores[game, 1 - side])
    if criterion in (DIFFERENCE, MUTUAL_DIFFERENCE):
        return margin
    if criterion in (SCORED, MUTUAL_SCORED):
        return scored
    if criterion in (AWAY_SCORED, MUTUAL_AWAY_GOALS):
        return scored if side == 1 else 0.0
    if criterion == WINS:
        return 1.0 if margin > 0 else 0.0
    if criterion == AWAY_WINS:
        return 1.0 if margin > 0 and side == 1 else 0.0
    if criterion == REGULATION_WINS:
        return 1.0 if margin > 0 and state.scores[game, DECIDED_IN] == REGULATION else 0.0
    if criterion == OUTRIGHT_WINS:
        return 1.0 if margin > 0 and state.scores[game, DECIDED_IN] != SHOOTOUT else 0.0
    if criterion == SWEEP:
        return float(np.sign(margin))
    if criterion >= VICTORY_STRENGTH:
        return float(state.points[state.sides[game, 1 - side]])
    return get_game_points(state, game, side)


@jit_function
def _evaluate_criterion(state: TieBreakState, criterion: int, team: int) -> float:
    """Return the value of `criterion` for `team` (higher is better), or NaN if it does not apply."""
    if criterion == LOT:
        return np.random.random()
    if criterion == UNROUNDED:
        return float(state.rounding_loss[team])
    if criterion == PREVIOUS_PLACE:
        return -float(state.previous_rank[team])
    if criterion == DIVISION_WINNER_OF_THREE and state.is_tied.sum() < 3:
        return np.nan
    if criterion >= DIVISION_WINNER:
        return 1.0 if state.previous_rank[team] == 0 else 0.0
    if criterion == DIVISION:
        for rival in range(len(state.is_tied)):
            if state.is_tied[rival] and state.division[rival] != state.division[team]:
                return np.nan
    total = 0.0
    count = 0
    for index in range(state.game_count[team]):
        game = state.team_games[team, index]
        side = 1 if state.sides[game, 1] == team else 0
        won = state.scores[game, side] > state.scores[game, 1 - side]
        if _is_game_counted(state, criterion, team, state.sides[game, 1 - side], won):
            total += _compute_game_term(state, criterion, game, side)
            count += 1
    if criterion == SWEEP:  # Non-zero only for a team that beat, or lost to, each of the others.
        for rival in range(len(state.is_tied)):
            if state.is_tied[rival] and rival != team and not state.has_met[team, rival]:
                return 0.0
        return float(np.sign(total)) if abs(total) == count else 0.0
    if criterion != MUTUAL and criterion < DIVISION:
        return total
    if count >= (4 if criterion == FOUR_COMMON else 1):
        return total / count
    return 0.0 if criterion == VICTORY_STRENGTH else np.nan


@jit_inline
def _filter_candidates(
    state: TieBreakState, criterion: int, queue: IntArray, ranked_count: int, candidate_count: int
) -> int:
    """Keep the candidates that equal the best unranked one under `criterion`, and return their count."""
    best_value = -np.inf
    for index in range(candidate_count):
        state.values[index] = _evaluate_criterion(state, criterion, queue[state.candidates[index]])
        if np.isnan(state.values[index]):
            return candidate_count
        if state.candidates[index] >= ranked_count:
            best_value = max(best_value, state.values[index])
    kept_count = 0
    for index in range(candidate_count):
        if abs(state.values[index] - best_value) < TOLERANCE:
            state.candidates[kept_count] = state.candidates[index]
            kept_count += 1
    return kept_count


@jit_function
def select_best_team(
    state: TieBreakState, criteria: IntArray, queue: IntArray, ranked_count: int, by_lot: BoolArray
) -> int:
    """Return the index in `queue` of the best unranked team, by points and then by `criteria`.

    Args:
        state: The season and the workspace.
        criteria: Criterion codes in order of precedence, ending with LOT.
        queue: Team indices. -1 is an empty entry.
        ranked_count: The number of leading entries that are already ranked. They cannot be selected, but
            their games still count as head-to-head.
        by_lot: Output by team, set for the teams that a random draw separates.
    """
    best_points = -np.inf
    for index in range(ranked_count, len(queue)):
        if queue[index] >= 0:
            best_points = max(best_points, state.points[queue[index]])
    candidate_count = 0
    for index in range(ranked_count if state.restarts else 0, len(queue)):
        if queue[index] >= 0 and abs(state.points[queue[index]] - best_points) < TOLERANCE:
            state.candidates[candidate_count] = index
            candidate_count += 1
    step = 0
    tied_count = 0
    # Candidates ascend, so at least two are unranked while the second to last is.
    while candidate_count > 1 and state.candidates[candidate_count - 2] >= ranked_count:
        criterion = criteria[step]
        if criterion == MUTUAL_AGAIN:
            step = 0 if candidate_count < tied_count else step + 1
            continue
        # Consecutive head-to-head criteria all use the same set of games.
        if step == 0 or criteria[step - 1] > SWEEP:
            tied_count = candidate_count
            for team in range(len(state.is_tied)):
                state.is_tied[team] = False
            for index in range(candidate_count):
                state.is_tied[queue[state.candidates[index]]] = True
        if criterion == LOT:
            for index in range(candidate_count):
                by_lot[queue[state.candidates[index]]] = True
        previous_count = candidate_count
        candidate_count = _filter_candidates(state, criterion, queue, ranked_count, candidate_count)
        step = 0 if state.restarts and candidate_count < previous_count else min(step + 1, len(criteria) - 1)
    return int(state.candidates[candidate_count - 1])
