"""Components of Student's t: normal, but with a precision drawn for each row."""

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from ...checks import Floats, Integers, finite_array
from ...errors import GaussmixError
from ...notes import Option
from ..structure.storage import Covariances
from .normal import Normal

STARTING_DF = 10.0
# Estimates run from Cauchy's law, below which a few tied rows are enough for a collapse, to one that is all but normal.
_LEAST_ESTIMATE, _LEAST_DF, MOST_DF = 1.0, 0.1, 1e6


class Student(Normal):
    """Its `covariances` are those of the normal, and so the scales. It has a `df` for each component."""

    name, title = "t", "Student t"

    def saved(self) -> dict[str, Floats]:
        return super().saved() | {"df": self.df}

    @property
    def arrays(self) -> tuple[Floats, ...]:
        return *super().arrays, 1 / self.df

    @property
    def true_covariances(self) -> Covariances:
        """Infinite up to 2 degrees of freedom."""
        with np.errstate(divide="ignore"):
            return self.covariances.times(self.df / np.maximum(self.df - 2, 0))

    def take(self, order: Any) -> Self:
        return replace(super().take(order), df=self.df[order])

    def conditional(self, given: Integers, values: Floats, rest: Integers) -> Self:
        normal, df = super().conditional(given, values, rest), self.df + len(given)
        distances = self.covariances.marginal(given).distances(values - self.means[:, given])
        return replace(normal, covariances=normal.covariances.times((self.df + distances) / df), df=df)

    def stretch(self, rows: Floats, components: Integers, generator: np.random.Generator) -> None:
        df = self.df.take(components)
        rows *= np.sqrt(df / generator.chisquare(df))[:, None]


class Tails(NamedTuple):
    """What a fit may do with the degrees of freedom."""

    equal: bool = False
    fixed: float | None = None

    @classmethod
    def parse(cls, distribution: Any, df: Any) -> Tails | None:
        """None for the normal."""
        name = distribution.strip().lower() if isinstance(distribution, str) else None
        if name in ("normal", "gaussian"):
            if df is not None:
                raise GaussmixError(Option("df"), " belongs to Student's t. Add ", Option("distribution", "t"), ".")
            return None
        if name != "t":
            raise GaussmixError(f"Unknown distribution {distribution!r:.60}. Use normal or t.")
        if df is None or (isinstance(df, str) and df == "equal"):
            return cls(equal=df is not None)
        if not (isinstance(df, Real) and _LEAST_DF <= float(df) <= MOST_DF):
            raise GaussmixError(
                Option("df"), f" must be equal, or a number from {_LEAST_DF:g} to {MOST_DF:,.0f}, not {df!r:.60}."
            )
        return cls(fixed=float(df))

    @property
    def option(self) -> float | str | None:
        return "equal" if self.equal else self.fixed

    def bounds(self, least_df: float) -> tuple[float, float]:
        """Of 1 over the degrees of freedom."""
        return 1 / (self.fixed or MOST_DF), 1 / (self.fixed or min(max(least_df, _LEAST_ESTIMATE), MOST_DF))

    def parameter_count(self, k: int) -> int:
        return 0 if self.fixed else 1 if self.equal else k

    def starting_df(self, law: Normal) -> Floats:
        return np.full(len(law.means), STARTING_DF) if law.df is None else law.df

    def df_of(self, tails: Floats) -> Floats:
        return np.full_like(tails, self.fixed) if self.fixed else 1 / np.maximum(tails, 1 / MOST_DF)


def parse_df(df: Any, k: int) -> Floats:
    array = finite_array(df, "The degrees of freedom")
    if array.shape not in [(), (k,)] or array.min() < _LEAST_DF or array.max() > 2 * MOST_DF:  # conditioning adds to it
        raise GaussmixError(f"df must be a number from {_LEAST_DF:g} to {MOST_DF:,.0f}, or one for each component.")
    return np.broadcast_to(array, k).copy()


def law_of(means: Floats, covariances: Covariances, df: Any) -> Normal:
    return Normal(means, covariances) if df is None else Student(means, covariances, parse_df(df, len(means)))
