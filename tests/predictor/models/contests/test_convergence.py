"""The iterative solvers of the contest models converge, or raise an error."""

import inspect
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import leagues
import predictor
from predictor.models.contests import ordering


def make_race(day, ranks):
    names = [f"Runner {number}" for number in range(len(ranks))]
    return pd.DataFrame({"date": day, "event": day, "entrant": names, "rank": ranks})


def test_elo_mmr_reaches_a_mode_that_is_hundreds_of_betas_away():
    """As beta tends to 0, a rating is the performance: log(3) logistic scales from the prior mean."""
    model = predictor.EloMMR(preset="none", beta=0.1, gamma=0).fit(make_race("2020-01-01", [1, 2]))
    expected_offset = 350 * np.sqrt(3) / np.pi * np.log(3)
    np.testing.assert_allclose(
        model.ratings()["rating"], [1500 + expected_offset, 1500 - expected_offset], atol=0.1
    )


def test_expectation_propagation_raises_if_it_does_not_converge(monkeypatch):
    finishers = [
        SimpleNamespace(mean=0, previous_mean=0, variance=1, player_count=1, rank=rank) for rank in range(5)
    ]
    propagate_order = inspect.unwrap(ordering.propagate_order)
    propagate_order(finishers, 0.1)
    monkeypatch.setattr(ordering, "_MAX_SWEEPS", 1)
    with pytest.raises(leagues.UserError, match="did not converge"):
        propagate_order(finishers, 0.1)


def test_expectation_propagation_converges_for_thousands_of_sides():
    ratings = predictor.contests.TrueSkill().fit(make_race("2020-01-01", np.arange(3000) + 1)).ratings()
    assert ratings["team"].tolist() == [f"Runner {number}" for number in range(3000)]
    assert ratings["rating"].mean() == pytest.approx(25)
