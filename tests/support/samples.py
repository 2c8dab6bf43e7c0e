"""Small simulated or synthetic match tables."""

import numpy as np
import pandas as pd

import leagues


def games(*rows, sport="generic", **columns):
    """Build a match table from (home, away, scores) rows, by default neutral and a day apart."""
    frame = pd.DataFrame(rows, columns=["home", "away", "home_score", "away_score"][: len(rows[0])])
    defaults = {"date": pd.date_range("2020-01-01", periods=len(rows)), "season": 2020, "neutral": True}
    return leagues.read(frame.assign(**defaults | columns), sport=sport)


def fixture(home, away, date="2020-12-01", **columns):
    return pd.DataFrame(
        [{"date": date, "home": home, "away": away, "season": 2020, "neutral": True} | columns]
    )


def random_games(seed, count=60, players=6, per_day=1):
    random = np.random.default_rng(seed)
    pairs = [[f"P{x}" for x in random.choice(players, 2, replace=False)] for _ in range(count)]
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(count) // per_day, "D")
    return games(*((*pair, *random.integers(0, 3, 2)) for pair in pairs), date=days)


def simulated(sport, seed=0, teams=8, seasons=4):
    """Return the simulated league, converted to `sport` with the columns that its sources have."""
    table = leagues.simulate_league(seed, teams=teams, seasons=seasons, rounds_to_play=2)
    if sport == "soccer":
        return table
    random, count = np.random.default_rng(seed), len(table)
    table = table.filter(
        ["date", "home", "away", "home_score", "away_score", "season", "odds_home", "odds_away"]
    )
    booksum_scale = (1 / table["odds_home"] + 1 / table["odds_away"]) / 1.04
    table = table.assign(
        odds_home=(table["odds_home"] * booksum_scale).clip(1.01),
        odds_away=table["odds_away"] * booksum_scale,
    )
    for side in ("home", "away") if sport != "generic" else ():
        table[f"{side}_starter"] = table[side] + np.where(random.random(count) < 0.8, " first", " second")
        table[f"{side}_score"] += random.poisson(1.2, count)
        if sport == "nfl":
            table[f"{side}_score"] = 7 * table[f"{side}_score"] + 3 * random.poisson(1.5, count)
    if sport == "nhl":
        is_tied = table["home_score"] == table["away_score"]
        table["decided_in"] = np.where(is_tied, "overtime", "regulation")
        table.loc[is_tied & (random.random(count) < 0.5), "home_score"] += 1
        table.loc[table["home_score"] == table["away_score"], "away_score"] += 1
    return leagues.read(table, sport=sport)


def by_team(model, column="rating"):
    return model.ratings().set_index("team")[column].to_dict()
