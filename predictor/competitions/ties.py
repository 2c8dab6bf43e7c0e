"""Knockout ties: one game, two legs or a series, with extra time and shoot-outs. Known results are kept.

"Tie" is the contest between two teams. Equal scores are called level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.rules.schema import Round
from leagues.schema.columns import SIDES
from predictor.competitions.round_robin import is_called_off
from predictor.competitions.season_state import SeasonState
from predictor.competitions.strengths import AWAY, HOME, Matchups

_EXTRA_TIME_GOALS = 0.87
"""The mean of both teams together: a third of a typical match's 2.6."""
_LOG_ODDS_PER_LOG_RATIO = 1.2
"""The log-odds of the expected score per unit log ratio of Poisson goal rates, at that scoring rate."""
_PHASES = ("score", "extra_time", "shootout")


class Game(NamedTuple):
    """One listed game of a tie."""

    home: int
    away: int
    neutral: bool
    scores: dict[str, tuple[float, float]]
    """The home and away score of each known phase, in the order of `_PHASES`. "score" is normal time."""
    is_hypothetical: bool
    """Whether the game comes only from a what-if result, and no source lists it."""
    is_upcoming: bool
    """Whether it is scheduled for the as-of day or later, and has not been called off."""

    def get_score(self, phase: str, team: int) -> tuple[float, float] | None:
        """Return the scores of `team` and of its opponent in `phase`, or None if they are unknown."""
        score = self.scores.get(phase)
        return score[::-1] if score and team != self.home else score


@dataclass(eq=False)
class Tie:
    """A tie that the sources list, or that a what-if result adds."""

    stage: str
    date: pd.Timestamp
    games: list[Game] = field(default_factory=list)
    bracket_indices: set[int] = field(default_factory=set)
    """The zero-based ties of its round that it can be."""
    winner: int | None = None
    has_unknown_ending: bool = False
    """Whether a game was level and the sources lack its extra time or shoot-out."""

    @property
    def teams(self) -> list[int]:
        """The home and away team of the first game."""
        return [self.games[0].home, self.games[0].away]

    def get_opponent(self, team: int) -> int:
        """Return the other team of the tie."""
        return sum(self.teams) - team

    def format_scores(self) -> str:
        """Return the known scores, such as "2-1, 0-0", from the point of view of `teams[0]`."""
        scores = (game.get_score("score", self.teams[0]) for game in self.games)
        return ", ".join("{:g}-{:g}".format(*score) for score in scores if score)


def group_into_ties(state: SeasonState) -> list[Tie]:
    """Group the knockout games among the teams of `state`. A tie lasts until either team meets another."""
    rows = state.playoffs
    rows = rows[~(is_called_off(rows) & rows.duplicated(list(SIDES), keep="last"))]
    rows = rows.assign(is_upcoming=~rows["is_played"] & (rows["date"] >= state.day) & ~is_called_off(rows))
    ties: list[Tie] = []
    current_ties: dict[int, Tie] = {}
    for row, (home, away) in zip(rows.to_dict("records"), state.encode_sides(rows).tolist(), strict=True):
        if min(home, away) < 0:
            continue
        if home not in current_ties or current_ties[home] is not current_ties.get(away):
            ties.append(Tie(row["stage"], row["date"]))
            current_ties[home] = current_ties[away] = ties[-1]
        scores = {phase: (row.get(f"home_{phase}"), row.get(f"away_{phase}")) for phase in _PHASES}
        known = {
            phase: score for phase, score in scores.items() if row["is_played"] and all(map(pd.notna, score))
        }
        is_hypothetical = pd.notna(row.get("is_hypothetical"))
        current_ties[home].games.append(
            Game(home, away, bool(row["neutral"]), known, is_hypothetical, row["is_upcoming"])
        )
    return ties


@dataclass
class TieBatch:
    """A vectorised batch of ties of one round. Arrays have one entry per tie, from the `first` team's side.

    The first team is at home in a single game, in the second leg, or in the "H" games of a series.
    """

    round: Round
    matchups: Matchups
    rng: Generator
    first: IntArray
    second: IntArray
    venue: IntArray
    shift_difference: FloatArray
    """The first team's strength shift minus the second's, in log-odds."""
    is_higher_seed: BoolArray
    games: Sequence[Game] = ()
    """The listed games, if the batch consists of replications of one tie."""
    has_unknown_ending: bool = False
    """Output: whether the extra time or shoot-out of a played game was sampled."""
    next_game: tuple[bool, FloatArray] | None = None
    """Output, for the first sampled game: whether the first team is at home, and its margin."""

    def simulate(self) -> IntArray:
        """Sample what is unknown, and return the winning teams."""
        if self.round.series:
            first_wins = self._simulate_series()
        elif self.round.legs == 2:
            first_wins = self._simulate_two_legs()
        else:
            first_wins = self._simulate_single_game()
        return np.where(first_wins, self.first, self.second)

    def _simulate_single_game(self) -> BoolArray:
        margin = self._sample_margin(0, self.venue)
        if ("replay" in self.round.if_level or len(self.games) > 1) and not margin.all():
            margin = np.where(margin == 0, self._sample_margin(1, AWAY - self.venue), margin)
            return self._resolve_level_scores(margin, 1, AWAY - self.venue)
        return self._resolve_level_scores(margin, 0, self.venue)

    def _simulate_series(self) -> BoolArray:
        last_game = len(self.round.series) - 1
        # A series that reaches its last game was level before it, whichever shoot-outs the sources lack.
        if self._get_known_score(last_game, "score") or is_series_assumed_level(self.round, self.games):
            return self._simulate_series_game(last_game)
        required_wins = len(self.round.series) // 2 + 1
        wins = np.zeros(len(self.first), np.int64)
        for game in range(len(self.round.series)):
            if (np.maximum(wins, game - wins) >= required_wins).all():
                break
            wins += self._simulate_series_game(game)
        return wins >= required_wins

    def _simulate_series_game(self, game: int) -> BoolArray:
        venue = self.venue if self.round.series[game] == "H" else AWAY - self.venue
        return self._resolve_level_scores(self._sample_margin(game, venue), game, venue)

    def _simulate_two_legs(self) -> BoolArray:
        scored_away, conceded_away = self._sample_goals(0, at_home=False)
        scored_at_home, conceded_at_home = self._sample_goals(1, at_home=True)
        margin = scored_away + scored_at_home - conceded_away - conceded_at_home
        away_goals = "away_goals" in self.round.if_level
        if away_goals:
            margin = np.where(margin == 0, scored_away - conceded_at_home, margin)
        return self._resolve_level_scores(margin, 1, np.full(len(margin), HOME), away_goals=away_goals)

    def _get_known_score(self, game: int, phase: str) -> tuple[float, float] | None:
        return self.games[game].get_score(phase, self.first[0]) if game < len(self.games) else None

    def _sample_margin(self, game: int, venue: IntArray) -> FloatArray:
        """Return the known margin of `game`, or else sample its sign from an ordered logit model."""
        if known := self._get_known_score(game, "score"):
            return np.full(len(self.first), known[0] - known[1])
        log_odds = self.matchups.log_odds
        cell = np.ravel_multi_index((venue, self.first, self.second), log_odds.win.shape)
        latent = self.rng.logistic(size=len(cell)) + log_odds.slope.take(cell) * self.shift_difference
        margin = np.select(
            [latent > -log_odds.win.take(cell), latent < log_odds.loss.take(cell)], [1.0, -1.0]
        )
        self.next_game = self.next_game or (venue[0] != AWAY, margin)
        return margin

    def _sample_goals(self, game: int, *, at_home: bool) -> tuple[FloatArray, FloatArray]:
        """Return the goals scored and conceded in `game`, sampled unless they are known."""
        if known := self._get_known_score(game, "score"):
            return np.full(len(self.first), known[0]), np.full(len(self.first), known[1])
        sample_scores = self.matchups.sample_scores
        if at_home:
            scored, conceded, _ = sample_scores(self.first, self.second, self.shift_difference, self.rng).T
        else:
            conceded, scored, _ = sample_scores(self.second, self.first, -self.shift_difference, self.rng).T
        self.next_game = self.next_game or (at_home, scored - conceded)
        return scored, conceded

    def _resolve_level_scores(
        self, margin: FloatArray, game: int, venue: IntArray, *, away_goals: bool = False
    ) -> BoolArray:
        """Apply the `if_level` steps where `margin` is 0 after `game`. Return where the first team wins."""
        margin = margin.copy()
        shootout = self._get_known_score(game, "shootout")
        for step in self.round.if_level:
            level = np.flatnonzero(margin == 0)
            if not len(level):
                break
            if step == "extra_time":
                scored, conceded = self._sample_extra_time(game, level, venue[level])
                # With the away-goals rule, a score draw in extra time goes to the away team.
                margin[level] = np.where(away_goals & (scored == conceded), -conceded, scored - conceded)
            elif step == "seed":
                margin[level] = np.where(self.is_higher_seed[level], 1, -1)
            elif step == "shoot_out" and shootout:
                margin[level] = shootout[0] - shootout[1]
            elif step == "shoot_out":
                self.has_unknown_ending |= self.next_game is None
                margin[level] = self.rng.choice([1, -1], len(level))
        return margin > 0

    def _sample_extra_time(self, game: int, ties: IntArray, venue: IntArray) -> FloatArray:
        """Return the goals scored and conceded in extra time, shape (2, tie): known, or else Poisson."""
        known = self._get_known_score(game, "extra_time")
        if known or self._get_known_score(game, "shootout"):
            return np.outer(known or (0.0, 0.0), np.ones(len(ties)))
        self.has_unknown_ending |= self.next_game is None
        win, loss, slope = (
            values[venue, self.first[ties], self.second[ties]] for values in self.matchups.log_odds
        )
        goal_share = expit(((win - loss) / 2 / slope + self.shift_difference[ties]) / _LOG_ODDS_PER_LOG_RATIO)
        return self.rng.poisson(_EXTRA_TIME_GOALS * np.stack([goal_share, 1 - goal_share])).astype(float)


def is_series_assumed_level(round_: Round, games: Sequence[Game]) -> bool:
    """Return whether only the last game of a series remains, and a missing shoot-out can have forced it."""
    if len(games) != len(round_.series) or not games[-1].is_upcoming:
        return False
    winners = []
    for game in games[:-1]:
        if "score" not in game.scores:
            return False
        margins = [home - away for home, away in game.scores.values() if home != away]
        if margins:
            winners.append(game.home if margins[0] > 0 else game.away)
    is_undecided = all(winners.count(team) <= len(games) // 2 for team in winners)
    return is_undecided and len(winners) < len(games) - 1


def get_home_team(round_: Round, tie: Tie, game: int) -> int | None:
    """Return the home team of the zero-based `game` of `tie`, or None if it cannot have that many games."""
    venues = round_.series or ("HA" if round_.legs == 2 or "replay" in round_.if_level else "H")
    if game >= len(venues):
        return None
    return tie.teams[0] if venues[game] == venues[0] else tie.teams[1]
