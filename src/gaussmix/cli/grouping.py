"""`cluster` and `train`: read, fit, write, tell."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import GaussmixError
from ..groups import Classifier, Clustering, Grouped
from ..verbs.classes import fit_classes
from ..verbs.cluster import check_groups, cluster
from ..verbs.options import Options
from . import values
from .findings import Findings, data_section, distinct, narrowed, without_notes
from .folder import LABELS, MODEL, REPORT, Folder
from .inputs import STDIN, Input, on_disk
from .terminal import show, tell
from .truth import Comparison, compare

_UNUSED = dict.fromkeys(
    ["intervals", "scheduler", "by", "each", "truth", "truncation"]
)  # flags of `fit` that `Input` looks up


def run_cluster(flags: Mapping[str, Any]) -> None:
    check_groups(flags["k"])
    _run(cluster, flags, k=flags["k"])


def run_train(flags: Mapping[str, Any]) -> None:
    priors = values.choice(flags["priors"], "--priors")
    if isinstance(priors, dict):
        priors = {name: values.entry(text) for name, text in priors.items()}
    elif isinstance(priors, list):
        priors = [values.entry(text) for text in priors]
    _run(fit_classes, {**flags, "truth": flags["labels"]}, priors=priors, labels=None)  # a streamed file has its own


def _run(verb: Callable[..., Grouped], flags: Mapping[str, Any], **own: Any) -> None:
    if flags["weight_kind"] and not flags["sample_weight"]:
        raise GaussmixError("--weight-kind describes the rows' weights. Name their column with --sample-weight.")
    shared = {name: flags[name] for name in ("weight_kind", "seed", "threads")}
    threads, transform = Options(**shared).threads, values.choice(flags["transform"], "--transform")
    folder = flags["out"] and Folder(flags["out"], [MODEL, LABELS, REPORT], [flags["file"]])
    title = "standard input" if flags["file"] == STDIN else flags["file"].absolute().name
    with on_disk(flags["file"]) as path:
        source = Input(path, _UNUSED | dict(flags))
        with source.opened(threads) as data, source.numbering_rows():
            model = verb(data.values, **{**own, **data.given}, transform=transform, progress=True, **shared)
        comparison = None if flags["truth"] is None else compare(model, source)
        found = _findings(model, source.columns, comparison, source.notes)
        if folder:
            from .outputs import write_groups

            write_groups(folder, title, found, model, source, comparison)
    show(found.as_json() if flags["json"] else found.as_text())
    tell(found.notes if flags["json"] else found.further_notes)
    if folder:
        tell([str(folder.path / REPORT)], "Report")


def _findings(model: Grouped, columns: Sequence[str], comparison: Comparison | None, read: Sequence[str]) -> Findings:
    notes, mixture = [*read, *model.notes], model.mixture
    sections = {"Data": data_section(columns, notes), "Model": [*map(narrowed, without_notes(model.summary()))]}
    document = {"n": model.n, "columns": columns, "k": model.k, "weights": model.weights, "centres": model.centres}
    document |= {"components": mixture.k, "groups": mixture.groups}
    document["transform"] = mixture.transform and mixture.transform._asdict()
    if isinstance(model, Clustering):
        document |= {"clarity": model.clarity, "levels": model.levels}
    if isinstance(model, Classifier):
        document |= {"classes": model.classes, "error": model.error}
    if comparison:
        caveat = ["On the rows that it learned from:"] * isinstance(model, Classifier)
        sections["Against the known classes"] = [*caveat, *comparison.summary()]
        document["truth"] = comparison.document()
    return Findings(sections, distinct(notes), document)
