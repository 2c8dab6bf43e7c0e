"""The base class of stacked models: a training set of the members' forecasts, and a refitting schedule."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

import leagues
from backtests.walk_forward.capabilities import (
    SupportsRatings,
    SupportsStarters,
    get_input_levels,
    get_model_columns,
    get_preset_date,
)
from backtests.walk_forward.descriptions import find_used_inputs
from backtests.walk_forward.protocols import (
    PROBABILITY_COLUMNS,
    Forecaster,
    clone_model,
    validate_match_forecasts,
)
from backtests.walk_forward.stepping import Bounds, run_walk_forward
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.errors import UserError
from leagues.schema.columns import INPUTS
from leagues.schema.declarations import UserColumns, with_zero_horizon
from predictor.models.base.configuration import Configuration
from predictor.models.base.matches import MatchModel, remove_playoff_ties
from predictor.models.base.model import AsOf, Columns, Model
from predictor.models.base.presets import select_preset_name
from predictor.models.base.rated import compute_ratings
from predictor.models.base.settings import SettingValues, declare_number, declare_setting
from predictor.models.base.state import ModelState, check_codes
from predictor.models.registry import make_model

Combiner = Callable[[FloatArray, BoolArray], FloatArray]
"""Maps features, and a mask of the matches with home advantage, to probabilities of shape (matches, 3)."""
TRAINING_ARRAYS = ("features", "hosted", "outcome")
"""The keys of the training set in the state. Each array has a row for every match learned."""
_MIN_TRAINING_SIZE = 100


def _parse_members(value: object) -> tuple[Forecaster, ...]:
    if isinstance(value, str):
        value = value.split("+")
    elif isinstance(value, Forecaster):
        value = [value]
    if not isinstance(value, (list, tuple)):
        raise ValueError("models or their names, such as elo+kalman")
    return tuple(make_model(item) if isinstance(item, str) else clone_model(item) for item in value)


class Stacked(MatchModel):
    """A meta-learner. Its features have shape (matches, features, 3); reversing the last axis swaps teams."""

    learns_from: ClassVar[tuple[str, ...]] = INPUTS
    _has_presets = False
    _default_members: ClassVar[str]

    members: str | Forecaster | Sequence[str | Forecaster] | None = declare_setting(
        (), "The member models, as in elo+kalman. The first gives the ratings", _parse_members
    )
    refit_growth: float | None = declare_number(
        0.1, "The fraction by which the training set grows between refits", 0.001, 10
    )

    @abstractmethod
    def _build_features(self, forecasts: list[pd.DataFrame], matches: pd.DataFrame) -> FloatArray:
        """Return the features of `matches`, given each member's `forecasts` of them."""

    @abstractmethod
    def _fit_combiner(
        self, state: ModelState, features: FloatArray, has_home_advantage: BoolArray, outcomes: IntArray
    ) -> Combiner | None:
        """Fit the meta-learner on a training set. None means that the first member's forecast is used."""

    def _get_members(self, preset_name: str = "generic") -> tuple[Forecaster, ...]:
        return self.settings(preset_name)["members"] or _parse_members(self._default_members)

    def _configure(self, configuration: Configuration) -> None:
        super()._configure(configuration)
        levels = {level for member in self._get_members() for level in get_input_levels(member)}
        self.learns_from = tuple(level for level in INPUTS if level in levels)  # type: ignore[misc]

    def fitted_until(self, matches: pd.DataFrame) -> pd.Timestamp | None:
        """Return the last day of the training data of its preset for `matches`, or of any member's."""
        dates = [
            get_preset_date(member, matches) for member in self._get_members(select_preset_name(matches))
        ]
        return max(filter(None, [super().fitted_until(matches), *dates]), default=None)

    @property
    def settings_(self) -> SettingValues:
        settings = super().settings_
        return settings | {"members": settings["members"] or _parse_members(self._default_members)}

    def _find_used_inputs(self, played: pd.DataFrame) -> set[str]:
        members = self._get_members(select_preset_name(played))
        return {level for member in members for level in find_used_inputs(member, played)}

    def own_columns(self) -> UserColumns:
        by_member = list(map(get_model_columns, self.memory.members if self.memory else self._get_members()))
        return UserColumns(
            tuple(name for columns in by_member for name in columns.known_before),
            tuple(name for columns in by_member for name in columns.statistics),
        )

    def _with_user_inputs(self, requested: Mapping[str, object]) -> Self | None:
        members = self._get_members()
        changed = [x._with_user_inputs(requested) if isinstance(x, Model) else None for x in members]
        if not any(changed):
            return None
        return self.with_settings(members=[new or old for new, old in zip(changed, members, strict=True)])

    def likely_starters(self) -> pd.DataFrame:
        """Return `team`, `starter` and `chance` (probability), from the first member that models starters."""
        for member in self.memory.members if self.memory else ():
            if isinstance(member, SupportsStarters):
                return member.likely_starters()
        return pd.DataFrame(columns=["team", "starter", "chance"])

    def ratings(self, *, as_of: AsOf = None) -> pd.DataFrame:
        members = self.memory.members if self.memory else self._get_members()
        return compute_ratings(_require_ratings(members[0]), as_of)

    def history(self, matches: pd.DataFrame) -> pd.DataFrame:
        return _require_ratings(self._get_members(select_preset_name(matches))[0]).history(matches)

    def _validate_state(self, state: ModelState) -> None:
        features, has_home_advantage, outcomes = (state.arrays[name] for name in TRAINING_ARRAYS)
        expected_shape = (len(outcomes), len(state.members), 3)
        if features.shape != expected_shape or has_home_advantage.shape != outcomes.shape:
            raise ValueError("its training arrays have inconsistent shapes")
        check_codes(outcomes, 3)

    def _advance(self, state: ModelState, matches: pd.DataFrame, bounds: Bounds | None) -> Columns:
        members = state.members or [clone_model(x) for x in self._get_members(select_preset_name(matches))]
        played = leagues.is_played(matches) if "home_score" in matches else np.zeros(len(matches), bool)
        initial_size = len(state.arrays.get("outcome", ()))
        if bounds is None:
            forecasts = []
        elif played.any():
            forecasts = [run_walk_forward(copy.deepcopy(x), matches, bounds, "a member") for x in members]
        else:
            # Reversion over the horizon is applied once, to the combined forecast.
            fixtures = with_zero_horizon(leagues.before_match(matches))
            forecasts = [
                validate_match_forecasts(x.predict(fixtures), len(matches), "a member") for x in members
            ]
        if played.any():
            self._extend_training_set(state, members, matches[played].reset_index(drop=True))
        if bounds is None:
            return {}
        played_before_period = np.append(0, played.cumsum())[bounds[:-1]]
        available_sizes = initial_size + np.repeat(played_before_period, np.diff(bounds))
        return self._combine_forecasts(state, forecasts, matches, available_sizes)

    def _extend_training_set(
        self, state: ModelState, members: list[Forecaster], results: pd.DataFrame
    ) -> None:
        """Update `members` match by match, so that the training set does not depend on the batching."""
        forecasts = [run_walk_forward(x, results, np.arange(len(results) + 1), "a member") for x in members]
        new_rows = {
            "features": self._build_features(forecasts, results),
            "hosted": ~results["neutral"].to_numpy(),
            "outcome": leagues.outcomes(results),
        }
        for name, rows in new_rows.items():
            state.arrays[name] = np.concatenate([state.arrays.get(name, rows[:0]), rows])
        state.members = members

    def _combine_forecasts(
        self,
        state: ModelState,
        forecasts: list[pd.DataFrame],
        matches: pd.DataFrame,
        available_sizes: IntArray,
    ) -> Columns:
        """Combine `forecasts`. `available_sizes` is the size of the training set before each match."""
        features = self._build_features(forecasts, matches)
        has_home_advantage = ~matches["neutral"].to_numpy()
        first = forecasts[0]
        first_probabilities = first[PROBABILITY_COLUMNS].to_numpy(dtype=float)
        probabilities = first_probabilities.copy()
        training_set: list[Any] = [features[:0], has_home_advantage[:0], available_sizes[:0]]
        if "outcome" in state.arrays:
            training_set = [state.arrays[name] for name in TRAINING_ARRAYS]
        sizes = _compute_training_sizes(available_sizes, state.settings["refit_growth"])
        for size, rows in pd.Series(sizes).groupby(sizes).indices.items():
            combiner = self._fit_combiner(state, *(array[:size] for array in training_set))
            if combiner is not None:
                probabilities[rows] = _predict_symmetric(combiner, features[rows], has_home_advantage[rows])
        columns = {name: first[name].to_numpy() for name in first if name not in (*leagues.COLUMNS, "model")}
        if "p_home_reg" in columns:  # Each team keeps the fraction of its wins that come in regulation time.
            home = columns["p_home_reg"] * probabilities[:, 0] / first_probabilities[:, 0]
            away = columns["p_away_reg"] * probabilities[:, 2] / first_probabilities[:, 2]
            columns |= {"p_home_reg": home, "p_draw_reg": 1 - home - away, "p_away_reg": away}
        columns |= dict(zip(PROBABILITY_COLUMNS, probabilities.T, strict=True))
        return remove_playoff_ties(columns, state.sport, matches["playoff"].to_numpy())


def _predict_symmetric(combiner: Combiner, features: FloatArray, has_home_advantage: BoolArray) -> FloatArray:
    """Apply `combiner`. At a neutral venue, average the forecasts for both orders of the teams."""
    probabilities = combiner(features, has_home_advantage)
    neutral = ~has_home_advantage
    if neutral.any():
        swapped = combiner(features[neutral, :, ::-1], has_home_advantage[neutral])
        probabilities[neutral] = (probabilities[neutral] + swapped[:, ::-1]) / 2
    return probabilities


def _compute_training_sizes(available_sizes: IntArray, growth: float) -> IntArray:
    """Round `available_sizes` down to a geometric grid, which keeps the total cost of refitting linear."""
    refit_count = math.log(max(available_sizes.max(initial=0) / _MIN_TRAINING_SIZE, 1)) / math.log1p(growth)
    grid = np.append(
        0, (_MIN_TRAINING_SIZE * (1 + growth) ** np.arange(int(refit_count) + 2)).astype(np.int64)
    )
    return grid[np.searchsorted(grid, available_sizes, side="right") - 1]


def _require_ratings(member: Forecaster) -> Any:
    if not isinstance(member, SupportsRatings):
        raise UserError("The first member has no ratings. Put a rating model first.")
    return member
