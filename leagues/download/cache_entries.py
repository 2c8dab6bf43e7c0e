"""A cached response and its metadata."""

import datetime as dt
from typing import NamedTuple

from leagues.io.sheet import Batch
from leagues.read_log import ReadLog
from leagues.text import format_count


class CacheMetadata(NamedTuple):
    """What is stored beside a response body.

    Attributes:
        fetched_at: The time of the last successful request. A file's mtime would not survive copying.
        validators: The headers of a conditional request: `If-None-Match` and `If-Modified-Since`.
        is_delimited: The response had a Content-Length or was chunked, so truncation was detectable.
    """

    fetched_at: dt.datetime
    validators: dict[str, str]
    is_delimited: bool

    @property
    def age(self) -> dt.timedelta:
        """The absolute time since the request, so that a wrong clock cannot keep an entry fresh."""
        return abs(dt.datetime.now(dt.UTC) - self.fetched_at)

    def format_age(self) -> str:
        """Return the time of the request and the age, as in "2025-01-15 08:00, 3 days old"."""
        hours = format_count(round(self.age.total_seconds() / 3600), "hour")
        age = f"{self.age.days} days" if self.age.days >= 2 else hours
        return f"{self.fetched_at.astimezone():%Y-%m-%d %H:%M}, {age} old"


class CacheEntry(NamedTuple):
    """A response `body`, the `batch` parsed from it, the parser's `notes`, and its `metadata`."""

    body: bytes
    batch: Batch
    notes: ReadLog
    metadata: CacheMetadata
