"""Mart Jürisoo's results of men's internationals. Their scores include extra time."""

import re
import unicodedata
from functools import partial

from leagues.download.plans import Downloads, whole_history
from leagues.errors import NotMatchesError
from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers import own
from leagues.providers.provider import Provider
from leagues.providers.readers import get_years
from leagues.sports import SOCCER

_URL = "https://raw.githubusercontent.com/martj42/international_results/master/results.csv"
WORLD_CUP_WEIGHT = 1.5
CONTINENTAL_WEIGHT = 1.25
_CONTINENTAL = re.compile(
    r"uefa euro|copa am[eé]rica|african cup of nations|afc asian cup|gold cup|confederations cup"
)


def _has_layout(sheet: Sheet, options: Options) -> bool:
    has_results = sheet.has("tournament", "city", "country", "neutral")
    return sheet.has("date", "hometeam", "awayteam") and (
        has_results or sheet.has("firstshooter") or sheet.has("scorer")
    )


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    if not sheet.has("tournament"):
        raise NotMatchesError(
            f"{sheet.name}: this lists shootouts or scorers, not results. Read results.csv."
        )
    batch = own.read(sheet, Options(SOCCER, {}, options.date_order, options.notes), keep_extras=False)
    batch.columns["league"] = "internationals"
    batch.columns["season"] = get_years(batch.columns["date"])
    batch.columns["importance"] = sheet.parse_column("tournament", _get_importance)
    # Two teams of one country have played two teams of another on one day.
    batch.repeats = True
    return batch


def _get_importance(tournament: str) -> float:
    """Return the match weight of the World Football Elo Ratings, scaled so that a qualifier has 1."""
    name = unicodedata.normalize("NFKC", tournament).strip(" .").lower()
    if "qualification" in name or "nations league" in name:
        return 1.0
    if _CONTINENTAL.fullmatch(name):
        return CONTINENTAL_WEIGHT
    return {"fifa world cup": WORLD_CUP_WEIGHT, "friendly": 0.5}.get(name, 0.75)


PROVIDER = Provider(
    name="international-results",
    credit="Mart Jürisoo",
    takes=Sheet,
    recognises=_has_layout,
    read=_read_sheet,
    terms="CC0",
    downloads=Downloads(
        covers=lambda league: league.name == "internationals", plan=partial(whole_history, _URL)
    ),
)
