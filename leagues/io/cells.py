"""Parsers for the text of one cell. Each raises ValueError with the cause, to which `Sheet` adds the row."""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from leagues.text import index_by_word, normalize_key, normalize_text

Value = TypeVar("Value")
_MISSING_MARKERS = {
    *("", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "nl"),
    *("tbd", "tba", "tbc"),
}
_TRUE_WORDS = {"1", "10", "true", "t", "yes", "y", "x", "neutral", "wahr", "ja", "vrai", "oui", "si"}
_FALSE_WORDS = {"", "0", "00", "false", "f", "no", "n", "home", "falsch", "nein", "faux", "non", "na", "nan"}
_STATUS_SPELLINGS = {
    ("played", ""): "played final ft fulltime finished complete completed off result closed ended",
    ("played", "regulation"): "regulation reg regular",
    ("played", "overtime"): "overtime ot aet et extratime finalot fot",
    ("played", "shootout"): "shootout so pen pens penalties finalso fso penaltyshootout",
    ("scheduled", ""): "scheduled fixture upcoming pre notstarted ns fut timed tbd tba tbc v vs",
    ("live", ""): "live inplay inprogress halftime ht crit paused",
    ("postponed", ""): "postponed ppd pp p pst suspended susp",
    ("cancelled", ""): "cancelled canceled canc cncl abandoned abd aa void",
    ("awarded", ""): "awarded awd forfeit forfeited award walkover wo hw aw",
    ("exhibition", ""): "exhibition preseason allstar",
}
"""The words for each pair of `status` and `decided_in`."""
_STATUS_BY_WORD = index_by_word(_STATUS_SPELLINGS)
_OUTCOME_SPELLINGS = {
    1.0: "h home homewin hometeam w win won wwo white red modela team1 player1 left",
    0.5: "d x t draw drawn tie tied tiebothbad",
    0.0: "a away awaywin awayteam l loss lost lwo black blue modelb team2 player2 right",
}
_OUTCOME_BY_WORD = index_by_word(_OUTCOME_SPELLINGS)
_POINTS = r"(\d*½|\d+(?:[.,]\d+)?|1/2)"
_SCORE = re.compile(rf"{_POINTS} ?[-–—−:] ?{_POINTS}(?![\d:/-])(.*)")
_TIME = re.compile(
    r"(?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
    r" ?(?:(?P<meridiem>[ap])(?:\.?m\.?|$))?(?: ?(?P<zone>[a-z]{1,4}))?"
    r"(?: ?(?P<sign>[-+−])(?P<offset_hours>\d\d?):?(?P<offset_minutes>\d\d)?(?::00)?)?"
)
_VIEWER_LOCAL_TIME = re.compile(r" ?\(\d\d:\d\d\)$")
"""FBref appends the time in the viewer's own time zone."""
_UTC_OFFSET_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
    **{"jst": 9, "kst": 9, "aest": 10, "aedt": 11},
}
"""CST and IST are omitted, because each names several time zones."""


class Score(NamedTuple):
    """The content of a score cell. What the cell does not state is NaN or empty."""

    home: float = math.nan
    away: float = math.nan
    status: str = ""
    decided_in: str = ""


def as_text(value: object) -> str:
    """Format a typed cell of a workbook or a DataFrame as a CSV file would hold it."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def is_empty(text: str) -> bool:
    """Return whether `text` is blank, or a missing-value marker such as NA."""
    return text.strip().lower() in _MISSING_MARKERS


def parse_number(text: str) -> float:
    """Parse a finite number with a decimal point or comma. An empty cell gives NaN."""
    try:
        value = float(text)
    except ValueError:
        if is_empty(text):
            return math.nan
        ascii_text = (
            unicodedata.normalize("NFKC", text.replace("½", ".5")).replace("−", "-").replace(",", ".")
        )
        value = parse_or_default(float, ascii_text, math.inf)  # Infinity is rejected below.
    if math.isinf(value) or "_" in text:
        raise ValueError(f"{text.strip()!r} is not a number")
    return value


def parse_or_default(parser: Callable[[str], Value], text: str, default: Value) -> Value:
    """Return `parser(text)`, or `default` if it raises ValueError."""
    try:
        return parser(text)
    except ValueError:
        return default


def parse_number_or_nan(text: str) -> float:
    """Parse a number as `parse_number` does, but return NaN for invalid `text`."""
    return parse_or_default(parse_number, text, math.nan)


def parse_boolean(text: str) -> bool:
    """Parse a word for true or false, such as 1, yes or nein. An empty cell is false."""
    word = normalize_key(text)
    if word not in _TRUE_WORDS and word not in _FALSE_WORDS:
        raise ValueError(f"{text.strip()!r} is neither true nor false")
    return word in _TRUE_WORDS


def parse_team_name(text: str) -> str:
    """Return the normalised name in `text`, rejecting text that spans several CSV rows."""
    name = normalize_text(text)
    if name.startswith("'") and re.match("'+[-=+@]", name):  # The escape against spreadsheet formulas.
        name = name[1:]
    if len(name) > 200 or (("\n" in text or "\r" in text) and re.search("[,;\t]", text)):
        raise ValueError(f"{name[:40]!r}... is not a name: look for a stray quotation mark")
    return name


def parse_season(text: str) -> float:
    """Return the starting year of 2024, 2024/25, 2024-2025, 20242025 or 24/25. An empty cell gives NaN."""
    if is_empty(text):
        return math.nan
    if match := re.fullmatch(r"(\d{4})(?: ?[-–/_] ?\d{2,4}|\d{4}|[.,]0)?|(\d{1,3})", text.strip()):
        return float(match[1] or match[2])
    if match := re.fullmatch(r"(\d\d)[-–/]\d\d", text.strip()):
        return expand_year(int(match[1]))
    raise ValueError(f"{text.strip()!r} is not a season such as 2024 or 2024/25")


def expand_year(year: int) -> int:
    """Map a two-digit `year` into the range 1950 to 2049."""
    return year if year >= 100 else year + (2000 if year < 50 else 1900)


def parse_time(text: str) -> float:
    """Return the seconds since midnight of 15:00, 15.00, 3pm or 3:00 PM. An empty cell gives NaN."""
    if is_empty(text):
        return math.nan
    match = _TIME.fullmatch(_VIEWER_LOCAL_TIME.sub("", normalize_text(text).lower()))
    if match and (match["minute"] or match["meridiem"]):
        hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
        if hour < 24 and minute < 60:
            if match["meridiem"]:
                hour = hour % 12 + (12 if match["meridiem"] == "p" else 0)
            return hour * 3600 + minute * 60 + min(second, 59)
    raise ValueError(f"{text.strip()!r} is not a time such as 15:00")


def parse_utc_offset(text: str) -> float:
    """Return the UTC offset, in seconds, of a time such as 21:00+09:00, or NaN if it states none."""
    match = _TIME.fullmatch(normalize_text(text).lower())
    if not match:
        return math.nan
    if not match["sign"]:
        return _UTC_OFFSET_HOURS.get(match["zone"], math.nan) * 3600
    minutes = int(match["offset_minutes"] or 0)
    seconds = int(match["offset_hours"]) * 3600 + minutes * 60
    if minutes > 59 or (match["sign"] == "+" and seconds > 14 * 3600):
        raise ValueError(f"{text.strip()!r} has no real offset from UTC, such as +09:00")
    if match["sign"] == "+":
        return seconds
    return -seconds if seconds <= 12 * 3600 else math.nan  # 15:00-17:00 is a time range.


def parse_status(text: str) -> tuple[str, str]:
    """Return the `status` and `decided_in` of a word such as "Final", "PPD" or "2OT"."""
    word = re.sub(r"\d(?=ot$)", "", normalize_key(text))
    if word not in _STATUS_BY_WORD and not is_empty(text):
        raise ValueError(
            f"{text.strip()!r} is not a status: use played, scheduled, postponed, cancelled or awarded"
        )
    return _STATUS_BY_WORD.get(word, ("", ""))


def parse_score(text: str) -> Score:
    """Parse both scores from one cell: 2-1, 2:1 (1:0), 3-2 OT, ½-½, or a status such as "postponed"."""
    normalized = normalize_text(text)
    if match := re.fullmatch(r"\(\d+\) ?(\d+) ?[-–:] ?(\d+) ?\(\d+\)", normalized):
        return Score(float(match[1]), float(match[2]), "played", "shootout")
    if match := re.fullmatch(r"\[(\d+),? (\d+)\]", normalized):
        return Score(float(match[1]), float(match[2]))
    if match := re.fullmatch(r"([WLDT]),? ?(\d+ ?[-–:] ?\d+[^WLDT]*T?\)?)", normalized):
        # A loss may be written as L 1-3 or as L 3-1, so the letter decides the order.
        score = parse_score(match[2])
        home, away = sorted(score[:2], reverse=match[1] != "L")
        return score._replace(home=home, away=away)
    if match := _SCORE.fullmatch(normalized):
        home, away = (0.5 if points == "1/2" else parse_number(points) for points in match.group(1, 2))
        suffix = normalize_key(re.sub(r"\d+ ?[-–:] ?\d+", "", match[3]))
        if not suffix and not re.search(r"^[ ,]*\d", match[3]):
            return Score(home, away)
        suffix = {"p": "pens", "ht": "ft"}.get(suffix, re.sub(r"^\d(?=ot$)|^aet(?=pen)", "", suffix))
        if suffix in _STATUS_BY_WORD:
            return Score(home, away, *_STATUS_BY_WORD[suffix])
    elif is_empty(text) or text.strip() in ("*", "-:-"):
        return Score()
    elif status := _find_unplayed_status(text):
        return Score(status=status)
    raise ValueError(f"{text.strip()!r} is not a score such as 2-1")


def contains_score(text: str) -> bool:
    """Return whether `text` contains a pair of scores."""
    return bool(re.search(r"[\d½] ?[-–—−:] ?[\d½]|^\[\d+,? \d+\]$", text))


def parse_team_score(text: str) -> Score:
    """Parse one team's score into `home`: 2, or 1 (4) with a shoot-out, or a status such as "postponed"."""
    if match := re.fullmatch(r" *(\d+) ?\(\d+\) *", text):
        return Score(float(match[1]), decided_in="shootout")
    status = _find_unplayed_status(text)
    return Score(status=status) if status else Score(parse_number(text))


def _find_unplayed_status(text: str) -> str:
    """Return the status that `text` names if that is not "played", and otherwise an empty string."""
    status, _ = _STATUS_BY_WORD.get(normalize_key(text), ("", ""))
    return "" if status == "played" else status


def parse_outcome(text: str) -> float:
    """Return 1, 0.5 or 0 for the first team's win, draw or loss, as in H, Draw or L, and otherwise NaN."""
    return _OUTCOME_BY_WORD.get(normalize_key(text), math.nan)


def parse_line(text: str) -> float:
    """Return the handicap or total in `text`, or NaN. PK (pick'em) is a line of 0."""
    return 0.0 if normalize_key(text) in ("pk", "pick", "pickem") else parse_number_or_nan(text)
