"""All that the dialect takes from Numba's private modules, and so the reason for the cap on Numba's version."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from numba import config
from numba.core import cgutils
from numba.core.caching import CompileResultCacheImpl
from numba.core.compiler_lock import global_compiler_lock as compiler_lock
from numba.core.imputils import lower_constant
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing import templates

__all__ = ["cgutils", "compiler_lock", "lower_constant", "templates"]

_OPTIONS = {
    "nopython": True,
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
}

# A child forked in the middle of a compilation would inherit a lock that nobody releases.
if hasattr(os, "register_at_fork"):
    _lock = compiler_lock._lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit)


class MachineCode(NamedTuple):
    symbol: str
    library: Any  # as plain tuples of strings and bytes


def compile_function(function: Callable[..., Any], signature: Any) -> tuple[int, MachineCode]:
    """The function's address in this process, and its code for other processes."""
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0  # routines have no meaning as plain Python
    try:
        dispatcher = CPUDispatcher(function, targetoptions=dict(_OPTIONS))
        dispatcher.compile(signature)
    finally:
        config.DISABLE_JIT = disabled
    compiled = dispatcher.overloads[signature.args]
    symbol, library = compiled.fndesc.llvm_func_name, compiled.library
    return library.get_pointer_to_function(symbol), MachineCode(symbol, library.serialize_using_object_code())


def load_function(code: MachineCode) -> int:
    """Unlike Numba's own loader, this does not ready the compiler and import SciPy, which takes 0.3 s."""
    return cpu_target.target_context.codegen().unserialize_library(code.library).get_pointer_to_function(code.symbol)


def target() -> tuple[str, ...]:
    """The system, processor and features that code is generated for."""
    return cpu_target.target_context.codegen().magic_tuple()


def cache_folder(function: Callable[..., Any]) -> Path | None:
    """Where Numba would cache a function: the first writable of NUMBA_CACHE_DIR, __pycache__ and the user's cache."""
    with suppress(RuntimeError, OSError):
        return Path(CompileResultCacheImpl(function).locator.get_cache_path())
    return None


def function_type(context: Any, signature: Any) -> Any:
    """Numba's convention: `status f(result *, exception **, arguments...)`, where a status above 0 is a failure."""
    return context.call_conv.get_function_type(signature.return_type, signature.args)


def native_arguments(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return list(context.get_arg_packer(signature.args).as_arguments(builder, values))
