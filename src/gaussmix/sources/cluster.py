"""Fitting a file on a Dask cluster. Dask is imported on first use, so that its absence can be explained."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..errors import GaussmixError
from ..fields import Given
from ..kernels.batch import Batch
from ..tables.codes import suspects
from ..tables.files import Scan, scan
from ..tables.splitting import split_sheet
from .files import as_one_kind
from .labels import Classes
from .parts import Part, new_part
from .source import Openable, Reading, Source

CONNECT_SECONDS = 10
_BATCHES_IN_PARTITION = 2  # 64 MB: the scheduler's cost for a task is then small beside the sweep


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Make the scheduler at this address the current one, and give its `distributed.Client`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise GaussmixError("A cluster needs Dask. Install it with: pip install 'dask[complete]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise GaussmixError(
            f"Cannot reach a Dask scheduler at {address!r}: {str(error).rstrip('.')}. "
            "Check that it is running, and give its address as tcp://HOST:PORT."
        ) from error
    with client:
        yield client


def open_file(path: str | os.PathLike[str], **options: Any) -> ClusterFile:
    """A file as data for the current cluster. The options are those of `tables.files.scan`.

    The fit's `sample_weight` and `labels` can name columns that are among `keep`.
    """
    return ClusterFile(scan(path, **options))


@dataclass(frozen=True)
class ClusterFile(Openable):
    """Workers read their own batches of Parquet and .npy. Other formats are parsed here and sent out in turn."""

    scan: Scan

    def open(self, reading: Reading) -> tuple[Source, Classes]:
        from dask.delayed import delayed
        from distributed import get_client

        from .partitions import DaskSource

        if unnamed := reading.divided()[1]:
            raise GaussmixError(f"For a file on a cluster, {' and '.join(unnamed)} must name columns of the file.")
        reading.check_names(self.scan.names)
        if scans := self.scan.apart(_BATCHES_IN_PARTITION):
            parts = [delayed(partial(_read, stretch, reading.given))() for stretch in scans]
        else:
            parsed = (new_part(*split_sheet(sheet, reading.given)) for sheet in self.scan)
            parts = [delayed(get_client().scatter([part], hash=False)[0]) for part in parsed]
        source = DaskSource(parts, self.scan.width, self.scan.names, reading.threads)
        if scans and any(source.map(_suspects)) and self.scan.settle_codes():
            return self.open(reading)
        self.scan.check_unchanged()
        found, notes = zip(*source.summaries(), strict=True)
        source.notes = tuple(dict.fromkeys(note for some in (self.scan.notes, *notes) for note in some))
        if "labels" not in reading.given:
            return source, reading.classes
        alike = iter(as_one_kind([label for labels in found for label in labels]))
        return source, source.number_classes([[next(alike) for _ in labels] for labels in found], reading.classes)


def _suspects(index: int, batch: Batch) -> list[int]:
    return suspects(batch.values)


def _read(stretch: Scan, given: Given) -> Part:
    return new_part(*split_sheet(stretch.gather(), given))
