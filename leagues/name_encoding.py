"""A cache of the dictionary encoding (integer codes) of long columns of names.

Reading has already encoded a table's teams. Encoding them again would take longer than Elo takes to rate
them, so the codes are cached for the lifetime of the column's Arrow array. Arrow arrays are immutable:
an edited, filtered or sorted column is another object, which is encoded anew.
"""

import weakref

import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from leagues.arrays import IntArray

MIN_CACHED_LENGTH = 100_000
_ENCODINGS: dict[int, pa.DictionaryArray] = {}
"""The cached encodings, by the id of the Arrow array."""


def to_name_column(labels: pd.Categorical) -> ExtensionArray:
    """Convert `labels`, which have no missing value, to a string column. Cache a long one's encoding."""
    return decode_names(labels.codes, pd.array(labels.categories, dtype="str"))


def decode_names(codes: IntArray, names: ExtensionArray) -> ExtensionArray:
    """Return the string column `names[codes]`, and cache its encoding if it is long."""
    column = names.take(codes)
    if len(codes) > MIN_CACHED_LENGTH:
        new_codes, used_codes = pd.factorize(codes)
        dictionary = to_arrow_strings(names.take(used_codes)).combine_chunks()
        texts = to_arrow_strings(column)
        _ENCODINGS[id(texts)] = pa.DictionaryArray.from_arrays(new_codes.astype("int32"), dictionary)
        weakref.finalize(texts, _ENCODINGS.pop, id(texts))
    return column


def to_arrow_strings(column: ExtensionArray) -> pa.ChunkedArray:
    """Return `column` as Arrow strings. If pandas stores it so, return that same object, without a copy."""
    if column.dtype != "str":
        column = pd.Series(column).astype("str").array
    texts = column.__arrow_array__()
    if isinstance(texts, pa.ChunkedArray) and texts.type == pa.large_string():
        return texts
    return pa.chunked_array([pa.array(column, pa.large_string())])


def dictionary_encode(texts: pa.ChunkedArray) -> pa.DictionaryArray:
    """Return `texts` as integer codes, numbered in order of first appearance."""
    if id(texts) in _ENCODINGS:
        return _ENCODINGS[id(texts)]
    return texts.combine_chunks().dictionary_encode()
