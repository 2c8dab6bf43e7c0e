"""What the rating systems add to their papers: home advantage, draws, new teams and season transitions."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

from backtests.walk_forward.stepping import Bounds
from leagues.teams import get_team_key
from predictor.models.base.encoded import CodedModel
from predictor.models.base.settings import (
    declare_boolean,
    declare_mapping,
    declare_number,
    parse_finite_number,
)
from predictor.models.base.state import ModelState
from predictor.models.base.tuning_conditions import TIERS
from predictor.models.kernels.encoding import EncodedMatches, Match
from predictor.models.kernels.jit import Call, jit_inline
from predictor.models.kernels.link_functions import (
    OutcomeProbabilities,
    compute_relative_draw_rate,
    split_expected_score,
)
from predictor.models.kernels.match_loop import Game, LoopArguments
from predictor.models.kernels.records import Int8, League, ParameterRecord, Team
from predictor.models.kernels.steps import (
    KernelOutput,
    count_match,
    has_missed_season,
    is_late_entrant,
    is_season_start,
)

ELO_PER_LOGIT = 400 / math.log(10)
LEAGUE_BATCH_SIZE = 16
"""League parameters are updated once in this many matches, so that a match need not wait for the last."""
_MAX_HOME_SAMPLE_SIZE = 1_500
"""The gain of the home advantage stops falling at this number of matches, so that it can track a trend."""


class RatedTeam(Team):
    seeded: Int8
    """The number of values that `starting_ratings` gave: 0, 1 (the rating) or 2 (also the deviation)."""


class GaussianTeam(RatedTeam):
    variance: float


class RatedLeague(League):
    home_offset: float
    """The learned addition to the setting `home_advantage`, in rating points."""
    home_match_count: float
    """The number of matches that were not at a neutral venue."""
    home_residual: float
    """The home teams' actual minus expected score, summed since `home_offset` was last updated."""
    draw_count: float
    draw_exposure: float
    """The number of matches between equal teams that would have the same expected number of draws."""
    renamed_fields: ClassVar = {
        "home": "home_offset",
        "hosted": "home_match_count",
        "surprise": "home_residual",
        "draws": "draw_count",
        "evenness": "draw_exposure",
    }


def _parse_starting_rating(value: Any) -> tuple[float, ...]:
    """Return (rating,) or (rating, deviation)."""
    parts = tuple(map(parse_finite_number, value if isinstance(value, (tuple, list)) else [value]))
    if not 1 <= len(parts) <= 2 or min(parts[1:], default=1) < 0:
        raise ValueError(value)
    return parts


# Each system declares these settings on its own scale. `unit` is its rating points per logit.


def declare_home_advantage(unit: float) -> Any:
    return declare_number(0, "Home advantage, in rating points", search=(0, unit))


def declare_newcomer(unit: float, lowest_logits: float = -2) -> Any:
    description = "Initial rating of a promoted or new team, relative to its league's mean"
    return declare_number(0, description, search=(lowest_logits * unit, 0.5 * unit))


def declare_tier_gap(unit: float) -> Any:
    return declare_number(0, "Rating difference between divisions", search=(0, 2 * unit), needs=TIERS)


def declare_deviation(unit: float, default: float) -> Any:
    return declare_number(default, "Initial rating deviation", 1e-9, search=(0.1 * unit, 2.1 * unit))


def declare_season_deviation(unit: float) -> Any:
    return declare_number(0, "Process noise (std) between seasons", 0, search=(0.001 * unit, 0.8 * unit))


def declare_drift(unit: float) -> Any:
    return declare_number(0, "Process noise (std) per day", 0, search=(0.0001 * unit, 0.05 * unit))


class RatingSystem(CodedModel):
    """A model that keeps a rating per team, and learns each league's home advantage and draw rate."""

    _kernel: ClassVar[Callable[[LoopArguments], None]]
    _team_record: ClassVar[type[Team]] = RatedTeam
    _league_record: ClassVar[type[League]] = RatedLeague
    _learning_rates: ClassVar[Mapping[str, str]] = {
        "home_advantage": "home_learning",
        "draw_rate": "draw_learning",
    }

    initial: float | None = declare_number(1500, "Mean rating of the top division")
    starting_ratings: Mapping[str, Any] | None = declare_mapping(
        "Initial rating, or (rating, deviation), by team", "{'A': 1600}", str, _parse_starting_rating
    )
    home_advantage: float | None = declare_home_advantage(ELO_PER_LOGIT)
    home_learning: float | None = declare_number(
        0.3, "Prior standard deviation of the home advantage, in log-odds", 0, 2, (0.01, 0.4)
    )
    draw_rate: float | None = declare_number(
        0.1, "Probability of a draw between equal teams", 0, 0.99, (0.001, 0.5)
    )
    draw_learning: float | None = declare_number(
        0.1,
        "Weight of one match in a league's draw rate, relative to the prior `draw_rate`",
        0,
        10,
        (0.0005, 0.1),
    )
    newcomer: float | None = declare_newcomer(ELO_PER_LOGIT)
    tier_gap: float | None = declare_tier_gap(ELO_PER_LOGIT)
    reversion: float | None = declare_number(
        0, "Fraction by which a rating reverts to its league's mean between seasons", 0, 1, (0, 0.7)
    )
    absence: float | None = declare_number(
        0, "Fraction by which a rating reverts to a new team's after a missed season", 0, 1, (0, 1)
    )

    def _get_configured_teams(self, state: ModelState) -> list[str]:
        return list(state.settings["starting_ratings"])

    def _initialize_teams(self, state: ModelState, first_new: int) -> None:
        priors = {
            get_team_key(name, state.sport.name): prior
            for name, prior in state.settings["starting_ratings"].items()
        }
        if not priors:
            return
        teams = state.arrays["teams"]
        for index, name in enumerate(state.encoders["teams"].names[first_new:].to_pylist(), first_new):
            prior = priors.get(get_team_key(name, state.sport.name), ())
            teams["seeded"][index] = len(prior)
            teams["rating"][index] = prior[0] if prior else 0
            if len(prior) == 2 and "variance" in teams.dtype.names:
                teams["variance"][index] = max(prior[1] ** 2, 1e-18)

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        """Return `unit`, the rating points per logit."""
        return {"unit": 1.0}

    def _build_kernel_call(
        self, state: ModelState, encoded: EncodedMatches, inputs: Any, bounds: Bounds, output: KernelOutput
    ) -> Call:
        teams, leagues = state.arrays["teams"], state.arrays["leagues"]
        params = self._build_parameter_record(state)
        return partial(
            type(self)._kernel, LoopArguments(encoded, inputs, bounds, teams, leagues, params, output)
        )


class GaussianSystem(RatingSystem):
    """A system with a variance per rating. A subclass declares `deviation` and `season_deviation`."""

    _team_record: ClassVar[type[Team]] = GaussianTeam
    _forecast_columns: ClassVar[tuple[str, ...]] = (
        *CodedModel._forecast_columns,
        "home_deviation",
        "away_deviation",
    )

    averaged: bool | None = declare_boolean(True, "Average the forecast over the uncertainty of the ratings")


RatedGame = Game[RatedTeam, RatedLeague]
GaussianGame = Game[GaussianTeam, RatedLeague]


@jit_inline
def compute_transition(team: RatedTeam, game: RatedGame, params: ParameterRecord) -> tuple[float, float]:
    """Return (coefficient, intercept) of the team's prior rating: coefficient * rating + intercept.

    It is the identity except at a team's first match and at its first match of a season.
    """
    match, league = game.match, game.league
    if team.matches and not is_season_start(team, match):
        return 1.0, 0.0
    league_mean = params.initial - params.tier_gap * league.depth
    if team.matches == 0:
        if team.seeded:
            return 1.0, 0.0
        return 0.0, league_mean + params.newcomer if is_late_entrant(league, match) else league_mean
    absence = params.absence if has_missed_season(team, league, match) else 0.0
    coefficient = (1 - params.reversion) * (1 - absence)
    return coefficient, (1 - coefficient) * league_mean + absence * params.newcomer


@jit_inline
def compute_prior_rating(team: RatedTeam, game: RatedGame, params: ParameterRecord) -> float:
    """Return the team's rating before the match."""
    if team.matches and game.match.season <= team.season:  # The fast path, for nearly every match.
        return team.rating
    coefficient, intercept = compute_transition(team, game, params)
    return coefficient * team.rating + intercept


@jit_inline
def get_initial_variance(team: GaussianTeam, params: ParameterRecord) -> float:
    """Return the variance of a team without matches: from `starting_ratings`, or else `deviation` squared."""
    return team.variance if team.seeded == 2 else params.deviation**2


@jit_inline
def get_season_noise(team: Team, match: Match, params: ParameterRecord) -> float:
    """Return the process noise variance that is added at a team's first match of a season."""
    return params.season_deviation**2 if is_season_start(team, match) else 0.0


@jit_inline
def compute_prior_variance(
    team: GaussianTeam, match: Match, noise_variance: float, params: ParameterRecord
) -> float:
    """Return the team's variance plus `noise_variance` and the season noise, up to `deviation` squared."""
    if team.matches == 0:
        return get_initial_variance(team, params)
    variance = team.variance + max(noise_variance, 0.0) + get_season_noise(team, match, params)
    return min(variance, max(params.deviation**2, team.variance))


@jit_inline
def compute_random_walk_variance(team: GaussianTeam, match: Match, params: ParameterRecord) -> float:
    """Return the team's prior variance if its skill is a random walk with the daily step `drift`."""
    return compute_prior_variance(team, match, params.drift**2 * (match.day - team.day), params)


@jit_inline
def get_home_advantage(game: RatedGame, params: ParameterRecord) -> float:
    """Return the home advantage in rating points, which is 0 at a neutral venue."""
    return (params.home_advantage + game.league.home_offset) * game.match.home_indicator


@jit_inline
def estimate_draw_rate(league: RatedLeague, params: ParameterRecord) -> float:
    """Return the probability of a draw between equal teams: the league's rate, shrunk to `draw_rate`."""
    draw_count = params.draw_rate + params.draw_learning * league.draw_count
    return min(draw_count / (1 + params.draw_learning * league.draw_exposure), 0.99)


@jit_inline
def compute_probabilities(
    expected_score: float, game: RatedGame, params: ParameterRecord
) -> OutcomeProbabilities:
    """Split the home team's expected score into win, draw and loss, by the league's draw rate."""
    return split_expected_score(expected_score, estimate_draw_rate(game.league, params))


@jit_inline
def update_league(game: RatedGame, expected_score: float, params: ParameterRecord, draw_scale: float) -> None:
    """Update the league's home advantage and draw rate, and count the match. It ends each update step.

    Args:
        game: A match that has a result.
        expected_score: The home team's expected score before the match.
        params: The model's parameters.
        draw_scale: The factor by which the uncertainty of the ratings lowers the probability of a draw.
    """
    match, league = game.match, game.league
    league.home_residual += match.home_indicator * (match.points - expected_score)
    league.home_match_count += match.home_indicator
    if league.matches % LEAGUE_BATCH_SIZE == LEAGUE_BATCH_SIZE - 1:
        # A Newton step in log-odds, where an even match has the Fisher information 1/4.
        variance = params.home_learning**2
        information = min(league.home_match_count, _MAX_HOME_SAMPLE_SIZE) / 4
        league.home_offset += params.unit * league.home_residual * variance / (1 + variance * information)
        league.home_residual = 0.0
    league.draw_count += match.margin == 0
    league.draw_exposure += compute_relative_draw_rate(expected_score) * draw_scale
    count_match(game.home, game.away, league, match)
