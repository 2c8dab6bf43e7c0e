"""The two-team rating systems, compared with published values and reference packages."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import by_team, fixture, games, random_games
from scipy.optimize import brentq
from scipy.special import expit

import backtests
import leagues
import predictor
from leagues.odds import fair_odds
from predictor.models.kernels.link_functions import compute_logistic, compute_logistic_normal_mean
from predictor.models.ratings.glicko import compute_volatility

WIN, DRAW, LOSS = ("A", "B", 1, 0), ("A", "B", 1, 1), ("A", "B", 0, 1)
# The packages' draw probability is that of players known to be equal, as is `draw_rate`.
FIXED_LEAGUE_SETTINGS = {"home_advantage": 0, "draw_rate": 0.1}


def get_posteriors(model):
    return {row.team: (row.rating, row.deviation) for row in model.ratings().itertuples()}


@pytest.mark.parametrize(
    ("start", "k", "result", "expected"),
    [
        ((2600, 2300), 16, WIN, (2602, 2298)),
        ((2600, 2300), 16, LOSS, (2586, 2314)),
        ((1400, 1000), 18, WIN, (1402, 998)),
        ((1400, 1000), 18, LOSS, (1384, 1016)),
        ((1400, 1000), 18, DRAW, (1393, 1007)),
    ],
)
def test_elo_examples(start, k, result, expected):
    model = predictor.Elo(k=k, starting_ratings=dict(zip("AB", start, strict=True))).fit(games(result))
    assert tuple(round(by_team(model)[team]) for team in "AB") == expected


@pytest.mark.parametrize(("difference", "probability"), [(300, 0.849), (200, 0.760), (400, 10 / 11)])
def test_elo_expected_score(difference, probability):
    model = predictor.Elo(starting_ratings={"A": 1500 + difference}, draw_rate=0)
    assert model.predict(fixture("A", "B"))["p_home"].item() == approx(probability, abs=5e-4)


def test_fair_odds_of_a_rating_difference():
    p = 1 / (1 + 10 ** (-200 / 400))
    assert fair_odds([p, 1 - p], "american").round().tolist() == [-316, 316]
    assert fair_odds(1 / 11, "fractional") == "10/1"


def test_elo_reproduces_fivethirtyeight(data):
    directory = data / "nfl/538_elo_game"
    season_ratings = {
        1925: {"CBD": 1502.032},
        1926: {"RAC": 1403.384, "LOU": 1307.201},
        1927: {"CIB": 1362.919},
        1929: {"MNN": 1306.702, "BFF": 1331.943},
        1944: {"LAR": 1373.977, "PHI": 1497.988},
        1945: {"ARI": 1353.939, "PIT": 1353.939},
        1999: {"CLE": 1300},
    }
    initial_ratings = pd.read_csv(directory / "initial_elos.csv").set_index("team")["elo"].to_dict()
    model = predictor.Elo(
        preset="none", k=20, home_advantage=65, initial=1505, reversion=1 / 3, draw_rate=0, margin="538",
        starting_ratings=initial_ratings, season_ratings=season_ratings,
    )  # fmt: skip
    result = backtests.run(leagues.read(directory / "nfl_games.csv"), model, period="match")
    assert len(result.forecasts) == 16_810
    assert abs(result.forecasts["p_home"] - result.matches["elo_prob1"]).max() < 1e-5


def test_harkness_example():
    rows = [("A", f"P{n}", int(n < 3), int(n >= 3)) for n in range(11)]
    model = predictor.Harkness(initial=1850).fit(games(*rows, competition="Open"))
    assert round(by_team(model)["A"]) == 1623


def test_logistic_normal_mean_matches_the_published_value():
    assert compute_logistic(1.85) == approx(0.864, abs=5e-4)
    assert compute_logistic_normal_mean(1.85, 0.84**2) == approx(0.837, abs=1e-3)


@pytest.mark.parametrize(
    ("model_class", "expected"),
    [(predictor.Glicko, (1464.106, 151.399)), (predictor.Glicko2, (1464.051, 151.517))],
)
def test_glickmans_example(model_class, expected):
    start = {"A": (1500, 200), "B": (1400, 30), "C": (1550, 100), "D": (1700, 300)}
    model = model_class(starting_ratings=start).fit(games(WIN, ("A", "C", 0, 1), ("A", "D", 0, 1)))
    assert get_posteriors(model)["A"] == approx(expected, abs=1e-3)
    if model_class is predictor.Glicko2:
        assert by_team(model, "volatility")["A"] == approx(0.059996, abs=1e-6)


def solve_volatility_by_brent(sigma, phi, v, delta, tau):
    def evaluate_f(x):
        total_variance = phi**2 + v + math.exp(x)
        return (
            math.exp(x) * (delta**2 - total_variance) / (2 * total_variance**2)
            - (x - math.log(sigma**2)) / tau**2
        )

    return math.exp(brentq(evaluate_f, -60, 60, xtol=1e-13) / 2)


def run_reference_glicko2(table, days, tau=0.5):
    """Apply steps 2 to 8 of Glickman's paper, period by period."""
    players, latest = {}, {}
    for _, period in table.groupby((table["date"] - table["date"].min()).dt.days // days):
        results = {}
        for row in period.itertuples():
            points = (1 + np.sign(row.home_score - row.away_score)) / 2
            for one, other, score in ((row.home, row.away, points), (row.away, row.home, 1 - points)):
                players.setdefault(one, (0.0, 350 / 173.7178, 0.06))
                results.setdefault(one, []).append((other, score))
        before = dict(players)
        for name, (mu, phi, sigma) in before.items():
            if name not in results:
                players[name] = (mu, math.hypot(phi, sigma), sigma)
                continue
            g = np.array([1 / math.sqrt(1 + 3 * before[x][1] ** 2 / math.pi**2) for x, _ in results[name]])
            expected = 1 / (1 + np.exp(-g * [mu - before[x][0] for x, _ in results[name]]))
            v = 1 / (g**2 * expected * (1 - expected)).sum()
            gradient = (g * ([score for _, score in results[name]] - expected)).sum()
            sigma = solve_volatility_by_brent(sigma, phi, v, v * gradient, tau)
            phi = 1 / math.sqrt(1 / (phi**2 + sigma**2) + 1 / v)
            players[name] = latest[name] = (mu + phi**2 * gradient, phi, sigma)
    return {name: (1500 + 173.7178 * mu, 173.7178 * phi) for name, (mu, phi, _) in latest.items()}


@pytest.mark.parametrize(("seed", "days"), [(0, 1), (1, 3), (2, 10)])
def test_glicko2_agrees_with_the_paper(seed, days):
    table = random_games(seed, 120)
    estimates = get_posteriors(predictor.Glicko2(period_days=days).fit(table))
    for name, posterior in run_reference_glicko2(table, days).items():
        assert estimates[name] == approx(posterior, abs=1e-3)


@pytest.mark.parametrize(
    ("phi", "v", "delta"), [(0.2, 1e4, 1e4), (0.1, 300, 290), (1.0, 4.0, math.sqrt(5 + 0.06**2)), (0.3, 4, 0)]
)
def test_volatility_matches_brents_method(phi, v, delta):
    assert compute_volatility(0.06, phi**2, 1 / v, delta / v, 0.5) == approx(
        solve_volatility_by_brent(0.06, phi, v, delta, 0.5)
    )


def test_trueskill_examples():
    won, drawn = (get_posteriors(predictor.TrueSkill().fit(games(result))) for result in (WIN, DRAW))
    assert [*won["A"], *won["B"], *drawn["A"]] == approx([29.396, 7.171, 20.604, 7.171, 25, 6.458], abs=1e-3)
    assert predictor.TrueSkill().match_quality(fixture("A", "B")).item() == approx(0.447, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_trueskill_agrees_with_the_package(seed):
    peer = pytest.importorskip("trueskill")
    table, reference = random_games(seed, 200), {}
    for row in table.itertuples():
        sides = [(reference.get(name, peer.Rating()),) for name in (row.home, row.away)]
        (reference[row.home],), (reference[row.away],) = peer.rate(sides, [-row.home_score, -row.away_score])
    for name, posterior in get_posteriors(predictor.TrueSkill(**FIXED_LEAGUE_SETTINGS).fit(table)).items():
        assert posterior == approx((reference[name].mu, reference[name].sigma), abs=1e-4)


def test_through_time_example():
    table = games(("a", "b", 1, 0), ("b", "c", 1, 0), ("c", "a", 1, 0))
    model = predictor.TrueSkillThroughTime(gamma=0, draw_rate=0)
    forward = model.history(table, smoothed=False).query("team == 'a'")[["rating", "deviation"]]
    assert forward.to_numpy().ravel() == approx([3.339, 4.985, -2.688, 3.779], abs=1e-3)
    assert model.history(table)[["rating", "deviation"]].to_numpy() == approx(
        np.tile([0, 2.395], (6, 1)), abs=1e-3
    )


@pytest.mark.parametrize("seed", range(2))
def test_through_time_agrees_with_the_package(seed):
    peer = pytest.importorskip("trueskillthroughtime")
    table = random_games(seed, 40)
    sides = [[[row.home], [row.away]] for row in table.itertuples()]
    scores = table[["home_score", "away_score"]].to_numpy().tolist()
    history = peer.History(sides, scores, list(range(1, 41)), p_draw=0.1, gamma=0.1)
    history.convergence(epsilon=1e-7, iterations=300, verbose=False)
    estimates = predictor.TrueSkillThroughTime(gamma=0.1, iterations=1000, **FIXED_LEAGUE_SETTINGS).history(
        table
    )
    for name, curve in history.learning_curves().items():
        actual = estimates.loc[estimates["team"] == name, ["rating", "deviation"]].to_numpy()
        assert actual == approx(np.array([(x.mu, x.sigma) for _, x in curve]), abs=2e-3)


@pytest.mark.parametrize(
    ("form", "expected"), [("plain", (0.589327, 1.212911)), ("squared", (1.204597, 1.288781))]
)
def test_beta_elo_example(form, expected):
    assert get_posteriors(predictor.BetaElo(form=form).fit(games(WIN)))["A"] == approx(expected, abs=1e-6)


def test_pi_ratings_follow_the_paper():
    model = predictor.Pi(home_advantage=0).fit(games(("A", "B", 4, 1), neutral=False))
    change = 0.035 * 3 * math.log10(4)
    assert by_team(model, "rating_at_home") == approx({"A": change, "B": -0.7 * change})
    assert by_team(model, "rating_away") == approx({"A": 0.7 * change, "B": -change})


def test_the_logistic_equals_scipys():
    points = np.linspace(-6, 6, 1201)
    np.testing.assert_allclose([compute_logistic(x) for x in points], expit(points), rtol=0, atol=2e-13)


@pytest.mark.parametrize("tau", [1e-3, 0.5, 10])
@pytest.mark.parametrize("volatility", [1e-6, 0.06, 100])
def test_volatility_converges_at_the_limits_of_its_settings(volatility, tau):
    for variance, information, gradient in product(
        [1e-20, 4, 1e6], [1e-30, 1e-6, 0.25, 1e3], [0, 1e-9, 1, 50]
    ):
        assert 0 < compute_volatility(volatility, variance, information, gradient, tau) < math.inf
