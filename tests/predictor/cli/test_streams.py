"""A closed pipe or a full disk gives one line at most."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FULL_DEVICE = Path("/dev/full")
needs_full_disk = pytest.mark.skipif(not FULL_DEVICE.exists(), reason="This system has no /dev/full.")
COMMANDS = [["--help"], ["convert", "2.5"]]


def run(arguments, **streams):
    program = [sys.executable, "-c", "from predictor.cli import run; run()", *arguments]
    return subprocess.run(program, text=True, **{"stderr": subprocess.PIPE} | streams)


@needs_full_disk
@pytest.mark.parametrize("arguments", COMMANDS)
def test_standard_output_on_a_full_disk(arguments):
    with FULL_DEVICE.open("w") as full:
        process = run(arguments, stdout=full)
    (line,) = process.stderr.splitlines()
    assert process.returncode == 2
    assert "No space left" in line


@needs_full_disk
def test_standard_error_on_a_full_disk():
    with FULL_DEVICE.open("w") as full:
        assert run(["--no-such-option"], stderr=full).returncode == 2


@needs_full_disk
@pytest.mark.parametrize("option", ["--forecasts", "--report"])
def test_a_file_on_a_full_disk(cli, option):
    assert (
        "No space left" in cli("backtest", "demo", "-m", "elo", "--season", 2024, option, FULL_DEVICE).error
    )


@pytest.mark.parametrize("arguments", COMMANDS)
def test_a_closed_pipe(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    process = run(arguments, stdout=writer)
    os.close(writer)
    assert process.stderr == ""
    assert process.returncode != 0
