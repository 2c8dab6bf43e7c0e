"""The fast path of `predict_one` and `learn_one`: a model's kernel, bound to arrays of one match.

A batch call spends about a millisecond on encoding its table. Here the arrays are allocated once, and
overwritten for each match.
"""

import datetime as dt
from collections.abc import Callable, Iterable
from functools import partial
from math import nan
from typing import NamedTuple

import numpy as np

from leagues.arrays import FloatArray
from leagues.teams import get_team_key
from predictor.models.base.components import merge_components
from predictor.models.base.model import Columns
from predictor.models.base.one_match import (
    EPOCH_ORDINAL,
    Forecast,
    Name,
    check_distinct_teams,
    find_league_index,
    infer_season,
    normalize_team_name,
)
from predictor.models.base.state import ModelState
from predictor.models.kernels.encoding import EncodedMatches, to_readonly_array
from predictor.models.kernels.jit import bind_call

_DTYPES = {
    **dict.fromkeys(("home", "away", "league"), np.uint32),
    **dict.fromkeys(("day", "season"), np.int64),
    **dict.fromkeys(("neutral", "playoff", "result_only"), np.bool_),
    **dict.fromkeys(("home_score", "away_score"), np.float64),
}


class Binding(NamedTuple):
    """A model's kernel calls, each of which operates on the match in the one-row arrays."""

    update_inputs: Callable[[], bool]
    """Updates the kernel's other arguments for the match. Returns False if it needs a batch call."""
    forecast: Callable[[], object]
    update: Callable[[], object]
    output: FloatArray
    """The values of `columns`, written by `forecast`."""
    columns: tuple[str, ...]
    postprocess: Callable[[Forecast], Forecast]
    warn_if_disconnected: Callable[[int, int], None]
    """Given two team indices, warns if the teams are in different connected components."""


class LiveLoop:
    """Forecasts and learns one match at a time, updating the model's state in place.

    A batch update replaces the state, and this object with it.

    Args:
        state: The fitted state.
        bind: Binds the kernel to the state and the one-row arrays, with capacity for a number of teams.
        batch_only_teams: Teams that only a batch call can add, because the settings name them.
    """

    def __init__(
        self,
        state: ModelState,
        bind: Callable[[ModelState, EncodedMatches, int], Binding],
        batch_only_teams: Iterable[str],
    ) -> None:
        self._state = state
        self._bind = bind
        self._get_key = partial(get_team_key, sport=state.sport.name)
        self._batch_only_teams = set(map(self._get_key, batch_only_teams))
        self._encoder = state.encoders["teams"]
        self._initial_team_count = len(self._encoder)
        self._team_indices: dict[Name, int] = {}
        """The index of each known team, keyed by the caller's spelling."""
        self._new_teams: list[str] = []
        names = state.encoders["leagues"].names.to_pylist()
        self._league_indices: dict[str | None, int] = {name: index for index, name in enumerate(names)}
        if len(names) == 1:  # The league then need not be inferred from the home team.
            self._league_indices[None] = 0
        self._seasons: dict[tuple[int, int, int], int] = {}
        arrays: Columns = {name: np.zeros(1, dtype) for name, dtype in _DTYPES.items()}
        arrays["cups"] = state.arrays["leagues"]["cup"].astype(bool)
        self._encoded = EncodedMatches(
            **{name: to_readonly_array(array, array.dtype) for name, array in arrays.items()}
        )
        # Assigning to a memoryview takes half the time of assigning to an array.
        self._match = EncodedMatches._make(arrays[name].data for name in EncodedMatches._fields)
        self._allocate_teams(self._initial_team_count)

    def _allocate_teams(self, capacity: int) -> None:
        """Bind the kernel to `capacity` team records. The state exposes only those that are in use."""
        encoded, arrays = self._encoded, self._state.arrays
        self._binding = self._bind(self._state, encoded, capacity)
        self._teams = arrays["teams"]
        arrays["teams"] = self._teams[: len(self._encoder)]
        parents = self._teams["link"]
        self._parents = parents.data
        self._merge_components = bind_call(
            partial(merge_components, encoded.home, encoded.away, encoded.home_score, parents)
        )

    def set_match(
        self,
        home: Name,
        away: Name,
        date: dt.date,
        league: str | None,
        season: int | None,
        neutral: bool,
        playoff: bool,
    ) -> bool:
        """Write a match into the kernel's arrays.

        Args:
            home: The home team.
            away: The away team.
            date: The day of the match.
            league: Its league, or None to infer it from the home team.
            season: Its season, or None to infer it from `date`.
            neutral: Whether the venue is neutral.
            playoff: Whether it is a playoff match.

        Returns:
            False if the match needs a batch call, which may reject it.

        Raises:
            UserError: `home` and `away` are not the names of two different teams.
        """
        state = self._state
        self._new_teams = []
        try:
            home_index, away_index = self._team_indices[home], self._team_indices[away]
        except (KeyError, TypeError):
            check_distinct_teams(home, away, state.sport)
            home_index, away_index = self._resolve_team(home), self._resolve_team(away)
            if any(self._get_key(name) in self._batch_only_teams for name in self._new_teams):
                return False
        if home_index == away_index:
            check_distinct_teams(home, away, state.sport)
        day = date.toordinal() - EPOCH_ORDINAL
        league_index = self._league_indices.get(league)
        if league_index is None:
            league_index = find_league_index(state, league, home_index)
        if league_index is None or state.last_day is None or day < state.last_day:
            return False
        if season is None:
            month_key = league_index, date.year, date.month
            if month_key not in self._seasons:
                self._seasons[month_key] = infer_season(date, state, league_index)
            season = self._seasons[month_key]
        match = self._match
        match.home[0] = home_index
        match.away[0] = away_index
        match.league[0] = league_index
        match.day[0] = day
        match.season[0] = season
        match.neutral[0] = neutral
        match.playoff[0] = playoff
        return True

    def _resolve_team(self, team: Name) -> int:
        """Return a team's index. A new team gets the next unused record, which only `update` commits."""
        name = normalize_team_name(team)
        index = self._encoder.get_code(name, self._get_key)
        if index is not None:
            self._team_indices[team] = index
            return index
        index = len(self._encoder) + len(self._new_teams)
        self._new_teams.append(name)
        if index >= len(self._teams):  # The kernel has no bounds checks. Geometric growth amortises copying.
            self._allocate_teams(index + 2 + index - self._initial_team_count)
        return index

    def forecast(self) -> Forecast | None:
        """Return the forecast of the match given to `set_match`, or None if it needs a batch call."""
        match, binding = self._match, self._binding
        if match.playoff[0] and self._state.sport.decides_playoffs:
            return None
        match.home_score[0] = nan
        if not binding.update_inputs():
            return None
        binding.forecast()
        home_index, away_index = match.home[0], match.away[0]
        if self._parents[home_index] != self._parents[away_index] and not self._new_teams:
            binding.warn_if_disconnected(home_index, away_index)
        forecast = dict(zip(binding.columns, binding.output.tolist(), strict=False))
        forecast["new_team"] = forecast["new_team"] > 0
        return binding.postprocess(forecast)

    def update(self, home_score: float, away_score: float) -> bool:
        """Update the state with the result of the match given to `set_match`.

        Args:
            home_score: The home team's score.
            away_score: The away team's score.

        Returns:
            False, with nothing learned, if the match needs a batch call.
        """
        match, state = self._match, self._state
        match.home_score[0] = home_score
        match.away_score[0] = away_score
        if not self._binding.update_inputs():
            return False
        if self._new_teams:
            for name in self._new_teams:
                self._encoder.add(name, self._get_key)
            state.arrays["teams"] = self._teams[: len(self._encoder)]
        self._binding.update()
        if self._parents[match.home[0]] != self._parents[match.away[0]]:
            self._merge_components()
        state.last_day = match.day[0]
        return True
