"""Dask collections give what the same rows give in memory, with and without a cluster."""

import os
import pickle
import socket
import sys
from itertools import pairwise

import dask
import dask.array as da
import dask.bag
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from dask.callbacks import Callback
from distributed import LocalCluster
from large_cases import assert_same_fit, gappy, known_labels, sorted_rows

import gaussmix as gm
from gaussmix.sources import cluster
from gaussmix.sources.partitions import DaskSource
from gaussmix.tables import binary, text

ROWS = sorted_rows()
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"])
WEIGHTS = np.random.default_rng(1).integers(0, 4, len(ROWS)) / 2
LABELS = known_labels(len(ROWS))
EDGES = [0, 0, 1, 700, 700, *range(9000, 30_000, 3000), len(ROWS), len(ROWS)]


def uneven(rows, edges=EDGES):
    if isinstance(rows, np.ndarray):
        return da.from_array(rows, (tuple(np.diff(edges).tolist()), *rows.shape[1:]))
    return dd.from_map(lambda ends: rows.iloc[slice(*ends)], list(pairwise(edges)), meta=rows.iloc[:0])


@pytest.fixture(scope="module")
def workers():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "silence_logs": 50}
    with LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as running:
        yield running


@pytest.fixture
def client(workers):
    with cluster.connect(workers.scheduler_address) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(params=["local", "cluster"])
def anywhere(request):
    if request.param == "cluster":
        request.getfixturevalue("client")


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize(
    "rows",
    [ROWS, gappy(ROWS), ROWS[:, 0], ROWS.astype(np.float32), FRAME, FRAME["b"]],
    ids=["array", "gaps", "flat", "float32", "frame", "series"],
)
def test_empty_and_uneven_partitions(rows):
    fit, expected = gm.fit(uneven(rows), 2), gm.fit(rows, 2)
    assert_same_fit(fit, expected)
    assert fit.mixture.columns == expected.mixture.columns


def test_unknown_sizes_and_chunked_columns():
    rows, weights = da.from_array(ROWS, (5000, 2)), da.from_array(WEIGHTS, 5000)
    kept, chosen = rows[:, 0] > 1, ROWS[:, 0] > 1
    fit = gm.fit(rows[kept], 2, sample_weight=weights[kept])
    assert_same_fit(fit, gm.fit(ROWS[chosen], 2, sample_weight=WEIGHTS[chosen]))


def test_whole_numbers_and_nulls():
    frame = pd.DataFrame(gappy(ROWS * 1000).round()).astype("Int64")
    assert_same_fit(gm.fit(uneven(frame), 3), gm.fit(frame, 3))


@pytest.mark.parametrize(
    "weights",
    [WEIGHTS, WEIGHTS.tolist(), da.from_array(WEIGHTS, 4321), uneven(pd.Series(WEIGHTS))],
    ids=["array", "list", "dask array", "dask series"],
)
@pytest.mark.parametrize("rows", [ROWS, FRAME], ids=["array", "frame"])
def test_weights_need_not_be_cut_like_the_data(rows, weights):
    options = {"start": [[0, 0, 0], [3, 3, 3]], "steps": 2}
    fit = gm.fit(uneven(rows), sample_weight=weights, **options)
    assert_same_fit(fit, gm.fit(rows, sample_weight=WEIGHTS, **options))


@pytest.mark.usefixtures("anywhere")
def test_weights_and_labels():
    expected = gm.fit(ROWS, sample_weight=WEIGHTS, labels=LABELS)
    frame = uneven(FRAME.assign(w=WEIGHTS, known=LABELS))
    assert_same_fit(gm.fit(frame, sample_weight="w", labels="known"), expected)
    assert_same_fit(gm.fit(uneven(ROWS), sample_weight=frame["w"], labels=LABELS), expected)


@pytest.mark.usefixtures("anywhere")
def test_select_with_noise_and_a_dependent_column():
    frame = FRAME.assign(total=FRAME["a"] + FRAME["b"])
    spread, held = (gm.select(data, [2, 3], "tied", noise=True) for data in (uneven(frame), frame))
    assert list(spread.fits) == list(held.fits)
    assert_same_fit(spread.best, held.best)


def test_a_start_picks_its_columns_by_name():
    start = gm.fit(FRAME[["c", "a"]], 3, steps=1)
    fit = gm.fit(uneven(FRAME.assign(name="x")), start=start, steps=2)
    assert_same_fit(fit, gm.fit(FRAME, start=start, steps=2))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (uneven(FRAME.assign(name="x")), {}, "'name' is not numeric"),
        (uneven(np.where(np.arange(len(ROWS)) == 30_000, np.inf, ROWS[:, 0])), {}, "Row 30000"),
        (uneven(ROWS), {"sample_weight": WEIGHTS[1:]}, "each of the 36000 rows"),
        (uneven(ROWS), {"sample_weight": "w"}, "no named columns"),
        (uneven(FRAME), {"sample_weight": "w"}, "no column named 'w'"),
        (uneven(FRAME), {"sample_weight": "a"}, "In partition .*not negative"),
        (da.zeros((0, 2)), {}, "nothing to fit"),
        (da.zeros((4, 2, 2)), {}, "rows × columns"),
        (dask.bag.from_sequence([1, 2]), {}, "array or a frame"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(gm.GaussmixError, match=message):
        gm.fit(data, 2, **options)


def test_only_the_sample_travels(client, monkeypatch):
    sizes, compute = [], DaskSource._compute

    def measured(self, tasks):
        results = compute(self, tasks)
        sizes.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(DaskSource, "_compute", measured)
    gm.fit(da.random.default_rng(0).normal(size=(1_000_000, 3), chunks=(100_000, 3)), 2, steps=3)
    assert sum(sizes) < 1.1 * ROWS[: 20_000 + 4000].nbytes
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_worker_is_killed_in_mid_fit(client):
    before, options = client.run(os.getpid), {"start": [[0, 0, 0], [3, 3, 3]], "steps": 6}

    def kill(update):
        if update.done == 2:
            holder = max(before, key=lambda address: len(client.has_what()[address]))
            psutil.Process(before[holder]).kill()

    assert_same_fit(gm.fit(uneven(ROWS), progress=kill, **options), gm.fit(ROWS, **options))
    assert len(set(before.values()) & set(client.run(os.getpid, on_error="ignore").values())) == 1


@pytest.mark.parametrize("kind", ["parquet", "csv", "npy"])
def test_a_file_on_the_cluster(client, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(binary, "BATCH_CELLS", 20_000)
    monkeypatch.setattr(text, "BLOCK_BYTES", 300_000)
    monkeypatch.chdir(tmp_path)
    path, roles = f"rows.{kind}", {} if kind == "npy" else {"sample_weight": "w", "labels": "known"}
    if kind == "npy":
        np.save(path, ROWS)
    else:
        getattr(FRAME.assign(w=WEIGHTS, known=LABELS, name="x"), f"to_{kind}")(path, index=False)
    data = cluster.open_file(path, keep=list(roles.values()))
    fit, expected = gm.fit(data, 3, **roles), gm.fit(path, 3, **roles)
    assert_same_fit(fit, expected)
    assert fit.notes == expected.notes
    with pytest.raises(gm.GaussmixError, match="must name columns"):
        gm.fit(data, 3, sample_weight=WEIGHTS)


def test_codes_and_summary_rows_on_the_cluster(client, tmp_path, monkeypatch):
    monkeypatch.setattr(binary, "BATCH_CELLS", 2000)
    x = np.random.default_rng(0).normal(50, 2, 9000)
    frame = pl.DataFrame({"name": ["s"] * 9001 + ["Total"], "x": [*x[:5000], -999.0, *x[5000:], x.sum()]})
    frame.write_parquet(path := tmp_path / "rows.parquet")
    fit = gm.fit(cluster.open_file(path), 1)
    assert fit.loglik == pytest.approx(gm.fit(x, 1).loglik)
    assert set(fit.notes) == set(gm.fit(path, 1).notes)


def test_a_scheduler_that_cannot_be_reached(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(gm.GaussmixError, match="Cannot reach"), cluster.connect(address):
            pass


def test_a_cluster_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(gm.GaussmixError, match="needs Dask"), cluster.connect("unused"):
        pass


@pytest.mark.parametrize("method", ["predict", "posterior", "logpdf", "pdf", "uncertainty", "outliers", "impute"])
@pytest.mark.parametrize("rows", [ROWS, FRAME[["c", "b", "a"]].assign(name="x")], ids=["array", "frame"])
def test_prediction_is_lazy(method, rows):
    apply, started = getattr(gm.fit(FRAME, 3, steps=2, noise=True).mixture, method), []
    with Callback(start=started.append):
        lazy = apply(uneven(rows))
    assert not started
    result, expected = lazy.compute(), apply(rows)
    assert (lazy.dtype, lazy.shape[1:]) == (expected.dtype, expected.shape[1:])
    np.testing.assert_allclose(result, expected, rtol=1e-12)


@pytest.mark.parametrize("method", ["cdf", "ppf", "classify"])
def test_one_dimensional_methods_are_lazy(method):
    apply, values = getattr(gm.Mixture(means=[0, 1], sds=[0.3, 0.3]), method), np.linspace(0.01, 0.99, 50)
    np.testing.assert_allclose(apply(da.from_array(values, 20)).compute(), apply(values))


def test_predictions_become_a_column(client):
    fit, frame = gm.fit(FRAME, 3), dd.from_pandas(FRAME, 4)
    np.testing.assert_array_equal(frame.assign(label=fit.predict(frame)).compute()["label"], fit.predict(FRAME))
    with pytest.raises(gm.GaussmixError, match="no column named 'c'"):
        fit.predict(frame[["a", "b"]])


@pytest.mark.parametrize("options", [{"distribution": "t", "transform": "asinh"}, {"covariance": "lowrank", "rank": 1}])
def test_tails_transforms_and_low_rank_on_workers(options, client):
    start = gm.fit(ROWS[::50], 2, **options)
    there, here = (gm.fit(rows, start=start, steps=2, **options) for rows in (uneven(ROWS), ROWS))
    assert there.loglik == pytest.approx(here.loglik, rel=1e-10)
