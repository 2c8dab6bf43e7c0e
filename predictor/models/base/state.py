"""The fitted state of a model, as plain data."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, TypeVar

import pandas as pd

from leagues.arrays import IntArray
from leagues.sports import Sport
from leagues.teams import get_team_key
from predictor.models.base.settings import SettingValues
from predictor.models.kernels.encoding import LabelEncoder
from predictor.models.kernels.records import Record, Records

R = TypeVar("R", bound=Record)


@dataclass
class ModelState:
    """Everything that a model has learned.

    Attributes:
        sport: The sport of the training data. It is `generic` for contests.
        settings: The resolved hyperparameters, so that a saved model is independent of later presets.
        first_day: The day of the first result learned, in days since 1970.
        last_day: The day of the last result learned.
        encoders: The label encoders of teams, leagues and other entities.
        arrays: Mostly record arrays, with one record for each label of the encoder with the same key.
        members: The fitted members of an ensemble.
        has_horizon_reversion: False for a model saved by a release without it, to preserve its forecasts.
        live: The `LiveLoop` that `predict_one` and `learn_one` have bound to `arrays`. Copies omit it.
    """

    sport: Sport
    settings: SettingValues
    first_day: int | None = None
    last_day: int | None = None
    encoders: dict[str, LabelEncoder] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)
    members: list[Any] = field(default_factory=list)
    has_horizon_reversion: bool = True
    live: Any = field(default=None, init=False, repr=False, compare=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"live": None}

    def get_encoder(self, name: str) -> LabelEncoder:
        """Return the label encoder `name`, which starts empty."""
        return self.encoders.setdefault(name, LabelEncoder())

    def find_team_indices(self, names: pd.Series) -> IntArray:
        """Return the index of each of the team `names`. A new team gets an unused index, and is not added."""
        get_key = partial(get_team_key, sport=self.sport.name)
        return self.get_encoder("teams").copy().encode([names], get_key)[0]

    def copy_shallow(self) -> Self:
        """Return a copy that shares the arrays. Adding labels or replacing arrays affects only the copy."""
        encoders = {name: encoder.copy() for name, encoder in self.encoders.items()}
        return replace(self, encoders=encoders, arrays=dict(self.arrays))


def resize_records(state: ModelState, name: str, record: type[Record], size: int | None = None) -> int:
    """Grow the array `name` with default records to `size`, or else to the length of its encoder.

    Returns:
        The previous length, which is the index of the first new record.
    """
    previous = state.arrays.get(name)
    size = len(state.get_encoder(name)) if size is None else size
    if previous is None or len(previous) < size:
        state.arrays[name] = record.create_array(size)
        if previous is not None:
            state.arrays[name][: len(previous)] = previous
    return 0 if previous is None else len(previous)


def check_records(state: ModelState, name: str, record: type[R], size: int | None = None) -> Records[R]:
    """Migrate the loaded array `name` to the current layout of `record`, and return it.

    Raises:
        ValueError: Its fields do not match, or `size` is given and is not its length.
    """
    records = record.migrate_array(state.arrays[name])
    if size not in (None, len(records)):
        raise ValueError(f"its array {name!r} has {len(records)} records, expected {size}")
    state.arrays[name] = records
    return records


def check_codes(codes: IntArray, size: int | IntArray, lowest: int = 0) -> None:
    """Raise ValueError unless `lowest <= codes < size` for all the loaded `codes`."""
    if ((codes < lowest) | (codes >= size)).any():
        raise ValueError("it has a record index that is out of range")
