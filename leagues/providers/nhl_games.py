"""What the NHL's sources share: team ids, and the season and game type that a game id encodes."""

import re
from typing import Any

import numpy as np

from leagues.arrays import BoolArray, DayArray
from leagues.io.sheet import Options, Sheet
from leagues.providers.readers import read_days
from leagues.text import normalize_text

REGULATION_SECONDS = 3_600
REGULAR_SEASON = 2
PLAYOFFS = 3
OFFICIAL_GAME_TYPES = (REGULAR_SEASON, PLAYOFFS)
"""The game types that are not exhibitions."""
_TEAM_CODES = {
    **dict(enumerate(("NJD NYI NYR PHI PIT BOS BUF MTL OTT TOR ATL CAR FLA TBL WSH").split(), start=1)),  # noqa: SIM905
    **dict(enumerate(("CHI DET NSH STL CGY COL EDM VAN ANA DAL LAK PHX SJS CBJ MIN").split(), start=16)),  # noqa: SIM905
    **{31: "MNS", 32: "QUE", 33: "WIN", 34: "HFD", 52: "WPG"},
    **{53: "ARI", 54: "VGK", 55: "SEA", 59: "UTA", 68: "UTA"},
}


def get_team_code(team_id: int) -> str:
    """Return the three-letter code of the team `team_id`."""
    return _TEAM_CODES.get(team_id, f"NHL team {team_id}")


def unwrap_response(document: object) -> Any:
    """Return the response in `document`, which some scrapers save in an envelope with metadata."""
    return document.get("data") if isinstance(document, dict) and "metadata" in document else document


def is_in_bubble(days: DayArray) -> BoolArray:
    """Return a mask of the `days` in the playoffs of 2020, which were played at neutral venues."""
    return (days >= np.datetime64("2020-07-01")) & (days < np.datetime64("2020-10-01"))


def read_game_columns(sheet: Sheet, options: Options) -> dict[str, Any]:
    """Return the columns that follow from the game ids and dates, and drop exhibitions from `sheet`."""
    ids = sheet.parse_column("gameid", _parse_game_id, np.int64)
    # An id is the season (4 digits), the game type (2) and a serial number (4).
    game_types = ids // 10**4 % 100
    is_official = np.isin(game_types, OFFICIAL_GAME_TYPES)
    options.notes.add_rows("exhibition games dropped", sheet.name, sheet.rows[~is_official])
    sheet.filter_rows(is_official)
    days = read_days(sheet, "gamedate", options)
    return {
        "match_id": ids[is_official].astype(str).astype(object),
        "season": (ids[is_official] // 10**6).astype(float),
        "playoff": game_types[is_official] == PLAYOFFS,
        "date": days,
        "neutral": is_in_bubble(days),
    }


def parse_home_flag(text: str) -> float:
    """Return 1 for "home" and 0 for "away"."""
    word = normalize_text(text).lower()
    if word not in ("home", "away"):
        raise ValueError(f"{text.strip()!r} is neither home nor away")
    return float(word == "home")


def _parse_game_id(text: str) -> int:
    if not (found := re.fullmatch(r"(\d{10})(?:[.,]0)?", normalize_text(text))):
        raise ValueError(f"{text.strip()!r} is not a game's id such as 2024020001")
    return int(found[1])
