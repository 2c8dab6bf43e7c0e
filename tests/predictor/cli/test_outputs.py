"""An output replaces only an earlier output of its own kind, and never an input."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import backtests
import leagues
import predictor
from backtests.outputs import FORECASTS, PLOT, REPORT, check_replaceable
from backtests.plots import save_figure
from leagues.errors import UserError
from predictor.models.base.presets import read_preset
from predictor.outputs import PRESET, SAVED_MODEL

STORED = Path(__file__).parents[2] / "stored/1"
RESULTS = "date,home,away,home_score,away_score\n2024-01-01,A,B,1,0\n2024-01-02,B,A,1,1\n2024-01-03,A,B,0,2\n"
USER_FORECASTS = "date,league,season,home,away,model,p_home,p_draw,p_away,outcome\n"
USER_FORECASTS += "2024-01-01,x,2023,A,B,mine,0.5,0.3,0.2,home\n"
COMMANDS = [
    "backtest demo --forecasts",
    "backtest demo --report",
    "compare demo --forecasts",
    "compare demo --report",
    "score mine.csv --forecasts",
    "score mine.csv --report",
    "ratings demo --plot",
    "ratings demo --save",
    "simulate demo --plot",
    "tune demo --output",
    "lab convergence --plot",
    "lab population --plot",
    "lab discover --plot",
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results.csv").write_text(RESULTS)
    Path("mine.csv").write_text(USER_FORECASTS)
    shutil.copyfile(STORED / "ledger.db", "ledger.db")
    shutil.copyfile(STORED / "preset.json", "preset.json")
    shutil.copyfile(STORED / "elo.model", "elo.model")


@pytest.fixture
def get_early_error(cli, monkeypatch):
    """The error of a command that must stop before it reads its sources, and leave every file as it was."""

    def read_files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def run(command):
        before = read_files()
        with monkeypatch.context() as patch:
            patch.setattr("leagues.load", lambda *_, **__: pytest.fail("Work began."))
            error = cli(*command.split()).error
        assert read_files() == before
        return error

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_replaces_a_ledger(get_early_error, command):
    Path("ledger.db").rename("ledger")
    assert "--force" in get_early_error(f"{command} ledger")


def test_an_omitted_output_name_overwrites_no_source(get_early_error):
    assert "--force" in get_early_error("backtest --forecasts results.csv mine.csv")
    assert "--force" in get_early_error("backtest --forecasts mine.csv results.csv")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("backtest results.csv -m elo --forecasts", "out.csv"),
        ("backtest results.csv -m elo --odds american --forecasts", "out.json"),
        ("backtest demo -m elo -m kalman --forecasts", "out.csv"),
        ("backtest results.csv -m base-rate -m glicko --forecasts", "out.json"),
        ("backtest demo-contests -m base-rate -m elo --forecasts", "out.json"),
        ("backtest demo-contests -m elo --forecasts", "out.csv"),
        ("score mine.csv --forecasts", "out.csv"),
        ("backtest results.csv -m elo --report", "out.html"),
        ("ratings results.csv -m elo --plot", "out.png"),
        ("ratings results.csv -m elo --save", "out"),
        ("tune demo -m pi --output", "out.json"),
    ],
)
def test_force_replaces_another_file_and_a_second_run_replaces_the_first(cli, get_early_error, command, name):
    Path(name).write_text("My notes")
    assert cli(*command.split(), name, "--force").code == 0
    assert Path(name).read_bytes() != b"My notes"
    assert cli(*command.split(), name).code == 0
    Path(name).chmod(0o444)
    assert "read-only" in get_early_error(f"{command} {name}")


def test_each_kind_is_distinguished_from_every_other_file(cli):
    cli("backtest", "results.csv", "-m", "elo", "--forecasts", "ours.csv", "--report", "ours.html")
    images = {f"ours.{form}" for form in ("png", "svg", "pdf", "jpg")}
    for name in images:
        save_figure(Figure(), name)
        Figure().savefig(name.replace("ours", "theirs"))
    Path("annotated.csv").write_text(Path("ours.csv").read_text().replace("\n", ",note\n"))
    Path("page.html").write_text("<!doctype html>" + Path("ours.svg").read_text())
    Path("list.json").write_text("[{}]")
    Path("settings.json").write_text('{"format": 1, "model": "mine"}')
    np.savez("arrays.npz", header=np.arange(3))
    expected = {
        FORECASTS: {"ours.csv"},
        REPORT: {"ours.html"},
        PLOT: images,
        PRESET: {"preset.json"},
        SAVED_MODEL: {"elo.model"},
    }
    for kind, names in expected.items():
        for file in filter(Path.is_file, Path().iterdir()):
            if file.name in names:
                check_replaceable(file, kind)
            else:
                with pytest.raises(UserError, match="not recognised"):
                    check_replaceable(file, kind)


def test_forecasts_as_the_first_release_wrote_them_are_ours(write):
    header = "date,league,season,home,away,model,p_home,p_draw,p_away,outcome,market_home,market_draw"
    assert FORECASTS.is_match(write(f"{header},market_away,fair_home,fair_draw,fair_away\n"))


def test_an_empty_file_and_a_device_hold_nothing_to_lose(cli, write):
    for output in (write("", "empty.csv"), "/dev/null"):
        assert cli("backtest", "results.csv", "-m", "elo", "--forecasts", output).code == 0


@pytest.mark.parametrize(
    "command",
    [
        "backtest results.csv --forecasts results.csv",
        "backtest results.csv --forecasts soft.csv",
        "backtest soft.csv --forecasts hard.csv",
        "backtest links --forecasts results.csv",
        "backtest demo --aliases mine.csv --report mine.csv",
        "backtest demo --forecasts new --report ./new",
        "score mine.csv --forecasts mine.csv",
        "score ledger.db --report ledger.db",
        "tune demo -m elo:preset=preset.json -o preset.json",
        "tune demo -m ensemble:members=pi+elo:preset=preset.json+glicko -o preset.json",
        "tune demo -m ensemble:members=pi:preset=none+elo:preset=preset.json -o preset.json",
        "tune demo -m ensemble:preset=pool.json -o preset.json",
        "ratings demo -m lineup:player-ratings=mine.csv --save mine.csv",
        "compare demo -m pi -m elo:k=9,preset=preset.json --forecasts preset.json",
    ],
)
def test_not_even_force_replaces_an_input(get_early_error, command):
    Path("soft.csv").symlink_to("results.csv")
    Path("hard.csv").hardlink_to("results.csv")
    Path("links").mkdir()
    Path("links/season.csv").symlink_to("../results.csv")
    pool = {"model": "ensemble", "settings": {"members": ["pi", "elo:preset=preset.json"]}}
    Path("pool.json").write_text(json.dumps(json.loads(Path("preset.json").read_text()) | pool))
    assert "is also a source" in get_early_error(f"{command} --force")


def test_other_output_errors_come_before_any_work(get_early_error):
    assert "type of picture" in get_early_error("ratings demo --plot plot.bmp")
    assert "cannot write" in get_early_error(f"ratings demo --save {'x' * 300}")
    Path("ledger.db").chmod(0o444)
    assert "read-only" in get_early_error("predict demo --ledger ledger.db")


def test_the_python_writers_have_the_same_guard(cli):
    model = predictor.Elo()
    result = backtests.run(leagues.read("results.csv"), model)
    preset = read_preset("preset.json")
    cli("ratings", "missing.csv", "--force")  # The option ends with its command.
    for write in (model.save, result.report, preset.write, lambda x, **y: save_figure(Figure(), x, **y)):
        Path("notes").write_text("My notes")
        with pytest.raises(UserError, match="force=True"):
            write("notes")
        assert Path("notes").read_text() == "My notes"
        write("notes", force=True)
        assert Path("notes").read_bytes() != b"My notes"
        write("notes")


def test_every_saved_model_is_ours_whether_old_or_unfitted():
    predictor.Elo().save("unfitted.model")
    for file in (Path("unfitted.model"), *STORED.glob("*.model")):
        assert SAVED_MODEL.is_match(file), file
