"""Format detection and parsing of a file: delimited text, Excel, JSON, Parquet or PGN, optionally gzipped."""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from leagues.errors import DataError, NotMatchesError
from leagues.io import binary_formats, delimited, limits, pgn
from leagues.io.sheet import Document, Sheet, normalize_header

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".pgn")
_MATCH_LIST_KEYS = ("matches", "games", "fixtures", "events")
_MAX_JSON_DEPTH = 3


def read_bytes(path: Path) -> bytes:
    """Return the content of the file at `path`, or raise DataError if it is unreadable or too large."""
    try:
        size = path.stat().st_size
        limits.check_bytes(str(path), size)
        with path.open("rb") as file:
            content = file.read(size or limits.MAX_BYTES + 1)  # A pipe has no size, and may never end.
    except FileNotFoundError:
        raise DataError(f"{path}: no such file or directory. Check the path.") from None
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}.") from error
    limits.check_bytes(str(path), len(content))
    return content


def open_content(name: str, content: bytes, known_headers: Collection[str]) -> Sequence[Sheet | Document]:
    """Parse a file, whose format is detected from its content.

    Args:
        name: The file's name, for messages.
        content: The file's bytes.
        known_headers: Normalised column headers. The row with the most of them is the header row.

    Returns:
        A sheet per table, or one document for JSON and Football.TXT.

    Raises:
        DataError: The file is empty, corrupt, too large or of an unsupported format.
    """
    if content.startswith(b"\x1f\x8b"):
        content = _decompress_gzip(name, content)
    if content.startswith(b"PAR1"):
        return [Sheet.from_frame(name, binary_formats.read_parquet(name, content))]
    if content.startswith(b"PK\x03\x04"):
        return _open_workbook(name, content, known_headers)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{name}: this is an old or password-protected workbook. Save it as .xlsx or .csv.")
    text = decode_text(name, content).replace("\0", "")
    start = text[:1000].lstrip()
    if not text or text.isspace():
        raise DataError(f"{name}: the file is empty.")
    if re.match(r"<(!doctype|html|head|body|\?xml)", start, re.IGNORECASE):
        raise NotMatchesError(f"{name}: this is a web page, not a table. Save the data file itself.")
    if re.match(r'\{\s*["}]|\[\s*[]{[]', start):
        return [Document(name, _parse_json(name, text))]
    if pgn.is_pgn(text[:5000]):
        return [pgn.read_pgn(name, text)]
    if re.match(r"(#.*\n\s*)*=+ ?\w[^,;\t\n]* \d{4}", start):  # The heading of a Football.TXT file.
        return [Document(name, text)]
    return [delimited.read_delimited(name, text, known_headers)]


def open_source(source: Source, known_headers: Collection[str]) -> Sequence[Sheet | Document]:
    """Wrap a DataFrame as a sheet, or parse the file at the path `source` as `open_content` does."""
    if isinstance(source, pd.DataFrame):
        return [Sheet.from_frame("DataFrame", source)]
    return open_content(os.fspath(source), read_bytes(Path(source).expanduser()), known_headers)


def open_sheets(source: Source, known_headers: Collection[str]) -> list[Sheet]:
    """Return the tables in `source`, as `open_source` does, with JSON converted to a table."""
    parts = open_source(source, known_headers)
    return [part if isinstance(part, Sheet) else convert_json_to_sheet(part) for part in parts]


def decode_text(name: str, content: bytes) -> str:
    """Decode the `content` of the file `name` as UTF-8, UTF-16 or Windows-1252, or raise DataError."""
    from charset_normalizer import from_bytes

    # No noise threshold: tables of names and numbers look like noise to a detector made for prose.
    candidates = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9)
    if not candidates:
        raise DataError(f"{name}: this is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8 CSV.")
    # Not `best()`, which takes valid UTF-8 for Windows-1252 if it has a stray control character.
    return str(min(candidates, key=lambda candidate: candidate.encoding == "cp1252"))


def convert_json_to_sheet(document: Document) -> Sheet:
    """Tabulate a JSON `document`: a list of records, possibly nested in objects, or an object of columns.

    Raises:
        NotMatchesError: The document has none of these shapes.
    """
    content: Any = _find_records(document.content) or document.content
    try:
        if isinstance(content, list):
            limits.check_shape(document.name, len(content), len({key for row in content for key in row}))
            frame = pd.json_normalize(content, sep=" ")
        elif "columns" in content and "data" in content:
            frame = pd.DataFrame(content["data"], columns=content["columns"])
        else:
            frame = pd.DataFrame(content)
    except DataError:
        raise
    except (ValueError, TypeError, AttributeError, OverflowError, NotImplementedError):
        raise NotMatchesError(f"{document.name}: this JSON is not a list of matches.") from None
    return Sheet.from_frame(document.name, frame)


def _decompress_gzip(name: str, content: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:  # Seeking measures the size without storing the data.
            limits.check_bytes(name, file.seek(limits.MAX_BYTES + 1), "unpacked bytes")
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{name}: the gzip file is damaged or truncated ({error}). Save it again.") from None


def _find_records(node: object, depth: int = 0) -> list[object]:
    """Return the longest list of objects under a JSON `node`. Groups by round or by day are concatenated."""
    if depth > _MAX_JSON_DEPTH:
        return []
    if isinstance(node, dict):
        return max((_find_records(child, depth + 1) for child in node.values()), key=len, default=[])
    if not isinstance(node, list) or not node or not isinstance(node[0], dict):
        return []
    list_key = next((key for key in _MATCH_LIST_KEYS if isinstance(node[0].get(key), list)), None)
    is_match = not {"home", "team1", "hometeam"}.isdisjoint(map(normalize_header, node[0]))
    if list_key is None or is_match or len(node[0]) > 8:
        return node
    matches: list[object] = []
    for group in node:
        if isinstance(group, dict):
            inherited = {key: group[key] for key in ("date", "round") if key in group}
            records = _find_records(group.get(list_key), depth + 1)
            matches += [inherited | record for record in records if isinstance(record, dict)]
    return matches


def _parse_json(name: str, text: str) -> object:
    if re.match(r"\s*\{.*\}\s*\n\s*\{", text[:100_000]):  # JSON Lines.
        text = "[" + ",\n".join(line for line in text.split("\n") if line.strip()) + "]"
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{name}: the JSON is damaged or truncated: {error}.") from None


def _open_workbook(name: str, content: bytes, known_headers: Collection[str]) -> list[Sheet]:
    worksheets = binary_formats.read_workbook(name, content)
    sheets = []
    for worksheet_name, (cells, row_numbers) in worksheets.items():
        if cells.size:
            _, index = delimited.find_header_row(cells[: delimited.MAX_HEADER_ROW].tolist(), known_headers)
            label = name if len(worksheets) == 1 else f"{name} [{worksheet_name}]"
            sheets.append(
                Sheet(label, list(cells[index]), list(cells[index + 1 :].T), row_numbers[index + 1 :])
            )
    if not sheets:
        raise DataError(f"{name}: the workbook is empty.")
    return sheets
