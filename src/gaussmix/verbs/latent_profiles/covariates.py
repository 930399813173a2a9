"""`covariate_effects`: three-step multinomial regression by maximum likelihood (Vermunt, 2010)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checks import Floats, plural, whole_number
from ...display import Listing, Summarised
from ...errors import GaussmixError
from ...model.mixture import Mixture
from ...notes import LeftOut, Note, Option
from ...results import Fit
from ...sources.weighting import WeightKind
from ...tables.table import listing
from ...tables.variables import Variable
from .printing import P_VALUE, printed
from .three_step import Z_95, ThreeStep, prepare, wald

_MAX_STEPS = 200
_FLAT = 1e-9  # a gradient, for each row
_STILL_MOVING = 1e-2  # a Newton step from there, on standardised covariates; towards infinity it stays near 1


@dataclass(frozen=True, repr=False, eq=False)
class CovariateEffects(Summarised):
    names: tuple[str, ...]
    """The intercept, then each covariate or each of its categories after the first."""
    coefficients: Floats
    """(k, 1 + m): the log odds of each class against the reference, whose row is zero."""
    se: Floats
    """NaN for a coefficient that has no finite estimate."""
    tests: Listing
    """For each covariate, the Wald test that it has no effect on any class."""
    reference: int
    n: int
    notes: tuple[str, ...]

    @property
    def odds_ratios(self) -> Floats:
        return _exp(self.coefficients)

    @property
    def p_values(self) -> Floats:
        """NaN for the reference."""
        from scipy.special import ndtr

        return 2 * ndtr(-np.abs(self.coefficients) / np.where(self.se > 0, self.se, np.nan))

    @property
    def table(self) -> Listing:
        """Each coefficient, and its odds ratio with a 95% interval."""
        estimates, margins = self.coefficients, Z_95 * self.se
        columns = {"coefficient": estimates, "se": self.se, "p": self.p_values, "odds_ratio": self.odds_ratios}
        columns |= {"lower": _exp(estimates - margins), "upper": _exp(estimates + margins)}
        return Listing.of_rows(
            [
                {"class": j, "term": self.names[c]} | {name: float(values[j, c]) for name, values in columns.items()}
                for j, c in np.ndindex(estimates.shape)
                if j != self.reference
            ]
        )

    def summary(self) -> list[str | Listing]:
        return [
            f"Log odds of each class against class {self.reference}, corrected for classification error, from "
            f"{plural(self.n, 'row')}; odds ratios with 95% intervals:",
            printed(self.table, {"p": P_VALUE}),
            "Wald tests of no effect on any class:",
            printed(self.tests, {"wald": 2, "p": P_VALUE}),
            *(Note("Note: ", note) for note in self.notes),
        ]


def covariate_effects(
    fit: Fit | Mixture,
    data: Any,
    covariates: Any,
    *,
    categorical: str | Iterable[str] | None = None,
    reference: int = 0,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
) -> CovariateEffects:
    """The multinomial regression of the class on covariates, corrected for classification error.

    Args:
        data: the rows of the fit.
        covariates: names of columns of `data`; or an array, a frame or a dict with a row for each of its rows.
            A row that lacks any of them is left out of the regression.
        categorical: the covariates whose numbers are codes. Like text, each is compared with its first category.
        reference: the class that the others are compared with.
    """
    step = prepare(fit, data, covariates, "covariate", categorical, sample_weight, weight_kind)
    k, notes = len(step.errors), step.notes
    if whole_number(reference, Option("reference"), 0) >= k:
        raise GaussmixError(Option("reference"), f" must be one of the classes, from 0 to {k - 1}, not {reference}.")
    complete = ~np.isnan(np.sum([covariate.values for covariate in step.variables], axis=0))
    if lacking := int((~complete).sum()):
        gaps = listing(one.name for one in step.variables if np.isnan(one.values).any())
        notes.append(LeftOut(f"Left out of the regression {plural(lacking, 'row')} with a missing covariate: {gaps}."))
    variables = [covariate.take(complete) for covariate in step.variables]
    names, owners, design, to_units = _design(variables)
    notes += [f"The reference category is {next(iter(one.columns()))!r}." for one in variables if one.levels]

    free, width = np.arange(k) != reference, len(names)
    estimates, influences, remaining = _Regression(step, complete, design, free).solve()
    to_units = np.kron(np.eye(k - 1), to_units).astype(float)
    covariance = step.assignment.rows.covariance(influences @ to_units.T)
    unbounded = np.abs(to_units @ remaining) > _STILL_MOVING * np.abs(to_units).max(axis=1)
    covariance[unbounded] = covariance[:, unbounded] = np.nan
    coefficients, se = np.zeros((2, k, width))
    coefficients[free] = (to_units @ estimates).reshape(-1, width)
    se[free] = np.sqrt(covariance.diagonal()).reshape(-1, width)
    if unbounded.any():
        terms = listing(np.array(names)[np.isnan(se).any(axis=0)].tolist())
        notes.append(
            f"Some odds for {terms} have no finite estimate, and so no standard error: a class seems to have no member "
            "at some values of the covariates. Merge rare categories, or use fewer classes."
        )
    tests = []
    for place, covariate in enumerate(variables):
        own = np.tile(np.array(owners) == place, k - 1)
        statistic, df, p = wald(coefficients[free].ravel()[own], covariance[own][:, own])
        tests.append({"covariate": covariate.name, "wald": statistic, "df": df, "p": p})
    return CovariateEffects(names, coefficients, se, Listing.of_rows(tests), reference, len(design), tuple(notes))


def _design(variables: list[Variable]) -> tuple[tuple[str, ...], list[int], Floats, Floats]:
    """The terms, the covariate of each, their standardised columns, and what takes coefficients to the user's units."""
    terms: list[tuple[str, int, Floats]] = [("intercept", -1, np.ones(len(variables[0].values)))]
    for place, covariate in enumerate(variables):
        if len(np.unique(covariate.values)) < 2:
            raise GaussmixError(
                f"{covariate.name!r} does not vary among the {plural(len(covariate.values), 'row')} that have every "
                "covariate. Leave it out, or one that is mostly missing."
            )
        terms += [(name, place, values) for name, values in covariate.columns().items()][bool(covariate.levels) :]
    names, owners, columns = zip(*terms, strict=True)
    raw = np.column_stack(columns)
    centres, scales = raw.mean(axis=0), raw.std(axis=0)
    centres[0], scales[0] = 0, 1
    design, to_units = (raw - centres) / scales, np.diag(1 / scales)
    to_units[0] -= centres / scales
    own = np.abs(np.linalg.qr(design).R.diagonal())  # what each column adds to those before it
    if len(dependent := np.flatnonzero(np.append(own, [0] * (len(names) - len(own))) < 1e-6 * len(raw) ** 0.5)):
        raise GaussmixError(f"{names[dependent[0]]!r} is determined by the covariates before it. Leave one out.")
    return names, list(owners), design, to_units


class _Regression:
    """The assigned class is taken as an indicator of the true one, with known errors. Coefficients are flat."""

    def __init__(self, step: ThreeStep, complete: np.ndarray, design: Floats, free: np.ndarray) -> None:
        self._step, self._complete, self._design, self._free = step, complete, design, free
        self._total = step.assignment.rows.weights[complete].sum()
        self._shares = step.assignment.rows.weights[complete] / self._total
        self._chances = step.errors.T[step.assignment.labels[complete]]  # of a row's assignment, in each class

    def solve(self) -> tuple[Floats, Floats, Floats]:
        """The estimates, every row's influence on them, and the Newton step that remains."""
        from scipy.optimize import minimize

        start = np.zeros(self._free.sum() * self._design.shape[1])
        options = {"gtol": _FLAT, "maxiter": _MAX_STEPS}
        found = minimize(self._loss, start, jac=True, hess=self._information, method="trust-exact", options=options)
        priors, posteriors, likelihoods = self._probabilities(found.x)
        influences = np.zeros((len(self._complete), len(start)))
        influences[self._complete] = self._by_term(posteriors - priors)
        for c in range(len(self._free)):  # through the errors of class c
            slopes = self._by_term((np.eye(len(self._free))[c] - posteriors) * (priors[:, c] / likelihoods)[:, None])
            by_assignment = self._step.assignment.indicators[self._complete].T * self._shares @ slopes
            influences += self._step.influences[:, c] @ by_assignment * self._total
        inverse = np.linalg.pinv(self._information(found.x), hermitian=True)
        return found.x, influences @ inverse / self._total, -inverse @ found.jac

    def _probabilities(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Of each class given the covariates, and given the assignment too; and of the assignment."""
        logits = np.zeros(self._chances.shape)
        logits[:, self._free] = self._design @ coefficients.reshape(-1, self._design.shape[1]).T
        priors = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-600))
        priors /= priors.sum(axis=1, keepdims=True)
        likelihoods = np.einsum("ij,ij->i", priors, self._chances)
        return priors, priors * self._chances / likelihoods[:, None], likelihoods

    def _by_term(self, by_class: Floats) -> Floats:
        return (by_class[:, self._free, None] * self._design[:, None]).reshape(len(by_class), -1)

    def _loss(self, coefficients: Floats) -> tuple[float, Floats]:
        priors, posteriors, likelihoods = self._probabilities(coefficients)
        gradient = (priors - posteriors)[:, self._free].T * self._shares @ self._design
        return -self._shares @ np.log(likelihoods), gradient.ravel()

    def _information(self, coefficients: Floats) -> Floats:
        """That of the true classes, less what is lost by not seeing them."""
        from scipy.linalg import block_diag

        def of(probabilities: Floats) -> Floats:
            weighted = self._by_term(probabilities).T * self._shares
            blocks = np.split(weighted @ self._design, self._free.sum())
            return block_diag(*blocks) - weighted @ self._by_term(probabilities)

        priors, posteriors, _ = self._probabilities(coefficients)
        return of(priors) - of(posteriors)


def _exp(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(values)
