"""Scoring of forecasts of two-sided matches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from backtests.metrics.memoization import SingleEntryCache
from backtests.metrics.scoring_rules import compute_match_scores
from backtests.metrics.uncertainty import BinarySample
from backtests.odds_columns import add_fair_odds
from backtests.results.base import IDENTITY_COLUMNS, Result
from backtests.results.lines import score_on_line
from backtests.walk_forward.protocols import MARKET_COLUMNS, PROBABILITY_COLUMNS
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.catalog import find_league
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import require_choice
from leagues.markets import DRAW, is_two_way, market_probabilities, without_draw
from leagues.markets.regulation import is_result_only
from leagues.schema.columns import OUTCOMES, SIDES
from leagues.schema.matches import outcomes
from leagues.schema.prices import HANDICAP_ODDS, SELECTIONS, TOTAL_ODDS
from leagues.sports import get_table_sport
from leagues.text import format_count

_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class MatchResult(Result):
    """A backtest of matches. Each table of `by_model` has the same rows as `matches`."""

    given_two_way: bool | None = None
    """Whether to score without draws, if the sport does not determine it."""
    given_market: FloatArray | None = None
    """Market probabilities from a forecasts file. Where they are not NaN, they override the odds."""

    @cached_property
    def outcome(self) -> IntArray:
        """For each match: 0 for a home win, 1 for a draw, 2 for an away win, and -1 without a result."""
        return outcomes(self.matches)

    @cached_property
    def market(self) -> FloatArray:
        """The implied probabilities of home, draw and away, with the overround removed."""
        market = market_probabilities(self.matches, self.margin)
        if self.given_market is None:
            return market
        return np.where(np.isnan(self.given_market), market, self.given_market)

    @cached_property
    def two_way(self) -> bool:
        """Whether forecasts are scored conditional on no tie."""
        is_two_way_sport = is_two_way(get_table_sport(self.matches), self.outcome, self.market)
        return is_two_way_sport if self.given_two_way is None else self.given_two_way

    @cached_property
    def scored(self) -> BoolArray:
        played = self.outcome >= 0
        return played & (self.outcome != DRAW) if self.two_way else played

    @cached_property
    def market_two_way(self) -> bool:
        """Whether forecasts are compared with the market conditional on no tie."""
        return self.two_way or bool((self.market[:, DRAW] == 0).any())

    @cached_property
    def priced(self) -> BoolArray:
        priced = self.scored & ~np.isnan(self.market[:, 0])
        return priced & (self.outcome != DRAW) if self.market_two_way else priced

    def probabilities(self, model: str, *, against_market: bool = False) -> FloatArray:
        """Return the probabilities of `model`, shape (matches, 3), as scored alone or `against_market`."""
        require_choice("model", model, [*self.by_model, "market"])
        p = (
            self.market
            if model == "market"
            else self._probability_cache.get(model, self._stack_probabilities)
        )
        return without_draw(p) if self._is_two_way(against_market) else p

    @cached_property
    def _probability_cache(self) -> SingleEntryCache[FloatArray]:
        return SingleEntryCache()

    def _stack_probabilities(self, model: str) -> FloatArray:
        forecasts = self.by_model[model]
        probabilities = np.array([forecasts[name].to_numpy(dtype=float) for name in PROBABILITY_COLUMNS]).T
        probabilities.flags.writeable = False  # The cached array is shared.
        return probabilities

    def _is_two_way(self, priced: bool) -> bool:
        return self.market_two_way if priced else self.two_way

    def _get_rows(self, priced: bool) -> BoolArray | slice:
        """Return the priced or the scored rows: a slice if that is all of them, which avoids copies."""
        rows = self.priced if priced else self.scored
        return slice(None) if rows.all() else rows

    def match_scores(self, model: str, *, priced: bool = False) -> dict[str, FloatArray]:
        rows = self._get_rows(priced)
        p = self.probabilities(model, against_market=priced)
        return compute_match_scores(p[rows], self.outcome[rows], two_way=self._is_two_way(priced))

    def on_market(self, market: str) -> Result:
        require_choice("market", market, SELECTIONS)
        return self if market == "result" else score_on_line(self, market)

    def _get_match_columns(self) -> pd.DataFrame:
        """Return the results and lines that `forecasts` includes, so that users need no join."""
        names = ["round", "home_score", "away_score", *TOTAL_ODDS.columns, *HANDICAP_ODDS.columns]
        if get_table_sport(self.matches).regulation_time:
            names.append("decided_in")
        columns = self.matches.filter(names)
        if "result_only" in self.matches:  # Such scores are placeholders for the result.
            for name in ("home_score", "away_score"):
                columns[name] = columns[name].mask(is_result_only(self.matches))
        return columns

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        outcome = pd.array(OUTCOMES, dtype="str").take(self.outcome, allow_fill=True)
        tables = []
        for label, forecasts in self.by_model.items():
            model = pd.array(pa.repeat(pa.scalar(label, pa.large_string()), len(forecasts)), dtype="str")
            columns = {
                **self.matches[IDENTITY_COLUMNS],
                "model": model,
                **forecasts[PROBABILITY_COLUMNS],
                "outcome": outcome,
            }
            columns |= dict(zip(MARKET_COLUMNS, self.market.T.copy(), strict=True))
            columns |= {
                name: forecasts[name]
                for name in forecasts
                if name not in columns and name not in self.matches
            }
            columns |= dict(self._get_match_columns().items())
            tables.append(add_fair_odds(pd.DataFrame(columns, copy=False), ties_push=self.two_way))
        table = tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
        # concat appends a later model's own columns, but a forecasts file is recognised by its last column.
        return table[sorted(table.columns, key=lambda name: str(name).startswith("fair_"))]

    @property
    def all_priced(self) -> bool:
        return super().all_priced and self.two_way == self.market_two_way

    def _get_outcome_samples(self, model: str, *, priced: bool = False) -> list[BinarySample]:
        """Return the home, draw and away forecasts of `model`, on the rows on which it is scored."""
        priced = priced or model == "market"
        rows = self._get_rows(priced)
        p = self.probabilities(model, against_market=priced)[rows]
        outcome = self.outcome[rows]
        return [BinarySample(p[:, k], outcome == k, self.cluster[rows]) for k in range(3)]

    def samples(self, model: str) -> dict[str, BinarySample]:
        samples = self._get_outcome_samples(model)
        if self._is_two_way(model == "market"):  # The away forecast only mirrors the home one.
            return {"home": samples[0]}
        return dict(zip(OUTCOMES, samples, strict=True))

    def underdog_sample(self, model: str) -> BinarySample:
        home, _, away = self._get_outcome_samples(model)
        return _select_underdogs(home, away, away.p - home.p)

    def bias_samples(self, model: str) -> dict[str, BinarySample]:
        home, draw, away = self._get_outcome_samples(model)
        has_home_advantage = ~self.matches["neutral"].to_numpy()[self._get_rows(model == "market")]
        away_minus_home = away.p - home.p
        groups = {
            "underdogs": _select_underdogs(home, away, away_minus_home),
            "home underdogs": home.select(has_home_advantage & (away_minus_home > _TIE_TOLERANCE)),
            "away underdogs": away.select(has_home_advantage & (away_minus_home < -_TIE_TOLERANCE)),
        }
        groups |= groups["underdogs"].split_by_band("underdogs", (0, 10, 20, 30, 40, 50))
        if model != "market" and self.priced.any():
            priced_home, _, priced_away = self._get_outcome_samples(model, priced=True)
            market_home, _, market_away = self.market[self.priced].T
            groups["market's underdogs"] = _select_underdogs(
                priced_home, priced_away, market_away - market_home
            )
        groups["home wins"] = home.select(has_home_advantage)
        if draw.p.any():
            groups["draws"] = draw
        return groups

    def rating_history(self, model: str) -> pd.DataFrame:
        forecasts = self.by_model[model]
        if not {"home_rating", "away_rating"} <= set(forecasts) or not forecasts["home_rating"].any():
            return pd.DataFrame()
        statistics = [
            x for x in ("rating", "deviation") if f"home_{x}" in forecasts and f"away_{x}" in forecasts
        ]
        tables = []
        for side in SIDES:
            values = {statistic: forecasts[f"{side}_{statistic}"] for statistic in statistics}
            tables.append(self.matches[["date"]].assign(team=self.matches[side], **values))
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)

    def _describe_method(self) -> list[str]:
        method = "Brier is summed over home, draw and away."
        if self.two_way:
            ties = int((self.outcome == DRAW).sum())
            exclusion = (
                f", and {format_count(ties, 'tied match is', 'tied matches are')} left out" if ties else ""
            )
            method = f"Forecasts are scored on who wins{exclusion}. Brier is the binary score."
        method = f"Log loss is in natural logs. {method}"
        if self.priced.any():
            conditions = "" if self.market_two_way == self.two_way else ", excluding draws"
            return [method, self._describe_market(conditions)]
        catalog_entries = [find_league(str(name)) for name in self.matches["league"].unique()]
        has_provider = any(league and league.football_data for league in catalog_entries)
        provider = Diagnostic(Argument("provider", "football-data"), " or ") if has_provider else ""
        remedy = ["Add ", provider, "a file of odds as a source."]
        return [method, Diagnostic("There are no odds, so no market to compare with.", remedy=remedy)]


def _select_underdogs(home: BinarySample, away: BinarySample, away_minus_home: FloatArray) -> BinarySample:
    """Return the forecasts of the less probable winner of each match. An even match has none."""
    is_home_underdog = away_minus_home > 0
    p = np.where(is_home_underdog, home.p, away.p)
    won = np.logical_and(is_home_underdog, home.happened) | np.logical_and(~is_home_underdog, away.happened)
    return BinarySample(p, won, home.cluster).select(abs(away_minus_home) > _TIE_TOLERANCE)
