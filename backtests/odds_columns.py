"""The odds columns of output tables."""

import re

import pandas as pd

from leagues.odds import fair_odds


def is_odds_column(name: str) -> bool:
    """Return whether the column with this `name` holds odds."""
    return bool(re.search(r"^fair_|(^|_)odds(_|$)", name)) and name not in ("odds_source", "odds_band")


def add_fair_odds(forecasts: pd.DataFrame, *, ties_push: bool = False) -> pd.DataFrame:
    """Add the fair decimal odds of each outcome that has a probability in `forecasts`.

    With `ties_push` a tie refunds the stake, so the two sides are priced conditional on no tie.
    """
    outcomes = [name for name in ("home", "draw", "away", "win", "place") if f"p_{name}" in forecasts]
    p = {outcome: forecasts[f"p_{outcome}"].to_numpy(dtype=float) for outcome in outcomes}
    if ties_push:
        decisive = (p["home"] + p["away"]).clip(1e-300)
        p["home"], p["away"] = p["home"] / decisive, p["away"] / decisive
    return forecasts.assign(**{f"fair_{outcome}": fair_odds(p[outcome]) for outcome in outcomes})


def convert_odds_columns(table: pd.DataFrame, odds_format: str) -> pd.DataFrame:
    """Convert every column of decimal odds in `table`, fair or quoted, to `odds_format`."""
    if odds_format == "decimal":
        return table
    table = table.copy()
    for name in filter(is_odds_column, table):
        odds = fair_odds(1 / table[name].to_numpy(dtype=float), odds_format)
        table[name] = odds.round(9) if odds_format == "american" else odds
    return table
