"""MLS, the NBA and Mexico: unmarked playoffs, play-ins, imputed schedules and two tournaments a year."""

import numpy as np
import pandas as pd
import pytest
from seasons import ConstantModel, build_match_table, build_season, get_day_after_round, truncate_at

import leagues
import predictor
from leagues.errors import UserError
from predictor.competitions.fixed_schedule import impute_conference_schedule
from predictor.competitions.round_robin import RoundRobin, count_games, get_unordered_pairs

PLAY_IN = """
[table]
teams = 6
meetings = 1
[knockout]
play_in = { ties = ["2 v 3", "4 v 5"] }
last_chance = { ties = ["L1 v W2"] }
semi_final = { ties = ["W1 play_in v W1"] }
final = { ties = ["1 v W1"], series = "HAH", if_level = ["shoot_out"] }
"""


def project(matches, runs=40, model=None, **options):
    if model is None:
        model = (
            ConstantModel(draw=0)
            if "sport" in matches and matches["sport"].iat[0] == "nba"
            else ConstantModel()
        )
    return predictor.simulate(matches, model, runs=runs, fixed_strengths=True, **options)


def list_pairs(table):
    return set(get_unordered_pairs(table))


@pytest.fixture
def project_playoffs(tmp_path):
    """A function that projects the season after some games, which follow a table in the order A to F."""

    def project_after(*games, **options):
        rows = [(home, away, 1, 0) for home in "ABCDEF" for away in "ABCDEF" if home < away]
        table = pd.DataFrame([*rows, *games], columns=["home", "away", "home_score", "away_score"])
        table["date"] = pd.date_range("2023-03-01", periods=len(table))
        (tmp_path / "rules.toml").write_text(PLAY_IN)
        matches = build_match_table(table, "Sunday", 2023)
        return project(matches, runs=4000, league="Sunday", rules=tmp_path / "rules.toml", **options)

    return project_after


def test_shoot_out_loser_is_inferred_from_the_elimination_game(project_playoffs):
    level = [("B", "C", 1, 1), ("D", "E", 0, 0)]
    assert "B v C, D v E was level" in " ".join(project_playoffs(*level).notes)
    projection = project_playoffs(*level, ("B", "E", 2, 0))
    assert projection.certain["p_semi_final"].to_dict() == dict.fromkeys("ADEF", "out") | dict.fromkeys(
        "BC", "clinched"
    )
    assert "was level" not in " ".join(projection.notes)


def test_omitted_round_is_not_assigned_a_later_tie(project_playoffs):
    projection = project_playoffs(("A", "C", 1, 0))
    assert projection.ties[["round", "home", "away", "so_far"]].to_numpy().tolist() == [
        ["final", "A", "C", "1-0"]
    ]
    assert projection.ties.loc[0, "p_home"] == pytest.approx(0.75, abs=0.03)


def test_third_game_decides_a_series_with_unknown_shoot_outs(project_playoffs):
    projection = project_playoffs(("A", "B", 1, 1), ("B", "A", 2, 2), ("A", "B", 0, 1))
    assert projection.certain.loc["B", "p_title"] == "clinched"


@pytest.mark.parametrize("seed", range(5))
def test_imputed_schedule_gives_each_team_its_game_count(seed):
    east, west = ([f"{side}{index}" for index in range(5)] for side in "EW")
    full_season = [(a, b) for side in (east, west) for a in side for b in side if a != b]
    full_season += [(east[index], west[index]) for index in range(5)] + [
        (west[index], east[index - 1]) for index in range(5)
    ]
    listed = pd.DataFrame(full_season, columns=["home", "away"]).sample(5 + 9 * seed, random_state=seed)
    plan = RoundRobin("", {team: team[0] for team in east + west}, 2, 0)
    imputed = impute_conference_schedule(listed, plan, 10, pd.Timestamp("2025-05-01"))
    games = pd.concat([listed, imputed])
    assert set(count_games(games)) == {10}
    within = games[games["home"].str[0] == games["away"].str[0]]
    assert sorted(zip(within["home"], within["away"], strict=True)) == sorted(full_season[:40])
    assert (
        imputed["is_opponent_guessed"].tolist() == (imputed["home"].str[0] != imputed["away"].str[0]).tolist()
    )
    with pytest.raises(UserError, match="do not fit"):
        impute_conference_schedule(games, plan, 9, pd.Timestamp("2025-05-01"))


def test_tournament_in_progress_is_projected():
    apertura = build_season("mexico", 18, meetings=1, year=2025)
    clausura = apertura.assign(date=apertura["date"] + pd.Timedelta(weeks=23), home_score=0, away_score=0)
    both = pd.concat([apertura, clausura.head(27)])
    first = project(both, as_of="2025-09-01")
    assert "Apertura 2025" in first.title
    sums = first.table.filter(like="p_").sum().to_dict()
    assert sums == pytest.approx(
        {"p_top_6": 6, "p_play_in": 4, "p_quarter_final": 8, "p_semi_final": 4, "p_final": 2, "p_title": 1}
    )
    second = project(both)
    assert "Clausura 2026" in second.title
    assert "p_play_in" not in second.table
    assert set(second.table["points"]) == {3}
    assert "guess" not in " ".join(second.notes)


def test_hypothetical_result_overrides_a_guessed_home_team():
    full_season = build_season("mexico", 18, meetings=1, year=2025)
    team, opponent = full_season[["home", "away"]].iloc[-1]
    for home, away in ((team, opponent), (opponent, team)):
        projection = project(full_season[:-9], results=f"{home} 1-0 {away}")
        assert projection.games_left == 8
        assert "The home team is a guess in 9" in " ".join(projection.notes)


def test_past_day_keeps_the_venues_of_a_single_round_robin():
    full_season = build_season("Sunday", 6, meetings=1)
    last = full_season[full_season["date"] > get_day_after_round(4)]
    matches = leagues.as_matches(full_season.assign(sport="soccer"))
    for sides in (matches, matches.rename(columns={"home": "away", "away": "home"})):
        projection = predictor.simulate(
            sides,
            ConstantModel(draw=0.0001, p_home_win=0.9998),
            as_of=get_day_after_round(4),
            meetings=1,
            runs=50,
            fixed_strengths=True,
        )
        table = projection.table.set_index("team")
        gains = (table["expected_points"] - table["points"]).round()
        assert set(gains.index[gains == 3]) == set(sides["home"].tail(len(last)))


def test_second_round_robin_is_not_classified_as_playoffs(tmp_path):
    (tmp_path / "rules.toml").write_text('[table]\nmeetings = 1\n[knockout]\nfinal = { ties = ["1 v 2"] }')
    with pytest.raises(UserError, match="does not fit"):
        project(
            truncate_at(build_season("Sunday", 10), get_day_after_round(14)), rules=tmp_path / "rules.toml"
        )


@pytest.mark.parametrize(
    ("year", "games", "champion"),
    [(2023, 493, "Columbus Crew"), (2024, 493, "Los Angeles Galaxy"), (2025, 510, "Inter Miami")],
)
def test_mls_playoffs(data, year, games, champion):
    matches = leagues.read(data / "soccer/football-data/new/USA.csv").query(f"season == {year}")
    ties = project(matches.head(games)).ties
    assert len(ties) == 8
    assert list_pairs(ties) <= list_pairs(matches[games:])
    assert project(matches).certain.loc[champion, "p_title"] == "clinched"


def test_mls_without_fixtures_reports_guessed_opponents(data):
    projection = project(leagues.read(data / "soccer/football-data/new/USA.csv"), runs=200)
    assert projection.games_left == 510 - 159
    assert projection.table.filter(like="p_").sum().tolist() == pytest.approx([2, 18, 4, 16, 8, 4, 2, 1])
    assert "the opponents are a guess" in " ".join(projection.notes)


def test_hypothetical_result_overrides_a_guessed_opponent(data):
    matches = leagues.read(data / "soccer/football-data/new/USA.csv").query("season == 2026")
    results = [f"Inter Miami 1-0 {team}" for team in ("Seattle Sounders", "San Diego FC")]
    before, projection = (project(matches, results=x).table.set_index("team") for x in ([], results))
    gained = projection["played"] - before["played"]
    assert gained[gained > 0].to_dict() == {"Inter Miami": 2, "San Diego FC": 1, "Seattle Sounders": 1}


def test_real_mls_schedule_has_the_imputed_structure(data):
    matches = leagues.read(data / "soccer/openfootball-more/2025/mls.json")
    conference = project(matches).table.set_index("team")["conference"]
    within = matches[matches["home"].map(conference) == matches["away"].map(conference)]
    assert len(within) == len(within.drop_duplicates(["home", "away"])) == 2 * 15 * 14


def test_nba_seeds(data):
    matches = leagues.read(data / "nba_odds/nba_2008-2025.csv")
    # 2015 and 2017 have three or four level teams, of which some share a division.
    for year, champion in {2015: "CLE", 2017: "GSW", 2020: "MIL", 2023: "BOS", 2024: "OKC"}.items():
        rows = matches[matches["season"] == year]
        last_day = rows["date"][~rows["playoff"]].max()
        ties = project(rows[rows["date"] <= last_day]).ties
        assert len(ties) == 8
        assert list_pairs(ties) <= list_pairs(rows[rows["date"] > last_day])
        assert project(rows).certain.loc[champion, "p_title"] == "clinched"


def test_mexico_champions(data):
    matches = leagues.read(data / "soccer/spi/spi_matches.csv").query("league == 'mexico'")
    champions = {"2020-12-31": "León", "2021-06-30": "Cruz Azul", "2022-12-31": "Pachuca"}
    for day, champion in champions.items():
        projection = project(matches[matches["date"] < np.datetime64(day)])
        assert projection.certain.loc[champion, "p_title"] == "clinched"


def test_listed_third_game_implies_a_level_series(project_playoffs):
    played_games = [("A", "B", 1, 1), ("B", "A", 2, 0)]
    # A must have won the shoot-out, and must win the third game too.
    assert project_playoffs(*played_games).ties.loc[0, "p_home"] == pytest.approx(0.25, abs=0.03)
    projection = project_playoffs(*played_games, ("A", "B", np.nan, np.nan))
    assert projection.ties.loc[0, "p_home"] == pytest.approx(0.5, abs=0.03)
    assert "assumed to be level" in " ".join(projection.notes)


def test_unneeded_third_game_has_no_effect(project_playoffs):
    projection = project_playoffs(("A", "B", 1, 0), ("B", "A", 0, 2), ("A", "B", np.nan, np.nan))
    assert projection.certain.loc["A", "p_title"] == "clinched"


@pytest.mark.parametrize(
    ("games", "results", "message"),
    [
        ([], ["C 1-0 B"], "B is at home in the next game against C"),
        ([], ["B 1-1 C", "B 0-1 C"], "no further game"),
        ([("A", "B", 1, 0)], ["A 1-0 B"], "B is at home in the next game against A"),
        ([("A", "B", 1, 0), ("B", "A", 0, 1)], ["A 0-1 B"], "no further game"),
    ],
)
def test_hypothetical_result_must_be_the_next_game_of_its_tie(project_playoffs, games, results, message):
    with pytest.raises(UserError, match=message):
        project_playoffs(*games, results=results)


def test_hypothetical_results_can_complete_a_series(project_playoffs):
    projection = project_playoffs(("A", "B", 1, 0), results=["B 1-0 A", "A 0-1 B"])
    assert projection.certain.loc["B", "p_title"] == "clinched"


def test_hypothetical_first_leg_is_at_the_lower_seed(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text('[table]\nmeetings = 1\n[knockout]\nfinal = { ties = ["1 v 2"], legs = 2 }')
    matches = build_season("Sunday", 4, meetings=1).assign(home_score=[9, 5, 9, 1, 9, 0], away_score=0)
    first, second = project(matches, rules=path).table["team"][:2]
    assert project(matches, rules=path, results=f"{second} 1-0 {first}").ties.loc[0, "so_far"] == "1-0"
    with pytest.raises(UserError, match=f"{second} is at home"):
        project(matches, rules=path, results=f"{first} 1-0 {second}")


def test_hypothetical_nfl_playoff_game_needs_a_winner(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text('[table]\nmeetings = 1\n[knockout]\nfinal = { ties = ["1 v 2"] }')
    matches = build_season("Sunday", 4, meetings=1).assign(
        sport="nfl", home_score=[9, 5, 9, 1, 9, 0], away_score=0
    )
    first, second = project(matches, rules=path).table["team"][:2]
    with pytest.raises(UserError, match="a playoff game has a winner"):
        project(matches, rules=path, results=f"{first} 20-20 {second}")


def test_listed_tie_is_forecast_for_its_own_date(project_playoffs):
    class DateDependentModel(ConstantModel):
        def predict(self, fixtures):
            p_home = np.where(fixtures["date"] <= "2023-03-16", 0.9, 0.5)
            return pd.DataFrame({"p_home": p_home, "p_draw": 0.0, "p_away": 1 - p_home})

    ties = project_playoffs(("B", "C", np.nan, np.nan), model=DateDependentModel()).ties.set_index("home")
    assert ties["p_home"][["B", "D"]].tolist() == pytest.approx([0.9, 0.5], abs=0.03)


def test_undecided_tie_is_never_formatted_as_certain(project_playoffs):
    projection = project_playoffs(model=ConstantModel(draw=0, p_home_win=1 - 1e-9))
    assert set(projection.ties_in_words()["p_home"]) == {">99.9%"}
    assert set(projection.ties_in_words()["p_away"]) == {"<0.1%"}


def test_apertura_is_not_mistaken_for_the_clausura():
    apertura = build_season("mexico", 18, meetings=1, year=2025)
    with pytest.raises(UserError, match="lack the Clausura of mexico 2026"):
        project(apertura, as_of="2026-02-01")
    assert project(apertura, as_of="2026-02-01", season=2025).half == "Apertura"


def test_each_tournament_is_evaluated_by_the_share_of_its_table():
    apertura = build_season("mexico", 18, meetings=1, year=2025)
    clausura = apertura.assign(
        date=apertura["date"] + pd.Timedelta(weeks=23), home_score=apertura["away_score"] + 1
    )
    seeds = project(apertura).table["team"].tolist()
    play_in = [("2025-12-01", seeds[index], seeds[index + 1], 1, 0) for index in (6, 8)]
    unmarked = pd.DataFrame(play_in, columns=apertura.columns[:5]).astype({"date": apertura["date"].dtype})
    matches = build_match_table(pd.concat([apertura, unmarked, clausura]), "mexico", 2025)
    record = predictor.judge_outlooks(matches, ConstantModel(), league="mexico", shares=[0.99], runs=20)
    days = record.chances.groupby("half")["as_of"].max().to_dict()
    assert days == {"Apertura": apertura["date"].max(), "Clausura": clausura["date"].max()}


def test_site_reports_the_tournament_and_the_guesses(project_playoffs, tmp_path):
    matches = leagues.as_matches(
        build_season("mexico", 18, meetings=1, year=2025)[:-9].assign(sport="soccer")
    )
    predictor.publish(matches, tmp_path / "site", model=predictor.Elo(), as_of="2025-11-20", runs=20)
    page = (tmp_path / "site/outlook.html").read_text(encoding="utf-8")
    assert "the rest of the Apertura" in page
    assert "The home team is a guess in 9 matches" in page
    assert "a level game in 1 tie" in " ".join(project_playoffs(("B", "C", 1, 1)).caveats)


def test_site_shows_the_escaped_note_of_the_rules(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('note = "Cards are <not> counted."\n[table]\nmeetings = 2\n')
    predictor.publish(leagues.load("demo"), tmp_path / "site", model=predictor.Elo(), runs=20, rules=rules)
    assert "Cards are &lt;not&gt; counted." in (tmp_path / "site/outlook.html").read_text(encoding="utf-8")
