"""The filter's transition step: the table of state components, and their transitions between matches.

Each component is a random walk or a stationary AR(1) process, which in continuous time is an
Ornstein-Uhlenbeck process. Long-term and starter strengths are random walks that also jump between seasons.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from predictor.models.kalman.filter import State
from predictor.models.kalman.records import League, RecordMatrix, Team
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import ParameterRecord, Record, Records
from predictor.models.kernels.steps import has_missed_season, is_late_entrant

LONG_TERM, MEDIUM_TERM, SHORT_TERM, TEAM_HOME_ADVANTAGE, PACE, STARTER, COUNTRY, ABROAD = range(8)
"""The components of one side. The settings call the first four class, spell, form and ground."""
HOME_ADVANTAGE, LOG_SCORING_RATE, DRAW_INFLATION = range(3)
"""The components of a league. The settings call the last two level and draw boost."""
MAX_STARTER_DRIFT_DAYS = 1000
_INITIAL_LOG_RATE_STD = 0.2


class Component(Record):
    """The stochastic process of one state component."""

    is_random_walk: bool
    initial_mean: float
    std: float
    """The initial standard deviation. For an AR(1) process it is also the stationary one."""
    process_noise_std: float
    """For a random walk, the standard deviation of one day's step."""
    time_constant_days: float
    """For an AR(1) process, the days in which the autocorrelation falls to 1/e."""
    season_carryover: float
    """For an AR(1) process, a further factor on the coefficient when the season changes."""


class Transition(NamedTuple):
    """A scalar state transition: x' = coefficient * x + intercept + N(0, noise_variance)."""

    coefficient: float
    intercept: float
    noise_variance: float


def _define_random_walk(initial_mean: float, std: float, process_noise_std: float) -> tuple[float, ...]:
    return True, initial_mean, std, process_noise_std, math.inf, 1.0


def _define_ar1(std: float, time_constant_days: float, season_carryover: float = 1.0) -> tuple[float, ...]:
    return False, 0.0, std, 0.0, time_constant_days, season_carryover


def build_component_tables(values: Mapping[str, float]) -> tuple[RecordMatrix, Any]:
    """Build the `Component` records from the settings' `values`.

    Returns:
        A side's components, with shape (regime, component), and a league's. Regime 1 is that of a team
        with odds on its recent matches.
    """
    side_components = [
        [  # From LONG_TERM to ABROAD.
            _define_random_walk(0.0, values["deviation"], values[f"{prefix}drift"]),
            _define_ar1(values["spell_deviation"], values[f"{prefix}spell_days"], values["spell_kept"]),
            _define_ar1(values[f"{prefix}form_deviation"], values["form_days"]),
            _define_ar1(values["ground_deviation"], values["ground_days"]),
            _define_ar1(values["pace_deviation"], values["pace_days"], values["pace_kept"]),
            _define_random_walk(values["new_starter"], values["starter_deviation"], values["starter_drift"]),
            _define_random_walk(0.0, values["country_deviation"], values["country_drift"]),
            _define_ar1(values["abroad_deviation"], values["abroad_days"]),
        ]
        for prefix in ("", "priced_")
    ]
    league_components = [  # From HOME_ADVANTAGE to DRAW_INFLATION.
        _define_random_walk(values["home_advantage"], values["home_deviation"], values["home_drift"]),
        _define_random_walk(math.log(values["scoring"] or 1.0), _INITIAL_LOG_RATE_STD, values["level_drift"]),
        _define_random_walk(values["draw_boost"], values["draw_deviation"], values["draw_drift"]),
    ]
    return np.array(side_components, Component.dtype), np.array(league_components, Component.dtype)


@jit_inline
def compute_transition(component: Component, state: State, match: Match, is_reset: bool) -> Transition:
    """Return the transition from `state.day` to `match.day`.

    A state that is new, or for which `is_reset` is set, is drawn from its initial distribution.
    """
    if state.use_count == 0 or is_reset:
        return Transition(0.0, component.initial_mean, component.std**2)
    elapsed_days = max(match.day - state.day, 0)
    if component.is_random_walk:
        # x' = x + N(0, q^2 t)
        return Transition(1.0, 0.0, component.process_noise_std**2 * elapsed_days)
    # x' = phi x + N(0, std^2 (1 - phi^2)), with phi = exp(-t / time constant)
    coefficient = math.exp(-elapsed_days / component.time_constant_days)
    if match.season > state.season:
        coefficient *= component.season_carryover
    return Transition(coefficient, 0.0, component.std**2 * (1 - coefficient**2))


@jit_inline
def get_mean_strength(league: League, settings: ParameterRecord) -> float:
    """Return the mean long-term strength of the teams in `league`."""
    return league.centre - settings.tier_gap * league.depth


@jit_inline
def compute_long_term_transition(
    component: Component, team: Team, leagues: Records[League], match: Match, settings: ParameterRecord
) -> Transition:
    """Return the transition of a team's long-term strength.

    It is a random walk within a season. Between seasons it reverts toward the league's mean, and jumps.
    """
    league = leagues[match.league]
    newcomer_mean = get_mean_strength(league, settings) + settings.newcomer + league.newcomer_offset
    if team.matches == 0 and league.cup:
        return Transition(0.0, 0.0, settings.outsider_deviation**2)
    if team.matches == 0 or (team.cup_only and not league.cup):
        if is_late_entrant(league, match):
            return Transition(0.0, newcomer_mean, settings.newcomer_deviation**2)
        return Transition(0.0, get_mean_strength(league, settings), component.std**2)
    noise_variance = component.process_noise_std**2 * max(match.day - team.day, 0)
    if match.season <= team.season:
        return Transition(1.0, 0.0, noise_variance)
    if has_missed_season(team, league, match) and settings.absence and not league.cup:
        coefficient = (1 - settings.absence) ** math.sqrt(max(match.season - team.season - 1, 1))
        return Transition(coefficient, (1 - coefficient) * newcomer_mean, settings.newcomer_deviation**2)
    previous = leagues[team.league]
    has_odds = team.market_regime_countdown > 0
    reversion = settings.priced_reversion if has_odds else settings.reversion
    noise_variance += (settings.priced_season_deviation if has_odds else settings.season_deviation) ** 2
    shift = 0.0
    if previous.depth != league.depth:
        reversion = settings.move_reversion
        noise_variance += settings.move_deviation**2
        shift = settings.promotion if previous.depth > league.depth else settings.relegation
    return Transition(
        1 - reversion, reversion * get_mean_strength(previous, settings) + shift, noise_variance
    )


@jit_inline
def compute_starter_transition(
    component: Component, state: State, match: Match, settings: ParameterRecord
) -> Transition:
    """Return the transition of the strength of a starter who has started before.

    It is a random walk that gains from early starts, loses after 250 idle days, and reverts between seasons.
    """
    coefficient = 1 - settings.starter_reversion if match.season > state.season else 1.0
    elapsed_days = max(match.day - state.day, 0)
    growth = settings.starter_growth / (state.use_count + 4)
    decline = settings.starter_rust * min(max(elapsed_days - 250, 0) / 365, 2.0)
    noise_variance = component.process_noise_std**2 * min(elapsed_days, MAX_STARTER_DRIFT_DAYS)
    return Transition(coefficient, growth - decline, noise_variance)
