"""The forecasting tasks, two-sided matches and multi-entrant contests, behind one interface."""

import pandas as pd

from backtests.tasks.base import Task
from backtests.tasks.contests import ContestTask
from backtests.tasks.matches import MatchTask
from leagues import is_contests

__all__ = ["Task", "get_task"]


def get_task(table: pd.DataFrame) -> Task:
    """Return the task for a `table` of matches or of contests."""
    return ContestTask(table) if is_contests(table) else MatchTask(table)
