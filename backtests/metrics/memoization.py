"""A single-entry cache."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class SingleEntryCache(Generic[T]):
    """Holds the value for one key. In a large backtest, an array for every model would take gigabytes."""

    def __init__(self) -> None:
        self._entry: tuple[str, T] | None = None

    def get(self, key: str, compute: Callable[[str], T]) -> T:
        """Return `compute(key)`, from the cache if `key` was the last one requested."""
        entry = self._entry
        if entry is None or entry[0] != key:
            entry = self._entry = None  # Free the old value before computing the new one.
            entry = self._entry = key, compute(key)
        return entry[1]
