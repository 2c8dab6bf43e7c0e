"""Match tables of the generic sport: simulated ones, and real ones up to 2018 with the sport removed."""

import numpy as np
import pandas as pd
from common import LAST_FITTED_SEASON, load_dataset, load_divisions

import leagues

_FIRST_DAY = np.datetime64("2000-01-03")


def _build_table(rows: list[tuple[int, int, int]]) -> pd.DataFrame:
    """Build a match table from rows of day number, winner and loser."""
    day, winner, loser = np.transpose(rows)
    names = {"winner": [f"P{x}" for x in winner], "loser": [f"P{x}" for x in loser]}
    return leagues.read(pd.DataFrame({"date": _FIRST_DAY + day.astype("m8[D]"), **names}))


def simulate_ladder(
    skill_std: float, daily_noise_std: float, seed: int, players: int = 100, days: int = 700
) -> pd.DataFrame:
    """Simulate six games a day between random players. Skill is in units of the performance noise."""
    rng = np.random.default_rng(seed)
    skill = rng.normal(0, skill_std, players)
    rows = []
    for day in range(days):
        skill += rng.normal(0, daily_noise_std, players)
        for player, opponent in rng.choice(players, (6, 2), replace=False):
            won = skill[player] - skill[opponent] > rng.normal()
            rows.append((day, player, opponent) if won else (day, opponent, player))
    return _build_table(rows)


def simulate_tour(
    skill_std: float, daily_noise_std: float, seed: int, players: int = 400, weeks: int = 70
) -> pd.DataFrame:
    """Simulate a weekly knockout of 64, for which better players qualify more often."""
    rng = np.random.default_rng(seed)
    skill = rng.normal(0, skill_std, players)
    rows = []
    for week in range(weeks):
        skill += rng.normal(0, daily_noise_std * 7**0.5, players)
        remaining = rng.permutation(np.argsort(skill / skill_std + rng.normal(0, 0.7, players))[-64:])
        for day in range(7 * week, 7 * week + 6):
            player, opponent = remaining.reshape(2, -1)
            won = skill[player] - skill[opponent] > rng.normal(size=len(player))
            remaining = np.where(won, player, opponent)
            rows += zip([day] * len(remaining), remaining, np.where(won, opponent, player), strict=True)
    return _build_table(rows)


def to_generic_sport(matches: pd.DataFrame, first_season: int, *, scores: bool) -> pd.DataFrame:
    """Return `matches` from `first_season` to 2018 as `generic`, with `scores` or results alone."""
    matches = matches[
        matches["season"].between(first_season, LAST_FITTED_SEASON) & leagues.is_played(matches)
    ]
    table = matches[["date", "home", "away", "home_score", "away_score", "season", "neutral"]]
    if not scores:
        result = np.array(["H", "D", "A"])[leagues.outcomes(matches)]
        table = table.drop(columns=["home_score", "away_score"]).assign(result=result)
    return leagues.read(table, sport="generic")


def build_generic_tables() -> dict[str, pd.DataFrame]:
    tables = {}
    for seed, (skill_std, daily_noise_std) in enumerate([(0.1, 0), (0.4, 0.002), (0.4, 0.04), (1.2, 0.01)]):
        tables[f"simulated ladder, spread {skill_std}, drift {daily_noise_std}"] = simulate_ladder(
            skill_std, daily_noise_std, seed
        )
    for seed, (skill_std, daily_noise_std) in enumerate([(0.3, 0.005), (0.6, 0.01), (1.2, 0.01)]):
        tables[f"simulated tour, spread {skill_std}, drift {daily_noise_std}"] = simulate_tour(
            skill_std, daily_noise_std, seed
        )
    sources = {
        "NFL": (load_dataset("nfl"), 2009),
        "NBA": (load_dataset("nba odds"), 2015),
        "NHL": (load_dataset("nhl"), 2015),
        "England": (load_divisions("E0", "E1"), 2014),
        "internationals": (load_dataset("internationals"), 2012),
    }
    for name, (matches, first_season) in sources.items():
        tables[f"{name}, results"] = to_generic_sport(matches, first_season, scores=False)
        tables[f"{name}, scores"] = to_generic_sport(matches, first_season, scores=True)
    return tables
