"""Serialisation of a model: a zip of NumPy arrays and a JSON header. `predictor.models.loading` reads it."""

import io
import json
import os
from typing import Any

import numpy as np

from backtests.outputs import write_output
from leagues.errors import UserError
from predictor.models.base.settings import SettingValues
from predictor.models.base.state import ModelState
from predictor.outputs import SAVED_MODEL

FORMAT_VERSION = 3
BUILTIN_MODELS: dict[tuple[str, bool], Any] = {}
"""The classes that a file may name, keyed by name and by whether they are for contests."""


class SavedModelError(UserError):
    """A model that cannot be saved, or a file that is not a complete saved model."""


def save_model(model: object, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a built-in `model` to `path`. Only an earlier saved model is overwritten, unless `force`."""
    arrays: dict[str, Any] = {}
    header = json.dumps({"format": FORMAT_VERSION, "model": _serialize_model(model, arrays)}).encode()
    buffer = io.BytesIO()
    np.savez_compressed(buffer, header=np.frombuffer(header, np.uint8), allow_pickle=False, **arrays)
    write_output(path, buffer.getvalue(), SAVED_MODEL, force=force)


def _serialize_model(model: Any, arrays: dict[str, Any]) -> dict[str, object]:
    """Return `model` as JSON types, and add the arrays that the result refers to to `arrays`."""
    if type(model) not in BUILTIN_MODELS.values():
        class_name = type(model).__name__
        raise SavedModelError(f"{class_name} is not a built-in model, so it cannot be saved as data.")
    if model._contest_model:
        return _serialize_model(model._contest_model, arrays) | {"made_for_matches": True}
    configuration = model.configuration
    return {
        "name": model.name,
        "contests": model._for_contests,
        "made_for_matches": False,
        "given": _serialize_settings(configuration.given, arrays),
        "preset": configuration.preset and configuration.preset.to_document(),
        "preset_name": configuration.preset_source and os.fspath(configuration.preset_source),
        "memory": model.memory and _serialize_state(model.memory, arrays),
    }


def _serialize_state(state: ModelState, arrays: dict[str, Any]) -> dict[str, object]:
    entry_names = {name: f"array_{index}" for index, name in enumerate(state.arrays, len(arrays))}
    arrays.update({entry_names[name]: array for name, array in state.arrays.items()})
    return {
        "sport": state.sport.name,
        "settings": _serialize_settings(state.settings, arrays),
        "days": [state.first_day, state.last_day],
        "rosters": {name: encoder.names.to_pylist() for name, encoder in state.encoders.items()},
        "arrays": entry_names,
        "has_horizon_reversion": state.has_horizon_reversion,
        "members": [_serialize_model(member, arrays) for member in state.members],
    }


def _serialize_settings(settings: SettingValues, arrays: dict[str, Any]) -> SettingValues:
    """Return `settings` as JSON types. A tuple holds models or column names."""
    return settings | {
        name: [item if isinstance(item, str) else _serialize_model(item, arrays) for item in value]
        for name, value in settings.items()
        if isinstance(value, tuple)
    }
