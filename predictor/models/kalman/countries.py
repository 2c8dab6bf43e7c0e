"""Country effects, which put the leagues that cups link on one scale.

A club's strength is relative to its country's top division. Each country has one more state, its strength
against other countries, which loads only in a cup tie between clubs of two countries. A league that is not
in the catalogue is its own country until a team moves between it and another. The clubs that are known only
from a cup form one more country.

Such a tie also updates each club's effect abroad. The club's domestic states are frozen, because a club
that is stretched in Europe is no guide to its league: updating them made league forecasts worse.
"""

import numpy as np
import pandas as pd

from leagues import catalog
from predictor.models.base.state import ModelState
from predictor.models.kalman.components import LONG_TERM, MEDIUM_TERM, PACE, SHORT_TERM, get_mean_strength
from predictor.models.kalman.filter import DIAGONAL_BLOCK, FilterState, State, detach_from_block
from predictor.models.kalman.records import League, Team, widen_index
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import ParameterRecord, Records
from predictor.models.kernels.steps import is_cup_visit

_COUNTRY_BLOCK_LABEL = "between countries"
"""The entry in the encoder of countries for the block that holds their strengths. Saved models contain it."""


def allocate_country_states(state: ModelState, state_count: int) -> int:
    """Give each new league its covariance blocks and its country's state. Return the new `state_count`."""
    leagues = state.arrays["leagues"]
    if leagues["block"].all() and leagues["country_state"].all():
        return state_count
    leagues = state.arrays["leagues"] = leagues.copy()  # A shallow copy of the state shares the array.
    country_states: dict[str, int] = {}
    for league, name in zip(leagues, state.encoders["leagues"].names.to_pylist(), strict=True):
        listed = catalog.find_league(name)
        country = listed.country if listed else ""
        if league["cup"]:
            country = f"clubs of {name}"
        if not league["block"]:
            league["block"] = _get_or_add_block(state, country)
            league["is_domestic_cup"] = league["cup"] and (listed is None or _is_domestic(listed))
        if not league["country_state"]:
            league["country_state"] = country_states.get(country, state_count)
            state_count = max(state_count, league["country_state"] + 1)
        if country:
            country_states[country] = league["country_state"]
    return state_count


def _is_domestic(cup: catalog.League) -> bool:
    return any(
        league.country == cup.country and not (league.cup or league.national)
        for league in catalog.all_leagues()
    )


def allocate_abroad_states(state: ModelState, state_count: int) -> int:
    """Once there is a cup, give each team a state for its effect abroad. Return the new `state_count`."""
    if not state.arrays["leagues"]["cup"].any() or state.arrays["teams"]["abroad_state"].all():
        return state_count
    teams = state.arrays["teams"] = state.arrays["teams"].copy()
    new_teams = np.flatnonzero(teams["abroad_state"] == 0)
    teams["abroad_state"][new_teams] = state_count + np.arange(len(new_teams))
    return state_count + len(new_teams)


def _get_or_add_block(state: ModelState, country: str) -> int:
    """Return the index of the first of a country's two covariance blocks."""
    return 1 + 2 * int(state.get_encoder("countries").encode([pd.Series([country], dtype="str")])[0][0])


def get_country_block(state: ModelState) -> int:
    """Return the covariance block of the countries' strengths, or `DIAGONAL_BLOCK` while there is no cup.

    The first call with a cup registers the block, so it must precede the allocation of blocks.
    """
    has_cup = "leagues" in state.arrays and state.arrays["leagues"]["cup"].any()
    return _get_or_add_block(state, _COUNTRY_BLOCK_LABEL) if has_cup else DIAGONAL_BLOCK


@jit_inline
def is_foreign(
    team: Team, league: League, season: int, states: Records[State], leagues: Records[League]
) -> bool:
    """Return whether `team`, which has played, belongs to another country than `league` in `season`."""
    team_league = leagues[team.league]
    if team_league.country_state == league.country_state:
        return False
    if team.cup_only:  # In a later season it has joined the league.
        return season <= team.season
    return team_league.block != league.block or states[team_league.country_state].use_count > 0


@jit_inline
def to_team_match(team: Team, match: Match) -> Match:
    """Return `match` with the team's own league and season, which a cup tie does not change."""
    league = widen_index(team.league) if match.cup and team.matches else match.league
    season = widen_index(team.season) if is_cup_visit(team, match) else match.season
    return Match(league, match.day, season, match.home_indicator, match.margin, match.points, match.cup)


@jit_inline
def has_country_effect(league: League, opponent_league: League) -> bool:
    """Return whether the country of `league` loads in a match against a club of `opponent_league`.

    The non-league clubs of a domestic cup are measured from that country, so they do not update its state.
    """
    is_same_country = league.country_state == opponent_league.country_state
    return not is_same_country and (league.cup > 0 or not opponent_league.is_domestic_cup)


@jit_inline
def compute_initial_strength(
    league: League, opponent_league: League, leagues: Records[League], settings: ParameterRecord
) -> float:
    """Return the initial mean of the country state of `league`, at its first tie against another country."""
    if not league.is_domestic_cup:
        return settings.outsider if league.cup else 0.0
    lowest_mean = 0.0
    for division in leagues:
        if division.country_state == opponent_league.country_state and division.matches:
            lowest_mean = min(lowest_mean, get_mean_strength(division, settings))
    return settings.non_league + lowest_mean


@jit_inline
def move_to_league(filter_state: FilterState, team: Team, league: League, leagues: Records[League]) -> None:
    """Prepare a team's first match in `league`, after matches in another league or only in cups.

    A cup-only club leaves its cup's blocks. A move between two leagues of one block merges their countries.
    """
    states = filter_state.states
    previous = leagues[team.league]
    if team.cup_only:
        for component in (LONG_TERM, MEDIUM_TERM, SHORT_TERM, PACE):
            detach_from_block(filter_state, states[team.first_state + component])
    elif previous.block == league.block and previous.country_state != league.country_state:
        retained, dropped = previous.country_state, league.country_state
        if states[dropped].use_count > states[retained].use_count:
            retained, dropped = dropped, retained
        for other in leagues:
            if other.country_state == dropped:
                other.country_state = retained


@jit_inline
def restore_season(team: Team, states: Records[State], season: int) -> None:
    """After a cup tie's time update, put the team's AR(1) states back in the team's own `season`."""
    for component in range(MEDIUM_TERM, PACE + 1):
        states[team.first_state + component].season = season
