"""The Dixon-Coles model: its settings, its encoding of pairings, and its ratings."""

import numpy as np
import pandas as pd

from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray, IntArray
from leagues.errors import UserError
from leagues.sports import Scoring, Sport
from predictor.models.base.encoded import CodedModel, EncodedDataset
from predictor.models.base.matches import redistribute_draw
from predictor.models.base.settings import declare_boolean, declare_number
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.base.tuning_conditions import TIERS
from predictor.models.goals.fit import PER_TEAM, WEIGHT, Pairing, Workspace, create_workspace, fit_parameters
from predictor.models.goals.loop import run_dixon_coles
from predictor.models.kernels.encoding import EncodedMatches, to_readonly_array
from predictor.models.kernels.records import League, ParameterRecord, Records, Team
from predictor.models.kernels.steps import KernelOutput

_PAIRING_KEY = ["home", "away", "league", "hosted"]
_PAIRINGS_PER_MATCH = 40
"""An approximate walk refits once for each match per this many pairings."""
_AWAY_GOAL_DEFICIT = 0.1
"""The intercept is the log of the away team's rate, which is about this many goals below the mean."""


class DixonColes(CodedModel):
    """Poisson goals from each team's attack and defence, refitted with exponential time weights."""

    name = "dixon-coles"
    _forecast_columns = (
        *CodedModel._forecast_columns,
        "expected_home",
        "expected_away",
        "rho",
        "overtime_share",
    )

    xi: float | None = declare_number(0.0018, "A match's weight is exp(-xi x days)", 0, 1, (0.0003, 0.008))
    low_scores: bool | None = declare_boolean(
        True, "Fit rho, the low-score correction. False is independent Poisson"
    )
    ridge: float | None = declare_number(
        1, "Prior precision of each attack and defence", 1e-6, 1e6, (0.2, 150)
    )
    newcomer: float | None = declare_number(
        0, "Prior mean strength of a team without matches", -3, 3, (-1, 0.2)
    )
    tier_gap: float | None = declare_number(
        0, "Prior difference in strength between divisions", -3, 3, (0, 1), TIERS
    )
    home_advantage: float | None = declare_number(
        0.2, "Prior mean of the home advantage, in log goals", -3, 3
    )
    tie_boost: float | None = declare_number(
        0.4, "NHL: addition to the log-odds of a tie in regulation time", -3, 3
    )

    @classmethod
    def _supports_sport(cls, sport: Sport) -> bool:
        return sport.scoring is Scoring.GOALS

    @classmethod
    def suits(cls, matches: pd.DataFrame) -> bool:
        return super().suits(matches) and "result_only" not in matches

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        sport = state.sport
        return {
            "regulation_time": sport.regulation_time,
            "low_scores": state.settings["low_scores"] and not sport.regulation_time,
            "away_goal_rate": sport.usual_score - _AWAY_GOAL_DEFICIT if sport.is_known else 1.0,
        }

    def _build_kernel_inputs(
        self, state: ModelState, matches: pd.DataFrame, encoded: EncodedMatches
    ) -> IntArray:
        """Return each played match's pairing index. New pairings are appended as they first occur."""
        is_played = ~np.isnan(encoded.home_score)
        if encoded.result_only[is_played].any():
            raise UserError(
                "dixon-coles needs scores, and some of these matches have only a result. Use kalman."
            )
        resize_records(state, "pairings", Pairing, 0)
        known = state.arrays["pairings"]
        columns = zip(
            _PAIRING_KEY, (encoded.home, encoded.away, encoded.league, ~encoded.neutral), strict=True
        )
        keys = pd.DataFrame({name: np.append(known[name], values[is_played]) for name, values in columns})
        groups = keys.groupby(_PAIRING_KEY, sort=False).ngroup().to_numpy()
        pairing_indices = np.zeros(len(is_played), np.int64)
        pairing_indices[is_played] = groups[len(known) :]
        resize_records(state, "pairings", Pairing, groups.max(initial=-1) + 1)
        for name in _PAIRING_KEY:
            state.arrays["pairings"][name][groups] = keys[name]
        return to_readonly_array(pairing_indices, np.int64)

    def rehearse(self, prepared: EncodedDataset, bounds: Bounds) -> FloatArray:
        state = prepared[0].copy_shallow()
        state.arrays["pairings"] = state.arrays["pairings"].copy()  # The kernel accumulates into it.
        return super().rehearse((state, *prepared[1:]), bounds)

    def _predict_encoded_approx(self, prepared: EncodedDataset, bounds: Bounds) -> FloatArray:
        """Lengthen the periods in proportion to the cost of a fit, which is the number of pairings."""
        period_length = len(prepared[0].arrays["pairings"]) // _PAIRINGS_PER_MATCH + 1
        first_indices = np.unique(bounds[1:] // period_length, return_index=True)[1]
        return self.rehearse(prepared, np.union1d(bounds[1:][first_indices], bounds[[0, -1]]))

    def _build_fit_arguments(
        self, state: ModelState
    ) -> tuple[Records[Pairing], Records[Team], Records[League], Workspace, ParameterRecord]:
        pairings, teams, leagues = (state.arrays[name] for name in ("pairings", "teams", "leagues"))
        work = create_workspace(len(teams), len(leagues), len(pairings))
        return pairings, teams, leagues, work, self._build_parameter_record(state)

    def _run_kernel(
        self,
        state: ModelState,
        encoded: EncodedMatches,
        inputs: IntArray,
        bounds: Bounds,
        output: KernelOutput,
    ) -> None:
        active_count = int(np.flatnonzero(state.arrays["pairings"]["sums"][:, WEIGHT]).max(initial=-1)) + 1
        day = int(encoded.day[0] if state.last_day is None and len(encoded.day) else state.last_day or 0)
        arguments = self._build_fit_arguments(state)
        _require_convergence(
            run_dixon_coles(encoded, inputs, bounds, active_count, day, *arguments, output), state
        )

    def _finalize_forecasts(
        self, state: ModelState, forecasts: dict[str, FloatArray]
    ) -> dict[str, FloatArray]:
        overtime_share = forecasts.pop("overtime_share")
        if state.sport.regulation_time:
            del forecasts["rho"]
        return redistribute_draw(forecasts, state.sport, overtime_share)

    def _compute_rating_columns(self, state: ModelState) -> dict[str, FloatArray]:
        pairings, teams, leagues, work, params = self._build_fit_arguments(state)
        _require_convergence(fit_parameters(pairings, teams, leagues, work, params), state)
        attack, defence = work.theta[: PER_TEAM * len(teams)].reshape(-1, PER_TEAM).T
        return {"rating": attack + defence, "attack": attack, "defence": defence}

    def _validate_state(self, state: ModelState) -> None:
        super()._validate_state(state)
        pairings = check_records(state, "pairings", Pairing)
        check_codes(np.append(pairings["home"], pairings["away"]), len(state.arrays["teams"]))
        check_codes(pairings["league"], len(state.arrays["leagues"]))


def _require_convergence(has_converged: bool, state: ModelState) -> None:
    if not has_converged:
        raise UserError(
            f"dixon-coles did not converge on these scores with ridge={state.settings['ridge']:g}."
            " Raise `ridge`, or use kalman."
        )
