"""League and season labels across sources: a secondary source adopts those of the primary one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leagues.arrays import IntArray
from leagues.calendar import infer_seasons
from leagues.catalog import find_league
from leagues.io.sheet import Batch
from leagues.matching.provenance import log_rows, map_sources
from leagues.read_log import ReadLog
from leagues.sports import Sport

_MIN_AGREEMENT = 0.9


def harmonize_labels(
    table: pd.DataFrame, match_ids: IntArray, batches: Sequence[Batch], sport: Sport, notes: ReadLog
) -> pd.DataFrame:
    """Return `table` with one league and season for all the rows of each of the `match_ids`.

    The mapping of a user file's labels is inferred from its shared matches, and applied to its other ones.
    """
    leagues = table["league"].array
    rows = table[["_source", "_row", "date", "season"]].reset_index(drop=True)
    rows = rows.assign(**{name: table[name].array.codes for name in ("league", "home", "away")})
    primary = _find_label_rows(rows, match_ids, leagues.categories, batches)
    rows = rows.assign(
        new_league=leagues.codes[primary],
        new_season=rows["season"].to_numpy()[primary],
        is_secondary=rows["_source"].to_numpy()[primary] != rows["_source"],
        is_unshared=np.bincount(match_ids)[match_ids] == 1,
    )
    is_relabelled = (rows["new_league"] != rows["league"]) & (rows["league"] >= 0)
    is_relabelled |= rows["new_season"] != rows["season"]
    in_relabelled_source = rows["_source"].isin(rows["_source"][is_relabelled & rows["is_secondary"]])
    for (source, league), group in rows[in_relabelled_source].groupby(["_source", "league"]):
        if not batches[source].publisher and group["is_secondary"].any():
            unshared = group.index[group["is_unshared"]]
            rows.loc[unshared, "new_season"] = _map_seasons(group, sport)
            if league >= 0 and not find_league(leagues.categories[league]):
                rows.loc[unshared, "new_league"] = _map_league(group, rows)
    category = "matches given their league and season in another source"
    log_rows(category, rows[in_relabelled_source & is_relabelled], batches, notes)
    league = pd.Categorical.from_codes(rows["new_league"], dtype=leagues.dtype)
    return table.assign(league=league, season=rows["new_season"].to_numpy())


def _find_label_rows(
    rows: pd.DataFrame, match_ids: IntArray, league_names: pd.Index, batches: Sequence[Batch]
) -> IntArray:
    """Return, per row, the position of the row that labels its match: a provider's, or the first source's."""
    in_catalog = np.array([*(find_league(name) is not None for name in league_names), False])[rows["league"]]
    from_provider = map_sources(rows, batches, lambda batch: batch.from_provider)
    has_season = map_sources(rows, batches, lambda batch: "season" in batch.columns)
    lacks_league = rows["league"] < 0
    order = np.lexsort(
        (rows["_source"], lacks_league & ~has_season, ~from_provider, ~in_catalog, lacks_league, match_ids)
    )
    return order[np.searchsorted(match_ids[order], match_ids)]


def _map_seasons(group: pd.DataFrame, sport: Sport) -> IntArray:
    """Return the seasons of the unshared matches in `group`, which is one source's rows of one league."""
    labels = group["season"][group["is_unshared"]]
    mapping = group[group["is_secondary"]].groupby("season")["new_season"].median().round().astype(np.int64)
    offsets = (mapping - mapping.index).unique()
    if len(offsets) == 1 and abs(offsets[0]) <= 1:  # It agrees, or names a season by its ending year.
        return (labels + offsets[0]).to_numpy()
    inferred = pd.Series(infer_seasons(group["date"].to_numpy(), sport), group.index)
    inferred_mapping = inferred.groupby(group["season"]).median().round()
    return labels.map(mapping).fillna(labels.map(inferred_mapping)).to_numpy(np.int64)


def _map_league(group: pd.DataFrame, rows: pd.DataFrame) -> int:
    """Return the league code that the label of `group` denotes. A label that spans several keeps its own."""
    shared = group[group["is_secondary"]]
    fractions = shared["new_league"].value_counts(normalize=True)
    league = int(fractions.index[0])
    same_period = group[group["date"].between(shared["date"].min(), shared["date"].max())]
    league_rows = rows[(rows["league"] == league) & rows["season"].isin(shared["new_season"])]
    members = np.union1d(league_rows["home"], league_rows["away"])
    is_between_members = same_period["home"].isin(members) & same_period["away"].isin(members)
    is_same_league = min(fractions.iat[0], is_between_members.mean()) >= _MIN_AGREEMENT
    return league if is_same_league else int(group["league"].iat[0])
