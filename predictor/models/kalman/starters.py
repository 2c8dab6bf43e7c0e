"""Starting quarterbacks and goalies: who is likely to start, and when a team has rested its players.

A team stores a few `candidates`, and an exponentially decayed count of each one's starts. A candidate's
probability of starting is his share of those `start_weights`. A match that names no starter is forecast
with the mean and variance of that mixture.
"""

from predictor.models.kalman.components import Component, compute_starter_transition
from predictor.models.kalman.filter import State
from predictor.models.kalman.records import MAX_CANDIDATES, NO_INDEX, League, Side, Starter, Team
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import ParameterRecord, Records

_MIN_START_WEIGHT = 0.01
_OFF_SEASON_MATCHES = 4
"""The off-season decays start weights as much as this many matches do."""
_MIN_REGULAR_PROBABILITY = 0.2
"""A candidate with at least this probability of starting is a regular starter."""
_MIN_SEASON_LENGTH = 10


@jit_inline
def sum_start_weights(team: Team) -> float:
    total = 0.0
    for weight in team.start_weights:
        total += weight
    return total


@jit_inline
def find_most_likely_starter(team: Team) -> int:
    """Return the state index of the candidate with the highest start weight, or `NO_INDEX`."""
    best = 0
    for slot in range(MAX_CANDIDATES):
        if team.start_weights[slot] > team.start_weights[best]:
            best = slot
    return team.candidates[best] if team.start_weights[best] > 0 else NO_INDEX


@jit_inline
def _get_start_weight(team: Team, starter: int) -> float:
    for slot in range(MAX_CANDIDATES):
        if team.candidates[slot] == starter:
            return team.start_weights[slot]
    return 0.0


@jit_inline
def _is_change(team: Team, starter: int, weight: float, total_weight: float) -> bool:
    """Return whether `starter`, who has this start `weight`, is neither the last starter nor a regular."""
    is_regular = weight > 0 and weight >= _MIN_REGULAR_PROBABILITY * total_weight
    return team.last_starter != 0 and team.last_starter != starter + 1 and not is_regular


@jit_inline
def _predict_strength(component: Component, state: State, match: Match, settings: ParameterRecord) -> float:
    transition = compute_starter_transition(component, state, match, settings)
    return transition.coefficient * state.mean + transition.intercept


@jit_inline
def resolve_starter(
    side: Side,
    team: Team,
    component: Component,
    states: Records[State],
    match: Match,
    settings: ParameterRecord,
) -> None:
    """Set the starter fields of `side` from `side.named_starter`, or else from the team's candidates."""
    total_weight = sum_start_weights(team)
    shift = second_moment = change_probability = 0.0
    regularity = 0.0  # The starter's expected share of the team's recent starts, minus 1/2.
    side.starter = side.named_starter
    if side.named_starter != NO_INDEX:
        weight = _get_start_weight(team, side.starter)
        change_probability = 1.0 if _is_change(team, side.starter, weight, total_weight) else 0.0
        if team.last_starter:
            regularity = (weight / total_weight if weight else 0.0) - 0.5
    elif total_weight > 0 and settings.starter_deviation > 0:
        side.starter = find_most_likely_starter(team)
        baseline = _predict_strength(component, states[side.starter], match, settings)
        regularity = -0.5
        for slot in range(MAX_CANDIDATES):
            candidate, weight = team.candidates[slot], team.start_weights[slot]
            probability = weight / total_weight
            regularity += probability**2
            if candidate > 0 and candidate != side.starter:
                difference = _predict_strength(component, states[candidate], match, settings) - baseline
                shift += probability * difference
                second_moment += probability * difference**2
                change_probability += probability * _is_change(team, candidate, weight, total_weight)
    side.starter_shift = shift
    side.starter_variance = second_moment - shift**2
    side.starter_change_probability = change_probability
    side.starter_effect = (
        shift - settings.stand_in * change_probability + settings.regular_starter * regularity
    )


@jit_inline
def compute_mixture_shift(team: Team, starter: int, states: Records[State]) -> float:
    """Return the expected strength of the team's candidates minus that of `starter`, with no transition."""
    total = 0.0
    for slot in range(MAX_CANDIDATES):
        total += team.start_weights[slot] * (states[team.candidates[slot]].mean - states[starter].mean)
    return total / sum_start_weights(team)


@jit_inline
def is_resting(
    side: Side, team: Team, shortfall: float, league: League, match: Match, settings: ParameterRecord
) -> bool:
    """Return whether a team rested its players at the end of a regular season.

    The evidence is a `shortfall` above `rested_gap`, or a change of starter in the final match. `shortfall`
    is the side's predicted strength difference minus the market's, and NaN for a match without odds.
    """
    season_length = max(float(league.season_length), settings.min_matches_for_resting)
    if match.season > team.season or season_length < _MIN_SEASON_LENGTH:
        return False
    if (
        team.last_starter == 0 and settings.min_matches_for_resting == 0
    ):  # Nothing shows that this sport rests teams.
        return False
    remaining = season_length - 1 - team.season_matches
    # A season can be one match longer than the previous one.
    if remaining < -1 or max(remaining, 0.0) >= settings.rested_matches:
        return False
    return shortfall > settings.rested_gap or (remaining <= 0 and side.starter_change_probability == 1)


@jit_inline
def _clear_slot(team: Team, slot: int) -> None:
    team.candidates[slot] = 0
    team.start_weights[slot] = 0.0


@jit_inline
def record_transfer(starter: Starter, team_index: int, teams: Records[Team]) -> None:
    """Assign `starter` to a team, and remove him from the candidates of his previous one."""
    if starter.last_team > 0 and starter.last_team != team_index + 1:
        previous = teams[starter.last_team - 1]
        for slot in range(MAX_CANDIDATES):
            if previous.candidates[slot] == starter.state:
                _clear_slot(previous, slot)
    starter.last_team = team_index + 1


@jit_inline
def record_start(team: Team, starter: int, match: Match, settings: ParameterRecord) -> None:
    """Decay the start weights and add 1 for `starter`. A new candidate replaces the least likely one."""
    decay = settings.starter_memory
    if match.season > team.season:
        decay *= settings.starter_memory**_OFF_SEASON_MATCHES
    starter_slot = weakest_slot = 0
    for slot in range(MAX_CANDIDATES):
        team.start_weights[slot] *= decay
        if team.start_weights[slot] < _MIN_START_WEIGHT:
            _clear_slot(team, slot)
        if team.start_weights[slot] < team.start_weights[weakest_slot]:
            weakest_slot = slot
        if team.candidates[slot] == starter:
            starter_slot = slot
    if team.candidates[starter_slot] != starter:
        starter_slot = weakest_slot
        _clear_slot(team, starter_slot)
    team.candidates[starter_slot] = starter
    team.start_weights[starter_slot] += 1
    team.last_starter = starter + 1
