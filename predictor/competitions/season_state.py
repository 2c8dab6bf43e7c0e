"""The state of one competition's season at the start of a day: its results and its remaining schedule."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leagues.arrays import IntArray
from leagues.rules.schema import Rules
from leagues.schema.columns import SIDES
from leagues.sports import Sport


@dataclass
class SeasonState:
    """A season as of `day`. In each table of games, the column `is_played` marks the known results."""

    sport: Sport
    league: str
    season: int
    day: pd.Timestamp
    start_date: pd.Timestamp
    rules: Rules
    games: pd.DataFrame
    """All games of the table stage.

    `is_listed` marks those from the sources. Of the imputed rest, `is_home_guessed` and
    `is_opponent_guessed`, where present, mark those that the rules do not determine.
    """
    split: pd.DataFrame
    """The known games after the split."""
    playoffs: pd.DataFrame
    """The known knockout games. `stage` is the round, or "" if the source does not give it."""
    upcoming: pd.DataFrame
    """The listed fixtures from `day` on."""
    countries: Mapping[str, str]
    """Each club's country, where the sources give it."""
    aliases: Mapping[str, str]
    """The user's mapping from other spellings to team names."""
    alignment: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by the teams of the table stage: their `group`, or their `conference` and `division`."""
    entrants: dict[str, list[str]] = field(default_factory=dict)
    """By knockout round that can be simulated: the teams that enter it from outside."""
    notes: list[str] = field(default_factory=list)

    @property
    def half(self) -> str:
        """The name of the tournament if the season has two, and otherwise ""."""
        return self.rules.halves[self.start_date.year > self.season] if self.rules.halves else ""

    @property
    def title(self) -> str:
        """The name of the season in messages, such as "epl 2024" or "mexico Clausura 2026"."""
        return (
            f"{self.league} {self.half} {self.start_date.year}"
            if self.half
            else f"{self.league} {self.season}"
        )

    @property
    def teams(self) -> list[str]:
        """The teams of the table, then the entrants. A position in this list is a team index."""
        return [*self.alignment.index, *(team for teams in self.entrants.values() for team in teams)]

    @property
    def constant_columns(self) -> dict[str, str | int]:
        """The column values that all matches of the season share."""
        return {"sport": self.sport.name, "league": self.league, "season": self.season}

    @property
    def remaining_games(self) -> pd.DataFrame:
        """The rows of `games` that have no result."""
        return self.games[~self.games["is_played"]]

    @property
    def remaining_split_count(self) -> int:
        """The number of games after the split that have no result, listed or not."""
        return max(self.rules.split_games - int(self.split["is_played"].sum()), 0)

    @property
    def remaining_count(self) -> int:
        """The number of games of the table and its split that have no result."""
        return len(self.remaining_games) + self.remaining_split_count

    def encode_sides(self, games: pd.DataFrame) -> IntArray:
        """Return the home and away team indices of `games`, shape (game, 2), with -1 for other teams."""
        teams = pd.Index(self.teams)
        indices = [teams.get_indexer(games[side].astype(object)) for side in SIDES]
        return np.column_stack(indices).astype(np.int64)

    def get_names(self, teams: list[int] | IntArray) -> list[str]:
        """Return the names of the team indices `teams`."""
        return [self.teams[team] for team in teams]
