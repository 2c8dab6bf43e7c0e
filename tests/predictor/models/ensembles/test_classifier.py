"""What a Classifier reports about its estimator and about missing features."""

import numpy as np
import pytest
from samples import simulated
from sklearn.linear_model import LogisticRegression

import leagues
import predictor


def test_spec_holds_the_whole_estimator_on_one_line():
    class_weight = dict.fromkeys(range(25), 1.0)
    spec = predictor.Classifier(LogisticRegression(class_weight=class_weight)).spec
    assert spec == f"classifier:estimator=LogisticRegression(class_weight={class_weight})"


def test_spec_differs_where_scikit_learn_elides_a_parameter():
    weights = dict.fromkeys(range(50), 1.0)
    estimators = (LogisticRegression(class_weight=weights | {49: last}) for last in (1.0, 2.0))
    assert len({predictor.Classifier(estimator).spec for estimator in estimators}) == 2


def test_an_ensembles_spec_holds_its_classifiers_estimator():
    assert "C=0.5" in predictor.Ensemble(members=[predictor.Classifier(LogisticRegression(C=0.5))]).spec


def test_a_missing_feature_is_imputed_and_the_note_says_so():
    matches = simulated("soccer")
    is_played = leagues.is_played(matches)
    matches["wind"] = np.where(is_played, np.arange(len(matches)) % 2 * 10.0, np.nan)
    matches = leagues.declare(matches, known_before=["wind"])
    model = predictor.Classifier(LogisticRegression(), features=["wind"])
    predictions = predictor.predict(matches, model, as_of=matches["date"][~is_played].min(), stakes=False)
    (note,) = [note for note in predictions.notes if note.startswith("wind")]
    assert "impute its mean" in note
    at_mean = predictions.model.predict(predictions.table.assign(wind=5.0))
    assert predictions.table["p_home"].tolist() == pytest.approx(at_mean["p_home"].tolist(), abs=1e-3)
