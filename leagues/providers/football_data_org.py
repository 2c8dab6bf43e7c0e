"""football-data.org's API, version 4: one response for a competition's season."""

import datetime as dt
import re
from dataclasses import replace
from typing import Any

import numpy as np

from leagues.calendar import get_current_season
from leagues.catalog import League, is_cup, normalize_league_name
from leagues.download.plans import (
    Downloads,
    DownloadTask,
    History,
    Request,
    fetch_season,
    plan_seasons,
)
from leagues.download.servers import ApiKey, Server
from leagues.errors import DataError, DownloadError, InvalidResponseError, NoKnownTeamsError, NotFoundError
from leagues.io.sheet import Batch, Document, Options, SourcePriority
from leagues.providers.cup_downloads import fetch_cup_season
from leagues.providers.cup_matches import CupMatch, Goals, build_batch, parse_group, parse_stage
from leagues.providers.provider import Provider
from leagues.providers.readers import convert_schema_errors, get_field, has_fields

_HOST = "api.football-data.org"
_KEY_VARIABLE = "FOOTBALL_DATA_ORG_KEY"
_HISTORY = History(first_season=2000, warm_up_season_count=2, default_season_count=2)
"""The free plan has only recent seasons, and each costs one of its ten requests per minute."""
_COMPETITION_CODES = {
    "epl": "PL",
    "championship": "ELC",
    "bundesliga": "BL1",
    "la-liga": "PD",
    "serie-a": "SA",
    "ligue-1": "FL1",
    "eredivisie": "DED",
    "primeira-liga": "PPL",
    "champions-league": "CL",
}
_LEAGUES_BY_CODE = {code: league for league, code in _COMPETITION_CODES.items()}
_STATUSES = {
    **dict.fromkeys(("IN_PLAY", "PAUSED", "EXTRA_TIME", "PENALTY_SHOOTOUT", "LIVE"), "live"),
    **dict.fromkeys(("POSTPONED", "SUSPENDED"), "postponed"),
    "CANCELLED": "cancelled",
    "AWARDED": "awarded",
}
"""SCHEDULED, TIMED and FINISHED follow from the presence of a score."""
_QUALIFYING_MONTHS = (6, 7, 8)


def _has_layout(file: Document, options: Options) -> bool:
    matches = get_field(file.content, "matches")
    is_empty_response = matches == [] and "resultSet" in file.content
    return is_empty_response or has_fields(matches, "utcDate", "homeTeam", "competition", "season")


def _read_response(file: Document, options: Options) -> Batch:
    name, document = file
    with convert_schema_errors(name, "football-data.org"):
        # The teams of a tie that is not drawn yet are null.
        entries = {
            row: entry
            for row, entry in enumerate(document["matches"], start=1)
            if entry["homeTeam"]["name"] and entry["awayTeam"]["name"]
        }
        seasons = {_parse_competition(entry) for entry in entries.values()}
        matches = [_parse_match(row, entry) for row, entry in entries.items()]
        starts = [_parse_start(entry) for entry in entries.values()]
    if not matches:
        raise NoKnownTeamsError(name)
    if len(seasons) > 1:
        raise DataError(f"{name}: it mixes competitions or seasons. Save one response for each.")
    ((league, season),) = seasons
    batch = build_batch(name, league, season, matches, options)
    batch.columns["start_utc"] = np.array(starts)
    return replace(batch, publisher=PROVIDER.name, priority=SourcePriority.EDITED)


def _parse_competition(entry: dict[str, Any]) -> tuple[str, int]:
    """Return the league and the starting year of the season of one match."""
    competition = entry["competition"]
    league = _LEAGUES_BY_CODE.get(competition["code"]) or normalize_league_name(competition["name"])
    return league, dt.date.fromisoformat(entry["season"]["startDate"]).year


def _parse_start(entry: dict[str, Any]) -> float:
    """Return the kick-off in Unix time, or NaN if midnight UTC stands for a time that is not fixed."""
    start = dt.datetime.fromisoformat(entry["utcDate"])
    if start.time() == dt.time() and entry["status"] in ("SCHEDULED", "POSTPONED", "CANCELLED"):
        return np.nan
    return start.timestamp()


def _parse_match(row: int, entry: dict[str, Any]) -> CupMatch:
    date = dt.datetime.fromisoformat(entry["utcDate"]).date()
    heading = str(entry.get("stage") or "").replace("_", " ").capitalize()
    stage = "league" if heading == "Regular season" else parse_stage(heading)
    in_cup = is_cup(_parse_competition(entry)[0])
    if stage in ("league", "group"):
        heading = f"Matchday {entry['matchday']}" if entry.get("matchday") else ""
    elif in_cup and date.month in _QUALIFYING_MONTHS and re.search("qualif|play", heading, re.IGNORECASE):
        stage = "qualifying"
    match = CupMatch(
        row=row,
        date=date.isoformat(),
        home=entry["homeTeam"]["name"],
        away=entry["awayTeam"]["name"],
        heading=heading,
        stage=stage,
        group=parse_group(str(entry.get("group") or "").replace("_", " ")),
        neutral=in_cup and stage == "final",
        status=_STATUSES.get(entry["status"], ""),
    )
    if entry["status"] in ("FINISHED", "AWARDED"):  # In play, `fullTime` is the running score.
        match.full_time, match.after_extra_time, match.shootout = _split_score(entry["score"])
    return match


def _split_score(score: dict[str, Any]) -> tuple[Goals | None, Goals | None, Goals | None]:
    """Return the scores after 90 minutes, after extra time and of the shoot-out.

    `fullTime` is the sum of `regularTime`, `extraTime` and `penalties`.
    """
    total, regular, extra, shootout = (
        _parse_goals(score.get(part)) for part in ("fullTime", "regularTime", "extraTime", "penalties")
    )
    if total is None or score.get("duration") in (None, "REGULAR"):
        return total, None, None
    if score["duration"] != "PENALTY_SHOOTOUT":
        shootout = None
    if regular and extra:
        return regular, (regular[0] + extra[0], regular[1] + extra[1]), shootout
    after_extra_time = _subtract_goals(total, shootout) if shootout else total
    if regular is None and extra:
        regular = _subtract_goals(after_extra_time, extra)
    return regular, after_extra_time, shootout


def _parse_goals(part: dict[str, Any] | None) -> Goals | None:
    if not part or part["home"] is None:
        return None
    return int(part["home"]), int(part["away"])


def _subtract_goals(total: Goals, part: Goals) -> Goals:
    return total[0] - part[0], total[1] - part[1]


def _create_error(status: int, body: bytes) -> DownloadError:
    """Return the error for an HTTP `status`. The `body` is never quoted, since it may echo the key."""
    if status == 404:
        return NotFoundError("the server answered HTTP 404")
    if status == 401 or (status == 400 and b"token" in body.lower()):
        return DownloadError(f"the key was rejected (HTTP {status}); check {_KEY_VARIABLE}")
    if status == 403:
        return InvalidResponseError(f"the plan of the key in {_KEY_VARIABLE} does not cover it (HTTP 403)")
    if status == 429:
        return DownloadError("the plan's request limit is reached (HTTP 429); wait a minute")
    return DownloadError(f"the server answered HTTP {status}")


def _has_league(league: League) -> bool:
    return league.name in _COMPETITION_CODES


def _plan_downloads(request: Request) -> list[DownloadTask]:
    # The newest season comes first, in case the request limit is reached.
    seasons = list(reversed(_HISTORY.list_seasons(request)))
    if request.is_supplementary:
        seasons = [season for season in seasons if season >= get_current_season() - 1]
    fetch = fetch_cup_season if request.league.cup else fetch_season
    tasks = plan_seasons(request, seasons, _has_league, _build_url, fetch)
    return [task._replace(lists_all_fixtures=True) for task in tasks]


def _build_url(league: League, season: int) -> str:
    return f"https://{_HOST}/v4/competitions/{_COMPETITION_CODES[league.name]}/matches?season={season}"


_API_KEY = ApiKey(
    variable=_KEY_VARIABLE,
    parameter="X-Auth-Token",
    in_header=True,
    signup_url="https://www.football-data.org",
    create_error=_create_error,
)
PROVIDER: Provider[Document] = Provider(
    name="football-data-org",
    credit="Football data provided by the Football-Data.org API",
    takes=Document,
    recognises=_has_layout,
    read=_read_response,
    terms="Your own key and plan, with credit",
    downloads=Downloads(
        covers=_has_league,
        plan=_plan_downloads,
        history=_HISTORY,
        servers={_HOST: Server(requests_per_minute=10, api_key=_API_KEY)},
    ),
)
