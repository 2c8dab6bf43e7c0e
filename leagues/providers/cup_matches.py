"""The record that the cup readers share: stage, group, and regulation, extra-time and shootout scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leagues.catalog import is_cup
from leagues.errors import NoKnownTeamsError
from leagues.io.sheet import Batch, Options
from leagues.providers.readers import MATCH_FIELDS, build_sheet, read_matches, to_text_column
from leagues.schema.columns import SIDES
from leagues.sports import SOCCER

Goals = tuple[int, int]

_STAGES = {
    r"third|3rd|platz 3": "third_place",
    r"quarter|viertelfinal": "quarter_final",
    r"semi|halbfinal": "semi_final",
    r"round of 16|last 16|achtelfinal": "round_of_16",
    r"round of 32|last 32|sechzehntelfinal": "round_of_32",
    r"qualif|prelim": "qualifying",
    r"play-?off": "play_off",
    r"\bfinale?\b": "final",
    r"\bgroup|\bgruppe": "group",
    r"\bleague": "league",
}
"""The first pattern that matches a heading gives its stage."""
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_NUMBERED_ROUND = re.compile(
    rf"round (\d)\b|\b(\d)(?:\.|st|nd|rd|th) r[ou]+nde?|({'|'.join(_ORDINALS)}) round"
)
_TABLE_STAGES = ("group", "league")
_PLACEHOLDER = re.compile(
    r"[A-L]\d|\d[A-L](/?[A-L])*|[WL]\d+|N\.\s?N\.|TB[ACD]|\?+"
    r"|(third|3rd)[ -](group|place).*|(.* )?(path|play-?off|group) \w"
    r"|(.* )?(winner|loser|runner[ -]?up|sieger|verlierer)( .*)?",
    re.IGNORECASE,
)


@dataclass(kw_only=True)
class CupMatch:
    """One match, as its source lists it."""

    row: int
    date: str
    time: str = ""
    home: str
    away: str
    countries: tuple[str, str] = ("", "")
    heading: str = ""
    stage: str = ""
    group: str = ""
    neutral: bool = False
    status: str = ""
    full_time: Goals | None = None
    after_extra_time: Goals | None = None
    shootout: Goals | None = None

    @property
    def score(self) -> Goals | None:
        """The score after 90 minutes, or after extra time if the source gives only that."""
        return self.full_time or self.after_extra_time

    @property
    def extra_time(self) -> Goals | None:
        """The goals of extra time alone."""
        if self.full_time is None or self.after_extra_time is None:
            return None
        return self.after_extra_time[0] - self.full_time[0], self.after_extra_time[1] - self.full_time[1]

    @property
    def decided_in(self) -> str:
        """The value of the column `decided_in`: "shootout", "overtime" or ""."""
        if self.shootout:
            return "shootout"
        return "overtime" if self.after_extra_time else ""


def is_placeholder(team: str) -> bool:
    """Return whether `team` is a slot of the draw or bracket, such as A1, 2B, W101 or "Winner Group A"."""
    return bool(_PLACEHOLDER.fullmatch(team))


def parse_stage(heading: str) -> str:
    """Return the stage that a `heading` such as "Finals, Round of 16" names, or ""."""
    text = heading.lower()
    if numbered := _NUMBERED_ROUND.search(text):
        return f"round_{numbered[1] or numbered[2] or _ORDINALS.index(numbered[3]) + 1}"
    return next((stage for pattern, stage in _STAGES.items() if re.search(pattern, text)), "")


def parse_group(heading: str) -> str:
    """Return the letter or number in a `heading` such as "Group A", or ""."""
    found = re.search(r"\b(?:group|gruppe) ([a-z]|\d+)\b", heading, re.IGNORECASE)
    return found[1].upper() if found else ""


def build_batch(name: str, league: str, season: int, matches: Sequence[CupMatch], options: Options) -> Batch:
    """Return the `matches` of the file `name`, which are of one `league` and `season`, as a batch.

    Raises:
        NoKnownTeamsError: `matches` is empty.
    """
    if not matches:
        raise NoKnownTeamsError(name)
    records = [(x.date, x.time, x.home, x.away, *(x.score or ("", "")), x.status) for x in matches]
    sheet = build_sheet(name, MATCH_FIELDS, records)
    sheet.rows = np.array([match.row for match in matches], dtype=int)
    batch = read_matches(sheet, SOCCER, Options(notes=options.notes), "openfootball")
    columns = batch.columns
    columns |= {
        "league": league,
        "season": np.full(len(matches), float(season)),
        "round": to_text_column([_parse_round(match.heading) for match in matches]),
        "decided_in": to_text_column([match.decided_in for match in matches]),
        "neutral": np.array([match.neutral for match in matches], dtype=bool),
    }
    if is_cup(league):
        columns["stage"] = to_text_column([match.stage for match in matches])
        columns["group"] = to_text_column([match.group for match in matches])
        columns["playoff"] = np.array([match.stage not in _TABLE_STAGES for match in matches], dtype=bool)
    else:
        columns["playoff"] = np.array(
            [bool(re.search("final|play_off", x.stage)) for x in matches], dtype=bool
        )
    for index, side in enumerate(SIDES):
        columns[f"{side}_country"] = to_text_column([match.countries[index] for match in matches])
        columns[f"{side}_extra_time"] = np.array(
            [x.extra_time[index] if x.extra_time else np.nan for x in matches]
        )
        columns[f"{side}_shootout"] = np.array([x.shootout[index] if x.shootout else np.nan for x in matches])
    sheet.check_rows(
        (columns["home_extra_time"] < 0) | (columns["away_extra_time"] < 0),
        "a side has fewer goals after extra time than after 90 minutes",
    )
    extra_time_only = [match.row for match in matches if match.after_extra_time and not match.full_time]
    options.notes.add_rows("scores that include extra time", name, np.array(extra_time_only, dtype=int))
    return batch


def _parse_round(heading: str) -> str:
    matchday = re.search(r"matchday (\d+)", heading, re.IGNORECASE)
    return matchday[1] if matchday else heading
