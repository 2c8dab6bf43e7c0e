"""The view model of one league's pages."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from leagues.sports import Sport, get_table_sport
from leagues.synthetic.league import SIMULATED_LEAGUE
from leagues.teams import get_full_name
from predictor.forecasting.fixtures import list_teams
from predictor.site.cards import MatchCard
from predictor.site.charts import Chart
from predictor.site.formatting import build_slugs, get_league_title
from predictor.site.projections import ProjectionView
from predictor.site.teams import RatingsView, format_win_loss_record, group_by_team
from predictor.site.track_record import RESULT_COLUMNS, TrackRecord, select_last_week

MAX_TEAMS = 150
"""A ladder may have thousands of players. The best are listed, each with a page."""
_MAX_TEAM_RESULTS = 100
_MAX_TEAM_FIXTURES = 5
_RESULT_TABLE_COLUMNS = ["date", "home", "away", "neutral", "playoff", *RESULT_COLUMNS]


@dataclass(frozen=True)
class LeagueSection:
    """Everything that the pages of one league show.

    Attributes:
        league: The league's name.
        day: The as-of day.
        horizon_days: How many days ahead `cards` go.
        results: The results of the last season that has any before `day`.
        fixtures: The listed fixtures, with forecasts for the nearest.
        missing_result_count: The matches of that season that were due and have no result.
        cards: The upcoming matches.
        ratings: None for a model without ratings.
        projection: None where the season cannot be simulated.
        record: None before the first result.
        model_description: A sentence on the model.
        credits: The publishers of the data.
    """

    league: str
    day: pd.Timestamp
    horizon_days: int
    results: pd.DataFrame
    fixtures: pd.DataFrame
    missing_result_count: int
    cards: list[MatchCard]
    ratings: RatingsView | None
    projection: ProjectionView | None
    record: TrackRecord | None
    model_description: str
    credits: list[str]

    @cached_property
    def title(self) -> str:
        return get_league_title(self.league)

    @property
    def is_simulated(self) -> bool:
        return self.league == SIMULATED_LEAGUE

    @cached_property
    def sport(self) -> Sport:
        return get_table_sport(self.results if len(self.results) else self.fixtures)

    @cached_property
    def teams(self) -> list[str]:
        """The teams of the current or the next season, or else of the last one."""
        result_teams = list_teams(self.results)
        if self.fixtures.empty:
            return result_teams
        matches = pd.concat([self.results, self.fixtures])
        teams = list_teams(matches[matches["season"] == self.fixtures["season"].iat[0]])
        # A source may list only the first few fixtures of a season.
        is_partial = len(teams) < 0.8 * len(result_teams)
        return list(dict.fromkeys([*teams, *result_teams])) if is_partial else teams

    @cached_property
    def full_ranking(self) -> pd.DataFrame:
        """Every rated team, best first."""
        return self.ratings.rank_teams(self.teams) if self.ratings else pd.DataFrame()

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The part of `full_ranking` that is listed."""
        return self.full_ranking.head(MAX_TEAMS)

    @cached_property
    def latest_results(self) -> pd.DataFrame:
        return select_last_week(self.results.reindex(columns=_RESULT_TABLE_COLUMNS))

    @cached_property
    def sparklines(self) -> dict[str, Chart | None]:
        return self.ratings.build_sparklines(self.ranking.index) if self.ratings else {}

    @cached_property
    def team_pages(self) -> dict[str, str]:
        """The file name of each team's page."""
        teams = list(dict.fromkeys([*self.ranking.index, *self.teams]))[:MAX_TEAMS]
        return {team: f"team-{slug}.html" for team, slug in build_slugs(teams).items()}

    @cached_property
    def has_draws(self) -> bool:
        if self.sport.is_known:
            return not self.sport.is_two_way
        return bool((self.results["home_score"] == self.results["away_score"]).any())

    @cached_property
    def has_scores(self) -> bool:
        """False where the sources name only the winners."""
        return "result_only" not in self.results or not self.results["result_only"].fillna(False).all()

    @property
    def record_header(self) -> str:
        """The label of the counts in `format_team_record`."""
        if self.sport.regulation_time:
            return "Won, lost, lost in overtime"
        return "Won, drawn, lost" if self.has_draws else "Won, lost"

    @cached_property
    def _results_by_team(self) -> dict[str, pd.DataFrame]:
        forecasts = self.record.forecasts if self.record else None
        return group_by_team(
            join_probabilities(self.results.reindex(columns=_RESULT_TABLE_COLUMNS), forecasts)
        )

    @cached_property
    def _fixtures_by_team(self) -> dict[str, pd.DataFrame]:
        cards = {(card.date, card.home, card.away): card for card in self.cards}
        fixtures = self.fixtures[["date", "home", "away", "neutral", "p_home", "p_away"]]
        keys = zip(fixtures["date"], fixtures["home"], fixtures["away"], strict=True)
        return group_by_team(
            fixtures.assign(card=pd.Series([cards.get(key) for key in keys], fixtures.index, object))
        )

    def get_team_name(self, team: str) -> str:
        return get_full_name(team, self.sport)

    def get_team_results(self, team: str) -> pd.DataFrame:
        """Return the latest results of `team` from `group_by_team`, with the track record's forecasts."""
        return self._results_by_team.get(team, pd.DataFrame()).tail(_MAX_TEAM_RESULTS)

    def get_team_fixtures(self, team: str) -> pd.DataFrame:
        """Return the next matches of `team` from `group_by_team`, each with its `card` or None."""
        return self._fixtures_by_team.get(team, pd.DataFrame()).head(_MAX_TEAM_FIXTURES)

    def format_team_record(self, team: str) -> str:
        """Return the win-loss record of `team` in the season."""
        if team not in self._results_by_team:
            return "–"
        return format_win_loss_record(self._results_by_team[team], self.sport, has_draws=self.has_draws)


def join_probabilities(matches: pd.DataFrame, forecasts: pd.DataFrame | None) -> pd.DataFrame:
    """Return `matches` with `p_home` and `p_away` from `forecasts` of the same table, or NaN."""
    if forecasts is None or forecasts.empty or matches.empty:
        return matches.assign(p_home=math.nan, p_away=math.nan)
    probabilities = forecasts[["p_home", "p_away"]].set_axis(_build_join_keys(forecasts))
    return matches.join(probabilities.reindex(_build_join_keys(matches)).set_axis(matches.index))


def _build_join_keys(matches: pd.DataFrame) -> pd.MultiIndex:
    """Return date, teams and game number, since two teams may meet twice in a day."""
    keys = matches[["date", "home", "away"]]
    return pd.MultiIndex.from_frame(keys.assign(game_number=keys.groupby(list(keys)).cumcount()))
