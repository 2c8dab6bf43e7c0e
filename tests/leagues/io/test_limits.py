"""Small files that decompress to large tables."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import leagues
from leagues.io import limits

FILES = Path(__file__).parents[1] / "providers" / "files"
MEMORY_LIMITED_SCRIPT = """
import resource, sys
import leagues, openpyxl, pyarrow.parquet
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
for name in sys.argv[1:]:
    try:
        leagues.read(name)
    except leagues.DataError as error:
        print(error)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA and VmHWM are specific to Linux")
def test_oversized_files_are_rejected_in_bounded_memory():
    command = [
        sys.executable,
        "-c",
        MEMORY_LIMITED_SCRIPT,
        FILES / "stray_cell.xlsx",
        FILES / "repeated_text.parquet",
    ]
    stray, repeated, peak_kilobytes = subprocess.check_output(command, text=True).splitlines()
    assert "XFD20000" in stray
    assert "unpacked bytes is over the limit" in repeated
    assert int(peak_kilobytes) < 500_000


@pytest.mark.parametrize(
    ("note", "options"),
    [
        ("x" * 1000, {}),
        (["x" * 1000], {}),
        ("x" * 1000, {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}),
    ],
    ids=["dictionary", "nested", "delta"],
)
def test_repeated_text_counts_in_full(note, options, tmp_path, monkeypatch):
    frame = pd.DataFrame({"date": "2024-01-06", "home": "A", "away": "B", "note": [note] * 500})
    frame.to_parquet(tmp_path / "a.parquet", **options)
    assert len(leagues.read(tmp_path / "a.parquet")) == 500
    monkeypatch.setattr(limits, "MAX_BYTES", 200_000)
    with pytest.raises(leagues.DataError, match="unpacked bytes"):
        leagues.read(tmp_path / "a.parquet")
