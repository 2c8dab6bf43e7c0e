"""Wall time and peak memory of CLI commands, each in a separate process."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from common import DATA, TOP_FIVE, list_season_files, measure_seconds, print_table, simulate_games

import backtests
import leagues
from predictor import Elo, simulate

BASELINE_SCRIPT = (
    "import pandas, numba\n\n@numba.njit(cache=True)\ndef twice(x):\n    return 2 * x\n\ntwice(1.0)\n"
)
WORLD_CUP = [
    DATA / "soccer/tournaments/worldcup.json/earlier/2026_before_kickoff.json",
    DATA / "soccer/international_results/results.csv",
]
_PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True,"
    " stdout=-3, stderr=-3); print(resource.getrusage(-1).ru_maxrss)"
)


class Measurement(NamedTuple):
    seconds: float
    megabytes: float


def measure_process(command: list[object], repeats: int = 3, **environment: str) -> Measurement:
    """Return the fastest run. A small launcher is used, since a child inherits its parent's peak memory."""
    runs = []
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # pip keeps the bytecode of an installed package too.
    for _ in range(repeats):
        started = time.perf_counter()
        peak = subprocess.check_output(
            [sys.executable, "-S", "-c", _PEAK_MEMORY_SCRIPT, sys.executable, *map(str, command)],
            env=os.environ | environment,
        )
        runs.append(Measurement(time.perf_counter() - started, int(peak) / 1024))
    return min(runs)


def measure_command(command_line: str, sources: list[Path] = (), **options: object) -> Measurement:
    name, *rest = shlex.split(command_line)
    return measure_process(["-m", "predictor", name, *sources, *rest], **options)


def measure_first_runs(directory: Path) -> None:
    measure_command("compare demo", repeats=1)
    rows = []
    for command in ("backtest demo", "compare demo"):
        cache = {"NUMBA_CACHE_DIR": str(directory / command)}
        first, later = (measure_command(command, repeats=count, **cache).seconds for count in (1, 2))
        times = {"First run": f"{first:.1f} s", "Later runs": f"{later:.1f} s"}
        rows.append({"Command": command, **times, "Ratio": f"{first / later:.1f}"})
    print_table(rows)


def measure_typical_commands(directory: Path) -> dict[str, Measurement]:
    (directory / "bare.py").write_text(BASELINE_SCRIPT)
    epl = list_season_files("E0")
    ten_seasons = epl[-11:-1]
    as_of = "--as-of 2025-03-01"
    match = "--match Arsenal Chelsea"
    ledger = directory / "ledger.db"
    forecasts = directory / "forecasts.csv"
    backtests.run(leagues.read(ten_seasons), Elo()).forecasts.to_csv(forecasts, index=False)
    return {
        "--help": measure_command("--help"),
        "A bare script: pandas and one cached numba function": measure_process(
            [directory / "bare.py"], repeats=4
        ),
        "backtest, one season": measure_command("backtest", epl[-2:-1], repeats=4),
        "backtest --stake kelly": measure_command("backtest --stake kelly", ten_seasons),
        "compare": measure_command("compare", ten_seasons),
        "compare --report": measure_command(f"compare --report {directory / 'report.html'}", ten_seasons),
        "score": measure_command("score", [forecasts]),
        "predict, twenty seasons": measure_command(f"predict {as_of}", epl[:-1]),
        "predict --ledger": measure_command(f"predict {as_of} --ledger {ledger}", ten_seasons),
        "bet, listing a ledger": measure_command("bet", [ledger]),
        "odds": measure_command(f"odds {as_of} {match}", ten_seasons),
        "explain": measure_command(f"explain {as_of} {match}", ten_seasons),
        "convert": measure_command("convert 2.6 2.4 4.3 --remove-margin"),
        "ratings": measure_command("ratings", ten_seasons),
        "simulate": measure_command(f"simulate {as_of}", ten_seasons),
        "publish": measure_command(f"publish {as_of} --output {directory / 'site'}", ten_seasons),
        "tune": measure_command(f"tune --output {directory / 'kalman.json'}", ten_seasons, repeats=1),
        "sweep, six kinds of Elo": measure_command(
            "sweep -m elo --vary k=5,10,20 --vary reversion=0,0.2", ten_seasons
        ),
        "matches": measure_command("matches", ten_seasons),
        "matchmake demo-contests": measure_command("matchmake demo-contests"),
        "leagues": measure_command("leagues"),
        "models": measure_command("models"),
        "lab convergence": measure_command("lab convergence"),
        "lab population": measure_command("lab population"),
    }


def measure_large_commands(directory: Path) -> dict[str, Measurement]:
    nfl = [DATA / "nfl/games_1999_2025_midseason.csv"]
    run_option = "--runs 100000"
    runs = {
        "backtest, 49,520 internationals": measure_command("backtest", WORLD_CUP[1:]),
        "simulate, 100,000 whole Premier League seasons": measure_command(
            f"simulate --as-of 2024-08-01 --season 2024 {run_option}", list_season_files("E0")[-11:-1]
        ),
        "simulate, 100,000 whole NFL seasons": measure_command(
            f"simulate --as-of 2025-09-01 {run_option}", nfl
        ),
        "simulate, 100,000 whole World Cups": measure_command(
            f"simulate --league world-cup --as-of 2026-06-01 {run_option}", WORLD_CUP
        ),
        "tune, five leagues since 2005": measure_command(
            f"tune --output {directory / 'five.json'}", list_season_files(*TOP_FIVE), repeats=1
        ),
    }
    for size in (1_000_000, 10_000_000):
        games = directory / "games.parquet"
        simulate_games(size, size // 10, size // 100).to_parquet(games)
        name = f"backtest, {size:,} simulated matches among {size // 10:,} players, elo and glicko2"
        runs[name] = measure_command("backtest -m elo -m glicko2", [games], repeats=2)
    return runs


def print_measurements(title: str, runs: dict[str, Measurement]) -> None:
    rows = []
    for name, run in runs.items():
        rows.append({title: name, "Seconds": f"{run.seconds:.2f}", "Peak MB": f"{run.megabytes:,.0f}"})
    print_table(rows)


def measure_world_cup() -> None:
    matches = leagues.read(WORLD_CUP)
    duration = measure_seconds(
        lambda: simulate(matches, league="world-cup", as_of="2026-06-01", runs=100_000), 2
    )
    print(f"predictor.simulate, 100,000 whole World Cups: {duration:.1f} s\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        measure_first_runs(Path(directory))
        print_measurements("Command", measure_typical_commands(Path(directory)))
        print_measurements("Large job", measure_large_commands(Path(directory)))
    measure_world_cup()


if __name__ == "__main__":
    main()
