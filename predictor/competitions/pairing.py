"""Pairing of a knockout round in each replication, from table ranks and earlier rounds.

A field is an array of team indices, shape (replication, 2 * tie): columns 2k and 2k + 1 meet in tie k.
"""

import numpy as np
from numpy.random import Generator

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.errors import UserError
from leagues.rules.bracket import BracketSlot, Pot, SlotKind
from predictor.competitions.clinching import Feasibility, RankBounds
from predictor.competitions.kernels import THIRD_RANK
from predictor.competitions.table_stage import TableResult, TableStage

_MAX_DRAW_ATTEMPTS = 5000


class SlotAssignment:
    """The team in each bracket slot, for a batch in which the stage `table` ended with `result`.

    Attributes:
        by_round: The winners, losers and entrants of each round, shape (replication, slot number).
        seeds: The rank in the table, shape (replication, team). Teams from outside the table come last.
        points: The points in the table, shape (replication, team).
    """

    def __init__(
        self, replication_count: int, team_count: int, table: TableStage | None, result: TableResult | None
    ) -> None:
        self.replication_count = replication_count
        self.table = table
        self._result = result
        self.by_round: dict[tuple[SlotKind, str], IntArray] = {}
        self._rankings: dict[BracketSlot, IntArray] = {}
        self.seeds = np.full((replication_count, team_count), team_count)
        self.points: FloatArray = np.zeros(self.seeds.shape)
        if result:
            self.seeds[:, : result.rank.shape[1]] = result.rank
            self.points[:, : result.rank.shape[1]] = result.standings.points

    def get_teams(self, pot: Pot) -> IntArray:
        """Return the teams in the slots of `pot`, shape (replication, slot)."""
        teams = np.array([self._get_team(slot) for slot in pot], np.int64)
        return teams.reshape(len(pot), self.replication_count).T

    def to_mask(self, teams: IntArray) -> BoolArray:
        """Convert team indices, shape (replication, any), to a mask of shape (replication, team)."""
        mask = np.zeros(self.seeds.shape, bool)
        np.put_along_axis(mask, teams, True, axis=1)
        return mask

    def _get_team(self, slot: BracketSlot) -> IntArray:
        if slot.round:
            return self.by_round[slot.kind, slot.round][:, slot.number]
        key = slot._replace(number=0)
        if key not in self._rankings:
            self._rankings[key] = self._compute_ranking(slot)
        if slot.number >= self._rankings[key].shape[1]:
            raise UserError(f"The rules name place {slot.number + 1}, which this table lacks. Correct them.")
        return self._rankings[key][:, slot.number]

    def _compute_ranking(self, slot: BracketSlot) -> IntArray:
        """Return the teams of the table that `slot` refers to, shape (replication, rank)."""
        table = self.table
        result = self._result
        assert table and result  # Valid rules name no rank without a table.
        if slot.kind is SlotKind.THIRD:
            return _select_best_thirds(table, result)
        in_conference = table.conference == slot.conference
        if slot.kind is SlotKind.RANK:
            return _sort_by_rank(in_conference, result.rank)
        if not table.rules.conferences:
            return _sort_by_rank(table.group == slot.group, result.standings.group_rank)
        # Divisions are lettered in the order of their winners' seeds.
        rankings = [
            _sort_by_rank(table.group == division, result.standings.group_rank)
            for division in np.unique(table.group[in_conference])
        ]
        min_size = min(ranking.shape[1] for ranking in rankings)
        divisions = np.stack([ranking[:, :min_size] for ranking in rankings], axis=1)
        selected = np.take_along_axis(result.rank, divisions[:, :, 0], 1).argsort(axis=1)[:, slot.group]
        return np.asarray(divisions[np.arange(self.replication_count), selected])


def _sort_by_rank(members: BoolArray, ranks: IntArray) -> IntArray:
    """Invert the permutation `ranks` among `members`, giving team indices of shape (replication, rank)."""
    teams = np.flatnonzero(members)
    ranking = np.empty((len(ranks), len(teams)), np.int64)
    np.put_along_axis(ranking, ranks[:, teams], teams[None], axis=1)
    return ranking


def _select_best_thirds(table: TableStage, result: TableResult) -> IntArray:
    """Return the best third-placed teams, in the order of `thirds_table` if there is one, or else by rank."""
    best = result.standings.cross_group_rank.argsort(axis=1)[:, : table.rules.best_thirds]
    if not table.rules.thirds_table:
        return best
    row_groups = np.array([list(row.encode()) for row in table.rules.thirds_table]) - ord("A")
    bitmasks = (1 << row_groups).sum(axis=1)
    rows = bitmasks.argsort()[np.searchsorted(np.sort(bitmasks), (1 << table.group[best]).sum(axis=1))]
    third_by_group = np.zeros((len(best), table.group.max() + 1), np.int64)
    np.put_along_axis(third_by_group, table.group[best], best, axis=1)
    return np.take_along_axis(third_by_group, row_groups[rows], axis=1)


def draw_field(
    pots: list[Pot], slots: SlotAssignment, rng: Generator, exclusions: list[IntArray]
) -> IntArray:
    """Draw a field from `pots` by rejection sampling, so that every allowed pairing is equally likely.

    Each of `exclusions` gives a label per team, such as its country. Teams with the same label do not meet.
    """
    teams_by_pot = {pot: slots.get_teams(pot) for pot in pots}
    field = np.empty((slots.replication_count, len(pots)), np.int64)
    pending = np.arange(slots.replication_count)
    for _ in range(_MAX_DRAW_ATTEMPTS):
        for pot, teams in teams_by_pot.items():
            columns = [column for column, other in enumerate(pots) if other == pot]
            drawn = rng.permuted(teams[pending], axis=1) if len(pot) > 1 else teams[pending]
            field[pending[:, None], columns] = drawn[:, : len(columns)]
        is_rejected = np.zeros(len(pending), bool)
        for labels in exclusions:
            is_rejected |= (labels[field[pending, ::2]] == labels[field[pending, 1::2]]).any(axis=1)
        pending = pending[is_rejected]
        if not len(pending):
            return field
    raise UserError("No draw keeps these teams apart. Remove `apart` or `countries_apart` from the rules.")


def reseed_field(field: IntArray, seeds: IntArray, bracket_count: int) -> IntArray:
    """Pair the best seed with the worst, and so on, in each of `bracket_count` equal blocks of `field`."""
    shape = (len(field), bracket_count, -1)
    order = np.take_along_axis(seeds, field, 1).reshape(shape).argsort(axis=2, kind="stable")
    ranked = np.take_along_axis(field.reshape(shape), order, 2)
    half = ranked.shape[2] // 2
    return np.stack([ranked[..., :half], ranked[..., ::-1][..., :half]], axis=3).reshape(field.shape)


def enforce_pairs(field: IntArray, pairs: list[list[int]], team_count: int, rng: Generator) -> list[IntArray]:
    """Edit `field` in place so that the known `pairs` meet, overriding any simulated draw or lot.

    A pair prefers columns that its teams occupy in some replication, then those that they occupy in this one.

    Returns:
        For each pair, its tie index in each replication.
    """
    is_feasible = np.zeros((field.shape[1], team_count), bool)
    is_feasible[np.arange(field.shape[1]), field] = True
    opposite = np.arange(field.shape[1]) ^ 1
    is_taken = np.zeros(field.shape, bool)
    rows = np.arange(len(field))
    tie_indices = []
    for team, opponent in pairs:
        column = (field == team).argmax(axis=1)
        unpaired = np.flatnonzero((field[rows, column] != team) | (field[rows, column ^ 1] != opponent))
        if len(unpaired):
            feasible_count = is_feasible[:, team].astype(int) + is_feasible[opposite, opponent]
            unmoved_count = (field[unpaired] == team).astype(int) + (field[unpaired][:, opposite] == opponent)
            priority = 3 * feasible_count + unmoved_count + rng.random(unmoved_count.shape)
            column[unpaired] = np.where(is_taken[unpaired], -1, priority).argmax(axis=1)
            _move_team(field, unpaired, team, column[unpaired])
            _move_team(field, unpaired, opponent, column[unpaired] ^ 1)
        is_taken[rows, column] = is_taken[rows, column ^ 1] = True
        tie_indices.append(column // 2)
    return tie_indices


def _move_team(field: IntArray, rows: IntArray, team: int, columns: IntArray) -> None:
    """Swap `team` with the occupant of `columns`, which drops out if `team` was not in the field."""
    field[rows] = np.where(field[rows] == team, field[rows, columns][:, None], field[rows])
    field[rows, columns] = team


def compute_table_feasibility(
    pot: Pot, table: TableStage, group_bounds: RankBounds, bounds: RankBounds, sample: TableResult
) -> Feasibility:
    """Return whether each team of `table` can, and whether it must, fill a table slot of `pot`.

    `group_bounds` bound the rank in the group, and `bounds` the overall rank or seed.
    """
    # By [team, rank]: 1 if that rank always fills a slot, 0 if it never does, and otherwise in between.
    rank_coverage, group_coverage = np.zeros((2, table.team_count, table.team_count))
    for slot in pot:
        in_conference = table.conference == slot.conference
        if slot.kind is SlotKind.RANK:
            rank_coverage[in_conference, slot.number] = 1
        elif slot.kind is SlotKind.GROUP_RANK and table.rules.conferences:
            group_coverage[in_conference, slot.number] += 1 / table.rules.group_counts[slot.conference]
        elif slot.kind is SlotKind.GROUP_RANK:
            group_coverage[table.group == slot.group, slot.number] = 1
    if third_count := sum(slot.kind is SlotKind.THIRD for slot in pot):
        third_ranks = sample.standings.cross_group_rank[0]
        fraction = third_count / table.rules.best_thirds
        last_in_first_out = third_ranks.argsort()[table.rules.best_thirds - 1 :][:2]
        if table.is_finished and not sample.standings.cross_group_by_lot[0, last_in_first_out].all():
            # Teams that a lot separates have the same record, so it is the group that qualifies.
            qualified_groups = table.group[third_ranks < table.rules.best_thirds]
            group_coverage[:, THIRD_RANK] = fraction * np.isin(table.group, qualified_groups)
        else:
            group_coverage[:, THIRD_RANK] = fraction / 2
    is_possible, is_guaranteed = np.zeros((2, table.team_count), bool)
    ranks = np.arange(table.team_count)
    for coverage, (best, worst) in ((rank_coverage, bounds), (group_coverage, group_bounds)):
        is_attainable = (ranks >= best[:, None]) & (ranks <= worst[:, None])
        is_possible |= (is_attainable & (coverage > 0)).any(axis=1)
        is_guaranteed |= (~is_attainable | (coverage > 1 - 1e-9)).all(axis=1)
    return is_possible, is_guaranteed
