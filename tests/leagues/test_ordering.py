"""Within a day, order is taken from times, then rounds. Where it is unknown, the matches are one period."""

import numpy as np
import pandas as pd
import pytest

import leagues
from leagues.schema.ordering import find_period_starts


def make_day(**columns):
    frame = pd.DataFrame(columns).assign(date="2024-03-02", home_score=1, away_score=0)
    return frame.assign(home=[f"Host {x}" for x in frame.index], away=[f"Visitor {x}" for x in frame.index])


@pytest.mark.parametrize(
    "rounds",
    [
        ["Q1", "Q2", "RR", "R128", "R64", "R32", "R16", "QF", "SF", "F"],
        ["1st Round", "2nd Round", "Quarterfinals", "Semifinals", "The Final"],
        ["Group A", "Round of 32", "1/8-finals", "Quarter-final", "Semi-finals", "Final"],
        ["1.4", "2.1", "9.2", "10.1"],
        ["R8", "R15", "R16", "R17"],
        ["First round", "Second round", "Last 16"],
    ],
)
def test_rounds_order_a_day(rounds):
    table = leagues.read(make_day(round=rounds[::-1]))
    assert table["round"].tolist() == rounds
    assert find_period_starts(table).tolist() == list(range(1, len(rounds)))


@pytest.mark.parametrize(
    ("columns", "expected_starts"),
    [
        ({"time": ["12:00", "12:00", "15:00"]}, [2]),
        ({"time": ["12:00", "12:00", "15:00"], "round": ["SF", "F", "QF"]}, [1, 2]),
        ({"time": ["12:00", None, "15:00"]}, []),
        ({"time": ["12:00", None, "15:00"], "round": ["SF", "SF", "F"]}, [2]),
        ({"round": ["SF", "Plate", "F"]}, []),
        ({"round": ["1", "2", "1"], "stage": ["Swiss", "Swiss", "Cup"]}, []),
        ({"neutral": [False, False, False]}, []),
    ],
)
def test_unknown_order_is_one_period(columns, expected_starts):
    assert find_period_starts(leagues.read(make_day(**columns))).tolist() == expected_starts


def test_times_in_different_zones_are_compared_in_utc():
    table = leagues.read(make_day(time=["15:00+00:00", "21:00+09:00"]))
    assert table["time"].tolist() == ["21:00", "15:00"]


def test_unsorted_day_is_never_split_before_an_earlier_match():
    table = leagues.read(make_day(round=["QF", "SF", "SF", "F"]))
    assert find_period_starts(table.iloc[[0, 3, 1, 2]]).tolist() == [1]


def test_contests_keep_their_start_times():
    races = {"event": ["Late", "Late", "Early", "Early"], "time": ["16:00", "16:00", "13:30", "13:30"]}
    frame = pd.DataFrame(races).assign(date="2024-03-02", entrant=list("ABAB"), rank=[1, 2, 2, 1])
    table = leagues.read(frame)
    assert table["time"].tolist() == ["13:30", "13:30", "16:00", "16:00"]
    assert find_period_starts(table).tolist() == [2]


def test_tennis_backtest_does_not_learn_the_final_first(cli, data, write):
    """Learning each event final first gave a log loss of 0.6334."""
    file = data / "tennis/atp_matches_2020.csv"
    shuffled = write(pd.read_csv(file).sample(frac=1, random_state=0).to_csv(index=False))
    losses = [
        cli("backtest", source, "--period", "match", "--format", "csv").table["log_loss"].iat[0]
        for source in (file, shuffled)
    ]
    np.testing.assert_allclose(losses, 0.655, atol=0.006)
