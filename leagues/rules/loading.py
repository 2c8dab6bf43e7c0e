"""Loading of one season's rules from the built-in TOML entries or from a user's file."""

import os
import re
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from leagues.catalog import find_league
from leagues.diagnostics import Argument, Diagnostic
from leagues.errors import UserError, require_choice
from leagues.io.files import decode_text, read_bytes
from leagues.rules.limits import check_toml_size
from leagues.rules.schema import SECTION_TYPES, Abandoned, Round, Rules
from leagues.rules.validation import check_consistency, parse_rules
from leagues.sports import Sport

Settings = dict[str, Any]
"""A parsed TOML table."""


@cache
def load_builtin_rules() -> dict[str, Settings]:
    """Return the entries of leagues/data/competitions by competition name."""
    entries: dict[str, Settings] = {}
    for file in (files("leagues") / "data" / "competitions").iterdir():
        if file.name.endswith(".toml"):
            entries |= tomllib.loads(file.read_text(encoding="utf-8"))
    return entries


def load_rules(
    sport: Sport,
    league: str,
    season: int,
    file: str | os.PathLike[str] | None = None,
    *,
    second_half: bool = False,
) -> Rules:
    """Return the rules of `league` in `season`. A league that is not in the catalog is one plain table.

    Args:
        sport: The league's sport.
        league: The league's name.
        season: The year in which the season starts.
        file: A user's TOML file, which replaces the built-in entry.
        second_half: Select the later tournament, if the season has two.

    Raises:
        UserError: `file` is invalid, or the league is in the catalog and has no rules for `season`.
    """
    if file is not None:
        text = decode_text(str(file), read_bytes(Path(file)))
        try:
            check_toml_size(text)
            rules = parse_rules(_resolve_entry(tomllib.loads(text), league, season, second_half))
            check_consistency(rules)
        except tomllib.TOMLDecodeError as error:
            raise UserError(f"{file} is not TOML: {error}. Correct it.") from None
        except UserError as error:
            raise UserError(f"{file}: ", error) from None
        return rules
    catalog_entry = find_league(league)
    name = catalog_entry.name if catalog_entry else league
    default: Settings = {"refused": "its format is not entered"} if catalog_entry else {"table": {}}
    entry = load_builtin_rules().get(sport.name if sport.one_league else name, default)
    return _build_trusted_rules(_resolve_entry(entry, league, season, second_half))


def _build_trusted_rules(settings: Settings) -> Rules:
    """Build built-in rules without importing pydantic. The test suite validates every entry."""
    records = {
        key: SECTION_TYPES[key](**settings[key]) for key in settings.keys() & {"table", "split", "runaway"}
    }
    records["knockout"] = {name: Round(**values) for name, values in settings.get("knockout", {}).items()}
    records["abandoned"] = [Abandoned(**values) for values in settings.get("abandoned", ())]
    return Rules(**settings | records)


def _resolve_entry(entry: Settings, league: str, season: int, second_half: bool) -> Settings:
    """Return the settings of `entry` that apply in `season`, or raise UserError if it is not supported."""
    settings = _apply_season_changes(entry, season)
    changes = settings.pop("second_half", {})
    if not isinstance(changes, dict) or (changes and "halves" not in settings):
        raise UserError("`second_half` holds the changes for the second of `halves`. Give both.")
    if second_half:
        settings = _merge_settings(settings, changes)
    first_season = settings.pop("since", season)
    if not isinstance(first_season, int):
        raise UserError(f"since must be a year, not {first_season!r}.")
    reason = settings.pop("refused", "")
    if season < first_season:
        reason = f"its format is entered from {first_season}"
    if reason:
        remedy = ("Give its stages with ", Argument("rules"), ", or forecast its matches with `predict`.")
        raise UserError(Diagnostic(f"{league} {season} cannot be simulated: {reason}.", remedy=remedy))
    return settings


def _apply_season_changes(entry: Settings, season: int) -> Settings:
    """Merge the entry named by `like`, then `entry`, then its `from` sections up to `season`."""
    settings: Settings = {}
    if "like" in entry:
        require_choice("competition", entry["like"], load_builtin_rules())
        settings = _apply_season_changes(load_builtin_rules()[entry["like"]], season)
    settings = _merge_settings(settings, entry | {"like": False, "from": False})
    changes = entry.get("from", {})
    if not isinstance(changes, dict) or not all(
        re.fullmatch(r"\d{1,4}", year) and isinstance(change, dict) for year, change in changes.items()
    ):
        raise UserError("`from` holds a section for each season of change. Write it like [from.2024].")
    for year in sorted(changes, key=int):
        if int(year) <= season:
            settings.pop("refused", None)  # A refusal lasts until the next change.
            settings = _merge_settings(settings, changes[year])
    return settings


def _merge_settings(base: Settings, changes: Settings) -> Settings:
    """Merge tables recursively. `false` deletes a key. `knockout` is ordered, so it is replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        if value is False:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict) and key != "knockout":
            merged[key] = _merge_settings(base[key], value)
        else:
            merged[key] = value
    return merged
