"""The invariants of every registered model."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from samples import fixture, games, random_games, simulated

import backtests
import leagues
import predictor
from predictor.models.registry import get_registered_models, list_supported_sports

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]
PAIRS = [
    (name, sport)
    for name, model_class in get_registered_models().items()
    for sport in list_supported_sports(model_class)
]


def get_first_sport(name):
    return list_supported_sports(get_registered_models()[name])[0]


@pytest.mark.parametrize(("name", "sport"), PAIRS)
def test_every_model_satisfies_the_contract(name, sport):
    teams = 8 if name == "kalman" else 6  # Its match-importance covariate needs eight teams.
    assert (
        backtests.check_contract(predictor.make_model(name), simulated(sport, teams=teams, seasons=3)) is None
    )


@pytest.mark.parametrize(("name", "sport"), PAIRS)
def test_save_load_and_update_equals_one_run(name, sport, tmp_path):
    table = simulated(sport)
    cut_index = table["date"].searchsorted(table["date"].iat[101])
    early, late, fixtures = table.iloc[:cut_index], table.iloc[cut_index:-8], table.iloc[-8:]
    predictor.make_model(name).fit(early).save(tmp_path / "model")
    resumed = predictor.load(tmp_path / "model").update(late)
    single_fit = predictor.make_model(name).fit(table)
    pd.testing.assert_frame_equal(resumed.predict(fixtures), single_fit.predict(fixtures), check_exact=True)
    pd.testing.assert_frame_equal(resumed.ratings(), single_fit.ratings(), check_exact=True)


@pytest.mark.parametrize("name", get_registered_models())
def test_a_team_that_never_scores(name):
    table = games(*[("A", other, 0, 3) for other in "BCDE"], sport=get_first_sport(name), neutral=False)
    forecast = predictor.make_model(name).fit(table).predict(fixture("A", "B", "2020-01-09"))
    assert (forecast[["p_home", "p_away"]] > 0).all(axis=None)


@pytest.mark.parametrize("name", get_registered_models())
def test_more_teams_than_matches(name):
    rows = [(f"H{n}", f"A{n}", n % 3, n % 2) for n in range(600)]
    table = games(*rows, sport=get_first_sport(name), date=pd.date_range("2020-01-01", periods=10).repeat(60))
    model = predictor.make_model(name)
    assert np.isfinite(backtests.run(table, model).scores["log_loss"]).all()
    assert model.fit(table).ratings()["pool"].nunique() == 600


@pytest.mark.parametrize("name", get_registered_models())
def test_history_has_a_row_for_each_side(name):
    table = simulated(get_first_sport(name), seasons=2)
    history = predictor.make_model(name).history(table)
    assert len(history) == 2 * leagues.is_played(table).sum()
    assert np.isfinite(history["rating"]).all()


@pytest.mark.parametrize("name", sorted(get_registered_models().keys() - {"base-rate"}))
def test_every_model_beats_the_base_rate_after_2018(name, epl, nfl, nhl):
    for table in (
        x
        for x in (epl, nfl, nhl)
        if x["sport"].iat[0] in list_supported_sports(get_registered_models()[name])
    ):
        scores = backtests.run(
            table, [predictor.make_model(name), predictor.BaseRate()], start="2019-08-01"
        ).scores
        assert scores["log_loss"].iat[0] < scores["log_loss"].iat[1]


def test_a_forecast_across_disconnected_components_warns(caplog):
    model = predictor.Elo().fit(games(*[("A", "B", 1, 0), ("C", "D", 0, 1)] * 12))
    model.predict(fixture("A", "C"))
    assert "never met" in caplog.text


def test_older_results_are_rejected():
    table = random_games(0)
    with pytest.raises(leagues.UserError, match="older than"):
        predictor.Elo().fit(table.tail(10)).update(table.head(10))


class LeakyModel:
    """A model whose fast path reads the result."""

    def update(self, matches):
        pass

    def predict(self, fixtures):
        return np.full((len(fixtures), 3), 1 / 3)

    def walk_forward(self, matches, bounds):
        home = np.where(matches["home_score"] > matches["away_score"], 0.6, 0.2)
        return pd.DataFrame({"p_home": home, "p_draw": 0.2, "p_away": 0.8 - home})


def test_the_contract_catches_a_fast_path_with_look_ahead():
    with pytest.raises(backtests.ForecastError, match="no result"):
        backtests.check_contract(LeakyModel())


@pytest.fixture
def saved(tmp_path):
    predictor.Glicko2().fit(random_games(0)).save(tmp_path / "model")
    return (tmp_path / "model").read_bytes()


def test_a_damaged_file_gets_a_clear_error(saved, write):
    for content in (b"", b"text", saved[: len(saved) // 2], saved[:90] + b"\0" * 40 + saved[130:]):
        with pytest.raises(predictor.SavedModelError, match="damaged"):
            predictor.load(write(content))


def test_a_newer_file_gets_a_clear_error(saved, write):
    arrays, buffer = dict(np.load(io.BytesIO(saved))), io.BytesIO()
    header = json.loads(arrays["header"].tobytes()) | {"format": 99}
    np.savez(buffer, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(predictor.SavedModelError, match="newer version"):
        predictor.load(write(buffer.getvalue()))
