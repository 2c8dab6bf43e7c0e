"""`AsOfView`: a match table as it stood at the start of one day."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from leagues.as_of.day_numbers import to_day_numbers
from leagues.as_of.odds_timing import get_collection_days, get_price_days
from leagues.errors import UserError
from leagues.freshness import check_freshness
from leagues.io.dates import parse_day
from leagues.match_data import MatchData
from leagues.schema.matches import is_played
from leagues.schema.visibility import CALLED_OFF, before_match, hide_covariates, hide_starters
from leagues.synthetic.league import describe_simulated_data


@dataclass(frozen=True, eq=False)
class AsOfView:
    """What was known at the start of `day`: earlier results, the fixtures as they stood, and available odds.

    Use `build`, which also checks that the data are fresh.

    Attributes:
        data: The whole table of matches or contests, which may extend beyond `day`.
        day: The as-of date. Its own results are not known.
        is_latest: The caller asked for the latest state, so no schedule or starter in `data` is hidden.
        at_early_odds: Bets are placed at pre-closing odds. In a historical view, the starters and covariates
            of the matches on `day` itself are then unknown too.
    """

    data: MatchData
    day: pd.Timestamp
    is_latest: bool = False
    at_early_odds: bool = False

    @classmethod
    def build(
        cls,
        matches: pd.DataFrame,
        as_of: str | dt.date | None = None,
        *,
        default_to_latest: bool = False,
        at_early_odds: bool = False,
        allow_stale: bool = False,
        league: str | None = None,
        season: int | None = None,
    ) -> Self:
        """Resolve the as-of date, and check that the downloaded leagues have the results due by then.

        Args:
            matches: A table of matches or contests, in date order.
            as_of: The as-of date. The default is today or, for simulated data, the day of the next fixture.
            default_to_latest: Default to the day after the last result instead (of `season`, if it has one).
            at_early_odds: Whether bets are placed at pre-closing odds.
            allow_stale: Skip the freshness check.
            league: Check the freshness of this league only.
            season: Check the freshness of this season, instead of the latest that had started.

        Raises:
            StaleDataError: A downloaded league lacks more than one round of results.
            UserError: `as_of` is not a date, or the default date needs a result and there is none.
        """
        check_freshness(matches, as_of, allow_stale=allow_stale, league=league, season=season)
        is_latest = default_to_latest and as_of is None
        if as_of is not None:
            day = parse_day(as_of, "day")
        elif is_latest:
            day = _get_day_after_last_result(matches, season)
        else:
            day = _get_current_day(matches)
        return cls(MatchData.from_frame(matches), day, is_latest, at_early_odds)

    def with_matches(self, matches: pd.DataFrame) -> Self:
        """Return a view of other `matches`, such as one league's, as of the same day."""
        return replace(self, data=MatchData.from_frame(matches))

    @property
    def matches(self) -> pd.DataFrame:
        """The whole table, including what was not yet known."""
        return self.data.matches

    @cached_property
    def day_number(self) -> int:
        """`day` in days since 1970-01-01."""
        return int(to_day_numbers(pd.Series([self.day]))[0])

    @property
    def is_past(self) -> bool:
        """Whether the caller asked for a day before today."""
        return not self.is_latest and bool(self.day < parse_day("today"))

    @cached_property
    def is_historical(self) -> bool:
        """Whether the table has results from `day` on, so that it was saved later and needs masking."""
        return self.is_past and bool(is_played(self.matches)[self.matches["date"] >= self.day].any())

    @cached_property
    def history(self) -> pd.DataFrame:
        """The rows before `day`, played or not. Raises UserError if none has a result."""
        history = self.matches[self.matches["date"] < self.day]
        _require_result(history, f" before {self.day:%Y-%m-%d}")
        return history

    @cached_property
    def results(self) -> pd.DataFrame:
        """The played matches before `day`. There may be none."""
        return self.matches[is_played(self.matches) & (self.matches["date"] < self.day)]

    @cached_property
    def upcoming(self) -> pd.DataFrame:
        """The unmasked rows from `day` on, except background leagues and matches that were called off."""
        is_upcoming = (self.matches["date"] >= self.day) & ~self.matches["status"].isin(CALLED_OFF)
        if "background" in self.matches:
            is_upcoming &= ~self.matches["background"]
        return self.matches[is_upcoming]

    @cached_property
    def is_undetermined(self) -> pd.Series:
        """For each row of `matches`, whether its pairing still depended on results from `day` on."""
        # Imported here, so that commands which list no fixtures do not load the competition rules.
        from leagues.as_of.pairings import find_undetermined_fixtures

        if not self.is_historical:
            return pd.Series(False, self.matches.index)
        return find_undetermined_fixtures(self.matches, self.day)

    def hide_late_inputs(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` with the starters and covariates that were not yet known on `day` set to missing."""
        is_later = (rows["date"] > self.day) | (self.at_early_odds and self.is_historical)
        if self.is_past:
            rows = hide_starters(rows, is_later)
        return hide_covariates(rows, is_later) if self.is_historical else rows

    def get_fixtures(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` of a match table as they stood on `day`: pre-match columns only, and no odds."""
        return self.hide_late_inputs(before_match(rows))

    def get_odds(self, rows: pd.DataFrame, *, is_historical: bool | None = None) -> pd.DataFrame:
        """Return the latest odds for `rows` that were available on `day`.

        Historical rows give only pre-closing odds, observed by `day`. Other rows give the odds in their
        closing columns, which are the current ones, or else their pre-closing odds.

        Args:
            rows: Rows of a match table.
            is_historical: Whether `rows` were saved after `day`, if they come from another table.

        Returns:
            The long table of `extract_odds`, in which `match` is a position in `rows`.
        """
        odds = MatchData.from_frame(rows).odds
        is_early = odds["time"] == "early"
        observed_days = get_price_days(rows)
        if self.is_historical if is_historical is None else is_historical:
            observed_days = np.where(
                np.isnan(observed_days), get_collection_days(rows["date"]), observed_days
            )
            is_available = is_early
        else:
            is_available = ~is_early | is_early.groupby([odds["match"], odds["market"]]).transform("all")
        if self.is_past:
            is_available = is_available & ~(is_early & (observed_days > self.day_number)[odds["match"]])
        return odds[is_available].reset_index(drop=True)


def _require_result(matches: pd.DataFrame, period: str = "") -> None:
    if not is_played(matches).any():
        raise UserError(f"There is no result{period} to learn from. Add earlier results as a source.")


def _get_day_after_last_result(matches: pd.DataFrame, season: int | None) -> pd.Timestamp:
    _require_result(matches)
    is_result = is_played(matches)
    if season is not None and (is_result & (matches["season"] == season)).any():
        is_result = is_result & (matches["season"] == season)
    return matches["date"][is_result].max() + pd.Timedelta(days=1)


def _get_current_day(matches: pd.DataFrame) -> pd.Timestamp:
    """Return today or, for simulated data, which have their own calendar, the day of the next fixture."""
    fixture_dates = matches["date"][~is_played(matches)]
    if describe_simulated_data(matches) and len(fixture_dates):
        return fixture_dates.iat[0]
    return parse_day("today")
