"""Parsing of a column header into its meaning, token by token. The tokens are in `data/titles.toml`."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from leagues.schema.columns import COLUMNS
from leagues.text import index_by_word, normalize_key

_DATA = tomllib.loads((files("leagues") / "data" / "titles.toml").read_text(encoding="utf-8"))
_MAX_HEADER_LENGTH = 60


class Meaning(NamedTuple):
    """The parts of one header, such as "Pinnacle Home Odds Close". Those that it lacks are empty.

    Attributes:
        side: The team or selection, such as "home", "winner" or "over".
        quantities: What the column holds, such as "score" and "full_time".
        bookmaker: The bookmaker whose odds these are.
        time: "early" or "closing".
        member: Which of a side's players the column names, as in "Red 2".
    """

    side: str = ""
    quantities: frozenset[str] = frozenset()
    bookmaker: str = ""
    time: str = ""
    member: str = ""

    @property
    def is_name(self) -> bool:
        """Whether the column could hold the names of teams or players."""
        return self.quantities <= {"team", "id"} and not self.bookmaker and not self.time

    @property
    def measures(self) -> frozenset[str]:
        """The quantities without "team", which adds nothing to "home team score"."""
        return self.quantities - {"team"}


def _load_tokens() -> dict[str, list[tuple[str, str]]]:
    """Return the (kind, value) pairs of each token. An abbreviation, such as "fthg", has several."""
    tokens: dict[str, list[tuple[str, str]]] = {}
    for kind in ("side", "quantity", "bookmaker", "time", "filler"):
        tokens |= {spelling: [(kind, value)] for spelling, value in index_by_word(_DATA[kind]).items()}
    for abbreviation, expansion in _DATA["short"].items():
        tokens[abbreviation] = [tokens[token][0] for token in expansion.split()]
    return tokens


def _add_prefixes(keys: list[str]) -> list[str]:
    """Return each of `keys` followed by its prefixed forms: "gamedate" ranks just below "date"."""
    return [prefix + key for key in keys for prefix in ("", *_DATA["whole"]["prefixes"].split())]


def combine_tokens(tokens: Iterable[str], other_tokens: Iterable[str]) -> list[str]:
    """Return the header keys made of one of `tokens` and one of `other_tokens`, in either order."""
    return [key for other, token in product(other_tokens, tokens) for key in (token + other, other + token)]


def _list_known_headers() -> frozenset[str]:
    sides = " ".join(_DATA["side"].values()).split()
    quantities = " ".join(_DATA["quantity"][x] for x in ("team", "score", "goals", "points", "odds")).split()
    single_tokens = [token for token in (*sides, *quantities, *_DATA["short"]) if len(token) > 1]
    return frozenset([*single_tokens, "g", *combine_tokens(sides, quantities)]).union(
        *HEADERS_BY_FIELD.values()
    )


_TOKENS = _load_tokens()
HEADERS_BY_FIELD = {field: [normalize_key(field)] for field in COLUMNS if field not in ("home", "away")} | {
    field: _add_prefixes([normalize_key(field), *spellings.split()])
    for field, spellings in _DATA["whole"].items()
    if field != "prefixes"
}
"""For each field, the header keys that denote it as a whole, in order of preference."""
HINTS = {name: _add_prefixes(spellings.split()) for name, spellings in _DATA["hints"].items()}
"""The header keys of auxiliary columns, such as notes or a venue, which are searched but not consumed."""
MARKETS: dict[str, str] = index_by_word(_DATA["markets"])
KNOWN_HEADERS = _list_known_headers()
"""The header keys by which the header row is distinguished from the rows above it."""


def _is_single_letter(token: str) -> bool:
    return len(token) == 1 and token.isalpha()


def _tokenize_key(key: str) -> list[str] | None:
    """Segment `key` into the fewest known tokens, by dynamic programming, or return None.

    At most one token may be a single letter, because two would match nearly anything.
    """
    best_by_end: dict[int, list[str]] = {0: []}
    for end in range(1, len(key) + 1):
        candidates = []
        for start, tokens in best_by_end.items():
            token = key[start:end]
            if token in _TOKENS and not (_is_single_letter(token) and any(map(_is_single_letter, tokens))):
                candidates.append([*tokens, token])
        if candidates:
            best_by_end[end] = min(candidates, key=len)
    return best_by_end.get(len(key))


@lru_cache(maxsize=4096)
def parse_header(key: str) -> Meaning | None:
    """Return the meaning of a header `key`, or None if a token is unknown or contradicts another."""
    tokens = _tokenize_key(key) if len(key) <= _MAX_HEADER_LENGTH else None
    if not tokens:
        return None
    values: dict[str, list[str]] = defaultdict(list)
    for token in tokens:
        for kind, value in _TOKENS[token]:
            values[kind].append(value)
    sides = values["side"]
    member = sides.pop() if len(sides) == 2 and sides[1] in ("first", "second") and key[-1] != "d" else ""
    if any(len(set(values[kind])) > 1 for kind in ("side", "bookmaker", "time")):
        return None
    side, bookmaker, time = ("".join(values[kind][:1]) for kind in ("side", "bookmaker", "time"))
    return Meaning(side, frozenset(values["quantity"]), bookmaker, time, member)


def parse_headers(keys: Sequence[str]) -> dict[int, Meaning]:
    """Parse the header `keys`, by column index. "A" is the first side beside a "B", and otherwise away."""
    parsed = {index: meaning for index, key in enumerate(keys) if (meaning := parse_header(key))}
    original_meanings = set(parsed.values())
    for index, meaning in parsed.items():
        if meaning.side in ("a", "b"):
            side_a = "first" if meaning._replace(side="b") in original_meanings else "away"
            parsed[index] = meaning._replace(side=side_a if meaning.side == "a" else "second")
    return parsed
