"""Migrations: filling the tables that each ledger format adds, from the rows of the previous format."""

import json
import sqlite3

import pandas as pd

from leagues.schema.columns import OUTCOMES, is_early
from leagues.teams import get_team_key
from predictor.ledger.advised import AdvisedBets
from predictor.ledger.prices import PriceLog, build_price_row
from predictor.ledger.rows import OPPOSITE_SIDES, Row, insert_row, orient_selection, read_matches

_FORECASTS_QUERY = """
SELECT f.*, m.sport, m.home, m.away, models.name AS label
FROM forecasts f JOIN matches m ON m.id = f.match JOIN models ON models.id = f.model ORDER BY f.id
"""


def fill_format_2(db: sqlite3.Connection) -> None:
    """Copy the odds and the advised bets that format 1 stored within other rows into their own tables."""
    price_log = PriceLog(db)
    advised = AdvisedBets(db)
    for forecast in map(dict, db.execute(_FORECASTS_QUERY).fetchall()):
        details = json.loads(forecast["details"])
        swapped = _is_swapped(details, forecast)
        book = _extract_book(details, forecast["match"], "", swapped=swapped, closing=False)
        price_log.add(book, forecast["made_at"])
        if details.get("stake", 0) > 0:
            advised.add(
                _extract_offer(details, forecast, swapped), forecast, forecast["label"], swapped=swapped
            )
    matches = read_matches(db)
    early_mask = is_early(pd.Series([match["odds_source"] for match in matches], dtype="str"))
    for match, has_early_odds in zip(matches, early_mask, strict=True):
        book = _extract_book(match, match["key"], "average", swapped=False, closing=not has_early_odds)
        price_log.add(book, match["seen_at"])


def fill_format_3(db: sqlite3.Connection) -> None:
    """Recover the commission of advised bets, which format 2 stored only as part of their edge.

    The stored values satisfy edge = (1 - p_push) * (p_blend * net_odds - 1). Advice from format 1 has no
    `p_push`, so its commission is unknown.
    """
    for bet in db.execute("SELECT id, odds, details FROM bets WHERE kind = 'advised'").fetchall():
        details = json.loads(bet["details"])
        if details.get("p_push") is None:
            continue
        net_odds = (details["edge"] / (1 - details["p_push"]) + 1) / details["p_blend"]
        rate = round(1 - (net_odds - 1) / (bet["odds"] - 1), 8)
        if rate > 0:
            insert_row(db, "commissions", {"bet": bet["id"], "rate": rate})


def _is_swapped(details: Row, match: Row) -> bool:
    """Return whether a forecast's `details` reverse the sides of `match`. One team may have been renamed."""
    return any(
        get_team_key(details.get(side, ""), match["sport"]) == get_team_key(match[opposite], match["sport"])
        for side, opposite in OPPOSITE_SIDES.items()
    )


def _extract_book(row: Row, match_key: int, bookmaker: str, *, swapped: bool, closing: bool) -> list[Row]:
    """Return the result odds in the wide columns of `row` as rows of the table `prices`."""
    book = {"bookmaker": bookmaker, "market": "result", "line": None}
    offers = [book | {"selection": outcome, "odds": row.get(f"odds_{outcome}")} for outcome in OUTCOMES]
    return [build_price_row(x, match_key, swapped=swapped, closing=closing) for x in offers if x["odds"]]


def _extract_offer(details: Row, forecast: Row, swapped: bool) -> Row:
    """Return the bet that a format 1 `forecast` advised, as a row of `Predictions.offers`."""
    selection = details["bet"]
    p_model = forecast[f"p_{orient_selection(selection, swapped)}"]
    return {
        **{name: details.get(name, forecast.get(name)) for name in ("home", "away", "date")},
        **{name: details[name] for name in ("odds", "edge", "stake")},
        "market": "result",
        "selection": selection,
        "three_way": True if details.get("odds_draw") else None,
        "p_model": p_model,
        "p_market": details.get(f"market_{selection}"),
        # Release 0.1.0 staked on the model alone.
        "p_blend": details.get(f"blend_{selection}", p_model),
        "trust": details.get("trust", 1.0),
    }
