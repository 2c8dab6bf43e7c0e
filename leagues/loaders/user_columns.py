"""Reading of a user's declared covariates and statistics, as numbers, from whichever file has them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues import providers
from leagues.errors import DataError
from leagues.io import cells
from leagues.io.sheet import Batch, Document, Options, Sheet, normalize_header
from leagues.schema.columns import COLUMNS
from leagues.schema.declarations import get_side_columns


def read_with_user_columns(part: Sheet | Document, options: Options, names: Sequence[str]) -> Batch:
    """Parse `part` of a file, with the single columns or home and away pairs that `names` declare.

    A header may differ from its name in case and spacing, and cells may hold yes and no.

    Raises:
        DataError: A declared column is already read as a standard field, or is not numeric.
    """
    if not names or isinstance(part, Document):
        return providers.read_part(part, options)
    original = Sheet(part.name, part.header, part.columns, part.rows)  # A provider drops rows as it reads.
    batch = providers.read_part(part, options)
    for name in names:
        columns = (name, *get_side_columns(name))
        consumed_headers = []
        for column in columns:
            index = original.find_column(normalize_header(column))
            if index is None or column in COLUMNS:
                continue
            if not _is_user_column(original, index, batch, options):
                consumed_headers.append(original.header[index])
                continue
            batch.columns.pop(original.header[index], None)
            selected = original.select_rows(np.isin(original.rows, batch.rows))
            values = pd.Series(selected.parse_column(index, _parse_number_or_boolean), selected.rows)
            batch.columns[column] = values[batch.rows].to_numpy()
        if consumed_headers and batch.columns.keys().isdisjoint(columns):
            raise DataError(
                f"{part.name}: {consumed_headers[0]!r} is a known header, and is already read as a side,"
                f" score, price or statistic. Leave out {name!r}, or rename the column if it differs."
            )
    return batch


def _is_user_column(sheet: Sheet, index: int, batch: Batch, options: Options) -> bool:
    """Return whether a column is the user's own, and not a score or odds under another header."""
    header = sheet.header[index]
    if not batch.from_provider:
        return header in batch.columns
    if any(
        provider.is_declarable_column
        and provider.recognises(sheet, options)
        and provider.is_declarable_column(header)
        for provider in providers.PROVIDERS
    ):
        return True
    raise DataError(
        f"{sheet.name}: {header!r} may be one of the publisher's scores, prices or statistics, so it cannot"
        " be declared. Give a column of your own a lower-case header, or put it in a separate file."
    )


def _parse_number_or_boolean(text: str) -> float:
    try:
        return cells.parse_number(text)
    except ValueError as number_error:
        try:
            return float(cells.parse_boolean(text))
        except ValueError:
            raise number_error from None
