"""Known classes -> component numbers."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Integers
from ..errors import GaussmixError
from ..tables.categories import categories
from ..tables.table import listing


class Classes(NamedTuple):
    """What is known about the components that labels refer to."""

    k: int | None = None
    names: tuple[str, ...] | None = None
    count: int = 0  # type: ignore[assignment]  # the components that the labels need
    listed: bool = False  # a start or constraints have put the components in order
    fewest: int | None = None  # components, where k is to be chosen
    values: tuple[Any, ...] | None = (
        None  # the classes themselves, sorted; asked for with (), where none is a component
    )


def unlabelled(component: int) -> str:
    """The name of a component that stands for no known class."""
    return f"unlabelled {component}"


def encode_labels(labels: Any, rows: int, classes: Classes) -> tuple[Integers, Classes]:
    """Each row's component, or -1."""
    values, codes = categories(labels, "labels")
    if len(codes) != rows:
        raise GaussmixError(f"There are {len(codes)} labels for {rows} rows. Use None where the class is unknown.")
    numeric = all(isinstance(value, int) for value in values)
    if numeric and -1 in values and (classes.values is None or set(values) != {-1, 1}):
        raise GaussmixError(
            "A label of -1 could be a class or an unknown. For an unknown, use None or NaN, or a blank cell."
        )
    if classes.values is not None:
        numbers = all(isinstance(value, int | float) for value in values)
        classes = classes._replace(values=tuple(sorted(values, key=None if numbers else str)))
        places = {value: j for j, value in enumerate(classes.values or ())}
        components, names = [places[value] for value in values], None
    elif numeric and _are_components(values, classes):
        components, names = values, classes.names
    else:
        names = _with_classes(classes.names or (), [str(value) for value in (sorted(values) if numeric else values)])
        place = {name: j for j, name in enumerate(names)}
        components = [place[str(value)] for value in values]
        # One group's rows may lack some of the column's classes.
        absent = {str(values[i]) for i in np.flatnonzero(np.bincount(codes + 1, minlength=len(values) + 1)[1:] == 0)}
        names = tuple(unlabelled(j) if name in absent else name for j, name in enumerate(names))
    encoded = np.array([*components, -1], np.int64)[codes]
    count = int(encoded.max(initial=-1)) + 1
    if classes.k is not None and count > classes.k:
        raise GaussmixError(f"The labels name {count} classes, but k is {classes.k}. Raise k, or merge classes.")
    return encoded, classes._replace(names=names, count=count)


def _are_components(numbers: list[int], classes: Classes) -> bool:
    """Whether whole numbers are the components' own, rather than names of classes."""
    if any(name.removeprefix("-").isdecimal() and name != str(j) for j, name in enumerate(classes.names or ())):
        return False  # the start's classes are called by numbers
    low, high = min(numbers, default=0), max(numbers, default=0)
    coded_from_one = low == 1 < high == len(numbers) and not classes.listed
    return low >= 0 and high < (classes.k or max(classes.fewest or 1, len(numbers))) and not coded_from_one


def _with_classes(names: tuple[str, ...], found: list[str]) -> tuple[str, ...]:
    """The components' names. A class keeps the one that has its name, and a new class takes the first without any."""
    found = list(dict.fromkeys(found))
    known = set(names)
    new = [name for name in found if name not in known]
    free = [j for j, name in enumerate(names) if name == unlabelled(j)]
    if len(new) > len(free):
        if new == found:  # other classes altogether
            return tuple(found)
        raise GaussmixError(
            f"The start's components stand for {listing(names)}, and the labels also have {listing(new)}. "
            "Use the start's classes, or start from its means."
        )
    taken = dict(zip(free, new, strict=False))
    return tuple(taken.get(j, name) for j, name in enumerate(names))


def encode_batch_labels(found: list[list[Any]], classes: Classes) -> tuple[list[Integers], Classes]:
    """From the distinct labels of each batch, a table for each that takes a place among them, or -1, to a component."""
    values = [value for batch in found for value in batch]
    components, classes = encode_labels(values, len(values), classes)
    tables = np.split(components, np.cumsum([len(batch) for batch in found])[:-1])
    return [np.append(table, -1) for table in tables], classes
