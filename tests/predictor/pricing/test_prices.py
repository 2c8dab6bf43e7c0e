import numpy as np
import pytest
import simulated_sources
from hypothesis import given
from hypothesis import strategies as st
from samples import simulated
from scipy.stats import poisson

import leagues
import predictor
from leagues import odds
from predictor.pricing.scores import compute_score_matrices

RATES = st.floats(0.05, 6)


def get_price(table, market, selection, line=None):
    rows = table[(table["market"] == market) & (table["selection"] == selection)]
    return (rows if line is None else rows[rows["line"] == line]).iloc[0]


def test_quarter_lines_settle_in_halves():
    assert predictor.profit("over", 2.25, 2.0, 1, 1) == -0.5
    assert predictor.profit("home", -0.75, 2.0, 1, 0) == 0.5
    assert predictor.profit("away", 3, 1.9, 20, 17) == 0


def test_handicap_of_minus_half_equals_a_win():
    table = predictor.markets_from_rates(1.6, 1.1, -0.1, handicaps=[-0.5])
    assert get_price(table, "asian_handicap", "home").fair_odds == pytest.approx(
        get_price(table, "result", "home").fair_odds
    )


def test_an_extreme_rho_leaves_no_negative_cell():
    pmf = predictor.scores_from_rates(3.0, 0.4, -0.5).final
    assert pmf.min() >= 0
    assert pmf.sum() == pytest.approx(1)


@pytest.mark.parametrize("rate", [0.01, 6, 22])
def test_the_grid_is_sized_to_the_rate(rate):
    assert poisson.sf(len(predictor.scores_from_rates(rate, 1).final) - 1, rate) < 1e-9


@given(RATES, RATES, st.floats(-0.3, 0.3), st.sampled_from(["soccer", "nhl", "nfl", "nba"]))
def test_fair_odds_have_no_expected_profit(home, away, rho, sport):
    if sport in ("nfl", "nba"):
        min_score = 10 if sport == "nfl" else 90
        home, away = min_score + 5 * home, min_score + 5 * away
    pmf = predictor.scores_from_rates(home, away, rho, sport).final
    home_score, away_score = np.indices(pmf.shape)
    wins = {
        "home": home_score > away_score,
        "draw": home_score == away_score,
        "away": home_score < away_score,
        "yes": home_score * away_score > 0,
        "no": home_score * away_score == 0,
    }
    for bet in (
        predictor.markets_from_rates(home, away, rho, sport)
        .query("1.0001 < fair_odds < 1e5 and market != 'regulation' and selection != 'other'")
        .itertuples()
    ):
        if bet.market in ("moneyline", "draw_no_bet") or not np.isnan(bet.line):
            profit = predictor.profit(
                bet.selection, np.nan_to_num(bet.line), bet.fair_odds, home_score, away_score
            )
        elif bet.market == "correct_score":
            profit = (
                bet.fair_odds
                * (home_score == int(bet.selection.split(":")[0]))
                * (away_score == int(bet.selection.split(":")[1]))
                - 1
            )
        else:
            profit = bet.fair_odds * sum(wins[x] for x in bet.selection.split(" or ")) - 1
        assert (pmf * profit).sum() == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("rates", [(1.7, 1.1, 0), (1.3, 1.3, -0.08)])
def test_prices_agree_with_penaltyblog(rates):
    """With unequal rates and a rho they differ: it exchanges the paper's factors for 1-0 and 0-1."""
    peer = pytest.importorskip("penaltyblog").models.create_dixon_coles_grid(*rates)
    table = predictor.markets_from_rates(*rates, handicaps=[-1.5], totals=[2.5])
    actual = [
        get_price(table, *x).p_win
        for x in (
            ("result", "home"),
            ("result", "draw"),
            ("both_to_score", "yes"),
            ("total", "over"),
            ("asian_handicap", "home"),
        )
    ]
    expected = [
        peer.home_win,
        peer.draw,
        peer.btts_yes,
        peer.total_goals("over", 2.5),
        peer.asian_handicap("home", -1.5),
    ]
    assert actual == pytest.approx(expected, abs=1e-6)


def test_dixon_coles_marginals_are_poisson():
    pmf = predictor.scores_from_rates(1.7, 1.1, -0.08).final
    goals = np.arange(len(pmf))
    np.testing.assert_allclose(
        [pmf.sum(axis=1), pmf.sum(axis=0)], poisson.pmf(goals, [[1.7], [1.1]]), atol=1e-12
    )


def test_the_nfl_has_its_key_numbers_and_rare_ties(nfl):
    pmf = predictor.scores_from_rates(23.5, 21.5, sport="nfl").final
    margins = (nfl["home_score"] - nfl["away_score"]).abs().dropna()
    for margin in (3, 7):
        assert np.trace(pmf, margin) + np.trace(pmf, -margin) == pytest.approx(
            (margins == margin).mean(), abs=0.02
        )
    assert 0.001 < np.trace(pmf) < 0.006


def test_the_nba_has_no_ties_and_keeps_its_expected_points():
    scores = predictor.scores_from_rates(116, 110, sport="nba")
    assert np.trace(scores.final) == 0
    assert scores.expected == pytest.approx((116, 110), abs=0.3)
    table = predictor.markets_from_rates(116, 110, sport="nba", handicaps=[-0.5, 0.5])
    assert set(table["market"]) == {"moneyline", "spread", "total"}
    for line in (-0.5, 0.5):
        assert get_price(table, "spread", "home", line).p_win == pytest.approx(
            get_price(table, "moneyline", "home").p_win
        )


@pytest.mark.parametrize("sport", ["soccer", "nfl", "nhl"])
@pytest.mark.parametrize("name", ["kalman", "ensemble"])
def test_score_matrix_sums_to_the_result_probabilities(sport, name):
    table = simulated(sport)
    row = predictor.make_model(name).fit(table).predict(table.tail(1)).iloc[0]
    pmf = compute_score_matrices(row, sport).final
    assert [np.tril(pmf, -1).sum(), np.trace(pmf)] == pytest.approx([row["p_home"], row["p_draw"]])


@given(st.floats(0.001, 0.999))
def test_conversions_round_trip(p):
    row = predictor.convert([p], "probability").iloc[0]
    for form, value in (("decimal", row.decimal), ("american", row.american), ("gap", row.rating_gap)):
        assert predictor.convert([value], form)["probability"][0] == pytest.approx(p)
    assert predictor.convert([row.fractional])["probability"][0] == pytest.approx(p, rel=0.006)


@pytest.mark.parametrize("method", odds.OVERROUND_METHODS)
@pytest.mark.parametrize("prices", [(2.2, 3.9, 4.2), (1.15, 5, 10, 25)])
def test_remove_margin_handles_unusual_books(method, prices, cli):
    run = cli("convert", *prices, "--remove-margin", "--method", method, "--format", "csv")
    if run.code:
        assert method in run.error
    else:
        assert run.table["probability"].between(0, 1, inclusive="neither").all()
        assert run.table["probability"].sum() == pytest.approx(1)


def test_convert(cli):
    assert cli("convert", -110, "+150", "--format", "csv").table["decimal"].tolist() == pytest.approx(
        [21 / 11, 2.5]
    )
    assert cli("convert", 200, "--from", "gap", "--format", "json").table["american"].round().tolist() == [
        -316
    ]
    shin = cli("convert", 2.6, 2.4, 4.3, "--remove-margin", "--method", "shin", "--format", "csv").table
    assert shin["probability"].tolist() == pytest.approx([0.37299406, 0.40477941, 0.22222653])
    assert "--from" in cli("convert", 150).error


@pytest.mark.parametrize(
    ("value", "form"),
    [("0.9", "decimal"), ("1.0", "decimal"), ("-110", "decimal"), ("nan", "decimal"), ("+50", "american")],
)
def test_invalid_odds_are_rejected(cli, value, form):
    assert f"cannot be {form}" in cli("convert", value, "--from", form).error


def test_odds_for_one_match(cli, write):
    nfl_file = write(simulated_sources.build_nfl_games(), "games.csv")
    table = cli(
        "odds",
        nfl_file,
        "--match",
        "Chiefs",
        "Texans",
        "--as-of",
        "2025-12-02",
        "--handicap",
        -3,
        "--format",
        "csv",
    ).table
    assert set(table["market"]) == {"moneyline", "spread", "total"}
    assert get_price(table, "spread", "home", -3).p_push > 0.06


def test_a_model_without_scores_prices_the_result_and_says_so(cli):
    run = cli("odds", "demo", "--match", "Amber Herons", "Jade Swifts", "-m", "elo", "--format", "csv")
    assert set(run.table["market"]) == {"result", "double_chance", "draw_no_bet"}
    assert "only the result" in run.err


def test_a_mistyped_team_gets_a_suggestion(cli):
    assert "Amber Herons" in cli("odds", "demo", "--match", "Ambr Herons", "Jade Swifts").error
    with pytest.raises(leagues.UserError):
        predictor.markets_from_rates(float("nan"), 1)
