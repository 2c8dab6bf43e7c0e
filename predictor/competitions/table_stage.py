"""Simulation of the table stage: a round robin, groups, a league phase or conferences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.errors import UserError
from leagues.rules.schema import Table, TieBreak
from leagues.sports import Draws
from predictor.competitions.clinching import (
    PartialTable,
    RankBounds,
    compute_group_bounds,
    compute_seed_bounds,
)
from predictor.competitions.kernels import (
    THIRD_RANK,
    RankingInput,
    RankingPlan,
    Scores,
    Standings,
    rank_teams,
)
from predictor.competitions.score_tables import SHIFT_STEP, ScoreTables
from predictor.competitions.strengths import StrengthProcess
from predictor.competitions.tie_breaks import (
    CRITERIA,
    DECIDED_IN,
    OVERTIME,
    REGULATION,
    SHOOTOUT,
    TieBreakState,
)
from predictor.models.kernels.encoding import to_readonly_array

Margins = dict[tuple[int, int], FloatArray]
"""By (home, away) team index of an upcoming match: the home margin in each replication."""


class TableResult(NamedTuple):
    """The final table in each replication of a batch."""

    standings: Standings
    rank: IntArray
    """The zero-based rank in the conference, the group or the whole league, shape (replication, team)."""
    scores: Scores
    margins: Margins


def encode_scores(games: pd.DataFrame) -> FloatArray:
    """Return the home score, away score and `DECIDED_IN` code of `games`, shape (game, 3)."""
    codes = games["decided_in"].astype(object).map({"overtime": OVERTIME, "shootout": SHOOTOUT})
    return np.column_stack([games["home_score"], games["away_score"], codes.fillna(REGULATION)]).astype(float)


class TableStage:
    """The simulator of the remaining games under the table `rules`. `deductions` are points by team.

    Attributes:
        group: By team, the index of its group or division.
        conference: By team, the index of its conference.
        sides: Team indices of all games, the played ones first, shape (game, 2).
        played_sides: The rows of `sides` that have a result.
        remaining_sides: The other rows of `sides`.
        current_points: By team, its points so far, net of deductions.
    """

    def __init__(self, rules: Table, strengths: StrengthProcess, deductions: FloatArray) -> None:
        state = strengths.state
        self.rules = rules
        self.state = state
        self.team_count = len(state.alignment)
        self.group = _encode_column(state.alignment, "division" if rules.conferences else "group")
        self.conference = _encode_column(state.alignment, "conference")
        if rules.best_thirds and np.bincount(self.group).min() <= THIRD_RANK:
            raise UserError(f"A group of {state.title} has no third team. Remove table.best_thirds.")
        played = state.games[state.games["is_played"]]
        remaining = state.remaining_games
        self.played_sides = state.encode_sides(played)
        self.remaining_sides = state.encode_sides(remaining)
        self.is_finished = remaining.empty
        self.sides = np.concatenate([self.played_sides, self.remaining_sides])
        self._played_scores = encode_scores(played)
        self.current_points = self.sum_points(self.played_sides, self._played_scores) - deductions
        self._meeting_counts = np.zeros((self.team_count, self.team_count))
        np.add.at(self._meeting_counts, tuple(np.concatenate([self.sides, self.sides[:, ::-1]]).T), 1)
        self._points_divisor = (
            self._meeting_counts.sum(axis=1) if rules.by_share else np.ones(self.team_count)
        )
        self._periods = strengths.get_periods(remaining["date"])
        self._tables = ScoreTables(state.sport)
        self._table_indices = strengths.add_tables(self._tables, remaining, strengths.forecast(remaining))

    def sum_points(self, sides: IntArray, scores: FloatArray) -> FloatArray:
        """Return each team's table points from the games `sides` with `scores`."""
        margins = (scores[:, [0]] - scores[:, [1]]) * [1, -1]
        points = np.select(
            [margins > 0, margins == 0, scores[:, [DECIDED_IN]] != REGULATION], self.rules.points
        )
        return np.bincount(sides.ravel(), points.ravel(), self.team_count).astype(float)

    def simulate(self, shifts: FloatArray, rng: Generator, tracked: Sequence[tuple[int, int]]) -> TableResult:
        """Complete the table once per replication of `shifts`, recording the `tracked` pairs' margins."""
        played_count = len(self.played_sides)
        scores = np.empty((len(self.sides), len(shifts), 3), np.float32)
        scores[:played_count] = self._played_scores[:, None]
        home, away = self.remaining_sides.T
        team_steps = shifts.transpose(1, 2, 0) / SHIFT_STEP
        game_steps = team_steps[self._periods, home]
        game_steps -= team_steps[self._periods, away]
        self._tables.draw(self._table_indices[:, None], game_steps, rng, scores[played_count:])
        results = RankingInput(
            sides=self.sides[None],
            scores=scores,
            first_new_game=played_count,
            initial_points=self.current_points[None],
            group=self.group[None],
            rounding_loss=np.zeros((1, self.team_count)),
            previous_rank=np.zeros((1, self.team_count), np.int64),
        )
        standings = self.compute_standings(results, self.rules.tie_breaks, rng)
        if max(self.rules.group_counts) > 1 and self.rules.conferences and not self.rules.automatic:
            standings = self._seed_as_single_table(scores, standings, rng)
        rank = standings.cross_group_rank if self.rules.conferences else standings.group_rank
        margins = {}
        for pair in tracked:
            for game in played_count + np.flatnonzero((home == pair[0]) & (away == pair[1]))[:1]:
                margins[pair] = (scores[game, :, 0] - scores[game, :, 1]).astype(float)
        return TableResult(standings, rank, scores, margins)

    def _seed_as_single_table(self, scores: Scores, by_division: Standings, rng: Generator) -> Standings:
        """Seed each conference without automatic seeds, comparing all its tied teams at once."""
        shape = by_division.points.shape
        results = RankingInput(
            sides=np.broadcast_to(self.sides, (shape[0], *self.sides.shape)),
            scores=scores,
            first_new_game=len(self.sides),
            initial_points=by_division.points,
            group=np.broadcast_to(self.conference, shape),
            rounding_loss=np.zeros(shape),
            previous_rank=by_division.group_rank,
        )
        seeds = self.compute_standings(
            results, self.rules.conference_tie_breaks or self.rules.tie_breaks, rng
        )
        return by_division._replace(cross_group_rank=seeds.group_rank, cross_group_by_lot=seeds.by_lot)

    def compute_standings(
        self, results: RankingInput, tie_breaks: Sequence[TieBreak], rng: Generator
    ) -> Standings:
        """Rank the teams in each replication of `results` by points, and then by `tie_breaks`."""
        rules = self.rules
        team_count = self.team_count
        game_count = results.sides.shape[1]
        state = TieBreakState(
            sides=np.zeros((game_count, 2), np.int64),
            scores=np.zeros((game_count, 3)),
            team_games=np.zeros((team_count, game_count), np.int64),
            game_count=np.zeros(team_count, np.int64),
            has_met=self._meeting_counts > 0,
            division=self.group,
            conference=self.conference,
            result_points=to_readonly_array([*rules.points, 0]),
            points=np.zeros(team_count),
            rounding_loss=np.zeros(team_count),
            previous_rank=np.zeros(team_count, np.int64),
            restarts=rules.restart_tie_breaks,
            candidates=np.zeros(team_count, np.int64),
            values=np.zeros(team_count),
            is_tied=np.zeros(team_count, bool),
        )
        group_count = int(results.group.max()) + 1
        plan = RankingPlan(
            criteria=_encode_criteria(tie_breaks),
            cross_group_criteria=_encode_criteria(
                rules.thirds_tie_breaks if rules.best_thirds else rules.conference_tie_breaks or tie_breaks
            ),
            conference_count=len(rules.conferences),
            automatic_seeds=rules.automatic,
            has_thirds=rules.best_thirds > 0,
            points_divisor=self._points_divisor,
            queues=np.zeros((group_count, team_count), np.int64),
            group_sizes=np.zeros(group_count, np.int64),
            heads=np.zeros(group_count, np.int64),
            seeded_counts=np.zeros(group_count, np.int64),
        )
        # One array type per field, so that the kernel compiles once.
        results = results._replace(
            sides=to_readonly_array(results.sides, np.int64),
            initial_points=to_readonly_array(results.initial_points),
            group=to_readonly_array(results.group, np.int64),
            rounding_loss=to_readonly_array(results.rounding_loss),
            previous_rank=to_readonly_array(results.previous_rank, np.int64),
        )
        shape = (results.scores.shape[1], team_count)
        standings = Standings(
            points=np.zeros(shape),
            group_rank=np.zeros(shape, np.int64),
            cross_group_rank=np.full(shape, team_count, np.int64),
            by_lot=np.zeros(shape, bool),
            cross_group_by_lot=np.zeros(shape, bool),
        )
        rank_teams(state, plan, results, int(rng.integers(2**31)), standings)
        return standings

    @property
    def partial_table(self) -> PartialTable:
        """The current points and the remaining games, for clinching calculations."""
        win, draw, overtime_loss = self.rules.points
        result_points = [(win, 0.0), (0.0, win)]
        if self.state.sport.draws is not Draws.NEVER:
            result_points.append((draw, draw))
        if overtime_loss:
            result_points += [(win, overtime_loss), (overtime_loss, win)]
        return PartialTable(
            self.current_points, self.remaining_sides, np.array(result_points), self._points_divisor
        )

    def compute_bounds(self, sample: TableResult) -> tuple[RankBounds, RankBounds]:
        """Return the bounds of the rank in the group, and of `TableResult.rank`. `sample` is any batch."""
        table = self.partial_table
        standings = sample.standings
        # With conferences, tie-breaks use games outside the division, so the whole league must have finished.
        scope = np.zeros(self.team_count, np.int64) if self.rules.conferences else self.group
        group_bounds = compute_group_bounds(table, self.group).with_final_ranks(
            standings.group_rank[0], table.find_final_teams(scope, standings.by_lot)
        )
        if not self.rules.conferences:
            return group_bounds, group_bounds
        seed_bounds = compute_seed_bounds(
            table, self.group, self.conference, group_bounds, self.rules.automatic
        )
        is_final = table.find_final_teams(scope, standings.by_lot | standings.cross_group_by_lot)
        return group_bounds, seed_bounds.with_final_ranks(sample.rank[0], is_final)

    def select_first_picks(self, result: TableResult, in_playoffs: BoolArray, rng: Generator) -> IntArray:
        """Return the team with the first draft pick in each replication.

        It is the worst team outside the playoffs. Ties go to the lowest strength of schedule.
        """
        win_rate = result.standings.points / self._points_divisor
        schedule_strength = (
            result.standings.points @ self._meeting_counts / (self._points_divisor @ self._meeting_counts)
        )
        # Within a conference the lower seed picks first. Between conferences, this approximates a coin toss.
        keys = (
            in_playoffs,
            win_rate.round(9),
            schedule_strength.round(9),
            -result.rank,
            rng.random(win_rate.shape),
        )
        is_worst = np.ones(win_rate.shape, bool)
        for key in keys:
            values = np.where(is_worst, key, np.inf)
            is_worst = values == values.min(axis=1, keepdims=True)
        return np.asarray(is_worst.argmax(axis=1))


def _encode_column(alignment: pd.DataFrame, column: str) -> IntArray:
    """Return the labels in `column` as indices in sorted order, or zeros if there is no such column."""
    return pd.factorize(alignment.get(column, np.zeros(len(alignment))), sort=True)[0].astype(np.int64)


def _encode_criteria(names: Sequence[TieBreak]) -> IntArray:
    return np.array([CRITERIA.index(name) for name in (*names, "lot")], np.int64)
