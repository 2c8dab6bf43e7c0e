"""A logarithmic opinion pool of models, with optional logistic or isotonic recalibration."""

from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from backtests.walk_forward.capabilities import get_model_spec
from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.errors import UserError
from predictor.models.base.settings import SettingValues, declare_choice, declare_number
from predictor.models.base.state import ModelState
from predictor.models.ensembles.stacked import TRAINING_ARRAYS, Combiner, Stacked

_MAX_ITERATIONS = 1_000
_ISOTONIC_PRIOR_SIZE = 200
"""The isotonic map is shrunk toward the identity, which has the weight of this many matches."""


class Ensemble(Stacked):
    """Pools other models' log probabilities, with weights learned from their earlier forecasts."""

    name = "ensemble"
    _default_members = "kalman+elo+glicko2"
    _learning_rates: ClassVar[Mapping[str, str]] = {"members": "lead"}

    calibration: str | None = declare_choice("Recalibration of the pool", "none", "logistic", "isotonic")
    lead: float | None = declare_number(
        0.9, "The prior weight moved from equal shares to the first member", 0, 1, (0, 1)
    )
    deviation: float | None = declare_number(
        0.2, "The prior standard deviation of each weight", 1e-3, 100, (0.02, 1)
    )

    def weights(self) -> pd.Series:
        """Return each member's weight in the pool, fitted on all the matches learned."""
        if self.memory is None:
            return pd.Series(dtype=float, name="weight")
        weights = _fit_weights(self.memory.settings, *(self.memory.arrays[name] for name in TRAINING_ARRAYS))
        specs = list(map(get_model_spec, self.memory.members))
        return pd.Series(weights[: len(specs)], specs, name="weight")

    def _build_features(self, forecasts: list[pd.DataFrame], matches: pd.DataFrame) -> FloatArray:
        return np.stack([table[PROBABILITY_COLUMNS].to_numpy(dtype=float) for table in forecasts], axis=1)

    def _fit_combiner(
        self, state: ModelState, features: FloatArray, has_home_advantage: BoolArray, outcomes: IntArray
    ) -> Combiner:
        weights = _fit_weights(state.settings, features, has_home_advantage, outcomes)

        def pool(features: FloatArray, has_home_advantage: BoolArray) -> FloatArray:
            return _compute_softmax(*_build_design(features, has_home_advantage, len(weights)), weights).T

        if state.settings["calibration"] != "isotonic" or not len(outcomes):
            return pool
        recalibrate = _fit_isotonic(pool(features, has_home_advantage), outcomes)
        return lambda features, has_home_advantage: recalibrate(pool(features, has_home_advantage))


def _build_design(
    features: FloatArray, has_home_advantage: BoolArray, term_count: int
) -> tuple[FloatArray, BoolArray]:
    """Return the design array of the conditional logit, and its support.

    The design has shape (terms, 3, matches): the members' log probabilities and then, if `term_count`
    allows, a home and a draw intercept. The support, of shape (3, matches), marks the outcomes to which
    some member gives a positive probability.
    """
    probabilities = np.ascontiguousarray(features.transpose(1, 2, 0))
    intercepts = [np.outer([0.5, 0, -0.5], has_home_advantage), np.outer([0, 1, 0], np.ones(len(features)))]
    terms = [*np.log(np.maximum(probabilities, 1e-6)), *intercepts]
    return np.array(terms[:term_count]), probabilities.max(axis=0) > 0


def _compute_softmax(design: FloatArray, support: BoolArray, weights: FloatArray) -> FloatArray:
    logits = (weights[:, None, None] * design).sum(axis=0)
    unnormalized = np.exp(logits - logits.max(axis=0)) * support + 1e-300 * support
    return unnormalized / unnormalized.sum(axis=0)


def _fit_weights(
    settings: SettingValues, features: FloatArray, has_home_advantage: BoolArray, outcomes: IntArray
) -> FloatArray:
    """Return the MAP weights of a conditional logit with a normal prior, by damped Newton steps.

    No library model has this form.
    """
    member_count = features.shape[1]
    prior_mean = np.full(member_count, (1 - settings["lead"]) / member_count)
    prior_mean[0] += settings["lead"]
    if settings["calibration"] == "logistic":  # Add the home and draw intercepts.
        prior_mean = np.append(prior_mean, [0.0, 0.0])
    precision = np.eye(len(prior_mean)) / settings["deviation"] ** 2
    if settings["calibration"] == "none":  # A stiff penalty constrains the weights to sum to 1.
        precision += 1e7
    design, support = _build_design(features, has_home_advantage, len(prior_mean))
    is_usable = support[outcomes, np.arange(len(outcomes))]
    design, support = design[:, :, is_usable], support[:, is_usable]
    observed = design[:, outcomes[is_usable], np.arange(is_usable.sum())].sum(axis=1)
    flat_design = design.reshape(len(prior_mean), -1)
    weights = prior_mean
    for _ in range(_MAX_ITERATIONS):
        weighted = design * _compute_softmax(design, support, weights)
        expected = weighted.sum(axis=1)
        information = weighted.reshape(len(weights), -1) @ flat_design.T - expected @ expected.T + precision
        gradient = observed - expected.sum(axis=1) - precision @ (weights - prior_mean)
        step = np.linalg.solve(information, gradient)
        weights = weights + step / max(1, 2 * abs(step).max())
        if abs(step).max() < 1e-3:
            return weights
    raise UserError(
        f"ensemble: the weights do not converge with deviation={settings['deviation']:g}."
        " Lower it, or drop a member."
    )


def _fit_isotonic(probabilities: FloatArray, outcomes: IntArray) -> Callable[[FloatArray], FloatArray]:
    """Fit a one-against-rest isotonic regression for each outcome, and return the recalibration map."""
    from sklearn.isotonic import IsotonicRegression

    regressions = [
        IsotonicRegression(out_of_bounds="clip").fit(probabilities[:, k], 1.0 * (outcomes == k))
        for k in range(3)
    ]
    weight = len(outcomes) / (len(outcomes) + _ISOTONIC_PRIOR_SIZE)

    def recalibrate(raw: FloatArray) -> FloatArray:
        mapped = np.column_stack([regressions[k].predict(raw[:, k]) for k in range(3)])
        shrunk = np.where(raw > 0, weight * mapped + (1 - weight) * raw, 0.0)
        return shrunk / shrunk.sum(axis=1, keepdims=True)

    return recalibrate
