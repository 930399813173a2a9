"""Records that Python and compiled code share, passed as one pointer.

Python owns all memory: compiled code allocates nothing. A field is an int, a float, a bool, an array (one of
the aliases in `views`) or another struct, and starts as zero or empty.
"""

import ctypes
import inspect
import zlib
from functools import cache
from struct import Struct as Packer
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing import templates
from numba.extending import lower_getattr_generic, lower_setattr_generic, models, register_model

from .views import INDEX, LANE, View

SCALARS: dict[Any, tuple[Any, Any]] = {
    int: (ctypes.c_int64, types.int64),
    float: (ctypes.c_double, types.float64),
    bool: (ctypes.c_bool, types.boolean),
}


def data_address(array: np.ndarray) -> int:
    """`array.ctypes.data`, read from NumPy's C struct, which is five times quicker."""
    return ctypes.c_ssize_t.from_address(id(array) + object.__basicsize__).value


class _Reference:
    """A field that keeps a Python object alive, and shows compiled code where it is."""

    def __init__(self, name: str, offset: int, annotation: Any) -> None:
        self.name, self.offset = name, offset
        _, dtype, ndim = get_args(annotation) or (None, None, 0)
        self.dtypes = [np.dtype(name) for name in (["float32", "float64"] if dtype == LANE else [dtype])]
        self.packer = Packer(f"{1 + ndim}q")
        self.empty = np.zeros((0,) * ndim, self.dtypes[-1])

    def __get__(self, owner: Any, kind: Any) -> Any:
        return owner.__dict__.get(self.name, self.empty) if owner is not None else self

    def __set__(self, owner: Any, value: Any) -> None:
        if isinstance(value, np.ndarray):
            if value.dtype not in self.dtypes or not value.flags.c_contiguous:
                raise TypeError(f"{self.name} takes a contiguous array of {self.dtypes[-1]}")
            self.packer.pack_into(owner, self.offset, data_address(value), *value.shape)
        else:
            self.packer.pack_into(owner, self.offset, ctypes.addressof(value))
        owner.__dict__[self.name] = value


if TYPE_CHECKING:
    from _ctypes import _PyCStructType as _StructureType
else:
    _StructureType = type(ctypes.Structure)


class _Declared(_StructureType):
    """Lays out a class's annotated fields."""

    def __init__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> None:
        super().__init__(name, bases, members)
        annotations = inspect.get_annotations(cls)
        cls._fields_ = [
            (
                field,
                SCALARS[kind][0] if kind in SCALARS else ctypes.c_int64 * (1 + (get_args(kind) or [0])[-1]),
            )
            for field, kind in annotations.items()
        ]
        cls.layout = {field: (getattr(cls, field).offset, kind) for field, kind in annotations.items()}
        for field, (offset, kind) in cls.layout.items():
            if kind not in SCALARS:
                setattr(cls, field, _Reference(field, offset, kind))


class Struct(ctypes.Structure, metaclass=_Declared):
    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            if name not in self.layout:
                raise TypeError(f"{type(self).__name__} has no field {name}")
            setattr(self, name, value)

    def replaced(self, **fields: Any) -> Self:
        return type(self)(**{name: getattr(self, name) for name in self.layout} | fields)


class Record(types.Type):
    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields
        single = any(getattr(field, "lane", None) == types.float32 for _, field in fields.values())
        self.lane = types.float32 if single else types.float64
        # The layout is part of the name, so that cached code for another layout is never loaded.
        super().__init__(f"{name}_{zlib.crc32(repr(fields).encode()):x}")


@cache
def numba_type(annotation: Any, lane: str) -> Any:
    if annotation is None:
        return types.none
    if annotation in SCALARS:
        return SCALARS[annotation][1]
    if get_args(annotation):
        _, dtype, ndim = get_args(annotation)
        return View(getattr(types, lane if dtype == LANE else dtype), ndim)
    fields = {name: (offset, numba_type(field, lane)) for name, (offset, field) in annotation.layout.items()}
    return Record(annotation.__name__, fields)


register_model(Record)(models.OpaqueModel)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:
        return record.fields[name][1] if name in record.fields else None


def _field(context: Any, builder: Any, record: Record, pointer: Any, name: str) -> tuple[Any, Any]:
    offset, field = record.fields[name]
    start = builder.gep(builder.bitcast(pointer, ir.IntType(8).as_pointer()), [INDEX(offset)])
    return field, builder.bitcast(start, context.get_data_type(field).as_pointer())


@lower_getattr_generic(Record)
def _get(context: Any, builder: Any, record: Record, pointer: Any, name: str) -> Any:
    return context.unpack_value(builder, *_field(context, builder, record, pointer, name))


@lower_setattr_generic(Record)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field, pointer = _field(context, builder, signature.args[0], args[0], name)
    context.pack_value(builder, field, context.cast(builder, args[1], signature.args[1], field), pointer)
