"""The steps that all match kernels share: iterating over periods, writing outputs and tracking seasons."""

from typing import NamedTuple

import numpy as np

from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import League, Team

NO_VARIANCE = np.nan
FIRST_COLUMNS = (*PROBABILITY_COLUMNS, "new_team")
"""The leading forecast columns of every model."""


class KernelOutput(NamedTuple):
    """The output buffers of a kernel. One that is not requested has zero columns."""

    forecasts: FloatArray
    """Shape (the model's `_columns`, matches)."""
    history: FloatArray
    """Shape (4, matches): the home team's posterior rating and variance, then the away team's."""


@jit_inline
def get_period_ranges(bounds: Bounds, period_index: int, output: KernelOutput) -> tuple[range, range]:
    """Return a period's rows to forecast, which are none in a pure update, and its rows to learn from."""
    # Unsigned, so that no lookup checks for a negative index.
    start, stop = np.uint64(bounds[period_index]), np.uint64(bounds[period_index + 1])
    return range(start, stop if output.forecasts.shape[1] else start), range(start, stop)


@jit_inline
def _write_values(table: FloatArray, i: int, values: tuple[float, ...], first_row: int) -> None:
    for row in range(len(values)):
        table[first_row + row, i] = values[row]


@jit_inline
def write_probabilities(
    output: KernelOutput, i: int, probabilities: tuple[float, float, float], home: Team, away: Team
) -> None:
    """Write the `FIRST_COLUMNS` of match `i`."""
    has_new_team = 1.0 if home.matches == 0 or away.matches == 0 else 0.0
    win, draw, loss = probabilities
    _write_values(output.forecasts, i, (win, draw, loss, has_new_team), 0)


@jit_inline
def write_forecast(
    output: KernelOutput,
    i: int,
    probabilities: tuple[float, float, float],
    home: Team,
    away: Team,
    extra_values: tuple[float, ...],
) -> None:
    """Write the forecast of match `i`. `extra_values` holds the columns after `FIRST_COLUMNS`."""
    write_probabilities(output, i, probabilities, home, away)
    _write_values(output.forecasts, i, extra_values, len(FIRST_COLUMNS))


@jit_inline
def write_history(
    output: KernelOutput, i: int, home: float, home_variance: float, away: float, away_variance: float
) -> None:
    """Write the posterior ratings and variances of match `i`, if a history is requested."""
    if output.history.shape[1]:
        _write_values(output.history, i, (home, home_variance, away, away_variance), 0)


@jit_inline
def is_cup_visit(team: Team, match: Match) -> bool:
    """Return whether this is a cup match of a team that has a league. It keeps its league and season."""
    return match.cup and team.matches > 0 and not team.cup_only


@jit_inline
def is_season_start(team: Team, match: Match) -> bool:
    """Return whether this is the team's first match of a new season."""
    return match.season > team.season and not is_cup_visit(team, match)


@jit_inline
def count_match(home: Team, away: Team, league: League, match: Match) -> None:
    """Update the match counts, seasons and leagues. This is the last step of learning from a match."""
    for team in (home, away):
        if team.matches == 0 or (team.cup_only and not match.cup):
            team.season = match.season
            team.cup_only = match.cup
        elif is_season_start(team, match):
            team.season = match.season
        if team.matches == 0 or not match.cup:
            team.league = match.league
        team.matches += 1
        team.day = match.day
    if league.matches == 0:
        league.first_season = league.season = league.previous_season = match.season
    elif match.season > league.season:
        league.previous_season = league.season
        league.season = match.season
    league.matches += 1


@jit_inline
def is_late_entrant(league: League, match: Match) -> bool:
    """Return whether a team that is new in this match joins after the league's first season."""
    return league.matches > 0 and match.season > league.first_season


@jit_inline
def has_missed_season(team: Team, league: League, match: Match) -> bool:
    """Return whether the team missed the league's previous season, as a relegated one does."""
    last_season = league.season if match.season > league.season else league.previous_season
    return league.matches > 0 and team.season < last_season
