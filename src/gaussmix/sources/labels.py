"""Known classes -> component numbers."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Integers
from ..errors import GaussmixError
from ..tables.categories import categories


class Classes(NamedTuple):
    """What is known about the components that labels refer to."""

    k: int | None = None
    names: tuple[str, ...] | None = None
    count: int = 0  # type: ignore[assignment]  # the components that the labels need


def encode_labels(labels: Any, rows: int, classes: Classes) -> tuple[Integers, Classes]:
    """Each row's component, or -1. Whole numbers below k are components; anything else names them."""
    values, codes = categories(labels, "labels")
    if len(codes) != rows:
        raise GaussmixError(f"There are {len(codes)} labels for {rows} rows. Use None where the class is unknown.")
    numeric = all(isinstance(value, int) for value in values)
    if numeric and -1 in values:
        raise GaussmixError("A label of -1 could be a class or an unknown. Use None or NaN where the class is unknown.")
    names = classes.names
    if numeric and min(values, default=0) >= 0 and max(values, default=0) < (classes.k or max(len(values), 1)):
        components = values
    else:
        ordered = [str(value) for value in (sorted(values) if numeric else values)]
        names = names if names and set(ordered) <= set(names) else tuple(ordered)
        components = [names.index(str(value)) for value in values]
    count = max(components, default=-1) + 1
    if classes.k is not None and count > classes.k:
        raise GaussmixError(f"The labels name {count} classes, but k is {classes.k}. Raise k, or merge classes.")
    return np.array([*components, -1], np.int64)[codes], classes._replace(names=names, count=count)


def encode_batch_labels(found: list[list[Any]], classes: Classes) -> tuple[list[Integers], Classes]:
    """From the distinct labels of each batch, a table for each that takes a place among them, or -1, to a component."""
    values = [value for batch in found for value in batch]
    components, classes = encode_labels(values, len(values), classes)
    tables = np.split(components, np.cumsum([len(batch) for batch in found])[:-1])
    return [np.append(table, -1) for table in tables], classes
