"""Beta Elo (Blake Atkinson, "A Universal Ratings System"), with process noise and random outcomes.

The rating difference is normal in log-odds. It is approximated by a Beta distribution of the win
probability, which is conjugate to the result, and the posterior is converted back.
"""

import math
from typing import TypeVar

from leagues.arrays import FloatArray
from predictor.models.base.settings import declare_choice, declare_number
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import compute_logistic, compute_logistic_normal_mean
from predictor.models.kernels.match_loop import Forecast, Posterior, build_match_kernel
from predictor.models.kernels.records import ParameterRecord
from predictor.models.ratings.system import (
    GaussianGame,
    GaussianSystem,
    compute_prior_rating,
    compute_probabilities,
    compute_random_walk_variance,
    declare_deviation,
    declare_drift,
    declare_home_advantage,
    declare_newcomer,
    declare_season_deviation,
    declare_tier_gap,
    get_home_advantage,
    update_league,
)

Values = TypeVar("Values", float, FloatArray)


@jit_inline
def compute_sample_size(p: Values, variance: Values) -> Values:
    """Return n = alpha + beta of the Beta distribution with mean `p` whose log-odds have this `variance`.

    Atkinson found n = 1 / (p (1 - p) V) by symbolic regression.
    """
    return 1 / (p * (1 - p) * variance)


@jit_inline
def _compute_expected_score(difference: float, variance: float, params: ParameterRecord) -> float:
    """Return E = luck / 2 + (1 - luck) E[logistic(d)], for a normal rating difference d."""
    return params.luck / 2 + (1 - params.luck) * compute_logistic_normal_mean(
        difference, params.averaged * variance
    )


@jit_inline
def _update_difference(
    difference: float, variance: float, outcome: float, params: ParameterRecord
) -> tuple[float, float]:
    """Return the change in the rating difference, and the ratio of its posterior to its prior variance."""
    difference = min(max(difference, -25.0), 25.0)
    p = compute_logistic(difference)
    # The result is weighted by the posterior probability that skill, not a coin toss, decided it.
    skill_likelihood = (1 - params.luck) * (outcome * p + (1 - outcome) * (1 - p))
    weight = skill_likelihood / (skill_likelihood + params.luck / 2)
    n = compute_sample_size(p, variance**2 if params.form else variance)
    alpha = n * p + weight * outcome
    beta = n * (1 - p) + weight * (1 - outcome)
    # Back to log-odds: d' = log(alpha / beta), V' = 1 / alpha + 1 / beta.
    new_variance = (alpha + beta) / (alpha * beta)
    return math.log(alpha / beta) - difference, (
        math.sqrt(new_variance) if params.form else new_variance
    ) / variance


@jit_inline
def _forecast(game: GaussianGame, inputs: None, params: ParameterRecord) -> Forecast:
    home_rating = compute_prior_rating(game.home, game, params)
    away_rating = compute_prior_rating(game.away, game, params)
    home_variance = compute_random_walk_variance(game.home, game.match, params)
    away_variance = compute_random_walk_variance(game.away, game.match, params)
    difference = home_rating - away_rating + get_home_advantage(game, params)
    expected_score = _compute_expected_score(difference, home_variance + away_variance, params)
    columns = (home_rating, away_rating, math.sqrt(home_variance), math.sqrt(away_variance))
    return compute_probabilities(expected_score, game, params), columns


@jit_inline
def _update(game: GaussianGame, inputs: None, params: ParameterRecord) -> Posterior:
    match, home, away = game.match, game.home, game.away
    for team in (home, away):
        team.rating = compute_prior_rating(team, game, params)
        team.variance = compute_random_walk_variance(team, match, params)
    difference = home.rating - away.rating + get_home_advantage(game, params)
    variance = home.variance + away.variance
    uses_margin = params.margin_scale > 0 and not game.is_result_only
    outcome = compute_logistic(match.margin / params.margin_scale) if uses_margin else match.points
    change, variance_ratio = _update_difference(difference, variance, outcome, params)
    for team, sign in ((home, 1.0), (away, -1.0)):  # The teams share the change in proportion to variance.
        team.rating += sign * change * team.variance / variance
        team.variance *= variance_ratio
    update_league(game, _compute_expected_score(difference, variance, params), params, 1.0)
    return home.rating, home.variance, away.rating, away.variance


class BetaElo(GaussianSystem):
    """Normal ratings in log-odds, updated through a conjugate Beta distribution of the win probability."""

    name = "beta-elo"
    _kernel = build_match_kernel(_forecast, _update)

    initial: float | None = declare_number(0, "Mean rating of the top division, in log-odds")
    deviation: float | None = declare_deviation(1, 1.5)
    form: str | None = declare_choice(
        "The sample-size formula as discovered, or the author's with the variance squared", "plain", "squared"
    )
    drift: float | None = declare_drift(1)
    season_deviation: float | None = declare_season_deviation(1)
    luck: float | None = declare_number(0, "Probability that a coin toss decides a match", 0, 0.99, (0, 0.4))
    margin_scale: float | None = declare_number(
        0, "If positive, the outcome is logistic(margin / margin_scale), not 1, 1/2 or 0", 0
    )
    home_advantage: float | None = declare_home_advantage(1)
    newcomer: float | None = declare_newcomer(1)
    tier_gap: float | None = declare_tier_gap(1)
