"""Team identity, by the packaged tables of names or by letter case, and never by string similarity.

Identities that the matches themselves imply are resolved in `leagues.matching.team_names`.
"""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from leagues.catalog import read_data_lines
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import DataError, UserError, format_suggestion
from leagues.io.delimited import split_line
from leagues.io.files import decode_text, read_bytes
from leagues.read_log import ReadLog
from leagues.sports import GENERIC, SPORTS, Sport
from leagues.text import normalize_key, normalize_text

Aliases = Mapping[str, str] | str | os.PathLike[str]

_LEGAL_FORM = re.compile(
    r"[ars]?fc|a[cdjs]|c[adfs]|ec|fk|gd|if|kv|r?cd|rc|s[cdekmv]|ss[cdv]?|ts[gv]|u[cds]|vf[blr]|spvgg|sad"
    r"|calcio|club|clube|de|futbol|1|0\d|[4-9]\d|1[89]\d\d"
)
"""The words of a club's registered name that are commonly omitted: its legal form and founding year."""


class _ListedName(NamedTuple):
    """A team's canonical name, and one of its spellings as the table of names writes it."""

    standard: str
    spelling: str


@cache
def _load_team_names(sport: str) -> dict[str, _ListedName]:
    """Return the teams of `sport`, by `normalize_key` of each of their spellings."""
    rows = csv.reader(read_data_lines(f"teams_{sport}.csv"))
    return {
        normalize_key(spelling): _ListedName(row[0], spelling) for row in rows for spelling in reversed(row)
    }


@lru_cache(maxsize=2**16)
def _find_listed_name(name: str, sport_name: str) -> _ListedName | None:
    table = _load_team_names(sport_name)
    if not table:
        return None
    if listed := table.get(normalize_key(name)):
        return listed
    # openfootball appends FC to the full names of some seasons.
    listed = table.get(normalize_key(name[:-3])) if name.upper().endswith(" FC") else None
    return _ListedName(listed.standard, name) if listed and " " in listed.spelling else None


def _get_sport_name(sport: Sport | str) -> str:
    return sport if isinstance(sport, str) else sport.name


@lru_cache(maxsize=2**16)
def get_team_key(name: str, sport: Sport | str) -> str:
    """Return the identity key that all spellings of the team `name` share in `sport`."""
    listed = _find_listed_name(name, _get_sport_name(sport))
    return (listed.standard if listed else name).casefold()


def is_listed(name: str, sport: Sport | str) -> bool:
    """Return whether the table of teams of `sport` has `name`."""
    return _find_listed_name(name, _get_sport_name(sport)) is not None


def tokenize_name(name: str) -> list[str]:
    """Split `name` into words without case, accents or punctuation."""
    words = (normalize_key(word) for word in re.split(r"[\s/_-]+", name))
    return [word for word in words if word]


def strip_legal_form(name: str) -> str:
    """Return the tokens of a club's `name` without the likes of FC, Calcio and 1909."""
    words = tokenize_name(name)
    return " ".join([word for word in words if not _LEGAL_FORM.fullmatch(word)] or words)


def build_alias_map(aliases: Mapping[str, str], sport: Sport | str) -> dict[str, str]:
    """Convert the user's `aliases` to a mapping between team keys."""
    return {get_team_key(alias, sport): get_team_key(name, sport) for alias, name in aliases.items()}


def infer_sport_from_names(names: Sequence[str]) -> Sport:
    """Return the single-league sport whose teams nearly all `names` spell in full, or else `generic`."""
    for sport in SPORTS.values():
        if sport.one_league and 2 <= len(names) <= 100:
            known = [listed.spelling for name in names if (listed := _find_listed_name(name, sport.name))]
            full_names = [name for name in known if " " in name and len(name) > 10]
            if len(known) >= 0.9 * len(names) and len(full_names) > 0.8 * len(known):
                return sport
    return GENERIC


def read_aliases(aliases: Aliases | None) -> dict[str, str]:
    """Return the team name of each casefolded alias. A file has a line per team: its name, then its aliases.

    Raises:
        DataError: The file is unreadable, or gives one alias to two teams.
    """
    if aliases is None or isinstance(aliases, Mapping):
        return {
            normalize_text(alias).casefold(): normalize_text(name) for alias, name in (aliases or {}).items()
        }
    lines = decode_text(str(aliases), read_bytes(Path(aliases))).splitlines()
    separator = max(",;\t", key=lambda mark: sum(mark in line for line in lines))
    names: dict[str, str] = {}
    for number, line in enumerate(lines, start=1):
        row = [name for name in map(normalize_text, split_line(line, separator)) if name]
        for alias in row[1:]:
            if names.setdefault(alias.casefold(), row[0]) != row[0]:
                raise DataError(
                    f"{aliases}, row {number}: {alias!r} is already a name of {names[alias.casefold()]!r}."
                )
    return names


def canonicalize_names(
    names: Sequence[str],
    from_provider: Sequence[bool],
    sport: Sport,
    aliases: Mapping[str, str],
    log: ReadLog,
) -> list[str]:
    """Return the canonical name of each of `names`, so that each team has one spelling.

    Args:
        names: The distinct spellings.
        from_provider: Whether each spelling comes from a provider, and so takes the listed name.
        sport: The sport whose table of names applies.
        aliases: The user's mapping from casefolded spellings to names, which takes precedence.
        log: Receives the names that are joined by letter case alone.
    """
    teams = [get_team_key(aliases.get(name.casefold(), name) if aliases else name, sport) for name in names]
    if not sport.is_known and not aliases and len(set(teams)) == len(teams):
        return list(names)
    user_names = {get_team_key(name, sport): name for name in aliases.values()}
    spellings = defaultdict(list)
    for index, team in enumerate(teams):
        spellings[team].append(index)
    chosen = {}
    for team, indices in spellings.items():
        variants = sorted(
            (names[i] for i in indices), key=lambda name: (name.isupper() or name.islower(), name)
        )
        listed = _find_listed_name(variants[0], sport.name)
        if team in user_names:
            chosen[team] = user_names[team]
        elif listed and (
            any(from_provider[i] for i in indices) or len({normalize_key(name) for name in variants}) > 1
        ):
            chosen[team] = listed.standard
        elif listed and listed.spelling.casefold() == variants[0].casefold():
            chosen[team] = listed.spelling
        else:
            chosen[team] = variants[0]
        if len(variants) > 1 and not listed and team not in user_names:
            log.add("names joined across letter case", " = ".join(variants))
    return [chosen[team] for team in teams]


def report_similar_names(
    rare_names: Iterable[str], names: Sequence[str], opponents: Container[tuple[str, str]], log: ReadLog
) -> None:
    """Log each of `rare_names` that resembles another of `names`, unless the two are `opponents`."""
    keys = {name: strip_legal_form(name).replace(" ", "") for name in names}
    category = Diagnostic("similar names kept apart (", Argument("aliases"), " joins them)")
    for name in rare_names:
        candidates = {
            key: other for other, key in keys.items() if other != name and (name, other) not in opponents
        }
        for key in get_close_matches(keys[name], candidates, n=1, cutoff=0.85):
            has_same_digits = re.findall(r"\d", name) == re.findall(r"\d", candidates[key])
            if has_same_digits and key[:1] == keys[name][:1]:
                log.add(category, f"{name} and {candidates[key]}")
                keys[name] = ""


def find_team(
    text: str, known: Iterable[str], sport: Sport | str, aliases: Mapping[str, str] | None = None
) -> str:
    """Return the team among `known` that `text` names, by any spelling or by the table's `aliases`.

    Raises:
        UserError: No such team is known. An unknown name is never taken for a new team.
    """
    names = list(known)
    target_key = get_team_key(normalize_text(text), sport)
    if text not in names:
        target_key = build_alias_map(aliases or {}, sport).get(target_key, target_key)
    for name in [text] if text in names else names:
        if get_team_key(name, sport) == target_key:
            return name
    raise UserError(f"There is no team {text!r} in these matches.{format_suggestion(text, names)}")


def get_full_name(name: str, sport: Sport | str) -> str:
    """Return the display name of the team `name`. Only a code or a truncated name is expanded."""
    return _load_full_names(_get_sport_name(sport)).get(name, name)


@cache
def _load_full_names(sport: str) -> dict[str, str]:
    """Return the display names. In a single-league sport, each is the first multi-word spelling."""
    names = {row[0]: row[1] for row in csv.reader(read_data_lines(f"full_names_{sport}.csv"))}
    if SPORTS[sport].one_league:
        for row in csv.reader(read_data_lines(f"teams_{sport}.csv")):
            full = next(spelling for spelling in row if " " in spelling)
            names |= {code: full for code in row if code.isupper()}
    return names
