"""One name for each team, where the matches show an identity that the alias tables lack."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from leagues import teams
from leagues.arrays import IntArray
from leagues.diagnostics import Argument, Diagnostic
from leagues.io.sheet import Batch, to_categorical
from leagues.matching.homonyms import disambiguate_homonyms
from leagues.matching.provenance import get_priority, map_sources
from leagues.matching.renamed_clubs import find_renamed_clubs
from leagues.matching.team_identities import resolve_team_identities
from leagues.read_log import ReadLog
from leagues.schema.columns import SIDES
from leagues.sports import Sport
from leagues.text import format_count

_UNCERTAIN_NAMES = Diagnostic("names that may be one team, kept apart (", Argument("aliases"), " joins them)")
_UNMATCHED_FILES = Diagnostic("files whose teams are in no result (", Argument("aliases"), " names them)")


def resolve_team_names(
    table: pd.DataFrame, batches: Sequence[Batch], sport: Sport, aliases: Mapping[str, str], notes: ReadLog
) -> dict[str, str]:
    """Split homonyms and merge synonyms in `table`, the `batches` stacked, in place.

    Returns:
        The user's `aliases` and those inferred here, from case-folded name to chosen name.
    """
    disambiguate_homonyms(table, sport, notes)
    publishers = pd.Series([batch.publisher or index for index, batch in enumerate(batches)], dtype=object)
    publisher_codes = pd.factorize(publishers)[0]
    renaming_publishers = set(publisher_codes[[batch.renames_teams for batch in batches]].tolist())
    if len(batches) == 1 or (publishers.nunique() == 1 and not renaming_publishers):
        return dict(aliases)

    publisher = publisher_codes[table["_source"]]
    editions = _list_editions(table, publisher)
    names = table["home"].cat.categories.tolist()
    clusters = _NameClusters(names, editions, sport)
    if publishers.nunique() > 1:
        confirmed, uncertain = resolve_team_identities(table, publisher, editions, sport)
        for pair in confirmed.itertuples():
            if clusters.merge(pair.team, pair.team_b):
                count = format_count(pair.agreement_count, "match agrees", "matches agree")
                notes.add(
                    "names joined by their matches", f"{names[pair.team]} = {names[pair.team_b]} ({count})"
                )
        for pair in uncertain.itertuples():
            if sport.is_known and clusters.can_merge(pair.team, pair.team_b):
                notes.add(_UNCERTAIN_NAMES, f"{names[pair.team]} and {names[pair.team_b]}")
    for code in renaming_publishers:
        for old, new in find_renamed_clubs(table, publisher == code):
            if clusters.merge(old, new):
                notes.add("clubs followed through a change of name", f"{names[old]} = {names[new]}")

    renames = {}
    ranks = _rank_names(table, batches, publisher) if clusters.members else {}
    user_names = set(aliases.values())
    for team, members in clusters.members.items():
        best = max(
            members, key=lambda x: (names[x] in user_names, teams.is_listed(names[x], sport), -ranks[x])
        )
        if team != best:
            renames[names[team]] = names[best]
    if renames:
        rename_teams(table, renames)
    _log_unmatched_files(table, batches, notes)
    inferred = {old.casefold(): new for old, new in renames.items()}
    return inferred | {alias: inferred.get(name.casefold(), name) for alias, name in aliases.items()}


def rename_teams(table: pd.DataFrame, renames: Mapping[str, str]) -> None:
    """Apply `renames` to `home` and `away` in place. They keep sharing their categories."""
    names = [renames.get(name, name) for name in table["home"].cat.categories]
    for side in SIDES:
        table[side] = to_categorical(table[side].array.codes, names)


def _log_unmatched_files(table: pd.DataFrame, batches: Sequence[Batch], notes: ReadLog) -> None:
    """Log each user file whose teams are in no result, because its odds will reach no match."""
    has_score = table["home_score"].notna().to_numpy()
    if not has_score.any():
        return
    home, away = (table[side].array.codes for side in SIDES)
    rated_teams = np.union1d(home[has_score], away[has_score])
    matched_sources = set(table["_source"][np.isin(home, rated_teams) | np.isin(away, rated_teams)].unique())
    for source, batch in enumerate(batches):
        if source not in matched_sources and len(batch.rows) and not batch.publisher:
            notes.add(_UNMATCHED_FILES, batch.name)


def _list_editions(table: pd.DataFrame, publisher: IntArray) -> pd.DataFrame:
    """Return each `team` with each `edition` (one publisher's season) that lists it."""
    edition = pd.factorize(publisher.astype(np.int64) << 32 | table["season"].to_numpy())[0]
    codes = np.concatenate([table[side].cat.codes.to_numpy(np.int64) for side in SIDES])
    return pd.DataFrame({"team": codes, "edition": np.tile(edition, 2)}).drop_duplicates()


def _rank_names(table: pd.DataFrame, batches: Sequence[Batch], publisher: IntArray) -> dict[int, int]:
    """Return each team code's rank: providers' names first, then by source priority, then the latest."""
    is_user_row = ~map_sources(table, batches, lambda batch: batch.from_provider)
    order = np.lexsort((-table["season"], publisher, map_sources(table, batches, get_priority), is_user_row))
    codes = np.column_stack([table[side].cat.codes for side in SIDES])[order]
    return {team: rank for rank, team in enumerate(pd.unique(codes.ravel()).tolist())}


class _NameClusters:
    """Disjoint sets of team codes, with cannot-link constraints.

    No set holds two names of one edition, or two names that the sport's team table lists.

    Attributes:
        members: For each code that has been merged, the sorted codes of its set.
    """

    def __init__(self, names: list[str], editions: pd.DataFrame, sport: Sport) -> None:
        self._names = names
        self._sport = sport
        self._editions = editions.set_index("team")["edition"].sort_index()
        self.members: dict[int, list[int]] = {}

    def can_merge(self, team: int, other: int) -> bool:
        """Return whether the two codes are in different sets, and no constraint separates those."""
        first, second = self._get_members(team), self._get_members(other)
        if first == second or self._get_editions(first) & self._get_editions(second):
            return False
        return sum(teams.is_listed(self._names[code], self._sport) for code in first + second) < 2

    def merge(self, team: int, other: int) -> bool:
        """Merge the sets of the two codes if `can_merge` allows it, and return whether it did."""
        if not self.can_merge(team, other):
            return False
        members = sorted(self._get_members(team) + self._get_members(other))
        self.members |= dict.fromkeys(members, members)
        return True

    def _get_members(self, team: int) -> list[int]:
        return self.members.get(team, [team])

    def _get_editions(self, members: list[int]) -> set[int]:
        editions = self._editions.to_numpy()
        return {
            edition
            for team in members
            for edition in editions[self._editions.index.slice_indexer(team, team)]
        }
