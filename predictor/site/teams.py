"""The view models of teams: ratings, rating histories and win-loss records."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

import leagues
from backtests.walk_forward.capabilities import SupportsHistory, SupportsRatings
from backtests.walk_forward.protocols import Forecaster, clone_model
from leagues.markets import went_to_overtime
from leagues.schema.columns import swap_sides
from leagues.sports import Sport
from predictor import rankings
from predictor.preseason import apply_preseason_priors
from predictor.site.charts import Chart, build_rating_chart, build_sparkline
from predictor.site.formatting import format_number, format_signed

_SPARKLINE_MATCHES = 15


@dataclass(frozen=True)
class RatingsView:
    """The output of `predictor ratings` as of a day, and as of a week earlier."""

    current: pd.DataFrame
    """Indexed by team, best first."""
    week_ago: pd.Series
    history: pd.DataFrame
    scale_notes: list[str]
    """A sentence on the unit of the ratings, if they have one."""

    @cached_property
    def decimals(self) -> int:
        """The number of decimals that tells the teams apart."""
        rating_std = self.current["rating"].std()
        if rating_std >= 20:
            return 0
        return 1 if rating_std >= 2 else 2

    def format_rating(self, rating: float) -> str:
        """Return `rating` as text, with its sign on a scale that is centred on 0."""
        format_value = format_signed if self.current["rating"].min() < 0 else format_number
        return format_value(rating, self.decimals)

    @cached_property
    def _team_histories(self) -> dict[str, pd.DataFrame]:
        return {str(team): rows for team, rows in self.history.dropna(subset="rating").groupby("team")}

    def rank_teams(self, teams: Collection[str]) -> pd.DataFrame:
        """Return the ratings of `teams`, with their `rank` among themselves and the week's `change`."""
        table = self.current[self.current.index.isin(teams)]
        return table.assign(
            rank=range(1, len(table) + 1), change=table["rating"] - self.week_ago.reindex(table.index)
        )

    def build_sparklines(self, teams: Collection[str]) -> dict[str, Chart | None]:
        """Return a sparkline of the recent ratings of each of `teams`, all on one scale."""
        recent = {
            team: self._team_histories[team]["rating"].tail(_SPARKLINE_MATCHES)
            for team in teams
            if team in self._team_histories
        }
        y_range = max((ratings.max() - ratings.min() for ratings in recent.values()), default=0)
        return {team: build_sparkline(ratings, y_range) for team, ratings in recent.items()}

    def build_chart(self, team: str) -> Chart | None:
        return build_rating_chart(self._team_histories[team]) if team in self._team_histories else None


def build_ratings_view(
    model: Forecaster, fitted: Forecaster, history: pd.DataFrame, day: pd.Timestamp, matches: pd.DataFrame
) -> RatingsView | None:
    """Return the ratings on `day`, or None for a model that does not tell teams apart.

    Args:
        model: The unfitted model, a clone of which gives the ratings of a week earlier.
        fitted: The same model, fitted to `history`.
        history: The matches before `day`, restricted to the model's inputs.
        day: The as-of day.
        matches: The whole table, whose later fixtures show which teams await a season with priors.
    """
    if not isinstance(fitted, SupportsRatings):
        return None
    centering = rankings.get_centering_options(fitted, history)

    def get_ratings(forecaster: Forecaster, as_of: pd.Timestamp) -> pd.DataFrame:
        ratings = rankings.get_ratings(forecaster, as_of, **centering)
        return apply_preseason_priors(ratings, forecaster, matches, as_of, **centering)[0]

    current = rankings.select_active_teams(get_ratings(fitted, day), history).set_index("team")
    if current["rating"].nunique() < 2:
        return None
    week_ago = pd.Series(dtype=float)
    earlier_day = day - pd.Timedelta(days=7)
    earlier_results = history[leagues.is_played(history) & (history["date"] < earlier_day)]
    if len(earlier_results) and set(centering.values()) <= set(earlier_results["league"].unique()):
        earlier_model = clone_model(model)
        earlier_model.update(earlier_results.reset_index(drop=True))
        week_ago = get_ratings(earlier_model, earlier_day).set_index("team")["rating"]
    rating_history = pd.DataFrame(columns=["date", "team", "rating"])
    if isinstance(fitted, SupportsHistory):
        rating_history = rankings.select_recent_seasons(fitted.history(history, **centering), history)
    current = current.sort_values("rating", ascending=False, kind="stable")
    scale_notes = rankings.describe_rating_scale(fitted, history, **centering)
    return RatingsView(current, week_ago, rating_history, scale_notes)


def group_by_team(matches: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each team's `matches` in order, with the team in `home`. `is_home` is its true side."""
    matches = matches.reset_index(drop=True)
    swapped = swap_sides(matches, pd.Series(True, matches.index))
    both_sides = pd.concat([matches.assign(is_home=True), swapped.assign(is_home=False)])
    return {str(team): rows for team, rows in both_sides.sort_index(kind="stable").groupby("home")}


def format_win_loss_record(results: pd.DataFrame, sport: Sport, *, has_draws: bool) -> str:
    """Return the record in a team's `results` from `group_by_team`, as `record_header` labels it."""
    margins = results["home_score"] - results["away_score"]
    wins, draws, losses = (margins > 0).sum(), (margins == 0).sum(), (margins < 0).sum()
    if sport.regulation_time:
        overtime_losses = ((margins < 0) & went_to_overtime(results) & ~results["playoff"]).sum()
        return f"{wins}–{losses - overtime_losses}–{overtime_losses}"
    if has_draws:
        return f"{wins}–{draws}–{losses}"
    return f"{wins}–{losses}–{draws}" if draws else f"{wins}–{losses}"
