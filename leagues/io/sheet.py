"""The provider interface: `Sheet` is a source's untyped table, and `Batch` is its parsed rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray

from leagues.arrays import BoolArray, FloatArray, IntArray, StringArray
from leagues.diagnostics import MessagePart
from leagues.errors import DataError
from leagues.io import cells
from leagues.read_log import ReadLog
from leagues.sports import Sport
from leagues.text import normalize_key, normalize_text, remove_control_characters

Value = TypeVar("Value")
_NORMALIZED_NAME = r"[0-9A-Za-z][!-~]{0,39}(?: [!-~]{1,39}){0,4}"
"""Names that match need no parsing one by one, which matters when there are a million."""
_MAX_CACHED_FLOATS = 2**14
_MAX_MISSING_MARKER_LENGTH = 7
"""The length of the longest missing-value marker, such as null, with some spaces around it."""


@dataclass(frozen=True)
class Options:
    """The user's options for reading, and the log of repairs.

    Attributes:
        sport: The sport, or None to infer it.
        columns: The header of each field that the user has mapped.
        date_order: "dmy", "mdy", or None to infer it.
        notes: Receives what was dropped or repaired.
        single_prices: Keep partial markets, as a list of the odds that somebody was offered may have.
    """

    sport: Sport | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    notes: ReadLog = field(default_factory=ReadLog)
    single_prices: bool = False


class SourcePriority(IntEnum):
    """The precedence of a source's scores and dates in a conflict. The lowest value wins."""

    RESULTS = 0
    """A league's official record, or the user's file of results."""
    EDITED = 1
    VOLUNTEERED = 2
    STATISTICS = 3
    ODDS = 4


@dataclass
class Batch:
    """The parsed rows of one source, under the match table's column names, before validation.

    Attributes:
        name: The source's name, for messages.
        rows: The row number of each match in its file.
        sport: The sport of all rows.
        columns: Arrays, with text as `pandas.Categorical`. A single string is a constant column.
        from_provider: Team names get their canonical spelling. A user's own spelling is kept.
        repeats: Two identical rows are two matches, not duplicates.
        dated_by_round: The dates are synthetic, derived from round numbers.
        has_contests: There is a row per entrant, under the column names of the contest table.
        publisher: The files of one publisher share team names. Without one, each file is independent.
        renames_teams: The publisher renames some teams between seasons.
        priority: The precedence in conflicts, or None to infer it from the columns.
        has_team_statistics: There is a row per team and match. See `leagues.merging.team_statistics`.
        provider: The name of the provider that read it. A user's own file has none.
    """

    name: str
    rows: IntArray
    sport: Sport
    columns: dict[str, Any]
    from_provider: bool = True
    repeats: bool = False
    dated_by_round: bool = False
    has_contests: bool = False
    publisher: str = ""
    renames_teams: bool = False
    priority: SourcePriority | None = None
    has_team_statistics: bool = False
    provider: str = ""

    @property
    def margins(self) -> FloatArray:
        """The home score minus the away score of each row."""
        return self.columns["home_score"] - self.columns["away_score"]

    def select_rows(self, mask: BoolArray) -> "Batch":
        """Return a new batch with the rows where `mask` is true."""
        columns = {name: x if isinstance(x, str) else x[mask] for name, x in self.columns.items()}
        return replace(self, rows=self.rows[mask], columns=columns)


class Document(NamedTuple):
    """A parsed JSON file, or the text of a Football.TXT file."""

    name: str
    content: Any


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Return the lookup key of a column `header`, without pandas' "Unnamed: 0" and duplicate suffix ".1"."""
    text = re.sub(r"^Unnamed: \d+$|(?<=[A-Za-z])\.\d$", "", normalize_text(header))
    return normalize_key(text.replace(">", "over").replace("<", "under"))


class Sheet:
    """An untyped table, with parsers whose errors name the file and the row.

    A parameter named `column` takes a column's index or its key. An unknown key raises DataError.

    Attributes:
        name: The source's name, for messages.
        header: The header of each column.
        keys: `normalize_header` of each header, by which columns are looked up.
        columns: An array of cells per column.
        rows: The 1-based row number in the file of each row, as a spreadsheet counts.
    """

    def __init__(self, name: str, header: Sequence[object], columns: Sequence[Any], rows: IntArray) -> None:
        self.name = name
        self.header = [normalize_text(text) for text in header]
        self.keys = [normalize_header(text) for text in self.header]
        self.columns = list(columns)
        self.rows = np.asarray(rows)

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame) -> "Sheet":
        """Wrap `frame`, whose named index levels become columns. Errors call it `name`."""
        if levels := [level for level in frame.index.names if level is not None and level not in frame]:
            frame = frame.reset_index(levels)
        columns = [column.array for _, column in frame.items()]
        return cls(name, list(frame.columns), columns, np.arange(1, len(frame) + 1))

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, *keys: str) -> bool:
        """Return whether there is a column for each of `keys`."""
        return all(key in self.keys for key in keys)

    def find_column(self, *keys: str) -> int | None:
        """Return the column index of the first of `keys` that exists, or None."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def require_column(self, *keys: str) -> int:
        """Return the column index of the first of `keys` that exists, or raise DataError."""
        index = self.find_column(*keys)
        if index is None:
            raise DataError(f"{self.name}: the column {keys[0]!r} is missing.")
        return index

    def select_rows(self, rows: BoolArray | IntArray) -> "Sheet":
        """Return a new sheet with `rows`, which is a mask or an array of indices."""
        return Sheet(self.name, self.header, [column[rows] for column in self.columns], self.rows[rows])

    def filter_rows(self, mask: BoolArray) -> None:
        """Drop, in place, the rows where `mask` is false."""
        if not mask.all():
            self.columns = [column[mask] for column in self.columns]
            self.rows = self.rows[mask]

    def with_column(self, header: str, column: StringArray) -> "Sheet":
        """Return a new sheet with `column` inserted first."""
        return Sheet(self.name, [header, *self.header], [column, *self.columns], self.rows)

    def find_nonempty_rows(self) -> BoolArray:
        """Return the mask of the rows with at least one non-blank cell."""
        return ~np.all([self.is_blank(index) for index in range(len(self.columns))], axis=0)

    def sample(self, index: int, size: int = 100) -> list[str]:
        """Return the text of the non-empty cells among about `size` evenly spaced cells of a column."""
        values = self.columns[index][:: max(1, len(self) // size)]
        texts = (cells.as_text(value).strip() for value in values.tolist())
        return [text for text in texts if text not in ("<NA>", "NaT") and not cells.is_empty(text)]

    def reject_rows(self, mask: ArrayLike, *cause: MessagePart) -> NoReturn:
        """Raise DataError with `cause` for the first row where `mask` is true."""
        raise DataError(f"{self.name}, row {self.rows[np.argmax(mask)]}: ", *cause, ".")

    def check_rows(self, is_invalid: ArrayLike, *cause: MessagePart) -> None:
        """Raise DataError with `cause` for the first row where `is_invalid` is true, if there is one."""
        if np.any(is_invalid):
            self.reject_rows(is_invalid, *cause)

    def factorize(self, column: int | str) -> tuple[NDArray[np.intp], list[str]]:
        """Return a code per row and the text of each code, so that each distinct cell is parsed once."""
        array = self.columns[self._get_index(column)]
        try:
            codes, values = pd.factorize(array)
        except TypeError:  # JSON, Parquet and DataFrames can have unhashable lists in cells.
            codes, values = pd.factorize(pd.Series(array).map(str, na_action="ignore"))
        texts = [value if isinstance(value, str) else cells.as_text(value) for value in values.tolist()]
        if len(codes) and codes.min() < 0:
            return np.where(codes < 0, len(texts), codes), [*texts, ""]
        return codes, texts

    def parse(
        self, column: int | str, parser: Callable[[str], Value]
    ) -> tuple[NDArray[np.intp], list[Value]]:
        """Return a code per row and the parsed value of each code.

        Raises:
            DataError: `parser` raised ValueError for a cell.
        """
        codes, texts = self.factorize(column)
        values: list[Value] = []
        try:
            for text in texts:
                values.append(parser(text))
        except (ValueError, OverflowError) as error:
            self.reject_rows(
                codes == len(values), f"in column {self.header[self._get_index(column)]!r}, ", error
            )
        return codes, values

    def parse_column(
        self, column: int | str, parser: Callable[[str], object], dtype: DTypeLike = float
    ) -> NDArray[Any]:
        """Return `parser` of each cell of a column, as an array of `dtype`."""
        codes, values = self.parse(column, parser)
        return np.array(values, dtype=dtype)[codes]

    def get_texts(self, column: int | str) -> StringArray:
        """Return a column as normalised text."""
        return self.parse_column(column, normalize_text, object)

    def parse_numbers(self, column: int | str | None, *, lenient: bool = False) -> FloatArray:
        """Return a column as floats, with NaN for empty cells and, if `lenient`, for invalid ones.

        A `column` of None stands for an absent column, which is all NaN.
        """
        if column is None:
            return np.full(len(self), np.nan)
        array = self.columns[self._get_index(column)]
        values = None
        if array.dtype.kind in "iuf":
            values = pd.Series(array).to_numpy(dtype=float, na_value=np.nan, copy=True)
        elif lenient:  # A provider's odds are many short columns, nearly always of plain numbers.
            with suppress(ValueError, TypeError, OverflowError):
                values = np.fromiter(map(_parse_float, array.tolist()), float, len(array))
        if values is not None and not np.isinf(values).any():
            return values
        return self.parse_column(column, cells.parse_number_or_nan if lenient else cells.parse_number)

    def parse_counts(self, column: int | str | None) -> FloatArray:
        """Return a column as `parse_numbers` does, but reject negative values."""
        values = self.parse_numbers(column)
        if column is not None:
            self.check_rows(values < 0, f"{self.header[self._get_index(column)]!r} cannot be negative")
        return values

    def parse_labels(
        self, column: int | str, parser: Callable[[str], str] = normalize_text
    ) -> pd.Categorical:
        """Return `parser` of each cell as a categorical, in which empty text is a missing value."""
        array = self.columns[self._get_index(column)]
        if parser in (normalize_text, cells.parse_team_name) and isinstance(array.dtype, pd.StringDtype):
            codes, names = pd.factorize(array)
            if len(names) and pd.Series(names).str.fullmatch(_NORMALIZED_NAME).all():
                return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object), validate=False)
        return to_categorical(*self.parse(column, parser))

    def is_missing(self, index: int) -> BoolArray:
        """Return the mask of a column's cells that are blank, or a missing-value marker such as NA."""
        column = self.columns[index]
        if not isinstance(column.dtype, pd.StringDtype):
            return self.parse_column(index, cells.is_empty, bool)
        mask = ~(pd.Series(column).str.len() > _MAX_MISSING_MARKER_LENGTH).to_numpy(bool, na_value=False)
        mask[mask] = self.select_rows(mask).parse_column(index, cells.is_empty, bool)
        return mask

    def is_blank(self, column: int | str) -> BoolArray:
        """Return the mask of a column's cells that hold only whitespace."""
        array = self.columns[self._get_index(column)]
        if isinstance(array.dtype, pd.StringDtype):
            return pd.Series(array).fillna("").str.strip().eq("").to_numpy(dtype=bool)
        return self.parse_column(column, lambda text: not text.strip(), bool)

    def _get_index(self, column: int | str) -> int:
        return self.require_column(column) if isinstance(column, str) else column


class _FloatCache(dict[str, float]):
    """Plain numbers by their text. A few thousand odds recur, and `dict` is faster than `lru_cache`."""

    def __missing__(self, cell: str) -> float:
        if len(self) >= _MAX_CACHED_FLOATS:
            self.clear()
        return self.setdefault(cell, np.nan if cell == "" else float(cell))


_parse_float = _FloatCache().__getitem__


def to_categorical(codes: IntArray, texts: Sequence[str]) -> pd.Categorical:
    """Return `texts[codes]` as a categorical. `texts` may repeat, and "" or the code -1 is a missing value.

    Every provider's text passes through here, so this is where control characters are removed.
    """
    texts = [remove_control_characters(text) if isinstance(text, str) else text for text in texts]
    categories = tuple(text for text in dict.fromkeys(texts) if text and not isinstance(text, float))
    category_codes = {category: code for code, category in enumerate(categories)}
    new_codes = np.array([*(category_codes.get(text, -1) for text in texts), -1], dtype=np.int32)
    create_dtype = (
        _create_categorical_dtype if len(categories) < 50 else _create_categorical_dtype.__wrapped__
    )
    return pd.Categorical.from_codes(new_codes[codes], dtype=create_dtype(categories), validate=False)


def encode_labels(values: ArrayLike) -> pd.Categorical:
    """Return `values` as a categorical of strings, as `to_categorical` builds it."""
    codes, distinct_values = pd.factorize(values)
    return to_categorical(codes, list(map(str, distinct_values)))


@lru_cache(maxsize=256)
def _create_categorical_dtype(categories: tuple[str, ...]) -> pd.CategoricalDtype:
    """Create the dtype. Many files share the same few labels, and pandas is slow to validate them."""
    return pd.CategoricalDtype(pd.Index(categories, dtype=object))
