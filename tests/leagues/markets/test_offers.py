"""The long table of offers, and the columns that hold it."""

import numpy as np
import pandas as pd
import pytest

import leagues
from leagues.markets import offer_columns
from leagues.schema.columns import swap_sides

COLUMNS = ["match", "time", "bookmaker", "market", "selection", "line", "odds"]
LONG = pd.DataFrame(
    [
        (0, "early", "Acme Bet", "handicap", "home", -1.25, 2.0),
        (0, "early", "Acme Bet", "handicap", "away", 1.25, 1.8),
        (0, "early", "Acme Bet", "handicap", "home", -2.0, 3.1),
        (0, "early", "Zed", "handicap", "home", -1.25, 2.5),
        (0, "early", "Zed", "handicap", "away", 1.25, 1.5),
        (0, "early", "Bet365", "handicap", "home", -1.0, 1.7),
        (0, "early", "Bet365", "handicap", "away", 1.0, 2.1),
        (1, "closing", "average", "total", "over", 2.5, 1.9),
        (1, "closing", "average", "total", "under", 2.5, 1.95),
    ],
    columns=COLUMNS,
)


def build_priced_matches(long=LONG):
    fixtures = {"date": ["2024-03-02"] * 2, "home": ["A", "C"], "away": ["B", "D"]}
    return leagues.read(pd.DataFrame(fixtures), sport="soccer").assign(**offer_columns(long, 2))


def to_sorted_rows(table, columns=COLUMNS):
    return sorted(map(tuple, table[columns].to_numpy().tolist()))


def test_offers_round_trip_with_an_average_at_the_modal_line():
    normalized = LONG.replace({"Acme Bet": "acmebet", "Zed": "zed", "Bet365": "b365"})
    average = [
        (0, "early", "average", "handicap", "home", -1.25, round(2 / (1 / 2.0 + 1 / 2.5), 9)),
        (0, "early", "average", "handicap", "away", 1.25, round(2 / (1 / 1.8 + 1 / 1.5), 9)),
    ]
    assert to_sorted_rows(leagues.offers(build_priced_matches())) == sorted(
        to_sorted_rows(normalized) + average
    )


def test_swapping_sides_preserves_each_teams_line_and_odds():
    before = leagues.offers(build_priced_matches())
    after = leagues.offers(swap_sides(build_priced_matches(), np.array([True, True])))
    assert to_sorted_rows(after.replace({"selection": {"home": "away", "away": "home"}})) == to_sorted_rows(
        before
    )


def test_odds_are_hidden_from_pre_match_inputs():
    matches = build_priced_matches()
    assert leagues.offers(leagues.before_match(matches)).empty
    assert leagues.offers(leagues.restrict(matches, "stats")).empty


def test_offers_survive_slicing_and_a_csv_round_trip(tmp_path):
    matches = build_priced_matches()
    matches.to_csv(tmp_path / "saved.csv", index=False)
    assert to_sorted_rows(leagues.offers(leagues.read(tmp_path / "saved.csv"))) == to_sorted_rows(
        leagues.offers(matches)
    )
    assert leagues.offers(matches.iloc[1:])["odds"].tolist() == [1.9, 1.95]


def test_merging_keeps_only_the_newest_early_prices():
    old = build_priced_matches().assign(priced_at="2024-02-27 10:00:00Z")
    new = build_priced_matches(LONG[LONG["bookmaker"] == "Zed"].assign(odds=1.9)).assign(
        priced_at="2024-03-01 10:00:00Z"
    )
    for sources in ([old, new], [new, old]):
        merged = leagues.offers(leagues.read(sources))
        assert set(merged["odds"][merged["time"] == "early"]) == {1.9}
        assert (merged["time"] == "closing").sum() == 2


def test_line_must_be_a_multiple_of_a_quarter():
    with pytest.raises(leagues.UserError, match=r"not 2\.3"):
        offer_columns(LONG.assign(line=2.3, selection="home", market="handicap"), 2)


def test_football_data_keeps_a_line_per_time_and_drops_best_odds_of_another_line(tmp_path):
    (tmp_path / "E0.csv").write_text(
        "Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,AHh,AvgAHH,AvgAHA,MaxAHH,MaxAHA,PAHH,PAHA,AHCh,AvgCAHH,AvgCAHA\n"
        "E0,17/05/2025,Arsenal,Fulham,1,0,-1,1.9,1.96,1.95,2.02,1.93,1.99,-1.25,2.05,1.83\n"
        "E0,16/08/2025,Fulham,Arsenal,1,0,0.5,1.9,1.96,2.2,2.02,1.93,1.99,,,\n"
    )
    offers = leagues.offers(leagues.read(tmp_path / "E0.csv"))
    assert to_sorted_rows(
        offers[offers["selection"] == "away"], ["match", "time", "bookmaker", "line", "odds"]
    ) == [
        (0, "closing", "average", 1.25, 1.83),
        (0, "early", "average", 1.0, 1.96),
        (0, "early", "best", 1.0, 2.02),
        (0, "early", "pinnacle", 1.0, 1.99),
        (1, "early", "average", -0.5, 1.96),
        (1, "early", "pinnacle", -0.5, 1.99),
    ]
