"""Duplicates within one source: a file appended to itself, or a match under its old and its new date."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray
from leagues.io.sheet import Batch
from leagues.matching.provenance import log_rows
from leagues.read_log import ReadLog
from leagues.schema.columns import SIDES
from leagues.sports import Sport

_MIN_DUPLICATE_COUNT = 3
_MAX_FULL_SCAN_ROWS = 100_000
"""For speed, a larger source is scanned only if the rows of its first day are all duplicated."""
_ROUND_KEY = ["_source", "league", "season", "round"]


def drop_duplicate_rows(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, notes: ReadLog
) -> pd.DataFrame:
    """Return `table`, the `batches` stacked, without the rows that repeat another row of their source."""
    is_copy = np.zeros(len(table), bool)
    bounds = np.searchsorted(table["_source"], np.arange(len(batches) + 1))
    for batch, start, stop in zip(batches, bounds, bounds[1:], strict=False):
        if batch.repeats:  # In other sources, identical rows are merged anyway.
            is_copy[start:stop] = _find_copies(table.iloc[start:stop], batches, notes)
    table = drop_rows("rows dropped, since the file has every match twice", table, is_copy, batches, notes)
    if "round" not in table or sport.plays_series:
        return table
    is_superseded = _find_superseded_dates(table)
    return drop_rows(
        "matches listed under two dates, kept at the later", table, is_superseded, batches, notes
    )


def drop_rows(
    category: str, table: pd.DataFrame, row_mask: BoolArray, batches: Sequence[Batch], notes: ReadLog
) -> pd.DataFrame:
    """Return `table` without the rows `row_mask`, which are logged under `category`."""
    log_rows(category, table[row_mask], batches, notes)
    return table[~row_mask].reset_index(drop=True) if row_mask.any() else table


def _find_copies(rows: pd.DataFrame, batches: Sequence[Batch], notes: ReadLog) -> BoolArray:
    """Return a mask of the copies in a source that has every row twice. Partial repeats are only logged."""
    no_rows = np.zeros(len(rows), bool)
    if len(rows) > _MAX_FULL_SCAN_ROWS and not _has_every_row_twice(
        rows[rows["date"] == rows["date"].iat[0]]
    ):
        return no_rows
    is_copy = rows.drop(columns="_row").duplicated().to_numpy()
    if is_copy.sum() >= _MIN_DUPLICATE_COUNT and _has_every_row_twice(rows):
        return is_copy
    # In games and votes a pair may meet twice a day, but then not always with the same result.
    if is_copy.any() and not rows[~is_copy].duplicated(["date", *SIDES]).any():
        log_rows("rows that repeat another, kept as further matches", rows[is_copy], batches, notes)
    return no_rows


def _has_every_row_twice(rows: pd.DataFrame) -> bool:
    cells = rows.drop(columns="_row")
    return bool(2 * cells.duplicated().sum() == len(cells) and cells.duplicated(keep=False).all())


def _find_superseded_dates(table: pd.DataFrame) -> BoolArray:
    """Return a mask of the earlier rows of matches that a round lists twice, if teams play once a round."""
    is_superseded = np.zeros(len(table), bool)
    numbered_rounds = [name for name in table["round"].cat.categories if str(name).isdigit()]
    fixture_key = [*_ROUND_KEY, *SIDES]
    values = ["date", "home_score", "away_score"]
    rows = table[fixture_key + values].assign(league=table["league"].cat.codes).reset_index(drop=True)
    rows = rows[(table["round"].isin(numbered_rounds) & ~table["playoff"]).to_numpy()]
    repeated = rows[rows.duplicated(fixture_key, keep=False)].sort_values("date", kind="stable")
    if repeated.empty:
        return is_superseded
    latest = repeated.groupby(fixture_key, observed=True)[values].transform("last", skipna=False)
    same_score = (repeated[values[1:]] == latest[values[1:]]).all(axis=1)
    # The result stays at the later date, by which it was certainly known.
    earlier = repeated.index[
        (repeated["date"] < latest["date"]) & (same_score | repeated["home_score"].isna())
    ]
    for _, season in rows.groupby(_ROUND_KEY[:-1]):
        candidates = season.index.intersection(earlier)
        if 0 < len(candidates) <= 0.25 * len(season):
            appearances = season.drop(candidates).melt("round", list(SIDES))
            is_superseded[candidates] = appearances.duplicated(["round", "value"]).mean() < 0.05
    return is_superseded
