"""Walk-forward evaluation. It imports no model, so built-in, user-defined and external ones are equal."""

from backtests.backtest import run
from backtests.betting.performance import Betting
from backtests.betting.staking import Staking
from backtests.contract import check_contract
from backtests.external_forecasts import score
from backtests.results import ContestResult, Result
from backtests.sweeps import sweep
from backtests.tuning.search import Tuned, tune
from backtests.walk_forward.protocols import Forecaster, ForecastError

__all__ = [
    "Betting",
    "ContestResult",
    "ForecastError",
    "Forecaster",
    "Result",
    "Staking",
    "Tuned",
    "check_contract",
    "run",
    "score",
    "sweep",
    "tune",
]
