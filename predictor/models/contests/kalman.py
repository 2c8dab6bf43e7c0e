"""A Kalman filter for races, which observes ranks, distances behind the winner, and past races' odds.

An entrant's state is a long-term ability ("class", a random walk in log-odds, with a diagonal covariance)
and a short-term form (exponential smoothing). A side's rating is the sum of its members'. An event
identifies only differences between its sides, so each innovation is centred on the event's mean.
"""

import math
from typing import ClassVar

import numpy as np
import pandas as pd

from backtests.tasks.contests import compute_market_win_probabilities
from leagues.arrays import FloatArray, IntArray
from leagues.schema.columns import INPUTS
from leagues.schema.contests import ContestLayout, compute_contest_layout, drop_non_runners
from predictor.models.base.presets import select_preset_name
from predictor.models.base.settings import SettingValues, declare_number
from predictor.models.base.state import ModelState
from predictor.models.base.tuning_conditions import ODDS, require_column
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
from predictor.models.contests.model import ContestModel, get_role_scales
from predictor.models.kernels.encoding import get_optional_column
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import Entrant, Int32, ParameterRecord, Record, Records

_MAX_DRIFT_DAYS = 1000
_LAYOFF_DAYS = 80
"""The absence at which 63% of the setting `layoff` applies."""
_DIFFUSE_VARIANCE = 1e6


class Runner(Entrant):
    form: float
    is_time_updated: Int32
    """1 between the time update and the measurement update of an event, and otherwise 0."""
    renamed_fields: ClassVar = {"aged": "is_time_updated"}


class SideData(Record):
    """A side's covariates and observations. The first three are centred within the event; missing is 0."""

    start: float
    """The log of the draw or grid position."""
    carried: float
    """10 times the log of the weight carried."""
    behind: float
    """Minus the log of 2 plus the distance behind the winner, which is capped at 15."""
    log_market_probability: float
    """NaN if the event has no odds."""
    normal_score: float
    """The expected normal order statistic of its rank."""


class Side(Record):
    variance: float
    """The prior variance of its rating."""
    residual: float
    """Its observed performance minus that expected from its odds, or without odds from its rating."""
    innovation: float
    """Its log market probability minus its rating, or without odds `residual`."""


RaceInputs = tuple[Records[SideData], Records[Side]]
"""The data of every side, and a workspace for one event's sides in finishing order."""


@jit_inline
def _compute_newcomer_mean(event: Event[Runner], params: ParameterRecord) -> float:
    """Return the prior mean of a new entrant, which tends to be entered among others of its class."""
    rating_sum, rated_count = 0.0, 0
    for row in range(
        event.contests.side_starts[event.first_side], event.contests.side_starts[event.stop_side]
    ):
        entrant = get_entrant(event, row)
        if event.contests.role[row] == 0 and entrant.matches:
            rating_sum += entrant.rating
            rated_count += 1
    return params.anchor * rating_sum / rated_count + params.newcomer if rated_count else 0.0


@jit_inline
def _predict_ability(
    event: Event[Runner], row: int, newcomer_mean: float, params: ParameterRecord
) -> tuple[float, float]:
    """Return the mean and variance of an entrant's long-term ability on the event's day (the time update)."""
    entrant = get_entrant(event, row)
    is_first_role = event.contests.role[row] == 0
    role_scale = get_role_scale(event, row, params)
    if entrant.matches == 0:
        return newcomer_mean if is_first_role else 0.0, (role_scale * params.deviation) ** 2
    idle_days = min(max(event.day - entrant.day, 0), _MAX_DRIFT_DAYS)
    process_noise = params.drift**2 * idle_days
    if not is_first_role:
        return entrant.rating, entrant.variance + process_noise * (role_scale * params.role_drift) ** 2
    trend = params.growth / entrant.matches - params.ageing * idle_days / 365
    return entrant.rating + trend, entrant.variance + process_noise + params.event_drift**2


@jit_inline
def _predict_side(
    event: Event[Runner],
    side: int,
    data: SideData,
    newcomer_mean: float,
    is_weighted: bool,
    params: ParameterRecord,
) -> tuple[float, float]:
    """Return the mean and variance of a side's rating: covariates, abilities, form and layoff."""
    side_mean = -params.start_effect * data.start - params.carried_effect * data.carried
    side_variance = 0.0
    for row in get_rows(event, side):
        entrant = get_entrant(event, row)
        weight = event.contests.weight[row] if is_weighted else 1.0
        mean, variance = _predict_ability(event, row, newcomer_mean, params)
        if entrant.matches and event.contests.role[row] == 0:
            idle_days = max(event.day - entrant.day, 0)
            mean += entrant.form - params.layoff * (1 - math.exp(-((idle_days / _LAYOFF_DAYS) ** 2)))
        side_mean += weight * mean
        side_variance += weight**2 * variance
    return side_mean, side_variance


@jit_inline
def _center_innovations(sides: Records[Side], noise_variance: float) -> None:
    """Subtract the event's mean: precision-weighted for `innovation`, nearly unweighted for `residual`."""
    residual_sum = residual_weight = innovation_sum = innovation_weight = 0.0
    for side in sides:
        residual_sum += side.residual / (side.variance + _DIFFUSE_VARIANCE)
        residual_weight += 1 / (side.variance + _DIFFUSE_VARIANCE)
        innovation_sum += side.innovation / (side.variance + noise_variance)
        innovation_weight += 1 / (side.variance + noise_variance)
    for side in sides:
        side.residual -= residual_sum / residual_weight
        side.innovation -= innovation_sum / innovation_weight


@jit_inline
def _forecast(event: Event[Runner], inputs: RaceInputs, params: ParameterRecord) -> None:
    side_data, _ = inputs
    newcomer_mean = _compute_newcomer_mean(event, params)
    for side in range(event.first_side, event.stop_side):
        mean, _variance = _predict_side(event, side, side_data[side], newcomer_mean, False, params)
        write_performance(event, side, mean, 1.0, mean)


@jit_inline
def _update(event: Event[Runner], inputs: RaceInputs, params: ParameterRecord) -> None:
    side_data, workspace = inputs
    contests, sides = event.contests, event.ranked_sides
    newcomer_mean = _compute_newcomer_mean(event, params)
    has_odds = not math.isnan(side_data[sides[0]].log_market_probability)
    for i, side in enumerate(sides):
        data = side_data[side]
        mean, workspace[i].variance = _predict_side(event, side, data, newcomer_mean, True, params)
        performance = params.placing_scale * data.normal_score + params.behind_scale * data.behind
        workspace[i].residual = performance - params.result_slope * (
            data.log_market_probability if has_odds else mean
        )
        workspace[i].innovation = data.log_market_probability - mean if has_odds else workspace[i].residual
    # Centring on the mean of n sides inflates the observation noise R by n / (n - 1).
    noise_variance = (params.odds_noise if has_odds else params.result_noise) ** 2 * (
        1 + 1 / (len(sides) - 1)
    )
    _center_innovations(workspace[: len(sides)], noise_variance)
    for side in sides:  # Every time update comes first, because an entrant may be on several sides.
        for row in get_rows(event, side):
            entrant = get_entrant(event, row)
            if not entrant.is_time_updated:
                entrant.rating, entrant.variance = _predict_ability(event, row, newcomer_mean, params)
                entrant.is_time_updated = 1
    for i, side in enumerate(sides):
        win_residual = (contests.rank[side] == contests.rank[sides[0]]) - 1 / len(sides)
        for row in get_rows(event, side):
            # The measurement update: K = P h / (h' P h + R), x' = x + K innovation, P' = (1 - K h) P.
            entrant = get_entrant(event, row)
            gain = contests.weight[row] * entrant.variance / (workspace[i].variance + noise_variance)
            entrant.rating += gain * workspace[i].innovation
            entrant.variance *= 1 - contests.weight[row] * gain
            entrant.is_time_updated = 0
            if contests.role[row] == 0:
                entrant.form = params.form_kept * entrant.form + params.form_learning * workspace[i].residual
                if has_odds:  # The odds predate the result, which is added with a fixed gain.
                    entrant.rating += (
                        params.reaction * workspace[i].residual + params.win_reaction * win_residual
                    )
    count_event(event)


class Kalman(ContestModel):
    """A Kalman filter of ability and form from ranks, distances and past odds, given draw and weight."""

    name = "kalman"
    learns_from = INPUTS
    _kernel = build_event_kernel(_forecast, _update)
    _is_gumbel = True
    _entrant_record = Runner

    deviation: float | None = declare_number(1.2, "Initial rating deviation", 1e-6, 100, (0.2, 2.5))
    drift: float | None = declare_number(0.01, "Process noise (std) of ability per day", 0, 10, (0.001, 0.1))
    event_drift: float | None = declare_number(
        0.03, "Process noise (std) of ability per event", 0, 10, (0.001, 0.8)
    )
    role_drift: float | None = declare_number(
        1,
        "Multiplies `drift` for roles after the first, which have no `event_drift`",
        0,
        100,
        (0.01, 1.5),
        require_column("role"),
    )
    newcomer: float | None = declare_number(
        0, "Initial rating, relative to the rated sides of the entrant's first event", -10, 10, (-2, 1)
    )
    anchor: float | None = declare_number(
        0, "Weight of the rated sides' mean rating in a new entrant's initial rating", 0, 1, (0, 1)
    )
    growth: float | None = declare_number(
        0, "Gain in ability per event, divided by the events so far", -10, 10, (-0.5, 1)
    )
    ageing: float | None = declare_number(0, "Loss of ability per year", -10, 10, (-0.5, 1.5))
    layoff: float | None = declare_number(0, "Penalty after a long absence", -10, 10, (-0.5, 1.5))
    start_effect: float | None = declare_number(
        0,
        "Penalty per unit of the log of the draw or grid position",
        -10,
        10,
        (-0.2, 1.5),
        require_column("start"),
    )
    carried_effect: float | None = declare_number(
        0, "Penalty per 10% more weight carried", -10, 10, (-1, 1), require_column("carried")
    )
    placing_scale: float | None = declare_number(
        2, "Performance per unit of the rank's normal score", 0, 100, (0, 4)
    )
    behind_scale: float | None = declare_number(
        0,
        "Performance lost per unit of the log of the distance behind",
        0,
        100,
        (0, 4),
        require_column("behind"),
    )
    result_noise: float | None = declare_number(
        1.6, "Observation noise (std) of a performance", 0.01, 100, (0.5, 5)
    )
    result_slope: float | None = declare_number(
        0.7, "Expected performance per unit of rating", 0.01, 10, (0.2, 1.3)
    )
    form_learning: float | None = declare_number(
        0, "Gain of form on a performance residual", -1, 1, (-0.05, 0.3)
    )
    form_kept: float | None = declare_number(
        0.5, "Autoregressive coefficient of form per event", 0, 1, (0, 1)
    )
    odds_noise: float | None = declare_number(
        0.3, "Observation noise (std) of a log market probability", 0.01, 1e6, (0.05, 1.5), ODDS
    )
    reaction: float | None = declare_number(
        0.03, "Gain of ability on a performance residual, in an event with odds", 0, 1, (0, 0.3), ODDS
    )
    win_reaction: float | None = declare_number(
        0, "Further gain of ability for a win, in an event with odds", -3, 3, (-1, 0.6), ODDS
    )

    def _compute_process_noise(
        self, settings: SettingValues, idle_days: IntArray, roles: IntArray
    ) -> FloatArray:
        scales = np.where(roles > 0, get_role_scales(settings, roles) * settings["role_drift"], 1.0)
        return (scales * settings["drift"]) ** 2 * np.minimum(idle_days, _MAX_DRIFT_DAYS)

    def _find_used_inputs(self, played: pd.DataFrame) -> set[str]:
        used = {"results"}
        if (
            self.settings(select_preset_name(played))["behind_scale"]
            and "behind" in played
            and played["behind"].count()
        ):
            used.add("stats")
        runners = drop_non_runners(played)
        if not np.isnan(compute_market_win_probabilities(runners, compute_contest_layout(runners))).all():
            used.add("odds")
        return used

    def _build_kernel_inputs(
        self, state: ModelState, table: pd.DataFrame, contests: EncodedContests
    ) -> RaceInputs:
        from scipy.special import ndtri

        layout = ContestLayout(contests.side_starts, contests.event_starts)
        events = layout.event_of_side
        start, carried, behind = (
            get_optional_column(table, name)[layout.side_start_rows]
            for name in ("start", "carried", "behind")
        )
        columns = {
            "start": np.log(start.clip(1)),
            "carried": 10 * np.log(carried.clip(1e-9)),
            "behind": np.where(np.isnan(contests.rank), np.nan, -np.log(2 + behind.clip(0, 15))),
        }
        side_data = SideData.create_array(len(events))
        for name, values in columns.items():
            side_data[name] = (values - pd.Series(values).groupby(events).transform("mean")).fillna(0)
        side_data["log_market_probability"] = np.log(compute_market_win_probabilities(table, layout))
        # Blom's normal scores (1958), with midranks for ties.
        midranks = pd.Series(contests.rank).groupby(events).rank().to_numpy()
        side_data["normal_score"] = -ndtri(
            (midranks - 0.375) / (np.maximum(contests.ranked_count[events], 1) + 0.25)
        )
        return side_data, Side.create_array(contests.max_side_count)
