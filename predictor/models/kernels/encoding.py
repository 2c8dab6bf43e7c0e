"""Encoding of matches as integer-coded arrays, which is the form that the kernels read."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray

from leagues import is_played
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.errors import DataError
from leagues.markets import regulation_scores
from leagues.name_encoding import MIN_CACHED_LENGTH, dictionary_encode, to_arrow_strings
from leagues.sports import Sport
from leagues.teams import get_team_key
from predictor.models.kernels.intrinsics import prefetch
from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.records import Record, Records

R = TypeVar("R", bound=Record)


class LabelEncoder:
    """A growing map from names to consecutive integer codes, in order of first appearance.

    The methods take a function `get_key`, which maps all spellings of a name to one key.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = pa.array(names, pa.large_string())
        self._codes: dict[str, int] = {}
        """The code of each key. Copies share this dict, so it is replaced and never mutated."""
        self._pending: dict[str, tuple[int, str]] = {}
        """The code and name of each key from `add`, until `names` merges them."""

    def __len__(self) -> int:
        return len(self._names) + len(self._pending)

    @property
    def names(self) -> pa.Array:
        """All the names, in the order of their codes."""
        if self._pending:
            pending, self._pending = self._pending, {}
            self._extend({key: name for key, (_, name) in pending.items()})
        return self._names

    def get_code(self, name: str, get_key: Callable[[str], str] = str) -> int | None:
        """Return the code of `name`, compared by `get_key`, or None if it is new."""
        key = get_key(name)
        return self._pending[key][0] if key in self._pending else self._get_codes(get_key).get(key)

    def add(self, name: str, get_key: Callable[[str], str] = str) -> None:
        """Assign the next code to `name`, for which `get_code` with `get_key` has returned None."""
        self._pending[get_key(name)] = len(self), name

    def copy(self) -> "LabelEncoder":
        """Return a copy, to which names can be added independently."""
        encoder = LabelEncoder()
        encoder._names, encoder._codes = self.names, self._codes
        return encoder

    def encode(self, columns: list[pd.Series], get_key: Callable[[str], str] = str) -> list[IntArray]:
        """Return the codes of each of `columns`, with -1 if missing. Names with a new `get_key` are added."""
        texts = [to_arrow_strings(column.array) for column in columns]
        if len(texts) > 1 and len(texts[0]) > MIN_CACHED_LENGTH:
            with ThreadPoolExecutor() as executor:
                encoded_columns = list(executor.map(dictionary_encode, texts))
        else:
            encoded_columns = [dictionary_encode(text) for text in texts]
        merged = pa.concat_arrays([column.dictionary for column in encoded_columns]).dictionary_encode()
        remaining_codes = self._encode_distinct(merged.dictionary, get_key)[merged.indices.to_numpy()]
        results = []
        for column in encoded_columns:
            dictionary_codes, remaining_codes = np.split(remaining_codes, [len(column.dictionary)])
            codes = (column.indices.fill_null(-1) if column.null_count else column.indices).to_numpy()
            if not np.array_equal(dictionary_codes, np.arange(len(dictionary_codes))):
                codes = np.append(dictionary_codes, np.int32(-1)).take(codes)
            results.append(codes)
        return results

    def _encode_distinct(self, names: pa.Array, get_key: Callable[[str], str]) -> IntArray:
        if not len(self.names):
            self._names = names
            return np.arange(len(names), dtype=np.int32)
        codes = self._get_codes(get_key)
        texts = names.to_numpy(zero_copy_only=False).tolist()  # Faster than `to_pylist`.
        keys = list(map(get_key, texts))
        new_names = {key: name for key, name in zip(keys, texts, strict=True) if key not in codes}
        if new_names:
            self._extend(new_names)
        return np.fromiter(map(self._codes.get, keys), np.int32, len(keys))

    def _get_codes(self, get_key: Callable[[str], str]) -> dict[str, int]:
        if not self._codes:  # Built lazily: a backtest encodes one table, and never needs it.
            self._codes = {get_key(name): code for code, name in enumerate(self._names.to_pylist())}
        return self._codes

    def _extend(self, names_by_key: dict[str, str]) -> None:
        self._codes = self._codes | {key: code for code, key in enumerate(names_by_key, len(self._names))}
        self._names = pa.concat_arrays(
            [self._names, pa.array(list(names_by_key.values()), pa.large_string())]
        )


class EncodedMatches(NamedTuple):
    """A match table as read-only arrays, each with one entry per match except `cups`."""

    home: IntArray
    away: IntArray
    league: IntArray
    day: IntArray
    """Days since 1970."""
    season: IntArray
    neutral: BoolArray
    playoff: BoolArray
    home_score: FloatArray
    """NaN unless the match was completed. After regulation time, in a sport that is priced on that."""
    away_score: FloatArray
    result_only: BoolArray
    cups: BoolArray
    """For each league, whether it is a cup."""


class Match(NamedTuple):
    """The scalars of one match, inside a kernel."""

    league: int
    day: int
    season: int
    home_indicator: float
    """The home-advantage indicator: 1, or 0 at a neutral venue."""
    margin: float
    """The home score minus the away score. NaN without a result."""
    points: float
    """The home team's actual score: 1 for a win, 0.5 for a draw and 0 for a loss."""
    cup: bool


@jit_inline
def get_match(encoded: EncodedMatches, i: int) -> Match:
    """Return the scalars of match `i`."""
    margin = encoded.home_score[i] - encoded.away_score[i]
    points = (
        encoded.home_score[i] if encoded.result_only[i] else 0.5 + 0.5 * (margin > 0) - 0.5 * (margin < 0)
    )
    league = encoded.league[i]
    home_indicator = 1.0 - encoded.neutral[i]
    return Match(
        league, encoded.day[i], encoded.season[i], home_indicator, margin, points, encoded.cups[league]
    )


@jit_inline
def get_team_records(encoded: EncodedMatches, teams: Records[R], i: int) -> tuple[R, R]:
    """Return the team records of match `i`, and prefetch later ones: many teams overflow the CPU cache."""
    prefetch_index = min(int(np.int64(i)) + 12, len(encoded.home) - 1)
    prefetch(teams[encoded.home[prefetch_index]])
    prefetch(teams[encoded.away[prefetch_index]])
    return teams[encoded.home[i]], teams[encoded.away[i]]


def to_readonly_array(values: ArrayLike, dtype: DTypeLike = float) -> NDArray[Any]:
    """Return `values` as a contiguous, read-only array of `dtype`. numba recompiles for any other layout."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def fill_readonly_array(array: IntArray, value: int) -> None:
    """Fill an `array` from `to_readonly_array` with `value`."""
    array.flags.writeable = True
    array[:] = value
    array.flags.writeable = False


def get_optional_column(matches: pd.DataFrame, name: str, default: float = np.nan) -> NDArray[Any]:
    """Return the column `name` as a read-only array, with `default` where it is missing or absent."""
    if name not in matches:
        # Zeros take no memory until they are written.
        defaults = np.full(len(matches), default) if default else np.zeros(len(matches), type(default))
        return to_readonly_array(defaults, type(default))
    values = matches[name].to_numpy()
    return to_readonly_array(np.where(np.isnan(values), default, values), type(default))


def encode_matches(
    matches: pd.DataFrame, teams: LabelEncoder, leagues: LabelEncoder, sport: Sport
) -> EncodedMatches:
    """Encode `matches` of `sport`, adding new names to `teams` and `leagues`.

    Raises:
        DataError: A match lacks a team, or has the same team twice.
    """
    home, away = teams.encode([matches["home"], matches["away"]], partial(get_team_key, sport=sport.name))
    if len(matches) > 2_000_000:  # Arrow would keep the memory of its hash tables.
        pa.default_memory_pool().release_unused()
    if len(matches) and (min(home.min(), away.min()) < 0 or (home == away).any()):
        row = int(((home < 0) | (away < 0) | (home == away)).argmax()) + 1
        raise DataError(f"DataFrame, row {row}: a match needs two different teams.")
    home, away, league = (
        to_readonly_array(codes.astype(np.int32, copy=False).view(np.uint32), np.uint32)
        for codes in (home, away, _encode_leagues(matches["league"], leagues, sport))
    )
    home_score, away_score = map(to_readonly_array, _get_scores(matches, sport))
    return EncodedMatches(
        home=home,
        away=away,
        league=league,
        day=to_readonly_array(to_day_numbers(matches["date"]), np.int64),
        season=to_readonly_array(matches["season"], np.int64),
        neutral=to_readonly_array(matches["neutral"], bool),
        playoff=to_readonly_array(matches["playoff"], bool),
        home_score=home_score,
        away_score=away_score,
        result_only=get_optional_column(matches, "result_only", False),
        cups=np.zeros(0, bool),  # The model fills it in from its league records.
    )


def _encode_leagues(names: pd.Series, leagues: LabelEncoder, sport: Sport) -> IntArray:
    if to_arrow_strings(names.array).null_count:
        names = names.astype("str").fillna(sport.name)
    texts = to_arrow_strings(names.array)
    if len(names) and texts[1:].equals(texts[:-1]):  # One league: far cheaper than encoding each row.
        return np.full(len(names), leagues.encode([names.iloc[:1]])[0][0], np.int32)
    return leagues.encode([names])[0]


def _get_scores(matches: pd.DataFrame, sport: Sport) -> tuple[FloatArray, FloatArray]:
    if "home_score" not in matches:
        return np.full(len(matches), np.nan), np.full(len(matches), np.nan)
    home, away = regulation_scores(matches, sport)
    played = is_played(matches)
    return (home, away) if played.all() else (np.where(played, home, np.nan), np.where(played, away, np.nan))
