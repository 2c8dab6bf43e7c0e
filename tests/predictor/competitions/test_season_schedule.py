"""The remaining schedule: imputed where it is determined, and rejected where it is not."""

import numpy as np
import pandas as pd
import pytest
from seasons import build_season, get_day_after_round, hide_results, truncate_at

import leagues
import predictor
from leagues.errors import UserError


def project(table, **options):
    return predictor.simulate(leagues.read(table, sport="soccer"), predictor.Elo(), runs=300, **options)


@pytest.mark.parametrize(("league", "teams", "meetings"), [("sweden", 16, 2), ("scotland-2", 10, 4)])
def test_projection_is_independent_of_how_many_fixtures_are_listed(league, teams, meetings):
    full_season, day = build_season(league, teams, meetings), get_day_after_round(teams - 1)
    expected = project(truncate_at(full_season, day)).table
    assert expected["p_title"].max() < 0.9
    matches_left = (meetings - 1) * teams * (teams - 1) / 2
    assert 2.5 < (expected["expected_points"] - expected["points"]).sum() / matches_left < 3
    pd.testing.assert_frame_equal(
        project(full_season, as_of=day).table, project(hide_results(full_season, day)).table
    )
    for listed in (
        hide_results(full_season, day),
        truncate_at(hide_results(full_season, day), get_day_after_round(teams + 1)),
    ):
        np.testing.assert_allclose(
            project(listed).table.set_index("team")["expected_points"].sort_index(),
            expected.set_index("team")["expected_points"].sort_index(),
            atol=1.5,
        )


def test_brazil_early_season_is_imputed(data):
    table = predictor.simulate(leagues.read(data / "soccer/football-data-more/new/BRA.csv"), runs=500).table
    assert table["p_title"].max() < 0.9
    assert table["p_relegation"].sum() == pytest.approx(4)
    assert 2.6 < table["expected_points"].sum() / 380 < 2.9


def test_lower_division_play_off_team_is_not_in_the_table(data):
    matches = leagues.read(data / "soccer/football-data-more/new/SWE.csv")
    table = predictor.simulate(matches, season=2024, runs=10).table
    assert table["played"].tolist() == [30] * 16
    assert table.loc[0, ["team", "points", "p_title"]].tolist() == ["Malmo FF", 65, 1]
    day = pd.Timestamp("2024-08-01")
    saved_matches = hide_results(
        truncate_at(matches, pd.Timestamp("2024-11-11")), day
    )  # The league's last round is on 10 November.
    as_saved, as_of_view = (
        predictor.simulate(x, as_of=day, runs=200).table for x in (saved_matches, matches)
    )
    pd.testing.assert_frame_equal(as_saved, as_of_view)


def test_incomplete_team_list_is_rejected():
    full_season = build_season("sweden", 16)
    with pytest.raises(UserError, match="too early"):
        project(full_season.head(5))
    assert len(project(full_season.head(8)).table) == 16
    renamed = pd.concat([full_season.head(40), full_season[40:80].replace("Club AAA", "United")])
    with pytest.raises(UserError, match="`aliases`"):
        project(renamed)


@pytest.mark.parametrize("league", ["argentina", "usl"])
def test_unsupported_formats_are_rejected(league):
    full_season = build_season(league, 12)
    for table, day in (
        (full_season, None),
        (full_season, get_day_after_round(8)),
        (truncate_at(full_season, get_day_after_round(8)), None),
    ):
        with pytest.raises(UserError, match=f"{league} 2023 cannot be simulated"):
            project(table, as_of=day)


def test_results_alone_do_not_determine_an_unknown_schedule():
    full_season = build_season("Sunday", 6, meetings=4)
    for table in (
        truncate_at(full_season, get_day_after_round(3)),
        truncate_at(full_season, get_day_after_round(10)),
        truncate_at(hide_results(full_season, get_day_after_round(3)), get_day_after_round(5)),
    ):
        with pytest.raises(UserError, match="meetings=2"):
            project(table)
    half = truncate_at(full_season, get_day_after_round(10))
    explicit = project(half, meetings=4).table
    assert explicit["p_title"].max() < 1
    assert "p_relegation" not in explicit
    listed = project(hide_results(full_season, get_day_after_round(10)), relegated=1).table
    assert listed["p_relegation"].sum() == pytest.approx(1)
    inferred = project(pd.concat([build_season("Sunday", 6, 4, year=2022), half])).table
    for table in (explicit, listed, inferred):
        assert 2.5 < (table["expected_points"] - table["points"]).sum() / 30 < 3
    with pytest.raises(UserError, match="does not fit"):
        project(full_season, meetings=2)


def test_later_cancellations_are_hidden():
    full_season, day = build_season("sweden", 16), get_day_after_round(20)
    curtailed = hide_results(full_season, day).assign(
        status=np.where(full_season["date"] < day, "played", "cancelled")
    )
    with pytest.raises(UserError, match="cut short"):
        project(curtailed)
    as_saved = project(hide_results(full_season, get_day_after_round(15))).table
    pd.testing.assert_frame_equal(project(curtailed, as_of=get_day_after_round(15)).table, as_saved)


@pytest.mark.parametrize("file", ["football-data/mmz4281/1920/F1.csv", "openfootball-more/2019-20/nl.1.json"])
def test_curtailed_seasons(data, file):
    matches = leagues.read(data / "soccer" / file)
    with pytest.raises(UserError, match="cut short"):
        predictor.simulate(matches)
    table = predictor.simulate(matches, as_of="2020-03-10", runs=100).table
    assert (table["expected_points"] > table["points"] + 2).all()


@pytest.mark.parametrize(("sport", "day"), [("nfl", "2024-12-31"), ("nhl", "2019-03-20")])
def test_north_american_schedules_must_be_complete(request, sport, day):
    matches, day = request.getfixturevalue(sport), pd.Timestamp(day)
    for table in (
        truncate_at(matches, day),
        truncate_at(hide_results(matches, day - pd.Timedelta(days=30)), day),
    ):
        with pytest.raises(UserError, match="full schedule"):
            predictor.simulate(table)


def test_abandoned_nfl_game_counts_until_its_cancellation(nfl):
    for day, games in (("2023-01-01", 272), ("2023-01-07", 271)):
        table = predictor.simulate(nfl, predictor.Elo(), as_of=day, runs=10).table
        assert table["expected_wins"].sum() == pytest.approx(games)


def test_listed_starter_counts_only_once_known(nfl):
    def project_wins(matches, as_of=None):
        table = predictor.simulate(matches, as_of=as_of, runs=2000).table
        return table.set_index("team").loc["KC", "expected_wins"]

    def replace_starter(matches, day):
        is_replaced = (matches["date"] > day) & (matches["home"] == "KC")
        return matches.assign(
            home_starter=matches["home_starter"].astype("str").mask(is_replaced, "A Novice")
        )

    assert project_wins(replace_starter(nfl, "2025-12-02")) < project_wins(nfl) - 0.1
    assert project_wins(replace_starter(nfl, "2025-11-01"), "2025-11-01") == project_wins(nfl, "2025-11-01")


def test_later_starters_are_hidden_on_a_past_day_without_later_results(nfl):
    day = pd.Timestamp("2025-11-01")
    saved = hide_results(nfl, day)
    is_replaced = (saved["date"] > day) & (saved["home"] == "KC")
    changed = saved.assign(home_starter=saved["home_starter"].astype("str").mask(is_replaced, "A Novice"))
    expected, actual = (
        predictor.simulate(matches, as_of=day, runs=200).table for matches in (saved, changed)
    )
    pd.testing.assert_frame_equal(actual, expected)


def test_listed_playoff_starter_counts(nfl):
    as_saved = hide_results(truncate_at(nfl, pd.Timestamp("2025-02-10")), pd.Timestamp("2025-02-09"))
    with_backup = as_saved.assign(
        away_starter=as_saved["away_starter"].mask(as_saved["date"] == "2025-02-09", "A Novice")
    )
    team = as_saved["away"].iat[-1]
    baseline, weaker = (
        predictor.simulate(x, runs=4000).table.set_index("team").loc[team, "p_championship"]
        for x in (as_saved, with_backup)
    )
    assert weaker < baseline - 0.05


def test_assumed_starters_are_reported(nfl):
    class StarterModel(predictor.Elo):
        def likely_starters(self):
            return pd.DataFrame({"team": ["KC"], "starter": ["Patrick Mahomes"], "chance": [0.9]})

    for day in ("2025-11-01", "2025-01-07"):
        assert "KC Patrick Mahomes" in " ".join(
            predictor.simulate(nfl, StarterModel(), as_of=day, runs=10).notes
        )


def test_outdated_season_is_not_projected_by_default():
    old = build_season("bundesliga-2", 18)
    with pytest.raises(UserError, match=r"192 days old.*football-data.*season=2023"):
        project(old, as_of="2024-10-01")
    assert project(old, as_of="2024-10-01", season=2023).table["played"].tolist() == [34] * 18


def test_predict_reports_a_stale_league_despite_a_fresh_background_league():
    table = pd.concat(
        [
            build_season("bundesliga-2", 18),
            build_season("bundesliga", 4, year=2024).replace("Club", "FC", regex=True),
        ]
    )
    matches = leagues.read(table, sport="soccer")
    matches["background"] = matches["league"] == "bundesliga"
    for options in ({}, {"match": ("Club AAA", "Club BBB")}):
        notes = " ".join(predictor.predict(matches, as_of="2024-09-20", **options).notes)
        assert "bundesliga-2 is 181 days old" in notes
        assert "provider='football-data'" in notes


def test_named_league_selects_the_season_in_progress(cli, mirror, data):
    mirror.serve_openfootball(data)
    error = cli("simulate", "bundesliga").error
    assert "bundesliga is out of date" in error
    assert "accept-terms football-data" in error
    assert cli("simulate", "bundesliga", "--season", 2023, "--runs", 10).code == 0


def test_meetings_on_the_command_line(cli, write):
    file = write(truncate_at(build_season("Sunday", 6), get_day_after_round(4)).to_csv(index=False))
    assert "--meetings 2" in cli("simulate", file).error
    assert "18 fixtures are not listed" in cli("simulate", file, "--meetings", 2, "--runs", 10).err
