"""Queries on a match table: whether it fits the schema, which matches were played, and their outcomes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, IntArray
from leagues.errors import UserError
from leagues.schema import contests
from leagues.schema.columns import COLUMNS, CORE, Known


def is_played(matches: pd.DataFrame) -> BoolArray:
    """Find the matches that were played to completion. Only these train or score a model.

    Args:
        matches: A match table or a contest table.

    Returns:
        A boolean mask with an element per row.
    """
    if contests.is_contests(matches):
        return matches["rank"].notna().to_numpy() if "rank" in matches else np.zeros(len(matches), bool)
    scores = matches["home_score"].to_numpy()
    has_score = ~np.isnan(scores) if scores.dtype == float else pd.notna(scores)
    played = np.asarray(matches["status"].array == "played", dtype=bool)
    if np.array_equal(has_score, played):
        return played
    # A user may fill in a fixture's scores and leave its status as it was.
    return has_score & (played | (matches["status"] == "scheduled").to_numpy())


def outcomes(matches: pd.DataFrame) -> IntArray:
    """Encode the result of each match.

    Args:
        matches: A match table.

    Returns:
        0 for a home win, 1 for a draw, 2 for an away win, and -1 if the match was not played to completion.
    """
    home, away = matches["home_score"].to_numpy(), matches["away_score"].to_numpy()
    indices = (home <= away).astype(np.int8) + (home < away)
    indices[~is_played(matches)] = -1
    return indices


def is_match_table(frame: pd.DataFrame) -> bool:
    """Return whether `frame` has the columns, dtypes, date order and valid scores of a match table."""
    if not _has_columns(frame, CORE):
        return False
    timestamps = frame["date"].to_numpy().view(np.int64)  # NaT is the lowest value, so it can only be first.
    if (timestamps[1:] < timestamps[:-1]).any() or (len(frame) and pd.isna(frame["date"].iat[0])):
        return False
    home, away = frame["home_score"].to_numpy(), frame["away_score"].to_numpy()
    for scores in (home, away):
        if np.fmin.reduce(scores, initial=0) < 0 or np.fmax.reduce(scores, initial=0) == np.inf:
            return False
    return np.array_equal(np.isnan(home), np.isnan(away))


def is_fixture_table(frame: pd.DataFrame) -> bool:
    """Return whether `frame` has, with the right dtypes, the core columns that are known before a match."""
    names = [name for name in CORE if CORE[name].known is Known.BEFORE]
    return _has_columns(frame, names) and not frame["date"].hasnans


def _has_columns(frame: pd.DataFrame, names: Iterable[str]) -> bool:
    if not isinstance(frame, pd.DataFrame):
        raise UserError(
            f"Matches come as a DataFrame, not {type(frame).__name__}. Use leagues.read or leagues.load."
        )
    dtypes = frame.dtypes.to_dict()
    dtype_kinds = {"date": "M", "number": "fi", "price": "f", "flag": "b"}
    for name, dtype in dtypes.items():
        kinds = dtype_kinds.get(COLUMNS[name].kind) if name in COLUMNS else None
        if kinds and not (isinstance(dtype, np.dtype) and dtype.kind in kinds):
            return False
    return all(name in dtypes for name in names) and dtypes["season"].kind == "i"
