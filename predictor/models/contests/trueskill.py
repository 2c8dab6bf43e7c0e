"""TrueSkill for any number of sides and players, and TrueSkill 2 (Minka, Cleven and Zaykov, 2018).

A player's performance is the skill plus N(0, beta^2). A side's is the sum of its players', each weighted by
the fraction played. An update passes messages from the skills to the finishing order, and back.
"""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray, IntArray
from predictor.models.base.settings import SettingValues, declare_number
from predictor.models.base.state import ModelState, check_records, resize_records
from predictor.models.base.tuning_conditions import STATS, require_column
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
from predictor.models.contests.ordering import (
    Finisher,
    compute_gradient,
    compute_side_gradient,
    propagate_order,
)
from predictor.models.kernels import probit
from predictor.models.kernels.encoding import get_optional_column
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import Entrant, ParameterRecord, Record, Records

_STATISTIC_SIGNS = {"kills": 1.0, "deaths": -1.0, "points": 1.0}
_MIN_STATISTIC_COUNT = 20
"""A statistic is used only once its mean and variance rest on this many values."""


class ModeOffset(Record):
    """A player's skill in one game mode, minus the base skill."""

    rating: float
    variance: float
    matches: int


class RunningMoments(Record):
    """The count, mean and variance of each statistic in one game mode."""

    count: Annotated[FloatArray, "f8", len(_STATISTIC_SIGNS)]
    mean: Annotated[FloatArray, "f8", len(_STATISTIC_SIGNS)]
    variance: Annotated[FloatArray, "f8", len(_STATISTIC_SIGNS)]
    renamed_fields: ClassVar = {"square": "variance"}


class RowData(Record):
    offset_index: int
    """The index of the player's `ModeOffset`, or -1 without a mode."""
    moments_index: int
    in_squad: float
    quit: float
    """1 if the player quit, 0 if not, and NaN if unknown."""
    statistics: Annotated[FloatArray, "f8", len(_STATISTIC_SIGNS)]
    """Scaled to a whole event, and signed so that more is better."""


class Player(Record):
    """A player's priors in the current event, and the Gaussian message from statistics and quitting."""

    skill: float
    skill_variance: float
    performance: float
    performance_variance: float
    precision: float
    precision_mean: float
    """The message's precision times its mean."""


class Extensions(NamedTuple):
    """The inputs of TrueSkill 2. Plain TrueSkill passes None, and numba prunes their branches."""

    rows: Records[RowData]
    offsets: Records[ModeOffset]
    moments: Records[RunningMoments]


TrueSkillInputs = tuple[Records[Finisher], Records[Player], Extensions | None]
"""Workspaces for one event's sides and rows, and the extensions."""


@jit_inline
def compute_skill_noise(event: Event[Entrant], row: int, params: ParameterRecord) -> float:
    """Return the process noise variance since the entrant's last event, or a new entrant's prior variance."""
    entrant = get_entrant(event, row)
    variance = params.drift**2 * max(event.day - entrant.day, 0) if entrant.matches else params.deviation**2
    return get_role_scale(event, row, params) ** 2 * variance


@jit_inline
def _predict_skill(event: Event[Entrant], row: int, params: ParameterRecord) -> tuple[float, float]:
    entrant = get_entrant(event, row)
    mean = entrant.rating if entrant.matches else params.initial
    return mean, entrant.variance + compute_skill_noise(event, row, params)


@jit_inline
def _get_offset_variance(offset: ModeOffset, params: ParameterRecord) -> float:
    return offset.variance if offset.matches else params.mode_deviation**2


@jit_inline
def _predict_performance(
    extensions: Extensions | None, row: int, mean: float, variance: float, params: ParameterRecord
) -> tuple[float, float]:
    """Return the mean and variance of a player's performance, given those of the skill."""
    variance += params.beta**2
    if extensions is not None:
        data = extensions.rows[row]
        mean += params.squad_gain * data.in_squad
        if data.offset_index >= 0:
            mean += extensions.offsets[data.offset_index].rating
            variance += _get_offset_variance(extensions.offsets[data.offset_index], params)
    return mean, variance


@jit_inline
def forecast_sides(event: Event[Entrant], extensions: Extensions | None, params: ParameterRecord) -> None:
    """Write the distribution of each side's performance: the sum of its players' performances."""
    for side in range(event.first_side, event.stop_side):
        side_mean = side_variance = 0.0
        for row in get_rows(event, side):
            skill, skill_variance = _predict_skill(event, row, params)
            mean, variance = _predict_performance(extensions, row, skill, skill_variance, params)
            side_mean += mean
            side_variance += variance
        write_performance(event, side, side_mean, side_variance, side_mean)


@jit_inline
def _observe_statistics(
    player: Player, extensions: Extensions, row: int, event_mean: float, params: ParameterRecord
) -> None:
    """Set the player's message from statistics and quitting, given the event's mean prior performance.

    A standardised statistic is stat_slope (performance - event_mean) / beta + N(0, stat_noise^2).
    Quitting is a probit observation that the performance is below event_mean - quit_lag beta.
    """
    data = extensions.rows[row]
    moments = extensions.moments[data.moments_index]
    player.precision = player.precision_mean = 0.0
    statistic_precision = (params.stat_slope / (params.beta * params.stat_noise)) ** 2
    for k, value in enumerate(data.statistics):
        if math.isnan(value):
            continue
        residual = value - moments.mean[k]
        if moments.count[k] >= _MIN_STATISTIC_COUNT and moments.variance[k] > 0:
            z_score = min(max(residual / math.sqrt(moments.variance[k]), -3.0), 3.0)
            player.precision += statistic_precision
            implied_performance = event_mean + z_score * params.beta / params.stat_slope
            player.precision_mean += statistic_precision * implied_performance
        moments.count[k] += 1  # Welford's method (1962).
        moments.mean[k] += residual / moments.count[k]
        moments.variance[k] += (residual * (value - moments.mean[k]) - moments.variance[k]) / moments.count[k]
    if not math.isnan(data.quit):
        mean, variance = probit.apply_message(
            player.performance, player.performance_variance, player.precision, player.precision_mean
        )
        total_variance = variance + (params.quit_noise * params.beta) ** 2
        v, w = probit.compute_truncation_corrections(
            (mean - event_mean + params.quit_lag * params.beta) / math.sqrt(total_variance),
            0.0,
            1 - 2 * data.quit,
        )
        precision, precision_mean = probit.compute_message(mean, variance, v, w, total_variance)
        player.precision += precision
        player.precision_mean += precision_mean


@jit_inline
def _update_skills(
    event: Event[Entrant],
    finishers: Records[Finisher],
    players: Records[Player],
    extensions: Extensions | None,
    params: ParameterRecord,
) -> None:
    contests, sides = event.contests, event.ranked_sides
    first_row = contests.side_starts[event.first_side]
    # 1. The priors. They are stored only in step 2, because an entrant may be on several sides.
    performance_sum, player_count = 0.0, 0
    for side in sides:
        for row in get_rows(event, side):
            player = players[row - first_row]
            player.skill, variance = _predict_skill(event, row, params)
            player.skill_variance = variance + (params.tau * get_role_scale(event, row, params)) ** 2
            player.performance, player.performance_variance = _predict_performance(
                extensions, row, player.skill, player.skill_variance, params
            )
            performance_sum += player.performance
            player_count += 1
    # 2. Each side's performance, given its players' statistics.
    for i, side in enumerate(sides):
        finisher = finishers[i]
        finisher.mean = finisher.variance = 0.0
        finisher.rank = contests.rank[side]
        finisher.player_count = len(get_rows(event, side))
        for row in get_rows(event, side):
            player, entrant = players[row - first_row], get_entrant(event, row)
            entrant.rating, entrant.variance = player.skill, player.skill_variance
            if extensions is not None:
                _observe_statistics(player, extensions, row, performance_sum / player_count, params)
            mean, variance = probit.apply_message(
                player.performance, player.performance_variance, player.precision, player.precision_mean
            )
            finisher.mean += contests.weight[row] * mean
            finisher.variance += contests.weight[row] ** 2 * variance
    # 3. The finishing order.
    propagate_order(finishers[: len(sides)], params.draw_margin)
    # 4. The posteriors, by the chain rule: mu' = mu + sigma^2 g, sigma'^2 = sigma^2 (1 - sigma^2 h).
    for i, side in enumerate(sides):
        side_gradient, side_information = compute_side_gradient(finishers[i])
        for row in get_rows(event, side):
            player, entrant = players[row - first_row], get_entrant(event, row)
            gradient, information = compute_gradient(
                player.performance, player.performance_variance, player.precision, player.precision_mean
            )
            loading = contests.weight[row] / (1 + player.performance_variance * player.precision)
            gradient += loading * side_gradient
            information += loading**2 * side_information
            entrant.rating += entrant.variance * gradient
            entrant.variance *= 1 - entrant.variance * information
            if extensions is not None:
                if contests.role[row] == 0:  # The experience effect decays geometrically with each event.
                    remaining = math.exp(-entrant.matches / params.experience_events)
                    entrant.rating += (
                        params.experience * remaining * (1 - math.exp(-1 / params.experience_events))
                    )
                if extensions.rows[row].offset_index >= 0:
                    offset = extensions.offsets[extensions.rows[row].offset_index]
                    variance = _get_offset_variance(offset, params)
                    offset.rating += variance * gradient
                    offset.variance = variance * (1 - variance * information)
                    offset.matches += 1


# numba prunes an `is None` branch only if it tests an argument, so these steps unpack `inputs` into a call.


@jit_inline
def _forecast(event: Event[Entrant], inputs: TrueSkillInputs, params: ParameterRecord) -> None:
    forecast_sides(event, inputs[2], params)


@jit_inline
def _update(event: Event[Entrant], inputs: TrueSkillInputs, params: ParameterRecord) -> None:
    _update_skills(event, inputs[0], inputs[1], inputs[2], params)
    count_event(event)


class ProbitModel(ContestModel):
    """A model with normal performances and a draw margin. A subclass declares `beta` and `draw_rate`."""

    _drift_setting: ClassVar[str] = "drift"
    """The name of the setting that holds the daily process noise."""

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        draw_margin = probit.compute_draw_margin(state.settings["draw_rate"], state.settings["beta"])
        return {"draw_margin": draw_margin, "drift": state.settings[self._drift_setting]}

    def _compute_process_noise(
        self, settings: SettingValues, idle_days: IntArray, roles: IntArray
    ) -> FloatArray:
        return (get_role_scales(settings, roles) * settings[self._drift_setting]) ** 2 * idle_days


class TrueSkill(ProbitModel):
    """Normal skills. A side's performance is the sum of its players', weighted by the time played."""

    name = "trueskill"
    _kernel = build_event_kernel(_forecast, _update)

    initial: float | None = declare_number(25, "Initial rating")
    deviation: float | None = declare_number(25 / 3, "Initial rating deviation", 1e-9, search=(1, 14))
    beta: float | None = declare_number(25 / 6, "Standard deviation of a performance around the skill", 1e-6)
    tau: float | None = declare_number(25 / 300, "Process noise (std) per event", 0, search=(0.001, 2))
    drift: float | None = declare_number(0, "Process noise (std) per day", 0, search=(0.001, 0.4))
    draw_rate: float | None = declare_number(0.1, "Probability of a tie between equal sides", 0, 0.99)

    def _build_kernel_inputs(
        self, state: ModelState, table: pd.DataFrame, contests: EncodedContests
    ) -> TrueSkillInputs:
        max_row_count = np.diff(contests.side_starts[contests.event_starts]).max(initial=0)
        return Finisher.create_array(contests.max_side_count), Player.create_array(max_row_count), None


class TrueSkill2(TrueSkill):
    """TrueSkill with players' statistics, quitting, experience, squads and game modes."""

    name = "trueskill2"
    learns_from = ("results", "stats")
    _renamed_arrays: ClassVar = {"skills": "offsets", "tallies": "moments"}

    deviation: float | None = declare_number(5.5, "Initial rating deviation", 1e-9, search=(1, 14))
    experience: float | None = declare_number(3, "Total gain in skill from experience", search=(-4, 12))
    experience_events: float | None = declare_number(
        20, "Number of events in which 63% of `experience` is gained", 0.1, search=(3, 100)
    )
    squad_gain: float | None = declare_number(
        0.8, "Gain in performance from playing in a squad", search=(-1, 4), needs=require_column("squad")
    )
    mode_deviation: float | None = declare_number(
        1.5,
        "Prior standard deviation of a mode's offset from the base skill",
        0,
        search=(0.05, 6),
        needs=require_column("mode"),
    )
    stat_slope: float | None = declare_number(
        0.35, "Standard deviations of a statistic per `beta` of performance", 1e-3, 10, (0.05, 1), STATS
    )
    stat_noise: float | None = declare_number(
        0.9, "Observation noise (std) of a standardised statistic", 0.01, 1e3, (0.3, 3), STATS
    )
    quit_lag: float | None = declare_number(
        2,
        "Performance deficit, in units of `beta`, at which half of the players quit",
        search=(0, 5),
        needs=require_column("quit"),
    )
    quit_noise: float | None = declare_number(
        2,
        "Standard deviation, in units of `beta`, of the performance deficit at which a player quits",
        0.01,
        1e3,
        (0.5, 8),
        require_column("quit"),
    )

    def _find_used_inputs(self, played: pd.DataFrame) -> set[str]:
        return {"results", "stats"} if played.filter(list(_STATISTIC_SIGNS)).count().any() else {"results"}

    def _build_kernel_inputs(
        self, state: ModelState, table: pd.DataFrame, contests: EncodedContests
    ) -> TrueSkillInputs:
        finishers, players, _ = super()._build_kernel_inputs(state, table, contests)
        rows = RowData.create_array(len(table))
        rows["offset_index"] = -1
        if "mode" in table and len(table):
            rows["moments_index"] = state.get_encoder("modes").encode([table["mode"]])[0] + 1
            keys = pd.Series(contests.entrant, table.index).astype("str") + " " + table["mode"].astype("str")
            rows["offset_index"] = state.get_encoder("offsets").encode([keys])[0]
        if "squad" in table:
            rows["in_squad"] = table.groupby(["side", "squad"])["side"].transform("size").fillna(0) > 1
        rows["quit"] = table["quit"].to_numpy(dtype=float) if "quit" in table else np.nan
        for k, (name, sign) in enumerate(_STATISTIC_SIGNS.items()):
            rows["statistics"][:, k] = sign * get_optional_column(table, name) / contests.weight.clip(0.2)
        resize_records(state, "offsets", ModeOffset)
        resize_records(state, "moments", RunningMoments, len(state.get_encoder("modes")) + 1)
        return finishers, players, Extensions(rows, state.arrays["offsets"], state.arrays["moments"])

    def _validate_state(self, state: ModelState) -> None:
        super()._validate_state(state)
        check_records(state, "offsets", ModeOffset, len(state.get_encoder("offsets")))
        check_records(state, "moments", RunningMoments, len(state.get_encoder("modes")) + 1)
