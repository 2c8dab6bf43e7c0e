"""The second step of `kalman`'s presets: match importance, then statistics, then preseason priors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import (
    DATA,
    LAST_FITTED_SEASON,
    MONEYPUCK,
    UNDERSTAT,
    drop_statistics,
    load_win_totals,
    load_with_statistics,
)
from fit_weights import TrainingSet, fit_weights

import backtests
import predictor
from leagues.schema.columns import SIDES
from leagues.teams import get_team_key
from predictor.models.base.presets import Preset

MARKET_WEIGHT = 0.8
"""Closing odds are a far less noisy target than results, which reduces overfitting."""
DEFERRED_SETTINGS = {
    **dict.fromkeys(("title_race", "places_race", "drop_race", "regular_starter"), 0.0),
    **{"race_share": 0.12, "race_width": 0.75},
}
"""The settings that the first step leaves to this one, at their defaults."""

_INITIAL_RACE_SETTINGS = {
    "soccer": {"title_race": 0.6, "places_race": 0.4, "drop_race": 0.5},
    "nfl": {"places_share": 0.4, "places_race": 0.2},
    "nhl": {"places_share": 0.53, "places_race": 0.2},
    "nba": {"places_share": 0.53, "places_race": 0.2},
}
"""The starting point of each sport's search."""
_LATE_SEASON_SETTINGS = (
    *DEFERRED_SETTINGS,
    "late_gap",
    "late_home",
    "sharpness",
    "priced_sharpness",
    "odds_noise",
)
_PRIOR_SETTINGS = ("prior_weight", "priced_prior_weight", "prior_noise", "wins_slope")
_INPUTS = ("stats", "odds")
_SHOTS = ("shots", "shots_on_target", "red_cards")
_BEYOND_XG = UNDERSTAT[1:]


class Plan(NamedTuple):
    """How one sport's statistics are fitted."""

    statistics: list[str]
    """In the order in which they are residualised: those that users most often have come first."""
    first_seasons: dict[tuple[str, ...], int]
    """For each set of statistics that a user may lack, the first training season without them."""
    ridge: float
    initial_settings: dict[str, float]
    tuned_settings: list[str]


PLANS = {
    "soccer": Plan(
        [
            "news",
            "score",
            "shots",
            "shots_on_target",
            "red_cards",
            "root xg",
            "root npxg",
            "root deep",
            "log passes_allowed",
        ],
        {(): 2015, UNDERSTAT: 2007, _SHOTS: 2015, _BEYOND_XG: 2015, _SHOTS + _BEYOND_XG: 2015},
        ridge=100,
        initial_settings={"xg_with_shots": 0.3, "shots_with_xg": 0.7, "statistics_break": 0},
        tuned_settings=[],
    ),
    "nfl": Plan(
        ["news", "epa"], {(): 2003}, ridge=30, initial_settings={"statistics_break": 4}, tuned_settings=[]
    ),
    "nhl": Plan(
        [
            "news",
            "score",
            "shots",
            "starter_goals_against",
            "attempts",
            "adjusted_attempts",
            "adjusted_xg",
            "xg",
        ],
        {(): 2010, MONEYPUCK: 2010},
        ridge=100,
        initial_settings={
            "xg_weight": 0.3,
            "shots_with_xg": 1,
            "shot_home": 0,
            "starter_deviation": 0.04,
            "regular_starter": 0.05,
        },
        tuned_settings=[
            "shot_weight",
            "score_with_stats",
            "new_starter",
            "starter_deviation",
            "stand_in",
            "regular_starter",
        ],
    ),
}


def fill_earlier_epa(games: pd.DataFrame) -> pd.DataFrame:
    """Fill EPA before 2016, where our nflverse files start, with nfelo's, regressed onto nflverse's scale."""
    earlier = pd.read_csv(DATA / "nfl/nfelo/wepa_by_game_pit.csv")
    keys = [earlier["game_id"].str[:7], earlier["team"].map(lambda name: get_team_key(name, "nfl"))]
    by_week_and_team = earlier.groupby(keys)["epa"].first()
    columns = [f"{side}_epa" for side in SIDES]
    nfelo = pd.DataFrame(index=games.index)
    for side, column in zip(SIDES, columns, strict=True):
        keys = [games["match_id"].str[:7], games[side].map(lambda name: get_team_key(name, "nfl"))]
        nfelo[column] = by_week_and_team.reindex(pd.MultiIndex.from_arrays(keys)).to_numpy()
    paired = pd.concat([nfelo.stack(), games[columns].stack()], axis=1).dropna()
    slope, intercept = np.polyfit(paired[0], paired[1], 1)
    return games.fillna(slope * nfelo + intercept)


def _update_settings(preset: Preset, settings: dict) -> Preset:
    return replace(preset, settings=preset.settings | settings)


def _tune_settings(
    preset: Preset,
    tables: list[pd.DataFrame],
    names: Sequence[str],
    inputs: Sequence[str],
    **overrides: object,
) -> Preset:
    """Return `preset` with the settings in `names` tuned, and all others fixed."""
    values = predictor.Kalman(preset=preset).settings()
    fixed_settings = {name: value for name, value in values.items() if name not in names}
    model = predictor.Kalman(preset=preset, **(fixed_settings | overrides))
    tuned = backtests.tune(tables, model, inputs=inputs, market_weight=MARKET_WEIGHT, steps=5)
    return _update_settings(preset, tuned.settings)


def _fit_statistic_weights(preset: Preset, training_sets: list[TrainingSet], plan: Plan) -> Preset:
    model = predictor.Kalman(preset=preset)
    return _update_settings(
        preset, fit_weights(model, training_sets, plan.statistics, plan.ridge, MARKET_WEIGHT)
    )


def _require_statistics(matches: pd.DataFrame, plan: Plan) -> None:
    """Exit if `matches` lack a statistic, which would get weights of 0 and appear to have been fitted."""
    for statistic in plan.statistics:
        name = statistic.split()[-1]
        if name != "news" and matches.get(f"home_{name}", pd.Series()).isna().all():
            raise SystemExit(f"No match up to {LAST_FITTED_SEASON} has {name}. Name its files in common.py.")


def _fit_statistics(preset: Preset, plan: Plan) -> Preset:
    matches = load_with_statistics(preset.sport)
    matches = matches[matches["season"] <= LAST_FITTED_SEASON].reset_index(drop=True)
    has_win_totals = "home_epa" in matches
    if has_win_totals:
        matches = fill_earlier_epa(matches)
    _require_statistics(matches, plan)
    training_sets = []
    tables = []
    for missing, first_season in plan.first_seasons.items():
        table = drop_statistics(matches, missing)
        training_sets += [TrainingSet(table, inputs, first_season) for inputs in _INPUTS]
        tables.append(table[table["season"] >= first_season - 2])
    preset = _fit_statistic_weights(_update_settings(preset, plan.initial_settings), training_sets, plan)
    if plan.tuned_settings:
        preset = _fit_statistic_weights(
            _tune_settings(preset, tables, plan.tuned_settings, _INPUTS), training_sets, plan
        )
    if has_win_totals:
        preset = _tune_settings(preset, tables, _PRIOR_SETTINGS, _INPUTS, priors=load_win_totals())
    return preset


def complete_preset(preset: Preset, tables: list[pd.DataFrame]) -> Preset:
    """Complete the `preset` that the first step fitted on `tables`."""
    if preset.sport in _INITIAL_RACE_SETTINGS:
        preset = _tune_settings(
            _update_settings(preset, _INITIAL_RACE_SETTINGS[preset.sport]),
            tables,
            _LATE_SEASON_SETTINGS,
            ("results", "odds"),
        )
    if preset.sport in PLANS:
        preset = _fit_statistics(preset, PLANS[preset.sport])
    return preset
