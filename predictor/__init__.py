"""Forecasts and prices."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from predictor.api import *  # noqa: F403
    from predictor.models import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # pandas and numba take a second to import, which the command's help should not wait for.
    if name == "__all__" or (not name.startswith("_") and not find_spec(f"predictor.{name}")):
        return getattr(import_module("predictor.api"), name)
    if name == "lab":
        return import_module("predictor.lab")
    raise AttributeError(f"module 'predictor' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
