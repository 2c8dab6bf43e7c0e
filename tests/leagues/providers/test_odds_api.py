"""Live odds, from saved responses and from a loopback server."""

import json
import logging
import re
import traceback
from pathlib import Path

import pandas as pd
import pytest
import simulated_sources
from mirror import Mirror, reply

import leagues
from leagues.providers.odds_api import SPORT_KEYS

KEY = "0123456789abcdef0123456789abcdef"
QUERY = f"regions=us&markets=h2h,spreads,totals&oddsFormat=decimal&apiKey={KEY}"
NOW = pd.Timestamp.now("UTC").floor("s")
IN_TWO_DAYS = NOW + pd.Timedelta(days=2)


def build_bookmaker(key, updated_at=NOW, **markets):
    """Return a bookmaker's entry. Each outcome of a market is a name, its odds and optionally a line."""
    listed = []
    for market, outcomes in markets.items():
        outcomes = [dict(zip(("name", "price", "point"), outcome, strict=False)) for outcome in outcomes]
        listed.append({"key": market, "outcomes": outcomes})
    return {"key": key, "last_update": updated_at.isoformat(), "markets": listed}


def build_event(home, away, start, *books, sport="americanfootball_nfl"):
    teams = {"home_team": home, "away_team": away}
    return {"sport_key": sport, "commence_time": start.isoformat(), **teams, "bookmakers": list(books)}


def build_game(start=IN_TWO_DAYS, home="Kansas City Chiefs", away="Houston Texans", updated_at=NOW):
    first = build_bookmaker(
        "draftkings",
        updated_at,
        h2h=[(away, 150), (home, -200)],
        spreads=[(home, -110, -3.5), (away, -110, 3.5)],
        totals=[("Over", 1.9, 44.5), ("Under", 1.9, 44.5)],
    )
    return build_event(
        home, away, start, first, build_bookmaker("fanduel", updated_at, h2h=[(home, 1.6), (away, 2.4)])
    )


@pytest.fixture
def save_response(write):
    return lambda *events, name="reply.json": write(json.dumps(events), name)


@pytest.fixture
def service(mirror, invented_today, monkeypatch):
    """Serve the NFL's results, and simulate the API with the handler `answer`."""
    monkeypatch.setenv("ODDS_API_KEY", KEY)
    simulated_sources.serve_sources(mirror)
    mirror.answer = reply(200, json.dumps([build_game()]).encode(), {"x-requests-remaining": "497"})
    path = f"/api.the-odds-api.com/v4/sports/americanfootball_nfl/odds?{QUERY}"
    mirror.scripts[path] = [lambda handler: mirror.answer(handler)] * 20
    mirror.count_paid_requests = lambda: sum("odds-api" in path for path, _ in mirror.asked)
    return mirror


def get_odds(matches, **filters):
    offers = leagues.offers(matches)
    for name, value in filters.items():
        offers = offers[offers[name] == value]
    return offers.set_index("selection")["odds"].to_dict()


def test_the_manuals_examples(service, save_response, cli, monkeypatch):
    monkeypatch.chdir(save_response(build_game(), name="saved-reply.json").parent)
    page = (Path(__file__).parents[3] / "docs/data.md").read_text(encoding="utf-8")
    examples = re.findall(r"^predictor (.*(?:odds-api|saved-reply).*)", page, re.MULTILINE)
    assert len(examples) == 3
    for example in examples:
        run = cli(*example.split())
        assert run.code == 0, run.err
        assert "HOU" in run.out


def test_named_bookmakers_their_average_and_the_best(save_response):
    matches = leagues.read(save_response(build_game()))
    assert matches[["home", "away", "status"]].to_numpy().tolist() == [["KC", "HOU", "scheduled"]]
    assert get_odds(matches, bookmaker="draftkings", market="result") == {"home": 1.5, "away": 2.5}
    assert get_odds(matches, bookmaker="best", market="result") == {"home": 1.6, "away": 2.5}
    average = get_odds(matches, bookmaker="average", market="result")
    assert average["home"] == pytest.approx(2 / (1 / 1.5 + 1 / 1.6))
    assert get_odds(matches, bookmaker="draftkings", line=3.5) == {"away": pytest.approx(21 / 11)}
    assert set(leagues.offers(matches)["time"]) == {"early"}


def test_only_odds_just_before_the_start_are_closing_and_in_play_odds_are_dropped(save_response):
    soon = build_game(NOW + pd.Timedelta(minutes=10), "Chicago Bears", "Green Bay Packers")
    playing = build_game(NOW - pd.Timedelta(minutes=10), "Dallas Cowboys", "Detroit Lions")
    offers = leagues.offers(
        leagues.read(save_response(playing, soon, build_game(NOW + pd.Timedelta(hours=2))))
    )
    assert offers.groupby("home")["time"].agg(set).to_dict() == {"CHI": {"closing"}, "KC": {"early"}}


def test_lay_odds_exchanges_and_other_market_types_are_excluded_from_the_best(save_response):
    home, away = "Boston Bruins", "Buffalo Sabres"
    books = [build_bookmaker(name, h2h=[(home, 1.8), (away, 2.0)]) for name in ("one", "two")]
    books.append(build_bookmaker("three", h2h=[(home, 2.3), ("Draw", 4.1), (away, 2.7)]))
    books.append(
        build_bookmaker("matchbook", h2h=[(home, 1.9), (away, 2.1)], h2h_lay=[(home, 1.95), (away, 2.12)])
    )
    books.append(build_bookmaker("half", h2h=[(home, 3.0)]))
    matches = leagues.read(
        save_response(build_event(home, away, NOW + pd.Timedelta(days=1), *books, sport="icehockey_nhl"))
    )
    assert get_odds(matches, bookmaker="best") == {"home": 1.8, "away": 2.0}
    assert get_odds(matches, bookmaker="matchbook") == {"home": 1.9, "away": 2.1}
    assert get_odds(matches, bookmaker="three", three_way=True)["draw"] == 4.1
    assert get_odds(matches, bookmaker="half") == {}


def test_an_unknown_team_is_reported_and_not_added(cli, save_response, write):
    results = write(simulated_sources.build_football_data_season(2023), "E0.csv")
    start = pd.Timestamp("2024-08-17 14:00Z")
    events = []
    for home, away in (("Arsenall", "Chelsea"), ("Brighton and Hove Albion", "Aston Villa")):
        offered = build_bookmaker(
            "one", start - pd.Timedelta(days=1), h2h=[(home, 2), ("Draw", 3.5), (away, 3.8)]
        )
        events.append(build_event(home, away, start, offered, sport="soccer_epl"))
    run = cli("matches", results, save_response(*events), "--format", "csv")
    assert "'Arsenall' are left out" in run.err
    assert run.table.query("status == 'scheduled'")["home"].tolist() == ["Brighton"]
    aliases = write("Arsenal,Arsenall\n", "aliases.csv")
    assert (
        leagues.read(results, save_response(*events), aliases=aliases)["status"] == "scheduled"
    ).sum() == 2


def test_a_response_replaces_a_stale_line_but_no_closing_odds_and_no_date(save_response, write):
    results = write(simulated_sources.build_nfl_games(), "games.csv")
    baseline = leagues.read(results)
    priced = baseline.dropna(subset="odds_home")
    played, upcoming = (priced[priced["status"] == status].iloc[-1] for status in ("played", "scheduled"))
    responses = []
    for match, hours in ((played, -4), (upcoming, 20)):
        start = match["date"].tz_localize("UTC") + pd.Timedelta(hours=hours)
        # The sides are the other way round.
        listed = build_game(start, match["away"], match["home"], updated_at=start - pd.Timedelta(days=1))
        responses.append(save_response(listed, name=f"{hours}.json"))
    merged = leagues.read(results, responses).set_index("match_id")
    assert len(merged) == len(baseline)
    kept = ["date", "home", "odds_home"]
    assert merged.loc[played["match_id"], kept].tolist() == played[kept].tolist()
    assert merged.loc[upcoming["match_id"], "home"] == upcoming["home"]
    assert merged.loc[upcoming["match_id"], "odds_home"] == pytest.approx(2 / (1 / 2.5 + 1 / 2.4))
    assert merged.loc[upcoming["match_id"], "handicap_line"] == 3.5


def test_an_empty_response_adds_nothing_and_a_corrupt_one_is_rejected(save_response, write):
    results = write(simulated_sources.build_nfl_games(), "games.csv")
    assert len(leagues.read(results, save_response())) == len(leagues.read(results))
    with pytest.raises(leagues.DataError, match="damaged"):
        leagues.read(save_response(build_game() | {"commence_time": None}))
    with pytest.raises(leagues.DataError, match="quota"):
        leagues.read(write('{"message": "No", "error_code": "OUT_OF_USAGE_CREDITS"}', "no.json"))


def test_a_response_is_paid_for_once_and_only_when_needed(cli, service):
    command = ["nfl", "--provider", "odds-api", "-m", "elo"]
    assert cli("ratings", *command).code == 0
    assert cli("backtest", *command, "--season", "2024").code == 0
    assert "was not queried" in cli("predict", *command, "--as-of", "2024-10-01").err
    assert service.count_paid_requests() == 0
    run = cli("predict", *command, "--provider", "nflverse", "--format", "csv")
    assert "497 credits remain" in run.err
    assert run.table["odds_home"].tolist() == [pytest.approx(2 / (1 / 1.5 + 1 / 1.6))]
    assert "No credit was spent" in cli("predict", *command).err
    assert service.count_paid_requests() == 1
    cli("predict", *command, "--refresh")
    assert service.count_paid_requests() == 2


def test_prices_are_added_to_files_too(service, write):
    matches = leagues.load(write(simulated_sources.build_nfl_games(), "games.csv"), provider=["odds-api"])
    assert get_odds(matches, bookmaker="fanduel") == {"home": 1.6, "away": 2.4}


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        (401, "INVALID_KEY", "Check ODDS_API_KEY"),
        (401, "OUT_OF_USAGE_CREDITS", "used up"),
        (429, "EXCEEDED_FREQ_LIMIT", "too many"),
        (503, "", "HTTP 503"),
        (200, "", "error response"),
    ],
)
def test_an_api_error_is_one_line_without_the_key(cli, service, caplog, status, code, expected):
    service.answer = reply(status, json.dumps({"message": f"Not {KEY}", "error_code": code}).encode())
    caplog.set_level(logging.DEBUG)
    assert expected in cli("predict", "nfl", "--provider", "odds-api").error
    with pytest.raises(leagues.UserError) as raised:
        leagues.load("nfl", provider="odds-api")
    assert "apiKey=[hidden]" in caplog.text
    assert KEY not in caplog.text + "".join(traceback.format_exception(raised.value))


def test_the_key_is_never_stored_or_logged(cli, service, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    service.answer = reply(200, json.dumps([build_game() | {"id": KEY}]).encode(), {"ETag": KEY})
    run = cli("predict", "nfl", "--provider", "odds-api", "-m", "elo", "--ledger", tmp_path / "ledger.db")
    assert run.code == 0
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert KEY.encode() not in bytes(file) + file.read_bytes()
    key_as_argument = cli("predict", "nfl", "--provider", f"odds-api:{KEY}")
    assert KEY not in run.out + run.err + key_as_argument.error + caplog.text


def test_a_redirect_is_not_followed(cli, service):
    with Mirror() as other:
        service.answer = reply(302, headers={"Location": f"{other.address}/odds?apiKey={KEY}"})
        assert "no other URL" in cli("predict", "nfl", "--provider", "odds-api").error
        assert other.asked == []


@pytest.mark.filterwarnings("error")
def test_many_bookmakers_raise_no_warning(cli, save_response, write):
    listed = build_game()
    listed["bookmakers"] = [listed["bookmakers"][0] | {"key": f"book{n}"} for n in range(40)]
    sources = [write(simulated_sources.build_nfl_games(), "games.csv"), save_response(listed)]
    run = cli("predict", *sources, "-m", "elo", "--show", "offers", "--format", "csv")
    assert len(run.table) == 6 * (40 + 1)


def test_no_key_and_no_such_league(cli, service, monkeypatch):
    assert "no odds for" in cli("predict", "demo", "--provider", "odds-api").error
    monkeypatch.delenv("ODDS_API_KEY")
    assert "ODDS_API_KEY" in cli("predict", "nfl", "--provider", "odds-api").error
    assert service.count_paid_requests() == 0


def test_every_sport_key_belongs_to_a_catalog_league():
    assert set(SPORT_KEYS) - {league.name for league in leagues.all_leagues()} <= {"nba"}


@pytest.mark.parametrize(
    ("file", "source", "games"),
    [
        ("nfl_2025-11-30_pregame", "nfl/games_1999_2025_midseason.csv", 26),
        ("nfl_2025-11-30_inplay", "nfl/games_1999_2025_midseason.csv", 5),
        ("worldcup_2026-06", "soccer/international_results/results.csv", 60),
        ("worldcup_2026-06", "soccer/tournaments/worldcup.json/2026", 60),
        ("nhl_2025-01-04", "nhl/api/schedule_2024-25", 10),
        ("epl_2024-10", "soccer/openfootball/2024-25/en.1.json", 20),
        ("epl_2024-10", "soccer/football-data/mmz4281/2425/E0.csv", 20),
    ],
)
def test_real_responses_match_the_real_schedules(data, file, source, games):
    baseline = leagues.read(data / source)
    merged = leagues.read(data / source, data / "odds_api" / f"{file}.json")
    assert (len(merged), merged["priced_at"].count()) == (len(baseline), games)
    kept = ["date", "home", "league", "season", "neutral"]
    assert merged[kept].value_counts().sort_index().equals(baseline[kept].value_counts().sort_index())


@pytest.mark.parametrize("value", ["h2h", "totals", "Over", "Houston Texans", "americanfootball_nfl"])
def test_stray_spaces_in_one_value_change_no_price(save_response, write, value):
    spaced = json.dumps([build_game()]).replace(f'"{value}"', f'" {value} "', 1)
    offers = leagues.offers(leagues.read(write(spaced, "spaced.json")))
    pd.testing.assert_frame_equal(offers, leagues.offers(leagues.read(save_response(build_game()))))


def test_the_best_price_is_listed_once_under_its_bookmakers_name(save_response, write, cli):
    history = write("date,home,away,home_score,away_score\n2024-09-08,KC,HOU,20,17\n")
    options = ["--sport", "nfl", "--price", "best", "--trust", "0", "--min-edge", "0", "--show", "offers"]
    generous = build_bookmaker("bovada", h2h=[("Kansas City Chiefs", 1.4), ("Houston Texans", 3.0)])
    priced = build_game()
    priced["bookmakers"].append(generous)
    offers = cli("predict", history, save_response(priced), *options, "--format", "csv").table
    assert set(offers["bookmaker"]) == {"average", "bovada", "draftkings", "fanduel"}
    assert not offers.duplicated(["market", "selection", "bookmaker"]).any()
    assert offers.loc[offers["stake"] > 0, ["bookmaker", "odds"]].to_numpy().tolist() == [["bovada", 3.0]]


@pytest.mark.parametrize(
    ("hours_ago", "starts_in", "expected"),
    [(1, 24, "at 3.00 is from bovada"), (72, 24, "two days ago or more"), (3, -0.001, "play has started")],
)
def test_a_saved_response_is_staked_only_while_its_odds_are_current(
    save_response, write, cli, hours_ago, starts_in, expected
):
    updated_at, start = NOW - pd.Timedelta(hours=hours_ago), NOW + pd.Timedelta(hours=starts_in)
    priced = build_game(start, updated_at=updated_at, home="Ash", away="Elm") | {
        "sport_key": "volleyball_league"
    }
    priced["bookmakers"].append(build_bookmaker("bovada", updated_at, h2h=[("Ash", 1.4), ("Elm", 3.0)]))
    history = write("date,home,away,home_score,away_score\n2024-09-08,Ash,Elm,3,1\n")
    options = ["--price", "best", "--trust", "0", "--min-edge", "0", "--format", "csv"]
    run = cli("predict", history, save_response(priced), *options)
    assert expected in run.err
    assert (run.table["stake"].sum() > 0) == (hours_ago == 1)
