"""The filter's observation step: the likelihoods of scores, shots and closing odds.

Each `compute_*_terms` function returns the gradient and the information of a log likelihood in one linear
predictor, and changes nothing. Weights from the settings temper the likelihoods. The functions at the end
update what is estimated outside the Kalman update.
"""

import math

from predictor.models.kalman.calibration import TOTAL_STDS_PER_LOG_RATE, MatchPrediction
from predictor.models.kalman.components import LONG_TERM, MEDIUM_TERM, SHORT_TERM
from predictor.models.kalman.filter import LikelihoodTerms, State
from predictor.models.kalman.records import League, MatchObservations, Team
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.goals import compute_goal_rates, compute_low_score_weight
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import (
    compute_expected_score,
    compute_logistic,
    compute_relative_draw_rate,
)
from predictor.models.kernels.probit import compute_normal_cdf, compute_truncation_corrections
from predictor.models.kernels.records import ParameterRecord, Records

NO_TERMS = LikelihoodTerms(0.0, 0.0)
_AVERAGING_WINDOW = 1_000.0
"""The effective number of matches in a league's running averages."""
_MARKET_REGIME_MATCHES = 6
_MEAN_SHOTS = 24.0
_MEAN_SHOTS_ON_TARGET = 9.0
_GOAL_DRAW_PROBABILITY = 0.27


@jit_inline
def _add_terms(terms: LikelihoodTerms, weight: float, other: LikelihoodTerms) -> LikelihoodTerms:
    """Return `terms + weight * other`."""
    return LikelihoodTerms(
        terms.gradient + weight * other.gradient, terms.information + weight * other.information
    )


@jit_inline
def _soft_clip_residual(residual: float, threshold: float) -> float:
    """Bound the influence of a blowout, in which the sides stop trying."""
    return threshold * math.tanh(residual / threshold)


@jit_inline
def _compute_result_terms(
    margin: float, difference: float, variance: float, scale: float, draw_probability: float
) -> LikelihoodTerms:
    """Observe the sign of `margin` in an ordered probit model, by moment matching as in TrueSkill.

    The latent performance is N(scale * difference, 1). `draw_probability` is that between equal teams.
    """
    latent_variance = variance * scale**2
    std = math.sqrt(1 + latent_variance)
    draw_margin = 1.28 * max(draw_probability, 1e-3)
    v, w = compute_truncation_corrections(difference * scale / std, draw_margin / std, margin)
    factor = scale / (1 + latent_variance * (1 - w))
    return LikelihoodTerms(factor * v * std, factor * w * scale)


@jit_inline
def compute_score_terms(
    match: Match,
    observed: MatchObservations,
    difference: float,
    prediction: MatchPrediction,
    margin_weight: float,
    result_weight: float,
    settings: ParameterRecord,
) -> LikelihoodTerms:
    """Observe the strength difference through the score, linearised at `difference`.

    The margin and the result count with their weights. A result without a score has a weight of 1.
    """
    variance = prediction.difference.variance
    if settings.counts_goals:
        # Poisson goals with rates a and b: gradient (margin - a + b) / 2, information ab / (a + b).
        home_rate, away_rate = compute_goal_rates(difference, prediction.log_rate.mean)
        scale = math.sqrt(home_rate * away_rate / (home_rate + away_rate))
        result = _compute_result_terms(match.margin, difference, variance, scale, _GOAL_DRAW_PROBABILITY)
        if observed.result_only:
            return result
        innovation = _soft_clip_residual((match.margin - home_rate + away_rate) / 2 / scale, settings.cap)
    elif observed.result_only:
        return _compute_result_terms(
            match.margin, difference, variance, 1.0, prediction.even_draw_probability
        )
    else:
        # Gaussian margin: margin / unit ~ N(difference, 1).
        scale = 1.0
        std = math.sqrt(1 + variance)
        result = LikelihoodTerms(match.points - compute_normal_cdf(difference / std), 0.4)
        innovation = _soft_clip_residual(match.margin / prediction.unit - difference, settings.cap * std)
    margin = LikelihoodTerms(margin_weight * scale * innovation, margin_weight * scale**2)
    return _add_terms(margin, result_weight, result)


@jit_inline
def _compute_share_terms(
    share: float, event_count: float, difference: float, slope: float
) -> LikelihoodTerms:
    """Observe the home `share` of `event_count` binomial events, with the log-odds `slope * difference`."""
    if math.isnan(share):
        return NO_TERMS
    probability = compute_logistic(slope * difference)
    return LikelihoodTerms(
        event_count * (share - probability), event_count * slope * probability * (1 - probability)
    )


@jit_inline
def _get_xg_weight(observed: MatchObservations, settings: ParameterRecord) -> float:
    """Return the weight of an expected goal. Beside shots it is lower, since it repeats much of them."""
    has_shots = observed.shots_total > 0 or observed.shots_on_target_total > 0
    return settings.xg_weight * settings.xg_with_shots if has_shots else settings.xg_weight


@jit_inline
def compute_shot_terms(
    observed: MatchObservations, difference: float, settings: ParameterRecord
) -> LikelihoodTerms:
    """Observe the strength difference through shots and expected goals, beside a score in goals.

    Providers count shots differently, so the shares matter more than the counts.
    """
    if observed.result_only or not settings.counts_goals:
        return NO_TERMS
    event_count = settings.target_weight * math.sqrt(_MEAN_SHOTS_ON_TARGET * observed.shots_on_target_total)
    terms = _compute_share_terms(
        observed.shots_on_target_share, event_count, difference, settings.target_slope
    )
    shots = _compute_share_terms(observed.shots_share, _MEAN_SHOTS, difference, settings.shot_slope)
    terms = _add_terms(terms, settings.shot_weight, shots)
    if observed.xg_total > 0:
        event_count = _get_xg_weight(observed, settings) * observed.xg_total
        xg = _compute_share_terms(observed.xg_share, event_count, difference, 1.0)
        terms = _add_terms(xg, settings.shots_with_xg, terms)
    nonshot_xg = _compute_share_terms(
        observed.nonshot_xg_share, observed.nonshot_xg_total, difference, settings.nonshot_slope
    )
    return _add_terms(terms, settings.nonshot_weight, nonshot_xg)


@jit_inline
def combine_performance_terms(
    score: LikelihoodTerms, shots: LikelihoodTerms, observed: MatchObservations, settings: ParameterRecord
) -> LikelihoodTerms:
    """Add the terms of the `score` and the `shots`, weighted for red cards and the column `importance`."""
    terms = _add_terms(shots, settings.score_with_stats, score) if shots.information > 0 else score
    weight = observed.importance**settings.importance_power
    if observed.red_card_difference and not observed.result_only:
        weight *= settings.red_card_weight
    return _add_terms(NO_TERMS, weight, terms)


@jit_inline
def compute_market_terms(
    observed: MatchObservations, prediction: MatchPrediction, settings: ParameterRecord
) -> LikelihoodTerms:
    """Observe the strength difference that the closing odds imply, with heavy-tailed noise.

    Odds far from the prediction are more likely an input error or a one-off than a lasting change.
    """
    mean, variance = prediction.difference
    innovation = observed.market_difference - mean
    noise_variance = (settings.odds_noise * (1 + settings.odds_noise_rise * abs(mean))) ** 2
    noise_variance *= 1 + innovation**2 / (variance + noise_variance) / settings.odds_cap**2
    return LikelihoodTerms(innovation / noise_variance, 1 / noise_variance)


@jit_inline
def _add_gaussian_terms(terms: LikelihoodTerms, innovation: float, noise_std: float) -> LikelihoodTerms:
    """Add a Gaussian observation to `terms`, unless its `innovation` is NaN."""
    if math.isnan(innovation):
        return terms
    return _add_terms(terms, 1 / noise_std**2, LikelihoodTerms(innovation, 1.0))


@jit_inline
def compute_rate_terms(
    total: float,
    observed: MatchObservations,
    prediction: MatchPrediction,
    league: League,
    settings: ParameterRecord,
) -> LikelihoodTerms:
    """Observe the log scoring rate through the `total` score, expected goals or shots, and the odds."""
    expected = prediction.home_score + prediction.away_score
    if not settings.scoring:
        if observed.result_only or not league.total_variance:
            return NO_TERMS
        innovation = _soft_clip_residual((total - expected) / math.sqrt(league.total_variance), settings.cap)
        weight = settings.total_weight * TOTAL_STDS_PER_LOG_RATE
        return LikelihoodTerms(weight * innovation, weight * TOTAL_STDS_PER_LOG_RATE)
    # For a Poisson count, the gradient is count - expected and the information is expected.
    terms = NO_TERMS
    if not observed.result_only:
        terms = _add_terms(terms, settings.total_weight, LikelihoodTerms(total - expected, expected))
    if observed.xg_total > 0:
        xg = LikelihoodTerms(observed.xg_total - expected, expected)
        terms = _add_terms(terms, _get_xg_weight(observed, settings), xg)
    elif observed.shots_on_target_total > 0:
        innovation = observed.shots_on_target_total / league.shots_per_goal - expected
        terms = _add_terms(terms, settings.shot_pace_weight, LikelihoodTerms(innovation, 0.6 * expected))
    noise_std = settings.total_noise if observed.has_total_line else settings.draw_price_noise
    return _add_gaussian_terms(terms, observed.market_log_rate - prediction.log_rate.mean, noise_std)


@jit_inline
def compute_draw_terms(
    match: Match, observed: MatchObservations, prediction: MatchPrediction, settings: ParameterRecord
) -> LikelihoodTerms:
    """Observe the draw inflation through whether the match was drawn (Bernoulli), and through the odds."""
    probability = prediction.probabilities.draw
    variance = max(probability * (1 - probability), 1e-6)
    derivative = variance  # Of the draw probability in the draw inflation.
    if not settings.regulation_time:
        derivative = 2 * compute_low_score_weight(prediction.home_score, prediction.away_score)
    weight = derivative / variance
    terms = LikelihoodTerms(weight * ((match.margin == 0) - probability), weight * derivative)
    innovation = observed.market_draw_inflation - prediction.draw_inflation.mean
    return _add_gaussian_terms(terms, innovation, settings.draw_noise)


@jit_inline
def apply_fixed_gain_update(
    states: Records[State],
    team: Team,
    performance_residual: float,
    points_residual: float,
    settings: ParameterRecord,
) -> None:
    """Shift a team's means as its next odds will, after a match with odds. The covariance is unchanged.

    The team also enters the market regime, in which the `priced_` settings apply.
    """
    residual = performance_residual * (1 + settings.early_reaction / (1 + team.season_matches / 5))
    states[team.first_state + LONG_TERM].mean += settings.reaction * residual
    states[team.first_state + SHORT_TERM].mean += settings.form_reaction * residual
    states[team.first_state + MEDIUM_TERM].mean += settings.win_reaction * points_residual
    team.market_regime_countdown = _MARKET_REGIME_MATCHES


@jit_inline
def update_finishing(
    home: Team, away: Team, score: LikelihoodTerms, shots: LikelihoodTerms, settings: ParameterRecord
) -> None:
    """Update the strength that does not show in shots. Some teams outscore their shots year after year."""
    excess_innovation = score.gradient / score.information - shots.gradient / shots.information
    step = settings.finishing_learning * excess_innovation * min(shots.information, score.information)
    home.finishing += step - settings.finishing_fade * home.finishing
    away.finishing -= step + settings.finishing_fade * away.finishing


@jit_inline
def update_shots_per_goal(league: League, observed: MatchObservations, prediction: MatchPrediction) -> None:
    """Update a league's shots on target per expected goal. Providers change how they count shots."""
    if observed.shots_on_target_total > 0 and not observed.xg_total > 0:
        league.shot_match_count += 1
        ratio = observed.shots_on_target_total / (prediction.home_score + prediction.away_score)
        league.shots_per_goal += (ratio - league.shots_per_goal) / min(league.shot_match_count, 60.0)


@jit_inline
def update_score_moments(
    league: League,
    match: Match,
    total: float,
    observed: MatchObservations,
    prediction: MatchPrediction,
    settings: ParameterRecord,
) -> None:
    """Outside goal sports, update a league's draw counts, residual variance and moments of the `total`."""
    league.draw_count += match.margin == 0
    league.draw_exposure += compute_relative_draw_rate(compute_expected_score(prediction.probabilities))
    if observed.result_only:
        return
    mean, variance = prediction.difference
    squared_error = (match.margin - mean * prediction.unit) ** 2 / (1 + variance)
    window = min(league.matches + 1.0, _AVERAGING_WINDOW)
    league.residual_variance += (squared_error - league.residual_variance) / window
    if settings.scoring:
        return
    if league.total_count:
        squared_error = (total - prediction.home_score - prediction.away_score) ** 2
        window = min(league.total_count, _AVERAGING_WINDOW)
        league.total_variance += (squared_error - league.total_variance) / window
    league.total_count += 1
    league.total_mean += (total - league.total_mean) / min(league.total_count, _AVERAGING_WINDOW)
