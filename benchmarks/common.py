"""Shared benchmark utilities: real and simulated match tables, timers and table output."""

import logging
import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import leagues

DATA = Path(os.environ.get("PREDICTOR_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
FOOTBALL_DATA = DATA / "soccer/football-data"
TOP_FIVE = ("E0", "SP1", "D1", "I1", "F1")
LAST_FITTED_SEASON = 2018
HELD_OUT = {"soccer": range(2019, 2026), "nfl": range(2019, 2023), "nhl": [2021]}
_SOURCES = {
    "other soccer": ["soccer/football-data/new", "soccer/football-data/older-2019/new"],
    "internationals": ["soccer/international_results/results.csv"],
    "f1": ["races/f1"],
    "hk-horses": ["races/hk_horses"],
    "nba": ["nba"],
    "nba odds": ["nba_odds"],
    "nfl": ["nfl/games_1999_2025_midseason.csv"],
    "nhl": ["nhl/results/hockey_reference", "nhl/odds"],
}
_STATISTICS = {
    "soccer": ["soccer/understat"],
    "nfl": ["nfl/stats_team"],
    "nhl": ["nhl/box_scores", "nhl/moneypuck"],
}
UNDERSTAT = ("xg", "npxg", "deep", "passes_allowed", "defensive_actions")
MONEYPUCK = ("xg", "adjusted_xg", "attempts", "adjusted_attempts")
logging.getLogger("leagues").setLevel(logging.ERROR)


def list_season_files(*codes: str) -> list[Path]:
    """Return football-data's files from 2005/06 to 2025/26."""
    directories = (FOOTBALL_DATA / "mmz4281" / f"{year:02}{year + 1:02}" for year in range(5, 26))
    return [directory / f"{code}.csv" for directory in directories for code in codes]


def load_divisions(*codes: str) -> pd.DataFrame:
    return leagues.read(list_season_files(*codes))


@cache
def load_dataset(name: str) -> pd.DataFrame:
    return load_divisions(*TOP_FIVE) if name == "soccer" else leagues.read(DATA / x for x in _SOURCES[name])


@cache
def load_with_statistics(name: str) -> pd.DataFrame:
    """Return the matches of `real(name)`, with all available statistics."""
    results = list_season_files(*TOP_FIVE) if name == "soccer" else [DATA / x for x in _SOURCES[name]]
    table = leagues.read(results, [DATA / x for x in _STATISTICS[name]])
    base_matches = load_dataset(name)
    is_in_base = table["league"].isin(base_matches["league"].unique()) & (
        table["date"] <= base_matches["date"].max()
    )
    return table[is_in_base].reset_index(drop=True)


def drop_statistics(matches: pd.DataFrame, statistics: tuple[str, ...]) -> pd.DataFrame:
    return matches.drop(columns=[f"{side}_{name}" for name in statistics for side in ("home", "away")])


def load_win_totals() -> pd.DataFrame:
    """Return the preseason win total line of each NFL team and season."""
    lines = pd.read_csv(DATA / "nfl/nfelo/wt_ratings.csv")
    return lines[["season", "team", "line"]].dropna().rename(columns={"line": "wins"})


def simulate_games(matches: int, teams: int, per_day: int, seed: int = 0) -> pd.DataFrame:
    """Return a raw DataFrame of simulated results between randomly paired teams of fixed strength."""
    rng = np.random.default_rng(seed)
    home = rng.integers(0, teams, matches)
    away = (home + rng.integers(1, teams, matches)) % teams
    strength = rng.normal(0, 0.2, teams)
    names = pd.array([f"Team {number}" for number in range(teams)], dtype="str")
    return pd.DataFrame(
        {
            "date": np.datetime64("1800-01-01") + (np.arange(matches) // per_day).astype("m8[D]"),
            "home": names.take(home),
            "away": names.take(away),
            "home_score": rng.poisson(1.5 * np.exp(strength[home] - strength[away])),
            "away_score": rng.poisson(1.2 * np.exp(strength[away] - strength[home])),
        }
    )


def simulate_match_table(matches: int, teams: int, per_day: int) -> pd.DataFrame:
    return leagues.read(simulate_games(matches, teams, per_day))


def measure_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """Return the minimum wall time of `repeats` runs, which excludes compilation in the first."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def measure_interleaved(jobs: dict[str, Callable[[], object]], round_count: int) -> dict[str, float]:
    """Return each job's minimum time. Jobs are interleaved, so that varying load affects all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(round_count):
        for name, job in jobs.items():
            times[name].append(measure_seconds(job, 2))
    return {name: min(durations) for name, durations in times.items()}


def print_table(rows: list[dict[str, object]]) -> None:
    """Print `rows` as a Markdown table."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)


def format_interval(estimate: tuple[float, ...], scale: float = 1, digits: int = 4) -> str:
    value, low, high = (f"{scale * x:+.{digits}f}" for x in estimate[:3])
    return f"{value} ({low} to {high})"
