"""Input past a limit is rejected before it is expanded, and the error states the limit."""

import pytest
from seasons import build_season, get_day_after_round, truncate_at

from leagues.errors import UserError
from leagues.rules.loading import load_rules
from leagues.sports import SOCCER

FINAL = "[knockout.final]\nentrants = 2\n"
ROUND_ROBIN = "[table]\nteams = 20\nmeetings = 2\n"
OVERSIZED_RULES = {
    "nested arrays": ("note = " + "[" * 600 + "]" * 600, "nesting depth is 600.*limit is 16"),
    "nested tables": ("note = " + "{a = " * 600 + "1" + "}" * 600, "nesting depth is 600.*limit is 16"),
    "nesting after a string": ('a = """ "#"""" \nb = ' + '["]",' * 600, "nesting depth.*limit is 16"),
    "dotted key": ("a." * 20_000 + "a = 1", "dotted key is 20,001.*limit is 16"),
    "quoted dotted key": ('"a" . ' * 10_000 + "a = 1", "dotted key.*limit is 16"),
    "dotted header": ("[" + "a." * 20_000 + "a]", "dotted key.*limit is 16"),
    "long integer": ("since = " + "9" * 5000, "limit is 100"),
    "long year": ('from."' + "9" * 5000 + '".note = ""', "section for each season"),
    "large file": (FINAL + f'series = "{"H" * 100_001}"', "characters.*limit is 100,000"),
    "series": (FINAL + f'series = "{"H" * 10_001}"', "series cannot be 'HHH.*at most 99"),
    "legs": (FINAL + "legs = 100001", "legs cannot be 100001.*1 or 2"),
    "points": ("table.points = [1e300, 1, 0]", "points cannot be 1e.300.*less than or equal to 1000"),
    "groups": ("table = { groups = 1000, meetings = 2 }", "groups.*limit is 100"),
    "teams": ("table.teams = 1000", "table.teams cannot be 1000.*equal to 200"),
    "entrants": ("knockout.final.entrants = 1000", "entrants cannot be 1000.*equal to 200"),
    "ties": (ROUND_ROBIN + '[knockout.a]\nties = ["1 v 2"]\ntimes = 1000', "ties.*limit is 100"),
    "places": ('table = { groups = 100, meetings = 2 }\nchances.a = "1-999*"', "places.*limit is 200"),
    "rounds": (ROUND_ROBIN + "".join(f"[knockout.r{n}]\n" for n in range(51)), "knockout.*at most 50"),
    "split": (ROUND_ROBIN + "[split]\nsections = [10, 10]\nmeetings = [999, 999]", "split.*limit is 5,000"),
}


@pytest.mark.parametrize("name", OVERSIZED_RULES)
def test_oversized_rules_are_rejected(write, name):
    text, expected_error = OVERSIZED_RULES[name]
    with pytest.raises(UserError, match=f"rules.toml: .*{expected_error}"):
        load_rules(SOCCER, "mine", 2024, write(text, "rules.toml"))


def test_strings_and_comments_do_not_count_as_structure(write):
    note = "[a." * 100
    file = write(f"# it's {note}\nnote = '''\n{note}'''\nsource = \"\\\"{note}\"\n[table]", "rules.toml")
    assert load_rules(SOCCER, "mine", 2024, file).note == note


@pytest.mark.parametrize(
    ("option", "value", "expected_error"),
    [
        ("--meetings", 10_000_000, "from 1 to 1,000"),
        ("--meetings", 1000, "limit is 5,000"),
        ("--runs", 10**12, "from 1 to 10,000,000"),
        ("--top", 10**30, "from 0 to 200"),
        ("--relegated", 10**30, "from 0 to 200"),
    ],
)
def test_oversized_options_are_rejected(cli, write, option, value, expected_error):
    file = write(truncate_at(build_season("Sunday", 6), get_day_after_round(4)).to_csv(index=False))
    assert expected_error in cli("simulate", file, option, value).error
