"""The base class of backtest results."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from backtests.betting.performance import Betting
from backtests.betting.replay import replay_bets
from backtests.betting.staking import Staking
from backtests.betting.weight_estimation import ForecastHistory
from backtests.metrics.scorecard import Scorecard
from backtests.outputs import REPORT, check_replaceable, write_output
from leagues.errors import UserError

IDENTITY_COLUMNS = ["date", "league", "season", "home", "away"]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Scorecard):
    """Forecasts of matches or of contests, with their scores and their betting backtest."""

    past: ForecastHistory | None = None
    """The forecasts from which each model's weight against the market is estimated. Contests have none."""
    as_of_early_prices: Callable[[], "Result"] | None = None
    """Repeats the forecasts as of the days on which pre-closing odds are collected."""
    own_bets: Callable[..., Betting] | None = None
    """Replaces `bet`, for forecasts that come with recorded bets."""

    def on_market(self, market: str) -> "Result":
        """Return these forecasts, scored on the `market` "result", "total" or "handicap".

        Raises:
            UserError: The forecasts or the odds do not cover that market.
        """
        if market != "result":
            raise UserError("Totals and handicaps are scored from forecasts of matches of two sides only.")
        return self

    def bet(self, **staking: Any) -> Betting:
        """Simulate betting on these forecasts.

        Args:
            **staking: The parameters of `Staking`.

        Returns:
            The bets, with their profit and closing line value.

        Raises:
            UserError: The forecasts are of contests, or there are no odds to bet at.
        """
        if self.own_bets:
            return self.own_bets(**staking)
        if self.past is None:
            raise UserError("Betting is backtested on matches of two sides only.")
        return replay_bets(self, self.past, Staking(**staking), self.as_of_early_prices)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        markets: Sequence[str] = (),
        betting: Betting | None = None,
        command: str | None = None,
        force: bool = False,
    ) -> None:
        """Write a self-contained HTML report.

        Args:
            path: The file to write.
            markets: The markets to score and bet on. By default it is the result.
            betting: A betting backtest to show in place of the default one.
            command: The command that reproduces the backtest.
            force: Whether to overwrite a file that is not an earlier report.

        Raises:
            UserError: `path` holds another type of file, or a market cannot be scored.
        """
        from backtests.report.backtest_page import render_report

        check_replaceable(path, REPORT, force=force)
        markets = Staking(markets=markets).markets
        by_market = {market: self.on_market(market) for market in markets or ["result"]}
        if betting is None:
            with suppress(UserError):  # The page says so if there are no odds.
                betting = self.bet(markets=markets) if markets else self.bet()
        write_output(path, render_report(self, by_market, betting, command).encode(), REPORT, force=force)
