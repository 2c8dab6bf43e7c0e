import pandas as pd
import pytest

import backtests
import leagues
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


def test_tuning_finds_the_home_advantage(demo):
    tuned = backtests.tune(demo, predictor.Elo(preset="none", home_learning=0))
    assert 35 < tuned.settings["home_advantage"] < 80
    assert tuned.log_loss < tuned.log_loss_before


def test_retuning_sees_no_later_season(demo):
    late = (demo["season"] >= 2023) & (demo["date"] >= demo.loc[demo["season"] == 2023, "date"].min())
    changed = demo.assign(home_score=demo["home_score"] + 3 * late)
    first, second = (
        backtests.run(x, predictor.Elo(), season=[2022, 2023], tune=True).forecasts for x in (demo, changed)
    )
    pd.testing.assert_frame_equal(first[PROBABILITY_COLUMNS].head(385), second[PROBABILITY_COLUMNS].head(385))


@pytest.mark.parametrize("source", ["demo", "demo-contests"])
def test_tuning_counts_the_log_loss_as_a_backtest_does(source):
    table = leagues.load(source)
    tuned = backtests.tune(table, predictor.Elo(), steps=2)
    losses = backtests.run(table, tuned.model).losses("elo")
    assert tuned.log_loss == pytest.approx(losses[-tuned.matches :].mean())
