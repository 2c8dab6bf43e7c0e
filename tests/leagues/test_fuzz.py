"""Any input gives a result or a clear error."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import simulated

import backtests
import leagues
import predictor
from predictor.models.registry import get_registered_models, list_supported_sports

MATCHES = """\
date,home,away,home_score,away_score,odds_home,odds_draw,odds_away,p_home,p_draw,p_away,season,neutral
2024-01-06,A,B,2,1,2.1,3.4,3.5,0.5,0.3,0.2,2023,no
2024-01-13,B,C,0,0,2.5,3.2,2.9,0.4,0.3,0.3,2023,no
2024-01-20,C,A,1,3,3.0,3.3,2.4,0.3,0.3,0.4,2023,yes"""
CONTESTS = """date,event,entrant,team,rank,odds,weight,kills,start
2024-01-06,E,A,X,1,2.1,1,3,1
2024-01-06,E,B,Y,2,1.8,1,2,2
2024-01-07,F,A,X,DNF,2.1,0.5,0,2
2024-01-07,F,B,Y,1,1.8,1,5,1"""
CELLS = st.sampled_from(
    [
        "",
        " ",
        "0",
        "-1",
        "1e308",
        "nan",
        "inf",
        "A",
        '"',
        "1,5",
        "2-1",
        "31/02/2024",
        "9" * 30,
        "½",
        "home",
        "rank",
    ]
) | st.text(max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | CELLS,
    lambda x: st.lists(x, max_size=3) | st.dictionaries(CELLS, x, max_size=3),
    max_leaves=5,
)
MODELS = [*get_registered_models().values(), *get_registered_models(contests=True).values()]
MANY_EXAMPLES = settings(max_examples=200)


def succeeds_or_raises_user_error(function, is_valid):
    """Return whether `function` gives a valid result or a descriptive UserError. Other errors propagate."""
    try:
        result = function()
    except leagues.UserError as error:
        return len(str(error)) > 15
    return is_valid(result)


def has_valid_probabilities(forecasts):
    """Return whether every row has valid probabilities, which for a match sum to 1."""
    probabilities = forecasts.filter(regex="^p_(home|draw|away|win)$").to_numpy(dtype=float)
    if probabilities.shape[1] == 3 and not np.allclose(probabilities.sum(axis=1), 1):
        return False
    return probabilities.shape[1] > 0 and ((probabilities >= 0) & (probabilities <= 1 + 1e-9)).all()


def is_scored(result):
    return has_valid_probabilities(result.forecasts) and np.isfinite(result.scores["log_loss"]).all()


def has_valid_odds(table):
    return (np.isfinite(table["decimal"]) & (table["decimal"] > 1)).all()


@st.composite
def corrupt_cells(draw, text):
    rows = [line.split(",") for line in text.splitlines()]
    for _ in range(draw(st.integers(1, 3))):
        row = draw(st.sampled_from(rows))
        row[draw(st.integers(0, len(row) - 1))] = draw(CELLS)
    return "\n".join(map(",".join, rows)).encode(errors="replace")


@MANY_EXAMPLES
@given(
    content=corrupt_cells(MATCHES)
    | corrupt_cells(CONTESTS)
    | st.binary(max_size=80)
    | JSON.map(lambda x: json.dumps(x).encode())
)
def test_readers(write, content):
    path = write(content)
    assert succeeds_or_raises_user_error(
        lambda: backtests.run(leagues.read(path), predictor.Kalman()), is_scored
    )
    assert succeeds_or_raises_user_error(
        lambda: backtests.score(path), lambda result: result.verdict and is_scored(result)
    )


@MANY_EXAMPLES
@given(
    st.lists(CELLS, max_size=3),
    st.sampled_from([None, "decimal", "american", "fractional", "probability", "gap"]),
)
def test_the_odds_parser(values, odds_format):
    assert succeeds_or_raises_user_error(lambda: predictor.convert(values, odds_format), has_valid_odds)


@pytest.fixture(scope="module")
def tables():
    return {sport: simulated(sport, teams=4, seasons=2) for sport in ("soccer", "nba", "generic")} | {
        "contests": leagues.simulate_contests(events=20, players=9, sides=3)
    }


def get_table_for_model(model_class, tables):
    return tables[list_supported_sports(model_class)[0]]


@MANY_EXAMPLES
@given(
    data=st.data(),
    model_class=st.sampled_from(MODELS),
    value=CELLS | st.floats().map(str) | st.floats(0, 10).map(str),
)
def test_model_specifications(tables, data, model_class, value):
    setting = data.draw(st.sampled_from([*model_class().configuration.declared, "preset", "x"]))
    spec = f"{model_class.name}:{setting}={value}"
    contests = "contests" in list_supported_sports(model_class)
    assert succeeds_or_raises_user_error(
        lambda: backtests.run(
            get_table_for_model(model_class, tables), predictor.make_model(spec, contests=contests)
        ),
        is_scored,
    )


@MANY_EXAMPLES
@given(key=st.sampled_from(["format", "model", "sport", "fitted_until", "settings", "k"]), value=JSON)
def test_presets(write, tables, key, value):
    preset = {
        "format": 1,
        "model": "elo",
        "sport": "soccer",
        "fitted_until": "2019-01-01",
        "settings": {"k": 20},
    }
    (preset["settings"] if key == "k" else preset)[key] = value
    assert succeeds_or_raises_user_error(
        lambda: backtests.run(tables["soccer"], predictor.Elo(preset=write(json.dumps(preset)))), is_scored
    )


@MANY_EXAMPLES
@given(data=st.data(), model_class=st.sampled_from(MODELS), value=JSON)
def test_saved_models(tables, tmp_path, data, model_class, value):
    table, path = get_table_for_model(model_class, tables), tmp_path / "model"
    model_class().fit(table).save(path)
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].tobytes())
    name = data.draw(st.sampled_from([*arrays, *header["model"]]))
    if name in arrays:
        arrays[name] = arrays[name][: data.draw(st.integers(0, 3))]
    else:
        header["model"][name] = value
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays)
    assert succeeds_or_raises_user_error(
        lambda: predictor.load(path).predict(table.tail(6)), has_valid_probabilities
    )
