"""The metadata of a match table. Only this module knows that they are stored in `DataFrame.attrs`.

pandas carries `attrs` through slicing, copying and Parquet, so the values must be JSON types. The field names
are the stored keys, and users' Parquet files depend on them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class TableMetadata:
    """What is known about a match table besides its cells.

    Attributes:
        known_before: The user's columns that are declared as known before each match (covariates).
        statistics: The user's columns that are declared as post-match statistics.
        providers: For each provider of the table, whether it supplied odds.
        aliases: The user's mapping from other spellings to team names.
        downloads: For each downloaded league, the record that the freshness check reads.
        allow_stale: Whether the caller accepts outdated downloads.
        forecast_as_of: The ISO date on which these fixtures are forecast, which bounds the forecast horizon.
    """

    known_before: Sequence[str] = ()
    statistics: Sequence[str] = ()
    providers: Mapping[str, bool] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    downloads: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    allow_stale: bool = False
    forecast_as_of: str | None = None


_KEYS = frozenset(entry.name for entry in fields(TableMetadata))


def get_metadata(table: pd.DataFrame) -> TableMetadata:
    """Return the metadata of `table`, with defaults for what it lacks."""
    return TableMetadata(**{key: value for key, value in table.attrs.items() if key in _KEYS})


def with_metadata(table: pd.DataFrame, **changes: Any) -> pd.DataFrame:
    """Return a shallow copy of `table` with these fields of `TableMetadata` changed.

    Empty values are removed, because pandas deep-copies `attrs` in every operation.
    """
    table = table.copy(deep=False)
    table.attrs = {key: value for key, value in (table.attrs | changes).items() if value or key not in _KEYS}
    return table
