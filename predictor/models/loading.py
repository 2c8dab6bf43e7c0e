"""Deserialisation of a saved model of any format version. Nothing in the file is ever executed."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from leagues.io.files import read_bytes
from leagues.io.limits import MAX_BYTES
from leagues.sports import GENERIC, get_sport
from predictor.models.base.model import Model
from predictor.models.base.presets import Preset
from predictor.models.base.saving import BUILTIN_MODELS, FORMAT_VERSION, SavedModelError
from predictor.models.base.settings import SettingValues
from predictor.models.base.state import ModelState
from predictor.models.kernels.encoding import LabelEncoder

_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def load(path: str | os.PathLike[str]) -> Model:
    """Load a saved model, ready to update and predict.

    Args:
        path: A file that `model.save` wrote, in this release or an earlier one.

    Returns:
        The model, with its settings and its fitted state.

    Raises:
        SavedModelError: The file is damaged, is not a saved model, or is from a newer version.
    """
    content = io.BytesIO(read_bytes(Path(path)))
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(content).infolist()) > 8 * MAX_BYTES:
            raise ValueError("too large")
        content.seek(0)
        with np.load(content, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["format"] > FORMAT_VERSION:
                raise SavedModelError(f"{path} was saved by a newer version. Upgrade sports-predictor.")
            return _ModelReader(archive, header["format"]).read_model(header["model"])
    except SavedModelError:
        raise
    except _CORRUPTION_ERRORS as error:
        raise SavedModelError(
            f"{path} is damaged, or is not a saved model ({error}). Fit and save it again."
        ) from None


def _migrate_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Nest the state under "memory", and unwrap a contest model that was stored as a member."""
    if "sport" not in saved:
        return saved | {"made_for_matches": False, "memory": None}
    if saved["sport"] == "contests" and not saved["contests"]:
        (contest_model,) = saved["members"]
        return _migrate_format_1(contest_model) | {"made_for_matches": True}
    state = {key: saved[key] for key in ("sport", "settings", "days", "rosters", "arrays", "members")}
    if saved["contests"]:
        state["sport"] = GENERIC.name
    return saved | {"made_for_matches": False, "memory": state}


@dataclass
class _ModelReader:
    """Builds models from the header of one archive.

    Formats 2 and 3 differ only in names, which `Model._renamed_arrays`, `Model._removed_settings` and
    `Record.renamed_fields` migrate. A new field or setting needs only a default.
    """

    archive: NpzFile
    format_version: int

    def read_model(self, saved: dict[str, Any]) -> Model:
        if self.format_version < 2:
            saved = _migrate_format_1(saved)
        name = saved["name"]
        model_class = BUILTIN_MODELS.get((name, saved["contests"]))
        if model_class is None:
            raise SavedModelError(
                f"The saved model {name!r} is from a newer version. Upgrade sports-predictor."
            )
        model: Model = model_class(**self._read_settings(saved["given"], model_class))
        if saved["preset"]:
            preset = Preset.from_document(saved["preset"])
            model._configure(replace(model.configuration, preset=preset, preset_source=saved["preset_name"]))
        if saved["memory"]:
            model.memory = self._read_state(saved["memory"], model)
        if not saved["made_for_matches"]:
            return model
        match_model = model._create_variant(BUILTIN_MODELS[name, False])
        match_model._contest_model = model
        return match_model

    def _read_state(self, saved: dict[str, Any], model: Model) -> ModelState:
        settings = model.configuration.validate(self._read_settings(saved["settings"], type(model)))
        first_day, last_day = map(int, saved["days"])
        renamed = model._renamed_arrays
        state = ModelState(
            sport=get_sport(saved["sport"]),
            settings={**model.configuration.defaults, **model._legacy_defaults, **settings},
            first_day=first_day,
            last_day=last_day,
            encoders={renamed.get(key, key): LabelEncoder(names) for key, names in saved["rosters"].items()},
            arrays={renamed.get(key, key): self.archive[entry] for key, entry in saved["arrays"].items()},
            members=[self.read_model(member) for member in saved["members"]],
            has_horizon_reversion=bool(saved.get("has_horizon_reversion", False)),
        )
        model._validate_state(state)
        return state

    def _read_settings(self, saved: SettingValues, model_class: type[Model]) -> SettingValues:
        settings = {name: value for name, value in saved.items() if name not in model_class._removed_settings}
        for name, value in settings.items():
            if isinstance(value, list):  # It holds models or column names.
                settings[name] = [item if isinstance(item, str) else self.read_model(item) for item in value]
        return settings
