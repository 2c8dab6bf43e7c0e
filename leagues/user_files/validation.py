"""Plausibility checks on a user's parsed file. What fails is repaired, rejected or reported."""

import datetime as dt

import numpy as np
import pandas as pd

from leagues import teams
from leagues.arrays import BoolArray, FloatArray
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import DataError
from leagues.io.sheet import Batch, Options, to_categorical
from leagues.schema.columns import SIDES
from leagues.text import format_count
from leagues.timezones import MAX_UTC_OFFSET
from leagues.user_files.headers import Layout, suggest_column
from leagues.user_files.scores import are_league_points, count_sign_agreements

_MIN_SAMPLE_SIZE = 30
"""The number of matches from which a pattern is no longer taken for a coincidence."""
_FIRST_SYNTHETIC_DATE = np.datetime64("1970-01-01")


def check_results(layout: Layout, batch: Batch, options: Options) -> None:
    """Check the dates, seasons, scores and odds of `batch`, and repair it in place.

    Raises:
        DataError: Many results lie in the future, or one side of a known sport nearly always wins.
    """
    columns, indices = batch.columns, layout.indices
    if "date" in indices and len(batch.rows):
        _clear_future_results(batch, options)
        if "season" in columns:
            _normalize_seasons(batch, options)
    home, away = columns["home_score"], columns["away_score"]
    if "home_score" in indices and "home_score" not in options.columns:
        min_count = 4 if "points" in layout.get_meaning("home_score").measures else _MIN_SAMPLE_SIZE
        if len(home) >= min_count and (home == away).any() and are_league_points(home, away):
            outcomes = (1 + np.sign(home - away)) / 2
            columns.update(home_score=outcomes, away_score=1 - outcomes, result_only=~np.isnan(home))
            header = layout.get_header("home_score")
            options.notes.add(f"{header!r} holds league points, so only who won is used", batch.name)
    score_index = indices.get("score", indices.get("result", -1))
    has_combined_scores = "home_score" not in indices and "result_only" not in columns
    if layout.sides[0] == "home" and has_combined_scores and indices["away"] < indices["home"] < score_index:
        options.notes.add(
            "scores read home team first, though the away team's column comes first", batch.name
        )
    if not layout.is_winner_first:
        _check_win_balance(layout, batch, options)
    if "odds_home" in columns:
        win_count, loss_count = count_sign_agreements(_compute_probability_differences(batch), batch.margins)
        if _is_significantly_greater(loss_count, win_count):
            cause = f"the favourite loses {loss_count:,} of {win_count + loss_count:,} matches"
            options.notes.add(f"{cause}: are the two sides' odds exchanged?", batch.name)


def _clear_future_results(batch: Batch, options: Options) -> None:
    """Turn results that are dated after today, in every time zone, into fixtures."""
    columns = batch.columns
    days = columns["date"].astype("datetime64[D]")
    latest_time = dt.datetime.now(dt.UTC) + dt.timedelta(seconds=MAX_UTC_OFFSET)
    is_future = (days > np.datetime64(latest_time.date())) & ~np.isnan(columns["home_score"])
    # A saved table of undated results has a synthetic day for each row, which may run past today.
    if days.min() == _FIRST_SYNTHETIC_DATE or not is_future.any():
        return
    row_numbers = batch.rows[is_future]
    if batch.name == "DataFrame":  # A program may be trying out hypothetical results.
        options.notes.add_rows("results dated in the future", batch.name, row_numbers)
        return
    if len(row_numbers) >= _MIN_SAMPLE_SIZE and len(np.unique(columns["home_score"][is_future])) > 3:
        raise DataError(
            f"{batch.name}, row {row_numbers[0]}: this result is dated {days[is_future][0]},"
            f" in the future ({format_count(len(row_numbers), 'row is', 'rows are')} like this)."
            " Check the years, and write them in full."
        )
    options.notes.add_rows("results dated in the future, kept as fixtures", batch.name, row_numbers)
    columns |= {field: np.where(is_future, np.nan, columns[field]) for field in ("home_score", "away_score")}
    if (status := columns.get("status")) is not None:
        columns["status"] = to_categorical(np.where(is_future, -1, status.codes), list(status.categories))


def _normalize_seasons(batch: Batch, options: Options) -> None:
    """Label each season by its starting year, where the file uses its last year or writes 2022/23 as 2223."""
    seasons = batch.columns["season"]
    years = batch.columns["date"].astype("datetime64[Y]").astype(int) + 1970

    def is_consistent(candidates: FloatArray) -> BoolArray:
        return (years == candidates) | (years == candidates + 1)

    # A DataFrame's years are taken as given, so that a program's results and fixtures stay consistent.
    is_file = batch.name != "DataFrame"
    if is_file or (abs(seasons - years) > 1).any():
        first, second = np.divmod(seasons, 100)
        expanded = np.where((first + 1) % 100 == second, years - (years - first) % 100, np.nan)
        seasons = np.where(~is_consistent(seasons) & is_consistent(expanded), expanded, seasons)
    if (
        is_file
        and (years == seasons - 1).mean() > 0.1
        and is_consistent(seasons - 1)[~np.isnan(seasons)].mean() > 0.99
    ):
        seasons = seasons - 1
        options.notes.add("seasons named by their last year given their first", batch.name)
    is_outlier = (seasons > 1700) & ~is_consistent(seasons)
    options.notes.add_rows("dates far from their season", batch.name, batch.rows[is_outlier])
    batch.columns["season"] = seasons


def _check_win_balance(layout: Layout, batch: Batch, options: Options) -> None:
    """Detect a column that names the winner: its team wins at least 95% of the decided matches."""
    wins = [(batch.margins > 0).sum(), (batch.margins < 0).sum()]
    if sum(wins) < _MIN_SAMPLE_SIZE or max(wins) < 0.95 * sum(wins):
        return
    winner, loser = map(layout.get_header, SIDES if wins[0] > wins[1] else SIDES[::-1])
    message = Diagnostic(
        f"{winner!r} wins {max(wins):,} of {sum(wins):,} decided matches."
        " If it names the winner and not the home team, add ",
        Argument("columns", {"winner": winner, "loser": loser}),
    )
    is_varied = len(pd.unique(batch.margins)) > 3 and len(batch.columns["home"].categories) > 3
    if batch.sport.is_known and is_varied:
        raise DataError(f"{batch.name}: ", message, ".")
    if batch.sport.is_known or wins[1]:  # Otherwise the sides are shuffled later, with a note.
        options.notes.add(message, batch.name)


def _compute_probability_differences(batch: Batch) -> FloatArray:
    """Return the home minus the away implied probability, with NaN where there are no odds."""
    if "odds_home" not in batch.columns:
        return np.full(len(batch.rows), np.nan)
    return 1 / batch.columns["odds_home"] - 1 / batch.columns["odds_away"]


def _is_significantly_greater(count: int, other_count: int) -> bool:
    """Return whether `count` exceeds `other_count` by three standard errors, as in a sign test."""
    return count - other_count > 3 * np.sqrt(count + other_count)


def orient_handicaps(layout: Layout, batch: Batch, options: Options) -> None:
    """Express the handicap lines of `batch` for the home team, and drop those whose sign is unknown.

    The sign is tested against the moneyline favourite or, with fewer than three clear ones, the results.
    """
    _read_favourite_spreads(layout, batch, options)
    columns = batch.columns
    differences = _compute_probability_differences(batch)
    for field in [name for name in layout.indices if name.endswith("handicap_line") and name in columns]:
        lines = columns[field]
        header = layout.get_header(field)
        # Beside handicap odds, the line is the home team's.
        has_odds = field.replace("handicap_line", "odds_handicap_home") in layout.indices
        has_side = has_odds or header == field or field in options.columns or layout.get_meaning(field).side
        same, opposite = count_sign_agreements(-lines, np.where(abs(differences) > 0.1, differences, np.nan))
        if same + opposite >= 3:
            is_confirmed, is_reversed = same > 4 * opposite, opposite > 4 * same
        else:
            same, opposite = count_sign_agreements(-lines, batch.margins)
            is_confirmed = _is_significantly_greater(same, opposite)
            is_reversed = _is_significantly_greater(opposite, same)
        has_both_signs = (lines > 0).any() and (lines < 0).any()
        if is_reversed and (has_side or has_both_signs):
            columns[field] = 0 - lines
            options.notes.add(f"the sign of {header!r} reversed, since it favours the underdog", batch.name)
        elif not has_side and not (is_confirmed and has_both_signs):
            del columns[field], layout.indices[field]
            cause = f"{header!r} not used, since it names no side (if it is added to the home score, add "
            options.notes.add(Diagnostic(cause, suggest_column(field, header), ")"), batch.name)
            continue
        is_conflict = (columns[field] * differences > 0) & (abs(differences) > 0.2)
        options.notes.add_rows("spreads that go against their moneyline", batch.name, batch.rows[is_conflict])


def _read_favourite_spreads(layout: Layout, batch: Batch, options: Options) -> None:
    """Derive `handicap_line` from the favourite's spread and a column that names the favourite."""
    meanings = layout.meanings.items()
    spread_indices = [index for index, meaning in meanings if meaning.measures == {"favourite", "handicap"}]
    name_indices = [index for index, meaning in meanings if meaning.measures - {"id"} == {"favourite"}]
    if not spread_indices or not name_indices:
        return
    layout.indices.update(favourite_spread=spread_indices[-1], favourite=name_indices[-1])
    spreads = abs(layout.sheet.parse_numbers(spread_indices[-1], lenient=True))
    favourite, home, away = (
        layout.sheet.parse_column(
            layout.indices[field], lambda x: teams.get_team_key(x.strip(), batch.sport), object
        )
        for field in ("favourite", *SIDES)
    )
    lines = np.select([spreads == 0, favourite == home, favourite == away], [0.0, -spreads, spreads], np.nan)
    dropped_rows = batch.rows[np.isnan(lines) & ~np.isnan(spreads)]
    options.notes.add_rows("spreads dropped, since the favourite is neither team", batch.name, dropped_rows)
    batch.columns["handicap_line"] = lines
