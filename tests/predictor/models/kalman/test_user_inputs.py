"""A user's covariates, statistics and priors, on simulated leagues whose truth is known."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import backtests
import leagues
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]
POINTS_PER_INJURY = 3.0


def simulate_league(seed=0, seasons=6, sport="nfl"):
    """Return matches and priors. Strengths are redrawn each season, and show best in `ground_gained`."""
    rng = np.random.default_rng(seed)
    rows, priors = [], []
    for season in range(2000, 2000 + seasons):
        strength = rng.normal(0, 5, 20)
        priors += [(season, f"Team {team}", max(8 + strength[team] / 2.1, 0)) for team in range(20)]
        for week in range(16):
            for home, away in rng.permutation(20).reshape(-1, 2):
                injuries = rng.poisson(2, 2)
                difference = strength[home] - strength[away]
                margin = round(
                    2 + difference - POINTS_PER_INJURY * (injuries[0] - injuries[1]) + rng.normal(0, 12)
                )
                rows.append(
                    {
                        "date": pd.Timestamp(season, 9, 1) + pd.Timedelta(weeks=week),
                        "home": f"Team {home}",
                        "away": f"Team {away}",
                        "home_score": 20 + max(margin, 0),
                        "away_score": 20 + max(-margin, 0),
                        "home_injuries": injuries[0],
                        "away_injuries": injuries[1],
                        "home_ground_gained": 300 + 10 * difference + rng.normal(0, 40),
                        "away_ground_gained": 300 - 10 * difference + rng.normal(0, 40),
                        "home_noise": rng.normal(),
                        "away_noise": rng.normal(),
                    }
                )
    table = leagues.read(pd.DataFrame(rows), sport=sport, known_before=["injuries"])
    return table, pd.DataFrame(priors, columns=["season", "team", "wins"])


@pytest.fixture(scope="module")
def table():
    return simulate_league()[0]


@pytest.fixture(scope="module")
def priors():
    return simulate_league()[1]


def run_backtest(table, model, **options):
    return backtests.run(table, model, **options).forecasts[PROBABILITY_COLUMNS].to_numpy()


def compute_log_loss(table, model, **options):
    return backtests.run(table, model, **options).scores["log_loss"].iat[0]


def make_full_model(priors):
    return predictor.Kalman(covariates=["injuries"], evidence=["ground_gained"], priors=priors)


def test_a_covariate_is_given_its_true_effect(table):
    model = predictor.Kalman(covariates=["injuries"], stretch=0, late_gap=0).fit(table)
    fixtures = table.tail(1).iloc[[0, 0]].assign(home_injuries=[1, 3], away_injuries=2)
    parts = model.explain(fixtures)
    assert parts["injuries"].diff().iat[1] == pytest.approx(-2 * POINTS_PER_INJURY, rel=0.25)


@pytest.mark.parametrize("sport", ["nfl", "generic"])
@pytest.mark.parametrize("settings", [{"covariates": ["injuries"]}, {"evidence": ["ground_gained"]}])
def test_a_real_column_helps(sport, settings):
    table = simulate_league(sport=sport)[0]
    assert (
        compute_log_loss(table, predictor.Kalman(**settings))
        < compute_log_loss(table, predictor.Kalman()) - 0.005
    )


@pytest.mark.parametrize(("name", "setting"), [("injuries", "covariates"), ("ground_gained", "evidence")])
@pytest.mark.parametrize("factor", [1e-6, -1e7])
def test_a_column_may_have_any_scale_and_sign(table, name, setting, factor):
    scaled = table.assign(**{x: factor * (table[x] + 100) for x in (f"home_{name}", f"away_{name}")})
    model = predictor.Kalman(**{setting: [name]})
    np.testing.assert_allclose(run_backtest(scaled, model), run_backtest(table, model), atol=1e-6)


@pytest.mark.parametrize("setting", ["covariates", "evidence"])
def test_a_noise_column_barely_raises_the_log_loss(setting):
    costs = []
    for seed in range(5):
        table = simulate_league(seed)[0]
        table = leagues.declare(table, known_before=["noise"]) if setting == "covariates" else table
        costs.append(
            compute_log_loss(table, predictor.Kalman(**{setting: ["noise"]}))
            - compute_log_loss(table, predictor.Kalman())
        )
    assert np.mean(costs) < 0.0005


def test_a_column_given_twice_counts_once(table):
    twice = table.assign(home_again=table["home_injuries"], away_again=table["away_injuries"])
    twice = leagues.declare(twice, known_before=["again"])
    once = compute_log_loss(table, predictor.Kalman(covariates=["injuries"]))
    assert compute_log_loss(twice, predictor.Kalman(covariates=["injuries", "again"])) == pytest.approx(
        once, abs=0.002
    )


def test_an_outlier_in_one_cell_has_little_influence(table):
    corrupted = table.astype({"home_injuries": float})
    corrupted.loc[300, ["home_injuries", "home_ground_gained"]] = 1e9
    model = make_full_model(None)
    assert compute_log_loss(corrupted, model) == pytest.approx(compute_log_loss(table, model), abs=0.005)


def test_an_empty_statistic_changes_nothing(table):
    empty = table.assign(home_ground_gained=np.nan)
    model = predictor.Kalman(evidence=["ground_gained"])
    np.testing.assert_array_equal(run_backtest(empty, model), run_backtest(table, predictor.Kalman()))


def test_a_statistic_counts_from_the_inputs_stats_on(table):
    model = predictor.Kalman(evidence=["ground_gained"])
    np.testing.assert_array_equal(run_backtest(table, model, inputs="stats"), run_backtest(table, model))
    baseline = run_backtest(table, predictor.Kalman())
    np.testing.assert_array_equal(run_backtest(table, model, inputs="results"), baseline)


def test_a_covariate_counts_with_results_alone(table):
    model = predictor.Kalman(covariates=["injuries"])
    np.testing.assert_array_equal(run_backtest(table, model, inputs="results"), run_backtest(table, model))


@pytest.mark.parametrize(
    "name", ["noise", "ground_gained", "score", "home_score", "odds_home", "xg", "absent"]
)
def test_a_model_may_see_only_what_is_declared(table, name):
    for model in (
        predictor.Kalman(covariates=[name]),
        predictor.Classifier(LogisticRegression(), features=[name]),
    ):
        with pytest.raises(leagues.UserError, match=name):
            backtests.run(table, model)


def test_a_mistyped_statistic_is_rejected(table):
    with pytest.raises(leagues.UserError, match="ground_gained"):
        predictor.Kalman(evidence=["ground_gaind"]).fit(table)


def test_the_contract_holds(table, priors):
    small = table[table["season"] < 2003]
    assert backtests.check_contract(make_full_model(priors), small) is None


def test_the_contract_holds_for_a_classifier(table):
    model = predictor.Classifier(LogisticRegression(), features=["injuries"], refit_growth=1)
    assert backtests.check_contract(model, table[table["season"] < 2002]) is None


def test_a_classifier_gains_from_a_feature(table):
    baseline, informed = (predictor.Classifier(LogisticRegression(), features=x) for x in ([], ["injuries"]))
    assert compute_log_loss(table, informed) < compute_log_loss(table, baseline) - 0.01


def test_a_saved_model_resumes_and_accepts_minimal_fixtures(table, priors, tmp_path):
    make_full_model(priors).fit(table.iloc[:500]).save(tmp_path / "model")
    resumed = predictor.load(tmp_path / "model").update(table.iloc[500:800])
    upcoming = table.iloc[800:810]
    minimal = pd.DataFrame(
        upcoming[["date", "home", "away", "home_injuries", "away_injuries"]].to_dict("list")
    )
    expected = make_full_model(priors).fit(table.iloc[:800]).predict(upcoming)
    np.testing.assert_allclose(
        resumed.predict(minimal)[PROBABILITY_COLUMNS], expected[PROBABILITY_COLUMNS], atol=0.01
    )
    pd.testing.assert_frame_equal(resumed.predict(upcoming), expected, check_exact=True)


def test_listed_fixtures_bring_their_covariates(table):
    listed = pd.DataFrame({"home": "Team 1", "away": ["Team 2"], "Home Injuries": 0, "Away Injuries": 5})
    model = predictor.Kalman(covariates=["injuries"])
    healthy = predictor.predict(table, model, fixtures=listed, as_of="2005-12-20")
    unknown = predictor.predict(table, model, fixtures=listed[["home", "away"]], as_of="2005-12-20")
    assert healthy.table["p_home"].iat[0] > unknown.table["p_home"].iat[0] + 0.1
    assert any("injuries is missing for" in note for note in unknown.notes)


def test_a_past_as_of_day_hides_later_covariates(table):
    model = predictor.Kalman(covariates=["injuries"])
    changed = table.assign(home_injuries=table["home_injuries"].mask(table["date"] > "2005-10-04", 9))
    predictions = [
        predictor.predict(x, model, as_of="2005-10-04").table[PROBABILITY_COLUMNS] for x in (table, changed)
    ]
    assert len(predictions[0]) == 10
    pd.testing.assert_frame_equal(*predictions)


@pytest.mark.parametrize("scale", [None, 1, 400])
def test_priors_help_on_any_scale(table, priors, scale):
    if scale:
        priors = priors.assign(rating=1500 + scale * priors["wins"]).drop(columns="wins")
    assert (
        compute_log_loss(table, predictor.Kalman(priors=priors))
        < compute_log_loss(table, predictor.Kalman()) - 0.02
    )


def test_priors_are_known_only_from_their_season(table, priors):
    earlier = table[table["season"] < 2004]
    baseline = run_backtest(earlier, predictor.Kalman())
    later = predictor.Kalman(priors=priors[priors["season"] >= 2004])
    np.testing.assert_array_equal(run_backtest(earlier, later), baseline)


def test_priors_for_a_few_teams_compare_only_those(table):
    fitted = table[table["season"] < 2005]
    ratings = predictor.Kalman().fit(fitted).ratings()["team"]
    best = pd.DataFrame({"season": 2005, "team": ratings[:3], "wins": 11})
    fixture = pd.DataFrame({"date": ["2005-09-01"], "home": ratings[1], "away": ratings[19]})
    with_priors = predictor.Kalman(priors=best).fit(fitted).predict(fixture)["p_home"].iat[0]
    assert with_priors == pytest.approx(
        predictor.Kalman().fit(fitted).predict(fixture)["p_home"][0], abs=0.08
    )


def test_an_unmatched_team_in_the_priors_is_named(table, priors, caplog):
    predictor.Kalman(priors=priors.replace({"Team 3": "Taem 3"})).fit(table)
    assert "Taem 3" in caplog.text


def test_an_explanation_gives_each_covariate_its_part(table):
    model = predictor.Kalman(covariates=["injuries"]).fit(table)
    fixtures = table.tail(2).assign(date=table["date"].max() + pd.Timedelta(days=7))
    fixtures = fixtures.assign(home_injuries=[1.0, 3.0], away_injuries=[3.0, 1.0])
    parts = model.explain(fixtures)
    assert parts["injuries"].iat[0] - parts["injuries"].iat[1] == pytest.approx(
        4 * POINTS_PER_INJURY, rel=0.2
    )
    total = parts.loc[:, "league_strength":"injuries"].sum(axis=1)
    assert total.tolist() == pytest.approx(parts["expected_margin"].tolist())


def test_the_command_line_gives_a_model_all_three(table, priors, tmp_path, cli):
    table.to_csv(tmp_path / "games.csv", index=False)
    priors.to_csv(tmp_path / "priors.csv", index=False)
    options = [
        "--covariate",
        "injuries",
        "--evidence",
        "ground_gained",
        "--priors",
        str(tmp_path / "priors.csv"),
    ]
    arguments = ["backtest", str(tmp_path / "games.csv"), *options, "--inputs", "stats", "--format", "csv"]
    scores = pd.read_csv(io.StringIO(cli(*arguments).out)).set_index("model")
    assert scores["log_loss"]["kalman"] == pytest.approx(
        compute_log_loss(table, make_full_model(priors)), abs=1e-4
    )
    rejected = cli(*arguments, "--model", "elo")
    assert rejected.code == 2
    assert "--model kalman" in rejected.err
