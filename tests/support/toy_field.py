"""Runs beside a copy of the package whose rows have the field `twice`. A probe takes the place of the fitting."""

from contextlib import suppress

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

import gaussmix as gm
from gaussmix.cli.app import app
from gaussmix.compiled.routines import routine
from gaussmix.compiled.views import vector_at
from gaussmix.kernels.records import Rows
from gaussmix.search.stack import _end_to_end
from gaussmix.sources import files
from gaussmix.verbs import fit, replicates
from gaussmix.verbs.survey import Survey

N = 3000
generator = np.random.default_rng(0)
VALUES, GROUPS = generator.normal(size=(N, 2)).round(6), generator.integers(3, size=N)
FRAME = pd.DataFrame(np.hstack([VALUES, 2 * VALUES]), columns=["x", "y", "x2", "y2"])
surveys = []


@routine
def count_aligned(rows: Rows) -> int:
    count = 0
    for t in range(rows.length):
        values = vector_at(0.0, rows.address + t * rows.stride, 2)
        count += rows.twice[t, 0, 0] == 2 * values[0] and rows.twice[t, 0, 1] == 2 * values[1]
    return count


def aligned(index, batch):
    return count_aligned(batch._replace(values=np.ascontiguousarray(batch.values)).rows())


def probe(source, k, covariance, options, *others):
    surveys.append(Survey(source, options, k))
    raise gm.GaussmixError("Seen.")


def check(verb, *arguments, rows=(N,), **options):
    surveys.clear()
    with suppress(gm.GaussmixError, SystemExit):
        verb(*arguments, **options)
    assert [sum(survey.source.map(aligned)) for survey in surveys] == list(rows)
    assert [aligned(0, survey.sample.arranged) for survey in surveys] == list(rows)


fit.fit_source = probe
NAMES, SIZES = ["x2", "y2"], [(group == GROUPS).sum() for group in pd.unique(GROUPS)]
FRAME.to_parquet("rows.parquet", row_group_size=700)
FRAME[["x", "y"]].to_parquet("values.parquet", row_group_size=700)
FRAME.assign(group=GROUPS).to_parquet("groups.parquet")
COMMAND = ["-k", "2", "--doubled", "x2,y2", "--threads", "1"]

check(gm.fit, VALUES, 2, doubled=2 * VALUES)
standard = gm.Mixture([1], [[0, 0]], [np.eye(2)])
for make in (replicates.resampler(surveys[0]), replicates.simulator(surveys[0], standard)):
    joined = _end_to_end(make(generator, 3).batch)
    assert (joined.rows().twice[:, 0] == np.tile(2 * VALUES, (len(joined.values) // N, 1))).all()
check(gm.fit, FRAME, 2, doubled=NAMES)
check(gm.fit, dd.from_pandas(FRAME, npartitions=4), 2, doubled=NAMES)
check(gm.fit, da.from_array(VALUES, chunks=700), 2, doubled=da.from_array(2 * VALUES, chunks=450))
check(gm.fit, dd.from_pandas(FRAME[["x", "y"]], npartitions=4), 2, doubled=2 * VALUES[:, None])
check(gm.fit_each, VALUES, 2, by=GROUPS, doubled=2 * VALUES, threads=1, rows=SIZES)
check(gm.fit_each, "groups.parquet", 2, by="group", doubled=NAMES, threads=1, rows=SIZES)
check(gm.fit_each, [FRAME[:90], FRAME[90:]], 2, doubled=NAMES, threads=1, rows=[90, N - 90])
check(app, ["fit", "groups.parquet", "--by", "group", *COMMAND], rows=SIZES)
for streamed in (False, True):
    files.LARGE_BYTES, files.WINDOW_CELLS = 0 if streamed else 1 << 30, 1000
    check(gm.fit, "rows.parquet", 2, doubled=NAMES)
    check(gm.fit, "values.parquet", 2, doubled=2 * VALUES)
    check(app, ["fit", "rows.parquet", *COMMAND])
    assert isinstance(surveys[0].source, files.FileSource) == streamed
print("arrived")
