"""The chronological order of events within a day, as far as a table states it."""

import re

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.text import normalize_key

# Round ranks increase with time: qualifying rounds, group stage (0), numbered rounds, knockout rounds.
_QUALIFYING_RANK = -1_000
_FINAL_RANK = 1_000_000
_FIRST_KNOCKOUT_RANK = _FINAL_RANK - 10_000
_FIELD_SIZES = {
    r"(the|grand)?finals?|f|br|bronze(medal)?(match|final)?|(third|3rd)place(match|playoff|final)?": 2,
    r"sf\d?|semis?(finals?)?\d?": 4,
    r"qf\d?|quarters?(finals?)?\d?": 8,
}
_ROUND_OF = re.compile(r"(?:roundof|last|ro|r(?=(?:16|32|64|128|256)$))(\d{1,3})")
_FRACTION = re.compile(r"1/(\d{1,3})(?:[ -]?finals?)?")
_NUMBERED = re.compile(r"(?:round|rd|r|week|matchweek|matchday|gw|game)?(\d{1,4})(?:st|nd|rd|th)?(?:round)?")
_ORDINAL_WORDS = ("firstround", "secondround", "thirdround", "fourthround", "fifthround", "sixthround")


def parse_round_rank(label: str) -> float:
    """Return a number that increases from round to round of an event, or NaN for an unknown `label`."""
    if fraction := _FRACTION.fullmatch(label.strip().lower()):
        return _FINAL_RANK - 2 * int(fraction[1])
    key = normalize_key(re.sub(r"(?<=\d)(\.\d+)+$", "", label))  # PGN appends the board number, as in 3.1.
    for pattern, field_size in _FIELD_SIZES.items():
        if re.fullmatch(pattern, key):
            return _FINAL_RANK - field_size
    if round_of := _ROUND_OF.fullmatch(key):
        return _FINAL_RANK - int(round_of[1])
    if numbered := _NUMBERED.fullmatch(key):
        return int(numbered[1])
    if key in _ORDINAL_WORDS:
        return _ORDINAL_WORDS.index(key) + 1
    if qualifying := re.fullmatch(r"(?:q|qualifying(?:round)?)(\d)", key):
        return _QUALIFYING_RANK + int(qualifying[1])
    return 0 if re.fullmatch(r"rr|roundrobin|groups?(stage|[a-z])?", key) else np.nan


def compute_order_keys(events: pd.DataFrame) -> IntArray:
    """Return an integer per row of `events` that increases with time. Equal keys mean an unknown order.

    Rows are ordered by `date`, `start_utc`, `time` and `round`. A column breaks a tie only if every tied
    row has a value in it. The order of the rows is never evidence, since many files list the final first.
    """
    dates = events["date"].to_numpy()
    if (dates[1:] >= dates[:-1]).all():  # The usual case needs no hash table.
        day_keys = np.cumsum(dates != np.concatenate([dates[:1], dates[:-1]]))
    else:
        day_keys = pd.factorize(dates, sort=True)[0]
    keys = day_keys
    for name in ("start_utc", "time"):
        if name in events:
            keys = _break_ties(keys, np.asarray(events[name]))
    if "round" in events:
        keys = _break_ties(keys, _compute_round_ranks(events, day_keys))
    return keys


def find_period_starts(events: pd.DataFrame) -> IntArray:
    """Return each row index i > 0 such that all rows before i are known to precede all rows from i on."""
    keys = compute_order_keys(events)
    latest_before = np.maximum.accumulate(keys)[:-1]
    earliest_after = np.minimum.accumulate(keys[::-1])[::-1][1:]
    return np.flatnonzero(latest_before < earliest_after) + 1


def _break_ties(keys: IntArray, values: np.ndarray) -> IntArray:
    """Refine the dense `keys` by `values`, within each group of equal keys that has no missing value."""
    codes, distinct_values = pd.factorize(values, sort=True)
    codes[_any_in_group(codes < 0, keys)] = 0
    return pd.factorize(keys * (len(distinct_values) + 1) + codes, sort=True)[0]


def _any_in_group(mask: BoolArray, group_keys: IntArray) -> BoolArray:
    return np.bincount(group_keys, mask)[group_keys] > 0


def _compute_round_ranks(events: pd.DataFrame, day_keys: IntArray) -> FloatArray:
    codes, distinct_labels = pd.factorize(events["round"], use_na_sentinel=False)
    labels = [str(label) for label in distinct_labels]
    ranks = np.array([parse_round_rank(label) for label in labels], dtype=float)[codes]
    # R16 is the round of 16, except on a day that also has the likes of R15 or R17.
    short_forms = [re.fullmatch(r"r(\d{1,4})", normalize_key(label)) for label in labels]
    numbers = np.array([int(found[1]) if found else 0 for found in short_forms], dtype=int)[codes]
    is_sequential = _any_in_group((numbers > 8) & (ranks == numbers), day_keys)
    ranks = np.where(is_sequential & (numbers > 0), numbers, ranks)
    # Round numbers may restart in each stage, so those of different stages are not comparable.
    is_numbered = (ranks > 0) & (ranks < _FIRST_KNOCKOUT_RANK)
    for name in events.columns.intersection(["stage", "playoff"]):
        stages = pd.Series(pd.factorize(events[name])[0]).where(is_numbered).groupby(day_keys)
        ranks[(stages.transform("min") < stages.transform("max")).to_numpy()] = np.nan
    return ranks
