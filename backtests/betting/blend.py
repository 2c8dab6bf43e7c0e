"""The blend: a logarithmic opinion pool of the market and a model. The last axis holds the outcomes."""

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray
from leagues.distributions.score_distribution import ScoreDistribution
from leagues.markets.books import expand_two_way
from leagues.markets.offers import ODDS_SLOTS, to_book
from leagues.sports import Sport

_MIN_PROBABILITY = 1e-9
_CAUCHY_SCALE = 0.2
"""The standard deviation of the log probability ratio at which the model's weight is halved."""


def pool_logarithmically(market: FloatArray, model: FloatArray, model_weight: FloatArray) -> FloatArray:
    """Return probabilities proportional to market ** (1 - `model_weight`) * model ** `model_weight`.

    Unlike a linear pool, this lets no model inflate a longshot cheaply.
    """
    weight = model_weight[..., None]
    pooled = market ** (1 - weight) * model**weight
    return pooled / np.maximum(pooled.sum(axis=-1, keepdims=True), 1e-300)


def compute_centred_log_ratio(market: FloatArray, model: FloatArray) -> FloatArray:
    """Return log(`model` / `market`) minus its mean under `market`.

    This is the derivative of the pool's log probabilities by the model's weight, at weight 0.
    """
    log_ratio = np.log(np.maximum(model, _MIN_PROBABILITY) / np.maximum(market, _MIN_PROBABILITY))
    return log_ratio - (market * log_ratio).sum(axis=-1, keepdims=True)


def compute_log_ratio_std(market: FloatArray, other: FloatArray) -> FloatArray:
    """Return the standard deviation of log(`other` / `market`) under `market`: 0.2 for 60% against 50%."""
    return np.sqrt((market * compute_centred_log_ratio(market, other) ** 2).sum(axis=-1))


def compute_robust_weight(market: FloatArray, model: FloatArray) -> FloatArray:
    """Return a Cauchy weight in (0, 1], since a `model` far from the `market` has usually missed news."""
    return 1 / (1 + (compute_log_ratio_std(market, model) / _CAUCHY_SCALE) ** 2)


def compute_model_probabilities(
    books: pd.DataFrame, forecasts: pd.DataFrame, sport: Sport
) -> tuple[FloatArray, FloatArray]:
    """Value each row of an odds table of `books`, whose `match` is a row position in `forecasts`.

    Returns:
        The outcome probabilities given no push, of shape (book, 3), and the probability of a push. They are
        NaN for a line if the forecast has no expected scores.
    """
    match = books["match"].to_numpy()
    probabilities = np.full((len(books), len(ODDS_SLOTS)), np.nan)
    push = np.zeros(len(books))
    for market, rows in books.groupby("market").indices.items():
        if market == "result":
            book = to_book(books.iloc[rows], sport)
            results = forecasts.filter(regex="^p_").iloc[match[rows]]
            probabilities[rows] = book.model_chances(results)
            push[rows] = np.where(book.three_way, 0, results["p_draw"])
        else:
            distribution = ScoreDistribution.from_forecasts(forecasts, sport)
            settlement = distribution.settle_line(market, match[rows], books["line"].to_numpy()[rows])
            probabilities[rows] = expand_two_way(settlement.probability)
            push[rows] = settlement.push
    return probabilities, push
