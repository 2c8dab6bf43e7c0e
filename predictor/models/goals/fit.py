"""The maximum a posteriori fit of Dixon and Coles's time-weighted likelihood.

Home goals are Poisson with the rate lambda and away goals with the rate mu, where

    x = log lambda = intercept + home advantage + home attack - away defence
    y = log mu     = intercept + away attack - home defence

and the probabilities of 0-0, 0-1, 1-0 and 1-1 are multiplied by tau = 1 + rho u, with u = -lambda mu,
lambda, mu and -1. Weights decay exponentially, so the matches of one pairing share a record of sufficient
statistics. The solver is Newton's method with conjugate gradients, so memory is linear in the pairings.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from leagues.arrays import FloatArray
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_function, jit_inline, jit_kernel
from predictor.models.kernels.records import League, ParameterRecord, Record, Records, Team, UInt32

# Offsets into a team's parameters, a league's parameters, and `Pairing.sums`.
ATTACK, DEFENCE, PER_TEAM = range(3)
INTERCEPT, HOME_ADVANTAGE, RHO, PER_LEAGUE = range(4)
WEIGHT, HOME_GOALS, AWAY_GOALS, LOW_SCORES = range(4)
_LEAGUE_PRECISIONS = (0.5, 2.0, 30.0)
"""Weak priors on a league's intercept, home advantage and rho, which keep the first days' fits finite."""
_NEWCOMER_DECAY_WEIGHT = 15.0
"""The total match weight at which 37% of the setting `newcomer` remains in a team's prior mean."""
_MIN_TAU = 0.05
"""Below this, log tau is extrapolated as a quadratic, so that it stays finite."""


class Pairing(Record):
    home: UInt32
    away: UInt32
    league: UInt32
    hosted: UInt32
    """0 at a neutral venue, and otherwise 1."""
    sums: Annotated[FloatArray, "f8", (7,)]
    """Time-weighted sums: of matches, of each side's goals, and of the scores 0-0, 0-1, 1-0 and 1-1."""


class Predictors(NamedTuple):
    """A pairing's linear predictors, or a derivative with respect to each."""

    x: float
    y: float
    rho: float


class Information(Record):
    """A pairing's observed information: minus the Hessian of its log likelihood in x, y and rho."""

    xx: float
    yy: float
    xy: float
    xr: float
    yr: float
    rr: float


class ParameterIndices(NamedTuple):
    """The indices of a match's parameters in theta. Unsigned, so that numba omits negative-index checks."""

    home_attack: np.uint64
    home_defence: np.uint64
    away_attack: np.uint64
    away_defence: np.uint64
    intercept: np.uint64
    home_advantage: np.uint64
    rho: np.uint64


class Workspace(NamedTuple):
    """The parameter vector theta, with the teams' parameters before the leagues', and the solver's arrays."""

    theta: FloatArray
    prior_mean: FloatArray
    prior_precision: FloatArray
    gradient: FloatArray
    preconditioner: FloatArray
    step: FloatArray
    direction: FloatArray
    product: FloatArray
    information: Records[Information]


def create_workspace(team_count: int, league_count: int, pairing_count: int) -> Workspace:
    """Return a workspace in which every parameter is 0."""
    vectors = np.zeros((8, PER_TEAM * team_count + PER_LEAGUE * league_count))
    return Workspace._make([*vectors, Information.create_array(pairing_count)])


@jit_inline
def get_parameter_indices(home: int, away: int, league: int, team_count: int) -> ParameterIndices:
    league_start = PER_TEAM * team_count + PER_LEAGUE * league
    return ParameterIndices(
        np.uint64(PER_TEAM * home + ATTACK),
        np.uint64(PER_TEAM * home + DEFENCE),
        np.uint64(PER_TEAM * away + ATTACK),
        np.uint64(PER_TEAM * away + DEFENCE),
        np.uint64(league_start + INTERCEPT),
        np.uint64(league_start + HOME_ADVANTAGE),
        np.uint64(league_start + RHO),
    )


@jit_inline
def compute_predictors(theta: FloatArray, index: ParameterIndices, home_indicator: float) -> Predictors:
    """Multiply a match's design matrix by `theta`."""
    intercept = theta[index.intercept]
    return Predictors(
        intercept
        + home_indicator * theta[index.home_advantage]
        + theta[index.home_attack]
        - theta[index.away_defence],
        intercept + theta[index.away_attack] - theta[index.home_defence],
        theta[index.rho],
    )


@jit_inline
def _add_transposed(
    total: FloatArray, index: ParameterIndices, home_indicator: float, values: Predictors, defence_sign: float
) -> None:
    """Add X' `values` to `total`, for the design matrix X. A `defence_sign` of +1 squares X's entries."""
    total[index.home_attack] += values.x
    total[index.away_attack] += values.y
    total[index.away_defence] += defence_sign * values.x
    total[index.home_defence] += defence_sign * values.y
    total[index.intercept] += values.x + values.y
    total[index.home_advantage] += home_indicator * values.x
    total[index.rho] += values.rho


@jit_inline
def compute_prior_strength(match_weight: float, depth: float, params: ParameterRecord) -> float:
    """Return the prior mean of attack plus defence, given a team's total match weight and division depth."""
    return params.newcomer * math.exp(-match_weight / _NEWCOMER_DECAY_WEIGHT) - params.tier_gap * depth


@jit_function
def _set_priors(
    pairings: Records[Pairing],
    teams: Records[Team],
    leagues: Records[League],
    work: Workspace,
    params: ParameterRecord,
) -> None:
    match_weights = work.product
    match_weights[:] = 0.0
    for pairing in pairings:
        match_weights[pairing.home] += pairing.sums[WEIGHT]
        match_weights[pairing.away] += pairing.sums[WEIGHT]
    for team in range(len(teams)):
        indices = slice(PER_TEAM * team, PER_TEAM * (team + 1))
        work.prior_mean[indices] = (
            compute_prior_strength(match_weights[team], leagues[teams[team].league].depth, params) / 2
        )
        work.prior_precision[indices] = params.ridge
    for league in range(len(leagues)):
        for offset, mean in enumerate((math.log(params.away_goal_rate), params.home_advantage, 0.0)):
            index = PER_TEAM * len(teams) + PER_LEAGUE * league + offset
            work.prior_mean[index] = mean
            work.prior_precision[index] = _LEAGUE_PRECISIONS[offset] * min(params.ridge, 1.0)


@jit_inline
def _differentiate_pairing(
    sums: FloatArray, predictors: Predictors, information: Information, params: ParameterRecord
) -> Predictors:
    """Return the gradient of one pairing's log likelihood, and fill in its `information`."""
    home_rate, away_rate, rho = math.exp(predictors.x), math.exp(predictors.y), predictors.rho
    # The Poisson terms: goals * x - weight * exp(x).
    information.xx = sums[WEIGHT] * home_rate
    information.yy = sums[WEIGHT] * away_rate
    information.xy = information.xr = information.yr = information.rr = rho_gradient = 0.0
    x_gradient = sums[HOME_GOALS] - information.xx
    y_gradient = sums[AWAY_GOALS] - information.yy
    # The low-score terms: weight * log(1 + rho u), where u has the rate of each side that did not score.
    for score, u in enumerate((-home_rate * away_rate, home_rate, away_rate, -1.0)):
        weight = sums[LOW_SCORES + score] * params.low_scores
        if weight <= 0:
            continue
        tau = 1 + rho * u
        inverse_tau = 1 / max(tau, _MIN_TAU)
        slope = weight * inverse_tau * (1 + max(_MIN_TAU - tau, 0.0) * inverse_tau) * u
        curvature = weight * (inverse_tau * u) ** 2
        cross_term = curvature * rho - slope
        rho_gradient += slope
        information.rr += curvature
        if score < 2:  # The home team did not score.
            x_gradient += slope * rho
            information.xx += cross_term * rho
            information.xr += cross_term
        if score % 2 == 0:  # The away team did not score.
            y_gradient += slope * rho
            information.yy += cross_term * rho
            information.yr += cross_term
        if score == 0:
            information.xy += cross_term * rho
    return Predictors(x_gradient, y_gradient, rho_gradient)


@jit_function
def _compute_derivatives(
    pairings: Records[Pairing], team_count: int, work: Workspace, params: ParameterRecord
) -> None:
    """Fill in the gradient of the log posterior, the pairings' information, and a Jacobi preconditioner."""
    for k in range(len(work.theta)):
        work.gradient[k] = work.prior_precision[k] * (work.prior_mean[k] - work.theta[k])
        work.preconditioner[k] = work.prior_precision[k]
    for n, pairing in enumerate(pairings):
        information = work.information[n]
        index = get_parameter_indices(pairing.home, pairing.away, pairing.league, team_count)
        predictors = compute_predictors(work.theta, index, pairing.hosted)
        gradient = _differentiate_pairing(pairing.sums, predictors, information, params)
        _add_transposed(work.gradient, index, pairing.hosted, gradient, -1.0)
        diagonal = Predictors(abs(information.xx), abs(information.yy), information.rr)
        _add_transposed(work.preconditioner, index, pairing.hosted, diagonal, 1.0)


@jit_inline
def _multiply_information(pairings: Records[Pairing], team_count: int, work: Workspace) -> float:
    """Set `work.product` to H d, for the information matrix H and d = `work.direction`. Return d' H d."""
    for k in range(len(work.theta)):
        work.product[k] = work.prior_precision[k] * work.direction[k]
    for n, pairing in enumerate(pairings):
        information = work.information[n]
        index = get_parameter_indices(pairing.home, pairing.away, pairing.league, team_count)
        x, y, rho = compute_predictors(work.direction, index, pairing.hosted)
        product = Predictors(
            information.xx * x + information.xy * y + information.xr * rho,
            information.xy * x + information.yy * y + information.yr * rho,
            information.xr * x + information.yr * y + information.rr * rho,
        )
        _add_transposed(work.product, index, pairing.hosted, product, -1.0)
    curvature = 0.0
    for k in range(len(work.theta)):
        curvature += work.direction[k] * work.product[k]
    return curvature


@jit_function
def _solve_newton_step(pairings: Records[Pairing], team_count: int, work: Workspace) -> None:
    """Solve H step = gradient by preconditioned conjugate gradients. `work.gradient` becomes the residual.

    A truncated solution is still an ascent direction, and `fit_parameters` tests for convergence.
    """
    residual, step, direction = work.gradient, work.step, work.direction
    step[:] = squared_norm = 0.0
    for k in range(len(step)):
        direction[k] = residual[k] / work.preconditioner[k]
        squared_norm += residual[k] * direction[k]
    tolerance = max(squared_norm * 1e-6, 1e-24)
    for iteration in range(500):
        if squared_norm <= tolerance:
            break
        curvature = _multiply_information(pairings, team_count, work)
        if curvature <= 0:  # Far from the optimum, the low-score terms can make H indefinite.
            if iteration == 0:  # Fall back on a short gradient step.
                for k in range(len(step)):
                    step[k] = direction[k] / 4
            break
        previous_norm = squared_norm
        squared_norm = 0.0
        for k in range(len(step)):
            step[k] += previous_norm / curvature * direction[k]
            residual[k] -= previous_norm / curvature * work.product[k]
            squared_norm += residual[k] ** 2 / work.preconditioner[k]
        for k in range(len(step)):
            direction[k] = residual[k] / work.preconditioner[k] + squared_norm / previous_norm * direction[k]


@jit_kernel
def fit_parameters(
    pairings: Records[Pairing],
    teams: Records[Team],
    leagues: Records[League],
    work: Workspace,
    params: ParameterRecord,
) -> bool:
    """Maximise the log posterior, starting from `work.theta`. Return whether it converged."""
    pairings, teams, leagues, work = borrow((pairings, teams, leagues, work))
    _set_priors(pairings, teams, leagues, work, params)
    for iteration in range(300):
        _compute_derivatives(pairings, len(teams), work, params)
        _solve_newton_step(pairings, len(teams), work)
        max_step = 0.0
        for step in work.step:
            max_step = max(max_step, abs(step))
        damping = min(1.0, 1 / (1 + iteration / 10) / max(max_step, 1e-30))  # A shrinking trust region.
        for k in range(len(work.step)):
            work.theta[k] += damping * work.step[k]
        if max_step < 1e-6:
            return True
    return False
