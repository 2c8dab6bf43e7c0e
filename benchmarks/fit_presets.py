"""Rebuild the built-in presets from seasons up to 2018. Name models or sports to rebuild only those."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import LAST_FITTED_SEASON, load_dataset, load_divisions
from fit_cups import fit_cup_settings
from fit_statistics import DEFERRED_SETTINGS, MARKET_WEIGHT, complete_preset
from scipy.optimize import least_squares
from scipy.special import kl_div

import backtests
import leagues
import predictor
from leagues.arrays import FloatArray
from leagues.markets import went_to_overtime
from leagues.schema.columns import INPUTS
from leagues.schema.visibility import find_available_inputs
from leagues.sports import Draws, get_table_sport
from predictor.models.base.presets import BUILTIN_CONTEST_PRESETS, BUILTIN_PRESETS, Preset
from predictor.models.registry import get_registered_models, list_supported_sports
from predictor.tuning import build_preset

PRESET_DIRECTORY = Path(predictor.__file__).parent / "presets"
SEASONS = {
    "internationals": (1980, LAST_FITTED_SEASON),
    "f1": (1990, LAST_FITTED_SEASON),
    "hk-horses": (2014, 2015),
}
_TRAINING_SOURCES = {"nba": "nba odds"}

_ONE_LEAGUE = {"home_deviation": 0.05, "home_drift": 0.0009, "score_weight": 1}
"""One league cannot identify the process noise of home advantage, so that of soccer up to 2014 is used.

Forecasts do not identify the scale of the standard deviations either. A score weight of 1 fixes it.
"""
NBA_RESTING = {"rested_matches": 2.0, "rested_gap": 0.17}
"""Of 1 to 6 matches and gaps from 0.1 to 0.35, these came closest to the closing prices up to 2018."""
FIXED_SETTINGS: dict[tuple[str, str], dict[str, Any]] = {
    **{("elo", name): {"margin": "sqrt"} for name in BUILTIN_PRESETS},
    ("beta-elo", "soccer"): {"margin_scale": 0.8},
    ("beta-elo", "internationals"): {"margin_scale": 0.8},
    ("beta-elo", "nfl"): {"margin_scale": 7},
    ("beta-elo", "nba"): {"margin_scale": 7},
    ("beta-elo", "nhl"): {"margin_scale": 1.2},
    # The available leagues are few and similar, so a fit would stop the model from adapting to others.
    ("kalman", "soccer"): {
        "home_deviation": 0.08,
        "entry_learning": 0.02,
        "draw_deviation": 0.04,
        "xg_weight": 1,
    },
    ("kalman", "nfl"): _ONE_LEAGUE
    | {"home_advantage": 0.2, "odds_cap": 3, "full_rest": 14, "draw_rate": 0.003, "draw_learning": 0}
    # Shots and expected goals say nothing of points.
    | {"shot_pace_weight": 0, "xg_weight": 0}
    # Tuning sees who started, so it runs without the rule for likely starters. `STARTERS` adds that.
    | {"starter_memory": 0, "starter_moves": False, "rested_matches": 0},
    ("kalman", "nba"): _ONE_LEAGUE
    | {"home_advantage": 0.25, "shot_pace_weight": 0, "xg_weight": 0, "rested_matches": 0},
    ("kalman", "nhl"): _ONE_LEAGUE
    | {"home_advantage": 0.1, "draw_boost": 0.4, "draw_deviation": 0.1, "starter_memory": 0.85},
    **{(x, "f1"): {"non_finishers": "ignored"} for x in get_registered_models(contests=True)},
    **{(x, y): {"draw_rate": 0.005} for x in ("trueskill", "trueskill2", "ttt") for y in ["hk-horses"]},
    # At these, the calibration slope of places is 1.
    ("kalman", "f1"): {"non_finishers": "ignored", "place_sharpness": 0.75},
    ("kalman", "hk-horses"): {"place_sharpness": 0.85},
    # National teams play too rarely for form to show.
    ("kalman", "internationals"): dict.fromkeys(
        ("spell_deviation", "form_deviation", "priced_form_deviation"), 0
    )
    # Their years have no end of a season, and their one league has long settled.
    | dict.fromkeys(("late_gap", "late_home", "late_level", "reversion", "entry_learning", "draw_drift"), 0)
    | {"late_share": 0.08, "draw_deviation": 0.02}
    # They differ more, and for longer, than the ranges for clubs allow. These were chosen on 2000 to 2018.
    | {"deviation": 1.5, "newcomer": -1.2, "newcomer_deviation": 1.4, "idle_days": 5000}
    | {"ground_days": 20_000, "pace_days": 30_000, "pace_deviation": 0.2, "pace_kept": 1},
}
"""Design choices, and settings that the results identify poorly."""
STARTERS = {"starter_memory": 0.5}
"""The NFL's rule for likely starters, chosen with the starters hidden. Its other settings are defaults."""
_TWO_ROUNDS = {("kalman", "soccer"), ("kalman", "hk-horses")}
"""The presets with enough odds data to move far from the defaults without overfitting."""
PACE = {
    "results": ("level_drift", "pace_deviation", "pace_days", "pace_kept", "total_weight"),
    "stats": ("shot_pace_weight",),
    "odds": ("total_noise",),
}


def load_training_tables(name: str) -> list[pd.DataFrame]:
    if name == "soccer":
        tables = [
            load_dataset("soccer"),
            load_divisions("E0", "E1", "D1", "D2"),
            load_dataset("other soccer"),
        ]
    else:
        tables = [load_dataset(_TRAINING_SOURCES.get(name, name))]
    first, last = SEASONS.get(name, (0, LAST_FITTED_SEASON))
    return [x[x["season"].between(first, last)].reset_index(drop=True) for x in tables]


def fit_pace(model: predictor.Kalman, matches: pd.DataFrame) -> predictor.Kalman:
    """Fit the pace settings to total scores by Poisson deviance, since results barely identify them."""
    input_levels = [kind for kind in INPUTS if kind in find_available_inputs(matches)]
    names = [name for kind in input_levels for name in PACE[kind] if name not in model.configuration.given]
    low, high = np.array([model.configuration.declared[name].search for name in names]).T
    start = (np.array([model.settings()[name] for name in names]) - low) / (high - low)

    def with_pace(x: FloatArray) -> predictor.Kalman:
        values = (float(f"{value:.6g}") for value in low + (x - 1) * (high - low))
        return model.with_settings(**dict(zip(names, values, strict=True)))

    def compute_residuals(x: FloatArray) -> FloatArray:
        blocks = [3 * (x - 1 - start)]
        for kind in input_levels:
            result = backtests.run(matches, with_pace(x), inputs=kind)
            expected = result.by_model["kalman"][["expected_home", "expected_away"]].sum(axis=1)
            total = result.matches["home_score"].to_numpy() + result.matches["away_score"].to_numpy()
            blocks.append(np.sign(total - expected) * np.sqrt(2 * kl_div(total, expected).clip(0)))
        return np.concatenate(blocks)

    return with_pace(
        least_squares(compute_residuals, 1 + start, bounds=(1, 2), diff_step=1e-3, max_nfev=12).x
    )


def fit_base_rate(name: str, matches: pd.DataFrame) -> Preset:
    played = matches[leagues.is_played(matches)]
    outcome = leagues.outcomes(played)
    is_overtime = went_to_overtime(played) & get_table_sport(played).regulation_time
    home_outcomes = outcome[~played["neutral"].to_numpy() & (outcome != 1) & ~is_overtime]
    rates = {"draw_rate": ((outcome == 1) | is_overtime).mean(), "home_share": (home_outcomes == 0).mean()}
    settings = {key: round(float(value), 4) for key, value in rates.items()} | {"prior_matches": 100}
    return Preset("base-rate", name, played["date"].max(), settings, f"{len(played):,} matches")


def fit_preset(kind: type[predictor.Model], name: str, tables: list[pd.DataFrame], rounds: int = 2) -> Preset:
    if kind is predictor.BaseRate:
        return fit_base_rate(name, tables[0])
    model: Any = kind(preset="none", **FIXED_SETTINGS.get((kind.name, name), {}))
    sport = get_table_sport(tables[0])
    if sport.draws is Draws.NEVER and not sport.regulation_time and kind is not predictor.Kalman:
        model = model.with_settings(draw_rate=0)
    if kind is predictor.Kalman:
        model = fit_pace(model.with_settings(**DEFERRED_SETTINGS), tables[0])
    inputs = [x for x in model.learns_from if x in find_available_inputs(tables[0])]
    if (kind, name) == (predictor.DixonColes, "internationals"):  # Refitting 300 teams daily is slow.
        tables = [tables[0][tables[0]["season"] >= 2010]]
    fixed_names = set(model.configuration.given)
    if (kind.name, name) not in _TWO_ROUNDS:
        rounds = 1
    for _ in range(rounds):  # The second round starts where the first ended.
        tuned = backtests.tune(tables, model, inputs=inputs, market_weight=MARKET_WEIGHT, steps=15)
        preset = build_preset(tuned, tables[0])
        model = kind(**{key: value for key, value in model.configuration.given.items() if key in fixed_names})
        model = model.with_settings(preset=preset)
    if (kind.name, name) == ("kalman", "nfl"):
        settings = dict(preset.settings)
        del settings["starter_moves"], settings["rested_matches"]
        preset = replace(preset, settings=settings | STARTERS)
    return preset


def main(selected: set[str]) -> None:
    names = (*BUILTIN_PRESETS, *BUILTIN_CONTEST_PRESETS)
    for name in [x for x in names if x in selected] or names:
        tables = load_training_tables(name)
        for kind in get_registered_models(contests=name in BUILTIN_CONTEST_PRESETS).values():
            is_selected = kind.name in selected or selected <= set(names)
            if is_selected and kind._has_presets and tables[0]["sport"].iat[0] in list_supported_sports(kind):
                preset = fit_preset(kind, name, tables)
                if kind is predictor.Kalman:
                    preset = complete_preset(preset, tables)
                if (kind.name, name) == ("kalman", "soccer"):
                    preset = fit_cup_settings(preset)
                if (kind.name, name) == ("kalman", "nba"):
                    preset = replace(preset, settings={**preset.settings, **NBA_RESTING})
                preset.write(PRESET_DIRECTORY / f"{kind.name}.{name}.json")
                print(kind.name, name, flush=True)


if __name__ == "__main__":
    main(set(sys.argv[1:]))
