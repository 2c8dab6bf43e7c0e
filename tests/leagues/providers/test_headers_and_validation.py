"""Header parsing, table layouts and plausibility checks."""

import json
import logging

import numpy as np
import pandas as pd
import pytest

import leagues


def read_one_row(write, headers, cells, **options):
    text = f"Date,Home,Away,{headers}\n2024-01-20,Alder,Birch,{cells}\n"
    return leagues.read(write(text), **options).iloc[0]


@pytest.fixture
def season():
    """A simulated season in which the lower-numbered team is the stronger, with odds that reflect that."""
    rng = np.random.default_rng(0)
    home, away = np.nonzero(~np.eye(12, dtype=bool))
    expected_margin = 1.5 * (away - home) + 0.5
    probability = 1 / (1 + np.exp(-expected_margin / 7))
    return pd.DataFrame(
        {
            "date": pd.Timestamp("2022-09-01") + pd.to_timedelta(rng.permutation(len(home)), "D"),
            "home": [f"Club {number}" for number in home],
            "away": [f"Club {number}" for number in away],
            "home_score": rng.poisson(22 + expected_margin / 2),
            "away_score": rng.poisson(22 - expected_margin / 2),
            "odds_home": 0.98 / probability,
            "odds_away": 0.98 / (1 - probability),
            "handicap_line": -expected_margin,
        }
    ).sort_values("date", ignore_index=True)


@pytest.mark.parametrize(
    "headers",
    [
        "hgoal,vgoal",
        "PTS_home,PTS_away",
        "team_h_score,team_a_score",
        "Score A,Score B",
        "goals.home,goals.away",
    ],
)
def test_score_headers(write, headers):
    row = read_one_row(write, headers, "4,1")
    assert (row.home_score, row.away_score) == (4, 1)


@pytest.mark.parametrize(
    ("headers", "cells", "expected"),
    [
        ("1,X,2", "2.1,3.4,3.6", {"odds_home": 2.1, "odds_draw": 3.4, "odds_away": 3.6}),
        ("Pinnacle_H,Pinnacle_D,Pinnacle_A", "2.1,3.4,3.6", {"odds_away": 3.6, "pinnacle_odds_home": 2.1}),
        ("PSH,PSA,PSCH,PSCA", "1.8,2.1,1.7,2.2", {"odds_home": 1.7, "early_pinnacle_odds_home": 1.8}),
        ("home_ml_open,away_ml_open", "-200,175", {"early_odds_home": 1.5, "odds_source": "open"}),
        ("AH Line,AH Home Odds,AH Away Odds", "0,1.9,2.0", {"odds_handicap_home": 1.9, "handicap_line": 0}),
        ("Over 2.5,Under 2.5", "1.8,2.05", {"odds_under": 2.05, "total_line": 2.5}),
        ("Total,Over Odds,Under Odds", "44.5,-125,100", {"odds_over": 1.8, "total_line": 44.5}),
        ("Home Spread,Away Spread", "-3.5,3.5", {"handicap_line": -3.5}),
    ],
)
def test_odds_headers(write, headers, cells, expected):
    assert read_one_row(write, headers, cells)[list(expected)].to_dict() == expected


def test_columns_that_only_resemble_odds_are_unused(write):
    row = read_one_row(write, "Score,Total,avg_home,avg_away,Spread", "2-1,3,0.6,0.4,7")
    assert np.isnan(row.odds_home)
    assert not {"total_line", "handicap_line"} & set(row.index)


def test_ambiguous_score_columns_raise_and_the_suggested_mapping_works(write):
    arguments = (write, "Home Goals,Away Goals,Home Points,Away Points", "12,9,80,61")
    with pytest.raises(leagues.DataError, match="'home_score': 'Home Points'"):
        read_one_row(*arguments)
    assert (
        read_one_row(
            *arguments, columns={"home_score": "Home Points", "away_score": "Away Points"}
        ).home_score
        == 80
    )


def test_league_points_alone_give_only_the_result(season):
    margins = np.sign(season["home_score"] - season["away_score"])
    points = {
        "home_points": margins.map({1: 3, 0: 1, -1: 0}),
        "away_points": margins.map({1: 0, 0: 1, -1: 3}),
    }
    table = leagues.read(season[["date", "home", "away"]].assign(**points))
    assert table["result_only"].all()
    assert (table["home_score"] - table["away_score"]).tolist() == margins.tolist()


def test_always_winning_home_team_raises_and_the_suggested_mapping_works(season):
    scores = season[["home_score", "away_score"]]
    frame = season[["date", "home", "away"]].assign(
        home_score=scores.max(axis=1) + 1, away_score=scores.min(axis=1)
    )
    with pytest.raises(leagues.DataError, match=r"columns={'winner': 'home', 'loser': 'away'}"):
        leagues.read(frame, sport="nfl")
    table = leagues.read(frame, sport="nfl", columns={"winner": "home", "loser": "away"})
    assert table["neutral"].all()
    assert 0.3 < (table["home_score"] > table["away_score"]).mean() < 0.7


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dropped", [[], ["odds_home", "odds_away"]])
def test_a_spread_gets_the_home_sides_sign(season, sign, dropped):
    frame = season.drop(columns=["handicap_line", *dropped]).assign(spread=sign * season["handicap_line"])
    assert leagues.read(frame)["handicap_line"].tolist() == season["handicap_line"].tolist()


def test_swapped_odds_are_reported(season, caplog):
    leagues.read(season.rename(columns={"odds_home": "odds_away", "odds_away": "odds_home"}))
    assert "odds exchanged" in caplog.text


def test_the_favourites_spread(write):
    text = "date,team_home,team_away,team_favorite_id,spread_favorite\n"
    text += "2023-09-10,Chicago Bears,Detroit Lions,CHI,-3\n2023-09-17,Buffalo Bills,Miami Dolphins,MIA,-5\n"
    assert leagues.read(write(text))["handicap_line"].tolist() == [-3, 5]


def test_no_match_after_today_has_a_result(write, caplog):
    table = leagues.read(write("date,home,away,score\n2024-01-06,A,B,2-1\n2099-01-06,B,A,0-0\n"))
    assert table["status"].tolist() == ["played", "scheduled"]
    assert "in the future" in caplog.text


@pytest.mark.parametrize("label", [2022, 2023, 2223, "2022/23"])
def test_a_season_is_its_first_year(season, label, write):
    assert set(leagues.read(write(season.assign(season=label).to_csv(index=False)))["season"]) == {2022}


@pytest.mark.parametrize(("given", "read"), [(2023, 2023), (2223, 2022)])
def test_a_data_frame_keeps_the_years_that_it_gives(season, given, read):
    assert set(leagues.read(season.assign(season=given))["season"]) == {read}


def test_a_team_log_with_shortened_opponents_gives_the_matches(season):
    def build_team_log(side, other_side, venue):
        return pd.DataFrame(
            {
                "Date": season["date"],
                "Team": season[side],
                "Opp": season[other_side].str.replace("Club 1", "C1"),
                "Venue": venue,
                "GF": season[f"{side}_score"],
                "GA": season[f"{other_side}_score"],
                "Odds": season[f"odds_{side}"],
            }
        )

    table = leagues.read(
        pd.concat([build_team_log("away", "home", "Away"), build_team_log("home", "away", "Home")])
    )
    columns = ["home", "away", "home_score", "away_score", "odds_home", "odds_away"]
    assert table[columns].to_numpy().tolist() == leagues.read(season)[columns].to_numpy().tolist()


def test_a_schedules_unplayed_games_are_no_wins(write):
    text = "Date,Winner,Pts,,Loser,Pts\n2023-09-02,(5) Alder,30,N,Birch,7\n2023-09-09,Cedar,,@,(4) Alder,\n"
    played, upcoming = leagues.read(write(text)).itertuples()
    assert played.neutral
    assert (upcoming.home, upcoming.status) == ("Alder", "scheduled")


def test_country_codes_are_stripped_from_names(write):
    text = "Date,Home,Score,Away\n2023-09-19,Alder eng,2-0,de Birch\n2023-10-03,Birch de,1-1,eng Alder\n"
    assert leagues.read(write(text))["away"].tolist() == ["Birch", "Alder"]


@pytest.mark.parametrize("pairing", ["Alder - Birch", "Alder vs Birch", "Birch @ Alder"])
def test_both_sides_in_one_cell(write, pairing):
    assert leagues.read(write(f"Date,Match\n2024-01-20,{pairing}\n")).loc[0, "home"] == "Alder"


def test_matches_nested_by_day(write):
    game = {"teams": {"home": {"name": "Alder"}, "away": {"name": "Birch"}}, "goals": {"home": 2, "away": 0}}
    document = {"data": {"dates": [{"date": f"2024-01-{day}", "games": [game]} for day in (13, 20)]}}
    assert leagues.read(write(json.dumps(document), "a.json"))["home_score"].tolist() == [2, 2]


def test_column_mapping_is_logged(write, caplog):
    with caplog.at_level(logging.INFO, "leagues"):
        read_one_row(write, "hg,ag,1,X,2,Coral odds", "2,1,2.1,3.4,3.6,2", sport="soccer")
    summary = "as soccer: sides 'Home', 'Away'; score 'hg', 'ag'; odds '1', 'X', '2'; not used 'Coral odds'."
    assert summary in caplog.text
    assert "date='Date'" in caplog.text


def test_two_rows_joined_by_the_games_id(write):
    text = "game_id,date,team,home_away,goals\n7,2024-01-20,Birch,away,1\n7,2024-01-20,Alder,home,3\n"
    (row,) = leagues.read(write(text)).itertuples()
    assert (row.home, row.home_score, row.away_score) == ("Alder", 3, 1)


def test_a_row_for_each_bookmaker(write):
    text = "date,home,away,score,bookmaker,home_odds,away_odds\n"
    text += "2024-01-20,A,B,2-1,Pinnacle,1.5,2.8\n2024-01-20,A,B,2-1,Elm Bet,1.6,2.4\n"
    (row,) = leagues.read(write(text)).itertuples()
    assert (row.pinnacle_odds_home, row.book_elmbet_odds_away) == (1.5, 2.4)
    assert row.odds_home == pytest.approx(2 / (1 / 1.5 + 1 / 1.6))


def test_a_row_for_each_price(write, caplog):
    prices = ["h2h,Alder,,1.5", "h2h,Birch,,2.7", "totals,Over,44.5,1.9", "totals,Under,44.5,1.95"]
    prices += ["spreads,Birch,3.5,1.8", "spreads,Alder,-3.5,2.0", "corners,Over,9.5,1.9"]
    rows = "".join(f"2024-01-20,Alder,Birch,Pinnacle,{price}\n" for price in prices)
    (row,) = leagues.read(write("date,home,away,bookmaker,market,selection,line,odds\n" + rows)).itertuples()
    assert (row.odds_away, row.total_line, row.odds_under) == (2.7, 44.5, 1.95)
    assert (row.handicap_line, row.pinnacle_odds_handicap_away) == (-3.5, 1.8)
    assert "other markets or selections skipped: 1" in caplog.text


def test_offers_round_trip(season):
    table = leagues.read(season.drop(columns="handicap_line"))
    assert leagues.read(leagues.offers(table))["odds_home"].tolist() == table["odds_home"].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "Date,Visitor,Score,Home\n2024-01-20,Birch,1-3,Alder",
        "Date,Visitor,Score1,Home,Score2\n2024-01-20,Birch,1,Alder,3",
        "Date,Team1,Score1,Team2,Score2\n2024-01-20,Birch,1,@Alder,3",
        "Team,Date,,Opp,W/L,Tm,Opp\nBirch,2024-01-20,@,Alder,L,1,3",
        "Team,Date,Opponent,Result\nBirch,2024-01-20,at Alder,L 3-1",
        "Date,WTeamID,WScore,LTeamID,LScore,WLoc\n2024-01-20,Alder,3,Birch,1,H",
    ],
)
def test_home_team_and_score_are_identified(write, text):
    (row,) = leagues.read(write(text)).itertuples()
    assert (row.home, row.home_score, row.away_score, row.neutral) == ("Alder", 3, 1, False)


def test_ranking_points_are_not_the_score(write):
    text = "Date,Player_1,Player_2,Winner,Pts_1,Pts_2\n2020-01-06,Al,Bo,Bo,9000,3000\n"
    assert leagues.read(write(text)).loc[0, ["home_score", "away_score"]].tolist() == [0, 1]
