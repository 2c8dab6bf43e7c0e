"""Contest models: published values, reference packages, real races and the command line."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

import backtests
import leagues
import predictor
from leagues.schema.contests import ContestLayout
from predictor.models.contests.finishing import compute_finishing_probabilities
from predictor.models.registry import get_registered_models

MODELS = get_registered_models(contests=True)


def make_contest(*sides, ranks=None, day=0, **columns):
    """Return one event. Each side is a string with one letter per player."""
    rows = [
        (name, side, rank)
        for side, rank in zip(sides, ranks or range(1, len(sides) + 1), strict=True)
        for name in side
    ]
    event_columns = {"date": pd.Timestamp("2020-01-01") + pd.Timedelta(days=day), "event": f"E{day}"}
    return pd.DataFrame(rows, columns=["entrant", "team", "rank"]).assign(**event_columns, **columns)


def get_posteriors(model):
    return model.ratings().set_index("team").sort_index()[["rating", "deviation"]].to_numpy()


@pytest.fixture(scope="module")
def horses(data):
    return leagues.read(data / "races/hk_horses")


@pytest.fixture(scope="module")
def team_games():
    return leagues.simulate_contests(1, events=120, players=24, sides=3, per_side=2)


def test_trueskill_matches_published_values():
    two_by_two, three, four = (
        get_posteriors(predictor.TrueSkill().fit(make_contest(*x))) for x in (["ab", "cd"], "abc", "abcd")
    )
    np.testing.assert_allclose(two_by_two[0], [28.108, 7.774], atol=1e-3)
    np.testing.assert_allclose(three, [[31.675, 6.656], [25, 6.208], [18.325, 6.656]], atol=1e-3)
    np.testing.assert_allclose(four[:, 0], [33.207, 27.401, 22.599, 16.793], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_random_contests_agree_with_the_trueskill_package(seed):
    trueskill, random, events = pytest.importorskip("trueskill"), np.random.default_rng(seed), []
    for day in range(25):
        players = random.permutation(list("abcdefghij"))[: random.integers(4, 10)]
        sides = ["".join(x) for x in np.array_split(players, random.integers(2, 5))]
        events.append(
            make_contest(
                *sides,
                ranks=list(random.integers(1, 7, len(sides))),
                day=day,
                weight=random.choice([0.5, 1], len(players)),
            )
        )
    table, ratings = leagues.read(events), dict.fromkeys("abcdefghij", trueskill.Rating())
    for _, event in table.groupby("date"):
        sides = [x for _, x in event.groupby("side")]
        groups = [{name: ratings[name] for name in x["entrant"]} for x in sides]
        for group in trueskill.rate(
            groups, [x["rank"].iat[0] for x in sides], [tuple(x["weight"]) for x in sides]
        ):
            ratings |= group
    np.testing.assert_allclose(
        get_posteriors(predictor.TrueSkill().fit(table)),
        [(x.mu, x.sigma) for x in ratings.values()],
        atol=2e-3,
    )


def test_through_time_agrees_with_the_reference_package(team_games):
    peer, table = pytest.importorskip("trueskillthroughtime"), team_games.dropna(subset="rank").head(180)
    table = table.assign(date=table["date"].iat[0] + pd.to_timedelta(table["side"] // 3, "D"))
    events = [[list(x["entrant"]) for _, x in event.groupby("rank")] for _, event in table.groupby("date")]
    history = peer.History(events, times=list(range(1, len(events) + 1)), sigma=2)
    history.convergence(epsilon=1e-6, iterations=200, verbose=False)
    expected = [(x[-1][1].mu, x[-1][1].sigma) for _, x in sorted(history.learning_curves().items())]
    model = predictor.TrueSkillThroughTime(deviation=2, draw_rate=0, iterations=200).fit(table)
    np.testing.assert_allclose(get_posteriors(model), expected, atol=2e-3)
    assert len(model.history(table)) == len(table)


def test_two_sided_contest_updates_like_a_match():
    elo = predictor.Elo(k=16).fit(make_contest("a", "b"))
    assert elo.ratings()["rating"].tolist() == [1508, 1492]
    np.testing.assert_allclose(
        get_posteriors(predictor.TrueSkill().fit(make_contest("a", "b", ranks=[1, 1]))),
        [[25, 6.458]] * 2,
        atol=1e-3,
    )


def test_elo_mmr_solves_the_papers_equations():
    variance, beta_scale = 350**2 + 35**2, 200 * 3**0.5 / np.pi
    scale = (variance + 200**2) ** 0.5 * 3**0.5 / np.pi
    performances = [1500 + scale * np.log((5 - k - 0.5) / (k + 0.5)) for k in range(5)]
    expected = [
        brentq(
            lambda x, p=p: (x - 1500) / variance + np.tanh((x - p) / (2 * beta_scale)) / beta_scale, 0, 3000
        )
        for p in performances
    ]
    np.testing.assert_allclose(
        get_posteriors(predictor.EloMMR().fit(make_contest(*"abcde")))[:, 0], expected, atol=0.05
    )


def test_elo_mmr_handles_thousands_of_sides():
    table = pd.DataFrame(
        {"date": "2020-01-01", "event": "E", "entrant": np.arange(4000).astype(str), "rank": np.arange(4000)}
    )
    model = predictor.EloMMR().fit(table)
    assert model.ratings()["team"].tolist() == table["entrant"].tolist()
    assert model.predict(table)[["p_win", "p_place"]].sum().tolist() == pytest.approx([1, 3])


@pytest.mark.parametrize("is_gumbel", [False, True])
def test_finishing_probabilities_match_monte_carlo(is_gumbel):
    random = np.random.default_rng(0)
    mean, scale = random.normal(size=9), random.uniform(0.6, 2, 9)
    ranks = (
        (-(mean + scale * (random.gumbel if is_gumbel else random.normal)(size=(200_000, 9))))
        .argsort()
        .argsort()
    )
    probabilities = compute_finishing_probabilities(
        mean, scale**2, ContestLayout(np.arange(10), np.array([0, 9])), is_gumbel=is_gumbel
    )
    np.testing.assert_allclose(
        probabilities, [(ranks == 0).mean(axis=0), (ranks < 3).mean(axis=0)], atol=0.004
    )


@pytest.mark.parametrize("name", MODELS)
def test_model_satisfies_the_contract(name, team_games):
    assert backtests.check_contract(MODELS[name](), team_games) is None


@pytest.mark.parametrize("name", MODELS)
def test_save_load_and_update_equals_one_run(name, team_games, tmp_path):
    early, late = team_games.iloc[:300], team_games.iloc[300:]
    predictor.make_model(name).fit(early).save(tmp_path / "model")
    resumed, single_run = (
        predictor.load(tmp_path / "model").update(late),
        predictor.make_model(name).fit(team_games),
    )
    pd.testing.assert_frame_equal(
        resumed.predict(late.tail(30)), single_run.predict(late.tail(30)), check_exact=True
    )


def test_trueskill2_beats_trueskill_on_simulated_games():
    table = leagues.simulate_contests(7, events=2000, players=400, sides=2, per_side=4)
    ranking = backtests.run(table, [predictor.TrueSkill(), predictor.TrueSkill2()]).ranking
    assert ranking["model"][0] == "trueskill2"
    assert ranking["behind_low"][1] > 0


def test_horse_racing_log_losses_and_roles(horses, cli, data):
    assert (horses["event"].nunique(), (horses["role"] == "horse").sum()) == (2367, 30189)
    scores = backtests.run(horses, [predictor.Kalman(), predictor.BaseRate()], season=2016).scores
    assert scores["log_loss"].iloc[1:].tolist() == pytest.approx([2.509, 2.035], abs=0.003)
    assert scores["gap"][0] < 0.25
    assert cli("ratings", data / "races/hk_horses", "--format", "csv").table["role"].unique().tolist() == [
        "horse",
        "jockey",
        "trainer",
    ]


def test_formula_1_backtest_beats_the_uniform_baseline(cli, data, tmp_path):
    run = cli(
        "backtest",
        data / "races/f1",
        "--from",
        "2019-01-01",
        "--report",
        tmp_path / "r.html",
        "--format",
        "csv",
    )
    assert run.table["log_loss"][0] < run.table["log_loss"][1] - 1
    assert leagues.read(data / "races/f1/results.csv").groupby(["date", "event"]).ngroups == 1143


RACE_CSV = (
    "Race;Date;Runner;Pos;Odds\nR1;06.01.2024;Ada;1 DH;5/2\nR1;06.01.2024;Bo;1"
    " DH;3/1\nR1;06.01.2024;Cy;PU;1/1\nR1;06.01.2024;Di;NR;\n"
)


def test_dead_heats_non_finishers_and_non_runners(write):
    table = leagues.read(write(RACE_CSV)).set_index("entrant").sort_index()
    assert table["status"].tolist() == ["finished", "finished", "did_not_finish", "non_runner"]
    assert table["rank"].tolist()[:3] == [1, 1, 2]
    result = backtests.run(table.reset_index(), predictor.BaseRate())
    assert result.scores["log_loss"][0] == pytest.approx(np.log(3))
    assert result.scores["model"].tolist() == ["base-rate", "market"]


def test_row_order_does_not_leak_the_result():
    table = pd.concat(make_contest(*"abcd", day=day) for day in range(200))
    parsed = leagues.read(table)
    assert parsed.groupby("date")["rank"].first().value_counts().between(30, 70).all()
    pd.testing.assert_frame_equal(leagues.read(table.iloc[::-1]), parsed)


def test_invalid_contest_errors_name_the_row(cli, write):
    assert "row 4" in cli("backtest", write(RACE_CSV.replace("PU", "fast"))).error
    assert "row 4" in cli("backtest", write(RACE_CSV.replace("Cy;PU", "Bo;3"))).error
    assert "not for contests" in cli("backtest", write(RACE_CSV), "-m", "glicko").error
    assert "contests" in cli("simulate", write(RACE_CSV)).error


def test_predict_and_tune(cli, tmp_path):
    table = cli("predict", "demo-contests", "--format", "csv").table
    assert table.groupby("event")[["p_win", "p_place"]].sum().to_numpy() == pytest.approx(
        np.tile([1, 2], (5, 1))
    )
    tuned = cli("tune", "demo-contests", "-m", "elo", "-o", tmp_path / "p.json", "--format", "csv").table
    assert tuned["log_loss"][1] < tuned["log_loss"][0]
    assert cli("backtest", "demo-contests", "-m", f"elo:preset={tmp_path / 'p.json'}").code == 0
