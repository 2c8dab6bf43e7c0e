"""Reseeding, inherited seeds and Japan's change of calendar, in the built-in rules."""

import pandas as pd
import pytest
from seasons import ConstantModel, build_match_table, build_season

import leagues
import predictor
from leagues.errors import UserError
from predictor.competitions.ties import TieBatch


def build_ranked_season(league, team_count, year, meetings=2):
    """Return a simulated season in which team "T01" finishes first, "T02" second, and so on."""
    rows = build_season(league, team_count, meetings, year)
    names = {name: f"T{rank:02}" for rank, name in enumerate(sorted({*rows["home"], *rows["away"]}), 1)}
    rows = rows.replace(names)
    home_wins = rows["home"] < rows["away"]
    return rows.assign(home_score=home_wins.astype(int), away_score=(~home_wins).astype(int))


def append_round(rows, stage, pairs, *, legs):
    """Return `rows` with a knockout round in which the first rank of each of the `pairs` wins."""
    games = []
    for leg in range(legs):
        date = rows["date"].max() + pd.Timedelta(weeks=leg + 1)
        for winner, loser in pairs:
            winner_side, loser_side = ("home", "away") if leg else ("away", "home")
            teams = {winner_side: f"T{winner:02}", loser_side: f"T{loser:02}"}
            games.append({"date": date, **teams, f"{winner_side}_score": 1, f"{loser_side}_score": 0})
    return pd.concat([rows, pd.DataFrame(games).assign(stage=stage, playoff=True)], ignore_index=True)


def simulate_rows(rows, **options):
    league, year = rows["league"].iat[0], int(rows["season"].iat[0])
    matches = build_match_table(rows, league, year)
    return predictor.simulate(
        matches, ConstantModel(), league=league, runs=200, fixed_strengths=True, **options
    )


@pytest.mark.parametrize(
    ("quarter_finals", "expected_pairs"),
    [
        ([(8, 5), (6, 7)], [["T03", "T08"], ["T04", "T06"]]),
        ([(5, 8), (7, 6)], [["T03", "T07"], ["T04", "T05"]]),
    ],
)
def test_championship_semi_finals_are_reseeded(quarter_finals, expected_pairs):
    rows = build_ranked_season("championship", 24, 2026)
    ties = simulate_rows(append_round(rows, "play_off_quarter_final", quarter_finals, legs=1)).ties
    assert sorted(map(sorted, ties[["home", "away"]].to_numpy())) == expected_pairs


@pytest.mark.parametrize("league", ["champions-league", "europa-league", "conference-league"])
def test_uefa_winner_inherits_the_second_leg_at_home(monkeypatch, league):
    rows = build_ranked_season(league, 36, 2025, meetings=1)
    rows = append_round(rows, "play_off", [(rank, 33 - rank) for rank in range(9, 17)], legs=2)
    upsets = [(16, 1), (15, 2), (14, 3), (13, 4)]
    rows = append_round(rows, "round_of_16", [*upsets, (5, 12), (6, 11), (7, 10), (8, 9)], legs=2)
    second_leg_home_teams = {}
    simulate_batch = TieBatch.simulate

    def record_home_teams(batch):
        if not batch.games:
            second_leg_home_teams.setdefault(len(batch.first) // 200, set()).update(batch.first + 1)
        return simulate_batch(batch)

    monkeypatch.setattr(TieBatch, "simulate", record_home_teams)
    simulate_rows(rows)
    quarter_final_count = 4
    assert second_leg_home_teams[quarter_final_count] == {13, 14, 15, 16}


def test_japan_2026_27_is_a_double_round_robin(data):
    matches = leagues.read(data / "current/football-data/new/JPN.csv")
    projection = predictor.simulate(matches, predictor.Elo(), as_of="2027-01-01", runs=100)
    assert (projection.season, len(projection.table), projection.games_left) == (2026, 20, 20 * 19 - 199)
    assert projection.table[["p_title", "p_relegation"]].sum().tolist() == pytest.approx([1, 3])


def test_japans_spring_tournament_is_not_part_of_season_2026():
    autumn = build_season("japan", 20, year=2026).head(50)
    spring = autumn.assign(date=autumn["date"] - pd.Timedelta(weeks=25))
    assert simulate_rows(pd.concat([spring, autumn])).table["played"].tolist() == [5] * 20
    with pytest.raises(UserError, match="japan 2026 starts on 2026-08-01"):
        simulate_rows(spring)
