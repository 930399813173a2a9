"""Censored values: their cost beside exact ones, and the coverage of the cut-off's intervals."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import gaussmix as gm

from .report import Request, Row, duration, print_table
from .timing import best

TRUTH = gm.Mixture([0.4, 0.6], [1.3, 4.5], sds=[0.7, 1.0], transform="log")
ROWS, SIMULATIONS = 1_000_000, 400


def reported(n: int, seed: int, limit: float) -> pl.DataFrame:
    values, titre = pl.DataFrame({"titre": TRUTH.sample(n, seed)[0][:, 0].round(2)}), pl.col("titre")
    return values.select(titre=pl.when(titre < limit).then(pl.lit(f"<{limit}")).otherwise(titre.cast(pl.String)))


def speed(limit: float) -> Row:
    with TemporaryDirectory() as folder:
        reported(ROWS, 0, limit).write_csv(path := Path(folder, "titres.csv"))
        reading, table = best(partial(gm.read, path), least=2)
    fitting, fit = best(partial(gm.fit, table, 2, transform="log"), least=2)
    seconds = {"read": reading, "fit": fitting, "posterior": best(partial(fit.posterior, table), least=2).seconds}
    return {f"censored, of {ROWS:,}": f"{TRUTH.cdf(limit):.0%}"} | {name: duration(s) for name, s in seconds.items()}


def coverage(n: int, limit: float) -> Row:
    true, hits = np.array(gm.cutoffs(TRUTH).table["estimate"]), []
    for seed in range(SIMULATIONS):
        cells = reported(n, seed, limit)
        table = gm.cutoffs(gm.bootstrap(gm.fit(cells, 2, transform="log"), cells, 199, seed=seed)).table
        hits.append((table["lower"] <= true) & (true <= table["upper"]))
    shares = {name: f"{share:.1%}" for name, share in zip(table["measure"], np.mean(hits, axis=0), strict=True)}
    return {"95% intervals": f"n = {n}, {TRUTH.cdf(limit):.0%} censored"} | shares


def run(request: Request) -> None:
    print_table(speed(limit) for limit in (0, 3) if request.wants(f"speed with a limit of {limit}"))
    print_table(coverage(800, limit) for limit in (3, 5) if request.wants(f"coverage with a limit of {limit}"))
