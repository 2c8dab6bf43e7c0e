"""An inferred season or sport never depends on later rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leagues
from leagues.calendar import infer_seasons
from leagues.sports import GENERIC, SOCCER, SPORTS

FILES = Path(__file__).parent / "merging/files"
NAME_SETS = [
    ["Alder", "Birch", "Cedar", "Dogwood"],
    ["Arsenal", "Chelsea", "Everton", "Fulham", "Leeds", "Burnley", "Wolves"],
    ["KC", "BAL", "PIT", "CHI", "BUF", "DAL", "DET", "SEA", "GB", "NE", "NO", "SF", "TB"],
    ["Boston Bruins", "Dallas Stars", "Ottawa Senators"],
]
first_days = st.dates(pd.Timestamp("2017-01-01").date(), pd.Timestamp("2021-12-31").date())
gaps = st.sampled_from([1, 4, 7, 7, 7, 7, 14, 19, 30, 60, 110])


@settings(max_examples=300)
@given(first_days, st.lists(gaps, min_size=20, max_size=120), st.sampled_from(list(SPORTS.values())))
def test_every_prefix_has_the_seasons_of_the_whole(first_day, day_gaps, sport):
    days = np.datetime64(first_day) + np.cumsum(day_gaps)
    seasons = infer_seasons(days, sport)
    assert (np.diff(seasons) >= 0).all()
    for stop in range(len(days)):
        assert infer_seasons(days[:stop], sport).tolist() == seasons[:stop].tolist()


@settings(max_examples=30)
@given(st.data(), first_days)
def test_a_file_cut_at_any_day_has_the_sport_and_seasons_of_the_whole(source, first_day):
    rows = []
    day = pd.Timestamp(first_day)
    for _ in range(2):  # The two halves may suggest different sports.
        names = st.permutations(source.draw(st.sampled_from(NAME_SETS)))
        scores = st.integers(0, source.draw(st.sampled_from([4, 40])))
        for _ in range(source.draw(st.integers(1, 15))):
            day += pd.Timedelta(days=source.draw(gaps))
            rows.append((day, *source.draw(names)[:2], source.draw(scores), source.draw(scores)))
    frame = pd.DataFrame(rows, columns=["date", "home", "away", "home_score", "away_score"])
    stop = source.draw(st.integers(1, len(frame)))
    whole, prefix = (leagues.read(part)[["sport", "season"]] for part in (frame[::-1], frame[:stop]))
    assert prefix.to_numpy().tolist() == whole[:stop].to_numpy().tolist()


def test_paused_season_has_equal_ratings_from_both_files(cli):
    options = ["--sport", "soccer", "--as-of", "2020-07-10", "-m", "elo", "--format", "csv"]
    cut, full = (cli("ratings", FILES / f"paused_{name}.csv", *options).table for name in ("cut", "full"))
    pd.testing.assert_frame_equal(cut, full)
    assert leagues.read(FILES / "paused_cut.csv", sport="soccer")["season"].iat[-1] == 2019


def test_spring_results_without_a_league_continue_the_other_sources_season():
    result = {"date": "2025-04-26", "home": "Cedar", "away": "Elm", "home_score": 1, "away_score": 0}
    table = leagues.read(FILES / "league.csv", pd.DataFrame([result]), sport="soccer")
    assert table["season"].tolist() == [2024] * 13


@pytest.mark.parametrize(
    ("sport", "periods"),
    [
        (SOCCER, [("2022-08-06", "2023-05-28", 2022), ("2023-08-12", "2024-05-19", 2023)]),
        (SOCCER, [("2023-01-07", "2023-05-28", 2022), ("2023-08-12", "2024-05-19", 2023)]),
        (SOCCER, [("2023-04-01", "2023-11-12", 2023), ("2024-03-30", "2024-11-10", 2024)]),
        (SOCCER, [("2022-07-15", "2022-11-13", 2022), ("2023-02-17", "2023-06-04", 2022)]),
        (SOCCER, [("2023-08-12", "2024-03-09", 2023), ("2024-06-15", "2024-08-02", 2023)]),
        (GENERIC, [("2020-01-06", "2020-03-09", 2020), ("2020-08-24", "2020-11-16", 2020)]),
        (GENERIC, [("2021-01-04", "2021-12-31", 2021), ("2022-01-03", "2022-12-31", 2022)]),
        (GENERIC, [("2021-11-09", "2022-04-04", 2021), ("2022-11-07", "2023-04-03", 2022)]),
    ],
)
def test_common_calendars(sport, periods):
    weeks = [np.arange(first, last, 7, dtype="datetime64[D]") for first, last, _ in periods]
    expected = np.repeat([season for _, _, season in periods], list(map(len, weeks)))
    assert infer_seasons(np.concatenate(weeks), sport).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("first_match", "expected"),
    [
        (("Arsenal", "Chelsea", 0, 0), "soccer"),
        (("KC", "BAL", 27, 20), "nfl"),
        (("PIT", "CHI", 2, 4), "nhl"),
        (("Leeds", "Hull", 24, 12), "generic"),
        (("Alder", "Birch", 2, 1), "generic"),
    ],
)
def test_sport_is_inferred_from_one_match(first_match, expected):
    frame = pd.DataFrame([first_match], columns=["home", "away", "home_score", "away_score"])
    assert leagues.read(frame.assign(date="2024-10-05"))["sport"].iat[0] == expected


def test_later_rows_that_suggest_another_sport_are_reported(write, caplog):
    rows = "2024-08-03,Alder,Birch,2,1\n2024-08-10,Arsenal,Chelsea,1,1\n2024-08-10,Leeds,Hull,0,2\n"
    assert leagues.read(write(f"date,home,away,home_score,away_score\n{rows}"))["sport"].iat[0] == "generic"
    assert "add sport='soccer'" in caplog.text
