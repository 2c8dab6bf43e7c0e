"""Compiling several models in parallel. numba compiles on one core, so worker processes fill the cache."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import pandas as pd

import leagues
from backtests.walk_forward.jobs import start_tasks
from leagues.errors import UserError
from leagues.progress import show_progress
from predictor.models.base.model import Model
from predictor.models.base.saving import BUILTIN_MODELS
from predictor.models.ensembles.stacked import Stacked
from predictor.models.kernels import compile_cache, jit

_SAMPLE_SIZE = 40
_MIN_MODEL_COUNT = 3
"""With fewer models to compile, starting a worker process costs more than it saves."""


def compile_ahead(models: Iterable[object], matches: pd.DataFrame) -> None:
    """Compile in parallel the kernels of `models` that are not in the cache.

    A failure here is ignored: the backtest compiles what is missing, and reports any error.

    Args:
        models: The models of a backtest. Only built-in ones, and those inside ensembles, are compiled.
        matches: Its match table, which determines the kernels' signatures.
    """
    models_by_class = {type(model): model for model in _collect_built_in_models(models)}
    if len(models_by_class) < _MIN_MODEL_COUNT:
        return
    sample = matches.iloc[leagues.is_played(matches).nonzero()[0][:_SAMPLE_SIZE]]
    uncompiled = []
    for model in models_by_class.values():
        try:
            with jit.forbid_compilation():
                _fit_silently(model, sample)
        except jit.NotCompiledError:
            uncompiled.append(model)
    if len(uncompiled) < _MIN_MODEL_COUNT or not compile_cache.is_writable():
        return
    from joblib import cpu_count

    if cpu_count() == 1:
        return
    jit.log_compilation_notice()
    # This process needs no start-up, so it begins with the largest model, and the workers with the smallest.
    uncompiled.sort(key=lambda model: -len(model.configuration.declared))
    worker_models = uncompiled[:0:-1]
    worker_count = min(cpu_count() - 1, len(worker_models))
    jobs = [partial(_fit_all, worker_models[index::worker_count], sample) for index in range(worker_count)]
    with (
        show_progress("Compiling", len(uncompiled)) as advance,
        suppress(OSError, RuntimeError),
        start_tasks(jobs, max(worker_count, 2)) as results,  # With n_jobs=1, joblib starts no process.
    ):
        for model in uncompiled:
            _fit_silently(model, sample)
            advance(1)
        list(results)


def _collect_built_in_models(models: Iterable[object]) -> list[Model]:
    """Return the built-in `models`, with each ensemble replaced by its members."""
    built_in = []
    for model in models:
        if isinstance(model, Stacked):
            built_in += _collect_built_in_models(model._get_members())
        elif isinstance(model, Model) and type(model) in BUILTIN_MODELS.values():
            built_in.append(model)
    return built_in


def _fit_all(models: list[Model], sample: pd.DataFrame) -> None:
    for model in models:
        _fit_silently(model, sample)


def _fit_silently(model: Model, sample: pd.DataFrame) -> None:
    """Fit a clone of `model` with logging disabled, since the backtest logs the same messages."""
    previous_level = logging.root.manager.disable
    logging.disable()
    try:
        with suppress(UserError):
            model.fresh().fit(sample)
    finally:
        logging.disable(previous_level)
