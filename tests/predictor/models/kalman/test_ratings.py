"""Ratings in goals or points, against the league's average."""

import itertools

import pandas as pd
import pytest
from samples import by_team, games, simulated

import leagues
import predictor


@pytest.mark.parametrize("sport", ["soccer", "nfl", "nhl", "generic"])
def test_ratings_are_centred_and_their_differences_are_margins(sport):
    table = simulated(sport)
    model = predictor.Kalman(title_race=0, places_race=0, drop_race=0).fit(table)
    ratings = model.ratings()
    assert ratings[["rating", "attack", "defence"]].mean().tolist() == pytest.approx([0, 0, 0], abs=1e-9)
    assert (ratings["attack"] + ratings["defence"]).tolist() == pytest.approx(ratings["rating"].tolist())
    assert ratings["rank"].tolist() == list(range(1, 9))

    best, worst = ratings.iloc[0], ratings.iloc[-1]
    last = table[leagues.is_played(table)].tail(1).filter(["date", "league", "season"])
    forecast = model.predict(last.assign(home=best["team"], away=worst["team"], neutral=True)).iloc[0]
    difference = best["rating"] - worst["rating"]
    assert forecast["expected_home"] - forecast["expected_away"] == pytest.approx(difference, rel=0.25)

    latest = model.history(table).groupby("team")["rating"].last()
    assert latest.mean() == pytest.approx(0, abs=0.02)
    assert latest.to_dict() == pytest.approx(by_team(model), abs=0.1 * difference)


def test_a_departed_team_is_excluded_from_the_average():
    rows = [
        (*pair, 2 * (pair[1] == "Gone"), 0) for pair in itertools.permutations(["A", "B", "C", "Gone"], 2)
    ]
    later = [(*pair, 1, 1) for pair in itertools.permutations(["A", "B", "C", "New"], 2)]
    table = games(*rows, *later, sport="soccer", league="epl", season=[2019] * 12 + [2020] * 12)
    model = predictor.Kalman().fit(table)
    for ratings in (pd.Series(by_team(model)), model.history(table).groupby("team")["rating"].last()):
        assert ratings.drop("Gone").mean() == pytest.approx(0, abs=1e-3)


def test_a_named_starter_moves_his_team_by_his_own_rating():
    model = predictor.Kalman().fit(simulated("nfl"))
    starters = model.starter_ratings()
    team = starters["team"].iat[0]
    team_starters = starters[starters["team"] == team]
    rated = [
        model.ratings(starters={team: name}).set_index("team")["rating"][team]
        for name in team_starters["starter"]
    ]
    assert rated[0] - rated[1] == pytest.approx(
        team_starters["rating"].iat[0] - team_starters["rating"].iat[1]
    )
    assert (starters["rating"] * starters["chance"]).sum() == pytest.approx(0, abs=1e-9)
