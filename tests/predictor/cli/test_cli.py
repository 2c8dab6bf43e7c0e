import json
import subprocess
import sys

import pandas as pd
import pytest
import simulated_sources

import leagues
from leagues.sports import SPORTS

HEADER = "date,home,away,home_score,away_score\n"


@pytest.mark.parametrize(
    ("source", "count", "priced"),
    [("epl --provider football-data", 380, True), ("nfl", 272, True), ("nhl", 1312, False)],
)
def test_a_sport_in_one_command(cli, mirror, source, count, priced):
    simulated_sources.serve_sources(mirror)
    run = cli("backtest", *source.split(), "--season", 2024, "--model", "elo", "--format", "csv")
    assert list(run.table)[:5] == ["model", "matches", "log_loss", "brier", "rps"]
    assert run.table["model"].tolist() == (["elo", "base-rate", "market"] if priced else ["elo", "base-rate"])
    assert set(run.table["matches"]) == {count}
    assert ("no market" in run.err) != priced


@pytest.mark.parametrize("sport", SPORTS)
def test_every_sport_can_be_named(cli, write, sport):
    path = write(HEADER + "2024-01-01,A,B,3,1")
    assert cli("matches", path, "--sport", sport.upper(), "--format", "csv").table["sport"].item() == sport


def test_an_unknown_sport_is_refused_with_the_choices(cli):
    error = cli("matches", "demo", "--sport", "curling").error
    assert all(sport in error for sport in SPORTS)


def test_the_demo_is_labelled_as_simulated(cli):
    assert "simulated" in cli("backtest", "demo", "-m", "elo").err


def test_forecasts_carry_fair_odds(cli, tmp_path):
    cli("backtest", "demo", "-m", "elo", "--forecasts", tmp_path / "f.csv", "--odds", "american")
    table = pd.read_csv(tmp_path / "f.csv").query("p_home > 0.5")
    assert list(table)[:10] == [
        "date",
        "league",
        "season",
        "home",
        "away",
        "model",
        "p_home",
        "p_draw",
        "p_away",
        "outcome",
    ]
    assert table["fair_home"].tolist() == pytest.approx(-100 * table["p_home"] / (1 - table["p_home"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "2024-01-01,A,B,1,0\n2024-13-45,A,B,1,0", "row 3"),
        (HEADER + "2024-01-01,A,B,-1,0", "row 2: a score cannot be negative"),
        (HEADER + "2024-01-01,A,a,1,0", "row 2: A cannot play itself"),
        (HEADER + "2024-01-01,A,B,1,", "row 2: one of the two scores"),
        (HEADER + "01/02/2024,A,B,1,0", "--date-order"),
        ("date,home,home_score,away_score\n2024-01-01,A,1,0", "'away' is missing"),
        ("", "empty"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(cli, write, content, cause):
    error = cli("backtest", write(content)).error
    assert "matches.csv" in error
    assert cause in error


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("backtest missing.csv", "no such file"),
        ("backtest eplx", "'epl'"),
        ("backtest demo --season 1990", "2019 to 2025"),
        ("backtest demo --model glico", "'glicko'"),
        ("backtest demo --from soon", "YYYY-MM-DD"),
        ("backtest demo --format xml", "--format"),
        ("backtest demo --forecasts nowhere/f.csv", "cannot write"),
        ("ratings demo --as-of 1990-01-01", "no result before"),
        ("ratings demo -m elo --team Jade", "Did you mean"),
        ("backtest", "SOURCE"),
    ],
)
def test_a_user_error_exits_with_2(cli, arguments, cause):
    assert cause in cli(*arguments.split()).error


def test_an_output_never_replaces_a_source(cli, write):
    path = write(HEADER + "2024-01-01,A,B,1,0")
    assert "also a source" in cli("backtest", path, "--forecasts", path).error


def test_ratings_as_of_a_day(cli, write):
    path = write(HEADER + "2024-01-01,A,B,1,0\n2024-01-02,B,A,1,0")
    table = cli("ratings", path, "-m", "elo:k=20", "--as-of", "2024-01-02", "--format", "json").table
    assert table[["team", "rating"]].to_numpy().tolist() == [["A", 1510], ["B", 1490]]


def test_ratings_show_the_present_league(cli, write):
    earlier = write(
        simulated_sources.build_football_data_season(2023).replace(b"Wolves", b"Luton"), "earlier.csv"
    )
    later = write(simulated_sources.build_football_data_season(2024), "later.csv")
    assert len(cli("ratings", earlier, later, "-m", "elo", "--format", "csv").table) == 20
    assert len(cli("ratings", earlier, later, "-m", "elo", "--all", "--format", "csv").table) == 21


def test_names_stay_text(cli, write, tmp_path):
    path = write(HEADER + "2024-01-01,=1+1,[red]\x1b[2J,1,0\n2024-01-02,$x^$,_hidden,1,0")
    printed = cli("ratings", path, "-m", "glicko", "--plot", tmp_path / "plot.svg").out
    assert "[red]" in printed
    assert "\x1b" not in printed
    assert all(name in (tmp_path / "plot.svg").read_text() for name in ("$x^$", "_hidden"))
    saved = cli("matches", path, "--format", "csv").out
    assert ",'=1+1," in saved
    pd.testing.assert_frame_equal(leagues.read(write(saved, "reloaded.csv")), leagues.read(path))


def test_a_printed_match_table_reads_back_the_same(cli, write):
    nfl_file = write(simulated_sources.build_nfl_games(), "games.csv")
    for output_format in ("csv", "json"):
        reloaded = leagues.read(
            write(cli("matches", nfl_file, "--format", output_format).out, f"reloaded.{output_format}")
        )
        pd.testing.assert_frame_equal(reloaded, leagues.read(nfl_file))


def test_models_leagues_and_settings_are_listed(cli):
    assert {"name", "sports"} <= set(cli("models", "--format", "csv").table)
    assert {"epl", "nfl", "nhl", "demo"} <= set(cli("leagues", "--format", "csv").table["name"])
    assert "k" in cli("models", "elo", "--format", "csv").table["setting"].tolist()


def test_tune_writes_a_preset_and_evaluates_it_on_later_seasons(cli, tmp_path):
    preset = tmp_path / "preset.json"
    run = cli("tune", "demo", "-m", "elo:k=11", "--until", 2023, "-o", preset, "--format", "csv")
    document = json.loads(preset.read_text())
    assert (document["settings"]["k"], document["fitted_until"][:4]) == (11, "2024")
    reloaded = cli(
        "backtest", "demo", "-m", f"elo:preset={preset}", "--from", "2024-07-01", "--format", "csv"
    )
    assert reloaded.table["log_loss"].iat[0] == pytest.approx(run.table["log_loss"].iat[1])


@pytest.mark.parametrize("arguments", [["--help"], ["backtest", "--help"]])
def test_help_imports_nothing_slow(arguments):
    script = f"import sys, predictor.cli as c; c.main({arguments}); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
