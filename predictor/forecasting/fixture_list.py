"""A user's list of fixtures, joined to the sources' rows for the same matches."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

import leagues
from leagues.as_of.view import AsOfView
from leagues.catalog import is_cup, normalize_league_name
from leagues.diagnostics import Argument
from leagues.errors import UserError, format_suggestion
from leagues.matching.feed_names import resolve_feed_names
from leagues.matching.fixtures import KeyRule, match_fixtures
from leagues.schema.columns import SIDES, swap_sides
from leagues.schema.declarations import get_covariate_columns
from leagues.sports import get_table_sport
from leagues.teams import build_alias_map, get_team_key
from leagues.text import format_count, normalize_text
from leagues.timezones import can_fall_on_day, get_timezone, to_local_time
from predictor.forecasting.fixtures import (
    SOURCE_ROW,
    Fixture,
    FixtureFactory,
    check_distinct_teams,
    get_listed_fixtures,
    list_teams,
    select_meetings,
)
from predictor.forecasting.quotes import extract_list_odds

_OVERRIDE_COLUMNS = [
    *("time", "start_utc", "home_starter", "away_starter", "home_lineup", "away_lineup"),
    *("neutral", "playoff", "competition"),
]
"""The columns in which the user's value takes precedence over the sources'."""


def join_fixture_list(
    fixtures: pd.DataFrame, view: AsOfView, new_teams: Collection[str], notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Complete the user's `fixtures` from the match table.

    Args:
        fixtures: The user's list, or an odds feed, which has `priced_at`.
        view: The match table as of the forecast day.
        new_teams: Names that are accepted as new even if they resemble a known team's.
        notes: Receives the counts of the fixtures that are dropped.

    Returns:
        The completed fixtures, and their odds as `extract_list_odds` gives them.

    Raises:
        UserError: No fixture remains, or a name looks like a misspelling of a known team.
    """
    fixtures = _drop_irrelevant_fixtures(fixtures, view, notes)
    if "priced_at" in fixtures:
        fixtures = _rename_feed_teams(fixtures, view)
    fixtures = _orient_fixtures(_normalize_team_names(fixtures, view, new_teams), view)
    is_played = leagues.is_played(fixtures)  # A played match's row has its actual starters.
    visible = pd.concat([view.get_fixtures(fixtures[is_played]), fixtures[~is_played]]).sort_index()
    records = visible.assign(undated=fixtures.get("undated", False)).to_dict("records")
    factory = FixtureFactory(view.matches)
    for record in records:
        check_distinct_teams(record["home"], record["away"])
        if pd.notna(record.get("start_utc")):
            record |= _get_local_start(record, view.matches, factory)
    listed = _find_listed_fixtures(records, view)
    covariates = get_covariate_columns(view.matches)
    joined = [_join_fixture(x, row, factory, covariates) for x, row in zip(records, listed, strict=True)]
    return pd.DataFrame(joined), extract_list_odds(fixtures, view)


def _drop_irrelevant_fixtures(fixtures: pd.DataFrame, view: AsOfView, notes: list[str]) -> pd.DataFrame:
    """Drop the fixtures of earlier days, and those of catalogued leagues that the match table lacks."""
    table_leagues = set(view.matches["league"].unique())
    other_leagues = []
    if view.matches["sport"].iat[0] not in table_leagues:  # A table that names no league could be of any.
        other_leagues = [
            name for name in set(fixtures["league"]) - table_leagues if leagues.find_league(name)
        ]
    is_other_league = fixtures["league"].isin(other_leagues)
    is_past = (fixtures["date"] < view.day) & ~is_other_league
    for row_mask, singular, plural in (
        (is_other_league, "fixture of another league is", "fixtures of other leagues are"),
        (is_past, "fixture of an earlier day is", "fixtures of earlier days are"),
    ):
        if row_mask.any():
            notes.append(f"{format_count(row_mask.sum(), singular, plural)} left out.")
    if (is_other_league | is_past).all():
        cause = f"No fixture of the list is left to forecast. {' '.join(notes)}"
        raise UserError(cause, " Check ", Argument("as_of"), " and the sources.")
    return fixtures[~is_other_league & ~is_past]


def _normalize_team_names(fixtures: pd.DataFrame, view: AsOfView, new_teams: Collection[str]) -> pd.DataFrame:
    """Return `fixtures` with each known team spelled as in the match table."""
    sport = view.matches["sport"].iat[0]
    teams = list_teams(view.matches)
    names_by_key = {get_team_key(name, sport): name for name in teams}
    for alias, key in build_alias_map(view.data.metadata.aliases, sport).items():
        if key in names_by_key:
            names_by_key.setdefault(alias, names_by_key[key])
    accepted_keys = {*names_by_key, *(get_team_key(normalize_text(name), sport) for name in new_teams)}
    table_names = {}
    for name in list_teams(fixtures):
        key = get_team_key(name, sport)
        if key not in accepted_keys and (suggestion := format_suggestion(name, teams)):
            cause = f"There is no team {name!r}.{suggestion}"
            raise UserError(cause, " If it is new, add ", Argument("new_teams", [name]), ".")
        table_names[name] = names_by_key.get(key, name)
    return fixtures.assign(**{side: fixtures[side].map(table_names) for side in SIDES})


def _rename_feed_teams(feed: pd.DataFrame, view: AsOfView) -> pd.DataFrame:
    """Rename an odds `feed`'s unknown teams to those that meet the same opponents at the same start."""
    names = resolve_feed_names(
        _convert_starts_to_unix_time(feed),
        _convert_starts_to_unix_time(view.upcoming),
        list_teams(view.matches),
        get_table_sport(view.matches),
    )
    return feed.assign(**{side: feed[side].replace(names) for side in SIDES})


def _convert_starts_to_unix_time(table: pd.DataFrame) -> pd.DataFrame:
    starts = pd.to_datetime(table.reindex(columns=["start_utc"])["start_utc"], utc=True)
    return table.assign(start_utc=(starts - pd.Timestamp(0, tz="UTC")).dt.total_seconds())


def _orient_fixtures(fixtures: pd.DataFrame, view: AsOfView) -> pd.DataFrame:
    """Swap the sides, with their odds, of the `fixtures` that reverse an upcoming match in `view`.

    A user's order is overridden only at a neutral venue. An odds feed's is overridden at any venue.
    """
    schedule = view.upcoming[[*SIDES, "date", "neutral"]].reset_index(drop=True)
    swapped = schedule[schedule["neutral"] | ("priced_at" in fixtures)]
    if swapped.empty:
        return fixtures
    swapped = swapped.rename(columns={"home": "away", "away": "home"}).assign(swapped=True)
    schedule = pd.concat([schedule.assign(swapped=False), swapped]).sort_index(ignore_index=True)
    keys = fixtures.reindex(columns=[*SIDES, "date", "start_utc"]).assign(
        undated=fixtures.get("undated", False)
    )
    # The date of a start that is given in UTC can differ from the local date by one day.
    keys["is_utc"] = keys["start_utc"].notna() & (not get_table_sport(view.matches).plays_series)
    rules = [
        KeyRule([*SIDES, "undated"]),
        KeyRule([*SIDES, "date", "is_utc"], day_offset=-1),
        KeyRule([*SIDES, "date"]),
        KeyRule([*SIDES, "date", "is_utc"], day_offset=1),
    ]
    labels = match_fixtures(keys.reset_index(drop=True), schedule.assign(undated=True, is_utc=True), rules)
    is_reversed = labels.isin(schedule.index[schedule["swapped"]]).to_numpy()
    if not is_reversed.any():
        return fixtures
    # A column that only one side has needs its counterpart, so that it can follow its team.
    opposite = {"home": "away", "away": "home"}
    counterparts = ["_".join(opposite.get(word, word) for word in name.split("_")) for name in fixtures]
    return swap_sides(fixtures.reindex(columns=fixtures.columns.union(counterparts, sort=False)), is_reversed)


def _find_listed_fixtures(records: list[Fixture], view: AsOfView) -> list[Fixture | None]:
    """Return each record's listed fixture: that of its date, or the next if it is undated, or else None."""
    keys = pd.DataFrame(records, columns=[*SIDES, "date", "undated"])
    # A start in UTC can have a local date before the as-of day.
    upcoming = replace(view, day=keys["date"].min()).upcoming
    rules = [
        KeyRule([*SIDES, "date"]),
        KeyRule([*SIDES, "undated"], select=lambda pairs: pairs[pairs["date_b"] >= pairs["date"]]),
    ]
    labels = match_fixtures(keys, upcoming[[*SIDES, "date"]].drop_duplicates().assign(undated=True), rules)
    listed = get_listed_fixtures(view, upcoming[upcoming.index.isin(labels)]).to_dict("index")
    return [listed.get(label) for label in labels]


def _join_fixture(
    record: Fixture, listed: Fixture | None, factory: FixtureFactory, covariates: list[str]
) -> Fixture:
    """Return the user's `record` merged into its `listed` fixture, or else into a constructed one."""
    if listed and _may_share_competition(record, listed):
        fixture = dict(listed)
        if any(record[name] and not fixture[name] for name in ("neutral", "playoff")):
            fixture[SOURCE_ROW] = -1
    else:
        fixture = factory.build_fixture(record["home"], record["away"], record["date"]) | {SOURCE_ROW: -1}
    if pd.notna(record.get("time")) and record["time"] != fixture.get("time"):
        fixture.pop("start_utc", None)
    fixture |= {
        name: record[name] for name in _OVERRIDE_COLUMNS if pd.notna(record.get(name)) and record[name]
    }
    return fixture | {name: record[name] for name in covariates if pd.notna(record.get(name))}


def _may_share_competition(record: Fixture, listed: Fixture) -> bool:
    """Return whether the user's `record` can be the `listed` match. A cup tie is not a league fixture."""
    user_names, listed_names = _get_competition_names(record), _get_competition_names(listed)
    return user_names <= listed_names or not (listed_names or any(map(is_cup, user_names)))


def _get_competition_names(fixture: Fixture) -> set[str]:
    names = [fixture.get(column) for column in ("league", "competition")]
    # A table that names no league has its sport's name in that column.
    return {
        normalize_league_name(name) for name in names if isinstance(name, str) and name != fixture["sport"]
    }


def _get_local_start(record: Fixture, matches: pd.DataFrame, factory: FixtureFactory) -> Fixture:
    """Return the `date` and `time` that the match table would give to a `record` with a `start_utc`."""
    unix_time = pd.Timestamp(record["start_utc"]).timestamp()
    meetings = select_meetings(matches, record["home"], record["away"])
    same_day_leagues = meetings["league"][meetings["date"] == record["date"]]
    if len(same_day_leagues):
        timezone = get_timezone(same_day_leagues.iat[0])
    else:
        timezone = get_timezone(
            factory.build_fixture(record["home"], record["away"], record["date"])["league"]
        )
    if timezone:
        days, seconds = to_local_time([unix_time], timezone)
        start = pd.Timestamp(days[0]) + pd.Timedelta(seconds=seconds[0])
        return {"date": start.normalize(), "time": f"{start:%H:%M}"}
    if "start_utc" in meetings and (has_same_start := meetings["start_utc"] == record["start_utc"]).any():
        meetings = meetings[has_same_start]
    dates = meetings["date"][can_fall_on_day(unix_time, meetings["date"]) & ~leagues.is_played(meetings)]
    return {} if dates.empty or (dates == record["date"]).any() else {"date": dates.iat[0], "time": None}
