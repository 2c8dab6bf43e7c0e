"""Statistics with one row for each team and game, which are joined to the matches of other sources.

Such a batch has `team`, its statistics without a side prefix (`shots`), and any of these columns:

- `opponent`, `match_id`, `date`, `season` and `round`, which identify the game;
- `is_home` (1 or 0), `score`, `opponent_score`, `playoff`, `neutral` and `decided_in`, from which a game is
  built if no other source has it;
- `starter_id`, which distinguishes players of the same name.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from leagues import teams
from leagues.arrays import BoolArray, IntArray
from leagues.io.sheet import Batch, encode_labels
from leagues.matching.fixtures import UNMATCHED, KeyRule, match_fixtures
from leagues.matching.provenance import log_rows
from leagues.read_log import ReadLog
from leagues.schema.columns import COLUMNS, SIDES
from leagues.sports import Sport

_KEYS = ("match_id", "season", "round", "date", "team", "opponent")
_RULES = (
    KeyRule(["match_id", "team"]),
    KeyRule(["season", "round", "team", "opponent"]),
    KeyRule(["season", "meeting", "team", "opponent"]),
    KeyRule(["date", "team", "opponent"]),
    # An evening game in America is on the next day in UTC. But teams also meet on consecutive days.
    KeyRule(["date", "team", "opponent"], day_offset=-1, unclaimed_only=True),
    KeyRule(["date", "team", "opponent"], day_offset=1, unclaimed_only=True),
)


def build_games(statistics: Sequence[Batch]) -> list[Batch]:
    """Return one batch of the games whose teams and scores the `statistics` give, or none if they do not."""
    if not any("score" in batch.columns for batch in statistics):
        return []
    rows = _stack_batches(statistics)
    rows = rows.reindex(columns=rows.columns.union(["decided_in"]))
    decided_in = rows.groupby("match_id")["decided_in"].first()
    rows = rows.dropna(subset=["score", "opponent"])
    # A tied score lacks the goal for the shootout, so another source's score is preferred.
    rows = rows.assign(is_tie=rows["score"] == rows["opponent_score"])
    games = rows.sort_values("is_tie", kind="stable").drop_duplicates("match_id").sort_index()
    is_home = games["is_home"] == 1
    columns = {
        "date": games["date"].to_numpy(),
        "match_id": encode_labels(games["match_id"]),
        "season": games["season"].to_numpy(float),
        "playoff": games["playoff"].to_numpy(bool),
        "neutral": games["neutral"].to_numpy(bool),
        "decided_in": encode_labels(games["match_id"].map(decided_in)),
        "home": encode_labels(games["team"].where(is_home, games["opponent"])),
        "away": encode_labels(games["opponent"].where(is_home, games["team"])),
        "home_score": games["score"].where(is_home, games["opponent_score"]).to_numpy(float),
        "away_score": games["opponent_score"].where(is_home, games["score"]).to_numpy(float),
    }
    name = statistics[0].name if len(statistics) == 1 else f"{statistics[0].name} and similar files"
    return [Batch(name, games["_row"].to_numpy(), statistics[0].sport, columns)]


def find_redundant_games(table: pd.DataFrame, row_mask: BoolArray, sport: Sport) -> BoolArray:
    """Return a mask of the rows in `row_mask` whose result the other rows of `table` have too."""
    games = _stack_sides(table[row_mask], sport).iloc[: row_mask.sum()]
    results = table[~row_mask & table["home_score"].notna().to_numpy()]
    is_redundant = np.zeros(len(table), bool)
    is_redundant[row_mask] = _match_sides(games, _stack_sides(results, sport)) != UNMATCHED
    return is_redundant


def attach_statistics(
    table: pd.DataFrame, statistics: Sequence[Batch], aliases: Mapping[str, str], notes: ReadLog
) -> None:
    """Fill the missing statistics of the played matches of `table`, in place. Unmatched rows are logged."""
    sport = statistics[0].sport
    rows = _stack_batches(statistics)
    for name in rows.columns.intersection(["team", "opponent"]):
        rows[name] = _get_team_keys(rows[name], sport).replace(teams.build_alias_map(aliases, sport))
    if "starter_id" in rows:
        rows["starter"] = _canonicalize_starters(rows)
    sides = _stack_sides(table, sport)
    side_indices = _match_sides(rows, sides[np.tile(table["status"] == "played", 2)])
    log_rows(
        "statistics of games without a result skipped", rows[side_indices == UNMATCHED], statistics, notes
    )
    names = [name for name in rows if f"home_{name}" in COLUMNS and name != "score"]
    by_side = rows[names].groupby(side_indices).first().reindex(sides.index)
    for name in names:
        for side, values in zip(SIDES, np.split(by_side[name].to_numpy(), 2), strict=True):
            column = f"{side}_{name}"
            if column in table:
                values = np.where(table[column].notna(), table[column], values)
            table[column] = encode_labels(values) if COLUMNS[column].kind == "text" else values.astype(float)


def _stack_batches(statistics: Sequence[Batch]) -> pd.DataFrame:
    frames = []
    for source, batch in enumerate(statistics):
        columns = {name: np.asarray(values) for name, values in batch.columns.items()}
        frames.append(pd.DataFrame(columns).assign(_source=source, _row=batch.rows))
    return pd.concat(frames, ignore_index=True)


def _get_team_keys(names: pd.Series, sport: Sport) -> pd.Series:
    return names.astype(object).map(
        {name: teams.get_team_key(name, sport) for name in names.dropna().unique()}
    )


def _stack_sides(table: pd.DataFrame, sport: Sport) -> pd.DataFrame:
    """Return the key columns for each home team, and then for each away team."""
    home, away = (_get_team_keys(table[side], sport) for side in SIDES)
    keys = table.filter(_KEYS)
    sides = [keys.assign(team=home, opponent=away), keys.assign(team=away, opponent=home)]
    return pd.concat(sides, ignore_index=True)


def _match_sides(rows: pd.DataFrame, sides: pd.DataFrame) -> IntArray:
    """Return the label of the row of `sides` that each of the `rows` describes, or `UNMATCHED`."""
    dtypes = dict.fromkeys(_KEYS, "str") | {"season": "float", "date": "datetime64[us]"}
    rows = rows.reindex(columns=_KEYS).astype(dtypes).reset_index(drop=True)
    sides = sides.reindex(columns=_KEYS).astype(dtypes)
    # Where one source has only weeks and the other only dates, the order of two teams' meetings links them.
    rows["meeting"] = _label_meetings(rows.assign(order=pd.to_numeric(rows["round"], errors="coerce")))
    sides["meeting"] = _label_meetings(sides.assign(order=sides["date"])).where(sides["round"].isna())
    # Sources that agree on a game's id may differ on its date, so one source's link serves them all.
    return match_fixtures(rows, sides, _RULES, group_keys=["match_id", "team"]).to_numpy()


def _label_meetings(rows: pd.DataFrame) -> pd.Series:
    """Return labels such as "1 of 2", by the column `order`. They differ if either source lacks a meeting."""
    orders = rows.dropna(subset="order").groupby(["season", "team", "opponent"])["order"]
    labels = orders.rank(method="dense").astype("str") + " of " + orders.transform("nunique").astype("str")
    return labels.reindex(rows.index)


def _canonicalize_starters(rows: pd.DataFrame) -> pd.Series:
    """Return each starter's longest name. Of two players with the same name, the later gets an id suffix."""
    spellings = rows[["starter_id", "starter"]].dropna().drop_duplicates()
    longest_first = spellings.sort_values("starter", key=lambda names: -names.str.len(), kind="stable")
    names = longest_first.groupby("starter_id")["starter"].first()
    return rows["starter_id"].map(names.mask(names.duplicated(), names + " (" + names.index + ")"))
