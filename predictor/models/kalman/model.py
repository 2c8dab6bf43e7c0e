"""The estimator that wraps the state-space model. The package's docstring describes the model."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

import leagues
from backtests.results import IDENTITY_COLUMNS
from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray
from leagues.schema.columns import INPUTS
from leagues.schema.declarations import UserColumns, require_known_before, require_statistics
from leagues.sports import Draws, Scoring, get_table_sport
from predictor.models.base.encoded import CodedModel, EncodedDataset, select_results
from predictor.models.base.horizon import compute_reversion, remove_match_effects
from predictor.models.base.matches import redistribute_draw
from predictor.models.base.model import AsOf
from predictor.models.base.presets import select_preset_name
from predictor.models.base.state import ModelState
from predictor.models.kalman import (
    countries,
    declarations,
    explanation,
    inputs,
    market,
    observation_settings,
    records,
    recursion,
    state_settings,
    storage,
)
from predictor.models.kalman.ratings import RatingsTable, compute_start_probabilities
from predictor.models.kernels.encoding import EncodedMatches
from predictor.models.kernels.jit import Call
from predictor.models.kernels.steps import FIRST_COLUMNS, KernelOutput


class Kalman(
    observation_settings.RecalibrationSettings,
    declarations.DeclarationSettings,
    state_settings.CountrySettings,
    state_settings.ImportanceSettings,
    observation_settings.CalibrationSettings,
    observation_settings.MarketSettings,
    observation_settings.ObservationSettings,
    state_settings.ScoringSettings,
    state_settings.StarterSettings,
    state_settings.VenueSettings,
    state_settings.NewcomerSettings,
    state_settings.StrengthSettings,
    CodedModel,
):
    """A Kalman filter for all teams' strength and pace, from scores, shots and earlier matches' odds."""

    name = "kalman"
    learns_from = INPUTS
    _team_record = records.Team
    _league_record = records.League
    _learning_rates: ClassVar = {"draw_rate": "drawless"} | dict.fromkeys(
        ("deviation", "drift", "sharpness"), "adaptation"
    )
    _legacy_defaults: ClassVar = {
        "starter_memory": 0.0,
        "starter_moves": False,
        "rested_matches": 0.0,
        "drawless": 0.0,
        "adaptation": 0.0,
        "country_deviation": 0.0,
    }
    _renamed_arrays: ClassVar = {
        "pages": "blocks",
        "owners": "state_indices",
        "scale": "recalibrator",
        "scales": "statistic_moments",
        "links": "statistic_regressions",
        "usual": "covariate_means",
        "gap_coefficients": "difference_coefficients",
        "gap_curvature": "difference_information",
        "beyond_coefficients": "excess_coefficients",
        "beyond_curvature": "excess_information",
        "level_coefficients": "rate_coefficients",
        "level_curvature": "rate_information",
    }
    _removed_settings = ("centred",)
    _forecast_columns = (*FIRST_COLUMNS, *recursion.FORECAST_COLUMNS)

    def ratings(
        self, league: str | None = None, starters: Mapping[str, str] | None = None, *, as_of: AsOf = None
    ) -> pd.DataFrame:
        """Rank the teams by strength, in goals or points per match against an average team.

        Args:
            league: The league whose mean is 0. By default it is that of each pool's top divisions.
            starters: By team, the starter with whom it is rated, in place of its likely starters.
            as_of: The day as of which `deviation`, the posterior standard deviation, is given. By default
                it is each team's last match.

        Returns:
            One row per team, from best to worst.

        Raises:
            UserError: `league` is unknown to the model, or `as_of` is invalid.
        """
        if self.memory is None:
            return super().ratings(as_of=as_of)
        ratings = RatingsTable(self.memory, league)
        columns = ratings.compute_columns(starters or {})
        table = self._build_ratings_table(self.memory, columns, as_of, ratings.kernel_scale)
        assumed = self.likely_starters().groupby("team")["starter"].first().to_dict() | dict(starters or {})
        return table.assign(starter=table["team"].map(assumed).astype("str")) if assumed else table

    def history(self, matches: pd.DataFrame, league: str | None = None) -> pd.DataFrame:
        """Compute each team's filtered rating after each of its matches, with an unfitted copy of the model.

        Args:
            matches: A match table.
            league: The league whose mean on each day is 0. By default it is each pool's top divisions.

        Returns:
            Two rows per played match, with `date`, `team`, `rating` and its standard `deviation`.

        Raises:
            UserError: `league` is not in `matches`.
        """
        history = super().history(matches)
        if leagues.is_contests(matches) or history.empty:
            return history
        played = select_results(matches)
        state = self.fresh().fit(played)._get_or_create_state(played)
        return RatingsTable(state, league).center_history(history, played)

    def starter_ratings(self, league: str | None = None, *, as_of: AsOf = None) -> pd.DataFrame:
        """Rank the starting quarterbacks or goalies, relative to the average team's likely starters.

        Args:
            league: The league of that average team. By default it is each pool's top divisions.
            as_of: The day as of which `deviation` is given. By default it is each starter's last match.

        Returns:
            One row per starter, from best to worst. `team` is the one that he last started for, and
            `chance` is his probability of starting its next match.

        Raises:
            UserError: `league` is unknown to the model, or `as_of` is invalid.
        """
        if self.memory is None:
            return pd.DataFrame(columns=["starter", "team", "rating", "deviation", "chance", "last_played"])
        day = None if as_of is None else self._parse_as_of(self.memory, as_of)
        return RatingsTable(self.memory, league).build_starter_table(day)

    def explain(self, fixtures: pd.DataFrame) -> pd.DataFrame:
        """Decompose the home team's expected margin into additive contributions.

        Args:
            fixtures: The matches to forecast.

        Returns:
            One row per fixture, whose contributions sum to `expected_margin`. `class` is the long-term
            strength, `form` is the two AR(1) strengths, and `at_stake` is the match importance.
        """
        table = self._hide_post_match_columns(fixtures)
        parts = self._compute_margin_parts(table)
        reversion = compute_reversion(self._get_or_create_state(table), table)
        if reversion.any():
            neutral_parts = self._compute_margin_parts(remove_match_effects(table))
            parts = {name: values - reversion * neutral_parts[name] for name, values in parts.items()}
        identity = {name: table[name].array for name in IDENTITY_COLUMNS}
        return pd.DataFrame(identity | parts, index=fixtures.index)

    def _compute_margin_parts(self, table: pd.DataFrame) -> dict[str, FloatArray]:
        state = self._get_or_create_state(table).copy_shallow()
        state.arrays[storage.TRACES] = []
        forecasts = self._advance(state, table, np.array([0, len(table)]))
        return explanation.decompose_margins(state, state.arrays[storage.TRACES][0], forecasts)

    def likely_starters(self) -> pd.DataFrame:
        """List the starters that a forecast averages over if its fixture names none.

        Returns:
            The columns `team`, `starter` and `chance`, the probability of starting, which sums to 1 per
            team. A team's most likely starter comes first. Teams without starters are omitted.
        """
        state = self.memory
        if state is None:
            return pd.DataFrame(columns=["team", "starter", "chance"])
        probabilities = compute_start_probabilities(state)
        team, slot = np.nonzero(probabilities)
        names = pd.Series(state.get_encoder("starters").names.to_pylist(), state.arrays["starters"]["state"])
        table = pd.DataFrame(
            {
                "team": pd.array(state.encoders["teams"].names, dtype="str").take(team),
                "starter": pd.array(names.loc[state.arrays["teams"]["candidates"][team, slot]], dtype="str"),
                "chance": probabilities[team, slot],
            }
        )
        return table.sort_values(["team", "chance"], ascending=[True, False], ignore_index=True)

    def own_columns(self) -> UserColumns:
        """Return the user-defined covariates and post-match statistics that the model reads."""
        values = self.memory.settings if self.memory else self.settings()
        return UserColumns(values["covariates"], values["evidence"])

    def _find_used_inputs(self, played: pd.DataFrame) -> set[str]:
        used = {"results"}
        sport = get_table_sport(played)
        values = self.settings(select_preset_name(played))
        if (
            inputs.has_observed_statistics(played, sport, values)
            or not np.isnan(declarations.encode_statistics(played, values)).all()
        ):
            used.add("stats")
        if market.has_usable_odds(played, sport):
            used.add("odds")
        return used

    def _get_constants(self, memory: ModelState) -> dict[str, float]:
        sport = memory.sport
        return {
            "counts_goals": sport.scoring is Scoring.GOALS,
            "regulation_time": sport.regulation_time,
            "plays_round_robin": sport.draws is Draws.PRICED,
            "never_draws": sport.draws is Draws.NEVER,
            "scoring": (memory.settings["scoring"] or sport.usual_score) if sport.is_known else 0,
            "margin_deviation": sport.margin_deviation,
            "min_matches_for_resting": sport.min_matches_for_resting,
            # A known sport has a preset, which is already calibrated.
            "adaptation": 0 if sport.is_known else memory.settings["adaptation"],
            "country_block": countries.get_country_block(memory),
        }

    def _build_kernel_inputs(
        self, memory: ModelState, matches: pd.DataFrame, games: EncodedMatches
    ) -> inputs.FilterInputs:
        if self.memory is None and "home_score" in matches:
            require_known_before(matches, memory.settings["covariates"])
            require_statistics(matches, memory.settings["evidence"])
            declarations.warn_about_unused_priors(memory.settings["priors"], matches)
        return inputs.encode_inputs(memory, matches, games)

    def _predict_encoded_approx(self, prepared: EncodedDataset, bounds: Bounds) -> FloatArray:
        """Use a diagonal covariance, since an update's cost is quadratic in the size of a block."""
        is_given = "joint_limit" in self.configuration.given
        return (self if is_given else self.with_settings(joint_limit=0)).rehearse(prepared, bounds)

    def _update_kernel_inputs(
        self, memory: ModelState, games: EncodedMatches, extras: inputs.FilterInputs
    ) -> bool:
        """Only the indices of priors depend on a bare match, and they need a batch call."""
        return not memory.settings["priors"]

    def _build_kernel_call(
        self,
        memory: ModelState,
        games: EncodedMatches,
        extras: inputs.FilterInputs,
        bounds: Bounds,
        out: KernelOutput,
    ) -> Call:
        model = storage.build_state_space_model(memory, extras, self._build_parameter_record(memory))
        workspace = storage.allocate_workspace(memory, len(extras.observed))
        return partial(
            recursion.run_filter, games, extras.features, extras.observed, bounds, model, workspace, out
        )

    def _finalize_forecasts(
        self, memory: ModelState, forecasts: dict[str, FloatArray]
    ) -> dict[str, FloatArray]:
        sport = memory.sport
        if sport.draws is not Draws.PRICED:
            del forecasts["rho"]
        if not np.count_nonzero(memory.arrays["leagues"]["total_count"]):  # No scoring scale was estimated.
            del forecasts["margin_deviation"], forecasts["total_deviation"]
            if not sport.is_known:
                del forecasts["expected_home"], forecasts["expected_away"]
        overtime_share = forecasts.pop("overtime_share")
        return redistribute_draw(forecasts, sport, overtime_share)

    def _validate_state(self, memory: ModelState) -> None:
        has_candidates = "candidates" in memory.arrays["teams"].dtype.names
        super()._validate_state(memory)
        if not has_candidates:  # Release 0.1.0 saved only each team's last starter.
            teams = memory.arrays["teams"]
            teams["candidates"][:, 0] = np.maximum(teams["last_starter"] - 1, 0)
            teams["start_weights"][:, 0] = teams["last_starter"] > 0
        storage.validate_arrays(memory)
