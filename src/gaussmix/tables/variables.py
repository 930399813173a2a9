"""Columns that go beside the measurements, such as outcomes and covariates: numbers, or categories."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..checks import Floats, plural
from ..errors import GaussmixError
from ..notes import Note, Option
from .categories import categories, cells_of
from .censoring import respelt, split_sign
from .splitting import check_row_order, split_off
from .table import Table, listing

if TYPE_CHECKING:
    from .files import Sheet

_MOST_LEVELS = 50


class Variable(NamedTuple):
    name: str
    values: Floats
    """Each row's number, or its place among the levels; NaN where missing."""
    levels: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    def take(self, rows: Any) -> Variable:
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
    if categorical and not declared and 0 < len(numbers) < len(values):  # as in 0, 1, 2, "3+"
        return variable(name, np.array([*map(str, values), None], object)[codes], True, labels)
    if not declared and len(numbers) < len(values) and not all(isinstance(value, str) for value in values):
        odd = next(value for value in values if not isinstance(value, Real))
        raise GaussmixError(f"{name!r} must be all numbers or all text, but it holds {odd!r:.60}. Recode it.")
    if len(values) > _MOST_LEVELS:
        raise GaussmixError(
            f"{name!r} has {len(values):,} categories, such as {listing(values, 2)}, and the limit is {_MOST_LEVELS}. "
            "Convert it to numbers, or merge categories."
        )
    levels = [level for level in declared if level in values] or sorted(values, key=_rank)
    names = [labels.get(level, str(level)) for level in levels]
    names = [text if names.count(text) == 1 else f"{text} ({level})" for text, level in zip(names, levels, strict=True)]
    return Variable(name, np.array([*map(levels.index, values), np.nan])[codes], tuple(names))


def _rank(level: Any) -> tuple[Any, ...]:
    """Levels that start with a number come in its order, as in <1, 1, 2, 10, >10."""
    if not isinstance(level, str):
        return (level,)
    side, rest = split_sign(respelt(level))
    number = re.match(r"-?\d+(\.\d+)?", rest)
    return float(number[0]) if number else np.inf, side, level


def _tidied(found: Variable) -> Variable:
    """A stray level would have no finite odds, and as the reference would leave none to the others."""
    return _without_codes(_without_variants(found))


def _without_variants(found: Variable) -> Variable:
    """Levels that differ only in case or spaces are one, unless that is all that tells any apart, as in Aa and aa."""
    levels = found.levels or ()
    folded = [" ".join(level.casefold().split()) for level in levels]
    if len(set(folded)) in (1, len(levels)):
        return found
    places = np.nan_to_num(found.values, nan=len(levels)).astype(int)
    usual = {folded[place]: place for place in np.bincount(places[places < len(levels)]).argsort(kind="stable")}
    merged = [usual[text] for text in folded]
    read = ", ".join(f"{levels[old]!r} as {levels[new]!r}" for old, new in enumerate(merged) if old != new)
    return found._replace(
        values=np.array([*merged, np.nan])[places], notes=(*found.notes, f"In {found.name!r}, read {read}.")
    )


def _without_codes(found: Variable) -> Variable:
    """Among words, a number such as -99 is no category. Among numbers that are, -1 or -7 may be the next."""
    from .codes import is_code

    levels = found.levels or ()
    numbers = {level: float(level) for level in levels if re.fullmatch(r"-?\d+(\.\d+)?", level)}
    codes = [level for level, number in numbers.items() if is_code(number)]
    if any(number < 0 for level, number in numbers.items() if level not in codes):
        codes = [level for level in codes if abs(numbers[level]) > 9]
    if not codes or len(numbers) == len(levels):
        return found
    coded = np.isin(found.values, [*map(levels.index, codes)])
    note = _taken_as_missing(found.name, codes, int(coded.sum()))
    return found._replace(values=np.where(coded, np.nan, found.values), notes=(*found.notes, note))


def _taken_as_missing(name: str, spellings: Iterable[str], count: int) -> str:
    found = f"{listing(spellings)} in {name!r} ({plural(count, 'row')})"
    return f"{found} was read as missing. If it is a category, rename it."


def _text_variable(sheet: Sheet, name: str, labels: Mapping[Any, str], as_it_stands: bool) -> Variable:
    """NA is a region among codes such as EU and AS, and elsewhere the usual spelling of a gap."""
    cells, typed = sheet.labels(name), sheet.labels(name, [""])
    if as_it_stands:
        return variable(name, typed, True, labels)
    notes = []
    if "NA" in typed and all(re.fullmatch("[A-Z]{2}", str(cell)) for cell in set(cells) - {None}):
        cells = np.where(typed == "NA", typed, cells)
        notes.append(f"'NA' in {name!r} was read as a category, since the others are spelt alike. Leave gaps blank.")
    if lost := [str(cell) for cell, kept in zip(typed, cells, strict=True) if kept is None and cell is not None]:
        notes.append(_taken_as_missing(name, sorted(set(lost)), len(lost)))
    return _tidied(variable(name, cells, True, labels)._replace(notes=tuple(notes)))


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
) -> tuple[Sheet, Table, dict[str, Variable]]:
    """A file's rows, its measurements and the named variables, whose numbers are read as measurements are.

    Unless `categorical` is given, it is those of `labelled` for whose every value the file has a label.
    """
    from .files import read
    from .formats import declared_categories, explained, origin_of

    with explained():
        origin = origin_of(source)
        labels, scales = declared_categories(origin, options.get("encoding"))
    sheet = read(origin, keep=[*names, *keep], **options)
    used, text = sheet.table.names, [name for name in names if _is_text(sheet, name, name in (categorical or ()))]
    assert used is not None
    numeric, notes = [name for name in names if name not in text], sheet.table.notes
    if numeric:  # a second reading, so that missing-value codes are found in these too
        try:
            sheet = read(origin, keep=[*text, *keep], **options | {"columns": [*used, *numeric], "of_model": False})
            sheet.table.select(numeric).exact()
        except GaussmixError as error:
            raise GaussmixError(
                error.note, " If it is a category, name its column in ", Option("categorical"), "."
            ) from error
    found = {name: _text_variable(sheet, name, labels.get(name, {}), options.get("na") == []) for name in text}
    for name in numeric:
        values, known = sheet.table.select([name]).values[:, 0], labels.get(name, {})
        coded = categorical is None and _is_labelled(values, known)
        chosen = name in (categorical or ()) or (coded and name in labelled and name not in scales)
        found[name] = variable(name, values, chosen, known)
        if coded and not chosen:
            taken = f"{name!r} was taken as a number, though the file labels all its values. If they are codes, use "
            found[name] = found[name]._replace(notes=(Note(taken, Option("categorical", [name]), "."),))
    table = sheet.table.select(used).exact("Profiles need exact values.")
    notes += tuple(
        f"{name!r} holds two labelled categories, but indicators are taken as continuous. Make it a covariate."
        for name, values in zip(used, table.values.T, strict=True)
        if _is_labelled(values, labels.get(name, {})) and len(np.unique(values[~np.isnan(values)])) == 2
    )
    table = table._replace(notes=tuple(dict.fromkeys([*notes, *sheet.table.notes])))
    return sheet, table, {name: found[name] for name in names}


def _is_labelled(values: Floats, labels: Mapping[Any, str]) -> bool:
    return bool(labels) and bool(np.isin(values[~np.isnan(values)], list(labels)).all())


def _is_text(sheet: Sheet, name: str, categorical: bool) -> bool:
    """By most of its cells, so that a slip among numbers is an error; but by any, if it is said to be categorical."""
    from .numerals import Notation

    if sheet.frame[name].dtype.is_numeric():
        return False
    cells = [str(cell) for cell in sheet.labels(name) if cell is not None]
    cells = list(dict.fromkeys(cells)) if categorical else cells[:1000]
    notation = Notation().with_unit(cells)
    numbers = sum(notation.is_number(notation.bare(cell)) for cell in cells)
    return numbers < sum(not notation.is_missing(cell) for cell in cells) / (1 if categorical else 2)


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
        check_row_order(data, {repr(name): column for name, column in parts.items()} | {"sample_weight": weights})
        found = [variable(name, column, name in (chosen or ())) for name, column in parts.items()]
        found = [one if _declared_order(parts[one.name]) else _tidied(one) for one in found]
    check_categorical(chosen or (), [one.name for one in found], noun)
    if not found:
        raise GaussmixError(f"Give at least one {noun}.")
    return data, found, weights


def check_categorical(categorical: Iterable[str], names: Sequence[str], noun: str) -> None:
    if unknown := [name for name in categorical if name not in names]:
        raise GaussmixError(Option("categorical"), f" names {listing(unknown)}, which is no {noun} here. Leave it out.")
