"""`odds --trust`, and neutral matches that are named in either order."""

import numpy as np
import pandas as pd
import pytest
from samples import simulated

import leagues
import predictor
from predictor.forecasting.price_sheet import build_price_sheet

EVEN = {"odds_over": 1.91, "odds_under": 1.91, "odds_handicap_home": 1.91, "odds_handicap_away": 1.91}
MARKET_LINES = {
    "nfl": {"total_line": 51.5, "handicap_line": -7.0, "odds_home": 1.31, "odds_away": 3.6},
    "nhl": {"total_line": 6.5, "handicap_line": -1.5, "odds_home": 1.35, "odds_away": 3.3},
    "soccer": {
        "total_line": 3.25,
        "handicap_line": -1.0,
        "odds_home": 1.55,
        "odds_draw": 4.5,
        "odds_away": 5.5,
    },
    "generic": {"total_line": 3.5, "handicap_line": -1.5, "odds_home": 1.1, "odds_away": 7.0},
}


def build_league(sport, **columns):
    """Return a simulated league whose only fixture has these `columns`, and the arguments that select it."""
    matches = simulated(sport)
    is_played = leagues.is_played(matches)
    fixture = matches[~is_played].head(1)
    fixture = fixture.drop(columns=fixture.filter(regex="odds|_line").columns).assign(**columns)
    row = fixture.iloc[0]
    question = {"match": (row["home"], row["away"]), "as_of": row["date"]}
    return pd.concat([matches[is_played], fixture], ignore_index=True), question


def price_match(matches, question, trust, model=None):
    predictions = predictor.predict(matches, model, trust=trust or 0, **question)
    return build_price_sheet(predictions, trust, totals=(), handicaps=())


def get_quoted_probabilities(table):
    return table["probability"][
        (table["quoted"] != "") & table["selection"].isin(["home", "over"])
    ].to_numpy()


@pytest.mark.parametrize("sport", MARKET_LINES)
def test_trust_moves_prices_from_the_market_to_the_model(sport):
    matches, question = build_league(sport, **MARKET_LINES[sport], **EVEN)
    sheets = {trust: price_match(matches, question, trust) for trust in (0, 0.5, 1, None)}
    market, halfway, model = (get_quoted_probabilities(sheets[trust].table) for trust in (0, 0.5, 1))
    assert market == pytest.approx([0.5, 0.5], abs=0.01)
    assert (abs(model - 0.5) > 0.03).all()
    # At an even market, half the weight halves the log-odds.
    assert halfway == pytest.approx(np.sqrt(model) / (np.sqrt(model) + np.sqrt(1 - model)), abs=0.01)
    pd.testing.assert_frame_equal(sheets[1].table, sheets[None].table)
    assert "at weight 0.5, and the market" in sheets[0.5].notes[1]
    assert sheets[None].notes[1].startswith("Priced from kalman alone")


@pytest.mark.parametrize("model_name", ["kalman", "elo"])
def test_zero_trust_prices_the_result_as_the_market_does(model_name):
    matches, question = build_league("soccer", odds_home=2.0, odds_draw=4.0, odds_away=4.0)
    sheet = price_match(matches, question, 0, predictor.make_model(model_name))
    assert sheet.table["probability"][:3].tolist() == pytest.approx([0.5, 0.25, 0.25])
    assert "no total" in sheet.notes[1]


def test_zero_trust_uses_typed_prices_and_lines_without_prices():
    matches, question = build_league("nfl", total_line=51.5, handicap_line=-7.0)
    table = price_match(matches, question | {"prices": (4 / 3, 4.0)}, 0).table
    assert table["probability"].iat[0] == pytest.approx(0.75)
    assert get_quoted_probabilities(table) == pytest.approx([0.5, 0.5], abs=0.001)


def test_trust_without_a_market_is_reported():
    matches, question = build_league("nfl")
    sheet = price_match(matches, question, 0)
    assert "no market prices" in sheet.notes[1]
    pd.testing.assert_frame_equal(sheet.table, price_match(matches, question, None).table)


def test_real_nfl_lines_are_even_at_zero_trust(cli, nfl_file):
    run = cli(
        "odds", nfl_file, "--as-of", "2025-12-02", "--match", "KC", "HOU", "--trust", 0, "--format", "csv"
    )
    assert run.table.dropna(subset="quoted")["probability"].tolist() == pytest.approx([0.5] * 4, abs=0.03)


def test_reversed_neutral_match_keeps_everything_with_its_team():
    matches, question = build_league("nfl", neutral=True, **MARKET_LINES["nfl"], **EVEN)
    first, second = question["match"]
    question |= {"as_of": question["as_of"] - pd.Timedelta(days=1), "adjust": {first: 2}, "trust": 1}
    listed = predictor.predict(matches, prices=(1.4, 3.2), **question).table.iloc[0]
    question["match"] = (second, first)
    swapped = predictor.predict(matches, prices=(3.2, 1.4), **question).table.iloc[0]
    assert swapped[["date", "home", "neutral"]].tolist() == [listed["date"], second, True]
    assert (swapped["adjustment"], swapped["odds_home"]) == (-2, 3.2)
    assert pd.isna(swapped["handicap_line"])  # The user's odds after the adjustment supersede the sources'.
    assert predictor.predict(matches, **question).table["handicap_line"].item() == 7
    for name in ("p", "expected", "market"):
        assert swapped[f"{name}_home"] == pytest.approx(listed[f"{name}_away"])
    assert swapped["edge"] == pytest.approx(listed["edge"])
    assert predictor.explain(matches, **question).table["home_advantage"].iat[0] == 0


def test_reversed_hosted_match_is_a_different_match():
    matches, question = build_league("nfl")
    predictions = predictor.predict(matches, **question | {"match": question["match"][::-1]})
    assert any("No such fixture" in note for note in predictions.notes)


@pytest.mark.parametrize("is_dated", [True, False])
def test_fixture_list_may_reverse_a_neutral_match(is_dated):
    matches, question = build_league("nfl", neutral=True)
    first, second = question["match"]
    fixture = {"home": second, "away": first, "odds_home": 3.2, "odds_away": 1.4}
    fixture |= {"date": question["as_of"]} if is_dated else {}
    row = predictor.predict(matches, as_of=question["as_of"], fixtures=pd.DataFrame([fixture])).table.iloc[0]
    assert row[["home", "neutral", "odds_home"]].tolist() == [first, True, 1.4]


@pytest.mark.parametrize(
    ("as_of", "teams", "date"),
    [("2025-02-03", ("KC", "PHI"), "2025-02-09"), ("2025-11-11", ("WAS", "MIA"), "2025-11-16")],
)
def test_real_neutral_games_are_found_in_either_order(nfl, as_of, teams, date):
    for match in (teams, teams[::-1]):
        row = predictor.predict(nfl, as_of=as_of, match=match, stakes=False).table.iloc[0]
        assert row[["date", "home", "neutral"]].tolist() == [pd.Timestamp(date), match[0], True]
