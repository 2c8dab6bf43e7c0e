"""The logarithmic opinion pool, the estimation of the model's weight, and the resulting bets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import simulated

import backtests
import leagues
import predictor
from backtests.betting.blend import compute_robust_weight, pool_logarithmically
from backtests.betting.data_coverage import compute_data_coverage
from backtests.walk_forward.stepping import to_day_numbers
from leagues.odds import add_margin, remove_margin

OUTCOMES = ("home", "draw", "away")
CLOSING = [f"odds_{x}" for x in OUTCOMES]
EARLY = [f"early_odds_{x}" for x in OUTCOMES]
BEST = [f"early_best_odds_{x}" for x in OUTCOMES]
MODEL, MARKET, BLEND = ([f"{kind}_{x}" for x in OUTCOMES] for kind in ("p", "market", "blend"))
probability_rows = st.lists(st.floats(0.01, 1), min_size=3, max_size=3).map(lambda x: np.array([x]) / sum(x))


class LookupForecaster:
    """A forecaster that looks up fixed probabilities by date and home team."""

    def __init__(self, table, p):
        self.p = pd.DataFrame(p, pd.MultiIndex.from_frame(table[["date", "home"]]), MODEL)

    def update(self, matches):
        pass

    def predict(self, fixtures):
        return self.p.loc[pd.MultiIndex.from_frame(fixtures[["date", "home"]])].to_numpy()


class RandomForecaster:
    def __init__(self):
        self.generator = np.random.default_rng(1)

    def update(self, matches):
        pass

    def predict(self, fixtures):
        return self.generator.dirichlet([3, 3, 3], len(fixtures))


@pytest.fixture(scope="module")
def league():
    """A simulated league, with best odds up to 12% above the pre-closing average."""
    table = leagues.simulate_league(teams=12, seasons=4, rounds_to_play=0)
    odds_multipliers = 1 + np.random.default_rng(0).uniform(0, 0.12, (len(table), 3))
    return table.assign(**dict(zip(BEST, (table[EARLY].to_numpy() * odds_multipliers).T, strict=True)))


@given(probability_rows, probability_rows, st.floats(0, 1))
def test_logarithmic_pool_interpolates_log_odds(market, model, weight):
    np.testing.assert_allclose(pool_logarithmically(market, model, np.zeros(1)), market)
    np.testing.assert_allclose(pool_logarithmically(market, model, np.ones(1)), model)
    pooled = pool_logarithmically(market, model, np.array([weight]))[0]
    pooled_logit, market_logit, model_logit = (np.log(p[0] / p[2]) for p in (pooled, market[0], model[0]))
    assert pooled.sum() == pytest.approx(1)
    assert pooled_logit == pytest.approx((1 - weight) * market_logit + weight * model_logit, abs=1e-9)


def test_robust_weight_decreases_with_the_log_ratio():
    models = np.array([[0.5, 0.5], [0.6, 0.4], [0.9, 0.1]])
    assert compute_robust_weight(np.full((3, 2), 0.5), models) == pytest.approx([1, 0.5, 0.03], abs=0.01)


@pytest.mark.parametrize(("overshoot", "expected"), [(1, 1.0), (2, 0.5), (-1, 0.0)])
def test_estimated_weight_is_the_fraction_confirmed_by_closing_odds(overshoot, expected):
    league = leagues.simulate_league(seasons=4, rounds_to_play=0)
    early, close = remove_margin(league[EARLY]), remove_margin(league[CLOSING])
    predicted = early * (close / early) ** overshoot
    result = backtests.run(
        league,
        {"lookup": LookupForecaster(league, predicted / predicted.sum(axis=1, keepdims=True))},
        season=2022,
    )
    last_day = to_day_numbers(league["date"].tail(1))
    weight = result.past.estimate_weight("lookup", last_day, "result", "power", early=True).weight[0]
    assert weight == pytest.approx(expected, abs=0.2 * expected)


@pytest.mark.parametrize("model", [RandomForecaster(), predictor.BaseRate()], ids=["random", "base-rate"])
@pytest.mark.parametrize("price", ["early", "closing"])
def test_uninformative_model_makes_no_bet(league, model, price):
    result = backtests.run(league, model, start="2020-07-01")
    assert result.bet(stake="kelly", price=price).bets.empty
    assert len(result.bet(stake="kelly", price=price, trust=1).bets) > 100


@pytest.mark.parametrize("friday", ["2022-10-07", "2022-12-02"])
def test_pre_closing_weights_and_bets_do_not_depend_on_later_data(league, friday):
    is_later = (league["date"] >= friday).to_numpy()
    is_after_weekend = (league["date"] > pd.Timestamp(friday) + pd.Timedelta(days=3)).to_numpy()
    changed = league.assign(home_score=league["home_score"] + 3 * is_later)
    changed.loc[is_later, CLOSING] = league.loc[is_later, CLOSING[::-1]].to_numpy()
    changed.loc[is_after_weekend, EARLY] = league.loc[is_after_weekend, EARLY[::-1]].to_numpy()
    weekends = []
    for table in (league, changed, league[~is_after_weekend]):
        bets = (
            backtests.run(table, predictor.Kalman(), start="2021-08-01")
            .bet(price="early-best", stake="kelly", min_edge=0)
            .bets
        )
        is_weekend = bets["date"].between(friday, pd.Timestamp(friday) + pd.Timedelta(days=3))
        weekends.append(bets.loc[is_weekend, ["home", "bet", "odds", "trust", "p", "edge", "stake"]])
    assert (weekends[0]["trust"] > 0).any()
    pd.testing.assert_frame_equal(weekends[0], weekends[1])
    pd.testing.assert_frame_equal(weekends[0], weekends[2])


def test_predict_advises_the_bets_of_the_backtest(league):
    staking = {"price": "early-best", "stake": "kelly", "min_edge": 0}
    predicted = predictor.predict(
        league, as_of="2022-12-02", days=4, staking=backtests.Staking(**staking)
    ).table
    bets = backtests.run(league, predictor.Kalman(), start="2022-12-02", end="2022-12-05").bet(**staking).bets
    predicted = predicted[predicted["stake"] > 0]
    assert len(bets) > 1
    assert predicted["bet"].tolist() == bets["bet"].tolist()
    np.testing.assert_allclose(predicted[["odds", "trust", "edge"]], bets[["odds", "trust", "edge"]])
    np.testing.assert_allclose(100 * predicted["stake"], bets["stake"])


def test_in_sample_matches_are_excluded_from_weight_estimation():
    table = leagues.simulate_league(teams=12, seasons=4, first_season=2012, rounds_to_play=0)
    assert "were not fitted on" in " ".join(backtests.run(table, predictor.Kalman()).bet(price="early").notes)


def test_coverage_falls_for_new_teams_unknown_starters_and_disconnected_teams():
    history = simulated("nfl").query("date < '2020-12-01'")
    home, away = history[["home", "away"]].iloc[-1]
    other_league = history.assign(home=history["home"] + " B", away=history["away"] + " B")
    history = pd.concat([history, other_league]).sort_values("date", kind="stable")
    fixtures = pd.DataFrame(
        {
            "home": home,
            "away": [away, away, "New Town", f"{away} B"],
            "home_starter": "Named",
            "away_starter": ["Named", None, "Named", "Named"],
        }
    )
    today = np.repeat(to_day_numbers(history["date"].tail(1)) + 1, 4)
    coverage = compute_data_coverage(fixtures, today, history)
    recent = history[history["date"] > history["date"].max() - pd.Timedelta(days=60)]
    expected = min(recent[["home", "away"]].stack().value_counts()[[home, away]].min() / 4, 1)
    assert coverage.weight_multiplier.tolist() == [expected, expected / 2, 0, 0]
    assert coverage.is_connected.tolist() == [True, True, False, False]


@pytest.mark.parametrize("prices", [(9.0, 5.0, 1.3), (9.0, 6.0, 1.5), (9.0, None, None)])
def test_no_stake_between_disconnected_leagues(league, prices):
    other_league = league.assign(home=league["home"] + " B", away=league["away"] + " B", league="abroad")
    both = pd.concat([league, other_league]).sort_values("date", kind="stable")
    arguments = {"match": ("Amber Herons", "Jade Herons B"), "prices": prices, "as_of": "2022-12-02"}
    predictions = predictor.predict(both, **arguments)
    assert (
        predictions.table["stake"][0],
        predictions.table["trust"][0],
        predictions.table["bet"].isna()[0],
    ) == (0, 0, True)
    assert any(note.startswith("No bet") for note in predictions.notes)
    assert predictor.predict(both, **arguments, trust=1).table["stake"][0] == 0.02


def test_user_odds_are_valued_against_the_consensus(league):
    fixture = league[league["date"] > "2022-12-02"].iloc[0]
    fair_probabilities = remove_margin(fixture[EARLY].to_numpy(dtype=float))
    arguments = {"match": (fixture["home"], fixture["away"]), "as_of": "2022-12-02"}
    row = predictor.predict(
        league, **arguments, prices=(1.06 / fair_probabilities[0], None, None), trust=0
    ).table.iloc[0]
    np.testing.assert_allclose(row[MARKET].to_numpy(dtype=float), fair_probabilities)
    np.testing.assert_allclose(row[BLEND].to_numpy(dtype=float), fair_probabilities)
    assert (row["bet"], row["edge"]) == ("home", pytest.approx(0.06))
    assert row["stake"] == pytest.approx(min(0.25 * 0.06 / (row["odds"] - 1), 0.02))
    mistyped = predictor.predict(league, **arguments, prices=(10 / fair_probabilities[0], None, None))
    assert mistyped.table["stake"][0] == 0
    assert "an input error or out of date" in " ".join(mistyped.notes)


def test_incomplete_book_assumes_the_typical_overround(cli, write):
    equal_odds = add_margin([1 / 3] * 3, 0.07)[0]
    from_option = cli(
        "predict",
        "demo",
        "--match",
        "Amber Herons",
        "Jade Swifts",
        "--neutral",
        "--prices",
        f"{equal_odds},,",
        "--format",
        "csv",
    )
    from_file = cli(
        "predict",
        "demo",
        "--fixtures",
        write(f"home,away,odds_home\nAmber Herons,New Town,{equal_odds}\n"),
        "--format",
        "csv",
    )
    for run in (from_option, from_file):
        assert run.table["market_home"][0] == pytest.approx(1 / 3, abs=0.002)
        assert run.table["edge"][0] < 0.02
        assert "No bet" in run.err


@pytest.mark.parametrize("sport", ["soccer", "nfl", "nhl", "generic"])
def test_blend_equals_the_model_at_weight_one(sport):
    table = simulated(sport)
    match = tuple(table[["home", "away"]].iloc[0])
    three, two = (2.0, 3.5, 3.5), (1.8, 2.0)
    for prices in {"soccer": [three], "nfl": [two]}.get(sport, [three, two]):
        predictions = predictor.predict(table, match=match, prices=prices, as_of="2022-01-04", trust=1).table
        np.testing.assert_allclose(predictions[BLEND], predictions[MODEL], atol=1e-9)


def test_contest_edges_come_from_the_blend():
    races = leagues.simulate_contests(events=60)
    assert (predictor.predict(races).table["edge"] < 0).all()
    model_only = predictor.predict(races, trust=1).table
    np.testing.assert_allclose(model_only["edge"], model_only["p_win"] * model_only["odds"] - 1)


def test_coverage_note_counts_the_selected_odds(league):
    partly_priced = league.copy()
    partly_priced.loc[league.index % 4 == 0, BEST] = np.nan
    notes = backtests.run(partly_priced, predictor.Elo(), season=2022).bet(price="early-best").notes
    assert "The early-best price is there for 99 of 132 matches." in notes


def test_a_ledger_is_scored_on_the_bets_that_it_advised(cli, league, tmp_path):
    path, source = tmp_path / "ledger.db", tmp_path / "league.csv"
    league.to_csv(source, index=False)
    arguments = (
        "predict",
        source,
        "--as-of",
        "2022-12-02",
        "--min-edge",
        0,
        "--ledger",
        path,
        "--format",
        "csv",
    )
    advised = cli(*arguments, "--price", "best").table.query("stake > 0")
    cli(*arguments)  # A later run withdraws no bet.
    flat = cli("score", path, "--late", "--stake", "flat", "--show", "bets", "--format", "csv").table
    assert len(advised) > 1
    assert (
        flat[["home", "bet", "odds"]].to_numpy().tolist()
        == advised[["home", "bet", "odds"]].to_numpy().tolist()
    )
    scores = league.set_index([league["date"].astype(str), "home"]).loc[
        list(zip(flat["date"], flat["home"], strict=True))
    ]
    winner = np.array(["draw", "home", "away"])[
        np.sign(scores["home_score"] - scores["away_score"]).astype(int)
    ]
    np.testing.assert_allclose(flat["profit"], np.where(winner == flat["bet"], flat["odds"] - 1, -1))
    kelly = cli(
        "score", path, source, "--late", "--stake", "kelly", "--show", "bets", "--format", "csv"
    ).table
    np.testing.assert_allclose(kelly["stake"], 100 * advised["stake"])


def test_a_ledger_without_advice_has_no_bets(cli, tmp_path):
    cli("predict", "demo", "--as-of", "2024-10-01", "--ledger", tmp_path / "ledger.db")
    run = cli("score", tmp_path / "ledger.db", "--late", "--stake", "flat", "--format", "csv")
    assert run.table["bets"].tolist() == [0]


def test_long_decimal_odds_are_not_formatted_as_american():
    from backtests.display import format_cells

    assert format_cells(pd.DataFrame({"fair_home": [1.01], "fair_away": [204.6]}))["fair_away"] == ["204.60"]


def test_an_odds_format_applies_to_every_price(cli):
    arguments = (
        "demo",
        "--match",
        "Amber Herons",
        "Jade Swifts",
        "--prices",
        "9,3.5,1.5",
        "--trust",
        1,
        "--odds",
        "american",
    )
    row = cli("predict", *arguments, "--format", "csv").table.iloc[0]
    assert row[["odds", *CLOSING]].tolist() == [800, 800, 250, -200]
    assert " +800 " in cli("predict", *arguments).out
    assert "home at +800" in cli("odds", *arguments).err


def test_nfl_fair_odds_treat_a_tie_as_a_push(cli, tmp_path):
    table = simulated("nfl")
    table.to_csv(tmp_path / "nfl.csv", index=False)
    arguments = (tmp_path / "nfl.csv", "--match", *table[["home", "away"]].iloc[0], "--format", "csv")
    row, markets = cli("predict", *arguments).table.iloc[0], cli("odds", *arguments).table
    assert row["p_draw"] > 0
    assert row["fair_home"] == pytest.approx(1 + row["p_away"] / row["p_home"])
    assert markets["fair_odds"][:2].tolist() == pytest.approx([row["fair_home"], row["fair_away"]])


def test_the_default_stakes_on_five_real_leagues(football_data):
    files = [
        football_data / f"{year}{year + 1}" / f"{code}.csv"
        for year in range(12, 26)
        for code in ("E0", "SP1", "D1", "I1", "F1")
    ]
    result = backtests.run(leagues.read(files), predictor.Kalman(), start="2019-08-01")
    assert result.bet(stake="kelly", price="early").summary["bankroll"][0] >= 90
    bets = result.bet(stake="kelly", price="early-best").bets
    assert len(bets) >= 1500
    assert bets["clv"].mean() >= 0.025
    assert bets["edge"].mean() == pytest.approx(bets["clv"].mean(), abs=0.01)
    for _, band in bets.groupby(pd.cut(bets["edge"], [0.02, 0.03, 0.05, 0.1, np.inf])):
        assert len(band) < 200 or band["edge"].mean() == pytest.approx(band["clv"].mean(), abs=0.02)


def test_the_default_stakes_on_real_moneylines(nfl):
    result = backtests.run(
        nfl, [predictor.Kalman(), predictor.BaseRate(), RandomForecaster()], start="2019-08-01"
    )
    assert (result.bet(stake="kelly").summary["bankroll"] >= 90).all()
