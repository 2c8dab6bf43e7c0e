"""Mapping of columns to fields: by the user's `columns`, by a whole header, or by a header's tokens."""

import re
from dataclasses import dataclass

import numpy as np

from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import DataError, NotMatchesError, UserError, format_suggestion
from leagues.io import cells
from leagues.io.dates import is_date
from leagues.io.sheet import Options, Sheet, normalize_header
from leagues.schema.columns import SIDES
from leagues.user_files import vocabulary
from leagues.user_files.vocabulary import HEADERS_BY_FIELD, HINTS, Meaning

_WINNER_LOSER_FIELDS = {
    "winner_score": "home_score",
    "loser_score": "away_score",
    "odds_winner": "odds_home",
    "odds_loser": "odds_away",
}
FIELDS = (*SIDES, *HEADERS_BY_FIELD, "winner", "loser", "venue", *_WINNER_LOSER_FIELDS)
"""The valid keys of the user's `columns`."""
_SIDE_PAIRS = (SIDES, ("first", "second"), ("winner", "loser"), ("own", "opponent"))
_PAIRED_QUANTITIES = ("xg", "shots", "shots_on_target", "red_cards", "starter", "rest", "shootout")


@dataclass
class Layout:
    """The column mapping of a sheet. Its first side is called `home` until a venue column swaps the sides.

    Attributes:
        sheet: The table that is mapped.
        indices: The column index of each mapped field.
        meanings: The meaning of each header that could be parsed, by column index.
        sides: What the headers call the two sides, such as ("winner", "loser").
    """

    sheet: Sheet
    indices: dict[str, int]
    meanings: dict[int, Meaning]
    sides: tuple[str, str]

    @property
    def is_winner_first(self) -> bool:
        """Whether the sides are the winner and the loser."""
        return self.sides[0] == "winner"

    @property
    def is_team_log(self) -> bool:
        """Whether each row describes a match from the perspective of one team."""
        return self.sides[0] == "own"

    def get_header(self, field: str) -> str:
        """Return the header of the column that `field` is mapped to."""
        return self.sheet.header[self.indices[field]]

    def get_meaning(self, field: str) -> Meaning:
        """Return the meaning of the header of `field`, which is empty if it is unmapped or unparsed."""
        return self.meanings.get(self.indices.get(field, -1), Meaning())

    def resolve_side(self, meaning: Meaning) -> str:
        """Return "home" or "away" if `meaning` refers to a team, or else its own side, such as "draw"."""
        side = meaning.side or ("own" if self.is_team_log else "")
        for pair in (self.sides, *_SIDE_PAIRS[:2]):
            if side in pair:
                return SIDES[pair.index(side)]
        return side

    def find_unmapped(self) -> dict[int, Meaning]:
        """Return the meanings of the columns that no field is mapped to."""
        return {index: x for index, x in self.meanings.items() if index not in self.indices.values()}

    def find_hint_columns(self, hint: str) -> list[int]:
        """Return the indices of the unmapped columns whose keys are in `HINTS[hint]`."""
        keys = enumerate(self.sheet.keys)
        return [index for index, key in keys if key in HINTS[hint] and index not in self.indices.values()]

    def find_pair(self, *measures: str) -> tuple[int | None, int | None]:
        """Return the unmapped home and away columns whose headers have exactly these `measures`."""
        by_side: dict[str, list[int]] = {}
        for index, meaning in self.find_unmapped().items():
            if meaning.measures == {*measures} and not (meaning.bookmaker or meaning.time or meaning.member):
                by_side.setdefault(self.resolve_side(meaning), []).append(index)
        sideless = by_side.get("", [])
        if len(sideless) == 2:  # Two columns with one header, such as Score, follow the order of the teams.
            first, second = sideless
            return (first, second) if self.indices["home"] < self.indices["away"] else (second, first)
        # A table may take the home team's perspective, as in Points beside Opposition Points.
        opposing = by_side.get("away", by_side.get("opponent"))
        if len(sideless) == 1 and "home" not in by_side and self.sides[0] == "home" and opposing:
            return sideless[0], opposing[0]
        home, away = (by_side[side][0] if side in by_side else None for side in SIDES)
        return home, away


def suggest_column(field: str, header: str = "HEADER") -> Argument:
    """Return the argument that maps `field` to `header`, for use in a message."""
    return Argument("columns", {field: header})


def has_mapped_sides(options: Options) -> bool:
    """Return whether the user has mapped a column of team names."""
    return bool(options.columns.keys() & {*SIDES, "winner", "loser"})


def find_user_mapped_columns(sheet: Sheet, options: Options) -> dict[str, int]:
    """Return the column index of each field in `options.columns` whose header `sheet` has.

    Raises:
        UserError: A field is not one of `FIELDS`.
    """
    indices: dict[str, int] = {}
    for field, header in options.columns.items():
        if field not in FIELDS:
            cause = f": there is no field {field!r}.{format_suggestion(field, FIELDS)}"
            raise UserError(suggest_column(field, header), cause)
        if header.strip() in sheet.header:
            indices[field] = sheet.header.index(header.strip())
        elif (index := sheet.find_column(normalize_header(header) or "?")) is not None:
            indices[field] = index
    return indices


def map_known_headers(
    sheet: Sheet, indices: dict[str, int], spellings: dict[str, list[str]]
) -> dict[str, int]:
    """Return `indices`, with each other field mapped to the first unmapped column among its `spellings`."""
    indices = dict(indices)
    present_keys = set(sheet.keys)
    for field, keys in spellings.items():
        for key in keys:
            if key in present_keys and sheet.keys.index(key) not in indices.values():
                indices.setdefault(field, sheet.keys.index(key))
    return indices


def infer_layout(sheet: Sheet, options: Options) -> Layout:
    """Map the two sides, and every other field except scores and odds.

    Raises:
        NotMatchesError: The sheet has no teams, and does not look like a table of results.
        DataError: A column of team names is missing.
    """
    indices = map_known_headers(sheet, find_user_mapped_columns(sheet, options), HEADERS_BY_FIELD)
    meanings = vocabulary.parse_headers(sheet.keys)
    layout = Layout(sheet, indices, meanings, _map_sides(sheet, indices, meanings, options))
    for field, match_field in _WINNER_LOSER_FIELDS.items():
        if layout.is_winner_first and field in indices:
            indices[match_field] = indices.pop(field)
    for quantity in _PAIRED_QUANTITIES:
        _map_paired_quantity(layout, quantity, options)
    return layout


def find_name_columns(sheet: Sheet, meanings: dict[int, Meaning]) -> dict[str, int]:
    """Find the most likely column of names for each side. Text outranks numbers, and a name a code."""
    candidates = []
    for index, meaning in meanings.items():
        key, quantities = sheet.keys[index], meaning.quantities
        if meaning.is_name and not meaning.member and len(key) > 1 and (meaning.side or "team" in quantities):
            is_vague = key in ("side", "name", "model")
            rank = (is_numeric_column(sheet, index), is_vague, "id" in quantities, len(quantities))
            candidates.append((rank, index, meaning.side or "own"))
    # The best candidate comes last, and so replaces the others.
    return {side: index for _, index, side in sorted(candidates, reverse=True)}


def is_numeric_column(sheet: Sheet, index: int) -> bool:
    """Return whether most sampled non-empty cells of a column are numbers."""
    texts = sheet.sample(index, 10) or sheet.sample(index)
    return 2 * _count_numbers(texts) > len(texts)


def _count_numbers(texts: list[str]) -> int:
    return sum(not np.isnan(cells.parse_number_or_nan(text)) for text in texts)


def _map_sides(
    sheet: Sheet, indices: dict[str, int], meanings: dict[int, Meaning], options: Options
) -> tuple[str, str]:
    """Add "home" and "away" to `indices`, and return what the headers call these sides."""
    names = find_name_columns(
        sheet, {i: meaning for i, meaning in meanings.items() if i not in indices.values()}
    )
    is_user_mapped = any(side in indices for side in SIDES)
    if "loser" in indices or ("winner" in indices and "loser" in names and not is_user_mapped):
        names = {side: indices.pop(side, names.get(side, -1)) for side in ("winner", "loser")}
        if names["winner"] < 0:
            raise DataError(format_missing_column_error(sheet, "winner", options))
    pairs = [pair for pair in _SIDE_PAIRS if pair[0] in names and pair[1] in names]
    if pairs and not is_user_mapped:
        # Beside "Team 1" and "Team 2", the columns "Home" and "Away" may hold odds.
        sides = min(pairs, key=lambda pair: is_numeric_column(sheet, names[pair[0]]))
        indices.update(home=names.pop(sides[0]), away=names.pop(sides[1]))
    else:
        for side, ordinal in zip(SIDES, _SIDE_PAIRS[1], strict=True):
            if (index := names.get(side, names.get(ordinal))) is not None:
                indices.setdefault(side, index)
        if "home" in indices and "opponent" in names:
            indices.setdefault("away", names["opponent"])
        _require_sides(sheet, indices, names, options)
        sides = _infer_side_names(indices, meanings)
    if "winner" in names:
        indices.setdefault("winner", names["winner"])
    return sides


def _infer_side_names(indices: dict[str, int], meanings: dict[int, Meaning]) -> tuple[str, str]:
    """Return what the headers of the user's team columns call the sides, so that the scores follow them."""
    first, second = (meanings[indices[x]].side or "own" if indices[x] in meanings else "" for x in SIDES)
    if (first, second) in _SIDE_PAIRS or (second, first) in _SIDE_PAIRS[:2]:
        return first, second
    return ("own", "opponent") if second == "opponent" else SIDES


def _map_paired_quantity(layout: Layout, quantity: str, options: Options) -> None:
    """Map a per-team statistic or starter. It is used only if both sides have a column."""
    sheet, indices = layout.sheet, layout.indices
    fields = [f"{side}_{quantity}" for side in SIDES]
    for field, index in zip(fields, layout.find_pair(quantity), strict=True):
        if index is not None and (
            quantity == "starter" or is_numeric_column(sheet, index) or not sheet.sample(index)
        ):
            indices.setdefault(field, index)
    mapped = [field for field in fields if field in indices]
    if len(mapped) != 1 or layout.is_team_log:
        return
    # A fixture list may override one side's starter or rest days, under the field's exact name.
    is_override = quantity in ("starter", "rest") and (options.single_prices or "home_score" not in indices)
    if not (is_override and layout.get_header(mapped[0]) == mapped[0]):
        header = sheet.header[indices.pop(mapped[0])]
        options.notes.add("columns left unused, since the other side has none", f"{sheet.name}: {header}")


def check_duplicate_headers(layout: Layout, options: Options) -> None:
    """Raise DataError if a mapped column shares its header with an unmapped one whose cells differ."""
    sheet = layout.sheet
    unmapped = [index for index in range(len(sheet.keys)) if index not in layout.indices.values()]
    for field, index in layout.indices.items():
        others = [sheet.columns[other] for other in unmapped if sheet.keys[other] == sheet.keys[index]]
        if others and field not in options.columns and list(others[0]) != list(sheet.columns[index]):
            raise DataError(
                f"{sheet.name}: two different columns are named {sheet.header[index]!r}. Rename one."
            )


def format_missing_column_error(sheet: Sheet, field: str, options: Options) -> str:
    """Return the error message, a `Diagnostic`, for a `sheet` that has no column for `field`."""
    headers = list(filter(None, sheet.header))
    score_count = sum(bool(re.fullmatch(r"\d+ ?[-–:] ?\d+", header)) for header in headers)
    if _count_numbers(headers) + score_count + sum(map(is_date, headers)) >= max(2, len(headers) / 3):
        return (
            f"{sheet.name}: the file has no header: its first row holds values."
            " Add a header row above it, with date, home, away, home_score and away_score among the columns."
        )
    found = ", ".join(repr(header[:30]) for header in sheet.header[:12] if header) or "no headers"
    remedy = () if field in options.columns else ("Name it with ", suggest_column(field), ".")
    name = options.columns.get(field, field)
    return Diagnostic(f"{sheet.name}: the column {name!r} is missing (found {found}).", remedy=remedy)


def _require_sides(sheet: Sheet, indices: dict[str, int], names: dict[str, int], options: Options) -> None:
    missing = [side for side in SIDES if side not in indices]
    if sheet.has("underdog") and len(missing) == 2:
        raise DataError(
            f"{sheet.name}: this names the favourite and the underdog, not the home team."
            " Add the columns 'home' and 'away', with their scores."
        )
    if "opponent" in names and len(missing) == 2:
        raise DataError(
            f"{sheet.name}: this lists opponents, but not whose they are."
            " Name the file after the team, add a column 'team', or name one with ",
            suggest_column("home"),
            ".",
        )
    if missing:
        has_results = "date" in indices and any(re.search("score|result", field) for field in indices)
        error_type = NotMatchesError if len(missing) == 2 and not has_results else DataError
        raise error_type(format_missing_column_error(sheet, missing[0], options))
