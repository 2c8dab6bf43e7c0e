"""Simulation of a table that splits into sections, as in Scotland, Austria and Belgium."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from numpy.random import Generator

from leagues.arrays import FloatArray, IntArray
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import UserError
from leagues.rules.schema import Split
from predictor.competitions.clinching import PartialTable, RankBounds, compute_group_bounds
from predictor.competitions.kernels import RankingInput
from predictor.competitions.strengths import Matchups, StrengthProcess
from predictor.competitions.table_stage import TableResult, TableStage, encode_scores

_ROUNDING = {"halved_down": np.floor, "halved_up": np.ceil}


class SplitStage:
    """The simulator of the split that follows the stage `table`. All its games are forecast for `date`.

    The argument `before` of its methods is the result of that earlier stage.
    """

    def __init__(
        self, rules: Split, table: TableStage, strengths: StrengthProcess, date: pd.Timestamp
    ) -> None:
        self._rules = rules
        self._table = table
        self._state = strengths.state
        self._matchups = Matchups(strengths, date, self._state.split[:0], playoff=False)
        self._period = int(strengths.get_periods(date))
        self._section_by_rank = np.repeat(np.arange(len(rules.sections)), rules.sections)
        self._section_starts = np.cumsum([0, *rules.sections])
        games = [
            (start + higher, start + lower, meeting)
            for start, size, meetings in zip(
                self._section_starts, rules.sections, rules.meetings, strict=False
            )
            for (higher, lower), meeting in product(combinations(range(size), 2), range(meetings))
        ]
        # By game: its teams' ranks before the split, and the index of the meeting between them.
        self._higher_rank, self._lower_rank, self._meeting = np.array(games, np.int64).reshape(-1, 3).T
        self._listed_sides = self._state.encode_sides(self._state.split)
        self._home_teams, self._known_scores = self._build_meeting_lookup()

    def _build_meeting_lookup(self) -> tuple[IntArray, FloatArray]:
        """Return the home team and the score row (NaN if unplayed), indexed by [team, opponent, meeting]."""
        team_count = self._table.team_count
        max_meetings = max(self._rules.meetings)
        home_counts = np.zeros((team_count, team_count), np.int64)
        np.add.at(home_counts, tuple(self._table.sides.T), 1)
        home_teams = np.zeros((team_count, team_count, max_meetings), np.int64)
        known_scores = np.full((*home_teams.shape, 3), np.nan)
        scores = np.where(self._state.split[["is_played"]], encode_scores(self._state.split), np.nan)
        for team, opponent in combinations(range(team_count), 2):
            listed = np.flatnonzero(np.isin(self._listed_sides, (team, opponent)).all(axis=1))
            if len(listed) > max_meetings:
                raise self._build_mismatch_error(team, opponent)
            # The team with fewer home games in the pair starts at home, and then the venue alternates.
            surplus = home_counts[team, opponent] - home_counts[opponent, team]
            home = opponent if surplus > 0 or (surplus == 0 and (team + opponent) % 2) else team
            for meeting in range(max_meetings):
                cells = ([team, opponent], [opponent, team], meeting)
                if meeting < len(listed):
                    home = self._listed_sides[listed[meeting], 0]
                    known_scores[cells] = scores[listed[meeting]]
                home_teams[cells] = home
                home = team + opponent - home
        return home_teams, known_scores

    def _build_mismatch_error(self, home: int, away: int) -> UserError:
        match = " v ".join(self._state.get_names([home, away]))
        remedy = ("Add any missing results, and give any points deduction with ", Argument("deductions"), ".")
        return UserError(Diagnostic(f"{match} does not fit the split of {self._state.title}.", remedy=remedy))

    def _build_schedule(self, rank: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the sides and known score rows, by replication and game, given the `rank` at the split."""
        order = rank.argsort(axis=1)
        higher = order[:, self._higher_rank]
        lower = order[:, self._lower_rank]
        home = self._home_teams[higher, lower, self._meeting]
        sides = np.stack([home, higher + lower - home], axis=2)
        return sides, self._known_scores[higher, lower, self._meeting]

    def _compute_carried_points(self, before: TableResult) -> tuple[FloatArray, FloatArray]:
        """Return the points carried over, and those lost by rounding, each of shape (replication, team)."""
        exact = before.standings.points.copy()
        rounded = exact.copy()
        for section, rule in enumerate(self._rules.points):
            if rule in _ROUNDING:
                members = self._section_by_rank[before.rank] == section
                exact[members] /= 2
                rounded[members] = _ROUNDING[rule](exact[members])
        return rounded, exact - rounded

    def simulate(
        self, before: TableResult, shifts: FloatArray, rng: Generator, tracked: Sequence[tuple[int, int]]
    ) -> TableResult:
        """Continue each replication of `before`, recording the margins of the `tracked` pairs."""
        section = self._section_by_rank[before.rank]
        has_games = np.array(self._rules.meetings)[section] > 0
        for home, away in self._listed_sides:
            if ((section[:, home] != section[:, away]) & has_games[:, [home, away]].any(axis=1)).all():
                raise self._build_mismatch_error(home, away)
        sides, known = self._build_schedule(before.rank)
        home_shifts, away_shifts = (
            np.take_along_axis(shifts[:, self._period], sides[..., side], 1) for side in range(2)
        )
        sampled = self._matchups.sample_scores(sides[..., 0], sides[..., 1], home_shifts - away_shifts, rng)
        scores = np.where(np.isnan(known), sampled, known).astype(np.float32)
        earlier_sides = np.broadcast_to(self._table.sides, (len(sides), *self._table.sides.shape))
        carried_points, rounding_loss = self._compute_carried_points(before)
        results = RankingInput(
            sides=np.concatenate([earlier_sides, sides], axis=1),
            scores=np.ascontiguousarray(np.concatenate([before.scores, scores.swapaxes(0, 1)])),
            first_new_game=len(self._table.sides),
            initial_points=carried_points,
            group=section,
            rounding_loss=rounding_loss,
            previous_rank=before.rank,
        )
        tie_breaks = self._rules.tie_breaks or ("unrounded", *self._table.rules.tie_breaks)
        standings = self._table.compute_standings(results, tie_breaks, rng)
        margins = dict(before.margins)
        for pair in tracked if self._table.is_finished else ():
            is_match = (sides == pair).all(axis=2) & np.isnan(known[..., 0])
            if is_match.any(axis=1).all():
                score = scores[np.arange(len(scores)), is_match.argmax(axis=1)]
                margins[pair] = score[:, 0] - score[:, 1]
        return TableResult(
            standings, self._section_starts[section] + standings.group_rank, results.scores, margins
        )

    def has_started(self, bounds: RankBounds) -> bool:
        """Return whether the table stage has finished, and its rank `bounds` fix every team's section."""
        return self._table.is_finished and np.array_equal(*self._section_by_rank[np.array(bounds)])

    def compute_progress(self, before: TableResult) -> tuple[PartialTable, IntArray]:
        """Return the current table of a split that has started, and the sides of its played games."""
        sides, known = (values[0] for values in self._build_schedule(before.rank[:1]))
        is_played = ~np.isnan(known[:, 0])
        carried_points, _ = self._compute_carried_points(before)
        points = carried_points[0] + self._table.sum_points(sides[is_played], known[is_played])
        return self._table.partial_table._replace(points=points, sides=sides[~is_played]), sides[is_played]

    def compute_bounds(self, table_bounds: RankBounds, before: TableResult, after: TableResult) -> RankBounds:
        """Return the bounds of the final ranks, from those of the table stage and a sample batch."""
        if not self.has_started(table_bounds):
            return self._compute_bounds_before_split(table_bounds)
        section = self._section_by_rank[table_bounds.best]
        table, _ = self.compute_progress(before)
        bounds = RankBounds(
            *(self._section_starts[section] + ranks for ranks in compute_group_bounds(table, section))
        )
        is_final = table.find_final_teams(section, before.standings.by_lot | after.standings.by_lot)
        return bounds.with_final_ranks(after.rank[0], is_final)

    def _compute_bounds_before_split(self, table_bounds: RankBounds) -> RankBounds:
        """Count a rival as certain to finish ahead if it does so in every section that the two can share."""
        best_section, worst_section = self._section_by_rank[np.array(table_bounds)]
        table = self._table.partial_table
        must_lead, _ = table.compare_teams()
        for section, size in enumerate(self._rules.sections):
            points_range = np.array(table.compute_points_range())
            if self._rules.points and self._rules.points[section] in _ROUNDING:
                points_range = _ROUNDING[self._rules.points[section]](points_range / 2)
            game_count = self._rules.meetings[section] * (size - 1)
            minimum = points_range[0] + game_count * table.result_points.min()
            maximum = points_range[1] + game_count * table.result_points.max()
            can_qualify = (best_section <= section) & (section <= worst_section)
            must_lead &= ~np.outer(can_qualify, can_qualify) | (minimum[None, :] > maximum[:, None])
        must_lead |= worst_section[None, :] < best_section[:, None]
        return RankBounds(
            best=np.maximum(self._section_starts[best_section], must_lead.sum(axis=1)),
            worst=np.minimum(self._section_starts[worst_section + 1], len(must_lead) - must_lead.sum(axis=0))
            - 1,
        )
