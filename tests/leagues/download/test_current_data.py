"""The freshness check, and the providers that resolve it."""

import gzip
import io
import json
import logging
import os
import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
import simulated_sources
from mirror import FOOTBALL_DATA, NFL, OPENFOOTBALL, reply

import leagues
import predictor
from leagues.download import client
from leagues.download.servers import Server
from leagues.freshness import record_downloads
from leagues.providers.cup_matches import is_placeholder

API = "/api.football-data.org/v4/competitions"
RAW = "/raw.githubusercontent.com"
KEY = "0123456789abcdef0123456789abcdef"
NEW_YEAR = ("--as-of", "2027-01-01")
SIMULATE = ("simulate", "epl", *NEW_YEAR, "--runs", 200, "--format", "csv")
PREDICT = ("predict", "epl", *NEW_YEAR, "--days", 3, "--format", "csv")


@pytest.fixture
def current_mirror(mirror, data):
    """Serve the providers as they stood on 1 January 2027."""
    root = data / "current"
    for path in root.glob("openfootball/*/en.*.json"):
        mirror.files[f"{OPENFOOTBALL}/{path.parent.name}/{path.name}"] = path.read_bytes()
    for path in root.glob("football-data/**/*.csv"):
        mirror.files[f"{FOOTBALL_DATA}/{path.relative_to(root / 'football-data')}"] = path.read_bytes()
    for path in root.glob("football-data-org/*.json"):
        code, season = path.stem.split("_")
        mirror.files[f"{API}/{code}/matches?season={season}"] = path.read_bytes()
    return mirror


@pytest.fixture
def api_key(monkeypatch):
    monkeypatch.setenv("FOOTBALL_DATA_ORG_KEY", KEY)


def test_outdated_downloads_stop_every_forecast_and_name_the_fix(current_mirror, cli, tmp_path):
    commands = [("simulate",), ("predict",), ("ratings",), ("explain",), ("publish", "-o", tmp_path / "site")]
    commands += [("odds", "--match", "Arsenal", "Chelsea"), ("predict", "--ledger", tmp_path / "ledger.db")]
    for command, *options in commands:
        error = cli(command, "epl", *NEW_YEAR, *options).error
        assert "130 results are missing" in error  # Rounds 6 to 18, of ten matches each.
        for fix in ("predictor accept-terms football-data", "FOOTBALL_DATA_ORG_KEY", "--allow-stale"):
            assert fix in error
    assert all(path.startswith(OPENFOOTBALL) for path, _ in current_mirror.asked)
    assert not (tmp_path / "site").exists()


def test_allow_stale_an_earlier_day_and_a_saved_file_are_not_stopped(current_mirror, cli, data):
    assert set(cli(*SIMULATE, "--allow-stale").table["played"]) == {5}
    assert cli("ratings", "epl", "--as-of", "2026-09-25").code == 0
    assert cli("ratings", data / "current/openfootball/2026-27/en.1.json", *NEW_YEAR).code == 0


def test_the_python_api_raises_and_never_prompts(current_mirror, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    matches = leagues.load("epl")
    for function in (predictor.predict, predictor.simulate, predictor.explain, predictor.chances_by_week):
        with pytest.raises(leagues.StaleDataError, match=r"accept-terms.*allow_stale=True"):
            function(matches)
    assert len(predictor.predict(matches, as_of="2027-01-01", days=3, allow_stale=True).table) == 10
    assert (
        len(predictor.predict(leagues.load("epl", allow_stale=True), as_of="2027-01-01", days=3).table) == 10
    )


def test_accepted_terms_give_current_results_odds_and_the_whole_schedule(current_mirror, cli):
    assert "not open data" in cli("accept-terms", "football-data").out
    table = cli(*SIMULATE).table
    assert table["played"].tolist() == [18] * 20
    assert cli(*PREDICT).table["market_home"].notna().tolist() == [True] * 10
    assert (leagues.load("epl")["league"] == "epl").sum() == 380
    assert cli("accept-terms", "football-data", "--revoke").code == 0
    assert "accept-terms" in cli(*SIMULATE).error
    assert "football-data" in cli("accept-terms", "openfootball").error


def test_the_key_gives_current_results_and_reaches_only_its_service(current_mirror, api_key, cli, caplog):
    caplog.set_level(logging.DEBUG, "urllib3")
    simulated, predicted = cli(*SIMULATE), cli(*PREDICT)
    assert simulated.table["played"].tolist() == [18] * 20
    assert predicted.table["fair_home"].notna().tolist() == [True] * 10
    for path, headers in current_mirror.asked:
        assert headers["X-Auth-Token"] == (KEY if path.startswith(API) else None)
        assert KEY not in path
    cached = [path.read_text() for path in Path(os.environ["PREDICTOR_CACHE"]).rglob("*") if path.is_file()]
    assert KEY not in "".join([*cached, caplog.text, simulated.err, predicted.err])


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (reply(400, f'{{"message": "Your API token {KEY} is invalid."}}'.encode()), "key was rejected"),
        (reply(403), "does not cover it"),
        (reply(429), "request limit"),
        (reply(429, headers={"X-RequestCounter-Reset": 59}), "long wait"),
        (reply(302, headers={"Location": "/elsewhere"}), "redirects"),
    ],
)
def test_a_failure_of_the_service_is_named_and_stops_the_forecast(
    current_mirror, api_key, cli, response, cause
):
    current_mirror.scripts[f"{API}/PL/matches?season=2026"] = [response] * 4
    run = cli(*PREDICT)
    assert "out of date" in run.error
    assert cause in run.err
    assert KEY not in run.err
    assert "/elsewhere" not in [path for path, _ in current_mirror.asked]


def test_missing_results_are_counted_once_and_up_to_the_requested_day(current_mirror, cli):
    stopped = cli(*PREDICT)
    assert "130 results are missing" in stopped.error
    # The other line counts the earlier seasons that this mirror lacks.
    assert [line.split(":")[0] for line in stopped.err.splitlines()] == ["While reading", "Error"]
    assert "epl 2026 lacks 130" in cli(*PREDICT, "--allow-stale").err
    cli("accept-terms", "football-data")
    run = cli(*PREDICT)
    assert run.code == 0
    assert "epl 2026 lacks" not in run.err


def test_the_first_remedy_for_a_named_provider_works(current_mirror, cli, football_data, monkeypatch):
    current_mirror.files[f"{FOOTBALL_DATA}/mmz4281/2526/D1.csv"] = (
        football_data / "2526/D1.csv"
    ).read_bytes()
    command = ("predict", "bundesliga", *NEW_YEAR, "--days", 14, "-m", "elo", "--format", "csv")
    error = cli(*command, "--provider", "football-data").error
    remedy = re.search(r"data, set (\w+) to a free key from \S+ and pass ([^.,]+)", error)
    assert remedy[2] == "--provider football-data --provider football-data-org"
    monkeypatch.setenv(remedy[1], KEY)
    assert f"data, pass {remedy[2]}." in cli(*command, "--provider", "football-data").error
    assert len(cli(*command, *shlex.split(remedy[2])).table) >= 9


def test_a_rejected_key_is_reported_with_its_request_and_in_the_final_error(current_mirror, api_key, cli):
    current_mirror.scripts[f"{API}/PL/matches?season=2026"] = [reply(401)]
    run = cli(*PREDICT)
    assert re.findall(r"/competitions/([^\s:]+)", run.err) == ["PL/matches?season=2026"]
    assert "the key was rejected (HTTP 401); check FOOTBALL_DATA_ORG_KEY" in run.error


def test_the_named_service_needs_a_key(mirror, cli):
    assert "FOOTBALL_DATA_ORG_KEY" in cli("matches", "epl", "--provider", "football-data-org").error
    assert not mirror.asked


def test_the_eleventh_request_of_a_minute_waits(monkeypatch):
    delays = []
    monkeypatch.setattr(client.time, "sleep", delays.append)
    http_client = client.Client({})
    for _ in range(11):
        http_client._wait_for_rate_limit(
            "https://127.0.0.1/", Server(min_interval_seconds=0, requests_per_minute=10)
        )
    assert delays == pytest.approx([0] * 10 + [60], abs=5)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("answer", "exit_code"), [("y\n", 0), ("n\n", 2)])
def test_a_terminal_is_prompted_once(current_mirror, cli, monkeypatch, answer, exit_code):
    monkeypatch.setattr(sys, "stdin", Terminal(answer * 2))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    first, second = (cli("ratings", "epl", *NEW_YEAR, "-m", "elo") for _ in range(2))
    assert (first.code, second.code) == (exit_code, exit_code)
    assert ("not open data" in first.err, "not open data" in second.err) == (True, False)


def test_a_league_without_open_data_names_the_fix(current_mirror, cli):
    assert "accept-terms football-data" in cli("matches", "japan").error
    cli("accept-terms", "football-data")
    assert cli("matches", "japan").code == 0


@pytest.mark.parametrize("enabled", [False, True])
def test_a_season_that_the_open_provider_lacks(current_mirror, cli, data, enabled):
    del current_mirror.files[f"{OPENFOOTBALL}/2026-27/en.1.json"]
    current_mirror.files[f"{OPENFOOTBALL}/2024-25/en.1.json"] = (
        data / "soccer/openfootball/2024-25/en.1.json"
    ).read_bytes()
    if enabled:
        cli("accept-terms", "football-data")
        assert len(cli(*PREDICT).table) == 10
    else:
        assert "season 2025 is missing" in cli(*PREDICT).error
        assert cli(*PREDICT, "--allow-stale").code == 0


def create_download(unplayed_rows):
    """Return a simulated 2024-25 season of weekly rounds from 16 August, marked as a download."""
    matches = leagues.read(pd.read_csv(io.BytesIO(simulated_sources.build_football_data_season(2024))))
    matches.loc[list(unplayed_rows), ["status", "home_score", "away_score"]] = ["scheduled", None, None]
    return record_downloads(matches, {"epl": []}, [], allow_stale=False)


@pytest.mark.parametrize(
    ("unplayed_rows", "as_of", "is_stale"),
    [
        (range(100, 380), "2024-10-26", False),  # One round is due.
        (range(100, 380), "2024-11-02", True),  # Two rounds are due.
        (range(100, 130), "2025-03-01", True),  # A gap of three rounds.
        (range(0, 380, 10), "2025-03-01", False),  # One postponement in each round.
        (range(370, 380), "2025-07-15", False),  # A finished season without its last round.
        (range(0), "2025-08-20", False),  # The off-season.
        (range(0), "2025-09-15", True),  # The next season is absent.
    ],
)
def test_more_than_one_round_must_be_missing(unplayed_rows, as_of, is_stale):
    matches = create_download(unplayed_rows)
    if is_stale:
        with pytest.raises(leagues.StaleDataError):
            leagues.check_freshness(matches, as_of)
    else:
        assert leagues.check_freshness(matches, as_of) is None


def test_a_chosen_past_season_is_not_outdated(mirror):
    simulated_sources.serve_sources(mirror)
    assert leagues.check_freshness(leagues.load("epl", season=2024)) is None
    matches = leagues.load("epl")
    assert leagues.check_freshness(matches, season=2024) is None
    assert leagues.check_freshness(matches[matches["season"] < 2024]) is None
    with pytest.raises(leagues.StaleDataError):
        leagues.check_freshness(matches)


def test_the_nfl_is_checked_too(mirror, cli):
    simulated_sources.serve_sources(mirror)
    assert "32 results are missing" in cli("predict", "nfl", "--as-of", "2025-12-16").error


def test_a_file_without_fixtures_is_outdated_when_its_results_stop(current_mirror, cli, football_data):
    path = f"{FOOTBALL_DATA}/mmz4281/2627/E0.csv"
    current_mirror.files[path] = b"".join(current_mirror.files[path].splitlines(keepends=True)[:51])
    current_mirror.files[path.replace("2627", "2526")] = (football_data / "2526/E0.csv").read_bytes()
    del current_mirror.files[f"{FOOTBALL_DATA}/fixtures.csv"]
    assert "results end on 2026-09-2" in cli("ratings", "epl", *NEW_YEAR, "--provider", "football-data").error


def create_match(home, away, status, stage="LAST_16", date="2026-03-10T20:00:00Z", **score):
    parts = {
        name: dict(zip(("home", "away"), x, strict=True)) for name, x in score.items() if name != "duration"
    }
    return {
        "competition": {"code": "CL", "name": "UEFA Champions League"},
        "season": {"startDate": "2025-09-16"},
        "utcDate": date,
        "status": status,
        "stage": stage,
        "matchday": 1,
        "homeTeam": {"name": home},
        "awayTeam": {"name": away},
        "score": {"duration": score.get("duration", "REGULAR"), **parts},
    }


def test_the_service_supplies_the_champions_league_with_scores_after_90_minutes(mirror, api_key):
    shootout = {"fullTime": (6, 5), "regularTime": (1, 1), "extraTime": (1, 1), "penalties": (4, 3)}
    entries = [
        create_match("Alder", "Birch", "FINISHED", duration="PENALTY_SHOOTOUT", **shootout),
        create_match("Cedar", "Elm", "FINISHED", duration="EXTRA_TIME", fullTime=(3, 2), extraTime=(1, 0)),
        create_match("Fir", "Hazel", "IN_PLAY", fullTime=(1, 0)),
        create_match("Larch", "Maple", "POSTPONED"),
        create_match("Oak", "Pine", "AWARDED", fullTime=(3, 0)),
        create_match("Rowan", "Spruce", "CANCELLED", "LEAGUE_STAGE"),
        create_match("Teak", "Yew", "SCHEDULED", "FINAL", "2026-05-30T00:00:00Z"),
        create_match(None, None, "SCHEDULED", "SEMI_FINALS"),
    ]
    mirror.files[f"{API}/CL/matches?season=2025"] = json.dumps({"matches": entries}).encode()
    table = leagues.load("champions-league", season=2025, warm_up=False).set_index("home").sort_index()
    statuses = ["played", "played", "scheduled", "postponed", "awarded", "cancelled", "scheduled"]
    assert table["status"].tolist() == statuses
    assert table["stage"].tolist() == ["round_of_16"] * 5 + ["league", "final"]
    parts = ["home_score", "away_score", "home_extra_time", "decided_in", "time"]
    assert table.loc["Alder", [*parts, "home_shootout"]].tolist() == [1, 1, 1, "shootout", "21:00", 4]
    assert table.loc["Cedar", parts].tolist() == [2, 2, 1, "overtime", "21:00"]
    assert pd.isna(table.loc["Fir", "home_score"])
    assert pd.isna(table.loc["Teak", "time"])
    assert table["neutral"].tolist() == [False] * 6 + [True]


def test_a_fixture_brought_forward_takes_the_current_providers_date(current_mirror, cli):
    path = f"{OPENFOOTBALL}/2026-27/en.1.json"
    document = json.loads(current_mirror.files[path])
    next(match for match in document["matches"] if match["round"] == "Matchday 19")["date"] = "2027-01-20"
    current_mirror.files[path] = json.dumps(document).encode()
    cli("accept-terms", "football-data")
    assert len(cli(*PREDICT).table) == 10


def test_a_postponement_overrides_the_outdated_schedule(current_mirror, api_key, cli):
    path = f"{API}/PL/matches?season=2026"
    document = json.loads(current_mirror.files[path])
    next(match for match in document["matches"] if match["status"] == "TIMED")["status"] = "POSTPONED"
    current_mirror.files[path] = json.dumps(document).encode()
    assert len(cli(*PREDICT).table) == 9


@pytest.mark.parametrize(
    ("league", "code", "expected"), [("turkey", "tr.1", 207), ("scotland", "sco.1", 135)]
)
def test_missing_results_are_counted_in_every_league(mirror, data, cli, league, code, expected):
    for season in ("2024-25", "2025-26"):
        path = data / f"soccer/openfootball-more/{season}/{code}.json"
        mirror.files[f"{OPENFOOTBALL}/{season}/{code}.json"] = path.read_bytes()
    run = cli("backtest", league, "--season", 2025, "-m", "elo")
    assert run.code == 0
    assert f"{league} 2025 lacks {expected}" in run.err


@pytest.mark.parametrize("failure", [reply(404), reply(503), reply(200, b"not,games\n1,2\n")])
def test_fallback_urls_are_tried_in_order(mirror, failure):
    games = b"".join(simulated_sources.build_nfl_games().splitlines(keepends=True)[:17])
    mirror.scripts[NFL] = [failure] * 4
    mirror.files[f"{RAW}/nflverse/nfldata/master/data/games.csv"] = games
    assert len(leagues.load("nfl")) == 16


def test_the_compressed_url_is_tried_second(mirror):
    mirror.files[f"{NFL}.gz"] = gzip.compress(
        b"".join(simulated_sources.build_nfl_games().splitlines(keepends=True)[:17])
    )
    assert len(leagues.load("nfl")) == len(leagues.load("nfl", offline=True)) == 16
    assert [path for path, _ in mirror.asked if "games" in path] == [NFL, f"{NFL}.gz"]


@pytest.mark.parametrize(
    ("league", "season", "url", "file"),
    [
        ("champions-league", 2024, f"{RAW}/openfootball/champions-league/master", "2024-25/cl.txt"),
        ("champions-league", 2024, f"{RAW}/openfootball/champions-league/master", "2024-25/clq.txt"),
        ("fa-cup", 2024, f"{RAW}/openfootball/england/master", "2024-25/facup.txt"),
        ("efl-cup", 2024, f"{RAW}/openfootball/england/master", "2024-25/eflcup.txt"),
    ],
)
def test_half_of_a_finished_cup_is_replaced(mirror, data, league, season, url, file):
    root = data / "soccer/cups" / url.split("/")[-2]
    mirror.files |= {f"{url}/2024-25/{path.name}": path.read_bytes() for path in root.glob("2024-25/*")}
    lines = (root / file).read_bytes().splitlines(keepends=True)
    mirror.scripts[f"{url}/{file}"] = [reply(200, b"".join(lines[: len(lines) // 2]))]
    truncated, recovered = (len(leagues.load(league, season=season, warm_up=False)) for _ in range(2))
    assert truncated < recovered == len(leagues.load(league, season=season, warm_up=False, refresh=True))


def test_half_of_a_finished_season_of_statistics_is_replaced(mirror, data, nfl_file):
    url = "/github.com/nflverse/nflverse-data/releases/download/stats_team/stats_team_week_2023.csv"
    mirror.files[NFL] = nfl_file.read_bytes()
    mirror.files[url] = (data / "nfl/stats_team/stats_team_week_2023.csv").read_bytes()
    mirror.scripts[url] = [reply(200, b"".join(mirror.files[url].splitlines(keepends=True)[:285]))]
    counts = [leagues.load("nfl", season=2023, warm_up=False)["home_epa"].count() for _ in range(3)]
    assert counts[0] < counts[1] == 272 + 13
    assert [path for path, _ in mirror.asked].count(url) == 2


def test_placeholders_are_left_out(mirror, data, cli, write):
    body = (data / "current/euro.json/2028/euro.json").read_text()
    url = f"{RAW}/openfootball/euro.json/master/2028/euro.json"
    drawn = body.replace('"A1"', '"Wales"').replace('"A2"', '"Spain"')
    assert leagues.read(write(drawn, "euro.json"))[["home", "away"]].to_numpy().tolist() == [
        ["Wales", "Spain"]
    ]
    mirror.files[url] = body.encode()
    assert "no match whose teams are known" in cli("matches", "euro", "--season", 2028).error


def test_placeholders_are_distinguished_from_teams():
    slots = [
        "A1",
        "L4",
        "2B",
        "3A/B/C",
        "3ABCD",
        "W101",
        "N.N.",
        "TBD",
        "UEFA Path A winner",
        "3rd Group D/E/F",
    ]
    assert all(map(is_placeholder, [*slots, "Runner-up Group A", "Loser Match 3", "IC Path 1"]))
    assert not any(map(is_placeholder, ["B36 Tórshavn", "B68", "Third Lanark", "1. FC Köln", "Wales"]))
