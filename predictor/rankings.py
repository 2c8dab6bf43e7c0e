"""Rankings: which teams a table of ratings shows, and the notes that go with it."""

import pandas as pd

from leagues import find_league, is_contests, is_played
from leagues.catalog import is_cup, is_national
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import UserError
from leagues.io.dates import parse_day
from leagues.sports import get_table_sport
from leagues.text import format_count
from predictor.models import Kalman
from predictor.models.base.model import AsOf
from predictor.models.base.presets import BUILTIN_CONTEST_PRESETS
from predictor.models.base.rated import compute_ratings

_ACTIVE_PERIOD = pd.Timedelta(days=365)
_MIN_LEAGUE_TEAMS = 4
_MIN_MEDIAN_MATCHES = 5
_MIN_TEAM_FRACTION = 0.8
"""Below 1, because a club may withdraw, and a play-off may bring in teams from another division."""


def get_ratings(model: object, as_of: AsOf = None, **options: str) -> pd.DataFrame:
    """Return the ratings of a fitted `model` on the day `as_of`, and validate those of a user's model."""
    table = compute_ratings(model, as_of, **options)
    if not isinstance(table, pd.DataFrame) or not {"team", "rating"} <= set(table):
        raise UserError(f"{type(model).__name__}.ratings() must return a DataFrame with team and rating.")
    return table


def get_centering_options(model: object, matches: pd.DataFrame) -> dict[str, str]:
    """Return the argument of `model.ratings` that centres them on the one foreground league of `matches`."""
    if not isinstance(model, Kalman) or "background" not in matches:
        return {}
    names = matches.loc[~matches["background"] & is_played(matches), "league"].unique()
    return {"league": names[0]} if len(names) == 1 and not is_cup(names[0]) else {}


def describe_rating_scale(model: object, matches: pd.DataFrame, league: str | None = None) -> list[str]:
    """Return a note with the unit and the origin of `model`'s ratings, which may be centred on `league`."""
    if not isinstance(model, Kalman):
        return []
    table = model.ratings()
    unit = "standard deviations of one match's noise"
    if "attack" in table:
        unit = f"{get_table_sport(matches).margin_unit} a match"
    origin = "the average team"
    if league or table["league"].nunique() > 1:
        origin += f" of {league or 'the top divisions'}"
    return [f"Ratings are in {unit}, against {origin} on neutral ground."]


def select_active_starters(
    model: object, teams: pd.Series, *, everyone: bool, league: str | None = None, as_of: AsOf = None
) -> pd.DataFrame:
    """Return the ranked starters of `teams` who started within a year, or with `everyone` all of them."""
    table = model.starter_ratings(league, as_of=as_of) if isinstance(model, Kalman) else pd.DataFrame()
    if table.empty:
        raise UserError("No starters are rated: that takes kalman, and matches that name them.")
    table = table[(_is_active(table) | everyone) & table["team"].isin(teams)]
    return table.assign(rank=range(1, len(table) + 1))[["rank", *table]]


def _is_active(ratings: pd.DataFrame) -> pd.Series:
    return ratings["last_played"] > ratings["last_played"].max() - _ACTIVE_PERIOD


def select_active_teams(ratings: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """Drop the teams that have left their league. The players of a ladder, and national teams, all stay."""
    if is_contests(matches):
        return _select_active_competitors(ratings, matches) if "last_played" in ratings else ratings
    league_teams: set[str] = set()
    current_teams: set[str] = set()
    for name, games in matches.groupby("league"):
        if is_cup(str(name)) and name not in set(ratings.get("league", [name])):
            continue  # Its teams are in their leagues, or have left them.
        seasons = [games[games["season"] == x] for x in games["season"].drop_duplicates().nlargest(2)]
        has_fixed_members = (
            not is_national(str(name)) if find_league(str(name)) else _is_balanced(seasons[-1])
        )
        if has_fixed_members:
            league_teams |= {*games["home"].unique(), *games["away"].unique()}
        if "background" in games and games["background"].all():
            continue
        members = [{*season["home"].unique(), *season["away"].unique()} for season in seasons]
        # In a season's first days, not every team has played yet.
        is_incomplete = len(members[0]) < _MIN_TEAM_FRACTION * len(members[-1])
        current_teams |= set.union(*members) if is_incomplete else members[0]
    active = ratings[~ratings["team"].isin(league_teams - current_teams)].reset_index(drop=True)
    if {"rank", "pool"} <= set(active):
        active["rank"] = active.groupby("pool").cumcount() + 1
    return active


def _select_active_competitors(ratings: pd.DataFrame, contests: pd.DataFrame) -> pd.DataFrame:
    """Drop the inactive competitors of a shipped competition, and order the roles as `contests` does."""
    active = ratings[_is_active(ratings) | (contests["league"].iat[0] not in BUILTIN_CONTEST_PRESETS)]
    if "role" in active:
        role_indices = {role: index for index, role in enumerate(contests["role"].unique())}
        active = active.sort_values("role", key=lambda roles: roles.map(role_indices), kind="stable")
    return active.reset_index(drop=True)


def _is_balanced(season: pd.DataFrame) -> bool:
    """Return whether the teams of `season` played about equally often, as in a league and unlike a ladder."""
    counts = pd.Series(season.loc[~season["playoff"], ["home", "away"]].to_numpy().ravel()).value_counts()
    if len(counts) < _MIN_LEAGUE_TEAMS or counts.median() < _MIN_MEDIAN_MATCHES:
        return False
    return bool(counts.between(0.8 * counts.median(), 1.25 * counts.median()).mean() >= _MIN_TEAM_FRACTION)


def describe_ranking(ratings: pd.DataFrame, hidden_count: int) -> list[str]:
    """Return notes on the `hidden_count` inactive teams, and on the connected components (`pool`)."""
    notes: list[str] = []
    if hidden_count:
        teams = format_count(
            hidden_count, "team that is not in the league now is", "teams that are not in the league now are"
        )
        notes.append(Diagnostic(f"{teams} left out.", remedy=("Add ", Argument("all", True), ".")))
    if "pool" in ratings and (count := ratings["pool"].nunique()) > 1:
        notes.append(f"These teams form {count:,} pools that never met. Ratings compare only within a pool.")
    return notes


def select_history_window(history: pd.DataFrame, start: str | None, end: str | None) -> pd.DataFrame:
    """Return the rating `history` from `start` to `end` inclusive. Raise UserError if that leaves nothing."""
    if start:
        history = history[history["date"] >= parse_day(start, "first day")]
    if end:
        history = history[history["date"] <= parse_day(end, "last day")]
    if history.empty and (start or end):
        raise UserError(
            "No rating falls in those days. Change ", Argument("start"), " or ", Argument("end"), "."
        )
    return history


def select_recent_seasons(history: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """Return the last two seasons of a rating `history` that was computed from `matches`."""
    if history.empty:
        return history
    season_starts = matches[matches["date"] <= history["date"].max()].groupby("season")["date"].min()
    return history[history["date"] >= season_starts.tail(2).min()]
