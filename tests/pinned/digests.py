"""Compact digests of tables, which detect a change in any one cell."""

import zlib

import numpy as np
import pandas as pd


def hash_values(values):
    return f"{zlib.crc32(repr(list(values)).encode()):08x}"


def digest_column(column):
    """Return a hash of a non-numeric column, or [non-finite hash, scale, checksum, mean] of a numeric one.

    The checksum's weights are at least 1 in magnitude, so it moves at least as far as one changed value.
    Their signs are random, so rounding errors do not accumulate.
    """
    column = column.infer_objects()
    if not pd.api.types.is_numeric_dtype(column):
        return hash_values("" if pd.isna(value) else str(value) for value in column)
    values = column.to_numpy(float, na_value=np.nan)
    is_finite = np.isfinite(values)
    non_finite_hash = hash_values(np.where(is_finite, 0, values).tolist())
    values = np.where(is_finite, values, 0)
    weights = np.random.RandomState(0).uniform(-1, 1, len(values))
    statistics = abs(values).max(), values @ (weights + np.sign(weights)), values.mean()
    return [non_finite_hash, *(float(f"{statistic:.13g}") for statistic in statistics)]


def digest_tables(tables):
    """Return the digest of each column of the named `tables`, by "table.column"."""
    digests = {}
    for name, table in tables.items():
        assert len(table), f"Table {name!r} is empty, so it pins nothing."
        digests[f"{name} shape"] = f"{table.shape} {hash_values(map(str, table.columns))}"
        digests |= {f"{name}.{column}": digest_column(table[column]) for column in table}
    return digests


def is_close(actual, expected, tolerance):
    """Compare two column digests. `tolerance` is relative to the column's largest magnitude, if above 1."""
    if not (isinstance(actual, list) and isinstance(expected, list)):
        return actual == expected
    limit = tolerance * max(1, expected[1])
    return actual[0] == expected[0] and np.allclose(actual[1:], expected[1:], rtol=0, atol=limit)


def find_differences(actual, expected, tolerance):
    """Return a line for each digest that differs, is missing or is new."""
    return [
        f"{key}: expected {expected.get(key)}, got {actual.get(key)}"
        for key in expected | actual
        if not is_close(actual.get(key), expected.get(key), tolerance)
    ]
