"""Building league sections from the functions behind `predict`, `ratings`, `simulate` and `backtest`."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import leagues
from backtests import Forecaster
from backtests.walk_forward.capabilities import get_model_name
from backtests.walk_forward.descriptions import describe_inputs
from leagues.as_of.view import AsOfView
from leagues.diagnostics import Diagnostic, strip_remedy
from leagues.errors import UserError
from predictor.competitions.history import build_projection_history
from predictor.competitions.projection import SeasonOutlook, simulate
from predictor.forecasting.predictions import predict
from predictor.forecasting.starters import ASSUMED_STARTERS_PREFIX
from predictor.ledger.database import Ledger
from predictor.site.attribution import can_show_odds, list_credits
from predictor.site.cards import build_cards
from predictor.site.projections import ProjectionView
from predictor.site.section import LeagueSection, join_probabilities
from predictor.site.teams import build_ratings_view
from predictor.site.track_record import TrackRecord, read_ledger_record, run_backtest_record

_TEAM_PAGE_HORIZON_DAYS = 49
_HISTORY_POINT_RANGE = (4, 8)
"""The minimum and maximum number of earlier projections in a chart. Expensive leagues get fewer."""
_HISTORY_RUNS = 1_000
"""A Monte Carlo error of one or two percentage points does not show in a small chart."""


@dataclass
class SectionBuilder:
    """The arguments of `publish` that all sections share, and the notes that building them produces."""

    as_of: str | dt.date | None
    days: int
    inputs: str
    starters: Mapping[str, str] | None
    stakes: bool
    odds_format: str
    runs: int
    seed: int
    season_options: dict[str, Any]
    ledger: Ledger | None
    notes: list[str] = field(default_factory=list)

    def build_sections(
        self, view: AsOfView, league_names: list[str], model: Forecaster
    ) -> list[LeagueSection]:
        """Return a section for each of `league_names` in `view`, whose freshness the caller has checked."""
        matches, history, day = view.matches, view.history, view.day
        forecast = partial(
            predict, matches, model, starters=self.starters, inputs=self.inputs, allow_stale=True
        )
        predictions = forecast(as_of=self.as_of, days=self.days, stakes=self.stakes)
        self.notes += predictions.notes
        long_range = forecast(as_of=day, days=max(self.days, _TEAM_PAGE_HORIZON_DAYS), stakes=False)
        fixtures = join_probabilities(select_announced_fixtures(view), long_range.table)
        visible_history = leagues.restrict(history, self.inputs)
        ratings = build_ratings_view(model, predictions.model, visible_history, day, matches)
        model_name = get_model_name(predictions.model)
        inputs_description = describe_inputs(predictions.model, visible_history)
        sections = []
        for league in league_names:
            show_market = can_show_odds(matches, league)
            forecasts = predictions.table[predictions.table["league"] == league].reset_index(drop=True)
            if not show_market and forecasts["market_home"].notna().any():
                self.notes.append("The market's view is left out: no terms allow redistributing these odds.")
            league_history = history[history["league"] == league]
            results = league_history[leagues.is_played(league_history)]
            results = results[results["season"] == results["season"].max()]
            unplayed_dates = league_history["date"][league_history["status"] == "scheduled"]
            section = LeagueSection(
                league=league,
                day=day,
                horizon_days=self.days,
                results=results,
                fixtures=fixtures[fixtures["league"] == league],
                missing_result_count=int((unplayed_dates >= results["date"].min()).sum()),
                cards=build_cards(
                    replace(predictions, table=forecasts),
                    show_market=show_market,
                    odds_format=self.odds_format,
                ),
                ratings=ratings,
                projection=self._build_projection(matches, model, league),
                record=self._build_track_record(view, model, results) if len(results) else None,
                model_description=f"The model is {model_name}, which {inputs_description}",
                credits=list_credits(matches),
            )
            sections.append(section)
        return sections

    def _build_projection(
        self, matches: pd.DataFrame, model: Forecaster, league: str
    ) -> ProjectionView | None:
        options: dict[str, Any] = self.season_options | {
            "as_of": self.as_of,
            "league": league,
            "seed": self.seed,
            "inputs": self.inputs,
            "allow_stale": True,
        }
        try:
            outlook = simulate(matches, model, runs=self.runs, **options)
        except UserError as error:
            if self.season_options:  # The user configured the outlook, and may have mistyped an option.
                raise
            self.notes.append(f"{league} has no outlook page. {strip_remedy(error)}")
            return None
        lists_starters = any(note.startswith(ASSUMED_STARTERS_PREFIX) for note in self.notes)
        self.notes += [
            note
            for note in outlook.notes
            if not (lists_starters and note.startswith(ASSUMED_STARTERS_PREFIX))
        ]
        history = (
            None if ProjectionView(outlook).is_over else self._build_history(matches, model, outlook, options)
        )
        return ProjectionView(outlook, history, self.runs, self.season_options.get("deductions", {}))

    def _build_history(
        self, matches: pd.DataFrame, model: Forecaster, outlook: SeasonOutlook, options: dict[str, Any]
    ) -> pd.DataFrame | None:
        """Return the projections at evenly spaced earlier days of the season, or None if they fail."""
        season_size = ((matches["league"] == outlook.league) & (matches["season"] == outlook.season)).sum()
        cost = season_size + len(matches) / 40  # Fitting a match costs far less than simulating one.
        point_count = np.clip(4_000 // cost, *_HISTORY_POINT_RANGE)
        step_days = max(math.ceil((outlook.as_of - outlook.started).days / point_count), 1)
        try:
            return build_projection_history(
                outlook, matches, model, step_days, min(self.runs, _HISTORY_RUNS), options
            )
        except UserError as error:
            self.notes.append(Diagnostic(f"{outlook.league} has no chart of earlier probabilities. ", error))
            return None

    def _build_track_record(
        self, view: AsOfView, model: Forecaster, results: pd.DataFrame
    ) -> TrackRecord | None:
        league = results["league"].iat[0]
        if self.ledger:
            if live_record := read_ledger_record(self.ledger, view.history, league, view.day):
                return live_record
            self.notes.append(f"The ledger has no live result of {league} yet, so its record is a backtest.")
        try:
            return run_backtest_record(
                view.history, model, league, int(results["season"].iat[0]), self.inputs
            )
        except UserError as error:
            self.notes.append(Diagnostic(f"{league} has no track record. ", error))
            return None


def select_announced_fixtures(view: AsOfView) -> pd.DataFrame:
    """Return the fixtures that were known on the view's day, in the season that each league plays next."""
    matches = view.matches.assign(background=False, is_undetermined=view.is_undetermined)
    upcoming = view.with_matches(matches).upcoming
    is_next_season = upcoming["season"] == upcoming.groupby("league")["season"].transform("first")
    is_near = upcoming["date"] < view.day + pd.Timedelta(days=_TEAM_PAGE_HORIZON_DAYS)
    return leagues.before_match(upcoming[(is_next_season | is_near) & ~upcoming["is_undetermined"]])
