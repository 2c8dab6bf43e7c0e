"""What the experiments share: simulated games between players of known strength, on the Elo scale."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from backtests.display import format_html_table, format_text_table
from backtests.walk_forward.capabilities import SupportsRatingScale
from backtests.walk_forward.protocols import Forecaster, label_models
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.sports import GENERIC
from predictor.models.ratings.system import ELO_PER_LOGIT
from predictor.models.registry import make_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Models = str | Forecaster | Iterable[str | Forecaster] | Mapping[str, Forecaster] | None
"""A model, its specification or the label of a default one; several of those; or models by label."""
INITIAL_RATING = 1500
_MAX_GAME_COUNT = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """The result of a simulation.

    Attributes:
        table: The summary.
        details: The data that the plot shows.
        notes: Sentences that explain the summary.
        plot: A function that returns the plot.
    """

    table: pd.DataFrame
    details: pd.DataFrame
    notes: list[str]
    plot: Callable[[], "Figure"]

    def __repr__(self) -> str:
        return format_text_table(self.table, self.notes, ".2f")

    def _repr_html_(self) -> str:
        return format_html_table(self.table, self.notes)


def resolve_models(models: Models, default_specs: Mapping[str, str]) -> dict[str, Forecaster]:
    """Return `models` by label. A string is a key of `default_specs` or a specification; None is all keys."""
    if isinstance(models, Mapping):
        return dict(models)
    models = models or list(default_specs)
    items = [models] if isinstance(models, str | Forecaster) else list(models)
    instances = [
        make_model(default_specs.get(item, item), contests=False) if isinstance(item, str) else item
        for item in items
    ]
    labels = [
        item if isinstance(item, str) else label
        for item, label in zip(items, label_models(instances), strict=True)
    ]
    return label_models(dict(zip(labels, instances, strict=True)))


def check_sizes(seed: int, game_count: int = 0, **parameters: tuple[int, int, int]) -> None:
    """Raise UserError if an experiment's arguments are out of range.

    Args:
        seed: The random seed.
        game_count: The total number of games that it would simulate.
        **parameters: The minimum, the value and the maximum of each size, by parameter name.
    """
    for name, (minimum, value, maximum) in (parameters | {"seed": (0, seed, 2**32 - 1)}).items():
        if not minimum <= value <= maximum:
            raise UserError(Argument(name), f" must be from {minimum:,} to {maximum:,}, not {value:,}.")
    if game_count > _MAX_GAME_COUNT:
        raise UserError(f"The total number of games must be at most {_MAX_GAME_COUNT:,}, not {game_count:,}.")


def build_games(
    days: ArrayLike,
    first: IntArray,
    second: IntArray,
    names: pd.api.extensions.ExtensionArray,
    first_won: ArrayLike = np.nan,
) -> pd.DataFrame:
    """Build a match table of games at a neutral venue.

    Args:
        days: The day of each game, or of all, counted from 1 January 2000.
        first: The first player of each game, as an index into `names`.
        second: The second player, likewise.
        names: The players' names.
        first_won: 1 or 0 for each game, or NaN for one that is scheduled.
    """
    score = np.broadcast_to(np.asarray(first_won, dtype=float), len(first))
    is_played = ~np.isnan(score)
    dates = np.datetime64("2000-01-01", "us") + np.asarray(days) * np.timedelta64(1, "D")
    return pd.DataFrame(
        {
            "date": np.broadcast_to(dates, len(first)),
            "home": names.take(first),
            "away": names.take(second),
            "home_score": score,
            "away_score": 1 - score,
            "sport": GENERIC.name,
            "league": "simulated",
            "season": 2000,
            "neutral": True,
            "playoff": False,
            "decided_in": "regulation",
            "status": pd.Categorical.from_codes(1 - is_played, ["played", "scheduled"]),
            **dict.fromkeys(("odds_home", "odds_draw", "odds_away"), np.nan),
            "result_only": is_played,
        }
    )


def simulate_wins(strength: FloatArray, opponent_strength: FloatArray, rng: np.random.Generator) -> BoolArray:
    """Draw whether each player beats the opponent, with the probability of Elo's logistic curve."""
    return rng.logistic(size=len(strength)) < (strength - opponent_strength) / ELO_PER_LOGIT


def to_elo_scale(model: Forecaster, forecasts: pd.DataFrame | Mapping[str, FloatArray]) -> FloatArray:
    """Return the home and away ratings in `forecasts` on the Elo scale, with the shape (games, 2).

    If `model` has no fixed scale, it is estimated by regressing the log-odds on the rating difference.

    Raises:
        UserError: `forecasts` has no ratings.
    """
    if "home_rating" not in forecasts:
        raise UserError("The laboratory needs models whose forecasts have home_rating and away_rating.")
    ratings = np.column_stack([forecasts["home_rating"], forecasts["away_rating"]]).astype(float)
    initial, points_per_logit = (
        model.rating_scale() if isinstance(model, SupportsRatingScale) else (0.0, None)
    )
    if points_per_logit is None:
        difference = ratings @ [1, -1]
        covariance = difference @ np.log(np.asarray(forecasts["p_home"] / forecasts["p_away"]))
        points_per_logit = difference @ difference / covariance if covariance > 0 else 1.0
    return INITIAL_RATING + (ratings - initial) * ELO_PER_LOGIT / points_per_logit
