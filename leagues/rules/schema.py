"""The rules of one season of a competition: an optional table, split and knockout rounds.

The field names are the keys of a rules file (see docs/rules.md). The annotations are the constraints that
`leagues.rules.validation` enforces on a user's file.
"""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeVar

from annotated_types import Interval, Len

from leagues.rules.limits import MAX_NUMBER, MAX_ROUNDS, MAX_SERIES_GAMES, MAX_TEAMS

_Item = TypeVar("_Item")
Array = Annotated[Sequence[_Item], Len(0, MAX_NUMBER)]
Section = Annotated[Mapping[str, _Item], Len(0, MAX_TEAMS)]
Count = Annotated[int, Interval(ge=0, le=MAX_NUMBER)]
TeamCount = Annotated[int, Interval(ge=0, le=MAX_TEAMS)]
Points = Annotated[float, Interval(ge=-MAX_NUMBER, le=MAX_NUMBER)]

# The order defines the criterion codes of `predictor.competitions.tie_breaks`. "mutual" is head-to-head.
TieBreak = Literal[
    "mutual",
    "mutual_difference",
    "mutual_scored",
    "mutual_away_goals",
    "sweep",
    "mutual_again",
    "difference",
    "scored",
    "away_scored",
    "wins",
    "away_wins",
    "regulation_wins",
    "outright_wins",
    "division",
    "conference",
    "common",
    "four_common",
    "victory_strength",
    "schedule_strength",
    "unrounded",
    "previous_place",
    "division_winner",
    "division_winner_of_three",
    "lot",
]
KnockoutTieBreak = Literal["replay", "away_goals", "extra_time", "shoot_out", "seed"]


@dataclass(frozen=True, kw_only=True)
class Table:
    """A league table: a round robin, groups, a league phase or conferences.

    A count of 0 means unknown or not applicable.
    """

    teams: TeamCount = 0
    meetings: Count = 0
    """Games per pair of teams."""
    games: Count = 0
    """Games per team, if the schedule is not a round robin. `meetings` then applies within a conference."""
    points: Annotated[Sequence[Points], Len(3, 3)] = (3, 1, 0)
    """Points for a win, a draw, and a loss after regulation time."""
    by_share: bool = False
    """Whether teams are ranked by points per game (winning percentage)."""
    tie_breaks: Array[TieBreak] = ("difference", "scored")
    restart_tie_breaks: bool = False
    top: Count = 0
    relegated: Count | None = None
    deciders: Array[Count] = ()
    """The ranks, from 1, that are decided by a match against the next team if the two have equal points."""
    draft: bool = False
    groups: Count | Section[Array[str]] = 0
    groups_alike: bool = False
    """Whether the groups are interchangeable: no rule names one, so their letters need not be known."""
    best_thirds: Count = 0
    thirds_tie_breaks: Array[TieBreak] = ("difference", "scored")
    thirds_table: Array[str] = ()
    conferences: Section[Section[Array[str]]] = field(default_factory=dict)
    automatic: Count = 0
    """The number of teams of each division that are seeded ahead of the rest of the conference."""
    conference_tie_breaks: Array[TieBreak] = ()

    @property
    def group_counts(self) -> list[int]:
        """The number of divisions in each conference, or a list of one: the number of groups."""
        if self.conferences:
            return [len(self.conferences[name]) for name in sorted(self.conferences)]
        return [self.groups if isinstance(self.groups, int) else len(self.groups)]


@dataclass(frozen=True, kw_only=True)
class Split:
    """A division of the table into sections, each of which plays a further round robin.

    `sections` (team counts), `meetings` and `points` have one entry per section.
    """

    sections: Array[Count]
    meetings: Array[Count]
    points: Array[Literal["carried", "halved_down", "halved_up"]] = ()
    tie_breaks: Array[TieBreak] = ()


@dataclass(frozen=True, kw_only=True)
class Round:
    """A knockout round. A tie is the contest between two teams: one game, two legs or a series."""

    ties: Array[str] = ()
    times: Count = 1
    pairing: Literal["bracket", "draw", "reseed"] = "bracket"
    joining: str = ""
    entrants: TeamCount = 0
    """The number of teams that enter from outside the competition's earlier stages."""
    apart: bool = False
    countries_apart: bool = False
    by_conference: bool = False
    legs: Literal[1, 2] = 1
    series: Annotated[str, Len(0, MAX_SERIES_GAMES)] = ""
    host: Literal["first", "seed", "record", "draw", "neutral"] = "first"
    venues: Array[str] = ()
    if_level: Array[KnockoutTieBreak] = ()
    days: Count = 7
    """Days since the previous stage, during which team strengths accumulate process noise."""
    shown: bool = True


@dataclass(frozen=True, kw_only=True)
class Runaway:
    """The team at rank `place` wins the play-offs unplayed if it leads the next by over `lead` points."""

    place: Count
    lead: Points


@dataclass(frozen=True, kw_only=True)
class Abandoned:
    """A game that sources no longer list, but that was on the schedule until the day `cancelled`."""

    season: Annotated[int, Interval(ge=0)]
    home: str
    away: str
    date: datetime.date
    cancelled: datetime.date


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The stages of one season, and the settings that apply to all of them."""

    source: str = ""
    unchecked: str = ""
    note: str = ""
    table: Table | None = None
    split: Split | None = None
    knockout: Annotated[Mapping[str, Round], Len(0, MAX_ROUNDS)] = field(default_factory=dict)
    if_level: Array[KnockoutTieBreak] = ("extra_time", "shoot_out")
    runaway: Runaway | None = None
    chances: Section[str] = field(default_factory=dict)
    """Named events, such as promotion, each given by the bracket slots that achieve it."""
    halves: Array[str] = ()
    """The names of a season's two tournaments, before and after New Year."""
    cup: bool = False
    """Whether the teams come from qualifying and a draw, and also play in other competitions."""
    known_days: Count = 10
    """The number of days before a cup's first match from which its draw is assumed known."""
    neutral: bool = False
    hosts: Array[str] = ()
    stopped: Section[datetime.date] = field(default_factory=dict)
    """By curtailed season: the day of the ruling. Most sources just omit the unplayed matches."""
    starts: Section[datetime.date] = field(default_factory=dict)
    """By season: its first day, where sources may give an earlier competition the same season label."""
    abandoned: Array[Abandoned] = field(default_factory=list)

    @property
    def split_games(self) -> int:
        """The number of games after the split."""
        if not self.split:
            return 0
        sections = zip(self.split.sections, self.split.meetings, strict=True)
        return sum(meetings * size * (size - 1) // 2 for size, meetings in sections)

    @property
    def has_final(self) -> bool:
        """Whether a knockout, rather than the table, decides the title."""
        return "final" in self.knockout


SECTION_TYPES = {
    "table": Table,
    "split": Split,
    "runaway": Runaway,
    "knockout": Round,
    "abandoned": Abandoned,
}
"""The record type under each top-level key that has keys of its own."""
