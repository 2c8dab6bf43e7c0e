"""The arrays of a fitted model: their allocation, grouping as kernel arguments, and validation."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from leagues.arrays import FloatArray
from predictor.models.base.settings import SettingValues
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.kalman import (
    components,
    countries,
    covariates,
    design,
    recalibration,
    stages,
    statistics,
)
from predictor.models.kalman.declarations import STARTER_PREFIX, list_preset_statistics, list_statistics
from predictor.models.kalman.filter import DIAGONAL_BLOCK, CovarianceBlock, DesignEntry, FilterState, State
from predictor.models.kalman.inputs import FilterInputs
from predictor.models.kalman.records import MAX_TABLE_SIZE, NO_INDEX, RecordMatrix, Side, Starter
from predictor.models.kalman.regression import Coefficient, Regression
from predictor.models.kernels.encoding import to_readonly_array
from predictor.models.kernels.records import Record

TRACES = "traces"
"""If `ModelState.arrays` has a list under this key, a run appends its `Workspace`, with a row per match."""
_REGRESSION_NAMES = ("difference", "excess", "rate")
_STATE_OWNERS = (
    ("teams", "first_state", components.PACE + 1),
    ("leagues", "first_state", components.DRAW_INFLATION + 1),
    ("starters", "state", 1),
)
"""Each record array that owns states, its field with their first index, and their number per record."""


def _pad_array(state: ModelState, name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> None:
    """Create the array `name`, or pad it with zeros to at least `shape`."""
    old = state.arrays.get(name)
    if old is not None:  # It may have spare capacity, reserved for teams that never appeared.
        shape = tuple(map(max, shape, old.shape))
    if old is None or old.shape != shape:
        state.arrays[name] = np.zeros(shape, dtype)
        if old is not None:
            state.arrays[name][tuple(map(slice, old.shape))] = old


def _count_blocks(state: ModelState) -> int:
    """Return the number of covariance blocks: the diagonal one, and two per country."""
    return 1 + 2 * len(state.get_encoder("countries"))


def _allocate_filter_state(state: ModelState) -> FilterState:
    """Allocate states and covariance blocks for new teams, leagues and starters, and return the filter."""
    arrays = state.arrays
    resize_records(state, "starters", Starter)
    state_count = len(arrays.get("states", [0]))  # State 0 is unused, so that an index of 0 means none.
    for name, field, states_per_record in _STATE_OWNERS:
        new_records = np.flatnonzero(arrays[name][field] == 0)
        arrays[name][field][new_records] = state_count + states_per_record * np.arange(len(new_records))
        state_count += states_per_record * len(new_records)
    state_count = countries.allocate_abroad_states(
        state, countries.allocate_country_states(state, state_count)
    )
    resize_records(state, "states", State, state_count)
    block_count = _count_blocks(state)
    resize_records(state, "blocks", CovarianceBlock, block_count)
    max_slots = 3 * len(arrays["teams"]) + len(arrays["starters"]) + len(arrays["leagues"])
    slot_count = min(math.floor(state.settings["joint_limit"]), max_slots)
    _pad_array(state, "state_indices", np.int32, (block_count, slot_count))
    _pad_array(state, "covariance", float, (block_count, slot_count, slot_count))
    workspace = np.empty(arrays["state_indices"].shape)
    return FilterState(
        arrays["states"], arrays["blocks"], arrays["covariance"], arrays["state_indices"], workspace
    )


def _describe_correction_arrays(
    state: ModelState, has_new_statistics: bool
) -> tuple[dict[str, tuple[type[Record], int]], dict[str, tuple[DTypeLike, tuple[int, ...]]]]:
    """Return the class and length of each record array, and the dtype and shape of each numeric array.

    Statistics take no memory until the first has been seen.
    """
    names = list_statistics(state.settings)
    count = len(names) if has_new_statistics or len(state.arrays.get("statistic_moments", ())) else 0
    covariate_count = len(state.settings["covariates"])
    user_statistic_count = len(names) - len(list_preset_statistics(state.settings))
    row_count = len(state.arrays["states"]) if count else 0
    records: dict[str, tuple[type[Record], int]] = {
        "statistic_moments": (statistics.RunningMoments, count),
        "statistic_regressions": (statistics.RunningRegression, count * (statistics.BASE_COUNT + count)),
        "covariate_means": (covariates.CovariateMeans, covariate_count),
        "recalibrator": (recalibration.Recalibrator, 1),
    }
    numeric: dict[str, tuple[DTypeLike, tuple[int, ...]]] = {
        "averages": (float, (row_count, count * statistics.AVERAGES_PER_STATISTIC)),
        "average_seasons": (np.int64, (row_count,)),
        "absorbed": (float, (len(state.arrays["teams"]), covariate_count)),
    }
    for name in _REGRESSION_NAMES:
        size = covariate_count + (0 if name == "rate" else statistics.HALF_LIFE_COUNT * user_statistic_count)
        records[f"{name}_coefficients"] = (Coefficient, size)
        numeric[f"{name}_information"] = (float, (size, size))
    return records, numeric


def build_statistic_weights(settings: SettingValues, statistic_count: int) -> FloatArray:
    """Return the settings `weights` and `priced_weights` in the layout of `Statistics.weights`."""
    weights = np.zeros((2, 2, statistic_count, statistics.AVERAGES_PER_STATISTIC))
    names = list_preset_statistics(settings)
    for regime, setting in enumerate(("weights", "priced_weights") if statistic_count else ()):
        for key, values in settings[setting].items():
            owner = statistics.OF_STARTER if key.startswith(STARTER_PREFIX) else statistics.OF_TEAM
            weights[regime, owner, names.index(key.removeprefix(STARTER_PREFIX))] = values
    return weights.reshape(2, 2, statistic_count * statistics.AVERAGES_PER_STATISTIC)


def build_state_space_model(
    state: ModelState, inputs: FilterInputs, parameters: Any
) -> stages.StateSpaceModel:
    """Allocate all arrays that `inputs` need, and group them with the record `parameters` for the kernel."""
    filter_state = _allocate_filter_state(state)
    arrays = state.arrays
    records, numeric = _describe_correction_arrays(state, len(inputs.statistics) > 0)
    for name, (record_class, size) in records.items():
        resize_records(state, name, record_class, size)
    for name, (dtype, shape) in numeric.items():
        _pad_array(state, name, dtype, shape)
    count = len(arrays["statistic_moments"])
    values = inputs.statistics
    if not len(values):
        values = to_readonly_array(np.full((len(inputs.observed), 2, count), np.nan))
    preset_statistics = list_preset_statistics(state.settings)
    base_indices = np.full(count, NO_INDEX)
    for index, name in enumerate(preset_statistics[:count]):
        if name in statistics.BASE_REGRESSORS:
            base_indices[index] = statistics.BASE_REGRESSORS.index(name)
    tracked = statistics.Statistics(
        values,
        base_indices,
        build_statistic_weights(state.settings, count),
        arrays["statistic_moments"],
        arrays["statistic_regressions"],
        arrays["averages"],
        arrays["average_seasons"],
        state.settings["statistics_break"],
        np.zeros((2, statistics.BASE_COUNT + count)),
    )
    regressions = []
    for name in _REGRESSION_NAMES:
        coefficients = arrays[f"{name}_coefficients"]
        regressions.append(
            Regression(coefficients, arrays[f"{name}_information"], np.zeros(len(coefficients)))
        )
    user_regressions = covariates.UserRegressions(
        inputs.covariates, arrays["covariate_means"], arrays["absorbed"], len(preset_statistics), *regressions
    )
    is_extended = len(arrays["difference_coefficients"]) or len(inputs.priors) or parameters["adaptation"]
    return stages.StateSpaceModel(
        filter_state,
        *components.build_component_tables(parameters),
        arrays["teams"],
        arrays["starters"],
        arrays["leagues"],
        tracked,
        parameters,
        user_regressions if is_extended else None,
        inputs.priors if is_extended else None,
        arrays["recalibrator"][0] if is_extended else None,
    )


def allocate_workspace(state: ModelState, match_count: int) -> stages.Workspace:
    """Return the kernel's scratch arrays, after `build_state_space_model`. See also `TRACES`."""
    row_count = match_count + 1 if TRACES in state.arrays else 1
    entries: RecordMatrix = DesignEntry.create_array(row_count * design.ENTRY_COUNT).reshape(
        row_count, design.ENTRY_COUNT
    )
    sides: RecordMatrix = Side.create_array(row_count * 2).reshape(row_count, 2)
    sides["index"] = 0, 1
    sides["sign"] = 1, -1
    workspace = stages.Workspace(
        entries,
        sides,
        np.zeros((row_count, 2, 2, state.arrays["averages"].shape[1])),
        np.zeros((row_count, len(state.settings["covariates"]))),
        np.zeros(row_count),
        np.zeros(row_count),
    )
    if TRACES in state.arrays:
        state.arrays[TRACES].append(workspace)
    return workspace


def validate_arrays(state: ModelState) -> None:
    """Migrate the arrays of a loaded `state` whose teams and leagues are valid, and check all indices.

    Raises:
        ValueError: An array has the wrong shape, or an index is out of range.
    """
    arrays = state.arrays
    teams, leagues = arrays["teams"], arrays["leagues"]
    states = check_records(state, "states", State)
    starters = check_records(state, "starters", Starter, len(state.get_encoder("starters")))
    blocks = check_records(state, "blocks", CovarianceBlock, _count_blocks(state))
    slot_count = arrays["state_indices"].shape[1]
    arrays["state_indices"] = arrays["state_indices"].astype(np.int32).reshape(len(blocks), slot_count)
    arrays["covariance"] = arrays["covariance"].astype(float).reshape(len(blocks), slot_count, slot_count)
    for name, field, states_per_record in _STATE_OWNERS:
        check_codes(arrays[name][field], len(states) - states_per_record + 1)
    check_codes(np.append(arrays["state_indices"], teams["last_starter"] - 1), len(states), lowest=NO_INDEX)
    for indices, size in (
        (starters["last_team"], len(teams) + 1),
        (teams["candidates"], len(states)),
        (teams["abroad_state"], len(states)),
        (leagues["country_state"], len(states)),
        (leagues["block"] + 1, len(blocks)),
        (leagues["table"], max(len(teams), 1)),
        (leagues["table_size"], MAX_TABLE_SIZE + 2),
        (states["block"], len(blocks)),
        (states["slot"][states["block"] != DIAGONAL_BLOCK], slot_count),
        (blocks["size"], slot_count + 1),
        (blocks["reference_group"], len(leagues) + 1),
    ):
        check_codes(indices, size)

    # Release 0.1.0 saved none of the corrections' arrays.
    records, numeric = _describe_correction_arrays(state, has_new_statistics=False)
    for name, (record_class, size) in records.items():
        if name in arrays:
            check_records(state, name, record_class, size)
    for name, (dtype, shape) in numeric.items():
        if name in arrays:  # Further rows are spare capacity.
            arrays[name] = np.ascontiguousarray(arrays[name][: shape[0]], dtype).reshape(shape)
    resize_records(state, "recalibrator", recalibration.Recalibrator, 1)
    arrays.pop(TRACES, None)
