"""The notes and errors of `predict`."""

from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
import simulated_sources
from samples import simulated

import leagues
import predictor
from leagues import sports
from leagues.distributions.key_numbers import load_key_number_weights
from leagues.errors import UserError
from leagues.sports import Draws, Scoring, Sport

HANDBALL = Sport(
    name="handball", draws=Draws.PRICED, scoring=Scoring.POINTS, usual_score=28, margin_deviation=5
)


def test_an_edge_without_a_bet_names_its_selection(demo):
    predictions = predictor.predict(demo, predictor.Elo(), trust=0)
    assert predictions.bets.empty
    on_result = predictions.offers[
        (predictions.offers["market"] == "result") & (predictions.offers["bookmaker"] == "average")
    ]
    best = on_result.loc[on_result.groupby("match")["edge"].idxmax()]
    assert predictions.summary["edge_on"].tolist() == best["selection"].tolist()
    assert predictions.summary["bet"].isna().all()
    top_offer = best.loc[best["edge"].idxmax()]
    named = (
        f"on {top_offer['selection']} at {top_offer['odds']:.2f} in {top_offer['home']} v {top_offer['away']}"
    )
    assert named in " ".join(predictions.notes)


@pytest.mark.parametrize(("days", "is_new_season"), [(200, True), (900, False)])
def test_a_hypothetical_match_after_a_long_break_is_in_the_next_season(days, is_new_season):
    matches = simulated("nfl")
    results = matches[leagues.is_played(matches)]
    last = results.iloc[-1]
    day = last["date"] + pd.Timedelta(days=days)
    predictions = predictor.predict(results, predictor.Elo(), as_of=day, match=(last["home"], last["away"]))
    assert predictions.table["season"].iat[0] == last["season"] + is_new_season


def test_a_new_sport_is_priced_before_its_scores_are_fitted(monkeypatch, demo):
    monkeypatch.setitem(sports.SPORTS, "handball", HANDBALL)
    table = demo[["date", "home", "away", "home_score", "away_score"]].copy()
    table[["home_score", "away_score"]] = 3 * table[["home_score", "away_score"]] + 24
    day = table["date"][table["home_score"].isna()].iat[0]
    predictions = predictor.predict(leagues.read(table, sport="handball"), as_of=day)
    expected = predictions.table["expected_home"] + predictions.table["expected_away"]
    assert predictions.table["model_total"].tolist() == pytest.approx(expected.tolist(), abs=1)
    assert any("have not been fitted" in note for note in predictions.notes)


@pytest.mark.parametrize("field", ["usual_score", "margin_deviation"])
def test_the_error_for_a_sport_without_a_scale_names_the_field(field):
    with pytest.raises(UserError, match=field):
        load_key_number_weights(replace(HANDBALL, **{field: 0}))


def test_an_empty_record_prints_a_note_or_a_csv_header(cli, tmp_path):
    ledger = tmp_path / "ledger.db"
    cli("predict", "demo", "--model", "elo", "--ledger", ledger)
    run = cli("score", ledger)
    assert (run.code, run.out) == (0, "")
    assert "There is no" in run.err
    assert cli("score", ledger, "--format", "csv").out.startswith("model,matches,log_loss")


@pytest.mark.parametrize(("days", "subject"), [(0, "Starters assumed"), (380, "days old")])
def test_publish_deduplicates_notes(mirror, tmp_path, days, subject):
    simulated_sources.serve_sources(mirror)
    matches = leagues.load("nfl")
    day = matches["date"][~leagues.is_played(matches)].iat[0] + pd.Timedelta(days=days)
    notes = " ".join(
        predictor.publish(matches, tmp_path / "site", as_of=day, runs=20, allow_stale=True).notes
    )
    assert notes.count(subject) == 1
    assert "--season" not in notes


def test_regulation_time_odds_are_rejected_where_that_score_is_not_forecast():
    matches = simulated("nfl")
    upcoming = matches[~leagues.is_played(matches)].head(1)
    call_predict = partial(predictor.predict, matches, predictor.Elo(), as_of=upcoming["date"].iat[0])
    pair = (upcoming["home"].iat[0], upcoming["away"].iat[0])
    listed = upcoming[["date", "home", "away"]].assign(odds_home=2.4, odds_draw=15, odds_away=1.8)
    for arguments in ({"match": pair, "prices": [2.4, 15, 1.8]}, {"fixtures": listed}):
        with pytest.raises(UserError, match="two prices of the moneyline"):
            call_predict(**arguments)
    assert len(call_predict(match=pair, prices=[2.2, None, 1.7]).offers) == 2


def test_the_stale_warning_is_a_separate_note_with_the_remedy_of_the_error(mirror):
    simulated_sources.serve_sources(mirror)
    matches = leagues.load("epl")
    day = matches["date"].max() + pd.Timedelta(days=60)
    notes = predictor.predict(matches, predictor.Elo(), as_of=day, allow_stale=True).notes
    (warning,) = (note for note in notes if "days old" in note)
    assert warning.startswith("The last result of epl")
    assert "`predictor accept-terms football-data`" in warning
