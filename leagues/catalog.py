"""The catalogue of named leagues and cups, with each provider's code for them."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from leagues.text import normalize_key, normalize_text

_CUP_WORDS = re.compile(
    r"\b((super)?(cup|copa|coppa|coupe|ta[cç]a)|\w*pokal(en)?|cupen|cupa|kupa(si)?|kubok|puchar|poh[aá]r"
    r"|beker|trophy|troph[eé]e|shield|knockout|libertadores|sudamericana|champions league)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class League:
    """A league or a cup of the catalogue.

    Attributes:
        name: The identifier, such as "epl".
        title: The display name.
        sport: The name of its sport.
        country: Its country, or "World" for national teams.
        tier: Its division, where 1 is the highest.
        timezone: The time zone of the `time` column.
        round_robin: Each team hosts each other once a season, so the pair identifies a match on any date.
        openfootball: Its code at openfootball, or "".
        football_data: Its code at football-data.co.uk, or "".
        other_names: Further spellings that `find_league` accepts.
        cup: Its teams belong to other leagues. Playing in it changes neither a team's tier nor its season.
    """

    name: str
    title: str
    sport: str
    country: str
    tier: int
    timezone: str
    round_robin: bool
    openfootball: str
    football_data: str
    other_names: tuple[str, ...]
    cup: bool = False

    @property
    def national(self) -> bool:
        """Whether national teams play in it. Its matches are dated where each is played."""
        return self.country == "World"

    @property
    def divisions(self) -> tuple["League", ...]:
        """This league, followed by those that it exchanges teams with by promotion and relegation."""
        if self.cup:
            return (self,)
        pyramid = [x for x in all_leagues() if x.country == self.country and not x.cup]
        return (self, *(x for x in pyramid if abs(x.tier - self.tier) == 1))


@cache
def all_leagues() -> tuple[League, ...]:
    """List the catalogue.

    Returns:
        Every named league and cup. Nearly all can be downloaded.
    """
    return tuple(map(_parse_league, csv.DictReader(read_data_lines("leagues.csv"))))


def read_data_lines(file_name: str) -> list[str]:
    """Return the lines of a file in the package's data directory, or [] if there is no such file."""
    file = files("leagues") / "data" / file_name
    return file.read_text(encoding="utf-8").splitlines() if file.is_file() else []


def _parse_league(row: dict[str, str]) -> League:
    return League(
        name=row["name"],
        title=row["title"],
        sport=row["sport"],
        country=row["country"],
        tier=int(row["tier"]),
        timezone=row["timezone"],
        round_robin=row["round_robin"] == "yes",
        openfootball=row["openfootball"],
        football_data=row["football_data"],
        other_names=tuple(row["other_names"].split("|")),
        cup=row["cup"] == "yes",
    )


@cache
def _index_leagues() -> dict[str, League]:
    return {
        normalize_key(spelling): league
        for league in all_leagues()
        for spelling in (
            league.name,
            league.title,
            league.openfootball,
            league.football_data,
            *league.other_names,
        )
        if spelling
    }


def find_league(name: str) -> League | None:
    """Look up a league, ignoring case and punctuation.

    Args:
        name: Its name, its title or a provider's code.

    Returns:
        The league, or None if the catalogue lacks it.
    """
    return _index_leagues().get(normalize_key(name))


def get_tier(name: str) -> int:
    """Return the division of the league `name`: 1 for a top division, or for an unknown league."""
    league = find_league(name)
    return league.tier if league else 1


def is_cup(name: str) -> bool:
    """Return whether the competition `name` is a cup: by the catalogue, or else by a word such as Copa."""
    league = find_league(name)
    return league.cup if league else bool(_CUP_WORDS.search(name.replace("-", " ").replace("_", " ")))


def is_national(name: str) -> bool:
    """Return whether national teams play in the competition `name`."""
    league = find_league(name)
    return league is not None and league.national


def is_mixed_internationals(name: str) -> bool:
    """Return whether the competition `name` pools national teams' matches of every kind.

    They form no league table, and nothing shows which of their scores include extra time.
    """
    return is_national(name) and not is_cup(name)


@cache
def _load_countries() -> dict[str, str]:
    return {row["code"]: row["country"] for row in csv.DictReader(read_data_lines("countries.csv"))}


def list_uefa_countries() -> set[str]:
    """Return the countries whose clubs play in UEFA's cups."""
    return set(_load_countries().values())


def get_country_by_code(code: str) -> str:
    """Return the country of a club with `code`, such as GER. Monaco's club counts as French."""
    return _load_countries().get(code, code)


def normalize_league_name(text: str) -> str:
    """Return the catalogue name of the league in `text`, or else the normalised `text`."""
    league = find_league(text)
    return league.name if league else normalize_text(text)
