"""`predict_one` and `learn_one` give the same results as the batch calls, in any mix with them."""

import copy
import datetime as dt
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import backtests
import leagues
import predictor
from backtests.walk_forward.ordering import sort_for_learning
from leagues.errors import UserError

ONLINE = ["base-rate", "elo", "glicko", "glicko2", "trueskill", "ttt", "beta-elo", "pi", "harkness", "kalman"]
VARIANTS = [
    predictor.Elo(starting_ratings={"Player 17": 1900}, season_ratings={2021: {"Player 22": 1200}}),
    predictor.Elo(playoff_weight=2, reset_days=100, hidden_pool=50),
]
IDENTITY_COLUMNS = ["date", "league", "season", "home", "away", "model"]


def simulate_ladder(count=150, sport=None, start="2020-01-01"):
    """Return two matches every eight days, among a growing number of players, in the canonical order."""
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(3 + i // 5, 2, replace=False) for i in range(count)])
    table = pd.DataFrame(
        {
            "date": pd.Timestamp(start) + pd.to_timedelta(np.arange(count) // 2 * 8, "D"),
            "home": [f"Player {number}" for number in pairs[:, 0]],
            "away": [f"Player {number}" for number in pairs[:, 1]],
            "home_score": rng.poisson(2, count),
            "away_score": rng.poisson(1.5, count),
            "neutral": rng.random(count) < 0.2,
            "playoff": rng.random(count) < 0.2,
        }
    )
    table = leagues.read(table, sport=sport).drop(columns=["home_rest", "away_rest"], errors="ignore")
    return sort_for_learning(table).table


def predict_and_learn(model, match, **columns):
    """Forecast a match, then learn its result, and return the forecast."""
    context = {"date": match.date, "neutral": match.neutral, "playoff": match.playoff, **columns}
    forecast = model.predict_one(match.home, match.away, **context)
    model.learn_one(match.home, match.away, match.home_score, match.away_score, **context)
    return forecast


def assert_forecasts_equal(forecasts, expected):
    pd.testing.assert_frame_equal(
        pd.DataFrame(forecasts), expected.reset_index(drop=True), rtol=1e-9, check_like=True
    )


def walk_forward_by_match(model, table):
    return model.fresh().walk_forward(table, np.arange(len(table) + 1))


@pytest.mark.parametrize("model", [*map(predictor.make_model, ONLINE), *VARIANTS], ids=repr)
@pytest.mark.parametrize("sport", ["generic", "nhl"])
def test_a_fresh_model_fed_one_match_at_a_time_equals_the_walk(model, sport):
    table = simulate_ladder(sport=sport)
    if sport == "nhl":
        table["season"] = table["date"].dt.year - (table["date"].dt.month < leagues.sports.NHL.first_month)
    model = model.fresh()
    forecasts = [predict_and_learn(model, match, sport=sport) for match in table.itertuples()]
    expected = walk_forward_by_match(model, table)
    assert_forecasts_equal(
        pd.DataFrame(forecasts)[10:].reset_index(drop=True)[expected.columns], expected[10:]
    )
    pd.testing.assert_frame_equal(model.ratings(), model.fresh().fit(table).ratings(), rtol=1e-9)


@pytest.mark.parametrize("name", [*ONLINE, "dixon-coles", "ensemble"])
def test_single_and_batch_calls_mix_with_saving_and_copying(name, tmp_path):
    table = simulate_ladder(70, "soccer", start="2020-08-01")
    table["season"] = table["date"].dt.year - (table["date"].dt.month < 7)
    model = predictor.make_model(name).fit(table[:40])
    for row in range(40, 70, 6):
        for match in table[row : row + 4].itertuples():
            predict_and_learn(model, match)
        model.predict_one("Unknown", "Another", date=table["date"][row + 4])
        model.save(tmp_path / "model")
        copies = [predictor.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
        for duplicate in copies:
            predict_and_learn(duplicate, next(table[row + 4 :].itertuples()))
        model = [model, *copies][row % 4]
        model.update(table[row + 4 + (model in copies) : row + 6])
    single_fit = model.fresh().fit(table)
    pd.testing.assert_frame_equal(model.ratings(), single_fit.ratings(), rtol=1e-7)
    fixture = pd.DataFrame({"date": ["2021-06-01"], "home": ["Player 1"], "away": ["Unknown"]})
    forecast = model.predict_one("player  1", "Unknown", date="2021-06-01")
    assert_forecasts_equal([forecast], single_fit.predict(fixture).drop(columns=IDENTITY_COLUMNS))


def test_the_standard_elo_update_with_ids_for_names_and_today_for_a_date():
    model = predictor.Elo(k=32).learn_one(1, 2, 1, 0, neutral=True).learn_one(3, 4, 0, 1, neutral=True)
    ratings = model.ratings().set_index("team")
    assert ratings["rating"].to_dict() == {"1": 1516, "4": 1516, "2": 1484, "3": 1484}
    assert ratings["pool"].nunique() == 2
    assert (ratings["last_played"].dt.date >= dt.date.today() - dt.timedelta(1)).all()
    forecast = model.predict_one(1, "3", neutral=True)
    assert forecast["p_home"] + forecast["p_draw"] / 2 == pytest.approx(1 / (1 + 10 ** (-32 / 400)))


def test_many_newcomers_bind_the_loop_only_a_few_times(monkeypatch):
    sizes = []
    bind = predictor.Elo._bind_kernel
    monkeypatch.setattr(
        predictor.Elo, "_bind_kernel", lambda *arguments: sizes.append(arguments[-1]) or bind(*arguments)
    )
    model = predictor.Elo()
    for number in range(2_000):
        model.learn_one(f"a{number}", f"b{number}", 1, 0, date="2024-01-01")
    assert len(sizes) < 15
    assert len(model.ratings()) == 4_000


def test_further_columns_count_as_in_a_table():
    table = sort_for_learning(leagues.load("demo")[:60]).table
    table = table.filter([*IDENTITY_COLUMNS, "sport", "home_score", "away_score", "odds_home"])
    table = table.assign(odds_home=2.0, odds_draw=3.4, odds_away=3.8)
    model = predictor.Kalman().fit(table[:57])
    for match in table[57:].to_dict("records"):
        model.learn_one(**match)
    pd.testing.assert_frame_equal(model.ratings(), predictor.Kalman().fit(table).ratings(), rtol=1e-9)


def test_a_summer_league_keeps_its_calendar_and_a_fixture_joins_its_home_teams_league():
    table = simulate_ladder(sport="soccer", start="2020-03-01").assign(league="summer")
    table["season"] = table["date"].dt.year.astype(np.int64)
    model = predictor.Elo().fit(table[:20])
    assert_forecasts_equal(
        [predict_and_learn(model, match) for match in table[20:].itertuples()],
        walk_forward_by_match(model, table)[20:],
    )


def test_threads_may_share_a_model():
    model = predictor.Glicko2().fit(simulate_ladder())
    pairs = [(f"Player {number % 20}", f"Newcomer {number}") for number in range(3_000)]
    sequential = [model.predict_one(*pair) for pair in pairs]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda pair: model.predict_one(*pair), pairs)) == sequential


def test_a_subclass_keeps_its_own_predict():
    class Even(predictor.Elo):
        def predict(self, fixtures):
            return super().predict(fixtures).assign(p_home=0.5, p_draw=0.0, p_away=0.5)

    assert not backtests.walk_forward.protocols.has_fast_path(Even())
    assert Even().fit(simulate_ladder()).predict_one("Player 1", "Player 2")["p_home"] == 0.5


def test_disconnected_components_raise_a_warning(caplog):
    model = predictor.Elo()
    for _ in range(10):
        model.learn_one("A", "B", 1, 0).learn_one("C", "D", 1, 0)
    model.predict_one("A", "B")
    assert "never met" not in caplog.text
    model.predict_one("A", "C")
    assert "never met" in caplog.text


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize(
    ("invalid", "message"),
    [
        ({"away": "NEWCOMER"}, "cannot play itself"),
        ({"home": "Player 1", "away": "Player 1"}, "cannot play itself"),
        ({"home": None}, "name must be text"),
        ({"home": " "}, "name must be text"),
        ({"home": ["A"]}, "name must be text"),
        ({"home_score": -1}, "score must be a number"),
        ({"home_score": None}, "score must be a number"),
        ({"away_score": float("nan")}, "score must be a number"),
        ({"away_score": "2"}, "score must be a number"),
        ({"away_score": 1.5}, "whole"),
        ({"date": "31/01/2030"}, "date must be"),
        ({"date": pd.NaT}, "date must be"),
        ({"date": 20300131}, "date must be"),
        ({"season": "2029/30"}, "season must be"),
        ({"neutral": "no"}, "True or False"),
        ({"league": 1}, "league must be text"),
        ({"nuetral": True}, "Did you mean 'neutral'"),
    ],
)
def test_bad_input_is_rejected_and_leaves_the_state_unchanged(invalid, message, is_fitted):
    model = predictor.Elo().fit(simulate_ladder(20, "soccer")) if is_fitted else predictor.Elo()
    before = model.ratings()
    match = {"home": "Newcomer", "away": "Player 1", "home_score": 1, "away_score": 0, "sport": "soccer"}
    with pytest.raises(UserError, match=message):
        model.learn_one(**match | invalid)
    pd.testing.assert_frame_equal(model.ratings(), before)


def test_the_past_and_another_sport_are_rejected():
    model = predictor.Elo().learn_one("A", "B", 1, 0, date=np.datetime64("2024-05-02"), sport="soccer")
    with pytest.raises(UserError, match="older than the last day"):
        model.learn_one("A", "B", 1, 0, date=dt.date(2024, 5, 1))
    with pytest.raises(UserError, match="has learned soccer"):
        model.learn_one("A", "B", 1, 0, sport="nfl")
