"""Arrays as compiled code sees them: a pointer and a shape, in C order.

A view is indexed like the NumPy array behind it, with whole non-negative numbers only. The checked mode
verifies every index.
"""

import operator
from collections.abc import Container
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, lower_getattr, models, register_model
from numpy.typing import NDArray

from .calls import CHECKED, INDEX, fail_outside
from .internals import cgutils, templates

LANE = "lane"  # float64, or float32 in the single-precision variant of a routine

Vector = Annotated[NDArray[Any], "float64", 1]
Matrix = Annotated[NDArray[Any], "float64", 2]
Matrices = Annotated[NDArray[Any], "float64", 3]
Indices = Annotated[NDArray[np.int64], "int64", 1]
LaneVector = Annotated[NDArray[Any], LANE, 1]
LaneMatrix = Annotated[NDArray[Any], LANE, 2]
LaneMatrices = Annotated[NDArray[Any], LANE, 3]


class View(types.Type):
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim, self.lane = dtype, ndim, dtype
        super().__init__(f"View{ndim}_{dtype}")

    def element(self, index: Any) -> Any:
        """The type that is left after indexing."""
        rest = self.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
        return View(self.dtype, rest) if rest else self.dtype


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: View) -> None:
        pointer = manager.lookup(view.dtype).get_value_type().as_pointer()
        super().__init__(manager, view, ir.LiteralStructType([pointer] + [INDEX] * view.ndim))


def unpack(builder: Any, view: Any) -> tuple[Any, list[Any]]:
    pointer, *shape = cgutils.unpack_tuple(builder, view, len(view.type.elements))
    return pointer, shape


def split_index(builder: Any, index: Any) -> list[Any]:
    return [index] if isinstance(index.type, ir.IntType) else cgutils.unpack_tuple(builder, index)


def locate(builder: Any, view: Any, index: list[Any], rows: int = 1, columns: int = 1) -> Any:
    """The address of `view[index]`, from which so many rows and columns will be used."""
    pointer, shape = unpack(builder, view)
    if CHECKED:
        extents = [*[1] * len(shape), rows, columns][-len(shape) :]
        for first, extent, size in zip(index, extents, shape, strict=False):
            fail_outside(builder, first, size)
            if extent > 1:
                fail_outside(builder, builder.add(first, INDEX(extent - 1)), size)
    offset = index[0]
    for axis, size in enumerate(shape[1:], 1):
        offset = builder.mul(offset, size, flags=["nsw"])
        if axis < len(index):
            offset = builder.add(offset, index[axis], flags=["nsw"])
    return builder.gep(pointer, [offset], inbounds=True)


def _is_index(index: Any, lengths: Container[int]) -> bool:
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    return len(parts) in lengths and all(isinstance(part, types.Integer) for part in parts)


def _whole(index: Any) -> Any:
    return types.UniTuple(types.int64, len(index)) if isinstance(index, types.BaseTuple) else types.int64


@templates.infer_global(operator.getitem)
@templates.infer_global(operator.setitem)
@templates.infer_global(len)
class _Indexing(templates.AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        match args:
            case [View() as view]:
                return types.int64(view)
            case [View() as view, index] if _is_index(index, range(1, view.ndim + 1)):
                return view.element(index)(view, _whole(index))
            case [View() as view, index, _] if _is_index(index, [view.ndim]):
                return types.none(view, _whole(index), view.dtype)
        return None


@templates.infer_getattr
class _Shape(templates.AttributeTemplate):
    key = View

    def resolve_shape(self, view: View) -> Any:
        return types.UniTuple(types.int64, view.ndim)


@lower_builtin(operator.getitem, View, types.Any)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = split_index(builder, args[1])
    pointer = locate(builder, args[0], index)
    rest = unpack(builder, args[0])[1][len(index) :]
    return cgutils.make_anonymous_struct(builder, [pointer, *rest]) if rest else builder.load(pointer)


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> None:
    builder.store(args[2], locate(builder, args[0], split_index(builder, args[1])))


@lower_builtin(len, View)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return unpack(builder, args[0])[1][0]


@lower_getattr(View, "shape")
def _shape(context: Any, builder: Any, view: View, value: Any) -> Any:
    return cgutils.pack_array(builder, unpack(builder, value)[1])


@intrinsic
def flat(typing: Any, view: Any) -> Any:
    """The same elements as a vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, (size, *others) = unpack(builder, args[0])
        for other in others:
            size = builder.mul(size, other)
        return cgutils.make_anonymous_struct(builder, [pointer, size])

    return View(view.dtype, 1)(view), emit


def _last_or(builder: Any, view: Any, index: Any) -> Any:
    last = builder.sub(unpack(builder, view)[1][0], INDEX(1))
    return builder.select(builder.icmp_signed("<", index, last), index, last)


@intrinsic
def stored(typing: Any, view: Any, index: Any) -> Any:
    """`view[index]`, where an axis of length 1 stands for all, as in NumPy's broadcasting."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _get(context, builder, signature, (args[0], _last_or(builder, *args)))

    return view.element(index)(view, types.int64), emit


@intrinsic
def first_stored(typing: Any, matrix: Any, row: Any) -> Any:
    """The first column that counts in a row of a lower triangle: 0, or `row` if only the diagonal is stored."""
    return types.int64(matrix, types.int64), lambda _, builder, __, args: builder.sub(args[1], _last_or(builder, *args))


@intrinsic
def address_of(typing: Any, view: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(unpack(builder, args[0])[0], INDEX)

    return types.int64(view), emit


@intrinsic
def vector_at(typing: Any, like: Any, address: Any, length: Any) -> Any:
    """The numbers of the type of `like` that lie side by side at an address. The caller checks the bounds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[1], context.get_value_type(like).as_pointer())
        return cgutils.make_anonymous_struct(builder, [pointer, args[2]])

    return View(like, 1)(like, types.int64, types.int64), emit


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    spare = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, spare.data, -spare.ctypes.data % 64)
