"""Two optimisations for compiled code, written with numba's extension API. Neither changes a result."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

T = TypeVar("T")
_CACHE_LINE_BYTES = 64


def borrow(value: T) -> T:
    """Return `value` with reference counting turned off for its arrays.

    numba updates an atomic counter for every array that a function receives or a tuple holds. That can
    double a kernel's run time, and it lengthens compilation. A kernel therefore starts by borrowing its
    arguments, which its caller keeps alive.

    Args:
        value: A kernel's argument, or a tuple of them. Never an array that compiled code allocated.

    Returns:
        The same data. It must not be returned to Python.
    """
    return value


def prefetch(record: object) -> None:
    """Ask the processor to load `record` into its cache, ahead of a write."""


class BorrowedArray(types.Array):
    """The numba type of an array that does not own a reference to its memory."""

    def __init__(self, dtype: types.Type, ndim: int, layout: Any, readonly: bool, aligned: bool) -> None:
        name = f"borrowed({types.Array(dtype, ndim, layout, readonly=readonly, aligned=aligned)})"
        super().__init__(dtype, ndim, layout, readonly=readonly, name=name, aligned=aligned)

    def copy(self, *args: Any, **changes: Any) -> Any:
        """Return the type of a view, such as a slice, which is borrowed too."""
        array = types.Array(self.dtype, self.ndim, self.layout, not self.mutable, aligned=self.aligned)
        return _to_borrowed_type(array.copy(*args, **changes))


@register_model(BorrowedArray)
class _BorrowedArrayModel(models.ArrayModel):
    def traverse(self, builder: ir.IRBuilder) -> list[object]:
        """Return the members whose references numba counts."""
        return []


def _to_borrowed_type(value_type: Any) -> Any:
    if isinstance(value_type, types.Array):
        is_readonly = not value_type.mutable
        return BorrowedArray(
            value_type.dtype, value_type.ndim, value_type.layout, is_readonly, value_type.aligned
        )
    if isinstance(value_type, types.BaseTuple):
        item_types = [_to_borrowed_type(item_type) for item_type in cast("Any", value_type)]
        return types.BaseTuple.from_types(item_types, getattr(value_type, "instance_class", None))
    return value_type


def _define_borrow(_: object, value: types.Type) -> tuple[object, Callable[..., ir.Value]]:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        # Both types have one representation. The increment is for any member that stays counted.
        context.nrt.incref(builder, signature.return_type, arguments[0])
        return arguments[0]

    return _to_borrowed_type(value)(value), generate


def _define_prefetch(_: object, record: types.Record) -> tuple[object, Callable[..., None]]:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        int32 = ir.IntType(32)
        byte_pointer = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        address = builder.bitcast(arguments[0], byte_pointer)
        for offset in (*range(0, record.size - 1, _CACHE_LINE_BYTES), record.size - 1):
            # The flags are: for a write, highest temporal locality, data cache.
            builder.call(function, [builder.gep(address, [int32(offset)]), int32(1), int32(3), int32(1)])

    return types.void(record), generate


if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    borrow = cast("Any", intrinsic(_define_borrow))
    prefetch = cast("Any", intrinsic(_define_prefetch))
