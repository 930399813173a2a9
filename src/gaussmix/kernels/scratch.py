"""Scratch objects that are kept for the next job, since building them takes longer than a whole small fit."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from .records import Size

_MOST_KINDS = 200
_LARGEST_SHARED = 2000  # numbers in a mixture


class ScratchPool:
    def __init__(self) -> None:
        self._spare: dict[Hashable, list[Any]] = {}

    @contextmanager
    def lend[Scratch](self, build: Callable[..., Scratch], *arguments: Hashable) -> Iterator[Scratch]:
        """`build(*arguments)`, or an earlier result of it that no other thread is using."""
        if len(self._spare) > _MOST_KINDS:
            self._spare = {}
        spare = self._spare.setdefault((build, arguments), [])
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = build(*arguments)
        yield scratch
        spare.append(scratch)


_shared = ScratchPool()


def pool_for(size: Size) -> ScratchPool:
    """The process's pool for small mixtures; for large ones a new pool, which goes with its owner."""
    return _shared if size.numbers <= _LARGEST_SHARED else ScratchPool()
