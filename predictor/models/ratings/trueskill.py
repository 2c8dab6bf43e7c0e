"""TrueSkill for two teams (Herbrich, Minka and Graepel, 2007).

A skill is N(mu, sigma^2), and a performance is the skill plus N(0, beta^2). A team wins if its performance
leads by more than the draw margin epsilon.
"""

import math
from typing import ClassVar

import numpy as np
import pandas as pd

from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState
from predictor.models.kernels import probit
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import compute_logistic
from predictor.models.kernels.match_loop import Forecast, Game, Posterior, build_match_kernel
from predictor.models.kernels.records import ParameterRecord
from predictor.models.ratings.system import (
    LEAGUE_BATCH_SIZE,
    GaussianSystem,
    GaussianTeam,
    RatedLeague,
    compute_prior_rating,
    compute_random_walk_variance,
    declare_deviation,
    declare_drift,
    declare_home_advantage,
    declare_newcomer,
    declare_season_deviation,
    declare_tier_gap,
    estimate_draw_rate,
    get_home_advantage,
    update_league,
)

BETAS_PER_LOGIT = math.sqrt(2) / 1.7
"""From Phi(x) ~ logistic(1.7 x), and the standard deviation sqrt(2) beta of a performance difference."""
_POINTS_PER_LOGIT = 25 / 6 * BETAS_PER_LOGIT


class ProbitLeague(RatedLeague):
    draw_margin: float
    """The learned epsilon, or 0 until it is first estimated."""
    renamed_fields: ClassVar = {"margin": "draw_margin"}


ProbitGame = Game[GaussianTeam, ProbitLeague]


@jit_inline
def get_draw_margin(league: ProbitLeague, params: ParameterRecord) -> float:
    return league.draw_margin if league.draw_margin else params.initial_draw_margin


@jit_inline
def forecast_probit(
    game: ProbitGame, home_variance: float, away_variance: float, params: ParameterRecord
) -> Forecast:
    """Forecast `game` from the prior variances of the skills: P(win) = Phi((difference - epsilon) / c)."""
    home_rating = compute_prior_rating(game.home, game, params)
    away_rating = compute_prior_rating(game.away, game, params)
    difference = home_rating - away_rating + get_home_advantage(game, params)
    inverse_c = 1 / math.sqrt(2 * params.beta**2 + params.averaged * (home_variance + away_variance))
    probabilities = probit.compute_outcome_probabilities(
        difference * inverse_c, get_draw_margin(game.league, params) * inverse_c
    )
    return probabilities, (home_rating, away_rating, math.sqrt(home_variance), math.sqrt(away_variance))


@jit_inline
def update_probit_league(
    game: ProbitGame, difference: float, inverse_c: float, params: ParameterRecord
) -> None:
    """Call `update_league` and re-estimate the draw margin, given the prior performance difference.

    `difference` is its mean and 1 / `inverse_c` its standard deviation.
    """
    expected_score = compute_logistic(1.7 * difference * inverse_c)  # A fast approximation of Phi.
    update_league(game, expected_score, params, math.sqrt(2) * params.beta * inverse_c)
    if params.draw_learning and game.league.matches % LEAGUE_BATCH_SIZE == 0:
        game.league.draw_margin = probit.compute_draw_margin(
            estimate_draw_rate(game.league, params), params.beta
        )


@jit_inline
def _forecast(game: ProbitGame, inputs: None, params: ParameterRecord) -> Forecast:
    home_variance = compute_random_walk_variance(game.home, game.match, params)
    away_variance = compute_random_walk_variance(game.away, game.match, params)
    return forecast_probit(game, home_variance, away_variance, params)


@jit_inline
def _update(game: ProbitGame, inputs: None, params: ParameterRecord) -> Posterior:
    home, away = game.home, game.away
    for team in (home, away):
        team.rating = compute_prior_rating(team, game, params)
        team.variance = compute_random_walk_variance(team, game.match, params) + params.tau**2
    difference = home.rating - away.rating + get_home_advantage(game, params)
    # c^2 = 2 beta^2 + sigma_home^2 + sigma_away^2
    inverse_c = 1 / math.sqrt(2 * params.beta**2 + home.variance + away.variance)
    v, w = probit.compute_truncation_corrections(
        difference * inverse_c, get_draw_margin(game.league, params) * inverse_c, game.match.margin
    )
    for team, sign in ((home, 1.0), (away, -1.0)):
        team.rating += sign * team.variance * inverse_c * v  # mu' = mu +- v sigma^2 / c
        team.variance *= 1 - team.variance * inverse_c**2 * w  # sigma'^2 = sigma^2 (1 - w sigma^2 / c^2)
    update_probit_league(game, difference, inverse_c, params)
    return home.rating, home.variance, away.rating, away.variance


class ProbitSystem(GaussianSystem):
    """A system with normal performances and a draw margin. A subclass declares `beta`."""

    _league_record = ProbitLeague

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        beta = state.settings["beta"]
        draw_margin = probit.compute_draw_margin(state.settings["draw_rate"], beta)
        return {"unit": beta * BETAS_PER_LOGIT, "initial_draw_margin": draw_margin}

    def match_quality(self, fixtures: pd.DataFrame) -> pd.Series:
        """Compute TrueSkill's match quality, a measure of evenness that is not the probability of a draw.

        Args:
            fixtures: The matches, which are treated as being at a neutral venue.

        Returns:
            sqrt(2 beta^2 / c^2) exp(-(mu_home - mu_away)^2 / (2 c^2)) for each fixture, from 0 to 1.
        """
        forecasts = self.predict(fixtures)
        noise_variance = 2 * self.settings()["beta"] ** 2
        variance = noise_variance + forecasts["home_deviation"] ** 2 + forecasts["away_deviation"] ** 2
        difference = forecasts["home_rating"] - forecasts["away_rating"]
        return pd.Series(
            np.sqrt(noise_variance / variance) * np.exp(-(difference**2) / (2 * variance)), name="quality"
        )


class TrueSkill(ProbitSystem):
    """A normal distribution of each skill, updated by moment matching after every match."""

    name = "trueskill"
    _kernel = build_match_kernel(_forecast, _update)

    initial: float | None = declare_number(25, "Mean rating of the top division")
    deviation: float | None = declare_deviation(_POINTS_PER_LOGIT, 25 / 3)
    beta: float | None = declare_number(25 / 6, "Standard deviation of a performance around the skill", 1e-6)
    tau: float | None = declare_number(25 / 300, "Process noise (std) per match", 0, search=(0.001, 0.6))
    drift: float | None = declare_drift(_POINTS_PER_LOGIT)
    season_deviation: float | None = declare_season_deviation(_POINTS_PER_LOGIT)
    home_advantage: float | None = declare_home_advantage(_POINTS_PER_LOGIT)
    newcomer: float | None = declare_newcomer(_POINTS_PER_LOGIT)
    tier_gap: float | None = declare_tier_gap(_POINTS_PER_LOGIT)
