"""Cached dictionary encodings match their column, however the table is changed."""

import gc

import numpy as np
import pandas as pd
import pytest

import leagues
import predictor
from leagues import name_encoding


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(name_encoding, "MIN_CACHED_LENGTH", 2)
    rows = {
        "date": ["2020-01-04", "2020-01-03", "2020-01-02", "2020-01-01"],
        "home": ["Ash", "Birch", "Cedar", "birch"],
        "away": ["Birch", "Cedar", "Ash", "Elm"],
        "home_score": [1, 2, 0, 3],
        "away_score": 1,
    }
    return leagues.read(pd.DataFrame(rows))


def encode_column(column):
    encoded = name_encoding.dictionary_encode(name_encoding.to_arrow_strings(column.array))
    return encoded.indices.to_pylist(), encoded.dictionary.to_pylist()


def test_encoding_from_reading_is_reused(table):
    texts = name_encoding.to_arrow_strings(table.copy()["home"].array)
    assert name_encoding.dictionary_encode(texts) is name_encoding.dictionary_encode(texts)
    assert encode_column(table["home"]) == ([0, 1, 0, 2], ["Birch", "Cedar", "Ash"])


def test_edited_or_filtered_column_is_encoded_again(table):
    assert encode_column(table["home"][1:]) == ([0, 1, 2], ["Cedar", "Birch", "Ash"])
    assert encode_column(table["home"][::-1]) == ([0, 1, 2, 1], ["Ash", "Birch", "Cedar"])
    table.loc[0, "home"] = "Fir"
    assert encode_column(table["home"]) == ([0, 1, 2, 3], ["Fir", "Cedar", "Birch", "Ash"])
    assert "Fir" in predictor.Elo().fit(table).ratings()["team"].tolist()


def test_cache_entry_is_freed_with_its_column(monkeypatch):
    monkeypatch.setattr(name_encoding, "MIN_CACHED_LENGTH", 2)
    gc.collect()
    before = len(name_encoding._ENCODINGS)
    column = name_encoding.to_name_column(pd.Categorical(["Ash", "Elm", "Ash"]))
    assert len(name_encoding._ENCODINGS) == before + 1
    del column
    gc.collect()
    assert len(name_encoding._ENCODINGS) == before


@pytest.mark.parametrize("dtype", [object, "category", "string", pd.StringDtype("python", np.nan)])
def test_every_string_dtype_is_encoded(dtype):
    assert encode_column(pd.Series(["Elm", None, "Ash", "Elm"], dtype=dtype)) == (
        [0, None, 1, 0],
        ["Elm", "Ash"],
    )
