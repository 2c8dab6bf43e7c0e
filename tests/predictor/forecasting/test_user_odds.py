"""A user's odds: when the sources' consensus can value them, and when their edge is implausible."""

import re
from io import StringIO

import numpy as np
import pandas as pd
import priced
import pytest

import leagues
import predictor
from leagues.diagnostics import strip_remedy

DAY = "2024-03-01"
CONSENSUS_ODDS = {"soccer": (2.0, 3.6, 3.7), "nfl": (1.55, np.nan, 2.55), "nhl": (1.9, np.nan, 1.95)}


def build_matches(sport="soccer", **fixture):
    """Return two teams with a history, and their fixture of the next day with its consensus."""
    history = {"date": pd.date_range(end="2024-02-24", periods=8, freq="7D"), "home": "Ash", "away": "Elm"}
    history |= {
        "home_score": [2, 1] * 4,
        "away_score": [1, 3] * 4,
        "home_starter": "Ann Usual",
        "away_starter": "Cy Other",
    }
    prices = dict(zip(["odds_home", "odds_draw", "odds_away"], CONSENSUS_ODDS[sport], strict=True))
    upcoming = {"date": pd.Timestamp("2024-03-02"), "home": "Ash", "away": "Elm", **prices, **fixture}
    return leagues.read(pd.concat([pd.DataFrame(history), pd.DataFrame([upcoming])]), sport=sport)


def predict_with_odds(matches, prices, as_of=DAY, **options):
    return predictor.predict(matches, as_of=as_of, match=("Ash", "Elm"), prices=prices, **options)


def predict_with_list(matches, **columns):
    return predictor.predict(
        matches, as_of=DAY, fixtures=pd.DataFrame([{"home": "Ash", "away": "Elm", **columns}])
    )


@pytest.mark.parametrize(
    ("sport", "prices"),
    [
        ("soccer", (2.35, 3.6, 3.7)),
        ("soccer", (2.25, None, None)),
        ("nfl", (1.83, 2.55)),
        ("nhl", (1.9, 2.25)),
    ],
)
def test_one_price_above_the_consensus_is_bet(sport, prices):
    (edge,) = predict_with_odds(build_matches(sport), prices).bets["edge"]
    assert 0.07 < edge < 0.16


@pytest.mark.parametrize(
    ("sport", "prices"),
    [
        ("soccer", (3.7, 3.6, 2.0)),
        ("soccer", (3.6, 2.0, 3.7)),
        ("soccer", (2.7, None, None)),
        ("soccer", (20, 3.6, 3.7)),
        ("nfl", (2.55, 1.55)),
        ("nfl", (1.75, 2.15)),
    ],
)
def test_an_input_error_or_a_moved_line_gets_no_bet_and_shows_no_edge(sport, prices):
    predictions = predict_with_odds(build_matches(sport), prices)
    assert (
        predictions.bets.empty
        and predictions.table["edge"].isna().all()
        and predictions.offers["edge"].isna().all()
    )
    assert any(note.startswith("No bet on Ash v Elm") and "input error" in note for note in predictions.notes)


@pytest.mark.parametrize("override", [{"starters": {"Ash": "Bo Spare!"}}, {"adjust": {"Ash": -3}}])
def test_an_override_makes_the_users_odds_the_market(override):
    predictions = predict_with_odds(build_matches("nfl"), (1.65, 2.33), **override)
    assert predictions.bets.empty and any(
        "your own prices are the market" in note for note in predictions.notes
    )
    assert len(predict_with_odds(build_matches("nfl"), (1.65, 2.33), starters={"Ash": "Ann Usual"}).bets) == 1


def test_a_stale_consensus_values_no_odds():
    matches = build_matches()
    unreported = matches.iloc[[-1]].assign(date=pd.Timestamp("2024-02-27"), home="Elm", away="Ash")
    outdated = pd.concat([matches, unreported]).sort_values("date", ignore_index=True)
    for old in (outdated, build_matches(priced_at="2024-02-26 09:00:00Z")):
        predictions = predict_with_odds(old, (2.3, 3.6, 3.7))
        assert predictions.bets.empty and any("are old" in note for note in predictions.notes)
    assert (
        len(predict_with_odds(outdated.assign(priced_at="2024-03-01 07:00:00Z"), (2.3, 3.6, 3.7)).bets) == 1
    )


@pytest.mark.parametrize(
    "other", [{"competition": "FA Cup"}, {"league": "County Cup"}, {"neutral": True}, {"date": "2024-03-05"}]
)
def test_another_match_does_not_use_the_consensus(other):
    prices = {"odds_home": 2.2, "odds_draw": 3.45, "odds_away": 3.4}
    assert len(predict_with_list(build_matches(), **prices).bets) == 1
    assert predict_with_list(build_matches(), **prices, **other).bets.empty


def test_three_slots_mean_regulation_time():
    matches = build_matches("nhl")
    for predictions in (
        predict_with_odds(matches, (2.25, None, 2.3)),
        predict_with_odds(matches, (2.25, None, None)),
        predict_with_list(matches, odds_home=2.25, odds_draw=np.nan, odds_away=np.nan),
        predict_with_list(matches, odds_home=2.25, odds_draw=np.nan, odds_away=2.3),
    ):
        assert predictions.offers["three_way"].all() and len(predictions.offers) and predictions.bets.empty
    assert (
        not predict_with_list(matches, odds_home=1.9, odds_draw=np.nan, odds_away=1.95)
        .offers["three_way"]
        .any()
    )


def test_a_users_total_is_bet_without_asking_for_the_market():
    matches = build_matches(total_line=2.5, odds_over=1.9, odds_under=1.9)
    predictions = predict_with_list(matches, total_line=2.5, odds_over=2.15)
    assert predictions.bets[["selection", "bookmaker", "p_market"]].to_numpy().tolist() == [
        ["over", "yours", pytest.approx(0.5)]
    ]
    assert predictions.table["bet"].tolist() == ["over 2.5"]


def test_a_better_line_has_an_edge_only_beyond_the_interpolation_error():
    matches = build_matches("nfl", handicap_line=-3.5, odds_handicap_home=1.91, odds_handicap_away=1.91)
    assert predict_with_odds(matches, (1.91, 1.91), markets=["handicap"], line=-3.5).bets.empty
    (probability,) = predict_with_odds(matches, (2.0, None), markets=["handicap"], line=-3).bets["p_market"]
    assert 0.53 < probability < 0.56  # About one game in twelve ends on the three.
    marginal = predict_with_odds(matches, (1.025 / probability, None), markets=["handicap"], line=-3)
    assert marginal.bets.empty and marginal.offers["objection"].tolist() == ["other line"]


def test_a_match_that_was_advised_gets_no_more():
    first = predict_with_odds(build_matches(), (2.3, 3.6, 3.7))
    again = predict_with_odds(build_matches(), (2.0, 3.6, 4.3), running=first.bets)
    assert again.bets.empty and any("already advised" in note for note in again.notes)
    elsewhere = first.bets.assign(home="Oak", stake=0.245)
    assert predict_with_odds(build_matches(), (2.3, 3.6, 3.7), running=elsewhere).bets[
        "stake"
    ].sum() == pytest.approx(0.005)


@pytest.fixture
def league_file(tmp_path):
    priced.league().to_csv(tmp_path / "league.csv", index=False)
    return str(tmp_path / "league.csv")


def test_offers_are_listed_by_edge_and_end_with_the_total(cli, league_file):
    options = ["--price", "best", "--market", "total", "--trust", "1", "--show", "offers", "--format", "csv"]
    run = cli("predict", league_file, "--as-of", "2023-04-14", *options)
    offers = pd.read_csv(StringIO(run.out))
    columns = "date league home away market selection line bookmaker odds p_model p_market p_blend edge stake"
    assert list(offers) == columns.split() and len(offers) == 5 * 7 * 2
    assert offers["edge"].is_monotonic_decreasing
    assert set(offers[offers["stake"] > 0][["market", "bookmaker"]].stack()) == {"total", "best"}
    assert run.err.splitlines()[-1].startswith(f"Total staked: {offers['stake'].sum():.2%}")


def test_odds_marks_the_markets_lines(cli, league_file):
    home, away = priced.league()[["home", "away"]].iloc[-1]
    run = cli("odds", league_file, "--as-of", "2023-04-14", "--match", home, away, "--format", "csv")
    marked = pd.read_csv(StringIO(run.out)).dropna(subset="quoted")
    assert marked["line"].tolist() == [-0.5, 0.5, 2.5, 2.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--prices", "175,145"], "+175,-145"),
        (["--prices", "1.9,1.9", "--market", "total"], "--line"),
        (["--prices", "1.9,1.9", "--market", "total", "--line", "2.3"], "multiple of 0.25"),
        (["--market", "spread"], "handicap"),
        (["--price", "bset"], "best"),
    ],
)
def test_invalid_options_get_a_one_line_error(cli, league_file, options, message):
    home, away = priced.league()[["home", "away"]].iloc[-1]
    run = cli("predict", league_file, "--as-of", "2023-04-14", "--match", home, away, *options)
    assert run.code == 2 and message in run.err and "--from" not in run.err


def test_a_users_line_gets_its_fair_odds():
    quoted = build_matches(handicap_line=-0.5, odds_handicap_home=1.9, odds_handicap_away=1.9)
    predictions = predict_with_odds(quoted, (2.1, None), markets=["handicap"], line=-0.5)
    by_model = 1 / predictions.table["p_home"].iat[0]
    expected = f"the fair decimal price is 2.00 by the blend, and {by_model:.2f} by kalman alone."
    assert f"For home -0.5 at 2.10, {expected}" in predictions.notes
    assert not any("sources have no prices" in note for note in predictions.notes)


def test_odds_without_a_consensus_get_a_note():
    unquoted = build_matches(odds_home=np.nan, odds_draw=np.nan, odds_away=np.nan)
    predictions = predict_with_odds(unquoted, (2.6, None), markets=["handicap"], line=-1.25)
    assert predictions.bets.empty
    assert any("sources have no prices for Ash v Elm" in note for note in predictions.notes)


def test_a_hypothetical_match_mentions_the_listed_reverse_fixture():
    predictions = predictor.predict(build_matches(), predictor.Elo(), as_of=DAY, match=("Elm", "Ash"))
    assert predictions.table["home"].tolist() == ["Elm"]
    assert any(note.startswith("Ash v Elm is listed on 2024-03-02") for note in predictions.notes)


def test_the_note_on_ineligible_edges_has_a_separable_remedy(league_file):
    notes = predictor.predict(
        leagues.read(league_file), predictor.Kalman(), as_of="2023-04-14", trust=1
    ).notes
    (note,) = (note for note in notes if note.startswith("Other prices"))
    assert "`markets`" in note
    assert re.fullmatch(r"Other prices with an edge over [\d.]+%: \d+\.", strip_remedy(note))
