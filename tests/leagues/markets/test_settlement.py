from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leagues
from backtests.betting.settlement import settle_offers
from leagues.markets import MARKETS, Book, market_probabilities, regulation_scores, settle
from leagues.sports import NFL, NHL

SCORES = st.integers(0, 12).map(lambda halves: Fraction(halves, 2))
LINES = st.integers(-24, 24).map(lambda quarters: Fraction(quarters, 4))
SELECTIONS = st.sampled_from(["home", "away", "over", "under"])


def compute_exact_profit(selection, line, home, away, odds):
    if line.denominator == 4:
        neighbours = (line - Fraction(1, 4), line + Fraction(1, 4))
        return (
            sum(compute_exact_profit(selection, neighbour, home, away, odds) for neighbour in neighbours) / 2
        )
    backed, opposed = {
        "home": (home + line, away),
        "away": (away + line, home),
        "over": (home + away, line),
        "under": (line, home + away),
    }[selection]
    if backed == opposed:
        return 0
    return odds - 1 if backed > opposed else -1


@given(st.lists(st.tuples(SELECTIONS, LINES, SCORES, SCORES), min_size=1, max_size=8))
def test_vectorised_settlement_matches_exact_arithmetic(bets):
    table = pd.DataFrame(bets, columns=["selection", "line", "home", "away"])
    market = table["selection"].isin(["over", "under"]).map({True: "total", False: "handicap"})
    settled = settle(market, table["selection"], table["line"], table["home"], table["away"])
    assert settled.profit(3).tolist() == [compute_exact_profit(*bet, 3) for bet in bets]


def test_markets_without_a_line():
    home, away = [2, 1, 0], [0, 1, 3]
    assert settle("result", "draw", np.nan, home, away).profit(4).tolist() == [-1, 3, -1]
    assert settle("moneyline", "away", np.nan, home, away).profit(4).tolist() == [-1, 0, 3]
    assert settle("double_chance", "home or away", np.nan, home, away).won.tolist() == [1, 0, 1]
    assert settle("both_to_score", "no", np.nan, home, away).won.tolist() == [1, 0, 1]


def test_missing_result_settles_as_nan():
    assert np.isnan(settle("result", "home", np.nan, np.nan, np.nan)).all()


@pytest.mark.parametrize(
    "bet", [("total", "over", 2.3), ("total", "over", np.nan), ("total", "home", 2), ("corners", "over", 9)]
)
def test_invalid_bet_is_rejected(bet):
    with pytest.raises(leagues.UserError):
        settle(*bet, 1, 0)


def test_a_new_market_takes_one_rule(monkeypatch):
    monkeypatch.setitem(MARKETS, "home_total", {"over": lambda home, away, line: home - line})
    assert settle("home_total", "over", 1.25, [1, 2], 5).profit(2).tolist() == [-0.5, 1]


def test_three_way_nhl_odds_are_for_regulation_time():
    games = pd.DataFrame(
        {
            "sport": "nhl",
            "home_score": 3.0,
            "away_score": 2.0,
            "decided_in": "overtime",
            "odds_home": [2.0, 2.0],
            "odds_draw": [4.0, np.nan],
            "odds_away": [4.0, 2.0],
        }
    )
    assert np.array(regulation_scores(games, NHL))[:, 0].tolist() == [2, 2]
    assert np.array(regulation_scores(games, NFL))[:, 0].tolist() == [3, 2]
    bets = pd.DataFrame({"match": [0, 1], "market": "result", "selection": "home", "line": np.nan})
    bets["three_way"] = Book.of(games).three_way
    assert settle_offers(bets, games.assign(status="played")).won.tolist() == [0, 1]
    np.testing.assert_allclose(market_probabilities(games), [[0.625, 0, 0.375], [0.5, 0, 0.5]])
