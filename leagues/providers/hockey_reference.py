"""Hockey-Reference's schedule and results exports."""

import re
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from leagues.io.sheet import Batch, Options, Sheet, to_categorical
from leagues.providers import own
from leagues.providers.provider import Provider
from leagues.sports import NHL

_NEUTRAL_VENUE_NOTE = re.compile(r"global series|^at .* (se|fi|cz|gb|de|jp)$|regina", re.IGNORECASE)


def _has_layout(sheet: Sheet, options: Options) -> bool:
    return sheet.has("date", "visitor", "home", "att") and sheet.keys.count("g") == 2


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    for position, key in enumerate(sheet.keys):
        # The column that says OT or SO has no header. Nor has a saved index, which holds numbers.
        if not key and any(re.search("ot|so", text.lower()) for text in sheet.factorize(position)[1]):
            sheet.header[position], sheet.keys[position] = "OT/SO", "otso"
    batch = own.read(sheet, Options(NHL, {}, options.date_order, options.notes), keep_extras=False)
    columns = batch.columns
    decided_in = columns.get("decided_in", to_categorical(np.full(len(sheet), -1), []))
    columns["decided_in"] = to_categorical(decided_in.codes + 1, ["regulation", *decided_in.categories])
    if sheet.has("notes"):
        columns["neutral"] = sheet.parse_column(
            "notes", lambda x: bool(_NEUTRAL_VENUE_NOTE.search(x.strip())), bool
        )
    columns["playoff"] = np.full(len(sheet), _is_playoff_file(batch))
    return replace(batch, from_provider=True, publisher="hockey-reference")


def _is_playoff_file(batch: Batch) -> bool:
    """Return whether `batch` is the playoff export, which has the same columns but a few repeated pairs."""
    if "playoff" in PurePath(batch.name).name.lower():
        return True
    months = pd.DatetimeIndex(batch.columns["date"]).month
    if ((months < 4) | (months > 9)).any():
        return False
    pairs = {frozenset(pair) for pair in zip(batch.columns["home"], batch.columns["away"], strict=True)}
    return len(pairs) >= 4 and len(months) >= 3 * len(pairs)


PROVIDER = Provider(
    name="hockey-reference",
    credit="Hockey-Reference",
    takes=Sheet,
    recognises=_has_layout,
    read=_read_sheet,
)
