"""Settlement of a ledger's bets from its own results and closing odds, and their profit and loss."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from backtests import Betting, Staking
from backtests.betting import settle_bets
from backtests.betting.performance import PROFIT_DISCLAIMER, apply_staking
from backtests.betting.replay import BET_COLUMNS
from backtests.betting.selection import describe_stale_prices
from backtests.betting.staking import compute_kelly_fraction, compute_net_odds
from leagues.as_of.day_numbers import to_day_numbers
from leagues.catalog import normalize_league_name
from leagues.diagnostics import Argument, Diagnostic
from leagues.io.dates import parse_day
from leagues.sports import Draws, get_sport
from leagues.text import format_count
from predictor.forecasting.fixtures import format_truncated_list
from predictor.ledger.advised import VALUATION_FIELDS
from predictor.ledger.prices import read_closing_odds
from predictor.ledger.rows import read_frame
from predictor.ledger.stated_results import apply_stated_results

PLACED = "placed"
PLACED_LATE = "placed late"
INCLUDE_LATE = ("Add ", Argument("late", True), " to count them with the rest.")
"""The remedy for entries that were made after the start."""
_MAX_PLAUSIBLE_CLV = 0.5
"""A market hardly ever moves so far, while a typing error in the odds or the line easily does."""
_BETS_QUERY = """
SELECT b.id AS number, b.kind, m.name AS model, coalesce(x.date, b.date) AS date, x.sport, x.league, x.season,
    coalesce(x.home, b.home) AS home, coalesce(x.away, b.away) AS away, b.market,
    CASE WHEN l.swapped AND b.selection = 'home' THEN 'away'
        WHEN l.swapped AND b.selection = 'away' THEN 'home' ELSE b.selection END AS selection,
    b.line, b.bookmaker, b.odds, b.stake, b.reference, b.entered_at, b.placed_on, l.match, x.nth, x.status,
    b.details, coalesce(l.late OR b.entered_at >= x.starts_at, 0) AS late,
    b.id IN (SELECT bet FROM voids) AS voided, b.three_way,
    (SELECT max(selection = 'draw') FROM prices WHERE match = l.match AND market = 'result')
        AS draw_is_priced,
    (SELECT rate FROM commissions WHERE bet = b.id ORDER BY id DESC) AS commission,
    s.result AS stated_result, s.profit AS stated_profit, s.payout AS stated_payout,
    CASE WHEN l.swapped THEN s.away_score ELSE s.home_score END AS stated_home_score,
    CASE WHEN l.swapped THEN s.home_score ELSE s.away_score END AS stated_away_score,
    CASE WHEN x.result_only THEN NULL ELSE x.home_score END AS home_score, x.away_score
FROM bets b LEFT JOIN links l ON l.bet = b.id LEFT JOIN latest x ON x.key = l.match
    LEFT JOIN forecasts f ON f.id = b.forecast LEFT JOIN models m ON m.id = f.model
    LEFT JOIN stated_results s ON s.id = (SELECT max(id) FROM stated_results WHERE bet = b.id)
ORDER BY b.id
"""
_MATCHES_QUERY = """
SELECT key, date, sport, league, season, home, away, status, home_score, away_score, decided_in, result_only,
    neutral, playoff
FROM latest WHERE sport = ? AND key IN (SELECT match FROM links)
"""
_FLOAT_COLUMNS = [
    *("line", "odds", "stake", "commission", "home_score", "away_score"),
    *("stated_profit", "stated_payout", "stated_home_score", "stated_away_score"),
]
_EXCLUDED_RESULTS = {
    "open": "Bets that are still open",
    "returned": "Stakes returned on cancelled or awarded matches, or by the bookmaker",
    "voided": "Void entries, which are left out",
}
"""The results that count toward no profit, with their descriptions."""


def read_bets(db: sqlite3.Connection) -> pd.DataFrame:
    """Return every bet, unsettled, with its sides in the order of the ledger's match."""
    bets = read_frame(db, _BETS_QUERY).astype(
        {"late": bool, "voided": bool} | dict.fromkeys(_FLOAT_COLUMNS, float)
    )
    valuations = pd.DataFrame(
        list(map(json.loads, bets.pop("details"))), columns=VALUATION_FIELDS, dtype=float
    )
    three_way = np.array([_is_three_way(bet) for bet in bets.itertuples()], dtype=bool)
    return bets.drop(columns="draw_is_priced").assign(
        three_way=three_way, date=pd.to_datetime(bets["date"]), **valuations
    )


def _is_three_way(bet: Any) -> bool:
    """Return whether a tie loses `bet`: as stated, or else by the sport, or else by the observed odds."""
    if bet.market != "result":
        return False
    if pd.notna(bet.three_way):
        return bool(bet.three_way)
    if pd.notna(bet.sport) and get_sport(bet.sport).draws is not Draws.UNKNOWN:
        return not get_sport(bet.sport).is_two_way
    return bool(pd.isna(bet.draw_is_priced) or bet.draw_is_priced)


def read_settled_bets(db: sqlite3.Connection, commission: float = 0.0, margin: str = "power") -> pd.DataFrame:
    """Return every bet with its `result`, `gain` (profit per unit staked) and `clv`, net of commission.

    Args:
        db: The ledger.
        commission: The rate for the bets that have no stored one.
        margin: The method that removes the overround from the closing odds.
    """
    bets = read_bets(db).assign(result="open", gain=np.nan, clv=np.nan).fillna({"commission": commission})
    bets["net_odds"] = compute_net_odds(bets["odds"].to_numpy(), bets["commission"].to_numpy())
    for sport, sport_bets in bets[bets["status"] == "played"].groupby("sport"):
        matches = read_frame(db, _MATCHES_QUERY, [sport]).set_index("key")
        matches = matches.astype({"home_score": float, "away_score": float, "result_only": "boolean"})
        matches = matches.assign(date=pd.to_datetime(matches["date"]), **read_closing_odds(db, matches.index))
        terms = sport_bets[["market", "selection", "line", "three_way"]].assign(
            odds=sport_bets["net_odds"], match=matches.index.get_indexer(sport_bets["match"])
        )
        settled = settle_bets(
            terms.reset_index(drop=True), matches.reset_index(drop=True), overround_method=margin
        )
        for name in ("result", "gain", "clv"):
            bets.loc[terms.index, name] = settled[name].to_numpy()
    bets["result"] = bets["result"].fillna("open")
    bets.loc[bets["status"].isin(["cancelled", "awarded"]), ["result", "gain"]] = ["returned", 0.0]
    bets.loc[bets["match"].isna(), "result"] = "no match"
    bets.loc[bets["voided"], ["result", "gain", "clv"]] = ["voided", np.nan, np.nan]
    return apply_stated_results(bets)


def filter_bets(
    bets: pd.DataFrame,
    sport: str | None,
    models: Iterable[str] | None,
    window: Mapping[str, Any],
    staking: Mapping[str, Any],
) -> pd.DataFrame:
    """Select the `bets` to report.

    Args:
        bets: The result of `read_settled_bets`.
        sport: Keep only this sport.
        models: Keep only the advice of these models. Placed bets always stay.
        window: May have a `league`, `season`, `start` and `end`.
        staking: Arguments of `Staking`. `markets` applies to all bets, `min_edge` and `max_odds` to advice.
    """
    is_outside_limits = bets["edge"] <= staking.get("min_edge", 0)
    is_outside_limits |= bets["odds"] > (staking.get("max_odds") or np.inf)
    row_mask = ~is_outside_limits
    if models:
        row_mask &= bets["model"].isin(list(models))
    row_mask |= bets["kind"] == PLACED
    if sport is not None:
        row_mask &= bets["sport"] == sport
    if window.get("league") is not None:
        row_mask &= bets["league"] == normalize_league_name(window["league"])
    if window.get("season") is not None:
        row_mask &= bets["season"].isin(np.atleast_1d(window["season"]))
    if window.get("start") is not None:
        row_mask &= bets["date"] >= parse_day(window["start"], "first day")
    if window.get("end") is not None:
        row_mask &= bets["date"] <= parse_day(window["end"], "last day")
    if "markets" in staking:
        row_mask &= bets["market"].isin(np.atleast_1d(staking["markets"]))
    return bets[row_mask]


@dataclass(frozen=True, eq=False, repr=False)
class ProfitAndLoss(Betting):
    """A ledger's bets. `summary` has a row for each model's advice, and for the bets that were placed."""

    def _summarize_bets(self, model: str, bets: pd.DataFrame) -> dict[str, str | float]:
        """Exclude returned stakes, which were never at risk. Placed bets have no known bankroll."""
        bets = bets[bets["result"] != "returned"]
        odds = compute_net_odds(bets["odds"].to_numpy(dtype=float), bets["commission"].to_numpy(dtype=float))
        summary = super()._summarize_bets(model, bets.assign(odds=odds))
        if model in (PLACED, PLACED_LATE):
            summary |= {"bankroll": np.nan, "drawdown": np.nan}
        return summary


def compute_profit_and_loss(
    bets: pd.DataFrame, models: list[str], staking: Staking, *, include_late: bool, resize: bool
) -> ProfitAndLoss:
    """Summarise advised and placed bets.

    Args:
        bets: The result of `read_settled_bets`.
        models: The models that get a row of the summary even without a bet.
        staking: The staking plan for the advised bets.
        include_late: Count the bets that were entered after the start with the rest.
        resize: Recompute the Kelly fractions from `staking`, instead of using the recorded ones.
    """
    counts = bets["result"].value_counts()
    notes = [f"{text}: {counts[result]:,}." for result, text in _EXCLUDED_RESULTS.items() if result in counts]
    notes += describe_unmatched_bets(bets)
    bets = bets[bets["gain"].notna()].sort_values(["date", "match"], kind="stable")
    advised = bets[bets["kind"] == "advised"]
    if not include_late and advised["late"].any():
        note = f"Bets advised after the start: {advised['late'].sum():,}. They are left out."
        notes.append(Diagnostic(note, remedy=INCLUDE_LATE))
        advised = advised[~advised["late"]]
    parts = [_stake_advised_bets(x, staking, resize=resize) for _, x in advised.groupby("model", sort=False)]
    if parts:
        size = "1 unit" if staking.stake == "flat" else "a fraction of the bankroll"
        notes.append(
            f"A model's bets are those that the ledger first advised, each {size} at its recorded odds."
        )
        offers = advised.assign(stale=advised["stale"] == 1)
        notes += describe_stale_prices(offers, "the yield shown could not have been had")

    placed = bets[bets["kind"] == PLACED]
    labels = np.where(placed["late"] & (not include_late), PLACED_LATE, PLACED)
    placed = placed.assign(model=labels, profit=placed["stake"] * placed["gain"])
    if len(placed):
        notes.append("Placed bets have their own stakes, in your currency.")
    if placed["late"].any():
        note = f"Placed bets entered after the start: {placed['late'].sum():,}. They are"
        notes.append(
            f"{note} counted." if include_late else Diagnostic(note, " kept apart.", remedy=INCLUDE_LATE)
        )

    table = pd.concat([*parts, placed.sort_values("model", kind="stable")], ignore_index=True)
    table = table.assign(bet=table["selection"], p=table["p_blend"])
    table = table.reindex(columns=[*BET_COLUMNS, "number", "kind", "late", "commission"])
    if count := (table["clv"].isna() & (table["result"] != "returned")).sum():
        notes.append(
            f"There is no closing price, and so no CLV, for {count:,} of {format_count(len(table), 'bet')}."
        )
    if count := (table["commission"] > 0).sum():
        note = f"Profit and CLV are net of commission on {format_count(count, 'bet')}."
        precedence = ("A rate that is stored with a bet takes precedence over ", Argument("commission"), ".")
        notes.append(Diagnostic(note, remedy=precedence))
    notes += [
        f"Check bet {bet['number']}, {format_bet(bet)}: its CLV of {bet['clv']:+.0%} suggests an input error."
        " It counts until you void it."
        for _, bet in placed[placed["clv"].abs() > _MAX_PLAUSIBLE_CLV].iterrows()
    ]
    notes += describe_conflicts(placed)
    if len(table):
        notes.append(PROFIT_DISCLAIMER)
    models = list(dict.fromkeys([*models, *table["model"]])) or [PLACED]
    # Each bet has its own commission, so the summary must not apply another.
    return ProfitAndLoss(replace(staking, commission=0.0), models, table, notes)


def _stake_advised_bets(bets: pd.DataFrame, staking: Staking, *, resize: bool) -> pd.DataFrame:
    """Apply `staking` to one model's first bet on each match and market."""
    bets = bets.sort_values("number").drop_duplicates(["match", "market"]).sort_values(["date", "match"])
    fractions = bets["stake"].to_numpy()
    if resize:
        p_push = bets["p_push"].fillna(0).to_numpy()
        p_win = bets["p_blend"].to_numpy() * (1 - p_push)
        fractions = staking.share(compute_kelly_fraction(p_win, bets["net_odds"].to_numpy(), p_push))
    placement_days = to_day_numbers(pd.to_datetime(bets["placed_on"]))
    return apply_staking(bets.assign(share=fractions, placed=placement_days).reset_index(drop=True), staking)


def describe_conflicts(bets: pd.DataFrame) -> list[str]:
    """Return a note for each of the settled `bets` whose stated settlement contradicts the sources."""
    return [
        f"Check bet {bet['number']}, {format_bet(bet)}: {bet['conflict']}. It counts as {bet['result']}."
        for _, bet in bets[bets["conflict"] != ""].iterrows()
    ]


def describe_unmatched_bets(bets: pd.DataFrame) -> list[str]:
    """Return a note on the `bets` that are not linked to a match yet."""
    bets = bets[bets["match"].isna() & ~bets["voided"]]
    if bets.empty:
        return []
    names = format_truncated_list([f"{bet.number} ({bet.home} v {bet.away})" for bet in bets.itertuples()])
    return [
        f"No match is known yet for bet {names}. A run with a source that lists it will find it."
        " If the teams or the date are wrong, void it and enter it again."
    ]


def is_regulation_bet(bet: Any) -> bool:
    """Return whether a row of `read_bets` is settled on regulation time."""
    return bool(bet.three_way and pd.notna(bet.sport) and get_sport(bet.sport).regulation_time)


def format_bet(bet: pd.Series) -> str:
    """Return a row of `read_bets` as text that names the backed team."""
    selection = bet[bet["selection"]] if bet["selection"] in ("home", "away") else bet["selection"]
    if bet["market"] == "total":
        selection += f" {bet['line']:g}"
    elif bet["market"] == "handicap":
        selection += f" {bet['line']:+g}"
    elif is_regulation_bet(bet):
        selection += " in regulation time"
    stake = f"{bet['stake']:.10g}" if bet["kind"] == PLACED else f"{bet['stake']:.2%} of the bankroll"
    day = f", {bet['date']:%Y-%m-%d}" if pd.notna(bet["date"]) else ""
    commission = f" less {100 * bet['commission']:g}% commission" if bet["commission"] > 0 else ""
    return f"{stake} on {selection} at {bet['odds']:.2f}{commission} ({bet['home']} v {bet['away']}{day})"
