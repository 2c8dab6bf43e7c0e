"""Odds formats and the overround (the bookmaker's margin). The functions accept scalars or arrays."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from leagues.arrays import FloatArray, StringArray
from leagues.errors import OddsError, require_choice

FORMATS = ("decimal", "american", "fractional")
OVERROUND_METHODS = ("power", "multiplicative", "additive", "shin", "odds-ratio")
EVENS = ("evens", "even", "evs", "ev")
_MAX_ODDS = 1e18
_FORMAT_RULES = {
    "decimal": "they are above 1, such as 2.5",
    "american": "they are +100 or more, or -100 or less",
    "fractional": "they are written like 5/2",
}


def _convert_american(odds: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return np.select([odds >= 100, odds <= -100], [1 + odds / 100, 1 - 100 / odds], np.nan)


def _parse_fraction(text: str) -> float:
    profit, slash, stake = text.partition("/")
    return math.nan if "-" in text else 1 + (float(profit) / float(stake) if slash else int(text))


def parse_price(price: object, form: str) -> float:
    """Parse one price.

    Args:
        price: A number or a text, such as 2.5, "+150", "3/2" or "evens".
        form: The odds format: "decimal", "american" or "fractional".

    Returns:
        The decimal odds.

    Raises:
        OddsError: `price` is not valid in that format.
    """
    text = str(price).strip().lower().replace("−", "-")
    try:
        if form == "decimal":
            decimal = float(text)
        elif text in EVENS:
            decimal = 2.0
        elif form == "american":
            decimal = float(_convert_american(np.array(float(text))))
        else:
            decimal = _parse_fraction(text)
    except (ValueError, ZeroDivisionError, OverflowError):
        decimal = math.nan
    if not 1 < decimal < _MAX_ODDS:
        raise OddsError(f"{str(price)!r} cannot be {form} odds: {_FORMAT_RULES[form]}")
    return decimal


def to_decimal(odds: ArrayLike, form: str = "decimal") -> FloatArray:
    """Convert odds to the decimal format.

    Args:
        odds: Numbers or texts, of any shape.
        form: Their format: "decimal", "american" or "fractional".

    Returns:
        Decimal odds of the same shape.

    Raises:
        OddsError: A value is not valid in that format.
    """
    require_choice("odds format", form, FORMATS)
    values = np.asarray(odds)
    if values.dtype.kind in "iuf" and form != "fractional":
        decimal = _convert_american(values.astype(float)) if form == "american" else values.astype(float)
        if ((decimal > 1) & (decimal < _MAX_ODDS)).all():
            return decimal[()]
    parsed = [parse_price(value, form) for value in values.ravel().tolist()]
    return np.array(parsed, dtype=float).reshape(values.shape)[()]


@overload
def fair_odds(probabilities: ArrayLike, form: Literal["decimal", "american"] = ...) -> FloatArray: ...
@overload
def fair_odds(probabilities: ArrayLike, form: str) -> FloatArray | StringArray: ...
def fair_odds(probabilities: ArrayLike, form: str = "decimal") -> FloatArray | StringArray:
    """Compute the odds at which a bet has an expected profit of 0.

    Args:
        probabilities: Win probabilities, of any shape.
        form: The format of the result: "decimal", "american" or "fractional".

    Returns:
        Odds of the same shape. A probability of 0 gives NaN, or "" in the fractional format.

    Raises:
        OddsError: A probability is outside [0, 1].
    """
    require_choice("odds format", form, FORMATS)
    p = np.asarray(probabilities, dtype=float)
    is_invalid = (p < 0) | (p > 1 + 1e-9)
    if is_invalid.any():
        raise OddsError(f"`probabilities` must be between 0 and 1, not {p[is_invalid][0]}.")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        decimal = np.where(p == 0, np.nan, 1 / p)
        if form == "decimal":
            return decimal[()]
        profit = decimal - 1
        if form == "american":
            return np.select([profit >= 1, profit > 0], [100 * profit, -100 / profit], np.nan)[()]
    fractions = [_format_fraction(value) for value in profit.ravel().tolist()]
    return np.array(fractions, dtype=object).reshape(p.shape)[()]


def _format_fraction(profit: float) -> str:
    """Format the `profit` per unit staked as the simplest fraction within 0.5%, as a bookmaker would."""
    if not 1 / _MAX_ODDS < profit < _MAX_ODDS:
        return ""
    ratio = max(profit, 1 / profit)
    fraction = Fraction(ratio).limit_denominator(100)
    if not math.isclose(fraction, ratio, rel_tol=1e-9):
        denominator = next(n for n in range(1, 101) if abs(round(ratio * n) / n / ratio - 1) <= 0.005)
        fraction = Fraction(round(ratio * denominator), denominator)
    if profit < 1:
        fraction = 1 / fraction
    return f"{fraction.numerator}/{fraction.denominator}"


def remove_margin(odds: ArrayLike, method: str = "power") -> FloatArray:
    """Remove the overround (vig) from the odds of a market.

    See Clarke, Kovalchik and Ingram (2017), "Adjusting bookmaker's odds to allow for overround".

    Args:
        odds: Decimal odds, with the outcomes of one market on the last axis.
        method: "power", "multiplicative", "additive", "shin" or "odds-ratio".

    Returns:
        Probabilities of the same shape, which sum to 1 over the last axis.

    Raises:
        OddsError: The odds are invalid, or `method` gives a probability outside (0, 1).
    """
    implied = 1 / np.atleast_1d(to_decimal(odds))
    if method == "shin":
        scaled = implied**2 / implied.sum(axis=-1, keepdims=True)
        return _solve_booksum(lambda t: _compute_shin_probabilities(scaled, -np.expm1(-t)), 1.0, method)
    return _scale_to_booksum(implied, 1.0, method)


def add_margin(probabilities: ArrayLike, margin: float, method: str = "power") -> FloatArray:
    """Add an overround to the probabilities of a market. This inverts `remove_margin`.

    Args:
        probabilities: Probabilities that sum to 1 over the last axis.
        margin: The overround, such as 0.05.
        method: A method of `remove_margin`.

    Returns:
        Decimal odds whose implied probabilities sum to 1 + `margin`.

    Raises:
        OddsError: The probabilities are invalid, or `margin` is outside [0, 1).
    """
    p = np.atleast_1d(np.asarray(probabilities, dtype=float))
    if not ((p > 0) & (p < 1)).all() or not np.allclose(p.sum(axis=-1), 1, atol=1e-6):
        raise OddsError(
            f"To add an overround, `probabilities` must be between 0 and 1 and sum to 1, not {p}."
        )
    if not 0 <= margin < 1:
        raise OddsError(f"The overround `margin` must be at least 0 and below 1, such as 0.05, not {margin}.")
    if method == "shin":
        return 1 / _solve_booksum(lambda t: _compute_shin_implied(p, -np.expm1(-t)), 1 + margin, method)
    return 1 / _scale_to_booksum(p, 1 + margin, method)


def _scale_to_booksum(p: FloatArray, booksum: float, method: str) -> FloatArray:
    require_choice("margin method", method, OVERROUND_METHODS)
    log_p = np.log(p)
    transforms: dict[str, Callable[[FloatArray], FloatArray]] = {
        "multiplicative": lambda t: p * np.exp(t),
        "additive": lambda t: p + t,
        "power": lambda t: np.exp(log_p * np.exp(t)),
        "odds-ratio": lambda t: p / (p + (1 - p) * np.exp(t)),
    }
    return _solve_booksum(transforms[method], booksum, method)


def _compute_shin_probabilities(scaled: FloatArray, insider_share: FloatArray) -> FloatArray:
    """Return the probabilities of Shin's model, where `scaled` is implied**2 / booksum."""
    return 2 * scaled / (np.sqrt(insider_share**2 + 4 * (1 - insider_share) * scaled) + insider_share)


def _compute_shin_implied(p: FloatArray, insider_share: FloatArray) -> FloatArray:
    """Return the implied probabilities that a bookmaker sets in Shin's model, for true probabilities `p`."""
    root = np.sqrt(insider_share * p + (1 - insider_share) * p**2)
    return root * root.sum(axis=-1, keepdims=True)


def _solve_booksum(transform: Callable[[FloatArray], FloatArray], booksum: float, method: str) -> FloatArray:
    """Return `transform(t)` at the t where each market's outcomes sum to `booksum`, by Newton's method."""
    t: FloatArray = np.zeros(1)
    with np.errstate(all="ignore"):
        p = transform(t)
        if p.shape[-1] < 2:
            raise OddsError(f"A market needs the odds of two or more outcomes, not {p.shape[-1]}.")
        ones = np.ones((p.shape[-1], 1))  # A product sums a short axis several times faster than sum().
        for _ in range(100):
            total = p @ ones
            is_unsolved = abs(total - booksum) > 1e-13
            if not is_unsolved.any():
                break
            derivative = (transform(t + 1e-7) @ ones - total) / 1e-7
            t = t - np.where(is_unsolved, np.clip((total - booksum) / derivative, -1, 1), 0)
            p = transform(t)
    if not ((p > 0) & (p < 1) & (abs(p @ ones - booksum) < 1e-9)).all():
        raise OddsError(f"The {method} method gives no valid probabilities here. Choose another method.")
    return p
