"""Declaration and validation of hyperparameters, which the public API calls settings.

A declaration takes the place of a default, as in `k: float | None = declare_number(20, "K-factor")`, so the
`declare_*` functions are typed as returning `Any`.
"""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import FrozenInstanceError, dataclass, field
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from backtests.walk_forward.capabilities import get_model_name, get_model_spec
from leagues.errors import UserError
from predictor.models.base.tuning_conditions import ALWAYS, TuningCondition

SettingValues = dict[str, Any]
"""Setting values by name. Each is a number, a boolean, a choice, a mapping, or a tuple of models or names."""


class SettingError(UserError):
    """An unknown setting, or an invalid value for one."""


@dataclass
class Setting:
    """A read-only descriptor for one hyperparameter. On a model it is the user's value, or else None.

    Attributes:
        default: The value that applies if neither the user nor a preset gives one.
        meaning: A one-line description for the help.
        check: Converts a value to its stored form, or raises ValueError with the requirement.
        search: The lower and upper bound for tuning, or None if the setting is not tuned.
        choices: The valid values of a categorical setting.
        needs: The condition on the data under which the setting is tuned.
    """

    default: object
    meaning: str
    check: Callable[[Any], object]
    search: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    needs: TuningCondition = ALWAYS
    name: str = field(init=False, default="")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type) -> object:
        return self if model is None else model.configuration.given.get(self.name)

    def __set__(self, model: object, value: object) -> NoReturn:
        raise FrozenInstanceError(f"Settings are frozen. Make another model: with_settings({self.name}=...).")

    @property
    def description(self) -> str:
        """`meaning`, followed by any choices."""
        return f"{self.meaning}: {', '.join(self.choices)}" if self.choices else self.meaning

    def validate(self, value: object, model_name: str) -> object:
        """Return `value` in its stored form, or raise a SettingError that starts with `model_name`."""
        try:
            return self.check(value)
        except UserError:
            raise
        except ValueError as requirement:
            raise SettingError(f"{model_name}: {self.name} must be {requirement}, not {value!r}.") from None


def declare_number(
    default: float,
    meaning: str,
    low: float = -1e6,
    high: float = 1e6,
    search: tuple[float, float] | None = None,
    needs: TuningCondition = ALWAYS,
) -> Any:
    """Declare a number from `low` to `high`, which is tuned within `search` if the data meet `needs`."""

    def check(value: float) -> float:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and (low <= value <= high or value == default)):
            raise ValueError(f"a number from {low:g} to {high:g}")
        return float(value)

    return Setting(float(default), meaning, check, search, needs=needs)


def declare_choice(meaning: str, *choices: str) -> Any:
    """Declare a categorical setting. The first of `choices` is the default."""

    def check(value: object) -> str:
        if str(value) not in choices:
            raise ValueError(" or ".join(choices))
        return str(value)

    return Setting(choices[0], meaning, check, choices=choices)


def declare_boolean(default: bool, meaning: str) -> Any:
    """Declare a setting that is true or false."""

    def check(value: object) -> bool:
        if not isinstance(value, (bool, np.bool_)):
            raise ValueError("true or false")
        return bool(value)

    return Setting(default, meaning, check)


class FrozenMapping(dict[Any, Any]):
    """The immutable value of a mapping setting."""

    def _reject_mutation(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("Settings are frozen. Make another model.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _reject_mutation

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return FrozenMapping, (dict(self),)


def declare_mapping(
    meaning: str, example: str, key: Callable[[Any], object], value: Callable[[Any], object]
) -> Any:
    """Declare a mapping, empty by default. `key` and `value` convert its entries; errors show `example`."""

    def check(mapping: Mapping[object, object]) -> FrozenMapping:
        try:
            return FrozenMapping({key(name): value(entry) for name, entry in mapping.items()})
        except (AttributeError, TypeError, ValueError, OverflowError):
            raise ValueError(f"a mapping such as {example}") from None

    return Setting(FrozenMapping(), meaning, check)


def declare_names(meaning: str) -> Any:
    """Declare column names, given as a list or as one string such as `travel+altitude`."""

    def check(value: object) -> tuple[str, ...]:
        names = value.split("+") if isinstance(value, str) else value
        if not isinstance(names, Collection) or not all(isinstance(name, str) and name for name in names):
            raise ValueError("a list of column names")
        return tuple(dict.fromkeys(map(str, names)))

    return Setting((), meaning, check)


def declare_setting(default: object, meaning: str, check: Callable[[Any], object]) -> Any:
    """Declare a setting of any other type. The parameters are as for `Setting`."""
    return Setting(default, meaning, check)


def parse_finite_number(value: float | str) -> float:
    """Convert `value` to a float. Raise ValueError unless its magnitude is below 1e9."""
    if not abs(float(value)) < 1e9:
        raise ValueError(value)
    return float(value)


def parse_team_values(values: Mapping[str, float]) -> FrozenMapping:
    """Convert `values` to a finite number for each team name."""
    return FrozenMapping({str(team): parse_finite_number(value) for team, value in values.items()})


def format_setting_value(value: object, digits: int = 12) -> str:
    """Return `value` as it is written in a model specification, with `digits` significant digits."""
    if isinstance(value, float):
        return f"{value:.{digits}g}" if math.isfinite(value) else "none"
    if isinstance(value, tuple):
        return "+".join(item if isinstance(item, str) else _format_member(item) for item in value)
    if isinstance(value, Mapping):
        return "..." if value else "none"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _format_member(model: object) -> str:
    """Return the specification of an ensemble member, in parentheses if it has settings."""
    spec = get_model_spec(model)
    return spec if spec == get_model_name(model) else f"({spec})"
