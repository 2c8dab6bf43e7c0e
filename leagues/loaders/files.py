"""Reading of files, directories and DataFrames into one match table or contest table."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from leagues import providers
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import DataError, NotMatchesError, UserError, require_choice
from leagues.io import dates, files
from leagues.io.sheet import Batch, Options, Sheet, normalize_header
from leagues.loaders.user_columns import read_with_user_columns
from leagues.merging import contests, matches
from leagues.schema.declarations import Names, as_names, declare
from leagues.sports import get_sport
from leagues.teams import Aliases, read_aliases

Source: TypeAlias = files.Source
_MAX_FRAGMENTED_COLUMNS = 90
"""From about 100 columns, as with many bookmakers, pandas warns of fragmentation unless it is copied."""


def read(
    *sources: Source | Iterable[Source],
    sport: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    aliases: Aliases | None = None,
    known_before: Names = (),
    statistics: Names = (),
) -> pd.DataFrame:
    """Read and merge sources into one table. The layout of each is inferred from its headers.

    Args:
        sources: Files, directories or DataFrames, or lists of them.
        sport: The sport, for sources from which it cannot be inferred.
        columns: The header of each field that is not recognised, as in `{"home": "Heim"}`.
        date_order: "dmy" or "mdy", for dates that fit both.
        aliases: A mapping from other spellings to team names, or the path of a file of them.
        known_before: Covariates of your own, as for `declare`.
        statistics: Post-match statistics of your own, as for `declare`.

    Returns:
        A match table, or a contest table if the sources have a row per entrant.

    Raises:
        DataError: A source cannot be read. The message names the file, the row and the cause.
    """
    user_columns = [*as_names(known_before), *as_names(statistics)]
    options = build_read_options(sport, columns, date_order)
    batches = [
        batch for source in flatten_sources(sources) for batch in read_batches(source, options, user_columns)
    ]
    return declare(merge_batches(batches, options, aliases), known_before, statistics)


def build_read_options(
    sport: str | None, columns: Mapping[str, str] | None, date_order: str | None
) -> Options:
    """Validate these arguments of `read`, and return them with an empty log."""
    if date_order is not None:
        require_choice("date order", date_order, dates.DATE_ORDERS)
    return Options(None if sport is None else get_sport(sport), columns or {}, date_order)


def flatten_sources(sources: Iterable[Source | Iterable[Source]]) -> list[Source]:
    """Return `sources`, some of which may be lists, as one list. Raise UserError if it is empty."""
    flattened: list[Source] = []
    for source in sources:
        flattened += [source] if isinstance(source, (str, os.PathLike, pd.DataFrame)) else source
    if not flattened:
        raise UserError("Name at least one source: a league, a file or a directory.")
    return flattened


def merge_batches(batches: list[Batch], options: Options, aliases: Aliases | None) -> pd.DataFrame:
    """Merge `batches` into one table, and report the read log. The list is emptied, to free its memory."""
    if not batches:
        raise DataError("These files hold only names. Add Formula 1's results.csv, or name the directory.")
    if any(batch.has_contests for batch in batches):
        table = contests.build_contest_table(batches, read_aliases(aliases), options.notes)
        options.notes.report()
        return table
    sport = options.sport
    for batch in batches:
        if sport and sport.is_known and sport is not batch.sport:
            cause = f"{batch.name} holds {batch.sport.name}, not {sport.name}."
            raise DataError(cause, " Leave out ", Argument("sport"), ".")
    table = matches.build_match_table(batches, read_aliases(aliases), options.notes)
    batches.clear()
    if len(table.columns) > _MAX_FRAGMENTED_COLUMNS:
        table = table.copy()
    pa.default_memory_pool().release_unused()  # Arrow would otherwise keep the memory of a large file.
    options.notes.report()
    return table.assign(sport=sport.name) if sport and not sport.is_known else table


def read_batches(source: Source, options: Options, user_columns: Sequence[str] = ()) -> list[Batch]:
    """Parse one file, directory or DataFrame. `user_columns` names the declared columns to read with it."""
    if isinstance(source, pd.DataFrame):
        return [read_with_user_columns(Sheet.from_frame("DataFrame", source), options, user_columns)]
    path = Path(source).expanduser()
    if providers.is_lookup_file(path):
        return []
    if not os.path.isdir(path):  # noqa: PTH112 (it returns False where Path.is_dir raises)
        return read_content(str(source), files.read_bytes(path), options, user_columns)
    batches = []
    for file in _find_data_files(path):
        try:
            batches += read_content(str(file), files.read_bytes(file), options, user_columns)
        except NotMatchesError as error:
            options.notes.add("files without matches skipped", Diagnostic(error))
    if not batches:
        raise DataError(f"{source}: no file in this directory holds matches ({', '.join(files.SUFFIXES)}).")
    return batches


def read_content(
    name: str, content: bytes, options: Options, user_columns: Sequence[str] = ()
) -> list[Batch]:
    """Parse the `content` of the file `name`. A workbook gives a batch per worksheet that holds matches."""
    known_headers = providers.KNOWN_HEADERS
    if options.columns:
        known_headers = known_headers.union(map(normalize_header, options.columns.values()))
    batches = []
    errors = []
    for part in files.open_content(name, content, known_headers):
        try:
            batches.append(read_with_user_columns(part, options, user_columns))
        except NotMatchesError as error:
            errors.append(error)
    if not batches:
        raise errors[0]
    for skipped in errors:
        options.notes.add("sheets without matches skipped", Diagnostic(skipped))
    return batches


def _find_data_files(directory: Path) -> Iterator[Path]:
    for file in sorted(directory.rglob("*")):
        is_hidden = any(
            part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(directory).parts
        )
        is_supported = Path(file.name.lower().removesuffix(".gz")).suffix in files.SUFFIXES
        if is_supported and not is_hidden and file.is_file() and not providers.is_lookup_file(file):
            yield file
