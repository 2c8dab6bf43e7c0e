"""The provider record: how a publisher's files are detected, parsed and downloaded, and on what terms."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from leagues.download.plans import Downloads
from leagues.download.servers import OddsFeed
from leagues.io.sheet import Batch, Document, Options, Sheet

Part = TypeVar("Part", Sheet, Document)


@dataclass(frozen=True, kw_only=True)
class Provider(Generic[Part]):
    """A publisher of data, or a layout of user files.

    Attributes:
        name: Its value for the `provider` argument.
        credit: The attribution on published pages.
        terms: A summary of its licence.
        allows_odds_redistribution: Its terms let a user publish its odds.
        takes: Its input type: `Sheet` for tables, or `Document` for JSON and text.
        recognises: Returns whether an input has its layout.
        read: Parses such an input.
        titles: The normalized column headers by which its header row is found.
        is_lookup_file: Returns whether a file only holds names for another, and is not read by itself.
        is_declarable_column: Returns whether a user may declare the column with this header as their own,
            because it is none of the publisher's results, odds or statistics.
        downloads: How it is downloaded, or None if it is read only from saved files.
        feed: Its live odds, if it has any.
    """

    name: str
    credit: str = ""
    terms: str = "No terms seen"
    allows_odds_redistribution: bool = False
    takes: type[Part]
    recognises: Callable[[Part, Options], bool]
    read: Callable[[Part, Options], Batch]
    titles: Collection[str] = ()
    is_lookup_file: Callable[[Path], bool] | None = None
    is_declarable_column: Callable[[str], bool] | None = None
    downloads: Downloads | None = None
    feed: OddsFeed | None = None
