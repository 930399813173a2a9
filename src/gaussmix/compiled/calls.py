"""How routines call each other, fail, and give way to Ctrl-C.

A call from Python has one `Call` record, which every routine under it receives in the place of Numba's exception
pointer. A routine fails by returning a status above 0, and its callers pass that on.
"""

import ctypes
import os
from typing import Any, NoReturn

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .internals import cgutils, function_type, native_arguments

CHECKED = os.environ.get("GAUSSMIX_CHECKED", "0") not in ("", "0")
INDEX = ir.IntType(64)
ATTEND = "gaussmix.attend"  # the symbol of the routine that runs `attend_to_python`

_STATUS = ir.IntType(32)
_OUT_OF_BOUNDS, _NOT_SET, _PYTHON_ERROR = 2, 3, 4  # Numba's own failures are 1
_OPERATIONS_PER_LOOK = 1 << 22  # at the clock
_CALLS_PER_LOOK = 512  # with 64, small fits took 5% longer
_NANOSECONDS_PER_TURN = 100_000_000  # Python's turn may have to wait 5 ms for the interpreter lock


class Call(ctypes.Structure):
    _fields_ = (
        ("numba_exception", ctypes.c_void_p),
        ("callback", ctypes.c_void_p),  # a Python function, which may raise
        ("operations", ctypes.c_int64),  # since the last look at the clock
        ("last_turn", ctypes.c_int64),
        ("routine", ctypes.c_char_p),  # that failed
        ("index", ctypes.c_int64),
        ("size", ctypes.c_int64),
        ("error", ctypes.c_void_p * 3),  # what the callback raised: type, value and traceback
    )

    def raise_failure(self, status: int) -> NoReturn:
        if status == _PYTHON_ERROR:
            ctypes.pythonapi.PyErr_Restore(*map(ctypes.c_void_p, self.error))  # ctypes raises it
        if status == _OUT_OF_BOUNDS:
            raise IndexError(f"{self.routine.decode()}: index {self.index} is out of bounds for size {self.size}")
        if status == _NOT_SET:
            raise ValueError(f"{self.routine.decode()} used a struct or a slot that is not set")
        raise RuntimeError("A routine met an error of Numba's own, such as a range with a step of 0")


def _field(builder: Any, name: str, word: int = 0) -> Any:
    words = builder.bitcast(builder.function.args[1], INDEX.as_pointer())
    return builder.gep(words, [INDEX(getattr(Call, name).offset // 8 + word)])


def _fail_if(builder: Any, condition: Any, status: int, **details: Any) -> None:
    with builder.if_then(condition, likely=False):
        module = builder.module
        name = module.globals.get(".routine") or cgutils.global_constant(
            module, ".routine", cgutils.make_bytearray(module.name.split(".")[0].encode() + b"\0")
        )
        for field, value in {"routine": builder.ptrtoint(name, INDEX), **details}.items():
            builder.store(value, _field(builder, field))
        builder.ret(_STATUS(status))


def fail_outside(builder: Any, index: Any, size: Any) -> None:
    _fail_if(builder, builder.icmp_unsigned(">=", index, size), _OUT_OF_BOUNDS, index=index, size=size)


def fail_if_null(builder: Any, pointer: Any) -> None:
    _fail_if(builder, cgutils.is_null(builder, pointer), _NOT_SET)


@intrinsic
def check_index(typing: Any, index: Any, size: Any) -> Any:
    """Raise IndexError in Python unless 0 <= index < size, also outside the checked mode."""
    return types.none(types.int64, types.int64), lambda context, builder, signature, args: fail_outside(builder, *args)


def _call(context: Any, builder: Any, callee: Any, signature: Any, values: Any) -> Any:
    result = cgutils.alloca_once(builder, callee.function_type.args[0].pointee)
    arguments = [result, builder.function.args[1], *native_arguments(context, builder, signature, values)]
    status = builder.call(callee, arguments)
    with builder.if_then(builder.icmp_signed(">", status, _STATUS(0)), likely=False):
        builder.ret(status)
    return context.get_returned_value(builder, signature.return_type, builder.load(result))


def declare(context: Any, builder: Any, symbol: str, signature: Any) -> Any:
    return cgutils.get_or_insert_function(builder.module, function_type(context, signature), symbol)


def _interruption_point(context: Any, builder: Any, operations: Any) -> None:
    operations = builder.add(builder.load(_field(builder, "operations")), operations)
    builder.store(operations, _field(builder, "operations"))
    with builder.if_then(builder.icmp_signed(">", operations, INDEX(_OPERATIONS_PER_LOOK)), likely=False):
        _call(context, builder, declare(context, builder, ATTEND, types.none()), types.none(), ())


def call_routine(context: Any, builder: Any, callee: Any, signature: Any, values: Any) -> Any:
    """Every call is an interruption point, so a loop that calls routines needs no other."""
    result = _call(context, builder, callee, signature, values)
    _interruption_point(context, builder, INDEX(_OPERATIONS_PER_LOOK // _CALLS_PER_LOOK))
    return result


@intrinsic
def allow_interrupt(typing: Any, operations: Any) -> Any:
    """An interruption point that stands for roughly so many operations, for code that can run 1 ms without a call."""
    return types.none(types.int64), lambda context, builder, _, args: _interruption_point(context, builder, *args)


def _call_c(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _nanoseconds(builder: Any) -> Any:
    moment = cgutils.alloca_once_value(builder, ir.LiteralStructType([INDEX, INDEX])(None))
    _call_c(builder, "_timespec64_get" if os.name == "nt" else "timespec_get", _STATUS, moment, _STATUS(1))
    seconds, nanoseconds = cgutils.unpack_tuple(builder, builder.load(moment), 2)
    return builder.add(builder.mul(seconds, INDEX(10**9)), nanoseconds)


@intrinsic
def attend_to_python(typing: Any) -> Any:
    """If it is Python's turn, run the callback, and so any signal handlers. Fail with what they raise.

    A ctypes callback would not do: it prints and drops a KeyboardInterrupt that comes as it starts.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(INDEX(0), _field(builder, "operations"))
        now, last, void = _nanoseconds(builder), builder.load(_field(builder, "last_turn")), ir.VoidType()
        with builder.if_then(builder.icmp_unsigned("<", builder.sub(now, last), INDEX(_NANOSECONDS_PER_TURN))):
            builder.ret(_STATUS(0))
        builder.store(now, _field(builder, "last_turn"))
        with builder.if_then(cgutils.is_null(builder, last)):  # the first look only starts the clock
            builder.ret(_STATUS(0))
        lock = _call_c(builder, "PyGILState_Ensure", _STATUS)
        answer = _call_c(builder, "PyObject_CallNoArgs", INDEX, builder.load(_field(builder, "callback")))
        _call_c(builder, "Py_DecRef", void, answer)
        _call_c(builder, "PyErr_Fetch", void, *(_field(builder, "error", word) for word in range(3)))
        _call_c(builder, "PyGILState_Release", void, lock)
        _fail_if(builder, cgutils.is_null(builder, answer), _PYTHON_ERROR)

    return types.none(), emit


def accepts(signature: Any, arguments: Any) -> bool:
    """Numba would otherwise drop spare arguments, and round a float that is given for an int."""
    return len(arguments) == len(signature.args) and all(
        given == wanted
        or (isinstance(given, types.Integer | types.Boolean) and isinstance(wanted, types.Number))
        or (isinstance(given, types.Float) and isinstance(wanted, types.Float))
        for given, wanted in zip(map(types.unliteral, arguments), signature.args, strict=True)
    )
