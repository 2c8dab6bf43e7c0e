"""Every market of one match, priced from the model or from its blend with the market."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from backtests.betting.blend import pool_logarithmically
from backtests.walk_forward.protocols import MARKET_COLUMNS, PROBABILITY_COLUMNS
from leagues.arrays import FloatArray
from leagues.diagnostics import Argument, Diagnostic
from leagues.distributions.batch import ScoreBatch
from leagues.distributions.consensus import Consensus
from leagues.distributions.score_distribution import ScoreDistribution
from leagues.markets.books import DRAW, expand_two_way, without_draw
from leagues.markets.offers import convert_selection_line
from leagues.markets.regulation import compute_overtime_share, share_overtime
from leagues.schema.columns import OUTCOMES
from leagues.schema.prices import HANDICAP_ODDS, RESULT_ODDS, TOTAL_ODDS
from leagues.sports import Scoring, Sport, get_sport
from predictor.forecasting.result import Predictions
from predictor.pricing.markets import markets, price_match

Forecast = dict[str, Any]
_LINE_BOOKS = {"handicap": HANDICAP_ODDS, "total": TOTAL_ODDS}


class PriceSheet(NamedTuple):
    """The fair odds of one match.

    Attributes:
        table: As `markets` returns it, with the market's main lines marked in `quoted`.
        notes: The expected score of the priced distribution, and the source of its probabilities.
    """

    table: pd.DataFrame
    notes: list[str]


class _LineQuote(NamedTuple):
    """A line, and the probability of the home team or the over at it, given no push."""

    line: float
    probability: float


def build_price_sheet(
    predictions: Predictions, trust: float | None, *, totals: Sequence[float], handicaps: Sequence[float]
) -> PriceSheet:
    """Price every market of the first match in `predictions`.

    Args:
        predictions: As `predict` returns them.
        trust: The model's weight against the market, from 0 to 1. None prices from the model alone.
        totals: Lines that replace the default ones, which include the market's.
        handicaps: Likewise. A handicap is added to the home score.
    """
    sport = get_sport(predictions.sport)
    forecast: Forecast = predictions.table.iloc[0].to_dict()
    scores = _compute_scores(forecast, sport)
    basis = f"Priced from {forecast['model']} alone."
    if trust is not None and trust < 1 and predictions.consensus is not None:
        result, quotes = _get_market(forecast, predictions.consensus)
        forecast, scores = _blend_with_market(forecast, scores, result, quotes, sport, trust)
        basis = _describe_blend(forecast["model"], trust, result, quotes, sport)
    elif trust is None and not np.isnan(forecast["market_home"]):
        basis = Diagnostic(
            basis, remedy=("Set ", Argument("trust"), " to price from its blend with the market.")
        )
    if scores is None:
        note = f"{forecast['model']} gives no score distribution here, so only the result markets are priced."
        return PriceSheet(markets(forecast, sport.name, totals=totals, handicaps=handicaps), [note, basis])
    margin, total = scores.margins.mean[0], scores.totals.mean[0]
    note = (
        f"{forecast['home']} v {forecast['away']}:"
        f" the expected score is {(total + margin) / 2:.2f} to {(total - margin) / 2:.2f}."
    )
    return PriceSheet(_price_with_quoted_lines(forecast, scores, sport, totals, handicaps), [note, basis])


def _get_only_batch(distribution: ScoreDistribution) -> ScoreBatch | None:
    return next((batch for _, batch in distribution.iter_batches()), None)


def _compute_scores(forecast: Forecast, sport: Sport) -> ScoreBatch | None:
    return _get_only_batch(ScoreDistribution.from_forecasts(pd.DataFrame([forecast]), sport))


def _get_market(forecast: Forecast, consensus: Consensus) -> tuple[FloatArray, dict[str, _LineQuote]]:
    """Return the market's result probabilities, of shape (1, 3) or NaN, and its main lines by market.

    A line in points that has no odds is taken as even. Without a consensus on the result, the user's odds
    are used.
    """
    result = consensus.get_quote("result").probabilities[:1]
    if np.isnan(result[0, 0]):
        result = np.array([[forecast[name] for name in MARKET_COLUMNS]], float)
    quotes = {}
    for market, book in _LINE_BOOKS.items():
        quote, line = consensus.get_quote(market), forecast[str(book.line)]
        if quote.is_complete[0]:
            quotes[market] = _LineQuote(quote.line[0], quote.probabilities[0, 0])
        elif not np.isnan(line) and consensus.sport.scoring is Scoring.POINTS:
            quotes[market] = _LineQuote(line, 0.5)
    return result, quotes


def _fit_market_scores(result: FloatArray, quotes: dict[str, _LineQuote], sport: Sport) -> ScoreBatch | None:
    """Return the distribution that the market's `result` and `quotes` imply in a `sport` of known scale."""
    columns = dict(zip(RESULT_ODDS.prices, 1 / np.where(result[0] > 0, result[0], np.nan), strict=True))
    for market, (line, probability) in quotes.items():
        values = (1 / probability, 1 / (1 - probability), line)
        columns |= dict(zip(_LINE_BOOKS[market].columns, values, strict=False))
    return _get_only_batch(ScoreDistribution.from_odds(pd.DataFrame([columns]), sport))


def _blend_with_market(
    forecast: Forecast,
    scores: ScoreBatch | None,
    result: FloatArray,
    quotes: dict[str, _LineQuote],
    sport: Sport,
    trust: float,
) -> tuple[Forecast, ScoreBatch | None]:
    """Return the blended forecast and its distribution. A mean that one source lacks is the other's."""
    model_margin, model_total = np.nan, np.nan
    fitted_quotes = quotes
    if scores is not None:
        model_margin, model_total = scores.margins.mean[0], scores.totals.mean[0]
        line = np.floor(model_total) + 0.5
        fitted_quotes = {"total": _LineQuote(line, scores.settle_line("total", line).probability[0])} | quotes
    has_result = not np.isnan(result).any()
    margin, total = np.nan, np.nan
    implied = _fit_market_scores(result, fitted_quotes, sport) if sport.is_known else None
    if implied is not None:
        margin = implied.margins.mean[0] if has_result or "handicap" in quotes else np.nan
        total = implied.totals.mean[0] if "total" in quotes else np.nan
        if not has_result and "handicap" in quotes:
            result = np.array([[implied.margins.settle("result", name).won[0] for name in OUTCOMES]])
    elif scores is not None:
        model_result = without_draw(np.array([[forecast[name] for name in PROBABILITY_COLUMNS]]))
        probit_difference = ndtri(without_draw(result)[0, 0]) - ndtri(model_result[0, 0])
        margin = model_margin + forecast["margin_deviation"] * probit_difference
        margin = -quotes["handicap"].line if "handicap" in quotes else margin
        total = quotes["total"].line if "total" in quotes else np.nan

    means = np.array([[margin, total], [model_margin, model_total]])
    margin, total = np.array([1 - trust, trust]) @ np.where(np.isnan(means), means[::-1], means)
    forecast = forecast | {"expected_home": (total + margin) / 2, "expected_away": (total - margin) / 2}
    if not np.isnan(result).any():
        forecast |= _blend_result(forecast, result, sport, trust)
    blended = _compute_scores(forecast, sport)
    if blended is None:
        return forecast, None
    for market, (line, probability) in quotes.items():
        model = probability if scores is None else scores.settle_line(market, line).probability[0]
        market_book, model_book = expand_two_way(np.array([probability, model]))[:, None]
        target = pool_logarithmically(market_book, model_book, np.array([trust]))[:, 0]
        if market == "total":
            blended = blended._replace(
                totals=blended.totals.tilt_to_probability(market, np.array([line]), target)
            )
        else:
            blended = blended._replace(margins=blended.margins.split_to_probability(np.array([line]), target))
    return forecast, blended


def _blend_result(forecast: Forecast, market: FloatArray, sport: Sport, trust: float) -> dict[str, float]:
    """Return the result columns of `forecast`, pooled with the `market`'s result probabilities."""
    model = np.array([[forecast[name] for name in PROBABILITY_COLUMNS]])
    market_tie = market[0, DRAW]
    if sport.regulation_time:
        market = share_overtime(market)
    elif market_tie == 0:  # A two-way book gives no probability of a tie.
        market = market * (1 - model[0, DRAW]) + model * [0, 1, 0]
    pooled = pool_logarithmically(market, model, np.array([trust]))[0]
    columns = dict(zip(PROBABILITY_COLUMNS, pooled, strict=True))
    if "p_draw_reg" in forecast:
        model_tie = forecast["p_draw_reg"]
        tie = trust * model_tie + (1 - trust) * (market_tie or model_tie)
        model_share = compute_overtime_share(forecast["p_home"], forecast["p_home_reg"], model_tie)
        home = max(pooled[0] - tie * (0.5 + trust * (model_share - 0.5)), 0)
        columns |= {"p_home_reg": home, "p_draw_reg": tie, "p_away_reg": 1 - home - tie}
    return columns


def _describe_blend(
    model_name: str, trust: float, result: FloatArray, quotes: dict[str, _LineQuote], sport: Sport
) -> str:
    quoted = [] if np.isnan(result).any() else ["result"]
    quoted += [sport.handicap_name.replace("_", " ") if name == "handicap" else name for name in quotes]
    if not quoted:
        return f"Priced from {model_name} alone: the match has no market prices to blend in."
    note = (
        f"Priced from the blend of {model_name}, at weight {trust:g}, and the market ({', '.join(quoted)})."
    )
    if "total" not in quotes:
        note += " The market has no total, so the expected total is the model's."
    elif len(quoted) == 1:
        note += " The market has only a total, so the result and the margin are the model's."
    return note


def _price_with_quoted_lines(
    forecast: Forecast, scores: ScoreBatch, sport: Sport, totals: Sequence[float], handicaps: Sequence[float]
) -> pd.DataFrame:
    price = partial(price_match, scores, sport, forecast)
    table = price(totals, handicaps)
    quoted = {"total": forecast["total_line"], sport.handicap_name: forecast["handicap_line"]}
    if np.isnan(list(quoted.values())).all():
        return table

    def select_lines(market: str, requested: Sequence[float]) -> list[float]:
        default_lines = table["line"][(table["market"] == market) & table["selection"].isin(["home", "over"])]
        return list(requested) or sorted({*default_lines, *pd.Series([quoted[market]]).dropna()})

    table = price(select_lines("total", totals), select_lines(sport.handicap_name, handicaps))
    line = convert_selection_line(table["line"].to_numpy(), table["selection"])
    return table.assign(quoted=np.where(line == table["market"].map(quoted), "market's line", ""))
