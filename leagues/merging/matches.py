"""Building the match table from the batches that providers read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray
from pandas.api.types import union_categoricals

from leagues import teams
from leagues.arrays import DayArray, FloatArray, IntArray
from leagues.calendar import infer_seasons
from leagues.catalog import find_league, is_mixed_internationals
from leagues.errors import DataError
from leagues.io.sheet import Batch, to_categorical
from leagues.matching.provenance import log_rows, map_sources, summarize_providers
from leagues.matching.team_names import resolve_team_names
from leagues.merging.duplicates import drop_rows
from leagues.merging.merge import merge_sources
from leagues.merging.odds_rows import reconcile_feed_rows, resolve_feed_teams
from leagues.merging.team_statistics import attach_statistics, build_games, find_redundant_games
from leagues.merging.tournaments import reconcile_tournaments
from leagues.merging.validation import drop_unsettleable_odds, validate_matches
from leagues.name_encoding import to_name_column
from leagues.read_log import ReadLog
from leagues.schema.columns import COLUMNS, CORE, SIDES, swap_sides
from leagues.schema.metadata import with_metadata
from leagues.schema.ordering import compute_order_keys
from leagues.sports import GENERIC, Draws, Sport
from leagues.timezones import format_times, localize_start_times

STATUSES = ("played", "scheduled", "postponed", "cancelled", "awarded", "live", "exhibition")
"""The last two exist only while reading."""
_WIDE_TABLE_COLUMNS = 80
_UNRATED_STATUSES = {
    "awarded": "awarded matches, not rated or scored",
    "cancelled": "cancelled matches",
    "postponed": "postponed matches",
}


def build_match_table(
    batches: Sequence[Batch], aliases: Mapping[str, str], notes: ReadLog, *, as_given: bool = False
) -> pd.DataFrame:
    """Validate the `batches` and merge them into one match table.

    Args:
        batches: The parsed sources, all of one sport.
        aliases: The user's mapping from case-folded spellings to team names.
        notes: Receives the repairs.
        as_given: Keep every row, in its order and with its sides.

    Raises:
        DataError: The sports differ, a row is invalid, or there are no matches.
    """
    sport = _get_common_sport(batches)
    providers = summarize_providers(batches)
    statistics = [batch for batch in batches if batch.has_team_statistics and len(batch.rows)]
    derived_games = build_games(statistics)
    if not derived_games and all(batch.has_team_statistics for batch in batches):
        raise DataError(f"{batches[0].name} holds statistics without results. Add {sport.name} as a source.")
    batches = [batch for batch in batches if not batch.has_team_statistics] + derived_games
    table = _stack_batches(batches)
    table["home"], table["away"] = _canonicalize_teams(table, batches, sport, aliases, notes)
    validate_matches(table, batches, sport)
    localize_start_times(table, sport)
    _fill_defaults(table, sport)
    table, feed_aliases = resolve_feed_teams(table, batches, sport, notes)
    aliases = {**feed_aliases, **aliases}
    if derived_games:
        table = _drop_redundant_games(table, batches, sport, notes)
    if not as_given:
        log_rows("matches in play, kept as fixtures", table[table["status"] == "live"], batches, notes)
        table.loc[table["status"] == "live", "status"] = "scheduled"
        table = drop_rows("exhibition games dropped", table, table["status"] == "exhibition", batches, notes)
        if table.empty:
            raise DataError(f"{batches[0].name}: there are no matches in it.")
        aliases = resolve_team_names(table, batches, sport, aliases, notes)
        table = _shuffle_winner_first(table, batches, sport, notes)
        reconcile_feed_rows(table, batches, sport)
        table = merge_sources(reconcile_tournaments(table, batches, notes), batches, sport, notes)
        if len(batches) > 1:  # One source may have given the UTC start, and another the league.
            localize_start_times(table, sport)
        drop_unsettleable_odds(table, batches, sport, notes)
        table = _sort_chronologically(table)
        if len(table.columns) > _WIDE_TABLE_COLUMNS:  # Merging splits the blocks. A copy consolidates them.
            table = table.copy()
        if statistics:
            attach_statistics(table, statistics, aliases, notes)
        for status, category in _UNRATED_STATUSES.items():
            log_rows(category, table[table["status"] == status], batches, notes)
        _log_similar_names(table, notes)
        if sport.has_rest_effect or "home_box" in table:
            _fill_rest_days(table)
    # A ledger keeps the names of the day on which it was written, so it needs the aliases.
    return with_metadata(_finalize_table(table, sport), providers=providers, aliases=dict(aliases))


def _get_common_sport(batches: Sequence[Batch]) -> Sport:
    """Return the one sport of the `batches`. A file of unknown sport takes that of the others."""
    file_names = {batch.sport: batch.name for batch in batches if batch.sport.is_known}
    if len(file_names) > 1:
        conflict = " and ".join(f"{name} is {sport.name}" for sport, name in file_names.items())
        raise DataError(f"{conflict}. Read one sport at a time.")
    return next(iter(file_names), GENERIC)


def _stack_batches(batches: Sequence[Batch]) -> pd.DataFrame:
    sizes = [len(batch.rows) for batch in batches]
    names = dict.fromkeys(name for batch in batches for name in batch.columns)
    columns = {name: _concatenate_column([x.columns.get(name) for x in batches], sizes) for name in names}
    columns["date"] = columns["date"].astype("datetime64[us]")
    columns["_source"] = np.repeat(np.arange(len(batches), dtype=np.int32), sizes)
    columns["_row"] = np.concatenate([batch.rows for batch in batches])
    # A copy consolidates the blocks. Without one, pandas warns of fragmentation at each new column.
    return pd.DataFrame(columns, copy=len(columns) > _WIDE_TABLE_COLUMNS)


def _concatenate_column(parts: list[Any], sizes: list[int]) -> Any:
    """Concatenate one column of each batch. A part is None where the batch lacks the column."""
    if len(parts) == 1 and not isinstance(parts[0], str):
        return parts[0]
    present = [part for part in parts if part is not None]
    if all(isinstance(part, (str, pd.Categorical)) for part in present):
        return _concatenate_labels(parts, sizes)
    kinds = {part.dtype.kind for part in present}
    fill = False if kinds == {"b"} else np.nan
    arrays = [np.full(n, fill) if x is None else np.asarray(x) for x, n in zip(parts, sizes, strict=True)]
    has_common_dtype = kinds <= set("biuf") or (len(kinds) == 1 and len(present) == len(parts))
    return np.concatenate(arrays, dtype=None if has_common_dtype else object)


def _concatenate_labels(parts: list[pd.Categorical | str | None], sizes: list[int]) -> pd.Categorical:
    codes = []
    texts: list[str] = []
    for part, size in zip(parts, sizes, strict=True):
        if isinstance(part, pd.Categorical):
            codes.append(np.where(part.codes < 0, -1, part.codes.astype(np.int32) + len(texts)))
            texts += part.categories.tolist()
        else:
            codes.append(np.full(size, len(texts), np.int32))
            texts.append(part or "")
    return to_categorical(np.concatenate(codes), texts)


def _canonicalize_teams(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, aliases: Mapping[str, str], notes: ReadLog
) -> tuple[pd.Categorical, pd.Categorical]:
    """Return `home` and `away` with canonical names and shared categories."""
    both = union_categoricals([table["home"], table["away"]])
    is_provider_name = np.zeros(len(both.categories) + 1, bool)
    is_provider_name[both.codes[np.tile(map_sources(table, batches, lambda x: x.from_provider), 2)]] = True
    names = both.categories.tolist()
    canonical = teams.canonicalize_names(names, is_provider_name.tolist(), sport, aliases, notes)
    both = both if canonical == names else to_categorical(both.codes, canonical)
    return both[: len(table)], both[len(table) :]


def _fill_defaults(table: pd.DataFrame, sport: Sport) -> None:
    """Add the missing core columns, and infer each row's status and season, in place."""
    no_labels = to_categorical(np.full(len(table), -1, np.int8), [])
    for name, column in CORE.items():
        if name not in table:
            table[name] = {"text": no_labels, "flag": False}.get(column.kind, np.nan)
    given = table["status"].array.set_categories(STATUSES).codes
    played, scheduled = STATUSES.index("played"), STATUSES.index("scheduled")
    inferred = np.where(table["home_score"].notna(), played, scheduled)
    table["status"] = to_categorical(np.where(given <= scheduled, inferred, given), STATUSES)
    is_unfinished = ~table["status"].isin(["played", "awarded"])
    for name in ("home_score", "away_score"):
        table[name] = table[name].mask(is_unfinished)
    seasons = table["season"].to_numpy(copy=True)
    if np.isnan(seasons).any():
        dates = table["date"].to_numpy()
        by_league = sport.is_known and sport.calendar_varies
        groups = table.groupby(table["league"].cat.codes if by_league else no_labels.codes).indices
        # Rows without a league come last, so that they can continue the seasons of all the others.
        for code in sorted(groups, reverse=True):
            rows = groups[code] if code >= 0 else np.arange(len(table))
            league = find_league(table["league"].cat.categories[code]) if code >= 0 else None
            # All the catalog's round-robin leagues play from autumn to spring.
            by_date = infer_seasons(dates[rows], sport, winter=bool(league and league.round_robin))
            seasons[rows] = _fill_seasons(dates[rows], seasons[rows], by_date)
    table["season"] = seasons.astype(np.int64)


def _fill_seasons(dates: DayArray, given: FloatArray, inferred: IntArray) -> FloatArray:
    """Fill the gaps in `given` from a match of the preceding 24 days, or else from `inferred`."""
    missing = np.isnan(given)
    seasons = np.where(missing, inferred, given)
    if missing.any() and not missing.all():
        known = pd.Series(given[~missing], dates[~missing]).groupby(level=0).max()
        recent = known.reindex(dates[missing], method="ffill", tolerance=pd.Timedelta(days=24)).to_numpy()
        seasons[missing] = np.where(np.isnan(recent), seasons[missing], recent)
    return seasons


def _drop_redundant_games(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, notes: ReadLog
) -> pd.DataFrame:
    """Drop the games of the last batch, which is derived from statistics, that another source has."""
    is_derived = (table["_source"] == len(batches) - 1).to_numpy()
    is_redundant = find_redundant_games(table, is_derived, sport)
    is_tie = is_derived & ~is_redundant & (table["home_score"] == table["away_score"])
    log_rows("shootouts whose winner is not given, kept as ties", table[is_tie], batches, notes)
    return table[~is_redundant].reset_index(drop=True)


def _shuffle_winner_first(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, notes: ReadLog
) -> pd.DataFrame:
    """Reassign the sides by a hash of name and date where the winner is listed first, to prevent leakage."""
    row_mask = table.pop("winner_first").to_numpy() if "winner_first" in table else np.zeros(len(table), bool)
    home, away = (table[side].cat.codes.to_numpy() for side in SIDES)
    margin = (table["home_score"] - table["away_score"]).to_numpy()
    if not sport.is_known and not row_mask.any() and (margin > 0).sum() >= 30 and not (margin < 0).any():
        row_mask = np.full(len(table), len(np.intersect1d(home, away)) >= 3)
        log_rows("sides shuffled, since the first never loses", table[row_mask], batches, notes)
    if not row_mask.any():
        return table
    name_hashes = pd.util.hash_array(table["home"].cat.categories.to_numpy(), categorize=False)
    day = table["date"].to_numpy().view(np.uint64)
    is_swapped = pd.util.hash_array(name_hashes[home] ^ day) > pd.util.hash_array(name_hashes[away] ^ day)
    return swap_sides(table, row_mask & is_swapped).assign(neutral=table["neutral"] | row_mask)


def _sort_chronologically(table: pd.DataFrame) -> pd.DataFrame:
    table = _sort_by_local_time(table)
    if "round" not in table and "start_utc" not in table:
        return table
    keys = compute_order_keys(table)
    return table if (np.diff(keys) >= 0).all() else table.take(np.argsort(keys, kind="stable"))


def _sort_by_local_time(table: pd.DataFrame) -> pd.DataFrame:
    """Sort stably by date and time. A file in descending order is reversed, ties included."""
    dates = table["date"].to_numpy().view(np.int64)
    keys = dates + np.nan_to_num(table["time"].to_numpy()).astype(np.int64)
    if (np.diff(keys) >= 0).all():
        return table
    is_descending = (np.diff(dates) <= 0).all() and (np.diff(keys) <= 0).all()
    return table.take(np.arange(len(table))[::-1] if is_descending else np.argsort(keys, kind="stable"))


def _log_similar_names(table: pd.DataFrame, notes: ReadLog) -> None:
    """Log the likely misspellings among the 40 names with the fewest matches."""
    if len(table["home"].cat.categories) > 2_000:
        return
    names = table["home"].cat.categories.tolist()
    home, away = (table[side].cat.codes.to_numpy(np.int64) for side in SIDES)
    team, opponent = np.concatenate([home, away]), np.concatenate([away, home])
    match_counts = np.bincount(team, minlength=len(names))
    rarest = np.argsort(match_counts, kind="stable")[:40]
    pair_keys = pd.unique((team * len(names) + opponent)[np.isin(team, rarest)]).tolist()
    played_pairs = {(names[key // len(names)], names[key % len(names)]) for key in pair_keys}
    blocks = defaultdict(list)  # Comparing names is slow, so they are blocked by their initial.
    for name in names:
        blocks[teams.strip_legal_form(name)[:1]].append(name)
    rare_names = [names[code] for code in rarest if match_counts[code]]
    for block in blocks.values():
        if candidates := [name for name in rare_names if name in block]:
            teams.report_similar_names(candidates, block, played_pairs, notes)


def _fill_rest_days(table: pd.DataFrame) -> None:
    """Fill in the days since each team's previous scheduled game, where the source does not give them."""
    is_active = table["status"].isin(["played", "scheduled"]).to_numpy()
    team_codes = np.column_stack([table[side].cat.codes for side in SIDES])[is_active].ravel()
    rest_days = np.full((len(table), 2), np.nan)
    intervals = pd.Series(np.repeat(table["date"].to_numpy()[is_active], 2)).groupby(team_codes).diff()
    rest_days[is_active] = intervals.dt.days.to_numpy(dtype=float).reshape(-1, 2)
    for side, computed in zip(SIDES, rest_days.T, strict=True):
        given = table.get(f"{side}_rest", np.nan)
        table[f"{side}_rest"] = np.where(np.isnan(given), computed, given)


def _finalize_table(table: pd.DataFrame, sport: Sport) -> pd.DataFrame:
    """Return the public table: plain dtypes, the declared columns first, and no empty optional column."""
    columns = {name: table[name].array for name in table if name not in ("_source", "_row", "winner_first")}
    if "time" in columns:
        columns["time"] = format_times(np.asarray(columns["time"]))
    if "start_utc" in columns:  # As text, it survives every format that the table is saved in.
        seconds = pa.array(np.asarray(columns["start_utc"]), pa.int64(), from_pandas=True)
        columns["start_utc"] = pd.array(seconds.cast(pa.timestamp("s", "UTC")).cast(pa.string()), dtype="str")
    columns["sport"] = to_categorical(np.zeros(len(table), np.int8), [sport.name])
    league = columns["league"] = to_categorical(
        columns["league"].codes.astype(np.int32) + 1, [sport.name, *columns["league"].categories]
    )
    decided_in = columns["decided_in"]
    # Scores of internationals include extra time, and an NHL score alone does not show overtime.
    may_include_extra_time = np.array([is_mixed_internationals(name) for name in league.categories])
    is_regulation = (
        ~may_include_extra_time[league.codes] & (sport.draws is Draws.PRICED) & (decided_in.codes < 0)
    )
    codes = np.where(is_regulation, 0, decided_in.codes + 2)  # Indices into the labels below.
    codes[np.asarray(columns["status"] != "played")] = 1
    columns["decided_in"] = to_categorical(codes, ["regulation", "", *decided_in.categories])
    names = [
        name for name in COLUMNS if name in CORE or (name in columns and not pd.isna(columns[name]).all())
    ]
    names += [name for name in columns if name not in COLUMNS]
    output = {name: _decode_labels(columns[name]) for name in names if name not in ("status", *SIDES)}
    output |= {side: to_name_column(columns[side]) for side in SIDES}
    if len(table) and not league.codes.any():
        output["league"] = output["sport"].copy()  # Arrow's buffers are shared, not copied.
    # Every step of a backtest filters on the status, which is fastest as a categorical.
    output["status"] = columns["status"].set_categories(list(STATUSES[:5]))
    return pd.DataFrame({name: output[name] for name in names}, copy=False)


def _decode_labels(column: ExtensionArray) -> ExtensionArray:
    if isinstance(column, pd.Categorical):
        return pd.array(column.categories, dtype="str").take(column.codes, allow_fill=True)
    return column
