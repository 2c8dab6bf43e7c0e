from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import predictor

RATINGS = st.lists(st.integers(0, 3000), min_size=2, max_size=9).map(
    lambda values: dict(zip("abcdefghi", values, strict=False))
)


@given(RATINGS)
def test_split_teams_matches_exhaustive_search(ratings):
    means = predictor.split_teams(ratings).groupby("side")["rating"].mean()
    splits = [(x, ratings.keys() - set(x)) for x in combinations(ratings, len(ratings) // 2)]
    min_difference = min(
        abs(np.mean([ratings[x] for x in a]) - np.mean([ratings[x] for x in b])) for a, b in splits
    )
    assert abs(means["A"] - means["B"]) == pytest.approx(min_difference, abs=1e-6)


@given(RATINGS)
def test_pair_queue_matches_exhaustive_search(ratings):
    def compute_min_cost(values):
        if len(values) % 2:
            return min(compute_min_cost(values[:k] + values[k + 1 :]) for k in range(len(values)))
        return min(
            (
                (values[0] - values[k]) ** 2 + compute_min_cost(values[1:k] + values[k + 1 :])
                for k in range(1, len(values))
            ),
            default=0,
        )

    assert (predictor.pair_queue(ratings)["gap"] ** 2).sum() == compute_min_cost(list(ratings.values()))


def test_matchmake_command_splits_players_equally(cli):
    assert cli("matchmake", "demo-contests", "--teams", "--format", "csv").table[
        "side"
    ].value_counts().tolist() == [40, 40]
