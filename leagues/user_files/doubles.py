"""Sides of several players, as in doubles. Each player is rated, so the file becomes a contest table."""

import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from leagues.errors import DataError
from leagues.io.sheet import Batch, Sheet
from leagues.schema.columns import SIDES
from leagues.sports import GENERIC
from leagues.user_files import headers, vocabulary

_PARTNER_SEPARATOR = re.compile(r" ?[&/+] ?| and ")
_MAX_NAME_COUNT = 200_000


def join_partner_columns(sheet: Sheet) -> Sheet | None:
    """Return `sheet` with a column per side, as in "Ada & Flo", or None unless it has a column per player."""
    if sheet.has("player1", "player2", "player3", "player4"):
        raise DataError(
            f"{sheet.name}: the headers do not say who plays with whom."
            " Call them 'Team 1 Player 1', 'Team 1 Player 2', 'Team 2 Player 1' and 'Team 2 Player 2'."
        )
    meanings = vocabulary.parse_headers(sheet.keys)
    player_columns = defaultdict(list)
    for index, meaning in meanings.items():
        if meaning.member and meaning.is_name and not headers.is_numeric_column(sheet, index):
            player_columns[meaning.side].append(sheet.get_texts(sheet.keys[index]))
    if len(player_columns) != 2 or headers.find_name_columns(sheet, meanings).keys() & {
        "away",
        "second",
        "loser",
    }:
        return None
    for side, columns in reversed(player_columns.items()):
        names = [" & ".join(filter(None, players)) for players in zip(*columns, strict=True)]
        sheet = sheet.with_column(
            {"first": "team 1", "second": "team 2"}.get(side, side), np.array(names, object)
        )
    return sheet


def has_changing_partners(batch: Batch) -> bool:
    """Return whether most sides are pairs, such as "Ada & Flo", and some player is in several pairs."""
    home_names = batch.columns["home"].categories
    if batch.sport.is_known or len(home_names) > _MAX_NAME_COUNT:
        return False
    if not any(map(_PARTNER_SEPARATOR.search, home_names[:10])):
        return False
    names = {*home_names, *batch.columns["away"].categories}
    pairs = [players for players in map(_PARTNER_SEPARATOR.split, names) if len(players) > 1]
    pair_counts = Counter(player for players in pairs for player in players)
    return len(pairs) > len(names) / 2 and max(pair_counts.values()) > 1


def convert_to_contests(batch: Batch) -> Batch:
    """Return the matches of `batch` as contests, with a row per player."""
    columns = batch.columns
    margins = batch.margins
    if "status" in columns:
        margins = np.where(columns["status"].isin(["awarded", "cancelled"]), np.nan, margins)
    event_columns = pd.DataFrame(
        {name: columns[name] for name in ("date", "time", "league", "season") if name in columns}
    ).assign(event=[f"match {row}" for row in batch.rows], row=batch.rows)
    sides = [
        event_columns.assign(
            team=np.asarray(columns[side], dtype=object),
            entrant=lambda table: table["team"].astype("str").str.split(_PARTNER_SEPARATOR),
            rank=np.where(np.isnan(side_margins), np.nan, 1 + (side_margins < 0)),
            side_score=columns[f"{side}_score"],
        ).explode("entrant")
        for side, side_margins in zip(SIDES, (margins, -margins), strict=True)
    ]
    table = pd.concat(sides).sort_values("row", kind="stable")
    row_numbers = table.pop("row").to_numpy()
    return Batch(batch.name, row_numbers, GENERIC, {x: table[x].to_numpy() for x in table}, has_contests=True)
