"""The HTTP client and the download cache, against a loopback server."""

import datetime as dt
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
import zlib
from pathlib import Path

import pandas as pd
import pytest
from mirror import FOOTBALL_DATA, NFL, NHL, OPENFOOTBALL, reply, reply_slowly, reply_undelimited

import leagues

GAMES = b"""game_id,season,game_type,gameday,away_team,away_score,home_team,home_score
2024_01_BAL_KC,2024,REG,2024-09-05,BAL,20,KC,27
2024_01_GB_PHI,2024,REG,2024-09-06,GB,29,PHI,34
"""
MORE_GAMES = GAMES + b"2024_01_PIT_ATL,2024,REG,2024-09-08,PIT,18,ATL,10\n"


def list_cached_files():
    return [x for x in Path(os.environ["PREDICTOR_CACHE"]).rglob("*") if x.suffix in (".csv", ".json")]


def test_an_nhl_season(mirror, data):
    mirror.serve_nhl(data)
    table = leagues.load("nhl", season=2024)
    assert len(table) == 1312
    assert table["decided_in"].value_counts().to_dict() == {
        "regulation": 777,
        "overtime": 144,
        "shootout": 50,
    }
    assert (table["status"] == "scheduled").sum() == 341
    weeks = {path: json.loads(body)["gameWeek"] for path, body in mirror.files.items()}
    local = {str(game["id"]): day["date"] for week in weeks.values() for day in week for game in day["games"]}
    assert table["date"].dt.strftime("%Y-%m-%d").tolist() == table["match_id"].map(local).tolist()
    mirror.asked.clear()
    pd.testing.assert_frame_equal(leagues.load("nhl", season=2024), table)
    states = {
        path: {game["gameState"] for day in week for game in day["games"]} for path, week in weeks.items()
    }
    finished = {path for path in states if states[path] <= {"OFF", "FINAL"}}
    assert len(finished) > 15
    assert not finished & {path for path, _ in mirror.asked}


def test_an_interrupted_download_resumes(mirror, data):
    mirror.serve_nhl(data)
    mirror.scripts[f"{NHL}/2024-11-01"] = [reply(500)] * 4
    with pytest.raises(leagues.DownloadError, match="resume"):
        leagues.load("nhl", season=2024, warm_up=False)
    mirror.asked.clear()
    assert len(leagues.load("nhl", season=2024, warm_up=False)) == 1312
    weeks = [path for path, _ in mirror.asked if path.startswith(NHL)]
    assert weeks[0] == f"{NHL}/2024-11-01"


def test_soccer_by_name(mirror, data, cli):
    mirror.serve_openfootball(data)
    run = cli("backtest", "epl", "--season", 2024, "-m", "elo", "--format", "csv")
    assert set(run.table["matches"]) == {380}
    assert "--provider football-data" in run.err
    assert all("openfootball" in path and "2017-18" not in path for path, _ in mirror.asked)
    assert mirror.asked[0][1]["User-Agent"].startswith("sports-predictor/")


def test_football_data_shows_its_terms_once_and_links_divisions(mirror, football_data, cli):
    for code in ("E0", "E1"):
        mirror.files[f"{FOOTBALL_DATA}/mmz4281/2425/{code}.csv"] = (
            football_data / f"2425/{code}.csv"
        ).read_bytes()
    arguments = (
        "backtest",
        "epl",
        "--season",
        2024,
        "-m",
        "elo",
        "--provider",
        "football-data",
        "--format",
        "csv",
    )
    first, second = cli(*arguments), cli(*arguments)
    assert ("not open data" in first.err, "not open data" in second.err) == (True, False)
    assert set(first.table["matches"]) == {380}
    assert len(leagues.load("epl", season=2024, provider="football-data")) == 380 + 552


@pytest.mark.parametrize(
    ("league", "code", "name"),
    [("belgium", "B1", "9394_B1_http300.html"), ("primeira-liga", "P1", "9394_P1_is_SP1.csv")],
)
def test_invalid_responses_are_rejected_and_not_cached(mirror, data, league, code, name):
    body = (data / "soccer/football-data/bad-responses" / name).read_bytes()
    mirror.files[f"{FOOTBALL_DATA}/mmz4281/9394/{code}.csv"] = body
    with pytest.raises(leagues.DownloadError, match="rejected"):
        leagues.load(league, season=1993, provider="football-data")
    assert not list_cached_files()


FAULTS = {
    "HTTP 404": reply(404),
    "HTTP 429": reply(429),
    "HTTP 500": reply(500),
    "timed out": lambda _: time.sleep(0.6),
    "truncated": reply(200, MORE_GAMES[:150], {"Content-Length": len(MORE_GAMES)}),
    "long wait": reply(503, headers={"Retry-After": "3600"}),
    "redirect is malformed": reply(302, headers={"Location": "http://[broken"}),
    "its redirect": reply(302, headers={"Location": NFL}),
    "web page": reply(200, b"<html><body>Sign in</body></html>"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_is_reported_and_never_replaces_a_valid_entry(mirror, fault, monkeypatch, caplog):
    monkeypatch.setenv("PREDICTOR_TIMEOUT", "0.3")
    mirror.scripts[NFL] = [FAULTS[fault]] * 9
    with pytest.raises(leagues.DownloadError, match=fault):
        leagues.load("nfl")
    assert not list_cached_files()
    monkeypatch.setenv("PREDICTOR_TIMEOUT", "10")
    mirror.scripts[NFL] = [reply(200, GAMES)] + [FAULTS[fault]] * 9
    leagues.load("nfl")
    monkeypatch.setenv("PREDICTOR_TIMEOUT", "0.3")
    assert len(leagues.load("nfl")) == 2
    assert "hours old" in caplog.text
    assert list_cached_files()[0].read_bytes() == GAMES


def test_retry_after_is_honoured(mirror):
    mirror.scripts[NFL], mirror.files[NFL] = [reply(429, headers={"Retry-After": "1"})], GAMES
    started = time.monotonic()
    assert len(leagues.load("nfl")) == 2
    assert time.monotonic() - started >= 1


def test_revalidation_offline_and_refresh(mirror):
    with pytest.raises(leagues.DownloadError, match="not in the cache"):
        leagues.load("nfl", offline=True)
    mirror.files[NFL] = GAMES
    for options in ({}, {}, {"offline": True}, {"refresh": True}):
        assert len(leagues.load("nfl", **options)) == 2
    request_headers = [headers for path, headers in mirror.asked if path == NFL]
    assert ["If-None-Match" in headers for headers in request_headers] == [False, True, False]
    mirror.files[NFL] = MORE_GAMES
    assert len(leagues.load("nfl")) == 3


def test_a_kill_during_a_write_keeps_the_old_entry(mirror):
    mirror.files[NFL] = GAMES
    leagues.load("nfl")
    mirror.files[NFL] = MORE_GAMES
    script = "import os, leagues; os.fsync = lambda _: os.kill(os.getpid(), 9); leagues.load('nfl')"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert len(leagues.load("nfl", offline=True)) == 2
    assert len(leagues.load("nfl")) == 3


def test_two_processes_share_the_cache(mirror):
    mirror.files[NFL] = GAMES
    script = (
        "import leagues, leagues.download.client as client;"
        " client.Client._wait_for_rate_limit = lambda *_: None;"
        " [leagues.load('nfl', refresh=True) for _ in range(10)]"
    )
    runs = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert [path.read_bytes() for path in list_cached_files()] == [GAMES]


@pytest.mark.parametrize(("league", "day"), [("epl", "2025-02-14"), ("nhl", "2025-02-24")])
def test_predict_by_name(mirror, data, cli, league, day):
    mirror.serve_nhl(data)
    mirror.serve_openfootball(data)
    table = cli("predict", league, "--as-of", day, "--format", "csv").table
    listed = leagues.load(league, season=2024).query("league == @league")["date"]
    assert len(table) == listed.between(day, pd.Timestamp(day) + pd.Timedelta(days=6)).sum() > 9


E0 = f"{FOOTBALL_DATA}/mmz4281/2425/E0.csv"
TEAMS = ("Alder", "Birch", "Cedar", "Damson", "Elm", "Fir")


def build_season_csv(rows=30, year=2024, code="E0", meetings=1):
    """An invented season in Football-Data's layout: six teams, and a match every nine days to May."""
    lines = ["Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,B365H,B365D,B365A"]
    for number, (home, away) in enumerate(list(itertools.permutations(TEAMS, 2)) * meetings):
        day = dt.date(year, 8, 20) + dt.timedelta(days=9 * number // meetings)
        lines.append(f"{code},{day:%d/%m/%Y},{home},{away},2,1,2.10,3.40,3.55")
    return "".join(f"{line}\n" for line in lines[: rows + 1]).encode()


def load_epl(**options):
    return leagues.load("epl", **{"season": 2024, "provider": "football-data", "warm_up": False} | options)


def get_cache_directory():
    return Path(os.environ["PREDICTOR_CACHE"])


def set_fetch_date(day):
    for path in get_cache_directory().rglob("*.record"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"fetched": f"{day}T00:00:00+00:00"}))


def test_a_season_truncated_after_a_row_is_revalidated(mirror):
    mirror.files[E0] = build_season_csv()
    mirror.fault = reply_undelimited(build_season_csv(14), f"ETag: {zlib.crc32(build_season_csv())}\r\n")
    assert len(load_epl()) == len(load_epl()) == 14
    mirror.fault = None
    assert len(load_epl()) == 30


@pytest.mark.parametrize(
    "response",
    [
        reply_undelimited(build_season_csv()[:-2]),
        reply_undelimited(build_season_csv()[:-20]),
        reply(200, build_season_csv()[:-12]),
    ],
)
def test_a_season_truncated_inside_a_row_is_rejected(mirror, response):
    mirror.fault = response
    with pytest.raises(leagues.DownloadError, match="truncated"):
        load_epl()
    assert not list_cached_files()


def test_a_league_that_meets_four_times_is_not_final_at_half_way(mirror):
    path = f"{FOOTBALL_DATA}/mmz4281/2425/SC0.csv"
    for rows in (30, 60):
        mirror.files[path] = build_season_csv(rows, code="SC0", meetings=2)
        assert len(leagues.load("scotland", season=2024, provider="football-data", warm_up=False)) == rows


def test_a_truncation_is_retried_and_a_complete_season_needs_no_content_length(mirror):
    mirror.scripts[E0] = [reply_undelimited(build_season_csv(14)), reply_undelimited(build_season_csv())]
    assert len(load_epl()) == len(load_epl()) == 30
    assert len(mirror.asked) == 2


def test_a_copied_cache_keeps_its_age_and_is_completed(mirror, monkeypatch, tmp_path, caplog):
    mirror.files[E0] = build_season_csv(14)
    load_epl()
    set_fetch_date("2025-01-15")
    shutil.copytree(get_cache_directory(), tmp_path / "copy", copy_function=shutil.copy)
    monkeypatch.setenv("PREDICTOR_CACHE", str(tmp_path / "copy"))
    assert len(load_epl(offline=True)) == 14
    assert "cached copy of 2025-01-1" in caplog.text
    assert "epl 2024 lacks 16" in caplog.text
    mirror.files[E0] = build_season_csv()
    assert len(load_epl()) == 30


def test_a_finished_season_is_revalidated_after_30_days(mirror):
    mirror.files[E0] = build_season_csv()
    load_epl()
    mirror.files[E0] = build_season_csv().replace(b"Birch,2,1", b"Birch,5,1", 1)
    os.utime(list_cached_files()[0], (0, 0))
    assert load_epl()["home_score"].max() == 2
    set_fetch_date(dt.date.today() - dt.timedelta(days=31))
    assert load_epl()["home_score"].max() == load_epl()["home_score"].max() == 5
    assert len(mirror.asked) == 2


def test_a_cached_file_without_metadata_is_downloaded_again(mirror):
    path = get_cache_directory() / E0[1:]
    path.parent.mkdir(parents=True)
    path.write_bytes(build_season_csv(14))
    mirror.files[E0] = build_season_csv()
    with pytest.raises(leagues.DownloadError, match="epl 2024 is not in the cache"):
        load_epl(offline=True)
    assert len(load_epl()) == len(load_epl(offline=True)) == 30
    assert "If-None-Match" not in mirror.asked[0][1]


def build_nfl_csv(played=300, listed=340, first=0):
    """Invented games, one a day."""
    lines = [GAMES.decode().splitlines()[0]]
    for number in range(first, listed):
        day = dt.date(2023, 9, 1) + dt.timedelta(days=number)
        away, home = (20, 27) if number < played else ("", "")
        lines.append(f"g{number},2023,REG,{day},T{number % 19},{away},U{number % 23},{home}")
    return "".join(f"{line}\n" for line in lines).encode()


LOSSES = {
    "the last weeks": build_nfl_csv(listed=280),
    "the latest result": build_nfl_csv(played=299),
    "fixtures": build_nfl_csv(listed=330),
    "old results, offset by new ones": build_nfl_csv(played=320, listed=360, first=10),
}
CORRECTIONS = {
    "scores": build_nfl_csv().replace(b",27\n", b",28\n"),
    "names": build_nfl_csv().replace(b",T", b",Team"),
    "dates": build_nfl_csv().replace(b"2023-09-", b"2023-08-"),
    "two withdrawn": build_nfl_csv(first=2),
}


@pytest.mark.parametrize("lost", LOSSES)
def test_a_response_that_lost_matches_keeps_the_entry(mirror, caplog, lost):
    mirror.scripts[NFL], mirror.files[NFL] = [reply(200, build_nfl_csv())], LOSSES[lost]
    pd.testing.assert_frame_equal(leagues.load("nfl"), leagues.load("nfl"))
    assert "the response lacks" in caplog.text
    leagues.load("nfl", refresh=True)
    assert list_cached_files()[0].read_bytes() == LOSSES[lost]


@pytest.mark.parametrize("changed", CORRECTIONS)
def test_a_correction_replaces_the_entry(mirror, changed):
    for body in (build_nfl_csv(), CORRECTIONS[changed]):
        mirror.files[NFL] = body
        leagues.load("nfl")
        assert list_cached_files()[0].read_bytes() == body


def build_nhl_week(*states):
    games = [
        {"id": number, "season": 20242025, "gameType": 2, "gameState": state}
        | {"homeTeam": {"abbrev": f"H{number}", "score": 3}, "awayTeam": {"abbrev": f"A{number}", "score": 1}}
        for number, state in enumerate(states, start=1)
    ]
    return json.dumps({"gameWeek": [{"date": "2024-10-04", "games": games}]}).encode()


def test_an_nhl_week_accepts_new_results_but_no_rollback(mirror):
    def load_counts(*states):
        mirror.files[f"{NHL}/2024-10-04"] = build_nhl_week(*states)
        table = leagues.load("nhl", season=2024, warm_up=False)
        return len(table), table["home_score"].count()

    assert load_counts("OFF", "FUT", "FUT", "FUT", "FUT") == (5, 1)
    assert load_counts("FUT", "FUT", "FUT", "FUT", "FUT") == load_counts("OFF") == (5, 1)
    assert load_counts("OFF", "OFF") == load_counts("OFF", "OFF", "OFF") == (2, 2)
    set_fetch_date("2024-10-05")
    assert load_counts("OFF", "OFF", "OFF") == (3, 3)


@pytest.mark.parametrize("sent", [0, len(b"HTTP/1.0 200 OK\r\n\r\n")])
def test_slow_headers_or_a_slow_body_time_out_at_the_deadline(mirror, monkeypatch, caplog, sent):
    mirror.files[NFL] = GAMES
    leagues.load("nfl")
    raw = b"HTTP/1.0 200 OK\r\n\r\n" + MORE_GAMES
    mirror.fault = reply_slowly(raw[:sent], raw[sent:])
    monkeypatch.setenv("PREDICTOR_TIMEOUT", "0.3")
    started = time.monotonic()
    assert len(leagues.load("nfl")) == 2
    assert time.monotonic() - started < 5  # The whole response would take ten seconds.
    assert "timed out" in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        (reply(503), "HTTP 503", 4),
        (reply(403), "HTTP 403", 1),
        (FAULTS["web page"], "web page", 1),
        (reply_undelimited(b'{"name": "Cut'), "truncated", 2),
    ],
)
def test_a_failed_host_gets_no_further_requests(mirror, fault, cause, requests):
    mirror.fault = fault
    with pytest.raises(leagues.DownloadError, match=cause):
        leagues.load("epl")
    assert len(mirror.asked) == requests
    assert mirror.asked[0][0].startswith(OPENFOOTBALL)


def test_football_data_is_tried_without_www(mirror):
    mirror.scripts[f"{FOOTBALL_DATA}/mmz4281/1920/E0.csv"] = [reply(503)] * 4
    mirror.files[E0.replace("www.", "")] = build_season_csv()
    assert len(load_epl(warm_up=True)) == 30
    assert sum("www." in path for path, _ in mirror.asked) == 4
    mirror.fault = reply(503)
    assert len(load_epl(warm_up=True)) == 30


def test_a_failed_season_is_not_skipped_silently(mirror):
    mirror.files[E0] = build_season_csv()
    load_epl()
    mirror.fault = reply(503)
    with pytest.raises(leagues.DownloadError, match=r"without epl 2019.*offline=True"):
        load_epl(warm_up=True)
    assert len(load_epl(warm_up=True, offline=True)) == 30


def test_a_name_selects_the_league_and_a_path_the_directory(mirror, monkeypatch, tmp_path, cli):
    monkeypatch.chdir(tmp_path)
    Path("nfl").mkdir()
    for name in ("nfl/games.csv", "demo", "mine"):
        Path(name).write_bytes(MORE_GAMES)
    mirror.files[NFL] = GAMES
    run = cli("matches", "nfl", "--format", "csv")
    assert len(run.table) == 2
    assert "./nfl" in run.err
    assert len(leagues.load("demo")) > 100
    assert len(leagues.load(Path("nfl"))) == 3
    for source in ("./nfl", "nfl/", "./demo", "mine"):
        assert len(cli("matches", source, "--format", "csv").table) == 3
