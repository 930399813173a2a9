"""`fit`: read, fit, write, tell."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import GaussmixError
from ..notes import Note
from ..tables.table import listing
from ..verbs.selection import Selection
from . import findings, values
from .findings import Findings
from .folder import FITS, LABELS, MODEL, REPORT, Folder, refuse_to_overwrite
from .inputs import STDIN, Data, Input, on_disk
from .job import Job
from .terminal import show, tell
from .truth import compare


def run_fit(flags: Mapping[str, Any]) -> None:
    job = Job(flags)
    folder = _destination(flags, job)
    title = "standard input" if flags["file"] == STDIN else flags["file"].absolute().name
    with on_disk(flags["file"]) as path:
        if flags["scheduler"] is not None and path != flags["file"]:
            raise GaussmixError("The cluster's workers cannot read a pipe. Give --scheduler a file that they can open.")
        source = Input(path, flags, job.start_columns)
        if flags["certainty"] is not None and source.width > 1 and not flags["each"]:
            raise GaussmixError("--certainty sets the grey zone of one column. Choose it with --columns.")
        if flags["columns"] and job.start_columns and set(job.start_columns) != set(source.columns):
            raise GaussmixError(f"The start is a model of {listing(job.start_columns)}. Leave out --columns.")
        with source.opened(job.threads) as data, source.numbering_rows():
            found = (_fit_many if job.many else _fit_one)(job, flags, source, data, folder, title)

    show(found.as_json() if flags["json"] else found.as_text())
    tell(found.notes if flags["json"] else found.further_notes)
    if folder:
        tell([str(folder.path / REPORT)], "Report")


def _destination(flags: Mapping[str, Any], job: Job) -> Folder | None:
    inputs = [flags["file"]]
    if flags["start"] is not None and values.is_model_path(flags["start"]):
        inputs.append(Path(flags["start"]))
    if flags["checkpoint"] is not None:
        refuse_to_overwrite(flags["checkpoint"], inputs)
        inputs.append(flags["checkpoint"])
    return flags["out"] and Folder(flags["out"], [FITS if job.many else MODEL, LABELS, REPORT], inputs)


def _fit_one(
    job: Job, flags: Mapping[str, Any], source: Input, data: Data, folder: Folder | None, title: str
) -> Findings:
    result = job.fit(data)
    fit = result.best if isinstance(result, Selection) else result
    comparison = None if flags["truth"] is None else compare(fit.mixture, source)
    columns = fit.mixture.columns or source.columns
    found = findings.of_one(result, columns, comparison, job.bootstrap(fit, data), source.notes, job.certainty)
    if folder:
        from .outputs import write_one

        write_one(folder, title, found, result, source, comparison)
    return found


def _fit_many(
    job: Job, flags: Mapping[str, Any], source: Input, data: Data, folder: Folder | None, title: str
) -> Findings:
    fits = job.fit_each(data)
    if all(isinstance(fit, GaussmixError) for fit in fits):
        cause = "No row has a group. Choose another column for --by."
        if fits and isinstance(first := fits[0], GaussmixError):
            cause = Note(f"{fits.names[0]!r}: ", first.note)
        raise GaussmixError("Nothing could be fitted. ", cause)
    found = findings.of_many(fits, source.columns, flags["each"], job.bootstrap_each(fits, data), job.certainty)
    if folder:
        from .outputs import write_many

        write_many(folder, title, found, fits, source, data)
    return found
