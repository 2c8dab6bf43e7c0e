"""Bet selection for `predict`: the blend, the stakes, and notes on why a bet is or is not advised."""

from dataclasses import replace

import numpy as np
import pandas as pd

from backtests.betting.selection import (
    REJECTION_REASONS,
    USER_BOOKMAKER,
    BetSelection,
    describe_stale_prices,
    is_available_at,
    select_bets,
)
from backtests.betting.staking import Staking
from backtests.betting.valuation import Offers
from backtests.betting.weight_estimation import ForecastHistory
from leagues.arrays import BoolArray
from leagues.diagnostics import Argument, Diagnostic
from leagues.markets import DRAW, share_overtime
from leagues.markets.offers import ODDS_SLOTS, to_book
from leagues.markets.regulation import compute_overtime_share
from leagues.matching.fixtures import KeyRule, add_pair_ids, match_fixtures
from leagues.schema.columns import OUTCOMES, SIDES, get_result_odds_columns
from leagues.schema.prices import AVERAGE
from leagues.sports import get_table_sport
from leagues.text import format_count
from predictor.forecasting.fixtures import format_fixture_names
from predictor.forecasting.result import OFFER_COLUMNS, OFFER_DETAILS, deduplicate_offers

_BEST_EDGE_PREFIX = "The best edge is"


def compute_stakes(
    table: pd.DataFrame,
    offers: Offers,
    track_record: ForecastHistory,
    staking: Staking,
    open_bets: pd.DataFrame | None,
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Blend one model's forecasts with the market, value the offers, and size the bets.

    Args:
        table: The forecasts.
        offers: The odds of those fixtures, and their consensus.
        track_record: The model's past forecasts, from which its weight in the blend is estimated.
        staking: The eligible odds and markets, and the staking plan.
        open_bets: Earlier bets, which count toward the exposure limits.

    Returns:
        `table` with the blend and each match's best bet, the valued offers by descending edge, and notes.
    """
    label = table["model"].iat[0]
    is_available = is_available_at(offers.books, staking.bookmaker)
    is_eligible = is_available & offers.books["market"].isin(staking.markets)
    offers = replace(offers, books=offers.books.assign(open=is_eligible))
    if open_bets is not None:
        open_bets = open_bets.assign(event=_find_bet_rows(open_bets, table))
    selection = select_bets(offers, table, track_record, label, staking, open_bets)
    valued = selection.offers.assign(
        stake=selection.offers["share"] / max(selection.offers["share"].sum(), 1),
        **table[["league", *SIDES]].iloc[selection.offers["match"]].reset_index(drop=True),
        commission=staking.commission,
    )

    table = _add_blend(table, offers, selection, is_available)
    if is_eligible.any():
        best = valued[valued["best"]].sort_values(["stake", "edge"], ascending=False)
        best = best.drop_duplicates("match").set_index("match")
        table = table.assign(
            trust=best["trust"],
            bet=_format_selections(best).where(best["stake"] > 0),
            odds=best["odds"],
            edge=best["edge"],
            edge_on=_format_selections(best).where(best["edge"].notna()),
            stake=best["stake"],
        )
    notes = describe_stale_prices(offers.books[is_eligible], "an edge at them cannot be had")
    if len(table) == 1:
        notes += _describe_fair_odds(valued, label)
    notes += [*_describe_bets(valued, staking), *selection.notes]
    valued = valued.sort_values("edge", ascending=False, kind="stable", ignore_index=True)
    return table, valued[[*OFFER_COLUMNS, *OFFER_DETAILS]], notes


def _format_selections(offers: pd.DataFrame) -> pd.Series:
    """Return each offer's selection with its line, as in "home", "over 2.5" or "away +1.25"."""
    names = []
    for market, selection, line in offers[["market", "selection", "line"]].to_numpy():
        line_format = "+g" if market == "handicap" else "g"
        names.append(selection if market == "result" else f"{selection} {line:{line_format}}")
    return pd.Series(names, offers.index, dtype="str")


def _find_bet_rows(bets: pd.DataFrame, table: pd.DataFrame) -> list[int]:
    """Return the position in `table` of each bet's match, with its sides in either order, or -1."""
    bets = bets[["date", *SIDES]].assign(date=pd.to_datetime(bets["date"]), nth=bets.get("nth", 0))
    bets, games = add_pair_ids(bets, table[["date", *SIDES]], get_table_sport(table))
    games["nth"] = games.groupby(["pair", "date"]).cumcount()
    # `nth` counts the pair's earlier games of that day, which `table` may omit.
    last_game = KeyRule(["pair", "date"], select=lambda candidates: candidates[::-1])
    return match_fixtures(bets, games, [KeyRule(["pair", "date", "nth"]), last_game]).tolist()


def _add_blend(
    table: pd.DataFrame, offers: Offers, selection: BetSelection, is_available: BoolArray
) -> pd.DataFrame:
    """Add the odds, and the market's and the blend's probabilities, of each match's best result book."""
    books = offers.books.assign(best=selection.offers.groupby("book")["best"].any())
    books = books[is_available & (books["market"] == "result")]
    books = books.sort_values("best", ascending=False, kind="stable").drop_duplicates("match")
    if books.empty:
        return table
    values, rows, match_rows = selection.valuation, books.index.to_numpy(), books["match"].to_numpy()
    p_market = values.market[rows]
    p_blend = values.blend[rows] * (1 - values.push[rows, None])
    p_blend[:, DRAW] += values.push[rows]

    # Regulation-time books are converted to the final result. The market gives the home team half of the
    # overtimes, and the blend moves that share toward the model's by the model's weight.
    blend_share = np.full(len(books), 0.5)
    if "p_draw_reg" in table:
        model_share = compute_overtime_share(table["p_home"], table["p_home_reg"], table["p_draw_reg"])
        blend_share += values.weight[rows] * (model_share[match_rows] - 0.5)
    is_regulation = to_book(books, offers.consensus.sport).on_regulation[:, None]
    p_market = np.where(is_regulation, share_overtime(p_market), p_market)
    p_blend = np.where(is_regulation, share_overtime(p_blend, blend_share), p_blend)
    columns = {}
    for slot, outcome in enumerate(OUTCOMES):
        market_column = f"market_{outcome}"
        columns[get_result_odds_columns()[slot]] = pd.Series(books[ODDS_SLOTS[slot]].to_numpy(), match_rows)
        columns[market_column] = pd.Series(p_market[:, slot], match_rows).combine_first(table[market_column])
        columns[f"blend_{outcome}"] = pd.Series(p_blend[:, slot], match_rows)
    return table.assign(**columns)


def _describe_fair_odds(offers: pd.DataFrame, label: str) -> list[str]:
    """Return the fair odds of the user's lines on one match, whose row has fair odds only for the result."""
    is_user_line = (offers["bookmaker"] == USER_BOOKMAKER) & (offers["market"] != "result")
    lines = offers[is_user_line & offers["edge"].notna() & (offers["p_model"] > 0) & (offers["p_blend"] > 0)]
    return [
        f"For {name} at {offer.odds:.2f}, the fair decimal price is {1 / offer.p_blend:.2f} by the blend,"
        f" and {1 / offer.p_model:.2f} by {label} alone."
        for offer, name in zip(lines.itertuples(), _format_selections(lines), strict=True)
    ]


def _describe_bets(offers: pd.DataFrame, staking: Staking) -> list[str]:
    """Return notes on rejected offers, further bets, the total stake, and edges that are not eligible."""
    offers = offers.assign(description=_format_selections(offers))
    best = offers[offers["best"]]
    notes: list[str] = []
    for reason, rejected in best[best["objection"] != ""].groupby("objection"):
        subject = "No further bet" if reason == "advised" else "No bet"
        names = format_fixture_names(rejected.drop_duplicates("match"))
        notes.append(Diagnostic(f"{subject} on {names}: ", REJECTION_REASONS[reason], "."))
    bets = best[best["stake"] > 0].sort_values(["stake", "edge"], ascending=False)
    notes += [
        f"Also advised on {bet.home} v {bet.away}: {bet.description} at {bet.odds:.2f},"
        f" stake {bet.stake:.1%}."
        for bet in bets[bets.duplicated("match")].itertuples()
    ]
    distinct = deduplicate_offers(offers)
    is_best_price_bet = distinct.index.isin(bets.index[bets["bookmaker"] == "best"])
    notes += [
        f"On {bet.home} v {bet.away}, {bet.description} at {bet.odds:.2f} is from {bet.bookmaker}."
        for bet in distinct[is_best_price_bet & (distinct["bookmaker"] != "best")].itertuples()
    ]
    accepted = best[best["objection"] == ""].dropna(subset="edge")
    if len(bets):
        notes.append(
            f"Stakes are fractions of the bankroll: {staking.describe_kelly()}."
            f" These are {bets['stake'].sum():.1%} in all. No profit has been shown from following them."
        )
    elif len(accepted):
        cause = "no stake is allowed"
        if accepted["edge"].max() <= staking.min_edge:
            cause = f"no price that is open to a stake has an edge over {staking.min_edge:.1%}"
        notes += [f"No bet: {cause}.", _describe_best_edge(accepted)]
    elif best.empty:
        notes.append(describe_missing_odds(staking))
    elif (best["objection"] == "").any():
        notes.append("No bet: this model gives no scores, so it cannot price totals or handicaps.")

    has_edge = (distinct["edge"] > staking.min_edge) & (distinct["objection"] == "")
    if count := (has_edge & ~distinct["open"]).sum():
        show_offers = Argument("show", "offers", "`offers`")
        best_price = Argument("price", "best", "Staking(price='best')")
        remedy = (
            show_offers,
            " lists them, and ",
            Argument("markets"),
            " and ",
            best_price,
            " allow a stake.",
        )
        notes.append(
            Diagnostic(f"Other prices with an edge over {staking.min_edge:.1%}: {count:,}.", remedy=remedy)
        )
    return notes


def _describe_best_edge(offers: pd.DataFrame) -> str:
    best = offers.nlargest(1, "edge")
    offer = best.iloc[0]
    return (
        f"{_BEST_EDGE_PREFIX} {offer['edge']:+.1%}, on {_format_selections(best).iat[0]}"
        f" at {offer['odds']:.2f} in {offer['home']} v {offer['away']}."
    )


def build_offer_notes(offers: pd.DataFrame, forecast_notes: list[str]) -> list[str]:
    """Return the footer of a printed table of `offers`.

    The best edge in `forecast_notes` is among the prices that are open to a stake. The table lists every
    price, so its footer names the table's own best edge.
    """
    notes = [note for note in forecast_notes if not note.startswith(_BEST_EDGE_PREFIX)]
    if offers["edge"].notna().any():
        best = offers.loc[offers["edge"].idxmax()]
        note = _describe_best_edge(offers)
        if best["objection"]:
            note = Diagnostic(note, " It has no stake: ", REJECTION_REASONS[best["objection"]], ".")
        elif not best["open"]:
            remedy = (
                Argument("markets"),
                ", ",
                Argument("price"),
                " and ",
                Argument("max_odds"),
                " set which are.",
            )
            note = Diagnostic(note, " That price is not open to a stake.", remedy=remedy)
        notes.append(note)
    stakes = offers["stake"][offers["stake"] > 0]
    return [
        *notes,
        f"Total staked: {stakes.sum():.2%} of the bankroll, on {format_count(len(stakes), 'bet')}.",
    ]


def describe_missing_odds(staking: Staking) -> str:
    """Return the note that no fixture has odds that `staking` allows."""
    bookmaker = "" if staking.bookmaker == AVERAGE else f" from {staking.price}"
    limit = f" of at most {staking.max_odds:g}" if staking.max_odds else ""
    markets = " or the ".join(staking.markets)
    return f"No bet: none of these fixtures has a price{bookmaker} on the {markets}{limit}."
