"""`run`: the walk-forward backtest."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd

import leagues
from backtests.betting.weight_estimation import build_forecast_history, hide_late_inputs
from backtests.metrics.fingerprint import RunInputs
from backtests.results import ContestResult, MatchResult, Result
from backtests.tasks import get_task
from backtests.tuning.retuning import forecast_with_retuning
from backtests.walk_forward.capabilities import SupportsTuning, get_model_spec
from backtests.walk_forward.descriptions import describe_forecasts, find_used_inputs, merge_model_notes
from backtests.walk_forward.jobs import check_job_count, run_tasks
from backtests.walk_forward.protocols import Models, has_fast_path, label_models, select_variant
from backtests.walk_forward.stepping import forecast_selected_events, select_rows, trim_trailing_false
from backtests.walk_forward.window import Day, select_scored_rows
from leagues.errors import UserError, require_choice
from leagues.odds import OVERROUND_METHODS
from leagues.schema.visibility import restrict_for_models


def run(
    matches: pd.DataFrame,
    models: Models,
    *,
    season: int | Iterable[int] | None = None,
    start: Day | None = None,
    end: Day | None = None,
    league: str | None = None,
    period: str = "day",
    inputs: str = "odds",
    margin: str = "power",
    tune: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Result:
    """Forecast each selected match or contest from earlier periods alone, and score the forecasts.

    The models learn from every earlier match. Neither the table nor the models are changed.

    Args:
        matches: A table of matches or of contests.
        models: One model or several. A mapping gives them labels.
        season: The seasons to score, by their starting years.
        start: The first day to score.
        end: The last day to score.
        league: The league to score.
        period: The step: "match", "day", "half-week" or "week".
        inputs: The input level that the models may learn from: "results", "stats" or "odds".
        margin: The method that removes the bookmakers' overround.
        tune: Whether to refit the hyperparameters before each scored season.
        jobs: The number of models that run in parallel, up to 256. -1 means one for each core.
        scheduler: The address of a Dask cluster to run them on.

    Returns:
        The out-of-sample forecasts of the selected events that have a result, with their scores.

    Raises:
        UserError: An argument is invalid, or no selected event can be scored.
        ForecastError: A model returned invalid forecasts.
    """
    require_choice("margin method", margin, OVERROUND_METHODS)
    check_job_count(jobs)
    table = leagues.as_table(matches).copy(deep=False)
    labelled = {label: select_variant(model, table) for label, model in label_models(models).items()}
    if not labelled:
        raise UserError("Name at least one model to backtest.")
    season = list(season) if isinstance(season, Iterator) else season
    window: dict[str, Any] = {"season": season, "start": start, "end": end, "league": league}
    options: dict[str, Any] = window | {"period": period, "inputs": inputs, "margin": margin, "tune": tune}

    task = get_task(table)
    event_mask = trim_trailing_false(
        select_scored_rows(task.events, **window) & leagues.is_played(task.events)
    )
    if not event_mask.any():
        raise UserError(
            f"None of the chosen {task.unit} has a result yet. Check {task.result_location}, or use predict."
        )
    task = task.truncate(len(event_mask))
    visible = restrict_for_models(labelled.values(), task.table, inputs)
    walks = [
        partial(forecast_with_retuning, model, task, event_mask, period, inputs, label)
        if tune and isinstance(model, SupportsTuning) and model.tunable(visible)
        else partial(forecast_selected_events, model, visible, event_mask, period, label)
        for label, model in labelled.items()
    ]
    forecasts = run_tasks(
        walks, "Backtesting", jobs, scheduler, threads=all(map(has_fast_path, labelled.values()))
    )

    events = select_rows(task.events, event_mask)
    levels = {label: find_used_inputs(model, visible) for label, model in labelled.items()}
    specs = "; ".join(map(get_model_spec, labelled.values()))
    result_fields: dict[str, Any] = {
        "by_model": dict(zip(labelled, forecasts, strict=True)),
        "margin": margin,
        "remarks": merge_model_notes(
            describe_forecasts(
                model, label, visible, events["date"].iat[0], tuned=tune, input_levels=levels[label]
            )
            for label, model in labelled.items()
        ),
        "settings": {"models": specs} | {name: str(x) for name, x in options.items() if x is not None},
        "learned_from_odds": [label for label in labelled if "odds" in levels[label]],
        "inputs": RunInputs(task.table, list(labelled.values())),
    }
    if leagues.is_contests(table):
        entrants = select_rows(task.table, task.to_row_mask(event_mask))
        return ContestResult(
            events[["date", "league", "season", "event"]], entrants=entrants, **result_fields
        )

    early_models = {label: hide_late_inputs(model, task.table) for label, model in labelled.items()}
    early_options: dict[str, Any] = options | {"period": "week" if period == "week" else "half-week"}
    result = MatchResult(
        events,
        as_of_early_prices=partial(run, table, early_models, **early_options),
        past=build_forecast_history(labelled, task.table, inputs),
        **result_fields,
    )
    if (events["home_score"] == events["away_score"]).all() and result.two_way:
        raise UserError(
            "Every chosen match is a tie, which a two-way sport does not score. Choose more matches."
        )
    return result
