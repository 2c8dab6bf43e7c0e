"""The task of forecasting multi-entrant contests. Arrays in this module have one entry per side."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from backtests.tasks.base import ForecastError, Targets, Task
from leagues import is_played
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.odds import remove_margin
from leagues.schema.contests import STATISTICS, ContestLayout, compute_contest_layout, drop_non_runners

# The plausible range of the booksum, which is the sum of a whole field's inverse odds.
_MIN_BOOKSUM = 0.85
_MAX_BOOKSUM = 2.0


class ContestTask(Task):
    unit = "events"
    result_location = "the column 'rank'"
    probability_columns: ClassVar[list[str]] = ["p_win"]

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = drop_non_runners(table)
        self.layout = compute_contest_layout(self.table)
        self._row_offsets = self.layout.sides[self.layout.events]

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.table.iloc[self._row_offsets[:-1]].reset_index(drop=True)

    def get_row_offset(self, event_index: int) -> int:
        return self._row_offsets[event_index]

    def get_forecast_offset(self, event_index: int) -> int:
        return self.layout.events[event_index]

    def to_row_mask(self, event_mask: BoolArray) -> BoolArray:
        return np.repeat(event_mask, np.diff(self._row_offsets))

    def to_forecast_mask(self, event_mask: BoolArray) -> BoolArray:
        return np.repeat(event_mask, self.layout.sizes)

    def validate_forecasts(self, output: object, label: str) -> pd.DataFrame:
        side_rows = self.layout.side_start_rows
        try:
            forecasts = (
                output
                if isinstance(output, pd.DataFrame)
                else pd.DataFrame({"p_win": np.asarray(output, float)})
            )
            if len(forecasts) == len(self.table):  # A model may return a row for each entrant.
                forecasts = forecasts.iloc[side_rows]
            probabilities = forecasts["p_win"].to_numpy(dtype=float)
        except (KeyError, TypeError, ValueError):
            raise ForecastError(f"{label}: predict must return the column p_win.") from None
        is_reordered = (
            "team" in forecasts and forecasts["team"].tolist() != self.table["team"].iloc[side_rows].tolist()
        )
        if is_reordered or len(probabilities) != len(side_rows):
            raise ForecastError(f"{label}: predict must return a row for each side, in their order.")
        totals = np.add.reduceat(probabilities, self.layout.events[:-1])
        if (probabilities < 0).any() or not np.allclose(totals, 1, rtol=0, atol=1e-6):
            raise ForecastError(f"{label}: the win probabilities of an event must sum to 1.")
        return forecasts.reset_index(drop=True)

    def get_targets(self) -> Targets:
        win_shares = compute_place_shares(1, self.table, self.layout)
        market = compute_market_win_probabilities(self.table, self.layout)
        return Targets(is_played(self.events), win_shares[:, None], market[:, None], np.asarray)

    def perturb_results(self, row_mask: BoolArray) -> pd.DataFrame:
        perturbed = self.table.assign(weight=np.where(row_mask, 0.5, self.table.get("weight", 1.0)))
        for name, values in self.table.filter(["rank", "odds", *STATISTICS]).items():
            perturbed[name] = values.mask(row_mask, 1 + 100 / (1 + values))
        return perturbed

    def with_unseen_names(self) -> pd.DataFrame:
        return self.table.assign(entrant=self.table["entrant"] + " never seen")


def build_side_table(table: pd.DataFrame, layout: ContestLayout) -> pd.DataFrame:
    """Return the identifying columns of each side, with its first member as `entrant`."""
    identifiers = table[["date", "league", "season", "event", "team", "entrant"]]
    return identifiers.iloc[layout.side_start_rows].reset_index(drop=True)


def count_paid_places(field_sizes: IntArray) -> IntArray:
    """Return the number of places paid: 3 from seven sides, 2 from four, and otherwise the win alone."""
    return np.select([field_sizes >= 7, field_sizes >= 4], [3, 2], 1)


def compute_place_shares(places: int | IntArray, table: pd.DataFrame, layout: ContestLayout) -> FloatArray:
    """Return each side's share of a finish in the first `places`, by dead-heat rules. 0 without a result."""
    ranks = pd.Series(table["rank"].to_numpy()[layout.side_start_rows]).groupby(layout.event_of_side)
    best, worst = (ranks.rank(method=method).to_numpy() for method in ("min", "max"))
    return np.nan_to_num(np.clip((places - best + 1) / (worst - best + 1), 0, 1))


def compute_market_win_probabilities(
    table: pd.DataFrame, layout: ContestLayout, method: str = "power"
) -> FloatArray:
    """Return the implied win probabilities, with the overround removed by `method`.

    They are NaN for an event unless every side has odds and the booksum is plausible.
    """
    probabilities = np.full(len(layout.side_start_rows), np.nan)
    if "odds" not in table or table.empty:
        return probabilities
    odds = np.fmax.reduceat(table["odds"].to_numpy(dtype=float), layout.side_start_rows)
    booksums = np.add.reduceat(1 / np.where(odds > 1, odds, np.nan), layout.events[:-1])
    is_valid = (booksums > _MIN_BOOKSUM) & (booksums < _MAX_BOOKSUM) & (layout.sizes > 1)
    for size in np.unique(layout.sizes[is_valid]):
        sides = layout.events[:-1][is_valid & (layout.sizes == size), None] + np.arange(size)
        probabilities[sides] = remove_margin(odds[sides], method)
    return probabilities
