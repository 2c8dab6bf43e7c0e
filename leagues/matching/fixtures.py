"""Record linkage of fixtures: which row of a schedule is the same match as a given fixture.

Merging, the ledger and staking differ only in the rules that they pass to `match_fixtures`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leagues.arrays import IntArray
from leagues.schema.columns import SIDES
from leagues.sports import Sport
from leagues.teams import build_alias_map, get_team_key

UNMATCHED = -1
DAY_RANGE = 1 << 23
"""More days than any two dates are apart, so that `code * DAY_RANGE + day` is a unique key."""


@dataclass(frozen=True)
class KeyRule:
    """A rule that matches rows with equal keys. A missing value equals nothing.

    Attributes:
        keys: The columns that must be equal. The column `pair` identifies the teams in either order.
        day_offset: Days added to the fixture's `date` before the comparison.
        select: Filters the candidate pairs and orders them by preference. It receives the columns of both
            tables, and those of the schedule end in `_b` where both have them. Without it, the first
            schedule row with the keys is the only candidate.
        unclaimed_only: Skip the schedule rows that an earlier rule has matched.
        one_to_one: Also match each schedule row at most once within this rule.
    """

    keys: Sequence[str]
    day_offset: int = 0
    select: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    unclaimed_only: bool = False
    one_to_one: bool = False


SearchRule = Callable[[int], Iterable[int]]
"""A one-to-one rule that maps a fixture's label to schedule labels, lazily and in order of preference."""


def match_fixtures(
    fixtures: pd.DataFrame,
    schedule: pd.DataFrame,
    rules: Iterable[KeyRule | SearchRule],
    *,
    shared_index: bool = False,
    group_keys: Sequence[str] = (),
) -> pd.Series:
    """Return the index label of each fixture's row in `schedule`, or `UNMATCHED`.

    Each rule is one greedy pass over the fixtures that are still unmatched. Put the most reliable rule
    first, so that a rescheduled fixture cannot claim the row of a fixture that kept its date.

    Args:
        fixtures: The rows to look up, with unique non-negative integer labels.
        schedule: The rows to search, labelled likewise.
        rules: The matching criteria, in order of priority.
        shared_index: Both tables are subsets of one table, so a one-to-one rule uses each row in at most
            one link, on either side.
        group_keys: Fixtures that are equal in these columns are one match, so the link of one serves all.

    Returns:
        Integer labels of `schedule`, with the index of `fixtures`.
    """
    matched = pd.Series(UNMATCHED, fixtures.index)
    for rule in rules:
        pending = fixtures[matched == UNMATCHED]
        if not isinstance(rule, KeyRule):
            links = _assign_greedily(((x, rule(x)) for x in pending.index), set(matched), shared_index)
        elif rule.one_to_one:
            pairs = _find_candidates(pending, schedule, rule, matched).tolist()
            links = _assign_greedily(((x, [row]) for x, row in pairs), set(matched), shared_index)
        else:
            pairs = _find_candidates(pending, schedule, rule, matched)
            links = pairs[np.unique(pairs[:, 0], return_index=True)[1]]
        matched.loc[links[:, 0]] = links[:, 1]
        if group_keys:
            groups = matched.where(matched != UNMATCHED).groupby([fixtures[key] for key in group_keys])
            matched = matched.mask(
                matched == UNMATCHED, groups.transform("first").fillna(UNMATCHED).astype(int)
            )
    return matched


def encode_pairs(first_teams: ArrayLike, second_teams: ArrayLike) -> IntArray:
    """Return one integer per unordered pair of non-negative team codes: `low << 32 | high`."""
    first, second = np.asarray(first_teams, np.int64), np.asarray(second_teams, np.int64)
    return np.minimum(first, second) << 32 | np.maximum(first, second)


def get_pair_ids(table: pd.DataFrame) -> IntArray:
    """Return the pair id of each row of `table`, whose `home` and `away` share their categories."""
    return encode_pairs(table["home"].array.codes, table["away"].array.codes)


def add_pair_ids(
    fixtures: pd.DataFrame, schedule: pd.DataFrame, sport: Sport, aliases: Mapping[str, str] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return both tables indexed by position, with a column `pair` that is comparable between them.

    Teams are identified by `get_team_key`. The `aliases` apply only to teams that `schedule` lacks.
    """
    names = pd.concat([table[side].astype(object) for table in (fixtures, schedule) for side in SIDES])
    keys = names.map({name: get_team_key(name, sport) for name in names.unique()})
    is_scheduled = keys.isin(keys.iloc[2 * len(fixtures) :])
    keys = keys.where(is_scheduled, keys.replace(build_alias_map(aliases or {}, sport)))
    fixture_codes, schedule_codes = np.split(pd.factorize(keys)[0], [2 * len(fixtures)])
    return (
        fixtures.reset_index(drop=True).assign(pair=encode_pairs(*np.split(fixture_codes, 2))),
        schedule.reset_index(drop=True).assign(pair=encode_pairs(*np.split(schedule_codes, 2))),
    )


def _find_candidates(
    fixtures: pd.DataFrame, schedule: pd.DataFrame, rule: KeyRule, matched: pd.Series
) -> IntArray:
    """Return the (fixture label, schedule label) pairs that satisfy `rule`, the preferred first."""
    keys = list(rule.keys)
    if rule.select is None:  # One row per key keeps the join linear when a pair meets thousands of times.
        fixtures, schedule = fixtures[keys], schedule[keys].drop_duplicates()
    if rule.day_offset:
        fixtures = fixtures.assign(date=fixtures["date"] + pd.Timedelta(days=rule.day_offset))
    if rule.unclaimed_only:
        schedule = schedule[~schedule.index.isin(matched)]
    left = fixtures.dropna(subset=keys).reset_index(names="label")
    pairs = left.merge(schedule.reset_index(names="label"), on=keys, suffixes=("", "_b"))
    if rule.select is not None:
        pairs = rule.select(pairs)
    return pairs[["label", "label_b"]].to_numpy(np.int64)


def _assign_greedily(
    candidates: Iterable[tuple[int, Iterable[int]]], claimed: set[int], shared_index: bool
) -> IntArray:
    """Link each fixture to its first candidate that is not `claimed`. Return the links, shape (n, 2)."""
    links: dict[int, int] = {}
    for fixture, rows in candidates:
        if fixture in links or (shared_index and fixture in claimed):
            continue
        row = next((row for row in rows if row not in claimed), None)
        if row is not None:
            links[fixture] = row
            claimed.update((row, fixture) if shared_index else (row,))
    return np.array(list(links.items()), np.int64).reshape(-1, 2)
