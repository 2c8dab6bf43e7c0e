"""Coercion of a caller's DataFrame to a match table or a contest table, unless it already conforms."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from leagues.diagnostics import format_diagnostic
from leagues.errors import DataError, UserError
from leagues.loaders.files import build_read_options, read
from leagues.merging.matches import build_match_table
from leagues.providers import read_frame
from leagues.schema import contests, matches
from leagues.schema.declarations import copy_declarations

_CONTESTS_MESSAGE = "This takes matches of two sides, and these are contests of many entrants."


@contextmanager
def _refer_to_read() -> Iterator[None]:
    """Say where a suggested argument goes, since the function that got the DataFrame does not take it."""
    try:
        yield
    except DataError as error:
        names_argument = format_diagnostic(error, lambda _: "") != str(error)
        if not names_argument:
            raise
        raise DataError(error, " Pass that to leagues.read, and use the table that it returns.") from None


def as_matches(frame: pd.DataFrame, sport: str | None = None) -> pd.DataFrame:
    """Coerce a DataFrame to a match table.

    Args:
        frame: Matches in any layout that `read` accepts.
        sport: The sport, if it cannot be inferred from `frame`.

    Returns:
        `frame` itself if it conforms, or else the parsed table.

    Raises:
        UserError: `frame` holds contests, or cannot be read.
    """
    if matches.is_match_table(frame):
        return frame
    if not contests.is_contests(frame):
        table = _read_preserving_rows(frame, sport) if frame.empty else _read_sorted(frame, sport)
        frame = copy_declarations(table, frame)
    if contests.is_contests(frame):
        raise UserError(_CONTESTS_MESSAGE)
    return frame


def as_table(frame: pd.DataFrame) -> pd.DataFrame:
    """Coerce a DataFrame to a match table or, if it has a row per entrant, to a contest table.

    Args:
        frame: Matches or contests in any layout that `read` accepts.

    Returns:
        `frame` itself if it conforms, or else the parsed table.

    Raises:
        UserError: `frame` cannot be read.
    """
    if contests.is_contests(frame):
        return frame if contests.is_contest_table(frame) else _read_sorted(frame)
    may_be_contests = isinstance(frame, pd.DataFrame) and "home" not in frame
    return _read_sorted(frame) if may_be_contests and not frame.empty else as_matches(frame)


def as_fixtures(frame: pd.DataFrame, sport: str | None = None) -> pd.DataFrame:
    """Give a DataFrame the columns of a match table, without sorting, merging or dropping its rows.

    Args:
        frame: Fixtures in any layout that `read` accepts.
        sport: The sport, if it cannot be inferred from `frame`.

    Returns:
        `frame` itself if it conforms, or else a table with the same rows.

    Raises:
        UserError: `frame` holds contests, or a row names no teams.
    """
    return (
        frame
        if matches.is_fixture_table(frame)
        else copy_declarations(_read_preserving_rows(frame, sport), frame)
    )


@_refer_to_read()
def _read_sorted(frame: pd.DataFrame, sport: str | None = None) -> pd.DataFrame:
    return read(frame, sport=sport)


@_refer_to_read()
def _read_preserving_rows(frame: pd.DataFrame, sport: str | None) -> pd.DataFrame:
    options = build_read_options(sport, None, None)
    batch = read_frame(frame, options)
    if batch.has_contests:
        raise UserError(_CONTESTS_MESSAGE)
    table = build_match_table([batch], {}, options.notes, as_given=True)
    if len(table) != len(frame):
        raise DataError("DataFrame: a row names no teams. Drop it.")
    return table
