"""Start probabilities, and matches in which a team rests its players. The leagues are invented."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import by_team, fixture, games

import leagues
import predictor
from predictor.forecasting.starters import describe_assumed_starters
from predictor.models.kalman.ratings import RatingsTable

WEEKS = 17


def build_season(starters=(), sport="nfl", last_odds=1.4, last_score=27, **columns):
    """Return a season of wins of A over B. Star starts for A, until `starters` do in the last weeks."""
    rows = [("A", "B", 27, 20)] * (WEEKS - 1) + [("A", "B", last_score, 20)]
    odds = np.array([1.4] * (WEEKS - 1) + [last_odds])
    defaults = {
        "date": pd.date_range("2020-09-01", periods=WEEKS, freq="7D"),
        "home_starter": ["Star"] * (WEEKS - len(starters)) + list(starters),
        "away_starter": "Other",
        "odds_home": odds,
        "odds_away": 1 / (1.04 - 1 / odds),
    }
    return games(*rows, sport=sport, **defaults | columns)


def build_two_seasons(starters=(), **options):
    first = build_season()
    first = first.assign(date=first["date"] - pd.Timedelta(days=364), season=2019)
    return pd.concat([first, build_season(starters, **options)], ignore_index=True)


def get_start_probabilities(model, team="A"):
    likely = model.likely_starters()
    return likely[likely["team"] == team].set_index("starter")["chance"].to_dict()


def predict_home_win(model, starter=None, date="2021-01-10"):
    return model.predict(fixture("A", "B", date, home_starter=starter))["p_home"].iat[0]


@pytest.mark.parametrize("inputs", ["results", "odds"])
@pytest.mark.parametrize(("starter", "closing_odds"), [("Backup", 4.0), ("Backup", 1.4), ("Star", 4.0)])
def test_a_rested_week_changes_neither_the_starter_nor_the_ratings(starter, closing_odds, inputs):
    table = leagues.restrict(build_two_seasons([starter], last_odds=closing_odds, last_score=0), inputs)
    before, after = predictor.Kalman().fit(table[:-1]), predictor.Kalman().fit(table)
    assert get_start_probabilities(after) == {"Star": 1}
    if (starter, inputs) == ("Star", "results"):  # Nothing shows that it was a rest.
        assert by_team(after)["A"] < by_team(before)["A"] - 0.3
    else:
        assert by_team(after) == pytest.approx(by_team(before), abs=0.15)
        next_week = table["date"].max() + pd.Timedelta(days=7)
        expected = pytest.approx(predict_home_win(before, date=next_week), abs=0.005)
        assert (
            predict_home_win(after, date=next_week) == predict_home_win(after, "Star", next_week) == expected
        )


def test_a_rest_is_seen_in_the_first_season_of_the_data():
    table = build_season(["Backup"], last_odds=4.0, last_score=0)
    assert get_start_probabilities(predictor.Kalman().fit(table)) == {"Star": 1}


def test_a_lasting_change_is_learned_within_three_games():
    table = build_season(["Backup"] * 10)[:10]
    assert get_start_probabilities(predictor.Kalman().fit(table))["Backup"] == pytest.approx(
        1 - 0.5**3, abs=0.005
    )


def test_a_regular_starter_returns_at_no_cost():
    table = build_season(["Backup"] * 10)[:8]
    model = predictor.Kalman(stand_in=0).fit(table)
    star, third = predict_home_win(model, "Star"), predict_home_win(model, "Third")
    model.memory.settings["stand_in"] = 0.2  # The same ratings, with a cost for a change.
    assert predict_home_win(model, "Star") == star
    assert predict_home_win(model, "Third") < third - 0.03


def test_rotating_goalies_are_averaged():
    rows = [("A", "B", *((1, 5) if n % 2 else (4, 2))) for n in range(60)]
    table = games(*rows, sport="nhl", home_starter=["Good", "Poor"] * 30, away_starter="Other")
    model = predictor.Kalman().fit(table)
    likely = get_start_probabilities(model)
    assert likely == pytest.approx({"Good": 0.5, "Poor": 0.5}, abs=0.05)
    assert predict_home_win(model, "Good") > predict_home_win(model, "Poor") + 0.03
    mixture = sum(probability * predict_home_win(model, name) for name, probability in likely.items())
    assert predict_home_win(model) == pytest.approx(mixture, abs=0.002)
    rating = by_team(model)["A"]
    assert model.history(table).query("team == 'A'")["rating"].iat[-1] == pytest.approx(rating)
    forecast = model.predict(fixture("A", "B", table["date"].iat[-1]))
    # A forecast's ratings are in log goal ratio, and the mean of the two teams is the table's 0.
    scale = RatingsTable(model.memory).kernel_scale[0]
    half_difference = (forecast["home_rating"] - forecast["away_rating"]).iat[0] / 2
    assert half_difference == pytest.approx(rating / scale, abs=0.01)


def build_transfer():
    """Return matches in which Star starts for A and then for C, except in the final week."""
    rows = [("A", "B", 24, 20)] * 4 + [("C", "B", 20, 17)] * 16
    starters = ["Star", "Star", "Backup", "Star"] + ["Star"] * 15 + ["Third"]
    return games(*rows, sport="nfl", home_starter=starters, away_starter="Other")


def test_a_starter_who_has_moved_is_no_candidate():
    model = predictor.Kalman().fit(build_transfer())
    assert (get_start_probabilities(model), get_start_probabilities(model, "C")) == (
        {"Backup": 1},
        {"Star": 1},
    )
    model = predictor.Kalman().fit(build_transfer().drop(index=2))
    assert get_start_probabilities(model) == {}
    assert 0 < predict_home_win(model) < 1


def test_a_model_saved_by_release_0_1_0_keeps_its_forecasts(tmp_path):
    """The model was fitted on the first four matches. The expected values come from that release."""
    model = predictor.load(Path(__file__).parents[3] / "stored/starters/kalman-0.1.0.zip")
    assert get_start_probabilities(model) == {"Star": 1}
    model.update(build_transfer()[4:]).save(tmp_path / "again")
    model = predictor.load(tmp_path / "again")
    # That release's ratings were not centred, like those in the team records.
    rating = model.memory.arrays["teams"]["rating"][2]  # Team C.
    actual = [predict_home_win(model), predict_home_win(model, "Backup"), rating]
    assert actual == pytest.approx([0.60631043586, 0.50736720242, 0.51427624911], abs=1e-9)


@pytest.mark.parametrize("name", ["kalman", "ensemble"])
def test_the_note_names_only_those_assumed(name):
    model = predictor.make_model(name).fit(build_season(["Backup"] * 10)[:9])
    (line,) = describe_assumed_starters(model, fixture("A", "B", away_starter="Other"))
    assert line.endswith(": A Backup 75% or Star 25%.")
    assert (
        describe_assumed_starters(model, fixture("A", "B", home_starter="Star", away_starter="Other")) == []
    )


def test_there_is_no_note_without_starters(demo):
    for model in (predictor.Elo().fit(build_season()), predictor.Kalman(), predictor.Kalman().fit(demo)):
        assert describe_assumed_starters(model, fixture("A", "B")) == []


def test_the_nfl_playoffs_are_not_played_by_the_backups(cli, nfl_file):
    table = cli("simulate", nfl_file, "--as-of", "2025-01-07", "--format", "csv").table
    title = table.set_index("team")["p_championship"]
    assert title["KC"] >= 0.10
    assert title["PHI"] >= 0.05
