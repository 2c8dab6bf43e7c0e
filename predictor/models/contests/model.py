"""The base class of the models of contests with many entrants."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
import pandas as pd

import leagues
from backtests.tasks.contests import build_side_table, count_paid_places
from backtests.walk_forward.ordering import sort_for_learning
from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray, IntArray
from leagues.errors import UserError
from leagues.schema.contests import ContestLayout, compute_contest_layout, drop_non_runners
from predictor.models.base.components import merge_components, rank_teams
from predictor.models.base.model import AsOf, Columns, Model
from predictor.models.base.settings import SettingValues, declare_choice, declare_number
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.base.tuning_conditions import require_column
from predictor.models.contests.encoding import ROLE_SEPARATOR, EncodedContests, encode_contests, encode_roles
from predictor.models.contests.event_loop import EventLoopArguments
from predictor.models.contests.finishing import compute_finishing_probabilities
from predictor.models.kernels.encoding import to_readonly_array
from predictor.models.kernels.records import Entrant, ParameterRecord, Records


class ContestModel(Model):
    """A Thurstonian ranking model: each side has an independent performance, and the highest wins."""

    _for_contests = True
    _kernel: ClassVar[Callable[[EventLoopArguments], None]]
    _entrant_record: ClassVar[type[Entrant]] = Entrant
    _is_gumbel: ClassVar[bool] = False
    """Whether performances have Gumbel distributions (the Plackett-Luce model), not normal ones."""

    non_finishers: str | None = declare_choice(
        "How sides that did not finish enter an update", "ranked", "ignored"
    )
    second_role: float | None = declare_number(
        1, "Scale of skill in the second role, such as a jockey", 1e-3, 10, (0.05, 2), require_column("role")
    )
    third_role: float | None = declare_number(
        1, "Scale of skill in each role after the second", 1e-3, 10, (0.05, 2), require_column("role")
    )
    sharpness: float | None = declare_number(
        1, "Calibration slope: multiplies the mean performances in a forecast", 0, 10, (0.4, 2.5)
    )
    place_sharpness: float | None = declare_number(
        1, "Multiplies `sharpness` for places, which are noisier than wins", 0, 10
    )

    @abstractmethod
    def _build_kernel_inputs(
        self, state: ModelState, table: pd.DataFrame, contests: EncodedContests
    ) -> object:
        """Return the `inputs` of the model's forecast and update steps."""

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        """Return the values that the kernel reads besides the settings."""
        return {}

    def _build_parameter_record(self, state: ModelState) -> ParameterRecord:
        return self.configuration.to_record(state.settings | self._get_constants(state))

    def _compute_posteriors(self, state: ModelState) -> Records[Entrant]:
        """Return the entrant records from which `ratings` reads each rating and variance."""
        return state.arrays["entrants"]

    def _compute_process_noise(
        self, settings: SettingValues, idle_days: IntArray, roles: IntArray
    ) -> FloatArray:
        """Return the variance that each entrant's rating gains in its `idle_days`, given its role code."""
        return np.zeros(len(idle_days))

    def _validate_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        table = leagues.as_table(frame)
        if leagues.is_contests(table):
            return drop_non_runners(self._limit_inferred_seasons(table, frame))
        raise UserError(
            f"{self.name} is for contests of many entrants, but the table holds matches. Use a match model."
        )

    def _count_events(self, table: pd.DataFrame) -> int:
        return len(compute_contest_layout(table).sizes)

    def _format_forecasts(self, forecasts: Columns, table: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        return build_side_table(table, compute_contest_layout(table)).assign(model=self.name, **forecasts)

    def ratings(self, *, as_of: AsOf = None) -> pd.DataFrame:
        """Rank the entrants. Ratings are comparable only within a `role` and a `pool` (connected component).

        Args:
            as_of: The day to which each `deviation` is projected. The default is the entrant's last event.

        Returns:
            One row per entrant, from best to worst, with its name in the column `team`.

        Raises:
            UserError: `as_of` precedes the last result learned.
        """
        state = self.memory
        if state is None:
            return pd.DataFrame(columns=["team", "rating", "matches", "last_played", "pool"])
        entrants = self._compute_posteriors(state)
        table = pd.DataFrame({"team": pd.array(state.encoders["entrants"].names, dtype="str")})
        roles: IntArray = np.zeros(len(table), np.int64)
        if len(state.get_encoder("roles")):
            table[["team", "role"]] = table["team"].str.partition(ROLE_SEPARATOR)[[0, 2]]
            roles = encode_roles(table["role"].where(table["role"] != ""), state.get_encoder("roles").copy())
        variance = entrants["variance"]
        if as_of is not None:
            idle_days = self._parse_as_of(state, as_of) - entrants["day"]
            variance = variance + self._compute_process_noise(state.settings, idle_days, roles)
        table = table.assign(
            **_build_rating_columns(entrants["rating"], variance),
            matches=entrants["matches"].astype(np.int64),
            last_played=entrants["day"].astype("datetime64[D]").astype("datetime64[us]"),
        )
        return rank_teams(table, entrants["link"])

    def history(self, matches: pd.DataFrame) -> pd.DataFrame:
        return self._replay_history(matches)[1]

    def _replay_history(self, contests: pd.DataFrame) -> tuple[ModelState, pd.DataFrame]:
        """Fit a new state to `contests`. Return it, with each entrant's rating after each event."""
        table = sort_for_learning(self._validate_table(contests)).table
        state = self._create_state(table)
        posteriors = np.full((2, len(table)), np.nan)
        self._advance(state, table, None, posteriors)
        history = table.filter(["date", "entrant", "role"]).rename(columns={"entrant": "team"})
        return state, history.assign(**_build_rating_columns(*posteriors)).dropna(subset="rating")

    def _validate_state(self, state: ModelState) -> None:
        entrants = check_records(state, "entrants", self._entrant_record, len(state.get_encoder("entrants")))
        check_codes(entrants["link"], np.arange(len(entrants)) + 1)

    def _advance(
        self, state: ModelState, table: pd.DataFrame, bounds: Bounds | None, history: FloatArray | None = None
    ) -> Columns:
        layout = compute_contest_layout(table)
        contests = encode_contests(
            table,
            layout,
            state.get_encoder("entrants"),
            state.get_encoder("roles"),
            ignore_non_finishers=state.settings["non_finishers"] == "ignored",
        )
        first_new = resize_records(state, "entrants", self._entrant_record)
        entrants = state.arrays["entrants"]
        entrants["link"][first_new:] = np.arange(first_new, len(entrants))
        arguments = EventLoopArguments(
            contests=contests,
            inputs=self._build_kernel_inputs(state, table, contests),
            bounds=to_readonly_array([0, len(contests.day)] if bounds is None else bounds, np.int64),
            entrants=entrants,
            params=self._build_parameter_record(state),
            performances=np.empty((3, 0 if bounds is None else len(contests.rank))),
            history=np.empty((2, 0)) if history is None else history,
        )
        type(self)._kernel(arguments)
        _connect_opponents(contests, entrants["link"])
        return (
            {} if bounds is None else self._compute_forecasts(state.settings, layout, arguments.performances)
        )

    def _compute_forecasts(
        self, settings: SettingValues, layout: ContestLayout, performances: FloatArray
    ) -> Columns:
        mean, variance, rating = performances
        mean = settings["sharpness"] * mean
        p_win, p_place = compute_finishing_probabilities(mean, variance, layout, is_gumbel=self._is_gumbel)
        if settings["place_sharpness"] != 1:
            _, p_place = compute_finishing_probabilities(
                settings["place_sharpness"] * mean, variance, layout, is_gumbel=self._is_gumbel
            )
            has_several_places = count_paid_places(layout.sizes)[layout.event_of_side] > 1
            p_place = np.where(has_several_places, np.maximum(p_place, p_win), p_win)
        return {"p_win": p_win, "p_place": p_place, "rating": rating}


def get_role_scales(settings: SettingValues, roles: IntArray) -> FloatArray:
    """Return the standard deviation of skill in each of the coded `roles`, relative to the first role."""
    return np.array([1.0, settings["second_role"], settings["third_role"]])[roles]


def _connect_opponents(contests: EncodedContests, links: IntArray) -> None:
    """Merge each ranked entrant's connected component with that of its event's first entrant."""
    start_rows = contests.side_starts[contests.event_starts]
    first_entrants = np.repeat(contests.entrant[start_rows[:-1]], np.diff(start_rows))
    merge_components(
        to_readonly_array(contests.entrant, np.uint32),
        to_readonly_array(first_entrants, np.uint32),
        to_readonly_array(np.repeat(contests.rank, np.diff(contests.side_starts))),
        links,
    )


def _build_rating_columns(rating: FloatArray, variance: FloatArray) -> Columns:
    """Return `rating`, with `deviation` if the model keeps a variance."""
    return (
        {"rating": rating, "deviation": np.sqrt(variance)} if np.nansum(variance) > 0 else {"rating": rating}
    )
