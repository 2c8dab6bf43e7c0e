"""Record linkage between placed bets and their matches."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leagues.errors import UserError, format_suggestion
from leagues.matching.fixtures import UNMATCHED, KeyRule, match_fixtures
from leagues.sports import SPORTS, get_sport
from leagues.teams import get_team_key, is_listed
from predictor.ledger.linking import Schedule, get_start_time
from predictor.ledger.recording import add_match
from predictor.ledger.rows import FINAL_STATUSES, Row, insert_row, read_matches

_RECENT_DAYS = 14
"""An undated bet is not assumed to be on a match that was settled longer ago."""
_MAX_LEAD_DAYS = 7
"""How long a match may follow its bet's date, since many people write the day on which they bet."""
_LOOKUP_FIELDS = ["home", "away", "date", "placed_on", "entered_at"]
"""The fields of a bet that determine its match."""
_get_lookup_key = itemgetter(*_LOOKUP_FIELDS)


class MatchFinder:
    """A lookup of the matches of `bets` among the ledger's matches, and those of any `schedule`."""

    def __init__(
        self, db: sqlite3.Connection, bets: Sequence[Row], schedule: Schedule | None, now: str
    ) -> None:
        self._db = db
        self._schedule = schedule
        self._now = now
        matches = read_matches(db, schedule.sport if schedule else None)
        self._sports = {schedule.sport} if schedule else {match["sport"] for match in matches}
        self._names = dict(schedule.names) if schedule else {}
        for match in matches:
            for side in ("home", "away"):
                self._names.setdefault(self._get_key(match[side], match["sport"]), match[side])
        self._added_by_position: dict[int, Row] = {}
        self._ambiguous_dates: dict[int, Sequence[str]] = {}
        self._labels = {key: label for label, key in enumerate(dict.fromkeys(map(_get_lookup_key, bets)))}
        lookups = pd.DataFrame(list(self._labels), columns=_LOOKUP_FIELDS, dtype=object)
        self._meetings = self._list_meetings(lookups, matches)
        self._meeting_indices = self._match_bets(lookups)

    def _get_key(self, name: str, sport: str) -> str:
        return self._schedule.get_key(name) if self._schedule else get_team_key(name, sport)

    def _get_pair(self, row: Row, sport: str) -> frozenset[str]:
        return frozenset(self._get_key(row[side], sport) for side in ("home", "away"))

    def _list_meetings(self, bets: pd.DataFrame, matches: list[Row]) -> list[tuple[Row, Row]]:
        """Return (teams, meeting) for each distinct home and away team of `bets`, in date order."""
        matches_by_pair = defaultdict(list)
        for match in matches:
            matches_by_pair[match["sport"], self._get_pair(match, match["sport"])].append(match)
        schedule = self._schedule
        recorded_positions = (
            {row["position"] for _, row in schedule.link_matches(matches)} if schedule else ()
        )
        meetings = []
        for teams in bets[["home", "away"]].drop_duplicates().to_dict("records"):
            for sport in self._sports:
                meetings += [(teams, match) for match in matches_by_pair[sport, self._get_pair(teams, sport)]]
            if schedule:
                meetings += [
                    (teams, row | {"sport": schedule.sport})
                    for row in schedule.get_meetings(teams)
                    if row["position"] not in recorded_positions and row["status"] != "postponed"
                ]
        return sorted(meetings, key=lambda meeting: meeting[1]["date"])

    def _match_bets(self, bets: pd.DataFrame) -> list[int]:
        """Return the index in `_meetings` of each bet's match, or `UNMATCHED`."""
        meetings = pd.DataFrame(
            [
                (x["home"], x["away"], row["date"], row["status"], self.is_swapped(x, row))
                for x, row in self._meetings
            ],
            columns=["home", "away", "match_date", "status", "swapped"],
            dtype=object,
        )
        rules = [
            # A pair may have met thousands of times, so the exact date is tried first.
            KeyRule(["home", "away", "date"], select=partial(self._select_best, lambda _: 0)),
            KeyRule(["home", "away"], select=partial(self._select_best, self._rank_other_dates)),
        ]
        return match_fixtures(bets, meetings.assign(date=meetings["match_date"]), rules).tolist()

    def _select_best(
        self, rank: Callable[[pd.DataFrame], ArrayLike], candidates: pd.DataFrame
    ) -> pd.DataFrame:
        """Keep each bet's `candidates` of the lowest `rank`, unswapped ones first, and record any tie."""
        if candidates.empty:
            return candidates
        ranks = rank(candidates) + 0.5 * candidates["swapped"].astype(float)
        best = candidates[ranks == ranks.groupby(candidates["label"]).transform("min")]
        tied = best[best.duplicated("label", keep=False)]
        self._ambiguous_dates |= tied.groupby("label")["match_date"].unique().to_dict()
        return best

    def _rank_other_dates(self, candidates: pd.DataFrame) -> ArrayLike:
        """Return the index of the first criterion that each (bet, meeting) of `candidates` meets, or NaN."""
        # When past weeks are replayed, the current day is the latest as-of day.
        latest_as_of = self._db.execute("SELECT max(as_of) FROM forecasts").fetchone()[0]
        entry_dates = (
            candidates["entered_at"].str[:10].clip(upper=min(self._now[:10], latest_as_of or self._now))
        )
        bet_dates = candidates["date"].fillna(candidates["placed_on"]).fillna(entry_dates)
        lead_days = (pd.to_datetime(candidates["match_date"]) - pd.to_datetime(bet_dates)).dt.days
        is_dated = candidates["date"].notna()
        meetings = [self._meetings[index][1] for index in candidates["label_b"]]
        is_rescheduled = [
            x in (row.get("former_dates") or "") for x, row in zip(bet_dates, meetings, strict=True)
        ]
        is_near = list(map(_is_near, bet_dates, meetings, lead_days))

        is_undated = ~is_dated & (candidates["status"] != "cancelled")
        upcoming_lead_days = lead_days.where(is_undated & (lead_days >= 0))
        next_lead_days = upcoming_lead_days.groupby(candidates["label"]).transform("min")
        is_next = upcoming_lead_days <= next_lead_days + _MAX_LEAD_DAYS
        may_be_past = is_undated & candidates["placed_on"].isna()
        criteria = [
            is_dated & np.array(is_rescheduled),
            is_dated & np.array(is_near),
            # An undated bet is on the next meeting, unless that is distant and another was played recently.
            is_next & (next_lead_days <= _RECENT_DAYS),
            may_be_past & lead_days.between(-_RECENT_DAYS, -1),
            is_next,
            may_be_past & ~candidates["status"].isin(FINAL_STATUSES),
        ]
        return np.select(criteria, list(range(len(criteria))), np.nan)

    def is_swapped(self, bet: Row, match: Row) -> bool:
        """Return whether `bet` names the teams of `match` in reverse order."""
        return self._get_key(bet["home"], match["sport"]) != self._get_key(match["home"], match["sport"])

    def check_teams(self, bet: Row) -> None:
        """Raise UserError if `bet` names an unknown team, unless there is no match at all to compare with."""
        for name in (bet["home"], bet["away"]):
            is_known = any(self._get_key(name, sport) in self._names for sport in self._sports)
            is_in_team_tables = not self._schedule and any(is_listed(name, sport) for sport in SPORTS)
            if self._names and not is_known and not is_in_team_tables:
                raise UserError(
                    f"there is no team {name!r} in the ledger or the sources."
                    f"{format_suggestion(name, self._names.values()) or ' Name a source that has it.'}"
                )

    def find_match(self, bet: Row) -> Row | None:
        """Return the ledger's match for one of the bets, or None. A match only in the schedule is added.

        Raises:
            UserError: Several matches fit.
        """
        label = self._labels[_get_lookup_key(bet)]
        if label in self._ambiguous_dates:
            days = self._ambiguous_dates[label]
            remedy = (
                "Give the match's date" if len(days) > 1 else "A bet cannot be tied to one of a day's games"
            )
            raise UserError(
                f"{bet['home']} and {bet['away']} meet more than once ({', '.join(days[:4])}). {remedy}."
            )
        if self._meeting_indices[label] == UNMATCHED:
            return None
        _, match = self._meetings[self._meeting_indices[label]]
        if "key" in match or not self._schedule:
            return match
        if match["position"] not in self._added_by_position:
            game_index = self._schedule.get_game_index(match)
            self._added_by_position[match["position"]] = add_match(
                self._db, match, game_index, self._schedule, self._now
            )
        return self._added_by_position[match["position"]]

    def link_bet(self, bet_id: int, bet: Row, match: Row) -> None:
        """Record that `bet` is on `match`. Raise UserError if that sport's data cannot settle it."""
        sport = get_sport(match["sport"])
        if bet["three_way"] and sport.is_two_way and not sport.regulation_time:
            raise UserError(
                "a three-way bet settles before overtime, and that score is unknown. Leave it out."
            )
        is_late = match["status"] in FINAL_STATUSES and match["date"] <= self._now <= bet["entered_at"]
        link = {"bet": bet_id, "match": match["key"], "swapped": self.is_swapped(bet, match), "late": is_late}
        insert_row(self._db, "links", link)


def _is_near(day: str, match: Row, lead_days: int) -> bool:
    """Return whether a bet dated `day` can be on `match`, which is `lead_days` later.

    Where a pair meets often, a nearby meeting may be another game, so only its date in UTC counts.
    """
    sport = get_sport(match["sport"])
    meets_rarely = sport.is_known and not sport.plays_series
    starts_at = match.get("starts_at") or get_start_time(match)
    return starts_at[:10] == day or (meets_rarely and -1 <= lead_days <= _MAX_LEAD_DAYS)
