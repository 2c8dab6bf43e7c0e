"""Schedules that the rules do not determine: a fixed number of games per team, as in the NFL or MLS."""

from collections import Counter

import pandas as pd

from leagues.errors import UserError
from leagues.rules.schema import Abandoned, Table
from leagues.schema.columns import SIDES
from leagues.text import format_count
from predictor.competitions import round_robin
from predictor.competitions.alignment import build_alignment, find_named_team
from predictor.competitions.round_robin import RoundRobin, count_games
from predictor.competitions.season_state import SeasonState


def build_fixed_schedule(state: SeasonState, table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the listed games of `state` and the imputed fixtures, and set its alignment.

    Raises:
        UserError: The sources lack games that `table.meetings` cannot impute, or they list too many.
    """
    games = state.games
    for game in state.rules.abandoned:
        if game.season == state.season:
            games = _restore_abandoned_game(state, games, game)
    for game in games[round_robin.is_called_off(games)].itertuples():
        if count_games(games)[[game.home, game.away]].min() > table.games:  # It is relisted on a new date.
            games = games.drop(game.Index)
    teams = list(count_games(games).index)
    can_impute = table.meetings and len(teams) == table.teams and 2 * len(games) < table.games * len(teams)
    if not can_impute:
        _check_schedule_complete(games, table, state.title)
    state.alignment = build_alignment(state, table, games, teams)
    if not can_impute:
        return games, pd.DataFrame()
    round_robin.check_game_limit(table.games * len(teams) // 2 - len(games), state.title)
    plan = RoundRobin(state.title, state.alignment["conference"].to_dict(), table.meetings)
    imputed = impute_conference_schedule(games, plan, table.games, state.day)
    state.notes.append(
        f"{format_count(len(imputed), 'fixture is', 'fixtures are')} not listed. The schedule is imputed,"
        f" so that each pair of a conference meets {format_count(table.meetings, 'time')}."
    )
    if guess_count := int(imputed["is_opponent_guessed"].sum()):
        state.notes.append(
            f"Between the conferences, the opponents are a guess in {guess_count} of them."
            " Add the fixtures to correct that."
        )
    return games, imputed


def _restore_abandoned_game(state: SeasonState, games: pd.DataFrame, game: Abandoned) -> pd.DataFrame:
    """Return `games` with a `game` that the sources have dropped, in its status as of `state.day`."""
    teams = list(count_games(games).index)
    home, away = (find_named_team(name, teams, state.sport) for name in (game.home, game.away))
    if not (home and away) or ((games["home"] == home) & (games["away"] == away)).any():
        return games
    row = games[["sport", "league", "season", "playoff"]].head(1)
    row = row.assign(date=pd.Timestamp(game.date), home=home, away=away, neutral=False, is_played=False)
    row["status"] = "cancelled" if state.day > pd.Timestamp(game.cancelled) else "scheduled"
    return pd.concat([games, row], ignore_index=True)


def _check_schedule_complete(games: pd.DataFrame, table: Table, title: str) -> None:
    counts = count_games(games)
    if counts.min() < table.games:
        raise UserError(
            f"The rest of {title} is not known: these sources list {counts.min()} of the {table.games}"
            f" games of {counts.idxmin()}. Add its full schedule."
        )
    if counts.max() > counts.min():
        raise UserError(
            f"{counts.idxmax()} has {format_count(counts.max(), 'game')} in {title}, and others"
            f" {counts.min()}. Mark the playoffs in a `playoff` column, and remove pre-season games."
        )
    if table.teams not in (0, len(counts)):
        raise UserError(
            f"These sources name {len(counts)} of the {table.teams} teams of {title}. Add the rest."
        )


def impute_conference_schedule(
    listed: pd.DataFrame, plan: RoundRobin, games_per_team: int, day: pd.Timestamp
) -> pd.DataFrame:
    """Return the fixtures, dated from `day`, that complete the `listed` games.

    Each conference is a group of the round robin `plan`. A team's other games, up to `games_per_team`, are
    against other conferences. Those opponents are chosen greedily, and `is_opponent_guessed` marks them.
    """
    within = round_robin.impute_fixtures(listed, plan, day)[list(SIDES)]
    known = pd.concat([listed[list(SIDES)], within])
    meeting_counts = Counter(round_robin.get_unordered_pairs(known))
    missing_counts = Counter(dict.fromkeys(plan.teams, games_per_team))
    missing_counts.subtract([*known["home"], *known["away"]])
    home_surplus = Counter(known["home"])
    home_surplus.subtract(known["away"])
    pairs = within.to_numpy().tolist()
    while any(missing_counts.values()):
        team = missing_counts.most_common(1)[0][0]
        # Prefer the fewest earlier meetings, then the best home/away balance, then the most missing games.
        costs = {
            other: (
                meeting_counts[frozenset((team, other))],
                abs(home_surplus[team] + home_surplus[other]),
                -missing_counts[other],
            )
            for other in plan.teams
            if missing_counts[other] > 0 and plan.groups[other] != plan.groups[team]
        }
        if not costs or min(missing_counts.values()) < 0:
            raise UserError(
                f"These matches do not fit {plan.title}, where each team has {games_per_team} games and"
                f" meets its conference {format_count(plan.meetings, 'time')}."
                " Correct them, or add its full schedule."
            )
        home, away = sorted((team, min(costs, key=costs.__getitem__)), key=home_surplus.__getitem__)
        pairs.append((home, away))
        meeting_counts[frozenset((home, away))] += 1
        missing_counts.subtract((home, away))
        home_surplus.update({home: 1, away: -1})
    fixtures = round_robin.assign_weekly_dates(pd.DataFrame(pairs, columns=list(SIDES)), len(plan.teams), day)
    return fixtures.assign(is_opponent_guessed=fixtures.index >= len(within))
