"""Borrowed arrays, prepared calls, and agreement between compiled and interpreted kernels."""

import gc
import io
import os
import subprocess
import sys
import weakref
from functools import partial
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
import pytest

from predictor.models.kernels.interpreted import call_interpreted
from predictor.models.kernels.intrinsics import borrow
from predictor.models.kernels.jit import bind_call, jit_inline, jit_kernel

SETTINGS_DTYPE = np.dtype([("mean", "f8"), ("size", "f8")])  # Both names are also attributes of np.void.


class Arrays(NamedTuple):
    values: np.ndarray
    totals: np.ndarray


@jit_inline
def get_tail(values):
    return values[1:]


def accumulate_tail(arrays, settings):
    arrays = borrow(arrays)
    for value in get_tail(arrays.values):
        arrays.totals[0].mean += settings.size * value


compiled_accumulate_tail = jit_kernel(accumulate_tail)


def make_arguments():
    arrays = Arrays(np.array([1.0, 2.0, 4.0]), np.zeros(1, SETTINGS_DTYPE))
    return arrays, np.array([(0.0, 10.0)], SETTINGS_DTYPE)[0]


def test_borrowing_leaves_reference_counts_unchanged():
    arrays, settings = make_arguments()
    expected_counts = list(map(sys.getrefcount, arrays))
    for _ in range(3):
        compiled_accumulate_tail(arrays, settings)
    gc.collect()
    assert arrays.totals["mean"][0] == 3 * 10 * (2 + 4)
    assert list(map(sys.getrefcount, arrays)) == expected_counts


def test_a_callee_counts_no_references_to_borrowed_arrays():
    """If a numba release breaks this, results stay correct but the kernels run up to twice as long."""
    get_length = numba.njit(lambda values: len(get_tail(borrow(values))))
    assert get_length(np.zeros(3)) == 2
    assert "call void @NRT_incref" not in get_length.inspect_llvm(get_length.signatures[0])


def test_a_bound_call_owns_its_arguments_and_sees_writes_to_them():
    arrays, settings = make_arguments()
    call = bind_call(partial(compiled_accumulate_tail, arrays, settings))
    owner = weakref.ref(settings.base)
    del settings
    gc.collect()
    assert owner() is not None
    call()
    arrays.values[2] = 5.0
    call()
    assert arrays.totals["mean"][0] == 10 * (2 + 4) + 10 * (2 + 5)


def test_interpreted_records_expose_fields_as_attributes():
    def scale(arrays, settings):
        arrays.totals[0].mean = settings.size * arrays.values[2]

    arrays, settings = make_arguments()
    call_interpreted(scale, arrays, settings)
    assert arrays.totals["mean"][0] == 40


def run_script(script, *arguments, disable_jit):
    """Run Python code in a new process, and parse its standard output as CSV."""
    environment = os.environ | {"NUMBA_DISABLE_JIT": str(int(disable_jit))}
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], env=environment)
    return pd.read_csv(io.BytesIO(output))


def assert_agrees_without_jit(script, *arguments):
    expected = run_script(script, *arguments, disable_jit=False)
    assert len(expected) > 1
    pd.testing.assert_frame_equal(
        run_script(script, *arguments, disable_jit=True), expected, atol=1e-9, rtol=0
    )


def test_backtest_demo_agrees_without_jit():
    assert_agrees_without_jit("from predictor.cli import run; run()", "backtest", "demo", "--format", "csv")


def test_simulate_agrees_without_jit():
    arguments = ("simulate", "demo", "--model", "elo", "--runs", "100", "--format", "csv")
    assert_agrees_without_jit("from predictor.cli import run; run()", *arguments)


@pytest.mark.parametrize("source", ["demo", "demo-contests"])
def test_every_model_agrees_without_jit(source):
    script = """
import sys, leagues, pandas
from predictor.models.registry import create_suitable_models
table = leagues.load(sys.argv[1])
table = table[table["date"] <= table["date"].iat[100]]
last_day = table[table["date"] == table["date"].max()]
print(pandas.concat(model.fit(table).predict(last_day) for model in create_suitable_models(table)).to_csv())
"""
    assert_agrees_without_jit(script, source)
