"""A digest of the data and the model settings that a backtest's scores depend on."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import pandas as pd

_DIGEST_LENGTH = 16


@runtime_checkable
class _DeclaresSettings(Protocol):
    @property
    def spec(self) -> str:
        """The model's name and its explicit arguments."""

    def settings(self, sport: str) -> Mapping[str, object]:
        """Return every setting, including those from a preset file."""


@dataclass(frozen=True, eq=False, repr=False)
class RunInputs:
    """The inputs of a backtest. They are hashed on request, because only a report needs the digest."""

    table: pd.DataFrame
    """Every row up to the last scored one."""
    models: Sequence[object] = ()

    def compute_fingerprint(self) -> str:
        """Return a hexadecimal digest of every cell of `table` and of the settings of `models`."""
        columns = sorted(self.table.columns, key=str)
        row_hashes = pd.util.hash_pandas_object(self.table[columns], index=False, categorize=False)
        digest = hashlib.sha256(row_hashes.to_numpy().tobytes())
        digest.update(json.dumps([columns, self.models], default=_encode_setting, sort_keys=True).encode())
        return digest.hexdigest()[:_DIGEST_LENGTH]


def _encode_setting(value: object) -> object:
    """Return a JSON form of a model or a setting that is the same in every process."""
    if isinstance(value, _DeclaresSettings) and callable(value.settings):
        # The package version identifies the shipped presets, so no sport needs to be named.
        return [value.spec, value.settings("generic")]
    if isinstance(value, Mapping):
        return dict(value)
    # The default repr contains a memory address.
    return type(value).__qualname__ if type(value).__repr__ is object.__repr__ else repr(value)
