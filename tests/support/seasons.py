"""Simulated seasons and cups, and a model with known probabilities."""

from itertools import combinations

import numpy as np
import pandas as pd

import leagues

START = pd.Timestamp("2023-08-05")


def build_season(league, teams, meetings=2, year=2023):
    """Return a complete simulated round robin, with one round per week."""
    names, rows = [f"Club {chr(65 + index) * 3}" for index in range(teams)], []
    rng = np.random.default_rng(year)
    for week in range(meetings * (teams - 1)):
        day = START.replace(year=year) + pd.Timedelta(weeks=week)
        for index in range(teams // 2):
            pair = [names[index], names[-1 - index]]
            rows.append((day, *(pair[::-1] if week // (teams - 1) % 2 else pair), *rng.poisson(1.3, 2)))
        names = [names[0], names[-1], *names[1:-1]]
    table = pd.DataFrame(rows, columns=["date", "home", "away", "home_score", "away_score"])
    return table.assign(league=league, season=year)


def get_day_after_round(rounds):
    """Return the day after that many `rounds`."""
    return START + pd.Timedelta(weeks=rounds - 1, days=1)


def truncate_at(table, day):
    """Return the rows before `day`."""
    return table[table["date"] < day]


def hide_results(table, day):
    """Return `table` without the scores from `day` on."""
    is_later = table["date"] >= day
    return table.assign(
        home_score=table["home_score"].mask(is_later), away_score=table["away_score"].mask(is_later)
    )


class ConstantModel:
    """Forecasts the same `draw` probability for every match. `p_home_win` applies at non-neutral venues."""

    def __init__(self, draw=0.25, p_home_win=None):
        self.draw = draw
        self.p_home_win = p_home_win or (1 - draw) / 2

    def update(self, matches):
        pass

    def predict(self, fixtures):
        p_home = np.where(fixtures["neutral"], (1 - self.draw) / 2, self.p_home_win)
        return pd.DataFrame({"p_home": p_home, "p_draw": self.draw, "p_away": 1 - self.draw - p_home})


def build_match_table(rows, league, year):
    """Return a match table of `rows`, preceded by one result to fit the model on."""
    earlier = {
        "date": pd.Timestamp(year - 2, 1, 1),
        "home": "X",
        "away": "Y",
        "home_score": 1,
        "away_score": 0,
    }
    table = pd.DataFrame(rows).assign(league=league, season=year)
    table = pd.concat(
        [pd.DataFrame([earlier]).assign(league="earlier", season=year - 2), table], ignore_index=True
    )
    for flag in ("neutral", "playoff"):
        table[flag] = table.get(flag, pd.Series(False, table.index)).eq(True)
    return leagues.as_matches(table.assign(sport="soccer"))


def build_group_games(letters, year, meetings=1, played=True):
    """Return games in which A1 beats A2, and so on. Third-placed teams of earlier groups win by more."""
    rows = []
    for group_index, letter in enumerate(letters):
        for day, (higher_rank, lower_rank) in enumerate(list(combinations(range(1, 5), 2)) * meetings):
            goals = 20 - group_index if higher_rank == 3 else 1
            winner, loser = ("away", "home") if (day + day // 6) % 2 else ("home", "away")
            rows.append(
                {
                    "date": pd.Timestamp(year, 6, 1 + day),
                    winner: f"{letter}{higher_rank}",
                    loser: f"{letter}{lower_rank}",
                    f"{winner}_score": goals if played else np.nan,
                    f"{loser}_score": 0 if played else np.nan,
                    "stage": "group",
                    "group": letter,
                    "neutral": meetings == 1,
                }
            )
    return rows
