"""The protocol that the backtester requires of a model, and the cloning and labelling of models."""

import copy
from collections.abc import Iterable, Mapping
from itertools import chain, count
from typing import Protocol, TypeVar, runtime_checkable

import pandas as pd

from backtests.tasks.base import ForecastError as ForecastError
from backtests.tasks.matches import PROBABILITY_COLUMNS as PROBABILITY_COLUMNS
from backtests.tasks.matches import validate_match_forecasts as validate_match_forecasts
from backtests.walk_forward.capabilities import (
    SupportsClone,
    SupportsContests,
    get_model_name,
    get_model_spec,
)
from leagues import is_contests

MARKET_COLUMNS = ["market_home", "market_draw", "market_away"]


@runtime_checkable
class Forecaster(Protocol):
    """The two methods that every model must have."""

    def update(self, matches: pd.DataFrame) -> object:
        """Learn from played `matches`, which come in date order."""

    def predict(self, fixtures: pd.DataFrame) -> object:
        """Return a row for each of `fixtures`: a DataFrame with p_home, p_draw and p_away, or an array."""


Models = Forecaster | Iterable[Forecaster] | Mapping[str, Forecaster]
_Model = TypeVar("_Model", bound=Forecaster)


def clone_model(model: _Model) -> _Model:
    """Return `model.fresh()` or, if it has no such method, a deep copy that keeps any fitted state."""
    if isinstance(model, type) or not isinstance(model, Forecaster):
        raise ForecastError(
            f"{model!r} is not a model: pass an object with update(matches) and predict(fixtures)."
        )
    return model.fresh() if isinstance(model, SupportsClone) else copy.deepcopy(model)


def clone_for_contests(model: Forecaster) -> Forecaster:
    """Return the contest variant of `model` if it has one, or else a clone."""
    model = clone_model(model)
    return model.for_contests() if isinstance(model, SupportsContests) else model


def select_variant(model: Forecaster, table: pd.DataFrame) -> Forecaster:
    """Return `model` for a `table` of matches, or its contest variant for one of contests."""
    return clone_for_contests(model) if is_contests(table) else model


def has_fast_path(model: object) -> bool:
    """Return whether `model.walk_forward` can replace calls to `predict` and `update`.

    A subclass that overrides `update` or `predict` must not inherit a path that bypasses them.
    """
    for ancestor in type(model).__mro__:
        if vars(ancestor).keys() & {"walk_forward", "update", "predict"}:
            return "walk_forward" in vars(ancestor)
    return False


def label_models(models: Models) -> dict[str, Forecaster]:
    """Give one model, several or a mapping of them unique labels. Equal names are replaced by specs."""
    if isinstance(models, Mapping):
        pairs = [(str(name), model) for name, model in models.items()]
    else:
        model_list = (
            list(models) if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        )
        names = list(map(get_model_name, model_list))
        pairs = [
            (get_model_spec(model) if names.count(name) > 1 else name, model)
            for name, model in zip(names, model_list, strict=True)
        ]
    labelled: dict[str, Forecaster] = {}
    for name, model in pairs:
        candidates = chain([name], (f"{name} {number}" for number in count(2)))
        labelled[next(label for label in candidates if label not in (*labelled, "market"))] = model
    return labelled
