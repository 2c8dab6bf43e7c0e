"""A common rating scale across countries, and self-calibration in unknown sports (docs/accuracy.md)."""

import sys

import numpy as np
import pandas as pd
from common import DATA, format_interval, load_dataset, print_table
from fit_cups import FIRST_TEST_DAY, SPI, read_domestic_cups
from ladders import build_generic_tables

import backtests
import leagues
import predictor
from backtests.metrics.uncertainty import estimate_mean
from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from leagues.arrays import FloatArray

UEFA = ("champions-league", "europa-league", "conference-league")
_SPI_COLUMNS = ["prob1", "probtie", "prob2"]


def compute_log_losses(matches: pd.DataFrame, probabilities: pd.DataFrame) -> FloatArray:
    return -np.log(probabilities.to_numpy(dtype=float)[np.arange(len(matches)), leagues.outcomes(matches)])


def backtest_against_spi(matches: pd.DataFrame) -> pd.DataFrame:
    """Return the held-out matches with a FiveThirtyEight draw forecast, with its log loss and ours."""
    result = backtests.run(matches, predictor.Kalman(), start=FIRST_TEST_DAY)
    table = result.matches.assign(
        ours=compute_log_losses(result.matches, result.by_model["kalman"][PROBABILITY_COLUMNS])
    )
    table = table[table["probtie"].astype(float) > 0]
    return table.assign(theirs=compute_log_losses(table, table[_SPI_COLUMNS]))


def evaluate_countries() -> None:
    matches = leagues.read(SPI)
    table = backtest_against_spi(matches)
    rows = []
    for name, part in {"UEFA club matches": table[table["league"].isin(UEFA)], "All": table}.items():
        difference = estimate_mean((part["ours"] - part["theirs"]).to_numpy(), pd.factorize(part["date"])[0])
        rows.append(
            {
                "Matches": f"{name} ({len(part):,})",
                "`kalman`": f"{part['ours'].mean():.4f}",
                "FiveThirtyEight": f"{part['theirs'].mean():.4f}",
                "Difference": format_interval(difference),
            }
        )
    print_table(rows)
    domestic_only = backtest_against_spi(matches[~matches["league"].isin(UEFA)].reset_index(drop=True))
    change = (
        table.groupby("league")["ours"].mean() - domestic_only.groupby("league")["ours"].mean()
    ).dropna()
    print(
        f"With UEFA matches, a league's log loss changes by {change.min():+.4f} ({change.idxmin()})", end=""
    )
    print(f" to {change.max():+.4f} ({change.idxmax()}).\n")


def evaluate_internationals() -> None:
    models = [predictor.Kalman(), predictor.DixonColes()]
    scores = backtests.run(load_dataset("internationals"), models, start="2019-01-01").scores
    print(scores[["model", "matches", "log_loss", "slope"]].to_string(index=False), end="\n\n")


def evaluate_cups() -> None:
    matches = read_domestic_cups(2024)
    rows = []
    for name in ("fa-cup", "efl-cup", "dfb-pokal"):
        scores = backtests.run(matches, predictor.Kalman(), start=FIRST_TEST_DAY, league=name).scores
        rows.append(
            {"Cup": name}
            | scores[["matches", "log_loss", "slope", "underdog_bias"]].round(3).iloc[0].to_dict()
        )
    print_table(rows)


def _compare_models(name: str, matches: pd.DataFrame, start: pd.Timestamp | str) -> dict[str, object]:
    models = {"kalman": predictor.Kalman(), "fixed": predictor.Kalman(adaptation=0), "elo": predictor.Elo()}
    scores = backtests.run(matches, models, start=start, inputs="results").scores.set_index("model")
    losses = {label: f"{loss:.4f}" for label, loss in scores["log_loss"][list(models)].items()}
    return {
        "Matches": f"{name} ({scores['matches'].iat[0]:,})",
        **losses,
        "slope": f"{scores['slope']['kalman']:.2f}",
    }


def evaluate_unknown() -> None:
    """Score the tables on which the design was chosen. The first third of each is a warm-up."""
    print_table(
        [_compare_models(name, x, x["date"].iat[len(x) // 3]) for name, x in build_generic_tables().items()]
    )


def evaluate_tennis() -> None:
    atp = leagues.read(sorted(DATA.glob("tennis/atp_*.csv")))
    rows = [
        _compare_models("ATP 2020 and 2021", atp, "2020-01-01"),
        _compare_models("ATP 2021", atp, "2021-01-01"),
    ]
    print_table([*rows, _compare_models("ATP 2015", leagues.read(DATA / "tennis/2015.xlsx"), "2015-01-01")])


if __name__ == "__main__":
    for part in (
        evaluate_countries,
        evaluate_cups,
        evaluate_internationals,
        evaluate_unknown,
        evaluate_tennis,
    ):
        if part.__name__.split("_", 1)[1] in sys.argv[1:] or not sys.argv[1:]:
            part()
