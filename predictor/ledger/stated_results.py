"""The settlement that a user's file states for a bet, and its comparison with the computed one."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.markets import Settlement
from leagues.text import normalize_key

_RESULT_WORDS = {
    "won": "won win w winner yes y true",
    "lost": "lost lose loss l loser no n false",
    "half won": "halfwon halfwin winhalf wonhalf hw",
    "half lost": "halflost halfloss halflose losehalf losthalf hl",
    "push": "push pushed",
    "returned": "void voided v refund refunded returned cancelled canceled noaction",
    None: "open pending p unsettled running placed accepted active settled closed",
}
_RESULTS = {word: result for result, words in _RESULT_WORDS.items() for word in words.split()}
_WON_SHARE = {"won": 1.0, "half won": 0.5}
_LOST_SHARE = {"lost": 1.0, "half lost": 0.5}
_SCORE = re.compile(r"(\d+) ?[-–:] ?(\d+)")
_ROUNDING_TOLERANCE = 0.01
"""The rounding error of an amount in currency units, and of decimal odds."""


class StatedResult(NamedTuple):
    """A row of the table `stated_results`. A value that the file does not state is None."""

    result: str | None = None
    profit: float | None = None
    payout: float | None = None
    home_score: float | None = None
    away_score: float | None = None


def parse_result(text: str) -> Mapping[str, str | float]:
    """Return the fields of `StatedResult` that `text`, a bet's result or a match's score, states."""
    if score := _SCORE.match(text):
        return {"home_score": float(score[1]), "away_score": float(score[2])}
    if normalize_key(text) not in _RESULTS:
        raise ValueError(f"{text!r} is not won, lost, half won, half lost, push, void, open or a score")
    result = _RESULTS[normalize_key(text)]
    return {"result": result} if result else {}


def apply_stated_results(bets: pd.DataFrame) -> pd.DataFrame:
    """Settle `bets` by their stated results, and describe each difference from the computed settlement.

    Args:
        bets: Settled bets, with `net_odds` and a `stated_` column for each field of `StatedResult`.

    Returns:
        The bets with a `conflict` column, which is empty where the two agree or the match has no result.
        A stake that the bookmaker returned is no conflict.
    """
    stated = bets["stated_result"]
    shares = (stated.map(share).astype(float).fillna(0).to_numpy() for share in (_WON_SHARE, _LOST_SHARE))
    stated_gain = Settlement(*shares).profit(bets["net_odds"].to_numpy())
    is_returned = stated == "returned"
    is_different = stated.notna() & bets["gain"].notna() & ~np.isclose(stated_gain, bets["gain"])
    is_overridden = is_different | (is_returned & ~bets["voided"])
    settled = bets.assign(
        result=bets["result"].mask(is_overridden, stated),
        gain=bets["gain"].mask(is_overridden, stated_gain),
        clv=bets["clv"].mask(is_overridden),
        conflict="",
    )
    has_statement = bets[[f"stated_{name}" for name in StatedResult._fields]].notna().any(axis=1)
    for index, bet in settled[has_statement & bets["gain"].notna()].iterrows():
        if is_different[index] and not is_returned[index]:
            conflict = f"the stated result is {bet['result']}, but the sources give {bets['result'][index]}"
        else:
            conflict = _describe_numeric_conflict(bet)
        settled.loc[index, "conflict"] = conflict
    return settled


def _describe_numeric_conflict(bet: pd.Series) -> str:
    stated_score = (bet["stated_home_score"], bet["stated_away_score"])
    score = (bet["home_score"], bet["away_score"])
    if pd.notna([*stated_score, *score]).all() and stated_score != score:
        return "the stated score is {:g}-{:g}, but the sources give {:g}-{:g}".format(*stated_score, *score)
    stake = bet["stake"]
    profit = stake * bet["gain"]
    tolerance = _ROUNDING_TOLERANCE * (1 + stake)
    if abs(bet["stated_profit"] - profit) > tolerance:
        return f"the stated profit is {bet['stated_profit']:g}, but its terms give {profit:.2f}"
    # Bookmakers' exports use one header for the actual and the potential payout.
    payouts = np.array([stake + profit, stake * bet["odds"], stake * bet["net_odds"]])
    if np.abs(payouts - bet["stated_payout"]).min() > tolerance:
        return f"the stated payout is {bet['stated_payout']:g}, but its terms give {payouts[0]:.2f}"
    return ""
