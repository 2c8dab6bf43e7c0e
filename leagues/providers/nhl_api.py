"""Responses of the NHL's API: a week's schedule, a day's scores, a club's season, or the list of games."""

import datetime as dt
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray
from leagues.calendar import get_current_season
from leagues.download.cache_entries import CacheEntry
from leagues.download.completeness import describe_window_loss
from leagues.download.plans import (
    REVALIDATION_INTERVAL,
    Downloads,
    DownloadTask,
    Fetcher,
    History,
    Request,
    is_fresh_after_season,
)
from leagues.download.servers import Server
from leagues.errors import DataError, DownloadError, NotFoundError, NotMatchesError
from leagues.io.sheet import Batch, Document, Options
from leagues.providers import nhl_statistics
from leagues.providers.nhl_games import (
    OFFICIAL_GAME_TYPES,
    PLAYOFFS,
    get_team_code,
    is_in_bubble,
    unwrap_response,
)
from leagues.providers.provider import Provider
from leagues.providers.readers import build_sheet, convert_schema_errors, has_fields, read_matches
from leagues.read_log import logger
from leagues.sports import NHL

_HOST = "api-web.nhle.com"
_HISTORY = History(first_season=2005, warm_up_season_count=2, default_season_count=2)
_WEEK = dt.timedelta(days=7)
_OPENING_DAYS = (
    *("2005-10-05", "2006-10-04", "2007-09-29", "2008-10-04", "2009-10-01", "2010-10-07", "2011-10-06"),
    *("2013-01-19", "2013-10-01", "2014-10-08", "2015-10-07", "2016-10-12", "2017-10-04", "2018-10-03"),
    *("2019-10-02", "2021-01-13", "2021-10-12", "2022-10-07", "2023-10-10", "2024-10-04", "2025-10-07"),
)
_FIELDS = (
    *("match_id", "season", "date", "time", "home", "away", "home_score", "away_score"),
    *("status", "decided_in", "neutral", "playoff"),
)
_MIN_SEASON_GAMES = 700
"""The shortest season since 2005 had 720."""
_ABANDONED_SEASON = 2019
_STATUS_BY_GAME_STATE = {"FINAL": "played", "OFF": "played", "LIVE": "live", "CRIT": "live", "OVER": "live"}
_STATUS_BY_SCHEDULE_STATE = {"PPD": "postponed", "SUSP": "postponed", "CNCL": "cancelled"}


def _has_layout(file: Document, options: Options) -> bool:
    response = unwrap_response(file.content)
    if not isinstance(response, dict):
        return False
    games = response.get("games", response.get("data"))
    return has_fields(games, "gameType") or "gameWeek" in response


def _read_response(file: Document, options: Options) -> Batch:
    response = unwrap_response(file.content)
    with convert_schema_errors(
        file.name, "the NHL API", DataError if response.get("gameWeek") else NotMatchesError
    ):
        dated_games = [
            (day["date"], game) for day in response.get("gameWeek", []) for game in day.get("games", [])
        ]
        dated_games += [(game["gameDate"], game) for game in response.get("games", response.get("data", []))]
        records = [
            _parse_schedule_game(day, game) if "homeTeam" in game else _parse_statistics_game(day, game)
            for day, game in dated_games
        ]
    # A playoff game can be listed before its teams are known.
    records = [record for record in records if "TBD" not in record[4:6]]
    batch = read_matches(
        build_sheet(file.name, _FIELDS, records), NHL, Options(notes=options.notes), PROVIDER.name
    )
    batch.columns["neutral"] |= is_in_bubble(batch.columns["date"])
    return batch


def _parse_schedule_game(day: str, game: dict[str, Any]) -> tuple[object, ...]:
    schedule_status = _STATUS_BY_SCHEDULE_STATE.get(game.get("gameScheduleState", ""))
    status = schedule_status or _STATUS_BY_GAME_STATE.get(game["gameState"], "scheduled")
    teams = (game["homeTeam"], game["awayTeam"])
    scores = [team["score"] if status == "played" else "" for team in teams]
    start = game.get("startTimeUTC")
    time = pd.Timestamp(start).tz_convert("America/New_York").strftime("%H:%M") if start else ""
    decided_in = game.get("gameOutcome", {}).get("lastPeriodType", "")
    return (
        *(game["id"], game["season"], day, time, *(team["abbrev"] for team in teams), *scores),
        status if game["gameType"] in OFFICIAL_GAME_TYPES else "exhibition",
        *(decided_in, game.get("neutralSite", False), game["gameType"] == PLAYOFFS),
    )


def _parse_statistics_game(day: str, game: dict[str, Any]) -> tuple[object, ...]:
    """Parse a row of the statistics API, which lists unplayed games as 0-0."""
    played = game["gameStateId"] in (6, 7)
    playoff = game["gameType"] == PLAYOFFS
    teams = (get_team_code(game[key]) for key in ("homeTeamId", "visitingTeamId"))
    scores = (game[key] if played else "" for key in ("homeScore", "visitingScore"))
    period = game.get("period") or 3
    decided_in = "REG"
    if period > 3:
        decided_in = "OT" if playoff or period == 4 else "SO"
    status = "exhibition" if game["gameType"] not in OFFICIAL_GAME_TYPES else ""
    time = game.get("easternStartTime", "")[11:16]
    return game["id"], game["season"], day, time, *teams, *scores, status, decided_in, False, playoff


def _plan_downloads(request: Request) -> list[DownloadTask]:
    seasons = _HISTORY.list_seasons(request)
    results = [
        DownloadTask(
            f"nhl {season}",
            partial(_fetch_season, season),
            required=season in request.seasons,
            is_current_season=season == get_current_season(),
            file_count=37,
        )
        for season in seasons
    ]
    return results + nhl_statistics.plan_shots_and_goalies(seasons)


def _get_opening_day(season: int) -> dt.date:
    index = season - _HISTORY.first_season
    return dt.date.fromisoformat(_OPENING_DAYS[index] if index < len(_OPENING_DAYS) else f"{season}-09-20")


def _fetch_season(season: int, cache: Fetcher) -> Iterator[Batch]:
    """Fetch a finished season in one response if that is valid, and otherwise week by week."""
    if dt.date.today() >= dt.date(season + 1, 7, 15):
        url = f"{nhl_statistics.BASE_URL}/game?cayenneExp=season={season}{season + 1}"
        try:
            entry = cache.fetch(
                url, partial(_validate_season, season), partial(is_fresh_after_season, season)
            )
        except DownloadError as error:
            logger.info("Fetching nhl %s week by week (%s).", season, error)
        else:
            # The list keeps the cancelled games, and those that a series did not need.
            yield entry.batch.select_rows(
                ~np.isnan(entry.batch.columns["home_score"]) & _is_official(entry.batch)
            )
            return
    yield from _fetch_weeks(season, cache)


def _is_official(batch: Batch) -> BoolArray:
    return np.broadcast_to(batch.columns.get("status", "") != "exhibition", len(batch.rows))


def _validate_season(season: int, batch: Batch) -> str | None:
    if batch.sport is not NHL or batch.has_team_statistics or "match_id" not in batch.columns:
        return "it is no list of NHL games"
    games = pd.DataFrame(batch.select_rows(_is_official(batch)).columns)
    played = games["home_score"].notna()
    regular = played[~games["playoff"]]
    if (games["season"] != season).any():
        return "it holds another season"
    if regular.sum() < _MIN_SEASON_GAMES or not (regular.all() or season == _ABANDONED_SEASON):
        return "its regular season is incomplete"
    if not _has_champion(games[played & games["playoff"]]):
        return "its playoffs are incomplete"
    if (games["home_score"] == games["away_score"]).any() or not (games["decided_in"] == "shootout").any():
        return "it does not say how the tied games were decided"
    return None


def _has_champion(playoffs: pd.DataFrame) -> bool:
    """Return whether a team has 16 wins: four in each of four rounds."""
    winners = np.where(playoffs["home_score"] > playoffs["away_score"], playoffs["home"], playoffs["away"])
    return bool(pd.Series(winners).value_counts().max() >= 16)


def _fetch_weeks(season: int, cache: Fetcher) -> Iterator[Batch]:
    week = _get_opening_day(season)
    while week < _get_opening_day(season + 1) - _WEEK:
        try:
            url = f"https://{_HOST}/v1/schedule/{week}"
            entry = cache.fetch(
                url, partial(_validate_week, week), partial(_is_fresh_week, week), describe_window_loss
            )
        except NotFoundError as error:
            # A gap in a season is a failure. Only a season that never starts is absent.
            raise (error if week == _get_opening_day(season) else DownloadError(str(error))) from None
        yield entry.batch
        response = json.loads(entry.body)
        next_week = _parse_day_field(response, "nextStartDate")
        if next_week is None and week + _WEEK <= (_parse_day_field(response, "regularSeasonEndDate") or week):
            next_week = week + _WEEK
        if next_week is None or not week < next_week <= (
            _parse_day_field(response, "playoffEndDate") or next_week
        ):
            return
        week = next_week


def _parse_day_field(response: dict[str, str], key: str) -> dt.date | None:
    try:
        return dt.date.fromisoformat(response[key])
    except (KeyError, TypeError, ValueError):
        return None


def _validate_week(week: dt.date, batch: Batch) -> str | None:
    if batch.sport is not NHL or batch.has_team_statistics or "match_id" not in batch.columns:
        return "it is no NHL schedule"
    days = (batch.columns["date"] - np.datetime64(week)).astype(int)
    return "it holds another week" if ((days < -7) | (days > 14)).any() else None


def _is_fresh_week(week: dt.date, entry: CacheEntry) -> bool:
    """Return whether `entry` needs no revalidation. A distant week is revalidated daily."""
    if week > dt.date.today() + 2 * _WEEK:
        return entry.metadata.age < dt.timedelta(days=1)
    status = entry.batch.columns.get("status")
    has_unfinished = status is not None and status.isin(["scheduled", "live"]).any()
    return (
        not has_unfinished
        and entry.metadata.fetched_at.date() > week + _WEEK
        and entry.metadata.age < REVALIDATION_INTERVAL
    )


PROVIDER = Provider(
    name="nhl-api",
    credit="NHL",
    takes=Document,
    recognises=_has_layout,
    read=_read_response,
    terms="Unofficial; no terms seen",
    downloads=Downloads(
        covers=lambda league: league.name == NHL.name,
        plan=_plan_downloads,
        history=_HISTORY,
        # It publishes no limit, but answers bursts with 429.
        servers=dict.fromkeys((_HOST, nhl_statistics.HOST), Server(min_interval_seconds=1.0)),
    ),
)
