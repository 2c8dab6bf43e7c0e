"""What-if analysis: hypothetical results, such as "Arsenal 2-1 Chelsea", that a projection conditions on."""

import re
from collections.abc import Iterable

import pandas as pd

from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import UserError
from leagues.schema.columns import SIDES
from leagues.sports import Draws
from leagues.teams import find_team
from predictor.competitions.season_state import SeasonState

_RESULT_PATTERN = re.compile(r"(.+?)\s+(\d{1,4})\s*[-:\N{EN DASH}]\s*(\d{1,4})\s+(.+)")
_HOME_FIRST_REMEDY = ("Put the home team first in ", Argument("results"), ".")
_AS_OF_REMEDY = ("To replace a result, set ", Argument("as_of"), " to the day of its match.")


def apply_results(state: SeasonState, results: Iterable[str]) -> pd.DataFrame:
    """Record each of `results` on the next such match of `state`, and return those matches.

    Raises:
        UserError: A result is malformed or impossible, or its match is not certain to be played.
    """
    matches = []
    for text in results:
        parsed = _RESULT_PATTERN.fullmatch(text.strip())
        if not parsed:
            remedy = ("Write it like ", Argument("results", "Arsenal 2-1 Chelsea"), ".")
            raise UserError(Diagnostic(f"{text!r} is not a result.", remedy=remedy))
        home, away = (find_team(name, state.teams, state.sport, state.aliases) for name in parsed.group(1, 4))
        scores = {home: float(parsed[2]), away: float(parsed[3])}
        if home == away or max(scores.values()) > state.sport.highest_score:
            raise UserError(f"{text!r} cannot be a result. Correct it.")
        if scores[home] == scores[away] and state.sport.draws is Draws.NEVER:
            raise UserError(f"{text!r} is a draw, but these games have a winner. Give the final score.")
        match = _record_result(state, home, away, scores)
        if scores[home] == scores[away] and state.sport.decides_playoffs and match["playoff"].all():
            raise UserError(f"{text!r} is a draw, but a playoff game has a winner. Give the final score.")
        matches.append(match)
        state.notes.append(f"Hypothetical result: {home} {parsed[2]}-{parsed[3]} {away}.")
    return pd.concat(matches) if matches else pd.DataFrame()


def _record_result(state: SeasonState, home: str, away: str, scores: dict[str, float]) -> pd.DataFrame:
    """Write `scores` to the first unplayed match of the two teams, or add a match. Return its row."""
    _revise_imputed_fixtures(state, home, away)
    for stage in ("games", "split", "playoffs"):
        games: pd.DataFrame = getattr(state, stage).reset_index(drop=True)
        is_reversed = _is_fixture(games, away, home) & (games["neutral"] | state.rules.neutral)
        for row in games.index[~games["is_played"] & (_is_fixture(games, home, away) | is_reversed)][:1]:
            games.loc[row, ["home_score", "away_score"]] = [scores[games.at[row, side]] for side in SIDES]
            games.loc[row, "is_played"] = True
            # In historical data, the row also holds the real overtime and shoot-out.
            games.loc[row, games.filter(regex="^decided_in$|_extra_time$|_shootout$").columns] = None
            setattr(state, stage, games)
            return games.loc[[row]]
    if not state.games["is_played"].all() or not (state.rules.split or state.rules.knockout):
        raise _build_no_fixture_error(state.games, home, away)
    # The stage's simulator checks that the two teams must meet.
    stage = "split" if state.rules.split and not state.rules.has_final else "playoffs"
    match = pd.DataFrame([state.constant_columns]).assign(
        date=state.day,
        home=home,
        away=away,
        home_score=scores[home],
        away_score=scores[away],
        neutral=state.rules.neutral,
        playoff=stage == "playoffs",
        stage="",
        is_played=True,
        is_hypothetical=True,
    )
    setattr(state, stage, pd.concat([getattr(state, stage), match], ignore_index=True))
    return match


def _is_fixture(games: pd.DataFrame, home: str, away: str) -> pd.Series:
    return (games["home"] == home) & (games["away"] == away)


def _revise_imputed_fixtures(state: SeasonState, home: str, away: str) -> None:
    """If `home` v `away` is not a remaining fixture, make it one by changing guessed venues or opponents."""
    games = state.games
    if _is_fixture(state.remaining_games, home, away).any():
        return
    has_home, has_away = (games[list(SIDES)].eq(team).any(axis=1) for team in (home, away))
    is_guessed = ~games["is_played"] & games.filter(["is_home_guessed", "is_opponent_guessed"]).eq(True).any(
        axis=1
    )
    mutual_rows = games.index[is_guessed & has_home & has_away]
    if len(mutual_rows):
        games.loc[mutual_rows[0], list(SIDES)] = [home, away]
    elif "is_opponent_guessed" in games and state.alignment["conference"][[home, away]].nunique() > 1:
        rows = [*games.index[is_guessed & has_home][:1], *games.index[is_guessed & has_away][:1]]
        opponents = [
            team for team in games.loc[rows, list(SIDES)].to_numpy().ravel() if team not in (home, away)
        ]
        if len(rows) == 2:  # Their two guessed opponents meet each other instead.
            games.loc[rows, list(SIDES)] = [[home, away], opponents[::-1]]


def _build_no_fixture_error(games: pd.DataFrame, home: str, away: str) -> UserError:
    played = games[games["is_played"] & _is_fixture(games, home, away)]
    if played.empty or (~games["is_played"] & _is_fixture(games, away, home)).any():
        return build_unknown_match_error(home, away)
    cause = (
        f"{home} v {away} already has a result ({played['date'].max():%Y-%m-%d}), and no other such match is"
        " certain to be played."
    )
    return UserError(Diagnostic(cause, remedy=_AS_OF_REMEDY))


def build_unknown_match_error(home: str, away: str) -> UserError:
    """Return the error for a hypothetical result of a match that may not take place."""
    return UserError(Diagnostic(f"{home} v {away} is not certain to be played.", remedy=_HOME_FIRST_REMEDY))


def build_finished_tie_error(home: str, away: str) -> UserError:
    """Return the error for a hypothetical result in a knockout tie that is over."""
    remedy = (*_HOME_FIRST_REMEDY, " ", *_AS_OF_REMEDY)
    return UserError(Diagnostic(f"The tie of {home} and {away} has no further game.", remedy=remedy))


def build_wrong_venue_error(home: str, away: str) -> UserError:
    """Return the error for a hypothetical result of a knockout game in which `away` is the home team."""
    return UserError(
        Diagnostic(f"{away} is at home in the next game against {home}.", remedy=_HOME_FIRST_REMEDY)
    )
