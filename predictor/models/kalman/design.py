"""The filter's design step: the loading of each state on the three linear predictors of a match.

    strength            = long-term + medium-term + short-term + starter + country + abroad
    strength difference = home strength - away strength + home_indicator * home advantage
    home advantage      = the league's + the home team's + the away team's
    log scoring rate    = home pace + away pace + the league's log scoring rate
    draw inflation      = the league's draw inflation

`home_indicator` is 0 at a neutral venue, else 1. A component that the settings disable has a loading of 0,
and is skipped. Covariates with fixed coefficients, such as rest, are offsets, and are kept in `Side`.
"""

from predictor.models.kalman import components, countries
from predictor.models.kalman.components import (
    ABROAD,
    COUNTRY,
    LONG_TERM,
    MEDIUM_TERM,
    PACE,
    SHORT_TERM,
    STARTER,
    TEAM_HOME_ADVANTAGE,
    Component,
)
from predictor.models.kalman.filter import DIAGONAL_BLOCK, DesignEntry, State
from predictor.models.kalman.records import NO_INDEX, League, Side, Team, widen_index
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import ParameterRecord, Records
from predictor.models.kernels.steps import is_cup_visit

SIDE_POSITIONS = ((0, 1, 2, 12, 15, 3, 4, 5), (6, 7, 8, 13, 16, 9, 10, 11))
"""The position in the design vector, by side and component. The entries of each sum are contiguous."""
LEAGUE_POSITIONS = (14, 17, 18)
RATE_START, DRAW_START, ENTRY_COUNT = 15, 18, 19
"""The ends of the entries of the strength difference, the log scoring rate and the draw inflation."""
_STRENGTH_ENTRY_COUNT = 6


@jit_inline
def get_strength_entries(design: Records[DesignEntry], side: Side) -> Records[DesignEntry]:
    """Return the entries whose sum is the strength of `side`, times its sign. The first is long-term."""
    start = SIDE_POSITIONS[side.index][LONG_TERM]
    return design[start : start + _STRENGTH_ENTRY_COUNT]


@jit_inline
def _set_entry(entry: DesignEntry, state_index: int, block_index: int, loading: float) -> None:
    entry.state = state_index
    entry.block = block_index
    entry.loading = loading


@jit_inline
def _get_rate_loading(league: League, settings: ParameterRecord) -> float:
    """Return 1 once the scale of scores is known or estimated, else 0."""
    return 1.0 if settings.scoring or league.total_count else 0.0


@jit_inline
def set_side_entries(
    design: Records[DesignEntry],
    side_components: Records[Component],
    side: Side,
    team: Team,
    opponent_league: League,
    states: Records[State],
    leagues: Records[League],
    match: Match,
    settings: ParameterRecord,
) -> None:
    """Set the loadings and pending transitions of one side's entries, and `side.is_abroad`.

    Args:
        design: The design vector.
        side_components: The component table for the team's regime.
        side: The side, with its starter resolved.
        team: Its team.
        opponent_league: The league that the opponent belongs to.
        states: All states.
        leagues: All leagues.
        match: The match, with the team's own league and season.
        settings: The parameter record.
    """
    league = leagues[match.league]
    positions = SIDE_POSITIONS[side.index]
    side.is_abroad = league.country_state != opponent_league.country_state and is_cup_visit(team, match)
    has_country = countries.has_country_effect(league, opponent_league)
    has_short_term = settings.form_deviation > 0 or settings.priced_form_deviation > 0
    first, block = team.first_state, widen_index(league.block)
    country_block = int(settings.country_block)
    # Columns: component, state index, covariance block, loading.
    for component_index, state_index, block_index, loading in (
        (LONG_TERM, first + LONG_TERM, block, side.sign),
        (MEDIUM_TERM, first + MEDIUM_TERM, block, side.sign * (settings.spell_deviation > 0)),
        (SHORT_TERM, first + SHORT_TERM, block, side.sign * has_short_term),
        (TEAM_HOME_ADVANTAGE, first + TEAM_HOME_ADVANTAGE, DIAGONAL_BLOCK, match.home_indicator),
        (PACE, first + PACE, block + 1, _get_rate_loading(league, settings)),
        (STARTER, max(side.starter, 0), block, side.sign * (side.starter != NO_INDEX)),
        (COUNTRY, widen_index(league.country_state), country_block, side.sign * has_country),
        (ABROAD, widen_index(team.abroad_state), country_block, side.sign * (has_country and side.is_abroad)),
    ):
        entry = design[positions[component_index]]
        _set_entry(entry, state_index, block_index, loading)
        entry.is_frozen = side.is_abroad and component_index not in (COUNTRY, ABROAD)
        if loading == 0:
            continue
        component, state = side_components[component_index], states[state_index]
        if component_index == LONG_TERM:
            transition = components.compute_long_term_transition(component, team, leagues, match, settings)
        elif component_index == STARTER and state.use_count > 0:
            transition = components.compute_starter_transition(component, state, match, settings)
        else:
            # Estimates from cup matches alone are not on the league's scale, so a league match resets them.
            is_reset = team.cup_only > 0 and not match.cup
            transition = components.compute_transition(component, state, match, is_reset)
        entry.coefficient, entry.intercept, entry.noise_variance = transition
        if component_index == COUNTRY and state.use_count == 0:
            entry.intercept = countries.compute_initial_strength(league, opponent_league, leagues, settings)


@jit_inline
def set_league_entries(
    design: Records[DesignEntry],
    league_components: Records[Component],
    states: Records[State],
    league: League,
    match: Match,
    settings: ParameterRecord,
) -> None:
    """Set the entries of the league's home advantage, log scoring rate and draw inflation."""
    blocks = (DIAGONAL_BLOCK, league.block + 1, DIAGONAL_BLOCK)
    loadings = (match.home_indicator, _get_rate_loading(league, settings), 1.0)
    for index, component in enumerate(league_components):
        entry = design[LEAGUE_POSITIONS[index]]
        _set_entry(entry, league.first_state + index, blocks[index], loadings[index])
        transition = components.compute_transition(component, states[entry.state], match, False)
        entry.coefficient, entry.intercept, entry.noise_variance = transition


@jit_inline
def set_rating_entries(design: Records[DesignEntry], side: Side, starter: int) -> None:
    """Turn a side's updated entries into those of its domestic rating with the state `starter`, if any."""
    positions = SIDE_POSITIONS[side.index]
    design[positions[COUNTRY]].loading = design[positions[ABROAD]].loading = 0.0
    entry = design[positions[STARTER]]
    _set_entry(entry, max(starter, 0), entry.block, side.sign * (starter != NO_INDEX))
    entry.coefficient = 1.0
    entry.intercept = entry.noise_variance = 0.0


@jit_inline
def compute_rest_effect(rest_days: float, settings: ParameterRecord) -> float:
    """Return the strength that a side gains from `rest_days`: 0 for full or unknown rest, else negative."""
    if not rest_days >= 0:
        return 0.0
    effect = -settings.rest * (1 - min(rest_days, settings.full_rest) / settings.full_rest)
    return effect - settings.back_to_back if rest_days <= 1 else effect
