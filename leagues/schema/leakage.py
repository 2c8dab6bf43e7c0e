"""Detection of target leakage: a covariate that was computed from its own match's result or statistics."""

import numpy as np
import pandas as pd

from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.schema.columns import COLUMNS, Known

_MAX_TARGET_CORRELATION = 0.97
"""No forecast reaches this. In the NFL, a closing spread has a correlation of about 0.45 with the margin."""
_MIN_NON_MODAL_COUNT = 15
"""Columns that are short or nearly constant can be correlated by coincidence."""
_MAX_SAMPLE_SIZE = 2000


def check_target_leakage(matches: pd.DataFrame, covariate_name: str, columns: list[str]) -> None:
    """Reject a covariate that is nearly collinear with a post-match column, in the latest matches.

    Args:
        matches: A match table.
        covariate_name: The declared name, for the message.
        columns: Its single column, or its home and away pair, whose difference and sum are tested too.

    Raises:
        UserError: An absolute correlation exceeds `_MAX_TARGET_CORRELATION`.
    """
    if not {"home_score", "away_score"} <= set(matches):
        return
    sample = matches.dropna(subset=["home_score", "away_score", *columns]).tail(_MAX_SAMPLE_SIZE)
    features = [sample[column].astype(float) for column in columns]
    if len(features) == 2:
        features += [features[0] - features[1], features[0] + features[1]]
    targets = _get_post_match_targets(sample)
    for feature in features:
        for target_name, target in targets.items():
            if (correlation := _compute_abs_correlation(feature, target)) > _MAX_TARGET_CORRELATION:
                raise UserError(
                    f"{covariate_name!r} has a correlation of {correlation:.3f} with each match's own"
                    f" {target_name} (limit {_MAX_TARGET_CORRELATION}), so it was not known before the match."
                    " Compute it from earlier matches only, or declare it with ",
                    Argument("statistics"),
                    ".",
                )


def _get_post_match_targets(matches: pd.DataFrame) -> dict[str, pd.Series]:
    home, away = matches["home_score"].astype(float), matches["away_score"].astype(float)
    derived = {
        "margin": home - away,
        "total": home + away,
        "result": np.sign(home - away),
        "home win": (home > away).astype(float),
        "away win": (home < away).astype(float),
        "draw": (home == away).astype(float),
    }
    return derived | {
        name: matches[name].astype(float)
        for name, column in COLUMNS.items()
        if name in matches and column.known is Known.AFTER and column.kind == "number"
    }


def _compute_abs_correlation(feature: pd.Series, target: pd.Series) -> float:
    """Return the absolute Pearson correlation, or 0 if either series is nearly constant."""
    is_finite = np.isfinite(feature) & np.isfinite(target)
    for series in (feature[is_finite], target[is_finite]):
        if series.empty or len(series) - series.value_counts().max() < _MIN_NON_MODAL_COUNT:
            return 0.0
    return abs(feature[is_finite].corr(target[is_finite]))
