"""Backtest results. Matches and contests differ only in how their forecasts are scored."""

from backtests.results.base import IDENTITY_COLUMNS, Result
from backtests.results.contests import ContestResult
from backtests.results.matches import MatchResult

__all__ = ["IDENTITY_COLUMNS", "ContestResult", "MatchResult", "Result"]
