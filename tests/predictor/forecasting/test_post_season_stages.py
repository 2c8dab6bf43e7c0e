"""A forecast as of a past day lists no match of a stage that the table had not yet determined."""

import pandas as pd
import pytest
from seasons import build_season, get_day_after_round

import leagues
from leagues.as_of.view import AsOfView


@pytest.mark.parametrize(
    ("league", "teams", "meetings"), [("scotland", 12, 3), ("austria", 12, 2), ("mexico", 18, 1)]
)
def test_a_later_stage_is_undetermined_until_the_round_robin_ends(league, teams, meetings):
    rounds = meetings * (teams - 1)
    size = rounds * teams // 2
    matches = leagues.as_matches(
        build_season(league, teams, meetings + 1).head(size + 3).assign(sport="soccer")
    )
    assert (
        AsOfView.build(matches, get_day_after_round(rounds - 1)).is_undetermined.tolist()
        == [False] * size + [True] * 3
    )
    assert not AsOfView.build(matches, get_day_after_round(rounds)).is_undetermined.any()


def test_a_plain_round_robin_is_known_throughout():
    matches = leagues.as_matches(build_season("epl", 20).assign(sport="soccer"))
    assert not AsOfView.build(matches, pd.Timestamp("2023-09-01")).is_undetermined.any()
