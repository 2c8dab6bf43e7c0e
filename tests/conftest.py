import gc
import io
import json
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
import simulated_sources
from hypothesis import HealthCheck, settings
from mirror import Mirror

import leagues
from leagues.download import client
from predictor.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
gc.set_threshold(200_000)  # As in the command. Searching so many objects would slow every test.


@pytest.fixture(autouse=True)
def no_real_network(monkeypatch, tmp_path):
    """Without the `mirror` fixture, a download fails on an address that has no scheme or host."""
    monkeypatch.setenv("PREDICTOR_MIRROR", "unset")
    monkeypatch.setenv("PREDICTOR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PREDICTOR_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.delenv("FOOTBALL_DATA_ORG_KEY", raising=False)


@pytest.fixture
def mirror(monkeypatch):
    with Mirror() as server:
        monkeypatch.setenv("PREDICTOR_MIRROR", server.address)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(client.Client, "_wait_for_rate_limit", lambda *_: None)
        monkeypatch.setattr(client, "BACKOFF_FACTOR", 0)
        yield server


@pytest.fixture
def invented_today(monkeypatch):
    """Check freshness as of the day on which the invented providers' results end."""
    monkeypatch.setattr(leagues.freshness, "get_today", lambda: simulated_sources.TODAY)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("PREDICTOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The real data are not there: set PREDICTOR_TEST_DATA.")
    return folder


@pytest.fixture(scope="session")
def football_data(data):
    return data / "soccer/football-data/mmz4281"


@pytest.fixture(scope="session")
def nfl_file(data):
    return data / "nfl/games_1999_2025_midseason.csv"


@pytest.fixture(scope="session")
def epl(football_data):
    return leagues.read(sorted(football_data.glob("[12]*/E0.csv")))


@pytest.fixture(scope="session")
def nfl(nfl_file):
    return leagues.read(nfl_file)


@pytest.fixture(scope="session")
def nhl(data):
    return leagues.read(data / "nhl/results/hockey_reference", data / "nhl/odds")


@pytest.fixture(scope="session")
def demo():
    return leagues.load("demo")


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return (
            pd.DataFrame(json.loads(self.out)) if self.out[0] == "[" else pd.read_csv(io.StringIO(self.out))
        )

    @property
    def error(self):
        assert (self.code, self.out) == (2, "")
        (line,) = [line for line in self.err.splitlines() if line.startswith("Error")]
        return line


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        return Run(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(content, name="matches.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write
