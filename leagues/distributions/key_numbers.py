"""Each sport's empirical weights on margins and totals (key numbers), and its dispersion parameters."""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from leagues.arrays import FloatArray
from leagues.errors import UserError
from leagues.sports import Scoring, Sport

_TOTAL_TO_MARGIN_STD_RATIO = 1.5
"""The ratio is 1 in the NFL and 1.5 in the NBA. The wider distribution is the safer default."""


@dataclass(frozen=True)
class KeyNumberWeights:
    """The departures of real scores from a smooth distribution, such as NFL margins of 3 and 7.

    Attributes:
        default_scores: The expected home and away scores of a match about which nothing is known.
        margins: A weight for each absolute margin from 0. The last one applies to all larger margins.
        totals: Likewise, for each total.
        margin_std: The standard deviation of the margin, in a sport that scores points.
        pace_exponent: `margin_std` is multiplied by (expected total / default total) ** `pace_exponent`.
        sqrt_total_std: The standard deviation of the square root of the total, which is closer to normal than
            the total itself.
        fitted_until: The ISO date of the last match that was fitted, or "" if the weights are defaults.
    """

    default_scores: tuple[float, ...]
    margins: tuple[float, ...] = (1.0,)
    totals: tuple[float, ...] = (1.0,)
    margin_std: float = 0.0
    pace_exponent: float = 0.0
    sqrt_total_std: float = 0.0
    fitted_until: str = ""

    def compute_pace_factor(self, expected_total: ArrayLike) -> FloatArray:
        """Return the multiplier of `margin_std` at this `expected_total`."""
        return (np.maximum(expected_total, 1) / sum(self.default_scores)) ** self.pace_exponent


@cache
def load_key_number_weights(sport: Sport) -> KeyNumberWeights:
    """Load the weights that were fitted for `sport`, or else derive uniform ones from its record.

    Raises:
        UserError: No weights were fitted, and `sport` lacks the scale of its scores.
    """
    file = files("leagues") / "data" / f"scores.{sport.name}.json"
    if file.is_file():
        fields = json.loads(file.read_text(encoding="utf-8"))
        sequences = {name: tuple(fields[name]) for name in ("margins", "totals", "default_scores")}
        return KeyNumberWeights(**fields | sequences)
    if sport.usual_score <= 0:
        raise UserError(f"The Sport {sport.name} needs a usual_score above 0, not {sport.usual_score}.")
    margin_std = sport.margin_deviation
    if sport.scoring is Scoring.POINTS and margin_std <= 0:
        raise UserError(f"The Sport {sport.name} needs a margin_deviation above 0, not {margin_std}.")
    # Delta method: std(sqrt(total)) = std(total) / (2 sqrt(mean total)).
    sqrt_total_std = _TOTAL_TO_MARGIN_STD_RATIO * margin_std / (2 * math.sqrt(2 * sport.usual_score))
    default_scores = (sport.usual_score, sport.usual_score)
    return KeyNumberWeights(default_scores, margin_std=margin_std, sqrt_total_std=sqrt_total_std)
