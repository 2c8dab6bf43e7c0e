"""The report's fingerprint covers every input of a backtest."""

import json
import re

import pytest
from samples import simulated
from sklearn.linear_model import LogisticRegression

import backtests
import predictor
from backtests.report.backtest_page import _describe_provenance


@pytest.fixture(scope="module")
def matches():
    return simulated("soccer", seasons=3)


def get_provenance(matches, model=None):
    return _describe_provenance(
        backtests.run(matches, model or predictor.Elo(), season=matches["season"].max()), None
    )


def get_fingerprint(matches, model=None):
    return re.search(r"fingerprint (\w+)", get_provenance(matches, model)["data"])[1]


def test_equal_inputs_have_equal_fingerprints(matches):
    assert get_fingerprint(matches) == get_fingerprint(matches.copy()[matches.columns[::-1]])


def test_the_fingerprint_covers_earlier_seasons(matches):
    recent = matches[matches["season"] > matches["season"].min()]
    assert get_fingerprint(matches) != get_fingerprint(recent)


@pytest.mark.parametrize(("column", "value"), [("home_score", 9), ("odds_home", 7.77), ("neutral", True)])
def test_the_fingerprint_covers_each_column_of_an_unscored_match(matches, column, value):
    changed = matches.copy()
    changed.loc[0, column] = value
    assert get_fingerprint(matches) != get_fingerprint(changed)


def test_the_fingerprint_covers_the_content_of_a_preset_file(matches, write):
    fingerprints = set()
    for k in (10, 20):
        preset = {"format": 1, "model": "elo", "sport": "soccer", "fitted_until": None, "settings": {"k": k}}
        fingerprints.add(get_fingerprint(matches, predictor.Elo(preset=write(json.dumps(preset), "p.json"))))
    assert len(fingerprints) == 2


def test_the_provenance_covers_the_estimator_of_a_classifier(matches):
    weak, strong = (
        get_provenance(matches, predictor.Classifier(LogisticRegression(C=c), members="elo"))
        for c in (0.01, 5)
    )
    assert "LogisticRegression(C=0.01)" in weak["models"]
    assert weak["data"] != strong["data"]


def test_the_fingerprint_of_external_forecasts_covers_their_probabilities(matches):
    forecasts = matches.assign(p_home=0.4, p_draw=0.3, p_away=0.3)
    descriptions = [
        _describe_provenance(backtests.score(x), None)
        for x in (forecasts, forecasts.assign(p_home=0.5, p_draw=0.2))
    ]
    assert descriptions[0]["data"] != descriptions[1]["data"]
