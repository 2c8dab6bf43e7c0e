"""A user's table of contests in long format: one row for each entrant of an event."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, DayArray, FloatArray, StringArray
from leagues.diagnostics import Argument
from leagues.errors import DataError, UserError, format_suggestion
from leagues.io import cells
from leagues.io.dates import read_dates
from leagues.io.prices import INVALID_ODDS_CATEGORY, parse_odds_columns
from leagues.io.sheet import Batch, Options, Sheet, normalize_header, to_categorical
from leagues.providers import own
from leagues.providers.provider import Provider
from leagues.schema.contests import COLUMNS
from leagues.sports import GENERIC
from leagues.text import normalize_key
from leagues.user_files import headers, vocabulary

_HEADER_SYNONYMS = {
    "date": " ".join(vocabulary.HEADERS_BY_FIELD["date"]) + " racedate eventdate",
    "event": "eventid race raceid racename contest contestid game gameid match matchid heat tournament",
    "entrant": "player playername competitor runner horse horsename driver athlete participant name",
    "rank": "place placing position pos finish finishposition finishingposition result",
    "team": "teamname teamid",
    "odds": "winodds price startingprice sp",
    "weight": "played share",
    "start": "draw grid stall barrier",
    "carried": "weightcarried",
    "squad": "party",
    "points": "score",
    "time": "starttime",
}
SPELLINGS = {
    name: [name, *_HEADER_SYNONYMS.get(name, "").split()]
    for name in (*COLUMNS, "time")
    if name not in ("side", "sport")
}
_DID_NOT_FINISH_CODES = (
    "dnf didnotfinish ret retired r nc dsq dq disq disqualified pu ur f fe fell bd ro tnp dnc mc cut"
)
_NON_RUNNER_CODES = "nr nonrunner dns dnq scr scratched withdrawn wd wv wva wx wxa"
_STATUS_BY_CODE = dict.fromkeys(_DID_NOT_FINISH_CODES.split(), "did_not_finish")
_STATUS_BY_CODE |= dict.fromkeys(_NON_RUNNER_CODES.split(), "non_runner")
_RANK = re.compile(r"[t=]?(\d+)(?:st|nd|rd|th|[.,]0*)? ?(?:=|t|dh)?")


def parse_placing(text: str) -> tuple[float, str]:
    """Return the rank and the status that a cell such as 3, T3, 1 DH, 2nd, DNF or NR gives."""
    if found := _RANK.fullmatch(text.strip().lower()):
        return float(found[1]), ""
    if normalize_key(text) in _STATUS_BY_CODE or cells.is_empty(text):
        return math.nan, _STATUS_BY_CODE.get(normalize_key(text), "")
    if math.isnan(rank := cells.parse_number_or_nan(text)):
        raise ValueError(f"{text.strip()!r} is not a rank such as 3, DNF or NR")
    return rank, ""


def _locate_columns(sheet: Sheet, options: Options) -> dict[str, int]:
    """Return each field's column position, from the user's mapping or else from its header."""
    named = {field: sheet.find_column(normalize_header(header)) for field, header in options.columns.items()}
    positions = {field: position for field, position in named.items() if position is not None}
    return headers.map_known_headers(sheet, positions, SPELLINGS)


def _has_layout(sheet: Sheet, options: Options) -> bool:
    positions = _locate_columns(sheet, options)
    if "entrant" not in positions:
        return False
    sides = headers.find_name_columns(sheet, vocabulary.parse_headers(sheet.keys)).keys()
    is_team_log = "opponent" in sides and not ("team" in positions and "rank" in positions)
    is_two_sided = is_team_log or bool(sides & {"away", "second", "loser"})
    is_explicit = sheet.has("entrant") or "entrant" in options.columns
    return is_explicit or ("event" in positions and not is_two_sided and "home" not in options.columns)


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    for field in options.columns.keys() - SPELLINGS.keys():
        raise UserError(
            Argument("columns"), f": contests have no field {field!r}.{format_suggestion(field, SPELLINGS)}"
        )
    positions = _locate_columns(sheet, options)
    if "event" not in positions and "date" not in positions:
        raise DataError(headers.format_missing_column_error(sheet, "event", options))
    own.drop_non_data_rows(
        sheet,
        positions.get("date"),
        (positions["entrant"], positions.get("event", positions["entrant"])),
        options,
    )
    columns: dict[str, Any] = {"rank": sheet.parse_numbers(None)}
    if "date" in positions:
        columns["date"], columns["time"] = read_dates(sheet, positions["date"], options.date_order)
        columns["event"] = np.datetime_as_string(columns["date"])
    else:
        options.notes.add_rows("undated results given a day each, in file order", sheet.name, sheet.rows)
        columns["date"] = sheet.factorize(positions["event"])[0].astype("datetime64[D]")
    if "rank" in positions:
        columns |= _read_placings(sheet, positions["rank"], columns["date"], positions.get("event"), options)
    for field, position in positions.items():
        if field == "status":
            statuses = sheet.parse_column(
                position, lambda text: _STATUS_BY_CODE.get(normalize_key(text)), object
            )
            columns[field] = np.where(
                statuses.astype(bool), statuses, np.asarray(columns.get(field), dtype=object)
            )
        elif field == "time":  # A column of finishing times is no start time.
            starts = sheet.parse_column(position, _parse_time_or_nan)
            events, _ = sheet.factorize(positions.get("event", position))
            distinct = set(zip(events, np.nan_to_num(starts), columns["date"], strict=True))
            if len(distinct) <= len(sheet) / 2:
                columns["time"] = starts
        elif field not in ("date", "rank"):
            columns[field] = _read_field(sheet, field, position, options)
    columns |= own.read_extra_columns(sheet, set(positions.values()), {*columns, *COLUMNS}, ("", ""))
    for derived in ("side_", "sport_"):  # A saved contest table has these columns, which are recomputed.
        columns.pop(derived, None)
    return Batch(sheet.name, sheet.rows, GENERIC, columns, has_contests=True)


def _read_placings(
    sheet: Sheet, position: int, days: DayArray, event: int | None, options: Options
) -> dict[str, Any]:
    codes, placings = sheet.parse(position, parse_placing)
    ranks = np.array([rank for rank, _ in placings], dtype=float)[codes]
    is_zero = ranks == 0
    if is_zero.any():
        events = sheet.factorize(event)[0] if event is not None else np.zeros(len(sheet))
        table = pd.DataFrame({"zero": is_zero, "ranked": ~np.isnan(ranks)})
        by_event = table.groupby([days, events])
        zero_counts = by_event["zero"].sum()[by_event["ranked"].any()]
        # Ranks may be zero-based. Then every event has a 0, and most have only one, or one team of them.
        is_zero_based = (zero_counts > 0).all() and (sheet.has("team") or (zero_counts == 1).mean() > 0.5)
        if not is_zero_based:
            options.notes.add_rows("ranks of 0 taken as unplaced", sheet.name, sheet.rows[is_zero])
            ranks[is_zero] = np.nan
    return {"rank": ranks, "status": to_categorical(codes, [status for _, status in placings])}


def _parse_time_or_nan(text: str) -> float:
    try:
        return cells.parse_time(text)
    except ValueError:
        return math.nan


def _read_field(
    sheet: Sheet, field: str, position: int, options: Options
) -> FloatArray | BoolArray | pd.Categorical:
    if field == "odds":
        (prices,) = parse_odds_columns(sheet, [position])
        options.notes.add_rows(INVALID_ODDS_CATEGORY, sheet.name, sheet.rows[prices == 0])
        return np.where(prices > 1, prices, np.nan)
    if COLUMNS[field].kind == "text":
        return sheet.parse_labels(position, cells.parse_team_name)
    return own.parse_schema_column(sheet, field, COLUMNS[field], position)


def expand_members(
    sheet: Sheet, columns: dict[str, Any], league: str, members: dict[str, StringArray]
) -> Batch:
    """Expand `columns`, which have a row for each side in `sheet`, to a row for each named member.

    `members` holds the names by role, such as driver and car. All rows get `league`.
    """
    names = np.column_stack(list(members.values())).ravel()
    rows = np.repeat(np.arange(len(sheet)), len(members))[names != ""]
    roles = np.tile(list(members), len(sheet))[names != ""]
    expanded = {name: values[rows] for name, values in columns.items()}
    expanded |= {"entrant": names[names != ""], "role": roles, "league": league}
    return Batch(sheet.name, sheet.rows[rows], GENERIC, expanded, has_contests=True)


PROVIDER = Provider(
    name="own-contests",
    takes=Sheet,
    recognises=_has_layout,
    read=_read_sheet,
    terms="The user's own",
    titles=frozenset[str]().union(*SPELLINGS.values()),
)
