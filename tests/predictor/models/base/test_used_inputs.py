"""A model reports exactly which inputs and which settings it uses."""

import numpy as np
import pandas as pd
import pytest
from samples import simulated

import backtests
import leagues
import predictor
from backtests.walk_forward.descriptions import describe_inputs

RESULTS = "learned from results."
STATISTICS = "learned from results and match statistics."


def with_statistic(sport, name):
    table = leagues.restrict(simulated(sport, seasons=2), "results")
    rng = np.random.default_rng(1)
    return table.assign(**{f"{x}_{name}": 1.0 + rng.poisson(2, len(table)) for x in ("home", "away")})


def make_races(**columns):
    rows = [(f"2020-01-{day:02}", f"Race {day}", x) for day in range(1, 29) for x in "ABC"]
    table = pd.DataFrame(rows, columns=["date", "event", "entrant"])
    table["rank"] = [1, 2, 3] * 28
    return leagues.read(table.assign(**{name: values * 28 for name, values in columns.items()}))


@pytest.mark.parametrize("sport", ["soccer", "nhl", "nfl", "generic"])
@pytest.mark.parametrize("name", ["shots", "shots_on_target", "xg", "red_cards"])
def test_statistics_are_named_exactly_when_they_change_a_forecast(sport, name):
    table = with_statistic(sport, name)
    with_stats, without_stats = (
        backtests.run(table, predictor.Kalman(), inputs=x) for x in ("stats", "results")
    )
    changed = not with_stats.by_model["kalman"].equals(without_stats.by_model["kalman"])
    assert any(STATISTICS in note for note in with_stats.notes) == changed
    assert not changed or sport in ("soccer", "nhl")


def test_inputs_without_effect_are_not_named():
    table = with_statistic("soccer", "xg")
    unplayed = table["home_xg"].mask(leagues.is_played(table))
    assert describe_inputs(predictor.Kalman(), table) == STATISTICS
    assert describe_inputs(predictor.Kalman(xg_weight=0, weights={}, priced_weights={}), table) == RESULTS
    assert describe_inputs(predictor.Kalman(), table.assign(home_xg=unplayed)) == RESULTS
    assert describe_inputs(predictor.Kalman(), table.assign(total_line=2.5, odds_home=2.0)) == STATISTICS
    assert describe_inputs(predictor.make_model("lineup"), with_statistic("generic", "shots")) == RESULTS


def test_an_ensemble_uses_what_its_members_use():
    assert describe_inputs(predictor.Ensemble(), with_statistic("soccer", "xg")) == STATISTICS
    assert describe_inputs(predictor.Ensemble(), with_statistic("nfl", "xg")) == RESULTS
    assert describe_inputs(predictor.Ensemble(members="elo+pi"), with_statistic("soccer", "xg")) == RESULTS


def test_the_inputs_of_contests():
    behind, kills = make_races(behind=[0, 1, 4]), make_races(kills=[9, 5, 1])
    trueskill2 = predictor.make_model("trueskill2")
    assert describe_inputs(predictor.Kalman(), behind) == RESULTS
    assert describe_inputs(predictor.Kalman(preset="hk-horses"), behind) == STATISTICS
    assert describe_inputs(predictor.Kalman(preset="hk-horses"), kills) == RESULTS
    assert (describe_inputs(trueskill2, behind), describe_inputs(trueskill2, kills)) == (RESULTS, STATISTICS)
    assert "odds" in describe_inputs(predictor.Kalman(), make_races(odds=[2, 3, 4]))
    assert describe_inputs(predictor.Kalman(), make_races(odds=[2, None, 4])) == RESULTS


def test_a_fitted_model_gives_the_settings_in_use(demo, tmp_path):
    fitted = predictor.Elo().fit(demo)
    fitted.save(tmp_path / "elo")
    for model in (fitted, predictor.load(tmp_path / "elo")):
        assert model.settings() == model.settings_ == predictor.Elo().settings("soccer")
        assert model.settings("nfl") == predictor.Elo().settings("nfl")
    assert fitted.settings()["k"] != predictor.Elo().settings()["k"] == 20
    assert not hasattr(predictor.Elo(), "settings_")


def test_the_settings_in_use_for_contests(tmp_path):
    predictor.Kalman().fit(make_races().assign(league="hk-horses")).save(tmp_path / "kalman")
    in_use = predictor.load(tmp_path / "kalman").settings()
    assert in_use == predictor.Kalman().for_contests().settings("hk-horses")
