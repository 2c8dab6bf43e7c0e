"""Building the contest table, with one row per entrant, from the batches that providers read."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from leagues.calendar import infer_seasons
from leagues.errors import DataError
from leagues.io.sheet import Batch
from leagues.matching.provenance import log_rows
from leagues.merging.validation import reject_rows
from leagues.read_log import ReadLog
from leagues.schema.contests import COLUMNS, CONTEST_SPORT, MAX_SIDES, STATUSES, find_run_starts
from leagues.sports import GENERIC
from leagues.timezones import format_times


def build_contest_table(batches: Sequence[Batch], aliases: dict[str, str], notes: ReadLog) -> pd.DataFrame:
    """Return one validated contest table of the `batches`, with the user's `aliases`. Repairs go to `notes`.

    Raises:
        DataError: A batch holds matches, or a row is invalid.
    """
    if other := next((batch for batch in batches if not batch.has_contests), None):
        raise DataError(
            f"{other.name} holds matches, and the other sources contests. Read one kind at a time."
        )
    frames = [pd.DataFrame(x.columns).assign(_source=index, _row=x.rows) for index, x in enumerate(batches)]
    table = pd.concat(frames, ignore_index=True)
    text_columns = [name for name in table if name in COLUMNS and COLUMNS[name].kind == "text"]
    table = table.astype(dict.fromkeys(text_columns, "str") | {"date": "datetime64[us]"})
    if table.empty:
        raise DataError(f"{batches[0].name}: there are no entrants in it.")
    for name in ("event", "entrant"):
        reject_rows(table, batches, table[name].isna(), f"the {name} is missing")
    if "weight" in table:
        is_invalid = (table["weight"] < 0) | (table["weight"] > 1)
        reject_rows(
            table, batches, is_invalid, "a weight is the share played, from 0 to 1, not {row.weight:g}"
        )
    reject_rows(table, batches, table["rank"] < 0, "a rank is not negative, but it is {row[rank]:g}")
    table["entrant"] = _canonicalize_entrants(table["entrant"], aliases)
    table["team"] = table.get("team", table["entrant"]).fillna(table["entrant"])
    table["_event"] = table.groupby(["date", "event"], sort=False).ngroup()
    table["side"] = table.groupby(["_event", "team"], sort=False).ngroup()
    table = _drop_duplicate_entrants(table, batches, notes)

    reject = partial(reject_rows, table, batches)
    side_rank = table.groupby("side")["rank"].transform("min")
    reject(
        table["rank"] > side_rank,
        "entrants who share a team form one side, and must share its rank."
        " If they compete apart, rename the column 'team'",
    )
    is_imputed = _fill_ranks_and_statuses(table, side_rank)
    log_rows("entrants without a rank taken as not finishing", table[is_imputed], batches, notes)
    is_non_runner = table["status"] == "non_runner"
    log_rows("non-runners, not rated or scored", table[is_non_runner], batches, notes)
    side_count = table["side"].mask(is_non_runner).groupby(table["_event"]).transform("nunique")
    reject(side_count > MAX_SIDES, f"this event is over the limit of {MAX_SIDES:,} sides")
    if (side_count < 2).all():
        reject(side_count < 2, "no event has two sides. Check the columns 'event' and 'team'")
    log_rows("rows of events without two sides dropped", table[side_count < 2], batches, notes)
    return _finalize_table(table[side_count >= 2])


def _drop_duplicate_entrants(table: pd.DataFrame, batches: Sequence[Batch], notes: ReadLog) -> pd.DataFrame:
    keys = ["side", "entrant", *table.columns.intersection(["role"])]
    if not table.duplicated(keys).any():
        return table
    table = table.sort_values("rank", kind="stable")
    is_duplicate = table.duplicated(keys)
    has_other_rank = is_duplicate & ~table.duplicated([*keys, "rank"]) & table["rank"].notna()
    reject_rows(table, batches, has_other_rank, "this entrant is in the event twice, with another rank")
    log_rows("entrants found twice and merged", table[is_duplicate], batches, notes)
    return table[~is_duplicate].sort_index()


def _canonicalize_entrants(names: pd.Series, aliases: dict[str, str]) -> pd.Series:
    """Apply `aliases`, and use one spelling, preferably in mixed case, for names that differ only in case."""
    codes, distinct = pd.factorize(names)
    aliased = [aliases.get(name.casefold(), name) for name in distinct.tolist()]
    spellings: dict[str, str] = {}
    for name in sorted(aliased, key=lambda name: name.isupper() or name.islower()):
        spellings.setdefault(name.casefold(), name)
    canonical = pd.array([spellings[name.casefold()] for name in aliased], dtype="str")
    return pd.Series(canonical.take(codes), names.index)


def _fill_ranks_and_statuses(table: pd.DataFrame, side_rank: pd.Series) -> pd.Series:
    """Give each side one rank and status, in place. Unranked sides of a finished event tie for last.

    Returns:
        A mask of the rows that had neither, and are taken as not finishing.
    """
    statuses = table.get("status", pd.Series(index=table.index, dtype="str"))
    side_status = statuses.groupby(table["side"]).transform("first")
    last_rank = side_rank.groupby(table["_event"]).transform("max")
    is_non_runner = side_status == "non_runner"
    table["rank"] = side_rank.fillna(last_rank + 1).mask(is_non_runner)
    conditions = [is_non_runner, last_rank.isna(), side_rank.isna() | (side_status == "did_not_finish")]
    table["status"] = pd.Categorical.from_codes(np.select(conditions, [2, 3, 1], 0), STATUSES)
    return last_rank.notna() & side_rank.isna() & side_status.isna()


def _finalize_table(table: pd.DataFrame) -> pd.DataFrame:
    """Sort the rows and fill the defaults. Sides are ordered by hash, since file order leaks the result."""
    hashes = pd.util.hash_pandas_object(table[["date", "event", "entrant"]], index=False)
    side_hash = hashes.groupby(table["side"]).transform("min")
    start = table["_event"]
    if "time" in table:
        start = table["time"].groupby(table["_event"]).transform("min")
        table = table.assign(time=pd.array(format_times(start.to_numpy(dtype=float)), dtype="str"))
    order = np.lexsort((table["side"], side_hash, table["_event"], start.fillna(0), table["date"]))
    table = table.take(order).reset_index(drop=True)
    seasons = pd.Series(infer_seasons(table["date"].to_numpy(), GENERIC))
    table = table.assign(
        side=find_run_starts(table["side"].to_numpy()).cumsum() - 1,
        sport=CONTEST_SPORT,
        league=table["league"].fillna(CONTEST_SPORT) if "league" in table else CONTEST_SPORT,
        season=table.get("season", seasons).fillna(seasons).astype(np.int64),
    )
    if "quit" in table:
        table["quit"] = table["quit"].fillna(False).astype(bool)
    declared = [name for name in COLUMNS if name in table and (name == "rank" or table[name].count())]
    return table[declared + [name for name in table if name not in (*COLUMNS, "_source", "_row", "_event")]]
