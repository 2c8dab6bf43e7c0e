"""Decorators that compile functions with numba.

A `jit_kernel` is called from Python, and its machine code is cached on disk. A `jit_inline` or `jit_function`
callee is compiled into each kernel that calls it, and is a plain function when Python calls it.
"""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial, update_wrapper
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba import njit, types
from numba.experimental import structref
from numba.extending import overload, register_jitable

from leagues.read_log import logger
from predictor.models.kernels import compile_cache
from predictor.models.kernels.fingerprint import compute_fingerprint, hash_module_source
from predictor.models.kernels.interpreted import call_interpreted

F = TypeVar("F", bound=Callable[..., object])
Signature = tuple[types.Type, ...]
Call = partial[None]
"""A kernel with all its arguments."""

# "contract" permits fused multiply-add.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
# Only a kernel is called through a function pointer, so a callee needs no C wrapper.
_CALLEE_OPTIONS: Any = _OPTIONS | {"no_cfunc_wrapper": True}
_CODE_GENERATION_VARIABLES = ("NUMBA_BOUNDSCHECK", "NUMBA_CPU_FEATURES", "NUMBA_CPU_NAME", "NUMBA_OPT")
_TOOLCHAIN = (
    hash_module_source(__name__),
    sys.version,
    numba.__version__,
    llvmlite.__version__,
    np.__version__,
    get_host_cpu_name(),
    [os.environ.get(name) for name in _CODE_GENERATION_VARIABLES],
)
_COMPILE_LOCK = threading.RLock()
_MAY_COMPILE = ContextVar("may_compile", default=True)


class NotCompiledError(Exception):
    """A kernel that is not in the cache was called inside `forbid_compilation`."""


@contextmanager
def forbid_compilation() -> Iterator[None]:
    """Inside the block, a call to a kernel that is not in the cache raises `NotCompiledError`."""
    token = _MAY_COMPILE.set(False)
    try:
        yield
    finally:
        _MAY_COMPILE.reset(token)


@cache
def log_compilation_notice() -> None:
    """Log why the first run is slow, once per process, at level INFO."""
    logger.getChild("compiling").info("Compiling on first use, which takes some seconds. Later runs skip it.")


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """The compiler allocates many long-lived objects, which each collection would traverse."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Kernel:
    """A function with one numba dispatcher, and one cache directory, per signature."""

    def __init__(self, function: Callable[..., object]) -> None:
        update_wrapper(self, function)
        self.function = function
        self._by_type_key: dict[object, Callable[..., object]] = {}
        self._by_signature: dict[Signature, Callable[..., object]] = {}

    def __call__(self, *arguments: object) -> object:
        return self.get_dispatcher(arguments)(*arguments)

    def get_dispatcher(self, arguments: tuple[object, ...]) -> Callable[..., object]:
        """Return the compiled function for the types of `arguments`."""
        key = _make_type_key(arguments)
        if key not in self._by_type_key:
            signature = tuple(map(numba.typeof, arguments))
            self._by_type_key[key] = self.compile(signature)
        return self._by_type_key[key]

    def compile(self, signature: Signature) -> Callable[..., object]:
        """Load the function from the cache, or compile it.

        Args:
            signature: The numba types of the arguments.

        Returns:
            A numba dispatcher for `signature` alone.

        Raises:
            NotCompiledError: The function is not in the cache, and `forbid_compilation` is in effect.
        """
        with _COMPILE_LOCK, _pause_garbage_collection():
            if signature not in self._by_signature:
                self._by_signature[signature] = self._create_dispatcher(signature)
            return self._by_signature[signature]

    def _create_dispatcher(self, signature: Signature) -> Callable[..., object]:
        source_path = self.function.__code__.co_filename  # numba keeps each installation's code apart.
        fingerprint = compute_fingerprint(
            self.function, str(signature), _collect_tuple_classes(signature), source_path, _TOOLCHAIN
        )
        directory = compile_cache.get_cache_root() / f"{self.function.__name__}-{fingerprint[:32]}"
        if not compile_cache.is_valid(directory):
            if not _MAY_COMPILE.get():
                raise NotCompiledError(self.function.__name__)
            log_compilation_notice()
        jit = partial(njit, [signature], nogil=True, **_OPTIONS)
        # numba raises RuntimeError for a directory that it cannot write.
        with suppress(OSError, RuntimeError), compile_cache.use_cache_directory(directory):
            return jit(cache=True)(self.function)
        return jit()(self.function)


def _make_type_key(value: Any) -> object:
    """Return a key that determines `numba.typeof(value)` and is far cheaper to compute."""
    if isinstance(value, np.ndarray | np.void):
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_make_type_key, value)
    return type(value)


def _collect_tuple_classes(value_types: Iterable[types.Type]) -> list[type]:
    """Return the named tuple classes in `value_types`. The names of numba's types omit their fields."""
    classes = []
    for value_type in value_types:
        if isinstance(value_type, types.NamedTuple | types.NamedUniTuple):
            classes.append(value_type.instance_class)
        if isinstance(value_type, types.BaseTuple):
            classes += _collect_tuple_classes(cast("Any", value_type))
    return classes


def _record_source(function: F) -> F:
    """Hash the source at import, because an upgrade may replace the file while the program runs."""
    hash_module_source(function.__module__)
    return function


def jit_kernel(function: F) -> F:
    """Compile `function` on its first call from Python, and cache the machine code on disk.

    Args:
        function: A module-level function that takes positional arguments.

    Returns:
        A callable that releases the GIL. Compiled code can call it too.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return cast("F", partial(call_interpreted, function))
    compiled = Kernel(_record_source(function))
    overload(compiled, jit_options=_CALLEE_OPTIONS, strict=False)(lambda *_: function)
    return cast("F", compiled)


def jit_inline(function: F) -> F:
    """Make `function` callable from compiled code, inlined at each call site."""
    return register_jitable(**_CALLEE_OPTIONS, forceinline=True)(_record_source(function))


def jit_expand(function: F) -> F:
    """Inline `function` before type inference.

    numba cannot return a mixed tuple of records from a call. Expanding a large stage of a kernel also
    compiles sooner, because its callees are not optimised again at each level.
    """
    return cast("F", njit(inline="always")(_record_source(function)))


def jit_function(function: F) -> F:
    """Make `function` callable from compiled code, without forced inlining. Its sums may be reordered."""
    options = _CALLEE_OPTIONS | {"fastmath": {"contract", "reassoc"}}
    return register_jitable(**options, forceinline=False)(_record_source(function))


@structref.register
class _BoundCallType(types.StructRef):
    pass


class _BoundCall(structref.StructRefProxy):
    """A pointer to a compiled function, with its arguments in numba's native representation."""


structref.define_proxy(_BoundCall, _BoundCallType, ["function", "arguments"])


@Kernel
def _create_bound_call(function: Callable[..., None], arguments: tuple[object, ...]) -> _BoundCall:
    return _BoundCall(function, arguments)


@Kernel
def _run_bound_call(call: Any) -> None:
    call.function(*call.arguments)


def bind_call(call: Call) -> Callable[[], object]:
    """Prepare a kernel call that is made many times, so that its arguments are unboxed only once.

    Args:
        call: A kernel that returns None, with its arguments.

    Returns:
        A function that makes the call. It sees later writes to the arrays and records in `call`.
    """
    if not isinstance(call.func, Kernel):  # NUMBA_DISABLE_JIT is set.
        return call
    arguments_type = numba.typeof(call.args)
    create = _create_bound_call.compile((types.FunctionType(types.void(*arguments_type)), arguments_type))
    bound_call = create(call.func.get_dispatcher(call.args), call.args)
    run = partial(_run_bound_call.compile((numba.typeof(bound_call),)), bound_call)
    run.__dict__["call"] = call  # A record argument is a raw pointer, so its owner must stay alive.
    return run
