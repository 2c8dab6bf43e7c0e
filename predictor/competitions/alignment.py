"""The alignment of a table: each team's group, or its conference and division."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from leagues.arrays import IntArray
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import UserError
from leagues.rules.schema import Table
from leagues.schema.columns import SIDES
from leagues.sports import Sport
from leagues.teams import get_team_key
from leagues.text import format_count, normalize_key
from predictor.competitions.season_state import SeasonState

_MAX_ABSENT_TEAMS = 2
"""Per division. The rules list today's teams, and a league may have expanded since the season."""


def find_named_team(spellings: str, teams: Sequence[str], sport: Sport) -> str | None:
    """Return the one of `teams` that matches any of the |-separated `spellings` of a rules file."""
    keys = {normalize_key(get_team_key(name, sport.name)) for name in spellings.split("|")}
    return next((team for team in teams if normalize_key(get_team_key(team, sport.name)) in keys), None)


def build_alignment(state: SeasonState, table: Table, games: pd.DataFrame, teams: list[str]) -> pd.DataFrame:
    """Return `conference` and `division`, or `group`, indexed by `teams`. A single table has no column.

    Raises:
        UserError: `teams`, or the `games` among them, do not match the groups or divisions of `table`.
    """
    if table.conferences:
        divisions = {name: names for members in table.conferences.values() for name, names in members.items()}
        conferences = {
            name: conference for conference, members in table.conferences.items() for name in members
        }
        division = _match_named_groups(state, divisions, teams)
        return pd.DataFrame({"conference": division.map(conferences), "division": division})
    if not isinstance(table.groups, int):
        return pd.DataFrame({"group": _match_named_groups(state, table.groups, teams)})
    if table.groups:
        return pd.DataFrame({"group": _read_groups(table, games, state.title).reindex(teams)})
    return pd.DataFrame(index=teams)


def _match_named_groups(
    state: SeasonState, members: Mapping[str, Sequence[str]], teams: list[str]
) -> pd.Series:
    """Return the group of each of `teams`, given the `members` that the rules list for each group."""
    remedy = ("Add the full schedule, or give other spellings with ", Argument("aliases"), ".")
    groups: dict[str, str] = {}
    for group, names in members.items():
        present = [team for name in names if (team := find_named_team(name, teams, state.sport))]
        if len(present) < max(len(names) - _MAX_ABSENT_TEAMS, 1):
            cause = f"These sources name {format_count(len(present), 'team')} of {group} in {state.title}."
            raise UserError(Diagnostic(cause, remedy=remedy))
        groups |= dict.fromkeys(present, group)
    if unmatched := [team for team in teams if team not in groups]:
        raise UserError(
            Diagnostic(f"{unmatched[0]!r} is in no division or group of {state.title}.", remedy=remedy)
        )
    return pd.Series(groups).reindex(teams)


def _read_groups(table: Table, games: pd.DataFrame, title: str) -> pd.Series:
    """Return each team's group, from the `group` column of `games` or else from who plays whom."""
    if "group" not in games or games["group"].hasnans:
        games = games.assign(group=_infer_groups(table, games, title))
    members = games.melt("group", list(SIDES), value_name="team")[["team", "group"]].astype(str)
    groups = members.drop_duplicates().set_index("team")["group"]
    if groups.index.has_duplicates:
        team = groups.index[groups.index.duplicated()][0]
        raise UserError(f"{team} is in two groups of {title}. Correct the `group` column.")
    sizes = groups.value_counts()
    if len(sizes) != table.groups or sizes.max() - sizes.min() > 1 or table.teams not in (0, len(groups)):
        raise UserError(
            Diagnostic(
                f"These sources name {format_count(len(groups), 'team')} in"
                f" {format_count(len(sizes), 'group')}, which does not match the rules of {title}.",
                remedy=(
                    "Add the missing fixtures, or merge two names of a team with ",
                    Argument("aliases"),
                    ".",
                ),
            )
        )
    return groups


def _infer_groups(table: Table, games: pd.DataFrame, title: str) -> IntArray:
    """Return, for each of `games`, the one-based connected component of the match graph that it is in."""
    codes, teams = pd.factorize(pd.concat([games[side].astype(object) for side in SIDES]))
    home, away = codes.reshape(2, -1)
    graph = coo_array((np.ones(len(games)), (home, away)), shape=(len(teams), len(teams)))
    component_count, components = connected_components(graph, directed=False)
    if component_count != table.groups or not table.groups_alike:
        raise UserError(
            f"The groups of {title} are not known. Give each match's group in a `group` column,"
            " and mark the knockout matches in a `playoff` column."
        )
    return components[home] + 1
