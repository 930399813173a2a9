"""Machine code on disk. An entry's name is a digest of all that went into it, so none is ever out of date."""

import hashlib
import marshal
import secrets
import sys
from contextlib import suppress
from enum import EnumType
from importlib.resources import files
from pathlib import Path
from types import FunctionType, ModuleType

import llvmlite
import numba

from . import blocks
from .calls import CHECKED
from .internals import MachineCode, target

_DIGEST_BYTES = 16


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


# Read along with the dialect's import, since an upgrade may replace the files under a live process.
_DIALECT = sorted(_digest(file.read_bytes()) for file in files(__package__).iterdir() if file.is_file())


def _describe(value: object) -> str:
    """The same in every process, so without addresses."""
    if isinstance(value, EnumType):
        return repr(list(value.__members__.items()))
    return value.__name__ if isinstance(value, ModuleType | FunctionType) else repr(value)


def fingerprint(function: FunctionType, *inputs: object) -> str:
    """A digest of the function as it was imported, of these inputs, and of the compiler and the processor."""
    code = function.__code__
    body = marshal.dumps((code.co_code, code.co_consts, code.co_names, code.co_varnames), 2)  # 2 has no shared parts
    tools = (_DIALECT, CHECKED, numba.__version__, llvmlite.__version__, sys.implementation.cache_tag)
    return _digest(body + repr((tools, target(), blocks.HOST, *map(_describe, inputs))).encode()).hex()


def read_entry(path: Path) -> MachineCode | None:
    """None if the entry is absent or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        seal, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if seal == _digest(path.name.encode() + payload):
            return MachineCode(*marshal.loads(payload))
    return None


def write_entry(path: Path, code: MachineCode) -> None:
    """A failure only means that the next process compiles again."""
    payload, scratch = marshal.dumps(tuple(code)), path.with_suffix(f".{secrets.token_hex(6)}")
    with suppress(OSError):
        try:
            scratch.write_bytes(_digest(path.name.encode() + payload) + payload)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
