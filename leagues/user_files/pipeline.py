"""The steps from a user's sheet to its matches: reshaping, parsing, annotations and plausibility checks."""

import numpy as np
import pandas as pd

from leagues.arrays import StringArray
from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet
from leagues.user_files import annotations, doubles, extra_time, headers, long_odds, reshaping, validation
from leagues.user_files.column_report import report_column_mapping
from leagues.user_files.reader import read_rows

_SCORE_MEASURES = {"score", "goals", "points", "full_time"}


def has_match_columns(sheet: Sheet, options: Options) -> bool:
    """Return whether `sheet` has any of the columns that the user has mapped."""
    return bool(headers.find_user_mapped_columns(sheet, options))


def read_file(sheet: Sheet, options: Options) -> Batch:
    """Return the matches in `sheet`, whether it has a row per match, per team or per price.

    Raises:
        DataError: A required column is missing, a cell is invalid, or the results are implausible.
    """
    sheet = reshaping.add_derived_columns(sheet, options)
    joined_sheet = None if headers.has_mapped_sides(options) else doubles.join_partner_columns(sheet)
    sheet = reshaping.add_team_from_file_name(sheet if joined_sheet is None else joined_sheet, options)
    long_odds.reserve_quote_columns(sheet)
    layout = headers.infer_layout(sheet, options)
    if "date" in layout.indices and not options.single_prices:
        _drop_undated_rows(layout, options)
    batch = read_rows(layout, options)
    batch.dated_by_round = "date" not in layout.indices and not layout.is_winner_first
    venues = _infer_venues(layout, batch)
    annotations.strip_name_annotations(layout, batch)
    annotations.apply_annotations(layout, batch)
    extra_time.read_score_components(layout, batch)
    validation.orient_handicaps(layout, batch, options)
    if layout.is_team_log:
        batch = reshaping.merge_team_rows(batch, venues, options)
    else:
        batch = batch if venues is None else reshaping.orient_by_venue(batch, venues)
        batch = long_odds.merge_odds_rows(sheet, batch, options)
    validation.check_results(layout, batch, options)
    extra_time.restore_regulation_scores(layout, batch, options)
    if joined_sheet is not None or doubles.has_changing_partners(batch):
        batch = doubles.convert_to_contests(batch)
    if sheet.name != "DataFrame" and not options.single_prices:
        report_column_mapping(layout, batch, options)
    return batch


def _drop_undated_rows(layout: headers.Layout, options: Options) -> None:
    """Drop the rows without a date, unless they are most rows, or those with a result exceed 5% of all."""
    sheet, indices = layout.sheet, layout.indices
    dates = sheet.columns[indices["date"]]
    is_undated = np.asarray(pd.isna(dates)) if dates.dtype.kind == "M" else sheet.is_missing(indices["date"])
    if not is_undated.any():
        return
    is_undated = is_undated & ~sheet.is_blank(indices["home"])
    undated = sheet.select_rows(is_undated)
    result_indices = [
        index for index, meaning in layout.meanings.items() if meaning.measures & _SCORE_MEASURES
    ]
    result_indices += [indices[field] for field in ("result", "winner") if field in indices]
    has_result = np.full(len(undated), layout.is_winner_first)
    for index in result_indices:
        has_result |= ~undated.parse_column(index, cells.is_empty, bool)
    # Rows that are not dropped here are rejected when the dates are parsed.
    if has_result.sum() <= len(sheet) / 20 and is_undated.mean() <= 0.5:
        options.notes.add_rows("rows without a date skipped", sheet.name, undated.rows)
        sheet.filter_rows(~is_undated)


def _infer_venues(layout: headers.Layout, batch: Batch) -> StringArray | None:
    """Return where each row's first side played (home, away or neutral), or None if no cell says."""
    venues = reshaping.read_venue_column(layout)
    if venues is None and layout.is_team_log:
        return reshaping.extract_opponent_venue_marks(batch)
    if venues is None:
        is_small = len(batch.columns["home"].categories) <= annotations.MAX_TEAM_COUNT
        return reshaping.extract_home_team_marks(batch) if is_small and layout.sides[0] != "home" else None
    if layout.get_meaning("home").side == "home":
        return np.where(venues == "neutral", venues, "home")
    if layout.is_winner_first and "home_score" in layout.indices and "result_only" in batch.columns:
        # A schedule lists its unplayed matches under the same headers, without points.
        is_unplayed = np.isnan(layout.sheet.parse_numbers(layout.indices["home_score"], lenient=True))
        for field in ("home_score", "away_score"):
            batch.columns[field] = np.where(is_unplayed, np.nan, batch.columns[field])
        batch.columns["result_only"] &= ~is_unplayed
    return venues
