"""The walk-forward kernel. It accumulates sufficient statistics, and refits only when a result is needed."""

import math

import numpy as np

from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray, IntArray
from predictor.models.goals import fit
from predictor.models.kernels.encoding import EncodedMatches, get_match
from predictor.models.kernels.goals import (
    compute_goal_rates,
    compute_overtime_win_probability,
    compute_poisson_probabilities,
)
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_inline, jit_kernel
from predictor.models.kernels.records import League, ParameterRecord, Records, Team
from predictor.models.kernels.steps import (
    NO_VARIANCE,
    KernelOutput,
    count_match,
    get_period_ranges,
    write_forecast,
    write_history,
)


@jit_inline
def _get_strength(theta: FloatArray, team: int) -> float:
    return theta[fit.PER_TEAM * team + fit.ATTACK] + theta[fit.PER_TEAM * team + fit.DEFENCE]


@jit_inline
def _forecast_match(
    matches: EncodedMatches,
    row: int,
    teams: Records[Team],
    leagues: Records[League],
    theta: FloatArray,
    params: ParameterRecord,
    output: KernelOutput,
) -> None:
    match = get_match(matches, row)
    home, away = matches.home[row], matches.away[row]
    for team in (home, away):
        if teams[team].matches == 0:
            strength = fit.compute_prior_strength(0.0, leagues[match.league].depth, params)
            theta[fit.PER_TEAM * team : fit.PER_TEAM * (team + 1)] = strength / 2
    index = fit.get_parameter_indices(home, away, match.league, len(teams))
    x, y, rho = fit.compute_predictors(theta, index, match.home_indicator)
    home_rate, away_rate = compute_goal_rates(x - y, (x + y) / 2)
    probabilities = compute_poisson_probabilities(
        home_rate, away_rate, params.tie_boost if params.regulation_time else -rho, params.regulation_time
    )
    columns = (
        _get_strength(theta, home),
        _get_strength(theta, away),
        home_rate,
        away_rate,
        rho,
        compute_overtime_win_probability(x - y),
    )
    write_forecast(output, row, probabilities, teams[home], teams[away], columns)


@jit_inline
def _add_score(sums: FloatArray, home_goals: float, away_goals: float) -> None:
    sums[fit.WEIGHT] += 1
    sums[fit.HOME_GOALS] += home_goals
    sums[fit.AWAY_GOALS] += away_goals
    if max(home_goals, away_goals) <= 1:
        sums[fit.LOW_SCORES + 2 * int(home_goals) + int(away_goals)] += 1


@jit_kernel
def run_dixon_coles(
    matches: EncodedMatches,
    pairing_indices: IntArray,
    bounds: Bounds,
    active_count: int,
    day: int,
    pairings: Records[fit.Pairing],
    teams: Records[Team],
    leagues: Records[League],
    work: fit.Workspace,
    params: ParameterRecord,
    output: KernelOutput,
) -> bool:
    """Forecast each period and then add its results. Return whether every fit converged.

    `pairing_indices` has an index into `pairings` for each played match. On entry, only the first
    `active_count` pairings have results, and their weights are as of `day`.
    """
    matches, pairing_indices, bounds, pairings, teams, leagues, work, output = borrow(
        (matches, pairing_indices, bounds, pairings, teams, leagues, work, output)
    )
    is_stale = True
    history_count = 0
    for period in range(len(bounds) - 1):
        forecast_rows, update_rows = get_period_ranges(bounds, period, output)
        for row in forecast_rows:
            if is_stale and not fit.fit_parameters(pairings[:active_count], teams, leagues, work, params):
                return False
            is_stale = False
            _forecast_match(matches, row, teams, leagues, work.theta, params, output)
        for row in update_rows:
            match = get_match(matches, row)
            if math.isnan(match.margin):
                continue
            if match.day > day:  # The paper's weighting function: phi(t) = exp(-xi t).
                decay = math.exp(-params.xi * (match.day - day))
                day = match.day
                for pairing in pairings[:active_count]:
                    for k in range(len(pairing.sums)):
                        pairing.sums[k] *= decay
            _add_score(pairings[pairing_indices[row]].sums, matches.home_score[row], matches.away_score[row])
            count_match(teams[matches.home[row]], teams[matches.away[row]], leagues[match.league], match)
            is_stale = True
            active_count = max(active_count, pairing_indices[row] + 1)
            next_row = int(np.int64(row)) + 1
            # A history needs one fit after the last match of each day.
            if output.history.size and (next_row == len(matches.day) or matches.day[next_row] > day):
                if not fit.fit_parameters(pairings[:active_count], teams, leagues, work, params):
                    return False
                for day_row in range(history_count, next_row):
                    home_strength = _get_strength(work.theta, matches.home[day_row])
                    away_strength = _get_strength(work.theta, matches.away[day_row])
                    write_history(output, day_row, home_strength, NO_VARIANCE, away_strength, NO_VARIANCE)
                history_count = next_row
    return True
