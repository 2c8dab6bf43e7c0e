"""Round-robin schedules: inferring the teams and the meetings per pair, and imputing unlisted fixtures."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import UserError
from leagues.rules.limits import MAX_GAMES
from leagues.rules.schema import Table
from leagues.schema.visibility import CALLED_OFF
from leagues.text import format_count
from predictor.competitions.season_state import SeasonState

_MIN_ROUNDS_TO_INFER_TEAMS = 3
_MAX_GAMES_IN_HAND = 10
_MAX_OUTSIDER_GAMES = 4
"""A team with no more games is from a lower division, and appears only for a play-off."""
MAX_PLAY_OFF_GAMES = 12
"""The most unmarked promotion or relegation play-off games that are accepted after a round robin."""


class RoundRobin(NamedTuple):
    """A schedule in which each pair of teams of a group meets `meetings` times."""

    title: str
    groups: Mapping[str, str]
    """Each team's group."""
    meetings: int
    max_extra_games: int = 0
    """The most matches beyond the round robin that are accepted as those of later stages."""

    @property
    def teams(self) -> list[str]:
        return list(self.groups)


def count_games(games: pd.DataFrame) -> pd.Series:
    """Return each team's number of `games`, sorted by team."""
    return pd.Series([*games["home"], *games["away"]]).value_counts().sort_index()


def get_unordered_pairs(games: pd.DataFrame) -> pd.Series:
    """Return the two teams of each of `games` as a frozenset."""
    return pd.Series(map(frozenset, zip(games["home"], games["away"], strict=True)), games.index, object)


def count_earlier_meetings(games: pd.DataFrame) -> pd.Series:
    """Return, for each of `games`, the number of earlier rows with the same two teams."""
    return games.groupby(get_unordered_pairs(games), sort=False).cumcount()


def is_called_off(games: pd.DataFrame) -> pd.Series:
    """Return whether each of `games` is postponed or cancelled."""
    return games["status"].isin(CALLED_OFF)


def infer_round_robin(
    state: SeasonState, history: pd.DataFrame, table: Table, meetings: int | None
) -> RoundRobin:
    """Return the single-group round robin of `state.games`.

    The meetings per pair are the user's `meetings`, or else `table.meetings`, or else inferred from the
    league's `history`, with a note on `state`.

    Raises:
        UserError: The teams or the number of meetings cannot be determined.
    """
    title = f"{state.league} {state.season}"
    previous = history[(history["season"] == state.season - 1) & ~history["playoff"]]
    meeting_count = meetings or table.meetings
    if not meeting_count:
        meeting_count = _infer_meetings(title, state.games, previous, history["season"].max() > state.season)
        note = f"Each pair is assumed to meet {format_count(meeting_count, 'time')}, as in these sources."
        state.notes.append(Diagnostic(note, remedy=(Argument("meetings"), " changes it.")))
    counts = count_games(state.games)
    if table.teams and len(counts) > table.teams and counts.median() >= table.teams:
        counts = counts[counts > _MAX_OUTSIDER_GAMES]
    expected_count = table.teams or len(count_games(previous))
    if len(counts) != expected_count and not _count_complete_meetings(state.games):
        if counts.median() < _MIN_ROUNDS_TO_INFER_TEAMS:
            raise UserError(
                f"It is too early to know the teams of {title}: these sources name {len(counts)}."
                " Add its fixture list, or wait until each has played three times."
            )
        if table.teams and meetings is None:
            remedy = (
                "Add the missing fixtures, or merge two names of a team with ",
                Argument("aliases"),
                ". If the league has changed, confirm it with ",
                Argument("meetings", meeting_count),
                ".",
            )
            cause = f"These sources name {len(counts)} teams in {title}, which should have {expected_count}."
            raise UserError(Diagnostic(cause, remedy=remedy))
    return RoundRobin(
        title, dict.fromkeys(counts.index, ""), meeting_count, MAX_PLAY_OFF_GAMES if table.teams else 0
    )


def _count_complete_meetings(games: pd.DataFrame) -> int:
    """Return the meetings per pair if equal and even, or else 0. An odd count may be half a season."""
    games = games[~games["playoff"]]
    is_relisted = (games["status"] == "postponed") & games.duplicated(["home", "away"], keep="last")
    counts = get_unordered_pairs(games[~is_relisted]).value_counts()
    team_count = len(count_games(games))
    is_complete = len(counts) == team_count * (team_count - 1) // 2 and counts.nunique() == 1
    return int(counts.iat[0]) if is_complete and counts.iat[0] % 2 == 0 else 0


def _infer_meetings(title: str, games: pd.DataFrame, previous: pd.DataFrame, has_later_season: bool) -> int:
    """Infer the meetings per pair from a season's `games` and from the `previous` season's."""
    listed_count = _count_complete_meetings(games)
    # Results alone never show that a season is over: a longer one passes through the same state.
    if listed_count and has_later_season:
        return listed_count
    if previous_count := _count_complete_meetings(previous):
        return max(previous_count, listed_count)
    if listed_count and not games["is_played"].all() and len(previous) <= len(games):
        return listed_count
    remedy = (
        "If it is one table in which all pairs meet equally often, give that number, as in ",
        Argument("meetings", 2),
        ". Otherwise give its stages with ",
        Argument("rules"),
        ", with table.meetings or table.games.",
    )
    raise UserError(Diagnostic(f"The remaining schedule of {title} is not known.", remedy=remedy))


def partition_games(
    games: pd.DataFrame, plan: RoundRobin, as_of: pd.Timestamp | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `games` of the round robin, with a rescheduled match only once, and those that follow it.

    `as_of` is given for data that were saved after that day. If the round robin was still running,
    its results had yet to determine the later matches that follow it, so these are left out.

    Raises:
        UserError: A match fits neither part, or a team has implausibly few results.
    """
    called_off_last = games.loc[is_called_off(games).sort_values(kind="stable").index]
    is_surplus = count_earlier_meetings(called_off_last).reindex(games.index) >= plan.meetings
    home_group, away_group = (games[side].astype(object).map(plan.groups) for side in ("home", "away"))
    is_extra = is_surplus | home_group.isna() | (home_group != away_group)
    scheduled = games[~is_extra]
    extra = games[is_extra & ~is_called_off(games)]
    if as_of is not None and (scheduled["date"] >= as_of).any():
        extra = extra[extra["date"] <= as_of]
    groups = pd.Series(plan.groups)
    expected_counts = plan.meetings * (groups.map(groups.value_counts()) - 1)
    unfinished_teams = groups.index[
        count_games(scheduled).reindex(plan.teams, fill_value=0) != expected_counts
    ]
    for match in extra.itertuples():
        if (
            match.home in unfinished_teams
            or match.away in unfinished_teams
            or len(extra) > plan.max_extra_games
        ):
            raise UserError(
                Diagnostic(
                    f"{match.home} v {match.away} on {match.date:%Y-%m-%d} does not fit {plan.title}, where"
                    f" each pair meets {format_count(plan.meetings, 'time')}.",
                    remedy=("Correct it, mark it in a `playoff` column, or set ", Argument("meetings"), "."),
                )
            )
    played_counts = count_games(scheduled[scheduled["is_played"]]).reindex(plan.teams, fill_value=0)
    if played_counts.max() - played_counts.min() > _MAX_GAMES_IN_HAND:
        raise UserError(
            Diagnostic(
                f"{played_counts.idxmin()} has {format_count(played_counts.min(), 'result')} in {plan.title},"
                f" and others {played_counts.max()}.",
                remedy=(
                    "Add the missing results, or merge two names of a team with ",
                    Argument("aliases"),
                    ".",
                ),
            )
        )
    return scheduled, extra


def check_game_limit(game_count: int, title: str) -> None:
    """Raise UserError if `game_count`, the remaining games of the season `title`, exceeds `MAX_GAMES`."""
    if game_count > MAX_GAMES:
        raise UserError(
            Diagnostic(
                f"{title} has at least {game_count:,} games to play, and the limit is {MAX_GAMES:,}.",
                remedy=(
                    "Reduce ",
                    Argument("meetings"),
                    " or the games in the rules, or set a later ",
                    Argument("as_of"),
                    ".",
                ),
            )
        )


def impute_fixtures(
    listed: pd.DataFrame, plan: RoundRobin, day: pd.Timestamp, related: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return the meetings of `plan` that are not `listed`, dated weekly from `day`.

    The team with fewer home games in a pair is at home. The venue of an odd meeting comes from the `related`
    matches, or else it balances the teams' home games and `is_home_guessed` marks it.
    """
    pair_count = sum(size * (size - 1) // 2 for size in Counter(plan.groups.values()).values())
    check_game_limit(plan.meetings * pair_count - len(listed), plan.title)
    home_counts = Counter(zip(listed["home"], listed["away"], strict=True))
    home_surplus = Counter(listed["home"])
    home_surplus.subtract(listed["away"])
    fixtures = []
    odd_pairs = []
    for index, pair in enumerate(combinations(plan.teams, 2)):
        if plan.groups[pair[0]] != plan.groups[pair[1]]:
            continue
        orders = [pair, pair[::-1]] if index % 2 else [pair[::-1], pair]
        for missing_count in range(plan.meetings - home_counts[pair] - home_counts[pair[::-1]], 0, -1):
            if missing_count == 1 and home_counts[pair] == home_counts[pair[::-1]]:
                odd_pairs.append(pair)
                continue
            home, away = min(orders, key=home_counts.__getitem__)
            home_counts[home, away] += 1
            home_surplus.update({home: 1, away: -1})
            fixtures.append((home, away, False))
    known_homes = (
        _find_majority_homes(listed, related, plan.meetings) if odd_pairs and related is not None else {}
    )
    for pair in odd_pairs:
        home = known_homes.get(frozenset(pair)) or min(pair, key=home_surplus.__getitem__)
        away = pair[0] if home == pair[1] else pair[1]
        home_surplus.update({home: 1, away: -1})
        fixtures.append((home, away, frozenset(pair) not in known_homes))
    return assign_weekly_dates(
        pd.DataFrame(fixtures, columns=["home", "away", "is_home_guessed"]), len(plan.teams), day
    )


def _find_majority_homes(
    listed: pd.DataFrame, related: pd.DataFrame, meetings: int
) -> dict[frozenset[str], str]:
    """Return, for each pair whose `meetings` are all known, the team that is at home in most of them."""
    games = pd.concat([listed, related[~is_called_off(related)]])
    homes = games["home"].astype(object).groupby(get_unordered_pairs(games).to_numpy(), sort=False).agg(list)
    return {pair: mode(teams[:meetings]) for pair, teams in homes.items() if len(teams) >= meetings}


def assign_weekly_dates(fixtures: pd.DataFrame, team_count: int, day: pd.Timestamp) -> pd.DataFrame:
    """Return `fixtures` with dates from `day`, so that each team plays about once a week."""
    week_count = max(2 * len(fixtures) // team_count, 1)
    return fixtures.assign(date=day + pd.to_timedelta(np.arange(len(fixtures)) % week_count, "W"))
