"""Files that earlier versions wrote, from simulated games, must open whole. Never rewrite them.

`outlooks-0.1.0.json` holds what `compute_outputs` gave for each saved model when release 0.1.0 ran it.
Release 0.2.0 wrote the models in `2/0.2.0`. Beside each is a JSON file with further games, and with what
`replay_games` returned for them in that release. The models in `3/migrated` are some of those, loaded and
saved again in format 3, with the same expected values.
"""

import json
import shutil
from pathlib import Path
from typing import ClassVar

import pandas as pd
import pytest

import leagues
import predictor

STORED = Path(__file__).parents[2] / "stored"
MODELS = sorted(STORED.glob("*/*.model"))
REPLAYED_MODELS = sorted(STORED.glob("*/*/*.model"))


def make_matches(day):
    return pd.DataFrame(
        {"date": day, "home": ["C", "B"], "away": ["A", "D"], "home_score": [4, 1], "away_score": [0, 1]}
    )


def make_contest(day):
    return pd.DataFrame({"date": day, "event": day, "entrant": ["C", "D", "A", "B"], "rank": [1, 2, 3, 4]})


def compute_outputs(path):
    """Return a model's ratings and next forecasts as saved, and after one more day with a new team."""
    model = predictor.load(path)
    make_games = make_contest if "contests" in path.stem else make_matches
    games, later_games = make_games("2020-01-10"), make_games("2020-01-20")
    if "contests" in path.stem or path.stem == "lineup":
        # Release 0.1.0 inferred the season 2019 for these rows. They are now inferred to be in 2020.
        games["season"] = later_games["season"] = 2019
    tables = {"ratings": model.ratings(), "forecasts": model.predict(games)}
    model.update(games)
    tables |= {"later ratings": model.ratings(), "later forecasts": model.predict(later_games)}
    return {name: table.select_dtypes(exclude="datetime") for name, table in tables.items()}


def replay_games(model, record):
    """Predict, then update on, each day of `record["games"]`. Return the forecasts and the ratings."""
    games = leagues.read(pd.DataFrame(record["games"]), known_before=record["known_before"])
    tables, forecasts = {"ratings": model.ratings()}, []
    for _, day in games.groupby("date"):
        forecasts.append(model.predict(day))
        model.update(day)
    tables |= {"forecasts": pd.concat(forecasts), "later ratings": model.ratings()}
    return {name: table.select_dtypes(exclude="datetime") for name, table in tables.items()}


def center_ratings(stored, columns, scale=1, *, current_season_only):
    """Subtract the mean team from `columns`, which release 0.1.0 did not do, and rescale them."""
    table = pd.DataFrame(stored)
    reference = table[table["season"] == table["season"].max()] if current_season_only else table
    table[columns] -= reference[columns].mean()
    table[table.columns.intersection([*columns, "deviation"])] *= scale
    return table.to_dict("list")


def assert_tables_match(tables, expected):
    for name, table in tables.items():
        for column, values in expected[name].items():
            assert table[column].tolist() == pytest.approx(values, abs=1e-9, nan_ok=True), (name, column)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_rates_and_forecasts_as_it_did(path):
    expected = json.loads((STORED / "outlooks-0.1.0.json").read_text())[path.stem]
    tables = compute_outputs(path)
    for name in ("ratings", "later ratings"):
        if path.stem in ("kalman", "ensemble"):  # Release 0.1.0 gave log goal ratios. They are now in goals.
            scale = tables[name]["deviation"].iat[0] / expected[name]["deviation"][0]
            expected[name] = center_ratings(
                expected[name], ["rating", "attack", "defence"], scale, current_season_only=True
            )
        elif path.stem == "lineup":
            expected[name] = center_ratings(
                expected[name], ["rating", "offence", "defence"], current_season_only=False
            )
    assert_tables_match(tables, expected)


@pytest.mark.parametrize("path", REPLAYED_MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_continues_as_in_its_release(path):
    record = json.loads(path.with_suffix(".json").read_text())
    tables = replay_games(predictor.load(path), record)
    forecasts = tables["forecasts"]
    if path.stem == "kalman-nhl":
        # Release 0.2.0 gave expected goals in regulation time. They now include the goal that breaks a tie.
        for side in ("home", "away"):
            forecasts[f"expected_{side}"] -= forecasts[f"p_{side}"] - forecasts[f"p_{side}_reg"]
    assert_tables_match(tables, record["expected"])


def test_a_model_of_matches_that_had_learned_contests_still_takes_either():
    model = predictor.load(STORED / "namesake" / "trueskill-on-contests.model")
    assert model.settings_["beta"] == 3
    assert model.fit(make_matches("2020-01-10")).ratings()["team"].iat[0] == "C"


@pytest.mark.parametrize("path", [STORED / "1" / "elo.model", STORED / "2" / "elo.model"])
def test_a_new_field_takes_its_default_and_leaves_the_rest(path, monkeypatch):
    before = predictor.load(path)

    class Wider(predictor.Elo._team_record):
        morale: float = 0.5

    monkeypatch.setattr(predictor.Elo, "_team_record", Wider)
    after = predictor.load(path)
    assert after.memory.arrays["teams"]["morale"].tolist() == [0.5] * 3
    pd.testing.assert_frame_equal(after.ratings(), before.ratings())


@pytest.mark.parametrize("path", sorted(STORED.glob("*/preset.json")))
def test_presets(path):
    assert predictor.Elo(preset=path).settings()["k"] == 17


@pytest.mark.parametrize("path", sorted(STORED.glob("*/ledger.db")))
def test_ledgers(path, tmp_path):
    rows = predictor.Ledger(shutil.copy(path, tmp_path)).forecasts()
    assert rows[["home", "away", "home_score", "away_score"]].to_numpy().tolist() == [["A", "B", 3, 0]]


def test_renamed_fields_and_arrays_and_removed_settings_are_migrated(tmp_path, monkeypatch):
    class OldTeam(predictor.Elo._team_record):
        morale: float = 0.5

    class NewTeam(predictor.Elo._team_record):
        confidence: float
        renamed_fields: ClassVar = {"morale": "confidence"}

    monkeypatch.setattr(predictor.Elo, "_team_record", OldTeam)
    model = predictor.Elo(k=31, preset=STORED / "1" / "preset.json").fit(make_matches("2020-01-10"))
    model.memory.arrays["old_key"] = model.memory.arrays.pop("leagues")
    model.memory.encoders["old_key"] = model.memory.encoders.pop("leagues")
    model.save(tmp_path / "old.model")

    monkeypatch.setattr(predictor.Elo, "_team_record", NewTeam)
    monkeypatch.setattr(predictor.Elo, "_renamed_arrays", {"old_key": "leagues"})
    monkeypatch.setattr(predictor.Elo, "_removed_settings", ("k",))
    loaded = predictor.load(tmp_path / "old.model")
    assert loaded.memory.arrays["teams"]["confidence"].tolist() == [0.5] * 4
    assert loaded.memory.arrays["leagues"]["matches"].tolist() == [2]
    assert loaded.settings_["k"] == loaded.settings("generic")["k"] == predictor.Elo().settings()["k"]
