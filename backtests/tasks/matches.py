"""The task of forecasting two-sided matches."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from backtests.tasks.base import ForecastError, Targets, Task
from leagues.arrays import BoolArray
from leagues.markets import DRAW, is_two_way, market_probabilities, without_draw
from leagues.schema.columns import swap_sides
from leagues.schema.matches import outcomes
from leagues.schema.visibility import before_match, get_declared_columns
from leagues.sports import get_table_sport
from leagues.text import format_count

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


class MatchTask(Task):
    unit = "matches"
    result_location = "the score columns"
    probability_columns: ClassVar[list[str]] = PROBABILITY_COLUMNS

    def validate_forecasts(self, output: object, label: str) -> pd.DataFrame:
        forecasts = validate_match_forecasts(output, len(self.table), label)
        if "home" in forecasts and forecasts["home"].tolist() != self.table["home"].tolist():
            raise ForecastError(f"{label}: predict must keep the fixtures in their order.")
        return forecasts

    def get_targets(self) -> Targets:
        outcome = outcomes(self.table)
        market = market_probabilities(self.table)
        observed = np.eye(3)[outcome]
        if is_two_way(get_table_sport(self.table), outcome, market):
            is_decided = (outcome >= 0) & (outcome != DRAW)
            win_columns = np.s_[:, ::2]
            return Targets(
                is_decided,
                observed[win_columns],
                without_draw(market)[win_columns],
                lambda p: without_draw(p)[win_columns],
            )
        three_way_market = np.where(market[:, [DRAW]] > 0, market, np.nan)
        return Targets(outcome >= 0, observed, three_way_market, np.asarray)

    def perturb_results(self, row_mask: BoolArray) -> pd.DataFrame:
        table = self.table
        post_match_columns = table.columns.difference(before_match(table).columns, sort=False)
        perturbed = table.assign(**swap_sides(table[post_match_columns], row_mask))
        statistics = [
            name for name, column in get_declared_columns(table).items() if column.inputs == "stats"
        ]
        home_statistics = [
            name for name in table[statistics].select_dtypes("number") if name.startswith("home_")
        ]
        for name in table.filter(["home_score", *home_statistics, "total_line"]):
            perturbed[name] += 2 * row_mask
        return perturbed

    def with_unseen_names(self) -> pd.DataFrame:
        return self.table.assign(home="A team never seen")


def validate_match_forecasts(output: object, row_count: int, label: str) -> pd.DataFrame:
    """Convert the `output` of the model `label` to `row_count` forecasts, or raise ForecastError."""
    try:
        forecasts = _to_table(output)
        if "p_draw" not in forecasts:
            forecasts = forecasts.assign(p_draw=0.0)
        home, draw, away = (forecasts[name].to_numpy(dtype=float) for name in PROBABILITY_COLUMNS)
    except (KeyError, IndexError, TypeError, ValueError):
        raise ForecastError(f"{label}: predict must return the columns p_home, p_draw and p_away.") from None
    if len(forecasts) != row_count:
        returned = format_count(len(forecasts), "row")
        raise ForecastError(f"{label}: predict returned {returned} for {format_count(row_count, 'fixture')}.")
    total = home + draw + away
    is_nonnegative = all(values.min(initial=0) >= 0 for values in (home, draw, away))
    if not (is_nonnegative and total.min(initial=1) > 1 - 1e-6 and total.max(initial=1) < 1 + 1e-6):
        raise ForecastError(f"{label}: each forecast must be three probabilities that sum to 1.")
    return forecasts.reset_index(drop=True)


def _to_table(output: object) -> pd.DataFrame:
    """Convert an array, a list of rows, a list of dicts or a dict of columns to a table."""
    if isinstance(output, pd.DataFrame):
        return output
    first = output[0] if isinstance(output, Sequence) and output else output
    return pd.DataFrame(output, columns=None if isinstance(first, Mapping) else PROBABILITY_COLUMNS)
