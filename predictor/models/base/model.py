"""The estimator interface that match models and contest models share: fit, update, predict, walk forward."""

import datetime as dt
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import leagues
from backtests.walk_forward.ordering import sort_for_learning
from backtests.walk_forward.stepping import Bounds
from leagues.as_of.day_numbers import to_day_numbers
from leagues.errors import UserError
from leagues.io.dates import parse_day
from leagues.io.sheet import normalize_header
from leagues.schema.declarations import KNOWN_BEFORE, UserColumns, add_declarations
from leagues.schema.visibility import find_available_inputs
from leagues.sports import Sport, get_table_sport
from predictor.models.base.configured import Configured
from predictor.models.base.presets import Preset, PresetSource, select_preset_name
from predictor.models.base.saving import BUILTIN_MODELS, save_model
from predictor.models.base.settings import SettingError
from predictor.models.base.state import ModelState

Columns = dict[str, NDArray[Any]]
"""The columns of a table under construction, by name."""
AsOf = str | dt.date | None


class Model(Configured, ABC):
    """The base class of the built-in models. A match model delegates contests to its contest variant."""

    learns_from: ClassVar[tuple[str, ...]] = ("results",)
    _has_presets: ClassVar[bool] = True
    _legacy_defaults: ClassVar[Mapping[str, object]] = {}
    """For each setting that older saved models lack, the value that preserves their forecasts."""
    _renamed_arrays: ClassVar[Mapping[str, str]] = {}
    """The current key of each array or label encoder that a release saved under another key."""

    if TYPE_CHECKING:  # Editors take the constructor's arguments from annotations.
        preset: PresetSource | Preset | None = None  # type: ignore[assignment]

    def fit(self, matches: pd.DataFrame) -> Self:
        """Discard the fitted state, and learn from scratch. If that fails, the model is unchanged.

        Args:
            matches: A table of matches or of contests.

        Returns:
            The model itself.
        """
        self.__dict__ = vars(self.fresh().update(matches))
        return self

    def update(self, matches: pd.DataFrame) -> Self:
        """Learn incrementally from further results.

        Args:
            matches: A table of matches or of contests.

        Returns:
            The model itself.

        Raises:
            UserError: A result precedes the last day learned, or is of another sport or type of event.
        """
        if delegate := self._get_contest_delegate(matches):
            self._contest_model = delegate.update(matches)
        else:
            self._update_state(self._validate_table(matches), None)
        return self

    def predict(self, fixtures: pd.DataFrame) -> pd.DataFrame:
        """Forecast without changing the state, and without reading any result or odds.

        Args:
            fixtures: A table of matches or of contests.

        Returns:
            A row of probabilities for each match, in input order, or for each side of each contest.
        """
        if delegate := self._get_contest_delegate(fixtures):
            return delegate.predict(fixtures)
        table = self._hide_post_match_columns(fixtures)
        return self._format_forecasts(self._forecast(table), table, fixtures.index)

    def walk_forward(self, matches: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
        """Forecast each period and then learn from it, in one call. This is the backtester's fast path.

        Args:
            matches: A validated table, in date order.
            bounds: The index of the first match or event of each period, followed by their count.

        Returns:
            The out-of-sample forecasts, in input order.

        Raises:
            UserError: `bounds` does not increase from 0 to the number of matches or events.
        """
        if self._contest_model:
            return self._contest_model.walk_forward(matches, bounds)
        event_count = self._count_events(matches)
        if bounds[0] != 0 or bounds[-1] != event_count or (np.diff(bounds) < 0).any():
            unit = "events" if self._for_contests else "matches"
            raise UserError(f"bounds must rise from 0 to the number of {unit}, {event_count}, not {bounds}.")
        return pd.DataFrame(self._update_state(matches, bounds), copy=False)

    @abstractmethod
    def ratings(self, *, as_of: AsOf = None) -> pd.DataFrame:
        """Return the teams from best to worst.

        Args:
            as_of: The day of each `deviation` (standard deviation). By default it is the team's last match.
        """

    @abstractmethod
    def history(self, matches: pd.DataFrame) -> pd.DataFrame:
        """Return each team's rating after each of its `matches`, from an unfitted clone."""

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the settings and the fitted state to a file that `predictor.load` reads.

        Args:
            path: The file to write.
            force: Whether to overwrite a file that is not an earlier saved model.

        Raises:
            SavedModelError: The model, or one of its members, is not a built-in class.
        """
        save_model(self, path, force=force)

    def for_contests(self) -> "Model":
        """Return the unfitted multi-competitor variant, which has the same name and settings.

        Raises:
            SettingError: There is no such variant, or it lacks a setting that was given.
        """
        if self._for_contests:
            return self
        if (self.name, True) not in BUILTIN_MODELS:
            alternatives = ", ".join(sorted(name for name, for_contests in BUILTIN_MODELS if for_contests))
            raise SettingError(f"{self.name} is not for contests. Use {alternatives}.")
        return self._create_variant(BUILTIN_MODELS[self.name, True])

    def inputs_used(self, matches: pd.DataFrame) -> set[str]:
        """Return the input levels, of "results", "stats" and "odds", that it learns from in `matches`."""
        is_contests = leagues.is_contests(matches)
        if is_contests and not self._for_contests:
            return self.for_contests().inputs_used(matches)
        if len(self.learns_from) == 1:
            return set(self.learns_from)
        played = leagues.is_played(matches)
        if not played.any():
            return {"results"}
        if is_contests:  # An event's odds are read as a whole, including those of non-finishers.
            event_keys = [matches["date"], matches["event"]]
            played = pd.Series(played, matches.index).groupby(event_keys).transform("any").to_numpy()
        return self._find_used_inputs(matches if played.all() else matches[played])

    def own_columns(self) -> UserColumns:
        """Return the user-defined columns that it reads: covariates (`known_before`) and `statistics`."""
        return UserColumns()

    @classmethod
    def suits(cls, matches: pd.DataFrame) -> bool:
        """Return whether `compare` should run this model on `matches`."""
        sport = get_table_sport(matches)
        return leagues.is_contests(matches) == cls._for_contests and cls._supports_sport(sport)

    # Hooks for subclasses.

    @abstractmethod
    def _validate_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Convert the user's results to a validated table."""

    def _validate_fixtures(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Convert the user's fixtures to a validated table."""
        return self._validate_table(frame)

    def _infer_seasons(self, table: pd.DataFrame) -> list[int]:
        """Return each row's season by the calendar that the model has learned, if it learns one."""
        return table["season"].tolist()

    def _count_events(self, table: pd.DataFrame) -> int:
        """Return the number of matches or contests."""
        return len(table)

    @abstractmethod
    def _advance(self, state: ModelState, matches: pd.DataFrame, bounds: Bounds | None) -> Columns:
        """Forecast each period, then update `state` with its results. Without `bounds`, only update."""

    @abstractmethod
    def _format_forecasts(self, forecasts: Columns, table: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        """Join `forecasts` to the identifying columns of `table`. `index` is that of the user's fixtures."""

    @abstractmethod
    def _validate_state(self, state: ModelState) -> None:
        """Raise ValueError unless a loaded `state` is consistent. The kernels have no bounds checks."""

    @classmethod
    def _supports_sport(cls, sport: Sport) -> bool:
        return True

    def _find_used_inputs(self, played: pd.DataFrame) -> set[str]:
        """Return the input levels used. A model that reads only some columns of a level checks for those."""
        return find_available_inputs(played) & set(self.learns_from)

    def _get_or_create_state(self, table: pd.DataFrame) -> ModelState:
        return self.memory or self._create_state(table)

    # Shared implementation.

    def _create_state(self, table: pd.DataFrame) -> ModelState:
        return ModelState(get_table_sport(table), self.settings(select_preset_name(table)))

    def _forecast(self, fixtures: pd.DataFrame) -> Columns:
        bounds = np.array([0, self._count_events(fixtures)])
        return self._advance(self._get_or_create_state(fixtures).copy_shallow(), fixtures, bounds)

    def _update_state(self, table: pd.DataFrame, bounds: Bounds | None) -> Columns:
        """Call `_advance` on `table` in its canonical order, and return the forecasts in input order."""
        state = self._get_or_create_state(table).copy_shallow()
        played = leagues.is_played(table)
        if not played.any():
            return self._advance(state, table, bounds)
        end_indices = [played.argmax(), -1 - played[::-1].argmax()]
        first_day, last_day = to_day_numbers(table["date"].iloc[end_indices]).tolist()
        if state.last_day is not None and first_day < state.last_day:
            raise UserError(
                f"A result of {np.datetime64(first_day, 'D')} is older than the last day learned,"
                f" {np.datetime64(state.last_day, 'D')}. Fit again on all of them."
            )
        state.first_day = first_day if state.first_day is None else state.first_day
        table, forecast_indices = sort_for_learning(table, bounds)
        forecasts = self._advance(state, table, bounds)
        state.last_day = last_day
        self.memory = state
        return {name: values[forecast_indices] for name, values in forecasts.items()}

    def _limit_inferred_seasons(self, table: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `table`, read from `frame`, with no inferred season ahead of the learned calendar.

        Read alone, a winter league's matches after New Year look like the start of a calendar-year season.
        """
        if table is frame or self.memory is None or not self.memory.sport.calendar_varies:
            return table
        if "season" in map(normalize_header, frame.columns):
            return table
        seasons = table["season"].clip(upper=self._infer_seasons(table))
        if (table["date"].dt.month == 1).all():  # January alone is no evidence of a new season.
            seasons = seasons.clip(upper=table["date"].dt.year.astype(np.int64) - 1)
        return table.assign(season=seasons)

    def _parse_as_of(self, state: ModelState, as_of: str | dt.date) -> int:
        """Return `as_of` in days since 1970. It may not precede the last result learned."""
        date = np.datetime64(parse_day(as_of, "day"), "D")
        if state.last_day is not None and date < (last_date := np.datetime64(state.last_day, "D")):
            raise UserError(
                f"as_of={date} precedes the last result learned, of {last_date}. Fit on earlier matches only."
            )
        return int(date.astype(np.int64))

    def _hide_post_match_columns(self, fixtures: pd.DataFrame) -> pd.DataFrame:
        """Return the pre-match columns of `fixtures`. Fitting checks the declarations of user columns."""
        covariates = self.own_columns().known_before
        return leagues.before_match(
            add_declarations(self._validate_fixtures(fixtures), KNOWN_BEFORE, covariates)
        )

    def _with_user_inputs(self, requested: Mapping[str, object]) -> Self | None:
        """Return a clone with the `requested` settings that it declares, or None if it declares none.

        A list is appended to the value that the user gave.
        """
        settings = {
            name: [*self.configuration.given.get(name, ()), *value] if isinstance(value, list) else value
            for name, value in requested.items()
            if name in self._declared
        }
        return self.with_settings(**settings) if settings else None

    def _get_contest_delegate(self, table: pd.DataFrame) -> "Model | None":
        """Return the contest variant that handles `table`, or None if this model handles it itself."""
        if self._contest_model:
            if not (leagues.is_contests(table) or leagues.is_contests(leagues.as_table(table))):
                raise UserError("This model has learned contests, and these are matches. Make another.")
            return self._contest_model
        if self._for_contests or not leagues.is_contests(table):
            return None
        if self.memory is not None:
            raise UserError("This model has learned matches, and these are contests. Make another.")
        return self.for_contests()

    def _create_variant(self, model_class: type["Model"]) -> "Model":
        """Return an unfitted `model_class` with this model's settings and preset."""
        for name in self.configuration.given:
            if name not in model_class._declared:
                raise SettingError(f"{self.name}: the setting {name!r} is for matches, not for contests.")
        variant = model_class()
        variant._configure(replace(self.configuration, model_class=model_class).with_given({}))
        return variant
