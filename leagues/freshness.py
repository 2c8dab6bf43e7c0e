"""Whether a downloaded league has the results that were due by a day."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from leagues.calendar import get_current_season, get_season_of_day
from leagues.catalog import League, find_league
from leagues.errors import Remedy, StaleDataError
from leagues.io.dates import parse_day
from leagues.read_log import logger
from leagues.schema.metadata import get_metadata, with_metadata
from leagues.text import format_count

_SCHEDULE_COLUMNS = ["league", "season", "date", "home", "away", "status", "playoff"]
_MATCHDAY_RADIUS = pd.Timedelta(days=2)
_SEASON_PERIOD = pd.Timedelta(weeks=52)
_CALENDAR_TOLERANCE = pd.Timedelta(days=7)
"""How far a season's dates may differ from those of the season before."""


def get_today() -> pd.Timestamp:
    """Return the latest day by which results can be due."""
    return parse_day("today")


def record_downloads(
    matches: pd.DataFrame,
    remedies: Mapping[str, Sequence[Remedy]],
    seasons: Collection[int],
    allow_stale: bool,
) -> pd.DataFrame:
    """Return `matches` with the metadata that `check_freshness` needs about a download.

    Args:
        matches: The assembled match table.
        remedies: For each downloaded league, how to enable the providers that were not used.
        seasons: The requested seasons. Empty means the history up to today.
        allow_stale: Whether the caller accepts outdated results.
    """
    last_dates = matches.groupby("league")["date"].max()
    downloads = {
        league: {
            "remedies": [list(remedy) for remedy in league_remedies],
            "last_date": f"{last_dates[league]:%Y-%m-%d}",
            "last_requested_season": int(max(seasons)) if seasons else None,
        }
        for league, league_remedies in remedies.items()
        if league in last_dates
    }
    return with_metadata(matches, downloads=downloads, allow_stale=allow_stale)


def check_freshness(
    matches: pd.DataFrame,
    as_of: str | dt.date | None = None,
    *,
    allow_stale: bool = False,
    league: str | None = None,
    season: int | None = None,
) -> None:
    """Check that no downloaded league lacks more than one round of results before `as_of`.

    Args:
        matches: A match table. Leagues that were read from files are never checked.
        as_of: The day of the forecast. The default is today, which is also the upper bound.
        allow_stale: Skip the check, as does a table that was loaded with `allow_stale=True`.
        league: Check only this league.
        season: Check this season. The default is the latest that had started by `as_of`.

    Raises:
        StaleDataError: Results are missing. The message says how to get current data.
    """
    metadata = get_metadata(matches)
    if allow_stale or metadata.allow_stale:
        return
    day = _get_due_day(as_of)
    for name, download in metadata.downloads.items():
        entry = find_league(name)
        if entry is None or (league is not None and find_league(league) is not entry):
            continue
        rows = matches.loc[matches["league"] == name, _SCHEDULE_COLUMNS]
        started = rows[rows["date"] < day] if season is None else rows[rows["season"] == season]
        if started.empty:
            continue
        season_rows = rows[rows["season"] == started["season"].max()]
        cause = _describe_overdue_fixtures(season_rows, day)
        last_requested = download["last_requested_season"]
        covers_day = last_requested is None or last_requested >= get_season_of_day(day)
        is_unfiltered = rows["date"].max() >= pd.Timestamp(download["last_date"])
        if cause is None and season is None and covers_day and is_unfiltered:
            cause = _describe_unlisted_fixtures(entry, rows, day)
        if cause:
            remedies = [Remedy(*fields) for fields in download["remedies"]]
            raise StaleDataError(f"{name} is out of date on {day:%Y-%m-%d}: {cause}.", remedies)


def report_missing_results(
    matches: pd.DataFrame, league_names: Collection[str], as_of: str | dt.date | None = None
) -> None:
    """Log how many results each season of the leagues in `league_names` lacks on `as_of`, or today."""
    day = _get_due_day(as_of)
    rows = matches.loc[matches["league"].isin(league_names), _SCHEDULE_COLUMNS]
    overdue = find_overdue_fixtures(rows, day).groupby(["league", "season"])["date"]
    # Providers take a day or two to publish a result.
    missing_counts = overdue.size()[overdue.min() < get_today() - _MATCHDAY_RADIUS]
    round_robins = [name for name in league_names if (entry := find_league(name)) and entry.round_robin]
    running_season = (day - pd.DateOffset(months=8)).year  # Every season is over by September.
    finished = rows[rows["league"].isin(round_robins) & (rows["season"] < running_season)]
    for key, season_rows in finished.groupby(["league", "season"]):
        if unlisted_count := _count_unlisted_pairs(season_rows):
            missing_counts.loc[key] = missing_counts.get(key, 0) + unlisted_count
    newest_first = missing_counts.sort_index(level="season", ascending=False)
    entries = [f"{name} {season} lacks {count:,}" for (name, season), count in newest_first.items()]
    if entries:
        logger.warning("Results are missing: %s.", "; ".join(entries))


def find_overdue_fixtures(rows: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """Return the `rows` that were scheduled before `day` and have no result."""
    return rows[(rows["status"] == "scheduled") & (rows["date"] < day)]


def _get_due_day(as_of: str | dt.date | None) -> pd.Timestamp:
    return get_today() if as_of is None else min(parse_day(as_of, "day"), get_today())


def _count_round_matches(season_rows: pd.DataFrame) -> int:
    return len({*season_rows["home"], *season_rows["away"]}) // 2


def _count_unlisted_pairs(season_rows: pd.DataFrame) -> int:
    """Count the ordered pairs of teams that a double round robin needs and `season_rows` lacks."""
    pairs = season_rows.loc[~season_rows["playoff"], ["home", "away"]].drop_duplicates()
    team_count = len({*pairs["home"], *pairs["away"]})
    return team_count * (team_count - 1) - len(pairs)


def _describe_overdue_fixtures(season_rows: pd.DataFrame, day: pd.Timestamp) -> str | None:
    """Describe the listed fixtures without a result, or return None if they are at most one round."""
    overdue = find_overdue_fixtures(season_rows, day)["date"]
    played = season_rows["date"][(season_rows["status"] == "played") & (season_rows["date"] < day)]
    result_days = pd.DatetimeIndex(played.unique()).sort_values()
    # Providers often leave a postponed fixture on its old date, among the results of its matchday.
    has_nearby_result = result_days.get_indexer(overdue, method="nearest", tolerance=_MATCHDAY_RADIUS) >= 0
    is_postponed = has_nearby_result & (overdue <= result_days.max())
    if (~is_postponed).sum() <= _count_round_matches(season_rows):
        return None
    return f"{format_count(len(overdue), 'result is', 'results are')} missing since {overdue.min():%Y-%m-%d}"


def _describe_unlisted_fixtures(league: League, rows: pd.DataFrame, day: pd.Timestamp) -> str | None:
    """Describe the matches that the previous year's calendar implies after the last listed one, if any."""
    if league.national:  # Tournaments are not annual.
        return None
    last_date = rows["date"].max()
    last_season = int(rows["season"].max())
    season_rows = rows[rows["season"] == last_season]
    round_size = _count_round_matches(season_rows)
    expected_dates = rows["date"] + _SEASON_PERIOD
    is_due = expected_dates.between(last_date + _CALENDAR_TOLERANCE, day - _CALENDAR_TOLERANCE)
    if (is_due & (rows["season"] == last_season)).sum() > round_size:
        return f"the season {last_season + 1} is missing"
    is_running = league.round_robin and last_season >= get_current_season()
    if is_running and min(is_due.sum(), _count_unlisted_pairs(season_rows)) > round_size:
        return f"its results end on {last_date:%Y-%m-%d}"
    return None
