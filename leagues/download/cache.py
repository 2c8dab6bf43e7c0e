"""The read-through download cache. A response replaces an entry only after it is parsed and validated."""

import datetime as dt
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from leagues.diagnostics import Argument, Diagnostic
from leagues.download.authentication import AuthenticatedClient
from leagues.download.cache_entries import CacheEntry, CacheMetadata
from leagues.download.client import Client
from leagues.download.completeness import describe_season_loss
from leagues.download.plans import BatchValidator, LossDetector
from leagues.download.servers import Server
from leagues.download.storage import get_cache_path, get_sidecar_path, load_response, store_response
from leagues.errors import (
    DataError,
    DownloadError,
    InvalidResponseError,
    NoKnownTeamsError,
    NotFoundError,
    UserError,
)
from leagues.io.sheet import Batch, Options
from leagues.merging.matches import build_match_table
from leagues.read_log import ReadLog, logger


class Cache:
    """Fetches providers' files, and falls back on the cached entry when a request fails.

    Args:
        read_content: Parses a URL's body into batches.
        servers: The access rules of the hosts that have their own.
        notes: Receives the repairs made while parsing.
        offline: Make no requests.
        refresh: Download every file unconditionally, and accept responses that lack cached rows.
    """

    def __init__(
        self,
        read_content: Callable[[str, bytes, Options], list[Batch]],
        servers: Mapping[str, Server],
        notes: ReadLog,
        *,
        offline: bool,
        refresh: bool,
    ) -> None:
        if offline and refresh:
            raise UserError(
                Argument("offline", True),
                " and ",
                Argument("refresh", True),
                " contradict each other. Choose one.",
            )
        self.notes = notes
        self.offline = offline
        self._refresh = refresh
        self._read_content = read_content
        self._servers = servers
        self._default_client = Client(servers)
        self._clients = {
            host: AuthenticatedClient(server.api_key, servers)
            for host, server in servers.items()
            if server.api_key and server.api_key.read()
        }
        self._stale_hits: list[tuple[CacheMetadata, DownloadError]] = []

    def fetch(
        self,
        url: str,
        validate: BatchValidator,
        is_fresh: Callable[[CacheEntry], bool] | None = None,
        describe_loss: LossDetector = describe_season_loss,
    ) -> CacheEntry:
        """Return the file at `url`, or its cached entry if that is fresh or the request fails.

        Args:
            url: The file's primary URL, which is also its cache key.
            validate: Returns why a parsed file is not the expected one, or None.
            is_fresh: Returns whether an entry needs no revalidation. By default every entry needs it.
            describe_loss: Returns what a response lacks of the cached entry, or None.

        Raises:
            DownloadError: There is neither a valid response nor a cached entry.
        """
        entry = None
        if stored := load_response(get_cache_path(url)):
            with suppress(DataError):  # An entry that does not parse is a cache miss.
                entry = self._parse(url, *stored, validate)
        if entry is None:
            entry = self._download_uncached(url, validate, describe_loss)
        elif self._refresh or not (is_fresh and is_fresh(entry)):
            try:
                entry = self._download(url, validate, describe_loss, entry)
            except DownloadError as error:
                self._stale_hits.append((entry.metadata, error))
        self.notes.extend(entry.notes)
        return entry

    def get_host_failure(self, host: str) -> str | None:
        """Return why `host` gets no further requests in this run, or None if it has not failed."""
        failure = self._clients.get(host, self._default_client).host_failures.get(host)
        return failure[1] if failure else None

    def report(self) -> None:
        """Log a warning for each cause of a failed revalidation, with the oldest entry that was used."""
        oldest_last = sorted(self._stale_hits, key=lambda hit: hit[0].age)
        by_cause = {str(error).partition(": ")[2]: (metadata, error) for metadata, error in oldest_last}
        for metadata, error in by_cause.values():
            logger.warning(Diagnostic(f"Using the cached copy of {metadata.format_age()} (", error, ")."))

    def _download_uncached(
        self, url: str, validate: BatchValidator, describe_loss: LossDetector
    ) -> CacheEntry:
        """Download `url` with negative caching, so that an outage does not turn a 404 into a failure."""
        marker = get_sidecar_path(get_cache_path(url), "absent")
        try:
            return self._download(url, validate, describe_loss, None)
        except NotFoundError:
            with suppress(OSError):
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()
            raise
        except DownloadError as error:
            if not isinstance(error, InvalidResponseError) and os.path.exists(marker):  # noqa: PTH110
                raise NotFoundError(f"{error}, and the file was missing at the last request") from None
            raise

    def _download(
        self, url: str, validate: BatchValidator, describe_loss: LossDetector, cached: CacheEntry | None
    ) -> CacheEntry:
        """Store and return the first valid response from `url` or its fallbacks, or raise `url`'s error."""
        if self.offline:
            raise DownloadError(f"{url}: working offline")
        errors: list[DownloadError] = []
        for candidate in self._servers.get(urlsplit(url).netloc, Server()).list_urls(url):
            try:
                # Validators hold only for the URL that issued them.
                entry = self._request(
                    candidate, validate, describe_loss, cached, conditional=candidate == url
                )
            except DownloadError as error:
                # Another host name of the same site can confirm that the file is absent or invalid.
                is_same_site = urlsplit(candidate).path == urlsplit(url).path
                is_definite = is_same_site and isinstance(error, (NotFoundError, InvalidResponseError))
                if not errors or (is_definite and type(errors[-1]) is DownloadError):
                    errors.append(error)
            else:
                _store_entry(url, entry, is_required=cached is None)
                return entry
        raise errors[-1]

    def _request(
        self,
        url: str,
        validate: BatchValidator,
        describe_loss: LossDetector,
        cached: CacheEntry | None,
        *,
        conditional: bool,
    ) -> CacheEntry:
        """Request `url`, and return the validated response as an entry."""
        baseline = None if self._refresh else cached
        client = self._clients.get(urlsplit(url).netloc, self._default_client)
        response = client.get(url, baseline.metadata.validators if baseline and conditional else {})
        validators = response.validators if conditional else {}
        metadata = CacheMetadata(dt.datetime.now(dt.UTC), validators, response.is_delimited)
        if baseline and response.body is None:
            return baseline._replace(metadata=metadata)
        try:
            entry = self._parse(url, response.body or b"", metadata, validate)
            if not entry.batch.has_team_statistics:
                build_match_table([entry.batch], {}, ReadLog(), as_given=True)
        except NoKnownTeamsError as error:
            raise NotFoundError(str(error).rstrip(".")) from None
        except DataError as error:
            raise InvalidResponseError(f"The response was rejected: {str(error).rstrip('.')}") from None
        if baseline and (cause := describe_loss(baseline.batch, entry.batch, response.is_delimited)):
            raise InvalidResponseError(f"{url}: {cause}; ", Argument("refresh", True), " accepts it")
        return entry

    def _parse(self, url: str, body: bytes, metadata: CacheMetadata, validate: BatchValidator) -> CacheEntry:
        options = Options()
        batch = self._read_content(url, body, options)[0]
        if cause := validate(batch):
            raise DataError(f"{url}: {cause}.")
        return CacheEntry(body, batch, options.notes, metadata)


def _store_entry(url: str, entry: CacheEntry, *, is_required: bool) -> None:
    """Write `entry` to the cache. A failure is an error if `is_required`, and otherwise a warning."""
    path = get_cache_path(url)
    try:
        store_response(path, entry.body, entry.metadata)
    except (OSError, UserError) as error:
        message = f"Cannot write the cache {path.parent}. Set PREDICTOR_CACHE."
        if is_required:
            raise UserError(message) from error
        logger.warning(message)
