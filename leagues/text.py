"""Normalisation of users' text, and pluralisation of counts."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

Value = TypeVar("Value")
_CONTROL_CHARACTERS = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f"  # C0 and C1 controls, except for tabs and line breaks.
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # Bidirectional controls reorder the text around them.
    r"\u200b\ufeff\ud800-\udfff\ufffe\uffff]"  # Zero-width spaces, and code points that are invalid in XML.
)


def remove_control_characters(text: str) -> str:
    """Return `text` without control characters. Tabs and line breaks become spaces."""
    if text.isprintable():
        return text
    return " ".join(_CONTROL_CHARACTERS.sub("", text).split())


def normalize_text(text: object) -> str:
    """Collapse whitespace, remove control characters, and unify apostrophes and accents (Unicode NFC)."""
    text = " ".join(remove_control_characters(str(text)).split())
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\u2019", "'"))


@lru_cache(maxsize=4096)
def normalize_key(text: str) -> str:
    """Keep only letters and digits, without case or accents, so that "Home Team" equals "home_team"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def index_by_word(spellings: Mapping[Value, str]) -> dict[str, Value]:
    """Invert `spellings`, which lists the words for each value, separated by spaces."""
    return {word: value for value, words in spellings.items() for word in words.split()}


def format_count(count: int, one: str, several: str | None = None) -> str:
    """Return `count` with the singular or plural words, as in "1 match" or "1,200 matches".

    Pass `several` if the plural is not `one` plus a suffix, as in "result is" and "results are".
    """
    if count == 1:
        return f"1 {one}"
    suffix = "es" if one.endswith(("ch", "s")) else "s"
    return f"{count:,} {several or one + suffix}"
