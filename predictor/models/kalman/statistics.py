"""Corrections from match statistics, in any sport, on any scale and of either sign.

A side's statistic is standardised, and then residualised by online Gram-Schmidt against what was already
known: the venue, the strength difference, the filter's standardised innovation, and the statistics before
it in the list. So correlated statistics do not count twice, and a missing one has a residual of 0.

Each team and each starter has exponential moving averages of the residuals for and against it, with three
half-lives. Their weighted sum is its correction: how much stronger it is than the filter estimates.
"""

import math
from typing import ClassVar, NamedTuple

from leagues.arrays import FloatArray, IntArray
from predictor.models.kalman.records import MAX_CANDIDATES, NO_INDEX, Side, Team, widen_index
from predictor.models.kalman.starters import sum_start_weights
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.records import Record, Records

_DECAYS = tuple(0.5 ** (1 / half_life) for half_life in (2.0, 8.0, 30.0))
"""Per match, for half-lives in matches."""
HALF_LIFE_COUNT = len(_DECAYS)
AVERAGES_PER_STATISTIC = 2 * HALF_LIFE_COUNT
"""One per half-life for the side's own residuals, then one per half-life for its opponents'."""
OF_TEAM, OF_STARTER = 0, 1
BASE_REGRESSORS = ("ground", "gap", "news")
"""The presets' names for the venue, the strength difference and the innovation, which may have weights."""
BASE_COUNT = len(BASE_REGRESSORS)

_AVERAGING_WINDOW = 6_000.0
"""The effective number of values in a statistic's moments and regressions."""
_WARM_UP_COUNT = 30
_MAX_Z_SCORE = 5.0
"""A more extreme value may be an input error, and is winsorised."""


class RunningMoments(Record):
    count: float
    mean: float
    variance: float


class RunningRegression(Record):
    """The exponentially weighted sums for regressing a statistic on one earlier residual."""

    cross_product: float
    sum_squares: float
    renamed_fields: ClassVar = {"product": "cross_product", "square": "sum_squares"}


class Statistics(NamedTuple):
    """The inputs, weights and state of the statistics. `moments` is empty until one has been seen."""

    values: FloatArray
    """Shape (match, side, statistic). NaN is unknown."""
    base_indices: IntArray
    """For each statistic, its index in `BASE_REGRESSORS`, or `NO_INDEX`."""
    weights: FloatArray
    """Shape (regime, OF_TEAM or OF_STARTER, average)."""
    moments: Records[RunningMoments]
    regressions: Records[RunningRegression]
    """Flattened from (statistic, base regressor or statistic)."""
    averages: FloatArray
    """Shape (state, average). A team uses the row of its first state."""
    seasons: IntArray
    """The season in which each row of `averages` was last updated."""
    off_season_matches: float
    """The off-season decays the averages as much as this many matches do."""
    residuals: FloatArray
    """Workspace with shape (side, base regressor or statistic)."""


@jit_inline
def _compute_off_season_decay(statistics: Statistics, state_index: int, season: int, decay: float) -> float:
    elapsed_seasons = season - statistics.seasons[state_index]
    return decay ** (statistics.off_season_matches * elapsed_seasons) if elapsed_seasons > 0 else 1.0


@jit_function
def _accumulate_averages(
    statistics: Statistics, state_index: int, season: int, weight: float, total: FloatArray
) -> None:
    """Add `weight` times a state's averages, decayed to `season`, to `total`."""
    for offset, decay in enumerate(_DECAYS):
        factor = weight * _compute_off_season_decay(statistics, state_index, season, decay)
        for column in range(offset, len(total), HALF_LIFE_COUNT):
            total[column] += factor * statistics.averages[state_index, column]


@jit_function
def set_statistic_corrections(
    statistics: Statistics, side: Side, team: Team, starter: int, averages: FloatArray
) -> None:
    """Set `side.team_correction` and `side.starter_correction`.

    Args:
        statistics: The weights and the moving averages.
        side: The side.
        team: Its team.
        starter: The state index of its starter, or `NO_INDEX` for the mixture over its candidates.
        averages: Receives the side's averages, with shape (OF_TEAM or OF_STARTER, average).
    """
    averages[:] = 0.0
    _accumulate_averages(statistics, widen_index(team.first_state), side.season, 1.0, averages[OF_TEAM])
    if starter != NO_INDEX:
        _accumulate_averages(statistics, starter, side.season, 1.0, averages[OF_STARTER])
    else:
        for slot in range(MAX_CANDIDATES):
            if team.start_weights[slot] > 0:
                weight = team.start_weights[slot] / sum_start_weights(team)
                _accumulate_averages(
                    statistics, team.candidates[slot], side.season, weight, averages[OF_STARTER]
                )
    weights = statistics.weights[1 if team.market_regime_countdown else 0]
    team_correction = starter_correction = 0.0
    for column in range(averages.shape[1]):
        team_correction += weights[OF_TEAM, column] * averages[OF_TEAM, column]
        starter_correction += weights[OF_STARTER, column] * averages[OF_STARTER, column]
    side.team_correction = team_correction
    side.starter_correction = starter_correction


@jit_inline
def _standardize(moments: RunningMoments, value: float) -> float:
    """Update `moments` with `value`, and return its winsorised z-score."""
    deviation = value - moments.mean
    if moments.count > _WARM_UP_COUNT and moments.variance > 0:
        limit = _MAX_Z_SCORE * math.sqrt(moments.variance)
        deviation = min(max(deviation, -limit), limit)
    moments.count += 1
    rate = 1 / min(moments.count, _AVERAGING_WINDOW)
    moments.mean += rate * deviation
    moments.variance = (1 - rate) * (moments.variance + rate * deviation**2)
    return (1 - rate) * deviation / math.sqrt(moments.variance) if moments.variance > 0 else 0.0


@jit_function
def residualize(
    statistics: Statistics, match_index: int, side: Side, base_regressors: tuple[float, float, float]
) -> None:
    """Fill a side's row of `statistics.residuals`. `base_regressors` are from the home side's view."""
    residuals = statistics.residuals[side.index]
    for index, regressor in enumerate(base_regressors):
        residuals[index] = side.sign * regressor
    for index, value in enumerate(statistics.values[match_index, side.index]):
        if math.isnan(value):
            residual = 0.0
        elif statistics.base_indices[index] != NO_INDEX:
            residual = residuals[statistics.base_indices[index]]
        else:
            residual = _standardize(statistics.moments[index], value)
            for earlier in range(BASE_COUNT + index):
                regressor = residuals[earlier]
                if regressor != 0:
                    sums = statistics.regressions[index * len(residuals) + earlier]
                    sums.cross_product += residual * regressor - sums.cross_product / _AVERAGING_WINDOW
                    sums.sum_squares += regressor**2 - sums.sum_squares / _AVERAGING_WINDOW
                    residual -= regressor * sums.cross_product / (sums.sum_squares + 1)
        residuals[BASE_COUNT + index] = residual


@jit_function
def update_averages(statistics: Statistics, state_index: int, side: Side) -> None:
    """Add both sides' current residuals to the moving averages of a team or starter of `side`."""
    averages = statistics.averages[state_index]
    own, conceded = statistics.residuals[side.index], statistics.residuals[1 - side.index]
    for offset, decay in enumerate(_DECAYS):
        retention = decay * _compute_off_season_decay(statistics, state_index, side.season, decay)
        for index in range(len(statistics.moments)):
            column = index * AVERAGES_PER_STATISTIC + offset
            averages[column] = retention * averages[column] + (1 - decay) * own[BASE_COUNT + index]
            column += HALF_LIFE_COUNT
            averages[column] = retention * averages[column] + (1 - decay) * conceded[BASE_COUNT + index]
    statistics.seasons[state_index] = max(side.season, statistics.seasons[state_index])
