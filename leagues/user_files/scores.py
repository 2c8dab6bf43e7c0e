"""Selection of the two score columns, where several pairs of columns are candidates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leagues.arrays import FloatArray
from leagues.diagnostics import Argument
from leagues.errors import DataError
from leagues.io import cells
from leagues.user_files.headers import Layout, is_numeric_column

_SCORE_MEASURES = (
    *({"score"}, {"full_time", "score"}, {"full_time", "goals"}, {"full_time"}, {"full_time", "points"}),
    *({"goals"}, {"sets"}, {"points"}),
)
"""The measures in the header of a score column, in order of preference."""
_FIELDS = ("home_score", "away_score")


class _Candidate(NamedTuple):
    """A pair of columns that may hold the scores."""

    measures: set[str]
    indices: tuple[int, int]
    home: FloatArray
    away: FloatArray

    @property
    def margins(self) -> FloatArray:
        return self.home - self.away


def map_score_columns(layout: Layout) -> None:
    """Add `home_score` and `away_score` to `layout`, unless they are already mapped or absent."""
    indices = layout.indices
    if any(field in indices for field in _FIELDS):
        _map_other_score(layout)
        return
    candidates = []
    for measures in _SCORE_MEASURES:
        home, away = layout.find_pair(*measures)
        if home is not None and away is not None:
            values = (layout.sheet.parse_numbers(index, lenient=True) for index in (home, away))
            candidates.append(_Candidate(measures, (home, away), *values))
    if not candidates:
        _map_unpaired_scores(layout)
        return
    best = _select_candidate(layout, candidates)
    if best.measures == {"points"} and _are_ranking_points(layout, best):
        return
    home, away = best.indices
    # In "Visitor, Score 1, Home, Score 2", each score follows its team.
    if layout.meanings[home].side == "first" and (home, away) == (indices["away"] + 1, indices["home"] + 1):
        home, away = away, home
    indices.update(home_score=home, away_score=away)


def _are_ranking_points(layout: Layout, candidate: _Candidate) -> bool:
    """Return whether columns of "points" belong to a league table or a ranking, and not to the match."""
    return _has_combined_scores(layout) or (
        not layout.is_winner_first
        and _compute_sign_conflict_rate(candidate.margins, _read_winner_signs(layout)) > 0.1
    )


def _map_other_score(layout: Layout) -> None:
    """Complete a pair with one mapped score. Both must have the same measure: never points against goals."""
    indices = layout.indices
    measures = layout.get_meaning("home_score" if "home_score" in indices else "away_score").measures
    without_scores = replace(
        layout, indices={field: i for field, i in indices.items() if field not in _FIELDS}
    )
    for choice in [measures] if measures in _SCORE_MEASURES else _SCORE_MEASURES:
        _set_missing_scores(
            indices, *(None if i in indices.values() else i for i in without_scores.find_pair(*choice))
        )


def _set_missing_scores(indices: dict[str, int], *column_indices: int | None) -> None:
    for field, index in zip(_FIELDS, column_indices, strict=True):
        if index is not None:
            indices.setdefault(field, index)


def _map_unpaired_scores(layout: Layout) -> None:
    """Map unlike headers, such as Home Score and Away Goals. A single score is mapped, and rejected later."""
    sheet, indices = layout.sheet, layout.indices
    if "score" in indices and sheet.keys.count(sheet.keys[indices["score"]]) == 2:
        del indices["score"]
        map_score_columns(layout)
    elif not _has_combined_scores(layout):
        if layout.is_team_log and "score" in indices and is_numeric_column(sheet, indices["score"]):
            indices["home_score"] = indices.pop("score")
        for measures in _SCORE_MEASURES:
            _set_missing_scores(indices, *layout.find_pair(*measures))
        if layout.is_team_log:  # Sports-Reference calls the two scores Tm and Opp.
            numeric = {
                sheet.keys[i]: i for i in reversed(layout.find_unmapped()) if is_numeric_column(sheet, i)
            }
            _set_missing_scores(indices, numeric.get("tm"), numeric.get("opp"))


def _has_combined_scores(layout: Layout) -> bool:
    """Return whether a column holds both scores in one cell."""
    fields = layout.indices.keys() & {"score", "result"}
    return any(cells.contains_score(text) for x in fields for text in layout.sheet.sample(layout.indices[x]))


def are_league_points(home: FloatArray, away: FloatArray) -> bool:
    """Return whether the scores are only ever table points: 1-1 for a draw, and 3-0 (or 2-0) for a win."""
    low, high = np.sort([home, away], axis=0)[:, ~np.isnan(home + away)]
    is_win = (low != 1) | (high != 1)
    return bool(is_win.any() and (low[is_win] == 0).all() and set(np.unique(high[is_win])) in ({2}, {3}))


def _select_candidate(layout: Layout, candidates: list[_Candidate]) -> _Candidate:
    """Return the most preferred candidate among those whose values are the most plausible as scores."""
    if len(candidates) == 1:
        return candidates[0]
    winner_signs = _read_winner_signs(layout)

    def list_defects(candidate: _Candidate) -> tuple[bool, ...]:
        is_empty = bool(np.isnan(candidate.margins).all())
        contradicts_winners = _compute_sign_conflict_rate(candidate.margins, winner_signs) > 0.1
        is_fractional = bool((candidate.home % 1 > 0).any())
        return is_empty, are_league_points(candidate.home, candidate.away), contradicts_winners, is_fractional

    best, second = sorted(candidates, key=list_defects)[:2]
    # Where a goal is worth several points, the points decide. Table points do not follow the goals.
    if (
        (best.measures, second.measures) == ({"goals"}, {"points"})
        and list_defects(best) == list_defects(second)
        and _compute_sign_conflict_rate(best.margins, second.margins) < 0.2
        and np.nanmean(best.home) > 0
        and not np.array_equal(best.margins, second.margins, equal_nan=True)
    ):
        goals, points = ([layout.sheet.header[index] for index in x.indices] for x in (best, second))
        raise DataError(
            f"{layout.sheet.name}: the score could be {' and '.join(goals)}, or {' and '.join(points)}."
            " Choose, as in ",
            Argument("columns", dict(zip(_FIELDS, points, strict=True))),
            ".",
        )
    return best


def _read_winner_signs(layout: Layout) -> FloatArray:
    """Return 1 where a non-score column says that the first side won, -1 where it lost, and otherwise NaN."""
    sheet, indices = layout.sheet, layout.indices
    if layout.is_winner_first:
        return np.ones(len(sheet))
    if "winner" in indices:
        winner, home, away = (sheet.get_texts(indices[field]) for field in ("winner", "home", "away"))
        return np.select([winner == home, winner == away], [1, -1], np.nan)
    if "result" in indices:
        return 2 * sheet.parse_column(indices["result"], cells.parse_outcome) - 1
    return np.full(len(sheet), np.nan)


def count_sign_agreements(first: FloatArray, second: FloatArray) -> tuple[int, int]:
    """Return the number of rows with equal signs, and with opposite signs. Zero and NaN count as neither."""
    return int((first * second > 0).sum()), int((first * second < 0).sum())


def _compute_sign_conflict_rate(first: FloatArray, second: FloatArray) -> float:
    agreement_count, conflict_count = count_sign_agreements(first, second)
    return conflict_count / max(1, agreement_count + conflict_count)
