"""The calibration step: from the moments of the three linear predictors to probabilities and scores.

The log scoring rate is the log of one side's expected score between equal teams. Where the scale of scores
is unknown, it is instead the standardised distance of the total from the league's mean total.
"""

import math
from typing import NamedTuple

from predictor.models.kalman.design import DRAW_START, RATE_START
from predictor.models.kalman.filter import DesignEntry, FilterState, Normal, compute_predictive_moments
from predictor.models.kalman.records import League, Side, Team
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.goals import compute_goal_rates, compute_poisson_probabilities
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import OutcomeProbabilities, split_expected_score
from predictor.models.kernels.probit import compute_normal_cdf
from predictor.models.kernels.records import ParameterRecord, Records

TOTAL_STDS_PER_LOG_RATE = 3.0
"""On an unknown scale, the total's standard deviations per unit of log scoring rate: about the NFL's."""


class ForecastCorrection(NamedTuple):
    """What a forecast adds to the filter's own prediction. The filter never learns from it."""

    difference: float
    """Added to the strength difference."""
    log_rate: float
    """Added to the log scoring rate."""
    rating_scale: float
    """The multiplier of the ratings' standard deviations."""
    calibration_slope: float


NO_CORRECTION = ForecastCorrection(0.0, 0.0, 1.0, 1.0)


class MatchPrediction(NamedTuple):
    """The predictive distribution of one match."""

    difference: Normal
    """The strength difference."""
    log_rate: Normal
    """The log scoring rate."""
    draw_inflation: Normal
    """Minus Dixon and Coles's rho. Where overtime follows, the log-odds added to a regulation tie."""
    unit: float
    """The rating points per unit of strength."""
    calibrated_difference: float
    """The argument of the link function."""
    probabilities: OutcomeProbabilities
    home_score: float
    away_score: float
    even_draw_probability: float
    """Outside goal sports, the probability of a draw between equal teams."""
    late_home_advantage: float
    """The part of the strength difference that the setting `late_home` adds."""


@jit_inline
def _estimate_even_draw_probability(league: League, settings: ParameterRecord) -> float:
    """Return the posterior mean of the draw probability between equal teams, outside goal sports."""
    if settings.never_draws:
        return 0.0
    exposure = settings.draw_learning * league.draw_exposure
    probability = min(
        (settings.draw_rate + settings.draw_learning * league.draw_count) / (1 + exposure), 0.99
    )
    if league.total_count and not league.draw_count:
        # Bayes's rule between a sport without draws and one that has had none so far.
        weight_with_draws = (1 - settings.drawless) / (1 + exposure)
        probability *= weight_with_draws / (weight_with_draws + settings.drawless)
    return probability


@jit_inline
def _compute_side_score(log_rate: float, league: League, settings: ParameterRecord) -> float:
    """Return the expected score of each of two equal teams, or NaN before an unknown scale is estimated."""
    if settings.scoring:
        return math.exp(log_rate)
    if not league.total_count:
        return math.nan
    total = league.total_mean + log_rate * TOTAL_STDS_PER_LOG_RATE * math.sqrt(league.total_variance)
    return max(total, 0.0) / 2


@jit_inline
def compute_lateness(
    home: Team, away: Team, league: League, match: Match, settings: ParameterRecord
) -> float:
    """Return a covariate that rises exponentially from 0 to 1 at the end of a regular season."""
    remaining = league.season_length - 1 - (home.season_matches + away.season_matches) / 2
    if league.season_length < 10 or remaining <= -2 or match.season > min(home.season, away.season):
        return 0.0
    return math.exp(-max(remaining, 0.0) / (settings.late_share * league.season_length))


@jit_inline
def predict_match(
    filter_state: FilterState,
    design: Records[DesignEntry],
    sides: Records[Side],
    league: League,
    home_indicator: float,
    is_playoff: bool,
    lateness: float,
    correction: ForecastCorrection,
    settings: ParameterRecord,
) -> MatchPrediction:
    """Compute the predictive distribution of a match.

    Args:
        filter_state: The filter, which is not changed.
        design: The match's design vector.
        sides: The home and the away side, with their offsets.
        league: The match's league.
        home_indicator: 0 at a neutral venue, else 1.
        is_playoff: Whether it is a playoff match.
        lateness: The result of `compute_lateness`, or 0 in playoffs and cups.
        correction: What is added to the filter's own prediction.
        settings: The parameter record.
    """
    home, away = sides[0], sides[1]
    difference, variance = compute_predictive_moments(filter_state, design[:RATE_START])
    log_rate, log_rate_variance = compute_predictive_moments(filter_state, design[RATE_START:DRAW_START])
    draw_inflation = compute_predictive_moments(filter_state, design[DRAW_START:])
    difference += correction.difference
    for side in sides:
        difference += side.sign * (side.starter_effect + side.importance_effect + side.rest_effect)
        variance += side.starter_variance

    # Strengths need not be additive: a wide difference can count for more or less than its size.
    difference *= 1 + settings.stretch * math.tanh(abs(difference))
    if league.is_domestic_cup and settings.counts_goals:
        difference *= settings.cup_sharpness
    if is_playoff:
        difference *= settings.playoff_sharpness
    late_home_advantage = lateness * settings.late_home * home_indicator
    difference += lateness * settings.late_gap * difference + late_home_advantage
    log_rate += correction.log_rate + lateness * settings.late_level
    log_rate += settings.mismatch * min(difference**2, 9.0)

    # Averaging the link over N(d, v) shrinks its argument: G = slope * d / sqrt(1 + information * v).
    slope = settings.priced_sharpness if home.regime and away.regime else settings.sharpness
    if home.is_abroad or away.is_abroad:
        slope = settings.abroad_sharpness
    information = math.exp(log_rate) / 2 if settings.counts_goals else 1.0
    shrinkage = math.sqrt(1 + settings.averaged * information * variance)
    calibrated = correction.calibration_slope * slope * difference / shrinkage

    if settings.counts_goals:
        # Poisson scores with the rates exp(log_rate +- G / 2).
        unit = 1.0
        even_draw_probability = math.nan
        home_score, away_score = compute_goal_rates(calibrated, log_rate)
        probabilities = compute_poisson_probabilities(
            home_score, away_score, draw_inflation.mean, settings.regulation_time
        )
    else:
        # Probit link: P(home win) + P(draw) / 2 = Phi(G).
        unit = settings.margin_deviation or math.sqrt(league.residual_variance) or 1.0
        even_draw_probability = _estimate_even_draw_probability(league, settings)
        side_score = _compute_side_score(log_rate, league, settings)
        home_score = max(side_score + difference * unit / 2, side_score / 10)
        away_score = max(side_score - difference * unit / 2, side_score / 10)
        probabilities = split_expected_score(compute_normal_cdf(calibrated), even_draw_probability)
    return MatchPrediction(
        Normal(difference, variance),
        Normal(log_rate, log_rate_variance),
        draw_inflation,
        unit,
        calibrated,
        probabilities,
        home_score,
        away_score,
        even_draw_probability,
        late_home_advantage,
    )
