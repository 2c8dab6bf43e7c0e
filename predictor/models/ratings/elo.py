"""Elo ratings (Elo, 1978), with the common variants as settings.

The update is R' = R + K (S - E), for the actual score S (1, 1/2 or 0) and the expected score E.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, cast

import pandas as pd

from leagues.arrays import FloatArray
from leagues.teams import get_team_key
from predictor.models.base.settings import (
    declare_choice,
    declare_mapping,
    declare_number,
    parse_finite_number,
    parse_team_values,
)
from predictor.models.base.state import ModelState
from predictor.models.base.tuning_conditions import require_column, require_setting
from predictor.models.kernels.encoding import EncodedMatches, get_optional_column, to_readonly_array
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import compute_logistic
from predictor.models.kernels.match_loop import Forecast, Game, Posterior, build_match_kernel
from predictor.models.kernels.records import ParameterRecord, Record, Records
from predictor.models.kernels.steps import NO_VARIANCE, is_season_start
from predictor.models.ratings.system import (
    RatedLeague,
    RatedTeam,
    RatingSystem,
    compute_prior_rating,
    compute_probabilities,
    get_home_advantage,
    update_league,
)

_MARGIN_SQRT, _MARGIN_538 = 1, 2
"""The indices of these choices of the setting `margin`."""
_VARIANT_SETTINGS = (
    "season_ratings",
    "k_decay",
    "k_tiers",
    "newcomer_matches",
    "floor",
    "reset_days",
    "hidden_pool",
    "playoff_weight",
)


class EloTeam(RatedTeam):
    bonus_total: float
    """The rating points that it has received from `hidden_pool`."""
    renamed_fields: ClassVar = {"paid_out": "bonus_total"}


class KTier(Record):
    min_rating: float
    k: float


class SeasonRating(Record):
    team: int
    season: int
    rating: float


class Variants(NamedTuple):
    """The inputs of the variants. If none is in use the steps get None, and numba prunes their branches."""

    importance: FloatArray
    k_tiers: Records[KTier]
    season_ratings: Records[SeasonRating]


EloGame = Game[EloTeam, RatedLeague]


@jit_inline
def _compute_expected_score(difference: float, params: ParameterRecord) -> float:
    """Return E = 1 / (1 + 10^(-difference / scale)), or Phi(difference sqrt(2) / scale) for curve=normal."""
    if params.curve:  # Each team's performance has the standard deviation scale / 2.
        return 0.5 * math.erfc(-difference / params.scale)
    return compute_logistic(difference * params.logits_per_point)


@jit_inline
def _compute_prior_rating(
    team: EloTeam, team_index: int, game: EloGame, variants: Variants | None, params: ParameterRecord
) -> float:
    """Return the team's rating before the match, after any reset or entry of `season_ratings`."""
    if variants is not None:
        if params.reset_days and team.matches:
            reset_count = (game.match.day - params.first_day) // params.reset_days
            if reset_count > (team.day - params.first_day) // params.reset_days:
                return params.initial - params.tier_gap * game.league.depth
        if team.matches == 0 or is_season_start(team, game.match):
            for override in variants.season_ratings:
                if override.team == team_index and override.season == game.match.season:
                    return override.rating
    return compute_prior_rating(team, game, params)


@jit_inline
def _compute_margin_multiplier(margin: float, difference: float, params: ParameterRecord) -> float:
    """Return the multiplier of K for the home team's score `margin` and rating `difference`."""
    if params.margin == _MARGIN_538:
        # FiveThirtyEight's autocorrelation correction: favourites are expected to win by more.
        damping = 1.0 if margin == 0 else max(2.2 + 0.001 * math.copysign(1, margin) * difference, 0.1)
        return math.log(max(abs(margin), 1) + 1) * 2.2 / damping
    if params.margin == _MARGIN_SQRT:
        return 1 + params.margin_weight * (math.sqrt(max(abs(margin), 1.0)) - 1)
    return 1.0


@jit_inline
def _update_with_variants(
    team: EloTeam,
    prior_rating: float,
    residual: float,
    has_won: bool,
    variants: Variants,
    params: ParameterRecord,
) -> None:
    """Apply R' = R + K * residual with the team's own K, the hidden pool's bonus and the floor."""
    k = params.k
    for tier in variants.k_tiers:
        if prior_rating >= tier.min_rating:
            k = tier.k
    is_newcomer = team.matches < params.newcomer_matches
    change = residual * (params.newcomer_k if is_newcomer else k * math.exp(-params.k_decay * team.matches))
    if params.hidden_pool and has_won:  # The bonus starts at twice the change, and falls as the pool empties.
        bonus = (params.hidden_pool - team.bonus_total) * min(max(2 * change / params.hidden_pool, 0.0), 1.0)
        team.bonus_total += bonus
        change += bonus
    team.rating = max(prior_rating + change, params.floor)


@jit_inline
def _forecast(game: EloGame, variants: Variants | None, params: ParameterRecord) -> Forecast:
    home_rating = _compute_prior_rating(game.home, game.home_index, game, variants, params)
    away_rating = _compute_prior_rating(game.away, game.away_index, game, variants, params)
    expected_score = _compute_expected_score(
        home_rating - away_rating + get_home_advantage(game, params), params
    )
    return compute_probabilities(expected_score, game, params), (home_rating, away_rating)


@jit_inline
def _update(game: EloGame, variants: Variants | None, params: ParameterRecord) -> Posterior:
    match, home, away = game.match, game.home, game.away
    home_rating = _compute_prior_rating(home, game.home_index, game, variants, params)
    away_rating = _compute_prior_rating(away, game.away_index, game, variants, params)
    difference = home_rating - away_rating + get_home_advantage(game, params)
    expected_score = _compute_expected_score(difference, params)
    residual = _compute_margin_multiplier(match.margin, difference, params) * (match.points - expected_score)
    if variants is None:  # R' = R + K (S - E)
        home.rating = home_rating + params.k * residual
        away.rating = away_rating - params.k * residual
    else:
        weight = params.playoff_weight if game.is_playoff else 1.0
        residual *= variants.importance[game.row] ** params.importance_power * weight
        _update_with_variants(home, home_rating, residual, match.margin > 0, variants, params)
        _update_with_variants(away, away_rating, -residual, match.margin < 0, variants, params)
    update_league(game, expected_score, params, 1.0)
    return home.rating, NO_VARIANCE, away.rating, NO_VARIANCE


def _parse_k_factor(value: Any) -> float:
    if parse_finite_number(value) < 0:
        raise ValueError(value)
    return float(value)


class Elo(RatingSystem):
    """Elo ratings: each moves by K times the actual minus the expected score (Elo, 1978)."""

    name = "elo"
    _kernel = build_match_kernel(_forecast, _update)
    _team_record = EloTeam

    k: float | None = declare_number(20, "K-factor: rating points at stake in a match", 0, 1e4, (1, 80))
    scale: float | None = declare_number(400, "Rating difference at which the odds are 10 to 1", 1e-3)
    curve: str | None = declare_choice("Link from rating difference to expected score", "logistic", "normal")
    margin: str | None = declare_choice("Margin-of-victory multiplier of K", "none", "sqrt", "538")
    margin_weight: float | None = declare_number(
        1,
        "With margin=sqrt, K is multiplied by 1 + margin_weight * (sqrt(margin) - 1)",
        0,
        100,
        (0, 4),
        require_setting("margin", "sqrt"),
    )
    season_ratings: Mapping[int, Mapping[str, float]] | None = declare_mapping(
        "Ratings set at the start of a season", "{1999: {'CLE': 1300}}", int, parse_team_values
    )
    k_decay: float | None = declare_number(0, "K is multiplied by exp(-k_decay) for each match played", 0, 10)
    k_tiers: Mapping[float, float] | None = declare_mapping(
        "K by minimum rating", "{2400: 16}", parse_finite_number, _parse_k_factor
    )
    newcomer_k: float | None = declare_number(40, "K in a player's first `newcomer_matches`", 0, 1e4)
    newcomer_matches: float | None = declare_number(0, "Number of matches to which `newcomer_k` applies", 0)
    floor: float | None = declare_number(-math.inf, "Minimum rating")
    reset_days: float | None = declare_number(0, "Days between resets of all ratings; 0 is never", 0)
    hidden_pool: float | None = declare_number(0, "Total bonus points that a new player's wins pay out", 0)
    playoff_weight: float | None = declare_number(1, "Multiplier of K in playoffs", 0, 100)
    importance_power: float | None = declare_number(
        1, "K is multiplied by `importance` to this power", 0, 5, (0, 2), require_column("importance")
    )

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        unit = state.settings["scale"] / math.log(10)
        return {"unit": unit, "logits_per_point": 1 / unit}

    def _get_configured_teams(self, state: ModelState) -> list[str]:
        season_teams = [name for ratings in state.settings["season_ratings"].values() for name in ratings]
        return super()._get_configured_teams(state) + season_teams

    def _build_kernel_inputs(
        self, state: ModelState, matches: pd.DataFrame, encoded: EncodedMatches
    ) -> Variants | None:
        settings, sport = state.settings, state.sport.name
        is_plain = all(settings[name] == self._declared[name].default for name in _VARIANT_SETTINGS)
        if is_plain and "importance" not in matches:
            return None
        team_names = state.encoders["teams"].names.to_pylist() if settings["season_ratings"] else []
        team_indices = {get_team_key(name, sport): index for index, name in enumerate(team_names)}
        overrides = [
            (team_indices.get(get_team_key(name, sport), -1), season, rating)
            for season, ratings in settings["season_ratings"].items()
            for name, rating in ratings.items()
        ]
        return Variants(
            get_optional_column(matches, "importance", 1.0),
            cast(Records[KTier], to_readonly_array(sorted(settings["k_tiers"].items()), KTier.dtype)),
            cast(Records[SeasonRating], to_readonly_array(overrides, SeasonRating.dtype)),
        )
