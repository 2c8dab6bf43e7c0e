"""Atomic file writes: a concurrent reader, or a crash, sees either the old content or all of the new."""

import os
import secrets
from pathlib import Path

from leagues.errors import UserError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` to a temporary file and rename it to `path`, preserving existing permissions.

    Raises:
        UserError: `path` is not writable.
    """
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(content)  # A pipe or a device cannot be replaced.
            return
        target = target.resolve()
        temporary_path = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with temporary_path.open("xb") as file:
                if target.exists():
                    temporary_path.chmod(target.stat().st_mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
