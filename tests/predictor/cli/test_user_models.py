"""--model FILE.py:CLASS, and the commands that take a user's overrides."""

import json

import pytest

import predictor

CODE = """
from dataclasses import dataclass

@dataclass
class Fixed:
    home: float = 0.45

    def update(self, matches):
        pass

    def predict(self, fixtures):
        return [[self.home, 0.25, 0.75 - self.home]] * len(fixtures)

class Broken(Fixed):
    def predict(self, fixtures):
        return 1 / 0

class Tuned(Fixed):
    def tunable(self, matches):
        return {"home": (0.1, self.home, 0.7)}

    def with_settings(self, **settings):
        return Tuned(**settings)

class Empty:
    pass
"""


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(CODE)
    return path


def test_a_users_class_forecasts_with_its_settings(cli, model_file):
    assert set(
        cli("predict", "demo", "--model", f"{model_file}:Fixed:home=0.5", "--format", "csv").table["p_home"]
    ) == {0.5}


def test_it_is_tuned_and_varied(cli, model_file):
    assert "Add :home=0.4" in cli("tune", "demo", "--model", f"{model_file}:Tuned:home=0.2").err
    table = cli(
        "sweep", "demo", "-m", f"{model_file}:Tuned", "--vary", "home=0.2,0.45", "--format", "csv"
    ).table
    assert table["log_loss"][1] < table["log_loss"][0]


def test_it_reaches_other_processes(cli, model_file):
    models = [
        "-m",
        f"{model_file}:Fixed",
        "-m",
        f"{model_file}:Fixed:home=0.4",
        "--season",
        "2024",
        "--format",
        "csv",
    ]
    assert (
        cli("backtest", "demo", *models, "--jobs", "2").out == cli("backtest", "demo", *models, "-j", "1").out
    )


@pytest.mark.parametrize(
    ("command", "spec", "message"),
    [
        ("predict", "", "mine.py:Tuned"),
        ("predict", ":Fixd", "Fixed"),
        ("predict", ":Empty", "needs the methods"),
        ("predict", ":Fixed:away=1", "unexpected keyword"),
        ("predict", ":Broken", "line 16: ZeroDivisionError"),
        ("ratings", ":Fixed", "ratings()"),
        ("matchmake", ":Fixed", "fit()"),
        ("explain", ":Fixed", "cannot split"),
        ("tune", ":Fixed", "tunable"),
    ],
)
def test_user_errors_get_one_line(cli, model_file, command, spec, message):
    run = cli(command, "demo", "--model", f"{model_file}{spec}")
    assert run.code == 2
    assert message in run.err.splitlines()[-1]


def test_a_file_that_does_not_run_is_named_with_its_line(cli, model_file):
    model_file.write_text("x = 1\ndef (")
    assert "line 2: SyntaxError" in cli("predict", "demo", "--model", f"{model_file}:Fixed").err


def test_a_preset_runs_no_file(cli, model_file, tmp_path):
    model_file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{CODE}")
    preset = {"format": 1, "model": "ensemble", "sport": "soccer", "fitted_until": "2018-01-01"}
    (tmp_path / "preset.json").write_text(
        json.dumps(preset | {"settings": {"members": f"{model_file}:Fixed"}})
    )
    assert cli("predict", "demo", "--model", f"ensemble:preset={tmp_path / 'preset.json'}").code == 2
    with pytest.raises(predictor.SettingError):
        predictor.make_model(f"{model_file}:Fixed")
    assert not (tmp_path / "ran").exists()


def test_an_adjustment_moves_a_rating_and_shows_in_an_explanation(cli):
    before = cli("ratings", "demo", "--format", "csv").table.set_index("team")
    worst, best = before.index[-1], before.index[0]
    after = cli("ratings", "demo", "--adjust", f"{worst}=3", "--format", "csv").table.set_index("team")
    assert after["rating"][worst] - before["rating"][worst] == pytest.approx(3)
    assert after["rank"][worst] == 1
    parts = cli(
        "explain", "demo", "--match", best, worst, "--adjust", f"{worst}=0.5", "--format", "csv"
    ).table
    assert parts["adjustment"].iat[0] == pytest.approx(-0.5)
