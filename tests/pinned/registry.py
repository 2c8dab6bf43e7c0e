"""The registry of pinned cases. A case is a function that returns DataFrames by name."""

import io
import json
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import NamedTuple

import pandas as pd

from predictor.cli import main


class Case(NamedTuple):
    compute_tables: Callable
    tolerance: float


CASES = {}


def register_case(area, *variants, tolerance=1e-9):
    """Register a function as the case `area`, or as `area-VARIANT` for each argument in `variants`."""

    def register(function):
        if not variants:
            CASES[area] = Case(function, tolerance)
        for variant in variants:
            CASES[f"{area}-{variant}"] = Case(partial(function, variant), tolerance)
        return function

    return register


def run_cli(*arguments):
    """Return the table that a command prints as JSON."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as output:
        assert main([*map(str, arguments), "--format", "json"]) == 0
    return pd.DataFrame(json.loads(output.buffer.getvalue()))


def write_csv(table, name="matches.csv"):
    """Write `table` to the working directory, which is temporary, and return the file name."""
    table.to_csv(name, index=False)
    return name
