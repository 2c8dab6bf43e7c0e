"""A rating's deviation grows until the day for which it is reported."""

import math

import pandas as pd
import pytest
from samples import fixture, games, simulated

import leagues
import predictor
from predictor.models.registry import get_registered_models

IDLE_DAYS = 700
LAST_DAY = pd.Timestamp("2020-01-30")
AS_OF = LAST_DAY + pd.Timedelta(days=IDLE_DAYS)


def make_results():
    return games(*[("Ida", "Ole", 1, 0), ("Ida", "Ole", 0, 1)] * 15)


def get_deviation(ratings, team="Ida"):
    return ratings.set_index("team")["deviation"][team]


@pytest.mark.parametrize(
    ("spec", "daily_variance"),
    [
        ("glicko:c=7", 7),
        ("trueskill:drift=0.1", 0.01),
        ("ttt:gamma=0.1", 0.01),
        ("beta-elo:drift=0.01", 1e-4),
    ],
)
def test_variance_grows_by_the_process_noise(spec, daily_variance):
    model = predictor.make_model(spec).fit(make_results())
    growth = get_deviation(model.ratings(as_of=AS_OF)) ** 2 - get_deviation(model.ratings()) ** 2
    assert growth == pytest.approx(daily_variance * IDLE_DAYS)


@pytest.mark.parametrize("name", ["glicko", "glicko2", "kalman", "ensemble"])
def test_the_deviation_is_that_of_a_forecast_on_the_day(name):
    model = predictor.make_model(name).fit(make_results())
    expected = model.predict(fixture("Ida", "Ole", AS_OF))["home_deviation"].item()
    assert get_deviation(model.ratings(as_of=AS_OF)) == pytest.approx(expected, rel=0.02)
    assert expected > 1.1 * get_deviation(model.ratings())


@pytest.mark.parametrize("name", get_registered_models())
def test_as_of_changes_only_deviations(name):
    model = predictor.make_model(name).fit(make_results() if name != "dixon-coles" else simulated("soccer"))
    actual, expected = (
        model.ratings(as_of=day).drop(columns="deviation", errors="ignore") for day in ("2040-01-01", None)
    )
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(
    ("name", "settings", "jockey_scale"),
    [
        ("trueskill", {"drift": 0.1}, 0.5),
        ("trueskill2", {"drift": 0.1}, 0.5),
        ("ttt", {"gamma": 0.1}, 0.5),
        ("kalman", {"drift": 0.1, "role_drift": 0.4}, 0.2),
    ],
)
def test_contest_variance_grows_by_role(name, settings, jockey_scale):
    race = {"entrant": ["Ida", "Jo", "Ole", "Kim"], "role": ["horse", "jockey"] * 2, "team": list("aabb")}
    contests = pd.DataFrame({"date": LAST_DAY, "event": "Cup", "rank": [1, 1, 2, 2], **race})
    model = get_registered_models(contests=True)[name](second_role=0.5, **settings).fit(contests)
    for entrant, scale in (("Ida", 1), ("Jo", jockey_scale)):
        growth = (
            get_deviation(model.ratings(as_of=AS_OF), entrant) ** 2
            - get_deviation(model.ratings(), entrant) ** 2
        )
        assert growth == pytest.approx((0.1 * scale) ** 2 * IDLE_DAYS)


def test_a_starters_variance_grows():
    model = predictor.Kalman(starter_drift=0.01).fit(simulated("nfl", seasons=2))
    before = model.starter_ratings()
    after = model.starter_ratings(as_of=before["last_played"].max() + pd.Timedelta(days=100))
    idle_days = (before["last_played"].max() - before["last_played"]).dt.days + 100
    expected = (0.01 * 13) ** 2 * idle_days  # One unit of strength is 13 NFL points.
    assert (after["deviation"] ** 2 - before["deviation"] ** 2).tolist() == pytest.approx(expected.tolist())


def test_as_of_before_the_last_result_is_rejected():
    with pytest.raises(leagues.UserError, match="as_of=2020-01-10 precedes"):
        predictor.Glicko().fit(make_results()).ratings(as_of="2020-01-10")


@pytest.mark.parametrize("name", ["glicko", "glicko2"])
def test_the_command_reports_an_idle_player_as_of_the_last_result(name, cli, write):
    later = games(("Una", "Ole", 1, 0), date=[AS_OF])
    path = write(pd.concat([make_results(), later]).to_csv(index=False))
    at_last_match = predictor.make_model(name).fit(make_results()).ratings().set_index("team").loc["Ida"]
    # Glickman's step 6: each idle period adds the squared volatility. Glicko is capped at 350.
    expected = 350
    if name == "glicko2":
        expected = math.hypot(at_last_match["deviation"], 173.7178 * at_last_match["volatility"] * 99**0.5)
    table = cli("ratings", path, "-m", name, "--all", "--format", "csv").table
    assert get_deviation(table) == pytest.approx(expected, abs=0.1)
