"""Batch pricing agrees with single-match pricing and with the score matrix."""

import numpy as np
import pandas as pd
import pytest

import predictor
from leagues.distributions.score_distribution import has_expected_scores
from leagues.sports import SOCCER
from predictor.pricing.scores import compute_score_matrices, iter_score_matrices

COLUMNS = ["expected_home", "expected_away", "rho", "p_home", "p_draw", "p_away"]
FORECASTS = {
    "soccer": [(1.7, 1.1, -0.08, 0.5, 0.26, 0.24), (0.2, 6.5, 0.3, 0.005, 0.015, 0.98)],
    "nhl": [(3.2, 2.6, 0, 0.6, 0, 0.4), (2.0, 4.4, 0, 0.2, 0, 0.8)],
    "nfl": [(24, 20, 0, 0.62, 0.004, 0.376), (13, 35, 0, 0.05, 0.001, 0.949)],
    "nba": [(115, 110, 0, 0.66, 0, 0.34), (99, 121, 0, 0.05, 0, 0.95)],
}


@pytest.mark.parametrize("sport", FORECASTS)
def test_batch_prices_equal_single_match_prices(sport):
    table = pd.DataFrame(FORECASTS[sport], columns=COLUMNS)
    all_prices = predictor.markets(table, sport)
    for position, row in table.iterrows():
        part = all_prices[all_prices["match"] == position].drop(columns="match").reset_index(drop=True)
        pd.testing.assert_frame_equal(part, predictor.markets(row, sport))


@pytest.mark.parametrize("sport", FORECASTS)
def test_per_match_lines_equal_sums_over_the_score_matrix(sport):
    table = pd.DataFrame(FORECASTS[sport], columns=COLUMNS).assign(sport=sport)
    totals = (table["expected_home"] + table["expected_away"]).round()
    prices = predictor.markets(table, totals=totals, handicaps=pd.Series([-1.5, np.nan]))
    pmfs = [compute_score_matrices(row, sport).final for row in table.to_dict("records")]
    for pmf, over in zip(pmfs, prices[prices["selection"] == "over"].itertuples(), strict=True):
        total = np.indices(pmf.shape).sum(axis=0)
        assert over.line == totals[over.match]
        assert over.p_win == pytest.approx(pmf[total > over.line].sum(), abs=1e-5)
        assert over.p_push == pytest.approx(pmf[total == over.line].sum(), abs=1e-5)
    (covers,) = prices["p_win"][prices["line"] == -1.5]
    assert covers == pytest.approx(np.tril(pmfs[0], -2).sum(), abs=1e-5)


def test_score_matrix_does_not_depend_on_the_other_rows():
    table = pd.DataFrame([(1.7, 1.1, 0, 0.5, 0.26, 0.24), (1.7, 1.1, 0, 0.3, 0.2, 0.5)], columns=COLUMNS)
    batched = dict(iter_score_matrices(table, SOCCER))[0].final
    np.testing.assert_allclose(
        batched, compute_score_matrices(table.iloc[0], SOCCER).final, rtol=0, atol=1e-14
    )


def test_empty_forecast_history_gives_no_scores():
    """A preset that was fitted on every earlier match leaves a history without rows or columns."""
    assert has_expected_scores(pd.DataFrame(), SOCCER).tolist() == []


def test_profit_is_vectorised():
    bets = {"market": ["result", "total", "handicap"], "selection": ["draw", "over", "away"]}
    profits = predictor.profit(
        bets["selection"], [np.nan, 2.25, 0.25], [3.4, 2, 1.8], 1, 1, market=bets["market"]
    )
    assert profits == pytest.approx([2.4, -0.5, 0.4])
