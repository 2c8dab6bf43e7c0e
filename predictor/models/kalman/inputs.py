"""The vectorised encoding of a match table as the recursion's inputs. No tunable setting affects them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray
from leagues.schema.columns import SIDES
from leagues.sports import Scoring, Sport
from predictor.models.base.state import ModelState
from predictor.models.kalman import declarations, market
from predictor.models.kalman.priors import Prior
from predictor.models.kalman.records import NO_INDEX, MatchFeatures, MatchObservations, RecordMatrix
from predictor.models.kernels.encoding import EncodedMatches, get_optional_column, to_readonly_array
from predictor.models.kernels.records import Records


class FilterInputs(NamedTuple):
    """What the recursion reads of a match table, besides `EncodedMatches`."""

    features: RecordMatrix
    """`MatchFeatures` records, with shape (match, side)."""
    observed: Records[MatchObservations]
    statistics: FloatArray
    """Shape (match, side, statistic), but with no rows if the table has none of the statistics."""
    covariates: FloatArray
    """As `UserRegressions.values`."""
    priors: Records[Prior]


def encode_inputs(state: ModelState, matches: pd.DataFrame, games: EncodedMatches) -> FilterInputs:
    """Encode the `matches`, of which `games` is the basic encoding. New starters are added to `state`."""
    features = MatchFeatures.create_array(2 * len(matches)).reshape(-1, 2)
    features["starter"] = NO_INDEX
    starter_encoder = state.get_encoder("starters")
    for index, side in enumerate(SIDES):
        features["rest_days"][:, index] = get_optional_column(matches, f"{side}_rest")
        if f"{side}_starter" in matches and len(matches):
            (features["starter"][:, index],) = starter_encoder.encode(
                [matches[f"{side}_starter"]], str.casefold
            )
    priors, features["prior"] = declarations.encode_priors(state, games)
    return FilterInputs(
        features,
        _encode_observations(matches, games, state.sport),
        to_readonly_array(declarations.encode_statistics(matches, state.settings)),
        to_readonly_array(declarations.encode_covariates(matches, state.settings["covariates"])),
        priors,
    )


def _encode_observations(
    matches: pd.DataFrame, games: EncodedMatches, sport: Sport
) -> Records[MatchObservations]:
    observed = MatchObservations.create_array(len(matches))
    for name in ("shots", "shots_on_target", "xg", "nonshot_xg"):
        home, away = (get_optional_column(matches, f"{side}_{name}") for side in SIDES)
        total = observed[f"{name}_total"] = home + away
        observed[f"{name}_share"] = home / np.where(total > 0, total, np.nan)
    observed["market_difference"], observed["market_log_rate"], observed["market_draw_inflation"] = (
        market.compute_implied_predictors(matches, sport)
    )
    if sport.scoring is Scoring.GOALS:
        observed["red_card_difference"] = _compute_red_card_difference(matches).clip(-2, 2)
    observed["importance"] = get_optional_column(matches, "importance", 1.0)
    observed["result_only"] = games.result_only
    observed["has_total_line"] = get_optional_column(matches, "total_line") > 0
    return observed


def has_observed_statistics(played: pd.DataFrame, sport: Sport, settings: Mapping[str, float]) -> bool:
    """Return whether an observation model gives weight to any statistic of the `played` matches."""
    if not sport.is_known:
        return False
    has_xg = _has_statistic(played, "xg")
    is_superseded = has_xg & (settings["shots_with_xg"] == 0)
    has_on_target = _has_statistic(played, "shots_on_target") & ~is_superseded
    has_shots = _has_statistic(played, "shots") & ~is_superseded
    weighted = [(has_xg, settings["xg_weight"]), (has_on_target & ~has_xg, settings["shot_pace_weight"])]
    if sport.scoring is Scoring.GOALS:  # Statistics measure strength only beside a score in goals.
        has_score = ~get_optional_column(played, "result_only", False)
        has_red_card = _compute_red_card_difference(played) != 0
        weighted += [
            (has_on_target & has_score, settings["target_weight"]),
            (has_shots & has_score, settings["shot_weight"]),
            (has_red_card & has_score, settings["red_card"] or 1 - settings["red_card_weight"]),
        ]
    return any(weight != 0 and row_mask.any() for row_mask, weight in weighted)


def _has_statistic(matches: pd.DataFrame, name: str) -> BoolArray:
    """Return a mask of the matches in which both sides have this statistic, with a positive sum."""
    return get_optional_column(matches, f"home_{name}") + get_optional_column(matches, f"away_{name}") > 0


def _compute_red_card_difference(matches: pd.DataFrame) -> FloatArray:
    home, away = (get_optional_column(matches, f"{side}_red_cards", 0.0) for side in SIDES)
    return away - home
