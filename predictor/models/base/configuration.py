"""Resolution of a model's hyperparameters: the user's values override the preset's, then the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from leagues.errors import format_suggestion
from predictor.models.base.presets import Preset, PresetSource, load_builtin_preset, select_preset_name
from predictor.models.base.settings import Setting, SettingError, SettingValues
from predictor.models.base.tuning_conditions import summarize_dataset
from predictor.models.kernels.records import ParameterRecord


@dataclass(frozen=True)
class Configuration:
    """The user's choices for a model. Fitting never changes them.

    Attributes:
        model_class: The class that declares the settings.
        given: The settings that the user set explicitly.
        preset: The user's preset, loaded so that its file is not needed again. None selects one by sport.
        preset_source: The name or path by which the user referred to `preset`.
    """

    model_class: Any
    given: SettingValues
    preset: Preset | None
    preset_source: PresetSource | None

    @property
    def declared(self) -> dict[str, Setting]:
        """All the settings of the model."""
        return self.model_class._declared

    @property
    def defaults(self) -> SettingValues:
        """The default value of each setting."""
        return {name: setting.default for name, setting in self.declared.items()}

    @property
    def disabled_learning_rates(self) -> list[str]:
        """The learning rates that are set to 0, because they would change a value that the user gave."""
        return [rate for name, rate in self.model_class._learning_rates.items() if name in self.given]

    def validate(self, settings: Mapping[str, object]) -> SettingValues:
        """Return `settings` in their stored form, or raise SettingError for an invalid value."""
        model_name = self.model_class.name
        return {name: self.declared[name].validate(value, model_name) for name, value in settings.items()}

    def with_given(self, settings: Mapping[str, object]) -> Self:
        """Return a copy with `settings` added to `given`. A value of None removes that setting."""
        self._check_names(settings, TypeError, f"{self.model_class.name} has no setting")
        merged = {**self.given, **settings}
        given = {name: merged[name] for name in self.declared if merged.get(name) is not None}
        return replace(self, given=self.validate(given))

    def get_preset(self, preset_name: str) -> Preset:
        """Return the user's preset, or else the built-in one called `preset_name`."""
        return self.preset or load_builtin_preset(self.model_class.name, preset_name)

    def resolve_values(self, preset_name: str) -> SettingValues:
        """Return the value of every setting, for data whose built-in preset is `preset_name`."""
        stored = self.get_preset(preset_name).settings
        fitted = {name: x for name, x in stored.items() if name not in self.model_class._removed_settings}
        self._check_names(fitted, SettingError, f"{self.model_class.name}: the preset has no such setting")
        return (
            self.defaults
            | self.validate(fitted)
            | dict.fromkeys(self.disabled_learning_rates, 0.0)
            | self.given
        )

    def compute_search_ranges(self, matches: pd.DataFrame) -> dict[str, tuple[float, float, float]]:
        """Return the lower bound, initial value and upper bound of each setting to tune on `matches`."""
        values = self.resolve_values(select_preset_name(matches))
        summary = summarize_dataset(matches, values)
        ranges = {}
        for name, setting in self.declared.items():
            if (
                setting.search
                and name not in (*self.given, *self.disabled_learning_rates)
                and setting.needs.is_met(summary)
            ):
                low, high = setting.search
                ranges[name] = (min(low, values[name]), values[name], max(high, values[name]))
        return ranges

    def to_record(self, values: SettingValues) -> ParameterRecord:
        """Pack the scalar `values` into a NumPy record of floats for a kernel. A choice becomes its index."""
        numbers = {}
        for name, value in sorted(values.items()):
            if name in self.declared and self.declared[name].choices:
                numbers[name] = float(self.declared[name].choices.index(value))
            elif isinstance(value, (int, float)):
                numbers[name] = float(value)
        return np.array([tuple(numbers.values())], dtype=[(name, "f8") for name in numbers])[0]

    def _check_names(self, settings: Mapping[str, object], error_type: type[Exception], prefix: str) -> None:
        for name in settings:
            if name not in self.declared:
                raise error_type(f"{prefix} {name!r}.{format_suggestion(name, self.declared)}")
