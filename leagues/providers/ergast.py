"""Formula 1 in Ergast's four files. A side is a driver and a car."""

from pathlib import Path

import numpy as np
import pandas as pd

from leagues.arrays import IntArray
from leagues.errors import DataError
from leagues.io import files
from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers.provider import Provider
from leagues.providers.readers import has_columns, read_days, read_optional_numbers
from leagues.providers.user_contests import expand_members

LEAGUE = "f1"
FILES = ("results.csv", "races.csv", "drivers.csv", "constructors.csv")
_LOOKUP_HEADERS = ("raceid", "driverid", "constructorid", "name", "date")


def _is_lookup_file(path: Path) -> bool:
    """Return whether the file only holds names for the results in its directory."""
    return path.name in FILES[1:] and all(path.with_name(name).is_file() for name in FILES)


def _join_lookup_table(results: Sheet, name: str, key: str) -> tuple[Sheet, IntArray]:
    """Return the lookup table `name`, and its row for each row of `results`, joined on the id `key`."""
    path = Path(results.name).expanduser().with_name(name)
    if not path.is_file():
        raise DataError(
            f"{results.name}: Formula 1 results need {', '.join(FILES[1:])} in the same directory."
        )
    sheet = files.open_sheets(path, _LOOKUP_HEADERS)[0]
    sheet.filter_rows(~sheet.is_blank(key))
    ids = pd.Index(sheet.parse_numbers(key))
    sheet.check_rows(ids.duplicated(), f"this {key} is there twice")
    rows = ids.get_indexer(results.parse_numbers(key))
    results.check_rows(rows < 0, f"its {key} is not in {name}")
    return sheet, rows


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    sheet.filter_rows(~(sheet.is_blank("raceid") & sheet.is_blank("driverid")))
    entries = pd.DataFrame({key: sheet.parse_numbers(key) for key in ("positionorder", "raceid", "driverid")})
    is_duplicate = (
        entries.sort_values("positionorder", kind="stable")
        .duplicated(["raceid", "driverid"])
        .sort_index()
        .to_numpy()
    )
    options.notes.add_rows("second drives in one race dropped", sheet.name, sheet.rows[is_duplicate])
    sheet.filter_rows(~is_duplicate)
    races, race = _join_lookup_table(sheet, "races.csv", "raceid")
    drivers, driver = _join_lookup_table(sheet, "drivers.csv", "driverid")
    cars, car = _join_lookup_table(sheet, "constructors.csv", "constructorid")
    names = (drivers.get_texts("forename") + " " + drivers.get_texts("surname"))[driver]
    position_text = sheet.parse_column("positiontext", lambda cell: cell.strip().upper(), str)
    has_started = read_optional_numbers(sheet, "laps") > 0
    grid = read_optional_numbers(sheet, "grid")
    columns = {
        "date": read_days(races, "date", options)[race],
        "event": races.get_texts("name")[race],
        "team": names,
        "season": races.parse_numbers("year")[race],
        "rank": sheet.parse_numbers("positionorder"),
        "status": np.select(
            [np.isin(position_text, ["F", "W"]) & ~has_started, ~np.char.isdigit(position_text)],
            ["non_runner", "did_not_finish"],
            "finished",
        ),
        "start": np.where(grid == 0, 20.0, grid),  # 0 is the pit lane.
    }
    return expand_members(sheet, columns, LEAGUE, {"driver": names, "car": cars.get_texts("name")[car]})


PROVIDER = Provider(
    name="ergast",
    credit="Ergast",
    takes=Sheet,
    recognises=has_columns("raceid", "driverid", "constructorid", "positionorder"),
    read=_read_sheet,
    terms="CC0",
    is_lookup_file=_is_lookup_file,
)
