"""The files of `--out`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from .. import plot
from ..display import Listing
from ..errors import GaussmixError
from ..groups import Clustering, Grouped
from ..intervals import Intervals
from ..results import Fit
from ..tables import Table
from ..verbs.many import Fits
from ..verbs.selection import Selection
from . import labelling
from .findings import Findings, turned
from .folder import FITS, LABELS, MODEL, REPORT, Folder
from .inputs import Data, Input
from .report import Picture, render
from .spreadsheet import write_csv
from .truth import Comparison

_PLOTTED_ROWS = 200_000  # of a file that is streamed
_PLOTTED_CELLS = 8 << 20
_PLOTTED_FITS = 24
_LISTED_COLUMNS = 100
_TALL_INCHES = 5.5  # a grid of panels, which needs the page's full width
Create = Callable[[str], Path]


def write_one(
    folder: Folder, title: str, found: Findings, result: Fit | Selection, source: Input, comparison: Comparison | None
) -> None:
    fit, selection = (result.best, result) if isinstance(result, Selection) else (result, None)
    appendix = {"Every parameter": turned(fit.mixture.table)} if fit.mixture.d > 1 else {}
    appendix |= {"Every candidate": selection.table} if selection else {}
    _write(folder, title, found, fit, source, comparison, appendix, selection)


def write_groups(
    folder: Folder, title: str, found: Findings, model: Grouped, source: Input, comparison: Comparison | None
) -> None:
    appendix = {}
    if model.mixture.d <= _LISTED_COLUMNS:
        appendix = {f"Every {model.noun}": model.table, "Every component": model.mixture.table}
    appendix |= {"Every level": model.levels} if isinstance(model, Clustering) else {}
    _write(folder, title, found, model, source, comparison, appendix)


def _write(
    folder: Folder,
    title: str,
    found: Findings,
    result: Fit | Grouped,
    source: Input,
    comparison: Comparison | None,
    appendix: Mapping[str, Listing],
    selection: Selection | None = None,
) -> None:
    model = result.mixture if isinstance(result, Fit) else result
    with folder.writing() as create:
        model.save(create(MODEL))
        write_table(create(LABELS), with_scores(labelling.scored_batches(model, source), found.notes))
        rows, weights, truth = _rows_to_plot(source, found.notes)
        figures = plot.overview(result, rows, sample_weight=weights, selection=selection, truth=truth)
        if comparison:  # from all rows, like the table beside it
            figures["confusion"].clear()
            plot.confusion(comparison.confusion, ax=figures["confusion"].add_subplot())
        pictures = [saved_picture(create, stem, figure, figure.get_label()) for stem, figure in figures.items()]
        create(REPORT).write_bytes(render(title, found, pictures, appendix))


def write_many(folder: Folder, title: str, found: Findings, fits: Fits, source: Input, data: Data) -> None:
    (sheet,), rows, all_weights = source.sheets, data.values, data.given.get("sample_weight")
    parts: list[tuple[slice | np.ndarray, slice]]  # each fit's rows and columns
    if data.groups is None:
        added = labelling.scores_by_column(fits, rows, source.errors(sheet))
        parts = [(slice(None), slice(c, c + 1)) for c in range(len(fits))]
    else:
        added = labelling.scores_by_group(fits, rows, data.groups, source.errors(sheet))
        parts = [(members, slice(None)) for members in labelling.group_members(data.groups)]
    with folder.writing() as create:
        write_table(create(LABELS), with_scores([(sheet.frame, added)], found.notes))
        for file, table in {FITS: fits.table, **found.tables}.items():
            write_table(create(file), [table.to_polars().fill_nan(None)])
        pictures: list[Picture] = []
        for place, (name, fit, (members, columns)) in enumerate(zip(fits.names, fits, parts, strict=True), 1):
            if isinstance(fit, GaussmixError):
                continue
            suffix = "-".join([str(place), *re.findall(r"\w+", str(name)[:40])])
            fit.mixture.save(create(f"model-{suffix}.json"))
            if len(pictures) < _PLOTTED_FITS:
                weights = None if all_weights is None else all_weights[members]
                figures = plot.overview(fit, rows.take(members, columns), sample_weight=weights)
                stem, figure = next(iter(figures.items()))
                pictures.append(saved_picture(create, f"{stem}-{suffix}", figure, f"{name}: {figure.get_label()}"))
        if sum(isinstance(fit, Fit) for fit in fits) > _PLOTTED_FITS:
            found.notes.append(f"Only the first {_PLOTTED_FITS} fits are plotted.")
        create(REPORT).write_bytes(render(title, found, pictures, {}))


def with_scores(parts: Iterable[tuple[pl.DataFrame, pl.DataFrame]], notes: list[str]) -> Iterator[pl.DataFrame]:
    for index, (frame, added) in enumerate(parts):
        if index == 0 and (renamed := labelling.renamings(frame.columns, added.columns)):
            old, new = next(iter(renamed.items()))
            likewise = f", and likewise for {len(renamed) - 1} more" * (len(renamed) > 1)
            notes.append(f"The file has its own column {old!r}, so the fitted one in {LABELS} is {new!r}{likewise}.")
        yield labelling.beside(frame, added)


def write_table(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    with path.open("wb") as stream:
        write_csv(frames, stream, for_excel=True)


def _rows_to_plot(source: Input, notes: list[str]) -> tuple[Table | Intervals, np.ndarray | None, np.ndarray | None]:
    """All rows if they are in memory; otherwise those with the smallest random keys, in one pass."""
    most, generator = min(_PLOTTED_ROWS, _PLOTTED_CELLS // source.width), np.random.default_rng(0)
    kept: list[np.ndarray] = []
    seen = 0
    for sheet in source.sheets:
        rows, weights, truth = source.measurements(sheet), source.weights(sheet), source.classes(sheet, "truth")
        if isinstance(rows, Intervals):
            return rows, weights, truth
        if source.loaded:
            return rows._replace(names=source.names), weights, truth
        seen += (count := len(rows.values))
        fresh = [
            generator.random(count),
            rows.values,
            *(np.zeros(count) if c is None else c for c in (weights, truth)),
            np.zeros(rows.values.shape, np.int8) if rows.censored is None else rows.censored,
        ]
        merged = [np.concatenate(pair) for pair in zip(kept, fresh, strict=True)] if kept else fresh
        chosen = np.argpartition(merged[0], min(most, len(merged[0])) - 1)[:most]
        kept = [column[chosen] for column in merged]
    if seen > most:
        notes.append(f"The plots show a random sample of {most:,} of the {seen:,} rows.")
    rows = Table(kept[1], source.names, censored=kept[4]).take()
    return rows, None if weights is None else kept[2], None if truth is None else kept[3]


def saved_picture(create: Create, stem: str, figure: Figure, caption: object) -> Picture:
    path = create(f"{stem}.png")
    figure.savefig(path, dpi=150)
    return Picture(str(caption), path.read_bytes(), figure.get_figheight() > _TALL_INCHES)
