"""Recording the bets that the user placed, and linking them to their matches."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict

import pandas as pd

from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.markets.offers import normalize_bookmaker
from predictor.ledger.bet_matching import MatchFinder
from predictor.ledger.linking import Schedule
from predictor.ledger.profit_and_loss import format_bet, read_settled_bets
from predictor.ledger.recording import add_closing_prices
from predictor.ledger.rows import Row, insert_row, orient_selection
from predictor.ledger.slips import BetSlip
from predictor.ledger.stated_results import StatedResult

_PLACED_QUERY = """
SELECT b.*, l.match, l.swapped, b.id IN (SELECT bet FROM voids) AS voided
FROM bets b LEFT JOIN links l ON l.bet = b.id WHERE kind = 'placed' ORDER BY b.id
"""


def add_placed_bets(
    db: sqlite3.Connection,
    slips: Sequence[BetSlip],
    schedule: Schedule | None,
    now: str,
    *,
    skip_duplicates: bool,
) -> tuple[list[int], list[int]]:
    """Record `slips` as placed bets.

    Args:
        db: The ledger, in a transaction.
        slips: The bets.
        schedule: If given, it must have any match that the ledger lacks.
        now: The time of entry.
        skip_duplicates: Let each earlier bet account for one equal slip, which is then not added.

    Returns:
        The ids of the added bets, and those of the earlier bets that equal a slip.

    Raises:
        UserError: A slip's team or match is unknown or ambiguous, its reference is already used, or its
            stated settlement contradicts the sources.
    """
    bets = [asdict(slip) | {"kind": "placed", "entered_at": now, "details": "{}"} for slip in slips]
    finder = MatchFinder(db, bets, schedule, now)
    earlier_bets = _EarlierBets(list(map(dict, db.execute(_PLACED_QUERY))))
    new_ids, duplicate_ids = [], []
    slips_by_id = {}
    for slip, bet in zip(slips, bets, strict=True):
        del bet["error_prefix"], bet["commission"], bet["stated"]
        try:
            match = None
            bet_id = earlier_bets.claim_duplicate(bet) if skip_duplicates else None
            if bet_id is None and (match := _find_checked_match(bet, finder, required=schedule is not None)):
                link = {"match": match["key"], "swapped": finder.is_swapped(bet, match)}
                bet_id = earlier_bets.claim_duplicate(bet | link)
            if bet_id is not None:
                duplicate_ids.append(bet_id)
            if bet_id is None or not skip_duplicates:
                earlier_bets.check_reference(bet)
                bet_id = insert_row(db, "bets", bet)
                new_ids.append(bet_id)
                if match:
                    finder.link_bet(bet_id, bet, match)
        except UserError as error:
            raise UserError(slip.error_prefix, error) from None
        slips_by_id[bet_id] = slip
        _record_settlement_terms(db, bet_id, slip)
    if schedule:
        add_closing_prices(db, schedule, now)
    if stated_slips := {bet_id: x for bet_id, x in slips_by_id.items() if x.stated != StatedResult()}:
        _check_conflicts(read_settled_bets(db), stated_slips)
    return new_ids, duplicate_ids


def _check_conflicts(bets: pd.DataFrame, slips: Mapping[int, BetSlip]) -> None:
    """Reject the first of `slips`, keyed by bet id, whose stated settlement contradicts the sources."""
    conflicting = bets[bets["number"].isin(list(slips)) & (bets["conflict"] != "")]
    if len(conflicting):
        bet = conflicting.iloc[0]
        raise UserError(
            f"{slips[bet['number']].error_prefix}the bet is read as {format_bet(bet)}, and {bet['conflict']}."
            " Correct the row, or add ",
            Argument("columns", {"ignore": "HEADER"}),
            " to settle it from the sources alone.",
        )


def _record_settlement_terms(db: sqlite3.Connection, bet_id: int, slip: BetSlip) -> None:
    """Store the commission and the stated result of `slip` for a bet, if they have changed."""
    for table, values in (
        ("commissions", {"rate": slip.commission}),
        ("stated_results", slip.stated._asdict()),
    ):
        if any(value is not None for value in values.values()):
            query = f"SELECT {', '.join(values)} FROM {table} WHERE bet = ? ORDER BY id DESC"
            stored = db.execute(query, [bet_id]).fetchone()
            if stored is None or dict(stored) != values:
                insert_row(db, table, {"bet": bet_id, **values})


def _find_checked_match(bet: Row, finder: MatchFinder, *, required: bool) -> Row | None:
    finder.check_teams(bet)
    match = finder.find_match(bet)
    if match is None and required:
        when = f"on {bet['date']}. Check the date" if bet["date"] else "at this time. Give the match's date"
        raise UserError(f"the sources have no match of {bet['home']} and {bet['away']} {when}.")
    return match


class _EarlierBets:
    """The placed `bets` that the ledger had before this entry, indexed for duplicate detection."""

    def __init__(self, bets: list[Row]) -> None:
        self._by_terms: dict[tuple[object, ...], list[Row]] = defaultdict(list)
        self._claimed_ids: set[int] = set()
        self._ids_by_reference = {}
        for bet in bets:
            for key in {_get_terms_key(bet), _get_terms_key(bet | {"match": None})}:
                self._by_terms[key].append(bet)
            if bet["reference"] and not bet["voided"]:
                self._ids_by_reference[_get_bookmaker(bet), bet["reference"]] = bet["id"]

    def claim_duplicate(self, bet: Row) -> int | None:
        """Return the id of an unclaimed earlier bet that equals `bet`, and claim it, or return None."""
        for other in self._by_terms.get(_get_terms_key(bet), []):
            has_conflict = any(bet[x] and other[x] and bet[x] != other[x] for x in ("reference", "placed_on"))
            is_other_book = (
                bet["bookmaker"] and other["bookmaker"] and _get_bookmaker(bet) != _get_bookmaker(other)
            )
            if other["id"] not in self._claimed_ids and not has_conflict and not is_other_book:
                self._claimed_ids.add(other["id"])
                return int(other["id"])
        return None

    def check_reference(self, bet: Row) -> None:
        """Raise UserError if another bet has the reference of `bet`: a correction, or a parlay's leg."""
        key = (_get_bookmaker(bet), bet["reference"])
        if bet_id := self._ids_by_reference.get(key):
            cause = f"bet {bet_id} has the reference {bet['reference']!r} and other terms."
            void = Argument("void", bet_id, f"Ledger.void({bet_id})")
            raise UserError(cause, " To replace it, first use ", void, ".")
        if key in self._ids_by_reference:
            raise UserError(f"an earlier row has the reference {bet['reference']!r}. Keep one.")
        if bet["reference"]:
            self._ids_by_reference[key] = None


def _get_bookmaker(bet: Row) -> str:
    return normalize_bookmaker(bet["bookmaker"] or "")


def _get_terms_key(bet: Row) -> tuple[object, ...]:
    """Return a bet's terms, with its match if that is known, and else its teams and date as given."""
    # Odds are rounded so that 10/11 equals 1.91.
    terms = (bet["market"], bet["line"], round(bet["odds"], 2), round(bet["stake"], 6))
    if bet.get("match") is None:
        return (bet["home"].casefold(), bet["away"].casefold(), bet["date"], bet["selection"], *terms)
    return (bet["match"], orient_selection(bet["selection"], bet["swapped"]), *terms)


def link_unmatched_bets(db: sqlite3.Connection, schedule: Schedule, now: str) -> None:
    """Link the placed bets that have no match yet, where `schedule` now has it."""
    bets = [dict(bet) for bet in db.execute(_PLACED_QUERY) if bet["match"] is None and not bet["voided"]]
    if not bets:
        return
    finder = MatchFinder(db, bets, schedule, now)
    for bet in bets:
        with suppress(UserError):  # Every run goes on reporting the bet as unmatched.
            if match := finder.find_match(bet):
                finder.link_bet(bet["id"], bet, match)


def void_bet(db: sqlite3.Connection, bet_id: int, now: str) -> None:
    """Append a row that voids a bet. Raise UserError if it does not exist or is void already."""
    if not 0 < bet_id < 2**62 or not db.execute("SELECT 1 FROM bets WHERE id = ?", [bet_id]).fetchone():
        raise UserError(f"There is no bet {bet_id}. `predictor bet LEDGER` lists them.")
    if db.execute("SELECT 1 FROM voids WHERE bet = ?", [bet_id]).fetchone():
        raise UserError(f"Bet {bet_id} is void already.")
    insert_row(db, "voids", {"bet": bet_id, "voided_at": now})
