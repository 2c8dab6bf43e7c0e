"""The betting backtest: staking on forecasts at the odds that were available when they were made."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from backtests.betting.performance import PROFIT_DISCLAIMER, Betting, apply_staking
from backtests.betting.selection import REJECTION_REASONS, describe_stale_prices, is_available_at, select_bets
from backtests.betting.settlement import settle_bets
from backtests.betting.staking import Staking
from backtests.betting.valuation import Offers
from backtests.betting.weight_estimation import ForecastHistory
from backtests.metrics.forecasts import ScoredForecasts
from leagues.as_of.day_numbers import to_day_numbers
from leagues.as_of.odds_timing import get_collection_days, is_priced_before_collection
from leagues.distributions.consensus import Consensus
from leagues.distributions.score_distribution import has_expected_scores
from leagues.errors import UserError
from leagues.markets.offers import is_closing_fallback
from leagues.match_data import MatchData
from leagues.schema.prices import AVERAGE, CONSENSUS_ODDS
from leagues.schema.visibility import before_match, hide_starters
from leagues.sports import get_table_sport
from leagues.text import format_count

BET_COLUMNS = [
    *("date", "league", "home", "away", "model", "bet", "odds", "p_model", "p_market", "trust", "p", "edge"),
    *("clv", "result", "stake", "profit", "bankroll", "market", "selection", "line", "bookmaker", "season"),
]


def replay_bets(
    result: ScoredForecasts,
    history: ForecastHistory,
    staking: Staking,
    forecast_early: Callable[[], ScoredForecasts] | None,
) -> Betting:
    """Replay the bets of each model in `result` under `staking`, with weights estimated on `history`.

    `forecast_early`, if given, repeats the forecasts as of the days on which pre-closing odds are collected.

    Raises:
        UserError: No match has usable odds of the kind that `staking` names.
    """
    match_data = MatchData.from_frame(result.matches)
    books, notes = _select_books(match_data, staking, can_forecast_early=forecast_early is not None)
    offers = _build_offers(match_data, books, result.margin)
    early_result = forecast_early() if forecast_early and offers.is_early.any() else result
    forecast_rows = offers.fixtures["event"].to_numpy() + len(result.matches) * offers.is_early
    has_lines = (books["market"] != "result").any()

    model_bets = []
    for label in result.by_model:
        stacked = pd.concat([result.by_model[label], early_result.by_model[label]], ignore_index=True)
        forecasts = stacked.iloc[forecast_rows].reset_index(drop=True)
        selection = select_bets(offers, forecasts, history, label, staking)
        valued = selection.offers
        model_bets.append(_settle_and_stake(valued[valued["advised"]].assign(model=label), result, staking))
        notes += selection.notes
        best_edge = valued["edge"][valued["open"]].max()
        if has_lines and not has_expected_scores(forecasts, offers.consensus.sport).any():
            notes.append(f"{label} forecasts no scores, so it prices no totals or handicaps.")
        if model_bets[-1].empty and not np.isnan(best_edge):
            notes.append(f"{label} made no bet: its best edge was {best_edge:+.1%}.")
    rejected = valued[valued["best"] & (valued["objection"] != "")]
    for reason, match_count in rejected.groupby("objection")["event"].nunique().items():
        notes.append(
            f"On {match_count:,} of the matches there was no bet, since {REJECTION_REASONS[reason]}."
        )

    bets = pd.concat(model_bets, ignore_index=True)
    notes += [staking.describe(), PROFIT_DISCLAIMER]
    totals = bets.groupby("model")[["profit", "clv"]].sum()
    labels = ", ".join(totals.index[(totals["profit"] > 0) & (totals["clv"] < 0)])
    if labels:
        notes.append(
            f"The profit of {labels} came with negative closing line value, which suggests random variation."
        )
    return Betting(staking, list(result.by_model), bets, notes)


def _settle_and_stake(bets: pd.DataFrame, result: ScoredForecasts, staking: Staking) -> pd.DataFrame:
    matches = result.matches.iloc[bets["event"]].reset_index(drop=True)
    bets = bets.reset_index(drop=True).assign(match=np.arange(len(bets)))
    bets = settle_bets(bets, matches, staking.commission, result.margin)
    bets = bets.assign(
        **matches[["league", "season", "home", "away"]],
        bet=bets["selection"],
        clv=bets["clv"].where(bets["early"]),
    )
    return apply_staking(bets.dropna(subset="gain"), staking)[BET_COLUMNS]


def _select_books(
    match_data: MatchData, staking: Staking, *, can_forecast_early: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Return the usable books of the markets, time and bookmaker that `staking` names, and notes on them."""
    matches, books = match_data.matches, match_data.odds
    markets = staking.markets or ("result",)
    matches_time = (books["time"] == "early") == staking.is_early
    if staking.price == "closing":
        for columns in CONSENSUS_ODDS:
            is_consensus = (books["market"] == columns.market) & (books["bookmaker"] == AVERAGE)
            matches_time |= is_consensus & is_closing_fallback(matches, columns)[books["match"]]
    books = books[matches_time & books["market"].isin(markets)]
    books = books[is_available_at(books, staking.bookmaker)]

    notes = []
    precedes_forecast = books["time"] == "early"
    if can_forecast_early:
        precedes_forecast &= is_priced_before_collection(matches)[books["match"]]
    if precedes_forecast.any():
        count = format_count(
            books["match"][precedes_forecast].nunique(), "early price is", "early prices are"
        )
        notes.append(f"{count} left out: these forecasts may have been made after them.")
    books = books[~precedes_forecast]
    if books.empty:
        scope = "" if markets == ("result",) else f" on the {' or the '.join(markets)}"
        remedy = notes[-1] if notes else "Add odds, or choose another price."
        raise UserError(f"There are no {staking.price} prices{scope} to bet at. {remedy}")
    for market in markets:
        priced_count = books["match"][books["market"] == market].nunique()
        scope = "" if market == "result" else f" on the {market}"
        notes.append(
            f"The {staking.price} price{scope} is there for {priced_count:,}"
            f" of {format_count(len(matches), 'match')}."
        )
    notes += describe_stale_prices(books, "the yield shown could not have been had")
    if early_count := books["match"][books["time"] == "early"].nunique():
        notes.append(
            f"{format_count(early_count, 'price is pre-closing', 'prices are pre-closing')},"
            " so those forecasts were made on the Tuesday or Friday before."
        )
    return books, notes


def _build_offers(match_data: MatchData, books: pd.DataFrame, overround_method: str) -> Offers:
    """Return the offers of `books`, with one fixture per match and time. `event` is the match's row."""
    keys = ["match", "time"]
    fixture_keys = pd.MultiIndex.from_frame(books[keys].drop_duplicates())

    def index_by_fixture(odds: pd.DataFrame) -> pd.DataFrame:
        rows = fixture_keys.get_indexer(pd.MultiIndex.from_frame(odds[keys]))
        return odds.assign(match=rows)[rows >= 0].reset_index(drop=True)

    event = fixture_keys.get_level_values("match").to_numpy()
    is_early = np.asarray(fixture_keys.get_level_values("time") == "early")
    fixtures = before_match(match_data.matches).iloc[event].reset_index(drop=True)
    sport = get_table_sport(match_data.matches)
    return Offers(
        hide_starters(fixtures, pd.Series(is_early)).assign(event=event),
        index_by_fixture(books).assign(open=True),
        Consensus(index_by_fixture(match_data.odds), len(fixtures), sport, overround_method),
        np.where(is_early, get_collection_days(fixtures["date"]), to_day_numbers(fixtures["date"])),
        is_early,
    )
