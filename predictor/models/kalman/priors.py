"""Preseason priors: each team's expected win total, or its rating on any scale, before a season.

At a team's first match of that season, its long-term strength is shrunk toward the prior. A prior is
standardised against those of the other teams in its league, so their scale and their mean do not matter.
"""

import math

from predictor.models.kalman.components import LONG_TERM, SHORT_TERM, get_mean_strength
from predictor.models.kalman.filter import DesignEntry, FilterState, State, compute_predictive_moments
from predictor.models.kalman.records import NO_INDEX, League, Side, Team
from predictor.models.kalman.starters import find_most_likely_starter
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.records import ParameterRecord, Record, Records

_PRESEASON_STD_RATIO = 0.8
"""The standard deviation of preseason expectations, relative to that of the last season's final strengths."""
_PSEUDO_TEAM_COUNT = 4
"""The weight of the setting `deviation` in the standard deviation of strengths, in teams."""


class Prior(Record):
    team: int
    """The team's index, which is past the last team's if it has not appeared yet."""
    value: float
    is_wins: bool
    season_start: int
    """The priors of the same season and kind are the slice from `season_start` to `season_stop`."""
    season_stop: int


@jit_inline
def _get_strength(team: Team, states: Records[State]) -> float:
    """Return a team's strength after its last match, with its most likely starter."""
    starter = find_most_likely_starter(team)
    strength = team.correction + (0.0 if starter == NO_INDEX else states[starter].mean)
    for component in range(LONG_TERM, SHORT_TERM + 1):
        strength += states[team.first_state + component].mean
    return strength


@jit_function
def _compute_prior_strength(
    priors: Records[Prior],
    prior_index: int,
    teams: Records[Team],
    states: Records[State],
    league: League,
    match: Match,
    settings: ParameterRecord,
) -> float:
    """Return one prior in units of strength, or NaN if no other team of the league has a prior."""
    prior = priors[prior_index]
    count = value_sum = value_sum_squares = strength_sum = strength_sum_squares = 0.0
    for peer in priors[prior.season_start : prior.season_stop]:
        strength = get_mean_strength(league, settings)
        if peer.team < len(teams) and teams[peer.team].matches:
            if teams[peer.team].league != match.league and peer.team != prior.team:
                continue
            strength = _get_strength(teams[peer.team], states)
        count += 1
        value_sum += peer.value - prior.value
        value_sum_squares += (peer.value - prior.value) ** 2
        strength_sum += strength
        strength_sum_squares += strength**2
    if count < 2:
        return math.nan
    centred_value = -value_sum / count
    mean_strength = strength_sum / count
    if prior.is_wins:
        return mean_strength + settings.wins_slope * centred_value / max(prior.value - centred_value, 1e-9)
    scatter = strength_sum_squares - count * mean_strength**2 + _PSEUDO_TEAM_COUNT * settings.deviation**2
    strength_std = _PRESEASON_STD_RATIO * math.sqrt(scatter / (count + _PSEUDO_TEAM_COUNT))
    value_std = math.sqrt(max(value_sum_squares / count - centred_value**2, 0.0))
    return mean_strength + strength_std * centred_value / value_std if value_std > 0 else mean_strength


@jit_function
def apply_preseason_prior(
    priors: Records[Prior] | None,
    prior_index: int,
    filter_state: FilterState,
    entries: Records[DesignEntry],
    side: Side,
    teams: Records[Team],
    league: League,
    match: Match,
    settings: ParameterRecord,
) -> None:
    """At a team's first league match of a season, shrink its pending transition toward its prior.

    The long-term strength, which is the first of the side's strength `entries`, becomes
    (1 - weight) * x + weight * N(E[x] + residual, prior_noise^2), where the residual is the prior minus the
    team's predicted strength.
    """
    team, states = teams[side.team], filter_state.states
    if priors is None or match.cup or (team.matches and match.season <= team.season):
        return
    prior = _compute_prior_strength(priors, prior_index, teams, states, league, match, settings)
    if math.isnan(prior):
        return
    strength = side.sign * compute_predictive_moments(filter_state, entries).mean
    residual = prior - (strength + side.starter_shift + side.correction)
    weight = settings.priced_prior_weight if side.regime else settings.prior_weight
    entry = entries[0]
    target = entry.coefficient * states[entry.state].mean + entry.intercept + residual
    entry.coefficient *= 1 - weight
    entry.intercept = (1 - weight) * entry.intercept + weight * target
    entry.noise_variance = (1 - weight) ** 2 * entry.noise_variance + (weight * settings.prior_noise) ** 2
