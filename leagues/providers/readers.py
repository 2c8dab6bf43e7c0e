"""The parsing steps that the providers' readers share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import DayArray, FloatArray
from leagues.errors import DataError
from leagues.io.dates import read_dates
from leagues.io.prices import SINGLE_BOOKMAKER_BOOKSUM_RANGE, convert_american_odds, drop_invalid_odds
from leagues.io.sheet import Batch, Options, Sheet, to_categorical
from leagues.providers import own
from leagues.sports import Sport

MATCH_FIELDS = ("date", "time", "home", "away", "home_score", "away_score", "status")


def has_columns(*keys: str) -> Callable[[Sheet, Options], bool]:
    """Return a layout detector that accepts a sheet with all of these column `keys`."""
    return lambda sheet, options: sheet.has(*keys)


def get_field(content: object, key: str) -> Any:
    """Return the field `key` of the JSON `content`, or None if that is no object or lacks the field."""
    return content.get(key) if isinstance(content, dict) else None


def has_fields(records: object, *keys: str) -> bool:
    """Return whether the JSON `records` are a list whose first item is an object with all of the `keys`."""
    first = records[0] if isinstance(records, list) and records else None
    return isinstance(first, dict) and first.keys() >= set(keys)


@contextmanager
def convert_schema_errors(
    name: str, publisher: str, error_type: type[DataError] = DataError
) -> Iterator[None]:
    """Turn the errors of indexing JSON of an unexpected shape into an `error_type` about the file `name`."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise error_type(f"{name}: a match is not in {publisher}'s layout ({error!r}).") from None


def build_sheet(name: str, header: Sequence[str], records: Sequence[Sequence[object]]) -> Sheet:
    """Return a sheet of text cells, with one row for each of the `records`."""
    columns = [np.array([str(record[index]) for record in records], object) for index in range(len(header))]
    return Sheet(name, header, columns, np.arange(1, len(records) + 1))


def read_matches(
    sheet: Sheet,
    sport: Sport,
    options: Options,
    publisher: str = "",
    headers: Mapping[str, str] | None = None,
) -> Batch:
    """Read a provider's `sheet` with the general reader, using `headers` instead of the user's mapping."""
    batch = own.read(sheet, Options(sport, headers or {}, options.date_order, options.notes))
    return replace(batch, from_provider=True, publisher=publisher)


def drop_filler_rows(
    sheet: Sheet, date_key: str | None, name_keys: tuple[str, str], options: Options
) -> None:
    """Drop blank rows, captions and repeated headers in place, judging by these columns."""
    first, second = map(sheet.require_column, name_keys)
    own.drop_non_data_rows(
        sheet, sheet.require_column(date_key) if date_key else None, (first, second), options
    )


def read_days(sheet: Sheet, key: str, options: Options, default_order: str | None = None) -> DayArray:
    """Return the dates in the column `key`, without their times. `default_order` is as for `read_dates`."""
    return read_dates(sheet, sheet.require_column(key), options.date_order, default_order)[0]


def read_optional_numbers(sheet: Sheet, key: str) -> FloatArray:
    """Return the column `key` as floats, with NaN for a cell that is no number, or if it is absent."""
    return sheet.parse_numbers(sheet.find_column(key), lenient=True)


def convert_market(
    names: Sequence[str], american_odds: Sequence[FloatArray], sheet: Sheet, options: Options
) -> dict[str, FloatArray]:
    """Return one market's decimal odds by the column `names`. Rows with an impossible overround are NaN."""
    odds = drop_invalid_odds(
        list(map(convert_american_odds, american_odds)), SINGLE_BOOKMAKER_BOOKSUM_RANGE, sheet, options.notes
    )
    return dict(zip(names, odds, strict=True))


def to_text_column(texts: Sequence[str]) -> pd.Categorical:
    """Return `texts` as a batch's text column, in which "" is missing."""
    return to_categorical(np.arange(len(texts)), texts)


def get_years(days: DayArray) -> FloatArray:
    """Return the calendar year of each of the `days`."""
    return days.astype("datetime64[Y]").astype(float) + 1970


def format_season(season: int) -> str:
    """Return a winter season as openfootball names its directory, such as "2024-25"."""
    return f"{season}-{(season + 1) % 100:02}"
