"""Aggregation of Monte Carlo replications into the tables of a season projection."""

from collections import defaultdict

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray
from leagues.progress import show_progress
from predictor.competitions.simulation import BatchResult, Simulation

CLINCHED, ELIMINATED = "clinched", "out"
_MIN_CONDITIONAL_SAMPLE = 30
"""A probability conditional on a result is NaN if that result occurred in fewer replications."""


class Tally:
    """The event counts over `replication_count` replications of `simulation`, from the random `seed`.

    Attributes:
        probabilities: The relative frequency of each event (column) for each team (row).
    """

    def __init__(self, simulation: Simulation, replication_count: int, seed: int) -> None:
        self._simulation = simulation
        self._state = simulation.state
        self._teams = pd.Index(self._state.teams, name="team")
        self._replication_count = replication_count
        columns = list(simulation.pilot.events)
        table_size = len(self._state.alignment)
        self._point_sums = np.zeros(table_size)
        self._rank_counts = np.zeros((table_size, table_size))
        self._event_counts = np.zeros((len(columns), len(self._teams)))
        self._win_counts = {name: np.zeros(len(self._teams)) for name in simulation.pilot.winners}
        # By upcoming match: counts of shape (home result,), and of shape (home result, event, side).
        self._result_counts: dict[tuple[int, int], FloatArray] = defaultdict(lambda: np.zeros(3))
        self._joint_counts: dict[tuple[int, int], FloatArray] = defaultdict(
            lambda: np.zeros((3, len(columns), 2))
        )
        rng = np.random.default_rng(seed)
        with show_progress("Simulating", replication_count) as advance:
            for start in range(0, replication_count, simulation.batch_size):
                batch_size = min(simulation.batch_size, replication_count - start)
                self._add_batch(simulation.simulate_batch(batch_size, rng))
                advance(batch_size)
        self.probabilities = pd.DataFrame(self._event_counts.T / replication_count, self._teams, columns)

    def _add_batch(self, batch: BatchResult) -> None:
        if batch.table:
            size = len(self._point_sums)
            self._point_sums += batch.table.standings.points.sum(axis=0)
            cells = batch.table.rank + size * np.arange(size)
            self._rank_counts += np.bincount(cells.ravel(), minlength=size**2).reshape(size, size)
        events = np.stack(list(batch.events.values()), axis=1)
        self._event_counts += events.sum(axis=0)
        for name, winners in batch.winners.items():
            self._win_counts[name] += np.bincount(winners.ravel(), minlength=len(self._teams))
        for pair, margin in batch.margins.items():
            results = np.stack([margin > 0, margin == 0, margin < 0]).astype(np.float32)
            self._result_counts[pair] += results.sum(axis=1)
            self._joint_counts[pair] += np.tensordot(results, events[:, :, list(pair)].astype(np.float32), 1)

    def build_rank_table(self) -> pd.DataFrame:
        """Return the probability of each one-based rank (column) for each team of the table (row)."""
        alignment = self._state.alignment
        rank_count = alignment.iloc[:, 0].value_counts().max() if len(alignment.columns) else len(alignment)
        probabilities = self._rank_counts[:, :rank_count] / self._replication_count
        return pd.DataFrame(probabilities, self._teams[: len(alignment)], range(1, rank_count + 1))

    def build_summary_table(self) -> pd.DataFrame:
        """Return a row per team, best first, with its current and expected points and its probabilities."""
        rules = self._state.rules
        if not rules.table:
            last_round_first = list(self.probabilities)[::-1]
            return self.probabilities.sort_values(
                last_round_first, ascending=False, kind="stable"
            ).reset_index()
        unit = "wins" if rules.table.by_share else "points"
        table = self._state.alignment.rename_axis("team").assign(played=self._simulation.played_counts)
        if "division" in table and table["division"].equals(table["conference"]):
            table = table.drop(columns="division")
        table[unit] = self._simulation.points
        table[f"expected_{unit}"] = self._point_sums / self._replication_count
        table["expected_place"] = self._rank_counts @ np.arange(1, len(table) + 1) / self._replication_count
        sort_keys = [*self._state.alignment.columns[:1], "expected_place"]
        table = (
            table.reindex(self._teams).join(self.probabilities).fillna({"played": 0}).astype({"played": int})
        )
        return table.sort_values(sort_keys, kind="stable").reset_index()

    def build_clinching_table(self) -> pd.DataFrame:
        """Return, by team and event, CLINCHED or ELIMINATED where the bounds prove it, and otherwise ""."""
        statuses = {}
        for column, probability in self.probabilities.items():
            is_possible, is_guaranteed = self._simulation.compute_feasibility(str(column))
            statuses[column] = np.select(
                [is_guaranteed & (probability == 1), ~is_possible & (probability == 0)],
                [CLINCHED, ELIMINATED],
                "",
            )
        return pd.DataFrame(statuses, self._teams)

    def build_tie_table(self) -> pd.DataFrame:
        """Return the ties that are in progress or certain to be played, with fair odds to qualify."""
        knockout = self._simulation.knockout
        fields = self._simulation.pilot.fields
        rows = []
        for index, (name, field) in enumerate(fields.items()):
            pairs = [(tie.teams, tie.format_scores()) for tie in knockout.ties[name] if tie.winner is None]
            listed_teams = {team for tie in knockout.ties[name] for team in tie.teams}
            if not listed_teams and any(knockout.ties[later] for later in list(fields)[index:]):
                continue  # The sources omit this round.
            _, is_guaranteed = knockout.feasibility[name]
            is_fixed = (field == field[0]).all(axis=0) & is_guaranteed[field[0]]
            fixed_pairs = field[0].reshape(-1, 2)[is_fixed.reshape(-1, 2).all(axis=1)].tolist()
            pairs += [(pair, "") for pair in fixed_pairs if listed_teams.isdisjoint(pair)]
            p_qualify = self._win_counts[name] / self._replication_count
            rows += [(name, *self._teams[pair], scores, *p_qualify[pair]) for pair, scores in pairs]
        table = pd.DataFrame(rows, columns=["round", "home", "away", "so_far", "p_home", "p_away"])
        probabilities = table[["p_home", "p_away"]].astype(float)
        table[["fair_home", "fair_away"]] = 1 / probabilities.where(probabilities > 0)
        return table

    def build_swing_table(self) -> pd.DataFrame:
        """Return each team's undecided probabilities, now and conditional on the result of its next match."""
        probabilities = self.probabilities.to_numpy()
        matches = self._simulation.next_matches
        dates = dict(
            zip(map(tuple, self._state.encode_sides(matches).tolist()), matches["date"], strict=True)
        )
        rows = []
        for pair, counts in self._result_counts.items():
            sample_sizes = np.where(counts < _MIN_CONDITIONAL_SAMPLE, np.nan, counts)
            conditional = self._joint_counts[pair] / sample_sizes[:, None, None]
            match = (dates.get(pair, pd.NaT), *self._teams[list(pair)])
            # A home win is an away loss, so the away team's results are reversed.
            for team, by_result in zip(pair, (conditional[:, :, 0], conditional[::-1, :, 1]), strict=True):
                for event in np.flatnonzero((probabilities[team] > 0) & (probabilities[team] < 1)):
                    values = (
                        self.probabilities.columns[event],
                        probabilities[team, event],
                        *by_result[:, event],
                    )
                    rows.append((*match, self._teams[team], *values))
        columns = ["date", "home", "away", "team", "chance", "p_now", "p_if_win", "p_if_draw", "p_if_loss"]
        return pd.DataFrame(rows, columns=columns).sort_values("date", kind="stable", ignore_index=True)
