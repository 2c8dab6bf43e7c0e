"""Validation of the arguments of `predict_one` and `learn_one`, and their conversion to a one-row table."""

import datetime as dt
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

import leagues
from leagues.calendar import get_season_of_day
from leagues.errors import UserError, format_suggestion
from leagues.schema.columns import COLUMNS
from leagues.schema.declarations import UserColumns, get_side_columns
from leagues.schema.prices import parse_odds_column
from leagues.sports import Sport
from leagues.teams import get_team_key
from leagues.text import normalize_text
from predictor.models.base.state import ModelState

Name = str | int
Date = dt.date | np.datetime64 | str | None
Forecast = dict[str, float]

EPOCH_ORDINAL = dt.date(1970, 1, 1).toordinal()
_INTEGER_TYPES = (int, np.integer)
_BOOLEAN_TYPES = (bool, np.bool_)
_NUMBER_TYPES = (int, float, np.integer, np.floating)


def normalize_team_name(name: object) -> str:
    """Return `name` as a table stores it. An integer, such as a player's id, becomes text."""
    if isinstance(name, bool) or not isinstance(name, (str, *_INTEGER_TYPES)) or not normalize_text(name):
        raise UserError(f"A team's name must be text or an integer, not {name!r}.")
    return normalize_text(name)


def check_distinct_teams(home: object, away: object, sport: Sport) -> None:
    """Raise UserError unless `home` and `away` name two different teams of `sport`."""
    if get_team_key(normalize_team_name(home), sport) == get_team_key(normalize_team_name(away), sport):
        raise UserError(f"{home} cannot play itself. Name two different teams.")


def parse_match_date(date: object, state: ModelState | None) -> dt.date:
    """Return `date` as a date. None means today, or the last day of `state` if that is later."""
    if date is None:
        today = dt.date.today()
        if state and state.last_day is not None and state.last_day + EPOCH_ORDINAL > today.toordinal():
            return dt.date.fromordinal(state.last_day + EPOCH_ORDINAL)
        return today
    if isinstance(date, dt.date) and date is not pd.NaT:
        return date
    if isinstance(date, str | np.datetime64):
        with suppress(ValueError):
            return dt.datetime.fromisoformat(str(date))
    raise UserError(f"date must be a datetime.date, or text such as '2025-03-31', not {date!r}.")


def check_score(score: object, sport: Sport) -> None:
    """Raise UserError unless `score` is possible for one team in `sport`."""
    if not (isinstance(score, _NUMBER_TYPES) and 0 <= score <= sport.highest_score):
        raise UserError(f"A score must be a number from 0 to {sport.highest_score:,.0f}, not {score!r}.")
    if score % 1 and sport.is_known:
        raise UserError(f"A score in {sport.name} must be a whole number, not {score!r}.")


def check_match_context(league: object, season: object, neutral: object, playoff: object) -> None:
    """Raise UserError if one of these arguments has the wrong type or range."""
    if not (league is None or isinstance(league, str)):
        raise UserError(f"league must be text, not {league!r}.")
    if season is not None and not (isinstance(season, _INTEGER_TYPES) and dt.MINYEAR <= season <= dt.MAXYEAR):
        raise UserError(f"season must be the year in which it starts, such as 2025, not {season!r}.")
    if not (isinstance(neutral, _BOOLEAN_TYPES) and isinstance(playoff, _BOOLEAN_TYPES)):
        raise UserError(f"neutral and playoff must be True or False, not {neutral!r} and {playoff!r}.")


def check_column_names(names: Iterable[str], user_columns: UserColumns) -> None:
    """Reject `names` that are neither standard columns nor `user_columns`, since they would be ignored."""
    valid_names = list(COLUMNS)
    for name in (*user_columns.known_before, *user_columns.statistics):
        valid_names += [name, *get_side_columns(name)]
    for name in names:
        if name not in valid_names and not parse_odds_column(name):
            raise UserError(f"A match has no column {name!r}.{format_suggestion(name, valid_names)}")


def find_league_index(state: ModelState, league: str | None, home_index: int | None) -> int | None:
    """Return the index of `league`, or None if it is new. The default is the home team's last league."""
    index = state.encoders["leagues"].get_code(league or state.sport.name)
    if index is not None or league:
        return index
    teams = state.arrays["teams"]
    return int(teams["league"][home_index]) if home_index is not None and home_index < len(teams) else 0


def infer_season(date: dt.date, state: ModelState, league_index: int | None) -> int:
    """Return the season of `date`, by the calendar that the league has followed in the training data."""
    sport = state.sport
    by_calendar_year = not sport.is_known
    if sport.calendar_varies and league_index is not None:
        league = state.arrays["leagues"][league_index]
        for day, season in ((state.first_day, league["first_season"]), (state.last_day, league["season"])):
            sample_date = dt.date.fromordinal((day or 0) + EPOCH_ORDINAL)
            # The two calendars differ only in spring.
            if sample_date.month < sport.first_month and season in (sample_date.year - 1, sample_date.year):
                by_calendar_year = season == sample_date.year
    return date.year if by_calendar_year else int(get_season_of_day(dt.date(date.year, date.month, 1), sport))


def build_match_row(home: Name, away: Name, date: dt.date, columns: Mapping[str, object]) -> pd.DataFrame:
    """Return a one-row table of the match, without the `columns` that are None."""
    row: dict[str, object] = {
        "date": dt.datetime(date.year, date.month, date.day),
        "home": normalize_team_name(home),
        "away": normalize_team_name(away),
    }
    return pd.DataFrame([row | {name: value for name, value in columns.items() if value is not None}])


@cache
def get_placeholder_fixture(sport: Sport) -> pd.DataFrame:
    """Return a table of one fixture of `sport`, with none of the optional columns."""
    return leagues.as_fixtures(build_match_row("Team A", "Team B", dt.date(2000, 1, 1), {}), sport.name)
