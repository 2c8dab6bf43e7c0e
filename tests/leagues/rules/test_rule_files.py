import subprocess
import sys
from itertools import product

import pytest

from leagues.catalog import all_leagues
from leagues.errors import UserError
from leagues.rules.loading import load_builtin_rules, load_rules
from leagues.sports import SOCCER


def list_change_years(name):
    """Return two recent years, and those in which the entry `name` or its base entry changes."""
    entry = load_builtin_rules()[name]
    years = {entry.get("since", 2000), 2019, 2024, *map(int, entry.get("from", {}))}
    return years | list_change_years(entry["like"]) if "like" in entry else years


@pytest.mark.parametrize("name", sorted(load_builtin_rules()))
def test_builtin_rules_pass_the_validation_of_user_files(write, name):
    file = write(f'like = "{name}"', "rules.toml")
    for year, second_half in product(list_change_years(name), (False, True)):
        try:
            builtin = load_rules(SOCCER, name, year, second_half=second_half)
        except UserError as error:
            assert f"{name} {year} cannot be simulated" in str(error)
        else:
            assert builtin.source
            assert load_rules(SOCCER, name, year, file, second_half=second_half) == builtin


def test_builtin_rules_load_without_pydantic():
    program = (
        "import sys; from leagues.rules.loading import load_rules; from leagues.sports import NFL;"
        " print(load_rules(NFL, 'nfl', 2024).table.games, 'pydantic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["17", "False"]


def test_catalog_league_without_rules_is_rejected():
    for name in {league.name for league in all_leagues()} - set(load_builtin_rules()):
        with pytest.raises(UserError, match=f"{name} 2024 cannot be simulated"):
            load_rules(SOCCER, name, 2024)


def test_rules_change_by_season(write):
    file = write('like = "belgium"\nfrom.2024.table.top = 5', "rules.toml")
    old, new = (load_rules(SOCCER, "mine", year, file) for year in (2023, 2026))
    assert (old.table.top, old.split.sections, new.table.top, new.split) == (4, [6, 6, 4], 5, None)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("[table", "not TOML"),
        ("", "no stage"),
        ("[table]\nmeeting = 2", "Did you mean 'meetings'"),
        ('[table]\nteams = "10"', "table.teams cannot be '10'.*valid integer"),
        ("[table]\nteams = true", "table.teams cannot be True.*valid integer"),
        ("[table]\npoints = [nan, 1, 0]", "table.points cannot be nan"),
        ("[table]\npoints = [3, 1]", r"table.points cannot be \[3, 1\].*at least 3"),
        ("[table]\ntie_breaks = 'wins'", "table.tie_breaks cannot be 'wins'"),
        ("[table]\ntie_breaks = ['win']", "table.tie_breaks cannot be 'win'. Did you mean 'wins'"),
        ("[table]\ngroups = 'many'", "table.groups cannot be 'many'"),
        ("[table]\ngroups.A = [1]", "table.groups.A cannot be 1.*valid string"),
        ("table = 3", "table cannot be 3"),
        ("tables = {}", "no key tables. Did you mean 'table'"),
        ("knockout.final.leg = 2", "no key knockout.final.leg. Did you mean 'legs'"),
        ("[table]\n[split]\nsection = [2]\nmeetings = [1]", "no key split.section. Did you mean 'sections'"),
        ("stopped.2020 = 'March'\n[table]", "stopped.2020 cannot be 'March'.*valid date"),
        ("[table]\nteams = -1", "table.teams cannot be -1.*greater than or equal to 0"),
        ('[table]\ntie_breaks = ["goals"]', "cannot be 'goals'"),
        ("[table]\nteams = 4\nmeetings = 2\n[split]\nsections = [2, 3]\nmeetings = [1, 1]", "add up to 5"),
        ("[table]\n[split]\nmeetings = [1]", "split.sections is missing"),
        ('[table]\nteams = 4\n[knockout]\nfinal.ties = ["1 v 5"]', "no '5'"),
        ('[table]\n[knockout]\nsemi.ties = ["1 v 2", "1 v 3"]', "two ties"),
        ('[table]\n[knockout]\nfinal.ties = ["1 - 2"]', "not a tie"),
        ("[knockout]\nsemi.entrants = 6\nfinal = {}", "3 teams cannot be paired"),
        ('[knockout]\nfinal = { entrants = 2, series = "HA" }', "odd number"),
        ('like = "elp"', "Unknown competition"),
        ("from = 3", "section for each season"),
    ],
)
def test_invalid_file_reports_the_file_key_and_value(write, text, error):
    with pytest.raises(UserError, match=f"rules.toml.*{error}"):
        load_rules(SOCCER, "mine", 2024, write(text, "rules.toml"))
