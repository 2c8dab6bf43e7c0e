"""Scoring rules. Probabilities have shape (matches, 3), for home, draw and away; an outcome indexes them."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from leagues.arrays import FloatArray, IntArray

RULES = ("log_loss", "brier", "rps", "accuracy")
_BLOCK_SIZE = 2**16
"""Few enough rows for the working arrays to stay in the CPU cache."""


def compute_log_loss(p: FloatArray) -> FloatArray:
    """Return -ln(p) for the probabilities of the observed outcomes. A `p` of 0 costs 34.5, not infinity."""
    return -np.log(np.maximum(p, 1e-15))


def compute_deviance_residuals(target: FloatArray, p: FloatArray) -> FloatArray:
    """Return flat residuals whose squares sum to twice the cross-entropy of `p`, plus a constant."""
    from scipy.special import kl_div

    divergence = np.maximum(kl_div(target, np.maximum(p, 1e-12)), 0)
    return (np.sign(target - p) * np.sqrt(2 * divergence)).ravel()


def compute_match_scores(p: FloatArray, outcome: IntArray, *, two_way: bool) -> dict[str, FloatArray]:
    """Return each match's log loss, Brier score, ranked probability score and accuracy.

    Args:
        p: The forecast probabilities.
        outcome: The observed outcome of each match.
        two_way: Whether to use the binary Brier score. There must then be no ties, and no draw probability.
    """
    scores = np.empty((len(RULES), len(p)))

    def fill_block(rows: slice) -> None:
        for rule_index, values in enumerate(_score_block(p[rows], outcome[rows], two_way)):
            scores[rule_index, rows] = values

    blocks = [slice(start, start + _BLOCK_SIZE) for start in range(0, len(p), _BLOCK_SIZE)]
    if len(blocks) < 4:
        fill_block(slice(None))
    else:
        with ThreadPoolExecutor(os.cpu_count()) as executor:
            list(executor.map(fill_block, blocks))
    return dict(zip(RULES, scores, strict=True))


def _score_block(p: FloatArray, outcome: IntArray, two_way: bool) -> tuple[FloatArray, ...]:
    indicators = [(outcome == k).astype(float) for k in range(3)]
    home_error, draw_error, away_error = ((p[:, k] - indicators[k]) ** 2 for k in range(3))
    brier = home_error if two_way else home_error + draw_error + away_error
    p_observed = p[:, 0] * indicators[0] + p[:, 1] * indicators[1] + p[:, 2] * indicators[2]
    p_max = np.maximum(np.maximum(p[:, 0], p[:, 1]), p[:, 2]) - 1e-12
    # Equally likely outcomes share the credit, so that accuracy does not depend on the order of the columns.
    favourite_counts = sum((p[:, k] >= p_max).view(np.int8) for k in range(3))
    accuracy = (p_observed >= p_max).astype(float) / favourite_counts
    return compute_log_loss(p_observed), brier, (home_error + away_error) / 2, accuracy
