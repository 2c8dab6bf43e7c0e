"""Lines in a sport whose scale is learned from its file."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, poisson, skellam

import leagues
import predictor


def get_value(table, market, selection, column="p_win"):
    return table.set_index(["market", "selection"]).loc[(market, selection), column]


def build_forecast(home, away, margin_std, total_std, p_home, p_draw=0.0, **extra_columns):
    return {
        "expected_home": home,
        "expected_away": away,
        "margin_deviation": margin_std,
        "total_deviation": total_std,
        "p_home": p_home,
        "p_draw": p_draw,
        "p_away": 1 - p_home - p_draw,
        **extra_columns,
    }


def test_goals_are_priced_as_poisson_counts():
    margin = skellam(1.6, 1.1)
    row = build_forecast(1.6, 1.1, margin.std(), margin.std(), margin.sf(0), margin.pmf(0))
    table = predictor.markets(row, "generic", totals=[2.5], handicaps=[-1.5])
    assert get_value(table, "total", "over") == pytest.approx(poisson.sf(2, 2.7), abs=1e-4)
    assert get_value(table, "spread", "home") == pytest.approx(margin.sf(1), abs=0.01)
    assert get_value(table, "result", "draw") == pytest.approx(margin.pmf(0))


@pytest.mark.parametrize("scale", [1, 3, 100_000])
def test_high_scores_are_priced_as_normal(scale):
    row = build_forecast(*(scale * np.array([110, 104, 13, 18])), norm.cdf(6 / 13))
    handicap, total = -15 * scale - 0.5, 226 * scale + 0.5
    table = predictor.markets(row, "generic", totals=[total], handicaps=[handicap])
    assert set(table["market"]) == {"moneyline", "spread", "total"}
    assert get_value(table, "spread", "home") == pytest.approx(norm.sf(-handicap / scale, 6, 13), abs=0.015)
    assert get_value(table, "total", "over") == pytest.approx(norm.sf(total / scale, 214, 18), abs=0.01)


def test_continuous_scores_do_not_push():
    row = build_forecast(8.4, 8.2, 0.3, 0.4, norm.cdf(2 / 3), score_step=0.0)
    table = predictor.markets(row, "generic", totals=[17], handicaps=[-0.5])
    assert get_value(table, "total", "over") == pytest.approx(norm.sf(1), abs=0.005)
    assert get_value(table, "spread", "home") == pytest.approx(norm.sf(1), abs=0.005)
    assert table["p_push"].max() < 0.001


def test_no_line_is_priced_before_the_scale_is_known():
    row = build_forecast(110, 104, np.nan, np.nan, 0.6)
    assert set(predictor.markets(row, "generic")["market"]) == {"moneyline"}
    with pytest.raises(leagues.UserError, match="no lines"):
        predictor.markets(row, "generic", totals=[210.5])


def simulate_games(count, *, draws):
    generator = np.random.default_rng(0)
    home = generator.integers(0, 8, count)
    away = (home + generator.integers(1, 8, count)) % 8
    scores = generator.normal([82, 79], 10, (count, 2)).round()
    scores[scores[:, 0] == scores[:, 1], 0] += 1
    scores[:draws] = 80
    games = {
        "date": pd.date_range(end="2020-06-01", periods=count),
        "home": [f"Club {letter}" for letter in np.array(list("ABCDEFGH"))[home]],
        "away": [f"Club {letter}" for letter in np.array(list("ABCDEFGH"))[away]],
        "home_score": scores[:, 0],
        "away_score": scores[:, 1],
    }
    return leagues.read(pd.DataFrame(games), sport="generic")


@pytest.mark.parametrize(
    ("count", "draws", "is_draw_priced"), [(300, 0, False), (300, 9, True), (20, 0, True)]
)
def test_draw_is_priced_unless_a_long_history_has_none(count, draws, is_draw_priced):
    games = simulate_games(count, draws=draws)
    predictions = predictor.predict(games, predictor.Elo(), as_of="2020-06-02", match=("Club A", "Club B"))
    table = predictor.markets(predictions.table.iloc[0], predictions.sport)
    assert ("fair_draw" in predictions.summary) == is_draw_priced
    assert ("draw" in set(table["selection"])) == is_draw_priced
    if not is_draw_priced:
        assert predictions.table["fair_home"].iat[0] == pytest.approx(
            get_value(table, "moneyline", "home", "fair_odds")
        )


def test_a_file_of_basketball_scores_gets_its_lines(cli, write):
    games = simulate_games(600, draws=0)[["date", "home", "away", "home_score", "away_score"]]
    arguments = ("--match", "Club A", "Club B", "--as-of", "2020-06-02", "--format", "csv")
    table = cli(
        "odds", write(games.to_csv(index=False)), *arguments, "--total", 175.5, "--handicap", -17.5
    ).table
    assert set(table["market"]) == {"moneyline", "spread", "total"}
    # Both lines lie one true standard deviation above the true mean.
    assert get_value(table, "total", "over") == pytest.approx(norm.sf(1), abs=0.07)
    assert get_value(table, "spread", "home") == pytest.approx(norm.sf(1), abs=0.07)


@pytest.mark.parametrize("scale", [0.02, 5, 100_000])
def test_default_lines_follow_the_scale(scale):
    row = build_forecast(*(scale * np.array([110, 104, 13, 18])), norm.cdf(6 / 13), score_step=0.001)
    table = predictor.markets(row, "generic")
    for market, selection in (("spread", "home"), ("total", "over")):
        probabilities = table.loc[
            (table["market"] == market) & (table["selection"] == selection), "probability"
        ]
        assert probabilities.between(1e-4, 1 - 1e-4).all()
        assert probabilities.max() - probabilities.min() > 0.1
