"""Validation of rules: types and ranges by pydantic, then the constraints between keys."""

import json
import math
import re
import reprlib
from collections.abc import Mapping
from dataclasses import fields
from itertools import combinations
from typing import Any

from leagues.errors import UserError, format_suggestion
from leagues.rules.bracket import Bracket
from leagues.rules.limits import MAX_GAMES, MAX_TEAMS, check_limit
from leagues.rules.schema import SECTION_TYPES, Round, Rules, Split, Table

_UNKNOWN_KEY = "unexpected_keyword_argument"


def parse_rules(settings: Mapping[str, Any]) -> Rules:
    """Convert the parsed TOML `settings` of one season to `Rules`.

    Raises:
        UserError: A key is unknown or missing, or a value has the wrong type or is out of range.
    """
    from pydantic import TypeAdapter, ValidationError  # Slow to import, and needed only for a user's file.

    # Strict mode builds dataclasses only from JSON. Lax mode would read "3" or true as a number.
    document = json.dumps(settings, default=str)
    try:
        return TypeAdapter(Rules).validate_json(document, strict=True, extra="forbid")
    except ValidationError as error:
        # A misspelled key is also a missing one. Of a union's errors, the deepest is the most specific.
        details = max(error.errors(), key=lambda item: (item["type"] == _UNKNOWN_KEY, len(item["loc"])))
        raise UserError(_format_validation_error(details)) from None


def _format_validation_error(details: Mapping[str, Any]) -> str:
    """Return a one-line message, with the key and the value, from the `details` of a pydantic error."""
    path = [part for part in details["loc"] if isinstance(part, str)]
    if path[:2] == ["table", "groups"]:
        del path[2:3]  # The name of the union member.
    key = ".".join(path)
    if details["type"] == "missing":
        return f"{key} is missing. Add it."
    if details["type"] == _UNKNOWN_KEY:
        known_keys = [entry.name for entry in fields(SECTION_TYPES.get(path[0], Rules))]
        return f"there is no key {key}.{format_suggestion(path[-1], known_keys)} Use {', '.join(known_keys)}."
    suggestion = format_suggestion(str(details["input"]), re.findall(r"'(\w+)'", details["msg"]))
    return f"{key} cannot be {reprlib.repr(details['input'])}.{suggestion} {details['msg']}."


def check_consistency(rules: Rules) -> None:
    """Raise UserError if the keys of `rules` contradict each other, or together exceed a size limit."""
    _require(rules.table or rules.knockout, "there is no stage. Add [table] or [knockout].")
    _require(rules.table or rules.has_final, "a cup needs a round named `final`. Add it.")
    _require(not rules.has_final or list(rules.knockout)[-1] == "final", "put the round `final` last.")
    _require(not rules.runaway or (rules.table and rules.knockout), "`runaway` needs a table and a knockout.")
    _require(len(rules.halves) in (0, 2), "`halves` names the tournaments before and after New Year: give 2.")
    if rules.table:
        _check_table(rules.table)
    if rules.split:
        _check_split(rules.split, rules.table or Table())
        check_limit("the number of games in the split", rules.split_games, MAX_GAMES)
    for name, round_ in rules.knockout.items():
        _check_round(f"knockout.{name}", round_, rules)
    check_limit("the number of knockout games", Bracket(rules).max_game_count, MAX_GAMES)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def _check_table(table: Table) -> None:
    check_limit("the number of groups or divisions", sum(table.group_counts), MAX_TEAMS // 2)
    _require(
        not (table.games and table.meetings) or len(table.group_counts) > 1,
        "give table.meetings or table.games, and both only with conferences.",
    )
    _require(
        not (table.groups and table.conferences), "give table.groups or table.conferences, and not both."
    )
    _require(not table.groups or table.meetings or table.games, "groups need table.meetings. Add it.")
    _require(all(table.conferences.values()), "each conference needs a division. Add one.")
    _require(
        not table.deciders or not (table.groups or table.conferences),
        "table.deciders need a single table. Remove them.",
    )
    letters = [chr(ord("A") + group) for group in range(table.group_counts[0] if table.groups else 0)]
    _require(
        table.best_thirds <= len(letters),
        f"table.best_thirds is {table.best_thirds}, and there are {len(letters)} groups. Reduce it.",
    )
    if table.thirds_table:
        rows = sorted(tuple(sorted(row)) for row in table.thirds_table)
        # Counting first avoids enumerating a huge number of combinations.
        _require(
            len(rows) == math.comb(len(letters), table.best_thirds)
            and rows == list(combinations(letters, table.best_thirds)),
            f"table.thirds_table needs one row for each choice of {table.best_thirds} groups. Complete it.",
        )


def _check_split(split: Split, table: Table) -> None:
    is_round_robin = table.meetings and not table.groups and not table.conferences
    _require(is_round_robin, "a split follows a single round robin. Give table.meetings.")
    _require(
        table.teams and sum(split.sections) == table.teams and all(split.sections),
        f"split.sections add up to {sum(split.sections)}, and table.teams is {table.teams}."
        " Make them agree, with no empty section.",
    )
    section_count = len(split.sections)
    _require(
        len(split.meetings) == section_count and len(split.points) in (0, section_count),
        f"give split.meetings and split.points for each of the {section_count} sections.",
    )
    _require(any(split.meetings), "no section of the split plays. Give split.meetings above 0.")


def _check_round(key: str, round_: Round, rules: Rules) -> None:
    check_limit(f"the number of ties in {key}", len(round_.ties) * round_.times, MAX_TEAMS // 2)
    if round_.series:
        _require(
            set(round_.series) <= set("HA") and len(round_.series) % 2 and round_.legs == 1,
            f"{key}.series is {round_.series!r}, and must be an odd number of home and away games,"
            " without legs. Write it like 'HHAAHAH'.",
        )
    steps = round_.if_level or rules.if_level
    _require(steps and steps[-1] in ("shoot_out", "seed"), f"{key}: end `if_level` with shoot_out or seed.")
    uses_seeds = round_.pairing == "reseed" or round_.host in ("seed", "record") or "seed" in steps
    _require(rules.table or not uses_seeds, f"{key} uses seeds, which need a [table]. Add one.")
    _require(not round_.apart or (rules.table and rules.table.groups), f"{key}.apart needs table.groups.")
    hosts = {name for spellings in rules.hosts for name in spellings.split("|")}
    for venue in round_.venues:
        _require(not venue or venue in hosts, f"{key}.venues names {venue!r}. Add it to `hosts`.")
