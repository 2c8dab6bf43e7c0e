"""Simulation of the knockout rounds, conditional on the ties that the sources list."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.rules.bracket import Bracket, BracketSlot, Pot, SlotKind
from leagues.rules.schema import Round
from leagues.schema.columns import SIDES
from predictor.competitions import what_if
from predictor.competitions.alignment import find_named_team
from predictor.competitions.clinching import Feasibility
from predictor.competitions.pairing import SlotAssignment, draw_field, enforce_pairs, reseed_field
from predictor.competitions.strengths import AWAY, HOME, NEUTRAL, Matchups, StrengthProcess
from predictor.competitions.table_stage import Margins, TableResult
from predictor.competitions.ties import Tie, TieBatch, get_home_team, group_into_ties

_DECIDER = Round(host="neutral", if_level=("shoot_out",))


class KnockoutStage:
    """The simulator of the rounds of `bracket` that have `dates`. Call `assign_ties` before `simulate`.

    `compute_table_feasibility` says which teams can, and which must, fill the table slots of a pot.

    Attributes:
        ties: By round, the listed ties.
        unassigned_ties: The listed ties that belong to no round.
        feasibility: By round, which teams can and which must play in it.
        unexpected_teams: The teams of listed ties that the earlier results do not qualify.
    """

    def __init__(
        self,
        bracket: Bracket,
        strengths: StrengthProcess,
        dates: dict[str, pd.Timestamp],
        compute_table_feasibility: Callable[[Pot], Feasibility],
    ) -> None:
        state = strengths.state
        self._state = state
        self._team_count = len(state.teams)
        self._compute_table_feasibility = compute_table_feasibility
        self._pots = {name: bracket.rounds[name] for name in dates}
        self._entrants = {
            name: pd.Index(state.teams).get_indexer(pd.Index(state.entrants[name])) for name in dates
        }
        self.rounds = {
            name: replace(round_, if_level=round_.if_level or state.rules.if_level)
            for name, round_ in state.rules.knockout.items()
            if name in dates
        }
        listed = state.playoffs[~state.playoffs["is_played"]]
        if any(round_.series for round_ in self.rounds.values()):
            listed = listed[[*SIDES, "date"]]  # One game's starter says little about the rest of a series.
        self.matchups = Matchups(strengths, min(dates.values(), default=state.day), listed, playoff=True)
        self._periods = {name: int(strengths.get_periods(date)) for name, date in dates.items()}
        self.unassigned_ties = group_into_ties(state)
        self.ties: dict[str, list[Tie]] = {name: [] for name in dates}
        self.feasibility: dict[str, Feasibility] = {}
        self.unexpected_teams: list[int] = []
        self._host_nations: dict[str, int] = {}
        for spellings in state.rules.hosts:
            if team := find_named_team(spellings, state.teams, state.sport):
                self._host_nations |= dict.fromkeys(spellings.split("|"), state.teams.index(team))
            else:
                state.notes.append(f"No team is named {spellings}, so that host has no home advantage.")

    @property
    def undecided_ties(self) -> list[Tie]:
        """The listed ties of all rounds that have no known winner."""
        return [tie for ties in self.ties.values() for tie in ties if tie.winner is None]

    def list_slots(self, rounds: Iterable[str]) -> list[BracketSlot]:
        """Return the distinct slots of `rounds`, in bracket order."""
        return list(dict.fromkeys(slot for name in rounds for pot in self._pots[name] for slot in pot))

    def assign_ties(self, sample: SlotAssignment, rng: Generator) -> None:
        """Assign each listed tie its round and any known winner, and compute each round's feasibility."""
        for name, pots in self._pots.items():
            is_possible, is_guaranteed = self.compute_feasibility(tuple(self.list_slots([name])))
            self._assign_to_round(name, is_possible)
            is_listed = np.zeros(self._team_count, bool)
            for tie in self.ties[name]:
                is_listed[tie.teams] = True
                self._check_hypothetical_games(self.rounds[name], tie, sample, rng)
                tie.bracket_indices = self._find_bracket_indices(name, tie)
                tie.winner = self._find_known_winner(self.rounds[name], tie, sample, rng)
                if tie.winner is None:
                    tie.winner = self._infer_winner(name, tie)
            self.unexpected_teams += np.flatnonzero(is_listed & ~is_possible).tolist()
            if 2 * len(self.ties[name]) == len(pots):
                is_possible = is_guaranteed = is_listed
            elif self._state.rules.runaway and not any(self.ties.values()):
                is_guaranteed = is_listed
            self.feasibility[name] = (is_possible | is_listed, is_guaranteed | is_listed)
        for tie in self.unassigned_ties:
            if tie.games[0].is_hypothetical:
                raise what_if.build_unknown_match_error(*self._state.get_names(tie.teams))

    def _check_hypothetical_games(
        self, round_: Round, tie: Tie, sample: SlotAssignment, rng: Generator
    ) -> None:
        """Raise UserError unless each what-if result within a started `tie` is that of its next game."""
        for index, game in enumerate(tie.games):
            if index == 0 or not game.is_hypothetical:
                continue
            home = get_home_team(round_, tie, index)
            earlier = replace(tie, games=tie.games[:index])
            names = self._state.get_names([game.home, game.away])
            if home is None or self._find_known_winner(round_, earlier, sample, rng) is not None:
                raise what_if.build_finished_tie_error(*names)
            if home != game.home and self._has_home_teams(round_):
                raise what_if.build_wrong_venue_error(*names)

    def _check_hypothetical_tie(
        self, round_: Round, tie: Tie, field: IntArray, slots: SlotAssignment, rng: Generator
    ) -> None:
        """Raise UserError unless the teams always meet, at the right venue, which sets the later venues."""
        if (np.isin(field[:, ::2], tie.teams) & np.isin(field[:, 1::2], tie.teams)).sum() != len(field):
            raise what_if.build_unknown_match_error(*self._state.get_names(tie.teams))
        if round_.host == "draw" or not self._has_home_teams(round_):
            return
        starts_at_home = _has_home_advantage(round_, field, slots, rng)
        if round_.legs == 2 or round_.series.startswith("A"):
            starts_at_home = ~starts_at_home
        if tie.teams[0] not in np.where(starts_at_home, field[:, ::2], field[:, 1::2]):
            raise what_if.build_wrong_venue_error(*self._state.get_names(tie.teams))

    def _has_home_teams(self, round_: Round) -> bool:
        return round_.host != "neutral" and not self._state.rules.neutral

    def _assign_to_round(self, name: str, is_possible: BoolArray) -> None:
        """Move ties to round `name`. An unlabelled tie joins if both its teams can qualify, or else one."""
        ties = self.ties[name]
        later_rounds = list(self._pots)[list(self._pots).index(name) + 1 :]
        has_later_byes = any(not slot.round for slot in self.list_slots(later_rounds))
        for qualified_count in (2, 1):
            if qualified_count == 1 and not ties and has_later_byes:
                return  # The sources omit this round, as the NBA's game logs omit the play-in.
            for tie in list(self.unassigned_ties):
                paired = {team for other in ties for team in other.teams}
                belongs = tie.stage == name if tie.stage else is_possible[tie.teams].sum() == qualified_count
                if belongs and paired.isdisjoint(tie.teams) and len(paired) < len(self._pots[name]):
                    ties.append(tie)
                    self.unassigned_ties.remove(tie)

    def _find_known_winner(
        self, round_: Round, tie: Tie, sample: SlotAssignment, rng: Generator
    ) -> int | None:
        """Return the winner of `tie` if its results determine one."""
        batch = self._build_listed_batch(round_, tie, np.zeros(sample.seeds.shape), sample, rng)
        winners = batch.simulate()
        if not (batch.next_game or batch.has_unknown_ending) and (winners == winners[0]).all():
            return int(winners[0])
        tie.has_unknown_ending = batch.has_unknown_ending
        return None

    def _infer_winner(self, name: str, tie: Tie) -> int | None:
        """Infer the winner of `tie` from its teams' later ties, for sources that lack the shoot-out."""
        later = [
            other
            for other in self.unassigned_ties
            if other.date > tie.date and set(other.teams) & set(tie.teams)
        ]
        advanced = {team for other in later for team in other.teams}.intersection(tie.teams)
        if not later or not self._has_loser_slots(name):
            return advanced.pop() if len(advanced) == 1 else None
        # The bracket says whether the first team to play again did so as the winner or as the loser.
        team = next(team for team in tie.teams if team in later[0].teams)
        for slot in self.list_slots([later[0].stage] if later[0].stage in self._pots else self._pots):
            if (
                slot.round == name
                and slot.kind is not SlotKind.ENTRANT
                and slot.number in tie.bracket_indices
            ):
                return team if slot.kind is SlotKind.WINNER else tie.get_opponent(team)
        return None

    def _has_loser_slots(self, name: str) -> bool:
        return any(slot.kind is SlotKind.LOSER and slot.round == name for slot in self.list_slots(self._pots))

    def _find_bracket_indices(self, name: str, tie: Tie) -> set[int]:
        """Return the ties of round `name` that `tie` can be. This matters only where losers play on."""
        pots = self._pots[name]
        indices = set(range(len(pots) // 2))
        if not self._has_loser_slots(name):
            return indices
        is_possible = {
            index: self.compute_feasibility(pots[2 * index] + pots[2 * index + 1])[0] for index in indices
        }
        return {index for index in indices if is_possible[index][tie.teams].all()} or indices

    def compute_feasibility(self, pot: Pot) -> Feasibility:
        """Return whether each team can, and whether it must, fill a slot of `pot`."""
        is_possible, is_guaranteed = self._compute_table_feasibility(pot)
        for kind, name in {(slot.kind, slot.round) for slot in pot if slot.round}:
            if kind is SlotKind.ENTRANT:
                is_possible[self._entrants[name]] = is_guaranteed[self._entrants[name]] = True
                continue
            can_advance = self.feasibility[name][0].copy()
            indices = {slot.number for slot in pot if slot.kind is kind and slot.round == name}
            for tie in self.ties[name]:
                if tie.winner is not None:
                    team = tie.winner if kind is SlotKind.WINNER else tie.get_opponent(tie.winner)
                    can_advance[tie.get_opponent(team)] = False
                    can_advance[team] &= bool(tie.bracket_indices & indices)
                    is_guaranteed[team] |= tie.bracket_indices <= indices
            is_possible |= can_advance
        return is_possible, is_guaranteed

    def simulate(
        self, slots: SlotAssignment, shifts: FloatArray, rng: Generator, margins: Margins
    ) -> dict[str, IntArray]:
        """Simulate every round, and return the field of each.

        The winners and losers are added to `slots`, and the margins of listed next games to `margins`.
        """
        fields = {}
        for name, round_ in self.rounds.items():
            slots.by_round[SlotKind.ENTRANT, name] = np.tile(self._entrants[name], (len(shifts), 1))
            field = fields[name] = self._draw_round(name, slots, rng)
            round_shifts = shifts[:, self._periods[name]]
            ties = self.ties[name]
            for tie in ties:
                if tie.games[0].is_hypothetical:
                    self._check_hypothetical_tie(round_, tie, field, slots, rng)
            tie_indices = enforce_pairs(field, [tie.teams for tie in ties], self._team_count, rng)
            winners = field[:, ::2].copy()
            if len(ties) < winners.shape[1]:
                winners = self._simulate_field(round_, field, round_shifts, slots, rng)
            for tie, indices in zip(ties, tie_indices, strict=True):
                winners[np.arange(len(field)), indices] = self._simulate_listed_tie(
                    round_, tie, round_shifts, slots, rng, margins
                )
            slots.by_round[SlotKind.WINNER, name] = winners
            slots.by_round[SlotKind.LOSER, name] = field[:, ::2] + field[:, 1::2] - winners
        return fields

    def _draw_round(self, name: str, slots: SlotAssignment, rng: Generator) -> IntArray:
        round_ = self.rounds[name]
        unique_labels = -np.arange(1, self._team_count + 1)  # For teams without a group or a country.
        exclusions = []
        if round_.apart and slots.table:
            exclusions.append(np.append(slots.table.group, unique_labels[slots.table.team_count :]))
        if round_.countries_apart:
            country = pd.factorize(pd.Series(self._state.teams).map(self._state.countries))[0]
            exclusions.append(np.where(country < 0, unique_labels, country))
        is_fully_listed = 2 * len(self.ties[name]) == len(self._pots[name])
        field = draw_field(self._pots[name], slots, rng, [] if is_fully_listed else exclusions)
        if round_.pairing != "reseed":
            return field
        bracket_count = len(slots.table.rules.group_counts) if slots.table and round_.by_conference else 1
        return reseed_field(field, slots.seeds, bracket_count)

    def _simulate_field(
        self, round_: Round, field: IntArray, shifts: FloatArray, slots: SlotAssignment, rng: Generator
    ) -> IntArray:
        """Simulate all ties of `field` from their start, and return the winners, shape (replication, tie)."""
        keeps_order = _has_home_advantage(round_, field, slots, rng)
        first = np.where(keeps_order, field[:, ::2], field[:, 1::2])
        second = np.where(keeps_order, field[:, 1::2], field[:, ::2])
        batch = TieBatch(
            round_,
            self.matchups,
            rng,
            first=first.ravel(),
            second=second.ravel(),
            venue=self._get_venues(round_, first, second).ravel(),
            shift_difference=(np.where(keeps_order, 1, -1) * _compute_differences(shifts, field)).ravel(),
            is_higher_seed=((_compute_differences(slots.seeds, field) <= 0) == keeps_order).ravel(),
        )
        return batch.simulate().reshape(first.shape)

    def _get_venues(self, round_: Round, first: IntArray, second: IntArray) -> IntArray:
        """Return the venue code of each tie. At a neutral tournament, only a host nation plays at home."""
        if self._has_home_teams(round_):
            return np.full(first.shape, HOME)
        teams = np.stack([first, second])
        if round_.venues:
            is_host = teams == [self._host_nations.get(name, -1) for name in round_.venues]
        else:
            is_host = np.isin(teams, list(self._host_nations.values()))
        return np.select([is_host[0] == is_host[1], is_host[0]], [NEUTRAL, HOME], AWAY)

    def _build_listed_batch(
        self, round_: Round, tie: Tie, shifts: FloatArray, slots: SlotAssignment, rng: Generator
    ) -> TieBatch:
        first, second = tie.teams[::-1] if round_.legs == 2 else tie.teams
        venue = NEUTRAL if tie.games[0].neutral else HOME
        return TieBatch(
            round_,
            self.matchups,
            rng,
            first=np.full(len(shifts), first),
            second=np.full(len(shifts), second),
            venue=np.full(len(shifts), AWAY - venue if round_.series.startswith("A") else venue),
            shift_difference=shifts[:, first] - shifts[:, second],
            is_higher_seed=slots.seeds[:, first] <= slots.seeds[:, second],
            games=tie.games,
        )

    def _simulate_listed_tie(
        self,
        round_: Round,
        tie: Tie,
        shifts: FloatArray,
        slots: SlotAssignment,
        rng: Generator,
        margins: Margins,
    ) -> IntArray:
        """Return the winner of `tie` in each replication, and add its next game's margin to `margins`."""
        if tie.winner is not None:
            return np.full(len(shifts), tie.winner)
        batch = self._build_listed_batch(round_, tie, shifts, slots, rng)
        winners = batch.simulate()
        if batch.next_game:
            at_home, margin = batch.next_game
            pair = (int(batch.first[0]), int(batch.second[0]))
            margins |= {pair: margin} if at_home else {pair[::-1]: -margin}
        return winners

    def simulate_decider(
        self, place: int, result: TableResult, slots: SlotAssignment, shifts: FloatArray, rng: Generator
    ) -> None:
        """Where the teams at the one-based `place` and the next have equal points, rank them by a match."""
        pair = result.rank.argsort(axis=1)[:, place - 1 : place + 1]
        if pair.shape[1] < 2:
            return
        winner = self._simulate_field(_DECIDER, pair, shifts[:, -1], slots, rng)[:, 0]
        for tie in self.unassigned_ties:
            round_ = replace(_DECIDER, legs=2 if len(tie.games) > 1 else 1)
            listed_winner = self._simulate_listed_tie(round_, tie, shifts[:, -1], slots, rng, {})
            winner = np.where(np.isin(pair, tie.teams).all(axis=1), listed_winner, winner)
        is_level = _compute_differences(result.standings.points, pair)[:, 0] == 0
        swapped = np.flatnonzero(is_level & (winner == pair[:, 1]))
        result.rank[swapped[:, None], pair[swapped]] += [1, -1]


def _compute_differences(values: FloatArray | IntArray, field: IntArray) -> FloatArray:
    """Return, by replication and tie of `field`, the first team's entry of `values` minus the second's."""
    gathered = np.take_along_axis(values, field, 1)
    return np.asarray(gathered[:, ::2] - gathered[:, 1::2], float)


def _has_home_advantage(round_: Round, field: IntArray, slots: SlotAssignment, rng: Generator) -> BoolArray:
    """Return, by replication and tie, whether the first team has the game, second leg or series at home."""
    shape = field[:, ::2].shape
    if round_.host == "draw":
        return rng.random(shape) < 0.5
    if round_.host not in ("seed", "record"):
        return np.ones(shape, bool)
    is_higher_seed = _compute_differences(slots.seeds, field) <= 0
    if round_.host == "seed":
        return is_higher_seed
    points_difference = _compute_differences(slots.points, field)
    return np.where(points_difference == 0, is_higher_seed, points_difference > 0)
