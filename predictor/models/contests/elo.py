"""Multiplayer Elo, and the uniform baseline that every model must beat."""

import math

import pandas as pd

from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState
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
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import compute_logistic
from predictor.models.kernels.records import Entrant, ParameterRecord, Record, Records


class Side(Record):
    rating: float
    residual: float
    """S - E, summed over all the other sides."""


@jit_inline
def compute_side_rating(
    event: Event[Entrant], side: int, is_weighted: bool, params: ParameterRecord
) -> float:
    """Return the mean rating of a side's members. The weights of partial play are known only afterwards."""
    rating_sum = weight_sum = 0.0
    for row in get_rows(event, side):
        entrant = get_entrant(event, row)
        weight = event.contests.weight[row] if is_weighted else 1.0
        rating_sum += weight * (entrant.rating if entrant.matches else params.initial)
        weight_sum += weight
    return rating_sum / weight_sum


@jit_inline
def _forecast(event: Event[Entrant], workspace: Records[Side], params: ParameterRecord) -> None:
    for side in range(event.first_side, event.stop_side):
        rating = compute_side_rating(event, side, False, params)
        write_performance(event, side, rating * (math.log(10) / params.scale), 1.0, rating)


@jit_inline
def _update(event: Event[Entrant], workspace: Records[Side], params: ParameterRecord) -> None:
    """Apply R' = R + K sum(S - E) / (n - 1), where the sum is over the other n - 1 sides."""
    sides, ranks = event.ranked_sides, event.contests.rank
    logits_per_point = math.log(10) / params.scale
    for i, side in enumerate(sides):
        workspace[i].rating = compute_side_rating(event, side, True, params)
        workspace[i].residual = 0.0
        for j in range(i if params.k else 0):  # Side j finished ahead of side i, or tied with it.
            score = 0.5 if ranks[sides[j]] == ranks[side] else 0.0
            residual = score - compute_logistic(
                (workspace[i].rating - workspace[j].rating) * logits_per_point
            )
            workspace[i].residual += residual
            workspace[j].residual -= residual
        for row in get_rows(event, side):
            if get_entrant(event, row).matches == 0:
                get_entrant(event, row).rating = params.initial
    for i, side in enumerate(sides):
        change = params.k * workspace[i].residual / (len(sides) - 1)
        for row in get_rows(event, side):
            get_entrant(event, row).rating += (
                change * event.contests.weight[row] * get_role_scale(event, row, params)
            )
    count_event(event)


class _PairwiseModel(ContestModel):
    _kernel = build_event_kernel(_forecast, _update)

    def _build_kernel_inputs(
        self, state: ModelState, table: pd.DataFrame, contests: EncodedContests
    ) -> Records[Side]:
        return Side.create_array(contests.max_side_count)


class Elo(_PairwiseModel):
    """The mean of the Elo updates against every other side. A side's rating is its members' mean."""

    name = "elo"
    _is_gumbel = True

    initial: float | None = declare_number(1500, "Initial rating")
    k: float | None = declare_number(20, "K-factor: rating points at stake in an event", 0, 1e4, (4, 300))
    scale: float | None = declare_number(400, "Rating difference at which the odds are 10 to 1", 1e-3)


class BaseRate(_PairwiseModel):
    """The uniform baseline: every side has the same probability."""

    name = "base-rate"
    _has_presets = False

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        """Return the parameters of an Elo whose ratings stay at 0."""
        return {"initial": 0, "k": 0, "scale": 400}

    def tunable(self, matches: pd.DataFrame) -> dict[str, tuple[float, float, float]]:
        return {}
