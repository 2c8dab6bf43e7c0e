"""Tables of the NHL's box scores: a row for each team and game, or for each goalie and game."""

import re

import numpy as np
import pandas as pd

from leagues.arrays import StringArray
from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers.nhl_games import REGULATION_SECONDS, parse_home_flag, read_game_columns
from leagues.providers.provider import Provider
from leagues.providers.readers import drop_filler_rows
from leagues.sports import NHL

_OVERTIME_END_SECONDS = 3_900
_LATE_OVERTIME_SECONDS = 3_800
_TOLERANCE_SECONDS = 2
"""The rounding error of the summed time on ice of a team's goalies."""


def _has_layout(sheet: Sheet, options: Options) -> bool:
    has_statistics = sheet.has("goals", "shotsongoal") or sheet.has("starter", "shotsagainst")
    return has_statistics and sheet.has("gameid", "gamedate", "homeaway", "teamabbrev")


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    drop_filler_rows(sheet, "gamedate", ("gameid", "teamabbrev"), options)
    rows = pd.DataFrame(read_game_columns(sheet, options))
    rows["team"] = sheet.get_texts("teamabbrev")
    rows["is_home"] = sheet.parse_column("homeaway", parse_home_flag)
    rows["opponent"] = _get_opponent_values(rows, "team")
    if sheet.has("starter"):
        rows = _read_starters(rows, sheet)
    else:
        rows["shots"] = sheet.parse_counts("shotsongoal")
        rows["score"] = sheet.parse_counts("goals")
        rows["opponent_score"] = _get_opponent_values(rows, "score")
    columns = {str(name): rows[name].to_numpy() for name in rows}
    return Batch(sheet.name, sheet.rows[rows.index], NHL, columns, has_team_statistics=True)


def _get_opponent_values(rows: pd.DataFrame, name: str) -> np.ndarray:
    """Return the value of the column `name` for the opponent of each row's team."""
    by_side = rows.groupby(["match_id", "is_home"])[name].first()
    return by_side.reindex(pd.MultiIndex.from_arrays([rows["match_id"], 1 - rows["is_home"]])).to_numpy()


def _read_starters(rows: pd.DataFrame, sheet: Sheet) -> pd.DataFrame:
    rows = rows.assign(
        starter=sheet.parse_labels("playername"),
        starter_id=sheet.parse_labels(sheet.require_column("playerid", "playername")),
        starter_shots_against=sheet.parse_counts("shotsagainst"),
        starter_goals_against=sheet.parse_counts("goalsagainst"),
    )
    if sheet.has("toi"):
        rows["decided_in"] = _infer_decided_in(
            rows.assign(seconds=sheet.parse_column("toi", _parse_duration))
        )
    return rows[sheet.parse_column("starter", cells.parse_boolean, bool)]


def _infer_decided_in(rows: pd.DataFrame) -> StringArray:
    """Infer `decided_in` from the game's length, which is the larger of the teams' summed goalie times."""
    goalie_seconds = rows.groupby(["match_id", "is_home"])["seconds"].transform("sum")
    game_seconds = goalie_seconds.groupby(rows["match_id"]).transform("max")
    # Both nets may have been empty briefly. Equal goals against then indicate a shootout.
    signed_goals = rows["starter_goals_against"] * (2 * rows["is_home"] - 1)
    is_tied = signed_goals.groupby(rows["match_id"]).transform("sum") == 0
    shootout_seconds = np.where(is_tied, _LATE_OVERTIME_SECONDS, _OVERTIME_END_SECONDS)
    is_shootout = (game_seconds >= shootout_seconds) & ~rows["playoff"]
    conditions = [is_shootout, game_seconds > REGULATION_SECONDS + _TOLERANCE_SECONDS, game_seconds > 0]
    return np.select(conditions, ["shootout", "overtime", "regulation"], "").astype(object)


def _parse_duration(text: str) -> float:
    """Return "MM:SS" in seconds, or NaN for anything else, such as a spreadsheet's time of day."""
    found = re.fullmatch(r"(\d+):(\d\d)", text.strip())
    return 60 * int(found[1]) + int(found[2]) if found else np.nan


PROVIDER = Provider(
    name="nhl-box-scores",
    credit="NHL",
    takes=Sheet,
    recognises=_has_layout,
    read=_read_sheet,
    titles=("homeaway", "teamabbrev"),
)
