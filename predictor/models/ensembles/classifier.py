"""A scikit-learn classifier as a meta-learner, refitted walk-forward on pre-match ratings."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.schema.declarations import UserColumns, find_columns, require_known_before
from predictor.models.base.settings import SettingError, SettingValues, declare_names
from predictor.models.base.state import ModelState
from predictor.models.ensembles.stacked import Combiner, Stacked

_PAIRED_COLUMNS = (
    ("home_rating", "away_rating"),
    ("home_deviation", "away_deviation"),
    ("expected_home", "expected_away"),
)


class _EstimatorDescription:
    """An estimator's repr on one line, with a hash if scikit-learn has elided part of a long parameter."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def __repr__(self) -> str:
        import joblib
        from sklearn.base import BaseEstimator

        estimator = self._estimator
        is_sklearn = type(estimator).__repr__ is BaseEstimator.__repr__
        text = estimator.__repr__(N_CHAR_MAX=sys.maxsize) if is_sklearn else repr(estimator)
        text = " ".join(text.split())
        return f"{text}#{joblib.hash(estimator)}" if "..." in text else text


class Classifier(Stacked):
    """Trains `estimator` on the members' earlier pre-match ratings, deviations and probabilities.

    The user-defined `features` are added. All are standardised, with mean imputation. The first member's
    forecast is used until there are 100 results.
    """

    name = "classifier"
    _default_members = "elo+glicko2"

    features: str | Sequence[str] | None = declare_names("User-defined columns that are known before a match")

    def __init__(self, estimator: object, **settings: object) -> None:
        """Wrap the scikit-learn classifier `estimator`. The `settings` are listed in the class's help."""
        self.estimator = _validate_estimator(estimator)
        super().__init__(**settings)  # type: ignore[arg-type]

    def with_settings(self, **settings: object) -> Self:
        """Return an unfitted clone with `settings` changed, which may include `estimator`."""
        estimator = _validate_estimator(settings.pop("estimator", self.estimator))
        clone = super().with_settings(**settings)
        clone.estimator = estimator
        return clone

    def _get_arguments(self) -> SettingValues:
        return {"estimator": _EstimatorDescription(self.estimator)} | super()._get_arguments()

    def own_columns(self) -> UserColumns:
        columns = super().own_columns()
        return columns._replace(known_before=(*columns.known_before, *self.settings()["features"]))

    def _build_features(self, forecasts: list[pd.DataFrame], matches: pd.DataFrame) -> FloatArray:
        features = self.settings()["features"]
        if self.memory is None and "home_score" in matches:
            require_known_before(matches, features)
        blocks = [table[PROBABILITY_COLUMNS].to_numpy(dtype=float) for table in forecasts]
        for table in forecasts:
            for home, away in _PAIRED_COLUMNS:
                if home in table:
                    blocks.append(np.column_stack([table[home], np.zeros(len(table)), table[away]]))
        return np.stack([*blocks, *(_build_user_feature(name, matches) for name in features)], axis=1)

    def _fit_combiner(
        self, state: ModelState, features: FloatArray, has_home_advantage: BoolArray, outcomes: IntArray
    ) -> Combiner | None:
        from sklearn.base import clone
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        if not {0, 2} <= set(outcomes):
            return None
        pipeline = make_pipeline(
            SimpleImputer(keep_empty_features=True), StandardScaler(), clone(self.estimator)
        )
        parameters = pipeline.get_params().items()
        pipeline.set_params(
            **{name: 0 for name, x in parameters if name.endswith("random_state") and x is None}
        )
        pipeline.fit(_flatten_features(features, has_home_advantage), outcomes)

        def predict(features: FloatArray, has_home_advantage: BoolArray) -> FloatArray:
            probabilities = np.zeros((len(features), 3))
            probabilities[:, pipeline.classes_] = pipeline.predict_proba(
                _flatten_features(features, has_home_advantage)
            )
            # The first member's forecast is one pseudo-observation, so an unseen outcome stays possible.
            counts = len(outcomes) * probabilities / probabilities.sum(axis=1, keepdims=True)
            return (counts + features[:, 0]) / (len(outcomes) + 1)

        return predict


def _validate_estimator(estimator: object) -> object:
    if isinstance(estimator, type) or not hasattr(estimator, "predict_proba"):
        raise SettingError(
            f"classifier: pass a scikit-learn classifier that has predict_proba, not {estimator!r}."
        )
    return estimator


def _build_user_feature(name: str, matches: pd.DataFrame) -> FloatArray:
    """Return shape (matches, 3). A home/away pair fills the outer slots, and a single column the middle."""
    columns = find_columns(name, matches)
    feature = np.zeros((len(matches), 3))
    if not columns:
        return feature + np.nan
    slots = [0, 2] if len(columns) == 2 else [1]
    feature[:, slots] = matches[columns].to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(feature), feature, np.nan)


def _flatten_features(features: FloatArray, has_home_advantage: BoolArray) -> FloatArray:
    """Return the design matrix: the antisymmetric parts, the symmetric parts and the home indicator."""
    home, draw, away = features.transpose(2, 0, 1)
    return np.column_stack([home - away, home + away - draw, has_home_advantage])
