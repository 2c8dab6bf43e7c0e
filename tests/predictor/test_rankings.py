"""Which teams are ranked, and how teams are rated between seasons."""

import io

import numpy as np
import pandas as pd
import pytest
from samples import simulated
from simulated_sources import build_round_robin

import leagues
import predictor
from predictor.preseason import apply_preseason_priors
from predictor.rankings import select_active_teams


def write_league(write, score):
    """Write a league of six clubs a season. Each summer the oldest leaves, and a better one joins."""
    generator = np.random.default_rng(0)
    lines = ["date,home,away,home_score,away_score"]
    for year in range(4):
        for week, pairs in enumerate(build_round_robin(range(year, year + 6))):
            day = pd.Timestamp(2020 + year, 9, 1) + pd.Timedelta(weeks=week)
            for home, away in pairs:
                goals = generator.poisson([score * (1 + home / 8), score * (1 + away / 8)])
                lines.append(f"{day:%Y-%m-%d},Club {home},Club {away},{goals[0]},{goals[1]}")
    return write("\n".join(lines))


@pytest.mark.parametrize(("sport", "score"), [("soccer", 1), ("generic", 20)])
def test_clubs_that_have_left_a_users_league_are_left_out(cli, write, sport, score):
    command = ["ratings", write_league(write, score), "--sport", sport, "--format", "csv"]
    run = cli(*command)
    assert set(run.table["team"]) == {f"Club {number}" for number in range(3, 9)}
    assert "3 teams that are not in the league now" in run.err
    assert len(cli(*command, "--all").table) == 9
    if sport == "soccer":
        assert run.table["rating"].mean() == pytest.approx(0, abs=1e-6)


def test_a_ladder_keeps_an_inactive_player():
    generator = np.random.default_rng(1)
    participation = np.arange(1, 9) / 36
    pairs = [generator.choice(8, 2, replace=False, p=participation) for _ in range(200)]
    table = pd.DataFrame(pairs, columns=["home", "away"]).map("Player {}".format)
    table = table.assign(date=pd.date_range("2020-01-01", periods=200, freq="3D"), home_score=1, away_score=0)
    is_absent = (table["date"] > "2020-12-01") & (table[["home", "away"]] == "Player 4").any(axis=1)
    matches = leagues.read(table[~is_absent].assign(season=table["date"].dt.year))
    assert len(select_active_teams(predictor.Elo().fit(matches).ratings(), matches)) == 8


def build_preseason(sport):
    """Return matches, the day before their last season, and priors that reverse the order of the teams."""
    matches = simulated(sport)
    season = matches["season"].max()
    preseason_day = matches["date"][matches["season"] == season].min() - pd.Timedelta(days=1)
    teams = predictor.Kalman().fit(matches[matches["date"] < preseason_day]).ratings()["team"]
    return (
        matches,
        preseason_day,
        pd.DataFrame({"season": season, "team": teams, "rating": range(len(teams))}),
    )


@pytest.mark.parametrize("sport", ["nfl", "soccer"])
@pytest.mark.parametrize("has_fixtures", [True, False])
def test_ratings_before_a_season_agree_with_its_first_forecasts(sport, has_fixtures):
    matches, preseason_day, priors = build_preseason(sport)
    past = matches[matches["date"] < preseason_day]
    model = predictor.Kalman(priors=priors, prior_weight=1, priced_prior_weight=1).fit(past)
    table, notes = apply_preseason_priors(
        model.ratings(), model, matches if has_fixtures else past, preseason_day
    )
    assert table["team"].tolist() == priors["team"].tolist()[::-1]
    assert table["rank"].tolist() == list(range(1, 9))
    assert table["rating"].mean() == pytest.approx(0, abs=1e-9)
    assert "given your priors" in notes[0]
    best, worst = table.iloc[0], table.iloc[-1]
    predictions = predictor.predict(
        past, model, as_of=preseason_day, match=(best["team"], worst["team"]), neutral=True
    )
    margin = predictions.table["expected_home"].iat[0] - predictions.table["expected_away"].iat[0]
    assert best["rating"] - worst["rating"] == pytest.approx(margin, rel=0.25)


def test_priors_count_in_the_command_only_once_the_season_before_is_over(cli, write):
    matches, preseason_day, priors = build_preseason("nfl")
    source = write(matches.to_csv(index=False))
    with_priors = ["--priors", write(priors.to_csv(index=False), "priors.csv")]

    def get_ratings(day, *options):
        out = cli("ratings", source, "--as-of", f"{day:%Y-%m-%d}", "--format", "csv", *options).out
        return pd.read_csv(io.StringIO(out)).set_index("team")["rating"]

    last_round = matches["date"][matches["date"] < preseason_day].max()
    pd.testing.assert_series_equal(get_ratings(last_round, *with_priors), get_ratings(last_round))
    favourite = priors["team"].iat[-1]
    assert get_ratings(preseason_day, *with_priors)[favourite] > get_ratings(preseason_day)[favourite] + 1
    adjusted = get_ratings(preseason_day, *with_priors, "--adjust", f"{favourite}=2")
    assert adjusted[favourite] == pytest.approx(
        get_ratings(preseason_day, *with_priors)[favourite] + 2, abs=1e-3
    )


def test_every_unknown_team_in_the_priors_is_named(caplog):
    matches, _, priors = build_preseason("nfl")
    priors.loc[:2, "team"] = ["Nowhere", "Elsewhere", priors["team"].iat[2] + "x"]
    predictor.Kalman(priors=priors).fit(matches)
    assert "3 teams in the priors are in no match" in caplog.text
    assert all(name in caplog.text for name in priors["team"][:3])
