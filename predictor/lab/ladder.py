"""Ladders: models that rate players who are identified by integers, one round at a time.

In a round, `first[i]` plays `second[i]`.
"""

from typing import cast

import numpy as np
import pandas as pd

from backtests.walk_forward.protocols import Forecaster, clone_model
from backtests.walk_forward.stepping import Bounds
from leagues.arrays import BoolArray, FloatArray, IntArray
from predictor.lab.experiment import build_games, to_elo_scale
from predictor.models import BetaElo, Elo, Glicko, Glicko2, TrueSkill
from predictor.models.base.encoded import CodedModel
from predictor.models.kernels.encoding import to_readonly_array

_INDEX_ONLY_MODELS = (Elo, Glicko, Glicko2, TrueSkill, BetaElo)
"""Models whose kernels need nothing but the players' indices, unless a setting names players."""
_SETTINGS_WITH_NAMES = ("starting_ratings", "season_ratings")


class TableLadder:
    """A ladder for any model, through `predict` and `update`. A round costs some milliseconds."""

    def __init__(self, model: Forecaster) -> None:
        self._model = clone_model(model)

    def get_ratings(self, day: int, first: IntArray, second: IntArray) -> FloatArray:
        """Return the ratings on the Elo scale, with the shape (pairs, 2)."""
        return to_elo_scale(self._model, self._model.predict(_build_round(day, first, second, np.nan)))

    def update(self, day: int, first: IntArray, second: IntArray, first_won: BoolArray) -> None:
        self._model.update(_build_round(day, first, second, first_won))


class EncodedLadder:
    """A faster `TableLadder`, which encodes one round of `pair_count` games and reuses it as a template."""

    def __init__(self, model: CodedModel, pair_count: int) -> None:
        self._model = model
        first = np.arange(pair_count)
        self._dataset = model.prepare(_build_round(0, first, pair_count + first, 1.0))

    def get_ratings(self, day: int, first: IntArray, second: IntArray) -> FloatArray:
        forecasts = self._run_round(
            day, first, second, np.full(len(first), np.nan), np.array([0, len(first)])
        )
        return to_elo_scale(self._model, forecasts)

    def update(self, day: int, first: IntArray, second: IntArray, first_won: BoolArray) -> None:
        self._run_round(day, first, second, first_won.astype(float), None)

    def _run_round(
        self, day: int, first: IntArray, second: IntArray, score: FloatArray, bounds: Bounds | None
    ) -> dict[str, FloatArray]:
        template = self._dataset[1]
        matches = template._replace(
            home=to_readonly_array(first, np.uint32),
            away=to_readonly_array(second, np.uint32),
            day=to_readonly_array(template.day + day, np.int64),
            home_score=to_readonly_array(score),
            away_score=to_readonly_array(1 - score),
        )
        return self._model._advance_anonymous(self._dataset, matches, bounds)


def needs_tables(model: Forecaster) -> bool:
    """Return whether `model` needs a `TableLadder`."""
    if not isinstance(model, CodedModel) or type(model) not in _INDEX_ONLY_MODELS:
        return True
    return any(model.settings().get(name) for name in _SETTINGS_WITH_NAMES)


def create_ladder(model: Forecaster, pair_count: int) -> TableLadder | EncodedLadder:
    """Return an unfitted ladder with the settings of `model`, for rounds of `pair_count` games."""
    return TableLadder(model) if needs_tables(model) else EncodedLadder(cast(CodedModel, model), pair_count)


def _build_round(day: int, first: IntArray, second: IntArray, first_won: BoolArray | float) -> pd.DataFrame:
    names = pd.array(np.append(first, second).astype(str), dtype="str")
    indices = np.arange(len(first))
    return build_games(day, indices, len(first) + indices, names, first_won)
