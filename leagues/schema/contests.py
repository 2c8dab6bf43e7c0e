"""The schema of the contest table: a row per entrant and event. An event's or side's rows are adjacent."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, DayArray, IntArray
from leagues.schema.columns import Column, Known

CONTEST_SPORT = "contests"
STATUSES = ("finished", "did_not_finish", "non_runner", "scheduled")
STATISTICS = ("behind", "kills", "deaths", "points")
COLUMNS: dict[str, Column] = {
    "date": Column("date", Known.BEFORE),
    **{name: Column("text", Known.BEFORE) for name in ("event", "entrant", "team")},
    "rank": Column("number", Known.AFTER),
    "status": Column("text", Known.AFTER),
    **{name: Column("text", Known.BEFORE) for name in ("sport", "league", "role", "mode", "squad")},
    **{name: Column("number", Known.BEFORE) for name in ("season", "side", "start", "carried")},
    "time": Column("time", Known.BEFORE),
    "odds": Column("price", Known.AT_START, "odds"),
    "weight": Column("number", Known.AFTER),
    "quit": Column("flag", Known.AFTER),
    **{name: Column("number", Known.AFTER, "stats") for name in STATISTICS},
}
"""`side` numbers the sides from the top of the table. `weight` is the fraction of the event played."""
MAX_SIDES = 100_000


class ContestLayout(NamedTuple):
    """The grouping of a contest table's rows, as offsets in compressed sparse row (CSR) style.

    Attributes:
        sides: The first row of each side, followed by the row count.
        events: The first side of each event, followed by the side count.
    """

    sides: IntArray
    events: IntArray

    @property
    def side_start_rows(self) -> IntArray:
        """The first row of each side."""
        return self.sides[:-1]

    @property
    def sizes(self) -> IntArray:
        """The number of sides in each event."""
        return np.diff(self.events)

    @property
    def event_of_side(self) -> IntArray:
        """The event index of each side."""
        return np.repeat(np.arange(len(self.events) - 1), self.sizes)


def is_contests(table: object) -> bool:
    """Test whether a table has a row per entrant, as opposed to a row per match.

    Args:
        table: Any object.

    Returns:
        True for a DataFrame with a column `entrant` and no column `home`.
    """
    return isinstance(table, pd.DataFrame) and "entrant" in table and "home" not in table


def find_run_starts(values: IntArray | DayArray | pd.api.extensions.ExtensionArray) -> BoolArray:
    """Return the mask of the elements that begin a run of equal `values`."""
    return np.append(True, np.asarray(values[1:] != values[:-1]))[: len(values)]


def compute_contest_layout(table: pd.DataFrame) -> ContestLayout:
    """Return the offsets at which the sides and the events of `table` begin."""
    is_event_start = find_run_starts(table["event"].array) | find_run_starts(table["date"].to_numpy())
    side_starts = np.flatnonzero(is_event_start | find_run_starts(table["side"].to_numpy()))
    return ContestLayout(
        np.append(side_starts, len(table)),
        np.append(np.flatnonzero(is_event_start[side_starts]), len(side_starts)),
    )


def drop_non_runners(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` without the entrants withdrawn before the start, who are neither forecast nor rated."""
    is_non_runner = (
        (table["status"] == "non_runner").to_numpy() if "status" in table else np.zeros(len(table), bool)
    )
    return table[~is_non_runner].reset_index(drop=True) if is_non_runner.any() else table


def is_contest_table(table: pd.DataFrame) -> bool:
    """Return whether `table` has the columns, dtypes and row order of a contest table."""
    kinds = {"date": "M", "side": "i", "season": "i"} | ({"rank": "f"} if "rank" in table else {})
    return (
        all(name in table for name in ("event", "team", "sport", "league", *kinds))
        and all(table[name].dtype.kind == kind for name, kind in kinds.items())
        and table["date"].is_monotonic_increasing
        and table["side"].is_monotonic_increasing
    )
