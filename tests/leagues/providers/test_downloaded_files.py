"""The conventions of commonly downloaded files, on simulated rows."""

import json

import numpy as np
import pandas as pd
import pytest

import leagues


@pytest.fixture
def read(tmp_path):
    def read(text, name="results.csv", **options):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return leagues.read(path, **options)

    return read


def get_scores(table):
    return list(zip(table.home_score, table.away_score, strict=True))


def read_cup(read, *rows):
    return read("\n".join(["Date,Home,Score,Away,Match Report,Notes", *rows]), sport="soccer")


def test_a_tie_won_in_extra_time_was_a_draw(read):
    table = read_cup(read, "2024-03-12,Alder,3–1,Birch,,Required Extra Time", "2024-03-13,Cedar,3–1,Elm,,")
    assert get_scores(table) == [(1, 1), (3, 1)]
    assert (table.home_extra_time[0], table.away_extra_time[0]) == (2, 0)


def test_a_second_leg_was_tied_on_aggregate(read):
    table = read_cup(read, "2024-02-20,Birch,2–1,Alder,,", "2024-03-12,Alder,3–1,Birch,,Required Extra Time")
    assert get_scores(table) == [(2, 1), (2, 1)]


def test_a_second_leg_without_its_first_is_logged(read, caplog):
    table = read_cup(read, "2024-03-12,Alder,3–1,Birch,,Leg 2 of 2; Required Extra Time")
    assert get_scores(table) == [(3, 1)]
    assert "may include extra time" in caplog.text


def test_a_league_match_is_no_first_leg(read):
    text = "Date,Comp,Home,Score,Away\n2024-03-02,League,Birch,1-0,Alder\n2024-03-12,Cup,Alder,2-1 aet,Birch"
    assert get_scores(read(text, sport="soccer")) == [(1, 0), (1, 1)]


def test_a_shootout_outranks_a_note_of_extra_time(read):
    row = read_cup(read, "2024-03-12,Alder,(4) 1–1 (2),Birch,,Required Extra Time").iloc[0]
    assert (row.decided_in, row.home_shootout, row.away_shootout) == ("shootout", 4, 2)


def test_extra_time_is_not_subtracted_twice_from_a_saved_table(read):
    table = read_cup(read, "2024-02-20,Birch,2–1,Alder,,", "2024-03-12,Alder,3–1,Birch,,Required Extra Time")
    assert get_scores(read(table.tail(1).to_csv(index=False))) == [(2, 1)]


@pytest.mark.parametrize(
    "score",
    [
        {"fullTime": {"home": 6, "away": 5}, "penalties": {"home": 5, "away": 4}},
        {"fullTime": {"home": 1, "away": 1}, "penalties": {"home": 1, "away": 0}},
        {"fullTime": {"home": 3, "away": 2}, "extraTime": {"home": 2, "away": 1}},
    ],
)
def test_kicks_and_extra_time_leave_the_score_at_full_time(read, score):
    match = {"utcDate": "2024-03-12T20:00:00Z", "homeTeam": "Alder", "awayTeam": "Birch", "score": score}
    assert get_scores(read(json.dumps({"matches": [match]}), "cup.json")) == [(1, 1)]


def test_a_mapped_score_column_is_paired_with_the_same_unit(read):
    text = "Date,Home,Away,Odds,Goals,Points,Opposition Points,Goals_away,Odds_away\n"
    table = read(text + "2024-03-12,Alder,Birch,1.5,14,104,84,13,2.6", columns={"home_score": "Points"})
    assert get_scores(table) == [(104, 84)]
    assert (table.odds_home[0], table.odds_away[0]) == (1.5, 2.6)


def test_points_are_never_paired_with_goals(read):
    text = "Date,Home,Away,Home points,Away goals\n2024-03-12,Alder,Birch,104,13"
    with pytest.raises(leagues.UserError, match="away_score"):
        read(text, columns={"home_score": "Home points"})


LOG = "Date,Venue,Opponent,Alder Score,Opponent Score\n2024-03-02,Home,Birch,24,14\n2024-03-09,Away,Elm,7,10"


def test_a_log_takes_its_team_from_the_name_of_its_file(read):
    table = read(LOG, "alder_game_log_2024.csv")
    assert list(table.home) == ["Alder", "Elm"]
    assert get_scores(table) == [(24, 14), (10, 7)]


@pytest.mark.parametrize("name", ["results 2024.csv", "birch.csv"])
def test_a_log_not_named_after_its_team_is_rejected(read, name):
    with pytest.raises(leagues.UserError, match="Name the file after the team"):
        read(LOG, name)


def test_opponents_from_abroad_lose_their_countrys_code(read):
    text = "Date,Comp,Venue,GF,GA,Opponent,Team\n2024-03-02,Cup,Away,1 (4),1 (5),es Birch,Alder"
    row = read(text, sport="soccer").iloc[0]
    assert (row.home, row.home_shootout, row.away_shootout) == ("Birch", 5, 4)


def test_undated_results_keep_their_order_and_home_teams(read):
    table = read("Visitor,Visitor Score,Home,Home Score\nAlder,3,Birch,7\nElm,10,Alder,0\nBirch,,Elm,")
    assert list(table.home) == ["Birch", "Alder", "Elm"]
    assert table.date.is_unique
    assert list(table.status) == ["played", "played", "scheduled"]


def test_undated_results_sorted_by_team_are_rejected(read):
    rows = [f"T{home},T{away},1-0" for home in range(5) for away in range(5) if home != away]
    with pytest.raises(leagues.UserError, match="'date' is missing"):
        read("\n".join(["Home,Away,Score", *rows]))


def test_another_bookmaker_fills_a_gap_in_the_main_price(read):
    text = "Date,Home,Away,Score,Pinnacle_H,Pinnacle_A,bet365_H,bet365_A\n"
    table = read(text + "2024-03-02,Alder,Birch,2-0,1.8,2.1,1.7,2.1\n2024-03-09,Elm,Alder,3-1,Na,Na,1.5,2.6")
    assert list(table.odds_home) == [1.8, 1.5]
    assert table.pinnacle_odds_home.count() == 1


def build_hockey_table(**columns):
    days = pd.date_range("2020-09-10", periods=10)
    prices = {"odds_home": 2.4, "odds_draw": 4.1, "odds_away": 2.6}
    game = {"home": "Dallas Stars", "away": "Boston Bruins", "home_score": 3, "away_score": 2}
    return pd.DataFrame({"date": days, **game, **prices, **columns})


def test_three_way_odds_require_an_overtime_column(read):
    assert read(build_hockey_table().to_csv(index=False), sport="nhl").odds_home.isna().all()
    assert (
        read(build_hockey_table(OT=["OT", ""] * 5).to_csv(index=False), sport="nhl").odds_home.notna().all()
    )


def test_playoffs_that_ran_into_the_autumn_keep_their_season(read):
    assert set(read(build_hockey_table().to_csv(index=False), sport="nhl").season) == {2019}


QUARTERS = "Date,Rot,VH,Team,1st,2nd,3rd,4th,Final,Open,Close,ML,2H\n"


def test_the_spread_is_in_the_favourites_row(read):
    rows = [
        "1230,1,V,Utah,0,0,0,0,101,210,212.5,200,0",
        "1230,2,H,GoldenState,0,0,0,0,99,5,6.5,-250,0",
        "102,3,V,LALakers,0,0,0,0,120,pk,2,-130,0",
        "102,4,H,Denver,0,0,0,0,111,220,221,110,0",
    ]
    table = read(QUARTERS + "\n".join(rows), "odds 2018-19.csv")
    assert list(table.date.dt.strftime("%F")) == ["2018-12-30", "2019-01-02"]
    assert list(table.home) == ["GSW", "DEN"]
    assert get_scores(table) == [(99, 101), (111, 120)]
    assert list(table.handicap_line) == [-6.5, 2]
    assert list(table.early_handicap_line) == [-5, 0]
    assert list(table.total_line) == [212.5, 221]
    np.testing.assert_allclose(table.odds_home, [1.4, 2.1])


def test_low_scores_in_quarters_are_football(read):
    rows = "909,1,V,Dallas,0,0,0,0,17,3,3.5,-170,0\n909,2,H,Denver,0,0,0,0,20,44,45,150,0"
    row = read(QUARTERS + rows, "odds 2018-19.csv").iloc[0]
    assert (row.sport, row.handicap_line, row.total_line) == ("nfl", 3.5, 45)
