"""Simulated matches in each provider's file layout, read alone and merged."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import simulated_sources

import leagues

from . import synthetic
from .registry import register_case, write_csv

SIDE_PAIRS = (("home", "away"), ("away", "home"))


def get_season(sport):
    return synthetic.simulate_league(sport).query("season == 2021 and not playoff")


def write_bytes(name, content):
    Path(name).write_bytes(content)
    return name


def write_json(name, content):
    return write_bytes(name, json.dumps(content).encode())


def write_columns(name, matches, headers, **constants):
    """Write the columns in `headers` under the provider's names for them."""
    return write_csv(matches[list(headers)].rename(columns=headers).assign(**constants), name)


def to_american(odds):
    return np.where(odds >= 2, 100 * (odds - 1), -100 / (odds - 1)).round()


def split_sides(matches):
    """Return a row for each team and match, with the visitor first."""
    sides = []
    for side, opponent in SIDE_PAIRS[::-1]:
        names = matches.columns.str.replace(side, "team").str.replace(opponent, "opponent")
        sides.append(matches.set_axis(names, axis=1).assign(side=side, game_id=2021020001 + matches.index))
    return pd.concat(sides).sort_index(kind="stable")


def write_football_data_extra():
    headers = {"home": "Home", "away": "Away", "home_score": "HG", "away_score": "AG"}
    headers |= {"odds_home": "AvgCH", "odds_draw": "AvgCD", "odds_away": "AvgCA"}
    matches = get_season("soccer")
    constants = {"Country": "Denmark", "League": "Superliga", "Season": "2021/2022", "Time": "18:00"}
    return write_columns(
        "DNK.csv", matches, headers, Date=matches["date"].dt.strftime("%d/%m/%Y"), **constants
    )


def write_football_data_org():
    matches = [
        {
            "id": match.Index,
            "utcDate": f"{match.date:%Y-%m-%d}T15:00:00Z",
            "status": "FINISHED",
            "matchday": match.round,
            "stage": "REGULAR_SEASON",
            "competition": {"code": "PL", "name": "Premier League"},
            "season": {"startDate": "2021-09-10", "endDate": "2022-05-22"},
            "homeTeam": {"name": match.home},
            "awayTeam": {"name": match.away},
            "score": {
                "duration": "REGULAR",
                "fullTime": {"home": match.home_score, "away": match.away_score},
            },
        }
        for match in get_season("soccer").itertuples()
    ]
    return write_json(
        "PL.json", {"competition": {"code": "PL", "name": "Premier League"}, "matches": matches}
    )


def write_understat():
    matches = [
        {
            "id": str(match.Index),
            "isResult": True,
            "h": {"id": match.home, "title": f"{match.home} United"},
            "a": {"id": match.away, "title": f"{match.away} United"},
            "goals": {"h": str(match.home_score), "a": str(match.away_score)},
            "xG": {"h": str(match.home_xg), "a": str(match.away_xg)},
            "datetime": f"{match.date:%Y-%m-%d} 15:00:00",
        }
        for match in get_season("soccer").itertuples()
    ]
    return write_json("understat.json", {"dates": matches, "teams": {}})


def write_internationals():
    headers = {"date": "date", "home": "home_team", "away": "away_team"}
    headers |= {name: name for name in ("home_score", "away_score", "neutral")}
    tournaments = np.resize(["Friendly", "FIFA World Cup qualification", "FIFA World Cup"], 90)
    return write_columns(
        "results.csv", get_season("soccer"), headers, tournament=tournaments, city="A", country="B"
    )


def write_football_txt():
    text = """= UEFA Champions League 2021/22

» Group A
  Tue Sep/14 2021
    18.45  Alder (ITA)   v Birch (ENG)   0-0
    21.00  Cedar (ESP)   v Damson (GER)  1-3 (1-1)

» Semifinals
  Tue Apr/26 2022
    21.00  Alder (ITA)   v Damson (GER)  1-0 (0-0)
  Wed May/4
    21.00  Damson (GER)  v Alder (ITA)   3-1 a.e.t. (2-1, 0-1)

» Final
  Sat May/28
    21.00  Birch (ENG)   v Damson (GER)  3-4 pen. 1-1 a.e.t. (1-1, 0-1)
"""
    return write_bytes("cl.txt", text.encode())


def write_world_cup():
    group = {"round": "Matchday 1", "date": "2018-06-14", "time": "18:00 UTC+3", "group": "Group A"}
    group |= {"team1": "Alder", "team2": "Russia", "score": {"ft": [1, 2]}}
    final = {"round": "Final", "date": "2018-07-15", "team1": "Alder", "team2": "Birch"}
    final["score"] = {"ft": [1, 1], "et": [2, 2], "p": [4, 3]}
    return write_json("worldcup.json", {"name": "World Cup 2018", "matches": [group, final]})


def write_fivethirtyeight():
    headers = {"season": "season", "date": "date", "home": "team1", "away": "team2"}
    headers |= {"home_score": "score1", "away_score": "score2", "home_xg": "xg1", "away_xg": "xg2"}
    constants = {"league": "Barclays Premier League", "spi1": 60, "spi2": 50, "nsxg1": 1.2, "nsxg2": 0.9}
    return write_columns("spi_matches.csv", get_season("soccer"), headers, **constants)


def write_nflverse_statistics():
    games = pd.read_csv(write_bytes("games.csv", simulated_sources.build_nfl_games())).query("season == 2024")
    random = np.random.RandomState(0)
    sides = [
        games[["season", "week"]].assign(team=games[f"{side}_team"], opponent_team=games[f"{opponent}_team"])
        for side, opponent in SIDE_PAIRS
    ]
    table = pd.concat(sides)
    for name in ("passing_epa", "rushing_epa", "attempts", "sacks_suffered", "carries"):
        table[name] = random.randint(0, 30, len(table))
    return write_csv(table, "stats_team_week_2024.csv")


def write_hockey_reference():
    matches = get_season("nhl")
    table = matches[["date", "away", "away_score", "home", "home_score"]]
    ending = matches["decided_in"].map({"overtime": "OT", "shootout": "SO"})
    table = table.assign(ending=ending, attendance=17000, notes="")
    return write_csv(
        table.set_axis(["Date", "Visitor", "G", "Home", "G", "", "Att.", "Notes"], axis=1), "NHL.csv"
    )


def write_sportsbook_reviews():
    sides = split_sides(get_season("nhl"))
    table = pd.DataFrame({"Date": sides["date"].dt.strftime("%m%d").astype(int), "Team": sides["team"]})
    table["VH"] = sides["side"].map({"home": "H", "away": "V"})
    tied_score = np.minimum(sides["team_score"], sides["opponent_score"])
    table["1st"] = sides["team_score"].where(sides["decided_in"] == "regulation", tied_score)
    table = table.assign(**{"2nd": 0, "3rd": 0}, Final=sides["team_score"])
    table = table.assign(Open=to_american(sides["early_odds_team"]), Close=to_american(sides["odds_team"]))
    return write_csv(table.assign(CloseOU=sides["total_line"], price=-110), "nhl odds 2021-22.csv")


def write_moneypuck():
    sides = split_sides(get_season("nhl"))
    headers = {"game_id": "gameId", "team": "playerTeam", "opponent": "opposingTeam", "side": "home_or_away"}
    for name, header in (("score", "goals"), ("xg", "xGoals"), ("shots", "shotsOnGoal")):
        headers |= {f"team_{name}": f"{header}For", f"opponent_{name}": f"{header}Against"}
    ice_time = np.where(sides["decided_in"] == "regulation", 3600, 3750)
    dates = sides["date"].dt.strftime("%Y%m%d")
    return write_columns("moneypuck.csv", sides, headers, situation="all", gameDate=dates, iceTime=ice_time)


def write_nhl_box_scores(kind):
    headers = {"game_id": "game_id", "date": "game_date", "side": "home_away", "team": "team_abbrev"}
    sides = split_sides(get_season("nhl"))
    if kind == "teams":
        return write_columns(
            "teams.csv", sides, headers | {"team_score": "goals", "team_shots": "shots_on_goal"}
        )
    headers |= {
        "team_starter": "player_name",
        "opponent_shots": "shots_against",
        "opponent_score": "goals_against",
    }
    return write_columns("goalies.csv", sides, headers, starter=True)


def write_nba_odds():
    matches = get_season("nba")
    headers = {"date": "date", "home": "home", "away": "away", "total_line": "total"}
    headers |= {"home_score": "score_home", "away_score": "score_away"}
    columns = {f"moneyline_{side}": to_american(matches[f"odds_{side}"]) for side in ("home", "away")}
    columns["whos_favored"] = np.where(matches["handicap_line"] < 0, "home", "away")
    columns["spread"] = matches["handicap_line"].abs()
    return write_columns("nba.csv", matches, headers, season=2022, regular=True, id_spread=0, **columns)


def write_odds_api():
    events = []
    for match in get_season("soccer").tail(5).itertuples():
        outcomes = {
            "h2h": [(match.home, match.odds_home, None), ("Draw", match.odds_draw, None)],
            "totals": [("Over", match.odds_over, 2.5), ("Under", match.odds_under, 2.5)],
            "spreads": [(match.home, 1.9, match.handicap_line), (match.away, 1.94, -match.handicap_line)],
        }
        outcomes["h2h"].append((match.away, match.odds_away, None))
        bookmakers = []
        for bookmaker, factor in (("pinnacle", 1), ("unibet", 0.98)):
            markets = [
                {
                    "key": key,
                    "outcomes": [{"name": n, "price": round(factor * p, 2), "point": x} for n, p, x in rows],
                }
                for key, rows in outcomes.items()
            ]
            bookmakers.append({"key": bookmaker, "last_update": "2022-01-06T12:00:00Z", "markets": markets})
        event = {"id": str(match.Index), "sport_key": "soccer_epl", "bookmakers": bookmakers}
        event["commence_time"] = f"{match.date:%Y-%m-%d}T15:00:00Z"
        events.append(event | {"home_team": match.home, "away_team": match.away})
    return write_json("odds.json", events)


def write_user_file():
    matches = get_season("soccer")
    headers = {"home": "Home Team", "away": "Visitor", "odds_home": "B365H", "odds_draw": "B365D"}
    score = matches["home_score"].astype(str) + "-" + matches["away_score"].astype(str)
    dates = matches["date"].dt.strftime("%d.%m.%Y")
    return write_columns("user.csv", matches, headers | {"odds_away": "B365A"}, Date=dates, FT=score)


WRITERS = {
    "football-data": lambda: write_bytes("E0.csv", simulated_sources.build_football_data_season(2024)),
    "football-data-extra": write_football_data_extra,
    "football-data-org": write_football_data_org,
    "openfootball": lambda: write_bytes("en.1.json", simulated_sources.build_openfootball_season(2024)),
    "football-txt": write_football_txt,
    "world-cup": write_world_cup,
    "internationals": write_internationals,
    "understat": write_understat,
    "fivethirtyeight": write_fivethirtyeight,
    "nflverse": lambda: write_bytes("games.csv", simulated_sources.build_nfl_games()),
    "nflverse-statistics": write_nflverse_statistics,
    "nhl-api": lambda: write_bytes("week.json", next(iter(simulated_sources.build_nhl_weeks().values()))),
    "hockey-reference": write_hockey_reference,
    "sportsbook-reviews": write_sportsbook_reviews,
    "moneypuck": write_moneypuck,
    "nhl-teams": lambda: write_nhl_box_scores("teams"),
    "nhl-goalies": lambda: write_nhl_box_scores("goalies"),
    "nba-logs": lambda: write_bytes("logs.csv", simulated_sources.build_game_logs(2021)),
    "nba-odds": write_nba_odds,
    "odds-api": write_odds_api,
    "user-file": write_user_file,
}
SUPPLEMENTS = ("nflverse-statistics", "nhl-goalies")  # These have no results of their own.
MERGES = {
    "epl": ("football-data", "openfootball"),
    "renamed-teams": ("user-file", "understat"),
    "odds-api": ("football-data-org", "odds-api"),
    "nfl": ("nflverse", "nflverse-statistics"),
    "nhl": ("hockey-reference", "sportsbook-reviews", "moneypuck", "nhl-goalies"),
}


@register_case("read", *(layout for layout in WRITERS if layout not in SUPPLEMENTS))
def read_layout(layout):
    return {"matches": leagues.read(WRITERS[layout]())}


@register_case("merge", *MERGES)
def merge_sources(name):
    matches = leagues.read(*(WRITERS[layout]() for layout in MERGES[name]))
    return {"matches": matches, "offers": leagues.offers(matches)}
