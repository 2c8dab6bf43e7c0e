"""`sweep`: a grid search of backtests over tables, models and hyperparameters."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice, product
from typing import Any

import pandas as pd

from backtests.backtest import run
from backtests.walk_forward.capabilities import SupportsSettings
from backtests.walk_forward.jobs import check_job_count, run_tasks
from backtests.walk_forward.protocols import Models, has_fast_path, label_models
from leagues.errors import UserError

MAX_BACKTESTS = 100_000


def sweep(
    tables: pd.DataFrame | Mapping[str, pd.DataFrame],
    models: Models,
    vary: Mapping[str, Iterable[object]] | None = None,
    *,
    jobs: int = -1,
    scheduler: str | None = None,
    **backtest: Any,
) -> pd.DataFrame:
    """Backtest every combination of table, model and settings.

    Args:
        tables: One table, or several by name.
        models: One model or several, as for `run`.
        vary: The values to try for each setting.
        jobs: As for `run`.
        scheduler: As for `run`.
        **backtest: Other arguments of `run`, for every backtest.

    Returns:
        A row of scores for each combination. The best of many rows is optimistic, by selection bias.

    Raises:
        UserError: There are over 100,000 combinations, or a model to vary has no `with_settings`.
    """
    check_job_count(jobs)
    tables = {"matches": tables} if isinstance(tables, pd.DataFrame) else tables
    grid = {name: list(islice(values, MAX_BACKTESTS + 1)) for name, values in (vary or {}).items()}
    labelled = label_models(models)
    if math.prod(map(len, [tables, labelled, *grid.values()])) > MAX_BACKTESTS:
        raise UserError(f"A sweep is limited to {MAX_BACKTESTS:,} backtests. Vary fewer settings.")
    tasks = []
    for (source, table), (label, model), *values in product(tables.items(), labelled.items(), *grid.values()):
        settings = dict(zip(grid, values, strict=True))
        if settings:
            if not isinstance(model, SupportsSettings):
                raise UserError(f"{label} cannot be varied: it needs with_settings(**settings).")
            model = model.with_settings(**settings)
        tasks.append(
            partial(_score_backtest, table, {label: model}, backtest, {"source": source, **settings})
        )
    use_threads = all(map(has_fast_path, labelled.values()))
    return pd.DataFrame(run_tasks(tasks, "Sweeping", jobs, scheduler, threads=use_threads))


def _score_backtest(
    table: pd.DataFrame, model: Models, options: Mapping[str, Any], grid_point: dict[str, object]
) -> dict[str, object]:
    result = run(table, model, **options)
    return result.scores.iloc[0].to_dict() | {"notes": " ".join(result.remarks)} | grid_point
