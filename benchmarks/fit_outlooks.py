"""Estimate each sport's `elo_strength_std`, `excess_strength_std`, `mean_reversion` and kurtosis, up to 2018.

The rest of each season is forecast from its start, its quarter, its half and its three quarters.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from common import LAST_FITTED_SEASON, print_table
from outlooks import SHARES, iter_leagues
from scipy.special import logit
from scipy.stats import kurtosis

import leagues
import predictor
from backtests.walk_forward.protocols import Forecaster
from leagues.markets import market_probabilities
from leagues.schema.declarations import with_zero_horizon
from predictor.competitions.strengths import MODEL_VARIANCE_WEIGHT
from predictor.models.base.horizon import REVERSION_DAYS

WARM_UP_SEASONS = 2
SCHEDULE_COLUMNS = ["date", "home", "away", "sport", "league", "season", "neutral", "playoff"]


def iter_remaining_games(matches: pd.DataFrame, league: str, model: Forecaster) -> Iterator[pd.DataFrame]:
    """Yield the remaining games of `league` as of each of those days, with the residuals of `model`."""
    played = matches[leagues.is_played(matches) & (matches["season"] <= LAST_FITTED_SEASON)]
    evaluated = played[(played["season"] >= played["season"].min() + WARM_UP_SEASONS) & ~played["playoff"]]
    for _, season in evaluated[evaluated["league"] == league].groupby("season"):
        for share in SHARES:
            day = season["date"].iat[int(share * len(season))]
            remainder = season[season["date"] >= day].reset_index(drop=True)
            forecasts = model.fit(played[played["date"] < day]).predict(
                with_zero_horizon(remainder[SCHEDULE_COLUMNS])
            )
            expected = forecasts["p_home"] + forecasts["p_draw"] / 2
            rating_difference = forecasts["home_rating"] - forecasts["away_rating"]
            log_odds_per_point = np.polyfit(rating_difference, logit(expected), 1)[0]
            deviations = log_odds_per_point * forecasts.reindex(columns=["home_deviation", "away_deviation"])
            market = market_probabilities(remainder)
            yield pd.DataFrame(
                {
                    "home": remainder["home"].astype(str),
                    "away": remainder["away"].astype(str),
                    "days": (remainder["date"] - day).dt.days,
                    "log_odds": log_odds_per_point * rating_difference,
                    "slope": expected * (1 - expected),
                    "residual": (np.sign(remainder["home_score"] - remainder["away_score"]) + 1) / 2
                    - expected,
                    "market_residual": market[:, 0] + market[:, 1] / 2 - expected,
                }
            ).join(deviations)


def stack_both_sides(games: pd.DataFrame) -> pd.DataFrame:
    swapped = games.assign(home=games["away"], away=games["home"], home_deviation=games["away_deviation"])
    swapped[["residual", "market_residual"]] *= -1
    return pd.concat([games, swapped])


def estimate_persistent_variances(remainders: list[pd.DataFrame]) -> tuple[float, float]:
    """Return the observed and the model-reported variance of persistent rating errors, in log-odds.

    A persistent error with variance v makes a team's residuals against two opponents covary by v times the
    two slopes of the expected score. Summing both sides over all such pairs gives v.
    """
    observed = reported = weight = 0.0
    for remainder in remainders:
        for _, games in stack_both_sides(remainder).groupby("home"):
            opponents = games["away"].to_numpy()
            is_distinct = opponents[:, None] != opponents
            variances = games["home_deviation"].to_numpy() ** 2
            slopes = np.outer(games["slope"], games["slope"])[is_distinct]
            observed += np.outer(games["residual"], games["residual"])[is_distinct].sum()
            reported += slopes @ np.minimum.outer(variances, variances)[is_distinct]
            weight += slopes.sum()
    return observed / weight, reported / weight


def estimate_reversion(remainders: list[pd.DataFrame]) -> float:
    """Estimate mean reversion from the games' closing odds, which are far less noisy than results."""
    games = pd.concat(remainders).dropna(subset="market_residual")
    design = np.column_stack(
        [np.ones(len(games)), games["log_odds"], games["log_odds"] * games["days"] / REVERSION_DAYS]
    )
    coefficients = np.linalg.lstsq(design * games[["slope"]].to_numpy(), games["market_residual"])[0]
    return float(-coefficients[-1])


def estimate_excess_kurtosis(remainders: list[pd.DataFrame]) -> float:
    """Return the excess kurtosis of the market-implied strength shifts. A normal distribution has 0."""
    shifts = []
    for remainder in remainders:
        sums = (
            stack_both_sides(remainder)
            .dropna(subset="market_residual")
            .groupby("home")
            .sum(numeric_only=True)
        )
        shifts.append(sums["market_residual"] / sums["slope"])
    from_start = pd.concat(shifts[:: len(SHARES)])
    return float(kurtosis(from_start))


def measure_sport(sport: str) -> dict[str, object]:
    by_elo = []
    by_kalman = []
    for league, matches in iter_leagues(sport):
        by_elo += iter_remaining_games(matches, league, predictor.Elo())
        by_kalman += iter_remaining_games(matches, league, predictor.Kalman())
    elo_variance, _ = estimate_persistent_variances(by_elo)
    observed, reported = estimate_persistent_variances(by_kalman)
    return {
        "Sport": sport,
        "elo_strength_std": f"{np.sqrt(elo_variance):.2f}",
        "excess_strength_std": f"{np.sqrt(observed - MODEL_VARIANCE_WEIGHT * reported):.2f}",
        "mean_reversion": f"{estimate_reversion(by_kalman):.2f}",
        "Excess kurtosis": f"{estimate_excess_kurtosis(by_kalman):.1f}",
    }


if __name__ == "__main__":
    print_table([measure_sport(sport) for sport in ("soccer", "nfl", "nhl", "nba")])
