"""Outputs on simulated data must equal those in `expected/`. This detects changes, not wrong values.

After an intended change of output, rewrite the expected values and review the diff:

    PREDICTOR_WRITE_PINS=1 pytest tests/pinned

`-k` selects cases in either mode. Cases use the public API and the CLI only, and pin no message text.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from . import betting_cases, model_cases, reader_cases, simulation_cases  # noqa: F401 (they register cases)
from .digests import digest_tables, find_differences
from .registry import CASES

EXPECTED_DIRECTORY = Path(__file__).parent / "expected"


def write_digests(digests, path):
    lines = [
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in digests.items()
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


@pytest.mark.parametrize("name", CASES)
def test_pinned(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    actual = digest_tables(CASES[name].compute_tables())
    path = EXPECTED_DIRECTORY / f"{name}.json"
    if os.environ.get("PREDICTOR_WRITE_PINS") == "1":
        write_digests(actual, path)
    assert path.exists(), f"{path.name} is missing. Run with PREDICTOR_WRITE_PINS=1 to write it."
    differences = find_differences(actual, json.loads(path.read_text()), CASES[name].tolerance)
    assert not differences, "\n".join(differences)


def test_every_expected_file_has_a_case():
    assert {path.stem for path in EXPECTED_DIRECTORY.glob("*.json")} <= set(CASES)


@pytest.mark.parametrize(("change", "is_detected"), [(2e-9, True), (np.nan, True), (1e-12, False)])
def test_digest_detects_a_change_in_one_cell(change, is_detected):
    original = pd.DataFrame({"probability": np.linspace(0, 1, 5000)})
    changed = original.copy()
    changed.loc[1234, "probability"] += change
    differences = find_differences(digest_tables({"t": changed}), digest_tables({"t": original}), 1e-9)
    assert bool(differences) == is_detected


@pytest.mark.parametrize("values", [[0.1, 0.2, 0.3], ["a", "b", "c"]])
def test_digest_detects_reordered_rows(values):
    table = pd.DataFrame({"column": values})
    assert find_differences(digest_tables({"t": table[::-1]}), digest_tables({"t": table}), 1e-9)
