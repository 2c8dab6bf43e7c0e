"""A column of a file of bets is settled as written or rejected, and never silently dropped."""

import pytest

RESULTS = """date,home,away,home_score,away_score
2024-09-21,Alder,Birch,2,1
2025-01-25,Cedar,Alder,1,2
"""
LOSING_BET = {"Date": "2025-01-25", "Match": "Cedar v Alder", "Selection": "Cedar", "Odds": 3.0, "Stake": 20}
WINNER = {"Selection": "Alder"}


@pytest.fixture
def import_bet(cli, ledger, write):
    """Import `LOSING_BET` with the columns in `changes` added or replaced."""

    def run_import(changes, *options, with_results=True):
        row = LOSING_BET | changes
        path = write(f"{','.join(row)}\n{','.join(map(str, row.values()))}\n", "bets.csv")
        sources = [write(RESULTS), "--sport", "soccer"] if with_results else []
        return cli("bet", ledger.path, *sources, "--bets", path, *options)

    return run_import


def get_settlement(ledger):
    (bet,) = ledger.bets().itertuples()
    return bet.result, pytest.approx(bet.profit)


@pytest.mark.parametrize("header", ["Points", "Pts", "point"])
@pytest.mark.parametrize("value", ["2", "+2", "-2"])
def test_points_are_not_assumed_to_be_a_handicap(import_bet, header, value):
    error = import_bet({header: value}).error
    assert "bets.csv, row 2" in error
    assert f"line={header}" in error
    assert f"ignore={header}" in error


@pytest.mark.parametrize(("option", "expected"), [("ignore", ("lost", -20)), ("line", ("won", 40))])
def test_an_option_resolves_the_points_column(import_bet, ledger, option, expected):
    assert import_bet({"Points": 2}, "--column", f"{option}=Points").code == 0
    assert get_settlement(ledger) == expected


def test_one_line_reports_the_column_mapping(import_bet):
    (line,) = (x for x in import_bet({"Tipster": "Ann"}).err.splitlines() if "as bets" in x)
    assert line.endswith(
        "match='Match', date='Date', selection='Selection', odds='Odds', stake='Stake'; ignored: 'Tipster'."
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"Period": "1st Half", "Selection": "Over 2.5"},
        {"Half": 1},
        {"GamePeriod": "P2"},
        {"Segment": "Q1"},
        {"When": "HT"},
        {"Notes": "first half only"},
        {"Incl. OT": "yes"},
        {"E/W": "Y"},
        {"Each Way": "TRUE"},
        {"Cash Out": 12.5},
        {"Cashed out?": "✓"},
        {"Notes": "Cashed out for 12"},
        {"Status": "Cashed Out"},
        {"Free Bet": "yes"},
        {"Stake Type": "Bonus"},
        {"Stake": "20 SNR"},
        {"Boost %": 25},
        {"Back/Lay": "L"},
        {"Side": "Lay"},
        {"Liability": 40},
        {"Bet Type": "Double"},
        {"Market": "1X2", "Bet Type": "Parlay"},
        {"Market": "1X2", "Type": "Spread"},
        {"Legs": 3},
        {"Parlay ID": "A7"},
        {"Player": "Smith", "Selection": "Over 0.5"},
        {"Team": "Cedar", "Selection": "Over 1.5"},
        {"Category": "Corners", "Selection": "Over 2.5"},
        {"Rule 4": "10p"},
        {"Tax": "5%"},
        {"Commission": 2},
        {"HT": "Yes"},
        {"HT?": "x"},
        {"Special": "✓"},
        {"Notes": "5% commission"},
        {"Notes": "they keep 5 %"},
        {"Exchange cut": "5%"},
        {"Cut %": 5},
        {"Edge boost %": 25},
        {"Edge %": "5% commission"},
        {"Line": "+200"},
        {"Line": 1, "Handicap": 2},
        {"Result": "Won"},
        {"Outcome": "Push"},
        {"W/L": "W"},
        {"Result": "2-1"},
        {"Result": "Lost", "Status": "Won"},
        {"P/L": "+40"},
        {"Profit": -8},
        {"Return": 12},
    ],
    ids=str,
)
def test_a_term_that_changes_settlement_is_rejected(import_bet, ledger, changes):
    assert "bets.csv, row 2" in import_bet(changes).error
    assert not ledger.path.exists() or ledger.path.stat().st_size == 0


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"Bet Type": "Single"}, ("lost", -20)),
        ({"Bet Type": "Straight", "Market": "Match Odds", "Side": "Back"}, ("lost", -20)),
        ({"Period": "Full Time", "E/W": "No", "Free Bet": "FALSE", "Cash Out": "0.00"}, ("lost", -20)),
        ({"Legs": 1, "Units": 2, "Notes": "Double checked the lineup", "Team": "Cedar"}, ("lost", -20)),
        ({"Result": "Lost", "P/L": "-£20.00", "Return": 0, "Score": "1-2"}, ("lost", -20)),
        ({"Match": "Alder @ Cedar", "Score": "2-1", "Payout": 60}, ("lost", -20)),
        ({"Special": "No", "Cut": "0%", "Tipster": "Max"}, ("lost", -20)),
        ({"Status": "Pending", "Profit": 0}, ("lost", -20)),
        ({"Result": "Void", "Profit": 0}, ("returned", 0)),
        ({"Market": "Spread", "Points": 2}, ("won", 40)),
        ({"Selection": "Over", "Points": 2.5}, ("won", 40)),
        ({"Line": "", "Handicap": 1, "Result": "Push"}, ("push", 0)),
        ({"AH": "+0.75", "Result": "Half Lost", "Profit": "(10.00)"}, ("half lost", -10)),
        (WINNER | {"Commission": "5%", "Profit": 38}, ("won", 38)),
        (WINNER | {"Commission": 0.05}, ("won", 38)),
        (WINNER | {"Comm %": 5}, ("won", 38)),
        ({"Commission": "5%"}, ("lost", -20)),
    ],
    ids=str,
)
def test_a_supported_term_is_settled_as_written(import_bet, ledger, changes, expected):
    run = import_bet(changes)
    assert run.code == 0, run.err
    assert get_settlement(ledger) == expected


@pytest.mark.parametrize("header", ["Edge %", "ROI", "CLV %", "Win prob", "Kelly %", "Win %", "ImpliedProb"])
def test_a_percentage_in_an_analytics_column_is_ignored(import_bet, ledger, header):
    run = import_bet(WINNER | {header: "4.5%"})
    assert run.code == 0, run.err
    assert f"ignored: {header!r}" in run.err
    assert get_settlement(ledger) == ("won", 40)


def test_several_columns_can_be_ignored(import_bet, ledger):
    assert import_bet({"Leg": 2, "Result": "A"}, "--column", "ignore=Leg,Result").code == 0
    assert get_settlement(ledger) == ("lost", -20)


def test_a_result_stated_before_the_score_is_known_applies_and_is_reported(import_bet, ledger, cli, write):
    assert import_bet(WINNER | {"Result": "Lost"}, with_results=False).code == 0
    run = cli("bet", ledger.path, write(RESULTS), "--sport", "soccer", "--format", "csv")
    assert run.table["profit"].tolist() == [-20]
    assert "the stated result is lost, but the sources give won" in run.err


def test_a_second_import_checks_and_updates_an_existing_bet(import_bet, ledger):
    assert import_bet(WINNER).code == 0
    assert "stated result is lost" in import_bet(WINNER | {"Result": "Lost"}).error
    assert get_settlement(ledger) == ("won", 40)
    assert "0 bets added" in import_bet(WINNER | {"Commission": "5%"}).err
    assert get_settlement(ledger) == ("won", 38)


def test_the_commission_option_applies_to_rows_without_a_rate(import_bet, ledger):
    assert import_bet(WINNER, "--commission", 0.02).code == 0
    assert get_settlement(ledger) == ("won", 39.2)


@pytest.mark.parametrize("header", ["Fee", "Cut"])
def test_a_rate_under_another_header_can_be_mapped_to_the_commission(import_bet, ledger, header):
    error = import_bet(WINNER | {header: "2%"}).error
    assert error.index(f"commission={header}") < error.index(f"ignore={header}")
    assert import_bet(WINNER | {header: "2%"}, "--column", f"commission={header}").code == 0
    assert get_settlement(ledger) == ("won", 39.2)
