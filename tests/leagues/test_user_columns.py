"""Declaring a user's columns, and reading priors."""

import pandas as pd
import pytest

import leagues
from leagues.loaders.priors import read_priors

USER_CSV = """date,home,away,home goals,away goals,odds_home,odds_away,Derby,Home Travel,Away Travel,home_xg,away_xg,home_tackles,away_tackles
2024-01-01,A,B,1,0,1.8,2.1,yes,0,120,1.1,0.4,20,22
2024-01-08,B,A,2,2,1.9,2.0,no,0,,1.3,1.4,18,25
"""  # noqa: E501
FOOTBALL_DATA = """Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,FTR,HTHG,HTAG,HC,AC,B365H,B365D,B365A,derby
E0,13/08/2016,Burnley,Swansea,0,1,A,0,0,7,4,2.4,3.3,3.25,0
,,,,,,,,,,,,,,
E0,14/08/2016,Arsenal,Chelsea,3,4,A,1,1,5,4,2.4,3.5,3.1,1
"""


def test_a_column_is_hidden_until_it_is_declared(write):
    file = write(USER_CSV)
    assert not {"Derby", "derby", "Home Travel"} & set(leagues.before_match(leagues.read(file)))
    visible = leagues.before_match(leagues.read(file, known_before=["derby", "travel"]))
    assert visible["derby"].tolist() == [1, 0]
    assert visible["away_travel"].fillna(-1).tolist() == [120, -1]
    assert "home_tackles" not in visible


def test_declaration_survives_slicing_restriction_and_parquet(write, tmp_path):
    table = leagues.read(write(USER_CSV), known_before="derby", statistics="tackles")
    table.iloc[1:].to_parquet(tmp_path / "saved.parquet")
    reloaded = pd.read_parquet(tmp_path / "saved.parquet")
    assert "derby" in leagues.before_match(leagues.restrict(reloaded, "results"))
    assert "home_tackles" in leagues.restrict(reloaded, "stats")
    assert "home_tackles" not in leagues.restrict(reloaded, "results")
    assert "home_tackles" not in leagues.before_match(reloaded)


@pytest.mark.parametrize(
    "name", ["score", "away_score", "goals", "home goals", "odds_home", "odds", "xg", "home_xg"]
)
def test_a_score_price_or_statistic_cannot_be_known_before(write, name):
    with pytest.raises(leagues.UserError, match=name):
        leagues.read(write(USER_CSV), known_before=[name])


@pytest.mark.parametrize("name", ["tackles", "home_tackles"])
def test_a_users_statistic_cannot_be_known_before_too(write, name):
    with pytest.raises(leagues.UserError, match="both"):
        leagues.read(write(USER_CSV), known_before=[name], statistics=["tackles"])


def test_a_column_may_be_added_to_a_publishers_file(write):
    assert leagues.read(write(FOOTBALL_DATA), known_before=["derby"])["derby"].tolist() == [0, 1]


@pytest.mark.parametrize("name", ["FTHG", "hthg", "HC", "B365H", "FTR"])
def test_a_publishers_own_columns_cannot_be_declared(write, name):
    with pytest.raises(leagues.UserError, match="publisher's"):
        leagues.read(write(FOOTBALL_DATA), known_before=[name])


def test_a_second_file_brings_its_columns_to_the_right_sides(write):
    user_table = pd.DataFrame({"date": ["2016-08-14"], "home": "Arsenal", "away": "Chelsea"})
    table = leagues.read(
        write(FOOTBALL_DATA), user_table.assign(home_out=2, away_out=5), known_before=["out"]
    )
    assert table[["home_out", "away_out", "home_score"]].iloc[-1].tolist() == [2, 5, 3]


def test_text_in_a_declared_column_names_its_row(write):
    with pytest.raises(leagues.DataError, match=r"row 2.*far"):
        leagues.read(write(USER_CSV.replace("120", "far")), known_before=["travel"])


def test_priors_are_read_by_season_and_team(write):
    file = write("Win totals\n\nSeason;Team;Wins\n2024-25;A;10,5\n2024-25;B;6\n")
    assert read_priors(file) == {"wins": {2024: {"A": 10.5, "B": 6}}}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("2024,A,9\n2024,a,8", "row 3.*twice"),
        ("2024,A,9\n2024,B,", "row 3.*empty"),
        ("2024,A,9\n,B,3", "row 3.*season"),
        ("2024,A,9\n2024,B,1500", "row 3.*rating"),
        ("2024,A,9\n2024,B,many", "row 3.*many"),
        ("2024,A,9", "row 2.*compare"),
    ],
)
def test_invalid_priors_are_rejected(write, rows, cause):
    with pytest.raises(leagues.DataError, match=cause):
        read_priors(write(f"season,team,wins\n{rows}\n"))
