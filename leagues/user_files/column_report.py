"""The report of a file's column mapping, so that the user sees a wrong column before trusting a number."""

import re

from leagues.io.sheet import Batch, Options
from leagues.user_files.headers import Layout
from leagues.user_files.vocabulary import Meaning

_ODDS_OR_STATISTIC = re.compile(
    r"odd|price|moneyline|spread|handicap|b365|bet365|pinnacle|xg|shot|corner|score|goal|^(?:ml|ou)|ml$"
)
_MAX_LISTED_COLUMNS = 6
_SIDE_DESCRIPTIONS = {"winner": "winner and loser", "own": "team and opponent"}


def report_column_mapping(layout: Layout, batch: Batch, options: Options) -> None:
    """Log the sport of `batch`, the mapped columns, and unmapped ones that look like odds or statistics."""
    sheet, indices = layout.sheet, layout.indices

    def format_headers(*fields: str) -> str:
        return ", ".join(repr(layout.get_header(field)) for field in fields if field in indices)

    parts = [f"{_SIDE_DESCRIPTIONS.get(layout.sides[0], 'sides')} {format_headers('home', 'away')}"]
    if "venue" in indices:
        parts.append(f"venue {format_headers('venue')}" if sheet.keys[indices["venue"]] else "venue by '@'")
    score = (
        format_headers("home_score", "away_score")
        or format_headers("score")
        or format_headers("result", "winner")
    )
    odds = format_headers("odds_home", "odds_draw", "odds_away")
    if sheet.has("quoted price"):
        odds = f"{sheet.header[sheet.require_column('quoted price')]!r}, a row for each price"
    parts += [f"score {score}" if score else "no score", f"odds {odds}" if odds else "no odds"]
    unused = []
    for index, key in enumerate(sheet.keys):
        meaning = layout.meanings.get(index, Meaning())
        is_notable = (
            _ODDS_OR_STATISTIC.search(key) or meaning.bookmaker or meaning.side in ("draw", "over", "under")
        )
        if is_notable and index not in indices.values() and not key.startswith("quoted "):
            unused.append(repr(sheet.header[index]))
    if unused:
        more = f" and {len(unused) - _MAX_LISTED_COLUMNS} more" if len(unused) > _MAX_LISTED_COLUMNS else ""
        parts.append(f"not used {', '.join(unused[:_MAX_LISTED_COLUMNS])}{more}")
    kind = "sides of several players" if batch.has_contests else batch.sport.name
    mapping = ", ".join(f"{field}={layout.get_header(field)!r}" for field in indices)
    others = ", ".join(repr(x) for index, x in enumerate(sheet.header) if x and index not in indices.values())
    summary = f"as {kind}: {'; '.join(parts)}"
    options.notes.add_column_mapping(sheet.name, summary, f"{mapping}; others: {others or 'none'}")
