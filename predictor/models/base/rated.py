"""Ratings of any model that has them, including a user's own."""

import inspect
from typing import Any

import pandas as pd

from predictor.models.base.model import AsOf


def compute_ratings(model: Any, as_of: AsOf, **options: object) -> pd.DataFrame:
    """Return `model.ratings(**options)`, passing `as_of` if the method accepts it.

    The parameter is optional in the protocol for users' models.
    """
    parameters = inspect.signature(model.ratings).parameters
    if "as_of" in parameters or any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()
    ):
        options["as_of"] = as_of
    return model.ratings(**options)
