"""Record linkage between a ledger's matches and a later match table, and the start time of a match."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from zoneinfo import ZoneInfo

import pandas as pd

from leagues import find_league
from leagues.matching.fixtures import UNMATCHED, match_fixtures
from leagues.schema.metadata import get_metadata
from leagues.schema.prices import RESULT_ODDS
from leagues.teams import build_alias_map, get_team_key
from leagues.timezones import MAX_UTC_OFFSET, can_fall_on_day, get_timezone
from predictor.ledger.rows import Row, to_records

_SCHEDULE_COLUMNS = [
    *("date", "time", "start_utc", "league", "season", "home", "away", "match_id", "neutral", "playoff"),
    *("status", "home_score", "away_score", "decided_in", "result_only", *RESULT_ODDS.columns, "priced_at"),
]
_MAX_MEETINGS = 100
"""Of one pair in a season. Among more, only its id, date or start time identifies a match."""
_TOO_MANY_MARKER = "many"
"""Starts the stored `other_dates` of a pair with more meetings than that."""
_MAX_DATE_ERROR = dt.timedelta(days=3)


def to_match_records(table: pd.DataFrame) -> list[Row]:
    """Return the rows of a match `table` as `to_records` does, with ISO dates and every schedule column."""
    table = table.assign(**table.reindex(columns=_SCHEDULE_COLUMNS))
    return to_records(table.assign(date=table["date"].dt.strftime("%Y-%m-%d")))


def get_start_time(row: Row) -> str:
    """Return the start of the match in `row` as an ISO timestamp in UTC.

    An unknown part is taken at its earliest: midnight, and the time zone that is furthest ahead.
    """
    local_start = dt.datetime.fromisoformat(f"{row['date']}T{row['time'] or '00:00'}")
    timezone = get_timezone(row["league"])
    start = local_start.replace(
        tzinfo=ZoneInfo(timezone) if timezone else dt.timezone(dt.timedelta(seconds=MAX_UTC_OFFSET))
    )
    if row["start_utc"]:
        stated_start = pd.to_datetime(row["start_utc"], utc=True).to_pydatetime()
        if abs((stated_start.date() - local_start.date()).days) <= 1:  # Otherwise the date was edited since.
            start = stated_start
    return start.astimezone(dt.UTC).isoformat(timespec="seconds")


def _get_adjacent_days(day: str) -> list[str]:
    return [str(dt.date.fromisoformat(day) + dt.timedelta(days=offset)) for offset in (-1, 1)]


class Schedule:
    """A match table, indexed by unordered pair of teams.

    Below, a `row` is one of the table's or a fixture, and a `match` is a ledger's, from `read_matches`. The
    game index (the ledger's `nth`) counts a pair's earlier games on the same day.

    Attributes:
        table: The match table. Each of its rows has its position in the key `position`.
        sport: The name of its sport.
        names: The table's name for each team key.
    """

    def __init__(self, matches: pd.DataFrame) -> None:
        self.table = matches
        self.sport = matches["sport"].iat[0]
        names = {*matches["home"].unique(), *matches["away"].unique()}
        self.names = {get_team_key(name, self.sport): name for name in names}
        self._aliases = build_alias_map(get_metadata(matches).aliases, self.sport)
        self._rows = to_match_records(matches.filter(_SCHEDULE_COLUMNS).assign(position=range(len(matches))))
        self._index: dict[tuple[object, ...], list[Row]] = defaultdict(list)
        for row in self._rows:
            pair = self.get_pair(row)
            self._index[pair].append(row)
            for column in ("date", "season", "match_id", "start_utc"):
                if row[column] is not None:
                    self._index[*pair, column, row[column]].append(row)

    def get_key(self, name: str) -> str:
        """Return the team key of `name`. An alias applies only to a team that the table lacks."""
        key = get_team_key(name, self.sport)
        return key if key in self.names else self._aliases.get(key, key)

    def get_name(self, name: str) -> str:
        """Return `name` as the table spells it, if the table has that team."""
        return self.names.get(self.get_key(name), name)

    def get_pair(self, row: Row) -> tuple[str, ...]:
        """Return the sorted keys of the two teams of `row`."""
        return tuple(sorted(self.get_key(row[side]) for side in ("home", "away")))

    def get_meetings(self, row: Row, **criterion: object) -> list[Row]:
        """Return the rows of the pair in `row`: all, or by one of date, season, match_id and start_utc."""
        return self._index.get((*self.get_pair(row), *criterion, *criterion.values()), [])

    def is_swapped(self, row: Row, other: Row) -> bool:
        """Return whether two rows of one pair have different home teams."""
        return self.get_key(row["home"]) != self.get_key(other["home"])

    def get_game_index(self, row: Row) -> int:
        """Return the game index of one of the table's rows."""
        return [game["position"] for game in self.get_meetings(row, date=row["date"])].index(row["position"])

    def assign_game_indices(self, fixtures: Sequence[Row]) -> list[int]:
        """Return the game index of each of `fixtures`, which may be some of a day's games, in any order."""
        used_by_day: dict[tuple[str, ...], set[int]] = defaultdict(set)
        game_indices = []
        for row in fixtures:
            used = used_by_day[*self.get_pair(row), row["date"]]
            games = self.get_meetings(row, date=row["date"])
            game_index = len(used)
            if len(used) < len(games) <= _MAX_MEETINGS:
                mismatches = [(game["time"] != row["time"], self.is_swapped(row, game)) for game in games]
                game_index = min(sorted(set(range(len(games))) - used), key=mismatches.__getitem__)
            used.add(game_index)
            game_indices.append(game_index)
        return game_indices

    def format_other_dates(self, row: Row) -> str:
        """Return the dates of the pair's other meetings that season, as the ledger's `other_dates`."""
        meetings = self.get_meetings(row, season=row["season"])
        if len(meetings) > _MAX_MEETINGS:
            adjacent_days = [
                day for day in _get_adjacent_days(row["date"]) if self.get_meetings(row, date=day)
            ]
            return " ".join([_TOO_MANY_MARKER, *adjacent_days])
        return " ".join(game["date"] for game in meetings if game["date"] != row["date"])

    def find_by_id_or_date(self, match: Row) -> Iterator[Row]:
        """Yield the rows with the `match_id` of `match`, or else those of its date from its game index on."""
        if rows := self.get_meetings(match, match_id=match["match_id"]):
            return iter(rows)
        games = self.get_meetings(match, date=match["date"])
        return (games[index] for index in range(match["nth"], len(games)))

    def link_matches(self, matches: Sequence[Row]) -> list[tuple[Row, Row]]:
        """Return (match, row) for each of a ledger's `matches` that the table has, in their order."""

        def find_positions(find_rows: Callable[[Row], Iterable[Row]], index: int) -> Iterator[int]:
            return (row["position"] for row in find_rows(matches[index]) if row["status"] != "postponed")

        searches = (self._find_unmoved, self._find_on_adjacent_day, self._find_rescheduled)
        date_order = sorted(range(len(matches)), key=lambda i: (matches[i]["date"], matches[i]["nth"]))
        positions = match_fixtures(
            pd.DataFrame(index=date_order), self.table, [partial(find_positions, find) for find in searches]
        )
        links = []
        for match, position in zip(matches, positions.sort_index(), strict=True):
            # The fallback accepts a postponed row, and one that another match has claimed.
            row = (
                next(self.find_by_id_or_date(match), None) if position == UNMATCHED else self._rows[position]
            )
            if row is not None:
                links.append((match, row))
        return links

    def _find_unmoved(self, match: Row) -> Iterable[Row]:
        if same_id := self.get_meetings(match, match_id=match["match_id"]):
            return same_id
        same_start = self.get_meetings(
            match, start_utc=match["starts_at"].replace("T", " ").replace("+00:00", "Z")
        )
        if 0 < len(same_start) <= _MAX_MEETINGS and get_start_time(same_start[0]) == match["starts_at"]:
            return same_start
        games = self.get_meetings(match, date=match["date"])
        if match["nth"] < len(games):
            return self.find_by_id_or_date(match)
        # The second game of a day is no longer second once it has been rescheduled.
        return games[:_MAX_MEETINGS] if match["former_dates"] else []

    def _find_on_adjacent_day(self, match: Row) -> Iterator[Row]:
        """Yield candidates for a fixture that was dated in UTC, and so may have another local date."""
        if match["start_utc"] and not match["listed"]:
            unix_time = pd.Timestamp(match["starts_at"]).timestamp()
            for day in _get_adjacent_days(match["date"]):
                if day not in match["other_dates"].split() and can_fall_on_day(unix_time, day):
                    yield from self.get_meetings(match, date=day)[:_MAX_MEETINGS]

    def _find_rescheduled(self, match: Row) -> list[Row]:
        """Return the meetings on new dates that may be `match`, the most probable first."""
        league = find_league(match["league"])
        # A source that never listed the match cannot show that a later meeting is the same one.
        if not match["listed"] and not (league and league.round_robin):
            return []
        meetings = self.get_meetings(match, season=match["season"])
        if len(meetings) > _MAX_MEETINGS or match["other_dates"].startswith(_TOO_MANY_MARKER):
            return []
        # A meeting played before the ledger last saw this fixture is a different match.
        earliest_date = min(
            match["seen_at"][:10], str(dt.date.fromisoformat(match["date"]) - _MAX_DATE_ERROR)
        )
        meetings = [row for row in meetings if row["status"] != "postponed"]
        known_dates = {match["date"], *match["other_dates"].split()}
        new_rows = [
            row for row in meetings if row["date"] not in known_dates and row["league"] == match["league"]
        ]
        candidates = [
            row for row in new_rows if not self.is_swapped(row, match) and row["date"] >= earliest_date
        ]
        if len(candidates) < 2:
            return candidates
        listed_dates = {row["date"] for row in meetings}
        vacated_dates = [day for day in match["other_dates"].split() if day not in listed_dates]
        # If meetings were added as well as moved, the assignment is ambiguous.
        if len(new_rows) > len(vacated_dates) + match["same_day_count"]:
            return []
        # Meetings that were all rescheduled are assumed to have kept their order.
        rank = sum(day < match["date"] for day in vacated_dates) + match["nth"]
        return [row for row in new_rows[rank:] + new_rows[:rank] if row in candidates]
