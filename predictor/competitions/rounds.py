"""The listed knockout matches of a season: the round of each, and the teams that enter each round."""

import pandas as pd

from leagues.as_of.pairings import check_draw_known, mark_playoffs
from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.rules.bracket import Bracket
from leagues.rules.schema import Rules
from leagues.text import format_count
from predictor.competitions.round_robin import get_unordered_pairs
from predictor.forecasting.fixtures import list_teams

_IGNORED_STAGE_PATTERN = r"qualifying|third_place|round_\d+"
"""Stages that do not affect the projection, unless the rules name them."""


def label_rounds(rows: pd.DataFrame, rules: Rules, historical_day: pd.Timestamp | None) -> pd.DataFrame:
    """Select the matches that affect a season's projection, and label the knockout matches.

    Args:
        rows: One competition's season.
        rules: The competition's rules.
        historical_day: The as-of date if the view is historical, or else None.

    Returns:
        The selected rows. `playoff` marks knockout matches, and `stage` is a round of `rules` or empty.

    Raises:
        UserError: No match of the main stage is listed, or its draw was not known on `historical_day`.
    """
    title = f"{rows['league'].iat[0]} {rows['season'].iat[0]}"
    stages = rows["stage"].astype("str").fillna("") if "stage" in rows else pd.Series("", rows.index, "str")
    stages = stages.str.lower().str.replace(r"\W+", "_", regex=True)
    is_knockout_round = stages.isin(rules.knockout)
    is_ignored = ~is_knockout_round & stages.str.fullmatch(_IGNORED_STAGE_PATTERN)
    is_playoff = rows["playoff"] | is_knockout_round | (rules.table is None)
    if rules.split:  # Some sources mark the games after a split as play-offs.
        is_playoff = is_knockout_round
    labelled = rows.assign(stage=stages.where(is_knockout_round, ""), playoff=is_playoff)[~is_ignored]
    if rules.table and rules.table.games and rules.knockout:
        labelled = mark_playoffs(labelled, rules.table)
    if labelled.empty:
        raise _build_unknown_field_error(title)
    if historical_day is not None and (rules.cup or rules.table is None):
        check_draw_known(title, labelled["date"].min(), rows["date"][is_ignored], rules, historical_day)
    if rules.table is None and not is_knockout_round.any():
        first_round, slots = next(iter(Bracket(rules).rounds.items()))
        pairs = get_unordered_pairs(labelled)
        labelled.loc[pairs.isin(pairs.drop_duplicates().head(len(slots) // 2)), "stage"] = first_round
    return labelled


def list_entrants(
    playoffs: pd.DataFrame, rules: Rules, teams: list[str], title: str, notes: list[str]
) -> dict[str, list[str]]:
    """Return the teams that enter at each knockout round, up to the first round whose entrants are unknown.

    Args:
        playoffs: The known knockout matches, labelled by `label_rounds`.
        rules: The competition's rules.
        teams: The teams of the league table.
        title: The competition and season, for messages.
        notes: Receives a note if the result stops before the last round.

    Raises:
        UserError: A round has more new teams than the rules allow, or no team is known at all.
    """
    entrants: dict[str, list[str]] = {}
    known_teams = set(teams)
    for name, round_ in rules.knockout.items():
        new_teams = sorted(set(list_teams(playoffs[playoffs["stage"] == name])) - known_teams)
        if len(new_teams) > round_.entrants:
            raise UserError(
                f"The {name} of {title} has {format_count(len(new_teams), 'team')} from no earlier stage,"
                f" such as {new_teams[0]}, and should have {round_.entrants}."
                " Join two names of one team with ",
                Argument("aliases"),
                ".",
            )
        if len(new_teams) < round_.entrants:
            if not known_teams:
                raise _build_unknown_field_error(title)
            notes.append(
                f"The outlook ends before the {name}, since the teams that join it are not yet known."
            )
            break
        entrants[name] = new_teams
        known_teams.update(new_teams)
    return entrants


def _build_unknown_field_error(title: str) -> UserError:
    return UserError(
        f"The field of {title} is not known. Add every fixture of the first stage that all its teams have"
        " entered, or wait for that draw."
    )
