"""How long it takes to price the result, a total and a handicap for 12,000 simulated matches."""

import numpy as np
import pandas as pd
from common import measure_seconds, print_table
from scipy.stats import skellam

import predictor

MATCH_COUNT = 12_000
SPORTS = {"soccer": (1.4, 2.5, -0.75), "nhl": (2.9, 5.5, -1.5), "nfl": (22, 44.5, -3.0)}
"""A side's mean score, and the total and the handicap that are priced."""


def simulate_forecasts(mean_score: float, *, draws: bool) -> pd.DataFrame:
    home, away = mean_score * np.exp(np.random.default_rng(0).normal(0, 0.2, (2, MATCH_COUNT)))
    p_draw = skellam.pmf(0, home, away) * draws
    p_home = skellam.sf(0, home, away) / (1 - skellam.pmf(0, home, away)) * (1 - p_draw)
    probabilities = {"p_home": p_home, "p_draw": p_draw, "p_away": 1 - p_home - p_draw}
    return pd.DataFrame({"expected_home": home, "expected_away": away, **probabilities})


def time_sport(sport: str, mean_score: float, total: float, handicap: float) -> dict[str, object]:
    table = simulate_forecasts(mean_score, draws=sport == "soccer")

    def price_markets() -> pd.DataFrame:
        return predictor.markets(table, sport, totals=[total], handicaps=[handicap])

    return {
        "Sport": sport,
        "Prices": f"{len(price_markets()):,}",
        "Seconds": f"{measure_seconds(price_markets, 3):.2f}",
    }


if __name__ == "__main__":
    print_table([time_sport(sport, *lines) for sport, lines in SPORTS.items()])
