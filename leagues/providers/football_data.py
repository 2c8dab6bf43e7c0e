"""Football-Data's season files, extra leagues and fixture lists."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import DayArray, FloatArray
from leagues.calendar import get_newest_season, infer_seasons
from leagues.catalog import League, all_leagues, find_league, normalize_league_name
from leagues.download.completeness import describe_window_loss
from leagues.download.plans import (
    Downloads,
    DownloadTask,
    Fetcher,
    History,
    Request,
    season_files,
    whole_history,
)
from leagues.download.servers import Server
from leagues.io import cells
from leagues.io.dates import read_dates
from leagues.io.sheet import Batch, Options, Sheet, SourcePriority, to_categorical
from leagues.providers.football_data_odds import read_odds
from leagues.providers.provider import Provider
from leagues.sports import SOCCER
from leagues.text import normalize_text

_BASE_URL = "https://www.football-data.co.uk"
_SERVER = Server(
    min_interval_seconds=0.5,
    serves_error_pages=True,
    fallback_prefixes=((_BASE_URL, "https://football-data.co.uk"),),
)
_HISTORY = History(first_season=1993, warm_up_season_count=5, default_season_count=15)
_TERMS = (
    "Football-Data's files are not open data. As its terms are quoted, they are free for private individuals"
    " and league match prediction, not for commercial or data-training products that use bots, scrapers or"
    f" AI, and may not be redistributed. Check the current terms at {_BASE_URL}."
)
_STATISTICS = {"shots": "s", "shots_on_target": "st", "xg": "xg", "red_cards": "r"}
_EXTRA_LEAGUE_HEADERS = {
    "b36ca": "b365ca",
    # Their results files hold only closing odds, which older copies do not mark with a C.
    **{"ph": "psch", "pd": "pscd", "pa": "psca"},
    **{"avgh": "avgch", "avgd": "avgcd", "avga": "avgca"},
    **{"maxh": "maxch", "maxd": "maxcd", "maxa": "maxca"},
}
_FIRST_HALF_TIME_SEASON = 2005


def _has_layout(sheet: Sheet, options: Options) -> bool:
    has_teams = sheet.has("div", "date") and (sheet.has("hometeam", "awayteam") or sheet.has("ht", "at"))
    # A user's file may borrow a few of these headers and hold its scores under others.
    is_fixture_list = sheet.has("b365h") and not sheet.has("result") and not sheet.has("score")
    is_extra_league = sheet.has("country", "league", "date", "home", "away") and (
        sheet.has("avgch") or sheet.has("avgh")
    )
    return (has_teams and (sheet.has("fthg") or is_fixture_list)) or is_extra_league


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    if sheet.has("country", "hg"):
        sheet.keys = [_EXTRA_LEAGUE_HEADERS.get(key, key) for key in sheet.keys]
    home = sheet.require_column("hometeam", "ht", "home")
    away = sheet.require_column("awayteam", "at", "away")
    is_blank = sheet.is_blank(home)
    if is_blank.any():
        is_blank &= sheet.is_blank(away) & sheet.is_blank("date")
    sheet.filter_rows(~is_blank & (np.asarray(sheet.columns[home]) != sheet.header[home]))
    columns: dict[str, Any] = {
        "home": sheet.parse_labels(home, cells.parse_team_name),
        "away": sheet.parse_labels(away, cells.parse_team_name),
        "league": _read_leagues(sheet),
    }
    columns["date"], columns["time"] = _read_local_start(sheet, columns["league"], options)
    columns["season"] = _read_seasons(sheet, columns)
    has_scores = sheet.find_column("fthg", "hg", "ftag", "ag") is not None
    for side, letter in (("home", "h"), ("away", "a")):
        score_column = sheet.require_column(f"ft{letter}g", f"{letter}g") if has_scores else None
        columns[f"{side}_score"] = sheet.parse_numbers(score_column)
        for name, code in _STATISTICS.items():
            if sheet.has(letter + code):
                columns[f"{side}_{name}"] = sheet.parse_numbers(letter + code, lenient=True)
    if sheet.has("hthg"):
        columns["status"] = _detect_awarded(sheet, columns)
    columns |= read_odds(sheet, columns["date"], options.notes)
    return Batch(
        sheet.name, sheet.rows, SOCCER, columns, publisher=PROVIDER.name, priority=SourcePriority.EDITED
    )


def _read_leagues(sheet: Sheet) -> pd.Categorical:
    if sheet.has("div"):
        return sheet.parse_labels("div", normalize_league_name)
    by_country = {x.country.casefold(): x.name for x in all_leagues() if x.football_data.startswith("new/")}
    return sheet.parse_labels(
        "country",
        lambda name: by_country.get(normalize_text(name).casefold(), normalize_text(name)),
    )


def _read_local_start(sheet: Sheet, leagues: pd.Categorical, options: Options) -> tuple[DayArray, FloatArray]:
    """Return local dates and times. The files use British time, which shifts most American matches a day."""
    days, seconds = read_dates(sheet, sheet.require_column("date"), options.date_order, default_order="dmy")
    if sheet.has("time"):
        seconds = sheet.parse_column("time", cells.parse_time)
    for code, name in enumerate(leagues.categories):
        league = find_league(name)
        rows = (leagues.codes == code) & ~np.isnan(seconds)
        if league and league.timezone != "Europe/London" and rows.any():
            british = pd.DatetimeIndex(days[rows] + seconds[rows].astype("timedelta64[s]"))
            british = british.tz_localize("Europe/London", ambiguous=True, nonexistent="shift_forward")
            local = british.tz_convert(league.timezone).tz_localize(None).to_numpy().astype("datetime64[s]")
            days[rows] = local.astype("datetime64[D]")
            seconds[rows] = (local - days[rows]).astype(float)
    return days, seconds


def _read_seasons(sheet: Sheet, columns: dict[str, Any]) -> FloatArray:
    if sheet.has("season"):
        return sheet.parse_column("season", cells.parse_season)
    seasons = np.full(len(sheet), np.nan)
    for code in range(len(columns["league"].categories) if sheet.has("div") else 0):
        rows = columns["league"].codes == code
        seasons[rows] = infer_seasons(columns["date"][rows], SOCCER, winter=True)
    return seasons


def _detect_awarded(sheet: Sheet, columns: dict[str, Any]) -> pd.Categorical:
    """Infer the status "awarded": a win to nil without a half-time score, in a file that mostly has them."""
    home, away = columns["home_score"], columns["away_score"]
    has_half_time = ~sheet.is_blank("hthg")
    lacks_half_time = ~np.isnan(home) & ~has_half_time
    is_awarded = (
        lacks_half_time
        & (columns["season"] >= _FIRST_HALF_TIME_SEASON)
        & (np.minimum(home, away) == 0)
        & (home != away)
        & (has_half_time.sum() >= lacks_half_time.sum())
    )
    return to_categorical(is_awarded.astype(int), ["", "awarded"])


def _has_league(league: League) -> bool:
    return bool(league.football_data)


def _build_url(league: League, season: int) -> str:
    return f"{_BASE_URL}/mmz4281/{season % 100:02}{(season + 1) % 100:02}/{league.football_data}.csv"


def _plan_downloads(request: Request) -> list[DownloadTask]:
    league = request.league
    if league.football_data.startswith("new/"):
        tasks = whole_history(f"{_BASE_URL}/{league.football_data}.csv", request)
        fixtures_url = f"{_BASE_URL}/new_league_fixtures.csv"
    else:
        tasks = season_files(request, _HISTORY, _has_league, _build_url)
        fixtures_url = f"{_BASE_URL}/fixtures.csv"
    if not request.seasons or max(request.seasons) >= get_newest_season():
        tasks.append(
            DownloadTask("fixtures", partial(_fetch_fixtures, fixtures_url, league), is_supplement=True)
        )
    return tasks


def _fetch_fixtures(url: str, league: League, cache: Fetcher) -> Iterator[Batch]:
    batch = cache.fetch(
        url,
        lambda batch: None if batch.sport is SOCCER else "it holds no soccer fixtures",
        describe_loss=partial(describe_window_loss, upcoming_only=True),
    ).batch
    yield batch.select_rows(np.asarray(batch.columns["league"] == league.name))


PROVIDER: Provider[Sheet] = Provider(
    name="football-data",
    credit="Football-Data",
    takes=Sheet,
    recognises=_has_layout,
    read=_read_sheet,
    terms=_TERMS,
    titles=("div",),
    is_declarable_column=str.islower,  # All of the publisher's headers have capitals.
    downloads=Downloads(
        covers=_has_league,
        plan=_plan_downloads,
        history=_HISTORY,
        servers={"www.football-data.co.uk": _SERVER, "football-data.co.uk": _SERVER},
        terms_to_accept=_TERMS,
    ),
)
