"""A match table together with its odds in long format and its metadata."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from leagues.markets.offers import extract_odds
from leagues.schema.metadata import TableMetadata, get_metadata


@dataclass(frozen=True, eq=False)
class MatchData:
    """An immutable view of a match table, which reshapes its wide odds columns at most once.

    Attributes:
        matches: The match table, with one row per match. Do not modify it, or `odds` becomes outdated.
    """

    matches: pd.DataFrame

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Self:
        """Wrap a match table. Later changes to `table` do not affect the result."""
        return cls(table.copy(deep=False))

    @property
    def metadata(self) -> TableMetadata:
        """The table's column declarations, providers, aliases and download records."""
        return get_metadata(self.matches)

    @cached_property
    def odds(self) -> pd.DataFrame:
        """The long table of `extract_odds`, in which `match` is a row position in `matches`."""
        return extract_odds(self.matches)
