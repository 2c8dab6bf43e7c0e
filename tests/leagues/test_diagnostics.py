import copy
import pickle

import pandas as pd
import pytest

import leagues
from leagues.diagnostics import Argument, Diagnostic, format_diagnostic, join_diagnostics, strip_remedy
from leagues.errors import UserError
from predictor.cli.arguments import format_option

NOTE = Diagnostic("The {season} is over.", remedy=("Add ", Argument("as_of", "2024-05-01"), "."))


def test_each_interface_formats_a_diagnostic_its_own_way():
    assert NOTE == "The {season} is over. Add as_of='2024-05-01'."
    assert format_diagnostic(NOTE, format_option) == "The {season} is over. Add --as-of 2024-05-01."
    assert strip_remedy(NOTE) == "The {season} is over."


def test_nesting_and_joining_keep_arguments_and_remedies():
    error = UserError("a.csv: ", UserError(join_diagnostics([NOTE, "Nothing was written."])))
    assert format_diagnostic(error, format_option) == (
        "a.csv: The {season} is over. Add --as-of 2024-05-01. Nothing was written."
    )
    assert strip_remedy(error) == "a.csv: The {season} is over. Nothing was written."


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_an_error_from_a_worker_process_keeps_its_arguments(duplicate):
    assert format_diagnostic(duplicate(UserError(NOTE)), format_option).endswith("Add --as-of 2024-05-01.")


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        (Argument("offline", True), "--offline"),
        (Argument("known_before", ["travel", "altitude"]), "--covariate travel --covariate altitude"),
        (Argument("columns", {"date": "Match day"}), "--column 'date=Match day'"),
        (Argument("meetings", 1), "--meetings 1"),
    ],
)
def test_format_option_can_be_pasted_into_a_shell(argument, expected):
    assert format_option(argument) == expected


@pytest.mark.parametrize("coerce", [leagues.as_matches, leagues.as_table, leagues.as_fixtures])
def test_advice_on_a_dataframe_names_the_function_that_takes_the_argument(coerce):
    frame = pd.DataFrame([{"date": "01/02/2024", "home": "A", "away": "B", "home_score": 1, "away_score": 0}])
    with pytest.raises(leagues.DataError, match=r"date_order='dmy'.*leagues\.read"):
        coerce(frame)
    assert coerce(leagues.read(frame, date_order="dmy"))["date"].item() == pd.Timestamp("2024-02-01")
