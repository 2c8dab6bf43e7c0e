"""Stake sizing: flat and fractional Kelly stakes, and exposure limits. Odds are decimal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray, IntArray
from leagues.errors import UserError, require_choice
from leagues.markets.offers import normalize_bookmaker
from leagues.schema.prices import AVERAGE, SELECTIONS

_DEFAULT_WEEKLY_EXPOSURE = 0.25
_MIN_DENOMINATOR = 1e-300


@dataclass(frozen=True, kw_only=True)
class Staking:
    """The rule that selects bets and sizes their stakes.

    Args:
        price: The odds to bet at: the "closing" or "early" (pre-closing) average, or a bookmaker's, such as
            "b365", "early-b365", "pinnacle" or "best".
        markets: Any of "result", "total" and "handicap". The default is the result, and any market in which
            you give odds.
        stake: "flat" for one unit per bet, or "kelly" for a fraction of the bankroll.
        min_edge: A bet needs an expected profit above this fraction of its stake.
        fraction: The multiplier of the full Kelly stake.
        cap: The largest Kelly stake, as a fraction of the bankroll.
        match_cap: The exposure limit per match, whose bets are correlated. The default is `cap`.
        week_cap: The exposure limit per week, from Tuesday to Monday. The default is 0.25.
        max_odds: The longest decimal odds to bet at.
        commission: The fraction of each bet's winnings that is deducted.
        bankroll: The initial bankroll.
        trust: The model's weight in the logarithmic opinion pool with the market, from 0 to 1. By default it
            is estimated from earlier matches.

    Raises:
        UserError: A value is unknown or out of range.
    """

    price: str = "closing"
    markets: Sequence[str] = ()
    stake: str = "flat"
    min_edge: float = 0.02
    fraction: float = 0.25
    cap: float = 0.02
    match_cap: float | None = None
    week_cap: float | None = None
    max_odds: float | None = None
    commission: float = 0.0
    bankroll: float = 100.0
    trust: float | None = None

    def __post_init__(self) -> None:
        names = [self.markets] if isinstance(self.markets, str) else self.markets
        object.__setattr__(self, "markets", tuple(dict.fromkeys(names)))
        for market in self.markets:
            require_choice("market", market, SELECTIONS)
        require_choice("stake", self.stake, ("flat", "kelly"))
        for name in ("min_edge", "fraction", "cap", "match_cap", "week_cap", "commission", "trust"):
            value, upper_bound = getattr(self, name), 1 - 1e-9 if name == "commission" else 1
            if not 0 <= (value or 0) <= upper_bound:
                raise UserError(f"{name} must be a fraction from 0 to 1, such as 0.05, not {value}.")
        if self.max_odds is not None and not self.max_odds > 1:
            raise UserError(f"max_odds must be decimal odds above 1, such as 5, not {self.max_odds}.")
        if not 0 < self.bankroll < 1e15:
            raise UserError(f"bankroll must be above 0, not {self.bankroll}.")

    @property
    def bookmaker(self) -> str:
        """The bookmaker that `price` names, as `leagues.offers` spells it."""
        name = self.price.removeprefix("early-")
        return AVERAGE if self.price in ("closing", "early") else normalize_bookmaker(name)

    @property
    def is_early(self) -> bool:
        """Whether `price` names pre-closing odds."""
        return self.price == "early" or self.price.startswith("early-")

    @property
    def most_on_a_match(self) -> float:
        """The exposure limit per match: `match_cap`, or its default."""
        return self.cap if self.match_cap is None else self.match_cap

    @property
    def most_in_a_week(self) -> float:
        """The exposure limit per week: `week_cap`, or its default."""
        return max(_DEFAULT_WEEKLY_EXPOSURE, self.cap) if self.week_cap is None else self.week_cap

    def share(self, full_kelly: FloatArray) -> FloatArray:
        """Compute the stake fraction.

        Args:
            full_kelly: The full Kelly stake, as a fraction of the bankroll.

        Returns:
            min(`fraction` * `full_kelly`, `cap`).
        """
        return np.minimum(self.fraction * full_kelly, self.cap)

    def describe(self) -> str:
        """Describe the rule in one sentence."""
        size = f"{self.describe_kelly()}," if self.stake == "kelly" else "1 unit"
        odds_limit = f" and the odds are at most {self.max_odds:g}" if self.max_odds else ""
        return (
            f"Bets are {size} at the {self.price} price where the edge is over {self.min_edge:.1%}"
            f"{odds_limit}, with {self.commission:.1%} commission and a bankroll of {self.bankroll:g}."
        )

    def describe_kelly(self) -> str:
        """Describe the Kelly multiplier and the exposure limits."""
        return (
            f"{self.fraction:g} Kelly, at most {self.cap:.1%} of the bankroll on a bet,"
            f" {self.most_on_a_match:.1%} on a match and {self.most_in_a_week:.1%} in a week"
        )


def compute_net_odds(odds: FloatArray, commission: FloatArray | float) -> FloatArray:
    """Return the effective `odds` after a `commission` on the winnings."""
    return 1 + (odds - 1) * (1 - commission)


def compute_edge(p: FloatArray, odds: FloatArray, push: FloatArray | float = 0.0) -> FloatArray:
    """Return the expected profit per unit staked, given the probabilities `p` of a win and of a `push`."""
    return p * odds + push - 1


def compute_kelly_fraction(p: FloatArray, odds: FloatArray, push: FloatArray | float = 0.0) -> FloatArray:
    """Return the stake fraction that maximises the expected log bankroll. See `compute_edge`."""
    return np.maximum(compute_edge(p, odds, push), 0) / ((odds - 1) * np.maximum(1 - push, 1e-12))


def apply_exposure_limit(
    stake_fractions: FloatArray,
    group_ids: IntArray,
    placement_days: IntArray,
    max_exposure: float,
    open_exposure: pd.Series,
) -> FloatArray:
    """Scale stakes so that no group's total exceeds `max_exposure`.

    Earlier days have priority. Bets placed on the same day are scaled pro rata.

    Args:
        stake_fractions: Stake per bet, as a fraction of the bankroll.
        group_ids: Match or week of each bet.
        placement_days: Day number on which each bet is placed.
        max_exposure: Limit per group, as a fraction of the bankroll.
        open_exposure: Fraction already staked, indexed by group id.

    Returns:
        The scaled stake fractions, in input order.
    """
    bets = pd.DataFrame({"stake": stake_fractions, "group": group_ids, "day": placement_days})
    daily_stakes = bets.groupby(["group", "day"])["stake"]
    requested = daily_stakes.sum()
    prior_exposure = requested.groupby(level="group").cumsum() - requested
    prior_exposure += open_exposure.reindex(requested.index.get_level_values("group"), fill_value=0).to_numpy(
        float
    )
    available = (max_exposure - prior_exposure).round(12).clip(lower=0)
    scale_factors = (available / requested.clip(lower=_MIN_DENOMINATOR)).clip(upper=1)
    return stake_fractions * scale_factors.to_numpy()[daily_stakes.ngroup().to_numpy()]


def compute_stakes(
    match_days: IntArray,
    placement_days: IntArray,
    stake_fractions: FloatArray,
    unit_returns: FloatArray,
    staking: Staking,
) -> FloatArray:
    """Convert stake fractions to amounts, given each bet's day numbers and its profit per unit staked.

    A Kelly stake is a fraction of the bankroll on its placement day, and never uses money that is still at
    risk. Flat stakes continue whatever the losses, so that the yield covers every bet.
    """
    if staking.stake == "flat":
        return np.ones(len(match_days))
    stakes = np.zeros(len(match_days))
    bankroll = staking.bankroll
    open_bets = np.zeros(0, int)
    for day, rows in sorted(pd.Series(placement_days).groupby(placement_days).indices.items()):
        settled_bets = open_bets[match_days[open_bets] < day]
        open_bets = open_bets[match_days[open_bets] >= day]
        bankroll += stakes[settled_bets] @ unit_returns[settled_bets]
        requested = bankroll * stake_fractions[rows]
        available = max(bankroll - stakes[open_bets].sum(), 0)
        stakes[rows] = requested * min(1, available / max(requested.sum(), _MIN_DENOMINATOR))
        open_bets = np.append(open_bets, rows)
    return stakes
