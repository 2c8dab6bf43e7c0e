"""Formatting of numbers, dates and names for readers, and URL slugs."""

import hashlib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from leagues.catalog import find_league
from leagues.sports import SPORTS
from leagues.synthetic.league import SIMULATED_LEAGUE

DEFAULT_TITLE = "Forecasts"
_MINUS_SIGN = "−"
_MISSING = "–"
_MAX_SLUG_LENGTH = 48
_WINDOWS_RESERVED_NAMES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def format_percent(probability: float) -> str:
    """Return `probability` in whole percent, never as 0% or 100%, since no forecast is certain."""
    if math.isnan(probability):
        return _MISSING
    if probability < 0.005:
        return "<1%"
    return ">99%" if probability >= 0.995 else f"{probability:.0%}"


def format_number(value: float, decimals: int = 1) -> str:
    return format_signed(value, decimals).removeprefix("+")


def format_signed(value: float, decimals: int = 1) -> str:
    """Return `value` with its sign, unless it rounds to 0."""
    if math.isnan(value):
        return _MISSING
    text = f"{value:+.{decimals}f}"
    return text[1:] if float(text) == 0 else text.replace("-", _MINUS_SIGN)


def format_score(value: float) -> str:
    """Return a score, a line or a points total, without a decimal point if it is whole."""
    return _MISSING if math.isnan(value) else f"{value:.10g}".replace("-", _MINUS_SIGN)


def format_short_date(day: pd.Timestamp) -> str:
    """Return text such as "7 Mar"."""
    return f"{day.day} {day:%b}"


def format_long_date(day: pd.Timestamp) -> str:
    """Return text such as "7 March 2026"."""
    return f"{day.day} {day:%B %Y}"


def format_weekday(day: pd.Timestamp) -> str:
    """Return text such as "Saturday 7 March"."""
    return f"{day:%A} {day.day} {day:%B}"


def format_ordinal(rank: int) -> str:
    """Return text such as "1st" or "12th"."""
    suffix = "th" if 11 <= rank % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(rank % 10, "th")
    return f"{rank}{suffix}"


def format_round_title(name: str) -> str:
    """Return the title of a round or stage: "Semi-final" for semi_final."""
    return re.sub("(?<=quarter)_|(?<=semi)_|(?<=play)_", "-", name).replace("_", " ").capitalize()


def get_league_title(name: str) -> str:
    if league := find_league(name):
        return league.title
    if name == SIMULATED_LEAGUE:
        return "Simulated League"
    if name not in SPORTS:
        return name
    sport = SPORTS[name]  # A file that names no league gives it the name of its sport.
    if not sport.is_known:
        return DEFAULT_TITLE
    return name.upper() if sport.one_league else name.capitalize()


def build_slugs(names: Iterable[str]) -> dict[str, str]:
    """Return a unique ASCII file name for each of `names`, which is stable from run to run."""
    slugs = {}
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        slugs[name] = re.sub("[^a-z0-9]+", "-", letters)[:_MAX_SLUG_LENGTH].strip("-")
    slug_counts = Counter(slugs.values())
    for name, slug in slugs.items():
        if not slug or slug_counts[slug] > 1 or _WINDOWS_RESERVED_NAMES.fullmatch(slug):
            digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10]
            slugs[name] = f"{slug}-{digest}".lstrip("-")
    return slugs


TEMPLATE_FILTERS = {
    "percent": format_percent,
    "number": format_number,
    "signed": format_signed,
    "score": format_score,
    "short_date": format_short_date,
    "long_date": format_long_date,
    "weekday": format_weekday,
    "ordinal": format_ordinal,
    "round_title": format_round_title,
}
