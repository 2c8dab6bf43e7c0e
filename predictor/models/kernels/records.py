"""Record types: a class declares the fields once, for NumPy, for mypy and for saved models.

    class Player(Record):
        rating: float
        matches: Int32
        shares: Annotated[FloatArray, "f8", 3]
        form: float = 1.0
        renamed_fields: ClassVar = {"games": "matches"}

Such a class is never instantiated. `Player.create_array(n)` is a structured array, whose items a kernel
reads by field name. A field added after a release needs a default, which is its value in older saved models.
"""

from collections import ChainMap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Self, TypeVar, get_type_hints, overload

import numpy as np
from numpy.typing import NDArray

Int8 = Annotated[int, "i1"]
Int32 = Annotated[int, "i4"]
UInt32 = Annotated[int, "u4"]


class Record:
    """A structured dtype. Fields are `float`, `int`, `bool`, or `Annotated` with a NumPy type and a shape."""

    dtype: ClassVar[np.dtype[np.void]]
    defaults: ClassVar[dict[str, float]]
    renamed_fields: ClassVar[Mapping[str, str]] = {}
    """The current name of each field that a release saved under another. A former name is never reused."""

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        names = [name for name in hints if name not in Record.__annotations__]
        layout = [(name, *getattr(hints[name], "__metadata__", [hints[name]])) for name in names]
        cls.dtype = np.dtype(layout, align=True)
        cls.defaults = {name: getattr(cls, name) for name in names if hasattr(cls, name)}
        cls.renamed_fields = dict(ChainMap(*(vars(base).get("renamed_fields", {}) for base in cls.__mro__)))

    @classmethod
    def create_array(cls, size: int) -> "Records[Self]":
        """Return `size` records, with each field at its default or else at 0."""
        records: Any = np.zeros(size, cls.dtype)
        for name, default in cls.defaults.items():
            if default:
                records[name] = default
        return records

    @classmethod
    def migrate_array(cls, saved: NDArray[np.void]) -> "Records[Self]":
        """Copy the `saved` records, by field name, into the current layout.

        Raises:
            ValueError: `saved` has an unknown field, or lacks one that has no default.
        """
        saved_names = {cls.renamed_fields.get(name, name): name for name in saved.dtype.names or ()}
        if saved.ndim != 1 or saved_names.keys() | cls.defaults != set(cls.dtype.names or ()):
            raise ValueError(f"its {cls.__name__} records have the wrong fields or shape")
        records = cls.create_array(len(saved))
        for name, saved_name in saved_names.items():
            records[name] = saved[saved_name]
        return records


R_co = TypeVar("R_co", bound=Record, covariant=True)


class Records(np.ndarray[Any, np.dtype[np.void]], Generic[R_co]):
    """The static type of a record array. An integer selects a record, and a field name selects a column."""

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __getitem__(self, key: int | np.integer) -> R_co: ...
        @overload
        def __getitem__(self, key: str) -> NDArray[Any]: ...
        @overload
        def __getitem__(self, key: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Self: ...
        def __getitem__(self, key: object) -> object: ...


class ParameterRecord:
    """The static type of the parameter record: a model's hyperparameters and constants, as named floats."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> float: ...


class Team(Record):
    """The per-team state of every match model. `day`, `season` and `league` are those of its last match."""

    rating: float
    matches: Int32
    day: Int32
    season: Int32
    league: Int32
    link: Int32
    """The union-find parent: a team of the same connected component with a lower index, or else itself."""
    cup_only: Int8 = 0
    """Whether it has played only in cups. `league` is then its first cup; no cup changes another team's."""


class League(Record):
    """The per-league state of every match model."""

    depth: float
    """The number of divisions above it."""
    matches: int
    first_season: Int32
    season: Int32
    previous_season: Int32
    cup: Int8 = 0
    """Whether it is a cup, whose teams belong to other leagues."""


class Entrant(Record):
    """The per-entrant state of every contest model. `day` and `link` are as in `Team`."""

    rating: float
    variance: float
    matches: Int32
    day: Int32
    link: Int32
