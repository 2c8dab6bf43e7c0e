"""The ledger, kept week by week."""

import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import simulated_sources
from samples import simulated

import backtests
import leagues
import predictor


def get_snapshot(table, day):
    is_past = table["date"] < day
    return table.assign(
        status=table["status"].where(is_past, "scheduled"),
        **table[["home_score", "away_score"]].where(is_past, axis=0),
    )


def run_week(ledger, table, day, clock, days=7):
    clock(pd.Timestamp(day) - pd.Timedelta(days=1))
    snapshot = get_snapshot(table, day)
    return ledger.record(predictor.predict(snapshot, predictor.Elo(), as_of=day, days=days), snapshot)


def test_a_season_week_by_week(write, tmp_path, clock):
    table = leagues.read(
        [write(simulated_sources.build_football_data_season(x), f"{x}.csv") for x in (2022, 2023)]
    )
    ledger = predictor.Ledger(tmp_path / "ledger.db")
    for day in pd.date_range("2023-08-08", "2024-05-28", freq="7D"):
        run_week(ledger, table, day, clock)
    assert "0 forecasts added" in run_week(ledger, table, "2023-09-12", clock)
    assert len(ledger.forecasts()) == 380
    weekly = backtests.run(table, predictor.Elo(), season=2023, period="week")
    np.testing.assert_allclose(ledger.score().scores["log_loss"], weekly.scores["log_loss"])


def test_a_late_forecast_is_excluded(cli, tmp_path):
    path = tmp_path / "ledger.db"
    assert (
        "10 were made after the start"
        in cli("predict", "demo", "--as-of", "2024-10-01", "--ledger", path).err
    )
    assert cli("score", path, "--format", "csv").table.empty
    assert cli("score", path, "--late", "--format", "csv").table["matches"][0] == 10
    with pytest.raises(sqlite3.IntegrityError, match="never rewritten"):
        sqlite3.connect(path).execute("UPDATE forecasts SET late = 0")


def test_a_postponed_match_is_linked_and_not_confused_with_the_next_meeting(tmp_path, clock):
    table, ledger = simulated("nhl", seasons=2).assign(season=2019), predictor.Ledger(tmp_path / "ledger.db")
    run_week(ledger, table, "2019-09-03", clock)
    moved = table.index[table["date"] >= "2019-09-03"][0]
    table.loc[moved, "date"] = pd.Timestamp("2020-12-24")
    table = table.sort_values("date", kind="stable")
    run_week(ledger, table, "2020-12-22", clock)
    run_week(ledger, table, "2021-01-05", clock)
    rows = ledger.forecasts().loc[lambda x: x["date"] == pd.Timestamp("2020-12-24")]
    assert (len(rows), rows["match"].nunique()) == (2, 1)
    assert rows["home_score"].tolist() == [table.loc[moved, "home_score"]] * 2


def test_concurrent_and_interrupted_writes_are_atomic(tmp_path, write):
    path, sources = (
        tmp_path / "ledger.db",
        [write(simulated_sources.build_football_data_season(2023), "E0.csv")],
    )
    command = ["predict", *sources, "-m", "elo", "--ledger", path, "--days", "28", "--as-of"]
    runs = [subprocess.Popen([sys.executable, "-m", "predictor", *command, "2023-10-01"]) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    before = predictor.Ledger(path).forecasts()
    dates = leagues.read(sources)["date"]
    assert len(before) == dates.between("2023-10-01", "2023-10-28").sum()
    script = (
        "import os, signal, sys; from predictor.cli import main; from"
        " predictor.ledger import recording; add = recording.add_forecasts;"
        "recording.add_forecasts = lambda db, *x:"
        " (db.execute('PRAGMA cache_size = 1'), add(db, *x), os.kill(os.getpid(), signal.SIGKILL));"
        "main(sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", script, *command, "2023-10-29"]).returncode == -9
    pd.testing.assert_frame_equal(predictor.Ledger(path).forecasts(), before)
    subprocess.run([sys.executable, "-m", "predictor", *command, "2023-10-29"], check=True)
    assert len(predictor.Ledger(path).forecasts()) == dates.between("2023-10-01", "2023-11-25").sum()


def test_other_files_are_not_modified(cli, write, tmp_path):
    notes = write("my notes", "notes.txt")
    assert "not a ledger" in cli("predict", "demo", "--ledger", notes).error
    assert notes.read_text() == "my notes"
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE mine (x)")
    assert "another program" in cli("predict", "demo", "--ledger", tmp_path / "other.db").error


def test_generic_matches_are_linked_once_their_sport_is_recognised(ledger, clock):
    table = simulated("soccer")
    first = table["date"].iat[len(table) // 4]
    run_week(ledger, table.assign(sport="generic"), first, clock)
    forecast_count = len(ledger.forecasts())
    assert ledger.score(table).scores["matches"].iat[0] == forecast_count
    assert f"{forecast_count} results settled" in run_week(ledger, table, first + pd.Timedelta(days=7), clock)
    assert set(ledger.forecasts()["sport"]) == {"soccer"}
    assert ledger.score().scores["matches"].iat[0] == forecast_count


def test_another_sport_does_not_claim_generic_matches(ledger, clock):
    table = simulated("soccer")
    first = table["date"].iat[len(table) // 4]
    others = table.assign(sport="generic", home=table["home"] + " Chess", away=table["away"] + " Chess")
    run_week(ledger, others, first, clock)
    assert "0 results settled" in run_week(ledger, table, first + pd.Timedelta(days=7), clock)
    assert set(ledger.forecasts()["sport"]) == {"generic", "soccer"}


def test_a_playoff_forecast_is_not_settled_with_the_league_result(ledger, clock):
    input_directory = Path(__file__).parents[2] / "leagues/merging/files"
    clock("2025-05-09 08:00")
    league = pd.read_csv(input_directory / "league.csv")
    incomplete = leagues.read(league[league["date"] < "2025-03"], input_directory / "playoff_reply.json")
    ledger.record(predictor.predict(incomplete, predictor.Elo(), as_of="2025-05-09"), incomplete)
    complete = leagues.read(league, sport="soccer")
    ledger.record(predictor.predict(complete, predictor.Elo(), as_of="2025-03-08"), complete)
    playoff = ledger.forecasts().iloc[0]
    assert playoff["date"] == pd.Timestamp("2025-05-09")
    assert pd.isna(playoff["home_score"])


@pytest.mark.parametrize("options", [[], ["--void", 1]])
def test_a_missing_ledger_is_reported_as_missing(cli, ledger, options):
    assert "does not exist" in cli("bet", ledger.path, *options).error
    assert not ledger.path.exists()
