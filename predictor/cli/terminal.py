"""Standard error, with control characters escaped and API keys redacted."""

import os
import re
import shlex
import sys
from contextvars import ContextVar
from pathlib import Path

from predictor.cli.arguments import format_option

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_KEY_VARIABLES = ("ODDS_API_KEY", "FOOTBALL_DATA_ORG_KEY")
_MIN_KEY_LENGTH = 8
"""A shorter value is not a key, and may be part of an ordinary word."""
ARGUMENTS: ContextVar[list[str]] = ContextVar("arguments")
"""The arguments of the running command."""


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters as escape sequences, so that it cannot control a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_notes(*notes: str | Exception) -> None:
    """Print each note on standard error, after any buffered data, with its arguments spelled as options."""
    from leagues.diagnostics import format_diagnostic

    sys.stdout.flush()
    for note in notes:
        text = format_diagnostic(note, format_option)
        print(escape_control_characters(_redact_keys(text)), file=sys.stderr)


def format_command_line() -> str:
    """Return the running command. Reports are shared, so the home directory and API keys are hidden."""
    home = f"{Path.home()}/"
    quoted = (
        f"~/{shlex.quote(argument.removeprefix(home))}"
        if argument.startswith(home)
        else shlex.quote(argument)
        for argument in ARGUMENTS.get()
    )
    return _redact_keys(" ".join(["predictor", *quoted]))


def _redact_keys(text: str) -> str:
    """Hide API keys, which may have been typed by mistake or be part of a saved response's file name."""
    for variable in _KEY_VARIABLES:
        key = os.environ.get(variable, "").strip().strip("'\"")
        if len(key) >= _MIN_KEY_LENGTH:
            text = text.replace(key, "[hidden]")
    return re.sub(r"(?i)(?<=apikey=)\w+", "[hidden]", text)
