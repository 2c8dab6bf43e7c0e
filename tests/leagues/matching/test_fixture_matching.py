"""`match_fixtures`: rule priority, cardinality and team identity."""

import pandas as pd

from leagues.matching.fixtures import KeyRule, add_pair_ids, match_fixtures
from leagues.sports import GENERIC

SAME_DAY = KeyRule(["pair", "date"])


def build_tables(fixtures, schedule, aliases=None):
    tables = [pd.DataFrame(rows, columns=["date", "home", "away"]) for rows in (fixtures, schedule)]
    tables = [table.assign(date=pd.to_datetime(table["date"])) for table in tables]
    return add_pair_ids(*tables, GENERIC, aliases)


def test_reversed_sides_match_and_fixtures_may_share_a_row():
    fixtures = [("2024-05-01", "B", "A"), ("2024-05-01", "A", "B"), ("2024-05-01", "A", "C")]
    tables = build_tables(fixtures, [("2024-04-01", "A", "B"), ("2024-05-01", "A", "B")])
    assert match_fixtures(*tables, [SAME_DAY]).tolist() == [1, 1, -1]
    assert match_fixtures(*tables, [KeyRule(["pair", "date"], one_to_one=True)]).tolist() == [1, -1, -1]


def test_an_offset_rule_can_skip_rows_that_an_earlier_rule_matched():
    tables = build_tables([("2024-05-01", "A", "B"), ("2024-05-02", "A", "B")], [("2024-05-02", "A", "B")])
    for unclaimed_only, expected in ((True, [-1, 0]), (False, [0, 0])):
        next_day = KeyRule(["pair", "date"], day_offset=1, unclaimed_only=unclaimed_only)
        assert match_fixtures(*tables, [SAME_DAY, next_day]).tolist() == expected


def test_an_alias_applies_only_to_a_team_that_the_schedule_lacks():
    fixtures = [("2024-05-01", "Old", "B"), ("2024-05-01", "C", "B")]
    schedule = [("2024-05-01", "New", "B"), ("2024-05-01", "C", "B")]
    tables = build_tables(fixtures, schedule, {"old": "New", "c": "New"})
    assert match_fixtures(*tables, [SAME_DAY]).tolist() == [0, 1]


def test_a_search_rule_takes_the_first_unclaimed_candidate():
    rows = [("2024-05-01", "A", "B")] * 3
    assert match_fixtures(*build_tables(rows, rows), [lambda label: [2, 0]]).tolist() == [2, 0, -1]


def test_with_a_shared_index_a_row_is_in_one_link():
    table, _ = build_tables([("2024-05-01", "A", "B")] * 2, [])
    rule = KeyRule(["pair"], select=lambda pairs: pairs.query("label != label_b"), one_to_one=True)
    assert match_fixtures(table, table, [rule], shared_index=True).tolist() == [1, -1]


def test_empty_tables_match_nothing():
    row = [("2024-05-01", "A", "B")]
    assert match_fixtures(*build_tables(row, []), [SAME_DAY]).tolist() == [-1]
    assert match_fixtures(*build_tables([], row), [SAME_DAY]).tolist() == []
