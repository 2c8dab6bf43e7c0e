"""Infer the sport of a file from its headers and its first day, so that later rows cannot change it."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from leagues import teams
from leagues.catalog import find_league
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import DataError
from leagues.io import cells
from leagues.io.sheet import Sheet
from leagues.read_log import ReadLog
from leagues.schema.columns import SIDES
from leagues.sports import GENERIC, NFL, NHL, SOCCER, SPORTS, Sport
from leagues.text import normalize_key
from leagues.user_files.annotations import MAX_TEAM_COUNT

_SPORT_NAMES = {"icehockey": NHL, "americanfootball": NFL, "associationfootball": SOCCER, **SPORTS}
_SOCCER_HEADERS = ("hgoal", "matchreport", "scorefulltimehome", "fulltimehome", "ft")
_CLUB = re.compile(r"\b(A?FC|CF)\b")
_LARGE_SAMPLE = 12
"""A count of names or of scores that is evidence by itself."""


def infer_sport(sheet: Sheet, indices: dict[str, int], columns: Mapping[str, Any], log: ReadLog) -> Sport:
    """Return the sport of `sheet`. If the whole file suggests another than its first day, add a note.

    Args:
        sheet: The file's cells.
        indices: The column index of each field.
        columns: The parsed `date`, `home` and `away`.
        log: Receives the note.
    """
    if "sport" in indices:
        named_sports = {
            _SPORT_NAMES.get(key, key)
            for key in map(normalize_key, sheet.parse_labels(indices["sport"]).categories)
        }
        if len(named_sports) > 1:
            raise DataError(
                f"{sheet.name}: the column 'sport' names several sports. Keep one sport to a file."
            )
        if named_sports and isinstance(sport := named_sports.pop(), Sport):
            return sport
    if sheet.has("fthg") or sheet.has("ftr"):
        return SOCCER
    if not len(sheet):
        return GENERIC
    is_first_day = columns["date"] == columns["date"].min()
    first_names = {name for side in SIDES for name in columns[side][is_first_day].dropna().unique()}
    sport = _infer_from_rows(sheet.select_rows(is_first_day), indices, list(first_names))
    if max(len(columns[side].categories) for side in SIDES) <= MAX_TEAM_COUNT:
        all_names = {name for side in SIDES for name in columns[side].categories}
        overall_sport = _infer_from_rows(sheet, indices, list(all_names))
        if overall_sport is not sport:
            cause = f"read as {sport.name} from the first day"
            fix = f"if the file is {overall_sport.name}, as its later rows suggest, add "
            log.add(Diagnostic(cause, " (", fix, Argument("sport", overall_sport.name), ")"), sheet.name)
    return sport


def _infer_from_rows(sheet: Sheet, indices: dict[str, int], names: list[str]) -> Sport:
    if "league" in indices:
        leagues = set(map(normalize_key, sheet.parse_labels(indices["league"]).categories))
        for sport in SPORTS.values():
            if sport.one_league and leagues == {sport.name}:
                return sport
    if len(names) > MAX_TEAM_COUNT:
        return GENERIC
    by_full_names = teams.infer_sport_from_names(names)
    if by_full_names.is_known:
        return by_full_names
    scores = _sample_scores(sheet, indices)
    candidates = [
        sport
        for sport in SPORTS.values()
        if sport.is_known
        and _are_plausible_scores(sport, scores)
        and _is_suggested(sport, names, sheet, indices, bool(scores))
    ]
    if len(candidates) > 1 and any(scores):  # Leagues share codes, as the NFL and the NHL share PIT and CHI.
        candidates = [sport for sport in candidates if 0.4 < np.mean(scores) / sport.usual_score < 2]
    return candidates[0] if len(candidates) == 1 else GENERIC


def _is_suggested(
    sport: Sport, names: list[str], sheet: Sheet, indices: dict[str, int], has_scores: bool
) -> bool:
    """Return whether the team `names`, leagues or headers point to `sport`.

    Sports share team codes and nicknames, so it takes many of them, or scores that can be checked.
    """
    listed_count = sum(teams.is_listed(name, sport) for name in names)
    if sport.one_league:
        return listed_count >= max(2 if has_scores else _LARGE_SAMPLE, 0.9 * len(names))
    club_count = sum(bool(_CLUB.search(name)) for name in names)
    if listed_count >= max(2, 0.4 * len(names)) or club_count >= max(2, len(names) / 2):
        return True
    for field in indices.keys() & {"league", "competition"}:
        leagues = [find_league(name) for name in set(sheet.sample(indices[field]))]
        if listed_count and leagues and all(league and league.sport == sport.name for league in leagues):
            return True
    return sheet.find_column(*_SOCCER_HEADERS) is not None


def _sample_scores(sheet: Sheet, indices: dict[str, int]) -> list[float]:
    scores: list[float] = []
    for field in indices.keys() & {"home_score", "away_score"}:
        scores += map(cells.parse_number_or_nan, sheet.sample(indices[field]))
    for field in indices.keys() & {"score", "result"}:
        for text in filter(cells.contains_score, sheet.sample(indices[field])):
            scores += map(cells.parse_number_or_nan, re.findall(r"½|\d+(?:\.\d+)?", text)[:2])
    return [score for score in scores if not np.isnan(score)]


def _are_plausible_scores(sport: Sport, scores: list[float]) -> bool:
    """Return whether `scores` fit `sport`. Soccer clubs also field teams in handball and in video games."""
    if not scores:
        return True
    if not all(score.is_integer() for score in scores) or (len(scores) >= _LARGE_SAMPLE and max(scores) <= 1):
        return False
    # The mean of a single day's scores may lie two standard errors outside the typical range.
    tolerance = 2 * np.sqrt(sport.usual_score / len(scores))
    return bool(0.4 * sport.usual_score - tolerance < np.mean(scores) < 2 * sport.usual_score + tolerance)
