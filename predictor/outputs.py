"""Content detection of presets and saved models, so that each overwrites only a file of its own type."""

import json
import zipfile
from pathlib import Path

from backtests.outputs import OutputType, read_file_head


def _is_preset(file: Path) -> bool:
    document = json.loads(read_file_head(file, 2**24))
    required_keys = {"format", "model", "sport", "fitted_until", "settings", "fitted_on"}
    return isinstance(document, dict) and required_keys.issubset(document)


def _is_saved_model(file: Path) -> bool:
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if len(names) > 1:  # The names suffice, so that a model with a damaged entry can be saved again.
            return set(names) == {"header.npy", *(f"array_{index}.npy" for index in range(len(names) - 1))}
        with archive.open("header.npy") as header:
            head = header.read(1024)
    return b'{"format": ' in head and b'"model": {' in head


PRESET = OutputType("a preset", _is_preset)
SAVED_MODEL = OutputType("a saved model", _is_saved_model)
