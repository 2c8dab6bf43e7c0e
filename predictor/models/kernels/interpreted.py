"""Running a kernel as plain Python, for `NUMBA_DISABLE_JIT=1`."""

from collections.abc import Callable
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np


def call_interpreted(function: Callable[..., object], *arguments: object) -> object:
    """Call a kernel's Python function with the semantics that it has when compiled.

    Args:
        function: The undecorated kernel.
        *arguments: Its arguments. Structured arrays are passed as views whose fields are attributes.

    Returns:
        The result of `function`.
    """
    with np.errstate(all="ignore"):  # Compiled arithmetic overflows or yields NaN without a warning.
        return function(*map(_expose_fields, arguments))


def _expose_fields(value: Any) -> object:
    if isinstance(value, tuple):
        items = map(_expose_fields, value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return np.asarray(value).view(_make_attribute_dtype(value.dtype))[()]
    return value


@cache
def _make_attribute_dtype(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    """Return `dtype` with a property per field. In `np.record`, methods hide fields such as `mean`."""
    properties = {name: _make_field_property(name) for name in dtype.names or ()}
    return np.dtype((type("AttributeRecord", (np.void,), properties), dtype))


def _make_field_property(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))
