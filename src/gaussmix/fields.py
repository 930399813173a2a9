"""What a row may bring besides its values. Each field is declared here."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from .checks import Floats
from .compiled.views import Indices, Matrices, Matrix, Vector
from .errors import GaussmixError

Given = Mapping[str, Any]  # by option: an entry for each row, or the names of columns


class Field(NamedTuple):
    """The option through which a user gives a field, and the function that checks its numbers.

    `parse(cells, option, first_row)` gets float64 with two or more axes, and must accept its own result. Without one,
    the entries are classes, which are numbered once all rows are seen.
    """

    option: str | None = None
    parse: Callable[[Floats, str, int], Floats] | None = None
    name: str = ""  # this and its type in compiled code come from the annotation
    view: Any = None

    @property
    def ndim(self) -> int:
        return int(get_args(self.view)[-1])


def parse_weights(cells: Floats, option: str, first_row: int) -> Floats:
    if cells.shape[1:] != (1,):
        raise GaussmixError(f"{option} needs one number for each row, but its shape is {cells.shape}.")
    weights = cells[:, 0]
    if not 0 <= weights.min() <= weights.max() < np.inf:
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise GaussmixError(
            f"{option} is {weights[row]} in row {first_row + row}. Weights must be finite "
            "and not negative; a weight of 0 leaves a row out."
        )
    return weights


def parse_errors(cells: Floats, option: str, first_row: int) -> Floats:
    """Covariances as a family stores them: sds become a single row of variances."""
    if cells.ndim == 3:
        if cells.shape[1] not in (1, cells.shape[2]):
            raise GaussmixError(f"{option} has the shape {cells.shape}. Give sds (n, d) or covariances (n, d, d).")
        return cells
    if (cells < 0).any():
        row, column = np.argwhere(cells < 0)[0]
        raise GaussmixError(f"{option} has {cells[row, column]:g} in row {first_row + row}. An sd cannot be negative.")
    with np.errstate(over="ignore"):
        return np.square(cells)[:, None]


class Fields(NamedTuple):
    """Arrays with an entry for each row. `Batch` adds their methods, and `Rows` shows them to compiled code."""

    values: NDArray[Any]
    weights: Annotated[Vector | None, Field("sample_weight", parse_weights)] = None
    labels: Annotated[Indices | None, Field("labels")] = None  # the known component, or -1
    errors: Annotated[Matrices | None, Field("errors", parse_errors)] = None  # of measurement
    intervals: Matrix | None = None  # in one dimension, the bounds; then `values` holds a typical point of each
    sums: Matrix | None = None  # of the cells, by `Densities.slopes`; NaN unless one says something new about the gaps
    order: Indices | None = None  # the rows to visit. It comes last, since it is not one of a row's own.


def _declared(name: str, hint: Any) -> Field:
    optional, field = get_args(hint) if get_origin(hint) is Annotated else (hint, Field())
    return field._replace(name=name, view=get_args(optional)[0])


FIELDS = [_declared(*item) for item in get_type_hints(Fields, include_extras=True).items() if item[0] != "values"]
BY_OPTION = {field.option: field for field in FIELDS if field.option}


def given_in(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The fields among a verb's arguments or a command's flags."""
    return {option: arguments[option] for option in BY_OPTION if arguments.get(option) is not None}


def is_numeric(option: str) -> bool:
    return option in BY_OPTION and BY_OPTION[option].parse is not None


def is_wide(option: str) -> bool:
    """Whether each row has several numbers."""
    return option in BY_OPTION and BY_OPTION[option].ndim > 1


def columns_named(option: str, value: Any) -> list[str]:
    """Empty if the value holds the entries themselves."""
    if isinstance(value, str):
        return [value]
    names = is_wide(option) and isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
    return list(value) if names else []


def all_named(given: Given) -> list[str]:
    return [name for option, value in given.items() for name in columns_named(option, value)]
