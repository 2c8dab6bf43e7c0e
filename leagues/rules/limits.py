"""Limits on the size of a competition and of its rules file, checked before any large allocation."""

import re
from itertools import accumulate

from leagues.errors import UserError

MAX_TEAMS = 200
MAX_GAMES = 5_000
"""Games still to play in one stage: the table, the split or the knockout."""
MAX_ROUNDS = 50
MAX_SERIES_GAMES = 99
MAX_NUMBER = 1_000
"""The magnitude of a number in a rules file, the length of a list in it, and `meetings`."""
MAX_FILE_CHARACTERS = 100_000
MAX_NESTING_DEPTH = 16
MAX_TOKEN_LENGTH = 100

# Closing quotes are optional, so that an unterminated string is scanned only once.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\[\s\S]|[^\\])*?(?:"{3,5}|\\?\Z)'
    r"|'''[\s\S]*?(?:'{3,5}|\Z)"
    r'|"(?:\\.|[^"\\\n])*"?'
    r"|'[^'\n]*'?"
    r"|#.*"
)
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}


def check_limit(description: str, value: int, limit: int) -> None:
    """Raise UserError if `value`, which `description` names, exceeds `limit`."""
    if value > limit:
        raise UserError(f"{description} is {value:,}, and the limit is {limit:,}. Reduce it.")


def check_toml_size(text: str) -> None:
    """Reject `text` that tomllib cannot parse in bounded stack and memory.

    The parser recurses on brackets, and its memory is quadratic in the parts of a dotted key.
    """
    check_limit("the number of characters", len(text), MAX_FILE_CHARACTERS)
    structure = _STRING_OR_COMMENT.sub("_", text)
    depths = accumulate(_DEPTH_CHANGE.get(character, 0) for character in structure)
    check_limit("the nesting depth", max(depths, default=0), MAX_NESTING_DEPTH)
    for key in re.findall(r"[\w. \t-]+", structure):
        check_limit("the number of parts in a dotted key", key.count(".") + 1, MAX_NESTING_DEPTH)
    for token in re.findall(r"\w+", structure):
        check_limit("the length of a key or number", len(token), MAX_TOKEN_LENGTH)
