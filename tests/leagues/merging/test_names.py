"""Entity resolution of team names, on simulated leagues."""

import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leagues
from leagues import teams
from leagues.matching import team_identities

CLUBS = ["Alder", "Birch", "Cedar", "Damson", "Elm", "Fir", "Gorse", "Hazel"]
OTHER_NAMES = dict(
    zip(CLUBS, ["Reds", "Owls", "Mill", "Quay", "Stags", "Vale", "Wasps", "Town"], strict=True)
)
SCORES = ["home_score", "away_score"]


def simulate_season(seed=0, year=2021, clubs=CLUBS):
    """Return a double round robin on Saturdays. Every seed has the same schedule."""
    ring = list(clubs)
    rounds = []
    for _ in ring[1:]:
        rounds.append([(ring[index], ring[-1 - index]) for index in range(len(ring) // 2)])
        ring.insert(1, ring.pop())
    rounds += [[(away, home) for home, away in pairs] for pairs in rounds]
    rows = []
    for week, pairs in enumerate(rounds):
        day = pd.Timestamp(year, 8, 14) + pd.Timedelta(weeks=week)
        rows += [(day, home, away) for home, away in pairs]
    table = pd.DataFrame(rows, columns=["date", "home", "away"])
    table[SCORES] = np.random.default_rng(seed).poisson([1.6, 1.2], (len(table), 2))
    return table


def rename_teams(table, names=OTHER_NAMES):
    return table.replace({"home": names, "away": names})


def to_odds_table(table):
    return table.drop(columns=SCORES).assign(odds_home=2.5, odds_draw=3.2, odds_away=2.9)


def get_team_names(table):
    return set(table["home"]) | set(table["away"])


def write_openfootball(write, table, title, name):
    matches = []
    for row in table.to_dict("records"):
        match = {"date": f"{row['date']:%Y-%m-%d}", "team1": row["home"], "team2": row["away"]}
        if pd.notna(row["home_score"]):
            match["score"] = {"ft": [int(row[side]) for side in SCORES]}
        matches.append(match | {key: row[key] for key in ("round", "stage") if pd.notna(row.get(key))})
    return write(json.dumps({"name": title, "matches": matches}), name)


def write_football_data(write, table, division="E3"):
    headers = {
        "date": "Date",
        "home": "HomeTeam",
        "away": "AwayTeam",
        "home_score": "FTHG",
        "away_score": "FTAG",
    }
    return write(table.rename(columns=headers).assign(Div=division).to_csv(index=False), "results.csv")


@pytest.mark.parametrize("sport", ["soccer", None])
def test_the_same_results_name_the_same_teams(sport, caplog):
    caplog.set_level(logging.INFO, "leagues")
    table = leagues.read(simulate_season(), rename_teams(simulate_season()), sport=sport)
    assert (len(table), get_team_names(table)) == (56, set(CLUBS))
    assert "names joined by their matches: Alder = Reds (14 matches agree)" in caplog.text


def test_resolution_tolerates_date_offsets_and_a_few_wrong_scores(caplog):
    second = rename_teams(simulate_season())
    second.loc[::3, "date"] += pd.Timedelta(days=1)
    second.loc[[1, 14, 29, 40], "home_score"] += 1
    table = leagues.read(simulate_season(), second, sport="soccer")
    assert (
        table[["date", "home", "away", *SCORES]].to_numpy().tolist() == simulate_season().to_numpy().tolist()
    )
    assert "score conflicts: 4" in caplog.text


def test_resolution_applies_to_seasons_and_fixtures_of_one_source():
    second = rename_teams(
        pd.concat([simulate_season(1, 2020), simulate_season(), to_odds_table(simulate_season(2, 2022))])
    )
    table = leagues.read(simulate_season(), second, sport="soccer")
    assert (len(table), get_team_names(table)) == (3 * 56, set(CLUBS))
    assert teams.find_team("owls", CLUBS, "soccer", table.attrs["aliases"]) == "Birch"


def test_the_name_that_the_user_chose_stays():
    table = leagues.read(
        simulate_season(), rename_teams(simulate_season()), sport="soccer", aliases={"Owls": "Birch Owls"}
    )
    assert get_team_names(table) == {*CLUBS, "Birch Owls"} - {"Birch"}


def test_odds_without_results_join_through_the_names_in_common():
    some = {club: OTHER_NAMES[club] for club in CLUBS[2:]}
    table = leagues.read(
        simulate_season(), rename_teams(to_odds_table(simulate_season()), some), sport="soccer"
    )
    assert (len(table), get_team_names(table), table["odds_home"].count()) == (56, set(CLUBS), 56)


def test_a_schedule_alone_joins_nothing(caplog):
    assert (
        len(
            get_team_names(
                leagues.read(
                    simulate_season(), rename_teams(to_odds_table(simulate_season())), sport="soccer"
                )
            )
        )
        == 16
    )
    assert "files whose teams are in no result" in caplog.text


def test_a_schedule_joins_names_that_differ_only_by_their_legal_form():
    odds = rename_teams(to_odds_table(simulate_season()), {club: f"FC {club}" for club in CLUBS})
    assert get_team_names(leagues.read(simulate_season(), odds, sport="soccer")) == set(CLUBS)


def test_join_sizes_grow_linearly_with_the_match_count(monkeypatch):
    sizes = []
    join_adjacent_days = team_identities._join_adjacent_days

    def count_join_rows(*arguments):
        pairs = join_adjacent_days(*arguments)
        sizes[-1] += len(pairs)
        return pairs

    monkeypatch.setattr(team_identities, "_join_adjacent_days", count_join_rows)
    for years in (3, 12):
        sizes.append(0)
        seasons = [simulate_season(x, 2000 + x, [f"{club}{x}" for club in CLUBS]) for x in range(years)]
        table = pd.concat(seasons)
        other = table.assign(home="x" + table["home"], away="x" + table["away"])
        assert len(leagues.read(table, other, sport="soccer")) == len(table)
    assert sizes[1] < 5 * sizes[0]


def test_one_round_of_odds_is_insufficient_evidence_and_is_logged(caplog):
    odds = rename_teams(to_odds_table(simulate_season().head(4)), {"Alder": "Reds"})
    assert "Reds" in get_team_names(leagues.read(simulate_season(), odds, sport="soccer"))
    assert "names that may be one team, kept apart (`aliases` joins them): 1" in caplog.text


def test_similar_spelling_alone_joins_nothing():
    similar = rename_teams(simulate_season(1), {club: f"{club} FC" for club in CLUBS})
    assert len(get_team_names(leagues.read(simulate_season(), similar, sport="soccer"))) == 16


def test_a_name_with_two_candidates_is_joined_to_neither():
    second = rename_teams(simulate_season())
    second = pd.concat([second.head(28), rename_teams(second.tail(28), {"Reds": "Blues"})])
    assert get_team_names(leagues.read(simulate_season(), second, sport="soccer")) == {
        *CLUBS,
        "Reds",
        "Blues",
    }


def test_two_listed_clubs_are_never_joined():
    sources = [rename_teams(simulate_season(), {"Alder": name}) for name in ("Arsenal", "Chelsea")]
    assert {"Arsenal", "Chelsea"} <= get_team_names(leagues.read(sources, sport="soccer"))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    rounds=st.integers(1, 14),
    common_count=st.integers(0, 8),
    kept_fraction=st.floats(0.3, 1),
    has_scores=st.booleans(),
    sport=st.sampled_from(["soccer", None]),
)
def test_two_different_clubs_are_never_joined(seed, rounds, common_count, kept_fraction, has_scores, sport):
    """Three divisions share one schedule. Each source has two of them, with noise."""
    random = np.random.default_rng(seed)
    divisions = []
    for number in range(3):
        clubs = [f"{club}{number}" for club in CLUBS]
        divisions.append(simulate_season(3 * seed + number, clubs=clubs).head(4 * rounds))
    second = pd.concat(divisions[1:], ignore_index=True).sample(frac=kept_fraction, random_state=seed)
    second["date"] += pd.to_timedelta(random.choice([0, 0, 0, 1, -1], len(second)), "D")
    second["home_score"] += random.random(len(second)) < 0.05
    renamed_clubs = get_team_names(second) - {f"{club}1" for club in CLUBS[:common_count]}
    second = rename_teams(second, {club: f"the {club}" for club in renamed_clubs})
    table = leagues.read(
        pd.concat(divisions[:2]), second if has_scores else to_odds_table(second), sport=sport
    )
    for alias, name in table.attrs.get("aliases", {}).items():
        assert alias.removeprefix("the ") == name.casefold().removeprefix("the ")


def test_football_data_scores_take_precedence_over_openfootball(write, caplog):
    caplog.set_level(logging.INFO, "leagues")
    wrong = rename_teams(simulate_season())
    wrong.loc[0, SCORES] = 7
    first = write_openfootball(write, wrong, "English League Two 2021/22", "en.4.json")
    table = leagues.read(first, write_football_data(write, simulate_season()))
    assert (
        table[["home", *SCORES]].to_numpy().tolist()
        == simulate_season()[["home", *SCORES]].to_numpy().tolist()
    )
    assert "not 7-7 on 2021-08-14" in caplog.text


def test_a_rescheduled_fixture_is_one_match_outside_a_round_robin(write):
    listed = simulate_season().astype(dict.fromkeys(SCORES, float))
    listed.loc[9, SCORES] = np.nan
    played = simulate_season()
    played.loc[9, "date"] += pd.Timedelta(days=25)
    first = write_openfootball(write, listed, "Scottish Premiership 2021/22", "sco.1.json")
    assert (
        leagues.read(first, write_football_data(write, played, "SC0"))["status"].tolist() == ["played"] * 56
    )


@pytest.mark.parametrize(
    ("old", "new", "finished_last", "is_merged"),
    [
        ("Alder", "Alder FC 1901", True, True),
        ("GD Alder", "GD Alder Praia", False, True),
        ("Alder FC", "Alder United", True, False),  # One was relegated, and its neighbour promoted.
        ("Alder FC", "Alder SC", True, False),
        ("Alder", "Alder B", False, False),
        ("CSKA Alder", "CSKA 1948 Alder", True, False),
        ("VfB Alder", "1. FC Phönix Alder", False, False),
    ],
)
def test_openfootballs_renamings(write, old, new, finished_last, is_merged):
    before = simulate_season()
    before.loc[before["home"] == "Alder", SCORES] = [0, 1] if finished_last else [1, 0]
    before.loc[before["away"] == "Alder", SCORES] = [1, 0] if finished_last else [0, 1]
    table = leagues.read(
        write_openfootball(write, rename_teams(before, {"Alder": old}), "Dutch Eredivisie 2021/22", "1.json"),
        write_openfootball(
            write,
            rename_teams(simulate_season(1, 2022), {"Alder": new}),
            "Dutch Eredivisie 2022/23",
            "2.json",
        ),
    )
    assert get_team_names(table) - set(CLUBS[1:]) == ({new} if is_merged else {old, new})


def test_no_club_is_followed_through_real_cups_by_its_name(data):
    assert "aliases" not in leagues.read(data / "soccer/cups", data / "soccer/openfootball/2024-25").attrs


def test_openfootballs_stages_and_years(write):
    rows = [
        ("2019-08-03", "Matchday 1", None),
        ("2020-03-07", "Matchday 22", None),
        ("2020-06-20", "Matchday 23", "Playoffs - Relegation"),
        ("2020-06-27", "Playoff I, Matchday 1", None),
        ("2019-07-04", "Matchday 32", "Playoffs - Championship"),
        ("2019-07-11", "Aufstieg, Round 1", None),
        ("2019-08-04", "Final", "Europa League Finals"),
    ]
    listed = pd.DataFrame(rows, columns=["date", "round", "stage"])
    listed = simulate_season().head(7).assign(**listed.astype({"date": "datetime64[s]"}))
    table = leagues.read(write_openfootball(write, listed, "Österr. Bundesliga 2019/20", "at.1.json"))
    assert table["round"].tolist()[:5] == ["1", "22", "23", "23", "32"]
    assert table["playoff"].tolist() == [False] * 5 + [True] * 2
    assert table["date"].astype(str).tolist()[4:] == ["2020-07-04", "2020-07-11", "2020-08-04"]


@pytest.mark.parametrize("second_first", [False, True])
@pytest.mark.parametrize("labels", [(2223, 2324), (2023, 2024)])
def test_a_second_source_never_renames_a_league_or_season(write, second_first, labels):
    xg = pd.concat(
        [simulate_season(0, 2022).assign(season=labels[0]), simulate_season(1, 2023).assign(season=labels[1])]
    )
    xg = xg.assign(league="ENG-Premier League", home_xg=1.5, away_xg=0.5)
    sources = [write_football_data(write, simulate_season(0, 2022), "E0"), xg]
    table = leagues.read(sources[::-1] if second_first else sources)
    assert table.groupby(["league", "season"]).size().to_dict() == {("epl", 2022): 56, ("epl", 2023): 56}


def test_a_label_that_spans_two_leagues_is_not_taken_for_one(write):
    country = pd.concat([simulate_season(), rename_teams(simulate_season(1))]).assign(league="England")
    table = leagues.read(write_football_data(write, simulate_season(), "E0"), country)
    assert table["league"].value_counts().to_dict() == {"epl": 56, "England": 56}


@pytest.mark.parametrize(
    ("label", "category"),
    [("Women's Super League", "women"), ("Frauen-Bundesliga", "women"), ("Liga F", "women"), ("U21", "U21")],
)
@pytest.mark.parametrize("sport", ["soccer", None])
def test_a_womens_team_is_not_its_clubs_mens_team(label, category, sport):
    women = rename_teams(simulate_season(1), {club: OTHER_NAMES[club] for club in CLUBS[1:]}).assign(
        league=label
    )
    table = leagues.read(pd.concat([simulate_season().assign(league="First Division"), women]), sport=sport)
    assert get_team_names(table) == {*CLUBS, *OTHER_NAMES.values(), f"Alder ({category})"} - {"Reds"}
    assert get_team_names(table[table["league"] == "First Division"]) == set(CLUBS)


@pytest.mark.parametrize(("days_later", "homonyms"), [(1, {"Alder (D1 Arkema)"}), (4, set())])
def test_a_team_cannot_be_in_two_leagues_on_the_same_weekends(days_later, homonyms):
    other = rename_teams(simulate_season(1), {club: OTHER_NAMES[club] for club in CLUBS[1:]}).assign(
        league="D1 Arkema"
    )
    other["date"] += pd.Timedelta(days=days_later)
    table = leagues.read(pd.concat([other, simulate_season().assign(league="Ligue 1")]), sport="soccer")
    assert get_team_names(table) - {*CLUBS, *OTHER_NAMES.values()} == homonyms


def test_a_womens_league_keeps_its_teams_in_a_cup_and_in_a_file_of_odds():
    women = pd.concat(
        [simulate_season().assign(league="WSL"), simulate_season(1, 2022).assign(league="League Cup")]
    )
    assert get_team_names(leagues.read(women, to_odds_table(simulate_season()), sport="soccer")) == set(CLUBS)


def test_a_woman_who_plays_chess_in_two_leagues_is_one_player(write):
    games = "date,league,white,black,result\n2024-01-06,Women,Ada,Bo,1-0\n2024-01-13,City,Cy,Ada,½-½\n"
    assert get_team_names(leagues.read(write(games))) == {"Ada", "Bo", "Cy"}


def test_a_file_with_every_row_twice(caplog):
    assert len(leagues.read(pd.concat([simulate_season().head(3)] * 2))) == 3
    assert "every match twice: 3" in caplog.text


def test_partially_duplicated_rows_are_kept_and_logged(caplog):
    assert len(leagues.read(pd.concat([simulate_season(), simulate_season().tail(4)]))) == 60
    assert "rows that repeat another, kept as further matches: 4" in caplog.text


@pytest.mark.parametrize("sport", ["soccer", None])
def test_a_match_under_its_old_and_its_new_date(sport, caplog):
    listed = simulate_season().head(8).assign(round=[1] * 4 + [2] * 4)
    again = listed.head(1).assign(date=pd.Timestamp("2021-09-22"))
    table = leagues.read(pd.concat([listed, again]), sport=sport)
    assert (len(table), table["date"].max()) == (8, pd.Timestamp("2021-09-22"))
    assert "matches listed under two dates, kept at the later: 1" in caplog.text


def test_two_tournaments_in_a_season_may_repeat_a_score():
    listed = simulate_season().head(8).assign(round=[1] * 4 + [2] * 4)
    closing = listed.assign(
        date=listed["date"] + pd.Timedelta(weeks=10), home_score=[*listed["home_score"][:1], *[9] * 7]
    )
    assert len(leagues.read(pd.concat([listed, closing]), sport="soccer")) == 16


@pytest.mark.parametrize(
    ("name", "length", "note"),
    [("doubled_rows.csv", 3, "twice"), ("rescheduled_twice.csv", 6, "two dates")],
)
def test_sample_files_with_duplicates(caplog, name, length, note):
    assert len(leagues.read(Path(__file__).with_name("files") / name)) == length
    assert note in caplog.text


@pytest.mark.parametrize(
    ("first", "second", "clubs"),
    [
        ("2024-25/en.4.json", "football-data-more/mmz4281/2425/E3.csv", 24),
        ("2025-26/en.3.json", "football-data-more/mmz4281/2526/E2.csv", 24),
        ("2024-25/it.2.json", "football-data-more/mmz4281/2425/I2.csv", 20),
        ("2018-19/it.2.json", "football-data/mmz4281/1819/I2.csv", 19),
        ("2024-25/gr.1.json", "football-data/mmz4281/2425/G1.csv", 14),
    ],
)
def test_real_seasons_merge_without_any_table_of_names(data, monkeypatch, request, first, second, clubs):
    monkeypatch.setattr(teams, "_find_listed_name", lambda name, sport: None)
    teams.get_team_key.cache_clear()
    request.addfinalizer(teams.get_team_key.cache_clear)
    first = data / "soccer/openfootball-more" / first
    table = leagues.read(first, data / "soccer" / second)
    assert (len(table), len(get_team_names(table))) == (len(json.loads(first.read_bytes())["matches"]), clubs)


def test_real_leagues_change_few_clubs_between_seasons_and_keep_their_dates(data):
    table = leagues.read(data / "soccer/openfootball", data / "soccer/openfootball-more")
    clubs = table.groupby(["league", "season"])["home"].agg(set)
    for (league, year), present in clubs.items():
        assert len(clubs.get((league, year - 1), present) - present) <= (8 if "league-" in league else 7)
    winter = table[~table["league"].isin(["brazil", "mls"])]
    assert (winter["date"] > pd.to_datetime(winter["season"].astype(str) + "-07-20")).all()
    assert (table["league"] == "brazil").sum() == 3 * 380
    assert table.loc[table["league"] == "brazil", "home"].nunique() == 27
