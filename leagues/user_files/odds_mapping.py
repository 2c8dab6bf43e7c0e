"""Mapping of a user's odds columns: which columns form one bookmaker's market, and which is the consensus."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from leagues.arrays import FloatArray
from leagues.errors import DataError
from leagues.io import cells
from leagues.io.prices import parse_odds_columns
from leagues.io.sheet import Sheet, normalize_header
from leagues.schema.prices import AVERAGE, RESULT_ODDS, OddsColumns, find_odds_columns, parse_odds_column
from leagues.user_files.headers import Layout
from leagues.user_files.vocabulary import Meaning

_PREFERRED_BOOKMAKERS = ("", "average", "pinnacle", "b365")
_ODDS_MEASURES = {"odds", "win", "full_time"}
_DEFAULT_TOTAL_LINE = 2.5


class _GroupKey(NamedTuple):
    """The identity of a group of odds columns, from their headers. `bookmaker` and `time` may be empty."""

    market: str
    bookmaker: str
    time: str


_Groups = dict[_GroupKey, dict[str, int]]
"""For each group, the column index of each of its fields."""


def map_odds_columns(layout: Layout) -> dict[str, str]:
    """Add the columns of odds and lines to `layout`.

    Returns:
        The constant source columns, such as `odds_source`, of markets whose consensus is an opening price.
    """
    sheet, indices = layout.sheet, layout.indices
    # The schema cannot list every bookmaker, so headers are matched against its naming pattern.
    for index, header in enumerate(sheet.header):
        if parse_odds_column(header) and index not in indices.values():
            indices.setdefault(header, index)
    if (
        "odds_away" in indices
        and sheet.keys.count("odds") == 1
        and sheet.keys.index("odds") not in indices.values()
    ):
        indices.setdefault("odds_home", sheet.keys.index("odds"))
    groups = _group_odds_columns(layout)
    sources = {}
    for key in sorted(groups, key=lambda key: _rank_group(key, groups)):
        fields = groups[key]
        consensus = OddsColumns(key.market)
        line = consensus.line or ""
        shared_fields = groups.get(key._replace(bookmaker=""), {})
        if line in shared_fields:
            fields.setdefault(line, shared_fields[line])
        is_early = _is_early(key, groups)
        if key.bookmaker != "best" and not any(field in indices for field in (*consensus.prices, line)):
            indices |= fields
            if is_early and consensus.source:
                sources[consensus.source] = "open"
        elif not (key.bookmaker or key.time or is_early):  # The user may have mapped one of its columns.
            indices |= {field: index for field, index in fields.items() if field not in indices}
        prefix = OddsColumns(key.market, key.bookmaker or AVERAGE, is_early).prefix
        if prefix and fields.keys() - {line} and not any(prefix + field in indices for field in fields):
            indices |= {prefix + field: index for field, index in fields.items()}
    _add_default_total_lines(layout)
    return sources


def fill_missing_consensus(columns: dict[str, Any], indices: dict[str, int]) -> None:
    """If the consensus result odds are one bookmaker's, fill its missing matches from the other bookmakers.

    Args:
        columns: The parsed columns, which are updated in place.
        indices: The column index of each field.
    """
    groups = [
        group
        for group in find_odds_columns(indices)
        if group.market == "result" and not group.early and group.bookmaker not in (AVERAGE, "best")
    ]
    home_odds_indices = [indices.get(group.prices[0], -1) for group in groups]
    if "odds_home" not in columns or indices.get("odds_home") not in home_odds_indices:
        return
    for group in sorted(groups, key=lambda group: group.bookmaker not in _PREFERRED_BOOKMAKERS):
        odds = np.array([columns[field] for field in group.prices])
        consensus = np.array([columns[field] for field in RESULT_ODDS.prices])
        is_complete = (~np.isnan(odds)).sum(axis=0) == sum(field in indices for field in RESULT_ODDS.prices)
        is_filled = np.isnan(consensus).all(axis=0) & is_complete
        columns.update(zip(RESULT_ODDS.prices, np.where(is_filled, odds, consensus), strict=True))


def _is_early(key: _GroupKey, groups: _Groups) -> bool:
    """Return whether odds are pre-closing. Untimed ones are if the same bookmaker also has closing odds."""
    return key.time == "early" or (not key.time and key._replace(time="closing") in groups)


def _rank_group(key: _GroupKey, groups: _Groups) -> tuple[bool, bool, bool, int]:
    """Return a sort key that puts first the best group to serve as the consensus."""
    has_odds = any(field.startswith("odds") for field in groups[key])
    bookmaker_rank = (*_PREFERRED_BOOKMAKERS, key.bookmaker).index(key.bookmaker)
    return not has_odds, _is_early(key, groups), not key.time, bookmaker_rank


def _group_odds_columns(layout: Layout) -> _Groups:
    unmapped = layout.find_unmapped()
    # Beside a minimum, a maximum is one bookmaker's highest price of the week, which nobody could wait for.
    has_range = any(meaning.bookmaker == "lowest" for meaning in unmapped.values())
    groups: _Groups = defaultdict(dict)
    for index, meaning in unmapped.items():
        is_range = has_range and meaning.bookmaker in ("lowest", "best")
        if meaning.member or is_range or (layout.is_team_log and not (meaning.measures or meaning.bookmaker)):
            continue
        field = _infer_odds_field(layout.sheet, index, meaning, layout.resolve_side(meaning))
        if group := parse_odds_column(field):
            groups[_GroupKey(group.market, meaning.bookmaker, meaning.time)].setdefault(field, index)
    for key, fields in groups.items():
        odds_fields = OddsColumns(key.market).prices
        odds_indices = [index for field, index in fields.items() if field in odds_fields]
        is_explicit = any("odds" in unmapped[index].measures for index in odds_indices)
        if not is_explicit and not _has_plausible_booksums(layout.sheet, odds_indices):
            groups[key] = {field: index for field, index in fields.items() if field not in odds_fields}
    return {key: fields for key, fields in groups.items() if fields}


def _has_plausible_booksums(sheet: Sheet, indices: list[int]) -> bool:
    """Return whether most sampled rows' inverse values sum to a little over 1, as few other columns do."""
    if len(indices) < 2:
        return False
    filled_rows = np.flatnonzero(~sheet.is_blank(indices[0]))
    sample = sheet.select_rows(filled_rows[:: max(1, len(filled_rows) // 40)])
    try:
        odds = np.array(parse_odds_columns(sample, indices))
    except DataError:
        return False
    odds[~(odds > 1)] = np.inf
    booksums = (1 / odds[:, np.isfinite(odds[[0, -1]]).all(axis=0)]).sum(axis=0)
    return len(booksums) > 0 and bool(((booksums > 0.93) & (booksums < 1.25)).mean() >= 0.75)


def _infer_odds_field(sheet: Sheet, index: int, meaning: Meaning, side: str) -> str:
    """Return the unprefixed field, such as "odds_over" or "handicap_line", of a column, or "" if none."""
    measures = meaning.measures
    if measures <= _ODDS_MEASURES and side in ("home", "draw", "away"):
        return f"odds_{side}"
    if measures <= {"total", "score", "goals", "points", "usual_total", *_ODDS_MEASURES}:
        if side in ("over", "under"):
            return f"odds_{side}"
        return "total_line" if _is_total_line(sheet, index, meaning) else ""
    if measures <= {"total", "line", "points", "goals", "score"} and "total" in measures:
        return "" if meaning.side else "total_line"
    if measures <= {"handicap", "line", "odds"} and side in ("home", "away"):
        if "odds" not in measures and _contains_lines(sheet, index):
            return "handicap_line" if side == "home" and meaning.side else ""
        # American odds that are called a line are a moneyline.
        return f"odds_{side}" if measures == {"line"} else f"odds_handicap_{side}"
    return (
        "handicap_line"
        if measures <= {"handicap", "line"} and not side and _contains_lines(sheet, index)
        else ""
    )


def _is_total_line(sheet: Sheet, index: int, meaning: Meaning) -> bool:
    """Return whether a column named Total holds lines, and not the points scored, which never end in .5."""
    if meaning.side or "total" not in meaning.measures or "odds" in meaning.measures:
        return False
    return bool(
        meaning.time or meaning.bookmaker or (sheet.parse_numbers(index, lenient=True) % 1 == 0.5).any()
    )


def _contains_lines(sheet: Sheet, index: int) -> bool:
    lines = np.array([cells.parse_line(text) for text in sheet.sample(index)])
    return bool(((lines % 0.25 == 0) & (abs(lines) < 100)).sum() >= 0.9 * len(lines))


def read_team_log_odds(sheet: Sheet, pending: dict[str, int]) -> dict[str, FloatArray]:
    """Parse one team's result odds, and remove them from `pending`. The opponent's row has the rest."""
    fields = [field for field in RESULT_ODDS.prices if field in pending]
    odds = dict(zip(fields, parse_odds_columns(sheet, [pending.pop(field) for field in fields]), strict=True))
    return {field: odds.get(field, sheet.parse_numbers(None)) for field in RESULT_ODDS.prices}


def _add_default_total_lines(layout: Layout) -> None:
    """Append a constant column to the sheet for each line that a header states, as "Over 2.5" does."""
    sheet = layout.sheet
    for group in find_odds_columns(layout.indices):
        if group.line and "usual_total" in layout.get_meaning(group.prices[0]).measures:
            layout.indices[group.line] = len(sheet.columns)
            sheet.header.append(group.line)
            sheet.keys.append(normalize_header(group.line))
            sheet.columns.append(np.full(len(sheet), _DEFAULT_TOTAL_LINE))
