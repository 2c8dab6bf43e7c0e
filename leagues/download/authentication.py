"""Requests to a service that takes the user's API key in the query string or in a header.

The key is added only when a request is sent. It is redacted from URLs, logs, errors and response bodies.
"""

import logging
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote_plus

from leagues.download.client import Client, Response, apply_mirror, read_body
from leagues.download.servers import ApiKey, Server
from leagues.errors import DownloadError

_REDACTED = "[hidden]"
_MIN_KEY_LENGTH = 8
"""A shorter value is no real key, and may occur in a response by coincidence."""
_URLLIB3_LOGGERS = ("connection", "connectionpool", "poolmanager", "response", "util.retry")
"""The modules of urllib3 that log URLs and headers."""
_REDACTORS: dict[str, Callable[[str], str]] = {}


class AuthenticatedClient(Client):
    """A client that sends `api_key` with each request.

    Attributes:
        headers: The headers of the last response.
    """

    def __init__(self, api_key: ApiKey, servers: Mapping[str, Server]) -> None:
        super().__init__(servers)
        self._api_key = api_key
        self._key = api_key.read()
        self.headers: Mapping[str, str] = {}
        # The filter is never removed, because a request that timed out may still log from its own thread.
        _REDACTORS[api_key.parameter] = self.redact_key
        for name in _URLLIB3_LOGGERS:
            logging.getLogger(f"urllib3.{name}").addFilter(_redact_log_record)

    def redact_key(self, text: str) -> str:
        """Return `text` with a placeholder for the key, plain or URL-encoded."""
        if len(self._key) >= _MIN_KEY_LENGTH:
            text = text.replace(self._key, _REDACTED).replace(quote_plus(self._key), _REDACTED)
        return re.sub(rf"(?<={re.escape(self._api_key.parameter)}=)[^&\s'\"]+", _REDACTED, text)

    def _download(self, url: str, validators: dict[str, str], server: Server, deadline: float) -> Response:
        api_key = self._api_key
        with self._session.get(
            apply_mirror(url),
            params={} if api_key.in_header else {api_key.parameter: self._key},
            headers={api_key.parameter: quote_plus(self._key)} if api_key.in_header else {},
            timeout=self._timeout,
            stream=True,
            allow_redirects=False,  # A redirect could pass the key to another host.
        ) as response:
            body = read_body(response, deadline)
        self.headers = response.headers
        if response.is_redirect:
            raise DownloadError("the server redirects elsewhere, and the key is sent to no other URL")
        if response.status_code != 200:
            raise api_key.create_error(response.status_code, body)
        return Response(self.redact_key(body.decode(errors="replace")).encode(), {}, is_delimited=True)


def _redact_log_record(record: logging.LogRecord) -> bool:
    """Redact every known key from `record`, in place. As a logging filter, it passes all records."""
    record.msg = record.getMessage()
    record.args = ()
    if record.exc_info:
        record.exc_text = logging.Formatter().formatException(record.exc_info)
        record.exc_info = None
    for redact in _REDACTORS.values():
        record.msg = redact(record.msg)
        record.exc_text = record.exc_text and redact(record.exc_text)
    return True
