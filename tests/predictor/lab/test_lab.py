import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import leagues
import predictor
from predictor import lab
from predictor.lab.discovery import fit_beta_distributions
from predictor.lab.ladder import EncodedLadder, TableLadder, create_ladder


def test_ratings_start_at_1500_and_converge_to_the_true_strengths():
    experiment = lab.convergence(["elo k=12", "elo k=36", "glicko", "kalman"], repeats=300)
    table = experiment.table.set_index("model")
    assert (experiment.details.query("games == 0")["rating"] == 1500).all()
    assert table.loc["glicko", "best_rating"] == pytest.approx(1900, abs=20)
    assert table.loc["elo k=12", "spread"] < table.loc["elo k=36", "spread"]


def test_mean_first_elo_update_matches_its_expectation():
    details = lab.convergence("elo k=24", repeats=20_000, games_played=1).details
    expected_gain = (
        0.4
        * 24
        * (np.mean([1 / (1 + 10 ** (-difference / 400)) for difference in (200, 400, 600, 800)]) - 0.5)
    )
    assert details.query("games == 1 and strength == 1900")["rating"].item() == pytest.approx(
        1500 + expected_gain, abs=0.3
    )


def test_plain_elo_keeps_its_mean_and_the_hidden_pool_raises_it():
    table = lab.population(["plain", "hidden-pool"], players=100, rounds=40, churn=False).table
    assert table["drift"][0] == pytest.approx(0, abs=1e-6)
    assert table["drift"][1] > 100


def test_beta_fit_matches_scipy():
    a, b, _, _ = stats.beta.fit(
        expit(1.85 + 0.84 * stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)), floc=0, fscale=1
    )
    np.testing.assert_allclose(
        np.ravel(fit_beta_distributions(np.array([1.85]), np.array([0.84]))), [a / (a + b), a + b], rtol=1e-3
    )


@pytest.mark.parametrize(
    "command",
    [
        "convergence --repeats 50",
        "population --players 40 --rounds 5",
        "discover --samples 200 --generations 2",
    ],
)
def test_each_command_writes_a_plot(cli, command, tmp_path):
    pytest.importorskip("gplearn" if "discover" in command else "predictor")
    run = cli("lab", *command.split(), "--plot", tmp_path / "plot.png", "--format", "csv")
    assert len(run.table) > 2
    assert "Simulated" in run.err
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "spec",
    ["elo", "elo:reset_days=5,hidden_pool=300", "glicko:period_days=3", "glicko2", "trueskill", "beta-elo"],
)
def test_encoded_ladder_matches_table_ladder(spec):
    model = predictor.make_model(spec)
    ladders = [EncodedLadder(model, 4), TableLadder(model)]
    rng = np.random.default_rng(0)
    for day in range(12):
        first, second = rng.permutation(8 + day)[:8].reshape(2, 4)
        encoded_ratings, table_ratings = (ladder.get_ratings(day, first, second) for ladder in ladders)
        np.testing.assert_allclose(encoded_ratings, table_ratings)
        first_won = rng.random(4) < 0.5
        for ladder in ladders:
            ladder.update(day, first, second, first_won)
    assert np.ptp(table_ratings) > 1


def test_ladder_applies_starting_ratings_by_name():
    model = predictor.Elo(starting_ratings={"9": 1700})
    assert create_ladder(model, 1).get_ratings(0, np.array([9]), np.array([0])).tolist() == [[1700, 1500]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"games_played": 0}, "`games_played` must be from 1 to 10,000, not 0"),
        ({"seed": -1}, "`seed` must be from 0"),
        ({"repeats": 100_000}, "at most 20,000,000, not 25,000,000"),
    ],
)
def test_out_of_range_argument_is_named_with_its_value(arguments, message):
    with pytest.raises(leagues.UserError, match=message):
        lab.convergence(**arguments)
