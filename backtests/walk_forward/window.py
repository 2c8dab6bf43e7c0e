"""Selection of the matches that a backtest scores, and of those that tuning fits."""

import datetime as dt
from collections.abc import Iterable

import numpy as np
import pandas as pd

from leagues import find_league
from leagues.arrays import BoolArray
from leagues.errors import UserError, format_season_ranges, format_suggestion
from leagues.io.dates import parse_day

Day = str | dt.date
_MIN_TUNING_RESULTS = 50


def select_scored_rows(
    matches: pd.DataFrame,
    season: int | Iterable[int] | None = None,
    start: Day | None = None,
    end: Day | None = None,
    league: str | None = None,
) -> BoolArray:
    """Return a mask of the `matches` of `season` and `league`, from `start` to `end` inclusive.

    Without `league`, the rows that are marked as `background` are excluded.

    Raises:
        UserError: The league or a season is not in the data, or no match is selected.
    """
    mask = np.ones(len(matches), bool)
    if league is not None:
        names = matches["league"].unique().tolist()
        catalog_entry = None if league in names else find_league(league)
        name = catalog_entry.name if catalog_entry else league
        if name not in names:
            raise UserError(
                f"There is no league {league!r} in the data.{format_suggestion(league, names)}"
                f" It has {', '.join(names[:20])}."
            )
        mask &= (matches["league"] == name).to_numpy()
    elif "background" in matches:
        mask &= ~matches["background"].to_numpy()
    if season is not None:
        seasons = list(season) if isinstance(season, Iterable) and not isinstance(season, str) else [season]
        available = np.unique(matches["season"].to_numpy()[mask]).tolist()
        for year in seasons:
            if year not in available:
                raise UserError(
                    f"Season {year!r} is not in the data, which has {format_season_ranges(available)}."
                    " A season is named by its starting year."
                )
        mask &= matches["season"].isin(seasons).to_numpy()
    dates = matches["date"]
    if start is not None:
        mask &= (dates >= parse_day(start, "first day")).to_numpy()
    if end is not None:
        mask &= (dates <= parse_day(end, "last day")).to_numpy()
    if not mask.any():
        extent = f"run from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}" if len(dates) else "are empty"
        raise UserError(f"No match falls in the chosen dates. The data {extent}.")
    return mask


def exclude_burn_in(matches: pd.DataFrame, has_result: BoolArray) -> BoolArray:
    """Return the mask `has_result` without the burn-in, which tuning does not score.

    The burn-in is each league's first season or, if that is over 2/3 of the results, their first fifth.
    """
    first_seasons = matches.groupby("league")["season"].transform("min")
    mask = has_result & (matches["season"] > first_seasons).to_numpy()
    if mask.sum() < has_result.sum() / 3:
        mask = has_result & (has_result.cumsum() > has_result.sum() / 5)
    if mask.sum() < _MIN_TUNING_RESULTS:
        raise UserError(
            f"Tuning needs {_MIN_TUNING_RESULTS} results after the burn-in, not {mask.sum()}. Add seasons."
        )
    return mask & select_scored_rows(matches)
