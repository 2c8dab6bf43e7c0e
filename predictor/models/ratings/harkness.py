"""The Harkness system, which US chess used before Elo.

After an event, a rating is the performance rating: the entrants' mean rating plus 10 points for each
percentage point scored above 50%.
"""

import math
from typing import ClassVar, TypeVar

import numpy as np
import pandas as pd

from backtests.walk_forward.stepping import Bounds
from leagues.arrays import FloatArray, IntArray
from predictor.models.base.settings import declare_choice, declare_number
from predictor.models.base.state import ModelState, check_codes, check_records, resize_records
from predictor.models.kernels.encoding import EncodedMatches, fill_readonly_array, to_readonly_array
from predictor.models.kernels.jit import Call, jit_inline, jit_kernel
from predictor.models.kernels.link_functions import compute_logistic
from predictor.models.kernels.match_loop import Forecast, Game, Posterior, build_match_kernel
from predictor.models.kernels.records import ParameterRecord, Record, Records
from predictor.models.kernels.steps import NO_VARIANCE, KernelOutput
from predictor.models.ratings.system import (
    RatedLeague,
    RatedTeam,
    RatingSystem,
    compute_probabilities,
    compute_transition,
    get_home_advantage,
    update_league,
)

_POINTS_PER_UNIT_SCORE = 1000

Days = TypeVar("Days", int, IntArray)


class HarknessTeam(RatedTeam):
    """`rating` is the rating on entering `event`, the latest. `points` and `games` are totals in it."""

    event: int
    points: float
    games: float


class Event(Record):
    rating_sum: float
    entrant_count: float
    renamed_fields: ClassVar = {"total": "rating_sum", "entrants": "entrant_count"}


HarknessGame = Game[HarknessTeam, RatedLeague]
EventInputs = tuple[IntArray, Records[Event]]
"""The event index of each match, and the events."""


@jit_inline
def _compute_exit_rating(team: HarknessTeam, events: Records[Event], params: ParameterRecord) -> float:
    """Return the team's rating if its event ended now: R + (performance - R) n / (n + inertia)."""
    if team.games == 0:
        return team.rating
    event = events[team.event]
    performance = event.rating_sum / event.entrant_count + _POINTS_PER_UNIT_SCORE * (
        team.points / team.games - 0.5
    )
    return team.rating + (performance - team.rating) * team.games / (team.games + params.inertia)


@jit_inline
def _compute_entry_rating(
    team: HarknessTeam, game: HarknessGame, inputs: EventInputs, params: ParameterRecord
) -> float:
    """Return the team's rating on entering the event of `game`."""
    event_indices, events = inputs
    if team.matches and team.event == event_indices[game.row]:
        return team.rating
    coefficient, intercept = compute_transition(team, game, params)
    return coefficient * _compute_exit_rating(team, events, params) + intercept


@jit_inline
def _predict(game: HarknessGame, inputs: EventInputs, params: ParameterRecord) -> tuple[float, float, float]:
    """Return both entry ratings, and the home team's expected score by Elo's logistic curve."""
    home_rating = _compute_entry_rating(game.home, game, inputs, params)
    away_rating = _compute_entry_rating(game.away, game, inputs, params)
    difference = home_rating - away_rating + get_home_advantage(game, params)
    return home_rating, away_rating, compute_logistic(difference / params.unit)


@jit_inline
def _forecast(game: HarknessGame, inputs: EventInputs, params: ParameterRecord) -> Forecast:
    home_rating, away_rating, expected_score = _predict(game, inputs, params)
    return compute_probabilities(expected_score, game, params), (home_rating, away_rating)


@jit_inline
def _update(game: HarknessGame, inputs: EventInputs, params: ParameterRecord) -> Posterior:
    event_indices, events = inputs
    event = event_indices[game.row]
    home, away, home_score = game.home, game.away, game.match.points
    home_rating, away_rating, expected_score = _predict(game, inputs, params)
    for team, rating, score in ((home, home_rating, home_score), (away, away_rating, 1 - home_score)):
        if team.matches == 0 or team.event != event:
            team.rating = rating
            team.event = event
            team.points = team.games = 0.0
            events[event].rating_sum += rating
            events[event].entrant_count += 1
        team.points += score
        team.games += 1
    update_league(game, expected_score, params, 1.0)
    return (
        _compute_exit_rating(home, events, params),
        NO_VARIANCE,
        _compute_exit_rating(away, events, params),
        NO_VARIANCE,
    )


@jit_kernel
def _write_exit_ratings(
    teams: Records[HarknessTeam], events: Records[Event], params: ParameterRecord, ratings: FloatArray
) -> None:
    for index, team in enumerate(teams):
        ratings[index] = _compute_exit_rating(team, events, params)


class Harkness(RatingSystem):
    """Performance ratings: an event's mean rating, plus 10 points per percentage point scored above 50%."""

    name = "harkness"
    _kernel = build_match_kernel(_forecast, _update)
    _team_record = HarknessTeam

    by: str | None = declare_choice(
        "An event is a season's `competition` where there is one, or always a period", "event", "period"
    )
    period_days: float | None = declare_number(30, "Days in a period", 1)
    inertia: float | None = declare_number(0, "Weight of the previous rating, in games", 0, search=(0, 60))
    scale: float | None = declare_number(
        400, "Rating difference at which the odds are 10 to 1", 1e-3, search=(100, 1200)
    )

    def _get_constants(self, state: ModelState) -> dict[str, float]:
        return {"unit": state.settings["scale"] / math.log(10)}

    def _build_kernel_inputs(
        self, state: ModelState, matches: pd.DataFrame, encoded: EncodedMatches
    ) -> IntArray:
        """Return the event index of each match."""
        periods = _get_period(state, encoded.day)
        keys = pd.DataFrame({"league": encoded.league, "season": encoded.season, "period": periods})
        if state.settings["by"] == "event" and "competition" in matches:
            keys = keys.assign(
                period=np.where(matches["competition"].notna(), -1, periods),
                name=matches["competition"].fillna("").to_numpy(),
            )
        groups = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        unique_keys = keys.iloc[np.unique(groups, return_index=True)[1]].itertuples(index=False)
        names = pd.Series([_format_event_name(key) for key in unique_keys], dtype="str")
        return to_readonly_array(state.get_encoder("events").encode([names])[0][groups], np.int64)

    def _update_kernel_inputs(self, state: ModelState, encoded: EncodedMatches, inputs: IntArray) -> bool:
        key = encoded.league.item(), encoded.season.item(), _get_period(state, encoded.day.item())
        event = state.get_encoder("events").get_code(_format_event_name(key))
        if event is not None and event != inputs.item():
            fill_readonly_array(inputs, event)
        return event is not None

    def _build_kernel_call(
        self,
        state: ModelState,
        encoded: EncodedMatches,
        inputs: IntArray,
        bounds: Bounds,
        output: KernelOutput,
    ) -> Call:
        resize_records(state, "events", Event)
        return super()._build_kernel_call(state, encoded, (inputs, state.arrays["events"]), bounds, output)

    def _validate_state(self, state: ModelState) -> None:
        super()._validate_state(state)
        events = check_records(state, "events", Event, len(state.get_encoder("events")))
        check_codes(state.arrays["teams"]["event"], len(events))

    def _compute_rating_columns(self, state: ModelState) -> dict[str, FloatArray]:
        ratings = np.empty(len(state.arrays["teams"]))
        _write_exit_ratings(
            state.arrays["teams"], state.arrays["events"], self._build_parameter_record(state), ratings
        )
        return {"rating": ratings}


def _get_period(state: ModelState, day: Days) -> Days:
    return (day - (state.first_day or 0)) // int(state.settings["period_days"])


def _format_event_name(key: tuple[object, ...]) -> str:
    return "/".join(map(str, key)).rstrip("/")
