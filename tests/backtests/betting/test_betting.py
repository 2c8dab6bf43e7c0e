import numpy as np
import pandas as pd
import pytest
from samples import games, simulated

import backtests
import leagues
import predictor
from backtests.betting.staking import compute_kelly_fraction


class ConstantForecaster:
    def __init__(self, *p):
        self.p = p

    def update(self, matches):
        pass

    def predict(self, fixtures):
        return np.tile(self.p, (len(fixtures), 1))


def run_backtest(*scores, p=(0.6, 0, 0.4), sport="nfl", **columns):
    rows = [(f"H{n}", f"A{n}", *score) for n, score in enumerate(scores)]
    return backtests.run(
        games(*rows, sport=sport, **{"odds_home": 2.0, "odds_away": 1.8} | columns), ConstantForecaster(*p)
    )


def test_flat_stakes_with_commission_and_a_push():
    betting = run_backtest((7, 3), (3, 7), (7, 7), (10, 0)).bet(trust=1, commission=0.05)
    assert betting.bets["profit"].tolist() == pytest.approx([0.95, -1, 0, 0.95])
    row = betting.summary.iloc[0]
    assert (row["yield"], row["drawdown"]) == pytest.approx((0.9 / 4, 1 / 100.95))


def test_same_day_bets_share_the_opening_bankroll():
    days = pd.to_datetime(["2020-01-01", "2020-01-01", "2020-01-02"])
    bets = run_backtest((7, 3), (7, 3), (7, 3), date=days).bet(trust=1, stake="kelly", fraction=1, cap=1).bets
    assert bets["stake"].tolist() == pytest.approx([20, 20, 28])


def test_a_day_never_stakes_more_than_the_bankroll():
    bets = (
        run_backtest(*[(3, 7)] * 9, date=pd.Timestamp("2020-01-01"))
        .bet(trust=1, stake="kelly", fraction=1, cap=1)
        .bets
    )
    assert bets["stake"].sum() == pytest.approx(100)


def test_kelly_fraction_maximises_expected_log_growth():
    stake_fractions = np.linspace(0, 0.9, 9001)
    growth = 0.5 * np.log(1 + 1.5 * stake_fractions) + 0.4 * np.log(1 - stake_fractions)
    assert compute_kelly_fraction(0.5, 2.5, 0.1) == pytest.approx(stake_fractions[growth.argmax()], abs=1e-4)


def test_p_value_equals_the_binomial_tail():
    betting = run_backtest(*[(7, 3)] * 8, *[(3, 7)] * 2).bet(trust=1)
    assert betting.summary["luck"][0] == pytest.approx((45 + 10 + 1) / 1024, abs=0.01)


def test_no_bet_below_the_minimum_edge():
    assert run_backtest((7, 3)).bet(trust=1, min_edge=0.25).summary["bets"].tolist() == [0]


def test_three_way_nhl_odds_settle_on_regulation_time():
    table = simulated("nhl").assign(odds_home=1.5, odds_draw=50.0, odds_away=1.5)
    result = backtests.run(table, predictor.Kalman())
    assert (result.bet(trust=1).bets["result"] == "won").sum() == (
        result.matches["decided_in"] == "overtime"
    ).sum()


@pytest.mark.parametrize("starters", [False, True])
def test_pre_closing_bets_do_not_depend_on_later_data(starters):
    table, friday = simulated("soccer"), pd.Timestamp("2021-10-01")
    is_late = table["date"] >= friday
    table = table.assign(home_starter=table["home"], away_starter=table["away"]) if starters else table
    changed = table.assign(
        home_score=table["home_score"] + 3 * is_late, odds_home=table["odds_home"] + is_late
    )
    changed = changed.assign(home_starter=table["home"].mask(is_late, "A reserve")) if starters else changed
    original, modified = (
        backtests.run(x, predictor.Kalman(), season=2021)
        .bet(price="early", stake="kelly", min_edge=0, trust=1, markets=["result", "total", "handicap"])
        .bets
        for x in (table, changed)
    )
    weekend = [
        x.loc[x["date"].between(friday, "2021-10-04"), ["home", "bet", "p", "stake"]]
        for x in (original, modified)
    ]
    assert len(weekend[0]) > 1
    pd.testing.assert_frame_equal(*weekend)


def test_closing_line_value_is_the_edge_at_closing_probabilities(demo):
    result = backtests.run(demo, predictor.Elo(), season=2024)
    bet = result.bet(price="early", trust=1).bets.iloc[0]
    closing_probability = result.forecasts.set_index(["date", "home"]).loc[
        (bet["date"], bet["home"]), f"market_{bet['bet']}"
    ]
    assert bet["clv"] == pytest.approx(bet["odds"] * closing_probability - 1)


def test_external_forecasts_cannot_bet_at_pre_closing_odds(demo):
    result = backtests.score(backtests.run(demo, predictor.Elo(), season=2024).forecasts, demo)
    with pytest.raises(leagues.UserError, match="made after them"):
        result.bet(price="early")
