"""Simulated inputs. They use none of the product's code, so a change to the product cannot change them.

`RandomState` has a frozen stream, and real values are rounded, so every platform gets the same tables.
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats

SPORTS = ("soccer", "nfl", "nhl", "nba", "generic")
SEASONS = (2021, 2022, 2023)
TEAM_CODES = {
    "nfl": "BUF MIA NE NYJ BAL CIN CLE PIT HOU IND JAX TEN DEN KC LAC LV "
    "DAL NYG PHI WAS CHI DET GB MIN ATL CAR NO TB ARI LA SEA SF",
    "nhl": "ANA BOS BUF CAR CBJ CGY CHI COL DAL DET EDM FLA LAK MIN MTL NJD "
    "NSH NYI NYR OTT PHI PIT SEA SJS STL TBL TOR UTA VAN VGK WPG WSH",
    "nba": "BKN BOS NYK PHI TOR CHI CLE DET IND MIL ATL CHA MIA ORL WAS "
    "DEN MIN OKC POR UTA GSW LAC LAL PHX SAC DAL HOU MEM NOP SAS",
}
# The mean score, the standard deviation of the margin, and the log scoring rate per unit of strength.
SCORING = {
    "soccer": (1.35, 1.65, 0.5),
    "nfl": (22.3, 13.5, 0.25),
    "nhl": (2.9, 2.4, 0.25),
    "nba": (112, 14, 0.06),
    "generic": (9, 4.2, 0.2),
}
SIDES = (("home", 1), ("away", -1))


def make_team_names(count, prefix="Club"):
    return [f"{prefix} {chr(65 + index) * 3}" for index in range(count)]


def make_schedule(teams, season, round_count, league, days_apart=7, start="09-10"):
    """Return `round_count` rounds of a repeated round robin. A round is spread over two days."""
    teams, rows = list(teams), []
    for round_index in range(round_count):
        cycle, cycle_round = divmod(round_index, len(teams) - 1)
        for index in range(len(teams) // 2):
            pair = teams[index], teams[-1 - index]
            date = pd.Timestamp(f"{season}-{start}") + pd.Timedelta(days=round_index * days_apart + index % 2)
            rows.append((date, round_index + 1, *(pair[::-1] if (cycle + cycle_round) % 2 else pair)))
        teams.insert(1, teams.pop())
    schedule = pd.DataFrame(rows, columns=["date", "round", "home", "away"])
    return schedule.assign(season=season, league=league, neutral=False, playoff=False)


def simulate_matches(schedules, sport, seed=0):
    """Return the `schedules` as one table with scores, statistics, starters, user columns and odds."""
    random = np.random.RandomState(seed)
    table = pd.concat(schedules).sort_values("date", kind="stable", ignore_index=True).assign(sport=sport)
    count = len(table)
    teams = sorted({*table["home"], *table["away"]})
    season_index = table["season"] - table["season"].min()
    strengths = random.normal(0, 0.35, len(teams)) + random.normal(
        0, 0.12, (season_index.max() + 1, len(teams))
    )
    advantage = np.where(table["neutral"], 0, 0.2)
    for side, sign in SIDES:
        table[f"{side}_injuries"] = random.poisson(2, count)
        strength = strengths[season_index, pd.Index(teams).get_indexer(table[side])]
        advantage += sign * (strength - 0.1 * table[f"{side}_injuries"].to_numpy())
    table["wind"] = random.randint(0, 30, count)
    mean_score, _, slope = SCORING[sport]
    for side, sign in SIDES:
        rate = mean_score * np.exp(sign * slope * advantage)
        table[f"{side}_tackles"] = random.poisson(30 * np.exp(0.3 * sign * advantage))
        for name, values in simulate_side(sport, rate, table[side], random).items():
            table[f"{side}_{name}"] = values
    if sport in TEAM_CODES:
        add_overtime(table, sport, random)
    if sport == "nhl":
        for side, opponent in (("home", "away"), ("away", "home")):
            table[f"{side}_starter_shots_against"] = table[f"{opponent}_shots"]
            table[f"{side}_starter_goals_against"] = table[f"{opponent}_score"]
    # The bookmaker is noisy, so that a model earns a positive blend weight on few matches.
    closing = advantage + random.normal(0, 0.6, count)
    for prefix, estimate in (("", closing), ("early_", closing + random.normal(0, 0.1, count))):
        odds = compute_odds(sport, estimate, random)
        table = table.assign(**{prefix + name: values for name, values in odds.items()})
    return table


def simulate_side(sport, rate, team, random):
    """Return one side's score, statistics and starter, given its expected score `rate`."""
    count = len(rate)
    columns = {"score": random.poisson(rate)}
    if sport in ("soccer", "nhl"):
        columns["shots"] = columns["score"] + random.poisson(9 * rate)
        columns["xg"] = random.gamma(6, rate / 6).round(2)
    if sport == "soccer":
        columns["shots_on_target"] = columns["score"] + random.binomial(
            columns["shots"] - columns["score"], 0.25
        )
        columns["red_cards"] = random.binomial(1, 0.06, count)
        columns["npxg"] = (0.9 * columns["xg"]).round(2)
        columns["deep"] = random.poisson(5 * rate)
    if sport == "nhl":
        columns["attempts"] = columns["shots"] + random.poisson(9 * rate)
    if sport == "nfl":
        columns["score"] = 7 * random.poisson(rate / 9) + 3 * random.poisson(rate / 13.5)
        columns["epa"] = random.normal((columns["score"] + rate) / 2 - 22, 5).round(2)
    if sport in ("nfl", "nhl"):
        columns["starter"] = team + random.choice([" first", " second", " third"], count, p=[0.75, 0.2, 0.05])
    return columns


def add_overtime(table, sport, random):
    is_tied = table["home_score"] == table["away_score"]
    home_wins = random.random_sample(len(table)) < 0.5
    points = {"nfl": 3, "nhl": 1, "nba": 4}[sport]
    table["home_score"] += points * (is_tied & home_wins)
    table["away_score"] += points * (is_tied & ~home_wins)
    endings = ["overtime", "shootout"] if sport == "nhl" else ["overtime"]
    table["decided_in"] = np.where(is_tied, random.choice(endings, len(table)), "regulation")


def compute_odds(sport, advantage, random):
    """Return decimal odds and lines for the result, total and handicap, from a normal approximation."""
    mean_score, margin_std, slope = SCORING[sport]
    margin = 2 * mean_score * np.sinh(slope * advantage)
    total = 2 * mean_score * np.cosh(slope * advantage) + random.normal(0, margin_std / 8, len(margin))
    step = 0.25 if sport == "soccer" else 0.5
    lines = {"handicap_line": 0 - (margin / step).round() * step, "total_line": (total / step).round() * step}
    draw_margin = 0.55 if sport == "soccer" else 0
    probabilities = {side: stats.norm.cdf((sign * margin - draw_margin) / margin_std) for side, sign in SIDES}
    if draw_margin:
        probabilities["draw"] = 1 - probabilities["home"] - probabilities["away"]
    over = stats.norm.cdf((total - lines["total_line"]) / margin_std)
    cover = stats.norm.cdf((margin + lines["handicap_line"]) / margin_std)
    probabilities |= {"over": over, "under": 1 - over, "handicap_home": cover, "handicap_away": 1 - cover}
    return lines | {f"odds_{name}": (1 / (1.04 * p)).clip(1.01).round(2) for name, p in probabilities.items()}


def hide_results(table, as_of):
    """Return `table` with the matches from `as_of` on as fixtures, which have odds for seven days."""
    table = table.copy()
    is_fixture = table["date"] >= as_of
    is_unpriced = table["date"] >= pd.Timestamp(as_of) + pd.Timedelta(days=7)
    for name in table.filter(regex="^(home|away)_(?!injuries|country)|decided_in"):
        table[name] = table[name].mask(is_fixture)
    for name in table.filter(regex="odds_|_line"):
        table[name] = table[name].mask(is_unpriced)
    return table


@cache
def simulate_league(sport, team_count=10):
    """Return three seasons of a league, each with a neutral final. One team is replaced each season."""
    names = TEAM_CODES[sport].split() if sport in TEAM_CODES else make_team_names(team_count + 2)
    league = {"soccer": "epl", "generic": "ladder"}.get(sport, sport)
    cycles, days_apart = (4, 3) if sport in ("nhl", "nba") else (2, 7)
    schedules = []
    for index, season in enumerate(SEASONS):
        teams = names[index : team_count + index]
        schedule = make_schedule(teams, season, cycles * (team_count - 1), league, days_apart)
        if days_apart == 3:  # Creates back-to-back games.
            schedule.loc[schedule["round"] % 4 == 0, "date"] -= pd.Timedelta(days=1)
        final = schedule.tail(1).assign(date=schedule["date"].max() + pd.Timedelta(days=10), round=99)
        schedules += [schedule, final.assign(neutral=True, playoff=True)]
    return simulate_matches(schedules, sport)


@cache
def simulate_divisions():
    """Return two English divisions with promotion, a Spanish one, a domestic cup and a European cup."""
    english, spanish = make_team_names(16, "Town"), make_team_names(8, "Real")
    schedules = []
    for season in SEASONS:
        for league, teams in (("epl", english[:8]), ("championship", english[8:]), ("la-liga", spanish)):
            schedules.append(make_schedule(teams, season, 14, league))
        domestic = [*english[3:14], "Village Amateurs"]
        european = [*english[:3], "Island Rovers", *spanish[:4]]
        schedules.append(make_schedule(domestic, season, 2, "fa-cup", 28, "09-20"))
        schedules.append(make_schedule(european, season, 3, "champions-league", 28, "09-13"))
        english[6:10] = english[8:10] + english[6:8]
    return simulate_matches(schedules, "soccer")


def make_priors(matches):
    """Return arbitrary preseason win totals for every team and season of `matches`."""
    priors = matches[["season", "home"]].drop_duplicates().set_axis(["season", "team"], axis=1)
    priors = priors.astype({"team": str}).sort_values(["season", "team"], ignore_index=True)
    return priors.assign(wins=np.random.RandomState(0).randint(8, 26, len(priors)) / 2)


@cache
def simulate_contests(per_side, event_count=80):
    """Return races (`per_side` 1) or team games, one a day, with every optional column of that kind."""
    random = np.random.RandomState(per_side)
    skills, side_count, events = random.normal(0, 1, 14), 8 // per_side, []
    for index, date in enumerate(pd.date_range("2022-11-15", periods=event_count)):
        entrants = random.permutation(len(skills))[:8]
        side = np.arange(8) // per_side
        strength = np.bincount(side, skills[entrants])
        performance = (strength + random.normal(0, 1.2, side_count)).round(1)
        event = {"date": date, "event": f"Event {index}", "entrant": [f"Player {x}" for x in entrants]}
        event["rank"] = stats.rankdata(-performance, "min")[side]
        if per_side == 1:
            event["odds"] = (0.85 / special.softmax(0.7 * strength)).clip(1.05).round(2)
            event |= {"start": random.permutation(8) + 1, "carried": random.randint(115, 134, 8)}
            event["behind"] = (performance.max() - performance).round(1)
        else:
            event |= {"team": [f"Side {x}" for x in side], "mode": ("arena", "siege")[index % 2]}
            event |= {"squad": np.where(side == 0, "party", None), "weight": random.choice([1, 1, 0.5], 8)}
            event["quit"] = random.random_sample(8) < 0.05
            event["kills"] = random.poisson(8 * np.exp(0.3 * skills[entrants]))
            event["deaths"] = random.poisson(8 * np.exp(-0.3 * skills[entrants]))
        events.append(pd.DataFrame(event))
    return pd.concat(events, ignore_index=True)


def make_group_schedule(season, league, meetings, start):
    """Return eight groups of four teams."""
    schedules = []
    for group in "ABCDEFGH":
        teams = [f"Team {first}{second * 3}" for first, second in product(group, "wxyz")]
        schedule = make_schedule(teams, season, 3 * meetings, league, 5, start)
        schedules.append(schedule.assign(stage="group", group=group, neutral=meetings == 1))
    return pd.concat(schedules)
