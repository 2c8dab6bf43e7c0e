"""Monte Carlo simulation of a competition's stages in sequence, in batches of replications."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from backtests.walk_forward.protocols import Forecaster
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.errors import UserError
from leagues.rules.bracket import Bracket, BracketSlot, Pot, SlotKind
from predictor.competitions.clinching import Feasibility, RankBounds
from predictor.competitions.knockout import KnockoutStage
from predictor.competitions.pairing import SlotAssignment, compute_table_feasibility
from predictor.competitions.season_state import SeasonState
from predictor.competitions.split_stage import SplitStage
from predictor.competitions.strengths import StrengthProcess
from predictor.competitions.table_stage import Margins, TableResult, TableStage

_PILOT_REPLICATIONS = 64
"""The size of the pilot batch, which shows what is already determined."""
_MAX_BATCH_REPLICATIONS = 10_000
_MAX_BATCH_GAMES = 1_000_000
_FIRST_PICK = "p_first_pick"
_WEEK = pd.Timedelta(weeks=1)


class BatchResult(NamedTuple):
    """The outcomes of a batch of replications."""

    table: TableResult | None
    events: dict[str, BoolArray]
    """By probability column: whether the event occurred, shape (replication, team)."""
    fields: dict[str, IntArray]
    """By round: its teams, shape (replication, 2 * tie)."""
    winners: dict[str, IntArray]
    """By round: its winners, shape (replication, tie)."""
    margins: Margins


class Simulation:
    """The simulator of the remainder of the season `state` under the fitted `model`.

    `deductions` are points by team. With `fixed`, team strengths are constant and known.

    Attributes:
        points: The current points of each team of the table.
        played_counts: The number of games that each team of the table has played.
        next_matches: The fixtures whose effect on the probabilities is tracked.
        pilot: A small batch with a fixed seed.
    """

    def __init__(self, state: SeasonState, model: Forecaster, deductions: FloatArray, *, fixed: bool) -> None:
        rules = state.rules
        self.state = state
        self._team_count = len(state.teams)
        split_date, round_dates, end_date = _estimate_dates(state)
        self.strengths = StrengthProcess(state, model, end_date, fixed=fixed)
        self._table = TableStage(rules.table, self.strengths, deductions) if rules.table else None
        self._split = None
        if rules.split and self._table:
            self._split = SplitStage(rules.split, self._table, self.strengths, split_date)
        bracket = Bracket(rules)
        self.knockout = KnockoutStage(bracket, self.strengths, round_dates, self._compute_table_feasibility)
        self._events = self._define_events(bracket)
        self.next_matches = _select_next_matches(state)
        game_count = len(state.games) + rules.split_games
        self.batch_size = min(_MAX_BATCH_GAMES // max(game_count, 1) + 1, _MAX_BATCH_REPLICATIONS)

        rng = np.random.default_rng(0)
        shifts = self.strengths.sample_shifts(_PILOT_REPLICATIONS, rng)
        self._pilot_table = self._analyze_table(self._table, shifts, rng) if self._table else None
        self.knockout.assign_ties(self._assign_slots(shifts, self._pilot_table), rng)
        self.pilot = self.simulate_batch(_PILOT_REPLICATIONS, rng)

    def _define_events(self, bracket: Bracket) -> dict[str, Pot | str]:
        """Return, by probability column, the slots that achieve the event or the name of a round."""
        rules = self.state.rules
        events: dict[str, Pot | str] = {}
        if table := rules.table:
            if not rules.has_final and not table.groups:
                events["p_title"] = self._list_rank_slots(0, 1)
            if table.top or not rules.has_final:
                events["p_top"] = self._list_rank_slots(0, table.top)
            if table.relegated is not None:
                events["p_relegation"] = (
                    self._list_rank_slots(-table.relegated, None) if table.relegated else ()
                )
        named = {
            f"p_{name}": pot
            for name, pot in bracket.events.items()
            if all(not slot.round or slot.round in self.knockout.rounds for slot in pot)
        }
        rounds = {f"p_{name}": name for name, round_ in self.knockout.rounds.items() if round_.shown}
        if "final" not in self.knockout.rounds:
            return {**events, **rounds, **named}
        champion = (BracketSlot(SlotKind.WINNER, 0, round="final"),)
        return {**events, **named, **rounds, "p_final": "final", "p_title": champion}

    def _list_rank_slots(self, start: int, stop: int | None) -> Pot:
        """Return the slots of the ranks `start:stop` of the league, or of each group or conference."""
        assert self._table
        has_groups = bool(self._table.rules.groups)
        sizes = np.bincount(self._table.group if has_groups else self._table.conference)
        return tuple(
            BracketSlot(SlotKind.GROUP_RANK, rank, group=index)
            if has_groups
            else BracketSlot(SlotKind.RANK, rank, conference=index)
            for index, size in enumerate(sizes)
            for rank in range(size)[start:stop]
        )

    def _assign_slots(self, shifts: FloatArray, result: TableResult | None) -> SlotAssignment:
        return SlotAssignment(len(shifts), self._team_count, self._table, result)

    def _analyze_table(self, table: TableStage, shifts: FloatArray, rng: Generator) -> TableResult:
        """Set the current points, the games played and the rank bounds, and return a pilot result."""
        result = before_split = table.simulate(shifts, rng, [])
        self._group_bounds, self._bounds = table.compute_bounds(result)
        self.points = table.current_points
        played_sides = table.played_sides
        if self._split:
            result = self._split.simulate(before_split, shifts, rng, [])
            if self._split.has_started(self._bounds):
                split_table, split_sides = self._split.compute_progress(before_split)
                self.points = split_table.points
                played_sides = np.concatenate([played_sides, split_sides])
            self._group_bounds = self._bounds = self._split.compute_bounds(self._bounds, before_split, result)
        self.played_counts = np.bincount(played_sides.ravel(), minlength=table.team_count)
        self._report_random_draws(table, result)
        self._widen_bounds_for_deciders(table, result)
        return result

    def _report_random_draws(self, table: TableStage, pilot: TableResult) -> None:
        """Add a note that names the teams of finished groups that only a random draw separates."""
        is_finished = ~np.isin(table.group, table.group[table.remaining_sides])
        if self._split or table.rules.conferences:
            is_finished &= table.is_finished
        if names := self.state.get_names(np.flatnonzero(pilot.standings.by_lot.all(axis=0) & is_finished)):
            self.state.notes.append(
                f"No score-based tie-break separates {', '.join(names)}, so lots are drawn."
            )

    def _widen_bounds_for_deciders(self, table: TableStage, pilot: TableResult) -> None:
        """Widen the rank bounds of two teams with equal final points, which a deciding match may swap."""
        for place in table.rules.deciders:
            pair = pilot.rank[0].argsort()[place - 1 : place + 1]
            best, worst = (ranks.copy() for ranks in self._bounds)
            if len(pair) == 2 and (best == worst)[pair].any() and not np.ptp(self.points[pair]):
                best[pair] = best[pair].min()
                worst[pair] = worst[pair].max()
                self._bounds = RankBounds(best, worst)
                names = " and ".join(self.state.get_names(pair))
                self.state.notes.append(f"{names} are level on points, so a match decides place {place}.")

    def _compute_table_feasibility(self, pot: Pot) -> Feasibility:
        is_possible, is_guaranteed = np.zeros((2, self._team_count), bool)
        if self._table and self._pilot_table:
            size = self._table.team_count
            if any(slot.number >= size for slot in pot if not slot.round):
                raise UserError(
                    f"The rules name a place beyond the {size} of {self.state.title}. Correct them."
                )
            is_possible[:size], is_guaranteed[:size] = compute_table_feasibility(
                pot, self._table, self._group_bounds, self._bounds, self._pilot_table
            )
        return is_possible, is_guaranteed

    def compute_feasibility(self, column: str) -> Feasibility:
        """Return, by team, whether the event of a probability `column` is possible and is guaranteed."""
        if column == _FIRST_PICK:
            return self._compute_first_pick_feasibility()
        event = self._events[column]
        if isinstance(event, str):
            return self.knockout.feasibility[event]
        return self.knockout.compute_feasibility(event)

    def _compute_first_pick_feasibility(self) -> Feasibility:
        """Eliminate a team that must reach the playoffs, or must finish above a team that cannot."""
        assert self._table
        playoff_slots = tuple(
            slot for slot in self.knockout.list_slots(self.knockout.rounds) if not slot.round
        )
        can_qualify, must_qualify = self._compute_table_feasibility(playoff_slots)
        size = self._table.team_count
        must_lead, _ = self._table.partial_table.compare_teams()
        is_possible = np.zeros(self._team_count, bool)
        is_possible[:size] = ~must_qualify[:size] & ~must_lead[~can_qualify[:size]].any(axis=0)
        return is_possible, is_possible & (is_possible.sum() == 1)

    def simulate_batch(self, replication_count: int, rng: Generator) -> BatchResult:
        """Simulate the season to its end `replication_count` times."""
        shifts = self.strengths.sample_shifts(replication_count, rng)
        result = self._simulate_table(self._table, shifts, rng) if self._table else None
        slots = self._assign_slots(shifts, result)
        margins = result.margins if result else {}
        fields = self.knockout.simulate(slots, shifts, rng, margins)
        is_cancelled = self._apply_runaway_rule(slots)
        events = {}
        if self._table and result and self._table.rules.draft:
            in_playoffs = np.zeros(slots.seeds.shape, bool)
            for field in fields.values():
                in_playoffs |= slots.to_mask(field)
            picks = self._table.select_first_picks(result, in_playoffs[:, : self._table.team_count], rng)
            events[_FIRST_PICK] = slots.to_mask(picks[:, None])
        for column, event in self._events.items():
            if isinstance(event, str):
                events[column] = slots.to_mask(fields[event]) & ~is_cancelled[:, None]
            else:
                events[column] = slots.to_mask(slots.get_teams(event))
        winners = {name: slots.by_round[SlotKind.WINNER, name] for name in fields}
        return BatchResult(result, events, fields, winners, margins)

    def _simulate_table(self, table: TableStage, shifts: FloatArray, rng: Generator) -> TableResult:
        tracked = [(home, away) for home, away in self.state.encode_sides(self.next_matches).tolist()]
        result = table.simulate(shifts, rng, tracked)
        if self._split:
            result = self._split.simulate(result, shifts, rng, tracked)
        for place in table.rules.deciders:
            self.knockout.simulate_decider(place, result, self._assign_slots(shifts, result), shifts, rng)
        return result

    def _apply_runaway_rule(self, slots: SlotAssignment) -> BoolArray:
        """Award the play-offs to a team with a sufficient points lead, and return those replications."""
        rule = self.state.rules.runaway
        if not rule or any(self.knockout.ties.values()):
            return np.zeros(slots.replication_count, bool)
        pair = slots.get_teams(
            (BracketSlot(SlotKind.RANK, rule.place - 1), BracketSlot(SlotKind.RANK, rule.place))
        )
        points = np.take_along_axis(slots.points, pair, 1)
        is_cancelled = points[:, 0] - points[:, 1] > rule.lead
        winners = slots.by_round[SlotKind.WINNER, list(self.knockout.rounds)[-1]]
        winners[is_cancelled, 0] = pair[is_cancelled, 0]
        return np.asarray(is_cancelled)

    def list_possible_fixtures(self) -> pd.DataFrame:
        """Return the games that can still be played, so that a note can name their assumed starters."""
        is_active = np.zeros(self._team_count, bool)
        for name, ties in self.knockout.ties.items():
            is_undecided = self.knockout.feasibility[name][0].copy()
            for tie in ties:
                is_undecided[tie.teams] = tie.winner is None
            is_active |= is_undecided
        pairs = self.knockout.matchups.fixtures
        return pd.concat(
            [self.state.remaining_games, pairs[is_active[self.state.encode_sides(pairs)].all(axis=1)]]
        )


def _estimate_dates(state: SeasonState) -> tuple[pd.Timestamp, dict[str, pd.Timestamp], pd.Timestamp]:
    """Return the midpoint of the split, the date of each round that can be simulated, and the end date."""
    split_date = end = max(state.remaining_games["date"], default=state.day)
    if split := state.rules.split:
        weeks = state.remaining_split_count / (sum(split.sections) / 2)
        split_date = (end + weeks / 2 * _WEEK).normalize()
        end = (end + weeks * _WEEK).normalize()
    round_dates = {}
    for name in state.entrants:
        listed = state.playoffs["date"][state.playoffs["stage"] == name]
        end = (
            max(end, listed.min())
            if len(listed)
            else end + pd.Timedelta(days=state.rules.knockout[name].days)
        )
        round_dates[name] = end
    return split_date, round_dates, end


def _select_next_matches(state: SeasonState) -> pd.DataFrame:
    """Return the upcoming fixtures that are the next one of either team."""
    sides = state.encode_sides(state.upcoming)
    is_next = ~pd.Series(sides.ravel()).duplicated().to_numpy().reshape(-1, 2)
    return state.upcoming[is_next.any(axis=1) & (sides >= 0).all(axis=1)]
