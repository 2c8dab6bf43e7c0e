"""A forecast as of a past day lists no pairing that leaks a later result."""

import pandas as pd
import pytest

import leagues
import predictor

CUP = """01 A B group, 01 C D group, 03 A C group, 03 B D group, 10 A D semi, 11 B C semi, 14 D A semi,
15 C B semi, 20 A B final"""


def build_cup(text, until="31"):
    rows = pd.DataFrame([row.split() for row in text.split(",")], columns=["day", "home", "away", "stage"])
    scores = pd.Series(1, rows.index).where(rows["day"] < until)
    rows = rows.assign(date="2020-03-" + rows["day"], home_score=scores, away_score=scores - 1, season=2020)
    return leagues.read(rows.assign(playoff=rows["stage"] != "group", league="x").drop(columns="day"))


def get_listed_days(matches, day, **options):
    predictions = predictor.predict(matches, predictor.Elo(), as_of=f"2020-03-{day:02}", days=30, **options)
    return predictions.table["date"].dt.day.tolist()


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(("day", "expected"), [(3, [3, 3]), (4, [10, 11, 14, 15]), (15, [15]), (16, [20])])
def test_a_round_is_listed_once_the_one_before_is_over(day, expected, labelled):
    matches = build_cup(CUP) if labelled else build_cup(CUP).drop(columns="stage")
    actual = get_listed_days(matches, day)
    # Without stages, a second leg cannot be told from a replay.
    assert actual == ([10, 11] if day == 4 and not labelled else expected)


def test_a_replay_or_a_conditional_game_is_not_leaked():
    replay = build_cup("01 A B group, 10 A B semi, 10 C D semi, 14 B A semi")
    assert (get_listed_days(replay, 9), get_listed_days(replay, 11)) == ([10, 10], [14])
    series = build_cup(",".join(["01 A B group", *(f"1{game} A B final" for game in range(7))]))
    assert (get_listed_days(series, 9), get_listed_days(series, 14)) == ([10, 11, 12, 13], [14])


def test_groups_are_hidden_until_qualifying_ends():
    matches = build_cup("01 A B qualifying, 05 B A qualifying, 10 A C group, 12 C D group")
    assert (get_listed_days(matches, 2), get_listed_days(matches, 6)) == ([5], [10, 12])


def test_a_table_saved_on_the_as_of_day_is_not_masked():
    assert get_listed_days(build_cup(CUP, until="03"), 3) == [3, 3, 10, 11, 14, 15, 20]


def test_a_named_match_does_not_leak_the_final():
    assert get_listed_days(build_cup(CUP), 12, match=("A", "B")) == [12]
