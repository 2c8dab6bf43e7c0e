"""The measurements behind the claims in docs/laboratory.md that the lab's own commands do not print."""

import numpy as np
import pandas as pd
from common import LAST_FITTED_SEASON, format_interval, load_dataset

import backtests
import leagues
import predictor
from backtests.metrics.uncertainty import estimate_mean
from predictor import lab
from predictor.lab.experiment import build_games, simulate_wins


def compare_link_functions() -> None:
    for sport in ("soccer", "nfl", "nhl", "internationals"):
        table = load_dataset(sport)
        training_matches = table[table["season"] <= LAST_FITTED_SEASON]
        models = {
            x: backtests.tune(training_matches, predictor.Elo(curve=x)).model for x in ("logistic", "normal")
        }
        result = backtests.run(table, models, start="2019-08-01")
        print(
            sport,
            "normal less logistic:",
            format_interval(
                estimate_mean(
                    result.losses("normal") - result.losses("logistic"), result.cluster[result.scored]
                )
            ),
        )


def measure_streak_volatility() -> None:
    """Rate two equal players who alternate wins for 200 games, after which one wins the next 30."""
    won = np.append(np.arange(200) % 2, np.ones(30))
    table = build_games(
        np.arange(230) // 10 * 7,
        np.zeros(230, int),
        np.ones(230, int),
        pd.array(["A", "B"], dtype="str"),
        won,
    )
    for label, model in {
        "glicko2": predictor.Glicko2(draw_rate=0),
        "fixed volatility": predictor.Glicko2(draw_rate=0, tau=0.001),
    }.items():
        best = model.fit(table).ratings().iloc[0]
        print(f"After a streak, {label}: rating {best.rating:.1f}, volatility {best.volatility:.5f}")


def measure_opponent_selection(repeats: int = 2_000, count: int = 100) -> None:
    """Track a player rated 200 too high against correctly rated or equally overrated opponents."""
    generator, player_ids = np.random.default_rng(0), np.tile(np.arange(repeats), count)
    names = pd.array(np.arange(repeats * (count + 1)).astype(str), dtype="str")
    for label, (rated, true) in {
        "equals by rating": (2000, 2000),
        "far weaker": (1300, 1300),
        "overrated": (2000, 1800),
    }.items():
        table = build_games(
            np.arange(len(player_ids)) // repeats,
            player_ids,
            repeats + np.arange(len(player_ids)),
            names,
            simulate_wins(np.full(len(player_ids), 1800), true, generator),
        )
        model = predictor.Elo(
            k=20, draw_rate=0, initial=rated, starting_ratings=dict.fromkeys(names[:repeats], 2000)
        ).fit(table)
        print(
            f"True 1800, rated 2000, after {count} games against {label}:"
            f" {model.ratings().query('matches > 1')['rating'].mean():.0f}"
        )


def compare_pairings() -> None:
    for method in ("random", "rating"):
        errors = [
            lab.population("plain", rounds=x, pairing=method, churn=False, learning=False).table["error"][0]
            for x in (50, 200, 800)
        ]
        print(f"Error after 50, 200 and 800 rounds of {method} pairing:", np.round(errors))


def compare_trueskill2() -> None:
    table = leagues.simulate_contests(7, events=2000, players=400, sides=2, per_side=4)
    print(backtests.run(table, [predictor.TrueSkill(), predictor.TrueSkill2()]).scores[["model", "log_loss"]])


if __name__ == "__main__":
    for claim in (
        compare_link_functions,
        measure_streak_volatility,
        measure_opponent_selection,
        compare_pairings,
        compare_trueskill2,
    ):
        claim()
