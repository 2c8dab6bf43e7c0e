"""openfootball's football.json: one file for a league's season."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from leagues.catalog import League, find_league, normalize_league_name
from leagues.download.plans import Downloads, History, season_files
from leagues.io.sheet import Batch, Document, Options, SourcePriority
from leagues.providers.cup_matches import is_placeholder
from leagues.providers.provider import Provider
from leagues.providers.readers import (
    MATCH_FIELDS,
    build_sheet,
    convert_schema_errors,
    format_season,
    get_field,
    has_fields,
    read_matches,
)
from leagues.sports import SOCCER

_BASE_URL = "https://raw.githubusercontent.com/openfootball/football.json/master"
_HISTORY = History(first_season=2010, warm_up_season_count=5, default_season_count=100)
_TITLE = re.compile(r"(.*?)\s*(?:(\d{4})(?:[/-]\d{2,4})?)?")
_ROUND = re.compile(
    r"matchday (\d+)|(\d+)\. (?:round|spieltag)|(?:round|jornada|giornata) (\d+)", re.IGNORECASE
)
_KNOCKOUT = re.compile(r"final|play-?(?:off|out)|round of|aufstieg|promotion", re.IGNORECASE)
_MAX_KNOCKOUT_ROUND = 10


def _has_layout(file: Document, options: Options) -> bool:
    matches = get_field(file.content, "matches")
    return (matches == [] or has_fields(matches, "team1")) and "name" in file.content


def _read_document(file: Document, options: Options) -> Batch:
    name, document = file
    with convert_schema_errors(name, "openfootball"):
        rounds = _parse_rounds(document["matches"])
        records = [(*_parse_match(x), *round_) for x, round_ in zip(document["matches"], rounds, strict=True)]
    sheet = build_sheet(name, (*MATCH_FIELDS, "round", "playoff"), records)
    sheet.filter_rows(
        np.array([not any(map(is_placeholder, map(str, record[2:4]))) for record in records], bool)
    )
    batch = read_matches(sheet, SOCCER, Options(notes=options.notes), "openfootball")
    title = _TITLE.fullmatch(" ".join(str(document["name"]).split()))
    assert title  # The pattern matches any line.
    batch.columns["league"] = normalize_league_name(title[1]) or SOCCER.name
    if title[2]:
        batch.columns["season"] = np.full(len(sheet), float(title[2]))
    _correct_years(batch, options)
    return replace(batch, priority=SourcePriority.VOLUNTEERED, renames_teams=True)


def _parse_match(match: dict[str, Any]) -> tuple[object, ...]:
    score = match.get("score") or {}
    home, away = (score.get("ft") if isinstance(score, dict) else score) or ("", "")
    teams = (
        team["name"] if isinstance(team, dict) else team or "" for team in (match["team1"], match["team2"])
    )
    return match["date"], match.get("time") or "", *teams, home, away, match.get("status") or ""


def _parse_rounds(matches: list[dict[str, Any]]) -> list[tuple[str, bool]]:
    """Return each match's round, and whether it is a play-off. The rounds after a league splits are not."""
    parts = [_split_round(match) for match in matches]
    last_regular = max((number for stage, _, number in parts if number and not stage), default=0)
    restarting_stages = {stage for stage, _, number in parts if stage and number == 1}
    rounds = []
    for stage, text, number in parts:
        is_matchday = number > _MAX_KNOCKOUT_ROUND or (number > 0 and "round" not in text.lower())
        is_playoff = not is_matchday and bool(_KNOCKOUT.search(f"{stage} {text}"))
        if is_playoff or not number:
            label = f"{stage}, {text}" if stage and text else text
        else:
            label = str(last_regular + number if stage in restarting_stages else number)
        rounds.append((label, is_playoff))
    return rounds


def _split_round(match: dict[str, Any]) -> tuple[str, str, int]:
    """Return the stage, the round and its number or 0. Some files write "Stage, Round" in one field."""
    stage, _, text = str(match.get("round") or "").rpartition(", ")
    return str(match.get("stage") or stage), text, _parse_round_number(text)


@lru_cache(maxsize=1024)
def _parse_round_number(text: str) -> int:
    numbered = _ROUND.search(text)
    return int(next(filter(None, numbered.groups()))) if numbered else 0


def _correct_years(batch: Batch, options: Options) -> None:
    """Add a year to late rounds that are dated near the season's start, since they would leak the future."""
    rounds = pd.to_numeric(np.asarray(batch.columns["round"]), errors="coerce")
    dates = batch.columns["date"]
    if not (rounds == 1).any():
        return
    first_date = dates[rounds == 1].min()
    next_year = (pd.DatetimeIndex(dates) + pd.DateOffset(years=1)).to_numpy()
    is_late = rounds > _MAX_KNOCKOUT_ROUND
    if find_league(batch.columns["league"]):  # A cup's play-offs may come before its first round.
        is_late |= batch.columns["playoff"]
    # A season that ran for over a year, as in 2020, has misdated matches among its first rounds.
    in_first_weeks = dates < first_date + np.timedelta64(30, "D")
    fits_season_end = next_year < dates.max() + np.timedelta64(45, "D")
    is_misdated = is_late & ((dates < first_date) | (in_first_weeks & fits_season_end))
    dates[is_misdated] = next_year[is_misdated]
    options.notes.add_rows("dates moved a year on, to fit their round", batch.name, batch.rows[is_misdated])


def _has_league(league: League) -> bool:
    return bool(league.openfootball)


def _build_url(league: League, season: int) -> str:
    return f"{_BASE_URL}/{format_season(season)}/{league.openfootball}.json"


PROVIDER = Provider(
    name="openfootball",
    credit="openfootball",
    takes=Document,
    recognises=_has_layout,
    read=_read_document,
    terms="CC0",
    downloads=Downloads(
        covers=_has_league,
        plan=lambda request: season_files(request, _HISTORY, _has_league, _build_url),
        history=_HISTORY,
    ),
)
