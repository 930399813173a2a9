"""Files that are streamed give what the same rows give in memory."""

import gc
import shutil
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from large_cases import assert_same_fit, gappy, known_labels, sorted_rows

import gaussmix as gm
from gaussmix.kernels.batch import Batch
from gaussmix.sources import files
from gaussmix.sources.files import FileSource, is_large
from gaussmix.sources.memory import MemorySource
from gaussmix.tables import binary, text
from gaussmix.tables.files import Scan, scan

ROWS = sorted_rows()
FRAME = pl.DataFrame(ROWS, schema=["a", "b", "c"])
WEIGHTS = np.random.default_rng(1).integers(0, 4, len(ROWS)) / 2


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 1000)
    monkeypatch.setattr(files, "WINDOW_CELLS", 47_000)
    monkeypatch.setattr(binary, "BATCH_CELLS", 20_000)
    monkeypatch.setattr(text, "BLOCK_BYTES", 300_000)


@pytest.fixture
def readings(monkeypatch):
    """The scans that have been gone through; reading one whole is an error."""
    seen, iterate = [], Scan.__iter__
    monkeypatch.setattr(Scan, "__iter__", lambda self: seen.append(self) or iterate(self))
    monkeypatch.delattr(Scan, "gather")
    return seen


def write(frame, folder, kind):
    path = folder / f"rows.{kind}"
    if kind == "folder":
        path.mkdir()
        for i, (start, stop) in enumerate(pairwise([0, 11, 11, 25_000, len(frame)])):
            frame[start:stop].write_parquet(path / f"part.{i}.parquet")
    elif kind == "npy":
        np.save(path, frame.to_numpy())
    else:
        getattr(frame, f"write_{kind}")(path)
    return path


@pytest.mark.parametrize("kind", ["csv", "parquet", "folder", "npy"])
@pytest.mark.parametrize("rows", [ROWS, gappy(ROWS)], ids=["complete", "gaps"])
def test_a_file_is_decoded_once_and_gives_the_fit_in_memory(tmp_path, readings, kind, rows):
    fit = gm.fit(write(pl.DataFrame(rows, schema=FRAME.columns), tmp_path, kind), 3)
    assert_same_fit(fit, gm.fit(rows, 3))
    assert fit.mixture.columns == (("column_1", "column_2", "column_3") if kind == "npy" else ("a", "b", "c"))
    assert len(readings) == 1


@pytest.mark.parametrize("dtype", ["float32", "int16", ">f8"])
def test_npy_of_other_types(tmp_path, dtype):
    rows = (ROWS * 100).astype(dtype)
    np.save(tmp_path / "rows.npy", rows)
    assert_same_fit(gm.fit(tmp_path / "rows.npy", 3), gm.fit(rows, 3))


def test_select(tmp_path, readings):
    streamed, held = (gm.select(data, [2, 3], ["full", "diag"]) for data in (write(FRAME, tmp_path, "csv"), ROWS))
    assert list(streamed.fits) == list(held.fits)
    assert_same_fit(streamed.best, held.best)
    assert len(readings) == 1


@pytest.mark.parametrize("options", [{"noise": True}, {"prior": gm.Prior()}, {"covariance": "tied"}, {"steps": 3}])
def test_options_and_a_dependent_column(tmp_path, options):
    frame = FRAME.with_columns(total=pl.col("a") + pl.col("b"))
    assert_same_fit(gm.fit(write(frame, tmp_path, "parquet"), 3, **options), gm.fit(frame, 3, **options))


def test_the_bits_do_not_depend_on_the_threads(tmp_path):
    path = write(FRAME, tmp_path, "parquet")
    assert gm.fit(path, 3, threads=1).mixture == gm.fit(path, 3, threads=3).mixture


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_weights_and_labels_in_columns(tmp_path, kind):
    labels = known_labels(len(ROWS))
    path = write(FRAME.with_columns(w=WEIGHTS, known=pl.Series(labels)), tmp_path, kind)
    fit = gm.fit(path, sample_weight="w", labels="known")
    assert_same_fit(fit, gm.fit(ROWS, sample_weight=WEIGHTS, labels=labels))
    assert fit.mixture.component_names == ("low", "middle", "high")


def test_labels_that_look_like_numbers_in_some_batches(tmp_path):
    labels = known_labels(len(ROWS), ["7", "3", "x"])
    fit = gm.fit(write(FRAME.with_columns(known=pl.Series(labels)), tmp_path, "csv"), labels="known")
    assert fit.mixture.component_names == ("7", "3", "x")


@pytest.mark.parametrize("kind", ["csv", "npy"])
def test_weights_and_labels_in_arrays(tmp_path, kind):
    options = {"sample_weight": WEIGHTS, "labels": known_labels(len(ROWS), [2, 0, 1])}
    assert_same_fit(gm.fit(write(FRAME, tmp_path, kind), 3, **options), gm.fit(ROWS, 3, **options))


def test_a_start_picks_its_columns_by_name(tmp_path):
    start = gm.fit(FRAME["c", "a"], 3, steps=1)
    path = write(FRAME.with_columns(w=WEIGHTS), tmp_path, "parquet")
    expected = gm.fit(FRAME, start=start, steps=2, sample_weight=WEIGHTS)
    assert_same_fit(gm.fit(path, start=start, steps=2, sample_weight="w"), expected)


def test_notes_from_anywhere_in_the_file(tmp_path):
    frame = FRAME.with_columns(name=pl.lit("x"))
    frame[30_000, "a"] = -999
    notes = " ".join(gm.fit(write(frame, tmp_path, "csv"), 1).notes)
    assert "Left out 'name'" in notes
    assert "-999 lies apart" in notes


def test_bad_weights_are_refused_with_their_row(tmp_path):
    frame = FRAME.with_columns(w=WEIGHTS)
    frame[30_000, "w"] = -1
    path = write(frame, tmp_path, "parquet")
    with pytest.raises(gm.GaussmixError, match="in row 30000"):
        gm.fit(path, 3, sample_weight="w")
    with pytest.raises(gm.GaussmixError, match=f"each of the {len(ROWS)} rows"):
        gm.fit(path, 3, sample_weight=WEIGHTS[1:])


def test_a_source_ignores_no_option(tmp_path):
    path = write(FRAME.with_columns(w=WEIGHTS), tmp_path, "parquet")
    weighted, expected = (
        FileSource(scan(path, keep=["w"]), 2, {"sample_weight": "w"}),
        gm.fit(ROWS, 3, sample_weight=WEIGHTS),
    )
    assert_same_fit(gm.fit(weighted, 3), expected)
    assert_same_fit(gm.fit(FileSource(scan(path, keep=["w"]), 2), 3, sample_weight="w"), expected)
    for source, options, message in [
        (weighted, {"sample_weight": WEIGHTS}, "already"),
        (weighted, {"start": gm.fit(FRAME["c", "b", "a"], 3, steps=0)}, "start's columns"),
        (FileSource(scan(path), 2), {"sample_weight": "w"}, "among the measurements"),
        (MemorySource(Batch(ROWS)), {"labels": known_labels(len(ROWS))}, "takes no sample_weight or labels"),
    ]:
        with pytest.raises(gm.GaussmixError, match=message):
            gm.fit(source, 3, **options)


def test_without_room_for_a_copy_the_file_is_read_again(tmp_path, monkeypatch, readings):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1_000_000))
    labels = known_labels(len(ROWS))
    path = write(FRAME.with_columns(known=pl.Series(labels)), tmp_path, "parquet")
    fit = gm.fit(path, labels="known", sample_weight=WEIGHTS)
    assert_same_fit(fit, gm.fit(ROWS, labels=labels, sample_weight=WEIGHTS))
    assert "TMPDIR" in fit.notes[0]
    assert len(readings) > fit.n_iter


@pytest.mark.parametrize("last_line", ["1,2,3\n", "1,2,oops\n"])
def test_the_copy_goes_with_the_fit(tmp_path, monkeypatch, last_line):
    opened, create = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: opened.append(create(**options)) or opened[-1])
    path = write(FRAME, tmp_path, "csv")
    path.write_text(path.read_text() + last_line)
    gc.disable()
    try:
        with pytest.raises(gm.GaussmixError) if "oops" in last_line else nullcontext():
            gm.fit(path, 3)
        assert [file.closed for file in opened] == [True]
    finally:
        gc.enable()


def test_size_is_judged_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 100_000)
    path = write(pl.DataFrame({"a": np.zeros(100_000)}), tmp_path, "parquet")
    assert path.stat().st_size < 100_000
    assert is_large(path)
    assert not is_large(write(FRAME[:100], tmp_path, "csv"))
    assert not is_large(tmp_path / "absent.csv")


class Cut(MemorySource):
    def __init__(self, batch, edges):
        super().__init__(batch)
        self.edges = edges

    def map(self, function):
        return [function(i, self.batch.take(slice(*ends))) for i, ends in enumerate(pairwise(self.edges))]


@pytest.mark.parametrize("weights", [None, WEIGHTS, np.tile([0.5, 1.5], len(ROWS) // 2)], ids=["none", "some", "even"])
@pytest.mark.parametrize("rows", [ROWS, gappy(ROWS.round())], ids=["complete", "gaps"])
@pytest.mark.parametrize("count", [700, len(ROWS)])
def test_the_sample_does_not_depend_on_the_batches(rows, weights, count):
    n = len(rows)
    labels = np.where(np.arange(n) % 50, -1, np.arange(n) % 3)
    results = []
    for edges in ([0, n], [0, 0, 1, 777, 777, 20_001, n - 1, n, n]):
        source = Cut(Batch(rows, weights, labels), edges)
        profile = source.profile()
        results.append((profile[:-2], source.sample(profile, count, 5), source.distinct_rows(profile, 9)))
    np.testing.assert_equal(*results)


def test_arrays_need_neither_dask_nor_polars():
    code = "import sys, gaussmix as gm; gm.fit([1, 2, 3.5], 1).predict([1]); print({'dask', 'polars'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.mark.parametrize("in_the_files", [True, False])
def test_each_batch_of_a_partitioned_folder_has_the_types_of_the_whole(tmp_path, in_the_files):
    frames = [FRAME[:12_000].with_columns(dose=1.0), FRAME[12_000:].with_columns(dose=2.5)]
    for name, frame in zip(["dose=1", "dose=2.5"], frames, strict=True):
        (frame if in_the_files else frame.drop("dose")).write_parquet(tmp_path / name / "0.parquet", mkdir=True)
    assert pl.concat(sheet.frame for sheet in scan(tmp_path)).equals(pl.concat(frames))


def test_a_folder_whose_files_differ_is_refused(tmp_path):
    FRAME[:20_000].write_parquet(tmp_path / "0.parquet")
    FRAME[20_000:].rename({"a": "z"}).write_parquet(tmp_path / "1.parquet")
    with pytest.raises(gm.GaussmixError, match="cannot be read"):
        gm.fit(tmp_path, 3)


@pytest.mark.parametrize(
    "options", [{"distribution": "t"}, {"transform": "power"}, {"covariance": "lowrank", "rank": 1}]
)
def test_tails_transforms_and_low_rank_stream(options, tmp_path, readings):
    rows = np.exp(ROWS[::3] / 10)
    path = write(pl.DataFrame(rows, schema=["a", "b", "c"]), tmp_path, "parquet")
    assert gm.fit(path, 2, **options).loglik == pytest.approx(gm.fit(rows, 2, **options).loglik, abs=1e-3)
