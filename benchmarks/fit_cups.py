"""The last step of the soccer preset: the settings for cups. Run alone, it refits only those."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, LAST_FITTED_SEASON, list_season_files
from scipy.optimize import least_squares

import leagues
import predictor
from backtests.walk_forward.stepping import compute_period_bounds
from leagues.arrays import FloatArray
from predictor.models.base.presets import Preset, load_builtin_preset

SPI = DATA / "soccer/spi/spi_matches.csv"
FIRST_TEST_DAY = "2019-07-15"
PRIORS = {
    "country_deviation": (0.45, 0.15),
    "country_drift": (0.005, 0.002),
    "outsider": (-0.3, 0.3),
    "non_league": (-0.7, 0.3),
    "outsider_deviation": (0.4, 0.15),
    "abroad_deviation": (0.25, 0.1),
    "abroad_sharpness": (1.0, 0.1),
    "cup_sharpness": (1.0, 0.1),
    # Only the file with Europe's ties has non-shot expected goals.
    "nonshot_weight": (1.2, 0.5),
    "nonshot_slope": (0.8, 0.15),
}
"""The prior mean and standard deviation of each setting."""


def read_domestic_cups(last: int) -> pd.DataFrame:
    """Read the English and German cups from 2018 to the `last` season, with their countries' leagues."""
    files = [
        path
        for path in list_season_files("E0", "E1", "D1", "D2")
        if 12 <= int(path.parent.name[:2]) <= last % 100
    ]
    for year in range(2018, last + 1):
        season = f"{year}-{(year + 1) % 100}"
        files += DATA.glob(f"soccer/openfootball-more/{season}/en.[34].json")
        files += [DATA / "soccer/cups" / country / season for country in ("england", "deutschland")]
    return leagues.read(files)


def fit_cup_settings(preset: Preset) -> Preset:
    """Return the soccer `preset` with the settings in `PRIORS` fitted on matches before `FIRST_TEST_DAY`."""
    model = predictor.Kalman(preset=preset)
    datasets = []
    for table in (leagues.read(SPI), read_domestic_cups(LAST_FITTED_SEASON)):
        table = table[(table["date"] < FIRST_TEST_DAY) & leagues.is_played(table)].reset_index(drop=True)
        datasets.append(
            (model.prepare(table), compute_period_bounds(table, "day", 0), leagues.outcomes(table))
        )
    prior_means, prior_stds = np.transpose(list(PRIORS.values()))

    def to_settings(z_scores: FloatArray) -> dict[str, float]:
        return dict(zip(PRIORS, (prior_means + prior_stds * z_scores).tolist(), strict=True))

    def compute_residuals(z_scores: FloatArray) -> FloatArray:
        parts = [z_scores]
        for encoded, bounds, outcome in datasets:
            probabilities = model.with_settings(**to_settings(z_scores)).rehearse(encoded, bounds)
            parts.append(np.sqrt(-2 * np.log(probabilities[np.arange(len(outcome)), outcome])))
        return np.concatenate(parts)

    best = least_squares(
        compute_residuals, np.zeros(len(PRIORS)), bounds=(-2.4, 2.4), ftol=1e-7, max_nfev=6
    ).x
    fitted = {name: float(f"{value:.3g}") for name, value in to_settings(best).items()}
    return replace(preset, settings=preset.settings | fitted)


if __name__ == "__main__":
    fit_cup_settings(load_builtin_preset("kalman", "soccer")).write(
        Path(predictor.__file__).parent / "presets/kalman.soccer.json"
    )
