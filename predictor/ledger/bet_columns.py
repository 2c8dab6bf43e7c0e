"""Mapping the columns of a file of bets to fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import DataError, UserError, format_suggestion
from leagues.io.sheet import Sheet, normalize_header

IGNORE = "ignore"
_HEADER_WORDS = {
    "home": "home hometeam host team1",
    "away": "away awayteam visitor guest team2",
    "match": "match fixture event game matchup teams",
    "date": "matchdate eventdate gamedate date kickoff datetime day",
    "placed_on": "placedon placed placedat dateplaced placeddate betdate timeplaced",
    "market": "market markettype marketname bettype wagertype typeofbet type",
    "selection": "selection pick bet side outcome",
    "line": "line handicap spread hcp hcap hdp ah asianhandicap pointspread linetaken betline"
    " point points pts",
    "odds": "price odds decimalodds oddsdecimal americanodds oddsamerican oddstaken pricetaken",
    "stake": "stake wager risk staked betamount amount units",
    "bookmaker": "bookmaker book bookie sportsbook",
    "reference": "reference betid ticket ticketid ref receipt",
    "commission": "commission commissionrate commissionpct commissionpercent comm",
    "result": "result betresult status betstatus outcome betoutcome settlement grade wl wlp winloss winlose"
    " wonlost won",
    "profit": "profit pl pnl profitloss netprofit net",
    "payout": "payout return returns returned",
    "score": "score finalscore ftscore",
}
_HEADER_KEYS = {field: words.split() for field, words in _HEADER_WORDS.items()}
_MULTI_COLUMN_FIELDS = ("market", "line", "result")
"""Fields that are read from every matching column, because an unread one could change the settlement."""
_CURRENCY_SUFFIX = re.compile("(gbp|eur|usd|cad|aud)$")


@dataclass(frozen=True)
class BetColumns:
    """The column indices of one sheet of bets."""

    by_field: Mapping[str, list[int]]
    unread: list[int]
    """Columns without a field, except those that the user chose to ignore."""
    explicit_fields: frozenset[str]
    """Fields that the user mapped."""

    def describe(self, sheet: Sheet) -> str:
        """Return the mapping as text, followed by the headers of the ignored columns."""
        fields = {index: field for field, indices in self.by_field.items() for index in indices}
        parts = [f"{field}={sheet.header[index]!r}" for index, field in fields.items()]
        ignored = [
            repr(header) for index, header in enumerate(sheet.header) if header and index not in fields
        ]
        return ", ".join(parts) + (f"; ignored: {', '.join(ignored)}" if ignored else "")


class ColumnMapper:
    """A mapper of headers to fields. `columns` maps a field to a header, and "ignore" to "A,B,..."."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self._explicit_keys = {}
        self._ignored_keys = set()
        for name, header in columns.items():
            field = "odds" if name == "price" else name
            if field == IGNORE:
                self._ignored_keys = set(map(normalize_header, [header, *header.split(",")]))
            elif field in _HEADER_KEYS:
                self._explicit_keys[field] = [normalize_header(header)]
            else:
                raise UserError(
                    f"A file of bets has no field {field!r}.{format_suggestion(field, _HEADER_KEYS)}"
                )
        self._keys = _HEADER_KEYS | self._explicit_keys

    @property
    def known_keys(self) -> set[str]:
        """The header keys by which the header row is recognised."""
        return set().union(*self._keys.values())

    def has_stake_column(self, sheet: Sheet) -> bool:
        """Return whether `sheet` has a stake column."""
        return bool(self._find_indices(sheet, "stake"))

    def map_columns(self, sheet: Sheet) -> BetColumns:
        """Return the columns of `sheet`. Raise DataError if a required one is missing or duplicated."""
        unread = [index for index, key in enumerate(sheet.keys) if key not in self._ignored_keys]
        by_field = {}
        for field in dict.fromkeys([*self._explicit_keys, *self._keys]):
            indices = [index for index in self._find_indices(sheet, field) if index in unread]
            if not indices:
                continue
            header = sheet.header[indices[0]]
            if sheet.keys.count(sheet.keys[indices[0]]) > 1:
                raise DataError(f"{sheet.name}: two columns are named {header!r}. Rename one.")
            by_field[field] = indices if field in _MULTI_COLUMN_FIELDS else indices[:1]
            unread = [index for index in unread if index not in by_field[field]]
        teams = ("match",) if "match" in by_field and "home" not in by_field else ("home", "away")
        for field in (*self._explicit_keys, *teams, "selection", "odds", "stake"):
            if field not in by_field:
                found = ", ".join(repr(header[:30]) for header in sheet.header[:12] if header)
                raise DataError(
                    f"{sheet.name}: the column {field!r} is missing (found {found}). Name it with ",
                    Argument("columns", {field: "HEADER"}),
                    ".",
                )
        return BetColumns(by_field, unread, frozenset(self._explicit_keys))

    def _find_indices(self, sheet: Sheet, field: str) -> list[int]:
        """Return the indices of the columns that match `field`, in order of preference."""
        keys = sheet.keys
        if field not in self._explicit_keys:
            keys = [_CURRENCY_SUFFIX.sub("", key) for key in keys]
        return [index for known in self._keys[field] for index, key in enumerate(keys) if key == known]


def format_ignore_hint(header: str) -> str:
    """Return the clause of an error message that says how to ignore the column `header`."""
    return Diagnostic(
        "add ", Argument("columns", {IGNORE: header}), " if the column does not affect settlement"
    )
