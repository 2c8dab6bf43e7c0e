"""A hash of everything that a kernel's machine code depends on.

numba compiles callees and global constants into a kernel, so a hash of the kernel's own file is not enough.
This module follows the kernel's global names transitively through bytecode, and parses no source.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
"""Packages whose source is not hashed. The caller hashes their versions."""


@cache
def hash_module_source(module_name: str) -> bytes:
    """Return the SHA-256 of an imported module's file as of the first call, or b"" if it has no file."""
    try:
        return hashlib.sha256(Path(inspect.getfile(sys.modules[module_name])).read_bytes()).digest()
    except (KeyError, OSError, TypeError):
        return b""


def compute_fingerprint(*values: object) -> str:
    """Hash functions, classes and constants, with everything that they reference.

    Args:
        *values: Functions, named tuple classes, picklable constants, or tuples and lists of those.

    Returns:
        A hexadecimal digest that is the same in every process.
    """
    digest = hashlib.sha256()
    for chunk in _serialize_value(values, set()):
        digest.update(hashlib.sha256(chunk).digest())
    return digest.hexdigest()


def _serialize_value(value: object, visited: set[object]) -> Iterator[bytes]:
    if isinstance(value, tuple | list):
        yield f"{type(value).__name__} of {len(value)} {getattr(value, '_fields', '')}".encode()
        for item in value:
            yield from _serialize_value(item, visited)
    elif isinstance(value, CodeType):
        yield value.co_code
        yield from _serialize_value((value.co_names, value.co_consts), visited)
    elif isinstance(value, ModuleType):
        yield value.__name__.encode()
    elif callable(value):
        yield from _serialize_definition(inspect.unwrap(value), visited)
    elif is_dataclass(value):  # Unusable in compiled code: a global that shares its name with a record field.
        yield type(value).__name__.encode()
    else:
        yield pickle.dumps(value)


def _serialize_definition(definition: object, visited: set[object]) -> Iterator[bytes]:
    """Yield the source hash of a function's or class's module, then the values that it references."""
    module_name = getattr(definition, "__module__", None) or "builtins"
    yield f"{module_name} {getattr(definition, '__name__', None) or definition}".encode()
    if definition in visited or _is_library(module_name):
        return
    visited.add(definition)
    yield hash_module_source(module_name)
    if isinstance(definition, FunctionType):
        code = definition.__code__
        closure_values = [cell.cell_contents for cell in definition.__closure__ or ()]
        global_values = _resolve_names(_collect_names(code), definition.__globals__, set())
        yield from _serialize_value((code, definition.__defaults__, closure_values, global_values), visited)
    else:
        defaults = list(getattr(definition, "_field_defaults", {}).values())
        yield from _serialize_value((getattr(definition, "_fields", ()), defaults), visited)


def _collect_names(code: CodeType) -> list[str]:
    """Return the global and attribute names in `code` and in its nested functions."""
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _collect_names(constant)
    return names


def _resolve_names(names: list[str], namespace: dict[str, object], visited: set[ModuleType]) -> list[object]:
    """Look up `names` in `namespace`, and in the modules among the results, as for `probit.win`."""
    values = []
    for name in names:
        if name not in namespace:
            continue
        value = namespace[name]
        values.append(value)
        if isinstance(value, ModuleType) and value not in visited and not _is_library(value.__name__):
            visited.add(value)
            values += _resolve_names(names, vars(value), visited)
    return values


def _is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in _LIBRARIES
