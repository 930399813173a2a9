"""`predict` and `sample`: using a saved model, a batch at a time."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..atomic import discard_unfinished, replacing
from ..checks import plural, whole_number
from ..errors import GaussmixError
from ..groups import Grouped, load
from ..model.mixture import Mixture
from ..tables.table import listing, placeholder
from .folder import refuse_to_overwrite
from .inputs import Input, on_disk
from .labelling import beside, label_columns, mixture_in, scored_batches
from .spreadsheet import write_csv
from .terminal import tell

_BATCH_CELLS = 4 << 20
_OTHER_FORMATS = (".xlsx", ".parquet", ".npy", ".gz", ".json", ".tsv")


def run_predict(model: Path, file: Path, out: Path | None, flags: Mapping[str, Any]) -> None:
    loaded = load(model)
    mixture = mixture_in(loaded)
    _check_destination(out, [model, file])
    with on_disk(file) as path:
        source = Input(path, flags, mixture.columns)
        _check_columns(mixture, source)
        _deliver(starmap(beside, scored_batches(loaded, source, density=True)), out)
        tell(source.notes)


def _check_columns(mixture: Mixture, source: Input) -> None:
    used, known = source.columns, mixture.columns or ()
    if source.width != mixture.d:
        raise GaussmixError(
            f"The model has {plural(mixture.d, 'column')}, and the file gives {source.width}: {listing(used)}. "
            "Name the right ones with --columns."
        )
    if any(name in known and known.index(name) != place for place, name in enumerate(used)):
        raise GaussmixError(f"--columns stand for the model's {listing(known)}. Give them in that order.")


def run_sample(model: Path, n: int, seed: int | None, out: Path | None) -> None:
    loaded = load(model)
    _check_destination(out, [model])
    _deliver(_samples(loaded, whole_number(n, "-n", 1), seed), out)


def _samples(model: Mixture | Grouped, n: int, seed: int | None) -> Iterator[pl.DataFrame]:
    mixture = mixture_in(model)
    names = list(mixture.columns or map(placeholder, range(mixture.d)))
    step = max(_BATCH_CELLS // mixture.d, 1)
    for start in range(0, n, step):
        rows, labels = mixture.sample(min(step, n - start), seed)
        labels = np.asarray(mixture.groups)[labels] if isinstance(model, Grouped) else labels
        yield beside(pl.DataFrame(rows, names, orient="row"), pl.DataFrame(label_columns(model, labels)))
        seed = int(np.random.default_rng(seed).integers(2**63))


def _check_destination(out: Path | None, inputs: Sequence[Path]) -> None:
    if out is None:
        return
    refuse_to_overwrite(out, inputs)
    if (out.exists() and not out.is_file()) or out.suffix.lower() in _OTHER_FORMATS:
        raise GaussmixError(f"--out is the CSV file to write, which {out} cannot be. Give a name such as rows.csv.")


def _deliver(frames: Iterable[pl.DataFrame], out: Path | None) -> None:
    if out is None:
        write_csv(frames, sys.stdout.buffer)
        return
    discard_unfinished(out)
    with replacing(out) as scratch, scratch.open("wb") as stream:
        write_csv(frames, stream, for_excel=True)
