"""Responses of the NHL's statistics API: each team's shots and each starting goalie's saves, per game."""

import json
from functools import partial
from urllib.parse import quote, urlencode

import pandas as pd

from leagues.download.plans import DownloadTask, Fetcher, fetch_statistics, plan_statistics
from leagues.errors import InvalidResponseError, NotFoundError
from leagues.io.sheet import Batch, Document, Options, Sheet
from leagues.providers.nhl_games import (
    PLAYOFFS,
    REGULAR_SEASON,
    get_team_code,
    read_game_columns,
    unwrap_response,
)
from leagues.providers.provider import Provider
from leagues.providers.readers import get_field, has_fields
from leagues.sports import NHL

HOST = "api.nhle.com"
BASE_URL = f"https://{HOST}/stats/rest/en"
_PAGE_SIZE = 100
_MAX_SEASON_ROWS = 5_000
"""More than a season has. A response that counts more is not of one season."""


def _has_layout(file: Document, options: Options) -> bool:
    response = unwrap_response(file.content)
    rows = get_field(response, "data")
    if rows == []:  # As for playoffs that have not begun.
        return response.get("total") == 0
    return has_fields(rows, "gameId", "shotsForPerGame") or has_fields(rows, "gameId", "gamesStarted")


def _read_response(file: Document, options: Options) -> Batch:
    records = [row if isinstance(row, dict) else {} for row in unwrap_response(file.content)["data"]]
    sheet = Sheet.from_frame(file.name, pd.DataFrame(records))
    if not records:
        return Batch(file.name, sheet.rows, NHL, {}, has_team_statistics=True)
    if sheet.has("gamesstarted"):
        sheet.filter_rows(sheet.parse_numbers("gamesstarted") > 0)
    columns = read_game_columns(sheet, options)
    if sheet.has("opponentteamabbrev"):
        columns["opponent"] = sheet.parse_labels("opponentteamabbrev")
    if sheet.has("gamesstarted"):
        columns |= {
            "team": sheet.parse_labels("teamabbrev"),
            "starter": sheet.parse_labels("goaliefullname"),
            "starter_id": sheet.parse_labels("playerid"),
            "starter_shots_against": sheet.parse_counts("shotsagainst"),
            "starter_goals_against": sheet.parse_counts("goalsagainst"),
        }
    else:
        columns["team"] = sheet.parse_labels("teamid", lambda text: get_team_code(int(text)))
        columns["shots"] = sheet.parse_counts("shotsforpergame")
    return Batch(file.name, sheet.rows, NHL, columns, has_team_statistics=True)


def plan_shots_and_goalies(seasons: range) -> list[DownloadTask]:
    """Return two independent tasks, which download the shots and the goalies of `seasons`."""
    return [
        plan_statistics("the NHL's shots", seasons, partial(_fetch_season, "team", "shots", "teamId")),
        plan_statistics(
            "the NHL's goalies", seasons, partial(_fetch_season, "goalie", "starter", "playerId")
        ),
    ]


def _fetch_season(report: str, column: str, sort_key: str, season: int, cache: Fetcher) -> list[Batch]:
    batches = _fetch_games(report, column, sort_key, season, REGULAR_SEASON, cache)
    try:
        return batches + _fetch_games(report, column, sort_key, season, PLAYOFFS, cache)
    except NotFoundError:
        return batches


def _fetch_games(
    report: str, column: str, sort_key: str, season: int, game_type: int, cache: Fetcher
) -> list[Batch]:
    """Fetch all rows at once, or else by pagination. `sort_key` is the id that orders a game's rows."""
    expression = f"seasonId={season}{season + 1} and gameTypeId={game_type}"
    query = {"isAggregate": "false", "isGame": "true", "cayenneExp": expression}

    def fetch_page(**paging: object) -> tuple[Batch, int, int]:
        """Return the page, its row count, and the total row count."""
        url = f"{BASE_URL}/{report}/summary?{urlencode(query | paging, safe='=', quote_via=quote)}"
        entry = fetch_statistics(url, season, column, cache)
        response = unwrap_response(json.loads(entry.body))
        total = response.get("total", len(response["data"]))
        if not isinstance(total, int) or total > _MAX_SEASON_ROWS:
            raise InvalidResponseError(f"{url}: it does not count the rows of one season")
        return entry.batch, len(response["data"]), total

    batch, row_count, total = fetch_page(limit=-1)
    if row_count >= total:
        return [batch]
    order = json.dumps([{"property": name, "direction": "ASC"} for name in ("gameId", sort_key)])
    batches = []
    for start in range(0, total, _PAGE_SIZE):
        batch, row_count, _ = fetch_page(sort=order, start=start, limit=_PAGE_SIZE)
        if row_count < min(_PAGE_SIZE, total - start):
            raise InvalidResponseError(f"{batch.name}: the page is not full")
        batches.append(batch)
    return batches


PROVIDER = Provider(
    name="nhl-statistics",
    credit="NHL",
    takes=Document,
    recognises=_has_layout,
    read=_read_response,
    terms="Unofficial; no terms seen",
)
