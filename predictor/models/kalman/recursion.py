"""The filter's recursion, which `fit`, `update`, `predict` and the backtest all run.

`run_filter` forecasts the matches of each period, and only then updates on them. `stages` has the steps.
"""

import math

from backtests.walk_forward.stepping import Bounds
from predictor.models.kalman import calibration, design, recalibration, stages
from predictor.models.kalman.filter import compute_predictive_moments
from predictor.models.kalman.records import MatchObservations, RecordMatrix, widen_index
from predictor.models.kernels import steps
from predictor.models.kernels.encoding import EncodedMatches
from predictor.models.kernels.goals import compute_overtime_win_probability
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import jit_expand, jit_kernel
from predictor.models.kernels.records import Records

FORECAST_COLUMNS = (
    "home_rating",
    "away_rating",
    "home_deviation",
    "away_deviation",
    "expected_home",
    "expected_away",
    "rho",
    "overtime_share",
    "margin_deviation",
    "total_deviation",
)
"""What `_write_forecast` writes after the columns that every model has."""


@jit_kernel
def run_filter(
    games: EncodedMatches,
    features: RecordMatrix,
    observed: Records[MatchObservations],
    bounds: Bounds,
    model: stages.StateSpaceModel,
    workspace: stages.Workspace,
    out: steps.KernelOutput,
) -> None:
    """Forecast and then update on each period of `games`, changing `model` in place.

    Args:
        games: The matches, in date order. One without a result is only forecast.
        features: The pre-match `MatchFeatures`, with shape (match, side).
        observed: Post-match inputs, which only the update reads.
        bounds: Period p is the rows from `bounds[p]` to `bounds[p + 1]`.
        model: The parameters and the state.
        workspace: Scratch arrays.
        out: Receives the forecasts and the history of ratings, if it has columns for them.
    """
    games, features, observed, bounds = borrow((games, features, observed, bounds))
    model, workspace, out = borrow((model, workspace, out))
    settings = model.settings
    for period in range(len(bounds) - 1):
        for pass_index, rows in enumerate(steps.get_period_ranges(bounds, period, out)):
            is_update = pass_index == 1
            for index in rows:
                if is_update and math.isnan(games.home_score[index] - games.away_score[index]):
                    continue
                row = widen_index(index) if len(workspace.sides) > 1 and not is_update else -1
                step = stages.start_step(games, features, index, model, workspace, row, is_update)

                # Transition and design: the pending transitions, the design vector and its offsets.
                stages.build_design(model, step, is_update)
                correction = stages.compute_correction(model, step)
                if is_update:
                    stages.apply_time_update(model, step)
                    # Corrections are estimated from these residuals, so including them would be circular.
                    correction = calibration.NO_CORRECTION

                # Calibration: the predictive distribution.
                prediction = stages.predict_step(model, step, correction)
                if not is_update:
                    _write_forecast(model, step, prediction, correction, out)
                    workspace.differences[row] = prediction.difference.mean
                    workspace.late_home_advantages[row] = prediction.late_home_advantage
                    continue

                # Observation: the measurement updates.
                if settings.adaptation:
                    strength_difference = step.sides[0].strength - step.sides[1].strength
                    recalibration.update_recalibrator(
                        model.recalibrator,
                        step.home,
                        step.away,
                        strength_difference,
                        step.match,
                        observed[index],
                        prediction,
                        settings,
                    )
                if not stages.detect_resting(model, step, observed[index], prediction):
                    total = games.home_score[index] + games.away_score[index]
                    stages.apply_measurement_update(model, step, total, observed[index], prediction)
                stages.update_teams(model, step, prediction.unit)
                stages.update_league(model, step)
                if out.history.size:
                    _write_history(model, step, prediction.unit, out)


@jit_expand
def _write_forecast(
    model: stages.StateSpaceModel,
    step: stages.Step,
    prediction: calibration.MatchPrediction,
    correction: calibration.ForecastCorrection,
    out: steps.KernelOutput,
) -> None:
    """Write the probabilities and `FORECAST_COLUMNS`."""
    home, away = step.sides[0], step.sides[1]
    home_strength = compute_predictive_moments(
        model.filter_state, design.get_strength_entries(step.entries, home)
    )
    away_strength = compute_predictive_moments(
        model.filter_state, design.get_strength_entries(step.entries, away)
    )
    league, unit = step.league, prediction.unit
    # A variance from few matches may be far too small, so it is inflated to that of Student's t.
    inflation = (league.total_count - 1) / (league.total_count - 3) if league.total_count > 3 else math.nan
    columns = (
        unit * (home.sign * home_strength.mean + home.starter_shift + home.correction),
        unit * (away.sign * away_strength.mean + away.starter_shift + away.correction),
        unit * math.sqrt(home_strength.variance) * correction.rating_scale,
        unit * math.sqrt(away_strength.variance) * correction.rating_scale,
        prediction.home_score,
        prediction.away_score,
        -prediction.draw_inflation.mean,
        compute_overtime_win_probability(prediction.calibrated_difference),
        math.sqrt(inflation * league.residual_variance * (1 + prediction.difference.variance)),
        math.sqrt(inflation * league.total_variance),
    )
    steps.write_forecast(out, step.match_index, prediction.probabilities, step.home, step.away, columns)


@jit_expand
def _write_history(
    model: stages.StateSpaceModel, step: stages.Step, unit: float, out: steps.KernelOutput
) -> None:
    """Write both teams' ratings after the match, with their country effects and their recalibration."""
    states = model.filter_state.states
    rating_scale, _ = recalibration.get_multipliers(model.recalibrator)
    for side in step.sides:
        team = model.teams[side.team]
        country_state = model.leagues[team.league].country_state
        strength = team.rating / unit + states[country_state].mean + states[team.abroad_state].mean
        correction, _ = recalibration.compute_recalibration(
            model.recalibrator, team, strength - team.correction, step.match, False
        )
        out.history[2 * side.index, step.match_index] = (strength + correction) * unit
        out.history[2 * side.index + 1, step.match_index] = team.variance * rating_scale**2
