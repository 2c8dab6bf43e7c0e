"""Parsing a placed bet from the text that the user typed or keeps in a file."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

from leagues.errors import UserError, format_suggestion
from leagues.io import cells
from leagues.odds import EVENS, parse_price
from leagues.sports import SPORTS
from leagues.teams import get_team_key
from leagues.text import normalize_key, normalize_text
from predictor.ledger.stated_results import StatedResult

_MARKET_WORDS = {
    ("result", None): "result matchresult matchodds matchwinner winner win h2h fulltimeresult ftresult",
    ("result", False): "moneyline ml 2way twoway",
    ("result", True): "1x2 3way threeway regulation regulationtime 3waymoneyline",
    ("total", None): "total totals overunder ou totalgoals totalpoints goalline asiantotal",
    ("handicap", None): "handicap asianhandicap ah spread spreads pointspread puckline ats",
}
_MARKETS = {word: market for market, words in _MARKET_WORDS.items() for word in words.split()}
_DRAW_NO_BET_WORDS = ("drawnobet", "dnb")
_SELECTION_WORDS = {
    "home": "home h 1 homewin",
    "draw": "draw d x tie thedraw",
    "away": "away a 2 awaywin",
    "over": "over o",
    "under": "under u",
}
_SELECTIONS = {word: selection for selection, words in _SELECTION_WORDS.items() for word in words.split()}
_MARKET_SELECTIONS = {
    "result": ("home", "draw", "away"),
    "total": ("over", "under"),
    "handicap": ("home", "away"),
}
_REQUIRED_FIELDS = {
    "home": "home team",
    "away": "away team",
    "selection": "selection",
    "odds": "price",
    "stake": "stake",
}
_NUMBER = r"[-+−–]?(?:\d*[.,]\d+|\d*½|\d+)"
_LINE = rf"{_NUMBER}(?: ?[/,] ?{_NUMBER})?|pk|pick"
_SELECTION_WITH_LINE = re.compile(
    rf"(.*?)(?:(?<=over)|(?<=under)|(?<=^[ou])| )\(?({_LINE})\)?(?: goals| points)?", re.I
)


@dataclass(frozen=True, kw_only=True)
class BetSlip:
    """A placed bet as the user entered it.

    Attributes:
        selection: "home" and "away" refer to the order of `home` and `away` here.
        line: The selection's own line, so an away team's handicap is the opposite of the home team's.
        three_way: Whether a tie loses a bet on the result. None is the sport's convention.
        commission: The fraction of the winnings, or None if it is not stated.
        stated: The settlement according to the user's file.
        error_prefix: The start of an error message on this bet, such as its file and row.
    """

    home: str
    away: str
    date: str | None
    placed_on: str | None
    market: str
    selection: str
    line: float | None
    three_way: bool | None
    bookmaker: str | None
    odds: float
    stake: float
    reference: str | None
    error_prefix: str
    commission: float | None = None
    stated: StatedResult = field(default_factory=StatedResult)


def parse_slip(texts: Mapping[str, str], error_prefix: str) -> BetSlip:
    """Parse a bet from the text of each field. Dates must be in ISO format.

    Raises:
        UserError: A field is missing or invalid. The message starts with `error_prefix`.
    """
    try:
        return _parse_fields(texts, error_prefix)
    except ValueError as error:
        raise UserError(error_prefix, error, "" if str(error).endswith((".", "?")) else ".") from None


def _parse_fields(texts: Mapping[str, str], error_prefix: str) -> BetSlip:
    texts = {name: normalize_text(text) for name, text in texts.items() if not cells.is_empty(text)}
    for name, description in _REQUIRED_FIELDS.items():
        if name not in texts:
            raise ValueError(f"the {description} is missing")
    home, away = cells.parse_team_name(texts["home"]), cells.parse_team_name(texts["away"])
    if home.casefold() == away.casefold():
        raise ValueError(f"{home} cannot play itself. Name two teams")
    selection, selection_line = _parse_selection(texts["selection"], home, away)
    line = parse_line(texts["line"]) if "line" in texts else selection_line
    if selection_line not in (None, line):
        raise ValueError(f"the selection has the line {selection_line:g}, but the line given is {line:g}")
    market, three_way, line = _resolve_market(texts.get("market"), selection, line)
    return BetSlip(
        home=home,
        away=away,
        date=texts.get("date"),
        placed_on=texts.get("placed_on"),
        market=market,
        selection=selection,
        line=line,
        three_way=True if selection == "draw" else three_way,
        bookmaker=texts.get("bookmaker"),
        odds=_parse_odds(texts["odds"]),
        stake=_parse_stake(texts["stake"]),
        reference=texts.get("reference"),
        error_prefix=error_prefix,
    )


def _find_selection(text: str, home: str, away: str) -> str | None:
    """Return the selection that `text` names, by a keyword or by any name of one of the two teams."""
    teams = {"home": home, "away": away}
    for side, team in teams.items():
        if text.casefold() == team.casefold():
            return side
    if normalize_key(text) in _SELECTIONS and not re.search(r"[-+−]", text):
        return _SELECTIONS[normalize_key(text)]
    for sport, (side, team) in product(SPORTS, teams.items()):
        if get_team_key(text, sport) == get_team_key(team, sport):
            return side
    return None


def _parse_selection(text: str, home: str, away: str) -> tuple[str, float | None]:
    """Return the selection, and the line if `text` has one, as in "Over 2.5" or "Arsenal -1"."""
    if selection := _find_selection(
        re.sub(r"(?i) (to win|win|ml)$", "", cells.parse_team_name(text)), home, away
    ):
        return selection, None
    parts = _SELECTION_WITH_LINE.fullmatch(text)
    if parts and (selection := _find_selection(parts[1].strip(), home, away)):
        return selection, parse_line(parts[2])
    suggestion = format_suggestion(text, [home, away, *_SELECTION_WORDS])
    raise ValueError(
        f"the selection {text!r} is not home, draw, away, over, under or either team.{suggestion}"
    )


def parse_line(text: str) -> float:
    """Return the line in `text`. A split line such as -1/-1.5 is the quarter line between the two."""
    text = text.lower().replace("–", "-").replace("−", "-").lstrip("'")
    if normalize_key(text) in ("pk", "pick", "pickem"):
        return 0.0
    halves = [
        cells.parse_number_or_nan(half) for half in re.split(r" ?/ ?|, |,(?=[-+]|\d+\.)|(?<=\.\d),", text)
    ]
    if len(halves) == 2 and text.startswith("-"):  # The sign of -0.5/1 applies to both halves.
        halves[1] = -abs(halves[1])
    line = sum(halves) / len(halves)
    is_split = len(halves) == 2 and abs(halves[0] - halves[1]) == 0.5
    if not abs(line) < 1e6 or line % 0.25 or not (len(halves) == 1 or is_split):
        raise ValueError(f"a line is a multiple of 0.25, such as 2.5 or -0.75, not {text!r}")
    return line + 0.0  # Converts -0.0 to 0.0.


def parse_market(text: str) -> tuple[str, bool | None]:
    """Return the market that `text` names, and whether a tie loses. Draw no bet is a handicap."""
    if normalize_key(text) in _DRAW_NO_BET_WORDS:
        return "handicap", None
    if normalize_key(text) not in _MARKETS:
        raise ValueError(f"the market {text!r} is not result, total or handicap, and no other can be settled")
    return _MARKETS[normalize_key(text)]


def _resolve_market(
    text: str | None, selection: str, line: float | None
) -> tuple[str, bool | None, float | None]:
    """Return the market, whether a tie loses, and the line. Without `text`, infer the market."""
    three_way = None
    if text is None:
        market = "result" if line is None else "handicap"
        if selection in _MARKET_SELECTIONS["total"]:
            market = "total"
    else:
        market, three_way = parse_market(text)
        if normalize_key(text) in _DRAW_NO_BET_WORDS:
            if line:
                raise ValueError(f"draw no bet has no line. For {line:+g}, the market is handicap")
            line = 0.0
    if selection not in _MARKET_SELECTIONS[market]:
        raise ValueError(
            f"the {market} market has {' or '.join(_MARKET_SELECTIONS[market])}, and not {selection}"
        )
    if market == "result":
        if line:
            raise ValueError(f"the result market has no line. For {line:+g}, the market is handicap")
        return market, three_way, None
    if line is None:
        raise ValueError(f"a bet on a {market} needs its line, such as {2.5 if market == 'total' else -1.5}")
    if market == "total" and line <= 0:
        raise ValueError(f"a total's line is above 0, not {line:g}")
    if text is None and market == "handicap" and abs(line) >= 100:
        raise ValueError(f"the line {line:+g} could be American odds. Remove it, or give the market handicap")
    return market, three_way, line


def _parse_odds(text: str) -> float:
    """Return decimal odds. A number from 100 up is American, since a spreadsheet drops the plus of +150."""
    text = text.lstrip("@' ")
    if "/" in text or text.lower() in EVENS:
        return parse_price(text, "fractional")
    number = cells.parse_number_or_nan(re.sub(r"^([-+−]\d),(\d{3})$", r"\1\2", text))
    if math.isnan(number):
        raise ValueError(f"the price {text!r} is not odds such as 2.5, -110 or 6/4")
    return parse_price(f"{number:.10g}", "american" if abs(number) >= 100 or number < 0 else "decimal")


def parse_amount(text: str, name: str) -> float:
    """Return the unsigned amount of money in `text`, or NaN. An error calls it `name`."""
    amount = re.fullmatch(r"(?:[A-Z]{0,3} ?[£$€¥]?) ?([\d.,' ]*\d) ?(?:[£$€¥]|[A-Z]{3}|kr|u|units?)?", text)
    digits = re.sub("[' ]", "", amount[1]) if amount else ""
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?", digits):
        digits = digits.replace(grouped[1], "")
        is_english = grouped[1] == "," and re.search("[£$]", text)
        if not (grouped[2] or grouped[3] or is_english):
            raise ValueError(f"the {name} {text!r} is ambiguous. Write {digits}, or give two decimals")
    return cells.parse_number_or_nan(digits)


def _parse_stake(text: str) -> float:
    stake = parse_amount(text, "stake")
    if not 0 < stake < 1e12:
        raise ValueError(f"the stake {text!r} is not an amount above 0, such as 10")
    return stake
