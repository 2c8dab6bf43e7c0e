"""The providers' real files. Counts come from the csv and json modules, or from the providers."""

import csv
import json

import openpyxl
import pandas as pd
import pytest

import leagues
from leagues.schema.columns import swap_sides


def read_csv_rows(path):
    with path.open(encoding="latin-1", newline="") as file:
        return list(csv.reader(file))


def test_every_football_data_file(data):
    files = [x for x in data.glob("soccer/football-data/**/*.csv") if x.parent.name != "bad-responses"]
    assert len(files) > 150
    for path in files:
        header, *rows = read_csv_rows(path)
        home = next(header.index(name) for name in ("HomeTeam", "HT", "Home") if name in header)
        assert len(leagues.read(path)) == sum(len(row) > home and bool(row[home].strip()) for row in rows), (
            path
        )


def test_every_openfootball_file(data):
    for path in data.glob("soccer/openfootball/*/*.json"):
        assert len(leagues.read(path)) == len(json.loads(path.read_bytes())["matches"]), path


def test_every_nhl_results_file(data):
    for path in data.glob("nhl/results/*/*.csv"):
        assert len(leagues.read(path)) == sum(
            bool(row) and row[0][:1].isdigit() for row in read_csv_rows(path)
        ), path


def test_every_nhl_odds_workbook(data):
    for path in data.glob("nhl/odds/sbr/*.xlsx"):
        rows = (
            openpyxl.load_workbook(path, read_only=True).worksheets[0].iter_rows(min_row=2, values_only=True)
        )
        assert 2 * len(leagues.read(path)) == sum(row[0] is not None for row in rows), path


def test_nfl_files_and_internationals(data, nfl_file):
    files = [nfl_file, *data.glob("nfl/*/nfl_*.csv"), data / "soccer/international_results/results.csv"]
    for path in files:
        assert len(leagues.read(path)) == len(read_csv_rows(path)) - 1, path


def test_franchises_keep_one_name(nfl, nhl):
    assert nfl["home"].nunique() == nhl["home"].nunique() == 32
    assert (nfl["status"] == "scheduled").sum() == 79


def test_two_sources_that_swap_the_sides_of_neutral_games(data, nfl_file, nfl):
    merged = leagues.read(nfl_file, data / "nfl/538_nfl_elo")
    columns = ["date", "home", "away", "home_score", "odds_home"]
    tables = (swap_sides(x, x["home"] > x["away"])[columns] for x in (merged, nfl))
    pd.testing.assert_frame_equal(*(x.sort_values(columns[:2], ignore_index=True) for x in tables))


def test_openfootball_and_football_data_merge(data, football_data):
    seasons = [f"{year}{year + 1}" for year in range(15, 25)]
    files = [
        football_data / season / f"{code}.csv"
        for season in seasons
        for code in ("E0", "SP1", "D1", "I1", "F1")
    ]
    baseline = leagues.read(files)
    merged = leagues.read(files, *(data / "soccer/openfootball" / f"20{x[:2]}-{x[2:]}" for x in seasons))
    played = merged[merged["status"] != "cancelled"]
    assert set(merged["home"]) == set(baseline["home"])
    assert not merged.duplicated(["season", "home", "away", "playoff"]).any()
    assert len(played[played["home_score"].notna()]) == pytest.approx(len(baseline), abs=2)


def test_misdated_matches_do_not_leak(data):
    table = leagues.read(data / "soccer/openfootball/2019-20/en.1.json")
    assert table["date"].min() == pd.Timestamp("2019-08-09")
    assert (table["date"] >= "2020-07-01").sum() == 66


def test_football_data_irregularities(football_data):
    union = leagues.read(football_data / "2425/D1.csv").query("home == 'Union Berlin' and away == 'Bochum'")
    assert union["status"].item() == "awarded"
    assert set(leagues.read(football_data / "1920/I1.csv")["season"]) == {2019}
    assert set(leagues.read(football_data / "2425/E0.csv")["odds_source"]) == {"AvgC"}
