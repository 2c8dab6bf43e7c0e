"""Record fusion: the rows of one match become one row, with the most reliable result and odds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, IntArray
from leagues.io.sheet import Batch, SourcePriority
from leagues.markets.offers import is_closing_fallback
from leagues.matching.date_offsets import align_dates
from leagues.matching.match_ids import assign_match_ids, factorize_keys, link_rescheduled_matches
from leagues.matching.provenance import format_origin, get_priority, is_odds_feed, log_rows, map_sources
from leagues.merging.duplicates import drop_duplicate_rows
from leagues.merging.league_labels import harmonize_labels
from leagues.read_log import ReadLog
from leagues.schema.columns import is_early, swap_sides
from leagues.schema.prices import find_odds_columns
from leagues.sports import Sport

_STATUS_RANKS = {"awarded": 0, "played": 1, "cancelled": 2, "scheduled": 3, "postponed": 4}
_PRIMARY_COLUMNS = (
    "date",
    "home",
    "away",
    "home_score",
    "away_score",
    "status",
    "result_only",
    "_source",
    "_row",
)
"""These come from a match's primary row, even where it lacks a value."""


def merge_sources(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, notes: ReadLog
) -> pd.DataFrame:
    """Return one row for each match of `table`.

    Args:
        table: The `batches` stacked. `_source` indexes them, and the team columns share their categories.
        batches: The sources.
        sport: Their sport.
        notes: Receives the merged rows and the conflicts.
    """
    if "time" not in table:
        table = table.assign(time=np.nan)
    table = drop_duplicate_rows(table, batches, sport, notes)
    if len(batches) == 1 and batches[0].repeats:
        return table
    if len(batches) > 1:
        dates = align_dates(table, map_sources(table, batches, get_priority), sport)
        is_shifted = dates != table["date"].to_numpy()
        log_rows("matches given their day in another source", table[is_shifted], batches, notes)
        table = table.assign(date=dates, time=table["time"].mask(is_shifted))
    match_ids = assign_match_ids(table, batches)
    if len(batches) > 1 and len(np.unique(match_ids)) < len(match_ids):
        relabelled = harmonize_labels(table, match_ids, batches, sport, notes)
        if not relabelled[["league", "season"]].equals(table[["league", "season"]]):
            table = relabelled
            match_ids = assign_match_ids(table, batches)  # A league and a season may identify more matches.
        match_ids = link_rescheduled_matches(table, match_ids, batches)
    is_duplicate = np.bincount(match_ids)[match_ids] > 1
    if not is_duplicate.any():
        return table
    order = _sort_by_precedence(table, is_duplicate, match_ids, batches)
    combined = pd.concat([table, _fuse_rows(table.take(order), match_ids[order], batches, notes)])
    kept = np.append(np.flatnonzero(~is_duplicate), np.arange(len(table), len(combined)))
    return combined.take(kept[np.argsort(combined.index[kept], kind="stable")])  # Copy a wide table once.


def _sort_by_precedence(
    table: pd.DataFrame, is_duplicate: BoolArray, match_ids: IntArray, batches: Sequence[Batch]
) -> IntArray:
    """Return the positions of the duplicate rows, grouped by match, with each match's primary row first."""
    rows, ids = table[is_duplicate], match_ids[is_duplicate]
    status_rank = rows["status"].map(_STATUS_RANKS).to_numpy(dtype=int)
    priority = map_sources(rows, batches, get_priority)
    is_result_only = np.asarray(rows.get("result_only", np.zeros(len(rows), bool)))
    # Of two dates for an unplayed match, the later is the rescheduled one.
    fixture_date = np.where(
        status_rank >= _STATUS_RANKS["scheduled"], rows["date"].to_numpy().view(np.int64), 0
    )
    # A volunteered schedule may be months old, so an edited source's date overrides it.
    has_edited_row = np.isin(ids, ids[priority == SourcePriority.EDITED])
    fixture_date[has_edited_row & (priority == SourcePriority.VOLUNTEERED)] = 0
    votes = np.where(priority == SourcePriority.RESULTS, len(batches), _count_score_votes(rows, ids, batches))
    order = np.lexsort((rows["_source"], priority, -votes, -fixture_date, is_result_only, status_rank, ids))
    return np.flatnonzero(is_duplicate)[order]


def _count_score_votes(rows: pd.DataFrame, match_ids: IntArray, batches: Sequence[Batch]) -> IntArray:
    """Count the publishers of each row's score, at least 1. A user file may be a copy, so it has no vote."""
    publisher = pd.factorize(np.array([batch.publisher or None for batch in batches]))[0][rows["_source"]]
    lower_code_score = rows["home_score"].where(
        rows["home"].cat.codes < rows["away"].cat.codes, rows["away_score"]
    )
    score_ids = factorize_keys(match_ids, lower_code_score, rows["home_score"] + rows["away_score"])
    is_vote = (publisher >= 0) & ~pd.Series(factorize_keys(score_ids, publisher)).duplicated().to_numpy()
    return np.maximum(np.bincount(score_ids, is_vote).astype(np.int64)[score_ids], 1)


def _fuse_rows(
    rows: pd.DataFrame, match_ids: IntArray, batches: Sequence[Batch], notes: ReadLog
) -> pd.DataFrame:
    """Return one row per match from `rows`, which are sorted by match and precedence."""
    starts = np.flatnonzero(np.diff(match_ids, prepend=-1))
    primary = np.repeat(starts, np.diff(starts, append=len(rows)))
    home = rows["home"].cat.codes.to_numpy()
    # A feed may know a fixture's new date, but the other sources know its home team.
    first_non_feed = np.lexsort((map_sources(rows, batches, is_odds_feed), primary))[primary]
    rows = swap_sides(rows, home != home[first_non_feed])
    _log_conflicts(rows, primary, batches, notes)
    has_other_date = rows["date"].to_numpy() != rows["date"].to_numpy()[primary]
    for name in rows.columns.intersection(["time", "start_utc"]):
        rows[name] = rows[name].mask(has_other_date)
    if "priced_at" in rows:
        rows = _mask_older_odds(rows, match_ids)
    log_rows("matches found twice and merged", rows[primary != np.arange(len(rows))], batches, notes)
    return _coalesce_columns(rows, starts)


def _mask_older_odds(rows: pd.DataFrame, match_ids: IntArray) -> pd.DataFrame:
    """Keep only each match's newest pre-closing odds, because snapshots of two times are not one market."""
    timestamp = pd.to_datetime(rows["priced_at"].astype("str"), utc=True, errors="coerce", format="mixed")
    newest = timestamp.groupby(match_ids).transform("max")
    is_older = (newest.notna() & (timestamp != newest)).to_numpy()
    masked = {"priced_at": rows["priced_at"].mask(is_older)}
    for odds in find_odds_columns(rows):
        is_outdated = is_older & (odds.early | is_closing_fallback(rows, odds))
        for name in rows.columns.intersection([*odds.columns, odds.stale]):
            masked[name] = rows[name].mask(is_outdated)
    return rows.assign(**masked)


def _log_conflicts(rows: pd.DataFrame, primary: IntArray, batches: Sequence[Batch], notes: ReadLog) -> None:
    """Log each result whose score or date differs from that of its `primary` row."""
    scores = rows[["home_score", "away_score"]].to_numpy()
    both_scored = ~np.isnan(scores[:, 0]) & ~np.isnan(scores[primary, 0])
    outcome = np.sign(scores[:, 0] - scores[:, 1])
    dates = rows["date"].to_numpy()
    conflicts = {
        "score conflicts": np.where(
            rows.get("result_only", False),
            outcome != outcome[primary],
            (scores != scores[primary]).any(axis=1),
        ),
        "date conflicts": dates != dates[primary],
    }
    for category, differs in conflicts.items():
        positions = np.flatnonzero(both_scored & differs)
        kept_rows = rows.iloc[primary[positions]].to_dict("records")
        for kept, dropped in zip(kept_rows, rows.iloc[positions].to_dict("records"), strict=True):
            choice = f"kept {_format_result(kept, batches)}, not {_format_result(dropped, batches)}"
            notes.add(category, f"{kept['home']} v {kept['away']}: {choice}")


def _format_result(row: pd.Series, batches: Sequence[Batch]) -> str:
    origin = format_origin(row, batches)
    return f"{row['home_score']:g}-{row['away_score']:g} on {row['date']:%Y-%m-%d} ({origin})"


def _coalesce_columns(rows: pd.DataFrame, starts: IntArray) -> pd.DataFrame:
    """Take each column from the first row that has it, within the groups that begin at `starts`.

    The columns of one bookmaker's market are taken together, from the most complete row.
    """
    merged = rows.iloc[starts].copy()
    markets = find_odds_columns(rows)
    source_columns = {odds.source for odds in markets}
    odds_columns = {name for odds in markets for name in odds.columns}
    blocks = [[name for name in odds.columns if name in rows] for odds in markets]
    blocks += [[name] for name in rows if name not in odds_columns and name not in _PRIMARY_COLUMNS]
    position = np.arange(len(rows))
    for block in filter(None, blocks):
        if rows[block[0]].dtype == bool:
            operator = np.logical_and if block == ["background"] else np.logical_or
            merged[block[0]] = operator.reduceat(rows[block[0]].to_numpy(), starts)
            continue
        penalty = (
            rows[[name for name in block if name not in source_columns]].isna().sum(axis=1).to_numpy() * 2
        )
        if block[-1] in source_columns:  # Closing odds override a fixture list's.
            penalty += is_early(rows[block[-1]])
        best = np.minimum.reduceat(penalty * len(rows) + position, starts) % len(rows)  # Argmin per group.
        for name in block:
            merged[name] = rows[name].array[best]
    return merged
