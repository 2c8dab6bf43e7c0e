"""Forecasts with their outcomes: the interface from which every evaluation table is computed."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from backtests.metrics.fingerprint import RunInputs
from backtests.metrics.uncertainty import BinarySample, assign_clusters
from leagues.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False, repr=False)
class ScoredForecasts(ABC):
    """Forecasts of several models. A `model` argument is a label in `by_model`, or "market"."""

    unit: ClassVar[str] = "matches"
    underdogs: ClassVar[str] = "underdogs"

    matches: pd.DataFrame
    """A row for each match or contest that was forecast."""
    by_model: Mapping[str, pd.DataFrame]
    """Each model's forecast columns, by label."""
    margin: str = "power"
    """The method that removes the overround."""
    remarks: list[str] = field(default_factory=list)
    """Notes on how the forecasts were made."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """The models and options that reproduce these forecasts."""
    learned_from_odds: Collection[str] = field(default=(), kw_only=True)
    """The models that are known to have learned from earlier matches' odds."""
    inputs: RunInputs | None = field(default=None, kw_only=True)
    """The inputs of the forecasts, including the matches before the scored ones."""

    @property
    @abstractmethod
    def forecasts(self) -> pd.DataFrame:
        """One row for each model and match, or side of a contest."""

    @cached_property
    def scored(self) -> BoolArray:
        """A mask of the rows of `matches` that are scored."""
        return np.ones(len(self.matches), bool)

    @property
    @abstractmethod
    def priced(self) -> BoolArray:
        """A mask of the rows of `matches` on which the models are compared with the market."""

    @abstractmethod
    def probabilities(self, model: str) -> FloatArray:
        """Return the probabilities of `model` as scored: conditional on no tie, in a two-way sport."""

    @abstractmethod
    def match_scores(self, model: str, *, priced: bool = False) -> dict[str, FloatArray]:
        """Return each scoring rule's values for `model` on the scored rows, or on the `priced` ones."""

    @abstractmethod
    def samples(self, model: str) -> dict[str, BinarySample]:
        """Return the forecasts of `model` as one binary sample for each outcome."""

    @abstractmethod
    def underdog_sample(self, model: str) -> BinarySample:
        """Return the forecasts of the sides to which `model` gave the lower win probability."""

    @abstractmethod
    def bias_samples(self, model: str) -> dict[str, BinarySample]:
        """Return the subgroups in which `model` is tested for bias."""

    def rating_history(self, model: str) -> pd.DataFrame:
        """Return the pre-match ratings of `model`, in the form for `plot_ratings`. It may be empty."""
        return pd.DataFrame()

    @property
    def models(self) -> list[str]:
        """The labels of the models."""
        return list(self.by_model)

    @property
    def judged(self) -> list[str]:
        """The labels that are evaluated: the models, and "market" if there are odds."""
        return [*self.models, "market"] if self.priced.any() else self.models

    @property
    def all_priced(self) -> bool:
        """Whether the market is scored on the same matches as the models, and in the same way."""
        return bool(np.array_equal(self.priced, self.scored))

    @cached_property
    def cluster(self) -> IntArray:
        """The cluster id of each row of `matches`, for cluster-robust standard errors: usually its week."""
        return assign_clusters(self.matches["date"])

    def losses(self, model: str, *, priced: bool = False) -> FloatArray:
        """Return the log loss of `model` on each scored row, or on each `priced` one."""
        return self.match_scores(model, priced=priced)["log_loss"]
