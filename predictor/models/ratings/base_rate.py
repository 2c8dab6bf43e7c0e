"""The baseline that every model must beat: each league's outcome frequencies."""

import math
from functools import partial

from backtests.walk_forward.stepping import Bounds
from predictor.models.base.encoded import CodedModel
from predictor.models.base.settings import declare_number
from predictor.models.base.state import ModelState
from predictor.models.kernels.encoding import EncodedMatches, get_match
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import Call, jit_kernel
from predictor.models.kernels.records import League, ParameterRecord, Records, Team
from predictor.models.kernels.steps import (
    FIRST_COLUMNS,
    NO_VARIANCE,
    KernelOutput,
    count_match,
    get_period_ranges,
    write_history,
    write_probabilities,
)


class OutcomeCounts(League):
    draws: float
    home_wins: float
    home_losses: float


class BaseRate(CodedModel):
    """The frequencies of home wins, draws and away wins in the league so far, whichever teams play."""

    name = "base-rate"
    _forecast_columns = FIRST_COLUMNS
    _league_record = OutcomeCounts

    draw_rate: float | None = declare_number(0.1, "Prior probability of a draw", 0, 0.99)
    home_share: float | None = declare_number(0.5, "Prior fraction of wins that are at home", 0.01, 0.99)
    prior_matches: float | None = declare_number(
        10, "Weight of `draw_rate` and `home_share`, as a number of matches", 1e-3
    )

    def _build_kernel_call(
        self, state: ModelState, encoded: EncodedMatches, inputs: None, bounds: Bounds, output: KernelOutput
    ) -> Call:
        params = self._build_parameter_record(state)
        return partial(
            _run_base_rate, encoded, bounds, state.arrays["teams"], state.arrays["leagues"], params, output
        )


@jit_kernel
def _run_base_rate(
    matches: EncodedMatches,
    bounds: Bounds,
    teams: Records[Team],
    leagues: Records[OutcomeCounts],
    params: ParameterRecord,
    output: KernelOutput,
) -> None:
    """Forecast the Beta posterior means of P(draw) and P(home win | no draw), then count the outcomes."""
    matches, bounds, teams, leagues, output = borrow((matches, bounds, teams, leagues, output))
    prior_count = params.prior_matches
    for period in range(len(bounds) - 1):
        forecast_rows, update_rows = get_period_ranges(bounds, period, output)
        for row in forecast_rows:
            league = leagues[matches.league[row]]
            draw = (league.draws + prior_count * params.draw_rate) / (league.matches + prior_count)
            win_count = league.home_wins + league.home_losses + prior_count
            share = (
                0.5
                if matches.neutral[row]
                else (league.home_wins + prior_count * params.home_share) / win_count
            )
            probabilities = (share * (1 - draw), draw, (1 - share) * (1 - draw))
            write_probabilities(
                output, row, probabilities, teams[matches.home[row]], teams[matches.away[row]]
            )
        for row in update_rows:
            match, league = get_match(matches, row), leagues[matches.league[row]]
            if not math.isnan(match.margin):
                league.draws += match.margin == 0
                league.home_wins += match.home_indicator * (match.margin > 0)
                league.home_losses += match.home_indicator * (match.margin < 0)
                count_match(teams[matches.home[row]], teams[matches.away[row]], league, match)
                write_history(output, row, 0.0, NO_VARIANCE, 0.0, NO_VARIANCE)
