"""nflverse's games.csv: the NFL's schedule, results, starting quarterbacks and closing lines."""

import re
from typing import Any

import numpy as np
import pandas as pd

from leagues.download.plans import Downloads, whole_history
from leagues.download.servers import Server
from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet, to_categorical
from leagues.providers.nflverse_statistics import parse_week, plan_team_statistics
from leagues.providers.provider import Provider
from leagues.providers.readers import (
    convert_market,
    drop_filler_rows,
    has_columns,
    read_days,
    read_optional_numbers,
    to_text_column,
)
from leagues.schema.columns import SIDES
from leagues.schema.prices import HANDICAP_ODDS, TOTAL_ODDS
from leagues.sports import NFL
from leagues.text import normalize_key, normalize_text

_RESULT_OR_ODDS_HEADER = re.compile(
    r"result|total|overtime|(home|away)_(score|moneyline)|(spread|total)_line|.*_odds"
)
_URL = "https://github.com/nflverse/nflverse-data/releases/download/schedules/games.csv"
_FALLBACK_URLS = (f"{_URL}.gz", "https://raw.githubusercontent.com/nflverse/nfldata/master/data/games.csv")
_MARKET_KEYS = {
    ("odds_home", "odds_away"): ("homemoneyline", "awaymoneyline"),
    TOTAL_ODDS.prices: ("overodds", "underodds"),
    HANDICAP_ODDS.prices: ("homespreadodds", "awayspreadodds"),
}


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    drop_filler_rows(sheet, "gameday", ("hometeam", "awayteam"), options)
    game_types = sheet.parse_column("gametype", normalize_key, object)
    columns: dict[str, Any] = {
        "date": read_days(sheet, "gameday", options),
        "match_id": sheet.parse_labels("gameid"),
        "playoff": ~np.isin(game_types, ("reg", "pre")),
        "status": to_categorical((game_types == "pre").astype(int), ["", "exhibition"]),
    }
    if sheet.has("season"):
        columns["season"] = sheet.parse_column("season", cells.parse_season)
    if sheet.has("gametime"):
        columns["time"] = sheet.parse_column("gametime", cells.parse_time)
    if sheet.has("week"):
        columns["round"] = sheet.parse_labels("week", parse_week)
    if sheet.has("location"):
        columns["neutral"] = sheet.parse_column("location", normalize_key, object) == "neutral"
    if sheet.has("overtime"):
        overtime = sheet.parse_numbers("overtime") == 1
        columns["decided_in"] = to_categorical(overtime.astype(int), ["regulation", "overtime"])
    for side in SIDES:
        columns[side] = sheet.parse_labels(f"{side}team", cells.parse_team_name)
        columns[f"{side}_score"] = sheet.parse_numbers(f"{side}score")
        columns[f"{side}_rest"] = sheet.parse_numbers(sheet.find_column(f"{side}rest"))
    if sheet.has("homeqbid", "awayqbid", "homeqbname", "awayqbname"):
        columns["home_starter"], columns["away_starter"] = _read_quarterbacks(sheet)
    for names, keys in _MARKET_KEYS.items():
        columns |= convert_market(names, [read_optional_numbers(sheet, key) for key in keys], sheet, options)
    columns["total_line"] = read_optional_numbers(sheet, "totalline")
    # In the file a positive line favours the home team. Here the line is added to the home score.
    columns["handicap_line"] = 0 - read_optional_numbers(sheet, "spreadline")
    return Batch(sheet.name, sheet.rows, NFL, columns)


def _read_quarterbacks(sheet: Sheet) -> tuple[pd.Categorical, pd.Categorical]:
    """Return the home and away starters. Names have typos (Kurt Waner), so each id keeps its first name."""
    ids, names = (
        np.column_stack(
            [sheet.parse_column(f"{side}qb{field}", _parse_text, object) for side in SIDES]
        ).ravel()
        for field in ("id", "name")
    )
    first_names: dict[str, str] = {}
    pairs = zip(ids, names, strict=True)
    starters = [first_names.setdefault(key, name) if key and name else name for key, name in pairs]
    return to_text_column(starters[::2]), to_text_column(starters[1::2])


def _parse_text(cell: str) -> str:
    return "" if cells.is_empty(cell) else normalize_text(cell)


PROVIDER = Provider(
    name="nflverse",
    credit="nflverse",
    takes=Sheet,
    recognises=has_columns("gameid", "gametype", "gameday"),
    read=_read_sheet,
    is_declarable_column=lambda header: not _RESULT_OR_ODDS_HEADER.fullmatch(header.lower()),
    terms="CC BY 4.0",
    allows_odds_redistribution=True,
    downloads=Downloads(
        covers=lambda league: league.name == NFL.name,
        plan=lambda request: [*whole_history(_URL, request), plan_team_statistics(request)],
        servers={"github.com": Server(fallback_prefixes=tuple((_URL, url) for url in _FALLBACK_URLS))},
    ),
)
