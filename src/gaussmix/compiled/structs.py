"""Records that Python and compiled code share, passed as one pointer.

Python owns all memory: compiled code allocates nothing. A field is an int, a float, a bool, an array (one of
the aliases in `views`), another struct, or a slot for a routine, such as `Callable[[Self, Vector], None]`. It starts as
zero, empty or None.
"""

import ctypes
import hashlib
import inspect
import operator
from collections.abc import Callable, Iterable
from functools import cache
from struct import Struct as Packer
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, Self, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, lower_getattr_generic, lower_setattr_generic, models, register_model

from .calls import CHECKED, INDEX, accepts, call_routine, fail_if_null
from .internals import cgutils, function_type, templates
from .views import LANE, View

SCALARS: dict[Any, tuple[Any, Any]] = {
    int: (ctypes.c_int64, types.int64),
    float: (ctypes.c_double, types.float64),
    bool: (ctypes.c_bool, types.boolean),
}


def data_address(array: np.ndarray) -> int:
    """`array.ctypes.data`, read from NumPy's C struct, which is five times quicker."""
    return ctypes.c_ssize_t.from_address(id(array) + object.__basicsize__).value


class _Field:
    """A field that keeps a Python object alive, and shows compiled code where it is."""

    empty: Any = None
    words = 1

    def __init__(self, owner: type, name: str, annotation: Any) -> None:
        self.owner, self.name, self.annotation, self.offset = owner, name, annotation, 0
        self.pack = Packer(f"{self.words}q").pack_into

    def __get__(self, struct: Any, kind: Any) -> Any:
        return struct.__dict__.get(self.name, self.empty) if struct is not None else self

    def numba_type(self, lane: str) -> Any:
        return numba_type(self.annotation, lane)

    def check_lane(self, value: Any, lane: str) -> None:
        raise NotImplementedError

    def refuse(self, wanted: str) -> NoReturn:
        raise TypeError(f"{self.owner.__name__}.{self.name} takes {wanted}")


class _ArrayField(_Field):
    def __init__(self, owner: type, name: str, annotation: Any) -> None:
        _, dtype, self.ndim = get_args(annotation)
        self.dtypes = [np.dtype(name) for name in (["float32", "float64"] if dtype == LANE else [dtype])]
        self.empty, self.words = np.zeros((0,) * self.ndim, self.dtypes[-1]), 1 + self.ndim
        super().__init__(owner, name, annotation)

    def __set__(self, struct: Any, value: Any) -> None:
        if not (
            isinstance(value, np.ndarray)
            and value.dtype in self.dtypes
            and value.ndim == self.ndim
            and value.flags.c_contiguous
        ):
            self.refuse(f"a contiguous array of {self.dtypes[-1]} with {self.ndim} axes")
        self.pack(struct, self.offset, data_address(value), *value.shape)
        struct.__dict__[self.name] = value

    def check_lane(self, value: Any, lane: str) -> None:
        if len(self.dtypes) > 1 and value.size and value.dtype != lane:
            self.refuse(f"{lane} in this call")


class _StructField(_Field):
    def __set__(self, struct: Any, value: Any) -> None:
        if value is not None and type(value) is not self.annotation:
            self.refuse(f"a {self.annotation.__name__}")
        self.pack(struct, self.offset, 0 if value is None else ctypes.addressof(value))
        struct.__dict__[self.name] = value

    def check_lane(self, value: Any, lane: str) -> None:
        value.check_lane(lane)


class _SlotField(_Field):
    """Holds a routine that is chosen at run time, and so is compiled only if it is used."""

    def __init__(self, owner: type, name: str, annotation: Any) -> None:
        super().__init__(owner, name, annotation)
        required = annotation if get_origin(annotation) is Callable else get_args(annotation)[0]
        arguments, result = get_args(required)
        self.annotations = (
            *(owner if kind is Self else kind for kind in arguments),
            None if result is NoneType else result,
        )

    def __set__(self, struct: Any, value: Any) -> None:
        if value is not None and getattr(value, "annotations", None) != self.annotations:
            self.refuse(f"a routine of the type {self.annotation}")
        variant = value and value.variant()
        self.pack(struct, self.offset, variant.address if variant else 0)
        struct.__dict__[self.name] = variant

    def numba_type(self, lane: str) -> Any:
        return Slot(self.owner, self.annotations, lane)

    def check_lane(self, value: Any, lane: str) -> None:
        if value.lane != lane_of_types(self.numba_type(lane).signature.args):
            self.refuse(f"the {lane} variant of a routine in this call")


def _field_class(annotation: Any) -> type[_Field]:
    origin = get_origin(annotation)
    return _StructField if origin is None else _ArrayField if origin is Annotated else _SlotField


if TYPE_CHECKING:
    from _ctypes import _PyCStructType as _StructureType
else:
    _StructureType = type(ctypes.Structure)


class _Declared(_StructureType):
    """Lays out a class's annotated fields, and those in its `also`, which are declared elsewhere."""

    def __init__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> None:
        super().__init__(name, bases, members)
        annotations = inspect.get_annotations(cls) | members.get("also", {})
        cls.references = references = {
            field: _field_class(kind)(cls, field, kind) for field, kind in annotations.items() if kind not in SCALARS
        }
        cls._fields_ = [
            (field, SCALARS[kind][0] if kind in SCALARS else ctypes.c_int64 * references[field].words)
            for field, kind in annotations.items()
        ]
        cls.layout = {field: (getattr(cls, field).offset, kind) for field, kind in annotations.items()}
        for field, reference in references.items():
            reference.offset = cls.layout[field][0]
            setattr(cls, field, reference)


class Struct(ctypes.Structure, metaclass=_Declared):
    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            if name not in self.layout:
                raise TypeError(f"{type(self).__name__} has no field {name}")
            setattr(self, name, value)

    def check_lane(self, lane: str) -> None:
        """Refuse arrays and routines of the other precision, which compiled code would misread."""
        for name, reference in self.references.items():
            if (value := getattr(self, name)) is not None:
                reference.check_lane(value, lane)


class Record(types.Type):
    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields, self.lane = fields, getattr(types, lane_of_types(field for _, field in fields.values()))
        # The layout is part of the name, so that cached code for another layout is never loaded.
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")


class Slot(types.Callable):
    def __init__(self, owner: type, annotations: tuple[Any, ...], lane: str) -> None:
        self._owner, self._annotations, self._lane = owner, annotations, lane
        super().__init__(f"Slot{[Self if kind is owner else numba_type(kind, lane) for kind in annotations]}")

    @property
    def key(self) -> Any:
        return self._owner, self._annotations, self._lane

    @property
    def signature(self) -> Any:
        *arguments, result = (numba_type(kind, self._lane) for kind in self._annotations)
        return result(*arguments)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return self.signature.replace(recvr=self) if accepts(self.signature, args) and not kws else None

    def get_call_signatures(self) -> Any:
        return [self.signature], False

    def get_impl_key(self, signature: Any) -> Any:
        return Slot


def lane_of_types(kinds: Iterable[Any]) -> str:
    return "float32" if any(getattr(kind, "lane", None) == types.float32 for kind in kinds) else "float64"


@cache
def numba_type(annotation: Any, lane: str) -> Any:
    if annotation is None:
        return types.none
    if annotation in SCALARS:
        return SCALARS[annotation][1]
    if get_args(annotation):
        _, dtype, ndim = get_args(annotation)
        return View(getattr(types, lane if dtype == LANE else dtype), ndim)
    fields = {
        name: (offset, numba_type(kind, lane) if kind in SCALARS else annotation.references[name].numba_type(lane))
        for name, (offset, kind) in annotation.layout.items()
    }
    return Record(annotation.__name__, fields)


register_model(Slot)(models.OpaqueModel)
register_model(Record)(models.OpaqueModel)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:
        return record.fields[name][1] if name in record.fields else None


def _field(context: Any, builder: Any, record: Record, pointer: Any, name: str) -> tuple[Any, Any]:
    if CHECKED:
        fail_if_null(builder, pointer)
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


@lower_builtin(Slot, Slot, types.VarArg(types.Any))
def _call_slot(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    fail_if_null(builder, args[0])
    declared = signature.args[0].signature
    callee = builder.bitcast(args[0], function_type(context, declared).as_pointer())
    return call_routine(context, builder, callee, declared, args[1:])


@templates.infer_global(bool)
@templates.infer_global(operator.not_)
class _Truth(templates.AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return types.boolean(*args) if len(args) == 1 and isinstance(args[0], Slot) else None


lower_builtin(bool, Slot)(lambda context, builder, signature, args: cgutils.is_not_null(builder, args[0]))
lower_builtin(operator.not_, Slot)(lambda context, builder, signature, args: cgutils.is_null(builder, args[0]))
