"""The result of each match in a user's file: from two score columns, from one, or only from the winner."""

import re
from collections.abc import Sequence

import numpy as np

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.errors import DataError
from leagues.io import cells
from leagues.schema.columns import SIDES
from leagues.sports import Sport
from leagues.text import normalize_text
from leagues.user_files.headers import Layout, suggest_column


class Results:
    """The results of a sheet's rows, which are filled in column by column.

    Attributes:
        home: The first side's scores, with NaN where unknown.
        away: The second side's scores.
        result_only: Where the "scores" are outcomes (1, 0.5 or 0), because only the winner is known.
        labels: The text columns `status` and `decided_in`, which are empty where the file does not say.
    """

    def __init__(self, row_count: int) -> None:
        self.home: FloatArray = np.full(row_count, np.nan)
        self.away: FloatArray = np.full(row_count, np.nan)
        self.result_only: BoolArray = np.zeros(row_count, bool)
        self.labels = {field: np.full(row_count, "", dtype=object) for field in ("status", "decided_in")}

    @property
    def is_missing(self) -> BoolArray:
        """The mask of the rows that have no score yet."""
        return np.isnan(self.home) & np.isnan(self.away)

    def set_scores(self, mask: BoolArray, home: FloatArray, away: FloatArray) -> None:
        """Overwrite the scores where `mask` is true."""
        self.home = np.where(mask, home, self.home)
        self.away = np.where(mask, away, self.away)

    def set_outcomes(self, mask: BoolArray, outcomes: FloatArray) -> None:
        """Use the first side's `outcomes` (1, 0.5 or 0) as scores, where known and `mask` is true."""
        mask = mask & ~np.isnan(outcomes)
        self.set_scores(mask, outcomes, 1 - outcomes)
        self.result_only |= mask

    def set_labels(self, codes: IntArray, states: Sequence[tuple[str, str]]) -> None:
        """Overwrite `status` and `decided_in` with the non-empty parts of `states[codes]`."""
        for part, field in enumerate(self.labels):
            labels = np.array([state[part] for state in states], dtype=object)
            if labels.any():
                self.labels[field] = np.where(labels.astype(bool)[codes], labels[codes], self.labels[field])


def read_results(layout: Layout, pending: dict[str, int], sport: Sport) -> Results:
    """Read the results, from the most informative columns first. Consumed fields leave `pending`."""
    sheet = layout.sheet
    results = Results(len(sheet))
    if "home_score" in pending or "away_score" in pending:
        results.home, results.away = (_read_team_scores(results, layout, pending, side) for side in SIDES)
    if {"winner", "result"} <= pending.keys() and not any(
        map(cells.contains_score, sheet.sample(pending["result"]))
    ):
        del pending["result"]  # Beside the winner's name, it can only say how the match was won.
    for field in ("score", "result"):
        if field in pending and results.is_missing.any():
            _fill_from_column(results, layout, pending, field, sport)
    if layout.is_winner_first:
        is_reversed = results.home < results.away
        sheet.check_rows(is_reversed & sport.is_known, "the winner has the lower score")
        # In golf or a race the lower score wins, so such scores are useless to a model.
        results.set_outcomes(np.isnan(results.home) | is_reversed.any(), np.ones(len(sheet)))
    elif "winner" in pending:
        _fill_outcomes(results, layout, pending, "winner")
    for field, parser in (("decided_in", _parse_decided_in), ("status", cells.parse_status)):
        if field in pending:
            results.set_labels(*sheet.parse(pending.pop(field), parser))
    return results


def _read_team_scores(results: Results, layout: Layout, pending: dict[str, int], side: str) -> FloatArray:
    """Return one side's scores. A cell may add the shoot-out, as in 1 (4), or hold a status."""
    sheet = layout.sheet
    index = pending.pop(f"{side}_score", None)
    if index is None and not layout.is_team_log:  # In a team log, the opponent's row has the score.
        field = f"{layout.sides[SIDES.index(side)] if layout.is_winner_first else side}_score"
        raise DataError(
            f"{sheet.name}: the column {field!r} is missing. Name it with ", suggest_column(field), "."
        )
    if index is None or sheet.columns[index].dtype.kind in "iuf":
        return sheet.parse_numbers(index)
    codes, scores = sheet.parse(index, cells.parse_team_score)
    results.set_labels(codes, [score[2:] for score in scores])
    return np.array([score.home for score in scores], dtype=float)[codes]


def _fill_from_column(
    results: Results, layout: Layout, pending: dict[str, int], field: str, sport: Sport
) -> None:
    """Fill the missing results from the column `field`, which holds both scores or an outcome code."""
    is_missing = results.is_missing
    index = pending[field]
    codes, texts = layout.sheet.factorize(index)
    if (layout.is_winner_first or "winner" in pending) and not all(map(_try_parse_score, texts)):
        # Set scores and the like are not one score. They remain as an extra column.
        results.set_labels(
            codes, [("awarded" if re.search("w/o|walkover", x.lower()) else "", "") for x in texts]
        )
    elif any(map(cells.contains_score, texts)):
        # A score between the two teams, as in "Visitor, Score, Home", follows their order.
        order = (1, 0) if (pending["away"], pending["home"]) == (index - 1, index + 1) else (0, 1)
        codes, scores = layout.sheet.parse(pending.pop(field), cells.parse_score)
        scores = _clear_kickoff_times(texts, scores)
        home, away = (np.array([score[side] for score in scores], dtype=float)[codes] for side in order)
        results.set_scores(is_missing, home, away)
        if ((home + away == 1) | np.isnan(home)).all() and (not sport.is_known or (home == 0.5).any()):
            results.result_only = is_missing & ~np.isnan(home)
        results.set_labels(codes, [score[2:] for score in scores])
    elif is_missing.all() or not all(cells.is_empty(texts[code]) for code in np.unique(codes[is_missing])):
        _fill_outcomes(results, layout, pending, field)


def _clear_kickoff_times(texts: list[str], scores: list[cells.Score]) -> list[cells.Score]:
    """Blank the likes of 15:30 in a low-scoring sport: results pages show a fixture's time as its score."""
    is_time = [bool(re.fullmatch(r" *(1\d|2[0-3]):[0-5][05] *", text)) for text in texts]
    cleared = [cells.Score() if timed else score for score, timed in zip(scores, is_time, strict=True)]
    totals = [score.home + score.away for score in cleared if not np.isnan(score.home + score.away)]
    return cleared if totals and np.median(totals) < 10 else scores


def _try_parse_score(text: str) -> cells.Score | None:
    return cells.parse_or_default(cells.parse_score, text, None)


def _fill_outcomes(results: Results, layout: Layout, pending: dict[str, int], field: str) -> None:
    """Fill the missing results from the winner's name, or from a code such as H, X or 0.5."""
    sheet = layout.sheet
    index = pending.pop(field)
    codes, texts = sheet.factorize(index)
    numbers = np.array([cells.parse_number_or_nan(text) for text in texts], dtype=float)
    if 2 in numbers:  # The codes are 1, X, 2. A 0 could then be a draw or a loss, so it is rejected.
        numbers = np.select([numbers == 1, numbers == 2], [1.0, 0.0], np.nan)
    is_outcome = (numbers >= 0) & (numbers <= 1)
    outcomes = np.where(is_outcome, numbers, list(map(cells.parse_outcome, texts)))[codes]
    winners, home, away = (
        sheet.parse_column(column, lambda text: normalize_text(text).casefold(), object)
        for column in (index, pending["home"], pending["away"])
    )
    # With teams called A and B, "A" is a name. Among H, D and A it is a code, whatever the teams are called.
    if field == "winner" or (np.isnan(outcomes) & ((winners == home) | (winners == away))).any():
        outcomes = np.select([winners == home, winners == away], [1.0, 0.0], outcomes)
    scores = list(map(_try_parse_score, texts))
    is_invalid = np.isnan(outcomes) & np.isnan(results.home) & np.array([not x for x in scores], bool)[codes]
    if is_invalid.any():
        cell = texts[codes[is_invalid.argmax()]]
        sheet.reject_rows(
            is_invalid, f"in column {sheet.header[index]!r}, {cell!r} is not a result such as H, D, A or 1-0"
        )
    results.set_labels(codes, [score[2:] if score else ("", "") for score in scores])
    results.set_outcomes(results.is_missing, outcomes)


def _parse_decided_in(text: str) -> tuple[str, str]:
    """Return an empty status, and `decided_in` from an overtime flag or from a word such as "SO"."""
    if cells.is_empty(text):
        return "", ""
    try:
        return "", "overtime" if cells.parse_boolean(text) else "regulation"
    except ValueError:
        return "", cells.parse_status(text)[1]
