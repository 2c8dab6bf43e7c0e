"""The NBA's game logs, of teams or of players. They have no game id, so date and team identify a side."""

import json
import re

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, DayArray
from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers.provider import Provider
from leagues.providers.readers import drop_filler_rows, has_columns, read_days, to_text_column
from leagues.schema.columns import BOX_SCORE, SIDES
from leagues.sports import NBA
from leagues.text import normalize_key, normalize_text

_BOX_SCORE_KEYS = dict(
    zip(BOX_SCORE, ("min", "plusminus", "pts", "reb", "ast", "stl", "blk", "tov"), strict=True)
)


def is_in_bubble(days: DayArray) -> BoolArray:
    """Return a mask of the `days` at the end of 2019-20, which was played at a neutral venue."""
    return (days >= np.datetime64("2020-07-01")) & (days < np.datetime64("2020-11-01"))


def _parse_matchup(text: str) -> tuple[str, str, bool]:
    """Return the home team, the away team, and whether the row is the home team's."""
    if not (found := re.fullmatch(r"(.+?) (@|vs\.?) (.+)", normalize_text(text), re.IGNORECASE)):
        raise ValueError(f"{text.strip()!r} is not a matchup such as BOS vs. PHI or PHI @ BOS")
    team, opponent = found[1].upper(), found[3].upper()
    return (opponent, team, False) if found[2] == "@" else (team, opponent, True)


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    drop_filler_rows(sheet, "gamedate", ("matchup", "matchup"), options)
    rows = pd.DataFrame(
        sheet.parse_column("matchup", _parse_matchup, object).reshape(-1, 3),
        columns=[*SIDES, "is_home"],
    )
    rows = rows.assign(
        date=read_days(sheet, "gamedate", options),
        points=sheet.parse_numbers("pts"),
    )
    players = sheet.get_texts("playername") if sheet.has("playername") else None
    game = rows.groupby(["date", *SIDES], sort=False).ngroup().to_numpy()
    side = 2 * game + np.where(rows["is_home"], 0, 1)
    sheet.check_rows(
        pd.DataFrame({"side": side, "player": players}).duplicated().to_numpy(), "this line is there twice"
    )
    first_rows = np.unique(game, return_index=True)[1]
    row_counts = np.bincount(side, minlength=2 * len(first_rows)).reshape(-1, 2)
    scores = np.bincount(side, rows["points"], minlength=2 * len(first_rows)).reshape(-1, 2)
    sheet.check_rows((row_counts == 0).any(axis=1)[game], "the other team's rows of this game are missing")
    games = rows.iloc[first_rows]
    columns = {
        "date": games["date"].to_numpy(),
        "league": NBA.name,
        "neutral": is_in_bubble(games["date"].to_numpy()),
    }
    if sheet.has("seasontype"):
        columns["playoff"] = sheet.parse_column(
            "seasontype", lambda text: normalize_key(text).startswith("play"), bool
        )[first_rows]
    box_scores: list[list[list[object]]] = [[] for _ in range(2 * len(first_rows))]
    if players is not None:
        statistics = np.column_stack(
            [sheet.parse_numbers(sheet.find_column(key)) for key in _BOX_SCORE_KEYS.values()]
        )
        for index, player, line in zip(
            side.tolist(), players, np.nan_to_num(statistics).tolist(), strict=True
        ):
            box_scores[index].append([player, *line])
    for index, name in enumerate(SIDES):
        columns |= {name: to_text_column(games[name].tolist()), f"{name}_score": scores[:, index]}
        if players is not None:
            columns[f"{name}_box"] = to_text_column(
                [json.dumps(x, ensure_ascii=False) for x in box_scores[index::2]]
            )
    return Batch(sheet.name, sheet.rows[first_rows], NBA, columns)


PROVIDER = Provider(
    name="nba-logs",
    credit="NBA",
    takes=Sheet,
    recognises=has_columns("gamedate", "matchup", "pts"),
    read=_read_sheet,
    titles=("matchup",),
)
