"""A simulated league with totals and handicaps. Goals are Poisson, and the odds are computed with SciPy."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import poisson, skellam

import leagues

BOOKSUM = 1.05


def compute_probabilities(home, away):
    """Return the probabilities of the result, the total of 2.5 and the handicap of -0.5, by odds column."""
    win, draw, over = skellam.sf(0, home, away), skellam.pmf(0, home, away), poisson.sf(2, home + away)
    return {
        **{"odds_home": win, "odds_draw": draw, "odds_away": 1 - win - draw},
        **{"odds_over": over, "odds_under": 1 - over},
        **{"odds_handicap_home": win, "odds_handicap_away": 1 - win},
    }


@cache
def league(weeks=120, seed=0):
    """Simulate ten teams that play on Saturdays. Closing odds use the true rates, early odds noisy ones."""
    generator = np.random.default_rng(seed)
    match_count = 5 * weeks
    pairs = np.array([generator.permutation(10) for _ in range(weeks)]).reshape(match_count, 2).astype(str)
    rates = np.array([[1.5], [1.2]]) * np.exp(generator.normal(0, 0.15, (2, match_count)))
    columns = {
        "date": np.datetime64("2021-01-02") + 7 * (np.arange(match_count) // 5),
        "home": np.char.add("Team ", pairs[:, 0]),
        "away": np.char.add("Team ", pairs[:, 1]),
        "home_score": generator.poisson(rates[0]),
        "away_score": generator.poisson(rates[1]),
    }
    table = leagues.read(pd.DataFrame(columns), sport="soccer")
    prices = {"true_home": rates[0], "true_away": rates[1]}
    for prefix, market_rates in {
        "": rates,
        "early_": rates * np.exp(generator.normal(0, 0.1, (2, match_count))),
    }.items():
        prices |= {
            prefix + name: 1 / (p * BOOKSUM) for name, p in compute_probabilities(*market_rates).items()
        }
    for name in compute_probabilities(1, 1):
        prices[f"early_best_{name}"] = prices[f"early_{name}"] * generator.uniform(1, 1.1, match_count)
    for prefix in ("", "early_", "early_best_"):
        prices |= {f"{prefix}total_line": 2.5, f"{prefix}handicap_line": -0.5}
    return table.assign(**prices)


class RateForecaster:
    """A forecaster with fixed goal rates for each match of a table."""

    def __init__(self, table, home, away):
        p = compute_probabilities(np.asarray(home), np.asarray(away))
        columns = {f"p_{outcome}": p[f"odds_{outcome}"] for outcome in ("home", "draw", "away")}
        columns |= {"expected_home": np.asarray(home), "expected_away": np.asarray(away)}
        self.forecasts = pd.DataFrame(columns, pd.MultiIndex.from_frame(table[["date", "home"]]))

    def update(self, matches):
        pass

    def predict(self, fixtures):
        return self.forecasts.loc[pd.MultiIndex.from_frame(fixtures[["date", "home"]])].reset_index(drop=True)


def build_oracle(table):
    return RateForecaster(table, table["true_home"], table["true_away"])
