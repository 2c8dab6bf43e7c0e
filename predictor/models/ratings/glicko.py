"""Glicko (Glickman, 1999) and Glicko-2 (Glickman, "Example of the Glicko-2 system").

Step numbers and symbols are those of the Glicko-2 paper: mu, phi and sigma are the rating, the rating
deviation and the volatility, in log-odds. Records hold ratings and variances in Elo points. Within a rating
period, each record is kept as it would be if the period ended now.
"""

import math
from typing import ClassVar

from leagues.arrays import FloatArray
from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState
from predictor.models.kernels.encoding import Match
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import compute_logistic, compute_logistic_normal_mean
from predictor.models.kernels.match_loop import Forecast, Game, Posterior, build_match_kernel
from predictor.models.kernels.records import ParameterRecord
from predictor.models.kernels.steps import is_season_start
from predictor.models.ratings.system import (
    ELO_PER_LOGIT,
    GaussianSystem,
    GaussianTeam,
    RatedLeague,
    compute_prior_rating,
    compute_prior_variance,
    compute_probabilities,
    declare_deviation,
    declare_season_deviation,
    get_home_advantage,
    update_league,
)

_LOGITS_PER_POINT = 1 / ELO_PER_LOGIT
_MAX_ITERATIONS = 200


class GlickoTeam(GaussianTeam):
    """The `opening_` fields hold the values at the start of `period`, the team's latest rating period."""

    opening_rating: float
    opening_variance: float
    opening_volatility: float
    volatility: float
    information: float
    """1 / v: the sum of g^2 E (1 - E) over the period's matches."""
    gradient: float
    """Delta / v: the sum of g (s - E) over the period's matches."""
    period: int
    renamed_fields: ClassVar = {"surprise": "gradient"}


GlickoGame = Game[GlickoTeam, RatedLeague]


@jit_inline
def _evaluate_f(x: float, total_variance: float, excess: float, a: float, tau: float) -> float:
    """Return f(x) of step 5.1. `total_variance` is phi^2 + v, and `excess` is Delta^2 - phi^2 - v."""
    exp_x = math.exp(x)
    return exp_x * (excess - exp_x) / (2 * (total_variance + exp_x) ** 2) - (x - a) / tau**2


@jit_inline
def _solve_illinois(a: float, total_variance: float, excess: float, tau: float) -> float:
    """Return the root of f by the Illinois method (Dowell and Jarratt, 1971): steps 5.2 to 5.4."""
    x_a = a
    x_b = math.log(excess) if excess > 0 else a - tau
    while excess <= 0 and _evaluate_f(x_b, total_variance, excess, a, tau) < 0:
        x_b -= tau
    f_a = _evaluate_f(x_a, total_variance, excess, a, tau)
    f_b = _evaluate_f(x_b, total_variance, excess, a, tau)
    for _ in range(_MAX_ITERATIONS):
        if abs(x_b - x_a) < 1e-9 or f_b == 0:
            return x_b
        x_c = x_a + (x_a - x_b) * f_a / (f_b - f_a)
        f_c = _evaluate_f(x_c, total_variance, excess, a, tau)
        if f_c * f_b <= 0:
            x_a, f_a = x_b, f_b
        else:
            f_a /= 2
        x_b, f_b = x_c, f_c
    raise ArithmeticError("The volatility iteration of Glicko-2 did not converge.")


@jit_inline
def compute_volatility(
    sigma: float, variance: float, information: float, gradient: float, tau: float
) -> float:
    """Return the new volatility sigma' = exp(x / 2), where f(x) = 0 (step 5).

    Args:
        sigma: The volatility at the start of the period.
        variance: phi^2, in log-odds.
        information: 1 / v.
        gradient: Delta / v.
        tau: The system constant, which limits the change in volatility.
    """
    v = 1 / information
    total_variance = variance + v
    excess = (gradient * v) ** 2 - total_variance
    # The root is nearly always close to a = log(sigma^2), where Newton's method on tau^2 f needs two steps.
    offset = 0.0  # x - a
    exp_x = sigma**2
    for _ in range(4):
        factor = tau**2 * exp_x / (2 * (total_variance + exp_x) ** 3)
        data_term = factor * (excess - exp_x) * (total_variance + exp_x)
        data_slope = factor * (excess * (total_variance - exp_x) - 2 * total_variance * exp_x)
        step = (data_term - offset) / (1 - data_slope)
        if not (abs(data_term) < 0.1 and abs(step) < 0.1):
            break
        if abs(step) < 3e-4:
            return math.sqrt(exp_x * (1 + step + step**2 / 2))
        offset += step
        exp_x = sigma**2 * math.exp(offset)
    return math.exp(_solve_illinois(math.log(sigma**2), total_variance, excess, tau) / 2)


@jit_inline
def _get_period(match: Match, params: ParameterRecord) -> int:
    return math.floor((match.day - params.first_day) / max(params.period_days, 1.0))


@jit_inline
def _compute_opening_variance(team: GlickoTeam, match: Match, params: ParameterRecord) -> float:
    """Return RD^2 at the start of the match's rating period.

    Glicko adds c^2 for each period begun. Glicko-2 adds sigma^2 for each period without a match.
    """
    period_count = max(_get_period(match, params) - team.period, 0)
    idle_variance = (team.volatility * ELO_PER_LOGIT) ** 2 * max(period_count - 1, 0)
    return compute_prior_variance(team, match, params.c**2 * period_count + idle_variance, params)


@jit_inline
def _open_period(team: GlickoTeam, game: GlickoGame, params: ParameterRecord) -> None:
    """Start a new rating period for the team, if the match is not in its current one."""
    period = _get_period(game.match, params)
    if (
        team.matches == 0
        or period > team.period
        or params.period_days == 0
        or is_season_start(team, game.match)
    ):
        team.opening_rating = compute_prior_rating(team, game, params)
        team.opening_variance = _compute_opening_variance(team, game.match, params)
        team.opening_volatility = team.volatility if team.matches else params.volatility
        team.information = team.gradient = 0.0
        team.period = period


@jit_inline
def _add_result(
    team: GlickoTeam, difference: float, opponent_variance: float, score: float, params: ParameterRecord
) -> float:
    """Add a match to the team's rating period, and return its expected score E."""
    # Steps 3 and 4: g = 1 / sqrt(1 + 3 phi_j^2 / pi^2), E = logistic(g (mu - mu_j)).
    g = 1 / math.sqrt(1 + 3 * (_LOGITS_PER_POINT / math.pi) ** 2 * opponent_variance)
    expected_score = compute_logistic(g * difference * _LOGITS_PER_POINT)
    team.information += max(g**2 * expected_score * (1 - expected_score), 1e-30)
    team.gradient += g * (score - expected_score)
    variance = team.opening_variance * _LOGITS_PER_POINT**2
    if params.tau:  # Steps 5 and 6, in Glicko-2 only: phi*^2 = phi^2 + sigma'^2.
        sigma = compute_volatility(
            team.opening_volatility, variance, team.information, team.gradient, params.tau
        )
        team.volatility = min(sigma, max(params.max_volatility, params.volatility))
        variance += team.volatility**2
    # Steps 7 and 8: phi'^2 = 1 / (1 / phi*^2 + 1 / v), mu' = mu + phi'^2 sum(g (s - E)).
    variance /= 1 + variance * team.information
    team.rating = team.opening_rating + ELO_PER_LOGIT * variance * team.gradient
    team.variance = variance * ELO_PER_LOGIT**2
    return expected_score


@jit_inline
def _forecast(game: GlickoGame, inputs: None, params: ParameterRecord) -> Forecast:
    home_rating = compute_prior_rating(game.home, game, params)
    away_rating = compute_prior_rating(game.away, game, params)
    home_variance = _compute_opening_variance(game.home, game.match, params)
    away_variance = _compute_opening_variance(game.away, game.match, params)
    expected_score = compute_logistic_normal_mean(
        (home_rating - away_rating + get_home_advantage(game, params)) * _LOGITS_PER_POINT,
        params.averaged * (home_variance + away_variance) * _LOGITS_PER_POINT**2,
    )
    columns = (home_rating, away_rating, math.sqrt(home_variance), math.sqrt(away_variance))
    return compute_probabilities(expected_score, game, params), columns


@jit_inline
def _update(game: GlickoGame, inputs: None, params: ParameterRecord) -> Posterior:
    home, away = game.home, game.away
    _open_period(home, game, params)
    _open_period(away, game, params)
    difference = home.opening_rating - away.opening_rating + get_home_advantage(game, params)
    home_expected = _add_result(home, difference, away.opening_variance, game.match.points, params)
    away_expected = _add_result(away, -difference, home.opening_variance, 1 - game.match.points, params)
    update_league(game, (home_expected + 1 - away_expected) / 2, params, 1.0)
    return home.rating, home.variance, away.rating, away.variance


class _GlickoSystem(GaussianSystem):
    _kernel = build_match_kernel(_forecast, _update)
    _team_record = GlickoTeam

    deviation: float | None = declare_deviation(ELO_PER_LOGIT, 350)
    season_deviation: float | None = declare_season_deviation(ELO_PER_LOGIT)
    period_days: float | None = declare_number(7, "Days in a rating period; 0 makes each match a period", 0)

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        # One kernel serves both systems, each with the other's settings at 0.
        names = ("c", "volatility", "tau", "max_volatility")
        return {name: state.settings.get(name, 0.0) for name in names} | {"unit": ELO_PER_LOGIT}


class Glicko(_GlickoSystem):
    """Elo ratings with a rating deviation, which falls with each match and grows with time."""

    name = "glicko"

    c: float | None = declare_number(34.6, "Process noise (std) per rating period", 0, search=(0.1, 40))


class Glicko2(_GlickoSystem):
    """Glicko with a volatility for each team, which erratic results raise."""

    name = "glicko2"

    volatility: float | None = declare_number(
        0.06, "Initial volatility, in log-odds per rating period", 1e-6, 5, (0.002, 0.2)
    )
    tau: float | None = declare_number(0.5, "System constant that limits the change in volatility", 1e-3, 10)
    max_volatility: float | None = declare_number(
        0.5, "Maximum volatility, without which it diverges in long runs of even matches", 1e-6, 100
    )

    def _compute_rating_columns(self, state: ModelState) -> dict[str, FloatArray]:
        return super()._compute_rating_columns(state) | {"volatility": state.arrays["teams"]["volatility"]}
