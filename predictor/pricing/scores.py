"""The score matrix of a single match, as a view of `ScoreDistribution`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray
from leagues.distributions.batch import ScoreBatch, compute_marginals
from leagues.distributions.score_distribution import ScoreDistribution, fit_forecasts, resolve_sport
from leagues.distributions.score_family import (
    MAX_EXPECTED_SCORE,
    ScoreFamily,
    compute_dixon_coles_correction,
    compute_grid_size,
)
from leagues.errors import UserError, require_choice
from leagues.sports import SOCCER, SPORTS, Scoring, Sport, get_sport
from predictor.models.kernels.goals import compute_overtime_win_probability


class Scores(NamedTuple):
    """The joint probability mass function of one match, indexed by home score and away score.

    Attributes:
        final: Of the final score. In the NHL it includes the goal that decides overtime or the shootout.
        regulation: Of the score before overtime, in a sport that uses regulation time.
    """

    final: FloatArray
    regulation: FloatArray | None = None

    @property
    def expected(self) -> tuple[float, float]:
        """The mean final scores of the home team and the away team."""
        points = np.arange(len(self.final))
        return float(self.final.sum(axis=1) @ points), float(self.final.sum(axis=0) @ points)


def _split_batch(batch: ScoreBatch) -> Iterator[Scores]:
    if batch.regulation is None:
        return map(Scores, batch.pmf)
    return map(Scores, batch.pmf, batch.regulation.pmf)


def fit_rates(home: float, away: float, rho: float, sport_name: str) -> ScoreBatch:
    """Return the distribution of `scores_from_rates`, as a batch of one match."""
    require_choice("sport", sport_name, [name for name, sport in SPORTS.items() if sport.is_known])
    if not (0 <= home <= MAX_EXPECTED_SCORE and 0 <= away <= MAX_EXPECTED_SCORE and abs(rho) < 1e6):
        raise UserError(
            f"The expected scores must be from 0 to {MAX_EXPECTED_SCORE} and rho must be finite,"
            f" not home={home}, away={away}, rho={rho}."
        )
    sport = get_sport(sport_name)
    size = int(compute_grid_size(sport, max(home, away)))
    home_rate, away_rate, dependence = np.array([[home], [away], [rho]], dtype=float)
    if sport.scoring is Scoring.GOALS and not sport.regulation_time:
        from scipy.stats import poisson  # This import would add half a second to every forecast.

        weights = np.outer(*poisson.pmf(np.arange(size), [home_rate, away_rate]))
        weights[:2, :2] *= 1 + compute_dixon_coles_correction(home_rate, away_rate, dependence).reshape(2, 2)
        pmf = weights[None] / weights.sum()
        return ScoreBatch(*compute_marginals(pmf), pmf.copy)
    overtime_share = compute_overtime_win_probability(math.log((home + 1e-9) / (away + 1e-9)))
    family = ScoreFamily(sport, home_rate, away_rate, dependence, size)
    return family.fit(overtime_share=overtime_share, means=[home - away, home + away])


def scores_from_rates(home: float, away: float, rho: float = 0.0, sport: str = "soccer") -> Scores:
    """Compute the probability of every score from two expected scores.

    Args:
        home: The home team's expected score. In the NHL it is for regulation time.
        away: The away team's expected score.
        rho: The Dixon-Coles parameter, which adjusts the scores up to 1-1. Soccer uses plain Dixon-Coles.
        sport: The name of a sport whose scale is known.

    Returns:
        The score matrices.

    Raises:
        UserError: The sport is unknown, an expected score is outside [0, 200], or `rho` is not finite.
    """
    return next(_split_batch(fit_rates(home, away, rho, sport)))


def has_scores(forecast: Mapping[str, Any]) -> bool:
    """Return whether one `forecast` has expected scores."""
    return bool(forecast.get("expected_home", math.nan) >= 0)


def iter_score_matrices(forecasts: pd.DataFrame, sport: Sport | str) -> Iterator[tuple[int, Scores]]:
    """Yield the row position and the score matrices of each of the `forecasts`, in no particular order.

    A forecast without expected scores gets the sport's default ones, and a sport with an unknown scale gets
    soccer's. Those are accurate enough for a tiebreaker only. No match depends on the other rows, so
    neither do the scores that a seeded simulation samples from them.
    """
    sport = resolve_sport(sport, forecasts)
    expected = forecasts.reindex(columns=["expected_home", "expected_away"]).astype(float)
    expected[~((expected["expected_home"] >= 0) & sport.is_known)] = np.nan
    forecasts = forecasts.assign(**expected)
    grid_sport = sport if sport.is_known else SOCCER
    max_score = np.fmax.reduce(expected.to_numpy(), axis=1, initial=grid_sport.usual_score)
    distribution = ScoreDistribution(
        grid_sport,
        compute_grid_size(grid_sport, max_score),
        lambda rows, size: fit_forecasts(forecasts.iloc[rows], grid_sport, size, stop_by_row=True),
    )
    for rows, batch in distribution.iter_batches():
        yield from zip(rows.tolist(), _split_batch(batch), strict=True)


def compute_score_matrices(forecast: Mapping[str, Any], sport: Sport | str) -> Scores:
    """Return the score matrices of one `forecast`, as `iter_score_matrices` computes them."""
    ((_, scores),) = iter_score_matrices(pd.DataFrame([dict(forecast)]), sport)
    return scores
