"""Compiled functions, each built once from its annotations, cached on disk and linked by name."""

import ctypes
import dis
import sys
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

from llvmlite import binding
from numba import types
from numba.extending import lower_builtin, typeof_impl

from ..threads import shielded, stop_if_cancelled
from .cache import fingerprint, read_entry, write_entry
from .calls import ATTEND, CHECKED, Call, accepts, attend_to_python, call_routine, declare
from .internals import cache_folder, compile_function, compiler_lock, load_function, templates
from .structs import SCALARS, Struct, lane_of_types, numba_type

_EXCEPTION_OPCODES = {dis.opmap["RAISE_VARARGS"], dis.opmap["PUSH_EXC_INFO"]}


class Variant[**Arguments, Result]:
    """A routine's machine code for one lane. Python calls it, without the interpreter lock, or puts it in a slot."""

    def __init__(self, routine: Routine[Arguments, Result], lane: str, address: int) -> None:
        self.name, self.annotations, self.lane, self.address = routine.name, routine.annotations, lane, address
        *arguments, result = self.annotations
        self._answer = SCALARS[result or int][0]
        self._kinds = [SCALARS[kind][0] if kind in SCALARS else kind for kind in arguments]
        self._native: Any = None

    def variant(self) -> Variant[Arguments, Result]:
        return self

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if self._native is None:
            kinds = [ctypes.POINTER(kind) if issubclass(kind, Struct) else kind for kind in self._kinds]
            head = ctypes.POINTER(self._answer), ctypes.POINTER(Call)
            self._native = ctypes.CFUNCTYPE(ctypes.c_int, *head, *kinds)(self.address)
        if CHECKED:
            for value in args:
                if isinstance(value, Struct):
                    value.check_lane(self.lane)
        stop_if_cancelled()
        answer, call = self._answer(), Call(None, id(stop_if_cancelled))
        if (status := self._native(answer, call, *args, **kwargs)) > 0:
            call.raise_failure(status)
        return answer.value


class Routine[**Arguments, Result]:
    """A compiled function. Other routines call it with any arguments, Python with structs and scalars."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.function: Any = function
        self.name, self.__doc__ = f"{function.__module__}.{function.__qualname__}", function.__doc__
        self.annotations = tuple(function.__annotations__.values())
        self._variants: dict[str, Variant[Arguments, Result]] = {}
        code = function.__code__
        if not _EXCEPTION_OPCODES.isdisjoint(code.co_code[::2]):
            raise TypeError(f"{self.name} cannot raise, assert or catch. Return a value that says what went wrong.")
        if len(self.annotations) != code.co_argcount + 1 or code.co_freevars:
            raise TypeError(f"{self.name} must annotate its arguments and its result, and cannot be a closure.")

    def signature(self, lane: str) -> Any:
        *arguments, result = (numba_type(kind, lane) for kind in self.annotations)
        return result(*arguments)

    def symbol(self, signature: Any) -> str:
        return ATTEND if self is _attend else f"{self.name}.{lane_of_types(signature.args)}"

    def variant(self, lane: str = "float64") -> Variant[Arguments, Result]:
        """Compile or load this routine and all that it calls by name."""
        if lane not in self._variants:
            shielded(partial(self._link, lane))  # Numba and llvmlite lose a KeyboardInterrupt, or are left broken by it
        return self._variants[lane]

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self.variant()(*args, **kwargs)

    def _link(self, lane: str) -> Variant[Arguments, Result]:
        if lane in self._variants:
            return self._variants[lane]
        signature = self.signature(lane)
        if lane_of_types(signature.args) != lane:
            return self._variants.setdefault(lane, self._link("float64"))
        namespace = self.function.__globals__
        used = [namespace[name] for name in self.function.__code__.co_names if name in namespace]
        callees = [value for value in used if isinstance(value, Routine)]
        for callee in callees if self is _attend else [_attend, *callees]:
            callee._link(lane)  # noqa: SLF001 (a routine too)
        inputs = [(value.name, value.signature(lane)) if isinstance(value, Routine) else value for value in used]
        with compiler_lock:
            stop_if_cancelled()
            if lane not in self._variants:
                address = _build(self.function, signature, inputs)
                binding.add_symbol(self.symbol(signature), address)
                self._variants[lane] = Variant(self, lane, address)
        return self._variants[lane]


def routine[**Arguments, Result](function: Callable[Arguments, Result]) -> Routine[Arguments, Result]:
    return Routine(function)


@routine
def _attend() -> None:
    attend_to_python()


def _build(function: FunctionType, signature: Any, inputs: list[Any]) -> int:
    """The address of a function's code, from the cache if it is there."""
    name, folder = f"{function.__name__}.{fingerprint(function, signature, *inputs)}", cache_folder(function)
    entry = folder and folder / f"{name}.code"
    if entry and (code := read_entry(entry)):
        return load_function(code)
    _announce()
    # The linker knows a function by its qualified name, so different code must differ in that.
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = name
    address, code = compile_function(renamed, signature)
    if entry:
        write_entry(entry, code)
    return address


@cache
def _announce() -> None:
    if sys.stderr:
        print("gaussmix: compiling for this processor (once for each feature)...", file=sys.stderr, flush=True)


@cache
def _function_type(callee: Routine[..., Any]) -> Any:
    @lower_builtin(callee, types.VarArg(types.Any))
    def link(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = declare(context, builder, callee.symbol(signature), signature)
        return call_routine(context, builder, function, signature, args)

    def generic(template: Any, args: Any, kws: Any) -> Any:
        signature = callee.signature(lane_of_types(args))
        return signature if accepts(signature, args) and not kws else None

    members = {"key": callee, "generic": generic}
    return types.Function(type(callee.function.__name__, (templates.AbstractTemplate,), members))


typeof_impl.register(Routine)(lambda value, context: _function_type(value))
