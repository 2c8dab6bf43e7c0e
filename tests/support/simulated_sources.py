"""Simulated leagues in the providers' layouts. The teams' names are real, and every result is simulated.

`serve(mirror)` answers downloads of `nfl`, `nhl` and `epl`, and `write_files(directory)` writes the sources
that are not downloaded. The other functions each return one source, deterministically.
"""

import json
from functools import cache

import numpy as np
import pandas as pd
from mirror import FOOTBALL_DATA, NFL, NHL, OPENFOOTBALL
from scipy import special, stats

from leagues.rules.loading import load_builtin_rules

TODAY = pd.Timestamp("2025-12-02")
"""Matches from this day on have no result."""
SEASONS = range(2021, 2026)
NHL_OPENING = pd.Timestamp("2024-10-04")
NHL_TEAMS = [
    "ANA",
    "BOS",
    "BUF",
    "CAR",
    "CBJ",
    "CGY",
    "CHI",
    "COL",
    "DAL",
    "DET",
    "EDM",
    "FLA",
    "LAK",
    "MIN",
    "MTL",
    "NJD",
    "NSH",
    "NYI",
    "NYR",
    "OTT",
    "PHI",
    "PIT",
    "SEA",
    "SJS",
    "STL",
    "TBL",
    "TOR",
    "UTA",
    "VAN",
    "VGK",
    "WPG",
    "WSH",
]
NBA_TEAMS = ["BOS", "BKN", "CHI", "DAL", "DEN", "GSW", "LAL", "MIA"]
CLUBS = [
    "Arsenal",
    "Aston Villa",
    "Bournemouth",
    "Brentford",
    "Brighton",
    "Burnley",
    "Chelsea",
    "Crystal Palace",
    "Everton",
    "Fulham",
    "Leeds",
    "Leicester",
    "Liverpool",
    "Man City",
    "Man United",
    "Newcastle",
    "Southampton",
    "Tottenham",
    "West Ham",
    "Wolves",
]


def build_round_robin(teams):
    """Return rounds of (home, away) by the circle method, and then the return matches."""
    teams = list(teams)
    rounds = []
    for number in range(len(teams) - 1):
        pairs = list(zip(teams[: len(teams) // 2], reversed(teams), strict=False))
        rounds.append(_swap_sides(pairs) if number % 2 else pairs)
        teams.insert(1, teams.pop())
    return rounds + [_swap_sides(pairs) for pairs in rounds]


def _swap_sides(pairs):
    return [(away, home) for home, away in pairs]


def _build_schedule(rounds, first_day, days_apart):
    """Return a row for each match. `lead` is the home team's true advantage, roughly from -1 to 1."""
    rows = []
    for number, pairs in enumerate(rounds):
        day = pd.Timestamp(first_day) + pd.Timedelta(days=number * days_apart)
        rows += [(number + 1, day, home, away) for home, away in pairs]
    table = pd.DataFrame(rows, columns=["round", "date", "home", "away"])
    teams = sorted({*table["home"], *table["away"]})
    strength = pd.Series(np.random.default_rng(0).normal(0, 0.3, len(teams)), teams)
    return table.assign(lead=0.2 + table["home"].map(strength) - table["away"].map(strength))


def _mask_unplayed(values, dates):
    return pd.Series(values).astype("Int64").where(dates < TODAY)


def _to_csv(table):
    return table.to_csv(index=False).encode()


def _build_nfl_weeks():
    """Return 17 games for each team: its own division twice, and 11 others. Everyone rests in week 9."""
    afc, nfc = load_builtin_rules()["nfl"]["table"]["conferences"].values()
    divisions = pd.Series(afc | nfc)
    weeks = [[] for _ in range(17)]
    for teams in divisions:
        for week, pairs in zip(weeks[::3], build_round_robin(teams), strict=True):
            week += pairs
    other_weeks = [week for week in weeks if not week]
    for number, (week, pairs) in enumerate(zip(other_weeks, build_round_robin(divisions), strict=False)):
        for home_teams, away_teams in pairs:
            week += zip(home_teams, np.roll(away_teams, number // 7), strict=True)
    return [*weeks[:8], [], *weeks[8:]]


def _to_moneyline(probability):
    priced = np.minimum(1.04 * probability, 0.98)
    return np.where(priced > 0.5, -100 * priced / (1 - priced), 100 * (1 - priced) / priced).round()


@cache
def build_nfl_games():
    """Return nflverse's games.csv: complete regular seasons with no tie, and with odds and quarterbacks."""
    rng = np.random.default_rng(1)
    seasons = []
    for season in SEASONS:
        first_sunday = pd.offsets.Week(weekday=6).rollforward(pd.Timestamp(season, 9, 7))
        seasons.append(_build_schedule(_build_nfl_weeks(), first_sunday, 7).assign(season=season))
    games = pd.concat(seasons, ignore_index=True)
    table = pd.DataFrame({"game_id": games.index, "season": games["season"], "game_type": "REG"})
    table = table.assign(week=games["round"], gameday=games["date"], gametime="13:00", location="Home")
    priced = games["date"] < TODAY + pd.Timedelta(days=7)
    for side, sign in (("home", 1), ("away", -1)):
        lead = sign * games["lead"]
        points = 7 * rng.poisson(2.5 * np.exp(0.3 * lead)) + 3 * rng.poisson(1.6, len(games))
        starters = games[side] + np.where(rng.random(len(games)) < 0.9, " first", " second")
        table[f"{side}_team"] = games[side]
        table[f"{side}_score"] = _mask_unplayed(points, games["date"])
        table[f"{side}_moneyline"] = np.where(priced, _to_moneyline(stats.norm.cdf(0.65 * lead)), np.nan)
        table[f"{side}_spread_odds"] = np.where(priced, -110, np.nan)
        # The manual names one real quarterback.
        table[f"{side}_qb_name"] = starters.replace("KC second", "Gardner Minshew")[games["date"] < TODAY]
        table[f"{side}_qb_id"] = starters[games["date"] < TODAY]
    table["overtime"] = _mask_unplayed(table["home_score"] == table["away_score"], games["date"])
    home_won = rng.random(len(games)) < 0.5
    table["home_score"] += table["overtime"] * np.where(home_won, 3, 0)
    table["away_score"] += table["overtime"] * np.where(home_won, 0, 3)
    table["spread_line"] = ((21 * games["lead"]).round() / 2)[priced]
    table.loc[priced, ["total_line", "over_odds", "under_odds"]] = [44.5, -110, -110]
    return _to_csv(table)


@cache
def _simulate_soccer_season(season):
    rng = np.random.default_rng(season)
    games = _build_schedule(build_round_robin(CLUBS), f"{season}-08-16", 7)
    for side, sign in (("home", 1), ("away", -1)):
        games[f"{side}_rate"] = 1.35 * np.exp(sign * games["lead"] / 2)
        on_target = rng.poisson(3 * games[f"{side}_rate"])
        games[f"{side}_on_target"] = _mask_unplayed(on_target, games["date"])
        games[f"{side}_goals"] = _mask_unplayed(rng.binomial(on_target, 1 / 3), games["date"])
    return games


def build_football_data_season(season):
    """Return football-data's E0.csv: the matches played, with shots, and early and closing odds."""
    games = _simulate_soccer_season(season).dropna()
    table = pd.DataFrame({"Div": "E0", "Date": games["date"].dt.strftime("%d/%m/%Y"), "Time": "15:00"})
    table = table.assign(HomeTeam=games["home"], AwayTeam=games["away"])
    for letter, side in (("H", "home"), ("A", "away")):
        table[f"FT{letter}G"] = games[f"{side}_goals"]
        table[f"{letter}ST"] = games[f"{side}_on_target"]
        table[f"{letter}S"] = games[f"{side}_on_target"] + 8
    margin = stats.skellam(games["home_rate"], games["away_rate"])
    over = stats.poisson.sf(2, games["home_rate"] + games["away_rate"])
    probabilities = {
        "H": margin.sf(0),
        "D": margin.pmf(0),
        "A": margin.cdf(-1),
        ">2.5": over,
        "<2.5": 1 - over,
    }
    for bookmaker, booksum in {"B365": 1.06, "Avg": 1.05, "Max": 1.02}.items():
        for selection, probability in probabilities.items():
            price = (1 / (booksum * probability)).round(2)
            table[f"{bookmaker}{selection}"] = table[f"{bookmaker}C{selection}"] = price
    return _to_csv(table)


def build_openfootball_season(season):
    """Return openfootball's en.1.json: the same matches as football-data has, and the fixtures."""
    matches = []
    for game in _simulate_soccer_season(season).itertuples():
        match = {"round": f"Matchday {game.round}", "date": f"{game.date:%Y-%m-%d}", "time": "15:00"}
        match |= {"team1": game.home, "team2": game.away}
        if game.date < TODAY:
            match["score"] = {"ft": [int(game.home_goals), int(game.away_goals)]}
        matches.append(match)
    name = f"English Premier League {season}/{(season + 1) % 100}"
    return json.dumps({"name": name, "matches": matches}).encode()


@cache
def build_nhl_weeks():
    """Return the NHL API's schedule of 2024-25, with 82 games per team, by the first day of each week."""
    rng = np.random.default_rng(2)
    games = _build_schedule((build_round_robin(NHL_TEAMS) * 2)[:82], NHL_OPENING, 2)
    days = {}
    for game in games.itertuples():
        goals = rng.poisson(2.9 * np.exp([game.lead / 4, -game.lead / 4])).tolist()
        ending = "REG"
        if goals[0] == goals[1]:
            goals[rng.integers(2)] += 1
            ending = rng.choice(["OT", "SO"])
        listed = {"id": 2024020001 + game.Index, "season": 20242025, "gameType": 2, "gameState": "OFF"}
        listed["startTimeUTC"] = f"{game.date:%Y-%m-%d}T23:00:00Z"
        listed["homeTeam"] = {"abbrev": game.home, "score": goals[0]}
        listed["awayTeam"] = {"abbrev": game.away, "score": goals[1]}
        listed["gameOutcome"] = {"lastPeriodType": ending}
        days.setdefault(f"{game.date:%Y-%m-%d}", []).append(listed)
    weeks = {}
    last_day = max(days)
    for start in pd.date_range(NHL_OPENING, last_day, freq="7D"):
        *dates, following = pd.date_range(start, periods=8).strftime("%Y-%m-%d")
        week = [{"date": date, "games": days.get(date, [])} for date in dates]
        response = {"gameWeek": week, "nextStartDate": following}
        response |= {"regularSeasonEndDate": last_day, "playoffEndDate": last_day}
        weeks[dates[0]] = json.dumps(response).encode()
    return weeks


def build_horse_races():
    """Return Hong Kong Jockey Club results of 2015 and 2016: 40 races a season, of eight horses each."""
    rng = np.random.default_rng(3)
    strength = rng.normal(0, 0.7, 30)
    races = []
    for number in range(80):
        horses = rng.choice(len(strength), 8, replace=False)
        horses = horses[np.argsort(-strength[horses] - rng.gumbel(size=8))]
        race = {
            "finishing_position": range(1, 9),
            "horse_name": [f"HORSE {horse}" for horse in horses],
            "horse_id": [f"A{horse:03}" for horse in horses],
            "jockey": [f"Jockey {jockey}" for jockey in rng.permutation(8)],
            "trainer": [f"Trainer {horse % 5}" for horse in horses],
            "actual_weight": rng.integers(115, 134, 8),
            "draw": rng.permutation(8) + 1,
            "length_behind_winner": ["-", *range(1, 8)],
            "win_odds": (0.83 / special.softmax(strength[horses])).round(1),
            "race_id": f"{2015 + number // 40}-{number % 40 + 1:03}",
        }
        races.append(pd.DataFrame(race))
    return _to_csv(pd.concat(races))


def build_motor_races():
    """Return Ergast's four files, by name: twelve races of ten drivers in five cars."""
    rng = np.random.default_rng(4)
    dates = pd.date_range("2024-03-03", periods=12, freq="14D")
    results = []
    for race in range(len(dates)):
        order = np.argsort(np.arange(10) + rng.normal(0, 3, 10))
        places = np.arange(1, 11)
        result = {"raceId": race, "driverId": order, "constructorId": order // 2, "laps": 50}
        result |= {"grid": rng.permutation(places), "positionText": places, "positionOrder": places}
        results.append(pd.DataFrame(result))
    tables = {
        "results.csv": pd.concat(results),
        "races.csv": {"raceId": range(12), "year": 2024, "name": dates.strftime("Race %j"), "date": dates},
        "drivers.csv": {"driverId": range(10), "forename": "Driver", "surname": list("ABCDEFGHIJ")},
        "constructors.csv": {"constructorId": range(5), "name": [f"Car {x}" for x in "ABCDE"]},
    }
    return {name: _to_csv(pd.DataFrame(table)) for name, table in tables.items()}


def build_game_logs(season):
    """Return the NBA's player game logs: eight teams of five, who each play the whole game."""
    rng = np.random.default_rng(season)
    rows = []
    for game in _build_schedule(build_round_robin(NBA_TEAMS) * 2, f"{season}-12-22", 3).itertuples():
        points = rng.poisson([[22 + game.lead], [22 - game.lead]], (2, 5))
        if points[0].sum() == points[1].sum():
            points[0, 0] += 1
        sides = [(game.home, "vs.", game.away, *points), (game.away, "@", game.home, *points[::-1])]
        for team, separator, opponent, team_points, opponent_points in sides:
            lead = team_points.sum() - opponent_points.sum()
            game_fields = (team, game.date, f"{team} {separator} {opponent}", "W" if lead > 0 else "L", lead)
            for number, scored in enumerate(team_points):
                code = 10 * NBA_TEAMS.index(team) + number
                rows.append((code, f"{team} player {number}", *game_fields, scored, *rng.poisson(3, 5)))
    headers = (
        "PLAYER_ID PLAYER_NAME TEAM_ABBREVIATION GAME_DATE MATCHUP WL PLUS_MINUS PTS REB AST STL BLK TOV"
    )
    table = pd.DataFrame(rows, columns=headers.split())
    return _to_csv(table.assign(MIN=48, FG_PCT=0.5, FG3_PCT=0.35, FT_PCT=0.8, SEASON_TYPE="Regular Season"))


def build_player_ratings():
    """Return ratings in the layout of FiveThirtyEight's RAPTOR, for each team's first player."""
    names = [f"{team} player 0" for team in NBA_TEAMS]
    ratings = {"raptor_offense": np.linspace(-2, 4, len(names)), "raptor_defense": 0.5}
    return _to_csv(pd.DataFrame({"player_name": names, "season": 2021, "mp": 2000} | ratings))


def serve_sources(mirror):
    mirror.files[NFL] = build_nfl_games()
    mirror.files |= {f"{NHL}/{day}": response for day, response in build_nhl_weeks().items()}
    for season in SEASONS:
        first, second = season % 100, (season + 1) % 100
        mirror.files[f"{OPENFOOTBALL}/{season}-{second}/en.1.json"] = build_openfootball_season(season)
        mirror.files[f"{FOOTBALL_DATA}/mmz4281/{first}{second}/E0.csv"] = build_football_data_season(season)


def write_files(directory):
    contents = {f"races/f1/{name}": content for name, content in build_motor_races().items()}
    contents["races/hk_horses/race-result-horse.csv"] = build_horse_races()
    contents["nba/modern_RAPTOR_by_team.csv"] = build_player_ratings()
    for season in (2020, 2021):
        contents[f"nba/player_game_logs_{season}.csv"] = build_game_logs(season)
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
