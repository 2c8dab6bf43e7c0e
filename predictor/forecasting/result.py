"""`Predictions`, the result of `predict`."""

from dataclasses import dataclass, field

import pandas as pd

from backtests.display import format_html_table, format_text_table
from backtests.walk_forward.protocols import Forecaster
from leagues.distributions.consensus import Consensus
from leagues.schema.contests import CONTEST_SPORT
from leagues.schema.prices import AVERAGE
from leagues.sports import get_sport

_CONTEST_COLUMNS = ["date", "event", "team", "p_win", "p_place", "fair_win", "fair_place", "odds", "edge"]
_LINE_COLUMNS = [
    "model_spread",
    "market_spread",
    "model_total",
    "market_total",
    "p_over_2_5",
    "p_both_to_score",
]
_MATCH_COLUMNS = [
    *("date", "league", "home", "away", "p_home", "p_draw", "p_away"),
    *("fair_home", "fair_draw", "fair_away", "expected_home", "expected_away"),
    *_LINE_COLUMNS,
    *("edge_on", "edge", "bet", "odds", "stake"),
]
OFFER_COLUMNS = [
    *("date", "league", "home", "away", "market", "selection", "line", "bookmaker", "odds"),
    *("p_model", "p_market", "p_blend", "edge", "stake"),
]
"""The printed columns of `Predictions.offers`."""
OFFER_DETAILS = ["match", "three_way", "early", "trust", "objection", "p_push", "stale", "commission", "open"]
"""Its other columns. `objection` is the reason for rejecting a bet, and `open` marks eligible odds."""


def build_empty_offers() -> pd.DataFrame:
    """Return a table of offers with no rows."""
    return pd.DataFrame(columns=[*OFFER_COLUMNS, *OFFER_DETAILS]).astype({"odds": float, "stake": float})


def deduplicate_offers(offers: pd.DataFrame) -> pd.DataFrame:
    """Merge each "best" offer with that of a bookmaker who quotes the same odds, under the latter's name."""
    price_key = ["match", "market", "selection", "line", "odds", "three_way"]
    price_ids = offers.groupby(price_key, dropna=False).ngroup()
    is_named = ~offers["bookmaker"].isin(["best", AVERAGE]) & (offers["objection"] != "stale")
    bookmakers = offers["bookmaker"].where(is_named).groupby(price_ids).transform("first")
    is_duplicate = (offers["bookmaker"] == "best") & bookmakers.notna()
    named = offers.assign(bookmaker=offers["bookmaker"].mask(is_duplicate, bookmakers))
    # Either of the two rows may hold the stake.
    by_stake = named.sort_values("stake", ascending=False, kind="stable")
    return by_stake.drop_duplicates([*price_key, "bookmaker"]).sort_index()


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """Forecasts of the upcoming fixtures.

    Attributes:
        table: One row per fixture. With odds, `edge` is the largest expected return by the blend, `edge_on`
            is its selection, and `stake` is the stake on `bet` as a fraction of the bankroll.
        notes: Warnings and information for the reader.
        as_of: The forecast day. Only earlier results were used.
        model: The model as it was fitted on that day.
        inputs: The input level that the model learned from.
        sport: The name of the sport.
        offers: One row per price, by descending edge. Its probabilities are conditional on no push, and
            `match` is a row position in `table`.
        consensus: The market's average odds that were known on that day, by row position in `table`.
    """

    table: pd.DataFrame
    notes: list[str]
    as_of: pd.Timestamp
    model: Forecaster
    inputs: str
    sport: str
    offers: pd.DataFrame = field(default_factory=build_empty_offers)
    consensus: Consensus | None = None

    @property
    def bets(self) -> pd.DataFrame:
        """The `offers` that have a stake."""
        return self.offers[self.offers["stake"] > 0].reset_index(drop=True)

    @property
    def summary(self) -> pd.DataFrame:
        """The columns of `table` that are printed."""
        if self.sport == CONTEST_SPORT:
            return self.table.filter(_CONTEST_COLUMNS)
        table = self.table.filter(_MATCH_COLUMNS)
        table = table.drop(columns=[name for name in table.filter(_LINE_COLUMNS) if table[name].isna().all()])
        has_no_draw_odds = len(table) and table["fair_draw"].replace("", None).isna().all()
        if get_sport(self.sport).is_two_way or has_no_draw_odds:
            table = table.drop(columns=["p_draw", "fair_draw"])
        if "bet" in table:
            table["odds"] = table["odds"].where(table["bet"].notna())
        return table if table["league"].nunique() > 1 else table.drop(columns="league")

    def __repr__(self) -> str:
        return format_text_table(self.summary, self.notes, ".3f")

    def _repr_html_(self) -> str:
        return format_html_table(self.summary, self.notes)
