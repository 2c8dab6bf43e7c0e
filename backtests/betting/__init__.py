"""Bet selection, staking and settlement, and the performance of the resulting bets."""

from backtests.betting.performance import Betting as Betting
from backtests.betting.settlement import settle_bets as settle_bets
