"""`simulate`: a Monte Carlo projection of a season or a cup."""

import datetime
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import leagues
from backtests.walk_forward.capabilities import get_model_name
from backtests.walk_forward.descriptions import describe_forecasts
from backtests.walk_forward.protocols import Forecaster, clone_model
from leagues.arrays import FloatArray
from leagues.as_of.view import AsOfView
from leagues.diagnostics import Argument, Diagnostic, join_diagnostics
from leagues.errors import UserError
from leagues.rules.limits import MAX_NUMBER, MAX_TEAMS
from leagues.schema.visibility import restrict_for_models
from leagues.synthetic.league import describe_simulated_data
from leagues.teams import find_team
from leagues.text import format_count
from predictor.competitions import descriptions
from predictor.competitions.schedule import build_season_state
from predictor.competitions.season_selection import select_season
from predictor.competitions.season_state import SeasonState
from predictor.competitions.simulation import Simulation
from predictor.competitions.tally import Tally
from predictor.competitions.what_if import apply_results
from predictor.forecasting.overrides import describe_overrides, with_news
from predictor.forecasting.starters import describe_assumed_starters
from predictor.models.registry import create_default_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_RUNS = 10_000_000
_DEFAULT_TOP = 4
_MAX_DEDUCTION = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class SeasonOutlook:
    """A Monte Carlo season projection."""

    table: pd.DataFrame
    """A row for each team. The columns that start with `p_` are probabilities."""
    positions: pd.DataFrame
    """Each team's probability of each final rank in its league or group, or of each conference seed."""
    title: str
    notes: list[str]
    certain: pd.DataFrame
    """By team and probability column: "clinched" or "out" if no result can change it, and otherwise ""."""
    ties: pd.DataFrame
    """The knockout ties certain to be played, with each side's probability and fair odds to qualify."""
    swings: pd.DataFrame
    """For each side of each next match: its probabilities now and conditional on a win, a draw and a loss."""
    league: str
    season: int
    as_of: pd.Timestamp
    started: pd.Timestamp
    """The date of the season's first match."""
    games_left: int
    """The number of unplayed games of the table and its split."""
    half: str = ""
    """The name of the tournament if the season has two, such as "Apertura"."""
    caveats: list[str] = field(default_factory=list)
    """For a site's readers: the rules' note, and the venues, opponents and shoot-outs that were guessed."""

    def in_words(self) -> pd.DataFrame:
        """Format `table` for display.

        Returns:
            A copy whose probabilities are "clinched", "out", or a percentage from "<0.1%" to ">99.9%".
        """
        table = self.table.copy()
        for column, statuses in self.certain.items():
            texts = [
                status or _format_percentage(p) for status, p in zip(statuses, table[column], strict=True)
            ]
            table[column] = [text.rjust(len(str(column))) for text in texts]
        return table

    def ties_in_words(self) -> pd.DataFrame:
        """Format `ties` for display.

        Returns:
            A copy whose probabilities are percentages from "<0.1%" to ">99.9%", since no tie is decided.
        """
        return self.ties.assign(
            **{name: self.ties[name].map(_format_percentage) for name in ("p_home", "p_away")}
        )

    def plot(self) -> "Figure":
        """Plot each team's distribution of final ranks.

        Returns:
            A matplotlib figure.

        Raises:
            UserError: The competition has no table.
        """
        from backtests.plots import plot_positions

        return plot_positions(self.places(), self.title)

    def places(self) -> pd.DataFrame:
        """Get each team's distribution of final ranks.

        Returns:
            `positions`.

        Raises:
            UserError: The competition has no table.
        """
        if self.positions.empty:
            raise UserError(
                f"{self.league} has no table, and so no places. Use the probabilities of its rounds."
            )
        return self.positions

    def __repr__(self) -> str:
        return "\n".join([self.in_words().to_string(index=False, float_format="{:.2f}".format), *self.notes])

    def _repr_html_(self) -> str:
        from backtests.display import format_html_table

        return format_html_table(self.in_words(), self.notes)


def _format_percentage(probability: float) -> str:
    if probability < 0.001:
        return "<0.1%"
    return ">99.9%" if probability > 0.999 else f"{probability:.1%}"


def simulate(
    matches: pd.DataFrame,
    model: Forecaster | None = None,
    *,
    as_of: str | datetime.date | None = None,
    league: str | None = None,
    season: int | None = None,
    runs: int = 20_000,
    seed: int = 0,
    deductions: Mapping[str, float] | None = None,
    top: int | None = None,
    relegated: int | None = None,
    meetings: int | None = None,
    inputs: str = "odds",
    rules: str | os.PathLike[str] | None = None,
    results: str | Iterable[str] = (),
    fixed_strengths: bool = False,
    adjust: Mapping[str, float] | None = None,
    starters: Mapping[str, str] | None = None,
    allow_stale: bool = False,
) -> SeasonOutlook:
    """Project the rest of a season or a cup by Monte Carlo simulation.

    Each replication samples the teams' strengths from the model's uncertainty, lets them follow a random
    walk, and samples every remaining score.

    Args:
        matches: A match table with the season's results and fixtures, and earlier results.
        model: The forecaster, of which a copy is fitted. The default is the default model for `matches`.
        as_of: The day from which to project. The default is the day after the last result.
        league: The competition, if `matches` has several.
        season: The year in which the season starts. The default is the season in progress on `as_of`.
        runs: The number of replications.
        seed: The random seed.
        deductions: The points deducted from each team.
        top: The number of places that count for `p_top`.
        relegated: The number of places that count for `p_relegation`.
        meetings: The number of games per pair of teams, for a league without built-in rules.
        inputs: The input level that the model learns from: "results", "stats" or "odds".
        rules: A TOML file of the competition's stages, in place of the built-in rules.
        results: Hypothetical results to condition on, such as "Arsenal 2-1 Chelsea".
        fixed_strengths: Treat the strengths as known and constant.
        adjust: A change in each team's strength for the rest of the season, in goals or points per match.
        starters: Each team's starter for the rest of the season.
        allow_stale: Accept a downloaded league that lacks more than one round of results.

    Returns:
        Each team's probabilities of the title, each round, relegation and each final rank.

    Raises:
        UserError: An argument is invalid, the remaining schedule is unknown, or a download is stale.
    """
    check_simulation_options(runs, seed, meetings, top, relegated)
    matches = leagues.as_matches(matches).reset_index(drop=True)
    view = AsOfView.build(
        matches, as_of, default_to_latest=True, allow_stale=allow_stale, league=league, season=season
    )
    history = view.history
    league, season, season_rules = select_season(view, league, season, rules)
    state = build_season_state(
        view.with_matches(matches[matches["league"] == league]), season, season_rules, meetings
    )
    _set_zones(state, top, relegated)
    hypothetical = apply_results(state, [results] if isinstance(results, str) else results)

    history = restrict_for_models([model], history, inputs)
    fitted = with_news(clone_model(model or create_default_model(matches)), matches, adjust, starters)
    training_matches = _build_training_matches(history, hypothetical, view.day)
    fitted.update(training_matches)
    simulation = Simulation(state, fitted, _encode_deductions(state, deductions or {}), fixed=fixed_strengths)
    tally = Tally(simulation, runs, seed)

    notes = [
        *describe_simulated_data(matches),
        f"{format_count(runs, 'simulation')} of the rest of {state.title}, from {view.day:%Y-%m-%d}.",
        *state.notes,
        join_diagnostics(describe_forecasts(fitted, get_model_name(fitted), history, view.day, tuned=False)),
        *describe_overrides(fitted),
        *simulation.strengths.notes,
        *describe_assumed_starters(fitted, simulation.list_possible_fixtures()),
        *descriptions.describe_training_data(state, training_matches),
        *descriptions.describe_knockout(state, simulation.knockout),
        *descriptions.describe_rules(state, has_deductions=bool(deductions)),
    ]
    table = tally.build_summary_table()
    positions = tally.build_rank_table()
    return SeasonOutlook(
        table=table,
        positions=positions.loc[table["team"][table["team"].isin(positions.index)]],
        title=f"{state.title}: simulated final places",
        notes=notes,
        certain=tally.build_clinching_table().loc[table["team"]],
        ties=tally.build_tie_table(),
        swings=tally.build_swing_table(),
        league=league,
        season=season,
        as_of=view.day,
        started=state.start_date,
        games_left=state.remaining_count,
        half=state.half,
        caveats=descriptions.describe_caveats(state, simulation.knockout),
    )


def check_simulation_options(
    runs: int, seed: int, meetings: int | None = None, top: int | None = None, relegated: int | None = None
) -> None:
    """Raise UserError if one of these arguments of `simulate` is out of range."""
    for name, value, minimum, maximum in (
        ("runs", runs, 1, _MAX_RUNS),
        ("meetings", meetings, 1, MAX_NUMBER),
        ("top", top, 0, MAX_TEAMS),
        ("relegated", relegated, 0, MAX_TEAMS),
    ):
        if value is not None and not minimum <= value <= maximum:
            raise UserError(Argument(name), f" must be from {minimum} to {maximum:,}, not {value:,}.")
    if seed < 0:
        raise UserError(Argument("seed"), f" must be 0 or more, not {seed}.")


def _set_zones(state: SeasonState, top: int | None, relegated: int | None) -> None:
    """Set the sizes of the top and relegation zones in `state.rules`, from the user's values if given.

    A default that is meant for a league of another size is capped at a third of the teams.
    """
    table = state.rules.table
    if table is None:
        return
    team_count = len(state.alignment)
    max_size = team_count if team_count == table.teams else max(team_count // 3, 1)
    if top is None:
        is_top_fixed = state.rules.has_final or (table.top and not table.teams)
        top = table.top if is_top_fixed else min(table.top or _DEFAULT_TOP, max_size)
    if relegated is None and table.relegated is not None:
        relegated = min(table.relegated, max_size) if table.teams else table.relegated
    state.rules = replace(state.rules, table=replace(table, top=top, relegated=relegated))


def _build_training_matches(
    history: pd.DataFrame, hypothetical: pd.DataFrame, day: pd.Timestamp
) -> pd.DataFrame:
    """Return the results in `history`, followed by the `hypothetical` ones, dated the day before `day`."""
    played = history[leagues.is_played(history)].reset_index(drop=True)
    if hypothetical.empty:
        return played
    columns = ["home", "away", "home_score", "away_score", "sport", "league", "season", "neutral", "playoff"]
    added = leagues.as_matches(hypothetical[columns].assign(date=day - pd.Timedelta(days=1)))
    flags = played.select_dtypes(bool).columns
    combined = pd.concat([played, added], ignore_index=True)
    return combined.fillna(dict.fromkeys(flags, False)).astype(dict.fromkeys(flags, bool))


def _encode_deductions(state: SeasonState, deductions: Mapping[str, float]) -> FloatArray:
    """Return the points deducted from each team of the table. The signs in `deductions` are ignored."""
    teams = list(state.alignment.index)
    if deductions and not teams:
        remedy = ("Omit ", Argument("deductions"), ".")
        raise UserError(Diagnostic(f"{state.league} has no table, and so no points.", remedy=remedy))
    totals = np.zeros(len(teams))
    for name, points in deductions.items():
        if not abs(points) < _MAX_DEDUCTION:
            raise UserError(
                Argument("deductions"),
                f" for {name!r} must be a number of points below {_MAX_DEDUCTION:,}, not {points}.",
            )
        totals[teams.index(find_team(name, teams, state.sport.name, state.aliases))] += abs(points)
    return totals
