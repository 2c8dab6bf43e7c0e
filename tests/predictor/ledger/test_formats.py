"""Ledgers of earlier formats, and the cost of a large one."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leagues
import predictor

STORED = Path(__file__).parents[2] / "stored"
TABLES = ("matches", "updates", "models", "forecasts")


def dump_ledger(path):
    with closing(sqlite3.connect(path)) as db:
        rows = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in TABLES}
        return db.execute("PRAGMA user_version").fetchone()[0], rows


@pytest.fixture
def format_1_ledger(tmp_path):
    """Release 0.1.0's ledger of A 3-0 B, with advice in its layout: first on A, and a day later on B."""
    path = Path(shutil.copyfile(STORED / "1/ledger.db", tmp_path / "old.db"))
    with closing(sqlite3.connect(path)) as db, db:
        for day, bet, odds in (("1999-01-01", "home", 2.5), ("1999-01-02", "away", 4.0)):
            details = {"home": "A", "away": "B", "odds_home": 2.5, "odds_draw": 3.4, "odds_away": odds}
            details |= {"bet": bet, "odds": odds, "edge": 0.25, "stake": 0.02}
            values = [f"{day}T08:00:00+00:00", day, json.dumps(details)]
            db.execute("INSERT INTO forecasts VALUES (NULL, 1, 1, ?, ?, 0, 0.5, 0.2, 0.3, ?)", values)
    return path


def test_an_old_ledger_is_read_without_writing(format_1_ledger):
    content = format_1_ledger.read_bytes()
    format_1_ledger.chmod(0o444)
    ledger = predictor.Ledger(format_1_ledger)
    assert ledger.betting(stake="kelly").bets[["selection", "stake", "profit"]].to_numpy().tolist() == [
        ["home", 2, 3]
    ]
    assert ledger.prices().query("selection == 'away' and not closing")["odds"].tolist()[-2:] == [2.5, 4]
    assert format_1_ledger.read_bytes() == content
    assert list(format_1_ledger.parent.glob("old.db*")) == [format_1_ledger]


def test_an_interrupted_migration_and_its_retry_lose_nothing(format_1_ledger):
    before = dump_ledger(format_1_ledger)
    advice = predictor.Ledger(format_1_ledger).bets()
    script = """
import os, signal, sys
from predictor.ledger import database, storage
fill = storage.fill_format_2
def fill_and_kill(db):
    db.execute("PRAGMA cache_size = 1")  # So that changed pages reach the file.
    fill(db)
    os.kill(os.getpid(), signal.SIGKILL)
storage.fill_format_2 = fill_and_kill
database.Ledger(sys.argv[1]).void(1)
"""
    assert subprocess.run([sys.executable, "-c", script, format_1_ledger]).returncode == -9
    assert format_1_ledger.with_name("old.db-journal").exists()
    pd.testing.assert_frame_equal(predictor.Ledger(format_1_ledger).bets(), advice)
    assert dump_ledger(format_1_ledger) == before
    predictor.Ledger(format_1_ledger).bet(("A", "B"), "draw", 3.4, 5, date=advice["date"][0])
    assert dump_ledger(format_1_ledger) == (3, before[1])
    assert predictor.Ledger(format_1_ledger).bets()["result"].tolist() == ["won", "lost"]


def test_the_stored_ledger_of_format_2():
    bets = predictor.Ledger(STORED / "2/ledger.db").bets()
    assert bets[["kind", "market", "result"]].to_numpy().tolist() == [
        ["advised", "result", "won"],
        ["placed", "total", "won"],
        ["placed", "handicap", "voided"],
    ]
    assert bets["profit"][1] == pytest.approx(11)
    assert bets["clv"][1] == pytest.approx(2.1 / 2 - 1, abs=1e-6)


@pytest.mark.parametrize("games_per_day", [1, 1000])
def test_cost_is_linear_in_the_number_of_a_pairs_meetings(tmp_path, monkeypatch, games_per_day):
    """Count the row lookups and the bytes that are written, since timings are noisy."""
    lookups = []

    class CountingRow(dict):
        def __getitem__(self, name):
            lookups.append(name)
            return super().__getitem__(name)

    def build_counting_rows(table, rows=predictor.ledger.linking.to_match_records):
        return list(map(CountingRow, rows(table)))

    monkeypatch.setattr("predictor.ledger.linking.to_match_records", build_counting_rows)
    costs = []
    for count in (200, 800):
        dates = pd.Timestamp("2030-01-02") + pd.to_timedelta(
            pd.RangeIndex(-1, count) // games_per_day, unit="D"
        )
        table = pd.DataFrame({"date": dates, "home": "A", "away": "B", "season": 2030})
        table["time"] = [
            f"{n % games_per_day // 60:02}:{n % games_per_day % 60:02}" for n in range(count + 1)
        ]
        table.loc[0, ["home_score", "away_score"]] = [1, 0]
        matches = leagues.read(table)
        ledger = predictor.Ledger(tmp_path / f"{count}.db")
        lookups.clear()
        for _ in range(2):
            ledger.predict(matches, predictor.Elo(), as_of="2030-01-02", days=1000)
        assert len(ledger.forecasts()) == count
        costs.append((len(lookups), ledger.path.stat().st_size))
    assert max(large / small for small, large in zip(*costs, strict=True)) < 4.5


@pytest.mark.parametrize("command", [None, "bet", "score"])
def test_a_kill_during_the_first_write_is_rolled_back(ledger, cli, command):
    script = """
import os, signal, sys
from pathlib import Path
from predictor.ledger import storage
with storage.open_for_writing(Path(sys.argv[1])) as db:
    # More than the page cache holds, so that pages reach the file before the header does.
    db.execute("INSERT INTO models (name, settings, version) VALUES ('large', zeroblob(8000000), '')")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script, ledger.path]).returncode == -9
    assert ledger.path.read_bytes()[:16] == bytes(16)
    if command:
        assert cli(command, ledger.path).code == 0
    ledger.bet(("A", "B"), "home", 2, 5)
    assert ledger.bets()["stake"].tolist() == [5]
    assert dump_ledger(ledger.path)[1]["models"] == []


@pytest.mark.parametrize("has_journal", [False, True])
def test_a_file_of_zeros_that_sqlite_did_not_write_is_kept(ledger, write, has_journal):
    content = bytes(16) + b"user data"
    ledger.path.write_bytes(content)
    if has_journal:
        write("", "ledger.db-journal")
    with pytest.raises(leagues.UserError, match="ledger"):
        ledger.bet(("A", "B"), "home", 2, 5)
    assert ledger.path.read_bytes() == content


def test_the_upgrade_from_format_2_keeps_every_row(tmp_path):
    ledger = predictor.Ledger(shutil.copyfile(STORED / "2/ledger.db", tmp_path / "old.db"))
    _, rows = dump_ledger(ledger.path)
    bets = ledger.bets()
    ledger.bet(("A", "B"), "draw", 3.4, 5, date=bets["date"][0], commission=0.02)
    assert dump_ledger(ledger.path) == (3, rows)
    assert ledger.bets()["commission"].tolist() == [0, 0, 0, 0.02]
    np.testing.assert_array_equal(ledger.bets()["profit"][:3], bets["profit"])


def test_the_upgrade_from_format_2_recovers_the_commission_of_advice():
    """Release 0.2.0 wrote this ledger: 2% of the bankroll at odds of 9, advised with 5% commission."""
    (bet,) = predictor.Ledger(STORED / "commission/format-2.db").bets().itertuples()
    assert (bet.commission, bet.result) == (0.05, "won")
    assert bet.profit == pytest.approx(0.02 * 8 * 0.95)


def test_the_stored_ledger_of_format_3():
    bets = predictor.Ledger(STORED / "3/ledger.db").bets()
    assert bets[["kind", "result", "commission"]].to_numpy().tolist() == [
        ["advised", "won", 0.05],
        ["placed", "won", 0.02],
        ["placed", "returned", 0],
    ]
    np.testing.assert_allclose(bets["profit"], [0.02 * 8 * 0.95, 11 * 0.98, 0])
