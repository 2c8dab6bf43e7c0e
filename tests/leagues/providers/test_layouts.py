"""Small synthetic files in commonly downloaded layouts."""

from pathlib import Path

import numpy as np
import pytest

import leagues

FILES = Path(__file__).parent / "files"


def read_files(*names, **options):
    return leagues.read([FILES / name for name in names], **options)


def format_scores(table):
    return [f"{row.home_score:g}-{row.away_score:g}" for row in table.itertuples()]


def test_league_points_are_not_the_score():
    assert format_scores(read_files("points_as_score.csv")) == ["2-1", "0-0", "1-4", "2-2", "1-0", "0-1"]


def test_long_break_does_not_split_a_season():
    assert read_files("season_with_long_break.csv")["season"].tolist() == [2019] * 12


def test_night_games_are_matched_to_odds_dated_in_utc():
    assert (
        read_files("local_results.csv", "utc_odds.csv", sport="nfl")["odds_home"].notna().tolist()
        == [True] * 5
    )


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"winner": "Winner/tie", "loser": "Loser/tie"},
        {"home": "Winner/tie", "away": "Loser/tie", "home_score": "PtsW", "away_score": "PtsL"},
    ],
)
def test_an_at_sign_puts_the_loser_at_home(columns):
    table = read_files("winner_at_loser.csv", columns=columns)
    assert format_scores(table) == ["17-24", "30-10", "13-20", "27-26", "14-21", "16-9"]
    assert table["home"].iloc[0] == "Birch Foxes"
    assert not table["neutral"].any()


@pytest.mark.parametrize("columns", [{}, {"home": "team", "away": "opponent"}])
def test_a_team_log_gives_each_match_once(columns):
    table = read_files("team_log_venue.csv", columns=columns)
    first = table.iloc[0]
    assert len(table) == 5
    assert (first.home, first.home_score, first.away_score, first.away) == ("Birch", 1, 3, "Alder")
    assert (first.home_shots, first.away_shots, first.home_shots_on_target) == (8, 12, 2)


def test_flags_and_totals():
    table = read_files("stadium_neutral.csv")
    assert table["neutral"].tolist() == [False] * 5 + [True]
    assert table["playoff"].tolist() == [False] * 4 + [True] * 2
    assert set(table["total_line"]) == {42.5}


def test_opening_and_closing_prices():
    first = read_files("odds_open_close.xlsx").iloc[0]
    assert (first.odds_home, first.odds_away, first.early_odds_home) == (1.6, 2.4, 1.6)
    assert (first.handicap_line, first.odds_handicap_away) == (-3.5, 1.91)
    assert (first.total_line, first.odds_over, first.early_total_line) == (41.5, 1.91, 41.5)
    assert "best_odds_home" not in first


def test_notes_and_xg():
    table = read_files("notes_and_xg.csv")
    assert table["status"].tolist() == ["played", "played", "awarded", "cancelled", "played"]
    assert table[["home_xg", "away_xg"]].iloc[0].tolist() == [1.9, 0.4]
    assert table["neutral"].tolist() == [False] * 4 + [True]
    assert table["decided_in"].iloc[-1] == "overtime"


def test_a_shootout_in_brackets():
    tie = read_files("shootout_in_brackets.csv").iloc[-2]
    assert (tie.home_score, tie.away_score, tie.decided_in) == (1, 1, "shootout")


def test_a_world_cup_is_neutral_and_marks_extra_time():
    table = read_files("cup_extra_time.json")
    assert table["neutral"].all()
    assert table["decided_in"].tolist()[2:] == ["overtime", "regulation", "shootout"]


def test_a_walkover_is_not_rated():
    assert (
        read_files("walkover_comment.csv")["status"].tolist() == ["played"] * 2 + ["awarded"] + ["played"] * 2
    )


def test_both_goalies():
    first = read_files("visitor_goalie.csv", sport="nhl").iloc[0]
    assert (first.home_starter, first.away_starter) == ("Bo Moss", "Ann Vale")


def test_unpaired_starter_column_is_unused(write, caplog):
    text = (FILES / "visitor_goalie.csv").read_text().replace("Visitor Goalie", "Other")
    assert "home_starter" not in leagues.read(write(text), sport="nhl")
    assert "the other side has none" in caplog.text


def test_times_are_not_scores():
    assert read_files("times_as_scores.csv")["status"].tolist() == ["played"] * 3 + ["scheduled"] * 2


def test_rank_zero_is_unplaced():
    ranks = read_files("rank_zero.csv").set_index("entrant")["rank"]
    assert ranks.to_dict() == {"A": 1, "B": 2, "C": 3, "D": 4, "E": 4}


def test_ranks_may_count_from_zero(write):
    path = write("date,event,entrant,rank\n2024-05-04,X,A,0\n2024-05-04,X,B,1\n2024-05-04,X,C,2\n")
    assert leagues.read(path).set_index("entrant")["rank"].idxmin() == "A"


def test_date_outside_its_season_is_reported(caplog):
    read_files("date_outside_season.csv")
    assert "their season: 3" in caplog.text


def test_invalid_moneyline_is_dropped(caplog):
    assert read_files("one_bad_moneyline.csv")["odds_home"].isna().tolist() == [
        False,
        False,
        True,
        False,
        False,
    ]
    assert "prices dropped: 1" in caplog.text


def test_an_empty_row_without_a_date(caplog):
    assert len(read_files("some_dates_na.csv")) == 4
    assert "without a date skipped: 1" in caplog.text


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("nested_fulltime.json", 6, ("Alder FC", 2, 1)),
        ("visitor_neutral.csv", 5, ("Birch Foxes", 110, 101)),
        ("weeks_no_dates.csv", 5, ("Alder", 2, 0)),
        ("games.pgn", 6, ("Ada", 1, 0)),
    ],
)
def test_files_that_need_no_option(name, count, first):
    table = read_files(name)
    assert leagues.is_played(table).sum() == count
    assert tuple(table.loc[0, ["home", "home_score", "away_score"]]) == first


def test_undated_rounds_cannot_be_merged_with_dates():
    with pytest.raises(leagues.DataError, match="rounds but no dates"):
        read_files("weeks_no_dates.csv", "times_as_scores.csv")


def test_missing_header_is_reported():
    with pytest.raises(leagues.DataError, match="no header"):
        read_files("no_header_gamelog.txt")


@pytest.mark.parametrize("name", ["doubles_columns.csv", "doubles_pairs.csv"])
def test_doubles_rate_the_players(name):
    table = read_files(name)
    assert table["entrant"].nunique() == 8
    assert set(table.groupby("side").size()) == {2}
    first = table[table["event"] == "match 2"].set_index("entrant")["rank"]
    assert first.to_dict() == {"Flo": 1, "Ada": 1, "Bo": 2, "Ed": 2}


def test_a_name_with_an_ampersand_stays_whole(write):
    rows = "2024-01-06,Elm & Yew Albion,Ash & Oak,2-1\n2024-01-13,Ash & Oak,Elm & Yew Albion,0-0\n"
    assert leagues.read(write("date,home,away,score\n" + rows))["home"].iloc[0] == "Elm & Yew Albion"


@pytest.mark.filterwarnings("error")
def test_a_wide_file_has_odds_and_no_warnings():
    assert np.isfinite(read_files("wide_file.csv")[["odds_home", "odds_draw", "odds_away"]]).all(axis=None)
