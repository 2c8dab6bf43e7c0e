import os
from pathlib import Path

import pandas as pd
import pytest
from samples import simulated

import backtests
import predictor


@pytest.fixture(scope="module")
def tables():
    return {f"league {seed}": simulated("soccer", seed) for seed in range(2)}


def test_all_cores_give_the_serial_result(tables):
    serial, parallel = (
        backtests.sweep(tables, predictor.Elo(), {"k": [10, 20, 30]}, jobs=jobs) for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(serial, parallel)
    assert (
        serial["log_loss"][5] == backtests.run(tables["league 1"], predictor.Elo(k=30)).scores["log_loss"][0]
    )


def test_the_sweep_command_runs_the_grid(cli):
    table = cli(
        "sweep", "demo", "-m", "elo", "--vary", "k=10,20", "--vary", "margin=none,sqrt", "--format", "csv"
    ).table
    assert table[["k", "margin"]].to_numpy().tolist() == [
        [10, "none"],
        [10, "sqrt"],
        [20, "none"],
        [20, "sqrt"],
    ]


def test_a_cluster_survives_the_loss_of_a_worker(tables, tmp_path):
    distributed, parent, marker = pytest.importorskip("distributed"), os.getpid(), str(tmp_path / "died")

    class CrashingModel:
        """The first worker to run it exits."""

        name = "fatal"

        def fresh(self):
            if os.getpid() != parent and not Path(marker).exists():
                Path(marker).touch()
                os._exit(1)
            return predictor.Elo(k=5)

        update = predict = fresh

    models = [predictor.Elo(), CrashingModel(), predictor.Glicko()]
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        clustered = backtests.sweep(tables, models, scheduler=cluster.scheduler_address)
    assert Path(marker).exists()
    pd.testing.assert_frame_equal(clustered, backtests.sweep(tables, models, jobs=1))
