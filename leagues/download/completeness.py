"""Checks that a downloaded file is complete: not truncated, and without data loss against the cache."""

import datetime as dt
import json
from collections import Counter

import numpy as np
import pandas as pd

from leagues.io.sheet import Batch


def is_truncated(url: str, body: bytes, is_delimited: bool) -> bool:
    """Return whether `body` ends inside a CSV row, or is undelimited and no valid JSON."""
    if not url.endswith(".csv"):
        try:
            json.loads(body)
        except (ValueError, RecursionError):
            return not is_delimited
        return False
    if body.endswith((b"\n", b"\r")):
        return False
    earlier_lines, _, last_line = body.rpartition(b"\n")
    return not is_delimited or last_line.count(b",") < earlier_lines.rpartition(b"\n")[2].count(b",")


def has_all_results(batch: Batch) -> bool:
    """Return whether no match of `batch` is pending, and every team has hosted every other team."""
    matches = _summarize_matches(batch)
    regular = matches[~matches["playoff"]]
    team_count = len({*regular["home"], *regular["away"]})
    settled_count = len(regular[regular["is_settled"]].drop_duplicates(["home", "away"]))
    return settled_count >= team_count * (team_count - 1) and not matches["is_pending"].any()


def describe_season_loss(old: Batch, new: Batch, is_delimited: bool) -> str | None:
    """Describe what the response `new` lacks of the cached `old`, or return None for a mere correction.

    A response that is not `is_delimited` may be truncated, so it must lack nothing.
    """
    before, after = _summarize_matches(old), _summarize_matches(new)
    expected = before[before["has_score"] | before["is_pending"]]
    return _describe_lost_results(before, after, is_delimited) or _describe_lost_rows(
        "matches", expected, after, is_delimited
    )


def describe_window_loss(
    old: Batch, new: Batch, is_delimited: bool, *, upcoming_only: bool = False
) -> str | None:
    """Like `describe_season_loss`, for a file that covers a window of a few days.

    Fixtures leave such a file when they are rescheduled, or when a playoff series ends early. With
    `upcoming_only`, they also leave it once they are played.
    """
    before, after = _summarize_matches(old), _summarize_matches(new)
    if cause := _describe_lost_results(before, after, is_delimited):
        return cause
    has_new_results = after["has_score"].sum() > before["has_score"].sum()
    if is_delimited and (has_new_results or after["date"].max() > before["date"].max()):
        return None
    expected = before[before["is_pending"] & ~before["playoff"]]
    if upcoming_only:
        expected = expected[expected["date"] > pd.Timestamp(dt.date.today())]
    return _describe_lost_rows("fixtures", expected, after, is_delimited)


def _describe_lost_results(before: pd.DataFrame, after: pd.DataFrame, is_delimited: bool) -> str | None:
    before, after = before[before["has_score"]], after[after["is_settled"]]
    # A correction may affect any date. Losing the latest date indicates an older or truncated file.
    has_latest_date = (after["date"] >= before["date"].max()).any()
    return _describe_lost_rows("results", before, after, is_delimited and has_latest_date)


def _describe_lost_rows(
    row_kind: str, before: pd.DataFrame, after: pd.DataFrame, may_be_correction: bool
) -> str | None:
    # A renamed team keeps its dates, and a rescheduled match keeps its teams. A lost row shows in both keys.
    lost_count = min(
        (_count_keys(before[key]) - _count_keys(after[key])).total()
        for key in (["date"], ["season", "home", "away"])
    )
    tolerance = min(3, 1 + len(before) // 100) if may_be_correction else 0
    if lost_count > tolerance:
        return f"the response lacks {lost_count:,} of the {row_kind} in the cache"
    return None


def _count_keys(keys: pd.DataFrame) -> Counter[tuple[object, ...]]:
    return Counter(keys.itertuples(index=False, name=None))


def _summarize_matches(batch: Batch) -> pd.DataFrame:
    matches = pd.DataFrame({name: np.asarray(batch.columns[name]) for name in ("date", "home", "away")})
    matches = matches.assign(
        season=np.nan_to_num(batch.columns.get("season", 0)),
        playoff=batch.columns.get("playoff", False),
        status=batch.columns.get("status", ""),
        has_score=~np.isnan(batch.columns["home_score"]),
    )
    matches["is_settled"] = matches["has_score"] | matches["status"].isin(["awarded", "cancelled"])
    matches["is_pending"] = ~matches["is_settled"] & ~matches["status"].isin(["postponed", "exhibition"])
    return matches
