import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import games, simulated
from sklearn.metrics import brier_score_loss, log_loss

import backtests
import leagues
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


class Constant:
    def __init__(self, *probabilities):
        self.probabilities = probabilities

    def update(self, matches):
        pass

    def predict(self, fixtures):
        return [self.probabilities] * len(fixtures)


def test_scores_match_hand_calculation():
    table = games(("A", "B", 1, 0), ("A", "B", 0, 0), sport="soccer")
    row = backtests.run(table, Constant(0.5, 0.3, 0.2)).scores.iloc[0]
    assert row["log_loss"] == approx(-(math.log(0.5) + math.log(0.3)) / 2)
    assert row[["brier", "rps", "accuracy"]].tolist() == approx([(0.38 + 0.78) / 2, 0.145, 0.5])


def test_scores_agree_with_scikit_learn(demo):
    result = backtests.run(demo, predictor.Elo())
    outcome, p = result.forecasts["outcome"], result.forecasts[PROBABILITY_COLUMNS[::-1]]
    assert result.scores["log_loss"].iat[0] == approx(log_loss(outcome, p))
    assert result.scores["brier"].iat[0] == approx(brier_score_loss(outcome, p))


def test_a_two_way_sport_is_scored_given_no_tie():
    table = games(("A", "B", 7, 3), ("A", "B", 3, 3), sport="nfl")
    row = backtests.run(table, Constant(0.6, 0.2, 0.2)).scores.iloc[0]
    assert row[["matches", "log_loss", "brier"]].tolist() == approx([1, -math.log(0.75), 0.0625])


def test_the_gap_covers_only_the_matches_with_odds():
    odds = {name: [3, np.nan] for name in ("odds_home", "odds_draw", "odds_away")}
    table = games(("A", "B", 1, 0), ("A", "B", 0, 1), sport="soccer", **odds)
    scores = backtests.run(table, Constant(0.5, 0.3, 0.2)).scores
    assert scores["matches"].tolist() == [2, 1]
    assert scores["gap"].tolist() == approx([math.log(2 / 3), 0])


def test_a_users_model_sees_neither_the_result_nor_the_odds_nor_an_unknown_column(demo):
    calls = []

    class Spy(Constant):
        last = pd.Timestamp.min

        def update(self, matches):
            self.last = matches["date"].max()

        def predict(self, fixtures):
            calls.append((set(fixtures), self.last < fixtures["date"].min()))
            return super().predict(fixtures)

    backtests.run(demo, Spy(0.4, 0.3, 0.3), season=2025)
    allowed = {"date", "home", "away", "sport", "league", "season", "neutral", "playoff", "round"}
    assert calls
    assert all(columns == allowed and earlier for columns, earlier in calls)


@pytest.mark.parametrize("probabilities", [(0.5, 0.5, 0.5), (1.2, 0, -0.2), (np.nan, 0.5, 0.5)])
def test_invalid_probabilities_are_rejected(probabilities):
    with pytest.raises(backtests.ForecastError, match="sum to 1"):
        backtests.run(games(("A", "B", 1, 0)), Constant(*probabilities))


def test_a_window_changes_what_is_scored_and_not_what_is_learned(demo):
    all_forecasts = backtests.run(demo, predictor.Elo()).forecasts
    window_forecasts = backtests.run(demo, predictor.Elo(), start="2022-01-01", end="2022-03-05").forecasts
    pd.testing.assert_frame_equal(
        window_forecasts,
        all_forecasts[all_forecasts["date"].between("2022-01-01", "2022-03-05")].reset_index(drop=True),
    )


def test_nhl_forecasts_have_regulation_time_too():
    forecasts = backtests.run(simulated("nhl"), predictor.Elo()).forecasts
    assert (forecasts["p_draw"] == 0).all()
    assert forecasts["p_home"].tolist() == approx(forecasts["p_home_reg"] + forecasts["p_draw_reg"] / 2)


def test_the_order_of_winner_and_loser_does_not_leak_the_result():
    pairs = np.array([np.random.default_rng(n).choice(30, 2, replace=False) for n in range(3000)])
    table = leagues.read(pd.DataFrame(pairs.astype(str), columns=["winner", "loser"]))
    result = backtests.run(table, predictor.BaseRate(draw_rate=0))
    assert result.scores["log_loss"].iat[0] == approx(math.log(2))
    assert (result.forecasts["outcome"] == "home").mean() == approx(0.5, abs=0.03)


def test_a_backtest_that_overlaps_the_presets_training_data_has_a_note():
    table = games(("A", "B", 1, 0), ("B", "A", 0, 0), sport="soccer")
    table = table.assign(date=pd.to_datetime(["2018-09-01", "2019-09-01"]), season=[2018, 2019])
    assert "may flatter" in " ".join(backtests.run(table, predictor.Elo(), season=2018).notes)
    assert "may flatter" not in " ".join(backtests.run(table, predictor.Elo(), season=2019).notes)


def test_a_summary_does_not_import_statsmodels():
    program = (
        "import sys; from predictor.cli import main;"
        " sys.exit(main(['backtest', 'demo', '--model', 'elo']) or 'statsmodels' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 0
