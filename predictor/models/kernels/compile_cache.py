"""The directories in which numba caches machine code, one per kernel and signature.

numba invalidates a cache entry only when the kernel's own file changes, and does not detect corruption.
So each directory is named by a fingerprint of the code's sources, and carries a checksum of its files.
With one signature per directory, concurrent processes write equivalent files and need no lock.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

MAX_UNUSED_SECONDS = 30 * 24 * 3600
_CHECKSUM_FILE = "checksum"


def get_cache_root() -> Path:
    """Return the parent of all cache directories, which is under `NUMBA_CACHE_DIR` if that is set."""
    if numba_directory := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(numba_directory) / "sports-predictor-compiled"
    return user_cache_path("sports-predictor") / "compiled"


def is_writable() -> bool:
    """Return whether the cache root exists, or can be created, with write permission."""
    with suppress(OSError):
        get_cache_root().mkdir(parents=True, exist_ok=True)
    return os.access(get_cache_root(), os.W_OK)


def is_valid(directory: Path) -> bool:
    """Return whether `directory` holds machine code that matches its checksum."""
    try:
        return (directory / _CHECKSUM_FILE).read_bytes() == _compute_checksum(directory)
    except OSError:
        return False


@contextmanager
def use_cache_directory(directory: Path) -> Iterator[None]:
    """Make `directory` the cache of the functions that are compiled with `cache=True` inside the block.

    Invalid contents are deleted first. numba's configuration is restored on exit. Not thread-safe.

    Args:
        directory: A child of the cache root. It need not exist.

    Raises:
        OSError: The checksum cannot be written.
    """
    if not is_valid(directory):
        shutil.rmtree(directory, ignore_errors=True)
    config: Any = numba.config
    previous = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR = str(directory)
    # The other locators fall back to `__pycache__`, where an entry would outlive an edit to a callee.
    config.CACHE_LOCATOR_CLASSES = "UserProvidedCacheLocator"
    try:
        yield
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = previous
    os.utime(directory)  # The modification time records the last use.
    if not is_valid(directory):
        (directory / _CHECKSUM_FILE).write_bytes(_compute_checksum(directory))
        _prune_unused_directories()


def _compute_checksum(directory: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(directory.glob("*/*.nb[ci]")):
        digest.update(path.read_bytes())
    return digest.digest()


def _prune_unused_directories() -> None:
    for directory in get_cache_root().iterdir():
        with suppress(OSError):  # Another process may be pruning too.
            if time.time() - directory.stat().st_mtime > MAX_UNUSED_SECONDS:
                shutil.rmtree(directory)
