"""Compiled functions, each built once from its annotations, cached on disk and linked by name."""

import ctypes
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numba
from llvmlite import binding
from numba import types
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, typeof_impl

from .blocks import HOST, Shape
from .structs import SCALARS, numba_type

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_OPTIONS = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
}
_DIALECT = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

# A child forked in the middle of a compilation would inherit a lock that nobody releases.
if hasattr(os, "register_at_fork"):
    _lock = global_compiler_lock._lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit)


class _Announcement(event.Listener):
    """Explains the wait, once, when a routine is not in the disk cache."""

    made = False

    def on_start(self, compilation: Any) -> None:
        if not self.made and sys.stderr:
            print("gaussmix: compiling for this processor (once for each feature)...", file=sys.stderr, flush=True)
        self.made = True

    def on_end(self, compilation: Any) -> None:
        pass


_announcement = _Announcement()


class _Cache(FunctionCache):
    """Before it loads a function, Numba readies its compiler and imports SciPy: 0.3 s that routines do not need."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class Routine(Generic[Arguments, Result]):
    """A compiled function. Other routines call it with any arguments, Python with structs and scalars."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.function: Any = function
        self.__doc__ = function.__doc__
        self._addresses: dict[str, int] = {}
        self._entries: dict[str, Any] = {}

    def signature(self, lane: str) -> Any:
        *arguments, result = (numba_type(kind, lane) for kind in self.function.__annotations__.values())
        return result(*arguments)

    def symbol(self, signature: Any) -> str:
        return f"{self.function.__module__}.{self.function.__name__}.{_lane_of(signature.args)}"

    def address(self, lane: str = "float64") -> int:
        """Compile or load this routine and all that it calls by name."""
        if lane not in self._addresses:
            with global_compiler_lock:
                if lane not in self._addresses:
                    self._addresses[lane] = self._build(lane)
        return self._addresses[lane]

    def _build(self, lane: str) -> int:
        signature = self.signature(lane)
        if _lane_of(signature.args) != lane:
            return self.address()
        used = [self.function.__globals__.get(name) for name in self.function.__code__.co_names]
        callees = [value for value in used if isinstance(value, Routine)]
        for callee in callees:
            callee.address(lane)

        # Numba's cache notices only edits to the function's own file, and two processes can mix up two
        # variants that share a cache file. A name of its own for each variant settles both.
        constants = [value for value in used if isinstance(value, int | float | Shape)]
        linked = [(callee.function.__module__, callee.signature(lane)) for callee in callees]
        key = repr((_DIALECT, HOST, signature, constants, linked))
        variant = FunctionType(self.function.__code__, self.function.__globals__)
        variant.__qualname__ += f"_{zlib.crc32(key.encode()):x}"
        dispatcher = numba.njit(**_OPTIONS)(variant)
        with suppress(RuntimeError):  # no writable folder: compile in every process
            dispatcher._cache = _Cache(variant)
        with event.install_listener("numba:compile", _announcement):
            dispatcher.compile(signature)
        compiled = dispatcher.overloads[signature.args]
        address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        binding.add_symbol(self.symbol(signature), address)
        return address

    def variant(self, lane: str) -> Callable[Arguments, Result]:
        """The routine as Python calls it, without the interpreter lock."""
        if lane not in self._entries:
            *arguments, result = self.function.__annotations__.values()
            kinds = [SCALARS[kind][0] if kind in SCALARS else ctypes.POINTER(kind) for kind in arguments]
            answer = SCALARS[result or int][0]
            # Numba's convention: the result and an exception go through the first two pointers.
            prototype = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(answer), ctypes.c_void_p, *kinds)
            native = prototype(self.address(lane))

            def enter(*values: Any) -> Any:
                slot = answer()
                native(slot, None, *values)
                return slot.value

            self._entries[lane] = enter
        return self._entries[lane]

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self.variant("float64")(*args, **kwargs)

    @cached_property
    def numba_type(self) -> Any:
        @lower_builtin(self, types.VarArg(types.Any))
        def link(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = context.call_conv.get_function_type(signature.return_type, signature.args)
            callee = cgutils.get_or_insert_function(builder.module, kind, self.symbol(signature))
            return _invoke(context, builder, callee, signature.return_type, signature.args, args)

        def generic(template: Any, args: Any, kws: Any) -> Any:
            return self.signature(_lane_of(args))

        members = {"key": self, "generic": generic}
        return types.Function(type(self.function.__name__, (templates.AbstractTemplate,), members))


def routine(function: Callable[Arguments, Result]) -> Routine[Arguments, Result]:
    return Routine(function)


typeof_impl.register(Routine)(lambda value, context: value.numba_type)


def _lane_of(arguments: Any) -> str:
    return "float32" if any(getattr(kind, "lane", None) == types.float32 for kind in arguments) else "float64"


def _invoke(context: Any, builder: Any, callee: Any, result: Any, kinds: Any, values: Any) -> Any:
    return context.call_conv.call_function(builder, callee, result, kinds, values)[1]


@intrinsic
def call(typing: Any, address: Any, *arguments: Any) -> Any:
    """Call the routine at an address. One that is only called this way is compiled only when chosen."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.call_conv.get_function_type(types.none, arguments)
        callee = builder.inttoptr(args[0], kind.as_pointer())
        _invoke(context, builder, callee, types.none, arguments, cgutils.unpack_tuple(builder, args[1]))

    return types.none(types.int64, types.StarArgTuple.from_types(arguments)), emit
