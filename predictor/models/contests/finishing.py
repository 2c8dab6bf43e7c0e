"""Win and place probabilities from independent performances, by numerical integration."""

import math

import numpy as np

from backtests.tasks.contests import count_paid_places
from leagues.arrays import FloatArray, IntArray
from leagues.schema.contests import ContestLayout
from predictor.models.kernels.encoding import to_readonly_array
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_inline, jit_kernel
from predictor.models.kernels.probit import compute_normal_cdf
from predictor.models.kernels.records import Record, Records

_MAX_GRID_POINTS = 600

CountPmf = tuple[float, float, float]
"""The probabilities that exactly 0, 1 and 2 sides of a set exceed a given performance."""


class Side(Record):
    """A side's performance distribution at one grid point."""

    density: float
    """Up to a constant factor."""
    cdf: float
    none_ahead: float
    """With the next two fields, the `CountPmf` of the sides listed before this one."""
    one_ahead: float
    two_ahead: float


def compute_finishing_probabilities(
    mean: FloatArray, variance: FloatArray, layout: ContestLayout, *, is_gumbel: bool
) -> tuple[FloatArray, FloatArray]:
    """Return each side's probability of winning, and of finishing in a paid place.

    Args:
        mean: The location of each side's performance.
        variance: The square of its scale.
        layout: The boundaries of the events.
        is_gumbel: Whether performances are Gumbel, which makes each pair logistic as in Elo, or normal.
    """
    p_win, p_place = np.zeros((2, len(mean)))
    _integrate_events(
        to_readonly_array(mean),
        to_readonly_array(np.sqrt(variance)),
        to_readonly_array(layout.events, np.int64),
        to_readonly_array(count_paid_places(layout.sizes), np.int64),
        is_gumbel,
        Side.create_array(layout.sizes.max(initial=0)),
        p_win,
        p_place,
    )
    return p_win, p_place


@jit_inline
def _add_opponent(pmf: CountPmf, cdf: float) -> CountPmf:
    """Convolve `pmf` with one more side, which is ahead with probability 1 - `cdf` (Poisson binomial)."""
    none, one, two = pmf
    return none * cdf, one * cdf + none * (1 - cdf), two * cdf + one * (1 - cdf)


@jit_inline
def _choose_grid(
    mean: FloatArray, scale: FloatArray, place_count: int, is_gumbel: bool
) -> tuple[float, float, int]:
    """Return the lowest and highest performances that can decide a place, and the number of grid points."""
    lower_tail, upper_tail = (3.0, 16.0) if is_gumbel else (5.5, 6.0)
    first = second = third = high = -np.inf
    min_scale = np.inf
    for i in range(len(mean)):  # Track the three highest lower bounds.
        lower_bound = mean[i] - lower_tail * scale[i]
        third = max(third, min(second, lower_bound))
        second = max(second, min(first, lower_bound))
        first = max(first, lower_bound)
        high = max(high, mean[i] + upper_tail * scale[i])
        min_scale = min(min_scale, scale[i])
    low = (first, second, third)[place_count - 1]  # Below this, other sides almost surely take every place.
    point_count = (high - low) / min_scale * (1.6 + 0.4 * math.log(len(mean)))
    return low, high, int(min(point_count, _MAX_GRID_POINTS)) + 1


@jit_kernel
def _integrate_events(
    mean: FloatArray,
    scale: FloatArray,
    event_starts: IntArray,
    place_counts: IntArray,
    is_gumbel: bool,
    workspace: Records[Side],
    p_win: FloatArray,
    p_place: FloatArray,
) -> None:
    """Integrate density_i(x) P(fewer than k other sides exceed x) by the midpoint rule, then normalise.

    k is 1 for `p_win` and the event's place count for `p_place`. A forward and a backward pass over the
    sides give the count for all of them in linear time.
    """
    mean, scale, event_starts, place_counts, workspace, p_win, p_place = borrow(
        (mean, scale, event_starts, place_counts, workspace, p_win, p_place)
    )
    for event, place_count in enumerate(place_counts):
        start, stop = event_starts[event], event_starts[event + 1]
        low, high, point_count = _choose_grid(mean[start:stop], scale[start:stop], place_count, is_gumbel)
        for point in range(point_count):
            x = low + (point + 0.5) * (high - low) / point_count
            pmf = (1.0, 0.0, 0.0)
            for i in range(start, stop):
                side = workspace[i - start]
                z = (x - mean[i]) / scale[i]
                if is_gumbel:
                    exp_minus_z = math.exp(min(-z, 50.0))
                    side.cdf = math.exp(-exp_minus_z)
                    side.density = exp_minus_z * side.cdf / scale[i]
                else:
                    side.cdf = compute_normal_cdf(z)
                    side.density = math.exp(-z * z / 2) / scale[i]
                side.none_ahead, side.one_ahead, side.two_ahead = pmf
                pmf = _add_opponent(pmf, side.cdf)
            none, one, two = 1.0, 0.0, 0.0
            for i in range(stop - 1, start - 1, -1):
                side = workspace[i - start]
                probability = side.none_ahead * none
                p_win[i] += side.density * probability
                if place_count > 1:
                    probability += side.none_ahead * one + side.one_ahead * none
                if place_count > 2:
                    probability += side.none_ahead * two + side.one_ahead * one + side.two_ahead * none
                p_place[i] += side.density * probability
                none, one, two = _add_opponent((none, one, two), side.cdf)
        win_sum = p_win[start:stop].sum()
        place_sum = p_place[start:stop].sum()
        for i in range(start, stop):
            p_win[i] = (p_win[i] / win_sum + 1e-12) / (1 + (stop - start) * 1e-12)
            p_place[i] = min(max(p_place[i] * place_count / place_sum, p_win[i]), 1.0)
