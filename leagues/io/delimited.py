"""Delimited text (CSV, TSV). This module finds the header and the delimiter, and Arrow parses the rows."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from leagues.arrays import StringArray
from leagues.errors import DataError
from leagues.io import limits
from leagues.io.sheet import Sheet, normalize_header

MAX_HEADER_ROW = 100
"""The header must be among this many first rows."""
_MAX_LINE_LENGTH = 50_000
_SENTINEL = "\0"
_CERTAIN_HEADER = (4, 0)
"""The score of a row with four known headers, which ends the search."""


def find_header_row(
    rows: Iterable[Sequence[object]], known_headers: Collection[str]
) -> tuple[tuple[int, int], int]:
    """Return the score and the index of the row that is most likely the header.

    A row scores (known header count, 0) if it has at least two known headers, else (0, non-empty cell count).
    """
    best_score, best_index = (0, 0), 0
    for index, row in enumerate(rows):
        texts = [text for cell in row[: limits.MAX_COLUMNS] if (text := str(cell).strip())]
        known_count = sum(key in known_headers for key in {normalize_header(x) for x in texts if len(x) < 60})
        score = (known_count, 0) if known_count > 1 else (0, len(texts))
        if score > best_score:
            best_score, best_index = score, index
        if score >= _CERTAIN_HEADER or known_count == len(texts) > 2:
            break
    return best_score, best_index


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line, which is truncated to stay within the csv module's field size limit."""
    return next(csv.reader([line[:_MAX_LINE_LENGTH]], delimiter=delimiter, skipinitialspace=True), [])


def read_delimited(source_name: str, text: str, known_headers: Collection[str]) -> Sheet:
    """Parse `text`, which has no NUL, as strings. Rows above the header are skipped, and short rows padded.

    Raises:
        DataError: A quotation mark is never closed, or the table exceeds a size limit.
    """
    content = text.encode()
    lines = list(islice(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""), MAX_HEADER_ROW))
    header_index, delimiter = _find_header_line(lines, known_headers)
    content = content[len("".join(lines[:header_index]).encode()) :]
    # Arrow takes a quotation mark as text if spaces precede it. The first test is much the faster.
    if b'"' in content and b' "' in content:
        quoted_cell = rf'(?<![^{delimiter}\r\n]) *("(?:[^"]++|"")*+"?)'
        content = re.sub(quoted_cell.encode(), rb"\1", content)
    width = mode(len(split_line(line, delimiter)) or 1 for line in lines[header_index:][:5])
    limits.check_shape(source_name, max(content.count(b"\n"), content.count(b"\r")), width)
    # An unclosed quotation mark swallows this last row, which Arrow would not report otherwise.
    line_break = "" if text.endswith(("\n", "\r")) else "\n"
    sentinel_row = line_break + _SENTINEL + delimiter * (width - 1)
    cells, ragged_rows = _parse_rows(content + sentinel_row.encode(), delimiter, width)
    row_numbers = header_index + 1 + np.arange(cells.shape[1] + len(ragged_rows))
    if cells[0, -1:].tolist() != [_SENTINEL]:
        raise DataError(f"{source_name}, row {row_numbers[-1]}: a quotation mark is never closed.")
    if ragged_rows:
        width = max(width, *(row.actual_columns for row in ragged_rows))
        limits.check_shape(source_name, len(row_numbers) - 2, width)
        cells = _insert_ragged_rows(cells, ragged_rows, delimiter, width)
    return Sheet(source_name, list(cells[:, 0]), list(cells[:, 1:-1]), row_numbers[1:-1])


def _find_header_line(lines: list[str], known_headers: Collection[str]) -> tuple[int, str]:
    """Return the index of the header among `lines`, and the delimiter that gives it the best score."""
    scores = {}
    for delimiter in ",;\t|":
        score, index = find_header_row((split_line(line, delimiter) for line in lines), known_headers)
        scores[index, delimiter] = score
        if score >= _CERTAIN_HEADER:
            break
    return max(scores, key=scores.__getitem__)


def _parse_rows(content: bytes, delimiter: str, width: int) -> tuple[StringArray, list[arrow_csv.InvalidRow]]:
    """Return the cells of the rows that have `width` cells, with shape (width, rows), and the other rows."""
    ragged_rows: list[arrow_csv.InvalidRow] = []

    def defer_row(row: arrow_csv.InvalidRow) -> str:
        ragged_rows.append(row)
        return "skip"

    names = list(map(str, range(width)))
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=defer_row,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False, null_values=[]
        ),
    )
    # One Python object per distinct string keeps a long file small.
    chunks = [chunk for column in table.columns for chunk in column.chunks]
    encoded = pa.chunked_array(chunks, pa.string()).combine_chunks().dictionary_encode()
    codes = encoded.indices.to_numpy().reshape(width, -1)
    return encoded.dictionary.to_numpy(zero_copy_only=False)[codes], ragged_rows


def _insert_ragged_rows(
    cells: StringArray, ragged_rows: list[arrow_csv.InvalidRow], delimiter: str, width: int
) -> StringArray:
    """Pad `ragged_rows` to `width` cells, parse them, and insert them into `cells` at their row numbers."""
    padded_text = "\n".join(row.text + delimiter * (width - row.actual_columns) for row in ragged_rows)
    is_ragged = np.zeros(cells.shape[1] + len(ragged_rows), bool)
    is_ragged[[row.number - 1 for row in ragged_rows]] = True
    all_cells = np.full((width, len(is_ragged)), "", dtype=object)
    all_cells[: len(cells), ~is_ragged] = cells
    all_cells[:, is_ragged], _ = _parse_rows(padded_text.encode(), delimiter, width)
    return all_cells
