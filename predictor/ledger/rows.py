"""Helpers that read and write the rows of a ledger."""

import sqlite3
from collections.abc import Sequence
from typing import Any

import pandas as pd

Row = dict[str, Any]
FINAL_STATUSES = ("played", "awarded")
"""The statuses that no later source can revoke."""
OPPOSITE_SIDES = {"home": "away", "away": "home"}
_MATCHES_QUERY = """
SELECT l.*,
    (SELECT json_extract(details, '$.start_utc') FROM forecasts WHERE match = l.key
        AND details LIKE '%"start_utc"%' AND json_valid(details) ORDER BY id DESC) AS start_utc,
    (SELECT group_concat(DISTINCT date) FROM updates WHERE match = l.key AND date != l.date) AS former_dates,
    count(*) OVER (PARTITION BY home, away, date) AS same_day_count
FROM latest l WHERE sport = coalesce(?, sport) ORDER BY key
"""


def read_matches(db: sqlite3.Connection, sport: str | None = None) -> list[Row]:
    """Return the latest state of each match of `sport` (default: all), with its forecasts' `start_utc`."""
    return [dict(row) for row in db.execute(_MATCHES_QUERY, [sport])]


def insert_row(db: sqlite3.Connection, table: str, values: Row) -> int:
    """Insert `values` into `table`, and return the new row's id."""
    placeholders = ", ".join("?" * len(values))
    statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({placeholders})"
    return db.execute(statement, [*values.values()]).lastrowid or 0


def read_frame(db: sqlite3.Connection, query: str, parameters: Sequence[object] = ()) -> pd.DataFrame:
    """Return the result of `query` as a DataFrame."""
    cursor = db.execute(query, parameters)
    return pd.DataFrame(list(map(tuple, cursor)), columns=[column[0] for column in cursor.description])


def to_records(table: pd.DataFrame) -> list[Row]:
    """Return the rows of `table` as values that SQLite accepts, with None for missing values."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def orient_selection(selection: str, swapped: bool) -> str:
    """Return `selection`, with "home" and "away" exchanged if `swapped`."""
    return OPPOSITE_SIDES.get(selection, selection) if swapped else selection
