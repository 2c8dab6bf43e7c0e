"""Understat's responses and Kaggle's table of them."""

import gzip
import json

import pandas as pd
import pytest

import leagues

STATISTICS = ["xg", "npxg", "deep", "passes_allowed", "defensive_actions"]
STATISTIC_COLUMNS = [f"{side}_{name}" for side in ("home", "away") for name in STATISTICS]
TABLE = """league,year,h_a,xG,xGA,npxG,deep,scored,missed,date,ppda_att,ppda_def,team
EPL,2016,h,1.9,0.4,1.1,9,2,0,8/13/2016 15:00,200,25,Arsenal
EPL,2016,h,0.7,0.8,0.7,3,2,0,8/13/2016 15:00,210,20,Everton
EPL,2016,a,0.8,0.7,0.8,4,0,2,8/13/2016 15:00,220,21,Watford
EPL,2016,a,0.4,1.9,0.4,2,0,2,8/13/2016 15:00,310,18,Burnley
EPL,2016,a,0.3,1.2,0.3,2,0,1,8/20/2016 15:00,310,18,Burnley
"""


def build_response(start="2016-08-13 15:00:00", xg=("1.9", "0.4")):
    sides = {"h": {"id": "1", "title": "Arsenal"}, "a": {"id": "2", "title": "Burnley"}}
    nulls = {"h": None, "a": None}
    played = {"isResult": True, "goals": {"h": "2", "a": "0"}, "xG": dict(zip("ha", xg, strict=True))}
    upcoming = {"isResult": False, "goals": nulls, "xG": nulls, "h": sides["a"], "a": sides["h"]}
    home = {"date": start, "npxG": 1.1, "deep": 9, "ppda": {"att": 200, "def": 25}}
    away = {"date": start, "npxG": 0.4, "deep": 2, "ppda": {"att": 310, "def": 18}}
    return {
        "teams": {"1": {"id": "1", "history": [home]}, "2": {"id": "2", "history": [away]}},
        "players": [{"goals": "20"}],
        "dates": [
            sides | played | {"datetime": start, "forecast": {"w": "0.8", "d": "0.15", "l": "0.05"}},
            upcoming | {"datetime": "2017-01-14 15:00:00"},
        ],
    }


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_a_response_gives_its_statistics_without_leakage(write, encode):
    table = leagues.read(write(encode(json.dumps(build_response()).encode()), "2016.json.gz").parent)
    assert table.loc[0, STATISTIC_COLUMNS].tolist() == [1.9, 1.1, 9, 200, 25, 0.4, 0.4, 2, 310, 18]
    assert table[["league", "season", "status"]].to_numpy().tolist() == [
        ["epl", 2016, "played"],
        ["epl", 2016, "scheduled"],
    ]
    assert set(table) - set(leagues.schema.columns.CORE) == set(STATISTIC_COLUMNS)
    assert not set(leagues.before_match(table)) & set(STATISTIC_COLUMNS)


def test_the_list_of_matches_reads_alone(write):
    assert leagues.read(write(json.dumps(build_response()["dates"]))).loc[0, "home_xg"] == 1.9


def test_a_start_after_midnight_is_of_the_evening_before(write):
    table = leagues.read(write(json.dumps(build_response("2016-08-14 00:45:00"))))
    assert table.loc[0, "date"] == pd.Timestamp("2016-08-13")


def test_a_match_without_a_shot_was_not_measured(write):
    assert "home_xg" not in leagues.read(write(json.dumps(build_response(xg=("0", "0")))))


def test_responses_without_matches_are_rejected(write):
    with pytest.raises(leagues.DataError, match="lists no matches"):
        leagues.read(write('{"teams": [], "players": [], "dates": []}'))
    corrupt = build_response()
    del corrupt["dates"][1]["h"]
    with pytest.raises(leagues.DataError, match="not in Understat's layout"):
        leagues.read(write(json.dumps(corrupt)))


def test_table_rows_are_paired_by_mirrored_statistics(write, caplog):
    table = leagues.read(write(TABLE))
    assert table[["home", "away"]].to_numpy().tolist() == [["Arsenal", "Burnley"], ["Everton", "Watford"]]
    assert table.loc[0, STATISTIC_COLUMNS].tolist() == [1.9, 1.1, 9, 200, 25, 0.4, 0.4, 2, 310, 18]
    assert "rows without one opponent's row skipped: 1" in caplog.text


@pytest.mark.parametrize(
    ("directory", "code"),
    [("EPL", "E0"), ("Bundesliga", "D1"), ("La_liga", "SP1"), ("Ligue_1", "F1"), ("Serie_A", "I1")],
)
def test_understat_adds_to_football_data_and_changes_no_result(data, directory, code):
    files = [data / f"soccer/football-data/mmz4281/{years}/{code}.csv" for years in ("1516", "1718", "2425")]
    baseline = leagues.read(files)
    understat = data / "soccer/understat"
    merged = leagues.read(understat / "kaggle", understat / directory / "2024.json", files)
    merged = merged[(merged["league"] == baseline["league"][0]) & merged["season"].isin(baseline["season"])]
    key = ["date", "home", "away", "home_score", "away_score", "season"]
    assert len(merged) == len(baseline) == len(merged.merge(baseline, on=key))
    assert merged[STATISTIC_COLUMNS].notna().all(axis=None)
