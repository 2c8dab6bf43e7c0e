"""The simulated bookmaker's totals and handicaps."""

import numpy as np
import pytest

import leagues
from leagues.markets import settle
from leagues.odds import remove_margin


@pytest.mark.parametrize("prefix", ["", "early_"])
def test_half_goal_handicap_has_the_win_probability(demo, prefix):
    half_goal_rows = demo[demo[f"{prefix}handicap_line"] == -0.5]
    result = half_goal_rows[[f"{prefix}odds_{name}" for name in ("home", "draw", "away")]].to_numpy()
    handicap = half_goal_rows[[f"{prefix}odds_handicap_{name}" for name in ("home", "away")]].to_numpy()
    assert len(half_goal_rows) > 100
    np.testing.assert_allclose(remove_margin(handicap)[:, 0], remove_margin(result)[:, 0], atol=0.005)


@pytest.mark.parametrize(
    ("market", "selection"), [("total", "over"), ("total", "under"), ("handicap", "home")]
)
def test_flat_betting_loses_about_the_overround(demo, market, selection):
    played = demo[leagues.is_played(demo)]
    odds = played[f"odds_{selection}" if market == "total" else f"odds_handicap_{selection}"]
    bets = settle(market, selection, played[f"{market}_line"], played["home_score"], played["away_score"])
    assert bets.profit(odds).mean() == pytest.approx(1 / 1.05 - 1, abs=0.045)
