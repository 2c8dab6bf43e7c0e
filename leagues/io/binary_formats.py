"""Excel workbooks and Parquet files. Kilobytes can decompress to gigabytes, so sizes are checked early."""

import io
import json
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from leagues.arrays import IntArray, StringArray
from leagues.errors import DataError
from leagues.io import limits

_BYTES_PER_VALUE = 8
_MISSING_VALUES = {None, "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"}
_BATCH_SIZE = 256


class Worksheet(NamedTuple):
    """The non-empty rows and columns of a worksheet, and the 1-based number of each row."""

    cells: StringArray
    row_numbers: IntArray


@dataclass
class _SizeCounter:
    """A running total of a file's decompressed bytes, which raises DataError beyond the limit."""

    source_name: str
    byte_count: int = 0

    def add(self, byte_count: int) -> None:
        self.byte_count += byte_count
        limits.check_bytes(self.source_name, self.byte_count, "unpacked bytes")


def read_workbook(source_name: str, content: bytes) -> dict[str, Worksheet]:
    """Return the worksheets of an .xlsx file by name, or raise DataError if it is corrupt or too large."""
    import openpyxl

    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        limits.check_bytes(source_name, sum(member.file_size for member in members), "unpacked bytes")
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
            size = _SizeCounter(source_name)
            worksheets = {}
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # Otherwise every row is padded up to the farthest cell.
                worksheets[sheet.title] = _read_worksheet(sheet.iter_rows(values_only=True), size)
    except DataError:
        raise
    except Exception as error:  # openpyxl propagates the exceptions of zipfile, XML and its own validation.
        raise DataError(
            f"{source_name}: cannot open the workbook ({error}). Save it again as .xlsx."
        ) from None
    return worksheets


def _read_worksheet(rows: Iterable[tuple[object, ...]], size: _SizeCounter) -> Worksheet:
    """Collect the cells sparsely, and build the dense array only once its size is known to be allowed."""
    from openpyxl.utils import get_column_letter

    row_numbers: list[int] = []
    columns: dict[int, dict[int, object]] = defaultdict(dict)
    for row_number, row in enumerate(rows, start=1):
        if row_number > limits.MAX_ROWS:
            limits.check_shape(size.source_name, row_number, 1)
        size.add(_BYTES_PER_VALUE * len(row))
        if row.count(None) == len(row):
            continue
        for index, value in enumerate(row):
            if value not in _MISSING_VALUES:
                columns[index][len(row_numbers)] = value
        size.add(sum(len(value) for value in row if isinstance(value, str)))
        row_numbers.append(row_number)
        if len(row) > limits.MAX_COLUMNS and (last_index := max(columns, default=0)) >= limits.MAX_COLUMNS:
            raise DataError(
                f"{size.source_name}: the cell {get_column_letter(last_index + 1)}{row_number} lies beyond"
                f" the limit of {limits.MAX_COLUMNS:,} columns. Delete it, or copy the table to a new sheet."
            )
    padding_count = len(row_numbers) * len(columns) - sum(map(len, columns.values()))
    size.add(_BYTES_PER_VALUE * padding_count)
    cells = np.full((len(row_numbers), len(columns)), "", dtype=object)
    for dense_index, index in enumerate(sorted(columns)):
        cells[list(columns[index]), dense_index] = np.array(list(columns[index].values()), dtype=object)
    return Worksheet(cells, np.array(row_numbers, dtype=np.int64))


def read_parquet(source_name: str, content: bytes) -> pd.DataFrame:
    """Return the table in a Parquet file, or raise DataError if it is corrupt or too large."""
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        limits.check_shape(source_name, file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        sizes = [max(chunk.total_uncompressed_size, _BYTES_PER_VALUE * chunk.num_values) for chunk in chunks]
        limits.check_bytes(source_name, sum(sizes), "unpacked bytes")
        string_chunks = [chunk for chunk in chunks if chunk.physical_type.endswith("BYTE_ARRAY")]
        # No string is longer than its chunk, so this upper bound spares most files the exact count.
        if (
            sum(chunk.total_uncompressed_size * chunk.num_values for chunk in string_chunks)
            > limits.MAX_BYTES
        ):
            paths = sorted({chunk.path_in_schema for chunk in string_chunks})
            use_dictionary = all(
                "DELTA" not in "".join(chunk.encodings) and chunk.physical_type == "BYTE_ARRAY"
                for chunk in string_chunks
            )
            # Count in bounded memory: as dictionary codes where the encoding allows, else in small batches.
            probe = parquet.ParquetFile(
                pa.BufferReader(content), read_dictionary=paths if use_dictionary else None
            )
            size = _SizeCounter(source_name)
            for batch in probe.iter_batches(
                limits.MAX_ROWS if use_dictionary else _BATCH_SIZE, columns=paths
            ):
                size.add(sum(map(_count_decoded_bytes, batch.columns)))
        return file.read().to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise DataError(f"{source_name}: the Parquet file is damaged: {error}.") from None


def _count_decoded_bytes(array: pa.Array) -> int:
    """Return the size of `array` with every dictionary code replaced by its string."""
    if isinstance(array, pa.DictionaryArray):
        return int(compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_count_decoded_bytes, array.flatten()))
    return _count_decoded_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
