"""Online spike-and-slab regression, for inputs of any scale.

Most columns that anyone tries have no effect. So each coefficient has a prior that is either 0 or normal,
and its estimate is the variational posterior mean: the slab's mean times the inclusion probability
(Carbonetto and Stephens, 2012). A noise column then costs almost nothing, and a real one counts in full.
"""

import math
from typing import ClassVar, NamedTuple

from leagues.arrays import FloatArray
from predictor.models.kalman.filter import LikelihoodTerms
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.records import Record, Records

_PRIOR_EXCLUSION_ODDS = 19.0
_SLAB_STD = 0.25
"""The prior standard deviation of an included input's effect at its typical size, in units of strength."""
_FORGETTING_FACTOR = 1 - 1e-4
"""Per match, so that a coefficient can change over time."""
_MAX_RELATIVE_SIZE = 3.0
"""An input beyond this many typical sizes may be an input error, and is winsorised."""


class Coefficient(Record):
    """One input's estimated `weight`, and its exponentially weighted sums."""

    weight: float
    gradient: float
    """The gradient of the log likelihood of all matches so far, where every weight is 0."""
    sum_squares: float
    sum_fourth_powers: float
    """Divided by `sum_squares`, it is the squared typical size, which ignores an indicator's zeros."""
    renamed_fields: ClassVar = {"slope": "gradient", "squares": "sum_squares", "fourths": "sum_fourth_powers"}


class Regression(NamedTuple):
    coefficients: Records[Coefficient]
    information: FloatArray
    """The information matrix of that log likelihood, with shape (input, input)."""
    inputs: FloatArray
    """Workspace for the inputs of the current match."""


@jit_inline
def set_input(regression: Regression, index: int, value: float) -> float:
    """Store one input, winsorised and with NaN as 0. Return its effect: the input times its weight."""
    coefficient = regression.coefficients[index]
    if math.isnan(value):
        value = 0.0
    elif coefficient.sum_fourth_powers > 0:
        limit = _MAX_RELATIVE_SIZE * math.sqrt(coefficient.sum_fourth_powers / coefficient.sum_squares)
        value = min(max(value, -limit), limit)
    regression.inputs[index] = value
    return coefficient.weight * value


@jit_function
def update_regression(regression: Regression, terms: LikelihoodTerms) -> None:
    """Add one observation of the weighted sum of the inputs, and run one sweep of coordinate ascent.

    `terms` must be evaluated where that sum is 0.
    """
    coefficients, information, inputs = regression
    for row, coefficient in enumerate(coefficients):
        coefficient.gradient = _FORGETTING_FACTOR * coefficient.gradient + terms.gradient * inputs[row]
        coefficient.sum_squares = _FORGETTING_FACTOR * coefficient.sum_squares + inputs[row] ** 2
        coefficient.sum_fourth_powers = _FORGETTING_FACTOR * coefficient.sum_fourth_powers + inputs[row] ** 4
        for column in range(len(inputs)):
            information[row, column] *= _FORGETTING_FACTOR
            information[row, column] += terms.information * inputs[row] * inputs[column]
    for row, coefficient in enumerate(coefficients):
        if not coefficient.sum_fourth_powers > 0:
            continue
        gradient = coefficient.gradient
        for column in range(len(inputs)):
            if column != row:
                gradient -= information[row, column] * coefficients[column].weight
        prior_precision = coefficient.sum_fourth_powers / coefficient.sum_squares / _SLAB_STD**2
        precision = prior_precision + information[row, row]
        # The Bayes factor of the spike against the slab.
        bayes_factor = math.sqrt(precision / prior_precision) * math.exp(-(gradient**2) / precision / 2)
        coefficient.weight = gradient / precision / (1 + _PRIOR_EXCLUSION_ODDS * bayes_factor)
