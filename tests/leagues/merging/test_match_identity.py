"""Whether rows of different sources are one match, and which team a feed's unknown name means."""

import json
from pathlib import Path

import pandas as pd
import pytest

import leagues

FILES = Path(__file__).with_name("files")
LEAGUE = FILES / "league.csv"
SCORES = ["home_score", "away_score"]


def make_rows(*rows, league="championship"):
    return pd.DataFrame(rows, columns=["date", "home", "away", *SCORES]).assign(league=league)


def make_response(*games, priced_at, sport_key="soccer_efl_champ"):
    """Return a response of The Odds API that prices each game's first team at 2.3 and its second at 3.1."""
    events = []
    for start, home, away in games:
        outcomes = [{"name": n, "price": p} for n, p in ((home, 2.3), ("Draw", 3.4), (away, 3.1))]
        book = {"key": "alpha", "last_update": priced_at, "markets": [{"key": "h2h", "outcomes": outcomes}]}
        event = {"sport_key": sport_key, "commence_time": start, "home_team": home, "away_team": away}
        events.append(event | {"bookmakers": [book]})
    return json.dumps(events)


def get_priced_matches(table):
    priced = table[table["odds_home"].notna()]
    return [(f"{x.date:%Y-%m-%d}", x.home, x.away, x.odds_home) for x in priced.itertuples()]


def test_playoff_result_does_not_replace_league_result():
    table = leagues.read(LEAGUE, FILES / "playoff_result.csv")
    meetings = table.query("home == 'Cedar' and away == 'Dogwood'")
    assert len(table) == 13
    assert meetings[SCORES].to_numpy().tolist() == [[1, 0], [0, 4]]


@pytest.mark.parametrize("score", [(0, 4), (1, 0), (None, None)])
@pytest.mark.parametrize("date", ["2025-03-15", "2025-05-09"])
@pytest.mark.parametrize("source_step", [1, -1])
def test_later_meeting_is_another_match(score, date, source_step):
    sources = [LEAGUE, make_rows((date, "Cedar", "Dogwood", *score))][::source_step]
    table = leagues.read(*sources, sport="soccer")
    assert len(table) == 13
    assert (table["date"] == "2025-03-08").sum() == 2


def test_playoff_fixture_keeps_its_prices(cli):
    response = FILES / "playoff_reply.json"
    assert get_priced_matches(leagues.read(LEAGUE, response)) == [("2025-05-09", "Cedar", "Dogwood", 2.3)]
    options = ["--as-of", "2025-05-09", "-m", "elo", "--format", "csv"]
    forecasts = cli("predict", LEAGUE, response, *options).table
    assert forecasts[["home", "away", "odds_home"]].to_numpy().tolist() == [["Cedar", "Dogwood", 2.3]]


def test_played_match_never_takes_prices_of_a_later_day(write):
    response = make_response(("2025-03-11T19:00:00Z", "Cedar", "Dogwood"), priced_at="2025-03-10T09:00:00Z")
    table = leagues.read(LEAGUE, write(response, "response.json"))
    assert get_priced_matches(table) == [("2025-03-11", "Cedar", "Dogwood", 2.3)]


def test_next_days_game_of_a_series_is_another_match(write):
    results = make_rows(("2025-06-02", "Alder", "Birch", 5, 3)).drop(columns="league")
    game = ("2025-06-03T17:00:00Z", "Alder", "Birch")
    response = make_response(game, priced_at="2025-06-03T12:00:00Z", sport_key="baseball_mlb")
    assert leagues.read(results, write(response, "response.json"))["status"].tolist() == [
        "played",
        "scheduled",
    ]


@pytest.mark.parametrize("feed_day", ["2025-03-08", "2025-03-09", "2025-03-10"])
@pytest.mark.parametrize("return_match", [("2024-11-02", 0, 2), ("2025-04-19", None, None)])
def test_reversed_feed_row_joins_the_coming_fixture(write, feed_day, return_match):
    schedule = make_rows(
        ("2024-08-10", "Alder", "Birch", 2, 1),
        (return_match[0], "Dogwood", "Cedar", *return_match[1:]),
        ("2025-03-08", "Cedar", "Dogwood", None, None),
    )
    response = make_response((f"{feed_day}T15:00:00Z", "Dogwood", "Cedar"), priced_at="2025-03-07T09:00:00Z")
    table = leagues.read(schedule, write(response, "response.json"))
    assert len(table) == 3
    ((day, *match),) = get_priced_matches(table)
    assert "2025-03-08" <= day <= feed_day
    assert match == ["Cedar", "Dogwood", 3.1]


def test_reversed_fixture_never_joins_two_matches_of_one_source():
    fixture = make_rows(("2025-01-25", "Alder", "Cedar", None, None))
    reversed_early_fixture = make_rows(("2024-09-21", "Cedar", "Alder", None, None))
    assert len(leagues.read(LEAGUE, fixture, sport="soccer")) == 12
    assert len(leagues.read(LEAGUE, reversed_early_fixture, sport="soccer")) == 12


@pytest.mark.parametrize("listed_date", ["2024-10-05", "2025-02-15"])
def test_full_schedule_with_an_outdated_date_joins_the_result(listed_date):
    schedule = pd.read_csv(LEAGUE).assign(home_score=None, away_score=None)
    schedule.loc[schedule.eval("home == 'Cedar' and away == 'Alder'"), "date"] = listed_date
    table = leagues.read(LEAGUE, schedule, sport="soccer")
    assert table["status"].tolist() == ["played"] * 12


UPCOMING = [("2025-05-09", "Cedar", "Dogwood", None, None), ("2025-05-09", "Alder", "Birch", None, None)]
START = "2025-05-09T19:00:00Z"


@pytest.mark.parametrize("sport_key", ["soccer_efl_champ", "handball_test"])
def test_unknown_name_is_resolved_by_start_and_opponent(write, sport_key):
    games = [(START, "Cedar", "The Dogs"), (START, "Alder Town", "Birch")]
    response = make_response(*games, priced_at="2025-05-09T09:00:00Z", sport_key=sport_key)
    table = leagues.read(make_rows(*UPCOMING, league="county"), write(response, "response.json"))
    assert sorted(x[1:] for x in get_priced_matches(table)) == [
        ("Alder", "Birch", 2.3),
        ("Cedar", "Dogwood", 2.3),
    ]
    assert table.attrs["aliases"]["the dogs"] == "Dogwood"


@pytest.mark.parametrize(
    ("games", "extra_rows", "sport_key"),
    [
        ([("2025-05-13T19:00:00Z", "Cedar", "Fir")], [], "soccer_efl_champ"),
        ([(START, "Fir", "Gorse")], [], "soccer_efl_champ"),
        ([(START, "Cedar", "Fir"), (START, "Alder", "Fir")], [], "soccer_efl_champ"),
        ([(START, "Cedar", "Fir"), (START, "Cedar", "Gorse")], [], "soccer_efl_champ"),
        ([(START, "Cedar", "Fir"), (START, "Dogwood", "Gorse")], [], "soccer_efl_champ"),
        ([(START, "Cedar", "Fir")], [("2025-05-10", "Cedar", "Elm", None, None)], "soccer_efl_champ"),
        ([(START, "Cedar", "Fir")], [], "soccer_fa_cup"),
    ],
    ids=["other day", "no opponent", "two teams", "two names", "named twice", "two matches", "cup tie"],
)
def test_ambiguous_name_is_not_resolved(write, caplog, games, extra_rows, sport_key):
    response = make_response(*games, priced_at="2025-05-09T09:00:00Z", sport_key=sport_key)
    table = leagues.read(make_rows(*UPCOMING, *extra_rows), write(response, "response.json"))
    assert get_priced_matches(table) == []
    assert "The odds of 'Fir' are left out" in caplog.text


def test_real_champions_league_reply_prices_every_fixture(data):
    response = data / "current/odds_api/ucl.json"
    feed = leagues.read(response)
    assert {"Bodo/Glimt", "Sp Lisbon"} <= set(feed["home"])
    schedule = feed[["date", "league", "home", "away"]].replace({"Sabah FK": "Sabah Masazir"})
    table = leagues.read(schedule, response)
    assert len(table) == len(get_priced_matches(table)) == 18


@pytest.mark.parametrize("code", ["de.1", "en.1", "en.2", "es.1", "fr.1", "it.1", "nl.1", "pt.1"])
def test_no_club_of_the_current_season_has_two_names(data, code):
    """These clubs are in no earlier file of their country. All the others must keep their history."""
    newcomers = {"Elversberg", "Le Mans", "Santander", "Académico de Viseu FC"}
    earlier_files = sorted(data.glob(f"soccer/openfootball*/20[12]?-??/{code[:2]}.1.json"))
    table = leagues.read(
        [file for file in earlier_files if "2018" < file.parent.name < "2026"],
        data / f"current/openfootball/2026-27/{code}.json",
    )
    is_current = table["season"] == 2026
    unseen = set(table["home"][is_current]) - set(table["home"][~is_current]) - newcomers
    assert [name for name in unseen if not leagues.teams.is_listed(name, "soccer")] == []
    assert code != "nl.1" or "SC Cambuur" in set(table["home"][is_current]) - unseen


@pytest.mark.parametrize(
    ("code", "other_files", "club_count"),
    [
        ("en.1", ["football-data/mmz4281/2627/E0.csv", "football-data-org/PL_2026.json"], 20),
        ("en.2", ["football-data/mmz4281/2627/E1.csv", "football-data-org/ELC_2026.json"], 24),
        ("de.1", ["football-data-org/BL1_2026.json"], 18),
    ],
)
def test_current_providers_merge_into_one_round_robin(data, code, other_files, club_count):
    names = [f"openfootball/2026-27/{code}.json", *other_files]
    table = leagues.read(data / "current" / name for name in names)
    assert table["home"].nunique() == club_count
    assert len(table) == club_count * (club_count - 1)
