"""Conversion between odds formats, probabilities and Elo rating differences."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from leagues import odds
from leagues.arrays import FloatArray
from leagues.diagnostics import Argument
from leagues.errors import OddsError, require_choice
from leagues.io import cells

_INPUT_FORMATS = (*odds.FORMATS, "probability", "gap")
_ELO_PER_LOGIT = 400 / math.log(10)
_DECIMAL_OR_AMERICAN = "unsigned number of 100 or more"


def detect_odds_format(values: Sequence[object]) -> str:
    """Infer the format of `values` from their spelling.

    A rating difference resembles odds, so it is never inferred.

    Raises:
        OddsError: The format is ambiguous.
    """
    formats = {_classify_value(str(value).strip().lower()) for value in values}
    if _DECIMAL_OR_AMERICAN in formats and len(formats) > 1:
        formats = formats - {_DECIMAL_OR_AMERICAN} | {"american" if "american" in formats else "decimal"}
    if len(formats) > 1 or _DECIMAL_OR_AMERICAN in formats:
        raise OddsError(
            f"The format of {', '.join(map(str, values[:4]))} is ambiguous. Set ",
            Argument("from", python_text="`form`"),
            f" to {', '.join(_INPUT_FORMATS[:-1])} or gap.",
        )
    return formats.pop()


def _classify_value(text: str) -> str:
    if "/" in text or text in odds.EVENS:
        return "fractional"
    if text.startswith(("+", "-", "−")):
        return "american"
    value = cells.parse_number_or_nan(text)
    if "%" in text or value < 1:
        return "probability"
    return _DECIMAL_OR_AMERICAN if value >= 100 else "decimal"


def _parse_number(text: str) -> float:
    return cells.parse_number_or_nan(text.replace("%", "")) / (100 if "%" in text else 1)


def _to_probabilities(values: NDArray[np.generic], form: str) -> FloatArray:
    is_text = values.dtype.kind not in "iuf"
    if form == "decimal" and is_text:
        values = np.char.replace(values.astype(str), ",", ".")
    if form in odds.FORMATS:
        return 1 / odds.to_decimal(values, form)
    numbers = np.array([_parse_number(str(value)) for value in values]) if is_text else values.astype(float)
    p = 1 / (1 + np.exp(-numbers.clip(-1e4, 1e4) / _ELO_PER_LOGIT)) if form == "gap" else numbers
    is_valid = (p > 1e-15) & (p < 1)
    if not is_valid.all():
        meaning = (
            "a rating gap" if form == "gap" else "a probability, which is between 0 and 1 or has a % sign"
        )
        raise OddsError(f"{str(values[is_valid.argmin()])!r} cannot be {meaning}.")
    return p


def convert(
    values: ArrayLike,
    form: str | None = None,
    *,
    remove_margin: str | None = None,
    add_margin: float | None = None,
    method: str = "power",
) -> pd.DataFrame:
    """Convert odds, probabilities or Elo rating differences to every other format.

    Args:
        values: Numbers or texts. With `remove_margin` or `add_margin`, they are the outcomes of one market.
        form: "decimal", "american", "fractional", "probability" or "gap". By default it is inferred.
        remove_margin: The method by which to remove the overround.
        add_margin: The overround to add, such as 0.05.
        method: The method by which `add_margin` is distributed over the outcomes.

    Returns:
        One row per value, with its probability, its odds in each format and its `rating_gap`.

    Raises:
        OddsError: `values` is empty or invalid, or its format is ambiguous.
    """
    values = np.ravel(values)
    if not len(values):
        raise OddsError("Give at least one value, such as 2.5, +150 or 3/2.")
    form = form or detect_odds_format(values.tolist())
    require_choice("form", form, _INPUT_FORMATS)
    p = _to_probabilities(values, form)
    if remove_margin:
        p = odds.remove_margin(1 / p, remove_margin)
    if add_margin is not None:
        market = np.append(p, 1 - p) if len(p) == 1 else p
        p = 1 / odds.add_margin(market, add_margin, method)[: len(p)]
    columns = {name: odds.fair_odds(p, name) for name in odds.FORMATS}
    return pd.DataFrame({"probability": p, **columns, "rating_gap": _ELO_PER_LOGIT * np.log(p / (1 - p))})
