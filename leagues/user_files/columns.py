"""Steps shared by the readers of matches and of contests: dropping non-data rows, and typing columns."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray
from leagues.catalog import normalize_league_name
from leagues.io import cells
from leagues.io.sheet import Options, Sheet
from leagues.schema.columns import COLUMNS, Column
from leagues.text import normalize_text


def drop_non_data_rows(
    sheet: Sheet, date_index: int | None, name_indices: tuple[int, int], options: Options
) -> None:
    """Drop blank rows, captions, totals and repeated headers from `sheet`, in place.

    A row with a date but no names is kept, so that validation rejects it.

    Raises:
        DataError: A row has more cells than the header.
    """
    first, second = name_indices
    # Few rows pass the test on the first name, so only those are tested further.
    is_dropped = _is_blank_or_header(sheet, first).copy()
    if is_dropped.any():
        suspects = sheet.select_rows(is_dropped)
        is_header = ~suspects.is_blank(first) & suspects.parse_column(
            second, lambda x: x == sheet.header[second], bool
        )
        is_caption = suspects.is_blank(first) & suspects.is_blank(second)
        if date_index is not None:
            is_caption = is_caption & suspects.parse_column(
                date_index, lambda text: sum(map(str.isdigit, text)) < 4, bool
            )
        options.notes.add_rows("repeated headers skipped", sheet.name, suspects.rows[is_header])
        caption_rows = suspects.rows[is_caption & suspects.find_nonempty_rows()]
        options.notes.add_rows("rows that hold no match skipped", sheet.name, caption_rows)
        is_dropped[is_dropped] = is_header | is_caption
        sheet.filter_rows(~is_dropped)
    for index in range(max(i for i, header in enumerate(sheet.header) if header) + 1, len(sheet.columns)):
        sheet.check_rows(
            ~sheet.is_blank(index),
            "there are more cells than headers: name the column, or quote text with a separator",
        )


def _is_blank_or_header(sheet: Sheet, index: int) -> BoolArray:
    header = sheet.header[index]
    if isinstance(sheet.columns[index].dtype, pd.StringDtype):
        return sheet.is_blank(index) | pd.Series(sheet.columns[index]).isin([header]).to_numpy()
    return sheet.parse_column(index, lambda text: text == header or not text.strip(), bool)


def parse_schema_column(
    sheet: Sheet, field: str, column: Column, index: int
) -> FloatArray | BoolArray | pd.Categorical:
    """Parse the column at `index` as the type that the schema's `column` declares for `field`."""
    if field == "season":
        return sheet.parse_column(index, cells.parse_season)
    if field == "league":
        return sheet.parse_labels(index, normalize_league_name)
    if field == "round":
        return sheet.parse_labels(index, lambda text: normalize_text(text).removesuffix(".0"))
    if column.kind == "flag":
        return sheet.parse_column(index, cells.parse_boolean, bool)
    return sheet.parse_labels(index) if column.kind == "text" else sheet.parse_numbers(index)


def read_extra_columns(
    sheet: Sheet, used_indices: Collection[int], reserved_names: Collection[str], sides: tuple[str, str]
) -> dict[str, Any]:
    """Return the columns outside the schema, under their own headers, as numbers or text.

    Args:
        sheet: The table.
        used_indices: The columns that were already read.
        reserved_names: Names in use. A header that collides with one gets a trailing underscore.
        sides: What the headers call the two sides.
    """
    extras: dict[str, Any] = {}
    for index, header in enumerate(sheet.header):
        if index in used_indices or (not sheet.keys[index] and sheet.is_blank(index).all()):
            continue
        name = header or f"column_{index + 1}"
        if sides[0] == "winner":  # Under these names, the columns follow their side when sides are swapped.
            name = "_".join({"winner": "home", "loser": "away"}.get(x.lower(), x) for x in name.split("_"))
        elif sides[0] == "own":  # The opponent's row supplies the away column.
            name = f"home_{name}"
        while name in COLUMNS or name in reserved_names or name in extras:
            name += "_"
        extras[name] = _parse_extra_column(sheet, index)
    return extras


def _parse_extra_column(sheet: Sheet, index: int) -> Any:
    if sheet.columns[index].dtype.kind in "iufbM":
        return pd.Series(sheet.columns[index]).to_numpy()
    codes, texts = sheet.factorize(index)
    if all(map(_is_plain_number, texts)):
        return np.array([cells.parse_number(text) for text in texts], dtype=float)[codes]
    return sheet.parse_labels(index)


def _is_plain_number(text: str) -> bool:
    """Return whether `text` is blank or a number, but not a code like 007 or an id too long for a float."""
    text = text.strip()
    if text.isdigit() and len(text) > 1:
        return text[0] != "0" and len(text) <= 15
    return not text or not np.isnan(cells.parse_number_or_nan(text))
