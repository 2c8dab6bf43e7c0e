"""A command as of a past day equals the same command on the data as they stood that day.

The leagues are simulated. On a day, a file holds the earlier results and the fixtures that are already set.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from seasons import build_season, get_day_after_round, hide_results

import leagues
import predictor

TEAM_COUNT = 6
MEAN_SCORES = {"soccer": 1.4, "nhl": 3.0, "nfl": 22.0, "nba": 110.0}
RULES = """
table = { teams = 6, meetings = 2 }
knockout.semi_final.ties = ["1 v 4", "2 v 3"]
knockout.final.host = "seed"
"""


def draw_scores(rows, sport, generator):
    """Return `rows` with Poisson scores. Only soccer matches may be level."""
    home_score, away_score = generator.poisson(MEAN_SCORES[sport], (2, len(rows)))
    if sport != "soccer":
        home_score += home_score == away_score
    return rows.assign(home_score=home_score, away_score=away_score)


def build_league(sport, seed):
    """Return three simulated seasons with irregular dates, and the playoffs of the second."""
    generator = np.random.default_rng(seed)
    rows = pd.concat([build_season("Sunday", TEAM_COUNT, year=year) for year in (2022, 2023, 2024)])
    rows["date"] += pd.to_timedelta(10 * 7 + generator.integers(2, size=len(rows)), "D")
    rows = draw_scores(rows, sport, generator).assign(playoff=False, round="regular")
    middle_season = rows[rows["season"] == 2023]
    teams = generator.permutation(middle_season["home"].unique())
    playoffs = middle_season.head(3).assign(
        date=middle_season["date"].max() + pd.to_timedelta([6, 7, 14], "D"),
        home=teams[[0, 1, 0]],
        away=teams[[3, 2, 1]],
        home_score=round(MEAN_SCORES[sport]) + 1,
        away_score=round(MEAN_SCORES[sport]),
        playoff=True,
        round=["semi", "semi", "final"],
    )
    return pd.concat([rows, playoffs]).sort_values("date", kind="stable", ignore_index=True)


def get_snapshot(rows, day):
    """Return `rows` as they stood at the start of `day`, which is in season 2023."""
    rows = rows[rows["season"] <= 2023]
    current_round = rows["round"][rows["date"] >= day].iat[0]
    return hide_results(rows[(rows["date"] < day) | (rows["round"] == current_round)], day)


@pytest.mark.parametrize("sport", MEAN_SCORES)
@pytest.mark.parametrize("command", ["predict", "ratings", "simulate"])
def test_as_of_equals_that_days_file(cli, write, command, sport):
    options = {
        "predict": ["--days", 30],
        "ratings": [],
        "simulate": ["--runs", 100, "--rules", write(RULES, "rules.toml")],
    }[command]

    def run_command(rows, day, model):
        file = write(rows.to_csv(index=False))
        arguments = ["--sport", sport, "--as-of", f"{day:%Y-%m-%d}", "-m", model, "--format", "csv"]
        table = cli(command, file, *arguments, *options).table
        key = ["date", "home"] if command == "predict" else "team"
        return table.sort_values(key, ignore_index=True)

    @settings(max_examples=5, phases=[Phase.explicit, Phase.generate])  # Shrinking takes minutes.
    @given(
        seed=st.integers(0, 2**16),
        match_index=st.integers(0, 32) | st.integers(30, 32),  # The last three are playoffs.
        days_before=st.integers(0, 3),
        model=st.sampled_from(["kalman", "elo"]),
        infer_seasons=st.booleans(),
    )
    @example(seed=1, match_index=30, days_before=2, model="kalman", infer_seasons=True)
    @example(seed=2, match_index=31, days_before=0, model="elo", infer_seasons=False)
    def check_equality(seed, match_index, days_before, model, infer_seasons):
        rows = build_league(sport, seed)
        day = rows["date"][rows["season"] == 2023].iat[match_index] - pd.Timedelta(days=days_before)
        omitted_columns = ["season"] if infer_seasons else []
        expected = run_command(get_snapshot(rows, day).drop(columns=omitted_columns), day, model)
        assert len(expected)
        shuffled = rows.sample(frac=1, random_state=seed).drop(columns=omitted_columns)
        pd.testing.assert_frame_equal(run_command(shuffled, day, model), expected, atol=1e-6)

    check_equality()


def assert_projections_equal(matches, snapshot, day, **options):
    actual, expected = (predictor.simulate(x, as_of=day, runs=200, **options) for x in (matches, snapshot))
    for name in ("table", "ties", "swings"):
        pd.testing.assert_frame_equal(getattr(actual, name), getattr(expected, name))
    assert actual.notes == expected.notes


@pytest.mark.parametrize(("league", "team_count", "meetings"), [("sweden", 16, 2), ("scotland", 12, 3)])
def test_simulate_keeps_the_listed_schedule(league, team_count, meetings):
    rows, day = build_season(league, team_count, meetings), get_day_after_round(10)
    shuffled = rows.sample(frac=1, random_state=0)
    assert_projections_equal(
        *(leagues.read(x, sport="soccer") for x in (shuffled, hide_results(rows, day))), day
    )


def test_simulate_knows_a_cups_draw_shortly_before_its_round(data):
    matches = leagues.read(data / "soccer/cups/champions-league/2024-25/cl.txt")
    projection = predictor.simulate(matches, predictor.Elo(), as_of="2025-03-01", runs=200)
    p_quarter_final = projection.table.set_index("team")["p_quarter_final"]
    assert len(projection.ties) == 8
    assert p_quarter_final.filter(regex="Liverpool|Paris").sum() == pytest.approx(1)


def test_simulate_does_not_infer_the_winner_of_an_unlisted_play_in(write):
    play_in_rules = """
        table = { teams = 6, meetings = 2 }
        knockout.play_in.ties = ["4 v 5"]
        knockout.semi_final.ties = ["1 v W1", "2 v 3"]
        knockout.final.host = "seed"
    """
    rows = build_league("nba", seed=0).query("season <= 2023")
    regular_season = rows[~rows["playoff"]]
    day = regular_season["date"].max() + pd.Timedelta(days=1)
    matches, snapshot = (leagues.read(x, sport="nba") for x in (rows, regular_season))
    assert_projections_equal(matches, snapshot, day, rules=write(play_in_rules, "rules.toml"))


@pytest.mark.parametrize(
    ("day", "last_listed_day"),
    [
        ("2024-11-05", "2025-01-05"),  # The regular season ends on 5 January.
        ("2025-01-07", "2025-01-13"),  # The wild card round is set.
        ("2025-01-13", "2025-01-13"),  # Its last game may still change the reseeding.
        ("2025-01-15", "2025-01-19"),
    ],
)
def test_simulate_knows_only_the_nfl_rounds_that_were_set(nfl, day, last_listed_day):
    snapshot = hide_results(nfl[nfl["date"] <= last_listed_day], pd.Timestamp(day))
    assert_projections_equal(nfl, snapshot, day, model=predictor.Elo())


def test_a_third_place_match_does_not_hide_the_final():
    rows = (
        build_season("Sunday", 4).head(4).assign(playoff=True, stage=["semi", "semi", "third_place", "final"])
    )
    rows["date"] += pd.to_timedelta([0, 0, 0, 1], "D")
    predictions = predictor.predict(
        leagues.read(rows, sport="soccer"), predictor.Elo(), as_of=get_day_after_round(1), days=14
    )
    assert len(predictions.table) == 2
