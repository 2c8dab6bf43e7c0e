"""The HTTP client: rate limits, retries, conditional requests, and a deadline for each file."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from importlib.metadata import version
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError, ProtocolError
from urllib3.util import Retry

from leagues.download.completeness import is_truncated
from leagues.download.servers import Server
from leagues.errors import DownloadError, InvalidResponseError, NotFoundError, UserError
from leagues.io.cells import parse_number_or_nan

BACKOFF_FACTOR = 0.5
"""The factor of the exponential backoff between retries, in seconds."""
MAX_BYTES = 100 * 2**20
_DEADLINE_IN_TIMEOUTS = 2
_VALIDATOR_HEADERS = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}


class Response(NamedTuple):
    """A successful response.

    Attributes:
        body: The content, or None for HTTP 304 (not modified).
        validators: The headers for the next conditional request.
        is_delimited: It had a Content-Length or was chunked. Otherwise a lost connection looks like its end.
    """

    body: bytes | None
    validators: dict[str, str]
    is_delimited: bool


class _Retry(Retry):
    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        # football-data.org sends this header, and no Retry-After, when it throttles.
        reset_seconds = response.headers.get("X-RequestCounter-Reset")
        if response.status == 429 and reset_seconds:
            return self.parse_retry_after(reset_seconds)
        return super().get_retry_after(response)

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        if response is not None and self.get_retry_after(response) == self.retry_after_max:
            raise DownloadError(f"the server answered HTTP {response.status}, and asks for a long wait")
        super().sleep(response)


class Client:
    """An HTTP client with a circuit breaker: after one failure, a host gets no further requests.

    Args:
        servers: The access rules of the hosts that have their own.

    Attributes:
        host_failures: For each host that failed, the URL of the failed request and the cause.
    """

    def __init__(self, servers: Mapping[str, Server]) -> None:
        self._servers = servers
        timeout = os.environ.get("PREDICTOR_TIMEOUT", "15")
        self._timeout = parse_number_or_nan(timeout)
        if not 0 < self._timeout < 1e6:
            raise UserError(f"PREDICTOR_TIMEOUT must be a number of seconds, such as 15, not {timeout!r}.")
        self.host_failures: dict[str, tuple[str, str]] = {}
        self._request_times: dict[str, list[float]] = defaultdict(list)
        self._session = requests.Session()
        self._session.max_redirects = 5
        self._session.headers["User-Agent"] = (
            f"sports-predictor/{version('sports-predictor')} (python-requests)"
        )
        retry = _Retry(
            total=3,
            connect=1,
            read=1,
            backoff_factor=BACKOFF_FACTOR,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
            retry_after_max=math.ceil(_DEADLINE_IN_TIMEOUTS * self._timeout),
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))

    def get(self, url: str, validators: dict[str, str]) -> Response:
        """Request `url`, conditionally if there are `validators`.

        Raises:
            NotFoundError: The server has no such file.
            DownloadError: This or an earlier request to the host failed. The message names that request.
        """
        host = urlsplit(url).netloc
        if host not in self.host_failures:
            try:
                return self._get_before_deadline(url, validators, self._servers.get(host, Server()))
            except (NotFoundError, InvalidResponseError) as error:
                raise type(error)(f"{url}: {error}") from None
            # requests lets a ValueError through for a malformed redirect.
            except (OSError, HTTPError, ValueError) as error:
                self.host_failures[host] = (url, _describe_error(error))
        raise DownloadError(": ".join(self.host_failures[host]))

    def _get_before_deadline(self, url: str, validators: dict[str, str], server: Server) -> Response:
        """Run the transfer in another thread, because a socket's timeout restarts with every byte."""
        self._wait_for_rate_limit(url, server)
        seconds = _DEADLINE_IN_TIMEOUTS * self._timeout
        deadline = time.monotonic() + seconds
        future: Future[Response] = Future()

        def run_transfer() -> None:
            try:
                future.set_result(self._download(url, validators, server, deadline))
            except Exception as error:
                future.set_exception(error)

        Thread(target=run_transfer, daemon=True).start()  # An executor's thread would block the exit.
        return future.result(seconds)

    def _wait_for_rate_limit(self, url: str, server: Server) -> None:
        """Sleep until the rate limits of `server` allow another request."""
        request_times = self._request_times[urlsplit(url).netloc]
        allowed_at = request_times[-1] + server.min_interval_seconds if request_times else -math.inf
        if server.requests_per_minute and len(request_times) >= server.requests_per_minute:
            allowed_at = max(allowed_at, request_times[-server.requests_per_minute] + 60)
        time.sleep(max(0.0, allowed_at - time.monotonic()))
        request_times.append(time.monotonic())

    def _download(self, url: str, validators: dict[str, str], server: Server, deadline: float) -> Response:
        """Request `url`, and once more if the body is or may be truncated. `Retry` covers neither case."""
        first = None
        with suppress(ProtocolError):
            first = self._send_request(url, validators, server, deadline)
        if first and first.is_delimited:
            return first
        self._wait_for_rate_limit(url, server)
        second = self._send_request(url, {}, server, deadline)
        if first and not second.is_delimited and len(first.body or b"") > len(second.body or b""):
            return first
        return second

    def _send_request(
        self, url: str, validators: dict[str, str], server: Server, deadline: float
    ) -> Response:
        target = apply_mirror(url)
        with self._session.get(target, headers=validators, timeout=self._timeout, stream=True) as response:
            if response.status_code == 304 and validators:
                return Response(None, validators, is_delimited=True)
            if response.status_code != 200:
                # Football-Data answers 300, with a list of similar names, for a missing file.
                error_type = NotFoundError if response.status_code in (300, 404, 410) else DownloadError
                raise error_type(f"the server answered HTTP {response.status_code}")
            body = read_body(response, deadline)
            is_delimited = response.raw.length_remaining is not None or response.raw.chunked
        is_html = body.lstrip().startswith(b"<")
        if is_html and not server.serves_error_pages:
            raise DownloadError("the response is a web page")
        if not is_html and is_truncated(url, body, is_delimited):
            raise ProtocolError
        # A truncated response has the complete file's ETag, which would validate it forever.
        headers = response.headers if is_delimited else {}
        validators = {
            name: headers[source] for name, source in _VALIDATOR_HEADERS.items() if source in headers
        }
        return Response(body, validators, is_delimited)


def apply_mirror(url: str) -> str:
    """Return `url` rewritten to the server in PREDICTOR_MIRROR, if that is set."""
    mirror = os.environ.get("PREDICTOR_MIRROR", "").rstrip("/")
    return f"{mirror}/{url.removeprefix('https://')}" if mirror else url


def read_body(response: requests.Response, deadline: float) -> bytes:
    """Return the content of `response`, unless it exceeds `MAX_BYTES` or the monotonic time `deadline`."""
    body = bytearray()
    while chunk := response.raw.read1(2**16, decode_content=True):
        body += chunk
        if len(body) > MAX_BYTES:
            raise DownloadError(f"the response is too large (over {MAX_BYTES:,} bytes)")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


def _describe_error(error: Exception) -> str:
    if isinstance(error, DownloadError):
        return str(error)
    if isinstance(error, (TimeoutError, requests.Timeout)) or "timed out" in str(error):
        return "the server timed out (on a slow connection, raise PREDICTOR_TIMEOUT)"
    if isinstance(error, ProtocolError):
        return "the response was truncated"
    if isinstance(error, (ValueError, requests.TooManyRedirects)):
        return "the URL or its redirect is malformed"
    return "the server cannot be reached"
