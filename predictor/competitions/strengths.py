"""Uncertainty about team strengths over the rest of a season, and match forecasts conditional on them.

A strength shift is a team's true strength minus the model's estimate, in log-odds of the expected score.
"""

from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import logit

import leagues
from backtests.walk_forward.capabilities import get_model_name
from backtests.walk_forward.protocols import Forecaster, validate_match_forecasts
from leagues.arrays import FloatArray, IntArray
from leagues.schema.columns import SIDES, swap_sides
from leagues.schema.declarations import with_as_of, with_zero_horizon
from predictor.competitions.kernels import Scores
from predictor.competitions.score_tables import SHIFT_STEP, ScoreTables, compute_log_odds_scale
from predictor.competitions.season_state import SeasonState
from predictor.pricing.scores import has_scores

HOME, NEUTRAL, AWAY = range(3)
"""The venue, from the first team's point of view. `AWAY - venue` is the other team's."""
_PERIOD_LENGTH = pd.Timedelta(days=60)
_MAX_PERIODS = 7
_MIN_PROBABILITY = 1e-12
MODEL_VARIANCE_WEIGHT = 0.5
"""The weight of the model's own variance where `Sport.excess_strength_std` is added to it.

Not all of that variance persists for a season, and for a model that tracks market odds it covers only the
uncertainty of the next odds.
"""


class StrengthProcess:
    """A random walk of strength shifts, piecewise constant over equal periods from `state.day` to `end`.

    Mean reversion comes from the forecasts of the fitted `model`. With `fixed`, strengths neither revert
    nor vary.

    Attributes:
        variances: The marginal variance of each shift, shape (period, team).
    """

    def __init__(self, state: SeasonState, model: Forecaster, end: pd.Timestamp, *, fixed: bool) -> None:
        self.state = state
        self.notes: list[str] = []
        self._model = model
        self._model_name = get_model_name(model)
        self._fixed = fixed
        self._period_count = min(max((end - state.day) // _PERIOD_LENGTH, 0) + 1, _MAX_PERIODS)
        self._period_length = max(end - state.day, pd.Timedelta(days=1)) / self._period_count
        self.variances = np.zeros((self._period_count, len(state.teams)))
        if fixed:
            self.notes.append("Strengths are fixed, so the probabilities are overconfident.")
        else:
            self.variances += np.maximum.accumulate(self._estimate_variances())

    def forecast(self, fixtures: pd.DataFrame, *, revert: bool = True) -> pd.DataFrame:
        """Return the model's forecasts of `fixtures`. Without `revert`, they use the current strengths."""
        if fixtures.empty:
            return pd.DataFrame()
        known = leagues.before_match(fixtures).reset_index(drop=True)
        known = with_as_of(known, self.state.day) if revert and not self._fixed else with_zero_horizon(known)
        return validate_match_forecasts(self._model.predict(known), len(known), self._model_name)

    def add_tables(self, tables: ScoreTables, fixtures: pd.DataFrame, forecasts: pd.DataFrame) -> IntArray:
        """Add a score sampling table for each of `fixtures` to `tables`, and return their indices."""
        note = f"{self._model_name} forecasts no scores, so tie-breaks on goals or points use typical ones."
        if len(forecasts) and not has_scores(forecasts.iloc[0].to_dict()) and note not in self.notes:
            self.notes.append(note)
        return tables.add(forecasts, self.compute_difference_variances(fixtures))

    def build_all_pairs(self, date: pd.Timestamp, *, neutral: bool, playoff: bool) -> pd.DataFrame:
        """Return a fixture on `date` for each ordered pair of teams."""
        pairs = pd.DataFrame(permutations(self.state.teams, 2), columns=list(SIDES))
        return pairs.assign(date=date, **self.state.constant_columns, neutral=neutral, playoff=playoff)

    def get_periods(self, dates: pd.Series | pd.Timestamp) -> IntArray:
        """Return the period index of each of `dates`, or of a single date."""
        periods = np.asarray((dates - self.state.day) // self._period_length, np.int64)
        return periods.clip(0, self._period_count - 1)

    def compute_difference_variances(self, fixtures: pd.DataFrame) -> FloatArray:
        """Return the variance of the home minus the away strength shift in each of `fixtures`."""
        periods = self.get_periods(fixtures["date"])
        return np.asarray(self.variances[periods[:, None], self.state.encode_sides(fixtures)].sum(axis=1))

    def sample_shifts(self, replication_count: int, rng: Generator) -> FloatArray:
        """Sample strength shifts, shape (replication, period, team), as sums of independent increments."""
        increment_stds = np.sqrt(np.diff(self.variances, axis=0, prepend=0))
        increments = (
            rng.standard_normal((*increment_stds.shape, replication_count)) * increment_stds[..., None]
        )
        if self.state.sport.heavy_tails:  # A normal with an exponential variance is Laplace distributed.
            increments *= np.sqrt(rng.standard_exponential(increments.shape[1:]))
        return np.asarray(increments.cumsum(axis=0).transpose(2, 0, 1))  # Replications stay contiguous.

    def _estimate_variances(self) -> FloatArray:
        """Convert the model's rating variance at the midpoint of each period to log-odds."""
        sport = self.state.sport
        midpoints = [
            (self.state.day + (period + 0.5) * self._period_length).normalize()
            for period in range(self._period_count)
        ]
        pairs = self.build_all_pairs(midpoints[0], neutral=True, playoff=False)
        forecasts = self.forecast(pairs, revert=False)
        if "home_deviation" not in forecasts or forecasts["home_deviation"].hasnans:
            self.notes.append(
                f"{self._model_name} reports no uncertainty, so strengths vary by the sport's default"
                " standard deviation."
            )
            return np.full(self.variances.shape, sport.elo_strength_std**2)
        # Log-odds per rating point: the least-squares slope through the origin, b = x'y / x'x.
        log_odds = logit((forecasts["p_home"] + forecasts["p_draw"] / 2).clip(1e-6, 1 - 1e-6)).to_numpy()
        differences = (forecasts["home_rating"] - forecasts["away_rating"]).to_numpy()
        slope = differences @ log_odds / max(differences @ differences, 1e-18)
        one_per_team = pairs.drop_duplicates("home")
        fixtures = pd.concat([one_per_team.assign(date=date) for date in midpoints])
        stds = slope * self.forecast(fixtures)["home_deviation"].to_numpy().reshape(self.variances.shape)
        if sport.excess_strength_std is None:
            return stds**2
        return MODEL_VARIANCE_WEIGHT * stds**2 + sport.excess_strength_std**2


class ResultLogOdds(NamedTuple):
    """The log-odds of a win and of a loss at zero strength shift, shape (venue, team, opponent)."""

    win: FloatArray
    loss: FloatArray
    slope: FloatArray
    """The change in `win`, and minus the change in `loss`, per unit of shift difference."""


class Matchups:
    """Forecasts on `date` for every pair of teams, for games whose teams differ between replications.

    A pair that appears in the `listed` fixtures takes its date and starters from there.
    """

    def __init__(
        self, strengths: StrengthProcess, date: pd.Timestamp, listed: pd.DataFrame, *, playoff: bool
    ) -> None:
        state = strengths.state
        self._strengths = strengths
        self.fixtures = _merge_listed(strengths.build_all_pairs(date, neutral=False, playoff=playoff), listed)
        self.fixtures["date"] = self.fixtures["date"].clip(lower=state.day)
        self._home, self._away = state.encode_sides(self.fixtures).T
        self._tables = ScoreTables(state.sport)
        self._table_indices = np.full((len(state.teams), len(state.teams)), -1)  # Built on demand.

    @cached_property
    def _home_forecasts(self) -> pd.DataFrame:
        return self._strengths.forecast(self.fixtures)

    @cached_property
    def log_odds(self) -> ResultLogOdds:
        """The result model for games in which the score does not matter."""
        p_win = np.full((3, *self._table_indices.shape), 0.5)
        p_loss = p_win.copy()
        neutral_forecasts = self._strengths.forecast(self.fixtures.assign(neutral=True))
        for venue, forecasts in ((HOME, self._home_forecasts), (NEUTRAL, neutral_forecasts)):
            probabilities = forecasts[["p_home", "p_away"]].clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
            p_win[venue, self._home, self._away] = probabilities["p_home"]
            p_loss[venue, self._home, self._away] = probabilities["p_away"]
        p_win[AWAY] = p_loss[HOME].T
        p_loss[AWAY] = p_win[HOME].T
        if self._strengths.state.sport.is_two_way:  # Its playoff games continue until one team wins.
            p_win = p_win / (p_win + p_loss)
            p_loss = 1 - p_win
        # E = (1 + w - l) / 2, so a unit change of logit(E) needs slope * (w(1-w) + l(1-l)) / 2 = E(1-E).
        expected_score = (1 + p_win - p_loss) / 2
        sensitivity = p_win * (1 - p_win) + p_loss * (1 - p_loss)
        slope = (2 * expected_score * (1 - expected_score) / sensitivity).clip(max=3)
        variances = np.zeros(self._table_indices.shape)
        variances[self._home, self._away] = self._strengths.compute_difference_variances(self.fixtures)
        # The forecasts are marginal over the shifts, so the conditional log-odds are larger.
        scale = compute_log_odds_scale(variances * slope**2)
        return ResultLogOdds(logit(p_win) * scale, logit(p_loss) * scale, slope)

    def sample_scores(self, home: IntArray, away: IntArray, shifts: FloatArray, rng: Generator) -> Scores:
        """Sample score rows, shape (*home.shape, 3). `shifts` are home minus away strength shifts."""
        is_requested = np.zeros(self._table_indices.shape, bool)
        is_requested[home, away] = True
        is_new = (is_requested & (self._table_indices < 0))[self._home, self._away]
        if is_new.any():
            self._table_indices[self._home[is_new], self._away[is_new]] = self._strengths.add_tables(
                self._tables, self.fixtures[is_new], self._home_forecasts[is_new]
            )
        scores = np.empty((home.size, 1, 3), np.float32)
        self._tables.draw(
            self._table_indices[home, away].reshape(-1, 1), shifts.reshape(-1, 1) / SHIFT_STEP, rng, scores
        )
        return scores.reshape(*home.shape, 3)


def _merge_listed(pairs: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """Return `pairs` with the date and starters of each pair's next `listed` fixture, at either venue."""
    listed = listed.filter([*SIDES, "date", "home_starter", "away_starter"])
    both_orders = pd.concat([listed, swap_sides(listed, np.ones(len(listed), bool))])
    next_games = both_orders.sort_values("date", kind="stable").drop_duplicates(list(SIDES))
    games = pairs.merge(next_games.rename(columns={"date": "listed_date"}), how="left", on=list(SIDES))
    games["date"] = games.pop("listed_date").fillna(games["date"])
    return games
