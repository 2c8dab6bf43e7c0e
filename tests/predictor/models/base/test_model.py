"""A model is immutable settings and a fitted state, and a match model delegates contests."""

import copy
import inspect
import pickle
import pydoc

import numpy as np
import pandas as pd
import pytest
from samples import games, simulated

import leagues
import predictor
from backtests.walk_forward.protocols import has_fast_path
from predictor.models.kernels.records import Int32, Record
from predictor.models.registry import get_registered_models

MODEL_CLASSES = [*get_registered_models().values(), *get_registered_models(contests=True).values()]
MATCHES = games(("A", "B", 1, 0))
RACE = pd.DataFrame({"date": "2020-01-01", "event": "Race", "entrant": list("CAB"), "rank": [1, 2, 3]})


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_help_and_the_signature_have_every_setting(model_class):
    text = " ".join(pydoc.plaintext.document(model_class).replace("|", "").split())
    settings = model_class().configuration.declared
    assert list(inspect.signature(model_class).parameters) == ["preset", *settings]
    assert all(setting.meaning in text for setting in settings.values())


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_every_model_has_the_fast_path(model_class):
    assert has_fast_path(model_class())


def test_settings_are_frozen_and_checked():
    model = predictor.Elo(k=30)
    for name in ("k", "preset"):
        with pytest.raises(AttributeError):
            setattr(model, name, 10)
    with pytest.raises(TypeError, match="scale"):
        predictor.Elo(scales=1)
    assert (model.k, model.scale) == (30, None)
    assert model.with_settings(k=None, scale=200).spec == "elo:scale=200"
    assert model.spec == "elo:k=30"


def test_only_unset_settings_with_an_effect_are_tuned():
    table = simulated("soccer")
    assert {"k", "home_learning"} <= set(predictor.Elo().tunable(table))
    assert not {"k", "home_learning"} & set(predictor.Elo(k=9, home_advantage=0).tunable(table))
    assert "margin_weight" in predictor.Elo(margin="sqrt").tunable(table)
    assert not {"margin_weight", "tier_gap"} & set(predictor.Elo(margin="none").tunable(table))


@pytest.mark.parametrize("method_name", ["fit", "update"])
def test_the_original_model_learns_contests(method_name, tmp_path):
    model = predictor.Elo(k=30)
    assert getattr(model, method_name)(RACE) is model
    model.save(tmp_path / "model")
    direct = predictor.contests.Elo(k=30).fit(RACE)
    for instance in (model, predictor.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert type(instance) is predictor.Elo
        assert instance.settings_ == direct.settings_
        assert instance.tunable(leagues.read(RACE)) == direct.tunable(leagues.read(RACE))
        pd.testing.assert_frame_equal(instance.ratings(), direct.ratings())
        pd.testing.assert_frame_equal(instance.predict(RACE), direct.predict(RACE))
        assert type(instance.for_contests().fresh()) is predictor.contests.Elo
        pd.testing.assert_frame_equal(
            instance.fit(MATCHES).ratings(), predictor.Elo(k=30).fit(MATCHES).ratings()
        )


class Counting:
    """A mixin that a user might add to a built-in model."""

    updates = 0

    def update(self, matches):
        self.updates += 1
        return super().update(matches)

    def get_best_team(self):
        return self.ratings()["team"].iat[0]


class CountingElo(Counting, predictor.Elo):
    pass


class CountingKalman(Counting, predictor.Kalman):
    pass


@pytest.mark.parametrize("model_class", [CountingElo, CountingKalman])
def test_a_subclass_keeps_its_methods_and_attributes_on_contests(model_class):
    later = RACE.assign(date="2020-02-01")
    model = model_class().fit(RACE).update(later)
    built_in = model_class.__bases__[1]().fit(RACE).update(later)
    for instance in (model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert (type(instance), instance.updates, instance.get_best_team()) == (model_class, 2, "C")
        assert instance.settings_ == built_in.settings_
        pd.testing.assert_frame_equal(instance.predict(later), built_in.predict(later))
    with pytest.raises(leagues.UserError, match="has learned contests"):
        model.update(MATCHES)
    assert model.fresh().ratings().empty
    assert model.fit(MATCHES).get_best_team() == "A"


def test_matches_and_contests_do_not_mix():
    with pytest.raises(leagues.UserError, match="has learned contests"):
        predictor.Elo().fit(RACE).update(MATCHES)
    with pytest.raises(leagues.UserError, match="has learned matches"):
        predictor.Elo().fit(MATCHES).predict(RACE)


def test_a_fit_that_fails_leaves_the_model_unchanged():
    model = predictor.Elo(margin="sqrt").fit(MATCHES)
    with pytest.raises(predictor.SettingError, match="for matches"):
        model.fit(RACE)
    assert model.ratings()["team"].tolist() == ["A", "B"]


class Player(Record):
    rating: float
    games: Int32
    form: float = 1.5


def test_records_are_migrated_by_name_and_not_by_position():
    saved = np.array([(7, 2.5)], [("games", "i8"), ("rating", "f4")])
    assert Player.migrate_array(saved).tolist() == [(2.5, 7, 1.5)]


@pytest.mark.parametrize("names", [["rating"], ["rating", "games", "unknown"]])
def test_records_that_lack_a_field_or_have_an_unknown_one_are_rejected(names):
    with pytest.raises(ValueError, match="wrong fields"):
        Player.migrate_array(np.zeros(1, [(name, "f8") for name in names]))
