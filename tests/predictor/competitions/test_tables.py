"""Splits, tie-breaks, clinching, hypothetical results and process noise, on simulated leagues."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from seasons import (
    ConstantModel,
    build_match_table,
    build_season,
    get_day_after_round,
    hide_results,
    truncate_at,
)

import predictor
from leagues.errors import UserError


def project(rows, runs=300, model=None, **options):
    league, year = rows[["league", "season"]].iloc[0]
    return predictor.simulate(
        build_match_table(rows, league, int(year)),
        model or ConstantModel(),
        league=league,
        runs=runs,
        **options,
    )


def build_mini_league(*games):
    rows = pd.DataFrame(games, columns=["home", "away", "home_score", "away_score"])
    return rows.assign(date=pd.date_range("2023-08-01", periods=len(rows)), league="mini", season=2023)


@pytest.mark.parametrize(
    ("league", "teams", "meetings", "split_game_count", "carried"),
    [
        ("scotland", 12, 3, 30, lambda x: x),
        ("austria", 12, 2, 60, lambda x: x // 2),
        ("denmark", 12, 2, 60, lambda x: x),
    ],
)
def test_unlisted_split_is_simulated(league, teams, meetings, split_game_count, carried):
    full_season = build_season(league, teams, meetings)
    before = project(full_season.assign(league="plain"), meetings=meetings).table.set_index("team")["points"]
    projection = project(full_season, model=ConstantModel(draw=0))
    table = projection.table.set_index("team")
    assert table["points"].to_dict() == carried(before).to_dict()
    assert (table["expected_points"] - table["points"]).sum() == pytest.approx(3 * split_game_count)
    assert projection.positions.loc[before.index[before > before.median()], 7:].sum(axis=None) == 0
    assert "table is final" not in str(projection)


def test_head_to_head_criteria_are_reapplied(write):
    # A, B and C are level. Among them A has scored most, and B has beaten C, whose other win was bigger.
    rows = build_mini_league(
        ("A", "B", 2, 1),
        ("B", "C", 1, 0),
        ("C", "A", 2, 1),
        ("A", "D", 1, 0),
        ("B", "D", 1, 0),
        ("C", "D", 9, 0),
    )
    for restart_step, order in (('"mutual_again", ', "ABCD"), ("", "ACBD")):
        steps = f'"mutual", "mutual_difference", "mutual_scored", {restart_step}"difference"'
        text = f"[table]\nmeetings = 1\ntie_breaks = [{steps}]"
        assert "".join(project(rows, rules=write(text, "rules.toml")).table["team"]) == order


def test_deciding_match_overrides_goal_difference(write):
    rows = build_mini_league(("A", "B", 0, 0), ("A", "C", 5, 0), ("B", "C", 1, 0))
    rules = write("[table]\nteams = 3\nmeetings = 1\ndeciders = [1]", "rules.toml")
    projection = project(rows, rules=rules, runs=2000)
    assert projection.table["p_title"].tolist() == pytest.approx([0.5, 0.5, 0], abs=0.04)
    assert sorted(projection.certain["p_title"]) == ["", "", "out"]
    decided = project(build_mini_league(*rows.iloc[:, :4].to_numpy().tolist(), ("A", "B", 0, 1)), rules=rules)
    assert decided.table.loc[0, ["team", "p_title"]].tolist() == ["B", 1]


def test_probability_of_one_is_not_reported_as_clinched():
    rows = build_mini_league(*[("A", "B", 1, 0)] * 20)
    for meetings, expected_texts in ((39, ["clinched", "out"]), (40, [">99.9%", "<0.1%"])):
        projection = project(rows, meetings=meetings, fixed_strengths=True)
        assert projection.table["p_title"].tolist() == [1, 0]
        assert projection.in_words()["p_title"].str.strip().tolist() == expected_texts


@pytest.mark.parametrize(
    ("league", "teams", "meetings"), [("sweden", 16, 2), ("scotland-2", 10, 4), ("austria", 12, 2)]
)
@pytest.mark.parametrize("rounds_left", [1, 3, 6])
def test_clinching_holds_for_resampled_results(league, teams, meetings, rounds_left):
    full_season = build_season(league, teams, meetings)
    statuses = project(
        full_season, as_of=get_day_after_round(meetings * (teams - 1) - rounds_left), runs=1
    ).certain
    assert (statuses != "").any(axis=None) or rounds_left > 1
    for seed in range(3):
        is_later = full_season["date"] >= get_day_after_round(meetings * (teams - 1) - rounds_left)
        resampled = full_season.copy()
        resampled.loc[is_later, ["home_score", "away_score"]] = np.random.default_rng(seed).integers(
            0, 9, (is_later.sum(), 2)
        )
        final = project(resampled, runs=100).table.set_index("team").loc[statuses.index, statuses.columns]
        assert (final[statuses == "clinched"].fillna(1) == 1).all(axis=None)
        assert (final[statuses == "out"].fillna(0) == 0).all(axis=None)


def test_hypothetical_result_counts_like_a_real_one():
    full_season = build_season("sweden", 16)
    rows = hide_results(full_season, get_day_after_round(20))
    home, away = rows.loc[160, ["home", "away"]]
    hypothetical = project(rows, results=[f"{home} 3-0 {away}"]).table.set_index("team")
    baseline = project(rows).table.set_index("team")
    assert (hypothetical["points"] - baseline["points"]).loc[[home, away]].tolist() == [3, 0]
    assert hypothetical["played"].sum() == baseline["played"].sum() + 2
    for text, error in (
        (f"{away} 1-0 {home}", "not certain to be played"),
        ("nonsense", "not a result"),
        (f"Z 1-0 {home}", "no team"),
    ):
        with pytest.raises(UserError, match=error):
            project(rows, results=text)


def test_conditional_probabilities_average_to_the_marginal():
    swings = project(
        hide_results(build_season("sweden", 16), get_day_after_round(27)), runs=8000, fixed_strengths=True
    ).swings
    assert swings["date"].nunique() == 1
    average = 0.375 * swings["p_if_win"] + 0.25 * swings["p_if_draw"] + 0.375 * swings["p_if_loss"]
    np.testing.assert_allclose(average, swings["p_now"], atol=0.02)
    title = swings.query("chance == 'p_title' and 0.05 < p_now < 0.95")
    assert len(title) and (title["p_if_win"] > title["p_if_loss"]).all()


def test_weekly_projections_use_only_earlier_results():
    full_season = build_match_table(
        truncate_at(build_season("sweden", 16), get_day_after_round(5)), "sweden", 2023
    )
    weeks = predictor.chances_by_week(full_season, predictor.Elo(), league="sweden", runs=50)
    assert weeks.groupby("as_of")["played"].max().tolist() == [0, 1, 2, 3, 4, 5]
    assert weeks.groupby("as_of")["p_title"].sum().tolist() == pytest.approx([1] * 6)


class GrowingVarianceModel(ConstantModel):
    """The rating variance is zero today, and grows linearly with the forecast horizon."""

    def predict(self, fixtures):
        rating = {side: 0.01 * (fixtures[side] == "A") for side in ("home", "away")}
        p_home = expit(rating["home"] - rating["away"])
        deviation = np.sqrt((fixtures["date"] - pd.Timestamp("2023-08-11")).dt.days / 200)
        columns = {"home_rating": rating["home"], "away_rating": rating["away"], "home_deviation": deviation}
        return pd.DataFrame({"p_home": p_home, "p_draw": 0.0, "p_away": 1 - p_home, **columns})


def test_strength_variance_grows_during_the_season():
    rows = build_mini_league(*[("A", "B", 1, 0)] * 10)
    varying, fixed = (
        project(rows, 4000, GrowingVarianceModel(), meetings=51, fixed_strengths=x).table
        for x in (False, True)
    )
    assert fixed.loc[1, "p_title"] < 0.08
    assert varying.loc[1, "p_title"] > 0.2


@pytest.mark.parametrize("view", ["chances", "certain", "ties", "swings"])
def test_cli_shows_each_table(cli, write, view):
    file = write(hide_results(build_season("Sunday", 6), get_day_after_round(8)).to_csv(index=False))
    rules = write('[table]\nmeetings = 2\n[knockout]\nfinal.ties = ["1 v 2"]', "rules.toml")
    table = cli("simulate", file, "--rules", rules, "--runs", 200, "--show", view, "--format", "csv").table
    assert {"ties": "fair_home", "swings": "p_if_win"}.get(view, "p_final") in table


def test_adjustment_applies_to_the_rest_of_the_season(cli):
    command = ("simulate", "demo", "--runs", 500, "--format", "csv")
    baseline, better = (
        cli(*command, *options).table.set_index("team").loc["Amber Herons", "expected_points"]
        for options in ((), ("--adjust", "Amber Herons=1"))
    )
    assert better > baseline + 1


@pytest.mark.parametrize(("league", "meetings", "rounds"), [("scotland", 3, 32), ("austria", 2, 21)])
def test_clinching_before_a_split(league, meetings, rounds):
    table = truncate_at(build_season(league, 12, meetings), get_day_after_round(rounds))
    # One club wins every match and one loses every match, and all the others are drawn.
    table = table.assign(
        home_score=((table["home"] == "Club AAA") | (table["away"] == "Club BBB")).astype(int),
        away_score=((table["away"] == "Club AAA") | (table["home"] == "Club BBB")).astype(int),
    )
    projection = predictor.simulate(table, ConstantModel(), runs=100, fixed_strengths=True)
    # Scotland's leader is 63 points clear with 18 to play for. Austria's 40 are halved, with 30 to follow.
    expected = "clinched" if league == "scotland" else ""
    assert projection.certain.loc["Club AAA", "p_title"] == expected
    assert ("halved" in " ".join(projection.notes)) == (league == "austria")
