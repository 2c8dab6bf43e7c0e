"""Scoring of forecasts of multi-entrant contests."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from backtests.metrics.scoring_rules import compute_log_loss
from backtests.metrics.uncertainty import BinarySample
from backtests.odds_columns import add_fair_odds
from backtests.results.base import Result
from backtests.tasks.contests import (
    build_side_table,
    compute_market_win_probabilities,
    compute_place_shares,
    count_paid_places,
)
from leagues.arrays import BoolArray, FloatArray
from leagues.errors import require_choice
from leagues.schema.contests import ContestLayout, compute_contest_layout


@dataclass(frozen=True, eq=False, repr=False)
class ContestResult(Result):
    """A backtest of contests. `matches` has a row per event, and each table of `by_model` one per side."""

    unit: ClassVar[str] = "events"
    underdogs: ClassVar[str] = "longshots"

    entrants: pd.DataFrame = field(kw_only=True)

    @cached_property
    def layout(self) -> ContestLayout:
        """The offsets of each event and each side in `entrants`."""
        return compute_contest_layout(self.entrants)

    @cached_property
    def won(self) -> FloatArray:
        """Each side's win indicator, which a dead heat divides."""
        return compute_place_shares(1, self.entrants, self.layout)

    @cached_property
    def market(self) -> FloatArray:
        """Each side's implied win probability, with the overround removed."""
        return compute_market_win_probabilities(self.entrants, self.layout, self.margin)

    @cached_property
    def priced(self) -> BoolArray:
        return ~np.isnan(self.market[self.layout.events[:-1]])

    def probabilities(self, model: str) -> FloatArray:
        require_choice("model", model, [*self.by_model, "market"])
        return self.market if model == "market" else self.by_model[model]["p_win"].to_numpy(dtype=float)

    def match_scores(self, model: str, *, priced: bool = False) -> dict[str, FloatArray]:
        p = self.probabilities(model)
        event_offsets = self.layout.events[:-1]
        event_ids = self.layout.event_of_side
        is_favourite = p >= np.maximum.reduceat(p, event_offsets)[event_ids] - 1e-12
        favourite_counts = np.add.reduceat(is_favourite, event_offsets, dtype=float).clip(1)
        by_side = {
            "log_loss": self.won * compute_log_loss(p),
            "brier": p**2 - 2 * p * self.won + self.won,
            "rps": np.full(len(p), np.nan),
            "accuracy": self.won * is_favourite / favourite_counts[event_ids],
        }
        rows = self.priced if priced else self.scored
        return {rule: np.add.reduceat(scores, event_offsets)[rows] for rule, scores in by_side.items()}

    def _get_win_sample(self, model: str) -> BinarySample:
        return BinarySample(self.probabilities(model), self.won, self.cluster[self.layout.event_of_side])

    def samples(self, model: str) -> dict[str, BinarySample]:
        wins = self._get_win_sample(model)
        samples = {"win": wins.select(~np.isnan(wins.p))}
        if model != "market" and "p_place" in self.by_model[model]:
            places = count_paid_places(self.layout.sizes)[self.layout.event_of_side]
            place_shares = compute_place_shares(places, self.entrants, self.layout)
            samples["place"] = BinarySample(
                self.by_model[model]["p_place"].to_numpy(float), place_shares, wins.cluster
            )
        return samples

    def _select_longshots(self, model: str, reference: str) -> BinarySample:
        """Return the forecasts of the sides to which `reference` gave less than the uniform probability."""
        uniform_probability = 1 / self.layout.sizes[self.layout.event_of_side]
        return self._get_win_sample(model).select(self.probabilities(reference) < uniform_probability - 1e-9)

    def underdog_sample(self, model: str) -> BinarySample:
        return self._select_longshots(model, model)

    def bias_samples(self, model: str) -> dict[str, BinarySample]:
        groups = {"longshots": self.underdog_sample(model)}
        groups |= self.samples(model)["win"].split_by_band("sides", (0, 2, 5, 10, 20, 40, 100))
        if model != "market":
            groups["market's longshots"] = self._select_longshots(model, "market")
        return groups

    def rating_history(self, model: str) -> pd.DataFrame:
        table = self.by_model[model]
        identifiers = build_side_table(self.entrants, self.layout)
        if (
            "rating" not in table
            or not table["rating"].any()
            or not identifiers["team"].equals(identifiers["entrant"])
        ):
            return pd.DataFrame()
        return identifiers[["date", "team"]].assign(rating=table["rating"])

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        identifiers = build_side_table(self.entrants, self.layout)
        results = self.entrants[["rank", "status"]].iloc[self.layout.side_start_rows].reset_index(drop=True)
        tables = []
        for label, table in self.by_model.items():
            forecast_columns = table.drop(columns=[*identifiers, "model"], errors="ignore")
            tables.append(
                identifiers.assign(model=label, **forecast_columns, **results, market_win=self.market)
            )
        return add_fair_odds(pd.concat(tables, ignore_index=True))

    def _describe_method(self) -> list[str]:
        method = (
            "Log loss is the winner's, in natural logs, shared in a dead heat."
            " Brier is summed over the sides. The base rate is the uniform guess."
        )
        if self.priced.any():
            return [method, self._describe_market()]
        return [method, "There are no odds, so no market to compare with."]
