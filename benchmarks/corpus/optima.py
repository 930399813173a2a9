"""The best healthy optimum known for each case. `python -m benchmarks.corpus.optima FOLDER` looks for better ones."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import gaussmix as gm

from .cases import Case, cases

_FILE = Path(__file__).with_name("optima.json")
_STARTS = 40
_MOST_FOR_ALL_STARTS = 150_000  # cells times components


def known() -> dict[str, float]:
    return json.loads(_FILE.read_text())


def is_healthy(fit: gm.Fit, case: Case) -> bool:
    """An exact maximum that is not spurious, by a rule that is the same for any version of the library.

    The data have twice as many rows as the model has parameters. Each component has twice the rows that its
    covariance needs, and in every column it varies by more than rounding does. One with under ten rows for each
    column is in no direction five times narrower than the components on average.
    """
    rows = case.rows[:, varying := np.nanmax(case.rows, axis=0) > np.nanmin(case.rows, axis=0)]
    shares, observed = fit.posterior(case.rows).T, ~np.isnan(rows)
    counts, rows = shares @ observed, np.nan_to_num(rows - np.nanmedian(rows, axis=0))
    span = rows.shape[1] if case.covariance == "VVV" else 1
    exact = fit.converged and not any("floor" in note for note in fit.notes)
    if not exact or fit.n < 2 * fit.n_params or counts.min() < 2 * span + 2:
        return False
    scatters = np.array([r @ (observed * (rows - r @ rows / n) ** 2) for r, n in zip(shares, counts, strict=True)])
    variances = scatters / counts if case.covariance[0] == "V" else scatters.sum(axis=0) / counts.sum(axis=0)
    steps = np.array([_step(column[seen]) for column, seen in zip(rows.T, observed.T, strict=True)])
    covariances = fit.mixture.covariances[:, varying][:, :, varying]
    widths = np.linalg.eigvals(np.linalg.solve(np.tensordot(fit.mixture.weights, covariances, 1), covariances)).real
    spurious = (counts.min(axis=1) < 10 * (rows.shape[1] + 1)) & (widths.min(axis=1) < 1 / 25)
    return bool((variances > steps**2 / 12).all()) and not spurious.any()


def _step(column: np.ndarray) -> float:
    """The usual gap between the values that are common."""
    values, counts = np.unique(column, return_counts=True)
    common = values[counts >= max(np.median(np.repeat(counts, counts)) / 10, 1)]
    return float(np.median(np.diff(common if len(common) > 2 else values)))


def _attempts(case: Case) -> Iterator[partial[gm.Fit]]:
    """Long searches, and runs from the true classes, from random rows, and from slices of each column."""
    random, fit = np.random.default_rng(0), partial(gm.fit, case.rows, case.k, covariance=case.covariance, threads=1)
    filled = np.where(np.isnan(case.rows), np.nanmean(case.rows, axis=0), case.rows)
    small = case.rows.size * case.k < _MOST_FOR_ALL_STARTS
    yield from (partial(fit, effort=4 if small else 1.5, seed=seed) for seed in (101, 102))
    if case.classes is not None and len(set(case.classes) - {-1}) == case.k:
        yield partial(fit, start=[filled[case.classes == j].mean(axis=0) for j in range(case.k)])
    for _ in range(_STARTS if small else 4):
        yield partial(fit, start=random.choice(filled, case.k, replace=False), tol=0.01, max_iter=500)
    for column in filled.T[: 12 * small]:
        means = np.tile(filled.mean(axis=0), (case.k, 1))
        means[:, (column == filled.T).all(axis=1)] = np.linspace(*np.quantile(column, [0.02, 0.98]), case.k)[:, None]
        yield partial(fit, start=means, tol=0.01, max_iter=500)


def main(folder: Path) -> None:
    best = known()
    for case in cases(folder):
        for attempt in _attempts(case):
            with suppress(gm.GaussmixError):
                fit = attempt()
                if fit.n < 2 * fit.n_params:
                    break
                if fit.loglik > best.get(case.name, -np.inf) and is_healthy(fit, case):
                    best[case.name] = round(fit.loglik, 2)
        _FILE.write_text(json.dumps(best, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
