"""Cups and tournaments. The teams' names are real, and the results in this file are invented."""

import json
import re

import pandas as pd
import pytest
import simulated_sources
from mirror import OPENFOOTBALL

import leagues
from leagues.catalog import find_league, is_cup

BASE_PATH = "/raw.githubusercontent.com/openfootball"
INTERNATIONALS = "/raw.githubusercontent.com/martj42/international_results/master/results.csv"
EUROPE = """= UEFA Champions League 2023/24

# Matches    6

» Group A
  Tue Sep/19 2023
    21.00  Arsenal FC (ENG)    v Celtic FC (SCO)       2-1 (0-1)
           Pafos FC (CYP)      v AS Monaco FC (MCO)    0-0
» Round of 16
  Tue Mar/12
    18.45  Celtic FC (SCO)     v Paphos FC (CYP)       3-1 a.e.t. (1-0, 0-0)
» Group B
  Wed Sep/20
           Chelsea FC (ENG)    v 1. FC Köln (GER)      3-0    [awarded]
» Final
  Sat Jun/1
    21.00  Arsenal FC (ENG)    v Celtic FC (SCO)       3-4 pen. 2-2 a.e.t. (1-1, 1-0)
           N.N.                v N.N.
"""
DIALECTS = [
    "» Round 1\n  Sat Aug/12 2023\n    15.30  SV Elm 07 v 1. FC Ash 1846  5-4 pen. 1-1 a.e.t. (0-0)\n",
    "Round 1\n[Sat Aug/12]\n  15.30  SV Elm 07  5-4 pen. 1-1 a.e.t. (0-0, 0-0)  1. FC Ash 1846\n",
    "▪ 1. Round\nSat Aug 12\n  15:30  SV Elm 07  v 1. FC Ash 1846  5-4 pen. 1-1 a.e.t. (0-0) @ Elm Park\n",
]
RESULTS = """date,home_team,away_team,home_score,away_score,tournament,city,country,neutral
2026-03-01,United States,Ghana,1,0,Friendly,Austin,United States,FALSE
2026-06-12,United States,Ghana,2,0,FIFA World Cup,Seattle,United States,FALSE
2026-07-01,Mexico,Ghana,2,1,FIFA World Cup,Houston,United States,TRUE
"""


def read_text(tmp_path, text, name="cup.txt"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return leagues.read(tmp_path / name)


def build_world_cup_json(knockout_score):
    group = {"round": "Matchday 1", "group": "Group D", "date": "2026-06-12", "ground": "Seattle"}
    knockout = {"round": "Round of 32", "date": "2026-07-01", "ground": "Houston"}
    matches = [
        group | {"team1": "Ghana", "team2": "USA", "score": {"ft": [0, 2]}},
        knockout | {"team1": "Mexico", "team2": "Ghana", "score": knockout_score},
        knockout | {"team1": "1E", "team2": "3A/B/C/D/F"},
        {"round": "Final", "date": "2026-07-19", "team1": "W101", "team2": "W102"},
    ]
    return json.dumps({"name": "World Cup 2026", "matches": matches})


def test_a_european_season(tmp_path):
    table = read_text(tmp_path, EUROPE)
    days = ["2023-09-19", "2023-09-19", "2023-09-20", "2024-03-12", "2024-06-01"]
    assert table["date"].tolist() == list(map(pd.Timestamp, days))
    assert set(zip(table["league"], table["season"], strict=True)) == {("champions-league", 2023)}
    assert table["stage"].tolist() == ["group", "group", "group", "round_of_16", "final"]
    assert table["group"].fillna("").tolist() == ["A", "A", "B", "", ""]
    assert table["playoff"].tolist() == [False, False, False, True, True]
    assert table["neutral"].tolist() == [False, False, False, False, True]
    assert table["status"].tolist() == ["played", "played", "awarded", "played", "played"]
    assert table["away_country"].tolist() == ["Scotland", "France", "Germany", "Cyprus", "Scotland"]
    assert table["home"][1] == table["away"][3]
    parts = table.filter(regex="_(score|extra_time|shootout)$").fillna(-1)
    assert parts.iloc[3:].to_numpy().tolist() == [[1, 0, 2, 1, -1, -1], [1, 1, 1, 1, 3, 4]]
    assert table["decided_in"].tolist()[3:] == ["overtime", "shootout"]


@pytest.mark.parametrize("lines", DIALECTS)
def test_the_dialects_agree(tmp_path, lines):
    match = read_text(tmp_path, f"= DFB Pokal 2023/24\n{lines}").iloc[0]
    assert match[["home", "away", "time", "stage"]].tolist() == [
        "SV Elm 07",
        "1. FC Ash 1846",
        "15:30",
        "round_1",
    ]
    assert match[["home_score", "away_extra_time", "home_shootout"]].tolist() == [0, 1, 5]
    assert match["date"] == pd.Timestamp("2023-08-12")


def test_the_weekday_determines_the_year_of_a_late_august(tmp_path):
    lines = "= UEFA Champions League 2019/20\n» Semifinals\nTue Aug/18\nElm (ENG) v Ash (GER) 0-3\n"
    match = read_text(tmp_path, lines).iloc[0]
    assert (match["date"], match["season"], match["neutral"]) == (pd.Timestamp("2020-08-18"), 2019, True)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("Tue Mar/12", "Fri Mar/12", "row 10: 'Fri Mar/12' is not a day"),
        ("2-1 (0-1)", "2-1 (0-", "row 7"),
        ("2-1 (0-1)", "2:1", "row 7"),
        ("3-1 a.e.t.", "0-1 a.e.t.", "row 11: a side has fewer goals"),
        ("  Tue Sep/19 2023\n", "", "row 6: no day"),
    ],
)
def test_an_invalid_line_is_rejected_with_its_row(tmp_path, old, new, error):
    with pytest.raises(leagues.DataError, match=error):
        read_text(tmp_path, EUROPE.replace(old, new))


def test_a_host_is_at_home_only_in_its_own_country(tmp_path):
    table = read_text(tmp_path, build_world_cup_json({"ft": [1, 1], "et": [2, 1]}), "worldcup.json")
    rows = table[["home", "home_score", "away_score", "neutral", "stage"]].to_numpy().tolist()
    assert rows == [["United States", 2, 0, False, "group"], ["Mexico", 1, 1, True, "round_of_32"]]


@pytest.mark.parametrize(("score", "goals"), [({"ft": [1, 1], "et": [2, 1]}, 1), ({}, 2)])
def test_the_internationals_repeat_no_match_of_the_world_cup(mirror, caplog, score, goals):
    mirror.files[f"{BASE_PATH}/worldcup.json/master/2026/worldcup.json"] = build_world_cup_json(
        score
    ).encode()
    mirror.files[INTERNATIONALS] = RESULTS.encode()
    table = leagues.load("world-cup", season=2026)
    assert table["league"].tolist() == ["internationals", "world-cup", "world-cup"]
    assert table["background"].tolist() == [True, False, False]
    assert table["home_score"].tolist() == [1, 2, goals]
    assert ("may include extra time" in caplog.text) == (not score)


def test_a_european_cup_comes_with_the_leagues_under_the_same_names(mirror, cli):
    simulated_sources.serve_sources(mirror)
    upcoming = "» League, Matchday 6\nTue Dec/9 2025\n21.00 Manchester City FC (ENG) v Celtic FC (SCO)\n"
    mirror.files[f"{BASE_PATH}/champions-league/master/2023-24/cl.txt"] = EUROPE.encode()
    mirror.files[f"{BASE_PATH}/champions-league/master/2025-26/cl.txt"] = (
        f"= UEFA Champions League 2025/26\n{upcoming}".encode()
    )
    run = cli("predict", "champions-league", "--as-of", "2025-12-08", "--format", "csv")
    assert run.table[["home", "away"]].to_numpy().tolist() == [["Man City", "Celtic"]]
    assert not any("football-data" in path or "en.2" in path for path, _ in mirror.asked)
    table = leagues.load("champions-league", season=2023, provider="football-data")
    assert table.groupby("league")["background"].all().to_dict() == {"champions-league": False, "epl": True}
    assert table["odds_home"].count() == 3 * 380


def test_a_season_may_predate_the_other_european_cups(mirror):
    text = "= UEFA Champions League 2015/16\n» Group A\nTue Sep/15 2015\nElm (ENG) v Ash (GER) 0-3\n"
    mirror.files[f"{BASE_PATH}/champions-league/master/2015-16/cl.txt"] = text.encode()
    assert leagues.load("champions-league", season=2015)["away_score"].tolist() == [3]


def test_only_the_cup_is_scored(mirror, cli):
    simulated_sources.serve_sources(mirror)
    ties = "= English FA Cup 2024/25\n» Round 3\nSat Jan/11\nArsenal FC v Elm 2-0\nEverton v Fulham 1-1\n"
    mirror.files[f"{BASE_PATH}/england/master/2024-25/facup.txt"] = ties.encode()
    run = cli("backtest", "fa-cup", "--season", 2024, "-m", "elo", "--format", "csv")
    assert set(run.table["matches"]) == {2}
    assert any(path == f"{OPENFOOTBALL}/2024-25/en.4.json" for path, _ in mirror.asked)
    assert leagues.load("fa-cup", season=[2024, 2025])["league"].eq("fa-cup").sum() == 2
    with pytest.raises(leagues.UserError, match="from 2018"):
        leagues.load("fa-cup", season=2012)


def test_is_cup():
    assert all(map(is_cup, ["fa-cup", "UEFA Europa Conference League", "euro", "Copa del Rey"]))
    assert not any(map(is_cup, ["epl", "internationals", "Cupar Sunday League"]))
    assert find_league("fa-cup") not in find_league("championship").divisions


def test_each_real_cup_file_has_the_matches_and_days_that_it_declares(data):
    for file in data.glob("soccer/cups/*/*/*.txt"):
        text = file.read_text(encoding="utf-8")
        table = leagues.read(file)
        undrawn = sum("N.N." in line for line in text.splitlines())
        assert len(table) + undrawn == int(re.search(r"# Matches +(\d+)", text)[1])
        span = (table["date"].max() - table["date"].min()).days
        assert undrawn or span == int(re.search(r"\((\d+)d\)", text)[1])
        assert table["stage"].notna().all()


def test_real_tournaments_agree_with_the_internationals(data):
    results = leagues.read(data / "soccer/international_results/results.csv")
    directories = list(data.glob("soccer/tournaments/*/[12]*"))
    assert len(leagues.read(*directories, data / "soccer/international_results/results.csv")) == len(results)
    hosted = (
        leagues.read(*directories)
        .query("not neutral")
        .merge(results, on=["date", "home", "away"], how="left")
    )
    assert len(hosted) > 70
    assert not hosted["neutral_y"].any()


def test_fivethirtyeight_names_only_known_competitions(data):
    table = leagues.read(data / "soccer/spi/spi_matches.csv")
    known = {name: find_league(name) for name in table["league"].unique()}
    assert all(league and league.name == name for name, league in known.items())
    cups = {name for name, league in known.items() if league.cup}
    assert cups == {"champions-league", "europa-league", "conference-league", "nwsl-challenge-cup"}
