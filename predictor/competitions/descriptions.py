"""The notes of a season projection: the rules that it applied, and the assumptions that it made."""

from collections.abc import Sequence
from itertools import accumulate

import pandas as pd

from leagues.diagnostics import Argument, Diagnostic
from leagues.rules.schema import Rules, Split, Table, TieBreak
from leagues.text import format_count
from predictor.competitions.knockout import KnockoutStage
from predictor.competitions.round_robin import count_games
from predictor.competitions.season_state import SeasonState
from predictor.competitions.ties import is_series_assumed_level

_MIN_TRAINING_MATCHES = 15
_DEDUCTION_REMEDY = ("If the league deducted points, give them with ", Argument("deductions"), ".")
_TIE_BREAK_LABELS: dict[TieBreak, str] = {
    "mutual": "head-to-head record",
    "mutual_difference": "head-to-head {unit} difference",
    "mutual_scored": "head-to-head {unit}s",
    "mutual_away_goals": "head-to-head away {unit}s",
    "sweep": "a head-to-head sweep",
    "mutual_again": "the same among those still level",
    "difference": "{unit} difference",
    "scored": "{unit}s scored",
    "away_scored": "away {unit}s",
    "wins": "wins",
    "away_wins": "away wins",
    "regulation_wins": "wins in regulation time",
    "outright_wins": "wins without a shoot-out",
    "division": "record in the division",
    "conference": "record in the conference",
    "common": "record against common opponents",
    "four_common": "record in four or more games against common opponents",
    "victory_strength": "strength of victory",
    "schedule_strength": "strength of schedule",
    "unrounded": "points before rounding",
    "previous_place": "place before the split",
    "division_winner": "having won a division",
    "division_winner_of_three": "having won a division (if three or more are level)",
    "lot": "lot",
}
_CARRYOVER_LABELS = {
    "carried": "kept",
    "halved_down": "halved and rounded down",
    "halved_up": "halved and rounded up",
}


def describe_training_data(state: SeasonState, training_matches: pd.DataFrame) -> list[str]:
    """Return a warning if the teams of a cup have few `training_matches`."""
    if state.rules.table and not state.rules.cup:
        return []
    median_count = int(count_games(training_matches).reindex(state.teams, fill_value=0).median())
    note = (
        f"The sources hold only {format_count(median_count, 'earlier match')} of the median team, so the"
        " differences in strength are underestimated. Add the teams' other results."
    )
    return [note] if median_count < _MIN_TRAINING_MATCHES else []


def describe_knockout(state: SeasonState, knockout: KnockoutStage) -> list[str]:
    """Return notes on the knockout matches that were ignored, contradict the table, or lack a result."""
    notes = []
    has_deciders = state.rules.table and state.rules.table.deciders
    ignored_count = sum(len(tie.games) for tie in knockout.unassigned_ties if not has_deciders)
    ignored_count += int((state.encode_sides(state.playoffs) < 0).any(axis=1).sum())
    if ignored_count:
        subject = format_count(
            ignored_count, "match beyond the schedule is", "matches beyond the schedule are"
        )
        notes.append(f"{subject} assumed to belong to other play-offs, and ignored.")
    if names := ", ".join(state.get_names(knockout.unexpected_teams)):
        note = f"The listed ties of {names} are used, though the earlier results do not qualify them."
        notes.append(Diagnostic(note, remedy=_DEDUCTION_REMEDY))
    undecided = knockout.undecided_ties
    if overdue_count := sum(tie.date < state.day and "score" not in tie.games[0].scores for tie in undecided):
        subject = format_count(
            overdue_count, "tie that should have begun has", "ties that should have begun have"
        )
        notes.append(f"{subject} no result, and will be simulated too.")
    if pairs := [" v ".join(state.get_names(tie.teams)) for tie in undecided if tie.has_unknown_ending]:
        notes.append(
            f"A game of {', '.join(pairs)} was level, and its extra time or shoot-out is simulated"
            " for lack of a result. A file can give it in `home_shootout` and `away_shootout`."
        )
    for name, round_ties in knockout.ties.items():
        notes += [
            f"The sources lack a shoot-out of {' v '.join(state.get_names(tie.teams))}."
            " They list the last game, so the series is assumed to be level."
            for tie in round_ties
            if is_series_assumed_level(knockout.rounds[name], tie.games)
        ]
    if knockout.rounds and not any(knockout.ties.values()) and state.games["is_played"].all():
        notes.append("The sources hold no knockout match by then, so all of them are simulated.")
    return notes


def describe_caveats(state: SeasonState, knockout: KnockoutStage) -> list[str]:
    """Return the rules' note and the guesses that were made, worded for the readers of a published site."""
    caveats = [state.rules.note] if state.rules.note else []
    for column, subject in (("is_home_guessed", "home team is"), ("is_opponent_guessed", "opponents are")):
        if guess_count := int(state.remaining_games.filter([column]).eq(True).to_numpy().sum()):
            caveats.append(
                f"The {subject} a guess in {format_count(guess_count, 'match')} that our sources do not list."
            )
    if unknown_count := sum(tie.has_unknown_ending for tie in knockout.undecided_ties):
        caveats.append(
            f"Our sources do not say who won a level game in {format_count(unknown_count, 'tie')},"
            " so its ending is simulated. A team that has lost may still have a nonzero probability."
        )
    return caveats


def describe_rules(state: SeasonState, *, has_deductions: bool) -> list[str]:
    """Return the rules of `state` as sentences. `has_deductions` says whether the user deducted points."""
    rules = state.rules
    notes = [rules.note] if rules.note else []
    if rules.unchecked:
        notes.append(f"Not checked against a source: {rules.unchecked}.")
    if not (table := rules.table):
        return notes
    unit = state.sport.margin_unit.removesuffix("s")
    notes.append(
        f"A win earns {table.points[0]:g}."
        f" Ties in the table are broken by {_format_tie_breaks(table.tie_breaks, unit)}."
    )
    if table.conference_tie_breaks:
        notes.append(
            f"For seeds, they are broken by {_format_tie_breaks(table.conference_tie_breaks, unit)}."
        )
    if rules.split:
        notes.append(_describe_split(rules.split, unit))
    if not rules.has_final:
        notes.append(_describe_zones(rules, table))
    if not rules.has_final and not has_deductions:
        notes.append(Diagnostic("No points are deducted.", remedy=_DEDUCTION_REMEDY))
    return notes


def _format_tie_breaks(tie_breaks: Sequence[TieBreak], unit: str) -> str:
    if tie_breaks.count("mutual_again") > 1:
        steps = [name for name in tie_breaks if name != "mutual_again"]
        return f"{_format_tie_breaks(steps, unit)}. The list restarts whenever it separates some of the teams"
    return ", ".join([*(_TIE_BREAK_LABELS[name].format(unit=unit) for name in tie_breaks), "and then by lot"])


def _describe_split(split: Split, unit: str) -> str:
    carryovers = split.points or ["carried"] * len(split.sections)
    sections = [
        f"places {last - size + 1} to {last} (points {_CARRYOVER_LABELS[carryover]})"
        for size, last, carryover in zip(split.sections, accumulate(split.sections), carryovers, strict=True)
    ]
    note = f"The table splits into {', '.join(sections[:-1])} and {sections[-1]}. No team leaves its section."
    if split.tie_breaks:
        note += f" There, ties are broken by {_format_tie_breaks(split.tie_breaks, unit)}."
    return note


def _describe_zones(rules: Rules, table: Table) -> Diagnostic:
    """Return the definitions of `p_top`, `p_relegation` and `p_title`."""
    note = f"Top is the first {format_count(table.top, 'place')}"
    if table.relegated:
        note += f", and relegation the last {table.relegated}, not counting any play-off"
    elif table.relegated == 0:
        note += ", and no team is relegated directly"
    if rules.knockout and not table.groups:
        note += ". The title is first place in the table"
    remedy = ("If teams are relegated, give their number with ", Argument("relegated"), ".")
    return Diagnostic(f"{note}.", remedy=remedy if table.relegated is None else ())
