"""A mixture's parameters as tables and sentences."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..display import Listing

if TYPE_CHECKING:
    from .mixture import Mixture

_MOST_SHOWN = 6  # columns


def parameter_table(mixture: "Mixture", kinds: tuple[str, ...], most_columns: int) -> Listing:
    table: dict[str, Any] = {"component": range(mixture.k)}
    if "weight" in kinds:
        table |= {"name": mixture.component_names} if mixture.component_names else {}
        table["weight"] = mixture.weights.tolist()
    for kind, values in [("mean", mixture.means), ("sd", mixture.sds)]:
        for c in range(min(mixture.d, most_columns) if kind in kinds else 0):
            suffix = "" if mixture.d == 1 else f" {mixture.columns[c] if mixture.columns else c}"
            table[kind + suffix] = values[:, c].tolist()
    return Listing(table)


def details(mixture: "Mixture") -> list[str | Listing]:
    tables = [("weight", "mean", "sd")] if mixture.d <= 2 else [("weight", "mean"), ("sd",)]
    parts: list[str | Listing] = [parameter_table(mixture, kinds, _MOST_SHOWN) for kinds in tables]
    if mixture.d > _MOST_SHOWN:
        parts.append(f"The tables show the first {_MOST_SHOWN} of {mixture.d} columns.")
    if mixture.noise:
        parts.append(f"Noise (label -1) has weight {mixture.noise.weight:.4g}.")
    if mixture.d == 1 and mixture.k > 1:
        cuts = ("none" if np.isnan(cut) else f"{cut:.6g}" for cut in mixture.thresholds())
        parts.append(f"Thresholds: {', '.join(cuts)}")
    return parts
