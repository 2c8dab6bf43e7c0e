"""Pi ratings (Constantinou and Fenton, 2013), with the paper's base b = 10 and constant c = 3."""

import math
from typing import ClassVar

from leagues.arrays import FloatArray
from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import compute_logistic
from predictor.models.kernels.match_loop import Forecast, Game, Posterior, build_match_kernel
from predictor.models.kernels.records import ParameterRecord
from predictor.models.kernels.steps import NO_VARIANCE
from predictor.models.ratings.system import (
    RatedLeague,
    RatedTeam,
    RatingSystem,
    compute_probabilities,
    compute_transition,
    declare_newcomer,
    declare_tier_gap,
    get_home_advantage,
    update_league,
)

_LOG_10 = math.log(10)
_ERROR_WINDOW = 2_000
"""The effective number of matches in a league's running mean squared error."""
_INITIAL_SQUARED_ERROR = 3.0


class PiTeam(RatedTeam):
    home_offset: float
    """The paper's home rating is `rating` plus this, and its away rating is `rating` minus this."""
    renamed_fields: ClassVar = {"tilt": "home_offset"}


class PiLeague(RatedLeague):
    squared_error: float
    """The running mean squared error of the expected goal difference."""


PiGame = Game[PiTeam, PiLeague]


@jit_inline
def _compute_goal_difference(rating: float) -> float:
    """Return the expected goal difference against an average team: sign(R) (b^(|R| / c) - 1)."""
    return math.copysign(math.exp(min(abs(rating), 60.0) * _LOG_10 / 3) - 1, rating)


@jit_inline
def _compute_prior(team: PiTeam, game: PiGame, params: ParameterRecord) -> tuple[float, float]:
    """Return the team's `rating` and `home_offset` before the match."""
    coefficient, intercept = compute_transition(team, game, params)
    return coefficient * team.rating + intercept, coefficient * team.home_offset


@jit_inline
def _get_squared_error(league: PiLeague) -> float:
    return league.squared_error if league.matches else _INITIAL_SQUARED_ERROR


@jit_inline
def _predict(
    home_rating: float, away_rating: float, game: PiGame, params: ParameterRecord
) -> tuple[float, float]:
    """Return the home team's expected margin and expected score, from the ratings for this venue."""
    margin = (
        _compute_goal_difference(home_rating)
        - _compute_goal_difference(away_rating)
        + get_home_advantage(game, params)
    )
    # The paper gives no probabilities. Dividing the margin by its RMS error suits any sport.
    return margin, compute_logistic(params.sharpness * margin / math.sqrt(_get_squared_error(game.league)))


@jit_inline
def _forecast(game: PiGame, inputs: None, params: ParameterRecord) -> Forecast:
    home_rating, home_offset = _compute_prior(game.home, game, params)
    away_rating, away_offset = _compute_prior(game.away, game, params)
    home_rating += game.match.home_indicator * home_offset
    away_rating -= game.match.home_indicator * away_offset
    _, expected_score = _predict(home_rating, away_rating, game, params)
    return compute_probabilities(expected_score, game, params), (home_rating, away_rating)


@jit_inline
def _update(game: PiGame, inputs: None, params: ParameterRecord) -> Posterior:
    match, home, away, league = game.match, game.home, game.away, game.league
    for team in (home, away):
        team.rating, team.home_offset = _compute_prior(team, game, params)
    expected_margin, expected_score = _predict(
        home.rating + match.home_indicator * home.home_offset,
        away.rating - match.home_indicator * away.home_offset,
        game,
        params,
    )
    # This venue's rating moves by lambda psi(e), where psi(e) = c log10(1 + |e|). The other rating moves
    # gamma times as far. At a neutral venue both move by the mean of the two.
    error = match.margin - expected_margin
    change = params.rate * math.copysign(3 * math.log10(1 + abs(error)), error)
    for team, sign in ((home, 1.0), (away, -1.0)):
        team.rating += sign * change * (1 + params.gamma) / 2
        team.home_offset += change * (1 - params.gamma) / 2 * match.home_indicator
    squared_error = _get_squared_error(league)
    squared_error += (error**2 - squared_error) / min(league.matches + 2, _ERROR_WINDOW)
    league.squared_error = max(squared_error, 1e-9)
    update_league(game, expected_score, params, 1.0)
    return home.rating, NO_VARIANCE, away.rating, NO_VARIANCE


class Pi(RatingSystem):
    """A home and an away rating for each team, updated by the error of the expected goal difference."""

    name = "pi"
    _kernel = build_match_kernel(_forecast, _update)
    _team_record = PiTeam
    _league_record = PiLeague

    initial: float | None = declare_number(0, "Mean rating of the top division")
    rate: float | None = declare_number(
        0.035, "Learning rate of the rating for the match's venue (the paper's lambda)", 0, 1, (0.005, 0.2)
    )
    gamma: float | None = declare_number(
        0.7, "Fraction of that change that is applied to the rating for the other venue", 0, 1, (0, 1)
    )
    sharpness: float | None = declare_number(
        1.7, "Log-odds for an expected margin of one root-mean-square error", 0, 100, (0.5, 4)
    )
    home_advantage: float | None = declare_number(0, "Home advantage, in goals or points", search=(0, 4))
    newcomer: float | None = declare_newcomer(1, lowest_logits=-3)
    tier_gap: float | None = declare_tier_gap(1)

    def _compute_rating_columns(self, state: ModelState) -> dict[str, FloatArray]:
        rating, offset = (state.arrays["teams"][name] for name in ("rating", "home_offset"))
        return {"rating": rating, "rating_at_home": rating + offset, "rating_away": rating - offset}
