"""Understat's expected goals: its response for a league's season, and Kaggle's table of a row for each side.

A response's `forecast` is made from the match's own shots, and `players` holds totals of the whole season.
Both would leak, so neither is read.
"""

from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import DayArray, FloatArray
from leagues.calendar import get_season_of_day
from leagues.catalog import normalize_league_name
from leagues.errors import NotMatchesError
from leagues.io import cells
from leagues.io.dates import read_dates
from leagues.io.sheet import Batch, Document, Options, Sheet, SourcePriority
from leagues.providers.provider import Provider
from leagues.providers.readers import convert_schema_errors, get_field, has_columns, has_fields
from leagues.schema.columns import SIDES
from leagues.sports import SOCCER
from leagues.text import normalize_key
from leagues.timezones import SECONDS_PER_HOUR

_NAME = "understat"
_LEAGUES = {"rfpl": "russia"}
"""Its names for leagues, where the catalog does not know them."""
_IDENTIFYING_CLUBS = {
    "epl": {"Arsenal", "Chelsea", "Liverpool"},
    "la-liga": {"Barcelona", "Real Madrid", "Atletico Madrid"},
    "bundesliga": {"Bayern Munich", "Borussia Dortmund", "Bayer Leverkusen"},
    "serie-a": {"Inter", "Juventus", "Roma"},
    "ligue-1": {"Paris Saint Germain", "Marseille", "Lille"},
    "russia": {"Zenit St. Petersburg", "CSKA Moscow", "Spartak Moscow"},
}
"""A response does not name its league, but these clubs, which were never relegated, identify it."""
_STATISTICS = {
    "xg": "xg",
    "npxg": "npxg",
    "deep": "deep",
    "passes_allowed": "ppdaatt",
    "defensive_actions": "ppdadef",
}
"""Each statistic's key in Kaggle's table."""
_DAY_START_SECONDS = 6 * SECONDS_PER_HOUR
"""Its times are up to four hours late in some seasons, which puts evening matches after midnight."""


def _get_matches(content: object) -> object:
    """Return the matches. A response has them under `dates`, and client libraries save only that list."""
    return content.get("dates") if isinstance(content, dict) else content


def _has_response_layout(file: Document, options: Options) -> bool:
    matches = _get_matches(file.content)
    is_empty_response = matches == [] and isinstance(file.content, dict) and "teams" in file.content
    return is_empty_response or has_fields(matches, "h", "a", "xG", "datetime")


def _read_response(file: Document, options: Options) -> Batch:
    matches: Any = _get_matches(file.content)
    if not matches:
        raise NotMatchesError(f"{file.name}: Understat lists no matches in it. Save it again once it does.")
    with convert_schema_errors(file.name, "Understat"):
        histories = _index_histories(file.content)
        records = [_parse_match(match, histories) for match in matches]
    sheet = Sheet.from_frame(file.name, pd.DataFrame(records, dtype=object))
    days = _correct_days(*read_dates(sheet, sheet.require_column("date"), None))
    columns: dict[str, Any] = {"date": days}
    for side in SIDES:
        columns[side] = sheet.parse_labels(side, cells.parse_team_name)
        for name in ("score", *_STATISTICS):
            columns[f"{side}_{name}"] = sheet.parse_numbers(sheet.find_column(normalize_key(side + name)))
    clubs = {*columns["home"].categories, *columns["away"].categories}
    for league, identifying_clubs in _IDENTIFYING_CLUBS.items():
        if clubs & identifying_clubs:
            columns["league"] = league
    if np.ptp(days) < np.timedelta64(400, "D"):  # One season, even if it ran into August as in 2020.
        columns["season"] = np.full(len(days), float(get_season_of_day(days.min(), SOCCER)))
    return _build_batch(sheet, columns)


def _index_histories(content: object) -> dict[tuple[str, str], dict[str, Any]]:
    """Return each team's per-match statistics, by team id and start time."""
    teams = get_field(content, "teams")
    entries = teams.values() if isinstance(teams, dict) else teams or []
    return {(str(team["id"]), match["date"]): match for team in entries for match in team["history"]}


def _parse_match(
    match: dict[str, Any], histories: dict[tuple[str, str], dict[str, Any]]
) -> dict[str, object]:
    record = {"date": match["datetime"]}
    for side, letter in zip(SIDES, "ha", strict=True):
        record[side] = match[letter]["title"]
        if not match.get("isResult", True):
            continue
        history = histories.get((str(match[letter].get("id")), match["datetime"]), {})
        pressing = history.get("ppda") or {}
        record |= {
            f"{side}_score": match["goals"][letter],
            f"{side}_xg": match["xG"][letter],
            f"{side}_npxg": history.get("npxG"),
            f"{side}_deep": history.get("deep"),
            f"{side}_passes_allowed": pressing.get("att"),
            f"{side}_defensive_actions": pressing.get("def"),
        }
    return record


def _read_table(sheet: Sheet, options: Options) -> Batch:
    sheet.filter_rows(sheet.find_nonempty_rows())
    days, seconds = read_dates(sheet, sheet.require_column("date"), options.date_order, default_order="mdy")
    pairs = _pair_rows(sheet, days)
    unpaired = np.setdiff1d(np.arange(len(sheet)), pairs.to_numpy())
    if pairs.empty:
        raise NotMatchesError(f"{sheet.name}: no row has its opponent's row. Save the whole league's table.")
    options.notes.add_rows("rows without one opponent's row skipped", sheet.name, sheet.rows[unpaired])
    columns: dict[str, Any] = {"date": _correct_days(days, seconds)[pairs["home"]]}
    for side in SIDES:
        rows = sheet.select_rows(pairs[side].to_numpy())
        columns[side] = rows.parse_labels("team", cells.parse_team_name)
        columns[f"{side}_score"] = rows.parse_numbers("scored")
        for name, key in _STATISTICS.items():
            columns[f"{side}_{name}"] = rows.parse_numbers(rows.find_column(key))
    home_rows = sheet.select_rows(pairs["home"].to_numpy())
    if home_rows.has("league"):
        columns["league"] = home_rows.parse_labels("league", _parse_league)
    if home_rows.has("year"):
        columns["season"] = home_rows.parse_column("year", cells.parse_season)
    return _build_batch(home_rows, columns)


def _pair_rows(sheet: Sheet, days: DayArray) -> pd.DataFrame:
    """Return the positions of each match's two rows, which name no opponent but have mirrored statistics."""
    rows = pd.DataFrame({key: sheet.parse_numbers(key) for key in ("xg", "xga", "scored", "missed")})
    rows = rows.round(5).assign(day=days, team=sheet.get_texts("team")).drop_duplicates()
    is_home = np.isin(sheet.get_texts("ha"), ["h", "H"])[rows.index]
    swapped = {"xg": "xga", "xga": "xg", "scored": "missed", "missed": "scored"}
    key = ["day", *swapped]
    home_rows = rows[is_home].drop_duplicates(key, keep=False).reset_index(names="home")
    away_rows = (
        rows[~is_home].rename(columns=swapped).drop_duplicates(key, keep=False).reset_index(names="away")
    )
    return home_rows.merge(away_rows, on=key)[list(SIDES)]


def _parse_league(text: str) -> str:
    return _LEAGUES.get(normalize_key(text)) or normalize_league_name(text)


def _correct_days(days: DayArray, seconds: FloatArray) -> DayArray:
    """Return each match's local date. The time is dropped, since its offset changes between seasons."""
    return np.where(seconds < _DAY_START_SECONDS, days - np.timedelta64(1, "D"), days)


def _build_batch(sheet: Sheet, columns: dict[str, Any]) -> Batch:
    # An awarded match has zeros where nothing was measured.
    is_unmeasured = (columns["home_xg"] == 0) & (columns["away_xg"] == 0)
    for side in SIDES:
        for name in _STATISTICS:
            columns[f"{side}_{name}"][is_unmeasured] = np.nan
    return Batch(sheet.name, sheet.rows, SOCCER, columns, publisher=_NAME, priority=SourcePriority.STATISTICS)


_TERMS = "No terms seen, and it is reported to forbid crawling"
PROVIDER = Provider(
    name=_NAME,
    credit="Understat",
    takes=Document,
    recognises=_has_response_layout,
    read=_read_response,
    terms=_TERMS,
)
TABLE_PROVIDER = Provider(
    name=f"{_NAME}-table",
    credit="Understat",
    takes=Sheet,
    recognises=has_columns("ha", "xg", "xga", "scored", "missed", "date", "team"),
    read=_read_table,
    terms=_TERMS,
    titles=("ha", "xga", "scored", "missed"),
)
