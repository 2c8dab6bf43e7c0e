"""Cached machine code is invalidated with its sources, and a cache failure only causes recompilation."""

import os
import subprocess
import sys
import sysconfig
import time
import venv
import zipfile
from collections import namedtuple
from importlib import import_module
from pathlib import Path

import numba
import pytest
from numba.core import event

from predictor.models.base.saving import BUILTIN_MODELS
from predictor.models.kernels import compile_cache, jit
from predictor.models.kernels.fingerprint import compute_fingerprint, hash_module_source

ROOT = Path(__file__).parents[4]
MODULE_SOURCES = {
    "toy_loop": """
import toy_near
from predictor.models.kernels.jit import jit_kernel

@jit_kernel
def loop(pair):
    return toy_near.near(pair.first)
""",
    "toy_near": """
from predictor.models.kernels.jit import jit_inline
from toy_constants import SCALE
from toy_far import far

@jit_inline
def near(x):
    return SCALE * far(x)
""",
    "toy_far": """
from predictor.models.kernels.jit import jit_function

@jit_function
def far(x, step=1):
    return x + step
""",
    "toy_constants": "import toy_base\nSCALE = 2 * toy_base.BASE",
    "toy_base": "BASE = 5",
}
Pair = namedtuple("Pair", "first second")
SwappedPair = namedtuple("Pair", "second first")


@pytest.fixture
def cache_root(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    return compile_cache.get_cache_root()


@pytest.fixture
def run_kernel(monkeypatch, tmp_path, cache_root):
    """Write and import the modules, with an optional edit. Return the result and whether numba compiled.

    Without an edit the result is 10 * (3 + 1).
    """
    source_directory = tmp_path / "source"
    source_directory.mkdir()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(edited_module=None, old="", new="", pair_class=Pair):
        for name, source in MODULE_SOURCES.items():
            text = source.replace(old, new) if name == edited_module else source
            (source_directory / f"{name}.py").write_text(text)
        monkeypatch.syspath_prepend(source_directory)
        hash_module_source.cache_clear()
        try:
            with event.install_recorder("numba:compile") as recorder:
                result = import_module("toy_loop").loop(pair_class(3, 7))
            return result, bool(recorder.buffer)
        finally:
            for name in MODULE_SOURCES:
                sys.modules.pop(name, None)

    return run


def test_every_kernel_has_a_distinct_fingerprint():
    import_module("predictor.api")
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("predictor.")]
    namespaces = [*modules, *BUILTIN_MODELS.values()]
    kernels = {value for space in namespaces for value in vars(space).values() if type(value) is jit.Kernel}
    assert len({compute_fingerprint(kernel.function) for kernel in kernels}) == len(kernels) > 20


def test_importing_the_api_loads_no_slow_library():
    slow_modules = {"scipy.stats", "statsmodels", "sklearn", "matplotlib"}
    script = f"import sys, predictor.api; sys.exit(bool({slow_modules} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_an_unrelated_edit_does_not_recompile(run_kernel):
    assert run_kernel() == (40, True)
    assert run_kernel() == (40, False)
    assert run_kernel("toy_base", "BASE", "UNUSED = 1\nBASE") == (40, False)


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("toy_loop", "pair.first", "pair.second", 80),
        ("toy_near", "SCALE *", "SCALE +", 14),
        ("toy_far", "x + step", "x - step", 20),
        ("toy_far", "step=1", "step=2", 50),
        ("toy_base", "5", "6", 48),
    ],
)
def test_an_edit_to_any_dependency_recompiles(run_kernel, module, old, new, expected):
    assert run_kernel() == (40, True)
    assert run_kernel(module, old, new) == (expected, True)
    assert run_kernel() == (40, False)


def test_reordering_the_fields_of_an_argument_recompiles(run_kernel):
    assert run_kernel() == (40, True)
    assert run_kernel(pair_class=SwappedPair) == (80, True)


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi", "checksum"])
@pytest.mark.parametrize(
    "corrupt", [lambda data: b"", lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]]
)
def test_a_corrupt_cache_is_rebuilt(run_kernel, cache_root, pattern, corrupt):
    run_kernel()
    (path,) = cache_root.rglob(pattern)
    path.write_bytes(corrupt(path.read_bytes()))
    assert run_kernel() == (40, True)
    assert run_kernel() == (40, False)


def test_an_unwritable_cache_is_bypassed(run_kernel, cache_root, tmp_path):
    cache_root.parent.write_text("A file prevents the creation of the directory.")
    assert run_kernel() == (40, True)
    assert run_kernel() == (40, True)
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_numba_configuration_is_restored(run_kernel, monkeypatch):
    numba.njit(lambda: 0)()  # A compilation makes numba reload the environment variables.
    monkeypatch.setattr(numba.config, "CACHE_DIR", "user-directory")
    run_kernel()
    assert (numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES) == ("user-directory", "")


def test_only_directories_unused_for_a_month_are_pruned(run_kernel, cache_root):
    run_kernel()
    (reused,) = cache_root.iterdir()
    recent, stale = cache_root / "recent", cache_root / "stale"
    for directory, age_days in ((reused, 31), (recent, 29), (stale, 31)):
        directory.mkdir(exist_ok=True)
        os.utime(directory, (time.time() - age_days * 86400,) * 2)
    assert run_kernel() == (40, False)
    run_kernel("toy_base", "5", "6")
    assert (reused.exists(), recent.exists(), stale.exists()) == (True, True, False)


def test_forbid_compilation_permits_only_cached_kernels(run_kernel):
    with jit.forbid_compilation(), pytest.raises(jit.NotCompiledError, match="loop"):
        run_kernel()
    run_kernel()
    with jit.forbid_compilation():
        assert run_kernel() == (40, False)


def test_eof_error_is_not_reported_as_an_interrupt(cli, monkeypatch):
    def raise_eof_error(*sources, **options):
        raise EOFError("Ran out of input")

    monkeypatch.setattr("leagues.load", raise_eof_error)
    with pytest.raises(EOFError, match="Ran out"):
        cli("matches", "demo")


def build_wheel(directory, version, appended_source=""):
    """Zip the packages directly, because a build backend would download setuptools."""
    path = directory / f"sports_predictor-{version}-py3-none-any.whl"
    info = f"sports_predictor-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        for package in ("leagues", "backtests", "predictor"):
            for file in (ROOT / package).rglob("*"):
                if file.is_file() and "__pycache__" not in file.parts:
                    added = appended_source if file.match("kernels/link_functions.py") else ""
                    archive.writestr(file.relative_to(ROOT).as_posix(), file.read_bytes() + added.encode())
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: sports-predictor\nVersion: {version}\n"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in archive.namelist()))
    return path


def test_an_upgrade_that_changes_only_a_callee_runs_the_new_code(tmp_path, cache_root, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    script = (
        "import leagues, predictor; demo = leagues.load('demo');"
        " print(predictor.Elo().fit(demo).predict(demo.tail(1))['p_draw'].iat[0])"
    )

    def install_and_predict_draw(file):
        pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
        subprocess.run([*pip, "--no-index", "--no-deps", "--upgrade", file], check=True, cwd=tmp_path)
        return float(subprocess.check_output([python, "-c", script], cwd=tmp_path))

    assert install_and_predict_draw(build_wheel(tmp_path, "1.0")) < 0.4
    assert list(cache_root.iterdir())
    even_split = "\n@jit_inline\ndef split_expected_score(expected, draw_rate):\n    return 0.25, 0.5, 0.25\n"
    assert install_and_predict_draw(build_wheel(tmp_path, "1.1", even_split)) == 0.5
