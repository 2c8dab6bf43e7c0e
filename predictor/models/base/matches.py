"""The base class of the models of two-sided matches."""

import datetime as dt
from collections.abc import Mapping
from functools import cache, partial
from threading import RLock
from typing import Self

import numpy as np
import pandas as pd

import leagues
from backtests.results import IDENTITY_COLUMNS
from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from leagues.arrays import BoolArray, FloatArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.errors import UserError
from leagues.read_log import logger
from leagues.sports import GENERIC, SPORTS, Draws, Sport, get_table_sport
from leagues.teams import get_team_key
from predictor.models.base.horizon import (
    NEXT_ROUND_DAYS,
    apply_reversion,
    compute_reversion,
    remove_match_effects,
)
from predictor.models.base.live_loop import LiveLoop
from predictor.models.base.model import Columns, Model
from predictor.models.base.one_match import (
    EPOCH_ORDINAL,
    Date,
    Forecast,
    Name,
    build_match_row,
    check_column_names,
    check_distinct_teams,
    check_match_context,
    check_score,
    find_league_index,
    infer_season,
    parse_match_date,
)
from predictor.models.base.state import ModelState

_LIVE_LOOP_LOCK = RLock()
"""A server's threads may share a model, whose live loop has a buffer for one match."""


class MatchModel(Model):
    """A model of matches between a home team and an away team."""

    def predict_one(
        self,
        home: Name,
        away: Name,
        *,
        date: Date = None,
        neutral: bool = False,
        league: str | None = None,
        season: int | None = None,
        playoff: bool = False,
        sport: str | None = None,
        **columns: object,
    ) -> Forecast:
        """Forecast one match, without changing the state.

        Args:
            home: The home team's name or id. An unknown team is forecast as a newcomer.
            away: The away team's name or id.
            date: The day of the match. By default it is today.
            neutral: Whether the venue is neutral.
            league: By default, the league in which the home team last played.
            season: Its starting year. By default it follows from the date and the league's calendar.
            playoff: Whether the match is in the playoffs.
            sport: The sport, which only an unfitted model needs.
            columns: Other columns of a match table, such as `home_starter`. These cost some milliseconds.

        Returns:
            The values that `predict` gives, such as `p_home`, by column name.

        Raises:
            UserError: An argument is invalid.
        """
        with _LIVE_LOOP_LOCK:
            check_match_context(league, season, neutral, playoff)
            day = parse_match_date(date, self.memory)
            loop = None if columns or self._may_revert(day) else self._get_live_loop(sport)
            is_set = loop and loop.set_match(home, away, day, league, season, neutral, playoff)
            if loop and is_set and (forecast := loop.forecast()):
                return forecast
            columns |= {"neutral": neutral, "league": league, "season": season, "playoff": playoff}
            table = self._build_one_row_table(home, away, day, sport, columns)
            return self.predict(table).drop(columns=[*IDENTITY_COLUMNS, "model"]).to_dict("records")[0]

    def learn_one(
        self,
        home: Name,
        away: Name,
        home_score: float,
        away_score: float,
        *,
        date: Date = None,
        neutral: bool = False,
        league: str | None = None,
        season: int | None = None,
        playoff: bool = False,
        sport: str | None = None,
        **columns: object,
    ) -> Self:
        """Update the state with one result, as `update` would.

        `date`, `neutral`, `league`, `season`, `playoff` and `sport` are as for `predict_one`.

        Args:
            home: The home team's name or id.
            away: The away team's name or id.
            home_score: The home team's score. In a game without scores, give 1 and 0 for a win, and equal
                numbers for a draw.
            away_score: The away team's score.
            columns: Other columns of a match table, such as `decided_in` or `odds_home`.

        Returns:
            The model itself.

        Raises:
            UserError: An argument is invalid, or `date` precedes the last day learned.
        """
        with _LIVE_LOOP_LOCK:
            state = self.memory
            fitted_sport = state.sport if state else GENERIC
            check_score(home_score, fitted_sport)
            check_score(away_score, fitted_sport)
            check_match_context(league, season, neutral, playoff)
            day = parse_match_date(date, state)
            loop = None if columns else self._get_live_loop(sport)
            is_set = loop and loop.set_match(home, away, day, league, season, neutral, playoff)
            if loop and is_set and loop.update(home_score, away_score):
                return self
            columns |= {"neutral": neutral, "league": league, "season": season, "playoff": playoff}
            columns |= {"home_score": home_score, "away_score": away_score}
            return self.update(self._build_one_row_table(home, away, day, sport, columns))

    def _forecast(self, fixtures: pd.DataFrame) -> Columns:
        forecasts = super()._forecast(fixtures)
        state = self._get_or_create_state(fixtures)
        reversion = compute_reversion(state, fixtures)
        if not reversion.any():
            return forecasts
        return apply_reversion(
            forecasts, super()._forecast(remove_match_effects(fixtures)), reversion, state.sport
        )

    def _may_revert(self, date: dt.date) -> bool:
        """Return whether strengths may revert by `date`, which only the batch path computes."""
        state = self.memory
        if state is None or state.last_day is None or not state.sport.mean_reversion:
            return False
        return date.toordinal() - EPOCH_ORDINAL - state.last_day > NEXT_ROUND_DAYS

    def _get_live_loop(self, sport: str | None) -> LiveLoop | None:
        """Return the fast path for one match of `sport`, or None if the batch path must be used."""
        return None

    def _build_one_row_table(
        self, home: Name, away: Name, date: dt.date, sport: str | None, columns: Mapping[str, object]
    ) -> pd.DataFrame:
        check_distinct_teams(home, away, self.memory.sport if self.memory else GENERIC)
        check_column_names(columns, self.own_columns())
        row = build_match_row(home, away, date, columns)
        table = leagues.as_fixtures(row, sport or self._get_default_sport(row))
        return table.assign(season=self._infer_seasons(table)) if columns["season"] is None else table

    def _infer_seasons(self, table: pd.DataFrame) -> list[int]:
        """Return each row's season, from its date and the calendar that the model learned for its league."""
        state = self.memory or ModelState(get_table_sport(table), {})
        while state.members and isinstance(state.members[0], Model) and state.members[0].memory:
            state = state.members[0].memory

        @cache
        def find_league(home: str, league: str) -> int | None:
            if "leagues" not in state.encoders:
                return None
            home_index = state.encoders["teams"].get_code(home, partial(get_team_key, sport=state.sport))
            return find_league_index(state, None if league == state.sport.name else league, home_index)

        rows = zip(table["date"].dt.date, table["home"], table["league"], strict=True)
        return [infer_season(date, state, find_league(home, league)) for date, home, league in rows]

    def _validate_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._limit_inferred_seasons(leagues.as_matches(frame, self._get_default_sport(frame)), frame)

    def _validate_fixtures(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._limit_inferred_seasons(leagues.as_fixtures(frame, self._get_default_sport(frame)), frame)

    def _get_default_sport(self, frame: pd.DataFrame) -> str | None:
        """Return the fitted model's sport, unless `frame` has a sport column."""
        has_sport_column = isinstance(frame, pd.DataFrame) and "sport" in frame
        return None if self.memory is None or has_sport_column else self.memory.sport.name

    def _format_forecasts(self, forecasts: Columns, table: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        if self.memory is not None:
            self._warn_about_fixtures(self.memory, table)
        identifiers = {name: table[name].array for name in IDENTITY_COLUMNS}
        return pd.DataFrame({**identifiers, "model": self.name, **forecasts}, index=index)

    def _warn_about_fixtures(self, state: ModelState, fixtures: pd.DataFrame) -> None:
        """Log a warning if the forecasts of `fixtures` would be misleading."""
        if (to_day_numbers(fixtures["date"]) < (state.last_day or 0)).any():
            logger.warning(
                "Some fixtures precede results that %s has learned: use backtests.run for the past.",
                self.name,
            )

    def _get_or_create_state(self, table: pd.DataFrame) -> ModelState:
        if len(table):
            self._check_sport(table)
        return super()._get_or_create_state(table)

    def _check_sport(self, table: pd.DataFrame) -> None:
        if table["sport"].iat[0] != table["sport"].iat[-1]:
            raise UserError("These matches are of several sports. A model takes one.")
        sport = get_table_sport(table)
        if self.memory is None and not self._supports_sport(sport):
            supported = " and ".join(list_advertised_sports(type(self)))
            raise UserError(f"{self.name} is for {supported}, not {sport.name}. Choose another model.")
        if self.memory and sport.is_known and self.memory.sport.is_known and sport != self.memory.sport:
            fitted_sport = self.memory.sport.name
            raise UserError(f"This model has learned {fitted_sport}, and these matches are {sport.name}.")


def list_advertised_sports(model_class: type[Model]) -> list[str]:
    """Return the sports to list for users. A specialised model's support for `generic` is omitted."""
    sports = list(filter(model_class._supports_sport, SPORTS.values()))
    is_specialised = 1 < len(sports) < len(SPORTS)
    return [sport.name for sport in sports if sport.is_known or not is_specialised]


def redistribute_draw(forecasts: Columns, sport: Sport, overtime_share: float | FloatArray = 0.5) -> Columns:
    """Split the draw probability between the teams, if `sport` has no draws.

    Args:
        forecasts: The forecasts of regulation time. Their probabilities are kept as `p_*_reg` if the sport
            is priced on regulation time.
        sport: The sport of the matches.
        overtime_share: The probability that the home team wins a match that is tied after regulation time.
    """
    if sport.draws is not Draws.NEVER:
        return forecasts
    home, draw, away = (forecasts[name] for name in PROBABILITY_COLUMNS)
    final = forecasts | {
        "p_home": home + draw * overtime_share,
        "p_draw": 0 * draw,
        "p_away": away + draw * (1 - overtime_share),
    }
    if not sport.regulation_time:
        return final
    for side, share in (("home", overtime_share), ("away", 1 - overtime_share)):
        if f"expected_{side}" in final:  # Overtime or the shootout adds one goal to the winner's score.
            final[f"expected_{side}"] = final[f"expected_{side}"] + draw * share
    return final | {"p_home_reg": home, "p_draw_reg": draw, "p_away_reg": away}


def remove_playoff_ties(forecasts: Columns, sport: Sport, playoff: BoolArray) -> Columns:
    """Condition the forecasts of `playoff` matches on no tie, if `sport` plays those to a result."""
    if not sport.decides_playoffs:
        return forecasts
    home, draw, away = (forecasts[name] for name in PROBABILITY_COLUMNS)
    normalizer = np.where(playoff, home + away, 1.0)
    return forecasts | {
        "p_home": home / normalizer,
        "p_draw": np.where(playoff, 0.0, draw),
        "p_away": away / normalizer,
    }
