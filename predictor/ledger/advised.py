"""Recording the bets that `predict` advised."""

import json
import sqlite3

from predictor.ledger.rows import Row, insert_row

VALUATION_FIELDS = ("p_model", "p_market", "p_blend", "p_push", "trust", "edge", "stale")
"""The columns of an offer that are stored, as JSON, in the `details` of an advised bet."""
_BET_FIELDS = (
    "home",
    "away",
    "date",
    "market",
    "selection",
    "line",
    "three_way",
    "bookmaker",
    "odds",
    "stake",
)
_ACTIVE_QUERY = """
SELECT l.match, b.market, m.name, l.late
FROM bets b JOIN links l ON l.bet = b.id JOIN forecasts f ON f.id = b.forecast JOIN models m ON m.id = f.model
WHERE b.id NOT IN (SELECT bet FROM voids)
"""


class AdvisedBets:
    """The advised bets in `db`. A stake is irrevocable, so a model has one bet per match and market."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._active_keys = set(map(tuple, db.execute(_ACTIVE_QUERY)))

    def is_new(self, offer: Row, forecast: Row, label: str) -> bool:
        """Return whether `offer` would be the first bet of the model `label` on that market of the match."""
        key = (forecast["match"], offer["market"], label)
        return self._active_keys.isdisjoint([(*key, False), (*key, forecast["late"])])

    def add(self, offer: Row, forecast: Row, label: str, *, swapped: bool) -> None:
        """Record `offer` if it is new. `swapped` says that its sides are the reverse of the ledger's."""
        if not self.is_new(offer, forecast, label):
            return
        self._active_keys.add((forecast["match"], offer["market"], label, forecast["late"]))
        bet = {name: offer.get(name) for name in _BET_FIELDS} | {
            "kind": "advised",
            "forecast": forecast["id"],
            "entered_at": forecast["made_at"],
            "placed_on": forecast["as_of"],
            "details": json.dumps({name: offer.get(name) for name in VALUATION_FIELDS}),
        }
        bet_id = insert_row(self._db, "bets", bet)
        link = {"bet": bet_id, "match": forecast["match"], "swapped": swapped, "late": forecast["late"]}
        insert_row(self._db, "links", link)
        if offer.get("commission"):
            insert_row(self._db, "commissions", {"bet": bet_id, "rate": offer["commission"]})
