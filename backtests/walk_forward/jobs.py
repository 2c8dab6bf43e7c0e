"""Execution of independent tasks: sequentially, on several cores, or on a Dask cluster."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TypeVar

from leagues.errors import UserError
from leagues.progress import show_progress

MAX_JOBS = 256
T = TypeVar("T")


def check_job_count(jobs: int) -> None:
    """Raise UserError unless `jobs` is a worker count within `MAX_JOBS`. A negative one is as in joblib."""
    if not isinstance(jobs, int) or not 0 < abs(jobs) <= MAX_JOBS:
        raise UserError(
            f"jobs must be a number of workers from 1 to {MAX_JOBS}, or -1 for one per core, not {jobs!r}."
        )


def run_tasks(
    tasks: Sequence[Callable[[], T]],
    label: str,
    jobs: int = 1,
    scheduler: str | None = None,
    *,
    threads: bool = False,
) -> list[T]:
    """Run `tasks`, and return their results in the same order.

    Args:
        tasks: Functions without arguments.
        label: The caption of the progress bar.
        jobs: The number of local workers.
        scheduler: The address of a Dask scheduler, which then runs all the tasks.
        threads: Whether to use threads in place of processes. That suits kernels, which release the GIL.
    """
    check_job_count(jobs)
    if len(tasks) == 1 and not scheduler:
        return [tasks[0]()]
    results = []
    with show_progress(label, len(tasks)) as advance, ExitStack() as stack:
        completed: Iterator[T] = (task() for task in tasks)
        if scheduler:
            stack.enter_context(_connect_to_cluster(scheduler))
            completed = stack.enter_context(start_tasks(tasks, -1, threads=threads, local=False))
        elif jobs != 1 and tasks:
            completed = stack.enter_context(start_tasks(tasks, min(jobs, len(tasks)), threads=threads))
        for result in completed:
            results.append(result)
            advance(1)
    return results


@contextmanager
def start_tasks(
    tasks: Sequence[Callable[[], T]], jobs: int, *, threads: bool = False, local: bool = True
) -> Iterator[Iterator[T]]:
    """Start `tasks` on `jobs` workers, and yield an iterator over their results, in order.

    An exception or Ctrl-C inside the block stops the workers silently. They are processes unless `threads`
    is set. `local` says whether they are on this machine.
    """
    from joblib import Parallel, delayed

    parallel = Parallel(
        jobs, prefer="threads" if threads else "processes", return_as="generator", batch_size=1
    )
    with _ignore_interrupts() if local and not threads else nullcontext():
        results = parallel(delayed(task)() for task in tasks)
    try:
        yield results
    except BaseException as error:
        results.throw(error)  # joblib stops its workers. If merely discarded, it would also print a warning.
        raise


@contextmanager
def _ignore_interrupts() -> Iterator[None]:
    """Make workers that start inside the block ignore SIGINT, on which each would print a traceback."""
    handler = signal.getsignal(signal.SIGINT)
    with ExitStack() as stack:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[None]:
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise UserError("A cluster needs Dask: pip install 'sports-predictor[cluster]'.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot connect to a Dask scheduler at {address} ({error}). Check the address."
        ) from None
    with client, parallel_config("dask"):
        yield
