"""Rows from a live odds feed. They add no team, and change nothing that is known of a played match."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import format_suggestion
from leagues.io.sheet import Batch
from leagues.matching.feed_names import resolve_feed_names
from leagues.matching.fixtures import UNMATCHED, KeyRule, get_pair_ids, match_fixtures
from leagues.matching.provenance import is_odds_feed, map_sources
from leagues.matching.team_names import rename_teams
from leagues.read_log import ReadLog, logger
from leagues.schema.prices import OddsColumns, find_odds_columns
from leagues.sports import Sport
from leagues.timezones import can_fall_on_day


def resolve_feed_teams(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, notes: ReadLog
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Give the feeds' teams the other sources' names, and drop the feeds' matches of unknown teams.

    Returns:
        The remaining rows of `table`, the `batches` stacked, and the new aliases.
    """
    is_feed = _find_supplementary_rows(table, batches)
    if not is_feed.any():
        return table, {}
    known_names = {*table["home"][~is_feed].unique(), *table["away"][~is_feed].unique()}
    schedule = table[~is_feed & table["status"].isin(["played", "scheduled"])]
    renames: dict[str, str] = {}
    for _, feed in table[is_feed].groupby("_source"):
        renames |= resolve_feed_names(feed, schedule, known_names, sport)
    for name, known_name in renames.items():
        notes.add("names joined by their start and opponent", f"{name} = {known_name}")
    rename_teams(table, renames)
    is_unknown = ~(table["home"].isin(known_names) & table["away"].isin(known_names))
    for name in sorted({*table["home"][is_unknown], *table["away"][is_unknown]} - known_names):
        warning = Diagnostic(
            f"The odds of {name!r} are left out, since the other sources have no such team.",
            format_suggestion(name, known_names),
            remedy=("If it is one of theirs, join the names with ", Argument("aliases"), "."),
        )
        logger.warning(warning)
    return table[~is_unknown].reset_index(drop=True), {old.casefold(): new for old, new in renames.items()}


def reconcile_feed_rows(table: pd.DataFrame, batches: Sequence[Batch], sport: Sport) -> None:
    """Give each feed row the league, season and venue of the same match in another source, in place.

    For a played match that source also gives the date, since the odds may predate a rescheduling. For an
    unplayed one, the feed's odds replace that source's, whose age is unknown.
    """
    is_feed = _find_supplementary_rows(table, batches)
    if not is_feed.any():
        return
    rows = table[["date"]].assign(pair=get_pair_ids(table))
    day_offsets = (0,) if sport.plays_series else (0, -1, 1)
    rules = [KeyRule(["pair", "date"], day_offset) for day_offset in day_offsets]
    links = match_fixtures(rows[is_feed], rows[~is_feed][::-1], rules)  # Of two games in a day, the later.
    links = links[links != UNMATCHED]
    linked = table.loc[links, ["date", "status", "league", "season"]].set_axis(links.index)
    if not sport.is_known:  # The pair may meet on consecutive days, so the start time must allow the date.
        linked = linked[can_fall_on_day(table["start_utc"][linked.index], linked["date"])]
    table.loc[linked.index, "neutral"] = False
    table.loc[linked.index, "season"] = linked["season"]
    leagues = linked["league"].dropna()
    table.loc[leagues.index, "league"] = leagues
    _mask_replaced_odds(table, links[linked.index[linked["status"] == "scheduled"]])
    played_dates = linked["date"][linked["status"] == "played"]
    moved = played_dates.index[played_dates != table["date"][played_dates.index]]
    table.loc[moved, "date"] = played_dates[moved]
    table.loc[moved, ["time", "start_utc"]] = np.nan


def _find_supplementary_rows(table: pd.DataFrame, batches: Sequence[Batch]) -> BoolArray:
    """Return a mask of the feed rows, which is all False if `table` has no other rows."""
    is_feed = map_sources(table, batches, is_odds_feed)
    return is_feed & ~is_feed.all()


def _mask_replaced_odds(table: pd.DataFrame, links: pd.Series) -> None:
    """Clear the markets that a feed row has from its linked row. `links` maps the former to the latter."""
    for odds in find_odds_columns(table):
        feed_odds = table.reindex(index=links.index, columns=[OddsColumns(odds.market).prices[0]]).iloc[:, 0]
        is_replaced = table.index.isin(links[feed_odds.notna()])
        for name in table.columns.intersection(odds.columns):
            table[name] = table[name].mask(is_replaced)
