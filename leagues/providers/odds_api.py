"""The Odds API: a snapshot of many bookmakers' odds on the upcoming matches."""

import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leagues.diagnostics import Argument
from leagues.download.servers import ApiKey, OddsFeed
from leagues.errors import DataError, DownloadError, UserError
from leagues.io import cells
from leagues.io.prices import INVALID_ODDS_CATEGORY, SINGLE_BOOKMAKER_BOOKSUM_RANGE
from leagues.io.sheet import Batch, Document, Options, SourcePriority
from leagues.markets import offer_columns
from leagues.odds import parse_price
from leagues.providers.provider import Provider
from leagues.providers.readers import get_years, has_fields, to_text_column
from leagues.sports import GENERIC, NBA, NFL, NHL, SOCCER, Draws, Sport
from leagues.text import normalize_text

Json = dict[str, Any]
_SOCCER_KEYS = {
    "epl": "epl",
    "championship": "efl_champ",
    "league-one": "england_league1",
    "league-two": "england_league2",
    "bundesliga": "germany_bundesliga",
    "bundesliga-2": "germany_bundesliga2",
    "la-liga": "spain_la_liga",
    "la-liga-2": "spain_segunda_division",
    "serie-a": "italy_serie_a",
    "serie-b": "italy_serie_b",
    "ligue-1": "france_ligue_one",
    "ligue-2": "france_ligue_two",
    "eredivisie": "netherlands_eredivisie",
    "primeira-liga": "portugal_primeira_liga",
    "belgium": "belgium_first_div",
    "turkey": "turkey_super_league",
    "greece": "greece_super_league",
    "scotland": "spl",
    "argentina": "argentina_primera_division",
    "austria": "austria_bundesliga",
    "brazil": "brazil_campeonato",
    "china": "china_superleague",
    "denmark": "denmark_superliga",
    "finland": "finland_veikkausliiga",
    "ireland": "league_of_ireland",
    "japan": "japan_j_league",
    "mexico": "mexico_ligamx",
    "norway": "norway_eliteserien",
    "poland": "poland_ekstraklasa",
    "russia": "russia_premier_league",
    "sweden": "sweden_allsvenskan",
    "switzerland": "switzerland_superleague",
    "mls": "usa_mls",
    "champions-league": "uefa_champs_league",
    "europa-league": "uefa_europa_league",
    "conference-league": "uefa_europa_conference_league",
    "world-cup": "fifa_world_cup",
    "euro": "uefa_european_championship",
    "fa-cup": "fa_cup",
    "efl-cup": "england_efl_cup",
    "dfb-pokal": "germany_dfb_pokal",
}
_AMERICAN_SPORTS = {"americanfootball_nfl": NFL, "icehockey_nhl": NHL, "basketball_nba": NBA}
SPORT_KEYS = {league: f"soccer_{key}" for league, key in _SOCCER_KEYS.items()}
SPORT_KEYS |= {sport.name: key for key, sport in _AMERICAN_SPORTS.items()}
"""The API's key for each league of the catalog."""
_LEAGUES = {key: league for league, key in SPORT_KEYS.items()}
_NEUTRAL_LEAGUES = ("world-cup", "euro")

_MARKETS = {"h2h": "result", "spreads": "handicap", "totals": "total"}
"""An exchange's lay odds come under other keys, such as `h2h_lay`."""
_EXCHANGES = re.compile("_ex_|matchbook|smarkets|betopenly|novig|prophetx|kalshi|polymarket")
_CLOSING_WINDOW = pd.Timedelta(minutes=30)
"""Odds that were updated this close to the start count as closing odds."""
_MAX_BOOK_LAG = pd.Timedelta(days=1)
"""The service updates a live book every few minutes, so one that lags the response this far is withdrawn."""
_KEY_VARIABLE = "ODDS_API_KEY"
_ERROR_FIELDS = ("message", "error_code")
_ERROR_MESSAGES = {
    "MISSING_KEY": f"the key was rejected. Check {_KEY_VARIABLE}",
    "INVALID_KEY": f"the key was rejected. Check {_KEY_VARIABLE}",
    "DEACTIVATED_KEY": f"the key is deactivated. Put a new one in {_KEY_VARIABLE}",
    "OUT_OF_USAGE_CREDITS": "the key's quota of credits is used up. Wait for the new month, or change plan",
    "EXCEEDED_FREQ_LIMIT": "there were too many requests at once. Try again in a minute",
    "INVALID_REGION": "the service has no such region. Check ODDS_API_REGIONS",
    "UNKNOWN_SPORT": "the service has no such league",
}


class _Quote(NamedTuple):
    match: int
    time: str
    bookmaker: str
    market: str
    selection: str
    line: float
    odds: float
    three_way: bool


def _get_events(content: object) -> object:
    """Return the events. A historical response wraps them in `data`, and that for one event has no list."""
    if isinstance(content, dict):
        content = content.get("data", content)
    return [content] if isinstance(content, dict) else content


def _has_layout(file: Document, options: Options) -> bool:
    events = _get_events(file.content)
    is_out_of_season = events == []
    return (
        is_out_of_season
        or has_fields(events, "sport_key", "bookmakers")
        or has_fields(events, *_ERROR_FIELDS)
    )


def _read_response(file: Document, options: Options) -> Batch:
    name = re.sub(r"(?i)(?<=apikey=)\w+", "[hidden]", file.name)  # As wget names a file.
    if has_fields([file.content], *_ERROR_FIELDS):
        cause = _ERROR_MESSAGES.get(str(file.content["error_code"]), "save the odds again")
        raise DataError(f"{name}: this is an error response from The Odds API, without odds: {cause}.")
    try:
        return _build_batch(name, _normalize_strings(_get_events(file.content)), options)
    except UserError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a value is of the wrong type"
        raise DataError(
            f"{name}: this response of The Odds API is damaged: {cause}. Save it again."
        ) from None


def _normalize_strings(content: object) -> object:
    """Normalize all text, since a stray space in a name would drop a bookmaker from the average."""

    def normalize_fields(fields: Json) -> Json:
        return {
            key: normalize_text(value) if isinstance(value, str) else value for key, value in fields.items()
        }

    return json.loads(json.dumps(content), object_hook=normalize_fields)


def _build_batch(name: str, all_events: Any, options: Options) -> Batch:
    sport = _select_sport(name, all_events, options)
    snapshot_time = _get_snapshot_time(all_events)
    events = []
    rows = []
    for row, event in enumerate(all_events, start=1):
        if not event.get("home_team") or event["sport_key"].endswith("_preseason"):
            options.notes.add("outrights and exhibition games left out", f"{name}, row {row}")
        elif _get_sport(event) is not sport:
            options.notes.add("games of other sports left out", f"{name}, row {row}")
        elif snapshot_time and _parse_timestamp(event["commence_time"]) <= snapshot_time:
            options.notes.add("games in play left out", f"{event['home_team']} v {event['away_team']}")
        else:
            events.append(event)
            rows.append(row)

    starts = np.array([_parse_timestamp(event["commence_time"]).timestamp() for event in events], dtype=float)
    league_names = [_get_league(event) for event in events]
    columns = {
        "date": starts.astype("datetime64[s]").astype("datetime64[D]"),
        "time": starts % 86_400,
        "start_utc": starts,
        "league": to_text_column(league_names),
        "neutral": np.isin(league_names, _NEUTRAL_LEAGUES),
    }
    # The season of a summer tournament is its calendar year.
    columns["season"] = np.where(columns["neutral"], get_years(columns["date"]), np.nan)
    for side in ("home", "away"):
        columns[side] = to_text_column([cells.parse_team_name(event[f"{side}_team"]) for event in events])
        columns[f"{side}_score"] = np.full(len(events), np.nan)
    prices = [
        quote
        for match, event in enumerate(events)
        for quote in _parse_quotes(match, event, sport, snapshot_time, options)
    ]
    if prices:
        columns |= offer_columns(_append_best_odds(pd.DataFrame(prices)), len(events))
    columns["priced_at"] = to_text_column(
        [f"{snapshot_time:%Y-%m-%d %H:%M:%S}Z" if snapshot_time else ""] * len(events)
    )
    return Batch(name, np.array(rows, dtype=np.int64), sport, columns, priority=SourcePriority.ODDS)


@lru_cache(maxsize=4096)
def _parse_timestamp(value: str | float) -> pd.Timestamp:
    """Parse ISO 8601 or Unix time, whichever the request asked for."""
    timestamp = pd.to_datetime(value, utc=True, unit=None if isinstance(value, str) else "s")
    if pd.isna(timestamp):
        raise ValueError("no time")
    return timestamp.floor("s")


def _get_snapshot_time(events: list[Json]) -> pd.Timestamp | None:
    """Return the latest update. A response has no timestamp, but some odds are always only seconds old."""
    updates = set()
    for event in events:
        for bookmaker in event["bookmakers"]:
            updates.add(bookmaker.get("last_update"))
            updates.update(market.get("last_update") for market in bookmaker["markets"])
    if updates == {None}:  # Games in play could not be detected.
        raise KeyError("last_update")
    return max(map(_parse_timestamp, updates - {None}), default=None)


def _get_sport(event: Json) -> Sport:
    key = event["sport_key"].removesuffix("_preseason")
    return SOCCER if key.startswith("soccer_") else _AMERICAN_SPORTS.get(key, GENERIC)


def _select_sport(name: str, events: list[Json], options: Options) -> Sport:
    sports = set(map(_get_sport, events))
    if options.sport in sports:
        return options.sport
    if len(sports) > 1:
        raise DataError(
            f"{name}: this response holds several sports. Choose one with ", Argument("sport"), "."
        )
    return sports.pop() if sports else options.sport or GENERIC


def _get_league(event: Json) -> str:
    """Return the league's catalog name, or else its key, since its title could collide with a name."""
    key = str(event["sport_key"])
    return _LEAGUES.get(key, key)


def _parse_quotes(
    match: int, event: Json, sport: Sport, snapshot_time: pd.Timestamp | None, options: Options
) -> Iterator[_Quote]:
    """Yield the odds of `event`, which is the row `match`. Each book has its own timestamp."""
    start = _parse_timestamp(event["commence_time"])
    for bookmaker in event["bookmakers"]:
        for market_entry in bookmaker["markets"]:
            market = _MARKETS.get(market_entry["key"])
            if market is None or snapshot_time is None:
                continue
            detail = f"{event['home_team']} v {event['away_team']}, {bookmaker['key']}, {market}"
            timestamp = market_entry.get("last_update") or bookmaker.get("last_update")
            updated_at = _parse_timestamp(timestamp) if timestamp else snapshot_time
            if snapshot_time - updated_at >= _MAX_BOOK_LAG:
                options.notes.add("books last updated a day or more before their response dropped", detail)
                continue
            time = "closing" if start - updated_at <= _CLOSING_WINDOW else "early"
            book = _parse_market(market, market_entry["outcomes"], event, sport)
            if not book:
                options.notes.add(INVALID_ODDS_CATEGORY, detail)
            for selection, (line, odds) in book.items():
                yield _Quote(match, time, bookmaker["key"], market, selection, line, odds, "draw" in book)


def _parse_market(
    market: str, outcomes: list[Json], event: Json, sport: Sport
) -> dict[str, tuple[float, float]]:
    """Return each selection's line and decimal odds, or {} if the market is incomplete or impossible."""
    sides = {event["home_team"]: "home", event["away_team"]: "away"}
    book = {}
    for outcome in outcomes:
        selection = sides.get(outcome["name"], outcome["name"].lower())
        book[selection] = (cells.parse_number_or_nan(str(outcome.get("point"))), outcome.get("price"))

    expected = {"over", "under"} if market == "total" else {"home", "away"}
    if market == "result" and ("draw" in book or sport.draws is Draws.PRICED):
        expected.add("draw")
    if book.keys() != expected or len(outcomes) != len(expected):
        return {}
    lines = [line for line, _ in book.values()]
    mirrored_line = lines[1] if market == "total" else -lines[1]
    if market != "result" and (lines[0] != mirrored_line or lines[0] % 0.25):
        return {}
    odds = _parse_odds([price for _, price in book.values()])
    min_booksum, max_booksum = SINGLE_BOOKMAKER_BOOKSUM_RANGE
    if not min_booksum <= sum(1 / price for price in odds) <= max_booksum:  # Without odds, the sum is 0.
        return {}
    return dict(zip(book, zip(lines, odds, strict=True), strict=True))


def _parse_odds(prices: list[object]) -> list[float]:
    """Return decimal odds, or [] if invalid. The input is American if every magnitude is 100 or more."""
    is_american = all(abs(cells.parse_number_or_nan(str(price))) >= 100 for price in prices)
    try:
        return [parse_price(price, "american" if is_american else "decimal") for price in prices]
    except UserError:
        return []


def _append_best_odds(prices: pd.DataFrame) -> pd.DataFrame:
    """Return `prices`, with the best odds of each selection and line appended as the bookmaker "best".

    An exchange's odds are before commission, so they are not comparable. Nor are regulation-time odds where
    most bookmakers include overtime, or the reverse.
    """
    comparable = prices[~prices["bookmaker"].str.contains(_EXCHANGES)]
    home_odds = comparable[(comparable["market"] == "result") & (comparable["selection"] == "home")]
    is_mostly_three_way = home_odds.groupby("match")["three_way"].mean() > 0.5
    comparable = comparable[
        (comparable["market"] != "result")
        | (comparable["three_way"] == comparable["match"].map(is_mostly_three_way))
    ]
    keys = ["match", "time", "market", "selection", "line"]
    best = comparable.sort_values("odds").drop_duplicates(keys, keep="last")
    return pd.concat([prices, best.assign(bookmaker="best")], ignore_index=True)


def _build_url(league: str) -> str:
    """Return the URL for `league`. Each market and region costs a credit, so the default is one region."""
    default_region = "eu" if SPORT_KEYS[league].startswith("soccer_") else "us"
    regions = os.environ.get("ODDS_API_REGIONS", "").lower().replace(" ", "") or default_region
    if not re.fullmatch(r"[a-z0-9_]{2,8}(,[a-z0-9_]{2,8})*", regions):
        raise UserError(f"ODDS_API_REGIONS must list regions, such as uk or us,eu, not {regions!r}.")
    query = f"regions={regions}&markets={','.join(_MARKETS)}&oddsFormat=decimal"
    return f"https://api.the-odds-api.com/v4/sports/{SPORT_KEYS[league]}/odds?{query}"


def _describe_failure(status: int, body: bytes) -> str:
    """Return the cause and fix of a failure. The `body` is never quoted, since it may echo the key."""
    text = body.decode(errors="replace")
    for code, cause in _ERROR_MESSAGES.items():
        if code in text:
            return cause
    if status in (401, 403, 429) and re.search("(?i)quota|credit", text):
        return _ERROR_MESSAGES["OUT_OF_USAGE_CREDITS"]
    by_status = {401: "INVALID_KEY", 404: "UNKNOWN_SPORT", 429: "EXCEEDED_FREQ_LIMIT"}
    return _ERROR_MESSAGES.get(by_status.get(status, ""), f"the server answered HTTP {status}")


PROVIDER = Provider(
    name="odds-api",
    credit="The Odds API",
    takes=Document,
    recognises=_has_layout,
    read=_read_response,
    terms="Those of your own key and plan",
    feed=OddsFeed(
        leagues=SPORT_KEYS.keys(),
        build_url=_build_url,
        api_key=ApiKey(
            variable=_KEY_VARIABLE,
            parameter="apiKey",
            in_header=False,
            signup_url="https://the-odds-api.com",
            create_error=lambda status, body: DownloadError(_describe_failure(status, body)),
        ),
        credits_header="x-requests-remaining",
    ),
)
