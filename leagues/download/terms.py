"""The user's decisions on providers' terms, one file per provider in the configuration directory."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import user_config_path

from leagues.errors import UserError
from leagues.io.atomic import write_atomically


def get_decision_path(provider: str) -> Path:
    """Return the file that holds the decision on the terms of `provider`."""
    directory = os.environ.get("PREDICTOR_CONFIG_DIR") or user_config_path("sports-predictor")
    return Path(directory).expanduser() / "terms" / provider


def read_decision(provider: str) -> str | None:
    """Return "accepted" or "declined", or None if no decision on `provider` can be read."""
    try:
        return get_decision_path(provider).read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def store_decision(provider: str, decision: Literal["accepted", "declined"] | None) -> None:
    """Store the `decision` on the terms of `provider`. None removes a stored one."""
    path = get_decision_path(provider)
    try:
        if decision is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, f"{decision}\n".encode())
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Set PREDICTOR_CONFIG_DIR.") from error
