"""Online recalibration for a sport without a preset. The ladders are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import backtests
import leagues
import predictor


def simulate_ladder(skill_std, process_noise_std, player_count=60, day_count=600):
    """Return games between random players, and the players' final skills."""
    rng = np.random.default_rng(7)
    skill = rng.normal(0, skill_std, player_count)
    rows = []
    for day in pd.date_range("2010-01-01", periods=day_count):
        skill += rng.normal(0, process_noise_std, player_count)
        for pair in rng.choice(player_count, (6, 2), replace=False):
            winner, loser = pair if skill[pair[0]] - skill[pair[1]] > rng.normal() else pair[::-1]
            rows.append((day, f"P{winner}", f"P{loser}"))
    return leagues.read(pd.DataFrame(rows, columns=["date", "winner", "loser"])), skill


@pytest.mark.parametrize(("skill_std", "process_noise_std"), [(0.1, 0), (1.3, 0), (0.4, 0.05)])
def test_recalibration_lowers_the_log_loss_where_the_defaults_are_wrong(skill_std, process_noise_std):
    table, _ = simulate_ladder(skill_std, process_noise_std)
    models = {
        "recalibrated": predictor.Kalman(),
        "fixed": predictor.Kalman(adaptation=0),
        "elo": predictor.Elo(),
    }
    losses = backtests.run(table, models, start="2010-06-01").scores.set_index("model")["log_loss"]
    assert losses["recalibrated"] < min(losses["fixed"], losses["elo"]) - 0.002


@pytest.mark.parametrize("skill_std", [0.2, 1.3])
def test_ratings_are_on_the_true_scale_and_agree_with_forecasts(skill_std):
    table, skill = simulate_ladder(skill_std, 0)
    model = predictor.Kalman().fit(table)
    ratings = model.ratings().set_index("team")["rating"]
    truth = pd.Series(skill, [f"P{index}" for index in range(len(skill))])[ratings.index]
    assert np.polyfit(ratings, truth, 1)[0] == pytest.approx(1, abs=0.25)
    pair = table.tail(1).assign(home=ratings.index[20], away=ratings.index[40])
    difference = ratings.iat[20] - ratings.iat[40]
    assert model.predict(pair)["p_home"].iat[0] == pytest.approx(norm.cdf(difference), abs=0.03)


def test_an_explicit_process_noise_disables_recalibration():
    assert predictor.Kalman(drift=0.01).settings()["adaptation"] == 0


def test_atp_tennis(data):
    table = leagues.read(sorted(data.glob("tennis/atp_*.csv")))
    scores = backtests.run(table, [predictor.Kalman(), predictor.Elo()]).scores.set_index("model")
    assert scores["log_loss"]["kalman"] < scores["log_loss"]["elo"]
    assert 0.9 < scores["slope"]["kalman"] < 1.1
