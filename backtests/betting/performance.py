"""The performance of settled bets: profit, yield, drawdown and closing line value."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from backtests.betting.staking import Staking, compute_net_odds, compute_stakes
from backtests.display import format_text_table
from backtests.metrics.uncertainty import Estimate, assign_clusters, estimate_mean
from leagues.arrays import FloatArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.errors import require_choice

PROFIT_DISCLAIMER = "Past yield promises no profit: prices move, and bookmakers limit winners."
_SPLITS = ("league", "season", "market", "side", "odds", "edge")
_BANDS = {"odds": ((1.5, 2, 3, 5, 10), "g"), "edge": ((0.02, 0.03, 0.05, 0.1), ".0%")}
"""The bin edges of a numeric split, and their format."""
_MIN_SIMULATION_COUNT = 1000
_MIN_WINS_AND_LOSSES = 5
"""Required for an interval. A few bets that all won have no variance, and would look like certainty."""


@dataclass(frozen=True, eq=False, repr=False)
class Betting:
    """The settled bets of some models under one staking rule.

    Attributes:
        staking: The rule.
        models: The models' labels, including those that made no bet.
        bets: One row per bet. `bankroll` is the value after the bet's day was settled.
        notes: Diagnostics for the reader.
    """

    staking: Staking
    models: list[str]
    bets: pd.DataFrame
    notes: list[str]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per model, with cluster-robust 95% intervals.

        `edge` is the mean claimed edge, and `clv` (closing line value) the mean edge by the closing odds.
        `luck` is the Monte Carlo p-value of the profit, under the hypothesis that the bets had no edge.
        """
        rows = [self._summarize_bets(model, self.bets[self.bets["model"] == model]) for model in self.models]
        return pd.DataFrame(rows)

    def by(self, split: str) -> pd.DataFrame:
        """Summarise each model's bets by group.

        Args:
            split: "league", "season", "market", "side", or "odds" or "edge" for bands of those.

        Returns:
            The columns of `summary` except `bankroll` and `drawdown`, with one row per model and group.

        Raises:
            UserError: `split` is unknown.
        """
        require_choice("split", split, _SPLITS)
        column = f"{split}_band" if split in _BANDS else split
        rows = []
        for model in self.models:
            bets = self.bets[self.bets["model"] == model]
            for label, group in bets.groupby(_label_groups(bets, split), observed=True):
                rows.append({column: label} | self._summarize_bets(model, group))
        columns = ["model", column, *self.summary.columns[1:]]
        return pd.DataFrame(rows, columns=columns).drop(columns=["bankroll", "drawdown"])

    def _summarize_bets(self, model: str, bets: pd.DataFrame) -> dict[str, str | float]:
        stake = bets["stake"].to_numpy()
        profit = bets["profit"].to_numpy()
        cluster = assign_clusters(bets["date"])
        bankroll = np.append(self.staking.bankroll, bets["bankroll"])
        unit_return = estimate_mean(profit, cluster, stake)
        if min((profit > 0).sum(), (profit < 0).sum()) < _MIN_WINS_AND_LOSSES:
            unit_return = Estimate(unit_return.value)
        has_clv = bets["clv"].notna().to_numpy()
        clv = estimate_mean(bets["clv"].to_numpy()[has_clv], cluster[has_clv])
        at_risk = stake * np.where(bets["result"].isin(["half won", "half lost"]), 0.5, 1)
        is_decided = (bets["result"] != "push").to_numpy()
        odds = compute_net_odds(bets["odds"].to_numpy(), self.staking.commission)
        return {
            "model": model,
            "bets": len(bets),
            "staked": stake.sum(),
            "profit": profit.sum(),
            **unit_return.to_columns("yield"),
            "bankroll": bankroll[-1],
            "drawdown": (1 - bankroll / np.maximum.accumulate(bankroll)).max(),
            "edge": bets["edge"].mean(),
            **clv.to_columns("clv"),
            "luck": _simulate_p_value(at_risk[is_decided], odds[is_decided], profit.sum()),
        }

    def __repr__(self) -> str:
        return format_text_table(self.summary, self.notes, ".4f")


def _label_groups(bets: pd.DataFrame, split: str) -> pd.Series:
    if split == "side":
        return bets["selection"].mask(
            bets["market"] == "handicap", "handicap " + bets["selection"].astype("str")
        )
    if split not in _BANDS:
        return bets[split]
    bin_edges, spec = _BANDS[split]
    inner_labels = [f"{low:{spec}} to {high:{spec}}" for low, high in pairwise(bin_edges)]
    labels = [f"to {bin_edges[0]:{spec}}", *inner_labels, f"over {bin_edges[-1]:{spec}}"]
    return pd.cut(bets[split], [-np.inf, *bin_edges, np.inf], labels=labels)


def _simulate_p_value(stake: FloatArray, odds: FloatArray, profit: float) -> float:
    """Return the probability of at least this `profit` if the `odds` were fair, by Monte Carlo simulation."""
    if not len(stake):
        return np.nan
    generator = np.random.default_rng(0)
    batch_size = int(np.clip(2_000_000 // len(stake), 1, 10_000))
    batches = []
    for _ in range(0, _MIN_SIMULATION_COUNT, batch_size):
        won = generator.random((batch_size, len(stake))) < 1 / odds
        batches.append(won @ (stake * odds) - stake.sum())
    profits = np.concatenate(batches)
    return float((1 + (profits >= profit - 1e-9).sum()) / (1 + len(profits)))


def apply_staking(bets: pd.DataFrame, staking: Staking) -> pd.DataFrame:
    """Size one model's settled bets, and track its bankroll.

    Args:
        bets: Each has its match's `date`, the day number on which it was `placed`, its stake fraction
            `share`, and `gain`, its profit per unit staked.
        staking: The rule.

    Returns:
        The bets in date order with `stake`, `profit` and `bankroll`, without those for which no stake was
        left.
    """
    bets = bets.sort_values("date", kind="stable")
    unit_returns = bets["gain"].to_numpy()
    match_days, placement_days = to_day_numbers(bets["date"]), bets["placed"].to_numpy()
    stake = compute_stakes(match_days, placement_days, bets["share"].to_numpy(), unit_returns, staking)
    bets = bets.assign(stake=stake, profit=stake * unit_returns)[stake > 0]
    end_of_day_profit = bets["profit"].cumsum().groupby(bets["date"]).transform("last")
    return bets.assign(bankroll=staking.bankroll + end_of_day_profit)
