"""The walk-forward loop of the models that are defined by a forecast step and an update step."""

import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from backtests.walk_forward.stepping import Bounds
from predictor.models.kernels.encoding import EncodedMatches, Match, get_match, get_team_records
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_expand, jit_kernel
from predictor.models.kernels.records import League, ParameterRecord, Records, Team
from predictor.models.kernels.steps import KernelOutput, get_period_ranges, write_forecast, write_history

T = TypeVar("T")
Team_co = TypeVar("Team_co", bound=Team, covariant=True)
League_co = TypeVar("League_co", bound=League, covariant=True)

Forecast = tuple[tuple[float, float, float], tuple[float, ...]]
"""The probabilities of a home win, a draw and an away win; then the model's other forecast columns."""
Posterior = tuple[float, float, float, float]
"""The home team's rating and variance after a match; then the away team's."""


class Game(NamedTuple, Generic[Team_co, League_co]):
    """One match, with the records that a step reads and updates in place."""

    match: Match
    home: Team_co
    away: Team_co
    league: League_co
    row: int
    """The index of the match in the encoded table."""
    home_index: int
    away_index: int
    is_playoff: bool
    is_result_only: bool


class LoopArguments(NamedTuple):
    """The arguments of a model's kernel."""

    matches: EncodedMatches
    inputs: Any
    """What the model's steps need besides the `Game`, or None."""
    bounds: Bounds
    teams: Records[Team]
    leagues: Records[League]
    params: ParameterRecord
    output: KernelOutput


@jit_expand
def _get_game(
    matches: EncodedMatches, teams: Records[Team], leagues: Records[League], row: int
) -> Game[Team, League]:
    home, away = get_team_records(matches, teams, row)
    return Game(
        get_match(matches, row),
        home,
        away,
        leagues[matches.league[row]],
        row,
        matches.home[row],
        matches.away[row],
        matches.playoff[row],
        matches.result_only[row],
    )


def build_match_kernel(
    forecast: Callable[[Any, Any, ParameterRecord], Forecast],
    update: Callable[[Any, Any, ParameterRecord], Posterior],
) -> Callable[[LoopArguments], None]:
    """Return a kernel that forecasts every match of a period, then updates on its results, and so on.

    Args:
        forecast: Called as `forecast(game, inputs, params)`. It must not change any record.
        update: Called in the same way for each match that has a result. It must call `count_match`.
    """

    def walk_matches(arguments: LoopArguments) -> None:
        matches, inputs, bounds, teams, leagues, params, output = borrow(arguments)
        for period in range(len(bounds) - 1):
            forecast_rows, update_rows = get_period_ranges(bounds, period, output)
            for row in forecast_rows:
                game = _get_game(matches, teams, leagues, row)
                probabilities, columns = forecast(game, inputs, params)
                write_forecast(output, row, probabilities, game.home, game.away, columns)
            for row in update_rows:
                game = _get_game(matches, teams, leagues, row)
                if not math.isnan(game.match.margin):
                    write_history(output, row, *update(game, inputs, params))

    return compile_closure(walk_matches, update.__module__)


def compile_closure(function: Callable[[T], None], module_name: str) -> Callable[[T], None]:
    """Make a kernel of a closure, under a name that is unique to the module that supplied its steps.

    numba derives linker symbols from the name, so cached closures that shared one could collide.
    """
    function.__name__ = function.__qualname__ = f"walk_{module_name.replace('.', '_')}"
    return jit_kernel(function)
