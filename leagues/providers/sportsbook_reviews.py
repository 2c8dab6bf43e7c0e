"""Sportsbook Reviews Online's NHL, NBA and NFL workbooks: two rows a game, and dates without a year."""

import re
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, DayArray, FloatArray
from leagues.errors import DataError
from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet, to_categorical
from leagues.providers.nba_logs import is_in_bubble
from leagues.providers.provider import Provider
from leagues.providers.readers import convert_market, has_columns, read_optional_numbers
from leagues.schema.prices import HANDICAP_ODDS, TOTAL_ODDS
from leagues.sports import GENERIC, NBA, NFL, NHL, Sport
from leagues.teams import is_listed
from leagues.text import normalize_key

_NHL_PLAYOFF_STARTS = (
    *("2008-04-09", "2009-04-15", "2010-04-14", "2011-04-13", "2012-04-11", "2013-04-30", "2014-04-16"),
    *("2015-04-15", "2016-04-13", "2017-04-12", "2018-04-11", "2019-04-10", "2020-08-01", "2021-05-15"),
    *("2022-05-02", "2023-04-17"),
)
_MIN_SEASON_GAMES = {NBA: 66, NFL: 16}
"""Per team, in a complete regular season."""


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    sheet.filter_rows(~sheet.is_blank("team"))
    home, away = _split_sides(sheet)
    season, dates = _read_dates(home)
    columns: dict[str, Any] = {
        "date": dates,
        "season": np.full(len(home), float(season)),
        "home": home.parse_labels("team", cells.parse_team_name),
        "away": away.parse_labels("team", cells.parse_team_name),
        "neutral": home.parse_column("vh", lambda text: normalize_key(text) == "n", bool),
    }
    if sheet.has("4th"):
        return _read_quarter_games(home, away, columns, options)
    columns["playoff"] = _find_nhl_playoffs(season, columns)
    columns |= _read_nhl_results(home, away, options)
    for prefix, key in (("", "close"), ("early_", "open")):
        moneylines = [read_optional_numbers(side, key) for side in (home, away)]
        columns |= convert_market((f"{prefix}odds_home", f"{prefix}odds_away"), moneylines, home, options)
    for market, key in ((TOTAL_ODDS, "closeou"), (TOTAL_ODDS._replace(early=True), "openou")):
        if (position := sheet.find_column(key)) is not None and position + 1 < len(sheet.columns):
            columns[str(market.line)] = home.parse_numbers(position, lenient=True)
            odds = sheet.parse_numbers(position + 1, lenient=True)  # The over is in a game's first row.
            columns |= convert_market(market.prices, [odds[::2], odds[1::2]], home, options)
    if (position := sheet.find_column("puckline", "pl")) is not None:
        columns["handicap_line"], home_odds = _read_puck_line(home, position)
        columns |= convert_market(
            HANDICAP_ODDS.prices, [home_odds, _read_puck_line(away, position)[1]], home, options
        )
    return Batch(sheet.name, home.rows, NHL, columns)


def _read_quarter_games(home: Sheet, away: Sheet, columns: dict[str, Any], options: Options) -> Batch:
    """Read a sheet of a sport with quarters, whose Open and Close hold lines and not odds."""
    scores = np.array([_sum_columns(side, "final") for side in (home, away)])
    scores[:, scores.sum(axis=0) == 0] = np.nan
    columns["home_score"], columns["away_score"] = scores
    sport = options.sport or _infer_sport(columns)
    moneylines = [read_optional_numbers(side, "ml") for side in (home, away)]
    columns |= convert_market(("odds_home", "odds_away"), moneylines, home, options)
    for prefix, key in (("", "close"), ("early_", "open")):
        if home.has(key):
            home_line, away_line = (side.parse_column(key, cells.parse_line) for side in (home, away))
            # The spread is in the favourite's row, and the total in the other.
            total, spread = np.maximum(home_line, away_line), np.minimum(home_line, away_line)
            is_valid = (total > 1.2 * sport.usual_score) & (spread < total / 1.5) & (spread >= 0)
            columns[f"{prefix}total_line"] = np.where(is_valid, total, np.nan)
            columns[f"{prefix}handicap_line"] = np.where(
                is_valid, np.sign(home_line - away_line) * spread + 0.0, np.nan
            )
            is_invalid = ~is_valid & ~np.isnan(total)
            options.notes.add_rows(
                "lines that are no spread and total dropped", home.name, home.rows[is_invalid]
            )
    if sport in _MIN_SEASON_GAMES:
        columns["playoff"] = _infer_playoffs(columns, sport)
    if sport is NBA:
        columns["neutral"] |= is_in_bubble(columns["date"])
    return Batch(home.name, home.rows, sport, columns)


def _infer_sport(columns: dict[str, Any]) -> Sport:
    """Infer NBA or NFL from the scores, since they share cities. College teams give `GENERIC`."""
    scores = columns["home_score"][~np.isnan(columns["home_score"])]
    sport = NBA if len(scores) and np.median(scores) > 60 else NFL
    names = {*columns["home"].categories, *columns["away"].categories}
    listed_count = sum(is_listed(name, sport) for name in names)
    return sport if listed_count >= 0.8 * len(names) else GENERIC


def _infer_playoffs(columns: dict[str, Any], sport: Sport) -> BoolArray:
    """Return a mask of the games after a quarter of the teams have played their last."""
    dates = columns["date"]
    days = pd.Series(np.tile(dates, 2)).groupby(np.concatenate([columns["home"], columns["away"]]))
    last_days = np.sort(days.max().to_numpy())
    if len(last_days) < 28 or days.size().median() < _MIN_SEASON_GAMES[sport]:
        return np.zeros(len(dates), bool)
    season_end = last_days[len(last_days) // 4 + 1]
    has_stopped = dates.max() - season_end >= np.timedelta64(7, "D")
    return (dates > season_end + np.timedelta64(1, "D")) & has_stopped  # A last round may take two days.


def _split_sides(sheet: Sheet) -> tuple[Sheet, Sheet]:
    """Return the home rows and the away rows. The away team is first unless VH says otherwise."""
    if len(sheet) % 2:
        sheet.reject_rows(
            np.arange(len(sheet)) == len(sheet) - 1, "a game has two rows, and one is left over"
        )
    letters = sheet.parse_column("vh", normalize_key, object)
    days = sheet.parse_numbers("date")
    is_unpaired = (days[::2] != days[1::2]) | ((letters[::2] == letters[1::2]) & (letters[::2] != "n"))
    sheet.check_rows(np.repeat(is_unpaired, 2), "this row and the next are not the two sides of one game")
    home_rows = np.arange(0, len(sheet), 2) + (letters[::2] != "h")
    return sheet.select_rows(home_rows), sheet.select_rows(home_rows ^ 1)


def _read_dates(sheet: Sheet) -> tuple[int, DayArray]:
    """Return the season from the file name, and the dates from the MMDD numbers."""
    year_match = re.search(r"(?<!\d)(20\d\d)([-_ ]\d\d)?", PurePath(sheet.name).name)
    if not year_match:
        raise DataError(
            f"{sheet.name}: its dates have no year. Put the season in its name, as in 'nhl odds 2021-22'."
        )
    month, day = np.divmod(sheet.parse_numbers("date"), 100)
    starts_in_autumn = bool(len(month)) and month[0] >= (8 if sheet.has("4th") else 9)
    season = int(year_match[1]) - (not year_match[2] and not starts_in_autumn)
    year = season + (not starts_in_autumn) + np.cumsum(np.diff(month, prepend=month[:1]) < -6)
    dates = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce").to_numpy()
    sheet.check_rows(np.isnat(dates), "the date is not a month and a day, such as 1012")
    return season, dates.astype("datetime64[D]")


def _find_nhl_playoffs(season: int, columns: dict[str, Any]) -> BoolArray:
    start = next((day for day in _NHL_PLAYOFF_STARTS if day.startswith(str(season + 1))), "9999")
    playoff = columns["date"] >= np.datetime64(start)
    if season == 2020:  # Vancouver was still catching up on postponed games.
        playoff &= (columns["home"] != "Vancouver") & (columns["away"] != "Vancouver")
    return playoff


def _read_nhl_results(home: Sheet, away: Sheet, options: Options) -> dict[str, Any]:
    """Sum the period scores, since a few final scores are wrong. The final decides only a tied game."""
    periods = np.array([_sum_columns(side, "1st", "2nd", "3rd") for side in (home, away)])
    finals = np.array([_sum_columns(side, "final") for side in (home, away)])
    is_tied = periods[0] == periods[1]
    scores = np.where(np.isnan(periods).any(axis=0), finals, periods + (is_tied & (finals > finals[::-1])))
    scores[:, ~(abs(scores[0] - scores[1]) > 0)] = np.nan
    differs_from_final = (scores != finals).any(axis=0) & ~np.isnan(finals).all(axis=0)
    options.notes.add_rows(
        "final scores corrected from the periods",
        home.name,
        home.rows[differs_from_final & ~np.isnan(scores[0])],
    )
    options.notes.add_rows(
        "results without a winner left empty", home.name, home.rows[differs_from_final & np.isnan(scores[0])]
    )
    decided_in = np.where(np.isnan(periods).any(axis=0), -1, is_tied)
    return {
        "home_score": scores[0],
        "away_score": scores[1],
        "decided_in": to_categorical(decided_in, ["regulation", "overtime"]),
    }


def _sum_columns(side: Sheet, *keys: str) -> FloatArray:
    return np.sum([side.parse_numbers(key, lenient=True) for key in keys], axis=0)


def _read_puck_line(side: Sheet, position: int) -> tuple[FloatArray, FloatArray]:
    """Return lines and American odds. Early files write "-1.5(+250)", and later ones use two columns."""
    lines = side.parse_column(position, lambda text: cells.parse_number_or_nan(text.partition("(")[0]))
    if side.keys[position + 1 : position + 2] == [""]:
        return lines, side.parse_numbers(position + 1, lenient=True)
    return lines, side.parse_column(
        position, lambda text: cells.parse_number_or_nan(text.partition("(")[2].strip(") "))
    )


PROVIDER = Provider(
    name="sportsbook-reviews",
    credit="Sportsbook Reviews",
    takes=Sheet,
    recognises=has_columns("date", "vh", "team", "1st", "2nd", "3rd", "final", "close"),
    read=_read_sheet,
    titles=("rot", "vh", "team", "final", "open", "close"),
)
