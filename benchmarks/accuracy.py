"""Held-out log loss of every model, and the contribution of each input. Also redraws the README's plot."""

from pathlib import Path

import pandas as pd
import scales
import targets
from common import DATA, load_dataset, print_table

import backtests
import predictor
from backtests.plots import plot_ranking, save_figure
from predictor.models.registry import create_suitable_models


def evaluate_match_models() -> None:
    results = {
        name: backtests.run(
            load_dataset(name),
            create_suitable_models(load_dataset(name)),
            start="2019-08-01",
            end="2026-06-30",
        )
        for name in ("soccer", "nfl", "nhl", "internationals")
    }
    print_losses(results)
    save_figure(plot_ranking(results["soccer"]), Path(__file__).parents[1] / "docs/ranking.png", force=True)


def evaluate_contest_models() -> None:
    windows = {"hk-horses": {"season": 2016}, "f1": {"start": "2019-01-01"}}
    print_losses(
        {
            x: backtests.run(load_dataset(x), create_suitable_models(load_dataset(x)), **window)
            for x, window in windows.items()
        }
    )
    print(
        backtests.run(load_dataset("hk-horses"), predictor.Kalman(), season=2016, inputs="stats").verdict[1],
        "(horses, no odds)\n",
    )
    nba = load_dataset("nba")
    models = {
        "lineup": predictor.Lineup(),
        "lineup with RAPTOR": predictor.Lineup(player_ratings=DATA / "nba/modern_RAPTOR_by_team.csv"),
        "kalman": predictor.Kalman(),
        "elo": predictor.Elo(),
        "elo tuned on 2020-21": backtests.tune(
            nba[nba["season"] == 2020], predictor.Elo(margin="sqrt", reversion=0.25)
        ).model,
    }
    print_losses({"nba 2021-22": backtests.run(nba, models, season=2021)})
    print(backtests.score(DATA / "nba/538_nba_games.csv", season=2022).verdict[0])


def print_losses(results: dict[str, backtests.Result]) -> None:
    columns = {
        f"{name} ({x.scored.sum():,})": x.scores.set_index("model")["log_loss"] for name, x in results.items()
    }
    table = pd.DataFrame(columns).sort_values(next(iter(columns))).map("{:.4f}".format).replace("nan", "")
    print_table(table.rename_axis("Model").reset_index().to_dict("records"))


if __name__ == "__main__":
    targets.print_excess_log_losses()
    targets.measure_noise_cost()
    scales.evaluate_countries()
    evaluate_match_models()
    evaluate_contest_models()
