"""Walk-forward estimation of a model's weight in the logarithmic opinion pool with the market."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from backtests.betting.blend import (
    compute_centred_log_ratio,
    compute_model_probabilities,
    compute_robust_weight,
)
from backtests.betting.data_coverage import compute_data_coverage
from backtests.betting.log_odds_bias import LogOddsBias, fit_log_odds_bias
from backtests.betting.settlement import settle_offers
from backtests.walk_forward.capabilities import get_model_columns, get_preset_date
from backtests.walk_forward.protocols import Forecaster, clone_model
from backtests.walk_forward.stepping import compute_period_bounds, run_walk_forward
from leagues import is_played
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.as_of.odds_timing import get_collection_days, is_priced_before_collection
from leagues.distributions.consensus import Consensus
from leagues.distributions.score_distribution import has_expected_scores
from leagues.markets.offers import ODDS_SLOTS, extract_odds, to_book, to_offers
from leagues.schema.declarations import UserColumns, get_covariate_columns
from leagues.schema.prices import OddsColumns
from leagues.schema.visibility import hide_covariates, hide_starters, restrict_for_models
from leagues.sports import get_table_sport

_WINDOW_DAYS = 5 * 365
_Z_THRESHOLD = 3.0
"""The standard errors subtracted from the gradient. It is tested every day, so 2 would be too few."""
_RIDGE_PENALTY = 0.25
"""Shrinks the weight of a short history, as about 50 closing lines that did not move would."""
_RESULT_SAMPLE_WEIGHT = 0.01
"""Relative to closing odds, whose variance around pre-closing odds is 1% of a result's."""


class BlendWeightEstimate(NamedTuple):
    """The estimate on each of some days.

    Attributes:
        weight: The model's weight, from 0 to 1.
        match_count: The number of matches in the estimation window.
        intercept: Of the model's `LogOddsBias` against the market on those matches.
        slope: Likewise.
    """

    weight: FloatArray
    match_count: IntArray
    intercept: FloatArray
    slope: FloatArray

    @classmethod
    def create_zeros(cls, day_count: int) -> "BlendWeightEstimate":
        """Return the estimate without any history, for `day_count` days."""
        return cls(
            np.zeros(day_count), np.zeros(day_count, np.int64), np.zeros(day_count), np.zeros(day_count)
        )

    def set_rows(self, rows: BoolArray | IntArray, source: "BlendWeightEstimate") -> None:
        """Overwrite these `rows` of every field with `source`."""
        for target, values in zip(self, source, strict=True):
            target[rows] = values


@dataclass(frozen=True)
class ForecastHistory:
    """The matches on which weights are estimated, with each model's out-of-sample forecasts of them.

    Attributes:
        matches: The match table, in date order.
        forecasts: Maps a model's label, a row mask, and whether to forecast as of the pre-closing odds, to
            forecasts whose index holds row positions in `matches`.
    """

    matches: pd.DataFrame
    forecasts: Callable[[str, BoolArray, bool], pd.DataFrame]
    _forecast_cache: dict[tuple[str, bool, bytes], pd.DataFrame] = field(default_factory=dict)

    def estimate_weight(
        self, label: str, placement_days: IntArray, market: str, overround_method: str, *, early: bool
    ) -> BlendWeightEstimate:
        """Estimate a model's weight on each of the `placement_days`, from the matches of earlier days alone.

        Args:
            label: The model's name.
            placement_days: Day numbers.
            market: "result", "total" or "handicap".
            overround_method: The method of `remove_margin`.
            early: Whether the bets are at pre-closing odds, for which the regression target is the closing
                probability. Otherwise it is the result.
        """
        estimate = BlendWeightEstimate.create_zeros(len(placement_days))
        # A weight that was estimated against the close also holds against any earlier odds.
        for is_early in [True, False] if early else [False]:
            row_mask = estimate.match_count == 0
            if row_mask.any():
                columns = OddsColumns(market, early=is_early)
                estimate.set_rows(
                    row_mask, self._estimate(label, placement_days[row_mask], columns, overround_method)
                )
        return estimate

    def _estimate(
        self, label: str, placement_days: IntArray, columns: OddsColumns, overround_method: str
    ) -> BlendWeightEstimate:
        """Estimate the weight against the odds in `columns`."""
        sport, days = get_table_sport(self.matches), to_day_numbers(self.matches["date"])
        row_mask = (
            is_played(self.matches)
            & (days >= placement_days.min() - _WINDOW_DAYS)
            & (days < placement_days.max())
        )
        if columns.early:
            row_mask &= ~is_priced_before_collection(self.matches)
        books = extract_odds(self.matches, [columns])
        books = books[
            row_mask[books["match"]]
            & to_book(books, sport).complete
            & ((books["time"] == "early") == columns.early)
        ]
        if books.empty:  # Skips the walk forward.
            return BlendWeightEstimate.create_zeros(len(placement_days))
        key = (label, columns.early, row_mask.tobytes())
        if key not in self._forecast_cache:  # The markets share one walk forward.
            self._forecast_cache[key] = self.forecasts(label, row_mask, columns.early)
        forecasts = self._forecast_cache[key]
        if columns.line:
            forecasts = forecasts[has_expected_scores(forecasts, sport)]
        books = books[books["match"].isin(forecasts.index)]
        if books.empty:
            return BlendWeightEstimate.create_zeros(len(placement_days))
        return _fit_weight(books, forecasts, self.matches, placement_days, overround_method)


def _fit_weight(
    books: pd.DataFrame,
    forecasts: pd.DataFrame,
    history: pd.DataFrame,
    placement_days: IntArray,
    overround_method: str,
) -> BlendWeightEstimate:
    """Take one Newton step on the pool's log likelihood from weight 0, for each placement day's window.

        weight = clip((gradient - z * standard error of the gradient) / (information + ridge), 0, 1)

    `books` is an odds table of one market and time. Its `match` is a row position in `history`, and a label
    in the index of `forecasts`.
    """
    matches, forecasts = history.iloc[books["match"]], forecasts.loc[books["match"]]
    books = books.assign(match=np.arange(len(books))).reset_index(drop=True)
    sport, days = get_table_sport(matches), to_day_numbers(matches["date"])
    is_early, has_line = books["time"].iat[0] == "early", books["market"].iat[0] != "result"
    odds_days = get_collection_days(matches["date"]) if is_early else days
    coverage = compute_data_coverage(hide_starters(matches) if is_early else matches, odds_days, history)
    market = to_book(books, sport).market_chances(overround_method)
    model, _ = compute_model_probabilities(books, forecasts, sport)
    sum_windows = _build_window_sum(days, placement_days)
    bias = LogOddsBias(*np.zeros((2, len(placement_days))))
    if has_line:
        bias = fit_log_odds_bias(market, model, sum_windows)
        model = fit_log_odds_bias(market, model, _build_window_sum(days, odds_days)).remove_from(
            model, market
        )
    multiplier = coverage.weight_multiplier * compute_robust_weight(market, model)
    direction = compute_centred_log_ratio(market, model) * multiplier[:, None]

    target, sample_weight = _compute_targets(books, matches, overround_method, early=is_early)
    gradient = np.nan_to_num(sample_weight * ((target - market) * direction).sum(axis=1))
    information = np.nan_to_num(sample_weight * (market * direction**2).sum(axis=1))
    standard_error = np.sqrt(sum_windows(np.maximum(gradient**2, _RESULT_SAMPLE_WEIGHT * information)))
    shrunk_gradient = sum_windows(gradient) - _Z_THRESHOLD * standard_error
    if has_line and is_early:
        # Firm thresholding: beyond twice the threshold, shrinkage would only understate each edge.
        shrunk_gradient = np.minimum(2 * shrunk_gradient, sum_windows(gradient))
    weight = np.clip(shrunk_gradient / (sum_windows(information) + _RIDGE_PENALTY), 0, 1)
    return BlendWeightEstimate(weight, sum_windows(np.ones(len(days))).astype(np.int64), *bias)


def _build_window_sum(days: IntArray, end_days: IntArray) -> Callable[[FloatArray], FloatArray]:
    """Return a function that sums values on the sorted `days` over the window before each of `end_days`."""
    start, stop = np.searchsorted(days, [end_days - _WINDOW_DAYS, end_days])

    def sum_windows(values: FloatArray) -> FloatArray:
        prefix_sums = np.append(0, values.cumsum())
        return prefix_sums[stop] - prefix_sums[start]

    return sum_windows


def _compute_targets(
    books: pd.DataFrame, matches: pd.DataFrame, overround_method: str, *, early: bool
) -> tuple[FloatArray, FloatArray]:
    """Return each book's regression target and its sample weight.

    The target is the closing probabilities if the book is `early` and has them, and otherwise the result.
    """
    offers = to_offers(books)
    won = np.zeros((len(books), len(ODDS_SLOTS)))
    won[offers["book"], offers["slot"]] = settle_offers(offers, matches).won
    decided_fraction = won.sum(axis=1)
    target = won / decided_fraction.clip(1e-9)[:, None]
    sample_weight = _RESULT_SAMPLE_WEIGHT * decided_fraction
    if early:
        closing, _ = Consensus.at_close(matches, overround_method).compute_probabilities(books)
        has_close = ~np.isnan(closing[:, 0])
        target[has_close], sample_weight[has_close] = closing[has_close], 1
    return target, sample_weight


def build_forecast_history(
    models: dict[str, Forecaster], matches: pd.DataFrame, inputs: str
) -> ForecastHistory:
    """Return a history that walks each of the `models` forward over `matches` with `inputs`, on demand."""

    def compute_forecasts(label: str, row_mask: BoolArray, early: bool) -> pd.DataFrame:
        model = models[label]
        visible = restrict_for_models([model], matches, inputs)
        fitted_until = get_preset_date(model, visible)
        if fitted_until is not None:  # The matches that its preset was fitted on are in sample.
            row_mask = row_mask & (matches["date"] > fitted_until).to_numpy()
        rows = np.flatnonzero(row_mask)
        if not len(rows):
            return pd.DataFrame()
        visible = visible.iloc[: rows[-1] + 1]
        bounds = compute_period_bounds(visible, "half-week" if early else "day", rows[0])
        model = hide_late_inputs(model, matches) if early else model
        forecasts = run_walk_forward(clone_model(model), visible, bounds, label, rows[0])
        return forecasts.iloc[rows - rows[0]].set_axis(rows)

    return ForecastHistory(matches, compute_forecasts)


def hide_late_inputs(model: Forecaster, matches: pd.DataFrame) -> Forecaster:
    """Return `model` as it must forecast `matches` at pre-closing odds: without starters or covariates."""
    has_late_inputs = {"home_starter", "home_lineup"} & set(matches) or get_covariate_columns(matches)
    return _PreClosingForecaster(model) if has_late_inputs else model


@dataclass
class _PreClosingForecaster:
    """A wrapper that hides each fixture's starters and covariates from `model`."""

    model: Forecaster

    def fresh(self) -> "_PreClosingForecaster":
        return _PreClosingForecaster(clone_model(self.model))

    def own_columns(self) -> UserColumns:
        return get_model_columns(self.model)

    def update(self, matches: pd.DataFrame) -> None:
        self.model.update(matches)

    def predict(self, fixtures: pd.DataFrame) -> object:
        return self.model.predict(hide_covariates(hide_starters(fixtures)))
