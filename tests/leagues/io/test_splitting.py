"""CSV and date parsing, checked against the csv and datetime modules."""

import csv
import datetime as dt
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leagues
from leagues.io.dates import parse_day
from leagues.io.files import open_content

KNOWN_HEADERS = ["date", "home", "away", "score"]
HEADER = "date,home,away,score\n"
FRAGMENTS = st.sampled_from(
    ["a", "é", " ", ",", ",,,", "\n", "\n" * 9, "\r\n", ',"x,\ny",', "1,2,3,4\n", "NA"]
)


def join_stripped_cells(cells):
    return "|".join(cell.strip() for cell in cells).rstrip("|")


@settings(max_examples=300)
@given(st.lists(FRAGMENTS, max_size=40), st.sampled_from(["", "Título\n\n"]))
def test_cells_and_row_numbers_are_those_of_the_csv_module(fragments, caption):
    text = caption + HEADER + "".join(fragments)
    (sheet,) = open_content("file", text.encode(), KNOWN_HEADERS)
    records = list(enumerate(csv.reader(io.StringIO(text, newline="")), start=1))[caption.count("\n") + 1 :]
    actual = zip(sheet.rows, zip(*sheet.columns, strict=True), strict=True)
    assert [(row, join_stripped_cells(x)) for row, x in actual] == [
        (row, join_stripped_cells(x)) for row, x in records
    ]


def test_unclosed_quotation_mark_error_names_the_row(write):
    text = f'Title\n{HEADER}2024-01-06,"A\nB",C,1-0\n\n2024-01-07,"A,B,1-0\n2024-01-08,A,B,1-0\n'
    with pytest.raises(leagues.DataError, match="row 5: a quotation mark is never closed"):
        leagues.read(write(text))


@pytest.mark.parametrize(
    "date_format",
    ["%Y/%m/%d", "%Y%m%dT10:00", "%d.%m.%y", "%a, %d %b %Y", "%d%b%y", "%B %dth, %Y at 3pm", "%d-%b-%y"],
)
@given(day=st.dates(dt.date(1950, 1, 1), dt.date(2049, 12, 31)))
def test_formatted_date_round_trips(date_format, day):
    assert parse_day(day.strftime(date_format)).date() == day


@pytest.mark.parametrize("date", ["2023-02-29", "31/04/2024", "3 Marras 2024", "17/08", "May June 2024"])
def test_invalid_date_error_names_the_row(date, write):
    with pytest.raises(leagues.DataError, match=r"row 3: .* is not a"):
        leagues.read(write(f"{HEADER}2024-01-06,A,B,1-0\n{date},A,B,1-0\n"))


def test_spaces_before_a_quoted_cell_are_skipped():
    (sheet,) = open_content("file", f'{HEADER}1, "A, ""B""",  "C, ",""\n'.encode(), KNOWN_HEADERS)
    assert [column[0] for column in sheet.columns] == ["1", 'A, "B"', "C, ", ""]


def test_utf8_with_a_stray_control_character_is_not_read_as_cp1252():
    (sheet,) = open_content("file", f"{HEADER}\0é\n".encode(), KNOWN_HEADERS)
    assert sheet.columns[0][0] == "é"
