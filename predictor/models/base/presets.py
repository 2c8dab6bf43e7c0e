"""Presets: hyperparameters fitted for a sport, stored as JSON with the last day of their training data."""

import datetime as dt
import json
import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from backtests.outputs import write_output
from leagues import is_contests
from leagues.catalog import is_national
from leagues.io.files import decode_text, read_bytes
from leagues.schema.contests import CONTEST_SPORT
from leagues.sports import GENERIC, SPORTS, Sport, get_table_sport
from predictor.models.base.settings import SettingError, SettingValues
from predictor.outputs import PRESET

FORMAT_VERSION = 1
_INTERNATIONALS = "internationals"
BUILTIN_CONTEST_PRESETS = ("f1", "hk-horses")
PresetSource = str | os.PathLike[str]
"""A file from `predictor tune`, the name of a built-in preset, or "none" for the default values."""


def list_builtin_presets(sport: Sport) -> list[str]:
    """Return the preset names of `sport`. National teams meet rarely and differ widely, so they have one."""
    if not sport.is_known:
        return []
    return [sport.name, _INTERNATIONALS] if sport.national_teams else [sport.name]


BUILTIN_PRESETS = tuple(name for sport in SPORTS.values() for name in list_builtin_presets(sport))


@dataclass(frozen=True)
class Preset:
    """The `settings` of `model` for `sport`, fitted on matches up to `fitted_until`."""

    model: str
    sport: str
    fitted_until: pd.Timestamp | None
    settings: SettingValues
    fitted_on: str = ""

    @property
    def is_for_contests(self) -> bool:
        return self.sport in (CONTEST_SPORT, *BUILTIN_CONTEST_PRESETS)

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Preset":
        """Parse a decoded JSON `document`. The model's own declarations validate the settings."""
        iso_date = document["fitted_until"]
        return cls(
            model=str(document["model"]),
            sport=str(document["sport"]),
            fitted_until=None if iso_date is None else pd.Timestamp(dt.date.fromisoformat(iso_date)),
            settings=dict(document["settings"].items()),
            fitted_on=str(document.get("fitted_on", "")),
        )

    def to_document(self) -> dict[str, object]:
        """Return the preset as JSON types."""
        iso_date = self.fitted_until and f"{self.fitted_until:%Y-%m-%d}"
        return {"format": FORMAT_VERSION, **vars(self), "fitted_until": iso_date}

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write JSON to `path`. Only an earlier preset is overwritten, unless `force` is set."""
        text = json.dumps(self.to_document(), indent=2) + "\n"
        write_output(path, text.encode(), PRESET, force=force)


def select_preset_name(matches: pd.DataFrame) -> str:
    """Return the name of the built-in preset that applies to `matches`."""
    if matches.empty:
        return GENERIC.name
    league = matches["league"].iat[0]
    if is_contests(matches):
        return league if league in BUILTIN_CONTEST_PRESETS else CONTEST_SPORT
    sport = get_table_sport(matches)
    return _INTERNATIONALS if sport.national_teams and is_national(league) else sport.name


def resolve_preset(model_name: str, source: object) -> tuple[Preset | None, PresetSource | None]:
    """Return the preset that the argument `preset=source` refers to, and its display name."""
    if source is None:
        return None, None
    if isinstance(source, Preset):
        return source, source.sport
    if not isinstance(source, (str, os.PathLike)):
        raise SettingError(f"{model_name}: preset must be a file, a sport or 'none', not {source!r}.")
    if source in (*SPORTS, *BUILTIN_PRESETS, *BUILTIN_CONTEST_PRESETS, "none"):
        return load_builtin_preset(model_name, str(source)), source
    return read_preset(os.fspath(source)), source


@cache
def load_builtin_preset(model_name: str, name: str) -> Preset:
    """Load the model's preset `name`. If there is no such file, it is empty and the defaults apply."""
    file = files("predictor") / "presets" / f"{model_name}.{name}.json"
    return read_preset(str(file)) if file.is_file() else Preset(model_name, name, None, {})


def read_preset(path: str) -> Preset:
    """Read the preset that `predictor tune` wrote to `path`.

    Raises:
        SettingError: The file is not a preset, or has a newer format.
    """
    text = decode_text(path, read_bytes(Path(path).expanduser()))
    try:
        document = json.loads(text)
        if not document["format"] > FORMAT_VERSION:
            return Preset.from_document(document)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise SettingError(
            f"{path}: this is not a preset ({error!r}). `predictor tune` writes one."
        ) from None
    raise SettingError(f"{path}: this preset is from a newer version. Upgrade sports-predictor.")
