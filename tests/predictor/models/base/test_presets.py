"""Presets and tuning never use the seasons on which they are evaluated."""

import json
from importlib.resources import files

import pandas as pd
import pytest

import backtests
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


def test_a_preset_from_tune_is_evaluated_on_later_seasons_and_can_be_used(cli, tmp_path):
    preset = tmp_path / "elo.json"
    tuned = cli("tune", "demo", "-m", "elo:preset=none", "--until", 2022, "-o", preset, "--format", "csv")
    assert "did not see" in tuned.err
    assert json.loads(preset.read_text())["fitted_until"].startswith("2023-0")
    backtest = cli(
        "backtest", "demo", "-m", f"elo:preset={preset}", "--from", "2023-07-01", "--format", "csv"
    )
    assert backtest.table["log_loss"][0] == pytest.approx(tuned.table["log_loss"][1])


def test_retuning_sees_nothing_of_the_scored_season(demo):
    day = pd.Timestamp("2022-10-01")
    changed = demo.assign(home_score=demo["home_score"] + 3 * (demo["date"] >= day))
    original, perturbed = (
        backtests.run(x, predictor.Elo(), season=2022, tune=True).forecasts for x in (demo, changed)
    )
    pd.testing.assert_frame_equal(
        *(x.loc[x["date"] <= day, PROBABILITY_COLUMNS] for x in (original, perturbed))
    )


def test_no_shipped_preset_has_seen_a_season_after_2018():
    days = [
        json.loads(file.read_text())["fitted_until"] for file in (files("predictor") / "presets").iterdir()
    ]
    assert len(days) > 40
    assert max(days) < "2019-07-01"
