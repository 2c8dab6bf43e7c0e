"""The NFL's and the NHL's statistics. The values in this file are simulated."""

import gzip
import json
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from mirror import NFL, NHL, reply

import leagues
from leagues.schema.visibility import before_match

STATS = "/github.com/nflverse/nflverse-data/releases/download/stats_team/stats_team_week_2016.csv"
GAMES = """game_id,season,game_type,week,gameday,away_team,away_score,home_team,home_score
a,2016,REG,1,2016-09-11,SD,27,KC,33
b,2016,REG,17,2017-01-01,KC,,SD,
"""
TEAM_WEEKS = """season,week,team,opponent_team,attempts,sacks_suffered,carries,passing_epa,rushing_epa
2016,1,KC,LAC,40,3,20,5.5,-1.5
2016,1,LAC,KC,30,1,30,-7,2
2016,17,KC,LAC,30,1,30,9,9
"""
RESULTS = """date,home,away,home_score,away_score,decided_in
2012-01-10,Phoenix Coyotes,Boston Bruins,3,2,shootout
2012-01-11,Phoenix Coyotes,Boston Bruins,1,4,regulation
2012-04-20,Boston Bruins,Phoenix Coyotes,2,0,regulation
"""
TEAM_GAMES = """game_id,game_date,home_away,team_abbrev,goals,shots_on_goal
2011020001,2012-01-10,away,BOS,2,31
2011020001,2012-01-10,home,PHX,3,21
2011020002,2012-01-11,away,BOS,4,32
2011020002,2012-01-11,home,PHX,1,22
2011030111,2012-04-21,away,PHX,0,23
2011030111,2012-04-21,home,BOS,2,33
"""
GOALIE_GAMES = """\
game_id,game_date,home_away,team_abbrev,player_id,player_name,starter,toi,shots_against,goals_against
2011020002,2012-01-11,away,BOS,7,A. Elm,True,60:00,22,1
2011020002,2012-01-11,home,PHX,9,B. Ash,False,40:00,20,1
2011020002,2012-01-11,home,PHX,8,A. Elm,True,20:00,12,3
"""
MONEYPUCK = """\
gameId,playerTeam,opposingTeam,home_or_away,gameDate,situation,iceTime,\
xGoalsFor,xGoalsAgainst,goalsFor,goalsAgainst
2011020001,{0},{1},AWAY,20120110,5on5,3000,1.0,1.0,1,1
2011020001,{0},{1},AWAY,20120110,all,3900,{2},{3},2,2
"""


def read_texts(tmp_path, *texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv.gz").write_bytes(gzip.compress(text.encode()))
    return leagues.read(tmp_path)


def test_nfl_statistics_join_by_week_across_a_move_and_stay_hidden(tmp_path, caplog):
    table = read_texts(tmp_path, GAMES, TEAM_WEEKS)
    assert table.loc[0, ["home_epa", "away_epa", "home_plays", "away_dropbacks"]].tolist() == [4, -5, 63, 31]
    assert np.isnan(table["away_epa"][1])
    assert "games without a result skipped: 1" in caplog.text
    assert "home_epa" not in before_match(table)


def test_results_without_weeks_get_statistics_only_if_no_meeting_is_missing(tmp_path):
    results = "date,home,away,home_score,away_score,sport\n2017-01-01,SD,KC,27,37,nfl\n"
    assert "home_epa" not in read_texts(tmp_path, results, TEAM_WEEKS + "2016,17,LAC,KC,30,1,30,0,0\n")
    table = read_texts(tmp_path, results + "2016-09-11,KC,SD,33,27,nfl\n", TEAM_WEEKS)
    assert (table["home_epa"][0], table["away_epa"][1]) == (4, 18)


def test_statistics_alone_require_results(tmp_path):
    with pytest.raises(leagues.DataError, match="Add nfl as a source"):
        read_texts(tmp_path, TEAM_WEEKS)


def test_nfl_downloads_its_statistics(mirror, caplog):
    mirror.files |= {NFL: GAMES.encode(), STATS: TEAM_WEEKS.encode()}
    assert leagues.load("nfl", season=2016)["home_epa"][0] == 4
    assert "statistics of 1999 to 2015, which" in caplog.text
    mirror.asked.clear()
    assert leagues.load("nfl", season=2016, warm_up=False)["home_epa"][0] == 4
    assert [path for path, _ in mirror.asked] == [NFL, STATS]  # Without its final, the file is revalidated.


@pytest.mark.parametrize(
    "fault", [reply(500), reply(200, GAMES.encode()), reply(200, TEAM_WEEKS.replace("2016", "2015").encode())]
)
def test_nfl_continues_without_statistics(mirror, caplog, fault):
    mirror.files[NFL] = GAMES.encode()
    mirror.scripts[STATS] = [fault] * 9
    table = leagues.load("nfl", season=2016, warm_up=False)
    assert (len(table), "home_epa" in table) == (2, False)
    assert "Continuing without" in caplog.text


def test_box_scores_find_games_on_consecutive_days_and_on_utc_dates(tmp_path):
    table = read_texts(tmp_path, RESULTS, TEAM_GAMES, GOALIE_GAMES)
    assert table["date"].dt.day.tolist() == [10, 11, 20]
    assert table[["home_shots", "away_shots"]].to_numpy().tolist() == [[21, 31], [22, 32], [33, 23]]
    starters = table.loc[1, ["away_starter", "home_starter", "home_starter_goals_against"]]
    assert starters.tolist() == ["A. Elm", "A. Elm (8)", 3]


def test_moneypuck_alone_finds_the_home_team_and_invents_no_winner(tmp_path, caplog):
    table = read_texts(
        tmp_path, MONEYPUCK.format("ARI", "ARI", 2.5, 1.5), MONEYPUCK.format("BOS", "ARI", 1.5, 2.5)
    )
    row = table[["away", "home_score", "away_score", "decided_in", "home_xg", "neutral"]]
    assert row.to_numpy().tolist() == [["Boston Bruins", 2, 2, "shootout", 2.5, False]]
    assert "winner is not given" in caplog.text


def test_moneypuck_never_changes_a_result(tmp_path):
    table = read_texts(tmp_path, MONEYPUCK.format("BOS", "ARI", 1.5, 2.5), RESULTS)
    assert table["home_score"].tolist() == [3, 1, 2]
    assert table.loc[0, ["home_xg", "away_xg"]].tolist() == [2.5, 1.5]


def test_a_negative_count_is_rejected(tmp_path):
    with pytest.raises(leagues.DataError, match="row 3: 'shots_on_goal' cannot be negative"):
        read_texts(tmp_path, TEAM_GAMES.replace(",21\n", ",-21\n"))


def serve_statistics(mirror, teams, goalies, games=None, page_size=None):
    """Simulate the statistics API from box scores. `page_size` limits the rows of a response."""
    names = {"game_id": "gameId", "game_date": "gameDate", "team_id": "teamId", "player_id": "playerId"}
    names |= {"shots_on_goal": "shotsForPerGame", "player_name": "goalieFullName", "starter": "gamesStarted"}
    names |= {"team_abbrev": "teamAbbrev", "shots_against": "shotsAgainst", "goals_against": "goalsAgainst"}
    tables = {"team": teams.drop(columns="team_abbrev"), "goalie": goalies.astype({"starter": int})}

    def handle_request(handler):
        url = urlsplit(handler.path)
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        if url.path.endswith("/summary"):
            table = tables[url.path.split("/")[-2]].filter(names).rename(columns=names)
            season, game_type = int(query["cayenneExp"][9:13]), int(query["cayenneExp"][-1])
            rows = table[table["gameId"] // 10**4 == 100 * season + game_type].to_dict("records")
            sent = rows[int(query.get("start", 0)) :][:page_size]
            handler.answer(200, json.dumps({"data": sent, "total": len(rows)}).encode())
        elif url.path.endswith("/game") and games:
            handler.answer(200, json.dumps({"data": games, "total": len(games)}).encode())
        elif handler.path in mirror.files:
            handler.answer(200, mirror.files[handler.path])
        else:
            handler.answer(404)

    mirror.fault = handle_request


@pytest.fixture
def nhl_season():
    """2024-25 in the service's layouts: 720 games, and then 16 playoff wins for Boston."""
    games = []
    teams = []
    for number in range(736):
        playoff = number >= 720
        game_id = 2024020001 + number + 10**4 * playoff
        day = f"{pd.Timestamp('2024-10-04') + pd.Timedelta(days=number - 600 if playoff else number // 6):%F}"
        home, away = (6, 10) if playoff else (1 + number % 6, 12 + number % 6)
        game = {"id": game_id, "season": 20242025, "gameDate": day, "gameType": 2 + playoff, "gameStateId": 7}
        game |= {"homeTeamId": home, "visitingTeamId": away, "homeScore": 3, "visitingScore": 2}
        games.append(game | {"period": 5 if number == 1 else 3})
        teams += [(game_id, day, home, "", 30), (game_id, day, away, "", 25)]
    unneeded = games[-1] | {"id": 2024030999, "gameDate": "2025-06-20", "gameStateId": 1}
    teams = pd.DataFrame(teams, columns=["game_id", "game_date", "team_id", "team_abbrev", "shots_on_goal"])
    goalie = {"game_id": 2024020001, "game_date": "2024-10-04", "team_abbrev": "NJD", "player_id": [1, 2]}
    goalie |= {"player_name": ["Al Elm", "Bo Ash"], "starter": [0, 1], "shots_against": [5, 20]}
    return teams, pd.DataFrame(goalie | {"goals_against": 1}), [*games, unneeded]


@pytest.mark.parametrize(("page_size", "request_count"), [(None, 5), (100, 20)])
def test_a_finished_nhl_season_comes_in_bulk(mirror, nhl_season, page_size, request_count):
    serve_statistics(mirror, *nhl_season, page_size=page_size)
    table = leagues.load("nhl", season=2024, warm_up=False)
    assert (len(table), table["home_shots"].sum(), table["away_shots"].sum()) == (736, 736 * 30, 736 * 25)
    assert table.loc[0, ["home_starter", "home_starter_shots_against"]].tolist() == ["Bo Ash", 20]
    assert len(mirror.asked) == request_count
    pd.testing.assert_frame_equal(leagues.load("nhl", season=2024, warm_up=False), table)
    assert len(mirror.asked) == request_count


@pytest.mark.parametrize(
    ("index", "change"), [(5, {"gameStateId": 1}), (735, {"gameStateId": 1}), (1, {"visitingScore": 3})]
)
def test_an_invalid_game_list_falls_back_on_weekly_requests(mirror, nhl_season, index, change):
    teams, goalies, games = nhl_season
    games[index] |= change
    serve_statistics(mirror, teams, goalies, games)
    with pytest.raises(leagues.DownloadError, match="schedule"):
        leagues.load("nhl", season=2024, warm_up=False)
    assert mirror.asked[1][0] == f"{NHL}/2024-10-04"


def test_an_invalid_goalie_response_drops_only_the_goalies(mirror, nhl_season, caplog):
    teams, goalies, games = nhl_season
    serve_statistics(mirror, teams, goalies.drop(columns="player_name"), games)
    table = leagues.load("nhl", season=2024, warm_up=False)
    assert ("home_shots" in table, "home_starter" in table) == (True, False)
    assert "without the NHL's goalies of 2024" in caplog.text


def test_real_box_scores_come_through_the_service_as_they_do_from_files(mirror, data):
    directory = data / "nhl/box_scores"
    mirror.serve_nhl(data)
    serve_statistics(
        mirror, pd.read_csv(directory / "team_games.csv"), pd.read_csv(directory / "goalie_games.csv")
    )
    played = leagues.load("nhl", season=2024, warm_up=False).query("status == 'played'").set_index("match_id")
    saved = leagues.read(directory).set_index("match_id").loc[played.index]
    assert len(played) == 971
    for name in ("home", "home_score", "home_shots", "away_shots", "away_starter_goals_against"):
        assert played[name].tolist() == saved[name].tolist()
    assert (played["decided_in"] == saved["decided_in"]).mean() > 0.99


def test_every_real_nfl_game_since_2016_has_statistics(data):
    table = leagues.read(data / "nfl/games_1999_2025_midseason.csv", data / "nfl/stats_team")
    played = table[(table["season"] >= 2016) & table["home_score"].notna()]
    epa_difference = played["home_epa"] - played["away_epa"]
    assert epa_difference.notna().all()
    assert epa_difference.corr(played["home_score"] - played["away_score"]) > 0.8
