"""Row-by-row conversion of a sheet to the columns of the match table."""

from typing import Any

import numpy as np

from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet, encode_labels
from leagues.schema.columns import COLUMNS, SIDES
from leagues.user_files import headers, odds_mapping
from leagues.user_files.columns import drop_non_data_rows, parse_schema_column, read_extra_columns
from leagues.user_files.odds_parsing import read_odds_columns
from leagues.user_files.results import read_results
from leagues.user_files.scores import map_score_columns
from leagues.user_files.sport import infer_sport
from leagues.user_files.start_times import read_date_columns


def read(sheet: Sheet, options: Options, *, keep_extras: bool = True) -> Batch:
    """Parse a table that has one row per match.

    Args:
        sheet: The table. Rows that hold no match are dropped from it.
        options: The sport, column mapping and date order, and the log of repairs.
        keep_extras: Whether to keep the columns that the match table's schema lacks.

    Returns:
        The matches, in the order of the rows.

    Raises:
        DataError: A required column is missing, or a cell is invalid.
    """
    return read_rows(headers.infer_layout(sheet, options), options, keep_extras=keep_extras)


def read_rows(layout: headers.Layout, options: Options, *, keep_extras: bool = True) -> Batch:
    """Parse the sheet of `layout` as `read` does. The columns of scores and odds are added to `layout`."""
    sheet, indices = layout.sheet, layout.indices
    drop_non_data_rows(sheet, indices.get("date"), (indices["home"], indices["away"]), options)
    map_score_columns(layout)
    columns: dict[str, Any] = dict(odds_mapping.map_odds_columns(layout))
    headers.check_duplicate_headers(layout, options)
    pending = dict(indices)  # The fields of the result are removed from this as they are consumed.
    columns |= {side: sheet.parse_labels(indices[side], cells.parse_team_name) for side in SIDES}
    columns |= read_date_columns(layout, options)
    sport = options.sport or infer_sport(sheet, pending, columns, options.notes)
    results = read_results(layout, pending, sport)
    columns |= {"home_score": results.home, "away_score": results.away}
    columns |= {field: encode_labels(labels) for field, labels in results.labels.items() if labels.any()}
    if results.result_only.any():
        columns["result_only"] = results.result_only
    if layout.is_team_log and "odds_home" in pending and "odds_away" not in pending:
        columns |= odds_mapping.read_team_log_odds(sheet, pending)
    columns |= read_odds_columns(sheet, pending, sport, options)
    odds_mapping.fill_missing_consensus(columns, pending)
    for field, index in pending.items():
        if field in COLUMNS and field not in columns and field != "sport":
            columns[field] = parse_schema_column(sheet, field, COLUMNS[field], index)
    if layout.is_winner_first:
        columns["winner_first"] = np.ones(len(sheet), bool)
    if keep_extras:
        used = {
            i for field, i in indices.items() if field in COLUMNS or field in columns or field not in pending
        }
        columns |= read_extra_columns(sheet, used, columns, layout.sides)
    return Batch(sheet.name, sheet.rows, sport, columns, from_provider=False, repeats=not sport.is_known)
