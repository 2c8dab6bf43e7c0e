"""Lookup of models by name, and parsing of specifications such as `elo:k=24,margin=538`."""

import re
from contextlib import suppress
from typing import Any

import pandas as pd

from leagues import is_contests
from leagues.errors import format_suggestion
from leagues.schema.contests import CONTEST_SPORT
from leagues.sports import GENERIC, SPORTS
from predictor.models.base.matches import list_advertised_sports
from predictor.models.base.model import Model
from predictor.models.base.presets import BUILTIN_CONTEST_PRESETS, list_builtin_presets
from predictor.models.base.saving import BUILTIN_MODELS
from predictor.models.base.settings import SettingError, format_setting_value

_PATH_SETTINGS = ("player_ratings", "priors")
"""Mapping settings whose text form is the path of a file."""
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def register(*model_classes: type[Model]) -> None:
    """Allow specifications and saved files to name `model_classes`."""
    BUILTIN_MODELS.update({(cls.name, cls._for_contests): cls for cls in model_classes})


def get_registered_models(*, contests: bool = False) -> dict[str, type[Model]]:
    """Return the match models by name, or else the models of `contests`. Several names have one of each."""
    return {
        name: BUILTIN_MODELS[name, contests]
        for name, for_contests in sorted(BUILTIN_MODELS)
        if for_contests == contests
    }


def list_supported_sports(model_class: type[Model]) -> list[str]:
    """Return the values of the column `sport` that `model_class` accepts."""
    if model_class._for_contests:
        return [CONTEST_SPORT]
    return [name for name, sport in SPORTS.items() if model_class._supports_sport(sport)]


def get_model_class(name: str, *, contests: bool | None = None) -> type[Model]:
    """Return the class called `name`. Unless `contests` selects a variant, the match model is preferred."""
    registered = get_registered_models(contests=True) | get_registered_models()
    key = name.strip().lower().replace("_", "-")
    if key not in registered:
        raise SettingError(
            f"There is no model {name!r}.{format_suggestion(key, registered)} `predictor models` lists them."
        )
    eligible = registered if contests is None else get_registered_models(contests=contests)
    if key not in eligible:
        raise SettingError(
            f"{key} is not for {'contests' if contests else 'matches'}. Use {', '.join(eligible)}."
        )
    return eligible[key]


def create_default_model(matches: pd.DataFrame) -> Model:
    """Create the model that has scored best on data like `matches`."""
    if is_contests(matches):
        is_video_game = "kills" in matches and "odds" not in matches
        return make_model("trueskill2" if is_video_game else "kalman", contests=True)
    return make_model("lineup" if "home_box" in matches else "kalman")


def create_suitable_models(matches: pd.DataFrame) -> list[Model]:
    """Create one instance of each model that applies to `matches`."""
    model_classes = get_registered_models(contests=is_contests(matches)).values()
    return [model_class() for model_class in model_classes if model_class.suits(matches)]


def build_models_table() -> pd.DataFrame:
    """Return a row for each model name, with its sports, its input levels and its description."""
    rows = []
    for name, cls in (*get_registered_models().items(), *get_registered_models(contests=True).items()):
        sports = [CONTEST_SPORT] if cls._for_contests else list_advertised_sports(cls)
        rows.append((name, " ".join(sports), " ".join(cls.learns_from), str(cls.__doc__).splitlines()[0]))
    table = pd.DataFrame(rows, columns=["name", "sports", "learns_from", "description"])
    return table.groupby("name", as_index=False).agg(
        {"sports": " ".join, "learns_from": "first", "description": "first"}
    )


def build_settings_table(spec: str, *, contests: bool | None = None) -> pd.DataFrame:
    """Return the settings of the model `spec`, with their defaults (`textbook`) and each preset's values."""
    model = make_model(spec, contests=contests)
    sports = filter(model._supports_sport, SPORTS.values())
    match_presets = [name for sport in sports for name in list_builtin_presets(sport)]
    preset_names = BUILTIN_CONTEST_PRESETS if model._for_contests else match_presets
    declared = model.configuration.declared
    table = {"setting": list(declared)}
    for header, preset in ({"textbook": GENERIC.name} | {name: name for name in preset_names}).items():
        table[header] = [format_setting_value(value, digits=4) for value in model.settings(preset).values()]
    return pd.DataFrame(table | {"meaning": [setting.description for setting in declared.values()]})


def make_model(spec: str, *, contests: bool | None = None) -> Model:
    """Create a model from its specification.

    Args:
        spec: `NAME[:key=value,...]`. A mapping is written as `k_tiers=2100:24+2400:16`.
        contests: True for the contest variant of that name, or False for the match variant.

    Returns:
        The unfitted model.

    Raises:
        SettingError: The name, a key or a value is invalid.
    """
    name, _, items = spec.partition(":")
    model_class = get_model_class(name, contests=contests)
    settings: dict[str, Any] = {}
    for item in filter(str.strip, items.split(",")):
        key, _, text = map(str.strip, item.partition("="))
        key = key.lower().replace("-", "_")
        if not text:
            raise SettingError(
                f"{spec}: write each setting as key=value, with a point for decimals, not {item!r}."
            )
        if key in settings:
            raise SettingError(f"{spec}: {key} is given twice.")
        settings[key] = text if key == "preset" else parse_setting(model_class, key, text)
    return model_class(**settings)


def parse_setting(model: Model | type[Model], key: str, text: str) -> object:
    """Parse `text` as the setting `key` of `model`. Unparseable text is returned for the model to reject."""
    if key not in model._declared:
        suggestion = format_suggestion(key, model._declared)
        raise SettingError(
            f"{model.name} has no setting {key!r}.{suggestion} `predictor models {model.name}` lists them."
        )
    default = model._declared[key].default
    if isinstance(default, bool):
        return _BOOLEANS.get(text.lower(), text)
    if isinstance(default, dict):
        entries = dict(re.findall(r"([^+:]+):([^+]+)", text))
        return text if key in _PATH_SETTINGS or not entries else entries
    if isinstance(default, float):
        with suppress(ValueError):
            return float(text)
    return text.lower() if isinstance(default, str) else text
