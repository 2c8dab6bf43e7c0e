"""The user's covariates and statistics, whose coefficients no preset has.

Three regressions run beside the filter. Their inputs are the covariates, followed by the net moving averages
of each statistic. The filter never sees them, so it slowly absorbs a persistent covariate into a team's
strength. The absorbed part is subtracted from the input, as in Friedland's two-stage filter (1969).
"""

import math
from typing import ClassVar, NamedTuple

from leagues.arrays import FloatArray
from predictor.models.kalman.calibration import MatchPrediction
from predictor.models.kalman.filter import LikelihoodTerms, marginalize_terms
from predictor.models.kalman.observations import NO_TERMS, compute_score_terms
from predictor.models.kalman.records import MatchObservations, Side
from predictor.models.kalman.regression import Regression, set_input, update_regression
from predictor.models.kalman.statistics import AVERAGES_PER_STATISTIC, HALF_LIFE_COUNT, OF_TEAM
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.records import ParameterRecord, Record, Records

_AVERAGING_WINDOW = 3_000.0


class CovariateMeans(Record):
    """A covariate's running means. The contrast's excludes neutral venues, since it is a home advantage."""

    contrast: float
    contrast_count: float
    total: float
    total_count: float
    renamed_fields: ClassVar = {"contrasts": "contrast_count", "totals": "total_count"}


class UserRegressions(NamedTuple):
    """The inputs and the state of the three regressions."""

    values: FloatArray
    """Shape (match, covariate, 2): the contrast (home minus away) and the total. NaN is unknown.

    A single column is both, except that it has no contrast at a neutral venue.
    """
    means: Records[CovariateMeans]
    absorbed: FloatArray
    """Shape (team, covariate): the part of each covariate that is already in the team's strength."""
    first_statistic: int
    """The index of the user's first statistic. Those with preset weights come before it."""
    difference: Regression
    """Predicts the strength difference that the odds imply, or else the score."""
    excess: Regression
    """Predicts the score's deviation from the odds: what the market does not price in."""
    rate: Regression
    """Predicts the log scoring rate, from the covariates alone."""


@jit_inline
def _get_net_average(regressions: UserRegressions, averages: FloatArray, input_index: int) -> float:
    """Return one side's value of a statistic's input: its own average residual minus its opponents'."""
    statistic, half_life = divmod(input_index - len(regressions.means), HALF_LIFE_COUNT)
    column = (regressions.first_statistic + statistic) * AVERAGES_PER_STATISTIC + half_life
    return averages[OF_TEAM, column] - averages[OF_TEAM, column + HALF_LIFE_COUNT]


@jit_function
def compute_statistic_effect(regressions: UserRegressions | None, averages: FloatArray) -> float:
    """Return the strength that the user's statistics add to the side with these moving `averages`."""
    if regressions is None:
        return 0.0
    difference, excess = regressions.difference, regressions.excess
    effect = 0.0
    for index in range(len(regressions.means), len(difference.inputs)):
        weight = difference.coefficients[index].weight + excess.coefficients[index].weight
        effect += weight * _get_net_average(regressions, averages, index)
    return effect


@jit_function
def set_inputs(
    regressions: UserRegressions | None,
    match_index: int,
    sides: Records[Side],
    home_indicator: float,
    averages: FloatArray,
    effects: FloatArray,
) -> tuple[float, float]:
    """Store the regressions' inputs for a match: its centred covariates, and the contrasts of `averages`.

    Returns:
        The covariates' total effects on the strength difference and on the log scoring rate. `effects`
        receives each one's part of the former.
    """
    if regressions is None:
        return 0.0, 0.0
    values, covariate_means, absorbed, _, difference, excess, rate = regressions
    difference_effect = rate_effect = 0.0
    for index, means in enumerate(covariate_means):
        contrast, total = values[match_index, index]
        if home_indicator:
            contrast = contrast - means.contrast if means.contrast_count else math.nan
        unabsorbed = contrast - (absorbed[sides[0].team, index] - absorbed[sides[1].team, index])
        effects[index] = set_input(difference, index, unabsorbed) + set_input(excess, index, contrast)
        difference_effect += effects[index]
        rate_effect += set_input(rate, index, total - means.total if means.total_count else math.nan)
    if averages.size:
        for index in range(len(covariate_means), len(difference.inputs)):
            home_average = _get_net_average(regressions, averages[0], index)
            contrast = home_average - _get_net_average(regressions, averages[1], index)
            set_input(difference, index, contrast)
            set_input(excess, index, contrast)
    return difference_effect, rate_effect


@jit_function
def update_user_regressions(
    regressions: UserRegressions | None,
    match_index: int,
    sides: Records[Side],
    match: Match,
    observed: MatchObservations,
    prediction: MatchPrediction,
    difference_terms: LikelihoodTerms,
    rate_terms: LikelihoodTerms,
    settings: ParameterRecord,
) -> None:
    """Update the coefficients, means and absorbed parts. The terms are those that updated the filter."""
    if regressions is None or len(regressions.difference.inputs) == 0:
        return
    values, covariate_means, absorbed, _, difference, excess, rate = regressions
    home, away = sides[0], sides[1]
    mean, variance = prediction.difference
    # The corrections that these regressions do not estimate.
    offset = (home.correction - home.user_correction) - (away.correction - away.user_correction)
    has_odds = not math.isnan(observed.market_difference)
    baseline = observed.market_difference if has_odds else mean
    score = compute_score_terms(match, observed, baseline, prediction, 1.0, 0.0, settings)
    update_regression(
        difference, marginalize_terms(difference_terms if has_odds else score, variance, offset)
    )
    update_regression(excess, score if has_odds else NO_TERMS)  # Without odds it still tracks input sizes.
    update_regression(rate, marginalize_terms(rate_terms, prediction.log_rate.variance, 0.0))

    kalman_gain = variance * marginalize_terms(difference_terms, variance, 0.0).information
    for index, means in enumerate(covariate_means):
        absorbed[home.team, index] += kalman_gain / 2 * difference.inputs[index]
        absorbed[away.team, index] -= kalman_gain / 2 * difference.inputs[index]
        contrast, total = values[match_index, index]
        if match.home_indicator and not math.isnan(contrast):
            means.contrast_count += 1
            deviation = excess.inputs[index] if means.contrast_count > 1 else contrast
            means.contrast += deviation / min(means.contrast_count, _AVERAGING_WINDOW)
        if not math.isnan(total):
            means.total_count += 1
            deviation = rate.inputs[index] if means.total_count > 1 else total
            means.total += deviation / min(means.total_count, _AVERAGING_WINDOW)
