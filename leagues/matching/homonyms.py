"""Homonym disambiguation: a women's or youth team that has the name of the men's team gets a suffix."""

import re

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray
from leagues.catalog import find_league
from leagues.io.sheet import to_categorical
from leagues.read_log import ReadLog
from leagues.schema.columns import SIDES
from leagues.sports import Sport
from leagues.teams import tokenize_name
from leagues.text import normalize_key

_WOMEN = re.compile(
    r"wom[ae]n|ladies|female|girls|frauen|\bdamen|\bdames\b|femm?[ie]ni[nl]|vrouwen|kvinde|kvinner|damallsv"
    r"|toppserien|\b(?:f|w|n?wsl\d?|fawsl|swpl|uwcl|wnba|wnbl|pwhl|aflw|nrlw|ncaaw|wbbl)\b"
)
_YOUTH = re.compile(r"\b(?:u|under) ?(1\d|2[0-3])\b|\b(youth|reserves?|primavera|academy|premier league 2)\b")
_AMBIGUOUS_COMPETITION = re.compile(
    r"cup|trophy|shield|pokal|copa|coppa|coupe|champions league|friendl|play ?off|qualif|open|mixed|group"
)
"""Such a competition may be the women's, although its name does not say so."""
_GENDER_HEADERS = ("gender", "sex", "competitiongender")
_MIN_CONFLICT_COUNT = 3
_MIN_CONFLICT_FRACTION = 0.25


def disambiguate_homonyms(table: pd.DataFrame, sport: Sport, notes: ReadLog) -> None:
    """Rename, in place, the teams of `table` that share a name with a team of another category."""
    headers = [x for x in table if x in ("league", "competition") or normalize_key(str(x)) in _GENDER_HEADERS]
    labels = [table[x].array for x in headers if isinstance(table[x].dtype, pd.CategoricalDtype)]
    labels = [column for column in labels if any(map(_parse_category, column.categories))]
    if labels and not _has_individual_players(table, sport):
        _split_by_label(table, labels, notes)
    if sport.is_known and not sport.one_league and len(table["league"].cat.categories) > 1:
        _split_by_schedule(table, notes)


def _split_by_label(table: pd.DataFrame, labels: list[pd.Categorical], notes: ReadLog) -> None:
    """Split the teams by the category in each row's first informative label, such as its league."""
    categories = np.full(len(table), "", object)
    for column in labels:
        parsed = np.array([*map(_parse_category, column.categories), ""], object)[column.codes]
        categories = np.where(categories == "", parsed, categories)
    is_ambiguous = [
        bool(_AMBIGUOUS_COMPETITION.search(" ".join(tokenize_name(x)))) for x in labels[0].categories
    ]
    is_informative = (categories != "") | ~np.array([*is_ambiguous, True])[labels[0].codes]
    # A source that names no league at all, such as a file of odds, may list the women's matches.
    is_unlabelled = (labels[0].codes < 0) & table["_source"].isin(table["_source"][is_informative]).to_numpy()
    used_codes = _get_team_codes(table, (is_informative | is_unlabelled) & (categories == ""))
    for category in sorted(set(categories) - {""}, key=lambda category: (category != "women", category)):
        codes = _get_team_codes(table, categories == category)
        _add_suffix(table, categories == category, codes & used_codes, category, notes)
        used_codes |= codes


def _split_by_schedule(table: pd.DataFrame, notes: ReadLog) -> None:
    """Split a name that one source often has in two leagues within a day, against different opponents."""
    leagues = table["league"].array
    sources = pd.DataFrame({"source": table["_source"].to_numpy(), "league": leagues.codes})
    source_per_league = sources.drop_duplicates().query("league >= 0")["source"]
    is_multi_league = sources["source"].isin(source_per_league[source_per_league.duplicated()]).to_numpy()
    row_mask = (
        is_multi_league & (leagues.codes >= 0) & table["status"].isin(["played", "scheduled"]).to_numpy()
    )
    if not row_mask.any():
        return
    home, away = (table[side].array.codes for side in SIDES)
    home_rows = sources.assign(team=home, opponent=away, date=table["date"].to_numpy())[row_mask]
    sides = pd.concat([home_rows, home_rows.rename(columns={"team": "opponent", "opponent": "team"})])
    sides = sides.sort_values(["source", "team", "date"], ignore_index=True)
    previous = sides.shift()
    is_conflict = (
        (sides[["source", "team"]] == previous[["source", "team"]]).all(axis=1)
        & (sides[["league", "opponent"]] != previous[["league", "opponent"]]).all(axis=1)
        & (sides["date"] - previous["date"] <= pd.Timedelta(days=1))
    )
    # A league of the catalog keeps its names, and otherwise the one that the sources name first.
    in_catalog = np.array([find_league(name) is not None for name in leagues.categories])
    later, earlier = (
        sides["league"][is_conflict].to_numpy(),
        previous["league"][is_conflict].to_numpy(np.int64),
    )
    later_keeps_name = np.where(in_catalog[later] == in_catalog[earlier], later < earlier, in_catalog[later])
    renamed_leagues = np.where(later_keeps_name, earlier, later)
    counts = pd.DataFrame({"team": sides["team"][is_conflict], "league": renamed_leagues}).value_counts()
    match_counts = sides.value_counts(["team", "league"]).reindex(counts.index)
    is_frequent = (counts >= _MIN_CONFLICT_COUNT) & (counts >= _MIN_CONFLICT_FRACTION * match_counts)
    for league, teams in counts.index[is_frequent].to_frame(index=False).groupby("league")["team"]:
        _add_suffix(table, leagues.codes == league, set(teams), leagues.categories[league], notes)


def _get_team_codes(table: pd.DataFrame, row_mask: BoolArray) -> set[int]:
    return {*table["home"].array.codes[row_mask].tolist(), *table["away"].array.codes[row_mask].tolist()}


def _add_suffix(
    table: pd.DataFrame, row_mask: BoolArray, teams: set[int], suffix: str, notes: ReadLog
) -> None:
    """Append `suffix` to the names of `teams` in the rows `row_mask`. Other teams keep their codes."""
    names = table["home"].cat.categories.tolist()
    new_codes = np.arange(len(names))
    for team in sorted(teams):
        new_codes[team] = len(names)
        names.append(f"{names[team]} ({suffix})")
        notes.add("teams separated from another of the same name", names[-1])
    for side in SIDES:
        codes = table[side].array.codes
        table[side] = to_categorical(np.where(row_mask, new_codes[codes], codes), names)


def _parse_category(label: str) -> str:
    """Return the team category in `label`, such as "women" or "U21", or "" for the men's first team."""
    text = " ".join(tokenize_name(str(label)))
    words = ["women"] if _WOMEN.search(re.sub(r"\b(?:group|pool|girone|serie) [fw]\b", "", text)) else []
    if youth := _YOUTH.search(text):
        words.append(f"U{youth[1]}" if youth[1] else "youth")
    return " ".join(words)


def _has_individual_players(table: pd.DataFrame, sport: Sport) -> bool:
    """Return whether most games have a winner but no score. A woman who enters open events is one player."""
    return not sport.is_known and bool((table.filter(["result_only", "winner_first"]).mean() > 0.5).any())
