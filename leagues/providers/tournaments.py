"""openfootball's worldcup.json and euro.json: one file for a tournament of national teams."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from leagues.io.sheet import Batch, Document, Options
from leagues.providers import cup_downloads
from leagues.providers.cup_matches import (
    CupMatch,
    Goals,
    build_batch,
    is_placeholder,
    parse_group,
    parse_stage,
)
from leagues.providers.internationals import CONTINENTAL_WEIGHT, WORLD_CUP_WEIGHT
from leagues.providers.provider import Provider
from leagues.providers.readers import convert_schema_errors
from leagues.sports import SOCCER
from leagues.teams import get_team_key
from leagues.text import normalize_text

_TITLE = re.compile(r"(?:FIFA |UEFA )?(?P<name>World Cup|Euro) (?P<year>\d{4})", re.IGNORECASE)
_HOST_NATIONS = {
    "world-cup": {
        **{1930: "Uruguay", 1934: "Italy", 1938: "France", 1950: "Brazil", 1954: "Switzerland"},
        **{1958: "Sweden", 1962: "Chile", 1966: "England", 1970: "Mexico", 1974: "Germany"},
        **{1978: "Argentina", 1982: "Spain", 1986: "Mexico", 1990: "Italy", 1994: "United States"},
        **{1998: "France", 2002: "South Korea|Japan", 2006: "Germany", 2010: "South Africa"},
        **{2014: "Brazil", 2018: "Russia", 2022: "Qatar", 2026: "United States|Mexico|Canada"},
        **{2030: "Spain|Portugal|Morocco", 2034: "Saudi Arabia"},
    },
    "euro": {
        **{1996: "England", 2000: "Netherlands|Belgium", 2004: "Portugal", 2008: "Austria|Switzerland"},
        **{2012: "Poland|Ukraine", 2016: "France", 2024: "Germany", 2032: "Italy|Turkey"},
        2020: "Italy|Denmark|Netherlands|England|Spain|Germany|Russia|Scotland|Hungary",
        2028: "England|Scotland|Wales|Republic of Ireland",
    },
}
"""Where two hosts met in a group, the one named first was at home."""
_CITIES_OF_2026 = {"Mexico": ("Mexico City", "Guadalajara", "Monterrey"), "Canada": ("Toronto", "Vancouver")}
"""The others are in the United States."""
_PRESENT_NAMES = {
    **{"Ireland": "Republic of Ireland", "West Germany": "Germany", "Soviet Union": "Russia"},
    **{"Zaire": "DR Congo", "Serbia and Montenegro": "Serbia"},
}
"""The internationals use each team's present name."""
_LAST_YUGOSLAVIA_YEAR = "1993"


def _match_title(document: object) -> re.Match[str] | None:
    return _TITLE.fullmatch(normalize_text(document.get("name", ""))) if isinstance(document, dict) else None


def _has_layout(file: Document, options: Options) -> bool:
    return _match_title(file.content) is not None


def _read_document(file: Document, options: Options) -> Batch:
    name, document = file
    title = _match_title(document)
    assert title  # `_has_layout` has checked it.
    league = "euro" if title["name"].lower() == "euro" else "world-cup"
    year = int(title["year"])
    if (league, year) == ("euro", 2021):  # It was postponed, and kept its name.
        year = 2020
    matches = []
    with convert_schema_errors(name, "openfootball"):
        entries = list(document.get("matches", []))
        for round_ in document.get("rounds", []):
            entries += [{"round": round_["name"], **match} for match in round_["matches"]]
        for row, entry in enumerate(entries, start=1):
            match = _parse_match(row, entry)
            if not any(is_placeholder(team) for team in (match.home, match.away)):
                matches.append(_assign_venue(match, league, year, str(entry.get("ground") or "")))
    batch = build_batch(name, league, year, matches, options)
    weight = CONTINENTAL_WEIGHT if league == "euro" else WORLD_CUP_WEIGHT
    batch.columns["importance"] = np.full(len(matches), weight)
    return batch


def _parse_match(row: int, entry: dict[str, Any]) -> CupMatch:
    score = entry.get("score") or {}
    if not isinstance(score, dict):
        score = {"ft": score}
    heading = str(entry.get("round") or "")
    group = parse_group(str(entry.get("group") or ""))
    in_group = bool(group) or heading.lower().startswith("matchday")
    return CupMatch(
        row=row,
        date=entry["date"],
        time=entry.get("time") or "",
        home=_parse_team(entry["team1"], entry["date"]),
        away=_parse_team(entry["team2"], entry["date"]),
        heading=heading,
        stage="group" if in_group else parse_stage(heading),
        group=group,
        status=entry.get("status") or "",
        full_time=_parse_goals(score.get("ft")),
        after_extra_time=_parse_goals(score.get("et")),
        shootout=_parse_goals(score.get("p")),
    )


def _parse_team(team: dict[str, str] | str | None, date: str) -> str:
    name = normalize_text(team["name"] if isinstance(team, dict) else team or "")
    if name == "Yugoslavia" and date > _LAST_YUGOSLAVIA_YEAR:
        return "Serbia"
    return _PRESENT_NAMES.get(name, name)


def _parse_goals(pair: list[int] | None) -> Goals | None:
    if not pair:
        return None
    home, away = pair
    if not isinstance(home, int) or not isinstance(away, int):
        raise TypeError(f"{pair} is no score")
    return home, away


def _assign_venue(match: CupMatch, league: str, year: int, venue: str) -> CupMatch:
    """Return `match` with a host nation as its home team, or else with a neutral venue."""
    for host in _list_host_nations(match.stage, league, year, venue):
        if get_team_key(host, SOCCER) == get_team_key(match.home, SOCCER):
            return match
        if get_team_key(host, SOCCER) == get_team_key(match.away, SOCCER):
            scores = {name: getattr(match, name) for name in ("full_time", "after_extra_time", "shootout")}
            swapped = {name: goals[::-1] for name, goals in scores.items() if goals}
            return replace(match, home=match.away, away=match.home, **swapped)
    return replace(match, neutral=True)


def _list_host_nations(stage: str, league: str, year: int, venue: str) -> list[str]:
    """Return the teams that would be in their own country at this `stage` and `venue`."""
    hosts = _HOST_NATIONS[league].get(year, "").split("|")
    if year == 2026 and venue:
        for country, cities in _CITIES_OF_2026.items():
            if any(city in venue for city in cities):
                return [country]
        return ["United States"]
    # Hosts play their groups at home. In 2002 each stayed in its own half of the draw, too.
    if len(hosts) == 1 or stage == "group" or year == 2002:
        return hosts
    if year == 2020 and stage != "quarter_final":  # England's other rounds were at Wembley.
        return ["England"]
    return []


PROVIDER = Provider(
    name="openfootball-tournaments",
    credit="openfootball",
    takes=Document,
    recognises=_has_layout,
    read=_read_document,
    terms="CC0",
    downloads=cup_downloads.TOURNAMENTS,
)
