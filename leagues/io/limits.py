"""Size limits for an input file, which apply after decompression."""

from leagues.errors import DataError

MAX_BYTES = 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 400_000_000


def check_bytes(source_name: str, byte_count: int, unit: str = "bytes") -> None:
    """Raise DataError if `byte_count` exceeds `MAX_BYTES`. The message calls the bytes `unit`."""
    _check_limit(source_name, byte_count, MAX_BYTES, unit)


def check_shape(source_name: str, row_count: int, column_count: int) -> None:
    """Raise DataError if a table has too many rows, columns or cells."""
    _check_limit(source_name, row_count, MAX_ROWS, "rows")
    _check_limit(source_name, column_count, MAX_COLUMNS, "columns")
    _check_limit(source_name, row_count * column_count, MAX_CELLS, "cells")


def _check_limit(source_name: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise DataError(f"{source_name}: {count:,} {unit} is over the limit of {limit:,}. Split the file.")
