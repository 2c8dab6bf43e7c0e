"""Rules on the source that import-linter cannot state."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from leagues.sports import SPORTS

ROOT = Path(__file__).parents[1]
PACKAGES = ("leagues", "backtests", "predictor")
SOURCES = sorted(file.relative_to(ROOT) for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
RECORDS = {name.upper() for name in SPORTS}


def parse_source(file):
    return ast.parse((ROOT / file).read_text(encoding="utf-8"))


def is_sport_reference(node):
    if isinstance(node, (ast.Tuple, ast.List, ast.Set)):
        return any(map(is_sport_reference, node.elts))
    if isinstance(node, ast.Constant):
        return node.value in SPORTS
    if isinstance(node, ast.Attribute):
        return node.attr in RECORDS or (node.attr == "name" and is_sport_reference(node.value))
    return isinstance(node, ast.Name) and node.id in RECORDS


def find_sport_comparisons(tree):
    """Yield the lines that compare with a sport, match on one, or key a table by one."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            compared = [node.left, *node.comparators]
        elif isinstance(node, ast.Dict):
            compared = node.keys
        else:
            compared = [node.value] if isinstance(node, ast.MatchValue) else []
        if any(map(is_sport_reference, compared)):
            yield node.lineno


@pytest.mark.parametrize(
    "code", ['x == "nfl"', 'x in ("nhl", "y")', "x is sports.NBA", '{"soccer": 1}', "x != NFL.name"]
)
def test_the_ban_sees_each_way_of_naming_a_sport(code):
    assert list(find_sport_comparisons(ast.parse(code))) == [1]


def test_only_sports_and_providers_compare_with_a_sport():
    found = []
    for file in SOURCES:
        if file.parts[:2] not in (("leagues", "sports.py"), ("leagues", "providers")):
            found += [f"{file}:{line}" for line in find_sport_comparisons(parse_source(file))]
    assert found == []


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_any_is_rare():
    texts = [(ROOT / file).read_text(encoding="utf-8") for file in SOURCES]
    assert sum(len(re.findall(r"\bAny\b", text)) for text in texts) <= 400


@pytest.mark.parametrize(
    ("pattern", "allowed_prefix"),
    [
        (r"(?<![\w-])--[a-z]{2,}", "predictor/cli/"),
        (r"\.attrs\b", "leagues/schema/metadata.py"),
        (r"__class__ = ", None),
        (r"numba\.core", None),
    ],
    ids=["cli-option", "dataframe-attrs", "class-assignment", "private-numba"],
)
def test_a_construct_occurs_only_in_its_own_module(pattern, allowed_prefix):
    checked = [
        file for file in SOURCES if not (allowed_prefix and file.as_posix().startswith(allowed_prefix))
    ]
    assert [file for file in checked if re.search(pattern, (ROOT / file).read_text(encoding="utf-8"))] == []
