"""Selection of fixtures from a match table, and construction of fixtures that it does not list."""

import re
from typing import Any

import numpy as np
import pandas as pd

from leagues import before_match, is_played
from leagues.arrays import IntArray
from leagues.as_of.view import AsOfView
from leagues.catalog import is_cup
from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.schema.columns import SIDES, swap_sides
from leagues.schema.metadata import get_metadata
from leagues.teams import find_team
from leagues.text import normalize_key

Fixture = dict[str, Any]
"""One row of a match table."""
SOURCE_ROW = "source_row"
"""The column with a fixture's position in the match table, or -1 if the table does not list that match."""
STARTER_COLUMNS = [f"{side}_starter" for side in SIDES]
_MAX_LISTED_NAMES = 5
_MAX_IN_SEASON_BREAK = np.timedelta64(50, "D")
_MAX_OFF_SEASON = pd.Timedelta(days=365)
"""If the sources ended longer ago, a hypothetical match is dated a week after their last result.

After a shorter break, the match belongs to the next season, for which the model is less certain.
"""


def get_listed_fixtures(view: AsOfView, rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` as they stood in `view`, with their index in the column `SOURCE_ROW`."""
    return view.get_fixtures(rows).assign(**{SOURCE_ROW: rows.index})


def select_round(upcoming: pd.DataFrame, name: object) -> pd.DataFrame:
    """Return each league's next round with this `name` or number, or raise UserError if there is none."""
    if "round" not in upcoming:
        raise UserError("These matches have no rounds or weeks. Use ", Argument("days"), ".")
    rounds = upcoming["round"].fillna("").astype("str")
    selected = upcoming[rounds.map(_normalize_round) == _normalize_round(str(name))]
    if selected.empty:
        next_rounds = ", ".join(filter(None, rounds.unique()[:3])) or "none"
        cause = f"No round {name!r} is still to come (next: {next_rounds})."
        raise UserError(cause, " For a past one, set ", Argument("as_of"), ".")
    return selected[selected["season"] == selected.groupby("league")["season"].transform("min")]


def _normalize_round(name: str) -> str:
    return re.sub(r"^(matchday|matchweek|round|week)?0*", "", normalize_key(name))


def select_meetings(matches: pd.DataFrame, home: str, away: str) -> pd.DataFrame:
    """Return the `matches` with this `home` and this `away` team."""
    return matches[(matches["home"] == home) & (matches["away"] == away)]


def select_scores(matches: pd.DataFrame) -> pd.DataFrame:
    """Return `home_score` and `away_score` of the played matches, except those with only a winner."""
    has_score = is_played(matches)
    if "result_only" in matches:
        has_score = has_score & ~matches["result_only"].to_numpy(dtype=bool, na_value=False)
    return matches.loc[has_score, ["home_score", "away_score"]]


def list_teams(matches: pd.DataFrame) -> list[str]:
    """Return the distinct teams of `matches`."""
    return list(dict.fromkeys([*matches["home"].unique(), *matches["away"].unique()]))


def resolve_team(name: str, matches: pd.DataFrame, candidates: pd.DataFrame | None = None) -> str:
    """Return the team that `name` denotes in `candidates` (default: `matches`), with the table's aliases."""
    teams = list_teams(matches if candidates is None else candidates)
    return find_team(name, teams, matches["sport"].iat[0], get_metadata(matches).aliases)


def format_fixture_names(fixtures: pd.DataFrame) -> str:
    """Return the first few `fixtures` as "A v B, C v D", and the count of the rest."""
    return format_truncated_list((fixtures["home"] + " v " + fixtures["away"]).tolist())


def format_truncated_list(names: list[str]) -> str:
    """Return the first few `names`, separated by commas, and the count of the rest."""
    text = ", ".join(names[:_MAX_LISTED_NAMES])
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def check_distinct_teams(home: str, away: str) -> None:
    """Raise UserError if `home` and `away` are the same team."""
    if home == away:
        raise UserError(f"{home} cannot play itself. Name two teams.")


class FixtureFactory:
    """A builder of fixtures that `matches` does not list. It indexes the table once, by team and league."""

    def __init__(self, matches: pd.DataFrame) -> None:
        self._matches = matches
        self._dates = matches["date"].to_numpy()
        self._leagues = matches["league"].tolist()
        self._is_cup = matches["league"].isin(filter(is_cup, matches["league"].dropna().unique())).to_numpy()
        self._league_rows = matches.groupby("league", dropna=False).indices
        teams = pd.concat([matches["home"], matches["away"]], ignore_index=True)
        self._team_rows = {
            team: np.sort(indices % len(matches)) for team, indices in teams.groupby(teams).indices.items()
        }
        self._non_cup_rows = {team: rows[~self._is_cup[rows]] for team, rows in self._team_rows.items()}

    def build_fixture(self, home: str, away: str, day: pd.Timestamp) -> Fixture:
        """Return `home` v `away` on `day`, in the league of the latest match that either team played."""
        date = day.to_datetime64()
        stop = max(int(self._dates.searchsorted(date)), 1)
        rest_days = {}
        latest_rows = []
        for side, team in zip(SIDES, (home, away), strict=True):
            latest_row = _find_last_row(self._team_rows.get(team), stop)
            if latest_row is None:
                continue
            league_row = _find_last_row(self._non_cup_rows[team], stop)
            latest_rows.append(latest_row if league_row is None else league_row)
            if f"{side}_rest" in self._matches:
                rest_days[f"{side}_rest"] = float((date - self._dates[latest_row]) // np.timedelta64(1, "D"))
        # A cup is selected only for a club that has played in no league.
        row = max(latest_rows or [stop - 1], key=lambda index: (self._is_cup[index], self._dates[index]))
        league, season = self._leagues[row], int(self._matches["season"].iat[row])
        if (
            date - self._dates[_find_last_row(self._league_rows.get(league), stop) or row]
            > _MAX_IN_SEASON_BREAK
        ):
            season += 1
        fixture = {"date": day, "home": home, "away": away, "sport": self._matches["sport"].iat[0]}
        return fixture | {"league": league, "season": season, "neutral": False, "playoff": False} | rest_days


def _find_last_row(rows: IntArray | None, stop: int) -> int | None:
    """Return the largest of the sorted `rows` that is below `stop`, or None."""
    if rows is None or not len(rows) or rows[0] >= stop:
        return None
    return int(rows[rows.searchsorted(stop) - 1])


def orient_neutral_meetings(view: AsOfView, home: str, away: str) -> AsOfView:
    """Return `view` with the two teams' upcoming neutral-venue meetings ordered as `home` v `away`.

    At a neutral venue a source's order is arbitrary. Swapping the source's row, with its odds, lines and
    starters, keeps the user's odds and handicaps attached to the teams as they were typed.
    """
    meetings = select_meetings(view.upcoming, away, home)
    is_reversed = view.matches.index.isin(meetings.index[meetings["neutral"]])
    return view.with_matches(swap_sides(view.matches, is_reversed)) if is_reversed.any() else view


def find_or_build_fixture(
    view: AsOfView, home: str, away: str, notes: list[str], *, neutral: bool
) -> pd.DataFrame:
    """Return one row: the next listed `home` v `away`, or else a hypothetical fixture.

    Args:
        view: The match table as of the forecast day.
        home: The home team, as the table spells it.
        away: The away team, as the table spells it.
        notes: Receives a note that says which of the two it is.
        neutral: Whether the venue must be neutral.
    """
    known = view.upcoming[~view.is_undetermined[view.upcoming.index]]
    meetings = select_meetings(known, home, away)
    listed = (meetings[meetings["neutral"]] if neutral and meetings["neutral"].any() else meetings).head(1)
    if len(listed) and (listed["neutral"].iat[0] or not neutral):
        notes.append(f"This is their fixture of {listed['date'].iat[0]:%Y-%m-%d}.")
        return get_listed_fixtures(view, listed)
    day = view.day
    last_result_date = view.results["date"].iat[-1]
    if day - last_result_date >= _MAX_OFF_SEASON and view.upcoming.empty:
        day = last_result_date + pd.Timedelta(days=7)
    fixture = FixtureFactory(view.matches).build_fixture(home, away, day)
    if len(listed) and listed["date"].iat[0] == day:  # Only the venue differs.
        fixture = before_match(listed).iloc[0].to_dict()
    notes.append(f"No such fixture is listed, so it is priced as if played on {day:%Y-%m-%d}.")
    if len(reversed_dates := select_meetings(known, away, home)["date"]):
        notes.append(
            f"{away} v {home} is listed on {reversed_dates.iat[0]:%Y-%m-%d}. To get it, name {away} first."
        )
    return pd.DataFrame([fixture | {"neutral": neutral, SOURCE_ROW: -1}])
