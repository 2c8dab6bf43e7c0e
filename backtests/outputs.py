"""Overwrite protection: an output replaces only an earlier output of the same type.

A file's type is detected from its content, never from its name.
"""

import json
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.io.atomic import write_atomically

PLOT_SIGNATURE = "sports-predictor plot"
"""Written into the metadata of every image."""
_MATPLOTLIB_PDF_MARKER = b"\n%\xac\xdc \xab\xba\n"
"""The second line of every PDF that matplotlib writes."""
_FORCE_OVERWRITE = ContextVar("force_overwrite", default=False)
_READ_ERRORS = (OSError, ValueError, LookupError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)


class OutputType(NamedTuple):
    """A type of output: its name in messages, and a predicate that detects such a file."""

    name: str
    is_match: Callable[[Path], bool]


@contextmanager
def force_overwrite() -> Iterator[None]:
    """Write every output inside the block as if `force` were set."""
    token = _FORCE_OVERWRITE.set(True)
    try:
        yield
    finally:
        _FORCE_OVERWRITE.reset(token)


def write_output(
    path: str | os.PathLike[str], content: bytes, kind: OutputType, *, force: bool = False
) -> None:
    """Write `content` atomically. Without `force`, `path` must be unused or hold an output of this `kind`."""
    check_replaceable(path, kind, force=force)
    write_atomically(path, content)


def check_replaceable(path: str | os.PathLike[str], kind: OutputType, *, force: bool = False) -> None:
    """Raise if `path` is read-only, or holds anything but an output of this `kind`. `force` allows both."""
    if force or _FORCE_OVERWRITE.get() or not os.path.isfile(path):  # noqa: PTH113 (Path.is_file may raise)
        return
    file = Path(path)
    remedy = (" Name another file for the output, or replace it with ", Argument("force", True), ".")
    if is_read_only(file):
        raise UserError(f"{path} is read-only.", *remedy)
    if file.stat().st_size and not _is_of_kind(file, kind):
        raise UserError(
            f"{path} exists, and is not recognised as {kind.name} from sports-predictor.", *remedy
        )


def is_read_only(file: Path) -> bool:
    """Return whether `file` is read-only. Its mode counts too, since an administrator can write anything."""
    write_bits = file.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return not write_bits or not os.access(file, os.W_OK)


def _is_of_kind(file: Path, kind: OutputType) -> bool:
    try:
        return kind.is_match(file)
    except _READ_ERRORS:
        return False


def read_file_head(file: Path, size: int = 2**16) -> bytes:
    """Return the first `size` bytes of `file`."""
    with file.open("rb") as stream:
        return stream.read(size)


def _read_file_tail(file: Path, size: int) -> bytes:
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - size, 0))
        return stream.read()


def _is_forecasts(file: Path) -> bool:
    """Check the headers. A user's own table fails, and so does an exported one with a column appended."""
    line = read_file_head(file).partition(b"\n")[0].decode()
    if line.startswith("[{"):
        first_record, _ = json.JSONDecoder().raw_decode(line[1:])
        headers = list(first_record)
    else:
        headers = line.split(",")
    match_headers = {"home", "away", "model", "p_home", "outcome", "market_home", "fair_home"}
    contest_headers = {"event", "entrant", "model", "p_win", "status", "market_win", "fair_win"}
    return (
        headers[:3] == ["date", "league", "season"]
        and headers[-1].startswith("fair_")
        and (match_headers.issubset(headers) or contest_headers.issubset(headers))
    )


def _is_report(file: Path) -> bool:
    head = read_file_head(file)
    return (
        head.startswith(b"<!doctype html>")
        and b'<section class="verdict"' in head
        and b"<footer>sports-predictor " in _read_file_tail(file, 1024)
    )


def _is_plot(file: Path) -> bool:
    """Look for the signature in the file's own metadata only, since a document may embed a plot."""
    head, signature = read_file_head(file, 1024), PLOT_SIGNATURE.encode()
    if head.startswith(b"%PDF"):
        return _MATPLOTLIB_PDF_MARKER in head and b"/Creator (" + signature + b")" in _read_file_tail(
            file, 2**18
        )
    return head.startswith((b"\x89PNG", b"\xff\xd8", b"<?xml")) and signature in head


FORECASTS = OutputType("a table of forecasts", _is_forecasts)
REPORT = OutputType("a report", _is_report)
PLOT = OutputType("a plot", _is_plot)
