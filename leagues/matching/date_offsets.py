"""Date alignment before merging: sources in different time zones put one match on adjacent days."""

from functools import partial

import numpy as np
import pandas as pd

from leagues.arrays import DayArray, IntArray
from leagues.matching.fixtures import DAY_RANGE, UNMATCHED, KeyRule, get_pair_ids, match_fixtures
from leagues.sports import Sport
from leagues.timezones import SECONDS_PER_DAY, SECONDS_PER_HOUR, can_fall_on_day, get_timezone, to_unix_time


def align_dates(table: pd.DataFrame, priorities: IntArray, sport: Sport) -> DayArray:
    """Return each row's date: its own, or that of the same match in a source with more reliable dates.

    Args:
        table: The stacked batches, with `start_utc` in Unix time and `time` in seconds after midnight.
        priorities: The `SourcePriority` of each row.
        sport: The table's sport.
    """
    dates = table["date"].to_numpy(copy=True)
    rows = table.reindex(columns=["_source", "start_utc", "time"]).reset_index(drop=True)
    rows["day"] = to_unix_time(dates) // SECONDS_PER_DAY
    rows["pair"] = pd.factorize(get_pair_ids(table))[0] * DAY_RANGE
    keys = rows["pair"] + rows["day"]
    # In a series, the next day is another game. Such a sport's start times are in one time zone already.
    if sport.plays_series or not (keys + 1).isin(keys).any():
        return dates
    rows["utc_offset"] = rows["day"] * SECONDS_PER_DAY + rows["time"] - rows["start_utc"]
    total = (table["home_score"] + table["away_score"]).to_numpy()
    rows["total"] = np.where(table.get("result_only", False), np.nan, total)
    is_aligned = np.zeros(len(rows), bool)
    for source in _rank_sources(rows.assign(priority=priorities), table["league"], sport):
        in_source = (rows["_source"] == source).to_numpy()
        if is_aligned.any():
            rows.loc[in_source, "day"] = _align_source(rows[in_source], rows[is_aligned], sport)
        is_aligned |= in_source
    return rows["day"].to_numpy().astype("datetime64[D]").astype(dates.dtype)


def _rank_sources(rows: pd.DataFrame, league: pd.Series, sport: Sport) -> pd.Index:
    """Order the sources by time zone: the league's own, then plain local dates, another zone, and UTC."""
    zoned_leagues = [name for name in league.cat.categories if get_timezone(name)]
    in_league_zone = league.isin(zoned_leagues).to_numpy() | bool(sport.timezone)
    zone_rank = np.select([rows["start_utc"].isna(), in_league_zone, rows["utc_offset"] != 0], [1, 0, 2], 3)
    criteria = ["zone_rank", "priority", "is_unscored"]
    rows = rows.assign(zone_rank=zone_rank, is_unscored=rows["total"].isna())
    return rows.groupby("_source")[criteria].mean().sort_values(criteria).index


def _align_source(rows: pd.DataFrame, reference: pd.DataFrame, sport: Sport) -> pd.Series:
    """Return the day numbers of one source's `rows`, aligned to those of the `reference` rows."""
    rows = rows.assign(is_movable=True)
    if not sport.is_known:  # A pair may meet on consecutive days, so only a start time justifies a shift.
        is_local_daytime = (rows["utc_offset"] != 0) & (rows["time"] >= 9 * SECONDS_PER_HOUR)
        is_upcoming = is_local_daytime & (rows["day"] > reference["day"].max())
        is_movable = rows["is_movable"] = rows["start_utc"].notna() & ~is_upcoming
        rows.loc[is_movable, "day"] = _fit_utc_offset(rows[is_movable], reference["pair"] + reference["day"])
    schedule = reference.groupby(["pair", "day"], as_index=False)["total"].first()
    for table in (rows, schedule):
        table["date"] = table["day"].to_numpy().astype("datetime64[D]")
    select = partial(_select_shiftable, sport)
    rules = [KeyRule(["pair", "date"], day_offset, select, unclaimed_only=True) for day_offset in (-1, 1)]
    matched = match_fixtures(rows, schedule, [KeyRule(["pair", "date"]), *rules])
    return rows["day"].where(matched == UNMATCHED, schedule["day"].to_numpy()[matched])


def _select_shiftable(sport: Sport, pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep the candidates whose total scores do not conflict, and whose start time allows the other day."""
    is_shiftable = pairs["is_movable"] & ~((pairs["total"] - pairs["total_b"]).abs() > 0)
    if not sport.is_known:
        is_shiftable &= can_fall_on_day(pairs["start_utc"], pairs["date"])
    return pairs[is_shiftable]


def _fit_utc_offset(rows: pd.DataFrame, reference_keys: pd.Series) -> pd.Series:
    """Return the days under the UTC offset that matches the most rows. An unmatched row keeps its day."""
    reference_counts = reference_keys.value_counts()

    def count_matches(days: pd.Series) -> int:
        counts = (rows["pair"] + days).value_counts()
        return int(np.minimum(counts, reference_counts.reindex(counts.index, fill_value=0)).sum())

    shifted_days = [
        ((rows["start_utc"] + hours * SECONDS_PER_HOUR) // SECONDS_PER_DAY).astype(np.int64)
        for hours in sorted(range(-8, 14), key=abs)
    ]
    best_days = max([rows["day"], *shifted_days], key=count_matches)
    return best_days.where((rows["pair"] + best_days).isin(reference_keys), rows["day"])
