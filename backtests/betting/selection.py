"""Bet selection, which `predict`, `backtest` and `score` share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from backtests.betting.staking import (
    Staking,
    apply_exposure_limit,
    compute_edge,
    compute_kelly_fraction,
    compute_net_odds,
)
from backtests.betting.valuation import Offers, Valuation, value_offers
from backtests.betting.weight_estimation import BlendWeightEstimate, ForecastHistory
from backtests.walk_forward.stepping import to_week_numbers
from leagues.arrays import BoolArray, FloatArray
from leagues.errors import UserError, format_suggestion
from leagues.markets.offers import to_offers
from leagues.schema.prices import AVERAGE, BOOKMAKERS
from leagues.text import format_count

USER_BOOKMAKER = "yours"
"""The bookmaker of odds that a user gives without a name."""
REJECTION_REASONS = {
    "unlinked": "no chain of results connects the two teams",
    "underround": "the book sums to under 100%, with no consensus to show which odds are too long",
    "implausible": "the odds are so far above the consensus that either is an input error or out of date",
    "moved": "the odds are further from the consensus than bookmakers differ: news or an input error",
    "other line": "the consensus is for another line, and the edge is within the interpolation error",
    "advised": "a bet in that market was already advised or placed",
    "stale": "the odds are reported to be stale",
    "old": "the odds were observed two days ago or more, so fetch new ones or give your own",
    "started": "play has started",
}
_REASONS_WITHOUT_EDGE = ("implausible", "moved", "stale", "old", "started")
"""An edge against the wrong consensus, or at odds that are no longer available, is not reported."""


@dataclass(frozen=True)
class BetSelection:
    """The result of `select_bets`.

    Attributes:
        valuation: The valuation of each book.
        offers: One row per selection. `best` marks one per match and market, and `advised` the bets among
            those. `share` is the stake fraction, and `objection` the rejection reason or "".
        notes: The model's weight in each market that is open to a bet.
    """

    valuation: Valuation
    offers: pd.DataFrame
    notes: list[str]


def is_available_at(books: pd.DataFrame, bookmaker: str) -> BoolArray:
    """Return the mask of the `books` that are available to someone who bets at `bookmaker`.

    Where "best" or "average" is requested and missing, every named bookmaker's book is available instead. A
    stale book is available only at its own bookmaker.

    Raises:
        UserError: `bookmaker` is unknown.
    """
    names = books["bookmaker"]
    if bookmaker not in (AVERAGE, *BOOKMAKERS) and len(books) and not (names == bookmaker).any():
        others = sorted(set(names) - {AVERAGE, USER_BOOKMAKER})
        choices = ", ".join(["closing", "early", *others])
        raise UserError(
            f"There is no price {bookmaker!r}.{format_suggestion(bookmaker, others)} Choose from {choices}."
        )
    is_available = names.isin([bookmaker, USER_BOOKMAKER])
    if bookmaker in (AVERAGE, "best"):
        is_missing = ~is_available.groupby([books["match"], books["market"]]).transform("any")
        is_available |= is_missing & ~names.isin([AVERAGE, "best"]) & ~books["stale"]
    return is_available.to_numpy(dtype=bool)


def describe_stale_prices(books: pd.DataFrame, consequence: str) -> list[str]:
    """Return a warning that ends with `consequence`, if any of the `books` is stale."""
    match_count = books["match"][books["stale"]].nunique()
    warning = (
        f"Football-Data's Pinnacle odds from July 2025 are reported to be stale, and"
        f" {format_count(match_count, 'match here has', 'matches here have')} them."
        f" They lag behind the market, so {consequence}."
    )
    return [warning] if match_count else []


def select_bets(
    offers: Offers,
    forecasts: pd.DataFrame,
    history: ForecastHistory,
    label: str,
    staking: Staking,
    open_bets: pd.DataFrame | None = None,
) -> BetSelection:
    """Value every selection, and choose at most one bet per match and market.

    Args:
        offers: The odds. Only a book whose `open` is true may be bet on. Fixtures with the same `event` are
            one match, as of different days.
        forecasts: One row per fixture.
        history: The matches on which the model's weight is estimated.
        label: The model's name in `history`.
        staking: The rule that selects and sizes the bets.
        open_bets: Earlier bets, which count toward the exposure limits. Each has `date`, `market`, `stake`
            and `event`, which is -1 for a match that is not among the fixtures.
    """
    valuation = value_offers(offers, forecasts, history, label, staking.trust)
    table = to_offers(offers.books)
    match, book, slot = (table[name].to_numpy() for name in ("match", "book", "slot"))
    odds = compute_net_odds(table["odds"].to_numpy(), staking.commission)
    push = valuation.push[book]
    p_win = valuation.blend[book, slot] * (1 - push)
    table = table.assign(
        event=offers.fixtures["event"].to_numpy()[match],
        date=offers.fixtures["date"].to_numpy()[match],
        placed=offers.placement_days[match],
        early=offers.is_early[match],
        p_model=valuation.model[book, slot],
        p_market=valuation.market[book, slot],
        p_blend=valuation.blend[book, slot],
        p_push=push,
        p=p_win,
        trust=valuation.weight[book],
        # Rounding makes equivalent bets, such as a moneyline and a handicap of 0, tie exactly.
        edge=compute_edge(p_win, odds, push).round(12),
        objection=valuation.rejection_reason.array[book],
    )
    table.loc[table["stale"] & ~table["open"], "objection"] = "stale"
    if offers.withdrawal_reasons is not None:
        withdrawal_reason = offers.withdrawal_reasons.to_numpy()[match]
        table["objection"] = table["objection"].mask(withdrawal_reason != "", withdrawal_reason)
    table.loc[table["objection"].isin(_REASONS_WITHOUT_EDGE), "edge"] = np.nan
    has_edge = table["edge"] > staking.min_edge
    edge_lower_bound = table["edge"] - valuation.interpolation_error[book] * odds * (1 - push)
    is_uncertain = has_edge & (edge_lower_bound <= staking.min_edge)
    table.loc[is_uncertain & (table["objection"] == ""), "objection"] = "other line"
    if open_bets is not None:
        keys = ["event", "market"]
        is_repeated = pd.MultiIndex.from_frame(table[keys]).isin(pd.MultiIndex.from_frame(open_bets[keys]))
        table.loc[is_repeated, "objection"] = "advised"

    table["open"] &= table["odds"] <= (staking.max_odds or np.inf)
    table["best"] = _find_best_offers(table)
    table["advised"] = table["best"] & has_edge & (table["objection"] == "")
    stake_fractions = np.where(
        table["advised"], staking.share(compute_kelly_fraction(p_win, odds, push)), 0.0
    )
    table["share"] = _limit_exposure(table, stake_fractions, staking, open_bets)
    notes = _describe_weights(offers.books, valuation.estimate, label, staking.trust)
    return BetSelection(valuation, table, notes)


def _find_best_offers(table: pd.DataFrame) -> BoolArray:
    """Mark the open offer with the largest edge in each match and market. Rejected offers rank last."""
    ranked = table[table["open"]].assign(is_rejected=table["objection"] != "")
    ranked = ranked.sort_values(["is_rejected", "edge"], ascending=[True, False])
    return table.index.isin(ranked.drop_duplicates(["event", "market"]).index)


def _limit_exposure(
    table: pd.DataFrame, stake_fractions: FloatArray, staking: Staking, open_bets: pd.DataFrame | None
) -> FloatArray:
    """Apply the exposure limit per match, and then the one per week."""
    rows = np.flatnonzero(stake_fractions)
    bets = table.iloc[rows]
    open_bets = bets.iloc[:0].assign(stake=0.0) if open_bets is None else open_bets
    limits = [
        (bets["event"].to_numpy(), open_bets["event"].to_numpy(), staking.most_on_a_match),
        (to_week_numbers(bets["date"]), to_week_numbers(open_bets["date"]), staking.most_in_a_week),
    ]
    for group_ids, open_group_ids, max_exposure in limits:
        open_exposure = open_bets["stake"].groupby(open_group_ids).sum()
        stake_fractions[rows] = apply_exposure_limit(
            stake_fractions[rows], group_ids, bets["placed"].to_numpy(), max_exposure, open_exposure
        )
    return stake_fractions


def _describe_weights(
    books: pd.DataFrame, estimate: BlendWeightEstimate, label: str, fixed_weight: float | None
) -> list[str]:
    """Describe the latest estimate of the model's weight in each market that has an open book."""
    if fixed_weight is not None:
        return [f"The weight of {label} is fixed at {fixed_weight:g}, whatever its past forecasts."]
    notes = []
    for market in books["market"][books["open"]].unique():
        last_row = np.flatnonzero(books["open"] & (books["market"] == market))[-1]
        weight, match_count = estimate.weight[last_row], estimate.match_count[last_row]
        against = "against the market" if market == "result" else f"against the market's {market}s"
        sample = f"estimated on {format_count(match_count, 'earlier match')}"
        if match_count == 0:
            notes.append(
                f"{label} has no weight {against}: a weight is estimated on earlier matches that have odds,"
                " and that its settings were not fitted on."
            )
        elif weight < 0.005:
            notes.append(
                f"{label} has no weight {against}, as {sample}, so only odds above the market's consensus can"
                " have an edge."
            )
        else:
            notes.append(f"{label} has a weight of {weight:.2f} {against}, {sample}.")
    return notes
