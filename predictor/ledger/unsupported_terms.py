"""Rejecting bets whose terms the ledger cannot settle: anything but a full-game single back bet."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from leagues.diagnostics import Argument, Diagnostic
from leagues.io import cells
from leagues.io.sheet import Sheet
from leagues.text import normalize_key
from predictor.ledger.bet_columns import BetColumns, format_ignore_hint

SINGLE_BET = re.compile(
    r"(single|straight|back|standard|normal|regular)s?(bet|wager)?|pre(match|game)|live|inplay"
)
"""Bet types that describe an ordinary single, and name no market."""
_FULL_GAME = r"f|ft|fg|(full|whole|entire)(time|game|match)?|game|match|all|90(mins?|minutes)?"
_NOT_APPLICABLE = re.compile(r"0*|no?|f|false|off|nein|non|falsch|faux")


class _Term(NamedTuple):
    """A term that changes settlement, as regular expressions over lower-case, space-separated words."""

    name: str
    header: str
    """Searched for in headers. Every value of a matching column must be negative, empty or `default`."""
    default: str = ""
    """Matches a whole value, without spaces, that leaves the settlement unchanged."""
    phrase: str = ""
    """Searched for in the cells of other columns."""
    cell: str = ""
    """Matches a whole cell of another column. These words are too common to search for in free text."""


_TERMS = (
    _Term(
        "a part of the game",
        header=r"period|half|halves|quarter|qtr|innings?|set|segment|scope|time ?frame|duration|1h|2h|ht|f5"
        r"|overtime|ot|extra time|regulation",
        default=_FULL_GAME,
        phrase=r"(1 ?st|2 ?nd|3 ?rd|4 ?th|first|second|third|fourth) ?(half|period|quarter|qtr|set|innings?)"
        r"|half ?time|first (5|five)|to qualify|[12]h",
        cell=r"h[12t]|[fs]h|[qp][1-4]|[1-4][qp]|f5|(half|period|quarter|set) [1-5]|regulation( time)?",
    ),
    _Term(
        "an each-way bet",
        header=r"each ?way|e ?w|place terms",
        default="win(only)?",
        phrase="each ?way|e w",
        cell="ew",
    ),
    _Term("a cash-out", header=r"cash(ed)? ?outs?", phrase=r"cash(ed)? ?out", cell="cashed|sold|c o"),
    _Term(
        "a free bet or a promotion",
        header=r"free ?(bets?|play)?|fb|snr|bonus|promo(tion)?s?|boost(ed)?|token|insurance|insured"
        r"|risk free|stake (type|returned)|fund(s|ing)|early payout|2 ?up",
        default="cash|real(money)?",
        phrase=r"free ?(bet|play)|bonus bet|risk free|no sweat|snr|stake not returned|profit boost",
        cell="free|bonus|fb",
    ),
    _Term(
        "a lay bet",
        header=r"(back ?)?lay|laid|back|b l|liability|direction",
        default="back|b|buy",
        phrase="lay bet",
        cell="lay|laid|sell",
    ),
    _Term(
        "a multiple",
        header=r"parlay|acca|accumulator|multi(ple)?|combo|teaser|sgp|legs?|folds?|selections",
        default="single|straight",
        phrase=r"parlay|acca|accumulator|teaser|sgp|bet ?builder|round robin|leg \d+ of \d+",
        cell=r"(double|treble|multi|multiple|combo)s?|system|trixie|yankee|patent|lucky \d+|\w+ ?fold",
    ),
    _Term(
        "another market",
        header=r"player|prop|stat(istic)?",
        default="goals|points",
        phrase="team total|draw no bet|dnb|double chance|(european|3 way) handicap",
        cell="corners|cards|bookings|shots",
    ),
    _Term(
        "a deduction or a partial stake",
        header=r"tax(es)?|fees?|deductions?|rule ?4|r4|dead ?heat|commission|unmatched|void(ed)?|refund(ed)?",
        phrase="commission|dead heat|rule 4|part(ial)?ly matched",
        cell="void(ed)?|refunded|unmatched",
    ),
)
_AFFIRMATIVE = re.compile(r"y(es)?|x|true|ja|oui|s[ií]|wahr|vrai|[✓✔☑✅]\ufe0f?", re.I)
_RATE = re.compile(r"[\d.,]{1,20} ?%?")
_MAY_BE_COMMISSION = re.compile(r"%|\b(fees?|deductions?|commission)\b", re.I)
_ANALYTICS_HEADER = re.compile(
    r"\b(edge|roi|yield|clv|ev|(closing line|expected) value|prob(s|ability)?|implied|chance|confidence"
    r"|kelly|bankroll|(win|hit|strike) rate)\b|^win$"
)
"""Headers of a bet tracker's own statistics, whose percentages cannot change the settlement."""
_COUNT_HEADER = re.compile(r"\b(legs?|folds?|selections)\b")
_FREE_TEXT_FIELDS = ("stake", "selection", "odds")
"""Mapped fields whose cells may carry a term beside their value, as in "20 SNR"."""


def check_supported_terms(sheet: Sheet, columns: BetColumns) -> None:
    """Raise DataError, with the row and the column, if a cell of `sheet` states or may state such a term."""
    mapped = [index for field in _FREE_TEXT_FIELDS for index in columns.by_field[field]]
    for index in [*columns.unread, *mapped]:
        header = sheet.header[index]
        is_unread = index in columns.unread
        header_words = _split_words(re.sub("(?<=[a-z])(?=[A-Z])", " ", header)) if is_unread else ""
        for term in _TERMS:
            if re.search(rf"\b(?:{term.header})\b", header_words):
                is_stated = partial(_differs_from_default, term=term, header_words=header_words)
            else:
                is_stated = partial(_mentions_term, term=term, match_whole_cell=is_unread)
            cause = f"indicates {term.name}, and only plain single bets on the full game can be settled"
            _reject_cells(sheet, index, is_stated, cause, is_unread=is_unread)
        if is_unread:  # No list of terms is complete, and most of them are written in one of these two ways.
            cause = "is a flag or a percentage that could change the settlement"
            is_stated = partial(_is_flag_or_rate, header=header, header_words=header_words)
            _reject_cells(sheet, index, is_stated, cause, is_unread=True)


def _reject_cells(
    sheet: Sheet, index: int, predicate: Callable[[str], bool], cause: str, *, is_unread: bool
) -> None:
    """Raise DataError for the first cell of the column at `index` that satisfies `predicate`, if any."""
    row_mask = sheet.parse_column(index, predicate, bool)
    if not row_mask.any():
        return
    header = sheet.header[index]
    value = cells.as_text(sheet.columns[index][row_mask.argmax()])
    hint = format_ignore_hint(header)
    remedy = Diagnostic("Remove the row, or ", hint) if is_unread else "Remove the row"
    if is_unread and _RATE.fullmatch(value.strip()) and _MAY_BE_COMMISSION.search(f"{header} {value}"):
        commission = Argument("columns", {"commission": header})
        remedy = Diagnostic(
            "If it is a commission on winnings, add ", commission, ". If not, remove the row, or ", hint
        )
    sheet.reject_rows(row_mask, f"{value[:60]!r} in column {header!r} {cause}. ", remedy)


def _is_flag_or_rate(text: str, header: str, header_words: str) -> bool:
    """Return whether `text` is an affirmative mark, or has a nonzero percentage that is not a statistic."""
    rates = _RATE.findall(text) if "%" in header else re.findall(r"[\d.,]{1,20} ?%", text)
    has_rate = any(re.search("[1-9]", rate) for rate in rates) and not _ANALYTICS_HEADER.search(header_words)
    return has_rate or bool(_AFFIRMATIVE.fullmatch(text.strip()))


def _split_words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _differs_from_default(text: str, term: _Term, header_words: str) -> bool:
    value = normalize_key(text)
    if cells.is_empty(text) or (value == "1" and _COUNT_HEADER.search(header_words)):
        return False
    if not value:  # A symbol such as a check mark.
        return True
    return not (_NOT_APPLICABLE.fullmatch(value) or re.fullmatch(term.default, value))


def _mentions_term(text: str, term: _Term, match_whole_cell: bool) -> bool:
    words = _split_words(text)
    if re.search(rf"\b(?:{term.phrase})\b", words):
        return True
    return match_whole_cell and bool(re.fullmatch(term.cell, words))
