"""Seeded simulations of seasons and cups."""

from pathlib import Path

import leagues
import predictor

from . import synthetic
from .registry import register_case, run_cli, write_csv

RUN_COUNT = 300
# By league: the sport, team count, round count, days between rounds, and day of the simulation.
LEAGUES = {
    "epl": ("soccer", 20, 38, 7, "2025-02-01"),
    "championship": ("soccer", 24, 46, 5, "2025-03-01"),
    "scotland": ("soccer", 12, 33, 7, "2025-02-01"),
    "austria": ("soccer", 12, 22, 7, "2024-12-15"),
    "nfl": ("nfl", 32, 17, 7, "2024-11-22"),
    "nhl": ("nhl", 32, 82, 2, "2025-01-20"),
    "nba": ("nba", 30, 82, 2, "2025-01-20"),
}
RULES = """
[table]
teams = 8
meetings = 2
tie_breaks = ["mutual", "difference", "scored"]

[knockout]
quarter_final = { ties = ["3 v 6", "4 v 5"] }
semi_final = { pairing = "reseed", joining = "1-2", legs = 2 }
final = { host = "neutral" }
"""


def simulate_season(league):
    """Return a league's 2024 season in progress, and the day on which it stands."""
    sport, team_count, round_count, days_apart, as_of = LEAGUES[league]
    teams = (
        synthetic.make_team_names(team_count) if sport == "soccer" else synthetic.TEAM_CODES[sport].split()
    )
    schedule = synthetic.make_schedule(teams, 2024, round_count, league, days_apart)
    return synthetic.hide_results(synthetic.simulate_matches([schedule], sport), as_of), as_of


def project_season(source, as_of, **options):
    outlook = predictor.simulate(leagues.read(source), as_of=as_of, runs=RUN_COUNT, seed=1, **options)
    tables = {name: getattr(outlook, name) for name in ("table", "certain", "ties", "swings")}
    tables["positions"] = outlook.positions.stack().to_frame("probability")
    return {name: table.reset_index() for name, table in tables.items() if len(table)}


@register_case("simulate", *LEAGUES)
def simulate_league(league):
    return project_season(*simulate_season(league))


@register_case("simulate", "overrides", "fixed-strengths", "elo")
def simulate_with_options(variant):
    source, as_of = simulate_season("epl")
    home, away = source.loc[source["date"] >= as_of, ["home", "away"]].iloc[0]
    options = {
        "overrides": {"deductions": {home: 6}, "adjust": {away: 0.3}, "results": [f"{home} 2-1 {away}"]},
        "fixed-strengths": {"fixed_strengths": True},
        "elo": {"model": predictor.Elo()},
    }
    return project_season(source, as_of, **options[variant])


@register_case("simulate", "world-cup", "champions-league")
def simulate_group_cup(league):
    meetings, start, as_of = (
        (1, "11-20", "2022-11-28") if league == "world-cup" else (2, "09-10", "2022-09-28")
    )
    schedule = synthetic.make_group_schedule(2022, league, meetings, start)
    return project_season(
        synthetic.hide_results(synthetic.simulate_matches([schedule], "soccer"), as_of), as_of
    )


@register_case("simulate-knockout-cup")
def simulate_knockout_cup():
    teams = [*synthetic.make_team_names(24), *synthetic.make_team_names(24, "Town")]
    teams += synthetic.make_team_names(16, "Real")
    league = synthetic.make_schedule(teams, 2022, 6, "friendly league")
    first_round = synthetic.make_schedule(teams, 2023, 1, "dfb-pokal", start="08-12").assign(stage="round_1")
    source = synthetic.simulate_matches([league, first_round.assign(playoff=True)], "soccer")
    return project_season(synthetic.hide_results(source, "2023-08-10"), "2023-08-10", league="dfb-pokal")


@register_case("simulate-user-rules")
def simulate_with_rules_file():
    Path("rules.toml").write_text(RULES)
    schedule = synthetic.make_schedule(synthetic.make_team_names(8), 2023, 14, "ladder")
    path = write_csv(synthetic.simulate_matches([schedule], "generic"))
    command = ("simulate", path, "--rules", "rules.toml", "--runs", RUN_COUNT)
    return {
        "playoffs": run_cli(*command, "--show", "ties"),
        "weeks": run_cli(*command, "--as-of", "2023-10-05", "--show", "weeks"),
    }
