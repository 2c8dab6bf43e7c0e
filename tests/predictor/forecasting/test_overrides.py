"""Explanations, adjustments and named starters."""

import inspect

import numpy as np
import pandas as pd
import pytest
from samples import games, simulated
from scipy.stats import norm, poisson

import leagues
import predictor
from backtests.walk_forward import capabilities
from predictor.pricing.shifts import shift_forecasts

SPORTS = ["soccer", "nfl", "nhl", "generic"]


def get_first_home_team(table):
    return table["home"][~leagues.is_played(table)].iat[0]


def get_next_match_day(table):
    return table["date"][~leagues.is_played(table)].iat[0]


def get_margin(table):
    return table["expected_home"] - table["expected_away"]


@pytest.mark.parametrize("sport", SPORTS)
def test_the_parts_add_up_to_the_margin_that_predict_gives(sport):
    table = simulated(sport)
    arguments = {"as_of": get_next_match_day(table), "days": 30, "adjust": {get_first_home_team(table): -0.5}}
    result = predictor.explain(table, **arguments)
    forecasts = predictor.predict(table, **arguments).table
    assert len(result.table) == 8
    assert result.table[result.parts].sum(axis=1).tolist() == pytest.approx(
        get_margin(forecasts).tolist(), abs=1e-12
    )
    assert result.table["expected_margin"].tolist() == pytest.approx(
        get_margin(forecasts).tolist(), abs=1e-12
    )
    assert result.table["adjustment"].iat[0] == pytest.approx(-0.5)
    assert ("starter" in result.parts) == (sport in ("nfl", "nhl"))


def test_each_component_responds_to_its_input():
    table = simulated("nfl")
    model = predictor.Kalman(rest=0.2).fit(table)
    fixture = table[~leagues.is_played(table)].head(1).assign(home_rest=7.0, away_rest=7.0)
    baseline = model.explain(fixture).iloc[0]
    assert (baseline["rest"], baseline["league_strength"]) == pytest.approx((0, 0))
    assert model.explain(fixture.assign(neutral=True))["home_advantage"].iat[0] == 0
    assert model.explain(fixture.assign(away_rest=0.0))["rest"].iat[0] > 0.5
    assert model.explain(fixture.assign(home_starter="A novice"))["starter"].iat[0] < baseline["starter"]
    swapped = model.explain(fixture.assign(home=fixture["away"], away=fixture["home"]))
    assert swapped["class"].iat[0] * baseline["class"] < 0


def test_results_alone_are_explained_but_take_no_adjustment():
    frame = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=9), "winner": "A", "loser": "B"})
    result = predictor.explain(leagues.read(frame), match=("A", "B"), as_of="2020-02-01")
    assert result.table["class"].iat[0] > 0
    assert "standard deviations" in result.unit
    with pytest.raises(leagues.UserError, match="no scores"):
        predictor.predict(leagues.read(frame), match=("A", "B"), adjust={"A": 1})


@pytest.mark.parametrize("name", ["kalman", "elo"])
@pytest.mark.parametrize("sport", SPORTS)
def test_an_adjustment_moves_only_its_own_teams_matches(sport, name):
    table = simulated(sport)
    team = get_first_home_team(table)
    before = predictor.predict(table, predictor.make_model(name), as_of=get_next_match_day(table)).table
    after = predictor.predict(
        table, predictor.make_model(name), as_of=get_next_match_day(table), adjust={team: 1}
    ).table
    assert after["p_home"].iat[0] > before["p_home"].iat[0] + 0.01
    assert after["p_home"][1:4].tolist() == before["p_home"][1:4].tolist()
    assert after[["p_home", "p_draw", "p_away"]].sum(axis=1).tolist() == pytest.approx([1] * len(after))
    if name == "kalman":
        assert get_margin(after).iat[0] - get_margin(before).iat[0] == pytest.approx(1)


def test_shifted_probabilities_are_those_of_the_shifted_scores():
    def build_forecast(home, away):
        pmf = np.outer(poisson.pmf(range(40), home), poisson.pmf(range(40), away))
        probabilities = {
            "p_home": np.tril(pmf, -1).sum(),
            "p_draw": pmf.trace(),
            "p_away": np.triu(pmf, 1).sum(),
        }
        return pd.DataFrame([probabilities | {"expected_home": home, "expected_away": away}])

    actual = shift_forecasts(build_forecast(1.5, 1.1), np.array([0.6]), leagues.sports.SOCCER, 1.6)
    pd.testing.assert_frame_equal(actual, build_forecast(1.8, 0.8))
    even = pd.DataFrame({"p_home": [0.5], "p_draw": 0.0, "p_away": 0.5})
    assert shift_forecasts(even, np.array([6.5]), leagues.sports.NFL, 13)["p_home"][0] == pytest.approx(
        norm.cdf(0.5)
    )


def test_an_adjustment_earns_no_stake_and_is_marked_in_the_ledger(tmp_path):
    table = simulated("soccer")
    fixture = table[~leagues.is_played(table)].iloc[0]
    arguments = {"match": (fixture["home"], fixture["away"]), "adjust": {fixture["home"]: 2}}
    result = predictor.predict(table, **arguments)
    assert result.table["blend_home"].iat[0] == pytest.approx(result.table["market_home"].iat[0])
    assert result.table["stake"].iat[0] == 0
    assert predictor.predict(table, trust=1, **arguments).table["bet"].iat[0] == "home"
    ledger = predictor.Ledger(tmp_path / "ledger.db")
    ledger.record(result, table)
    assert ledger.forecasts()["model"].tolist() == ["kalman (adjusted)"]


@pytest.mark.parametrize(
    ("adjust", "message"), [({"A": 40}, "at most"), ({"A": np.nan}, "at most"), ({"A": 1, "a": 1}, "twice")]
)
def test_an_invalid_adjustment_is_rejected(adjust, message):
    with pytest.raises(leagues.UserError, match=message):
        predictor.predict(games(("A", "B", 1, 0), sport="soccer"), match=("A", "B"), adjust=adjust)


def test_a_model_without_explain_is_rejected():
    with pytest.raises(leagues.UserError, match=r"Use Kalman\(\)"):
        predictor.explain(simulated("soccer"), predictor.Elo())


def test_a_week_without_fixtures_has_nothing_to_explain():
    result = predictor.explain(simulated("soccer"), as_of="2040-01-01")
    assert result.table.empty
    assert result.notes


@pytest.mark.parametrize("name", ["kalman", "elo"])
def test_the_wrapper_declares_the_capabilities_of_its_model(name):
    table = simulated("nfl")
    model = predictor.make_model(name)
    wrapper = predictor.with_news(model, table, {get_first_home_team(table): 3})
    for member in (
        "explain",
        "likely_starters",
        "fit",
        "history",
        "inputs_used",
        "fitted_until",
        "learns_from",
    ):
        # From Python 3.12, `isinstance` with a protocol uses this lookup, which bypasses `__getattr__`.
        assert (inspect.getattr_static(wrapper, member, None) is not None) == hasattr(model, member)
    assert not isinstance(wrapper, capabilities.SupportsWalkForward)
    fixture = table[~leagues.is_played(table)].head(1)
    assert wrapper.fresh().fit(table).predict(fixture)["adjustment"].tolist() == [3]
