"""Replacing a directory atomically, so that not even a killed run leaves a mix of old and new files."""

import ctypes
import errno
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

STAGING_PREFIX = ".draft-"
_STAGING_TIMEOUT_SECONDS = 3600
"""An older staging directory is assumed to belong to a killed run."""
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
"""Linux's flag of that name, and macOS's RENAME_SWAP."""


def swap_directory(directory: Path, files: Mapping[str, bytes], obsolete: Collection[str]) -> bool:
    """Stage a copy of `directory` with `files` written and `obsolete` removed, then exchange the two.

    Returns:
        Whether it succeeded. False means that an exchange is not possible here, and that nothing changed.
    """
    directory = directory.resolve()
    prefix = f".{directory.name}{STAGING_PREFIX}"
    _remove_abandoned_staging(directory.parent, prefix)
    _remove_abandoned_staging(directory, STAGING_PREFIX)
    replaced = {directory / name for name in (*files, *obsolete)}
    try:
        is_in_use = Path.cwd().is_relative_to(directory)  # The user's shell would stay in the old one.
        if is_in_use or any(file.parent.is_symlink() for file in replaced):
            return False
        with tempfile.TemporaryDirectory(
            prefix=prefix, dir=directory.parent, ignore_cleanup_errors=True
        ) as temporary_directory:
            staged = Path(temporary_directory, "site")
            if directory.exists():
                _link_tree(directory, staged, replaced)
            for name, content in files.items():
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                write_durably(staged / name, content)
            if directory.exists():
                _exchange_directories(staged, directory)
                with suppress(OSError):  # Another process may have added a file meanwhile.
                    _link_tree(staged, directory, {staged / name for name in (*files, *obsolete)})
            else:
                staged.rename(directory)
    except OSError:
        return False
    return True


def write_durably(path: Path, content: bytes) -> None:
    """Create the file `path`, and wait until `content` is on the disk."""
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _link_tree(source: Path, target: Path, excluded: Collection[Path]) -> None:
    """Hard-link the files of `source` that `target` lacks, in directories of the same owner and mode."""
    if not target.exists():
        target.mkdir()
        if sys.platform != "win32":
            os.chown(target, source.stat().st_uid, source.stat().st_gid)
        shutil.copystat(source, target)
    for entry in source.iterdir():
        link = target / entry.name
        if entry.is_dir() and not entry.is_symlink():
            _link_tree(entry, link, excluded)
        elif entry not in excluded and not os.path.lexists(link):
            os.link(entry, link, follow_symlinks=False)


def _exchange_directories(first: Path, second: Path) -> None:
    """Exchange two directories through libc, since Python has no such call."""
    libc = ctypes.CDLL(None, use_errno=True) if os.name == "posix" else None
    if libc and hasattr(libc, "renameat2"):
        status = libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)
    elif libc and hasattr(libc, "renamex_np"):
        status = libc.renamex_np(bytes(first), bytes(second), _RENAME_EXCHANGE)
    else:
        raise OSError(errno.ENOSYS, "Directories cannot be exchanged")
    if status != 0:
        raise OSError(ctypes.get_errno(), "Directories cannot be exchanged")


def _remove_abandoned_staging(parent: Path, prefix: str) -> None:
    with suppress(OSError):
        for entry in parent.iterdir():
            if (
                entry.name.startswith(prefix)
                and time.time() - entry.stat().st_mtime > _STAGING_TIMEOUT_SECONDS
            ):
                shutil.rmtree(entry, ignore_errors=True)
