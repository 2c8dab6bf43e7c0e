"""Starting quarterbacks and goalies: those that the user names, and those that a forecast assumed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from backtests.walk_forward.capabilities import SupportsStarters
from leagues.diagnostics import Argument
from leagues.errors import UserError, format_suggestion
from leagues.schema.columns import SIDES
from leagues.text import normalize_key
from predictor.forecasting.fixtures import STARTER_COLUMNS, resolve_team

ASSUMED_STARTERS_PREFIX = "Starters assumed where none is named"
_MIN_LISTED_PROBABILITY = 0.15
"""A team's other starters are listed beside its most probable one from this probability on."""


def assign_starters(
    fixtures: pd.DataFrame, starters: Mapping[str, str], matches: pd.DataFrame, notes: list[str]
) -> pd.DataFrame:
    """Set the starter in the next fixture of each team in `starters`.

    Args:
        fixtures: The fixtures to forecast, in date order.
        starters: For each team, the starter's name as the user typed it.
        matches: The table in which the starters are looked up.
        notes: Receives a note for each new starter.
    """
    fixtures = fixtures.assign(**fixtures.reindex(columns=STARTER_COLUMNS).astype("str"))
    for team, name in starters.items():
        starter = find_starter(name, matches, notes)
        row, side = np.argwhere(fixtures[list(SIDES)].to_numpy() == resolve_team(team, matches, fixtures))[0]
        fixtures.loc[fixtures.index[row], STARTER_COLUMNS[side]] = starter
    return fixtures


def find_starter(name: str, matches: pd.DataFrame, notes: list[str]) -> str:
    """Return the starter `name` as `matches` spells it. A new starter is accepted, with a line in `notes`.

    Raises:
        UserError: `matches` names no starters, or `name` resembles a known one and does not end with "!".
    """
    starters = matches.reindex(columns=STARTER_COLUMNS).stack().dropna().unique()
    starters_by_key = {normalize_key(starter): starter for starter in starters}
    if not starters_by_key:
        cause = "These matches name no starters, so the model knows none."
        raise UserError(cause, " Leave out ", Argument("starters"), ".")
    if normalize_key(name) in starters_by_key:
        return starters_by_key[normalize_key(name)]
    suggestion = format_suggestion(name, starters_by_key.values())
    if suggestion and not name.endswith("!"):
        raise UserError(f"There is no starter {name!r}.{suggestion} For a new one, end the name with !")
    starter = name.rstrip("!")
    notes.append(f"{starter} has not started before, and is rated as a new starter.")
    return starter


def describe_assumed_starters(model: object, fixtures: pd.DataFrame) -> list[str]:
    """Return one note with the probable starters of the teams for which `fixtures` name none.

    The list is empty if the fitted `model` has no starters, or if `fixtures` name them all.
    """
    teams = fixtures.reindex(columns=list(SIDES)).to_numpy()
    unnamed_teams = set(teams[fixtures.reindex(columns=STARTER_COLUMNS).isna().to_numpy()])
    entries = [
        f"{team} {text}" for team, text in format_likely_starters(model).items() if team in unnamed_teams
    ]
    return [f"{ASSUMED_STARTERS_PREFIX}: {'; '.join(entries)}."] if entries else []


def format_likely_starters(model: object) -> dict[str, str]:
    """Return, for each team, the starters that a fitted `model` assumes, as in "Ann 70% or Bo 30%"."""
    if not isinstance(model, SupportsStarters):
        return {}
    starters = model.likely_starters()
    # Each team's most probable starter comes first.
    starters = starters[~starters["team"].duplicated() | (starters["chance"] >= _MIN_LISTED_PROBABILITY)]
    return {
        str(team): " or ".join(f"{row.starter} {row.chance:.0%}" for row in rows.itertuples())
        for team, rows in starters.groupby("team")
    }
