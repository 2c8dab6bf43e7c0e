"""Tournament matches that are also among the internationals, whose scores include extra time."""

from collections.abc import Sequence

import pandas as pd

from leagues.catalog import is_cup, is_national
from leagues.io.sheet import Batch
from leagues.matching.fixtures import UNMATCHED, KeyRule, get_pair_ids, match_fixtures
from leagues.matching.provenance import log_rows
from leagues.read_log import ReadLog

_MAX_KNOCKOUT_DURATION = pd.Timedelta(days=30)


def reconcile_tournaments(table: pd.DataFrame, batches: Sequence[Batch], notes: ReadLog) -> pd.DataFrame:
    """Return `table`, the `batches` stacked, without the internationals whose result a tournament file has.

    An international that such a file lists as unplayed takes its date, league and season, so that the two
    rows merge. A knockout match that the file lacks joins the tournament too. Scores that may include extra
    time are logged.
    """
    national = [name for name in table["league"].cat.categories if is_national(name)]
    cups = [name for name in national if is_cup(name)]
    if not cups or cups == national:
        return table
    rows = table[["date", "league", "season", "home_score", "playoff"]].assign(pair=get_pair_ids(table))
    in_cup = rows["league"].isin(cups)
    internationals = rows[rows["league"].isin(national) & ~in_cup]
    rules = [KeyRule(["pair", "date"], day_offset) for day_offset in (0, -1, 1)]
    has_result = match_fixtures(internationals, rows[in_cup].dropna(subset="home_score"), rules) != UNMATCHED
    links = match_fixtures(internationals[~has_result], rows[in_cup], rules)
    unmatched = links.index[links == UNMATCHED]
    links = links.drop(unmatched)
    unplayed = rows.loc[links].set_axis(links.index)
    uncertain = unplayed.index[unplayed["playoff"] & rows["home_score"][unplayed.index].notna()]
    for _, edition in table[in_cup].groupby(["league", "season"], observed=True):
        knockouts = _find_unlisted_knockouts(edition, table.loc[unmatched])
        table.loc[knockouts, ["league", "season", "playoff"]] = [*edition.iloc[0][["league", "season"]], True]
        uncertain = uncertain.union(knockouts)
    log_rows("scores that may include extra time", table.loc[uncertain], batches, notes)
    for name in ("date", "league", "season"):
        table.loc[unplayed.index, name] = unplayed[name].to_numpy()
    return table.drop(internationals.index[has_result]).reset_index(drop=True)


def _find_unlisted_knockouts(edition: pd.DataFrame, internationals: pd.DataFrame) -> pd.Index:
    """Return the `internationals` that are knockout matches of `edition`, except the third-place match."""
    groups_end = edition["date"][~edition["playoff"]].max()
    if "importance" not in edition or pd.isna(groups_end):
        return internationals.index[:0]
    teams = {*edition["home"], *edition["away"]}
    candidates = internationals[
        internationals["date"].between(groups_end, groups_end + _MAX_KNOCKOUT_DURATION, inclusive="right")
        & (internationals["importance"] == edition["importance"].max())
        & internationals["home"].isin(teams)
        & internationals["away"].isin(teams)
    ]
    eliminated: set[str] = set()
    for match in pd.concat([edition[edition["playoff"]], candidates]).sort_values("date").itertuples():
        if eliminated & {match.home, match.away}:
            candidates = candidates.drop(match.Index, errors="ignore")
        elif abs(match.home_score - match.away_score) > 0:
            eliminated.add(match.away if match.home_score > match.away_score else match.home)
    return candidates.index
