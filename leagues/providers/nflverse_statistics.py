"""nflverse's weekly team statistics: a row for each team and game, with neither an id nor a date."""

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray
from leagues.download.plans import DownloadTask, Fetcher, History, Request, fetch_statistics, plan_statistics
from leagues.errors import NotMatchesError
from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers.provider import Provider
from leagues.providers.readers import drop_filler_rows, has_columns
from leagues.sports import NFL
from leagues.text import normalize_text

_BASE_URL = "https://github.com/nflverse/nflverse-data/releases/download/stats_team"
_HISTORY = History(first_season=1999, warm_up_season_count=100, default_season_count=100)
"""Every season, as with the results, so that a game's forecast does not depend on the requested seasons."""
_EARLIEST_FINAL_WEEK = 21
_SUMMED_COLUMNS = {
    "epa": ("passingepa", "rushingepa"),
    "passing_epa": ("passingepa",),
    "rushing_epa": ("rushingepa",),
    "plays": ("attempts", "sackssuffered", "carries"),
    "dropbacks": ("attempts", "sackssuffered"),
    "first_downs": ("passingfirstdowns", "rushingfirstdowns"),
    "turnovers": ("passinginterceptions", "sackfumbleslost", "rushingfumbleslost", "receivingfumbleslost"),
    "cpoe": ("passingcpoe",),
}
"""Each statistic, and the columns whose sum it is."""


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    if sheet.has("playerid") or not sheet.has("week", "opponentteam"):
        raise NotMatchesError(f"{sheet.name}: these are not teams' games. Use stats_team_week_<year>.csv.")
    drop_filler_rows(sheet, None, ("team", "opponentteam"), options)
    columns = {
        "season": sheet.parse_column("season", cells.parse_season),
        "round": sheet.parse_labels("week", parse_week),
        "team": sheet.parse_labels("team", cells.parse_team_name),
        "opponent": sheet.parse_labels("opponentteam", cells.parse_team_name),
    }

    def read_column(key: str) -> FloatArray:
        return sheet.parse_numbers(sheet.find_column(key))

    for name, keys in _SUMMED_COLUMNS.items():
        columns[name] = sum(map(read_column, keys))
    # The publisher has written the yards lost to sacks with either sign.
    columns["yards"] = (
        read_column("passingyards") + read_column("rushingyards") - abs(read_column("sackyardslost"))
    )
    return Batch(sheet.name, sheet.rows, NFL, columns, has_team_statistics=True)


def parse_week(text: str) -> str:
    """Return the week in `text`, as the column `round` holds it."""
    return normalize_text(text).removesuffix(".0")


def plan_team_statistics(request: Request) -> DownloadTask:
    """Return the task that downloads the statistics of the games of `request`."""
    return plan_statistics("the NFL's team statistics", _HISTORY.list_seasons(request), _fetch_season)


def _fetch_season(season: int, cache: Fetcher) -> list[Batch]:
    return [
        fetch_statistics(f"{_BASE_URL}/stats_team_week_{season}.csv", season, "epa", cache, _has_final).batch
    ]


def _has_final(batch: Batch) -> bool:
    """Return whether the last week is a single game, the Super Bowl, and every game has both teams' rows."""
    columns = {name: np.asarray(batch.columns[name]) for name in ("round", "team", "opponent")}
    weeks = pd.to_numeric(columns["round"], errors="coerce")
    if not len(weeks) or weeks.max() < _EARLIEST_FINAL_WEEK or (weeks == weeks.max()).sum() != 2:
        return False
    return set(zip(weeks, columns["team"], strict=True)) == set(zip(weeks, columns["opponent"], strict=True))


PROVIDER = Provider(
    name="nflverse-statistics",
    credit="nflverse",
    takes=Sheet,
    recognises=has_columns("season", "team", "passingepa", "rushingepa"),
    read=_read_sheet,
    terms="CC BY 4.0",
    titles=("opponentteam", "passingepa", "rushingepa"),
)
