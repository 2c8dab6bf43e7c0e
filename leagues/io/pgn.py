"""Chess games in Portable Game Notation (PGN). The tag pairs become a table, and the moves are ignored."""

import re

import numpy as np

from leagues.io import limits
from leagues.io.sheet import Sheet

_TAG_PAIR = re.compile(r'^[ \t]*\[(\w+)[ \t]+"(.*)"[ \t]*\][ \t]*$', re.MULTILINE)
_TAGS = ("Date", "UTCDate", "UTCTime", "White", "Black", "Result", "Event", "Round", "WhiteElo", "BlackElo")


def is_pgn(prefix: str) -> bool:
    """Return whether a text that begins with `prefix` has the tags White and Black."""
    return (
        "[White" in prefix
        and {"White", "Black"} <= dict(_TAG_PAIR.findall(prefix.replace("\r", "\n"))).keys()
    )


def read_pgn(source_name: str, text: str) -> Sheet:
    """Return a row per game in `text`. Its row number is the line number of its first tag."""
    text = re.sub(r"\r\n?", "\n", text)
    games: list[dict[str, str]] = []
    line_numbers = [1]
    previous_offset = 0
    for tag_pair in _TAG_PAIR.finditer(text):
        tag, value = tag_pair.groups()
        if tag not in _TAGS:
            continue
        if not games or tag in games[-1]:
            line_numbers.append(line_numbers[-1] + text.count("\n", previous_offset, tag_pair.start()))
            previous_offset = tag_pair.start()
            games.append({})
        is_unknown = value == "?" or (tag.endswith("Date") and "?" in value)
        games[-1][tag] = "" if is_unknown else re.sub(r"\\(.)", r"\1", value)
    limits.check_shape(source_name, len(games), len(_TAGS))
    ignored_tags = {"Date"} if all(game.get("UTCDate") for game in games) else {"UTCDate", "UTCTime"}
    tags = [tag for tag in _TAGS if tag not in ignored_tags and any(game.get(tag) for game in games)]
    columns = [np.array([game.get(tag, "") for game in games], dtype=object) for tag in tags]
    return Sheet(source_name, tags, columns, np.array(line_numbers[1:]))
