"""How a provider's server is accessed: rate limits, fallback URLs, API keys and live odds feeds."""

import os
from collections.abc import Callable, Collection
from typing import NamedTuple

from leagues.errors import DownloadError


class ApiKey(NamedTuple):
    """How a server authenticates the user.

    Attributes:
        variable: The environment variable that holds the key.
        parameter: The name of the HTTP header or query parameter that carries the key.
        in_header: Whether `parameter` is a header.
        signup_url: Where a user obtains a key.
        create_error: Maps the status and body of a failed response to an error.
    """

    variable: str
    parameter: str
    in_header: bool
    signup_url: str
    create_error: Callable[[int, bytes], DownloadError]

    def read(self) -> str:
        """Return the key from the environment, without surrounding whitespace or quotes, or "" if unset."""
        return os.environ.get(self.variable, "").strip().strip("'\"")


class Server(NamedTuple):
    """The access rules of one host.

    Attributes:
        min_interval_seconds: The minimum time between two requests.
        requests_per_minute: The limit over a sliding window of 60 seconds, if any.
        api_key: The key that the host requires, if any.
        fallback_prefixes: Pairs of a URL prefix and a replacement that gives another URL of the same file.
        serves_error_pages: It may answer for a missing file with HTML, which then indicates no outage.
    """

    min_interval_seconds: float = 0.1
    requests_per_minute: int | None = None
    api_key: ApiKey | None = None
    fallback_prefixes: tuple[tuple[str, str], ...] = ()
    serves_error_pages: bool = False

    def list_urls(self, url: str) -> list[str]:
        """Return `url`, then the fallback URLs of the same file."""
        prefixes = [(old, new) for old, new in self.fallback_prefixes if url.startswith(old)]
        return [url, *(new + url.removeprefix(old) for old, new in prefixes)]


class OddsFeed(NamedTuple):
    """A metered API with the current odds of upcoming matches, which supplement another provider's results.

    Attributes:
        leagues: The names of the leagues that it covers.
        build_url: Maps a league name to the URL of its odds, without the key.
        api_key: The user's key.
        credits_header: The response header that counts the remaining credits.
    """

    leagues: Collection[str]
    build_url: Callable[[str], str]
    api_key: ApiKey
    credits_header: str
