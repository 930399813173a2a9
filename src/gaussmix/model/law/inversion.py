"""Quantiles from a distribution function."""

from collections.abc import Callable

import numpy as np

from ...checks import Floats

Curve = Callable[[Floats], Floats]


def inverse(cdf: Curve, pdf: Curve, knots: Floats, scale: float) -> Curve:
    """Newton's method on log cdf, kept inside a bracket that starts from two knots. `scale` is the narrowest peak's."""
    table = np.maximum.accumulate(cdf(knots))

    def solve(targets: Floats) -> Floats:
        above = np.searchsorted(table, targets).clip(1, len(knots) - 1)
        low, high = knots[above - 1], knots[above]
        result = np.where(targets == 0, -np.inf, np.nan)
        open_ = np.flatnonzero(targets > 0)
        with np.errstate(all="ignore"):
            x = low + (high - low) * (targets - table[above - 1]) / (table[above] - table[above - 1])
            x, low, high, targets = x[open_], low[open_], high[open_], targets[open_]
            for _ in range(200):
                x = np.where((low <= x) & (x <= high), x, (low + high) / 2)
                mass = cdf(x)
                error = np.log(mass / targets)
                low, high = np.where(error < 0, x, low), np.where(error > 0, x, high)
                moved = x - error * mass / pdf(x)
                inside = (low <= moved) & (moved <= high)
                result[open_] = np.where(inside, moved, x)
                # One more Newton step squares an error this small.
                going = np.abs(error) > np.where(inside & (np.abs(moved - x) < 1e-7 * scale), 1e-7, 1e-15)
                going &= high - low > 2 * np.spacing(np.abs(x))
                going &= moved != x
                if not going.any():
                    break
                open_, x, low, high, targets = open_[going], moved[going], low[going], high[going], targets[going]
        return result

    return solve
