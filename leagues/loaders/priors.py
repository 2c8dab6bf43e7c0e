"""Reading of a user's preseason priors: each team's expected wins or rating before a season."""

from collections.abc import Mapping

import pandas as pd

from leagues.errors import DataError
from leagues.io import cells, files
from leagues.text import normalize_key

Priors = Mapping[str, Mapping[int, Mapping[str, float]]]
"""Values by kind ("wins" or "rating"), then by season, then by team."""
_SEASON_KEYS = ("season", "year")
_TEAM_KEYS = ("team", "club", "player", "name")
_KIND_KEYS = {"wins": ("wins", "wintotal", "totalwins"), "rating": ("rating",)}
_MAX_WINS = 200


def read_priors(source: files.Source) -> Priors:
    """Read a table with the columns `season`, `team`, and `wins` or `rating`. Each season uses one kind.

    Raises:
        DataError: A column or a value is missing, duplicated or impossible, or a season has only one team.
    """
    sheet = files.open_sheets(source, [*_SEASON_KEYS, *_TEAM_KEYS, *_KIND_KEYS["wins"], "rating"])[0]
    if isinstance(source, pd.DataFrame):
        sheet.name = "The priors"
    sheet.filter_rows(sheet.find_nonempty_rows())
    indices = {kind: sheet.find_column(*keys) for kind, keys in _KIND_KEYS.items()}
    values = {kind: sheet.parse_numbers(index) for kind, index in indices.items() if index is not None}
    if not values or not len(sheet):
        raise DataError(f"{sheet.name}: priors need rows under the columns season, team, and wins or rating.")
    seasons = sheet.parse_column(sheet.require_column(*_SEASON_KEYS), cells.parse_season)
    teams = sheet.parse_column(sheet.require_column(*_TEAM_KEYS), cells.parse_team_name, object)
    table = pd.DataFrame({"season": seasons, "team": teams, **values})
    sheet.check_rows(pd.isna(seasons), "the season is missing")
    sheet.check_rows(teams == "", "the team is missing")
    keyed = table.assign(team=[normalize_key(team) or team for team in teams])
    sheet.check_rows(keyed.duplicated(["season", "team"]), "this team and season are given twice")
    if "wins" in values:
        is_impossible = (values["wins"] < 0) | (values["wins"] > _MAX_WINS)
        sheet.check_rows(is_impossible, "this cannot be a season's wins. Call a column of ratings 'rating'")
    priors: dict[str, dict[int, dict[str, float]]] = {}
    for season, rows in table.groupby("season"):
        kind = rows[list(values)].count().idxmax()
        sheet.check_rows(
            (seasons == season) & table[kind].isna(), f"{kind} is empty. Fill it, or drop the row"
        )
        sheet.check_rows(
            (seasons == season) & (len(rows) < 2), "priors compare teams, and its season has one"
        )
        priors.setdefault(kind, {})[int(season)] = dict(zip(rows["team"], rows[kind], strict=True))
    return priors
