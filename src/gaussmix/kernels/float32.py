"""Single-precision arithmetic for wide float32 rows, where it doubles the speed. Sums stay in float64."""

import numpy as np

from ..checks import Floats
from .records import Densities, Size, new_densities

_LEAST_COLUMNS = 16  # with fewer, the gain is not worth any digits


def suits_float32(weight: float, lowest: Floats, highest: Floats, d: int) -> bool:
    """Whether the rows are wide, and their weighted squares far from overflow."""
    return bool(d >= _LEAST_COLUMNS and weight < 1e15 and max(-lowest.min(), highest.max()) < 1e9)


def in_float32(densities: Densities, variances: Floats, size: Size) -> Densities | None:
    """The densities in float32, or None if they are too far out, too thin or too extreme in scale for it."""
    precision_diagonals = densities.precision_diagonals
    offsets = densities.means[:, : size.d] ** 2 * precision_diagonals
    spread = np.abs(densities.centres * densities.scales).max() if densities.shared else 0
    if (
        max(offsets.max() / 100, (variances * precision_diagonals).max(), 10 * spread**2) > 1e3
        or np.abs(np.log10(precision_diagonals)).max() > 16
    ):
        return None
    result = new_densities(size, np.float32)
    for name in ("constants", "means", "factors", "origin", "basis", "centres", "scales"):
        getattr(result, name)[:] = getattr(densities, name)
    result.shared = densities.shared
    return result
