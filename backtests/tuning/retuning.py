"""Walk-forward forecasts with the hyperparameters refitted before each season."""

import numpy as np
import pandas as pd

from backtests.tasks import Task
from backtests.tuning.search import tune
from backtests.walk_forward.protocols import Forecaster
from backtests.walk_forward.stepping import compute_period_bounds, forecast_selected_events
from leagues.arrays import BoolArray
from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.schema.visibility import restrict_for_models


def forecast_with_retuning(
    model: Forecaster, task: Task, event_mask: BoolArray, period: str, inputs: str, label: str
) -> pd.DataFrame:
    """Do `forecast_selected_events` at the level `inputs`, tuning on the periods before each season."""
    visible = restrict_for_models([model], task.table, inputs)
    seasons = task.events["season"].to_numpy()
    bounds = compute_period_bounds(task.events, period)
    tables = []
    for season in np.unique(seasons[event_mask]):
        season_mask = event_mask & (seasons == season)
        training = task.truncate(bounds[bounds <= season_mask.argmax()].max())
        try:
            tuned = tune(training.table, model, period=period, inputs=inputs)
        except UserError as error:
            raise UserError(
                f"Cannot tune before season {season}: ",
                error,
                " Or score later ones with ",
                Argument("season"),
                ".",
            ) from None
        forecasts = forecast_selected_events(tuned.model, visible, season_mask, period, label)
        tables.append(forecasts.set_axis(np.flatnonzero(task.to_forecast_mask(season_mask))))
    return pd.concat(tables).sort_index().reset_index(drop=True)
