"""The probabilities of each book's outcomes by the market, by the model, and by their blend."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from backtests.betting.blend import (
    compute_log_ratio_std,
    compute_model_probabilities,
    compute_robust_weight,
    pool_logarithmically,
)
from backtests.betting.data_coverage import compute_data_coverage
from backtests.betting.log_odds_bias import LogOddsBias
from backtests.betting.weight_estimation import BlendWeightEstimate, ForecastHistory
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.distributions.consensus import Consensus
from leagues.markets.books import Book, expand_two_way
from leagues.markets.offers import ODDS_SLOTS, to_book

# Distances are in standard deviations of the outcome. Up to 2018, one real book in 1,000 exceeded them.
_MAX_ODDS_DISTANCE = 0.15
"""How far an implied probability may be below the consensus: odds of 2.35 for a probability of 0.5."""
_MAX_BOOK_DISTANCE = 0.1
"""How far a whole book's probabilities may be from the consensus: 55% against 50%."""
_MAX_TYPICAL_OVERROUND = 0.1
"""How far a typical implied probability is above the consensus, at most."""
_MAX_ODDS_RATIO = 1.16
"""Odds up to this multiple of the fair odds are accepted, if the rest of their book is typical."""


@dataclass(frozen=True)
class Offers:
    """Fixtures and their odds, as they stood when bets could be placed.

    Attributes:
        fixtures: The fixtures.
        books: The available odds, as an odds table whose `match` is a row position in `fixtures`.
        consensus: The sources' consensus at that time.
        placement_days: The day number on which each fixture's bets are placed.
        is_early: Whether each fixture's market has yet to close.
        withdrawal_reasons: For each fixture, the reason why its odds are no longer available, or "".
    """

    fixtures: pd.DataFrame
    books: pd.DataFrame
    consensus: Consensus
    placement_days: IntArray
    is_early: BoolArray
    withdrawal_reasons: pd.Series | None = None


class Valuation(NamedTuple):
    """The valuation of each book. Outcome probabilities have shape (book, 3), and are conditional on no push.

    Attributes:
        market: The consensus's probabilities, or without one, the book's own.
        model: The model's probabilities.
        blend: Their logarithmic opinion pool.
        push: The blend's probability of a push.
        weight: The model's weight in the pool.
        estimate: That weight before the reductions for this match.
        interpolation_error: A bound on the error of a market probability that was derived from another line.
        rejection_reason: A key of `REJECTION_REASONS`, or "".
    """

    market: FloatArray
    model: FloatArray
    blend: FloatArray
    push: FloatArray
    weight: FloatArray
    estimate: BlendWeightEstimate
    interpolation_error: FloatArray
    rejection_reason: pd.Series


def value_offers(
    offers: Offers, forecasts: pd.DataFrame, history: ForecastHistory, label: str, fixed_weight: float | None
) -> Valuation:
    """Value every book of `offers`.

    Args:
        offers: The odds.
        forecasts: One row per fixture.
        history: The matches on which the model's weight is estimated.
        label: The model's name in `history`.
        fixed_weight: A model weight that replaces the estimate, and disables every rejection.
    """
    books, consensus = offers.books, offers.consensus
    match, line = books["match"].to_numpy(), books["line"].to_numpy()
    book = to_book(books, consensus.sport)
    model, model_push = compute_model_probabilities(books, forecasts, consensus.sport)
    has_model = ~np.isnan(model[:, 0])
    main_odds, main_line, main_probabilities = _get_main_quotes(books, consensus)
    is_consensus = np.isclose(main_odds, book.prices, equal_nan=True).all(axis=1)
    is_consensus &= np.isclose(main_line, line, equal_nan=True)
    consensus_probabilities, market_push = consensus.compute_probabilities(books)
    has_consensus = ~np.isnan(consensus_probabilities[:, 0]) & ~is_consensus
    implied = book.market_chances(consensus.overround_method)
    imputed = book.guessed_chances(np.where(has_model[:, None], model, expand_two_way(np.array([0.5]))))
    market = np.select(
        [has_consensus[:, None], book.complete[:, None]], [consensus_probabilities, implied], imputed
    )
    opinion = np.where(has_model[:, None], model, market)

    rejection_reason = pd.Series("", range(len(books)), dtype="str")
    interpolation_error = np.zeros(len(books))
    if fixed_weight is None:
        estimate = _estimate_weights(offers, has_consensus, history, label)
        has_line = (books["market"] != "result").to_numpy()
        # The bias was fitted at the main line, so it is evaluated at the market's probability there.
        bias_reference = np.where(np.isnan(main_probabilities), market, main_probabilities)
        debiased = LogOddsBias(estimate.intercept, estimate.slope).remove_from(opinion, bias_reference)
        opinion = np.where(has_line[:, None], debiased, opinion)
        coverage = compute_data_coverage(offers.fixtures, offers.placement_days, history.matches)
        weight = estimate.weight * coverage.weight_multiplier[match] * compute_robust_weight(market, opinion)
        weight = np.nan_to_num(weight) * has_model
        if "adjustment" in forecasts:  # The weight was estimated without a user's adjustments.
            weight *= (forecasts["adjustment"].to_numpy() == 0)[match]

        is_implausible, has_moved = _find_outliers(book, market, implied)
        rejection_reason[~has_consensus & ~coverage.is_connected[match]] = "unlinked"
        rejection_reason[~has_consensus & book.complete & (np.nansum(1 / book.prices, axis=1) < 1)] = (
            "underround"
        )
        rejection_reason[is_implausible] = "implausible"
        rejection_reason[has_moved] = "moved"

        # Up to 2018, real handicaps were this far from those that the odds on the result implied. Without a
        # quote in the same market the bound is 0.01.
        distance = abs(market[:, 0] - main_probabilities[:, 0])
        is_interpolated = has_consensus & has_line & (np.isnan(distance) | (main_line != line))
        interpolation_error = is_interpolated * (0.005 + np.nan_to_num(distance, nan=0.1) / 20)
    else:
        weight = np.full(len(books), float(fixed_weight))
        estimate = BlendWeightEstimate.create_zeros(len(books))
        opinion[~has_model & (weight == 1)] = np.nan

    # A two-way book gives no probability of a tie, which is a push, so the model's is used.
    model_push = np.nan_to_num(np.where(has_model, model_push, market_push))
    push = weight * model_push + (1 - weight) * np.where(np.isnan(market_push), model_push, market_push)
    blend = pool_logarithmically(market, opinion, weight)
    return Valuation(market, model, blend, push, weight, estimate, interpolation_error, rejection_reason)


def _get_main_quotes(books: pd.DataFrame, consensus: Consensus) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the consensus's odds, main line and probabilities in each book's match and market."""
    odds, probabilities = np.full((2, len(books), len(ODDS_SLOTS)), np.nan)
    line = np.full(len(books), np.nan)
    for market, rows in books.groupby("market").indices.items():
        quote, match = consensus.get_quote(market), books["match"].to_numpy()[rows]
        odds[rows] = quote.book.prices[match]
        line[rows] = quote.line[match]
        probabilities[rows] = quote.probabilities[match]
    return odds, line, probabilities


def _find_outliers(book: Book, market: FloatArray, implied: FloatArray) -> tuple[BoolArray, BoolArray]:
    """Return the masks of the books with implausibly long odds, and of those far from `market` as a whole.

    `implied` holds the probabilities of `book` without its overround.
    """
    distance = (market - 1 / book.prices) / np.sqrt(market * (1 - market) + 1e-12)
    is_typical = book.complete & ~(distance < -_MAX_TYPICAL_OVERROUND).any(axis=1)
    is_accepted = is_typical & ~(market * book.prices > _MAX_ODDS_RATIO).any(axis=1)
    is_implausible = (distance > _MAX_ODDS_DISTANCE).any(axis=1) & ~is_accepted
    return is_implausible, (compute_log_ratio_std(market, implied) > _MAX_BOOK_DISTANCE) & ~is_typical


def _estimate_weights(
    offers: Offers, has_consensus: BoolArray, history: ForecastHistory, label: str
) -> BlendWeightEstimate:
    """Estimate the model's weight for each book, against pre-closing or closing odds by its time."""
    match = offers.books["match"].to_numpy()
    estimate = BlendWeightEstimate.create_zeros(len(match))
    # On the day of the match, odds without a consensus may be as informed as the closing ones.
    is_days_ahead = to_day_numbers(offers.fixtures["date"]) > offers.placement_days
    is_early = offers.is_early[match] & (
        has_consensus | is_days_ahead[match] | (offers.books["time"] == "early")
    )
    method = offers.consensus.overround_method
    for (market, early), rows in offers.books.groupby(["market", is_early]).indices.items():
        placement_days = offers.placement_days[match[rows]]
        estimate.set_rows(
            rows, history.estimate_weight(label, placement_days, market, method, early=bool(early))
        )
    return estimate
