"""Quick refusals of what cannot be fitted."""

import numpy as np

from ..checks import column_name
from ..errors import GaussmixError
from ..kernels.records import Size
from ..model.structure.table import Family
from ..notes import Note, Option
from ..resources import usable_memory
from ..sources.source import Profile, Source

LARGEST_VALUE = 1e140  # squares and their sums must stay finite
SMALLEST_RANGE = 1e-130
MOST_COMPONENTS = 10_000
_COPIES = 32  # of the parameters, in the loop, its history and the search


def check_memory(needed: float, what: str, remedy: str) -> None:
    if needed > 1e8 and needed > (memory := usable_memory()):
        raise GaussmixError(
            f"{what} need about {needed / 1e9:,.1f} GB of memory, and this process may use {memory / 1e9:,.1f} GB. ",
            remedy,
        )


def check_size(family: Family, k: int, d: int) -> None:
    if k > MOST_COMPONENTS:
        raise GaussmixError(f"k is {k:,}, and the limit is {MOST_COMPONENTS:,}. Use fewer components.")
    remedy = "fewer components" if family.diagonal else Note("a diagonal family (", Option("covariance", "diag"), ")")
    check_memory(
        8.0 * _COPIES * Size(k, d, family.form).numbers,
        f"{k:,} components in {d:,} columns",
        Note("Use ", remedy, ", or fewer columns."),
    )


def check_values(source: Source, profile: Profile) -> None:
    if profile.rows == 0:
        raise GaussmixError("No row has an observed value and a weight above 0, so there is nothing to fit.")
    for c, (low, high) in enumerate(zip(profile.lowest.tolist(), profile.highest.tolist(), strict=True)):
        if low > high:
            raise GaussmixError(f"Every value in {column_name(source.names, c)} is missing. Leave the column out.")
        if max(-low, high) > LARGEST_VALUE or 0 < high - low < SMALLEST_RANGE:
            if np.isinf([low, high]).any():
                source.refuse_infinities(profile)
            raise GaussmixError(
                f"The values in {column_name(source.names, c)} run from {low:g} to {high:g}, and their squares "
                "cannot be represented. Rescale the column, or mark codes for missing values as NaN."
            )
    if profile.rows > 1 and profile.n <= 1 + 1e-4:
        if source.sampled:
            raise GaussmixError("One row has nearly all the weight, so there is no spread to fit. Check the weights.")
        raise GaussmixError(
            f"The weights add up to {profile.n:.6g}, but they are frequencies: a weight of 3 is the row three times. "
            f"Normalised ones would switch off BIC's penalty. Multiply them by {profile.rows / profile.n:.6g}, "
            "so that they add up to the number of rows, or use ",
            Option("weight_kind", "sampling"),
            ".",
        )
