"""Measurement errors and truncation: one step beside astroML's, and whole fits beside plain ones."""

from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

import gaussmix as gm

from .problems import Shape
from .report import Request, Row, beside, duration, print_table
from .steps import step_seconds
from .timing import best, once

STEP_SHAPES = [Shape(20_000, 5, 8), Shape(100_000, 2, 4), Shape(5000, 15, 4)]
FIT_SHAPE = Shape(3000, 3, 3)
FITS = {
    "errors": (True, 0),
    "1 bounded column": (False, 1),
    "2 bounded columns": (False, 2),
    "3 bounded columns": (False, 3),
}
FITS["errors and 1 bounded column"] = True, 1


def measured(shape: Shape) -> tuple[gm.Mixture, np.ndarray, np.ndarray]:
    """A mixture, its rows as they were measured, and their errors' covariances."""
    random, (n, d, k) = np.random.default_rng(0), shape[:3]
    truth = gm.Mixture(None, random.normal(0, 2, (k, d)), 0.3 + 0.7 * np.eye(d))
    roots = random.uniform(0.2, 1, (n, d, 1)) * (np.eye(d) + random.normal(0, 0.3 / d**0.5, (n, d, d)))
    return truth, truth.sample(n, 0)[0] + (roots @ random.normal(size=(n, d, 1)))[..., 0], roots @ roots.mT


def step_row(shape: Shape) -> Row:
    truth, rows, errors = measured(shape)

    def fit(steps: int) -> gm.Fit:
        return gm.fit(rows, start=truth, steps=steps, errors=errors, threads=1)

    ours, (call, stepped) = step_seconds(fit, 20, 2), best(partial(fit, 1), 2)
    row = {"one step on one thread": str(shape), "gaussmix": duration(ours), "a call with steps=1": duration(call)}
    if find_spec("astroML"):
        from astroML.density_estimation import XDGMM

        peer = XDGMM(shape.k)
        peer.alpha, peer.mu, peer.V = truth.weights, truth.means, truth.covariances
        row["astroML"] = beside(once(partial(peer._EMstep, rows, errors)).seconds, ours)
        row["largest difference in a covariance"] = f"{np.abs(peer.V - stepped.mixture.covariances).max():.0e}"
    return row


def fit_row(name: str) -> Row:
    (noisy, bounded), (truth, rows, errors) = FITS[name], measured(FIT_SHAPE)
    rows = rows if noisy else truth.sample(len(rows), 0)[0]
    lower = np.quantile(rows[:, :bounded], 0.1, axis=0)
    kept = (rows[:, :bounded] > lower).all(axis=1)
    options: dict[str, Any] = {"truncation": {c: (bound, None) for c, bound in enumerate(lower)}}
    options["errors"] = errors[kept] if noisy else None
    row = {f"default fit, {FIT_SHAPE}": name}
    for head, given in [("with the options", options), ("without", {})]:
        seconds, fit = best(partial(gm.fit, rows[kept], truth.k, **given), 2)
        row[head] = f"{duration(seconds)}, {fit.n_iter} last steps"
    return row


def run(request: Request) -> None:
    print_table(step_row(shape) for shape in STEP_SHAPES if request.wants(f"one step, {shape}"))
    print_table(fit_row(name) for name in FITS if request.wants(f"default fit, {name}"))
