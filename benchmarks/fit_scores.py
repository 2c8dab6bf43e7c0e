"""Refit the key number weights on seasons up to 2018, around the forecasts of `kalman`.

Name the sports to fit, or none for all.
"""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import LAST_FITTED_SEASON, load_dataset

import backtests
import leagues
import predictor
from leagues.distributions.batch import ScoreBatch
from leagues.distributions.key_numbers import KeyNumberWeights
from leagues.distributions.score_distribution import fit_forecasts
from leagues.distributions.score_family import compute_grid_size
from leagues.markets import regulation_scores
from leagues.sports import Draws, Scoring, Sport, get_sport

OUTPUT_DIRECTORY = Path(leagues.__file__).parent / "data"
PRIOR_GAMES = 10
ITERATIONS = 8


class FitConfig(NamedTuple):
    first_season: int
    """Rule changes alter the distribution, so older seasons are excluded."""
    margins: int
    """How many margins get a weight."""
    totals: int
    default_scores: tuple[float, float]
    pace_exponent: float = 0.0
    source: str = ""
    """The name of the real data, if it is not the sport's."""


FIT_CONFIGS = {
    "soccer": FitConfig(2012, 5, 7, (1.5, 1.15)),
    "nfl": FitConfig(2010, 36, 70, (23.0, 21.0)),
    "nhl": FitConfig(2015, 6, 10, (3.0, 2.8)),
    "nba": FitConfig(2015, 16, 1, (108.0, 105.0), pace_exponent=0.5, source="nba odds"),
}


def fit_weights(name: str, config: FitConfig) -> KeyNumberWeights:
    """Fit the weights by iterative proportional fitting, with shrinkage toward 1."""
    sport = get_sport(name)
    seasons = range(config.first_season, LAST_FITTED_SEASON + 1)
    result = backtests.run(load_dataset(config.source or name), predictor.Kalman(), season=seasons)
    forecasts = result.by_model["kalman"]
    home, away = regulation_scores(result.matches, sport)
    rates = forecasts.reindex(columns=["expected_home", "expected_away", "rho"], fill_value=0)
    for side, scores in {"home": home, "away": away}.items():
        if sport.regulation_time:
            rates[f"expected_{side}"] -= forecasts[f"p_{side}"] - forecasts[f"p_{side}_reg"]
        # The distribution keeps a forecast's means, so the weights must not absorb the model's bias.
        rates[f"expected_{side}"] *= scores.mean() / rates[f"expected_{side}"].mean()
    parameters = KeyNumberWeights(
        default_scores=config.default_scores, fitted_until=f"{result.matches['date'].max():%Y-%m-%d}"
    )
    if sport.scoring is Scoring.POINTS:
        parameters = replace(parameters, pace_exponent=config.pace_exponent)
        expected_total = rates["expected_home"] + rates["expected_away"]
        margin_errors = home - away - (rates["expected_home"] - rates["expected_away"])
        parameters = replace(
            parameters,
            margin_std=np.std(margin_errors / expected_total.map(parameters.compute_pace_factor)),
            sqrt_total_std=np.std(np.sqrt(home + away) - np.sqrt(expected_total)),
        )

    observations = {"margins": abs(home - away), "totals": home + away}
    weights = {"margins": np.ones(config.margins), "totals": np.ones(config.totals)}
    for _ in range(ITERATIONS):
        for kind, current in weights.items():
            size = len(current)
            values, pmf = getattr(
                compute_distributions(rates, sport, replace_weights(parameters, weights)), kind
            )
            expected = np.bincount(abs(values).astype(int).clip(max=size - 1), pmf.sum(axis=0), size)
            observed = np.bincount(observations[kind].astype(int).clip(max=size - 1), minlength=size)
            prior = np.full(size, PRIOR_GAMES + 0.5)
            prior[0] = 0.5  # A tie is far from smooth, so it is hardly shrunk.
            weights[kind] = (observed + prior) / (expected / current + prior)
    return replace_weights(parameters, weights)


def compute_distributions(rates: pd.DataFrame, sport: Sport, parameters: KeyNumberWeights) -> ScoreBatch:
    """Return the distributions with these `parameters` and the means in `rates`, before any overtime goal."""
    if sport.regulation_time:
        sport = replace(sport, regulation_time=False, draws=Draws.PRICED)
    size = int(compute_grid_size(sport, rates.to_numpy().max()))
    free_result = dict.fromkeys(["p_home", "p_draw", "p_away"], np.nan)
    return fit_forecasts(rates.assign(**free_result), sport, size, parameters)


def replace_weights(parameters: KeyNumberWeights, weights: dict[str, np.ndarray]) -> KeyNumberWeights:
    return replace(parameters, margins=tuple(weights["margins"]), totals=tuple(weights["totals"]))


def format_json(parameters: KeyNumberWeights) -> str:
    """Format `parameters` with one line per non-zero field."""
    fields = asdict(parameters)
    lines = [f' "fitted_until": "{fields.pop("fitted_until")}"']
    for key, value in fields.items():
        if np.any(value):
            lines.append(f' "{key}": {json.dumps(np.round(value, 4).tolist())}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    for name in sys.argv[1:] or FIT_CONFIGS:
        (OUTPUT_DIRECTORY / f"scores.{name}.json").write_text(
            format_json(fit_weights(name, FIT_CONFIGS[name]))
        )
