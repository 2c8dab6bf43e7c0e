"""openfootball's Football.TXT: a title, headings for rounds, lines for days, and a line for each match.

The score follows both teams (`A v B 2-1`) or stands between them (`A 2-1 B`). Headings may have a prefix, and
days may be in brackets.
"""

import datetime as dt
import re
from dataclasses import dataclass

from leagues.catalog import get_country_by_code, is_cup, normalize_league_name
from leagues.errors import DataError, NotMatchesError
from leagues.io.sheet import Batch, Document, Options
from leagues.providers import cup_downloads
from leagues.providers.cup_matches import (
    CupMatch,
    Goals,
    build_batch,
    is_placeholder,
    parse_group,
    parse_stage,
)
from leagues.providers.provider import Provider
from leagues.text import normalize_text

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TITLE = re.compile(
    r"=+ ?(?P<league>.+?)(?P<qualifying> - Quali\w*)? (?P<year>\d{4})(?P<winter>[/-]\d{2,4})?"
)
_DAY = re.compile(
    rf"\[?(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*,? )?(?P<month>{'|'.join(_MONTHS)})[a-z]*"
    r"[/ ](?P<day>\d\d?)(?:,? (?P<year>\d{4}))?\]?",
    re.IGNORECASE,
)
_GOALS = r"\d{1,3}[-–]\d{1,3}"
_SCORE = (
    rf"(?=\d)(?:(?P<shootout>{_GOALS}) pen\.?)? ?(?:(?P<extra>{_GOALS}) a\.?e\.?t\.?|(?P<plain>{_GOALS}))?"
    rf"(?: ?\((?P<bracket>{_GOALS})(?:, ?(?:{_GOALS})?)?\))?(?<=[\d.)nt])"
)
_TIME = r"(?:(?P<hour>\d\d?)[.:](?P<minute>\d\d) )?"
_STATUS = r"(?: \[(?P<status>[a-z .]+)\])?"
_NAME = rf"(?:(?!{_GOALS}|\[).)+?"
_MATCH_PATTERNS = (
    re.compile(rf"{_TIME}(?P<home>{_NAME}) vs?\.? (?P<away>{_NAME})(?: {_SCORE})?{_STATUS}"),
    re.compile(rf"{_TIME}(?P<home>{_NAME}) (?:{_SCORE}|-) (?P<away>{_NAME}){_STATUS}"),
)
_INVALID_NAME = re.compile(r" v |\d ?[-–:] ?\d|\d[-–]|\(\d|\([A-Z]{3}\)| pen\b|a\.e\.t")
"""Fragments in a team name that show that its line was parsed wrongly."""
_HEADING_PREFIXES = "»▪"
_MAX_LINE_LENGTH = 300
_NEUTRAL_STAGES = {"fa-cup": ("semi_final", "final")}
"""The stages at neutral venues, for the cups where the final is not the only one."""
_FINAL_EIGHT_DATES = ("2020-08-10", "2020-08-23")
"""In this date range UEFA played its last rounds at neutral venues."""


@dataclass
class _ParserState:
    """The values that earlier lines set for the next match."""

    season: int
    is_winter_season: bool
    heading: str = ""
    date: str = ""
    time: str = ""


def _has_layout(file: Document, options: Options) -> bool:
    return isinstance(file.content, str)


def _read_document(file: Document, options: Options) -> Batch:
    lines = [(row, _strip_line(line)) for row, line in enumerate(file.content.splitlines(), start=1)]
    (title_row, title_line), *lines = [(row, line) for row, line in lines if line]
    if not (title := _TITLE.fullmatch(title_line[:_MAX_LINE_LENGTH])):
        raise NotMatchesError(
            f"{file.name}, row {title_row}: this is no title such as '= DFB Pokal 2024/25'."
        )
    league = normalize_league_name(title["league"])
    state = _ParserState(int(title["year"]), bool(title["winter"]))
    matches = []
    for row, line in lines:
        try:
            match = _parse_line(row, line, state)
        except ValueError as error:
            raise DataError(f"{file.name}, row {row}: {error}.") from None
        if match and not any(map(is_placeholder, (match.home, match.away))):
            if title["qualifying"]:
                match.stage = "qualifying"
            match.neutral = _is_neutral(league, match)
            matches.append(match)
    return build_batch(file.name, league, state.season, matches, options)


def _strip_line(line: str) -> str:
    """Return `line` without its comment, its venue and its padding."""
    return normalize_text(re.split(r"#|\s@", line)[0])


def _parse_line(row: int, line: str, state: _ParserState) -> CupMatch | None:
    """Return the match in `line`. A line of any other kind updates `state`, and gives None."""
    if len(line) > _MAX_LINE_LENGTH or line.startswith("="):
        raise ValueError("this is neither a round, a day nor a match. Keep one competition to a file")
    if day := _DAY.fullmatch(line):
        state.date = _parse_date(day, state).isoformat()
        state.time = ""
        return None
    if line[0] in _HEADING_PREFIXES:
        state.heading = line.lstrip(_HEADING_PREFIXES + " ")
        return None
    if "|" in line or re.search(r"\d'", line):  # A group's members, or a match's scorers.
        return None
    for pattern in _MATCH_PATTERNS:
        if fields := pattern.fullmatch(line):
            return _build_match(row, fields, state)
    if re.search(rf"{_GOALS}|\d:\d", line) or not (parse_stage(line) or "matchday" in line.lower()):
        raise ValueError(f"{line!r} is not a round, a day such as Sat Aug/16, or a match such as A v B 2-1")
    state.heading = line
    return None


def _parse_date(day: re.Match[str], state: _ParserState) -> dt.date:
    """Return the date. An omitted year follows from the weekday, since a season can exceed twelve months."""
    month = _MONTHS.index(day["month"].lower()) + 1
    if day["year"]:
        years = [int(day["year"])]
    elif not day["weekday"]:
        years = [state.season + 1 if state.is_winter_season and month < 7 else state.season]
    else:
        years = [state.season, state.season + 1]
    for year in years:
        try:
            date = dt.date(year, month, int(day["day"]))
        except ValueError:
            continue
        if not day["weekday"] or _WEEKDAYS[date.weekday()] == day["weekday"].lower():
            return date
    raise ValueError(f"{day[0]!r} is not a day of {' or '.join(map(str, years))}")


def _build_match(row: int, fields: re.Match[str], state: _ParserState) -> CupMatch:
    if not state.date:
        raise ValueError("no day such as Sat Aug/16 stands above this match")
    if fields["hour"]:
        state.time = f"{fields['hour']}:{fields['minute']}"
    home, home_country = _parse_club(fields["home"])
    away, away_country = _parse_club(fields["away"])
    # The score in brackets is that at half time, unless the match had extra time.
    full_time = _parse_goals(fields["plain"] or fields["bracket"])
    if fields["shootout"] and not (full_time or fields["extra"]):
        raise ValueError("the shoot-out has no score before it: write 4-3 pen. (1-1)")
    return CupMatch(
        row=row,
        date=state.date,
        time=state.time,
        home=home,
        away=away,
        countries=(home_country, away_country),
        heading=state.heading,
        stage=parse_stage(state.heading),
        group=parse_group(state.heading),
        status=fields["status"] or "",
        full_time=full_time,
        after_extra_time=_parse_goals(fields["extra"]),
        shootout=_parse_goals(fields["shootout"]),
    )


def _parse_club(text: str) -> tuple[str, str]:
    """Return the name and the country in "Celtic FC (SCO)"."""
    fields = re.fullmatch(r"(.+?) ?\(([A-Z]{3})\)", text)
    name, country = (fields[1], get_country_by_code(fields[2])) if fields else (text, "")
    if _INVALID_NAME.search(name):
        raise ValueError(f"{text!r} is no team's name. Write a match as A v B 2-1 (1-0)")
    return name, country


def _parse_goals(text: str | None) -> Goals | None:
    if not text:
        return None
    home, away = re.split("[-–]", text)
    return int(home), int(away)


def _is_neutral(league: str, match: CupMatch) -> bool:
    if league in cup_downloads.UEFA_CUPS and _FINAL_EIGHT_DATES[0] <= match.date <= _FINAL_EIGHT_DATES[1]:
        return match.stage != "qualifying"
    return is_cup(league) and match.stage in _NEUTRAL_STAGES.get(league, ("final",))


PROVIDER = Provider(
    name="openfootball-cups",
    credit="openfootball",
    takes=Document,
    recognises=_has_layout,
    read=_read_document,
    terms="CC0",
    downloads=cup_downloads.CLUB_CUPS,
)
