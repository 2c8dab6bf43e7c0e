"""Scaling of the Python API's run time with ten times the input, on simulated matches."""

from collections.abc import Callable
from functools import partial
from itertools import permutations

import pandas as pd
from common import measure_seconds, print_table, simulate_games

import backtests
import leagues
import predictor


def build_league(scale: int) -> pd.DataFrame:
    """Return `scale` times 3,800 matches and 20 teams. Every team plays about once a day."""
    return leagues.read(simulate_games(3_800 * scale, 20 * scale, 10 * scale), sport="soccer")


def build_tuning_job(name: str, size: int) -> Callable[[], object]:
    return partial(backtests.tune, build_league(size), predictor.make_model(name))


def build_backtest_job(name: str, size: int) -> Callable[[], object]:
    return partial(backtests.run, build_league(size), predictor.make_model(name))


def build_predict_job(size: int) -> Callable[[], object]:
    matches = leagues.read(simulate_games(3_800, 100, 50), sport="soccer")
    pairs = pd.DataFrame(permutations(matches["home"].unique(), 2), columns=["home", "away"])
    fixtures = pairs.sample(800 * size, random_state=0)
    return partial(predictor.predict, matches, as_of=matches["date"].max(), fixtures=fixtures)


def main() -> None:
    teams = "3,800 matches among 20 teams"
    jobs = [
        ("backtest elo", teams, partial(build_backtest_job, "elo")),
        ("backtest kalman", teams, partial(build_backtest_job, "kalman")),
        ("backtest dixon-coles", teams, partial(build_backtest_job, "dixon-coles")),
        ("tune kalman", teams, partial(build_tuning_job, "kalman")),
        ("tune dixon-coles", teams, partial(build_tuning_job, "dixon-coles")),
        ("predict --fixtures", "800 undated rows", build_predict_job),
    ]
    rows = []
    for name, description, job in jobs:
        small, large = measure_seconds(job(1), 3), measure_seconds(job(10), 2)
        times = {"Seconds": f"{small:.3f}", "Ten times as many of each": f"{large:.3f}"}
        rows.append({"Job": name, "Input": description, **times, "Ratio": f"{large / small:.0f}"})
    print_table(rows)


if __name__ == "__main__":
    main()
