"""Columns that go beside the measurements, such as outcomes and covariates: numbers, or categories."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..checks import Floats
from ..errors import GaussmixError
from ..notes import Option
from .categories import categories, cells_of
from .splitting import split_off
from .table import Table, listing

if TYPE_CHECKING:
    from .files import Sheet

_MOST_LEVELS = 50


class Variable(NamedTuple):
    name: str
    values: Floats
    """Each row's number, or its place among the levels; NaN where missing."""
    levels: tuple[str, ...] | None = None

    def take(self, rows: Any) -> "Variable":
        return self._replace(values=self.values[rows])

    def columns(self) -> dict[str, Floats]:
        """Itself, or an indicator for each level that occurs."""
        if self.levels is None:
            return {self.name: self.values}
        return {
            f"{self.name}={level}": np.where(np.isnan(self.values), np.nan, self.values == code)
            for code, level in enumerate(self.levels)
            if code in self.values
        }


def variable(name: str, column: Any, categorical: bool = False, labels: Mapping[Any, str] = {}) -> Variable:
    """Text is always categorical. Levels are sorted, unless the column's type orders them."""
    cells, declared = cells_of(column), _declared_order(column)
    if cells.ndim == 1 and cells.dtype.kind in "biuf" and not categorical:
        return _numeric(name, np.ma.filled(cells.astype(float), np.nan))
    values, codes = categories(cells, repr(name))
    numbers = [value for value in values if isinstance(value, Real)]
    if len(numbers) == len(values) and not (categorical or declared):
        return _numeric(name, np.array([*numbers, np.nan], float)[codes])
    if not declared and len(numbers) < len(values) and not all(isinstance(value, str) for value in values):
        odd = next(value for value in values if not isinstance(value, Real))
        raise GaussmixError(f"{name!r} must be all numbers or all text, but it holds {odd!r:.60}. Recode it.")
    if len(values) > _MOST_LEVELS:
        raise GaussmixError(
            f"{name!r} has {len(values):,} categories, such as {listing(values, 2)}, and the limit is {_MOST_LEVELS}. "
            "Convert it to numbers, or merge categories."
        )
    levels = [level for level in declared if level in values] or sorted(values)
    names = [labels.get(level, str(level)) for level in levels]
    names = [text if names.count(text) == 1 else f"{text} ({level})" for text, level in zip(names, levels, strict=True)]
    return Variable(name, np.array([*map(levels.index, values), np.nan])[codes], tuple(names))


def _numeric(name: str, values: Floats) -> Variable:
    if np.isinf(values).any():
        raise GaussmixError(f"{name!r} is infinite in row {np.isinf(values).argmax()}. Use NaN for a missing value.")
    return Variable(name, values)


def _declared_order(column: Any) -> list[Any]:
    """Of a pandas categorical or a Polars enum. The categories of a Polars categorical are a registry, not a list."""
    declared = getattr(getattr(column, "dtype", None), "categories", None)
    return getattr(declared, "to_list", list)()


def column_names(given: Any) -> list[str]:
    """Empty if these are the values themselves. Those of a categorical column repeat, as names do not."""
    if isinstance(given, str):
        return [given]
    textual = isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    return list(given) if textual and len(set(given)) == len(given) else []


def named_columns(given: Any, noun: str) -> dict[str, Any]:
    """The columns of a dict, a frame, a series or an array."""
    if isinstance(given, Mapping):
        return {str(name): column for name, column in given.items()}
    if isinstance(given, Table) and given.names:
        return dict(zip(given.names, given.exact().values.T, strict=True))
    if not isinstance(given, Table | np.ndarray | list | tuple):
        import narwhals as nw

        from .native import wrapped

        found = wrapped(given)
        if isinstance(found, nw.DataFrame | nw.Series):
            columns = [found] if isinstance(found, nw.Series) else found.iter_columns()
            return {str(column.name or f"{noun}_{j + 1}"): column.to_native() for j, column in enumerate(columns)}
    cells = cells_of(given.exact().values if isinstance(given, Table) else given)
    if cells.ndim not in (1, 2) or not cells.size:
        raise GaussmixError(f"Give the {noun}s as names of columns, or as values with one row for each row of data.")
    return {f"{noun}_{j + 1}": column for j, column in enumerate(cells.reshape(len(cells), -1).T)}


def read_with_variables(
    source: str | os.PathLike[str],
    names: Sequence[str],
    categorical: Collection[str] | None,
    keep: Sequence[str] = (),
    labelled: Collection[str] = (),
    **options: Any,
) -> tuple["Sheet", Table, dict[str, Variable]]:
    """A file's rows, its measurements and the named variables, whose numbers are read as measurements are.

    Unless `categorical` is given, it is those of `labelled` for whose every value the file has a label.
    """
    from .files import read
    from .formats import declared_categories, explained, origin_of

    with explained():
        origin = origin_of(source)
        labels = declared_categories(origin, options.get("encoding"))
    sheet = read(origin, keep=[*names, *keep], **options)
    used, text = sheet.table.names, [name for name in names if _is_text(sheet, name)]
    assert used is not None
    numeric, notes = [name for name in names if name not in text], sheet.table.notes
    if numeric:  # a second reading, so that missing-value codes are found in these too
        sheet = read(origin, keep=[*text, *keep], **options | {"columns": [*used, *numeric], "of_model": False})
    found = {name: variable(name, sheet.labels(name), True, labels.get(name, {})) for name in text}
    for name in numeric:
        values, known = sheet.table.select([name]).exact().values[:, 0], labels.get(name, {})
        coded = name in labelled and bool(known) and np.isin(values[~np.isnan(values)], list(known)).all()
        found[name] = variable(name, values, bool(coded) if categorical is None else name in categorical, known)
    table = sheet.table.select(used).exact("Profiles need exact values.")
    table = table._replace(notes=tuple(dict.fromkeys([*notes, *sheet.table.notes])))
    return sheet, table, {name: found[name] for name in names}


def _is_text(sheet: "Sheet", name: str) -> bool:
    """By most of its cells, so that a slip among numbers is an error and not a category."""
    from .numerals import Notation

    if sheet.frame[name].dtype.is_numeric():
        return False
    cells = [str(cell) for cell in sheet.labels(name) if cell is not None][:1000]
    notation = Notation().with_unit(cells)
    numbers = sum(notation.is_number(notation.bare(cell)) for cell in cells)
    return numbers < sum(not notation.is_missing(cell) for cell in cells) / 2


def split_variables(
    data: Any, given: Any, noun: str, categorical: Any, weights: Any, columns: Sequence[str] | None
) -> tuple[Any, list[Variable], Any]:
    """The measurements, the variables and the weights, from a verb's arguments. `columns` are the model's."""
    if isinstance(given, list) and given and all(isinstance(item, Variable) for item in given):  # from the command
        return data, given, weights
    names = column_names(given)
    if both := [name for name in names if name in (columns or ())]:
        raise GaussmixError(f"{listing(both)} helped to define the profiles. Leave it out of the fit or the {noun}s.")
    chosen = None if categorical is None else column_names(categorical)
    if names and isinstance(data, str | os.PathLike):
        keep = column_names(weights) if isinstance(weights, str) else []
        labelled = names if noun == "covariate" else ()
        sheet, data, read = read_with_variables(data, names, chosen, keep, labelled, columns=columns, of_model=True)
        found, weights = list(read.values()), sheet.numbers(weights) if keep else weights
    else:
        data, fetched = split_off(data, {f"{noun} {name}": name for name in names})
        parts = dict(zip(names, fetched.values(), strict=True)) if names else named_columns(given, noun)
        found = [variable(name, column, name in (chosen or ())) for name, column in parts.items()]
    check_categorical(chosen or (), [one.name for one in found], noun)
    if not found:
        raise GaussmixError(f"Give at least one {noun}.")
    return data, found, weights


def check_categorical(categorical: Iterable[str], names: Sequence[str], noun: str) -> None:
    if unknown := [name for name in categorical if name not in names]:
        raise GaussmixError(Option("categorical"), f" names {listing(unknown)}, which is no {noun} here. Leave it out.")
