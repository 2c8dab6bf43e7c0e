"""Regulation time and overtime.

Where overtime is nearly a coin toss, models learn from regulation time, and three-way odds settle on it.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leagues.arrays import BoolArray, FloatArray
from leagues.sports import Sport


def went_to_overtime(matches: pd.DataFrame) -> BoolArray:
    """Find the matches that were decided in overtime or by a shootout.

    Args:
        matches: The match table.

    Returns:
        A boolean mask with one entry per match.
    """
    return matches["decided_in"].isin(["overtime", "shootout"]).to_numpy()


def is_result_only(matches: pd.DataFrame) -> BoolArray:
    """Return the mask of the `matches` whose score columns hold the result (1, 0.5 or 0), not real scores."""
    if "result_only" not in matches:
        return np.zeros(len(matches), bool)
    return matches["result_only"].to_numpy(dtype=bool, na_value=False)


def regulation_scores(matches: pd.DataFrame, sport: Sport) -> tuple[FloatArray, FloatArray]:
    """Get the scores at the end of regulation time.

    Args:
        matches: The match table.
        sport: The sport. If it does not use regulation time, the final scores are returned.

    Returns:
        The home scores and the away scores.
    """
    home = matches["home_score"].to_numpy(dtype=float)
    away = matches["away_score"].to_numpy(dtype=float)
    if not sport.regulation_time:
        return home, away
    tied_score = np.where(is_result_only(matches), 0.5, np.minimum(home, away))
    is_tied = went_to_overtime(matches)
    return np.where(is_tied, tied_score, home), np.where(is_tied, tied_score, away)


def share_overtime(regulation: FloatArray, home_share: ArrayLike = 0.5) -> FloatArray:
    """Convert regulation-time probabilities to those of the final result.

    Args:
        regulation: Home, draw and away probabilities in regulation time, of shape (match, 3).
        home_share: The probability that the home team wins, given a tie after regulation time.

    Returns:
        Probabilities of the same shape, with 0 for the draw.
    """
    home, tie, away = regulation.T
    home_overtime_win = tie * np.asarray(home_share)
    return np.array([home + home_overtime_win, tie * 0, away + (tie - home_overtime_win)]).T


def compute_overtime_share(p_home: ArrayLike, p_home_reg: ArrayLike, p_draw_reg: ArrayLike) -> FloatArray:
    """Return the probability that the home team wins overtime: (`p_home` - `p_home_reg`) / `p_draw_reg`.

    This inverts `share_overtime`. The result is 0.5 where `p_draw_reg` is 0 or NaN.
    """
    overtime_win = np.asarray(p_home, dtype=float) - np.asarray(p_home_reg, dtype=float)
    tie = np.asarray(p_draw_reg, dtype=float)
    return np.divide(overtime_win, tie, out=np.full(tie.shape, 0.5), where=tie > 0).clip(0, 1)
