"""The scoring of match forecasts on a total or a handicap, at the market's closing line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from backtests.metrics.scoring_rules import compute_match_scores
from backtests.metrics.uncertainty import BinarySample
from backtests.results.base import IDENTITY_COLUMNS, Result
from leagues.arrays import BoolArray, FloatArray
from leagues.distributions.score_distribution import ScoreDistribution, has_expected_scores
from leagues.errors import UserError, require_choice
from leagues.markets.books import Book, expand_two_way
from leagues.markets.offers import read_odds
from leagues.markets.regulation import is_result_only
from leagues.markets.settlement import FIRST_SELECTIONS, Settlement, settle
from leagues.schema.prices import OddsColumns
from leagues.sports import Scoring, get_table_sport
from leagues.text import format_count


@dataclass(frozen=True, eq=False, repr=False)
class LineResult(Result):
    """The scores of forecasts on one market with a line. Matches that end in a push are excluded.

    Each table of `by_model` has the `line` and `p`, the probability of the over or that the home team covers,
    given no push.
    """

    name: str = "total"
    """The market: "total" or "handicap"."""

    @cached_property
    def _settlement(self) -> Settlement:
        return _settle_closing_line(self.matches, self.name)

    @cached_property
    def market(self) -> FloatArray:
        sport = get_table_sport(self.matches)
        odds, _ = read_odds(self.matches, OddsColumns(self.name))
        probability = Book(odds, sport, np.zeros(len(odds), bool)).market_chances(self.margin)[:, 0]
        # A line in points is moved until it is even. A line in goals stays, and its odds move.
        return np.nan_to_num(probability, nan=0.5) if sport.scoring is Scoring.POINTS else probability

    @cached_property
    def priced(self) -> BoolArray:
        return ~np.isnan(self.market)

    def probabilities(self, model: str, *, against_market: bool = False) -> FloatArray:
        require_choice("model", model, [*self.by_model, "market"])
        return expand_two_way(self.market if model == "market" else self.by_model[model]["p"].to_numpy())

    def match_scores(self, model: str, *, priced: bool = False) -> dict[str, FloatArray]:
        row_mask = self.priced if priced else self.scored
        won, lost = (fractions[row_mask] for fractions in self._settlement)
        scores = compute_match_scores(
            self.probabilities(model)[row_mask], np.where(won > 0, 0, 2), two_way=True
        )
        weight = (won + lost) / (won + lost).mean()
        return {rule: values * weight for rule, values in scores.items()}

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        identity = self.matches[IDENTITY_COLUMNS]
        tables = [
            identity.assign(model=label, **forecasts, p_market=self.market, **self._settlement._asdict())
            for label, forecasts in self.by_model.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def _build_sample(self, model: str) -> BinarySample:
        """Return the binary sample of `model`. It has no weights, so it keeps every second half push."""
        won, lost = self._settlement
        is_half_push = won + lost < 1
        is_dropped = is_half_push & (is_half_push.cumsum() % 2 == 0)
        row_mask = (self.priced if model == "market" else self.scored) & ~is_dropped
        return BinarySample(self.probabilities(model)[:, 0], won > 0, self.cluster).select(row_mask)

    def samples(self, model: str) -> dict[str, BinarySample]:
        return {FIRST_SELECTIONS[self.name]: self._build_sample(model)}

    def underdog_sample(self, model: str) -> BinarySample:
        p, observed, cluster = self._build_sample(model)
        return BinarySample(np.minimum(p, 1 - p), (p < 0.5) == observed, cluster).select(p != 0.5)

    def bias_samples(self, model: str) -> dict[str, BinarySample]:
        return {"underdogs": self.underdog_sample(model), **self.samples(model)}

    def _describe_method(self) -> list[str]:
        notes = [
            f"The {self.name} is scored at the market's last line. A push is excluded, a half push has"
            " half the weight, and Brier is the binary score."
        ]
        if self.priced.any():
            notes.append(self._describe_market(columns=OddsColumns(self.name)))
        odds, _ = read_odds(self.matches, OddsColumns(self.name))
        if unpriced_count := (self.priced & np.isnan(odds[:, 0])).sum():
            lines = format_count(unpriced_count, "line has", "lines have")
            notes.append(f"{lines} no odds, so the market's probability of each side is taken as 0.5.")
        return notes


def score_on_line(result: Result, market: str) -> LineResult:
    """Score the match forecasts of `result` on the "total" or the "handicap" `market`.

    Raises:
        UserError: No model has expected scores, or no match has a line.
    """
    matches, sport = result.matches, get_table_sport(result.matches)
    masks = {label: has_expected_scores(forecasts, sport) for label, forecasts in result.by_model.items()}
    masks = {label: mask for label, mask in masks.items() if mask.any()}
    if not masks:
        raise UserError(
            f"These forecasts have no expected scores, so they cannot be scored on the {market}."
            " Use kalman or dixon-coles, on matches with scores."
        )
    won, lost = _settle_closing_line(matches, market)
    rows = np.flatnonzero(np.all([won + lost > 0, *masks.values()], axis=0))
    if not len(rows):
        raise UserError(f"None of these matches has a {market}_line to score. Add a source of odds that has.")
    lines = read_odds(matches, OddsColumns(market))[1][rows]
    by_model = {}
    for label in masks:
        settlement = ScoreDistribution.from_forecasts(result.by_model[label], sport).settle_line(
            market, rows, lines
        )
        by_model[label] = pd.DataFrame({"line": lines, "p": settlement.probability})
    remarks = list(result.remarks)
    if excluded := [label for label in result.by_model if label not in masks]:
        remarks.append(
            f"Without expected scores, and so left out of totals and handicaps: {', '.join(excluded)}."
        )
    scored = matches.iloc[rows].reset_index(drop=True)
    return LineResult(
        scored, by_model, result.margin, remarks, result.settings, inputs=result.inputs, name=market
    )


def _settle_closing_line(matches: pd.DataFrame, market: str) -> Settlement:
    """Settle the home team or the over at each match's line, with NaN without a line or real scores."""
    _, line = read_odds(matches, OddsColumns(market))
    home_score = matches["home_score"].mask(np.isnan(line) | is_result_only(matches))
    return settle(market, FIRST_SELECTIONS[market], line, home_score, matches["away_score"])
