"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import GaussmixError

_PREFIX = ".gaussmix-unfinished-"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path to write to, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f"{_PREFIX}{_tag(target)}-{secrets.token_hex(6)}{target.suffix}")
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


def discard_unfinished(path: Path) -> None:
    """Remove what a killed process had written for this file, or for any file in this folder."""
    target = path.resolve()
    folder, tag = (target, "") if target.is_dir() else (target.parent, _tag(target))
    for scratch in folder.glob(f"{_PREFIX}{tag}*"):
        with suppress(OSError):  # it may be another user's
            scratch.unlink()


def _tag(target: Path) -> str:
    """Stands for a name, which may be too long to add to."""
    return f"{zlib.crc32(os.fsencode(target.name)):08x}"
