"""Late-season match importance, and the presets' statistics."""

import numpy as np
import pandas as pd
import pytest

import backtests
import leagues
import predictor

TEAMS = [f"Team {index:02}" for index in range(20)]


def build_season(year, rounds, *, rounds_per_week=1):
    """Return a double round robin in which Teams 00 and 01 win all but their own meetings, which are drawn.

    Teams 18 and 19 lose to all the others. Of the rest, the lower number wins at home and draws away.
    """
    order = list(range(20))
    rows = []
    for index in range(rounds):
        for position in range(10):
            first, second = sorted((order[position], order[19 - position]))
            at_home = index // 19 % 2 == 0
            wins = (first, second) != (0, 1) and (first < 2 or second > 17 or at_home)
            day = pd.Timestamp(year, 8, 1) + pd.Timedelta(days=7 * index // rounds_per_week)
            sides = (TEAMS[first], TEAMS[second], int(wins), 0)
            rows.append((day, *(sides if at_home else (sides[1], sides[0], 0, sides[2]))))
        order = [order[0], order[-1], *order[1:-1]]
    return pd.DataFrame(rows, columns=["date", "home", "away", "home_score", "away_score"]).assign(
        season=year
    )


def explain_importance(results, home, away, **columns):
    table = leagues.read(results, sport="soccer")
    fixture = {"date": table["date"].max() + pd.Timedelta(days=3), "season": table["season"].max()}
    fixtures = pd.DataFrame([fixture | {"home": TEAMS[home], "away": TEAMS[away]} | columns])
    return predictor.Kalman().fit(table).explain(fixtures)["at_stake"].iat[0]


def test_a_team_in_a_close_race_gains_on_one_with_nothing_to_play_for():
    late = build_season(2020, 36)
    assert explain_importance(late, 0, 10) > 0.1
    assert explain_importance(late, 10, 1) < -0.1
    assert explain_importance(late, 0, 1) == pytest.approx(0, abs=0.02)
    assert explain_importance(build_season(2020, 26), 0, 10) < explain_importance(late, 0, 10) / 2


@pytest.mark.parametrize("rounds", [15, 38])
def test_importance_is_zero_early_in_the_season_and_after_it(rounds):
    assert explain_importance(build_season(2020, rounds), 0, 10) == 0


def test_importance_is_zero_in_a_playoff_and_in_the_next_season():
    assert explain_importance(build_season(2020, 36), 0, 10, playoff=True) == 0
    assert explain_importance(build_season(2020, 36), 0, 10, season=2021) == 0


def test_a_league_that_plays_on_after_two_rounds_has_no_races():
    assert (
        explain_importance(
            pd.concat([build_season(2019, 48, rounds_per_week=2), build_season(2020, 36)]), 0, 10
        )
        == 0
    )


def test_the_contract_holds_with_races_and_statistics():
    table = leagues.read(pd.concat([build_season(2019, 38), build_season(2020, 38)]), sport="soccer")
    rng = np.random.default_rng(0)
    for name in ("shots", "xg", "npxg", "deep"):
        for side in ("home", "away"):
            table[f"{side}_{name}"] = np.where(table.index % 7, rng.poisson(5, len(table)), np.nan)
    assert backtests.check_contract(predictor.Kalman(), table) is None


def test_statistics_are_credited_to_the_quarterback():
    rng = np.random.default_rng(0)
    rows = []
    for week in range(16):
        for home, away in rng.permutation(20).reshape(-1, 2):
            epa = rng.normal(0, 5, 2) + 15 * (np.array([home, away]) == 0)
            day = pd.Timestamp(2020, 9, 1) + pd.Timedelta(weeks=week)
            rows.append((day, TEAMS[home], TEAMS[away], 20, 20, f"QB {home}", f"QB {away}", *epa))
    names = [f"{side}_{x}" for x in ("score", "starter", "epa") for side in ("home", "away")]
    table = leagues.read(pd.DataFrame(rows, columns=["date", "home", "away", *names]), sport="nfl")
    starters = predictor.Kalman().fit(table).starter_ratings()
    assert starters["starter"].iat[0] == "QB 0"
    assert starters["rating"].iat[0] > 2 * starters["rating"].iat[1]
