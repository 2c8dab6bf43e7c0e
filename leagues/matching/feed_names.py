"""Identify an odds feed's unknown team names by the start of their matches and their known opponents."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from leagues import teams
from leagues.catalog import find_league
from leagues.schema.columns import SIDES
from leagues.sports import Sport
from leagues.timezones import SECONDS_PER_HOUR, can_fall_on_day

_MAX_START_DIFFERENCE_SECONDS = SECONDS_PER_HOUR


def resolve_feed_names(
    feed: pd.DataFrame, schedule: pd.DataFrame, known_names: Collection[str], sport: Sport
) -> dict[str, str]:
    """Return the name in `schedule` for each name in `feed` that is not among `known_names`.

    A name is resolved only if all its matches point to one team, no other name of the feed points to that
    team, and the team tables do not list the two as different teams. Both tables need `date`, `home` and
    `away`. They may have `league`, and `start_utc` in Unix time.
    """
    feed_sides = _stack_sides(feed)
    feed_names = set(feed_sides["team"])
    unknown = feed_sides[~feed_sides["team"].isin(known_names) & feed_sides["opponent"].isin(known_names)]
    margin = pd.Timedelta(days=1)
    is_in_range = schedule["date"].between(feed["date"].min() - margin, feed["date"].max() + margin)
    pairs = unknown.merge(_stack_sides(schedule[is_in_range]), on="opponent", suffixes=("", "_b"))
    pairs = pairs[_have_same_start(pairs, sport) & _may_share_league(pairs)]
    candidates = pairs[["team", "team_b"]].drop_duplicates()
    is_ambiguous = candidates["team"].duplicated(keep=False) | candidates["team_b"].duplicated(keep=False)
    return {
        name: known_name
        for name, known_name in candidates[~is_ambiguous].itertuples(index=False)
        if known_name not in feed_names
        and not (teams.is_listed(name, sport) and teams.is_listed(known_name, sport))
    }


def _stack_sides(matches: pd.DataFrame) -> pd.DataFrame:
    """Return a row per match and side, with the columns `team` and `opponent`."""
    rows = matches.reindex(columns=["date", "start_utc", "league", *SIDES])
    rows = rows.astype(dict.fromkeys(["league", *SIDES], object))
    orientations = ({"home": "team", "away": "opponent"}, {"away": "team", "home": "opponent"})
    return pd.concat([rows.rename(columns=names) for names in orientations], ignore_index=True)


def _have_same_start(pairs: pd.DataFrame, sport: Sport) -> pd.Series:
    days_apart = (pairs["date"] - pairs["date_b"]).dt.days.abs()
    if sport.is_known:  # A team plays once a day, and a schedule's kick-off times may be provisional.
        return days_apart <= (0 if sport.plays_series else 1)
    seconds_apart = (pairs["start_utc"] - pairs["start_utc_b"]).abs()
    is_same_day = can_fall_on_day(pairs["start_utc"], pairs["date_b"])
    return (seconds_apart <= _MAX_START_DIFFERENCE_SECONDS) | (seconds_apart.isna() & is_same_day)


def _may_share_league(pairs: pd.DataFrame) -> np.ndarray:
    """Return False where the catalog has both rows' leagues and they differ, as for a cup tie."""
    names = {*pairs["league"].dropna(), *pairs["league_b"].dropna()}
    in_catalog = pairs[["league", "league_b"]].isin([name for name in names if find_league(name)])
    return (~in_catalog.all(axis=1) | (pairs["league"] == pairs["league_b"])).to_numpy(dtype=bool)
