"""Cached responses on disk: each body is a file, with its metadata in a hidden JSON file beside it."""

import datetime as dt
import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from leagues.download.cache_entries import CacheMetadata
from leagues.io.atomic import write_atomically


def get_cache_directory() -> Path:
    """Return PREDICTOR_CACHE, or else the platform's cache directory."""
    return Path(os.environ.get("PREDICTOR_CACHE") or user_cache_path("sports-predictor")).expanduser()


def get_cache_path(url: str) -> Path:
    """Return the file that caches `url`. A query string may be no valid file name, so it is hashed."""
    location, _, query = url.removeprefix("https://").partition("?")
    if query:
        location += f"-{sha256(query.encode()).hexdigest()[:16]}.json"
    return get_cache_directory() / location


def get_sidecar_path(path: Path, extension: str) -> Path:
    """Return the hidden file with this `extension` that belongs to the cached file at `path`."""
    return path.with_name(f".{path.name}.{extension}")


def store_response(path: Path, body: bytes, metadata: CacheMetadata) -> None:
    """Write `body` to `path` and `metadata` to its sidecar, atomically and under the directory's lock."""
    stored = {
        "fetched": metadata.fetched_at.isoformat(),
        "validators": metadata.validators,
        "whole": metadata.is_delimited,
        "sha256": sha256(body).hexdigest(),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock")):
        get_sidecar_path(path, "absent").unlink(missing_ok=True)
        write_atomically(path, body)
        write_atomically(get_sidecar_path(path, "record"), json.dumps(stored).encode())


def load_response(path: Path) -> tuple[bytes, CacheMetadata] | None:
    """Return the body and metadata at `path`, or None if either is missing, corrupt or modified."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        body = path.read_bytes()
        stored = json.loads(get_sidecar_path(path, "record").read_bytes())
        if stored["sha256"] == sha256(body).hexdigest():
            fetched_at = dt.datetime.fromisoformat(stored["fetched"]).astimezone(dt.UTC)
            return body, CacheMetadata(fetched_at, dict(stored["validators"]), stored["whole"])
    return None
