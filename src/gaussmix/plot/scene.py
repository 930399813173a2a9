"""A plot's arguments as checked rows and a mixture."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..checks import Floats, Integers, plural
from ..errors import GaussmixError
from ..fields import given_in
from ..groups import Grouped
from ..model.mixture import Mixture
from ..results import Fit
from ..sources.opening import in_memory
from ..sources.source import Reading
from ..tables.table import find_columns
from ..verbs.selection import Selection
from .recorded import Recorded
from .style import group_styles

Model = Fit | Mixture | Selection | Grouped
_NO_ROWS = "There are no rows to draw. Pass the data."


def mixture_of(model: Model) -> Mixture:
    model = model.best if isinstance(model, Selection) else model
    return model.mixture if isinstance(model, Fit | Grouped) else model


def labels_of(mixture: Mixture, rows: Any) -> Integers:
    """Each row's group, or without groups its component."""
    return mixture.predict(rows) if mixture.groups is None else mixture.group_posterior(rows).argmax(axis=1)


def uncertainty_of(mixture: Mixture, rows: Any) -> Floats:
    return mixture.uncertainty(rows) if mixture.groups is None else 1 - mixture.group_posterior(rows).max(axis=1)


@dataclass(frozen=True)
class Scene:
    mixture: Mixture | None
    values: Floats
    """(n, d), without the rows of weight 0. For intervals, a typical point of each."""
    names: tuple[str, ...] | None
    weights: Floats | None = None
    bounds: Floats | None = None
    """(n, 2), for intervals."""
    kept: Any = ...
    """A mask of the user's rows that these are, or `...` for all."""
    recorded: Recorded | None = None
    """For a truncated fit."""
    _columns: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Any, data: Any, sample_weight: Any = None, columns: Any = None) -> Self:
        """From a model and data in either order; one of them may be None.

        Without a model only the named `columns` are read, so that a frame may also hold text.
        """
        if isinstance(model, cls):
            return model
        if isinstance(data, Model) or (data is None and not isinstance(model, Model)):
            model, data = data, model
        if not isinstance(model, Model | None) or isinstance(data, Model):
            raise GaussmixError("Pass one model (a Fit, a Mixture or a Selection) and one table of data.")
        mixture = None if model is None else mixture_of(model)
        if data is not None:
            scene = cls._with_rows(mixture, data, sample_weight, mixture.columns if mixture else _names_in(columns))
            fit = model.best if isinstance(model, Selection) else model
            return replace(scene, recorded=Recorded.of(fit)) if isinstance(fit, Fit) else scene
        if mixture is None or sample_weight is not None:
            raise GaussmixError(_NO_ROWS)
        return cls(mixture, np.empty((0, mixture.d)), mixture.columns)

    @classmethod
    def _with_rows(cls, mixture: Mixture | None, data: Any, sample_weight: Any, wanted: tuple[str, ...] | None) -> Self:
        source, _ = in_memory(data, Reading(1, given_in({"sample_weight": sample_weight}), columns=wanted))
        values, names, weights, bounds = source.batch.values, source.names, source.batch.weights, source.batch.intervals
        if mixture and mixture.d != values.shape[1]:
            raise GaussmixError(
                f"The data have {plural(values.shape[1], 'column')}, and the mixture has {mixture.d}. "
                "Pass the columns that were fitted."
            )
        if np.isinf(values).any():
            row = np.isinf(values).any(axis=1).argmax()
            raise GaussmixError(f"Row {row} holds an infinite value. Replace it with NaN, or leave the row out.")
        kept = ... if weights is None or weights.all() else weights > 0
        if bounds is not None and np.isnan(values).any():
            kept = ~np.isnan(values[:, 0]) & (source.batch.frequencies > 0)
        if np.isnan(values[kept]).all():
            raise GaussmixError("There is nothing to draw: every row is missing or has weight 0.")
        weights, bounds = (None if part is None else part[kept] for part in (weights, bounds))
        names = names or (mixture.columns if mixture else None)
        return cls(mixture, np.asarray(values[kept], np.float64), names, weights, bounds, kept)

    @property
    def d(self) -> int:
        return self.values.shape[1]

    @property
    def model(self) -> Mixture:
        if self.mixture is None:
            raise GaussmixError("This plot needs a model. Pass a Fit, a Mixture or a Selection with the data.")
        return self.mixture

    @cached_property
    def labels(self) -> Integers:
        return labels_of(self.model, self.values) if len(self.values) else np.empty(0, np.int64)

    @cached_property
    def styles(self) -> Integers:
        """Each row's colour and marker."""
        if self.mixture is None:
            return np.zeros(len(self.values), np.int64)
        return group_styles(self.mixture)[self.labels]

    def require_rows(self) -> Self:
        if len(self.values) == 0:
            raise GaussmixError(_NO_ROWS)
        return self

    def column(self, position: int) -> Floats:
        """Contiguous and kept, since a pass over a strided column is several times slower."""
        if position not in self._columns:
            self._columns[position] = np.ascontiguousarray(self.values[:, position])
        return self._columns[position]

    def name(self, column: int) -> str:
        return self.names[column] if self.names else "value" if self.d == 1 else f"column {column}"

    def positions(self, columns: Any) -> list[int]:
        return find_columns(self.names, self.d, columns)

    def line(self, column: Any) -> Scene:
        """One column, the first by default, without its missing cells."""
        chosen = self.positions(0 if column is None else column)
        if len(chosen) != 1:
            raise GaussmixError(f"This plot shows one column, not {len(chosen)}. Use pairs for several.")
        values = self.column(chosen[0])
        seen = ~np.isnan(values)
        if len(values) and not seen.any():
            raise GaussmixError(f"Every cell of {self.name(chosen[0])!r} is missing. Choose another column.")
        kept: Any = ... if seen.all() else seen
        return Scene(
            self.mixture and self.mixture.marginal(chosen),
            values[kept][:, None],
            (self.name(chosen[0]),),
            None if self.weights is None else self.weights[kept],
            self.bounds,
            kept,
            self.recorded and self.recorded._replace(column=chosen[0]),
        )

    @property
    def counts(self) -> Floats:
        return np.broadcast_to(1.0, len(self.values)) if self.weights is None else self.weights


def _names_in(columns: Any) -> tuple[str, ...] | None:
    listed = tuple(columns) if np.iterable(columns) and not isinstance(columns, str) else (columns,)
    return listed if listed and all(isinstance(column, str) for column in listed) else None
