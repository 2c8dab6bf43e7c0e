"""Odds in long format, with a row per bookmaker or per price. The rows of a match are merged into one."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from leagues.errors import DataError
from leagues.io import cells
from leagues.io.prices import INVALID_ODDS_CATEGORY, parse_odds_columns
from leagues.io.sheet import Batch, Options, Sheet
from leagues.markets.offers import convert_selection_line, offer_columns
from leagues.markets.settlement import is_valid_line
from leagues.schema.columns import SIDES
from leagues.schema.prices import AVERAGE, CONSENSUS_ODDS, SELECTIONS, find_odds_columns, parse_odds_column
from leagues.text import index_by_word, normalize_key
from leagues.user_files.vocabulary import HINTS, MARKETS

_SELECTION_BY_CODE = index_by_word({"home": "1 h", "draw": "x d tie", "away": "2 a"})
_TIME_BY_WORD = index_by_word({"early": "early open opening", "closing": "close closing"})


def reserve_quote_columns(sheet: Sheet) -> None:
    """If `sheet` has a row per price, rekey its quote columns as "quoted ...", so that no field maps them."""
    indices = {name: sheet.find_column(*HINTS[name]) for name in ("selection", "price", "line")}
    selection_index = indices["selection"]
    if selection_index is None or indices["price"] is None:
        return
    has_totals = "over" in map(normalize_key, sheet.sample(selection_index))
    if (
        sheet.keys[selection_index] == "outcome"
        and not has_totals
        and sheet.find_column(*HINTS["market"]) is None
    ):
        return  # That column holds the match's result.
    time_index = sheet.find_column("time")
    if time_index is not None and set(map(normalize_key, sheet.sample(time_index))) <= _TIME_BY_WORD.keys():
        indices["time"] = time_index
    for name, index in indices.items():
        if index is not None:
            sheet.keys[index] = f"quoted {name}"


def merge_odds_rows(sheet: Sheet, batch: Batch, options: Options) -> Batch:
    """Return `batch`, whose rows are those of `sheet`, with one row per match and wide odds columns."""
    bookmaker_index = sheet.find_column(*HINTS["bookmaker"])
    has_row_per_price = sheet.has("quoted price")
    if not has_row_per_price and (bookmaker_index is None or not find_odds_columns(batch.columns)):
        return batch
    keys = pd.DataFrame({x: batch.columns[x] for x in ("date", *SIDES, "match_id") if x in batch.columns})
    match_indices = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    first_rows = np.unique(match_indices, return_index=True)[1]
    if not has_row_per_price and len(first_rows) == len(match_indices):
        return batch
    quotes = _read_price_rows(sheet, batch, options) if has_row_per_price else _melt_bookmaker_rows(batch)
    quotes = quotes.assign(match=match_indices[quotes.index], bookmaker=AVERAGE)
    if bookmaker_index is not None:
        quotes["bookmaker"] = sheet.parse_column(bookmaker_index, str.strip, object)[quotes.index]
    is_valid = (quotes["odds"] > 1) & (
        (quotes["market"] == "result") | is_valid_line(quotes["line"].to_numpy())
    )
    invalid_rows = quotes.index[~is_valid & quotes["odds"].notna()].unique()
    options.notes.add_rows(INVALID_ODDS_CATEGORY, sheet.name, sheet.rows[invalid_rows])
    quotes = quotes[is_valid]
    replaced_rows = quotes.index[quotes.drop(columns="odds").duplicated(keep="last")].unique()
    options.notes.add_rows("prices replaced by those of a later row", sheet.name, sheet.rows[replaced_rows])

    quote_headers = {
        header
        for header, key in zip(sheet.header, sheet.keys, strict=True)
        if key.startswith("quoted ") or key in HINTS["bookmaker"] or key in HINTS["market"]
    }
    columns = {
        name: column[first_rows]
        for name, column in batch.columns.items()
        if not parse_odds_column(name) and name not in quote_headers and not name.endswith("_source")
    }
    if len(quotes):
        columns |= offer_columns(quotes.reset_index(drop=True), len(first_rows))
    return replace(batch, rows=batch.rows[first_rows], columns=columns)


def _melt_bookmaker_rows(batch: Batch) -> pd.DataFrame:
    """Return a row per price in the unprefixed odds columns of `batch`, indexed by the row of `batch`."""
    parts = []
    for consensus in CONSENSUS_ODDS:
        early = consensus._replace(early=True)
        # With a source column, the unprefixed odds only repeat the early ones.
        for group in [early] if consensus.source in batch.columns else [consensus, early]:
            lines = batch.columns.get(group.line or "", np.full(len(batch.rows), np.nan))
            for selection, name in zip(SELECTIONS[group.market], group.prices, strict=True):
                if name in batch.columns:
                    quote = {
                        "time": "early" if group.early else "closing",
                        "market": group.market,
                        "selection": selection,
                        "line": convert_selection_line(lines, [selection] * len(lines)),
                        "odds": batch.columns[name],
                    }
                    parts.append(pd.DataFrame(quote))
    if not parts:
        raise DataError(f"{batch.name}: it has a column of bookmakers, but the odds headers name others.")
    return pd.concat(parts)


def _read_price_rows(sheet: Sheet, batch: Batch, options: Options) -> pd.DataFrame:
    """Return the time, market, selection, line and odds of each row of `sheet` in a supported market."""
    texts = pd.Series(sheet.get_texts("quoted selection"))
    lines = sheet.parse_column("quoted line", cells.parse_line) if sheet.has("quoted line") else np.nan
    totals = texts.str.extract(r"^(over|under) (\d+(?:\.\d+)?)$", flags=re.IGNORECASE)
    selection_lines = np.where(totals[1].notna(), totals[1].astype(float), lines)
    selections = totals[0].fillna(texts).str.casefold().replace(_SELECTION_BY_CODE)
    for side in SIDES:
        selections = selections.mask(texts == np.asarray(batch.columns[side], dtype=object), side)
    market_index = sheet.find_column(*HINTS["market"])
    if market_index is None:
        markets = np.select(
            [selections.isin(SELECTIONS["total"]), np.isnan(selection_lines)], ["total", "result"], "handicap"
        )
    else:
        markets = sheet.parse_column(market_index, lambda text: MARKETS.get(normalize_key(text), ""), object)
    (odds,) = parse_odds_columns(sheet, [sheet.require_column("quoted price")])
    quotes = pd.DataFrame(
        {"time": "closing", "market": markets, "selection": selections, "line": selection_lines, "odds": odds}
    )
    if sheet.has("quoted time"):
        quotes["time"] = sheet.parse_column(
            "quoted time", lambda x: _TIME_BY_WORD.get(normalize_key(x), "early"), object
        )
    supported = [(market, selection) for market in SELECTIONS for selection in SELECTIONS[market]]
    is_supported = pd.MultiIndex.from_frame(quotes[["market", "selection"]]).isin(supported)
    options.notes.add_rows(
        "prices of other markets or selections skipped", sheet.name, sheet.rows[~is_supported]
    )
    return quotes[is_supported]
