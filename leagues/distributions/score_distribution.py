"""The joint distribution of the home and away scores, from which every market is priced."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.distributions.batch import ScoreBatch
from leagues.distributions.implied import fit_quotes, get_initial_totals
from leagues.distributions.key_numbers import KeyNumberWeights, load_key_number_weights
from leagues.distributions.learned_scale import fit_margin, fit_total
from leagues.distributions.score_family import MAX_EXPECTED_SCORE, ScoreFamily, compute_grid_size
from leagues.errors import UserError
from leagues.markets.offers import extract_odds
from leagues.markets.quotes import Quote
from leagues.markets.regulation import compute_overtime_share
from leagues.markets.settlement import Settlement
from leagues.schema.columns import OUTCOMES
from leagues.schema.prices import CONSENSUS_ODDS, SELECTIONS
from leagues.sports import Scoring, Sport, get_sport, get_table_sport

_EXPECTED_COLUMNS = ["expected_home", "expected_away"]
_BATCH_SIZE = 2048
_GRID_SIZE_STEP = 8
"""Grid sizes are rounded up to a multiple of this, so that many matches share a batch."""


@dataclass(frozen=True, eq=False, repr=False)
class ScoreDistribution:
    """The probability of every final score, for each match of a table.

    Create one with `from_forecasts` or `from_odds`. It is evaluated lazily, in batches of bounded size.
    """

    sport: Sport
    grid_sizes: IntArray
    """The number of scores per side for each match, or 0 if the match has no distribution."""
    _fit_batch: Callable[[IntArray, int], ScoreBatch]

    @classmethod
    def from_forecasts(cls, forecasts: pd.DataFrame, sport: Sport | str | None = None) -> Self:
        """Create the distributions that have each forecast's result probabilities and expected scores.

        Args:
            forecasts: A table as `predict` or a backtest returns it. A row without expected scores gets no
                distribution.
            sport: The sport or its name. The default is the column `sport`.

        Returns:
            One distribution per row of `forecasts`.

        Raises:
            UserError: The sport is unknown or is not given.
        """
        sport = resolve_sport(sport, forecasts)
        expected_scores = _read_columns(forecasts, _EXPECTED_COLUMNS)
        sizes = _round_grid_size(sport, np.nan_to_num(expected_scores).max(axis=0, initial=0))

        def fit_batch(rows: IntArray, size: int) -> ScoreBatch:
            return fit_forecasts(forecasts.iloc[rows], sport, size)

        return cls(sport, sizes * has_expected_scores(forecasts, sport), fit_batch)

    @classmethod
    def from_odds(cls, odds: pd.DataFrame, sport: Sport | str) -> Self:
        """Create the distributions that reproduce the market's odds, without the overround (power method).

        Args:
            odds: A table with the match table's columns of average odds on the result, the handicap and the
                total. A missing total is replaced by the sport's default, and a match without any complete
                book gets no distribution.
            sport: The sport or its name.

        Returns:
            One distribution per row of `odds`.

        Raises:
            UserError: The sport is unknown, or the scale of its scores is.
        """
        sport = resolve_sport(sport, odds)
        books = extract_odds(odds.assign(sport=sport.name), CONSENSUS_ODDS, keep_fallbacks=True)
        quotes = {market: Quote.from_odds(books, market, len(odds), sport, "power") for market in SELECTIONS}
        return cls.from_quotes(quotes, sport)

    @classmethod
    def from_quotes(cls, quotes: Mapping[str, Quote], sport: Sport) -> Self:
        """Create the distributions as `from_odds` does, from the consensus `quotes` by market in `sport`."""
        _require_known_scale(sport)
        max_score = (get_initial_totals(quotes, sport) + np.nan_to_num(abs(quotes["handicap"].line))) / 2
        if sport.scoring is Scoring.GOALS:  # Lines on goals hardly move with the expected scores.
            max_score = np.maximum(max_score, sum(load_key_number_weights(sport).default_scores))
        is_quoted = np.any([quote.is_complete for quote in quotes.values()], axis=0)
        return cls(sport, _round_grid_size(sport, max_score) * is_quoted, partial(fit_quotes, quotes, sport))

    @cached_property
    def pmf(self) -> FloatArray:
        """The probabilities by match, home score and away score, overtime included, or NaN without any."""
        _require_known_scale(self.sport)
        size = self.grid_sizes.max(initial=1) + self.sport.regulation_time
        pmf = np.zeros((len(self.grid_sizes), size, size))
        pmf[self.grid_sizes == 0] = np.nan
        for rows, batch in self.iter_batches():
            batch_pmf = batch.pmf
            pmf[rows, : batch_pmf.shape[1], : batch_pmf.shape[2]] = batch_pmf
        return pmf

    def iter_batches(self, rows: IntArray | None = None) -> Iterator[tuple[IntArray, ScoreBatch]]:
        """Yield ascending row positions and their distributions, for all matches or for those in `rows`."""
        rows = np.arange(len(self.grid_sizes)) if rows is None else np.unique(rows)
        sizes = self.grid_sizes[rows]
        batch_size = _BATCH_SIZE if self.sport.is_known else 1  # A learned scale differs from match to match.
        for size in np.unique(sizes[sizes > 0]).tolist():
            group = rows[sizes == size]
            for batch_rows in np.split(group, range(batch_size, len(group), batch_size)):
                yield batch_rows, self._fit_batch(batch_rows, size)

    def settle_line(self, market: str, rows: IntArray, lines: FloatArray) -> Settlement:
        """Compute the expected settlement of bets on the home team's handicap or on the over.

        Args:
            market: "handicap" or "total".
            rows: The row position of each bet's match.
            lines: The line of each bet.

        Returns:
            The expected fractions of each stake that win and lose, or NaN if its match has no distribution.
        """
        fractions = np.full((2, len(rows)), np.nan)
        for batch_rows, batch in self.iter_batches(rows):
            bets = np.flatnonzero(np.isin(rows, batch_rows))
            fractions[:, bets] = batch.settle_line(
                market, lines[bets], np.searchsorted(batch_rows, rows[bets])
            )
        return Settlement(*fractions)


def resolve_sport(sport: Sport | str | None, table: pd.DataFrame) -> Sport:
    """Return the record of `sport`, or if it is None, that of the column `sport` in `table`."""
    if sport is None and "sport" not in table:
        raise UserError(
            "These forecasts have no column `sport`. Pass it as an argument, such as sport='soccer'."
        )
    if sport is None:
        return get_table_sport(table)
    return get_sport(sport) if isinstance(sport, str) else sport


def _require_known_scale(sport: Sport) -> None:
    if not sport.is_known:
        raise UserError(
            f"sport={sport.name!r} has no known scale of scores, so it has no joint distribution."
        )


def _round_grid_size(sport: Sport, expected_score: FloatArray) -> IntArray:
    return -(-compute_grid_size(sport, expected_score) // _GRID_SIZE_STEP) * _GRID_SIZE_STEP


def _read_columns(forecasts: pd.DataFrame, names: list[str]) -> FloatArray:
    """Return an array of shape (name, match), with NaN for a column that `forecasts` lacks."""
    missing = np.full(len(forecasts), np.nan)
    return np.array([np.asarray(forecasts.get(name, missing), dtype=float) for name in names])


def has_expected_scores(forecasts: pd.DataFrame, sport: Sport) -> BoolArray:
    """Return the mask of the `forecasts` that determine a score distribution in `sport`."""
    has_scores = (_read_columns(forecasts, _EXPECTED_COLUMNS) >= 0).all(axis=0)
    if not sport.is_known:
        has_scores &= (_read_columns(forecasts, ["margin_deviation", "total_deviation"]) > 0).all(axis=0)
    return np.asarray(has_scores)


def fit_forecasts(
    forecasts: pd.DataFrame,
    sport: Sport,
    size: int,
    weights: KeyNumberWeights | None = None,
    *,
    stop_by_row: bool = False,
) -> ScoreBatch:
    """Return the distributions of one batch of `forecasts`.

    Args:
        forecasts: Expected scores are those of the final score, overtime included. A row without them gets
            the default scores, scaled to its result. A sport with a learned scale takes exactly one row.
        sport: The sport.
        size: The number of scores per side.
        weights: A replacement for the sport's packaged weights.
        stop_by_row: As in `solve_tilt`.
    """
    if not sport.is_known:
        (forecast,) = forecasts.to_dict("records")
        return ScoreBatch(fit_margin(forecast), fit_total(forecast))
    weights = weights or load_key_number_weights(sport)
    expected = _read_columns(forecasts, _EXPECTED_COLUMNS).clip(max=MAX_EXPECTED_SCORE)
    result = _read_columns(forecasts, [f"p_{outcome}" for outcome in OUTCOMES])
    rho, p_home_reg, p_tie = _read_columns(forecasts, ["rho", "p_home_reg", "p_draw_reg"])

    def build_family(scores: FloatArray) -> ScoreFamily:
        home, away = np.where(np.isnan(scores), np.array(weights.default_scores)[:, None], scores)
        return ScoreFamily(sport, home, away, np.nan_to_num(rho), size, weights)

    overtime_share = np.full(len(forecasts), 0.5)
    if sport.regulation_time:
        if np.isnan(p_tie).any():
            p_tie = np.where(np.isnan(p_tie), build_family(expected).compute_tie_probability(), p_tie)
        p_home_reg = np.where(np.isnan(p_home_reg), (1 - p_tie) * result[0], p_home_reg)
        overtime_share = compute_overtime_share(result[0], p_home_reg, p_tie)
        result = np.array([p_home_reg, p_tie, 1 - p_tie - p_home_reg])
        expected = (expected - p_tie * np.array([overtime_share, 1 - overtime_share])).clip(0)
    means = np.column_stack([expected[0] - expected[1], expected[0] + expected[1]])
    return build_family(expected).fit(result.T, overtime_share, means, stop_by_row=stop_by_row)
