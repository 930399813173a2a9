"""`fit_classes`: a mixture for each known class."""

from collections.abc import Mapping
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from ..checks import Floats, Integers, finite_array, plural
from ..errors import GaussmixError
from ..groups import Classifier
from ..groups.discriminant import Trainer
from ..groups.projection import Width
from ..kernels.batch import Batch
from ..notes import LeftOut, Option, Verb
from ..search.sample import GOLDEN
from ..sources.labels import Classes
from ..sources.source import concatenate
from ..sources.weighting import WeightKind
from ..tables.partitioned import is_dask
from ..tables.table import listing
from .options import Options
from .progress import Progress, reporting
from .stage import Stage
from .straightening import AUTO, staged

_WIDTH = Width(columns=64, axes=64)
_FEW_CLASSES, _MOST_CLASSES = 20, 1000
_MOST_ROWS, _LEAST_ROWS, _CELLS = 20_000, 500, 8_000_000  # of each class, and the cells of all
_THREADED_CELLS = 10_000  # with fewer, threads would only wait for the interpreter


def fit_classes(
    data: Any,
    labels: Any,
    *,
    priors: Any = None,
    transform: Any = AUTO,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
) -> Classifier:
    """Fit a mixture to each class, with its own number of components and family, and classify by Bayes' rule.

    Args:
        labels: each row's class, or the name of a column. Rows with None or NaN are used too, as unlabelled.
        priors: the classes' probabilities in new data: "equal", a dict by class, or a list in the order of the sorted
            classes. By default, their shares of these rows.
        transform: as in `fit`, or None. By default, skewed columns take asinh if that fits better.

    The other options are `fit`'s.
    """
    labels = _by_name(data, labels)
    options = Options.of(locals(), transform=None)
    source, classes = options.open(data, Classes(values=()))
    names = classes.values or ()
    if not names:
        raise GaussmixError("No row has a label. To find groups without any, use ", Verb("cluster"), ".")
    if len(names) > _MOST_CLASSES:
        found = f"The labels name {len(names):,} classes, and the limit is {_MOST_CLASSES:,}."
        raise GaussmixError(f"{found} Check that this is the right column.")
    given = parse_priors(priors, names)
    with reporting(options.progress) as report:
        stage = staged(source, options, transform, _WIDTH)
        batch, masses = _drawn_by_class(stage, names)
        assert batch.labels is not None
        if len(names) > max(_FEW_CLASSES, (batch.labels >= 0).sum() / 1.5):
            raise GaussmixError("Most rows have a label of their own. Check that this is a column of classes.")
        fitter, done = stage.fitter(batch._replace(labels=None)), count(1)
        threads = options.threads if batch.values.size > _THREADED_CELLS else 1
        trainer = Trainer(fitter, batch.labels, masses[1:] / masses[1:].sum(), threads)
        trained = trainer.train(lambda: report(Progress("Fitting classes", next(done))))
    notes, unlabelled = stage.notes, plural(round(masses[0], 1), "row")
    if len(batch.values) < stage.survey.profile.rows:
        notes.append(f"The classes were learned from a sample of {len(batch.values):,} rows.")
    if trained.guessed.any():
        masses[1:] += trained.guessed * masses[0] / trained.guessed.sum()
        notes.append(f"Also used {unlabelled} with no label.")
    elif masses[0]:
        notes.append(LeftOut(f"Left out {unlabelled} with no label, which raised the error on the labelled rows."))
    components = trainer.components(*trained[:2], masses[1:] / masses[1:].sum() if given is None else given)
    return Classifier(stage.mixture(components), stage.survey.n, tuple(notes), names, trained.error).renamed(names)


def _by_name(data: Any, labels: Any) -> Any:
    """Labels that are a column of the frame must not be taken for a measurement too."""
    name = getattr(labels, "name", None)
    own = isinstance(name, str) and not is_dask(data) and name in getattr(data, "columns", ())
    return name if own and hasattr(labels, "equals") and labels.equals(data[name]) else labels


def parse_priors(priors: Any, names: tuple[Any, ...]) -> Floats | None:
    if priors is None:
        return None
    if isinstance(priors, str) and priors == "equal":
        return np.full(len(names), 1 / len(names))
    wanted = f" must be 'equal', or a positive number for each of the classes {listing(list(map(str, names)))}"
    if isinstance(priors, Mapping) or hasattr(priors, "items"):
        by_name = {str(name): value for name, value in priors.items()}
        values = [priors.get(name, by_name.get(str(name))) for name in names]
        if len(by_name) != len(names) or None in values:
            raise GaussmixError(Option("priors"), f"{wanted}, but it names {listing(list(by_name))}.")
        priors = values
    array = np.empty(0) if isinstance(priors, str) else finite_array(priors, "The priors")
    if array.shape != (len(names),) or array.min() <= 0:
        raise GaussmixError(Option("priors"), f"{wanted}, not {priors!r:.60}.")
    return array / array.sum()


def _drawn_by_class(stage: Stage, names: tuple[Any, ...]) -> tuple[Batch, Floats]:
    """Rows of the modelled columns, with all those of a rare class; and each class's weight, after the unlabelled."""
    source, kept = stage.survey.source, stage.survey.kept
    counts, masses = np.array(source.map(partial(_tally, len(names)))).swapaxes(0, 1)
    if empty := [str(name) for name, rows in zip(names, counts.sum(axis=0)[1:], strict=True) if not rows]:
        raise GaussmixError(f"No row of class {listing(empty)} has a value and a weight above 0. Leave those rows out.")
    most = np.clip(_CELLS // source.width // len(names), _LEAST_ROWS, _MOST_ROWS)
    rates, before = most / counts.sum(axis=0).clip(1), counts.cumsum(axis=0) - counts
    batch = concatenate(source.map(partial(_thinned, rates, before)))
    return batch._replace(values=batch.values if kept is None else batch.values[:, kept]), masses.sum(axis=0)


def _useful(batch: Batch) -> tuple[Batch, Integers]:
    """The rows that say something, and their classes from 1."""
    useful = batch.take(np.flatnonzero((batch.frequencies > 0) & ~np.isnan(batch.values).all(axis=1)))
    assert useful.labels is not None
    return useful, useful.labels + 1


def _tally(classes: int, index: int, batch: Batch) -> list[Any]:
    useful, codes = _useful(batch)
    return [np.bincount(codes, weights, classes + 1) for weights in (np.ones(len(codes)), useful.frequencies)]


def _thinned(rates: Floats, before: Floats, index: int, batch: Batch) -> Batch:
    """By each row's place in its class, so that it does not matter where batches end."""
    useful, codes = _useful(batch)
    order, places = np.argsort(codes, kind="stable"), np.empty(len(codes))
    places[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return useful.take(np.flatnonzero((places + before[index, codes]) * GOLDEN % 1 < rates[codes]))
