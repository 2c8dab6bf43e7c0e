"""Cups, and one scale across countries, on simulated leagues."""

import itertools

import numpy as np
import pandas as pd
import pytest
from samples import by_team, fixture

import backtests
import leagues
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


def get_true_strength(club):
    """Return a log goal ratio. E is a strong country, S a weak one with one strong club, N non-league."""
    return {"E": 0.6, "S": -0.6, "N": -1.5}[club[0]] + (1.0 if club == "S0" else 0.3 - 0.1 * int(club[1]))


def simulate_matches(rng, pairs, league, first_day, season, interval_days=2):
    rows = []
    for index, (home, away) in enumerate(pairs):
        half_difference = (get_true_strength(home) - get_true_strength(away) + 0.25) / 2
        scores = rng.poisson(1.3 * np.exp([half_difference, -half_difference]))
        day = pd.Timestamp(first_day) + pd.Timedelta(days=interval_days * index)
        rows.append((day, home, away, *scores, league, season))
    return pd.DataFrame(
        rows, columns=["date", "home", "away", "home_score", "away_score", "league", "season"]
    )


def list_clubs(letter):
    return [f"{letter}{index}" for index in range(6)]


def simulate_europe(names=("epl", "scotland", "champions-league"), ties=24):
    rng = np.random.default_rng(0)
    parts = []
    for year in range(2010, 2014):
        for letter, league in zip("ES", names, strict=False):
            pairs = list(itertools.permutations(list_clubs(letter), 2)) * 2
            parts.append(simulate_matches(rng, pairs, league, f"{year}-08-01", year, 4))
        pairs = [(f"E{rng.integers(4)}", f"S{rng.integers(3)}")[:: (-1) ** n] for n in range(ties)]
        # The cup's season has another number, and starts first.
        parts.append(
            simulate_matches(rng, pairs, names[2], f"{year + (year == 2010)}-07-02", year + 1, 8)[
                : ties * (year > 2010)
            ]
        )
    return leagues.read(pd.concat(parts), sport="soccer")


def predict_cup_tie(model, home, away, league="champions-league"):
    return model.predict(fixture(home, away, "2014-06-01", season=2013, league=league)).iloc[0]


@pytest.mark.parametrize("names", [("epl", "scotland", "champions-league"), ("North", "South", "Union Cup")])
def test_ties_of_a_few_clubs_update_their_whole_league(names):
    model = predictor.Kalman().fit(simulate_europe(names))
    never_abroad = predict_cup_tie(model, "E5", "S5", names[2])
    assert never_abroad["p_home"] > 2 * never_abroad["p_away"]
    ratings = by_team(model)
    assert ratings["E0"] > ratings["S0"] > ratings["S1"]
    assert model.explain(fixture("E5", "S5", "2014-06-01", league=names[2]))["league_strength"].iat[0] > 0.5


def test_a_match_between_countries_needs_no_cup_to_be_named():
    table = simulate_europe()
    named = predict_cup_tie(predictor.Kalman().fit(table), "S0", "E0")
    hypothetical = predictor.predict(table, match=("S0", "E0"), neutral=True, as_of="2014-06-01").table.iloc[
        0
    ]
    unlabelled = predictor.Kalman().fit(table).predict(fixture("S0", "E0", "2014-06-01", season=2013)).iloc[0]
    assert hypothetical["p_home"] == pytest.approx(named["p_home"], abs=0.05)
    assert unlabelled["p_home"] == pytest.approx(named["p_home"], abs=0.05)


def test_fewer_ties_leave_a_larger_posterior_variance():
    sparse, dense = (
        predict_cup_tie(predictor.Kalman().fit(simulate_europe(ties=ties)), "E5", "S5") for ties in (1, 24)
    )
    assert sparse["home_deviation"] > dense["home_deviation"]
    assert sparse["p_home"] < dense["p_home"]


def test_ties_abroad_do_not_change_league_forecasts():
    table = simulate_europe()
    domestic = table[table["league"] != "champions-league"]
    with_ties = backtests.run(table, predictor.Kalman(), league="epl").by_model["kalman"]
    without = backtests.run(domestic, predictor.Kalman(), league="epl").by_model["kalman"]
    assert with_ties[PROBABILITY_COLUMNS].to_numpy() == pytest.approx(
        without[PROBABILITY_COLUMNS].to_numpy(), abs=1e-3
    )


@pytest.mark.parametrize("name", ["kalman", "elo", "glicko2", "dixon-coles"])
def test_a_cup_changes_neither_league_nor_season(name):
    table = simulate_europe(("championship", "scotland", "Union Cup"))
    table = table[table["date"] < "2013-07-30"]
    assert table["league"].iat[-1] == "Union Cup"
    ratings = predictor.make_model(name).fit(table).ratings()
    assert set(ratings["league"]) == {"championship", "scotland"}
    assert set(ratings["season"]) == {2012}


def test_non_league_clubs_start_low_and_do_not_update_their_country():
    table = simulate_europe()
    ties = simulate_matches(
        np.random.default_rng(1),
        zip(list_clubs("N"), list_clubs("E"), strict=True),
        "fa-cup",
        "2014-05-01",
        2013,
    )
    model = predictor.Kalman().fit(table)
    before = predict_cup_tie(model, "E0", "S0")
    assert predict_cup_tie(model, "N0", "E3", "fa-cup")["p_home"] < 0.25
    after = predict_cup_tie(model.update(ties), "E0", "S0")
    assert after["p_home"] == pytest.approx(before["p_home"], abs=1e-3)


def test_the_contract_holds_with_cups(tmp_path):
    table = simulate_europe()
    backtests.check_contract(predictor.Kalman(), table)
    predictor.Kalman().fit(table.head(50)).save(tmp_path / "model")
    resumed = predictor.load(tmp_path / "model").update(table[50:])
    pd.testing.assert_frame_equal(resumed.ratings(), predictor.Kalman().fit(table).ratings())
