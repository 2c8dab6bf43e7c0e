"""Worker processes."""

import gc
import signal
import time
import warnings
from functools import partial

import pytest

import backtests
import predictor
from backtests.walk_forward.jobs import run_tasks, start_tasks
from leagues.errors import UserError


def test_an_interrupt_ends_the_workers_without_a_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with pytest.raises(KeyboardInterrupt), start_tasks([partial(time.sleep, 60)], 2):
            time.sleep(0.2)  # An interrupt during dispatch races with joblib's own thread.
            raise KeyboardInterrupt
        gc.collect()
    assert not [warning for warning in caught if "tasks" in str(warning.message)]


def test_only_the_parent_process_handles_sigint():
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()  # Workers that another test left would be used again.
    handler = signal.getsignal(signal.SIGINT)
    with start_tasks([partial(signal.getsignal, signal.SIGINT)], 2) as results:
        assert signal.getsignal(signal.SIGINT) is handler
        assert list(results) == [signal.SIG_IGN]


@pytest.mark.parametrize("command", ["backtest", "compare", "sweep"])
@pytest.mark.parametrize("jobs", [0, 100_000, -100_000])
def test_a_job_count_out_of_range_is_rejected_before_loading(cli, monkeypatch, command, jobs):
    monkeypatch.setattr("leagues.load", lambda *_, **__: pytest.fail("The sources were loaded."))
    assert "from 1 to 256" in cli(command, "demo", "--jobs", jobs).error


@pytest.mark.parametrize("function", [backtests.run, backtests.sweep])
def test_the_python_api_limits_the_job_count(demo, function):
    with pytest.raises(UserError, match="from 1 to 256"):
        function(demo, predictor.Elo(), jobs=100_000)


def test_no_more_workers_start_than_there_are_tasks(monkeypatch):
    worker_counts = []

    def record_worker_count(tasks, jobs, **options):
        worker_counts.append(jobs)
        return start_tasks(tasks, jobs, **options)

    monkeypatch.setattr("backtests.walk_forward.jobs.start_tasks", record_worker_count)
    assert run_tasks([int, str], "Testing", 200, threads=True) == [0, ""]
    assert worker_counts == [2]


def test_an_oversized_sweep_is_rejected_before_its_values_are_expanded(demo):
    with pytest.raises(UserError, match="100,000 backtests"):
        backtests.sweep(demo, predictor.Elo(), {"k": range(10**12)})


def test_an_oversized_population_is_rejected(cli):
    assert "20,000,000" in cli("lab", "population", "--players", 100_000, "--rounds", 10_000).error
