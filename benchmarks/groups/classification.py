"""`fit_classes` beside mclust's MclustDA: the error on every third row, after training on the others."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import gaussmix as gm

from ..peers import MCLUST, installed, time_in_r
from ..report import Request, Row, beside, duration, print_table
from ..timing import best
from .clustering import REAL, real

# With its 14 families, it takes many minutes on these.
FEWER_FAMILIES = dict.fromkeys(["digits", "usps358", "wdbc"], 'c("EII", "VII", "EEI", "VVI", "EEE", "VVV")')


def rows_of(request: Request) -> Iterator[Row]:
    errors = []
    for name in [name for name in REAL if request.wants(f"classes/{name}")]:
        rows, labels = real(request.data, name)
        order = np.random.default_rng(0).permutation(len(rows))
        order = order[np.argsort(labels[order], kind="stable")]
        test, train = order[2::3], np.delete(order, np.s_[2::3])
        ours = best(partial(gm.fit_classes, rows[train], labels[train]))
        error = [np.mean(ours.result.predict(rows[test]) != labels[test])]
        row = {"data": name, "error": f"{error[0]:.1%}", "time": duration(ours.seconds)}
        if installed(MCLUST):
            call = f"try(MclustDA(x, y, modelNames = {FEWER_FAMILIES.get(name, 'NULL')}, verbose = FALSE))"
            score = "tryCatch(mean(as.character(predict(result, u)$classification) != v), error = function(e) NaN)"
            theirs = time_in_r(MCLUST, call, score, x=rows[train], y=labels[train], u=rows[test], v=labels[test])
            error.append(theirs.result[0])
            row["MclustDA's error"] = "failed" if np.isnan(error[1]) else f"{error[1]:.1%}"
            row["its time"] = beside(theirs.seconds, ours.seconds)
        errors += [error] * bool(np.isfinite(error).all())
        yield row
    if errors:
        means = zip(["error", "MclustDA's error"], np.mean(errors, axis=0), strict=False)
        yield {"data": "mean, where both fit"} | {head: f"{mean:.1%}" for head, mean in means}


def run(request: Request) -> None:
    if request.data:
        print_table(rows_of(request))
