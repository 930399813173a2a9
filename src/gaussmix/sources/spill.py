"""A copy of a file's numbers on disk, which is many times quicker to read again than the file."""

import mmap
import shutil
import tempfile
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.batch import Batch


class Spill:
    """Batches end to end. Its files have no names, so they go with it or with the process, however that ends."""

    def __init__(self) -> None:
        self.folder = tempfile.gettempdir()
        self._room = shutil.disk_usage(self.folder).free // 2
        self._arrays: dict[str, _Array] = {}

    def append(self, batch: Batch) -> bool:
        """False if there is no room, after which the copy is of no use."""
        arrays = {name: array for name, array in batch._asdict().items() if array is not None}
        self._room -= sum(array.nbytes for array in arrays.values())
        if self._room < 0:
            return False
        try:
            self._arrays = self._arrays or {name: _Array(array) for name, array in arrays.items()}
            for name, array in arrays.items():
                self._arrays[name].append(array)
        except OSError:  # a quota, or another program took the room
            return False
        return True

    def mapped(self) -> Batch:
        """All rows, mapped afresh: only the pages that are read take memory, and only while this batch lives."""
        return Batch(**{name: array.mapped() for name, array in self._arrays.items()})


class _Array:
    def __init__(self, like: NDArray[Any]) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._dtype, self._row_shape = like.dtype, like.shape[1:]

    def append(self, rows: NDArray[Any]) -> None:
        np.ascontiguousarray(rows, self._dtype).tofile(self._file)

    def mapped(self) -> NDArray[Any]:
        pages = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(pages, self._dtype).reshape(-1, *self._row_shape)
