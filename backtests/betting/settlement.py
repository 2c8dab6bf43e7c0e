"""The settlement of bets against results, and their closing line value."""

import numpy as np
import pandas as pd

from backtests.betting.staking import compute_net_odds
from leagues import is_played
from leagues.distributions.consensus import Consensus
from leagues.markets import Settlement, regulation_scores, settle
from leagues.markets.offers import SLOT_INDICES, convert_selection_line
from leagues.markets.regulation import is_result_only
from leagues.sports import get_table_sport


def settle_offers(offers: pd.DataFrame, matches: pd.DataFrame) -> Settlement:
    """Return the won and lost fractions of `offers`, with NaN where the row of `matches` has no result.

    Overtime counts, except for three-way odds on the result in a sport that uses regulation time.
    """
    match = offers["match"].to_numpy(dtype=int)
    market = offers["market"].to_numpy(dtype=str)
    is_result = market == "result"
    is_three_way = is_result & offers["three_way"].to_numpy(dtype=bool)
    final = matches[["home_score", "away_score"]].to_numpy(dtype=float).T[:, match]
    regulation = np.array(regulation_scores(matches, get_table_sport(matches)))[:, match]
    is_settled = is_played(matches)[match] & (is_result | ~is_result_only(matches)[match])
    home, away = np.where(is_settled, np.where(is_three_way, regulation, final), np.nan)
    market = np.where(is_result & ~is_three_way, "moneyline", market)
    return settle(market, offers["selection"].to_numpy(dtype=str), offers["line"], home, away)


def settle_bets(
    bets: pd.DataFrame, matches: pd.DataFrame, commission: float = 0.0, overround_method: str = "power"
) -> pd.DataFrame:
    """Settle bets, and value them at the closing consensus.

    Args:
        bets: Each has `match`, a row position in `matches`, and `market`, `selection`, `line`, `three_way`
            and `odds`, as `leagues.offers` returns them.
        matches: The results and the closing odds. A bet on a match without a result stays open, as NaN.
        commission: The fraction of winnings that is deducted.
        overround_method: The method that removes the overround from the closing odds.

    Returns:
        The bets with `result`, `gain` (the profit per unit staked) and `clv` (the edge by the closing odds).
    """
    won, lost = settlement = settle_offers(bets, matches)
    odds = compute_net_odds(bets["odds"].to_numpy(dtype=float), commission)
    conditions = {
        "won": won == 1,
        "half won": won > 0,
        "lost": lost == 1,
        "half lost": lost > 0,
        "push": won == 0,
    }
    result = pd.Series(np.select(list(conditions.values()), list(conditions), ""), bets.index, dtype="str")

    first_line = convert_selection_line(bets["line"].to_numpy(dtype=float), bets["selection"])
    books = bets.assign(line=first_line).astype({"match": int})
    probabilities, push = Consensus.at_close(matches, overround_method).compute_probabilities(books)
    probability = probabilities[np.arange(len(bets)), bets["selection"].map(SLOT_INDICES).to_numpy(dtype=int)]
    clv = (1 - np.nan_to_num(push)) * (probability * odds - 1)
    return bets.assign(clv=clv, result=result.mask(result == ""), gain=settlement.profit(odds))
