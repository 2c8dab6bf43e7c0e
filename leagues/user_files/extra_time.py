"""Cup ties in a user's file: the shoot-out, and the regulation (90-minute) score, on which bets settle."""

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray
from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet
from leagues.schema.columns import SIDES
from leagues.sports import Draws
from leagues.user_files.annotations import search_column, set_label
from leagues.user_files.headers import Layout

_KICKS_AROUND_SCORE = (r"^ *\((\d+)\) ?\d.*\) *$", r"^ *\(\d+\).*\((\d+)\) *$")
_KICKS_AFTER_TEAM_SCORE = r"^ *\d+ ?\((\d+)\) *$"
_SECOND_LEG = r"\bleg 2\b|\b(2nd|second) leg\b"
_MAX_LEG_INTERVAL = pd.Timedelta(days=35)


def read_score_components(layout: Layout, batch: Batch) -> None:
    """Add the stated extra-time and shoot-out goals to `batch`, and subtract them from its scores."""
    _read_bracketed_shootouts(layout, batch)
    pairs = [layout.find_pair("score", period) for period in ("regulation", "extra_time", "shootout")]
    if all(None in pair for pair in pairs):
        return
    # Each has shape (2, matches), from headers such as `score.extraTime.home`.
    regulation, extra_time, shootout = np.array(
        [
            [layout.sheet.parse_numbers(None if None in pair else x, lenient=True) for x in pair]
            for pair in pairs
        ]
    )
    # football-data.org includes extra time and the shoot-out in the full-time score.
    scores = np.array([batch.columns[f"{side}_score"] for side in SIDES])
    scores = np.where((scores >= shootout).all(axis=0) & (scores[0] != scores[1]), scores - shootout, scores)
    scores = np.where((scores >= extra_time).all(axis=0), scores - extra_time, scores)
    scores = np.where(np.isnan(regulation), scores, regulation)
    for side_index, side in enumerate(SIDES):
        batch.columns[f"{side}_score"] = scores[side_index]
        batch.columns[f"{side}_extra_time"] = extra_time[side_index]
        batch.columns.setdefault(f"{side}_shootout", shootout[side_index])


def _read_bracketed_shootouts(layout: Layout, batch: Batch) -> None:
    """Read shoot-outs as FBref writes them: (4) 1-1 (2), or 1 (4) in one team's column."""
    sheet, indices = layout.sheet, layout.indices
    if "decided_in" not in batch.columns or "home_shootout" in batch.columns:
        return
    if "home_score" in indices and "away_score" in indices:
        home, away = (
            _extract_number(sheet, indices[f"{side}_score"], _KICKS_AFTER_TEAM_SCORE) for side in SIDES
        )
    elif "score" in indices and indices["home"] < indices["away"]:
        home, away = (_extract_number(sheet, indices["score"], pattern) for pattern in _KICKS_AROUND_SCORE)
    else:
        return
    if (has_shootout := ~np.isnan(home + away)).any():
        batch.columns.update(home_shootout=home, away_shootout=away)
        set_label(batch, "decided_in", has_shootout, "shootout")


def _extract_number(sheet: Sheet, index: int, pattern: str) -> FloatArray:
    codes, texts = sheet.factorize(index)
    return pd.Series(texts, dtype=object).str.extract(pattern, expand=False).to_numpy(float)[codes]


def restore_regulation_scores(layout: Layout, batch: Batch, options: Options) -> None:
    """Subtract the deciding goals of extra time from the scores of `batch`.

    A tie goes to extra time only if it is level on aggregate, so the margin after 90 minutes is known, and
    with it the result. Goals that both teams scored in extra time cannot be told from earlier ones.
    """
    columns = batch.columns
    if batch.sport.draws is not Draws.PRICED or "decided_in" not in columns or _has_regulation_scores(layout):
        return
    home, away = columns["home_score"], columns["away_score"]
    is_extended = columns["decided_in"].isin(["overtime", "shootout"]) & ~np.isnan(home + away)
    is_extended &= np.isnan(columns.get("home_extra_time", np.nan)) & ~columns.get("result_only", np.False_)
    if not is_extended.any():
        return
    margins = _compute_first_leg_deficits(batch, is_extended)
    margins[np.isnan(margins) & ~_find_second_legs(layout, batch)] = 0
    regulation_away = np.minimum(away, home - margins)
    regulation_home = regulation_away + margins
    is_known = is_extended & (regulation_home >= 0) & (regulation_away >= 0)
    is_changed = is_known & (home - away != margins)
    is_won_in_extra_time = is_changed & (columns["decided_in"] == "overtime")
    for side, final, regulation in zip(SIDES, (home, away), (regulation_home, regulation_away), strict=True):
        columns[f"{side}_score"] = np.where(is_changed, regulation, final)
        stated = columns.get(f"{side}_extra_time", np.nan)
        columns[f"{side}_extra_time"] = np.where(is_won_in_extra_time, final - regulation, stated)
    options.notes.add_rows("scores taken back to where the tie was level", batch.name, batch.rows[is_changed])
    options.notes.add_rows(
        "scores that may include extra time", batch.name, batch.rows[is_extended & ~is_known]
    )


def _has_regulation_scores(layout: Layout) -> bool:
    """Return whether this is a saved match table, or a file with separate columns for extra time."""
    if layout.sheet.has("decidedin") or None not in layout.find_pair("score", "regulation"):
        return True
    indices = layout.find_hint_columns("extra_time")
    return any(layout.sheet.parse_column(index, cells.contains_score, bool).any() for index in indices)


def _compute_first_leg_deficits(batch: Batch, mask: BoolArray) -> FloatArray:
    """Return, where `mask` is true, the margin by which the home team lost the first leg, or else NaN."""
    keys = [field for field in (*SIDES, "league", "competition", "stage") if field in batch.columns]
    table = pd.DataFrame({field: batch.columns[field] for field in keys}).astype(object)
    table = table.assign(date=batch.columns["date"], row=np.arange(len(table)))
    reversed_table = table.rename(columns={"home": "away", "away": "home"})
    legs = table[mask].merge(reversed_table, on=keys, suffixes=("", "_first"))
    is_tie = (legs["date"] - legs["date_first"]).between(
        pd.Timedelta(0), _MAX_LEG_INTERVAL, inclusive="right"
    )
    legs = legs[is_tie].sort_values("date_first")
    deficits = np.full(len(table), np.nan)
    deficits[legs["row"]] = batch.margins[legs["row_first"]]
    return deficits


def _find_second_legs(layout: Layout, batch: Batch) -> BoolArray:
    """Return the mask of the rows of `batch` that a note, or a column "leg", marks as a second leg."""
    sheet = layout.sheet
    mask = search_column(sheet, "leg", r"^2") if sheet.has("leg") else np.zeros(len(sheet), bool)
    for index in layout.find_hint_columns("remarks"):
        mask |= search_column(sheet, index, _SECOND_LEG)
    return np.isin(batch.rows, sheet.rows[mask])
