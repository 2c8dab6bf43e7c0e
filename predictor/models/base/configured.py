"""The hyperparameter interface of a model. Its constructor and help are generated from the declarations."""

import copy
import inspect
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self, dataclass_transform

import pandas as pd

from predictor.models.base.configuration import Configuration
from predictor.models.base.presets import Preset, PresetSource, resolve_preset, select_preset_name
from predictor.models.base.settings import Setting, SettingError, SettingValues, format_setting_value
from predictor.models.base.state import ModelState

_HELP = """

Settings (hyperparameters), each with its default. One that is omitted comes from the sport's preset, and
`settings_` holds the values in use after `fit`.

    preset: A file from `predictor tune`, a sport's name, or "none" for the default values.
"""


@dataclass_transform(kw_only_default=True, eq_default=False)
class Configured:
    """An immutable `configuration`, and the fitted state `memory`, which is None before the first update."""

    name: ClassVar[str]
    _for_contests: ClassVar[bool] = False
    _declared: ClassVar[dict[str, Setting]] = {}
    _learning_rates: ClassVar[Mapping[str, str]] = {}
    """For a setting, the learning rate that would change it. If only the first is given, the second is 0."""
    _removed_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that a release had. They are ignored in saved models and presets."""
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(cls) -> None:
        cls._declared = {}
        for ancestor in reversed(cls.__mro__):
            cls._declared |= {name: x for name, x in vars(ancestor).items() if isinstance(x, Setting)}
        if "name" in vars(cls):
            cls.__doc__ = inspect.cleandoc(cls.__doc__ or cls.name) + _HELP + _format_help(cls._declared)
        cls.__signature__ = _build_signature(cls)

    def __init__(self, *, preset: PresetSource | Preset | None = None, **settings: object) -> None:
        """Create an unfitted model. `preset` and the `settings` are listed in the help of each class."""
        self.memory: ModelState | None = None
        # A match model that is fitted on contests delegates to its contest variant, and has no state itself.
        self._contest_model: Any = None
        self._configure(
            Configuration(type(self), {}, *resolve_preset(self.name, preset)).with_given(settings)
        )

    def _configure(self, configuration: Configuration) -> None:
        """Validate the preset of `configuration`, and store it."""
        preset = configuration.preset
        if preset and preset.model != self.name:
            source = configuration.preset_source
            raise SettingError(f"{source} is a preset for {preset.model}, not for {self.name}.")
        if preset and preset.is_for_contests == self._for_contests:  # Else the other variant validates it.
            configuration.resolve_values(preset.sport)
        self.configuration = configuration

    @property
    def _active_model(self) -> "Configured":
        """The contest variant if the model was fitted on contests, or else the model itself."""
        return self._contest_model or self

    @property
    def preset(self) -> PresetSource | None:
        """The preset that the user named."""
        return self.configuration.preset_source

    def fresh(self) -> Self:
        """Return an unfitted clone with the same settings."""
        clone = copy.copy(self)
        clone.memory = clone._contest_model = None
        return clone

    def with_settings(self, **settings: object) -> Self:
        """Return an unfitted clone with some hyperparameters changed.

        Args:
            **settings: The new values, which may include `preset`. None reverts one to the preset's value.

        Raises:
            TypeError: The model has no such setting.
            SettingError: A value is invalid.
        """
        clone = self.fresh()
        configuration = clone.configuration
        if "preset" in settings:
            preset, source = resolve_preset(self.name, settings.pop("preset"))
            configuration = replace(configuration, preset=preset, preset_source=source)
        clone._configure(configuration.with_given(settings))
        return clone

    @property
    def settings_(self) -> SettingValues:
        """The value of every setting that the fitted model uses."""
        state = self._active_model.memory
        if state is None:
            raise AttributeError(f"{self.name} has no settings_ until it is fitted. Call settings(sport).")
        return dict(state.settings)

    def settings(self, sport: str | None = None) -> SettingValues:
        """Return every hyperparameter: the user's value, else the preset's, else the default.

        Args:
            sport: The name of a built-in preset. Without it, a fitted model returns the values in use, and
                an unfitted one those for `generic`.
        """
        if sport is None and self._active_model.memory:
            return self.settings_
        return self._active_model.configuration.resolve_values(sport or "generic")

    def tunable(self, matches: pd.DataFrame) -> dict[str, tuple[float, float, float]]:
        """Return the lower bound, initial value and upper bound of each setting to tune on `matches`.

        Settings that the user gave, and those that have no effect on these data, are omitted.
        """
        return self._active_model.configuration.compute_search_ranges(matches)

    def fitted_until(self, matches: pd.DataFrame) -> pd.Timestamp | None:
        """Return the last day of the training data of the preset for `matches`, or None without one."""
        return self.configuration.get_preset(select_preset_name(matches)).fitted_until

    @property
    def spec(self) -> str:
        """The specification that `make_model` parses, such as `elo:k=24`."""
        items = [f"{name}={format_setting_value(value)}" for name, value in self._get_arguments().items()]
        return f"{self.name}:{','.join(items)}" if items else self.name

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._get_arguments().items())
        return f"{type(self).__name__}({arguments})"

    def _get_arguments(self) -> SettingValues:
        """Return the constructor arguments that the user gave."""
        return ({"preset": self.preset} if self.preset else {}) | self.configuration.given


def _format_help(declared: Mapping[str, Setting]) -> str:
    wrapper = textwrap.TextWrapper(100, " " * 4, " " * 8, break_on_hyphens=False)
    return "\n".join(
        wrapper.fill(f"{name}={format_setting_value(x.default, digits=4) or 'none'}: {x.description}.")
        for name, x in declared.items()
    )


def _build_signature(model_class: type[Configured]) -> inspect.Signature:
    """Return the constructor's signature with a keyword for each setting, for completion in notebooks."""
    _, *parameters = inspect.signature(model_class.__init__).parameters.values()
    positional = [parameter for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in ("preset", *model_class._declared)
    ]
    return inspect.Signature(positional + keywords)
