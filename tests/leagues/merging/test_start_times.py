"""Timezone-aware start times in reading, merging and the ledger, and the linkage of recorded matches."""

import io
import sqlite3
import time

import pandas as pd
import pytest

import leagues
import predictor
from predictor.ledger import database as ledger_module

START_UTC = pd.Timestamp("2022-09-16 00:20Z")


def parse_csv(text):
    return pd.read_csv(io.StringIO(text.replace(" | ", "\n")), dtype=str)


def format_starts(table):
    return [f"{day:%m-%d} {start}" for day, start in zip(table["date"], table["time"], strict=True)]


@pytest.mark.parametrize(
    "columns",
    [
        {"date": "2022-09-16T00:20:00Z"},
        {"date": "2022-09-16T09:20:00.000+09:00"},
        {"date": "2022-09-16 05:50 +0530"},
        {"date": "15 Sep 2022 5:20 PM UTC-7"},
        {"date": "16/09/2022 00:20 UTC"},
        {"date": "2022-09-16", "time": "09:20+09:00"},
        {"date": "2022-09-16", "time": "02:20 CEST"},
        {"date": "2022-09-16", "Time (UTC)": "00:20"},
        {"date": "2022-09-16T00:20Z", "time": "17:20"},
        {"utcDate": "2022-09-16 00:20"},
        {"date": START_UTC.tz_convert("Asia/Tokyo")},
        {"date": 1663287600},
        {"date": 1663287600000},
    ],
)
def test_every_timestamp_format_is_converted_to_the_league_timezone(columns):
    table = leagues.read(pd.DataFrame([{"home": "A", "away": "B", **columns}]), sport="nfl")
    assert format_starts(table) == ["09-15 20:20"]
    assert pd.Timestamp(leagues.before_match(table)["start_utc"][0]) == START_UTC


@pytest.mark.parametrize("last", ["2022-09-17T00:20:00Z", "2022-09-17T09:20:00+09:00", "2022-09-16T20:20:00"])
def test_a_long_file_reads_as_a_short_one(last):
    dates = ["2022-09-16T00:20:00Z"] * 10_001 + [last]
    rows = pd.DataFrame({"date": dates, "home": [f"T{n}" for n in range(len(dates))], "away": "B"})
    assert format_starts(leagues.read(rows, sport="nfl").tail(2)) == ["09-15 20:20", "09-16 20:20"]


def test_days_written_as_midnight_stay_days():
    rows = pd.DataFrame({"date": pd.date_range("2022-09-11", periods=3, freq="7D", tz="UTC")})
    table = leagues.read(rows.assign(home="A", away="B"), sport="nfl")
    assert table["date"].dt.day.tolist() == [11, 18, 25]
    assert "start_utc" not in table


@pytest.mark.parametrize("sport", ["nfl", "generic"])
def test_a_utc_start_survives_saving(cli, write, tmp_path, sport):
    path = write("date,home,away\n2027-01-04T08:00:00+09:00,A,B\n2027-01-09,C,D\n2027-01-12T00:00Z,A,C\n")
    table = leagues.read(path, sport=sport)
    saved = write(cli("matches", path, "--sport", sport, "--format", "csv").out, "saved.csv")
    table.to_parquet(tmp_path / "saved.parquet")
    pd.testing.assert_frame_equal(leagues.read(saved), table)
    pd.testing.assert_frame_equal(leagues.read(tmp_path / "saved.parquet"), table)


def test_impossible_starts_are_rejected(cli, write):
    assert "offset" in cli("matches", write("date,home,away\n2027-01-04T21:00+19:00,A,B\n")).error
    stale = write("date,home,away,start_utc\n2027-01-11,A,B,2027-01-04 12:00:00Z\n")
    assert "row 2" in cli("matches", stale).error


RESULTS = "date,home,away,home_score,away_score"
ODDS = "date,home,away,odds_home,odds_away"


@pytest.mark.parametrize("sport", ["nfl", "nhl", "generic"])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "Pacific/Honolulu"])
@pytest.mark.parametrize("order", [1, -1])
def test_local_results_take_odds_from_any_timezone(sport, zone, order):
    results = parse_csv(f"{RESULTS} | 2022-09-15,A,B,4,1 | 2022-09-18,C,D,3,1 | 2022-09-25,B,C,1,2")
    odds = parse_csv(f"{ODDS} | 2022-09-16T00:20Z,B,A,2.4,1.6 | 2022-09-18T17:00Z,C,D,1.7,2.2")
    odds["date"] = pd.to_datetime(odds["date"]).dt.tz_convert(zone)
    table = leagues.read([results, odds][::order], sport=sport)
    assert table["date"].dt.day.tolist() == [15, 18, 25]
    assert table["odds_home"].tolist()[:2] == [1.6, 1.7]


def test_each_game_of_a_series_keeps_its_own_odds():
    results = parse_csv(f"{RESULTS} | 2022-06-01,A,B,1,0 | 2022-06-02,A,B,2,0 | 2022-06-03,A,B,3,0")
    odds = parse_csv(
        f"{ODDS} | 2022-06-02T02:10Z,A,B,1.5,2.5 | 2022-06-03T02:10Z,A,B,1.6,2.4"
        " | 2022-06-03T20:00Z,A,B,1.7,2.2"
    )
    table = leagues.read(results, odds)
    assert table[["home_score", "odds_home"]].to_numpy().tolist() == [[1, 1.5], [2, 1.6], [3, 1.7]]
    tomorrow = parse_csv(f"{ODDS} | 2022-06-04T13:00+09:00,A,B,1.8,2.0")
    assert leagues.read(results, tomorrow)["odds_home"].isna().tolist() == [True, True, True, False]


@pytest.mark.parametrize("sport", ["soccer", "generic"])
def test_a_result_is_not_repeated_on_the_day_before(sport):
    local = parse_csv(f"{RESULTS} | 2022-06-02T08:00+09:00,A,B,2,1")
    table = leagues.read(parse_csv(f"{RESULTS} | 2022-06-01T23:00Z,A,B,2,1"), local, sport=sport)
    assert format_starts(table) == ["06-02 08:00"]


def test_plain_days_one_apart_are_one_match_only_where_pairs_never_play_a_series():
    sources = parse_csv(f"{RESULTS} | 2022-09-15,A,B,2,1"), parse_csv(f"{ODDS} | 2022-09-16,A,B,1.6,2.4")
    assert leagues.read(sources, sport="nfl")["date"].dt.day.tolist() == [15]
    assert len(leagues.read(sources, sport="nhl")) == 2


PAST_RESULTS = f"{RESULTS} | 2026-12-01,Ash,Box,2,1 | 2026-12-08,Cork,Ash,0,1 | 2026-12-15,Box,Cork,3,1"


def read_season(rows="", **options):
    return leagues.read(parse_csv(f"{PAST_RESULTS} | {rows}"), **options)


@pytest.fixture
def ledger(tmp_path):
    return predictor.Ledger(tmp_path / "ledger.db")


@pytest.fixture
def record(ledger, monkeypatch):
    def record_forecasts(table, now, **options):
        monkeypatch.setattr(ledger_module, "_get_current_time", lambda: f"{now}:00+00:00")
        ledger.record(predictor.predict(table, predictor.Elo(), as_of=now[:10], **options), table)
        return ledger.forecasts()

    return record_forecasts


@pytest.fixture(params=["America/Los_Angeles", "Asia/Tokyo"])
def system_timezone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        getattr(time, "tzset", lambda: None)()
        yield
    getattr(time, "tzset", lambda: None)()


@pytest.mark.usefixtures("system_timezone")
@pytest.mark.parametrize("in_source", [True, False])
@pytest.mark.parametrize(
    ("start", "now", "late"),
    [
        ("2027-01-04T21:00:00+09:00", "2027-01-04T12:01", True),
        ("2027-01-04T21:00:00+09:00", "2027-01-04T11:59", False),
        ("2027-01-04 21:00", "2027-01-04T07:01", True),
        ("2027-01-04 21:00", "2027-01-04T06:59", False),
        ("2027-01-04", "2027-01-03T10:01", True),
    ],
)
def test_the_late_flag_is_independent_of_the_system_timezone(record, in_source, start, now, late):
    if in_source:
        rows = record(read_season(f"{start},Ash,Box,,"), now)
    else:
        rows = record(read_season(), now, fixtures=parse_csv(f"date,home,away | {start},Ash,Box"))
    assert rows["late"].tolist() == [late]


@pytest.mark.parametrize("league", ["brazil", "our league"])
@pytest.mark.parametrize("listed", ["", "2027-01-04,Ash,Box,,"])
def test_a_fixture_in_utc_is_settled_by_a_local_result(record, league, listed):
    fixtures = parse_csv("date,home,away | 2027-01-05T00:30Z,Ash,Box")
    before = read_season(listed, sport="soccer").assign(league=league)
    record(before, "2027-01-04T23:00", fixtures=fixtures)
    after = read_season("2027-01-04 21:30,Ash,Box,4,0", sport="soccer").assign(league=league)
    rows = record(after, "2027-01-06T08:00")
    assert rows[["home_score", "late", "starts_at"]].to_numpy().tolist() == [
        [4, False, "2027-01-05T00:30:00+00:00"]
    ]


def test_a_team_renamed_after_its_forecast(record, ledger):
    aliases = {"Ash": "Zelkova"}
    record(read_season("2027-01-04,Ash,Box,,"), "2027-01-01T08:00")
    assert len(record(read_season("2027-01-04,Ash,Box,,", aliases=aliases), "2027-01-01T09:00")) == 1
    played = read_season("2027-01-05,Ash,Box,4,0", aliases=aliases)
    assert ledger.score(played).scores["matches"].tolist() == [1]
    assert record(played, "2027-01-06T08:00")["home_score"].tolist() == [4]


def test_aliases_reach_the_ledger_from_the_command_line(cli, write, ledger):
    text = f"{PAST_RESULTS} | 2027-01-04,Ash,Box,".replace(" | ", "\n")
    cli("predict", write(f"{text},"), "-m", "elo", "--as-of", "2027-01-01", "--ledger", ledger.path)
    later = (write(f"{text}4,0", "later.csv"), "--aliases", write("Zelkova,Ash", "aliases.csv"))
    assert cli("score", ledger.path, *later, "--late", "--format", "csv").table["matches"][0] == 1
    cli("predict", *later, "-m", "elo", "--as-of", "2027-01-06", "--ledger", ledger.path)
    assert ledger.forecasts()["home_score"].tolist() == [4]


@pytest.mark.parametrize(
    "stages",
    [
        [("01-04", "01-06"), ("02-01", "02-08")],
        [("01-04", "01-06"), ("02-08", "01-06"), ("02-08", "02-01")],
        [("01-04", "01-06"), ("02-01", "02-01")],
        [("01-04", "01-04"), ("02-01", "02-08")],
        [("01-04", "01-20"), ("02-01", "02-08")],
    ],
)
def test_two_meetings_that_were_both_rescheduled(record, stages):
    for first, second in stages:
        table = read_season(f"2027-{first},Ash,Box,, | 2027-{second},Ash,Box,,")
        recorded = record(table.assign(season=2026), "2027-01-01T08:00")["match"].nunique()
    played = read_season(f"2027-{first},Ash,Box,4,0 | 2027-{second},Ash,Box,5,0").assign(season=2026)
    rows = record(played, "2027-03-01T08:00").drop_duplicates("match")
    assert rows["home_score"].tolist() == [4, 5][:recorded]


def test_changed_advice_is_recorded_and_a_rerun_adds_nothing(ledger):
    table = read_season("2027-01-04,Ash,Box,,")
    predictions = predictor.predict(table, predictor.Elo(), as_of="2027-01-01")
    advice = [("home", 2.0, 0.01), ("home", 2.1, 0.01), ("home", 2.1, 0.02), ("away", 2.1, 0.02), (None,) * 3]
    for count, (bet, odds, stake) in enumerate(advice, start=1):
        predictions.table[["bet", "odds", "stake"]] = [[bet, odds, stake]]
        for _ in range(2):
            ledger.record(predictions, table)
            assert len(ledger.forecasts()) == count
    assert sqlite3.connect(ledger.path).execute("PRAGMA user_version").fetchone() == (3,)
