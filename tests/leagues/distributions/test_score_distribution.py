"""The joint probabilities of `ScoreDistribution`, checked by plain sums over the score matrix."""

import numpy as np
import pandas as pd
import pytest

from leagues import UserError
from leagues.distributions.score_distribution import ScoreDistribution

COLUMNS = ["expected_home", "expected_away", "p_home", "p_draw", "p_away"]
FORECASTS = {
    "soccer": [(1.7, 1.1, 0.5, 0.26, 0.24), (0.6, 4.5, 0.02, 0.04, 0.94)],
    "nhl": [(3.2, 2.6, 0.6, 0, 0.4), (2.0, 4.4, 0.17, 0, 0.83)],
    "nfl": [(24, 20, 0.62, 0.004, 0.376), (13, 35, 0.05, 0.001, 0.949)],
    "nba": [(115, 110, 0.66, 0, 0.34), (99, 121, 0.05, 0, 0.95)],
}


def compute_win_probability(pmf, cover_margin):
    """Return the probability that `cover_margin` is positive, given that it is not 0."""
    return pmf[cover_margin > 0].sum() / pmf[cover_margin != 0].sum()


@pytest.mark.parametrize("sport", FORECASTS)
def test_pmf_has_each_forecasts_means_and_result_probabilities(sport):
    forecasts = pd.DataFrame(FORECASTS[sport], columns=COLUMNS).assign(sport=sport)
    pmf = ScoreDistribution.from_forecasts(forecasts).pmf
    home, away = np.indices(pmf.shape[1:])
    statistics = np.array([home, away, home > away, home == away, home < away])
    np.testing.assert_allclose(np.einsum("mha,sha->ms", pmf, statistics), FORECASTS[sport], atol=1e-5)


def test_row_without_scores_or_odds_has_nan_probabilities():
    forecasts = pd.DataFrame([(np.nan, np.nan, 0.5, 0.3, 0.2), FORECASTS["soccer"][0]], columns=COLUMNS)
    odds = pd.DataFrame({"odds_home": [np.nan, 2], "odds_draw": 4.0, "odds_away": 4.0})
    for pmf in (
        ScoreDistribution.from_forecasts(forecasts, "soccer").pmf,
        ScoreDistribution.from_odds(odds, "soccer").pmf,
    ):
        assert np.isnan(pmf[0]).all()
        assert pmf[1].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("sport", "handicap", "p_cover", "total"),
    [("soccer", -1, 0.45, 2.5), ("nfl", -3, 0.52, 44), ("nba", 6.5, 0.5, 221.5), ("nhl", -1.5, 0.4, 6)],
)
def test_pmf_from_odds_reproduces_the_handicap_and_the_total(sport, handicap, p_cover, total):
    odds = {
        "odds_handicap_home": 1 / p_cover,
        "odds_handicap_away": 1 / (1 - p_cover),
        "handicap_line": handicap,
    }
    odds |= {"odds_over": 1 / 0.55, "odds_under": 1 / 0.45, "total_line": total}
    if sport == "nhl":
        odds |= {"odds_home": 1 / 0.625, "odds_away": 1 / 0.375}
    (pmf,) = ScoreDistribution.from_odds(pd.DataFrame([odds]), sport).pmf
    home, away = np.indices(pmf.shape)
    assert pmf.sum() == pytest.approx(1)
    assert compute_win_probability(pmf, home + handicap - away) == pytest.approx(p_cover)
    assert compute_win_probability(pmf, home + away - total) == pytest.approx(0.55)
    if sport == "nhl":
        assert pmf[home > away].sum() == pytest.approx(0.625)


def test_pmf_from_odds_reproduces_a_three_way_result():
    odds = pd.DataFrame({"odds_home": [2.0], "odds_draw": 1 / 0.3, "odds_away": 5.0})
    (pmf,) = ScoreDistribution.from_odds(odds, "soccer").pmf
    assert [np.tril(pmf, -1).sum(), np.trace(pmf)] == pytest.approx([0.5, 0.3])


def test_sport_without_a_known_scale_has_no_joint_distribution():
    with pytest.raises(UserError, match="no known scale"):
        ScoreDistribution.from_odds(pd.DataFrame({"odds_home": [2.0], "odds_away": 2.0}), "generic")
