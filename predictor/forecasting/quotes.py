"""The odds of the forecast fixtures, from the sources or the user, and the consensus that values them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import leagues
from backtests.betting.selection import USER_BOOKMAKER
from backtests.betting.valuation import Offers
from leagues.arrays import BoolArray, FloatArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.as_of.odds_timing import get_price_days
from leagues.as_of.view import AsOfView
from leagues.diagnostics import Argument, Diagnostic
from leagues.distributions.consensus import Consensus
from leagues.errors import OddsError, UserError
from leagues.markets.offers import extract_odds, remap_match_indices
from leagues.markets.settlement import settle
from leagues.schema.columns import SIDES
from leagues.schema.prices import AVERAGE, CLOSING_MEAN, CONSENSUS_ODDS, EARLY_MEAN, SELECTIONS, OddsColumns
from leagues.sports import Draws, Sport, get_table_sport
from leagues.text import normalize_key
from predictor.forecasting.fixtures import SOURCE_ROW, STARTER_COLUMNS, format_fixture_names

_STALE_AFTER_DAYS = 2
"""After this many days, a fresh source has a match's result, and observed odds are out of date."""


def parse_user_odds(
    prices: Sequence[float | None], sport: Sport, markets: Sequence[str], line: float | None
) -> pd.DataFrame:
    """Return one match's odds, as the user typed them, in the format of `extract_list_odds`.

    Args:
        prices: Decimal odds, of which any may be None.
        sport: The sport, which decides whether the draw is quoted.
        markets: The markets to bet on. With `line`, exactly one must be "total" or "handicap".
        line: The line of that market, or None if `prices` are for the result.

    Raises:
        UserError: `line` and `markets` do not agree, or `prices` has the wrong length or invalid odds.
    """
    line_markets = [market for market in markets if market != "result"]
    if line is not None and len(line_markets) != 1:
        total, handicap = Argument("markets", ["total"]), Argument("markets", ["handicap"])
        raise UserError(Argument("line"), " needs either ", total, " or ", handicap, ".")
    if line is None and line_markets and "result" not in markets:
        raise UserError(
            f"Odds on the {line_markets[0]} need their line, such as ", Argument("line", 2.5), "."
        )
    columns = OddsColumns("result" if line is None else line_markets[0], USER_BOOKMAKER)
    odds = [
        np.nan if price is None else float(leagues.odds.to_decimal(price))
        for price in np.ravel(np.array(prices, dtype=object))
    ]
    has_draw_slot = len(odds) == len(SELECTIONS["result"])
    selections = SELECTIONS[columns.market]
    if line is None and sport.draws is not Draws.PRICED and not has_draw_slot:
        selections = SIDES
    if len(odds) != len(selections):
        raise OddsError(
            f"Give the prices of {', '.join(selections[:-1])} and {selections[-1]}, not {len(odds)}."
            f" Leave empty those that you lack, as in 2.4{',' * (len(selections) - 1)}."
        )
    column_names = dict(zip(SELECTIONS[columns.market], columns.prices, strict=True))
    row = {column_names[selection]: price for selection, price in zip(selections, odds, strict=True)}
    if columns.line and line is not None:
        settle("total", "over", line, 0, 0)  # Raises if the line is not a multiple of 0.25.
        row[columns.line] = line
    books = extract_odds(pd.DataFrame([row]).assign(sport=sport.name))
    books["three_way"] |= has_draw_slot and sport.regulation_time
    return books.assign(is_quoted=True)


def extract_list_odds(fixtures: pd.DataFrame, view: AsOfView) -> pd.DataFrame:
    """Return the odds in a user's `fixtures` that were available in `view`.

    The result is the long table of `extract_odds`. Its column `is_quoted` is False for an average that the
    reader computed, at which nobody can bet.
    """
    parts = []
    is_played = leagues.is_played(fixtures)  # A played match's row has its closing odds.
    for is_historical in (False, True):
        rows = np.flatnonzero(is_played == is_historical)
        parts.append(
            remap_match_indices(view.get_odds(fixtures.iloc[rows], is_historical=is_historical), rows)
        )
    books = pd.concat(parts).sort_values("match", kind="stable", ignore_index=True)

    is_average = books["bookmaker"] == AVERAGE
    sources = pd.Series(np.nan, books.index, dtype="str")
    for columns in CONSENSUS_ODDS:
        if columns.source in fixtures:
            stated_sources = fixtures[columns.source].astype("str").array[books["match"]]
            sources = sources.mask(is_average & (books["market"] == columns.market), stated_sources)
    is_only_book = is_average.groupby([books["match"], books["market"]]).transform("all")
    books.loc[is_only_book & sources.isna(), "bookmaker"] = USER_BOOKMAKER
    if "three_way" in fixtures:
        is_marked = fixtures["three_way"].to_numpy(dtype=bool, na_value=False)[books["match"]]
        books["three_way"] |= is_marked & is_average & (books["market"] == "result")
    return books.assign(is_quoted=~sources.isin([EARLY_MEAN, CLOSING_MEAN]))


def build_offers(
    table: pd.DataFrame, user_odds: pd.DataFrame | None, view: AsOfView, notes: list[str]
) -> Offers:
    """Return the odds that can be bet at, and the consensus against which they are valued.

    Args:
        table: The forecasts, with `SOURCE_ROW`.
        user_odds: The user's odds, which replace the sources' as the offers, or None.
        view: The match table as of the forecast day.
        notes: Receives a note wherever the sources' consensus cannot value the user's odds.

    Raises:
        OddsError: `user_odds` are for regulation time, and the sport has no forecast of that score.
    """
    sport = get_table_sport(view.matches)
    positions = np.arange(len(table))
    listed = np.flatnonzero(table[SOURCE_ROW] >= 0)
    source_rows = view.matches.iloc[table[SOURCE_ROW].iloc[listed]]
    books = market_odds = remap_match_indices(view.get_odds(source_rows), listed)
    observed_days = np.full(len(table), np.nan)
    observed_days[listed] = get_price_days(source_rows)
    withdrawal_reasons = pd.Series("", range(len(table)), dtype="str")
    if user_odds is None:
        withdrawal_reasons[observed_days <= view.day_number - _STALE_AFTER_DAYS] = "old"
    else:
        _check_regulation_odds(user_odds, sport)
        market_odds = _drop_outdated_odds(market_odds, user_odds, table, observed_days, view, notes)
        market_odds = pd.concat([market_odds, user_odds], ignore_index=True)
        books = user_odds[user_odds["is_quoted"]].drop(columns="is_quoted")
    if not view.is_past and "start_utc" in table:  # A past day is seen as of its start.
        has_started = pd.to_datetime(table["start_utc"], utc=True) <= pd.Timestamp.now("UTC")
        withdrawal_reasons[has_started.to_numpy()] = "started"

    # Odds on the day of the match count as closing odds, unless they are known to be older.
    is_older = np.isin(positions, market_odds["match"][market_odds["time"] == "early"])
    is_older &= observed_days != to_day_numbers(table["date"])
    return Offers(
        table.assign(event=positions),
        books.reset_index(drop=True),
        Consensus(market_odds, len(table), sport),
        np.full(len(table), view.day_number),
        (table["date"] > view.day).to_numpy() | is_older,
        withdrawal_reasons,
    )


def _check_regulation_odds(books: pd.DataFrame, sport: Sport) -> None:
    """Reject three-way odds. An overtime win loses them, so the win probability would show a false edge."""
    if sport.is_two_way and not sport.regulation_time and books["three_way"].any():
        raise OddsError(
            f"Odds with a draw are settled before overtime, and that score is not forecast in {sport.name}."
            " Give the two prices of the moneyline."
        )


def _drop_outdated_odds(
    source_odds: pd.DataFrame,
    user_odds: pd.DataFrame,
    table: pd.DataFrame,
    observed_days: FloatArray,
    view: AsOfView,
    notes: list[str],
) -> pd.DataFrame:
    """Drop the `source_odds` that are stale or predate an override, where `user_odds` can replace them."""
    unquoted = np.setdiff1d(
        user_odds["match"][user_odds["bookmaker"] == USER_BOOKMAKER], source_odds["match"]
    )
    if len(unquoted):
        notes.append(
            f"The sources have no prices for {format_fixture_names(table.iloc[unquoted])}, so yours are the"
            " market, and there is no consensus to measure an edge against."
        )
    refresh = ("Try ", Argument("refresh", True), ".")
    for is_outdated, cause, remedy in (
        (_has_stale_odds(table, observed_days, view), "the sources' prices are old", refresh),
        (_has_override(table, view), "the sources' prices may not reflect your adjustment or starter", ()),
    ):
        rows = np.intersect1d(
            np.flatnonzero(is_outdated), np.intersect1d(user_odds["match"], source_odds["match"])
        )
        if len(rows):
            names = format_fixture_names(table.iloc[rows])
            notes.append(
                Diagnostic(f"For {names} your own prices are the market, since {cause}.", remedy=remedy)
            )
            source_odds = source_odds[~source_odds["match"].isin(rows)]
    return source_odds


def _has_stale_odds(table: pd.DataFrame, observed_days: FloatArray, view: AsOfView) -> BoolArray:
    """Return a mask of the fixtures whose odds are old or, if undated, whose league has overdue results."""
    matches = view.matches
    is_played = leagues.is_played(matches)
    last_result_dates = matches["date"].where(is_played).groupby(matches["league"]).transform("max")
    is_overdue = (matches["status"] == "scheduled") & ~is_played & (matches["date"] > last_result_dates)
    is_overdue &= matches["date"] <= view.day - pd.Timedelta(days=_STALE_AFTER_DAYS)
    is_league_stale = table["league"].isin(matches["league"][is_overdue]).to_numpy()
    return np.where(
        np.isnan(observed_days), is_league_stale, observed_days <= view.day_number - _STALE_AFTER_DAYS
    )


def _has_override(table: pd.DataFrame, view: AsOfView) -> BoolArray:
    """Return a mask of the fixtures with an adjustment, or with a starter whom the sources do not expect."""
    has_override = np.zeros(len(table), bool)
    if "adjustment" in table:
        has_override |= (table["adjustment"] != 0).to_numpy()
    if not set(STARTER_COLUMNS) & set(table):
        return has_override
    teams = view.results[list(SIDES)].to_numpy().ravel()
    past_starters = pd.Series(view.results.reindex(columns=STARTER_COLUMNS).to_numpy().ravel(), teams)
    last_starters = past_starters.dropna().groupby(level=0).last()
    source_rows = view.get_fixtures(view.matches.iloc[table[SOURCE_ROW]].reset_index(drop=True))
    for side, column in zip(SIDES, STARTER_COLUMNS, strict=True):
        named = table.reindex(columns=STARTER_COLUMNS)[column].astype(object)
        expected = (
            source_rows.reindex(columns=STARTER_COLUMNS)[column]
            .astype(object)
            .fillna(table[side].map(last_starters))
        )
        is_different = named.fillna("").map(normalize_key) != expected.fillna("").map(normalize_key)
        has_override |= (named.notna() & is_different).to_numpy()
    return has_override
