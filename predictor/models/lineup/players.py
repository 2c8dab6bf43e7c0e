"""Parsing of box scores, line-ups and user-supplied player ratings."""

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import IntArray
from leagues.errors import DataError
from leagues.io import cells, files
from leagues.schema.columns import BOX_SCORE
from leagues.text import normalize_key, normalize_text
from predictor.models.base.settings import FrozenMapping, parse_finite_number
from predictor.models.kernels.encoding import LabelEncoder, to_readonly_array
from predictor.models.kernels.records import Record, Records

PLAYERS_ON_COURT = 5
_NAME_SUFFIXES = {"jr", "sr", "ii", "iii", "iv"}
_RATING_HEADERS = {
    "player": ("playername", "player", "name"),
    "season": ("season",),
    "offence": ("raptoroffense", "offence", "offense"),
    "defence": ("raptordefense", "defence", "defense"),
}
_PRIOR_MINUTES = 400
"""A rating from a file is shrunk toward -1, with the weight of this many minutes."""


class PlayerLine(Record):
    """A player's line in a box score. A line-up has only `minutes`, which is NaN for his moving average."""

    player: int
    minutes: float
    plus_minus: float
    points: float
    rebounds: float
    assists: float
    steals: float
    blocks: float
    turnovers: float
    loading: float
    """The fraction of the game, overtime included, that he played."""


class RaggedLines(NamedTuple):
    """The lines of match i are `lines[starts[i] : starts[i + 1]]`."""

    starts: IntArray
    lines: Records[PlayerLine]


ParsedLines = list[tuple[str, list[float]]]
"""Each player's name, and his statistics in the order of `BOX_SCORE`."""
PlayerRatings = Mapping[int, Mapping[str, tuple[float, float]]]
"""Offence and defence, by the year in which a season ends and by player."""


def get_player_key(name: str) -> str:
    """Return `name` without accents, punctuation or a suffix such as "Jr.", in which sources differ."""
    return (
        normalize_key(" ".join(word for word in name.split() if normalize_key(word) not in _NAME_SUFFIXES))
        or name
    )


def _parse_box_score(text: str) -> ParsedLines:
    lines = []
    for name, *statistics in json.loads(text):
        if len(statistics) != len(BOX_SCORE) or parse_finite_number(statistics[0]) < 0:
            raise ValueError(text)
        lines.append((str(name), list(map(parse_finite_number, statistics))))
    return lines


def _parse_lineup(text: str) -> ParsedLines:
    lines = []
    for entry in filter(str.strip, text.split(";")):
        name, _, minutes_text = entry.partition(":")
        minutes = parse_finite_number(cells.parse_number(minutes_text)) if minutes_text.strip() else np.nan
        if minutes < 0:
            raise ValueError(text)
        lines.append((normalize_text(name), [minutes] + [np.nan] * (len(BOX_SCORE) - 1)))
    return lines


_PARSERS = {
    "box": (_parse_box_score, f"a JSON list of [name, {', '.join(BOX_SCORE)}]"),
    "lineup": (_parse_lineup, "Name: 36; Other: 30"),
}


def encode_lines(matches: pd.DataFrame, side: str, kind: str, players: LabelEncoder) -> RaggedLines:
    """Parse the column `{side}_{kind}`. A match whose cell is empty or absent has no lines.

    Args:
        matches: The match table.
        side: "home" or "away".
        kind: "box" or "lineup".
        players: The encoder of players, to which new names are added.

    Raises:
        DataError: A cell cannot be parsed.
    """
    parse, expected_format = _PARSERS[kind]
    parsed: ParsedLines = []
    starts = [0]
    for row, text in enumerate(matches.get(f"{side}_{kind}", [None] * len(matches))):
        try:
            parsed += parse(text) if isinstance(text, str) else []
        except (TypeError, ValueError, LookupError, OverflowError):
            match = matches.iloc[row]
            raise DataError(
                f"{match.home} v {match.away}: cannot parse {side}_{kind}={text[:40]!r}."
                f" Write {expected_format}."
            ) from None
        starts.append(len(parsed))
    (indices,) = players.encode([pd.Series([name for name, _ in parsed], dtype="str")], get_player_key)
    lines = PlayerLine.create_array(len(parsed))
    lines[:] = [(index, *statistics, 0) for index, (_, statistics) in zip(indices, parsed, strict=True)]
    rows = np.repeat(np.arange(len(matches)), np.diff(starts))
    lines["loading"] = (
        PLAYERS_ON_COURT * lines["minutes"] / (np.bincount(rows, lines["minutes"])[rows] + 1e-9)
    )
    return RaggedLines(to_readonly_array(starts, np.int64), lines)


def parse_player_ratings(source: str | os.PathLike[str] | PlayerRatings) -> FrozenMapping:
    """Return the `PlayerRatings` in a mapping, or in a file such as FiveThirtyEight's RAPTOR.

    Raises:
        ValueError: `source` is neither a path nor such a mapping.
    """
    ratings = _read_ratings_file(os.fspath(source)) if isinstance(source, (str, os.PathLike)) else source
    try:
        return FrozenMapping({int(year): _parse_season(players) for year, players in ratings.items()})
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise ValueError("a file, or a mapping such as {2021: {'Name': (3.1, -0.4)}}") from None


def _parse_season(players: Mapping[str, tuple[float, float]]) -> FrozenMapping:
    return FrozenMapping(
        {
            str(name): (parse_finite_number(offence), parse_finite_number(defence))
            for name, (offence, defence) in players.items()
        }
    )


def _read_ratings_file(path: str) -> PlayerRatings:
    """Return the minutes-weighted mean of each player's rows in a season, shrunk by `_PRIOR_MINUTES`."""
    sheet = files.open_sheets(path, [header for headers in _RATING_HEADERS.values() for header in headers])[0]
    columns = {name: sheet.require_column(*headers) for name, headers in _RATING_HEADERS.items()}
    sheet.filter_rows(~(sheet.is_blank(columns["player"]) & sheet.is_blank(columns["season"])))
    table = pd.DataFrame(
        {name: sheet.parse_numbers(columns[name]) for name in ("season", "offence", "defence")}
    )
    if table["season"].isna().any():
        sheet.reject_rows(table["season"].isna().to_numpy(), "the season is missing")
    # A row without minutes is not shrunk, and a row without both ratings has no weight.
    minutes = np.nan_to_num(
        sheet.parse_numbers(sheet.find_column("mp", "minutes")), nan=1e9
    ) * table.notna().all(axis=1)
    keys = [table["season"].astype(int), sheet.parse_column(columns["player"], normalize_text, object)]
    sums = table[["offence", "defence"]].mul(minutes, axis=0).assign(minutes=minutes).groupby(keys).sum()
    means = (sums[["offence", "defence"]] - _PRIOR_MINUTES).div(sums["minutes"] + _PRIOR_MINUTES, axis=0)
    seasons: dict[int, dict[str, tuple[float, float]]] = {}
    for (year, name), offence, defence in means.itertuples():
        seasons.setdefault(year, {})[name] = (offence, defence)
    return seasons
