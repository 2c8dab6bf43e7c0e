"""Groups, brackets, draws and ties, on simulated data with closed-form probabilities."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from seasons import ConstantModel, build_group_games, build_match_table, build_season

import predictor
from leagues.errors import UserError

FINAL = "[knockout]\nfinal = {{ entrants = 2, {} }}"


def project(matches, model=None, runs=2000, **options):
    league = matches["league"].iat[-1]
    return predictor.simulate(
        matches, model or ConstantModel(), league=league, runs=runs, fixed_strengths=True, **options
    )


def build_game(day, home, away, goals=(np.nan, np.nan), stage="final", **columns):
    scores = dict(zip(("home_score", "away_score"), goals, strict=True))
    return {
        "date": pd.Timestamp(day),
        "home": home,
        "away": away,
        **scores,
        "stage": stage,
        "playoff": True,
        **columns,
    }


def get_probability(projection, team, column="p_title"):
    return projection.table.set_index("team").loc[team, column]


@pytest.mark.parametrize(
    ("league", "year", "letters", "meetings", "expected_sums"),
    [
        ("world-cup", 1998, "ABCDEFGH", 1, [8, 16, 8, 4, 2, 1]),
        ("world-cup", 2026, "ABCDEFGHIJKL", 1, [12, 32, 16, 8, 4, 2, 1]),
        ("euro", 2024, "ABCDEF", 1, [6, 16, 8, 4, 2, 1]),
        ("champions-league", 2018, "ABCDEFGH", 2, [8, 16, 8, 4, 2, 1]),
    ],
)
def test_round_probabilities_sum_to_the_team_counts(league, year, letters, meetings, expected_sums):
    projection = project(
        build_match_table(build_group_games(letters, year, meetings, played=False), league, year)
    )
    assert projection.table.filter(like="p_").sum().tolist() == pytest.approx(expected_sums)
    assert list(projection.table)[-2:] == ["p_final", "p_title"]
    assert (projection.certain == "").all(axis=None)


def test_best_thirds_are_paired_by_the_thirds_table():
    projection = project(build_match_table(build_group_games("ABCDEFGHIJKL", 2026), "world-cup", 2026))
    opponents = dict(zip(projection.ties["home"], projection.ties["away"], strict=True))
    assert [opponents[f"{letter}1"] for letter in "ABDEGIKL"] == [f"{letter}3" for letter in "HGBCAFDE"]
    assert projection.certain.loc[["H3", "I3"], "p_round_of_32"].tolist() == ["clinched", "out"]


def test_host_nation_is_at_home_only_in_its_own_country():
    rows = pd.DataFrame(build_group_games("ABCDEFGHIJKL", 2026)).replace({"A1": "Mexico", "B2": "Canada"})
    projection = project(build_match_table(rows, "world-cup", 2026), ConstantModel(draw=0, p_home_win=0.9))
    assert get_probability(projection, "Mexico", "p_round_of_16") == pytest.approx(0.9, abs=0.03)
    assert get_probability(projection, "Canada", "p_round_of_16") == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("rule", "games", "expected"),
    [
        ('legs = 2, if_level = ["away_goals", "shoot_out"]', [("A", "B", (2, 1)), ("B", "A", (1, 0))], 0),
        ("legs = 2", [("A", "B", (2, 1)), ("B", "A", (1, 0))], 0.5),
        ("legs = 2", [("A", "B", (3, 1)), ("B", "A", (1, 0))], 1),
        ('if_level = ["replay", "shoot_out"]', [("A", "B", (1, 1)), ("B", "A", (0, 1))], 1),
        ('series = "HHAAHAH"', [("A", "B", (1, 0)), ("A", "B", (1, 0))], binom.sf(1, 5, 0.5)),
    ],
)
def test_played_games_are_kept(write, rule, games, expected):
    rows = [build_game(f"2024-05-0{index + 1}", *x) for index, x in enumerate(games)]
    projection = project(
        build_match_table(rows, "cup", 2023), rules=write(FINAL.format(rule), "cup.toml"), runs=8000
    )
    assert get_probability(projection, "A") == pytest.approx(expected, abs=0.02)
    assert projection.certain.loc["A", "p_title"] == {0: "out", 1: "clinched"}.get(expected, "")


@pytest.mark.parametrize(
    ("steps", "extra_time", "winner"),
    [
        ('"extra_time"', (1, 0), "B"),
        ('"extra_time"', (1, 1), "B"),
        ('"away_goals", "extra_time"', (1, 1), "A"),
    ],
)
def test_extra_time_and_shoot_outs(write, steps, extra_time, winner):
    later = dict(zip(("home_extra_time", "away_extra_time"), extra_time, strict=True))
    rows = [
        build_game("2024-05-01", "A", "B", (0, 0)),
        build_game("2024-05-08", "B", "A", (0, 0), **later, home_shootout=4, away_shootout=3),
    ]
    rules = write(FINAL.format(f'legs = 2, if_level = [{steps}, "shoot_out"]'), "cup.toml")
    assert get_probability(project(build_match_table(rows, "cup", 2023), rules=rules), winner) == 1


def test_fair_odds_to_qualify(write):
    rules = write(FINAL.format('if_level = ["shoot_out"]'), "cup.toml")
    matches = build_match_table([build_game("2024-05-01", "A", "B")], "cup", 2023)
    projection = project(matches, ConstantModel(draw=0.2, p_home_win=0.6), rules=rules, runs=20_000)
    assert projection.ties.loc[0, ["p_home", "fair_home"]].tolist() == pytest.approx([0.7, 1 / 0.7], abs=0.02)
    swing = projection.swings.query("team == 'B'").iloc[0]
    assert swing[["p_if_win", "p_if_draw", "p_if_loss"]].tolist() == pytest.approx([1, 0.5, 0], abs=0.03)
    assert get_probability(project(matches, rules=rules, results="A 0-1 B"), "B") == 1


def test_listed_draw_applies_only_once_known():
    drawn = [
        build_game("2018-09-01", f"{a}2", f"{b}1", (0, 5), "round_of_16")
        for a, b in zip("ABCDEFGH", "BCDEFGHA", strict=True)
    ]
    rows = build_group_games("ABCDEFGH", 2018, 2)
    full_season, early = (build_match_table(x, "champions-league", 2018) for x in (rows + drawn, rows))
    before = project(full_season, as_of="2018-08-01")
    assert before.ties.empty
    pd.testing.assert_frame_equal(before.table, project(early, as_of="2018-08-01").table)
    after = project(full_season)
    assert len(after.ties) == 8
    assert (after.ties["p_away"] > 0.98).all()
    with pytest.raises(UserError, match="may not have been known"):
        project(full_season, as_of="2018-04-01", season=2018)
    with pytest.raises(UserError, match="not certain to be played"):
        project(early, results="A2 1-0 B1")


def test_shoot_out_winner_is_inferred_from_a_later_round(write):
    rules = write("[knockout]\nsemi_final.entrants = 4\nfinal = {}", "cup.toml")
    rows = [build_game("2024-05-01", *x, "") for x in (("A", "B", (1, 1)), ("C", "D", (2, 0)))] + [
        build_game("2024-05-09", "B", "C", stage="")
    ]
    projection = project(build_match_table(rows, "cup", 2023), rules=rules)
    assert projection.certain["p_final"].to_dict() == {
        "A": "out",
        "B": "clinched",
        "C": "clinched",
        "D": "out",
    }
    with pytest.raises(UserError, match="field of cup 2023 is not known"):
        project(build_match_table(rows[:1], "cup", 2023), rules=rules)


def test_projection_stops_where_unknown_teams_enter():
    projection = project(build_match_table(build_group_games("ABCDEFGH", 2022, 2), "europa-league", 2022))
    assert "p_title" not in projection.table
    assert "ends before the play_off" in str(projection)


@pytest.mark.parametrize(
    ("league", "teams", "year", "top"),
    [("championship", 24, 2025, 6), ("championship", 24, 2026, 8), ("serie-b", 20, 2023, 8)],
)
def test_promotion_play_offs(league, teams, year, top):
    table = project(
        build_match_table(build_season(league, teams, year=year).head(teams * 9), league, year), runs=300
    ).table
    assert table[["p_top", "p_promotion", "p_title"]].sum().tolist() == pytest.approx([top, 3, 1])


def test_clubs_of_one_country_are_not_drawn_together():
    rows = pd.DataFrame(build_group_games("ABCDEFGH", 2018, meetings=2))
    # A1 shares a country with every runner-up but A2 and H2, and cannot meet A2.
    for side in ("home", "away"):
        rows[f"{side}_country"] = rows[side].mask(rows[side].str.fullmatch("A1|[B-G]2"), "Ruritania")

    class OnlyH2BeatsA1(ConstantModel):
        def predict(self, fixtures):
            rank = {"A1": 1, "H2": 2}
            home, away = (fixtures[side].astype(str).map(rank).fillna(0) for side in ("home", "away"))
            p_home = 0.5 + 0.4999 * np.sign(home - away)
            return pd.DataFrame({"p_home": p_home, "p_draw": 0.0, "p_away": 1 - p_home})

    table = project(build_match_table(rows, "champions-league", 2018), OnlyH2BeatsA1(), runs=300).table
    assert table.set_index("team").loc["A1", "p_quarter_final"] < 0.02
