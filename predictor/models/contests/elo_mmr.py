"""Elo-MMR (Ebtekar and Liu, 2021), with a tie as half a win and half a loss.

Phase 1 estimates each side's performance from its rank. Phase 2 sets each rating to the posterior mode,
given a normal prior and a logistic factor for each past performance.
"""

import math
from typing import Annotated, ClassVar

import pandas as pd

from leagues.arrays import FloatArray
from leagues.errors import UserError
from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState
from predictor.models.contests.elo import compute_side_rating
from predictor.models.contests.encoding import EncodedContests
from predictor.models.contests.event_loop import (
    Event,
    build_event_kernel,
    count_event,
    get_entrant,
    get_role_scale,
    get_rows,
    write_performance,
)
from predictor.models.contests.model import ContestModel
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.records import Entrant, ParameterRecord, Record, Records, UInt32

_HISTORY_LENGTH = 24
"""The number of performances kept as logistic factors. An older one is merged into the normal prior."""
_KNOT_COUNT = 48
_FIXED_RADIUS_ITERATIONS = 100
"""After this many Newton steps the mode must be far away, so the trust radius doubles at each step."""
_MAX_ITERATIONS = 300
_LOGISTIC_SCALE = math.sqrt(3) / math.pi
"""The scale of a logistic distribution whose standard deviation is 1."""


class MMREntrant(Entrant):
    """A normal prior, and a ring buffer of the latest performances with their weights (precisions)."""

    prior_mean: float
    prior_precision: float
    performances: Annotated[FloatArray, "f8", _HISTORY_LENGTH]
    weights: Annotated[FloatArray, "f8", _HISTORY_LENGTH]
    performance_count: UInt32
    renamed_fields: ClassVar = {
        "prior": "prior_mean",
        "prior_weight": "prior_precision",
        "rated": "performance_count",
    }


class Side(Record):
    rating: float
    scale: float
    """The scale of the logistic distribution of its performance."""
    performance: float


class Knot(Record):
    """A knot of a cubic Hermite spline. The slope is per knot interval."""

    value: float
    slope: float


Workspace = tuple[Records[Side], Records[Knot]]


@jit_inline
def _compute_side_variance(event: Event[MMREntrant], side: int, params: ParameterRecord) -> float:
    """Return the variance of the mean performance of a side. A member's is sigma^2 + gamma^2 + beta^2."""
    variance_sum = 0.0
    for row in get_rows(event, side):
        entrant = get_entrant(event, row)
        role_variance = get_role_scale(event, row, params) ** 2
        variance = entrant.variance if entrant.performance_count else role_variance * params.deviation**2
        variance_sum += params.beta**2 + role_variance * params.gamma**2 + variance
    return variance_sum / len(get_rows(event, side)) ** 2


@jit_inline
def _invert_hermite(start: Knot, end: Knot, target: float) -> float:
    """Return the t in [0, 1] at which the cubic between two knots equals `target`, by bisection."""
    cubic = start.slope + end.slope - 2 * (end.value - start.value)
    quadratic = end.value - start.value - start.slope - cubic
    t, step = 0.5, 0.25
    for _ in range(20):
        t += math.copysign(step, target - start.value - t * (start.slope + t * (quadratic + t * cubic)))
        step /= 2
    return t


@jit_function
def _estimate_performances(event: Event[MMREntrant], sides: Records[Side], knots: Records[Knot]) -> None:
    """Run phase 1: set the `performance` of each of the `sides`, which are in finishing order.

    With F_j the distribution function of side j's performance and s_j its scale, a performance p solves
    sum_j F_j(p) / s_j = sum(1 / s_j over beaten sides) + sum(1 / s_j over tied sides, itself included) / 2.
    The left side is the same increasing function for all, so it is tabulated once and the cost is linear.
    """
    low, high = math.inf, -math.inf
    beaten_sum = 0.0
    for side in sides:
        radius = side.scale * (math.log(2 * len(sides)) + 2)
        low = min(low, side.rating - radius)
        high = max(high, side.rating + radius)
        beaten_sum += 1 / side.scale
    spacing = (high - low) / (_KNOT_COUNT - 1)
    for knot in range(_KNOT_COUNT):
        value = slope = 0.0
        for side in sides:
            cdf = 1 / (1 + math.exp(min((side.rating - low - knot * spacing) / side.scale, 700.0)))
            value += cdf / side.scale
            slope += cdf * (1 - cdf) / side.scale**2
        knots[knot].value, knots[knot].slope = value, slope * spacing
    ranks, order = event.contests.rank, event.ranked_sides
    start = stop = 0
    knot = _KNOT_COUNT - 2
    while start < len(sides):  # Each pass handles one group of tied sides.
        tied_sum = 0.0
        while stop < len(sides) and ranks[order[stop]] == ranks[order[start]]:
            tied_sum += 1 / sides[stop].scale
            stop += 1
        beaten_sum -= tied_sum
        target = beaten_sum + tied_sum / 2
        while knot > 0 and knots[knot].value > target:
            knot -= 1
        performance = low + (knot + _invert_hermite(knots[knot], knots[knot + 1], target)) * spacing
        for side in sides[start:stop]:
            side.performance = performance
        start = stop


@jit_inline
def _find_posterior_mode(entrant: MMREntrant, params: ParameterRecord) -> None:
    """Set the rating x to the root of w_0 (x - p_0) + sum_k w_k beta^2 / s tanh((x - p_k) / 2s).

    s is the logistic scale of beta. The method is Newton's, safeguarded by bisection and a trust radius.
    """
    low, high = -math.inf, math.inf
    scale = _LOGISTIC_SCALE * params.beta
    radius = 2 * scale
    for iteration in range(_MAX_ITERATIONS):
        if iteration >= _FIXED_RADIUS_ITERATIONS:
            radius *= 2
        value = entrant.prior_precision * (entrant.rating - entrant.prior_mean)
        slope = entrant.prior_precision
        for k in range(min(entrant.performance_count, _HISTORY_LENGTH)):
            tanh = 2 / (1 + math.exp(min((entrant.performances[k] - entrant.rating) / scale, 700.0))) - 1
            value += entrant.weights[k] * params.beta**2 / scale * tanh
            slope += entrant.weights[k] * params.beta**2 / scale**2 * (1 - tanh**2) / 2
        low, high = (low, entrant.rating) if value > 0 else (entrant.rating, high)
        step = min(max(-value / slope, -radius), radius)
        entrant.rating = entrant.rating + step if low <= entrant.rating + step <= high else (low + high) / 2
        if abs(step) < 1e-3 * scale:
            return
    raise UserError("elo-mmr did not converge on these results. Raise `beta`, or use kalman.")


@jit_function
def _add_performance(
    entrant: MMREntrant, performance: float, weight: float, role_scale: float, params: ParameterRecord
) -> None:
    """Apply the paper's pseudodiffusion, and then phase 2 with the new `performance`."""
    if entrant.performance_count == 0:
        entrant.rating = entrant.prior_mean = params.initial
        entrant.variance = (role_scale * params.deviation) ** 2
        entrant.prior_precision = 1 / entrant.variance
    # Every weight decays by kappa = 1 / (1 + gamma^2 / sigma^2), and the fraction 1 - kappa^rho of it is
    # transferred to a normal factor at the current rating. The oldest performance joins the prior too.
    kappa = 1 / (1 + (role_scale * params.gamma) ** 2 / entrant.variance)
    retained = kappa**params.rho
    slot = entrant.performance_count % _HISTORY_LENGTH
    prior_weight = retained * entrant.prior_precision
    transferred_weight = (1 - retained) / entrant.variance
    oldest_weight = retained * entrant.weights[slot]
    total_weight = prior_weight + transferred_weight + oldest_weight
    entrant.prior_mean = (
        prior_weight * entrant.prior_mean
        + transferred_weight * entrant.rating
        + oldest_weight * entrant.performances[slot]
    ) / total_weight
    entrant.prior_precision = kappa * total_weight
    for k in range(_HISTORY_LENGTH):
        entrant.weights[k] *= kappa * retained
    entrant.performances[slot] = performance
    entrant.weights[slot] = weight / params.beta**2
    entrant.variance = 1 / (kappa / entrant.variance + weight / params.beta**2)
    entrant.performance_count += 1
    _find_posterior_mode(entrant, params)


@jit_inline
def _forecast(event: Event[MMREntrant], workspace: Workspace, params: ParameterRecord) -> None:
    for side in range(event.first_side, event.stop_side):
        rating = compute_side_rating(event, side, False, params)
        write_performance(event, side, rating, _compute_side_variance(event, side, params), rating)


@jit_inline
def _update(event: Event[MMREntrant], workspace: Workspace, params: ParameterRecord) -> None:
    sides, knots = workspace
    for i, side in enumerate(event.ranked_sides):
        sides[i].rating = compute_side_rating(event, side, True, params)
        sides[i].scale = _LOGISTIC_SCALE * math.sqrt(_compute_side_variance(event, side, params))
    _estimate_performances(event, sides[: len(event.ranked_sides)], knots)
    for i, side in enumerate(event.ranked_sides):
        for row in get_rows(event, side):  # Each member exceeds its rating by as much as the side does.
            entrant = get_entrant(event, row)
            rating = entrant.rating if entrant.performance_count else params.initial
            performance = rating + sides[i].performance - sides[i].rating
            _add_performance(
                entrant, performance, event.contests.weight[row], get_role_scale(event, row, params), params
            )
    count_event(event)


class EloMMR(ContestModel):
    """A robust average of performances that are estimated from ranks. It scales to thousands of sides."""

    name = "elo-mmr"
    _kernel = build_event_kernel(_forecast, _update)
    _entrant_record = MMREntrant

    initial: float | None = declare_number(1500, "Initial rating")
    deviation: float | None = declare_number(350, "Initial rating deviation", 1e-3, search=(40, 600))
    beta: float | None = declare_number(200, "Standard deviation of a performance around the skill", 1e-3)
    gamma: float | None = declare_number(35, "Process noise (std) per event", 0, search=(1, 150))
    rho: float | None = declare_number(
        1, "Rate at which weight is transferred from past performances to the normal prior", 0, 100
    )

    def _build_kernel_inputs(
        self, state: ModelState, table: pd.DataFrame, contests: EncodedContests
    ) -> Workspace:
        return Side.create_array(contests.max_side_count), Knot.create_array(_KNOT_COUNT)
