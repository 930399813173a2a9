"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import GaussmixError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path to write to, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise GaussmixError(
            f"Cannot write {path}: {error.strerror or error}. Choose a folder that exists and is writable."
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()
