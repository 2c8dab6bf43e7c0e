"""MoneyPuck's game-by-game team files. Its terms forbid scraping, so they are read only as saved files."""

import numpy as np
import pandas as pd

from leagues.errors import NotMatchesError
from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers.nhl_games import REGULATION_SECONDS, parse_home_flag, read_game_columns
from leagues.providers.provider import Provider
from leagues.providers.readers import drop_filler_rows, has_columns
from leagues.sports import NHL
from leagues.text import normalize_key

_STATISTIC_STEMS = {
    "xg": "xgoals",
    "adjusted_xg": "scorevenueadjustedxgoals",
    "shots": "shotsongoal",
    "attempts": "shotattempts",
    "adjusted_attempts": "scoreadjustedshotsattempts",
}
"""Each statistic's column key, without its suffix "for" or "against"."""


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    if sheet.has("playerid") or sheet.has("lineid"):
        raise NotMatchesError(f"{sheet.name}: these are players' games. Use MoneyPuck's files of teams.")
    drop_filler_rows(sheet, "gamedate", ("playerteam", "opposingteam"), options)
    sheet.filter_rows(sheet.parse_column("situation", normalize_key, object) == "all")
    if not len(sheet):
        raise NotMatchesError(f"{sheet.name}: no row has the situation 'all'. Save the whole file.")
    game = read_game_columns(sheet, options)
    is_home = sheet.parse_column("homeoraway", parse_home_flag)
    team, opponent = sheet.get_texts("playerteam"), sheet.get_texts("opposingteam")
    # From 2011 to 2013, the Coyotes' home games are listed as away games against themselves.
    opponent[team == opponent] = None
    scored = sheet.parse_counts("goalsfor")
    conceded = sheet.parse_counts("goalsagainst")
    # The goal for winning a shootout is left out, so a tied score indicates one.
    conditions = [scored == conceded, sheet.parse_numbers("icetime") > REGULATION_SECONDS]
    game["decided_in"] = np.select(conditions, ["shootout", "overtime"], "regulation").astype(object)
    # A row has both teams' statistics, so it gives two output rows, and one team's file is enough.
    value_pairs = {
        "team": (team, opponent),
        "opponent": (opponent, team),
        "is_home": (is_home, 1 - is_home),
        "score": (scored, conceded),
        "opponent_score": (conceded, scored),
    }
    for name, stem in _STATISTIC_STEMS.items():
        value_pairs[name] = (
            sheet.parse_counts(sheet.find_column(f"{stem}for")),
            sheet.parse_counts(sheet.find_column(f"{stem}against")),
        )
    columns = {name: np.tile(values, 2) for name, values in game.items()}
    columns |= {name: np.concatenate(pair) for name, pair in value_pairs.items()}
    batch = Batch(sheet.name, np.tile(sheet.rows, 2), NHL, columns, has_team_statistics=True)
    return batch.select_rows(pd.notna(columns["team"]))


PROVIDER = Provider(
    name="moneypuck",
    credit="MoneyPuck",
    takes=Sheet,
    recognises=has_columns("gameid", "playerteam", "opposingteam", "situation"),
    read=_read_sheet,
    terms="Free for non-commercial use with credit; no scraping",
    titles=("playerteam", "opposingteam", "situation"),
)
