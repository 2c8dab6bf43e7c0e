"""Rows without a season continue the calendar that the model has learned."""

import pandas as pd
import pytest

import leagues
import predictor


@pytest.mark.parametrize(
    ("first_day", "last_day", "next_day"),
    [("2023-08-12", "2024-03-02", "2024-03-09"), ("2024-03-02", "2024-08-10", "2024-08-17")],
)
def test_rows_without_a_season_stay_in_the_current_one(first_day, last_day, next_day):
    result = {"home": "Alder", "away": "Birch", "home_score": 2, "away_score": 0}
    history = leagues.read(
        pd.DataFrame({"date": pd.date_range(first_day, last_day, freq="7D")} | result), sport="soccer"
    )
    unlabelled = pd.DataFrame([{"date": next_day} | result])
    labelled = unlabelled.assign(season=int(first_day[:4]))
    models = [predictor.Elo().fit(history) for _ in range(2)]
    pd.testing.assert_frame_equal(models[0].predict(unlabelled), models[1].predict(labelled))
    pd.testing.assert_frame_equal(
        models[0].update(unlabelled).ratings(), models[1].update(labelled).ratings()
    )
