"""The evaluation tables of a set of forecasts, whether of matches or of contests."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from backtests.display import format_html_table, format_text_table
from backtests.metrics.calibration import (
    compute_binned_curve,
    compute_calibration_error,
    compute_isotonic_curve,
    fit_calibration_line,
    to_binomial_counts,
)
from backtests.metrics.checks import build_bias_table, build_calibration_table
from backtests.metrics.forecasts import ScoredForecasts
from backtests.metrics.memoization import SingleEntryCache
from backtests.metrics.ranking import build_breakdown, build_ranking
from backtests.metrics.scoring_rules import RULES
from backtests.metrics.uncertainty import BinarySample, estimate_bias
from backtests.metrics.verdict import write_verdict
from leagues.errors import require_choice
from leagues.markets.offers import is_closing_fallback
from leagues.schema.prices import RESULT_ODDS, OddsColumns
from leagues.synthetic.league import describe_simulated_data


class Scorecard(ScoredForecasts):
    """Scores, rankings, calibration and bias. Each table is computed on first access."""

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The mean scores: one row for each model, and one for the market.

        The first columns cover `matches`. The `priced_` ones, and `gap` (the log loss minus the market's),
        cover the matches that the market's row covers.
        """
        table = self._point_estimates.copy()
        biases = [
            estimate_bias(self._underdog_cache.get(model, self.underdog_sample)) for model in self.judged
        ]
        index = table.columns.get_loc("underdog_bias")
        table.insert(index + 1, "underdog_bias_low", [bias.low for bias in biases])
        table.insert(index + 2, "underdog_bias_high", [bias.high for bias in biases])
        return table

    @cached_property
    def _point_estimates(self) -> pd.DataFrame:
        """`scores` without the intervals, which need a slow import."""
        rows = []
        priced_rows = []
        for model in self.judged:
            priced = self._compute_mean_scores(model, priced=True) if self.priced.any() else {}
            is_same = model == "market" or self.all_priced
            rows.append(
                {"model": model, **(priced if is_same else self._compute_mean_scores(model, priced=False))}
            )
            priced_rows.append({f"priced_{name}": value for name, value in priced.items()})
        # A second pass, so that a large backtest never holds the working arrays of both at once.
        calibration_rows = [self._summarize_calibration(model) for model in self.judged]
        table = pd.concat(map(pd.DataFrame, (rows, calibration_rows, priced_rows)), axis=1)
        if self.priced.any():
            table.insert(len(RULES) + 2, "gap", table["priced_log_loss"] - table["priced_log_loss"].iloc[-1])
        return table

    @cached_property
    def _underdog_cache(self) -> SingleEntryCache[BinarySample]:
        return SingleEntryCache()

    def _compute_mean_scores(self, model: str, *, priced: bool) -> dict[str, float]:
        scores = self.match_scores(model, priced=priced)
        return {"matches": len(scores["log_loss"]), **{rule: float(scores[rule].mean()) for rule in RULES}}

    def _summarize_calibration(self, model: str) -> dict[str, float]:
        samples = [to_binomial_counts(x) for outcome, x in self.samples(model).items() if outcome != "place"]
        ece, ece_perfect = np.mean(list(map(compute_calibration_error, samples)), axis=0)
        slope = fit_calibration_line(samples).slope
        underdogs = self._underdog_cache.get(model, self.underdog_sample)
        bias = (underdogs.happened - underdogs.p).mean() if len(underdogs.p) else np.nan
        return {"ece": ece, "ece_perfect": ece_perfect, "slope": slope, "underdog_bias": bias}

    @property
    def summary(self) -> pd.DataFrame:
        """The main columns of `scores`."""
        priced = [] if self.all_priced else ["priced_matches", "priced_log_loss"]
        names = ["model", "matches", *RULES, *priced, "gap", "ece", "slope", "underdog_bias"]
        return self._point_estimates.filter(names).dropna(axis=1, how="all")

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """`scores`, best first, with tests of the excess log loss over the market (`gap`) and the best."""
        return build_ranking(self, self.scores)

    def breakdown(self, by: str = "season") -> pd.DataFrame:
        """Return the log loss, and its excess over the market's, `by` "season", "league" or "stage"."""
        return build_breakdown(self, by)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """A row for each model and outcome. A calibrated model has a row `flagged` 5% of the time."""
        return _stack_tables({x: build_calibration_table(self.samples(x)) for x in self.judged}, "model")

    def reliability(self, method: str = "binned") -> pd.DataFrame:
        """Return the reliability curves, with their bands and counts. `method` is "binned" or "isotonic"."""
        require_choice("method", method, ("binned", "isotonic"))
        compute_curve = compute_binned_curve if method == "binned" else compute_isotonic_curve
        tables = {
            model: _stack_tables(
                {name: compute_curve(x) for name, x in self.samples(model).items()}, "outcome"
            )
            for model in self.judged
        }
        return _stack_tables(tables, "model")

    @cached_property
    def bias(self) -> pd.DataFrame:
        """The observed minus the forecast rate, with a 95% interval, for underdogs and other groups."""
        return _stack_tables({x: build_bias_table(self.bias_samples(x)) for x in self.judged}, "model")

    @cached_property
    def verdict(self) -> list[str]:
        """Sentences on which model scored best, and on its calibration and bias."""
        return write_verdict(self, self.ranking)

    @cached_property
    def notes(self) -> list[str]:
        """The definitions and caveats that apply to the scores."""
        return [*describe_simulated_data(self.matches), *self._describe_method(), *self.remarks]

    @abstractmethod
    def _describe_method(self) -> list[str]:
        """Return the definitions of the scores and of the market."""

    def titled(self, title: str) -> str:
        """Return `title`, with a suffix if the matches are simulated."""
        return f"{title} (simulated)" if describe_simulated_data(self.matches) else title

    def _describe_market(self, conditions: str = "", columns: OddsColumns = RESULT_ODDS) -> str:
        """Return the definition of the market in `columns`. The clause `conditions` restricts its matches."""
        note = (
            f"The market is the bookmakers' odds on {self.priced.sum():,} of {self.scored.sum():,}"
            f" {self.unit}{conditions}, with the margin removed by the {self.margin} method."
        )
        if not self.all_priced:
            note += f" Its row, the priced columns and the gap cover those {self.unit} alone."
        if early_count := (self.priced & is_closing_fallback(self.matches, columns)).sum():
            note += f" For {early_count:,} of them these are earlier prices, which are easier to beat."
        return note

    def __repr__(self) -> str:
        return format_text_table(self.summary, self.notes, ".4f")

    def _repr_html_(self) -> str:
        return format_html_table(self.summary, [*self.verdict, *self.notes])


def _stack_tables(tables: Mapping[str, pd.DataFrame], key_column: str) -> pd.DataFrame:
    """Concatenate `tables`, with their keys in a first column."""
    return pd.concat(tables, names=[key_column]).reset_index(level=0).reset_index(drop=True)
