"""One table in many file formats, encodings and notations."""

import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leagues
from leagues.io import limits

CLEAN = """date,home,away,home_score,away_score,odds_home,odds_draw,odds_away
2022-09-01,Köln Süd,Alder Town,2,1,2.5,3.25,3.0
2022-09-14,Alder Town,Birch City,0,0,1.5,4.0,7.0
2022-10-02,Birch City,Köln Süd,1,3,2.0,3.5,4.0
"""
FRAME = pd.read_csv(io.StringIO(CLEAN))


def format_dates(date_format):
    return FRAME.assign(date=pd.to_datetime(FRAME["date"]).dt.strftime(date_format)).to_csv(index=False)


def serialize_frame(method, **options):
    buffer = io.BytesIO()
    getattr(FRAME, method)(buffer, **options)
    return buffer.getvalue()


VARIANTS = {
    "semicolons": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    **{
        date_format: format_dates(date_format)
        for date_format in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d")
    },
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "title": "Our league, 2022\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "case": CLEAN.replace("date,home,away", "DATE,Home Team,Visitor").replace(
        "14,Alder Town", "14,ALDER TOWN"
    ),
    "two scores": CLEAN.replace("home_score,away_score", "Score,Score"),
    "one score": CLEAN.replace("home_score,away_score", "Score")
    .replace(",2,1,", ",2-1,")
    .replace(",0,0,", ",0:0,")
    .replace(",1,3,", ",1 - 3,"),
    "american": FRAME.assign(
        odds_home=[150, -200, 100], odds_draw=[225, 300, 250], odds_away=[200, 600, 300]
    ).to_csv(index=False),
    "fractional": FRAME.assign(
        odds_home=["6/4", "1/2", "evens"], odds_draw=["9/4", "3/1", "5/2"], odds_away=["2/1", "6/1", "3/1"]
    ).to_csv(index=False),
    "xlsx": serialize_frame("to_excel", index=False),
    "parquet": serialize_frame("to_parquet"),
    "json": FRAME.to_json(orient="records"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_same_table(variant, write):
    table = leagues.read(write(VARIANTS[variant]), sport="soccer")
    pd.testing.assert_frame_equal(table, leagues.read(FRAME, sport="soccer"))
    assert table["home"].tolist() == ["Köln Süd", "Alder Town", "Birch City"]


@pytest.mark.parametrize("results", [("1-0", "½-½", "0-1"), ("H", "D", "A")])
def test_results_without_scores(results):
    table = leagues.read(FRAME[["date", "home", "away"]].assign(result=results))
    assert (table["home_score"] - table["away_score"]).tolist() == [1, 0, -1]


def test_unknown_headers_can_be_mapped(write):
    path = write(CLEAN.replace("home,away", "Heim,Gast"))
    assert len(leagues.read(path, columns={"home": "Heim", "away": "Gast"})) == 3


def test_one_name_in_two_encodings_is_one_team(write):
    later = CLEAN.replace("2022", "2023").encode("utf-8-sig")
    assert leagues.read(write(CLEAN.encode("latin-1")), write(later, "b.csv"))["home"].nunique() == 3


def test_similar_names_are_suggested_and_joined_only_by_an_alias(write, caplog):
    path = write(CLEAN.replace("14,Alder Town", "14,Alder Towne"))
    assert "Alder Towne" in set(leagues.read(path)["home"])
    assert "similar names" in caplog.text
    assert "Alder Towne" not in set(leagues.read(path, aliases={"Alder Towne": "Alder Town"})["home"])


def test_a_neutral_match_listed_both_ways_is_one_row():
    results = pd.DataFrame(
        [{"date": "2024-02-11", "home": "KC", "away": "SF", "home_score": 25, "away_score": 22}]
    )
    odds = pd.DataFrame(
        [{"date": "2024-02-11", "home": "SF", "away": "KC", "odds_home": 1.8, "odds_away": 2.1}]
    )
    (row,) = leagues.read(results, odds, sport="nfl").itertuples()
    assert (row.home, row.home_score, row.odds_home) == ("KC", 25, 2.1)


def test_a_conflict_is_reported(caplog):
    assert len(leagues.read(FRAME, FRAME.assign(home_score=[5, 0, 1]), sport="soccer")) == 3
    assert "score conflicts: 1" in caplog.text


def test_only_completed_matches_are_played():
    table = leagues.read(FRAME.assign(status=["awarded", "live", "played"]), sport="soccer")
    assert leagues.is_played(table).tolist() == [False, False, True]


@pytest.mark.parametrize("price", ["0.9", "1.0", "-110", "#DIV/0!", "5/2"])
def test_invalid_odds_drop_only_their_market(price, write, caplog):
    table = leagues.read(write(CLEAN.replace("2.5,", f"{price},")))
    assert table["odds_away"].fillna(0).tolist() == [0, 7, 4]
    assert "impossible prices dropped: 1" in caplog.text


def test_column_of_invalid_odds_is_rejected():
    with pytest.raises(leagues.DataError, match=r"row 1.*cannot be decimal odds"):
        leagues.read(FRAME.assign(odds_home=[0.4, 0.6, 0.5]))


@pytest.mark.parametrize(
    ("limit", "unit"), [("MAX_ROWS", "rows"), ("MAX_BYTES", "bytes"), ("MAX_COLUMNS", "columns")]
)
def test_limits(limit, unit, write, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(leagues.DataError, match=f"{unit} is over the limit"):
        leagues.read(write(CLEAN))


@given(st.permutations(range(3)))
def test_the_order_of_rows_does_not_matter(order):
    pd.testing.assert_frame_equal(leagues.read(FRAME.iloc[list(order)]), leagues.read(FRAME))


def test_a_list_in_a_cell_is_text(write):
    record = '{"date": "2024-01-06", "home": "A", "away": "B", "score": "2-1", "scorers": ["X", "Y"]}'
    assert leagues.read(write(f"[{record}]", "matches.json"))["scorers"].tolist() == ["['X', 'Y']"]
