import numpy as np
import pandas as pd
import pytest
from samples import games
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import binom, norm

import leagues
import predictor

FINAL_TABLE = (
    "Liverpool,Arsenal,Man City,Chelsea,Newcastle,Aston Villa,Nott'm Forest,Brighton,Bournemouth,Brentford,"
    "Fulham,Crystal Palace,Everton,West Ham,Man United,Wolves,Tottenham,Leicester,Ipswich,Southampton"
)


def test_premier_league_final_table(epl):
    table = predictor.simulate(epl, season=2024, runs=10).table
    assert table["team"].tolist() == FINAL_TABLE.split(",")
    assert table["points"].iloc[[0, -1]].tolist() == [84, 12]


def test_nfl_playoff_fields(nfl):
    for season in range(2002, 2025):
        check_playoff_field(nfl, season)


def test_nfl_first_draft_picks(nfl):
    for season, team in {2005: "HOU", 2011: "IND", 2014: "TB", 2022: "CHI", 2024: "TEN"}.items():
        table = predictor.simulate(nfl, predictor.Elo(), season=season, runs=10).table
        assert table.loc[table["p_first_pick"] == 1, "team"].tolist() == [team]
    certain = predictor.simulate(nfl, predictor.Elo(), season=2022, runs=10).certain["p_first_pick"]
    assert certain[certain != "out"].to_dict() == {"CHI": "clinched"}


def check_playoff_field(nfl, season):
    playoffs = nfl[(nfl["season"] == season) & nfl["playoff"]]
    projection = predictor.simulate(nfl, predictor.Elo(), as_of=playoffs["date"].min(), runs=20)
    table, seed = projection.table.set_index("team"), projection.positions.idxmax(axis=1)
    assert set(table.index[table["p_playoffs"] == 1]) == {*playoffs["home"], *playoffs["away"]}
    assert "do not qualify" not in str(projection)
    wild_cards = playoffs[playoffs["round"] == playoffs["round"].iat[0]]
    assert set(seed[wild_cards["home"]].to_numpy() + seed[wild_cards["away"]].to_numpy()) == {9}


def test_played_playoff_games_are_kept(nfl, nhl):
    for table, season, champion in (
        (nfl, 2024, "PHI"),
        (nhl, 2018, "St. Louis Blues"),
        (nhl, 2016, "Pittsburgh Penguins"),
        (nhl, 2021, "Colorado Avalanche"),
    ):
        projection = predictor.simulate(table, season=season, runs=50).table
        assert projection.loc[projection["p_championship"] == 1, "team"].tolist() == [champion]


@pytest.mark.parametrize(
    ("sport", "day", "expected_sums"),
    [("nfl", "2025-11-01", [1, 8, 14, 2, 1, 8, 4, 2, 1]), ("nhl", "2019-01-01", [4, 16, 2, 1, 8, 4, 2, 1])],
)
def test_probabilities_sum_to_the_slot_counts(request, sport, day, expected_sums):
    table = predictor.simulate(request.getfixturevalue(sport), as_of=day, runs=500).table
    assert table.filter(like="p_").sum().tolist() == pytest.approx(expected_sums)


def test_expected_points_match_the_forecasts(demo):
    table = predictor.simulate(demo).table.set_index("team")
    forecasts = predictor.Kalman().fit(demo).predict(demo[~leagues.is_played(demo)])
    gains = sum(
        (3 * forecasts[f"p_{x}"] + forecasts["p_draw"]).groupby(forecasts[x]).sum() for x in ("home", "away")
    )
    np.testing.assert_allclose((table["expected_points"] - table["points"])[gains.index], gains, atol=0.2)


class TwoToOneModel:
    """A beats everyone with odds of two to one, whatever rating `deviation` it reports."""

    def __init__(self, deviation):
        self.deviation = deviation

    def update(self, matches):
        pass

    def predict(self, fixtures):
        home, away = (np.log(2) * (fixtures[side] == "A") for side in ("home", "away"))
        p_home = 1 / (1 + np.exp(away - home))
        table = pd.DataFrame({"p_home": p_home, "p_draw": 0.0, "p_away": 1 - p_home})
        if self.deviation is None:
            return table
        deviations = {"home_deviation": self.deviation, "away_deviation": self.deviation}
        return table.assign(home_rating=home, away_rating=away, **deviations)


def test_strength_uncertainty_widens_the_projection():
    table = games(("A", "B", 1, 0), ("B", "A", 1, 0))
    projections = {x: predictor.simulate(table, TwoToOneModel(x), meetings=41).table for x in (0, 0.56, None)}
    title = {x: table.set_index("team").loc["A", "p_title"] for x, table in projections.items()}
    assert title[0] == pytest.approx(binom.sf(19, 39, 2 / 3), abs=0.005)
    # The strength difference is normal, and centred so that a single game is still won two times in three.
    differences = norm.ppf(np.linspace(0.0005, 0.9995, 1000), scale=0.56 * np.sqrt(2))
    centre = brentq(lambda x: expit(x + differences).mean() - 2 / 3, 0, 2)
    expected = binom.sf(19, 39, expit(centre + differences)).mean()
    assert title[0.56] == pytest.approx(expected, abs=0.02)
    assert title[None] == pytest.approx(expected, abs=0.02)


def test_spain_breaks_ties_head_to_head():
    rows = [
        ("A", "B", 1, 0),
        ("B", "A", 0, 0),
        ("A", "C", 0, 1),
        ("C", "A", 0, 1),
        ("B", "C", 9, 0),
        ("C", "B", 0, 9),
    ]
    first = [
        predictor.simulate(games(*rows, sport="soccer", league=x), runs=5).table["team"][0]
        for x in ("la-liga", "epl")
    ]
    assert first == ["A", "B"]


def test_cli_seed_deductions_and_unlisted_fixtures(cli, data):
    command = ("simulate", data / "soccer/football-data/midseason", "--runs", 500, "--format", "csv")
    baseline, deducted = cli(*command), cli(*command, "--deduct", "Arsenal=60")
    pd.testing.assert_frame_equal(baseline.table, cli(*command).table)
    assert "not listed" in baseline.err
    assert deducted.table.set_index("team").loc["Arsenal", "p_relegation"] > 0.9
