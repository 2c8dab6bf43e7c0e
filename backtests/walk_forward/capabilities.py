"""The optional capabilities of a model. Callers test for one with `isinstance`.

That test is slow, so it does not belong in a per-match loop, and it does not see `__getattr__`.
"""

from collections.abc import Mapping
from typing import Any, Protocol, Self, runtime_checkable

import pandas as pd

from leagues.arrays import FloatArray, IntArray
from leagues.schema.columns import INPUTS
from leagues.schema.declarations import UserColumns
from leagues.schema.visibility import ReadsUserColumns


@runtime_checkable
class HasName(Protocol):
    @property
    def name(self) -> str:
        """The label of the model in tables and messages."""


@runtime_checkable
class HasSpec(Protocol):
    @property
    def spec(self) -> str:
        """The name followed by the parameters that the user set, as in `elo:k=24`."""


@runtime_checkable
class DeclaresInputs(Protocol):
    @property
    def learns_from(self) -> tuple[str, ...]:
        """The input levels that the model can learn from, of "results", "stats" and "odds"."""


@runtime_checkable
class SupportsInputsUsed(Protocol):
    def inputs_used(self, matches: pd.DataFrame) -> set[str]:
        """Return the input levels that the model learns from in `matches`."""


@runtime_checkable
class SupportsClone(Protocol):
    def fresh(self) -> Self:
        """Return an unfitted copy with the same parameters."""


@runtime_checkable
class SupportsFit(Protocol):
    def fit(self, matches: pd.DataFrame) -> object:
        """Discard the fitted state and learn from `matches`, which may include fixtures."""


@runtime_checkable
class SupportsContests(Protocol):
    def for_contests(self) -> Any:
        """Return the unfitted multi-competitor variant of the model."""


@runtime_checkable
class SupportsWalkForward(Protocol):
    def walk_forward(self, matches: pd.DataFrame, bounds: IntArray) -> object:
        """Forecast each period `bounds[i]:bounds[i + 1]` of `matches`, then learn from it."""


@runtime_checkable
class SupportsEncodedPrediction(Protocol):
    def prepare(self, matches: pd.DataFrame) -> Any:
        """Encode `matches` once, for `rehearse` and `sketch` to evaluate with many settings."""

    def rehearse(self, prepared: Any, bounds: IntArray) -> FloatArray:
        """Return the walk-forward probabilities of the encoded matches, from an unfitted state."""

    def sketch(self, prepared: Any, bounds: IntArray) -> FloatArray:
        """Return the same probabilities, or a faster approximation."""


@runtime_checkable
class SupportsRatingScale(Protocol):
    def rating_scale(self) -> tuple[float, float | None]:
        """Return a newcomer's rating, and the rating points per logit if those are fixed."""


@runtime_checkable
class SupportsSettings(Protocol):
    def with_settings(self, **settings: Any) -> Self:
        """Return an unfitted copy with `settings` changed."""


@runtime_checkable
class SupportsTuning(SupportsSettings, Protocol):
    def tunable(self, matches: pd.DataFrame) -> Mapping[str, tuple[float, float, float]]:
        """Return the lower bound, initial value and upper bound of each hyperparameter to fit."""


@runtime_checkable
class SupportsPresetDate(Protocol):
    def fitted_until(self, matches: pd.DataFrame) -> pd.Timestamp | None:
        """Return the last day of the data on which the preset for `matches` was fitted."""


@runtime_checkable
class SupportsRatings(Protocol):
    def ratings(self) -> pd.DataFrame:
        """Return the teams from best to worst."""


@runtime_checkable
class SupportsHistory(Protocol):
    def history(self, matches: pd.DataFrame) -> pd.DataFrame:
        """Return each team's rating after each of its `matches`."""


@runtime_checkable
class SupportsExplain(Protocol):
    def explain(self, fixtures: pd.DataFrame) -> pd.DataFrame:
        """Return the additive components of each fixture's expected margin."""


@runtime_checkable
class SupportsStarters(Protocol):
    def likely_starters(self) -> pd.DataFrame:
        """Return each team's possible starters with their probabilities."""


def get_model_name(model: object) -> str:
    """Return the `name` of `model`, or else the name of its class."""
    return str(model.name) if isinstance(model, HasName) else type(model).__name__


def get_model_spec(model: object) -> str:
    """Return the `spec` of `model`, or else its name."""
    return str(model.spec) if isinstance(model, HasSpec) else get_model_name(model)


def get_input_levels(model: object) -> tuple[str, ...]:
    """Return the input levels that `model` declares, or else all of them."""
    return model.learns_from if isinstance(model, DeclaresInputs) else INPUTS


def get_preset_date(model: object, matches: pd.DataFrame) -> pd.Timestamp | None:
    """Return the last day of the training data of the model's preset for `matches`, if it has one."""
    return model.fitted_until(matches) if isinstance(model, SupportsPresetDate) else None


def get_model_columns(model: object) -> UserColumns:
    """Return the user-defined columns that `model` reads."""
    return model.own_columns() if isinstance(model, ReadsUserColumns) else UserColumns()
