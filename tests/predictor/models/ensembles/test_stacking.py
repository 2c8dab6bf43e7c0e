"""Stacked models: the ensemble and the classifier."""

import pytest
from samples import simulated
from sklearn.linear_model import LogisticRegression

import backtests
import predictor


def compute_log_loss(table, model, **options):
    return backtests.run(table, model, **options).scores["log_loss"].iat[0]


def test_the_ensemble_learns_to_weight_the_better_member(demo):
    weights = predictor.Ensemble(members="base-rate+kalman").fit(demo).weights()
    assert weights["kalman"] > 0.8
    assert weights.sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("method", ["logistic", "isotonic"])
def test_recalibration_corrects_an_overconfident_model(demo, method):
    overconfident = predictor.Kalman(sharpness=2.2, priced_sharpness=2.2)
    recalibrated = predictor.Ensemble(members=overconfident, calibration=method)
    assert (
        compute_log_loss(demo, recalibrated, season=2024)
        < compute_log_loss(demo, overconfident, season=2024) - 0.02
    )
    assert backtests.check_contract(recalibrated) is None


def test_a_classifier_walks_forward(demo):
    model = predictor.Classifier(LogisticRegression(), members="elo", refit_growth=0.5)
    assert compute_log_loss(demo, model, season=2024) < compute_log_loss(
        demo, predictor.BaseRate(), season=2024
    )
    assert backtests.check_contract(model, simulated("soccer", seasons=3)) is None
