"""A contest table as integer-coded arrays. An event has sides, and a side has one row per entrant."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.errors import DataError
from leagues.schema.contests import ContestLayout
from predictor.models.kernels.encoding import LabelEncoder, get_optional_column, to_readonly_array

ROLE_SEPARATOR = "\x1f"
"""Joins an entrant's name to its role in the encoder, because a jockey and a trainer may share a name."""


class EncodedContests(NamedTuple):
    event_starts: IntArray
    """The first side of each event, followed by the number of sides."""
    side_starts: IntArray
    """The first row of each side, followed by the number of rows."""
    day: IntArray
    """Per event: days since 1970."""
    ranked_count: IntArray
    """Per event: the number of sides with a rank, or 0 if that is less than two."""
    rank: FloatArray
    """Per side: the finishing rank, or NaN for a side that is not learned from."""
    finishing_order: IntArray
    """Each event's side indices, sorted by rank, with unranked sides last."""
    entrant: IntArray
    """Per row: the index of the entrant."""
    weight: FloatArray
    """Per row: the fraction of the event that the entrant played (TrueSkill's partial play)."""
    role: IntArray
    """Per row: 0 for the first role or none, 1 for the second, and 2 for any other."""

    @property
    def max_side_count(self) -> int:
        """The number of sides in the largest event, which is the size of a kernel's workspace."""
        return int(np.diff(self.event_starts).max(initial=0))


def encode_roles(names: pd.Series, roles: LabelEncoder) -> IntArray:
    """Return the role `names` coded as in `EncodedContests.role`. New names are added to `roles`."""
    return roles.encode([names], str.casefold)[0].clip(0, 2)


def encode_contests(
    table: pd.DataFrame,
    layout: ContestLayout,
    entrants: LabelEncoder,
    roles: LabelEncoder,
    *,
    ignore_non_finishers: bool,
) -> EncodedContests:
    """Encode a contest table for the kernels.

    Args:
        table: One row per entrant of each event.
        layout: The boundaries of its sides and events.
        entrants: The encoder of entrants, to which new names are added.
        roles: The encoder of roles, to which new names are added.
        ignore_non_finishers: Whether a side that did not finish is treated as unranked.

    Raises:
        DataError: A row has no entrant.
    """
    names = table["entrant"].astype("str")
    role = np.zeros(len(table), np.int64)
    if "role" in table:
        role[:] = encode_roles(table["role"], roles)
        names = names.where(table["role"].isna(), names + ROLE_SEPARATOR + table["role"].astype("str"))
    (entrant,) = entrants.encode([names], str.casefold)
    if len(table) and entrant.min() < 0:
        raise DataError(f"DataFrame, row {entrant.argmin() + 1}: the entrant is missing.")
    rank = get_optional_column(table, "rank")[layout.side_start_rows]
    if ignore_non_finishers and "status" in table:
        rank[(table["status"] == "did_not_finish").to_numpy()[layout.side_start_rows]] = np.nan
    ranked_count = np.bincount(layout.event_of_side, ~np.isnan(rank), len(layout.sizes))
    # One combined key is faster to sort than two.
    rank_span = np.nanmax(rank, initial=0) + 2
    sort_keys = layout.event_of_side * rank_span + np.nan_to_num(rank, nan=rank_span - 1)
    return EncodedContests(
        event_starts=to_readonly_array(layout.events, np.int64),
        side_starts=to_readonly_array(layout.sides, np.int64),
        day=to_readonly_array(to_day_numbers(table["date"])[layout.sides[layout.events[:-1]]], np.int64),
        ranked_count=to_readonly_array(np.where(ranked_count > 1, ranked_count, 0), np.int64),
        rank=to_readonly_array(rank),
        finishing_order=to_readonly_array(np.argsort(sort_keys, kind="stable"), np.int64),
        entrant=to_readonly_array(entrant, np.int64),
        weight=to_readonly_array(get_optional_column(table, "weight", 1.0).clip(1e-4)),
        role=to_readonly_array(role, np.int64),
    )
