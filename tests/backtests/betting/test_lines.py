"""Totals and handicaps: settlement, valuation, staking and scoring."""

from fractions import Fraction
from io import StringIO

import numpy as np
import pandas as pd
import priced
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import poisson, skellam

import backtests
import leagues
import predictor
from backtests.betting import settle_bets
from leagues.distributions.consensus import Consensus

ALL_MARKETS = ("result", "total", "handicap")
START = "2022-07-01"
KEYS = ["date", "home", "market", "selection", "odds"]


@pytest.fixture(scope="module")
def league():
    return priced.league()


@pytest.fixture(scope="module")
def result(league):
    return backtests.run(league, {"oracle": priced.build_oracle(league)}, start=START)


def build_match(sport="soccer", **columns):
    match = {
        "date": pd.Timestamp("2024-03-02"),
        "sport": sport,
        "status": "played",
        "decided_in": "regulation",
    }
    return pd.DataFrame([match | {"home_score": 1.0, "away_score": 1.0} | columns])


def build_bet(market, selection, line=np.nan, odds=2.0, three_way=False):
    names = ["match", "market", "selection", "line", "odds", "three_way"]
    return pd.DataFrame([[0, market, selection, line, odds, three_way]], columns=names)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(["home", "away", "over", "under"]),
    st.integers(-8, 8),
    st.integers(0, 150),
    st.integers(0, 150),
    st.integers(101, 2000),
)
def test_settlement_agrees_with_plain_arithmetic(selection, quarter_offset, home, away, cents):
    push_line = {"home": away - home, "away": home - away}.get(selection, home + away)
    line, odds = push_line + Fraction(quarter_offset, 4), Fraction(cents, 100)
    halves = [line - Fraction(1, 4), line + Fraction(1, 4)] if line.denominator == 4 else [line, line]
    expected = 0
    for half in halves:
        first, second = {
            "home": (home + half, away),
            "away": (away + half, home),
            "over": (home + away, half),
            "under": (half, home + away),
        }[selection]
        if first != second:
            expected += (odds - 1) / 2 if first > second else Fraction(-1, 2)
    market = "total" if selection in ("over", "under") else "handicap"
    bets = build_bet(market, selection, float(line), float(odds))
    settled = settle_bets(bets, build_match(home_score=home, away_score=away))
    assert settled["gain"].iat[0] == pytest.approx(float(expected))
    assert predictor.profit(bets["selection"], bets["line"], bets["odds"], home, away) == settled["gain"][0]


def test_nhl_overtime_counts_except_for_three_way_odds():
    match = build_match("nhl", home_score=3, away_score=2, decided_in="shootout")
    bets = [
        build_bet("result", "home"),
        build_bet("result", "home", three_way=True),
        build_bet("total", "over", 4.5),
    ]
    bets += [
        build_bet("handicap", "home", -1.0),
        build_bet("total", "under", 5.25),
        build_bet("total", "over", 5.25),
    ]
    results = settle_bets(pd.concat(bets), match)["result"].tolist()
    assert results == ["won", "lost", "won", "push", "half won", "half lost"]


def test_a_bet_on_an_unplayed_match_stays_open():
    match = build_match(status="scheduled", home_score=np.nan, away_score=np.nan)
    assert settle_bets(build_bet("total", "over", 2.5), match)[["result", "gain"]].isna().all(axis=None)


def test_clv_at_another_line_uses_the_implied_distribution():
    fair = {name: 1 / p for name, p in priced.compute_probabilities(1.9, 0.9).items()}
    match = build_match(**fair, total_line=2.5, handicap_line=-0.5)
    bets = pd.concat(
        [
            build_bet("total", "over", 2.5),
            build_bet("total", "under", 3.0),
            build_bet("handicap", "away", 1.5),
        ]
    )
    same, under, away = settle_bets(bets, match)["clv"]
    assert same == pytest.approx(2 * poisson.sf(2, 2.8) - 1)
    # Real scores are not quite Poisson.
    assert under == pytest.approx(poisson.cdf(2, 2.8) - poisson.sf(3, 2.8), abs=0.03)
    assert away == pytest.approx(2 * skellam.cdf(1, 1.9, 0.9) - 1, abs=0.04)


@pytest.mark.parametrize(
    ("sport", "market", "line", "step"),
    [("soccer", "handicap", -1.25, 0.25), ("nfl", "handicap", -3, 0.5), ("nhl", "total", 6, 0.5)],
)
def test_implied_distribution_reproduces_the_odds_and_is_monotonic_in_the_line(sport, market, line, step):
    prices = {"odds_handicap_home": 1.8, "odds_handicap_away": 2.25, "odds_over": 2.25, "odds_under": 1.8}
    match = build_match(sport, **prices, **{f"{market}_line": line})
    consensus = Consensus.at_close(match)
    ((_, scores),) = consensus.scores.iter_batches()
    marginal = scores.totals if market == "total" else scores.margins
    won, lost = marginal.settle(market, "home" if market == "handicap" else "under", line)
    assert won / (won + lost) == pytest.approx(1 / 1.8)
    probability, _ = consensus.price_line(market, np.zeros(5, int), line + step * np.arange(-2, 3))
    assert (np.diff(probability if market == "handicap" else -probability) > 0).all()


def test_implied_distribution_reproduces_both_puck_line_and_moneyline():
    prices = {
        "odds_home": 1.6,
        "odds_away": 1 / 0.375,
        "odds_handicap_home": 2.5,
        "odds_handicap_away": 1 / 0.6,
    }
    consensus = Consensus.at_close(build_match("nhl", **prices, handicap_line=-1.5))
    ((_, scores),) = consensus.scores.iter_batches()
    assert scores.margins.settle("handicap", "home", -0.5).won == pytest.approx(0.625)
    assert scores.margins.settle("handicap", "home", -1.5).won == pytest.approx(0.4)


def test_without_a_market_the_bets_are_on_the_result(result):
    assert set(result.bet(price="early-best").bets["market"]) == {"result"}


@pytest.mark.parametrize("market", ["total", "handicap"])
def test_oracle_gets_a_weight_and_its_clv_matches_its_edge(result, market):
    bets = result.bet(price="early", markets=[market]).bets
    assert len(bets) > 15 and bets["trust"].mean() > 0.4
    assert bets["clv"].mean() > 0.02 and bets["clv"].mean() > bets["edge"].mean() - 0.015


def test_uninformative_models_make_no_bet_at_average_odds(league):
    noise = np.exp(np.random.default_rng(3).normal(0.3, 0.3, (2, len(league))))
    models = {
        "noise": priced.RateForecaster(league, *noise),
        "elo": predictor.Elo(),
        "base": predictor.BaseRate(),
    }
    result = backtests.run(league, models, start=START)
    for price in ("early", "closing"):
        assert result.bet(price=price, markets=ALL_MARKETS).bets.empty
    assert set(result.bet(price="early", markets=["total"], trust=1).bets["model"]) == {"noise"}


def test_pre_closing_bets_do_not_depend_on_later_data(league, result):
    day = league["date"].iat[-40]
    later = league["date"] >= day
    changed = league.copy()
    changed.loc[later, ["home_score", "odds_over", "odds_under", "total_line"]] = [7, 1.2, 4.5, 3.5]
    changed.loc[later, ["odds_handicap_home", "handicap_line"]] = [1.5, -2]
    rules = {"price": "early-best", "markets": ALL_MARKETS, "stake": "kelly"}
    first = result.bet(**rules).bets
    second = backtests.run(changed, {"oracle": priced.build_oracle(league)}, start=START).bet(**rules).bets
    columns = [*KEYS, "edge", "stake"]
    assert (first["date"] == day).any()
    pd.testing.assert_frame_equal(
        first[first["date"] <= day][columns], second[second["date"] <= day][columns]
    )


@pytest.mark.parametrize("trust", [None, 1])
def test_predict_advises_the_backtests_bets(league, trust):
    day = league["date"].iat[-1]
    rules = {
        "price": "early-best",
        "markets": ALL_MARKETS,
        "stake": "kelly",
        "trust": trust,
        "week_cap": 0.03,
    }
    model = priced.build_oracle(league)
    replayed = backtests.run(league, model, start=day).bet(**rules).bets.sort_values(KEYS, ignore_index=True)
    predictions = predictor.predict(
        league, model, as_of=day - pd.Timedelta(days=1), staking=backtests.Staking(**rules)
    )
    advised = predictions.bets.sort_values(KEYS, ignore_index=True)
    assert advised["market"].nunique() > 1
    pd.testing.assert_frame_equal(advised[[*KEYS, "edge"]], replayed[[*KEYS, "edge"]])
    np.testing.assert_allclose(100 * advised["stake"], replayed["stake"])


def test_stakes_respect_the_exposure_limits(result):
    betting = result.bet(
        price="early-best", markets=ALL_MARKETS, stake="kelly", trust=1, week_cap=0.05, max_odds=2.5
    )
    bets = betting.bets
    before = bets.groupby("date")["bankroll"].last().shift(fill_value=100)
    stake_fraction = bets["stake"] / bets["date"].map(before)
    assert stake_fraction.groupby([bets["date"], bets["home"]]).sum().max() == pytest.approx(0.02)
    assert stake_fraction.groupby(bets["date"]).sum().max() == pytest.approx(0.05)
    assert 2.4 < bets["odds"].max() <= 2.5


@pytest.mark.parametrize("split", ["league", "season", "market", "side", "odds", "edge"])
def test_group_summaries_sum_to_the_total(result, split):
    betting = result.bet(price="early-best", markets=ALL_MARKETS, trust=1)
    parts = betting.by(split)
    assert parts["bets"].sum() == len(betting.bets)
    assert parts["profit"].sum() == pytest.approx(betting.bets["profit"].sum())


def test_total_is_scored_against_its_closing_odds(league):
    result = backtests.run(
        league, [priced.build_oracle(league), predictor.BaseRate()], margin="multiplicative"
    )
    scores = result.on_market("total").scores
    over = poisson.sf(2, league["true_home"] + league["true_away"])
    observed_probability = np.where(league["home_score"] + league["away_score"] > 2.5, over, 1 - over)
    assert scores["model"].tolist() == ["RateForecaster", "market"]
    assert scores["log_loss"].iat[1] == pytest.approx(-np.log(observed_probability).mean())
    assert abs(scores["gap"].iat[0]) < 0.005


def test_line_without_odds_is_scored_but_not_offered():
    generator = np.random.default_rng(0)
    games = {
        "date": pd.date_range("2023-11-01", periods=60),
        "home": "BOS",
        "away": "MIA",
        "total_line": 221.0,
    }
    games |= {
        "home_score": 2 * generator.integers(50, 60, 60),
        "away_score": 2 * generator.integers(50, 60, 60) + 1,
    }
    matches = leagues.read(pd.DataFrame(games), sport="nba")
    result = backtests.run(matches, predictor.Kalman())
    market = result.on_market("total").scores.iloc[-1]
    assert market["matches"] == (matches["home_score"] + matches["away_score"] != 221).sum()
    assert market["log_loss"] == pytest.approx(np.log(2))
    assert leagues.offers(matches).empty
    with pytest.raises(leagues.UserError, match="no closing prices on the total"):
        result.bet(markets=["total"])


def test_forecast_file_can_be_rescored_on_lines(cli, league, tmp_path):
    source, file = tmp_path / "league.csv", tmp_path / "forecasts.csv"
    league.to_csv(source, index=False)
    options = ["--market", "total", "--market", "handicap", "--format", "csv"]
    for _ in range(2):  # The second run recognises the file as its own output.
        run = cli("backtest", str(source), "--from", START, "--forecasts", str(file), *options)
        assert run.code == 0, run.err
    rescored = cli("score", str(file), "--sport", "soccer", *options)
    tables = [pd.read_csv(StringIO(x.out)).set_index(["market", "model"]) for x in (run, rescored)]
    assert len(tables[0]) == 4
    np.testing.assert_allclose(tables[1]["log_loss"][tables[0].index], tables[0]["log_loss"])
