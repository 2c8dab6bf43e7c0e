"""The scores and tests, checked against libraries and on simulated forecasts with known probabilities."""

import gc

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import backtests
import predictor
from backtests.metrics import calibration
from backtests.metrics.uncertainty import BinarySample, adjust_p_values, estimate_bias, estimate_mean


@pytest.fixture(scope="module")
def result(demo):
    return backtests.run(
        demo,
        [predictor.Kalman(), predictor.Elo(), predictor.Elo(k=21), predictor.BaseRate()],
        start="2020-07-01",
    )


def simulate_forecasts(seed, count=1500, bias=0.0, draws=0.25):
    """Return simulated forecasts that are calibrated, except that underdogs win `bias` more often."""
    rng = np.random.default_rng(seed)
    share = rng.uniform(0.15, 0.85, count)
    home, away = (1 - draws) * share, (1 - draws) * (1 - share)
    uniform, true_probability = rng.random(count), home + np.where(home < away, bias, -bias)
    outcome = np.where(
        uniform < true_probability, "home", np.where(uniform < true_probability + draws, "draw", "away")
    )
    days = pd.date_range("2020-01-01", periods=count // 5).repeat(5)
    names = {"home": [f"H{n % 5}" for n in range(count)], "away": "A"}
    return pd.DataFrame(
        {"date": days, **names, "p_home": home, "p_draw": draws, "p_away": away, "outcome": outcome}
    )


def test_scores_agree_with_scikit_learn(result):
    p, row = result.probabilities("kalman"), result.scores.iloc[0]
    assert row["log_loss"] == pytest.approx(metrics.log_loss(result.outcome, p))
    assert row["brier"] == pytest.approx(metrics.brier_score_loss(result.outcome, p))
    assert row["accuracy"] == pytest.approx(metrics.accuracy_score(result.outcome, p.argmax(axis=1)))


def test_curves_agree_with_scikit_learn(result):
    sample = result.samples("kalman")["home"]
    observed, forecast = calibration_curve(sample.happened, sample.p, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(
        calibration.compute_binned_curve(sample)[["observed", "forecast"]].T, [observed, forecast]
    )
    recalibrated = metrics.brier_score_loss(
        sample.happened, IsotonicRegression().fit_transform(sample.p, 1.0 * sample.happened)
    )
    parts = calibration.decompose_brier_score(sample)
    assert parts["brier"] - parts["miscalibration"] == pytest.approx(recalibrated)
    assert parts["miscalibration"] - parts["discrimination"] + parts["uncertainty"] == pytest.approx(
        parts["brier"]
    )


def test_the_calibration_line_and_its_sandwich_errors(result):
    sample = result.samples("kalman")["away"]
    x = special.logit(sample.p)[:, None]
    reference = LogisticRegression(C=1e12, tol=1e-10).fit(x, sample.happened)
    line = np.append(reference.intercept_, reference.coef_)
    design = np.column_stack([np.ones(len(x)), x])
    p = special.expit(design @ line)
    bread = np.linalg.inv(design.T * (p * (1 - p)) @ design)
    weekly = pd.DataFrame(design * (sample.happened - p)[:, None]).groupby(sample.cluster).sum().to_numpy()
    weeks = len(weekly)
    covariance = bread @ weekly.T @ weekly @ bread * weeks / (weeks - 1) * (len(x) - 1) / (len(x) - 2)
    offset = line - [0, 1]
    hotelling = offset @ np.linalg.solve(covariance, offset) * (weeks - 2) / (2 * (weeks - 1))
    expected = [*line, *np.sqrt(covariance.diagonal()), stats.f.sf(hotelling, 2, weeks - 2)]
    row = result.calibration.query("model == 'kalman' and outcome == 'away'").iloc[0]
    actual = row[["intercept", "slope", "intercept_error", "slope_error", "p_value"]]
    np.testing.assert_allclose(actual.astype(float), expected, rtol=1e-4)


def test_equal_clusters_give_students_test_of_their_means():
    values = np.random.default_rng(0).normal(0.1, 1, (12, 5))
    reference = stats.ttest_1samp(values.mean(axis=1), 0)
    expected = (values.mean(), *reference.confidence_interval(), reference.pvalue)
    assert estimate_mean(values.ravel(), np.arange(60) // 5) == pytest.approx(expected)


def test_a_yield_is_profit_over_stakes():
    # The weeks' profits are 3, -1 and 2 on stakes of 2, 2 and 4. At a half, the residuals are 2, -2 and 0.
    estimate = estimate_mean(np.array([1.0, 2, -1, 2]), np.array([0, 0, 1, 3]), np.array([1.0, 1, 2, 4]))
    half_width = 4.302653 * np.sqrt(8 * 3 / 2) / 8
    assert estimate[:3] == pytest.approx((0.5, 0.5 - half_width, 0.5 + half_width))


def test_too_little_data_gives_no_interval():
    assert np.isnan(estimate_mean(np.array([]), np.array([], int))).all()
    np.testing.assert_equal(
        tuple(estimate_mean(np.array([1.0, 3]), np.array([0, 0]))), (2, np.nan, np.nan, np.nan)
    )
    assert estimate_mean(np.full(9, 1e-17), np.arange(9)).p_value == 1


def test_longshots_that_all_lose_are_not_called_overrated():
    estimate = estimate_bias(BinarySample(np.full(50, 0.02), np.zeros(50, bool), np.arange(50)))
    error = np.sqrt(0.02 * 0.98 / 50)
    expected = (-0.02, -0.02 - 1.959964 * error, -0.02 + 1.959964 * error, 2 * stats.norm.cdf(-0.02 / error))
    assert estimate == pytest.approx(expected)


def test_holm_correction_matches_hand_calculation():
    assert adjust_p_values([0.04, 0.001, 0.3, 0.03]) == pytest.approx([0.09, 0.004, 0.3, 0.09])
    np.testing.assert_allclose(adjust_p_values([np.nan, 0.01]), [np.nan, 0.02])
    assert adjust_p_values([]) == []


def test_wilsons_interval_agrees_with_scipy():
    row = calibration.compute_binned_curve(
        BinarySample(np.full(40, 0.35), np.arange(40) < 11, np.arange(40))
    ).iloc[0]
    assert (row["low"], row["high"]) == pytest.approx(stats.binomtest(11, 40).proportion_ci(method="wilson"))


def test_a_calibrated_model_is_flagged_about_one_time_in_twenty():
    results = [backtests.score(simulate_forecasts(seed, 1000)) for seed in range(200)]
    flagged = np.mean([x.calibration["flagged"].any() for x in results])
    covered = np.mean([estimate_bias(x.underdog_sample("forecast")).p_value > 0.05 for x in results])
    assert 0.01 <= flagged <= 0.09
    assert 0.91 <= covered <= 0.99


def test_a_injected_underdog_bias_is_found():
    rows = pd.concat(backtests.score(simulate_forecasts(seed, 5000, 0.03)).scores for seed in range(30))
    assert (rows["underdog_bias_low"] > 0).mean() >= 0.9
    assert rows["underdog_bias"].mean() == pytest.approx(0.03, abs=0.004)


def test_intervals_cover_when_the_matches_of_a_week_are_correlated():
    rng, week = np.random.default_rng(0), np.arange(600) // 15
    estimates = [estimate_mean(rng.normal(size=40)[week] + rng.normal(size=600), week) for _ in range(1000)]
    assert np.mean([x.low < 0 < x.high for x in estimates]) == pytest.approx(0.95, abs=0.02)


def test_perfect_forecasts_show_the_stated_error():
    rng = np.random.default_rng(0)
    p = rng.uniform(0.1, 0.9, 500)
    errors = np.array(
        [
            calibration.compute_calibration_error(BinarySample(p, rng.random(500) < p, np.arange(500)))
            for _ in range(300)
        ]
    )
    assert errors[:, 0].mean() == pytest.approx(errors[0, 1], rel=0.05)


def test_the_verdict_reports_significance(result, demo):
    assert result.ranking["model"].iloc[[0, -2, -1]].tolist() == ["kalman", "base-rate", "market"]
    assert "statistically significant" in result.verdict[0]
    assert "cannot be told apart" in backtests.run(demo, [predictor.Elo(), predictor.Elo()]).verdict[0]


@pytest.mark.parametrize("by", ["season", "league", "stage"])
def test_a_breakdown_adds_up(result, by):
    rows = result.breakdown(by).query("model == 'kalman'")
    assert np.average(rows["log_loss"], weights=rows["matches"]) == pytest.approx(
        result.scores["log_loss"][0]
    )


def test_exported_forecasts_score_the_same(cli, tmp_path):
    original = cli(
        "compare", "demo", "-m", "elo", "-m", "pi", "--forecasts", tmp_path / "f.csv", "--format", "csv"
    )
    pd.testing.assert_frame_equal(cli("score", tmp_path / "f.csv", "--format", "csv").table, original.table)


def test_fivethirtyeights_files(cli, data, nfl_file):
    nhl = cli("score", data / "nhl/forecasts/538_checking_our_work/nhl_games.csv", "--format", "csv").table
    assert round(nhl["log_loss"][0], 4) == 0.6548
    nfl = cli("score", data / "nfl/538_nfl_elo/nfl_elo_2012_2021.csv", nfl_file, "--format", "csv").table
    assert nfl["model"].tolist() == ["538 qbelo", "538 elo", "market"]
    soccer = cli("score", data / "soccer/fivethirtyeight/spi_matches_latest_2022-05.csv", "--format", "csv")
    assert "summed over home, draw and away" in soccer.err


def test_percentages_and_other_headers(cli, write):
    text = (
        "Date;Home;Away;Prob Home;Prob Draw;Prob"
        " Away;Result\n2024-01-06;A;B;50%;30%;20%;H\n2024-01-13;B;A;40%;25%;35%;A\n"
    )
    assert cli("score", write(text), "--format", "csv").table["log_loss"][0] == pytest.approx(
        -np.log(0.5 * 0.35) / 2
    )
    assert "row 3" in cli("score", write(text.replace("35%", "75%"))).error


def test_a_correction_leaves_the_garbage_collector_unchanged():
    frozen = gc.get_freeze_count()
    assert adjust_p_values([0.01, 0.04]) == pytest.approx([0.02, 0.04])
    assert gc.get_freeze_count() == frozen
