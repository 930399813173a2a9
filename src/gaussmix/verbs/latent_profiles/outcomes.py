"""`outcome_means`: the method of Bolck, Croon and Hagenaars, as extended by Bakk and Vermunt (2016)."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ...checks import Floats, plural
from ...display import Listing, Summarised
from ...errors import GaussmixError
from ...model.mixture import Mixture
from ...notes import Note
from ...results import Fit
from ...sources.weighting import WeightKind
from .printing import P_VALUE, printed
from .three_step import Z_95, ThreeStep, prepare, wald


@dataclass(frozen=True, repr=False, eq=False)
class OutcomeMeans(Summarised):
    names: tuple[str, ...]
    means: Floats
    """(k, m)"""
    covariances: Floats
    """(m, k, k): of each outcome's means."""
    n: tuple[int, ...]
    """The rows that have each outcome."""
    notes: tuple[str, ...]

    @property
    def se(self) -> Floats:
        return np.sqrt(self.covariances.diagonal(axis1=1, axis2=2).T)

    @property
    def p_values(self) -> Floats:
        """Of the Wald test that each outcome has the same mean in all classes."""
        return np.array(self.tests["p"])

    @property
    def table(self) -> Listing:
        """Each mean, with its standard error and 95% interval."""
        return Listing.of_rows(
            [
                {
                    "outcome": name,
                    "class": j,
                    "mean": mean,
                    "se": se,
                    "lower": mean - Z_95 * se,
                    "upper": mean + Z_95 * se,
                }
                for name, means, errors in zip(self.names, self.means.T.tolist(), self.se.T.tolist(), strict=True)
                for j, (mean, se) in enumerate(zip(means, errors, strict=True))
            ]
        )

    @property
    def tests(self) -> Listing:
        rows, contrasts = [], np.diff(np.eye(len(self.means)), axis=0)
        for name, n, means, covariance in zip(self.names, self.n, self.means.T, self.covariances, strict=True):
            statistic, df, p = wald(contrasts @ means, contrasts @ covariance @ contrasts.T)
            rows.append({"outcome": name, "n": n, "wald": statistic, "df": df, "p": p})
        return Listing.of_rows(rows)

    @property
    def pairwise(self) -> Listing:
        """The tests of each pair of classes, with no adjustment for their number."""
        rows, each = [], np.eye(len(self.means))
        for name, means, covariance in zip(self.names, self.means.T, self.covariances, strict=True):
            for a, b in combinations(range(len(means)), 2):
                contrast = each[[a]] - each[[b]]
                difference, variance = contrast @ means, (contrast @ covariance @ contrast.T).clip(0)
                statistic, _, p = wald(difference, variance)
                estimate = {"difference": difference.item(), "se": variance.item() ** 0.5}
                rows.append({"outcome": name, "class": a, "versus": b, **estimate, "wald": statistic, "p": p})
        return Listing.of_rows(rows)

    def summary(self) -> list[str | Listing]:
        decimals = {"wald": 2, "p": P_VALUE}
        return [
            "Means by class, corrected for classification error (BCH), with 95% intervals:",
            self.table,
            "Wald tests of equal means:",
            printed(self.tests, decimals),
            *([printed(self.pairwise, decimals)] if len(self.means) > 2 else []),
            *(Note("Note: ", note) for note in self.notes),
        ]


def outcome_means(
    fit: Fit | Mixture,
    data: Any,
    outcomes: Any,
    *,
    categorical: str | Iterable[str] | None = None,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
) -> OutcomeMeans:
    """The mean of each outcome in each class, corrected for classification error, with Wald tests.

    Args:
        data: the rows of the fit.
        outcomes: names of columns of `data`; or an array, a frame or a dict with a row for each of its rows.
            Each outcome uses the rows that have it.
        categorical: the outcomes whose numbers are codes. Like text, they give the share of each category.
    """
    step = prepare(fit, data, outcomes, "outcome", categorical, sample_weight, weight_kind)
    columns = {name: values for outcome in step.variables for name, values in outcome.columns().items()}
    means, covariances = zip(*(_estimate(step, name, values) for name, values in columns.items()), strict=True)
    counts = tuple(int(np.count_nonzero(~np.isnan(values))) for values in columns.values())
    notes = [
        f"A corrected mean of {name!r} lies outside its observed range, so the classes are too uncertain for it."
        for (name, values), found in zip(columns.items(), means, strict=True)
        if np.abs(found - found.clip(np.nanmin(values), np.nanmax(values))).max() > 1e-9 * np.nanstd(values)
    ]
    return OutcomeMeans(tuple(columns), np.array(means).T, np.array(covariances), counts, (*step.notes, *notes))


def _estimate(step: ThreeStep, name: str, values: Floats) -> tuple[Floats, Floats]:
    """Each row counts for every class, by its assignment's row of the inverse error matrix."""
    rows, labels, seen = step.assignment.rows, step.assignment.labels, ~np.isnan(values)
    inverse = np.linalg.inv(step.errors)
    shares = inverse[labels] * seen[:, None]
    sizes, counts = (
        rows.weights @ shares,
        np.bincount(labels, seen * (1 if rows.sampled else rows.weights), len(inverse)),
    )
    if (thin := (counts < 2) | (sizes <= 0)).any():
        raise GaussmixError(
            f"{name!r} has {plural(counts[thin.argmax()], 'value')} in class {thin.argmax()}, too few for a mean and "
            "its error. Leave it out, or use fewer classes."
        )
    centre = np.nanmedian(values)
    offsets = np.where(seen, values - centre, 0)
    means = rows.weights * offsets @ shares / sizes
    residuals = offsets[:, None] - means
    moments = (shares.T * rows.weights) @ residuals  # the inverse moves by -inverse · change · inverse
    influences = shares * residuals * np.sqrt(counts / (counts - 1))
    influences -= np.einsum("cj,ica,aj->ij", moments, step.influences, inverse, optimize=True)
    return centre + means, rows.covariance(influences / sizes)
