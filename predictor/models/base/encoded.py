"""The base class of models that run one kernel over encoded matches, with a record per team and league."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import leagues
from backtests.walk_forward.ordering import sort_for_learning
from backtests.walk_forward.protocols import PROBABILITY_COLUMNS, has_fast_path
from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray
from leagues.catalog import get_tier, is_cup
from leagues.read_log import logger
from leagues.sports import GENERIC, SPORTS
from leagues.teams import get_team_key
from predictor.models.base.components import (
    find_component_root,
    find_component_roots,
    merge_components,
    rank_teams,
)
from predictor.models.base.live_loop import Binding, LiveLoop
from predictor.models.base.matches import MatchModel, redistribute_draw, remove_playoff_ties
from predictor.models.base.model import AsOf, Columns
from predictor.models.base.one_match import get_placeholder_fixture
from predictor.models.base.presets import select_preset_name
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.kernels.encoding import EncodedMatches, LabelEncoder, encode_matches, to_readonly_array
from predictor.models.kernels.jit import Call, bind_call
from predictor.models.kernels.records import League, ParameterRecord, Team
from predictor.models.kernels.steps import FIRST_COLUMNS, KernelOutput

_ESTABLISHED_MATCH_COUNT = 10
"""A team with fewer matches raises no warning if the match graph does not connect it to its opponent."""
_LARGE_LEAGUE_TEAM_COUNT = 100
"""Tuning may use an approximation if a league has more teams than this in a season."""
_PLACEHOLDER_OPPONENT = "(an opponent)"
_DISCONNECTED_WARNING = (
    "Some of these teams are from pools that have never met, so their ratings do not compare."
)

EncodedDataset = tuple[ModelState, EncodedMatches, object]
"""An initial state, the encoded matches and the other kernel inputs, for reuse with many settings."""


class CodedModel(MatchModel):
    """A match model whose `fit`, `update`, `predict` and backtest all run the same compiled recursion."""

    _team_record: ClassVar[type[Team]] = Team
    _league_record: ClassVar[type[League]] = League
    _forecast_columns: ClassVar[tuple[str, ...]] = (*FIRST_COLUMNS, "home_rating", "away_rating")
    """The forecast columns that the kernel writes, in order."""

    def _build_kernel_call(
        self, state: ModelState, encoded: EncodedMatches, inputs: Any, bounds: Bounds, output: KernelOutput
    ) -> Call:
        """Return the kernel with its arguments. `_update_kernel_inputs` must make them reusable."""
        raise NotImplementedError

    def _run_kernel(
        self, state: ModelState, encoded: EncodedMatches, inputs: Any, bounds: Bounds, output: KernelOutput
    ) -> None:
        """Run the kernel. A model whose arguments are not reusable overrides this, and has no live loop."""
        self._build_kernel_call(state, encoded, inputs, bounds, output)()

    def _build_kernel_inputs(
        self, state: ModelState, matches: pd.DataFrame, encoded: EncodedMatches
    ) -> object:
        """Return the kernel's inputs other than `encoded`. They must not depend on a tunable setting."""
        return None

    def _update_kernel_inputs(self, state: ModelState, encoded: EncodedMatches, inputs: Any) -> bool:
        """Overwrite `inputs` for the one match now in `encoded`. Return False if that is not possible."""
        return True

    def _get_configured_teams(self, state: ModelState) -> list[str]:
        """Return the teams that the settings name. Only the batch path initialises their records."""
        return []

    def _initialize_teams(self, state: ModelState, first_new: int) -> None:
        """Initialise the team records from index `first_new` on."""

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        """Return the values that the kernel reads in addition to the settings."""
        return {}

    def _finalize_forecasts(self, state: ModelState, forecasts: Columns) -> Columns:
        """Post-process the kernel's output. The live loop passes scalars in place of arrays."""
        return redistribute_draw(forecasts, state.sport)

    def _compute_rating_columns(self, state: ModelState) -> Columns:
        """Return the model-specific columns of `ratings()`, for every team."""
        teams = state.arrays["teams"]
        deviation = {"deviation": np.sqrt(teams["variance"])} if "variance" in teams.dtype.names else {}
        return {"rating": teams["rating"], **deviation}

    def rating_scale(self) -> tuple[float, float | None]:
        """Return a newcomer's rating without a preset, and the rating points per logit if those are fixed."""
        state = ModelState(GENERIC, self.settings(GENERIC.name))
        return state.settings.get("initial", 0.0), self._get_constants(state).get("unit")

    def ratings(self, *, as_of: AsOf = None) -> pd.DataFrame:
        """Return the teams from best to worst.

        Ratings are comparable only within a `pool`, which is a connected component of the match graph.

        Args:
            as_of: The day of each `deviation` (standard deviation). By default it is the team's last match.

        Raises:
            UserError: `as_of` precedes the last result learned.
        """
        if self._contest_model:
            return self._contest_model.ratings(as_of=as_of)
        if self.memory is None:
            return pd.DataFrame(
                columns=["team", "rating", "matches", "last_played", "league", "season", "pool", "rank"]
            )
        return self._build_ratings_table(self.memory, self._compute_rating_columns(self.memory), as_of)

    def _build_ratings_table(
        self, state: ModelState, columns: Columns, as_of: AsOf, rating_scale: FloatArray | float = 1.0
    ) -> pd.DataFrame:
        """Build `ratings()` from `columns`. `rating_scale` converts a forecast's ratings to their unit."""
        teams = state.arrays["teams"]
        table = pd.DataFrame(
            {
                "team": pd.array(state.encoders["teams"].names, dtype="str"),
                **columns,
                "matches": teams["matches"].astype(np.int64),
                "last_played": teams["day"].astype("datetime64[D]").astype("datetime64[us]"),
                "league": pd.array(state.encoders["leagues"].names, dtype="str").take(teams["league"]),
                "season": teams["season"].astype(np.int64),
            }
        )
        day = None if as_of is None else self._parse_as_of(state, as_of)
        if day is not None and "deviation" in columns:
            growth = rating_scale**2 * self._compute_variance_growth(state, table, day)
            table["deviation"] = np.sqrt((columns["deviation"] ** 2 + growth).clip(0))
        table = rank_teams(table, teams["link"])
        return table.assign(rank=table.groupby("pool").cumcount() + 1)

    def _compute_variance_growth(self, state: ModelState, ratings: pd.DataFrame, day: int) -> FloatArray:
        """Return the process noise that each team of `ratings` accumulates from its last match until `day`.

        It is the difference of two forecasts, so the model's own transition is the only implementation.
        """
        last_fixtures = ratings[["last_played", "team", "league", "season"]].set_axis(
            ["date", "home", "league", "season"], axis=1
        )
        last_fixtures = last_fixtures.assign(
            away=_PLACEHOLDER_OPPONENT, sport=state.sport.name, neutral=True, playoff=False
        )
        league_seasons = state.arrays["leagues"]["season"][state.arrays["teams"]["league"]]
        current_fixtures = last_fixtures.assign(
            date=np.datetime64(day, "D").astype("datetime64[us]"),
            season=np.maximum(ratings["season"], league_seasons),
        )
        before, after = (
            self._advance(state.copy_shallow(), fixtures, np.array([0, len(ratings)]))["home_deviation"]
            for fixtures in (last_fixtures, current_fixtures)
        )
        return after**2 - before**2

    def history(self, matches: pd.DataFrame) -> pd.DataFrame:
        if leagues.is_contests(matches):
            return self.for_contests().history(matches)
        matches = select_results(matches)
        posteriors = np.full((4, len(matches)), np.nan)
        self._advance_encoded(*self.prepare(matches), None, posteriors)
        return self._build_history_table(matches, posteriors)

    def _build_history_table(self, matches: pd.DataFrame, posteriors: FloatArray) -> pd.DataFrame:
        """Build `history()` from `posteriors`, which is laid out as `KernelOutput.history`."""
        ratings, variances = posteriors[::2], posteriors[1::2]
        table = pd.DataFrame(
            {
                "date": np.repeat(matches["date"].to_numpy(), 2),
                "team": matches[["home", "away"]].to_numpy().ravel(),
                "rating": ratings.T.ravel(),
            }
        )
        return table if np.isnan(variances).all() else table.assign(deviation=np.sqrt(variances.T.ravel()))

    def _warn_about_fixtures(self, state: ModelState, fixtures: pd.DataFrame) -> None:
        super()._warn_about_fixtures(state, fixtures)
        teams = state.arrays["teams"]
        get_key = partial(get_team_key, sport=state.sport.name)
        indices = np.array(
            state.encoders["teams"].copy().encode([fixtures["home"], fixtures["away"]], get_key)
        )
        indices = indices[:, (indices < len(teams)).all(axis=0)]
        home_roots, away_roots = find_component_roots(teams["link"], indices)
        is_established = (teams["matches"][indices] >= _ESTABLISHED_MATCH_COUNT).all(axis=0)
        if (is_established & (home_roots != away_roots)).any():
            logger.warning(_DISCONNECTED_WARNING)

    def _get_live_loop(self, sport: str | None) -> LiveLoop | None:
        state = self.memory
        if state is None or (sport is not None and sport != state.sport.name):
            return None
        if state.live is None and type(self)._run_kernel is CodedModel._run_kernel and has_fast_path(self):
            state.live = LiveLoop(state, self._bind_kernel, self._get_configured_teams(state))
        return state.live

    def _bind_kernel(self, state: ModelState, encoded: EncodedMatches, team_capacity: int) -> Binding:
        """Bind the kernel to the one-match arrays `encoded`, with records for `team_capacity` teams."""
        self._add_teams(state, team_capacity)
        inputs = self._build_kernel_inputs(
            state.copy_shallow(), get_placeholder_fixture(state.sport), encoded
        )
        bounds = to_readonly_array([0, 1], np.int64)
        buffer = np.empty((len(self._forecast_columns), 1))
        forecast, update = (
            bind_call(
                self._build_kernel_call(state, encoded, inputs, bounds, KernelOutput(array, np.empty((4, 0))))
            )
            for array in (buffer, np.empty((len(buffer), 0)))
        )
        parents, match_counts = (state.arrays["teams"][name].data for name in ("link", "matches"))

        def warn_if_disconnected(home: int, away: int) -> None:
            is_established = min(match_counts[home], match_counts[away]) >= _ESTABLISHED_MATCH_COUNT
            if is_established and find_component_root(parents, home) != find_component_root(parents, away):
                logger.warning(_DISCONNECTED_WARNING)

        update_inputs = partial(self._update_kernel_inputs, state, encoded, inputs)
        finalize: Any = partial(self._finalize_forecasts, state)
        return Binding(
            update_inputs,
            forecast,
            update,
            buffer[:, 0],
            self._forecast_columns,
            finalize,
            warn_if_disconnected,
        )

    def _validate_state(self, state: ModelState) -> None:
        teams = check_records(state, "teams", self._team_record, len(state.get_encoder("teams")))
        check_records(state, "leagues", self._league_record, len(state.get_encoder("leagues")))
        check_codes(teams["link"], np.arange(len(teams)) + 1)
        check_codes(teams["league"], len(state.get_encoder("leagues")))

    def prepare(self, matches: pd.DataFrame) -> EncodedDataset:
        """Encode `matches` once, and return the dataset that `rehearse` evaluates with many settings."""
        state = self.fresh()._get_or_create_state(matches)
        state.arrays["preset"] = np.array(select_preset_name(matches))
        state.arrays["has_large_league"] = np.array(_has_large_league(matches))
        dates = matches["date"][leagues.is_played(matches)]
        state.first_day = (dates.iat[0] - pd.Timestamp(0)).days if len(dates) else None
        matches, state.arrays["forecast_indices"] = sort_for_learning(matches)
        return state, *self._encode(state, matches)

    def rehearse(self, prepared: EncodedDataset, bounds: Bounds) -> FloatArray:
        """Walk forward over an encoded dataset, from an unfitted state.

        Args:
            prepared: The result of `prepare`.
            bounds: The index of the first match of each period, followed by the match count.

        Returns:
            The home, draw and away probabilities, with shape (matches, 3).
        """
        initial_state, encoded, inputs = prepared
        state = initial_state.copy_shallow()
        state.settings = self.settings(str(state.arrays["preset"]))
        forecasts = self._advance_encoded(state, encoded, inputs, bounds)
        return np.array([forecasts[name] for name in PROBABILITY_COLUMNS]).T[state.arrays["forecast_indices"]]

    def sketch(self, prepared: EncodedDataset, bounds: Bounds) -> FloatArray:
        """Return `rehearse(prepared, bounds)` or, for tuning on a large league, a faster approximation."""
        predict = self._predict_encoded_approx if prepared[0].arrays["has_large_league"] else self.rehearse
        return predict(prepared, bounds)

    def _predict_encoded_approx(self, prepared: EncodedDataset, bounds: Bounds) -> FloatArray:
        return self.rehearse(prepared, bounds)

    def _advance(self, state: ModelState, matches: pd.DataFrame, bounds: Bounds | None) -> Columns:
        return self._advance_encoded(state, *self._encode(state, matches), bounds)

    def _encode(self, state: ModelState, matches: pd.DataFrame) -> tuple[EncodedMatches, object]:
        """Encode `matches`, adding new labels to `state`, and build the kernel's other inputs."""
        known_leagues = state.get_encoder("leagues").names.to_pylist()
        encoded = encode_matches(
            matches, state.get_encoder("teams"), state.get_encoder("leagues"), state.sport
        )
        if known_leagues:
            encoded = _fill_unnamed_leagues(encoded, state, known_leagues)
        return encoded, self._build_kernel_inputs(state, matches, encoded)

    def _advance_encoded(
        self,
        state: ModelState,
        encoded: EncodedMatches,
        inputs: object,
        bounds: Bounds | None,
        history: FloatArray | None = None,
    ) -> Columns:
        """Do `_advance` for encoded matches. `history`, if given, is filled as `KernelOutput.history`."""
        self._add_teams(state, len(state.get_encoder("teams")))
        self._add_leagues(state)
        encoded = encoded._replace(cups=to_readonly_array(state.arrays["leagues"]["cup"], bool))
        match_count = len(encoded.home)
        output = KernelOutput(
            np.empty((len(self._forecast_columns), 0 if bounds is None else match_count)),
            np.empty((4, 0)) if history is None else history,
        )
        periods = to_readonly_array([0, match_count] if bounds is None else bounds, np.int64)
        self._run_kernel(state, encoded, inputs, periods, output)
        merge_components(encoded.home, encoded.away, encoded.home_score, state.arrays["teams"]["link"])
        if bounds is None:
            return {}
        forecasts = dict(zip(self._forecast_columns, output.forecasts, strict=True))
        forecasts["new_team"] = forecasts.pop("new_team") > 0
        return remove_playoff_ties(self._finalize_forecasts(state, forecasts), state.sport, encoded.playoff)

    def _advance_anonymous(
        self, prepared: EncodedDataset, encoded: EncodedMatches, bounds: Bounds | None
    ) -> Columns:
        """Advance the state and inputs of `prepared`, for teams that have indices but no names."""
        state, _, inputs = prepared
        self._add_teams(state, int(max(encoded.home.max(), encoded.away.max())) + 1)
        return self._advance_encoded(state, encoded, inputs, bounds)

    def _add_teams(self, state: ModelState, team_count: int) -> None:
        first_new = resize_records(state, "teams", self._team_record, team_count)
        if first_new < team_count:
            state.arrays["teams"]["link"][first_new:] = np.arange(first_new, team_count)
            self._initialize_teams(state, first_new)

    def _add_leagues(self, state: ModelState) -> None:
        first_new = resize_records(state, "leagues", self._league_record)
        names = state.encoders["leagues"].names[first_new:].to_pylist()
        state.arrays["leagues"]["depth"][first_new:] = [get_tier(name) - 1 for name in names]
        state.arrays["leagues"]["cup"][first_new:] = [is_cup(name) for name in names]

    def _build_parameter_record(self, state: ModelState) -> ParameterRecord:
        values = state.settings | {"first_day": state.first_day or 0} | self._get_constants(state)
        return self.configuration.to_record(values)


def select_results(matches: pd.DataFrame) -> pd.DataFrame:
    """Return the played rows of `matches`, in the order in which a model learns them."""
    matches = leagues.as_matches(matches)
    return sort_for_learning(matches[leagues.is_played(matches)]).table


def _has_large_league(matches: pd.DataFrame) -> bool:
    team_counts = matches.groupby(["league", "season"])["home"].nunique()
    return any(not is_cup(league) for league, _ in team_counts.index[team_counts > _LARGE_LEAGUE_TEAM_COUNT])


def _fill_unnamed_leagues(
    encoded: EncodedMatches, state: ModelState, known_leagues: list[str]
) -> EncodedMatches:
    """Assign each match whose league is only a sport's name to its home team's last league."""
    names = state.get_encoder("leagues").names.to_pylist()
    unnamed_codes = [code for code, name in enumerate(names) if name in SPORTS and name not in known_leagues]
    if not unnamed_codes:
        return encoded
    last_leagues = np.append(state.arrays["teams"]["league"], np.int32(0))  # The extra one is for new teams.
    home_leagues = last_leagues[np.minimum(encoded.home, len(last_leagues) - 1)]
    if len(known_leagues) + len(unnamed_codes) == len(names):
        state.encoders["leagues"] = LabelEncoder(known_leagues)
    league_codes = np.where(np.isin(encoded.league, unnamed_codes), home_leagues, encoded.league)
    return encoded._replace(league=to_readonly_array(league_codes, np.uint32))
