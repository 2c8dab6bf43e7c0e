"""Online recalibration, for a sport without a preset.

The filter's hyperparameters are then defaults, and each wrong one leaves a pattern in the residuals. If the
observation noise is larger than assumed, ratings are too far apart. If the process noise is larger, a team's
residuals are autocorrelated. If newcomers are weaker, experience predicts wins. So a forecast adds a linear
correction in five features, whose weights a small Kalman filter estimates. A new weight applies at once to
every rating, however old.
"""

import math
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from leagues.arrays import FloatArray
from predictor.models.kalman.calibration import MatchPrediction
from predictor.models.kalman.filter import LikelihoodTerms, marginalize_terms
from predictor.models.kalman.observations import compute_market_terms, compute_score_terms
from predictor.models.kalman.records import FEATURE_COUNT, MatchObservations, Team
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.link_functions import compute_expected_score
from predictor.models.kernels.probit import compute_truncation_corrections
from predictor.models.kernels.records import ParameterRecord, Record


class CalibrationFeatures(NamedTuple):
    """One team's regressors."""

    strength: float
    """Its weight corrects the ratio of observation noise to the variance of strengths."""
    recent_residual: float
    """The decayed sum of points above expectation. Its weight corrects the process noise."""
    newcomer_strength: float
    """`strength * novelty`. Its weight corrects the initial variance."""
    novelty: float
    """1 for a new team, falling with its match count. Its weight corrects the initial mean."""
    log_activity: float
    """In a knockout the better players play more, and the best events admit only them."""


_WEIGHT_PRIOR_STDS = CalibrationFeatures(0.3, 0.05, 0.4, 0.4, 0.15)
_SLOPE_PRIOR_STD = 0.15
_FORGETTING_FACTOR = 1 - 2e-5
"""Per match. The posterior covariance returns to the prior's at this rate."""
_NOVELTY_MATCHES = 8
_RESIDUAL_DECAY = 0.9
_ACTIVITY_TIME_CONSTANT_DAYS = 365
_MIN_MULTIPLIER = 0.1


class Recalibrator(Record):
    """The posterior of the features' weights, and of the calibration slope."""

    weights: Annotated[FloatArray, "f8", (FEATURE_COUNT,)]
    covariance_reduction: Annotated[FloatArray, "f8", (FEATURE_COUNT, FEATURE_COUNT)]
    """The weights' prior covariance minus their posterior covariance."""
    slope_offset: float
    """The calibration slope minus 1. It is estimated where margins are observed and may not be normal."""
    slope_information: float
    gains: Annotated[FloatArray, "f8", (FEATURE_COUNT,)]
    """Workspace for the unnormalised Kalman gain."""
    renamed_fields: ClassVar = {
        "explained": "covariance_reduction",
        "sharpness": "slope_offset",
        "sharpness_information": "slope_information",
    }


@jit_inline
def build_features(strength: Any, match_count: Any, residual: Any, activity: Any) -> CalibrationFeatures:
    """Return the features of one team from floats, or of all teams from arrays."""
    novelty = 1 / (1 + match_count / _NOVELTY_MATCHES)
    return CalibrationFeatures(strength, residual, strength * novelty, novelty, np.log(1 + activity / 2))


@jit_inline
def _compute_activity(team: Team, match: Match) -> float:
    """Return the team's exponentially decayed match count on the day of `match`."""
    return team.activity * math.exp(-max(match.day - team.day, 0) / _ACTIVITY_TIME_CONSTANT_DAYS)


@jit_function
def compute_recalibration(
    recalibrator: Recalibrator | None, team: Team, strength: float, match: Match, is_update: bool
) -> tuple[float, float]:
    """Return the correction to a team's `strength` on the day of `match`, and the recent residual's part.

    If `is_update`, also store the features before the team's first match of the day. The weights are
    estimated from those, since a file may list a whole tournament on one day, with the final first.
    """
    if recalibrator is None:
        return 0.0, 0.0
    features = build_features(
        strength, float(team.matches), team.recent_residual, _compute_activity(team, match)
    )
    is_start_of_day = is_update and (team.matches == 0 or match.day > team.day)
    correction = 0.0
    for index in range(FEATURE_COUNT):
        correction += recalibrator.weights[index] * features[index]
        if is_start_of_day:
            team.start_of_day_features[index] = features[index]
    return correction, recalibrator.weights[1] * team.recent_residual


@jit_inline
def get_multipliers(recalibrator: Recalibrator | None) -> tuple[float, float]:
    """Return the multiplier of strengths and of their standard deviations, and the calibration slope."""
    if recalibrator is None:
        return 1.0, 1.0
    return 1 + recalibrator.weights[0], 1 + recalibrator.slope_offset


@jit_inline
def _get_contrast(home: Team, away: Team, index: int) -> float:
    return home.start_of_day_features[index] - away.start_of_day_features[index]


@jit_function
def _update_weights(
    recalibrator: Recalibrator, home: Team, away: Team, terms: LikelihoodTerms, settings: ParameterRecord
) -> None:
    """Apply a Kalman update to the weights, with `terms` evaluated at the start-of-day difference."""
    gains, reduction = recalibrator.gains, recalibrator.covariance_reduction
    variance = 0.0
    for row in range(FEATURE_COUNT):
        # P h, where P is the diagonal prior covariance minus the reduction, and h holds the contrasts.
        gains[row] = (settings.adaptation * _WEIGHT_PRIOR_STDS[row]) ** 2 * _get_contrast(home, away, row)
        for column in range(FEATURE_COUNT):
            gains[row] -= reduction[row, column] * _get_contrast(home, away, column)
        variance += gains[row] * _get_contrast(home, away, row)
    gradient, information = marginalize_terms(terms, variance, 0.0)
    for row in range(FEATURE_COUNT):
        recalibrator.weights[row] += gains[row] * gradient
        for column in range(FEATURE_COUNT):
            reduction[row, column] *= _FORGETTING_FACTOR
            reduction[row, column] += gains[row] * gains[column] * information
    recalibrator.weights[0] = max(recalibrator.weights[0], _MIN_MULTIPLIER - 1)


@jit_inline
def _update_slope(
    recalibrator: Recalibrator, difference: float, margin: float, settings: ParameterRecord
) -> None:
    """Take a Newton step on the calibration slope, in a probit regression of the result on `difference`.

    `difference` is the link's argument at a slope of 1. A draw counts as half a win and half a loss.
    """
    calibrated = difference * (1 + recalibrator.slope_offset)
    gradient = information = 0.0
    weight = 0.5 if margin == 0 else 1.0
    for result in (1.0, -1.0):
        if result * margin >= 0:
            v, w = compute_truncation_corrections(calibrated, 0.0, result)
            gradient += weight * v * difference
            information += weight * w * difference**2
    recalibrator.slope_information = _FORGETTING_FACTOR * recalibrator.slope_information + information
    precision = recalibrator.slope_information + 1 / (settings.adaptation * _SLOPE_PRIOR_STD) ** 2
    recalibrator.slope_offset = max(recalibrator.slope_offset + gradient / precision, _MIN_MULTIPLIER - 1)


@jit_function
def update_recalibrator(
    recalibrator: Recalibrator | None,
    home: Team,
    away: Team,
    strength_difference: float,
    match: Match,
    observed: MatchObservations,
    prediction: MatchPrediction,
    settings: ParameterRecord,
) -> None:
    """Update the weights, the slope and both teams' features from a match.

    `prediction` is the filter's uncorrected one, and `strength_difference` is the teams' part of it.
    """
    if recalibrator is None:
        return
    mean, variance = prediction.difference
    # Replace the teams' current strengths by their corrected ones at the start of the day.
    difference = mean - strength_difference + _get_contrast(home, away, 0)
    for index in range(FEATURE_COUNT):
        difference += recalibrator.weights[index] * _get_contrast(home, away, index)
    if math.isnan(observed.market_difference):
        terms = compute_score_terms(match, observed, difference, prediction, 1.0, 0.0, settings)
        terms = marginalize_terms(terms, variance, 0.0)
        if not (settings.counts_goals or observed.result_only):
            _update_slope(recalibrator, difference / math.sqrt(1 + variance), match.margin, settings)
    else:
        terms = marginalize_terms(
            compute_market_terms(observed, prediction, settings), variance, difference - mean
        )
    _update_weights(recalibrator, home, away, terms, settings)
    points_residual = match.points - compute_expected_score(prediction.probabilities)
    for team, residual in ((home, points_residual), (away, -points_residual)):
        team.recent_residual = _RESIDUAL_DECAY * team.recent_residual + residual
        team.activity = _compute_activity(team, match) + 1
