"""The provenance of stacked batches: the columns `_source` (batch index) and `_row` (row of its file)."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leagues.io.sheet import Batch, SourcePriority
from leagues.read_log import ReadLog

_ODDS_COLUMN = re.compile(r"(^|_)odds_|_line$")


def log_rows(category: str, rows: pd.DataFrame, batches: Sequence[Batch], notes: ReadLog) -> None:
    """Add the file and row number of each of the `rows` to `notes`, under `category`."""
    for source, row_numbers in rows.groupby("_source")["_row"]:
        notes.add_rows(category, batches[source].name, row_numbers.to_numpy())


def format_origin(row: pd.Series, batches: Sequence[Batch]) -> str:
    """Return the file and row number of `row`, as in "E0.csv, row 12"."""
    return f"{batches[row['_source']].name}, row {row['_row']}"


def map_sources(
    table: pd.DataFrame, batches: Sequence[Batch], function: Callable[[Batch], object]
) -> NDArray[Any]:
    """Return `function` of the batch that each row of `table` came from."""
    return np.array([function(batch) for batch in batches])[table["_source"]]


def get_priority(batch: Batch) -> SourcePriority:
    """Return the precedence of the scores and dates of `batch` where sources conflict."""
    if batch.priority is not None:
        return batch.priority
    if "odds_home" in batch.columns:
        return SourcePriority.ODDS
    return SourcePriority.STATISTICS if "home_xg" in batch.columns else SourcePriority.RESULTS


def is_odds_feed(batch: Batch) -> bool:
    """Return whether `batch` is a snapshot of a live odds feed."""
    return batch.from_provider and "priced_at" in batch.columns


def summarize_providers(batches: Sequence[Batch]) -> dict[str, bool]:
    """Return, by provider name, whether it supplied odds. User files have the name "", and alone give {}."""
    has_odds = dict.fromkeys((batch.provider for batch in batches), False)
    for batch in batches:
        odds = [column for name, column in batch.columns.items() if _ODDS_COLUMN.search(name)]
        has_odds[batch.provider] |= any(not np.all(pd.isna(column)) for column in odds)
    return has_odds if any(has_odds) else {}
