"""The interface through which the walk-forward loop, tuning and the contract checks read a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import pandas as pd

from leagues.arrays import BoolArray, FloatArray
from leagues.errors import UserError


class ForecastError(UserError):
    """A model violates the forecaster protocol."""


class Targets(NamedTuple):
    """The training targets for tuning.

    Attributes:
        is_scorable: For each event, whether it can be scored.
        observed: For each forecast, the indicator of each outcome. A dead heat gives fractions.
        market: The market's probabilities in the same shape, or NaN where it has none for these outcomes.
        to_scored_form: Converts a model's probabilities to that shape.
    """

    is_scorable: BoolArray
    observed: FloatArray
    market: FloatArray
    to_scored_form: Callable[[FloatArray], FloatArray]


class Task(ABC):
    """A table as a sequence of events in date order.

    A match is one event, one row and one forecast, which is the default here. A contest is one event, with
    a row for each entrant and a forecast for each side.
    """

    unit: ClassVar[str]
    """The plural noun for its events, in messages."""
    result_location: ClassVar[str]
    """The columns that hold the results, in messages."""
    probability_columns: ClassVar[list[str]]
    """The columns that a model must forecast."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    @property
    def events(self) -> pd.DataFrame:
        """A row for each event."""
        return self.table

    def get_row_offset(self, event_index: int) -> int:
        """Return the index of an event's first row in the table."""
        return event_index

    def get_forecast_offset(self, event_index: int) -> int:
        """Return the index of an event's first forecast."""
        return event_index

    def to_row_mask(self, event_mask: BoolArray) -> BoolArray:
        """Expand a mask of events to their rows."""
        return event_mask

    def to_forecast_mask(self, event_mask: BoolArray) -> BoolArray:
        """Expand a mask of events to their forecasts."""
        return event_mask

    def truncate(self, event_count: int) -> Self:
        """Return the task for the first `event_count` events."""
        row_count = self.get_row_offset(event_count)
        return self if row_count == len(self.table) else type(self)(self.table.iloc[:row_count])

    @abstractmethod
    def validate_forecasts(self, output: object, label: str) -> pd.DataFrame:
        """Convert the `output` of the model `label` to a table.

        Raises:
            ForecastError: It is not a valid forecast of each event, and so could score too well.
        """

    @abstractmethod
    def get_targets(self) -> Targets:
        """Return the observed outcomes and the market's probabilities."""

    @abstractmethod
    def perturb_results(self, row_mask: BoolArray) -> pd.DataFrame:
        """Return the table with other results, statistics and odds in `row_mask`, to detect look-ahead."""

    @abstractmethod
    def with_unseen_names(self) -> pd.DataFrame:
        """Return the table with team names that no model has seen."""
