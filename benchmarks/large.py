"""Time and peak memory on large data. Each case makes its own data, and is measured in a fresh process.

python benchmarks/large.py FOLDER file --gigabytes 2 [--format parquet|csv|npy] [--missing 0.05]
python benchmarks/large.py FOLDER predict --gigabytes 2
python benchmarks/large.py FOLDER array
python benchmarks/large.py FOLDER dask [--spread 1]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gaussmix as gm

CORES = len(os.sched_getaffinity(0))
WIDTH = 8
GROUP_ROWS = 1 << 20


def truth(k: int, spread: float = 6.0) -> gm.Mixture:
    return gm.Mixture(means=np.random.default_rng(0).normal(0, spread, (k, WIDTH)), covariances=np.eye(WIDTH))


def peak_megabytes() -> float:
    """This process's peak resident memory, mapped pages included. Linux only."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write_file(path: Path, gigabytes: float, missing: float) -> None:
    """Four clusters, sorted as files often are: each quarter of the file holds one."""
    import polars as pl
    import pyarrow.parquet as pq

    groups = max(round(gigabytes * 1e9 / (GROUP_ROWS * WIDTH * (19 if path.suffix == ".csv" else 8))), 4)
    generator = np.random.default_rng(1)
    noise = generator.standard_normal((WIDTH, 2 * GROUP_ROWS))
    noise[generator.random(noise.shape) < missing] = np.nan

    def frame(group: int) -> pl.DataFrame:
        mean, starts = truth(4).means[4 * group // groups], generator.integers(GROUP_ROWS, size=WIDTH)
        return pl.DataFrame({f"x{j}": mean[j] + noise[j, at : at + GROUP_ROWS] for j, at in enumerate(starts)})

    if path.suffix == ".parquet":
        with pq.ParquetWriter(path, frame(0).to_arrow().schema, use_dictionary=False) as writer:
            for group in range(groups):
                writer.write_table(frame(group).to_arrow())
        return
    with path.open("wb") as file:
        if path.suffix == ".npy":
            header = {"descr": "<f8", "fortran_order": False, "shape": (groups * GROUP_ROWS, WIDTH)}
            np.lib.format.write_array_header_1_0(file, header)
        for group in range(groups):
            if path.suffix == ".npy":
                frame(group).to_numpy(order="c").tofile(file)
            else:
                frame(group).write_csv(file, include_header=group == 0)


def step_seconds(data: Any, start: gm.Mixture, steps: int) -> float:
    times: list[float] = []
    gm.fit(data, start=start, steps=steps, progress=lambda _: times.append(time.perf_counter()))
    return float(np.median(np.diff(times)))


def fit_file(path: Path) -> str:
    from gaussmix.sources.files import FileSource
    from gaussmix.tables.files import scan

    gm.fit(truth(4).sample(1000, seed=0)[0], 4)  # loads the compiled code
    began = time.perf_counter()
    fit = gm.fit(source := FileSource(scan(path), CORES), 4)  # what gm.fit(path) does, but the source is kept
    seconds = time.perf_counter() - began
    return (
        f"{fit.n:,} rows: fitted in {seconds:.1f} s ({fit.n_iter} steps), "
        f"a further step {step_seconds(source, fit.mixture, 4):.2f} s, peak {peak_megabytes():.0f} MB"
    )


def predict_file(path: Path) -> str:
    model, source = path.with_name("model.json"), truth(4)
    gm.Mixture(means=source.means, sds=source.sds, columns=[f"x{j}" for j in range(WIDTH)]).save(model)
    began = time.perf_counter()
    command = subprocess.Popen([sys.executable, "-m", "gaussmix", "predict", model, path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(command.pid, 0)
    return f"exit status {status}, {time.perf_counter() - began:.1f} s, peak {usage.ru_maxrss * 1024 / 1e6:.0f} MB"


def fit_array() -> str:
    rows = np.empty((14_000_000, WIDTH))
    for seed, start in enumerate(range(0, len(rows), 10_000)):
        rows[start : start + 10_000] = truth(4).sample(10_000, seed=seed)[0]
    cold = peak_megabytes()
    gm.fit(rows[:1000], 4)
    warm, began = peak_megabytes(), time.perf_counter()
    gm.fit(rows, 4)
    added, size = peak_megabytes() - warm, rows.nbytes / 1e6
    return (
        f"{size:.0f} MB of data: {time.perf_counter() - began:.1f} s, adds {added:.0f} MB ({added / size:.1%}), "
        f"after {warm - cold:.0f} MB for loading the compiled code"
    )


def dask_steps(spread: float) -> str:
    import dask.array as da
    from distributed import Client, wait

    start = truth(16, spread)
    step = partial(step_seconds, start=start, steps=7)

    def block(block_id: tuple[int, int]) -> np.ndarray:
        return start.sample(1_000_000, seed=block_id[0])[0]

    lazy = da.map_blocks(block, chunks=((1_000_000,) * 20, (WIDTH,)), meta=np.empty((0, 0)))
    rows = lazy.compute()
    local, others = step(rows), {"local scheduler": step(lazy.persist())}
    with Client(n_workers=CORES, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        wait(kept := lazy.persist())
        others[f"{CORES} worker processes"] = step(kept)
    return f"a step in memory {local:.3f} s; " + "; ".join(
        f"{name} {seconds:.3f} s ({seconds / local - 1:+.0%})" for name, seconds in others.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", help="where to make the files, which are deleted afterwards")
    parser.add_argument("case", choices=["file", "predict", "array", "dask"])
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--format", choices=["parquet", "csv", "npy"], default="parquet")
    parser.add_argument("--missing", type=float, default=0, help="the share of cells that are missing")
    parser.add_argument("--spread", type=float, default=6, help="of the means; overlap makes a sweep slower")
    arguments = parser.parse_args()
    if arguments.case in ("array", "dask"):
        print(fit_array() if arguments.case == "array" else dask_steps(arguments.spread))
        return
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        path = Path(folder) / f"rows.{arguments.format}"
        in_fresh_process(write_file, path, arguments.gigabytes, arguments.missing)
        os.sync()  # or the measurement waits for the writing
        result = in_fresh_process(fit_file if arguments.case == "file" else predict_file, path)
        print(f"{path.stat().st_size / 1e9:.1f} GB of {arguments.format}, {result}")


if __name__ == "__main__":
    main()
