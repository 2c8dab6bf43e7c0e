"""The Hong Kong Jockey Club's results. A side is a horse with its jockey and trainer."""

import math
import re

import numpy as np
import pandas as pd

from leagues.io.sheet import Batch, Options, Sheet
from leagues.providers.provider import Provider
from leagues.providers.readers import has_columns, read_optional_numbers
from leagues.providers.user_contests import expand_members, parse_placing
from leagues.text import normalize_text

LEAGUE = "hk-horses"
_NAMED_MARGINS = {"-": 0.0, "NOSE": 0.05, "SH": 0.1, "HD": 0.2, "N": 0.3, "ML": 30.0, "TO": 30.0}


def _parse_race_id(text: str) -> tuple[int, int]:
    """Return the season and the race's number within it."""
    if not (found := re.fullmatch(r"([12]\d{3})-(\d{1,3})", text.strip())):
        raise ValueError(f"{text.strip()!r} is not a race such as 2016-001")
    return int(found[1]), int(found[2])


def _parse_lengths(text: str) -> float:
    """Return a margin such as 2-1/4 or NOSE in lengths, or NaN."""
    if found := re.fullmatch(r"(?:(\d+)(?:-|$))?(?:(\d)/([1-9]))?", text.strip() or "?"):
        return int(found[1] or 0) + int(found[2] or 0) / int(found[3] or 1)
    return 0.0 if text.startswith("+") else _NAMED_MARGINS.get(text.strip().upper(), math.nan)


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    sheet.filter_rows(~(sheet.is_blank("raceid") & sheet.is_blank("horseid")))
    season, number = sheet.parse_column("raceid", _parse_race_id, np.int64).reshape(-1, 2).T
    options.notes.add("races without dates, spread over the season in their order", sheet.name)
    placings = sheet.parse_column("finishingposition", parse_placing, object).reshape(-1, 2)
    odds = read_optional_numbers(sheet, "winodds")
    rank = placings[:, 0].astype(float)
    race = season * 1000 + number
    is_withdrawn = np.isnan(rank) & np.isnan(odds) & np.isin(race, race[rank > 0])
    ids = sheet.parse_column("horseid", lambda text: f" ({normalize_text(text).upper()})", object)
    horse = np.add(sheet.get_texts("horsename"), ids)
    behind = sheet.find_column("lengthbehindwinner")
    columns = {
        # The season starts on 1 September, and has about eight races every three days.
        "date": (season - 1970).astype("datetime64[Y]").astype("datetime64[M]")
        + np.timedelta64(8, "M")
        + ((number - 1) * 3 // 8).astype("timedelta64[D]"),
        "event": sheet.get_texts("raceid"),
        "team": horse,
        "season": season,
        "time": number,
        "rank": rank,
        "status": np.where(is_withdrawn, "non_runner", pd.Series(placings[:, 1]).replace("", None)),
        "odds": np.where(odds > 1, odds, np.nan),
        "start": read_optional_numbers(sheet, "draw"),
        "carried": read_optional_numbers(sheet, "actualweight"),
        "behind": sheet.parse_numbers(None) if behind is None else sheet.parse_column(behind, _parse_lengths),
    }
    people = {
        x: sheet.parse_column(x, lambda text: normalize_text(text).strip("-"), object)
        for x in ("jockey", "trainer")
        if sheet.has(x)
    }
    return expand_members(sheet, columns, LEAGUE, {"horse": horse, **people})


PROVIDER = Provider(
    name="hong-kong",
    credit="Hong Kong Jockey Club",
    takes=Sheet,
    recognises=has_columns("finishingposition", "horseid", "horsename", "jockey", "raceid"),
    read=_read_sheet,
)
