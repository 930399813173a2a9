"""Taking columns with another role, such as weights or groups, out of a frame or a file."""

import os
from collections.abc import Callable
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import GaussmixError
from ..fields import Given, all_named, columns_named, is_numeric
from .table import Table, positions

if TYPE_CHECKING:
    from .files import Sheet


def split_off(data: Any, roles: Given) -> tuple[Any, Given]:
    """The data without the columns that are given by name, and the roles with those columns in the names' place."""
    check_row_order(data, roles)
    names = all_named(roles)
    if not names:
        return data, roles
    if isinstance(data, str | os.PathLike):
        from .files import read

        return split_sheet(read(data, keep=names), roles)
    if isinstance(data, Table) and data.names:
        found = {name: data.select([name]).exact().values[:, 0] for name in names}
        rest = data.select([name for name in data.names if name not in names])
    else:
        import narwhals as nw

        from .native import wrapped

        frame = wrapped(data)
        if not isinstance(frame, nw.DataFrame):
            raise GaussmixError(f"The data have no named columns, so {names[0]!r} is not one. Pass its values.")
        positions([str(label) for label in frame.columns], list(set(names)))
        found = {name: frame.get_column(name).to_native() for name in names}
        rest = frame.drop(names).to_native()
    return rest, _fetched(roles, lambda role, name: found[name])


def check_row_order(data: Any, columns: Given) -> None:
    """Rows are matched by position. Where pandas' labels say otherwise, either may be what the user means."""
    given = {"the data": data, **columns}
    indexes = [(name, one.index) for name, one in given.items() if hasattr(one, "iat")]  # which Dask lacks
    for (first, index), (name, own) in combinations(indexes, 2):
        if len(own) != len(index) or own.equals(index) or list(own) == list(index):
            continue
        labels, others, fresh = set(own), set(index), set(range(len(own)))
        if labels == others or (labels & others and fresh not in (labels, others)):
            raise GaussmixError(
                f"The index of {name} has its rows in another order than that of {first}. Align them with "
                ".reindex(data.index), or pass .to_numpy() to match the rows by position."
            )


def split_sheet(sheet: Sheet, roles: Given) -> tuple[Table, Given]:
    """`split_off` for rows of a file that was read with these columns kept."""
    return sheet.table, _fetched(roles, lambda role, name: (sheet.numbers if is_numeric(role) else sheet.labels)(name))


def _fetched(roles: Given, fetch: Callable[[str, str], Any]) -> Given:
    result = dict(roles)
    for role, value in roles.items():
        if columns := [fetch(role, name) for name in columns_named(role, value)]:
            result[role] = columns[0] if len(columns) == 1 else np.column_stack(columns)
    return result


def frame_columns(data: Any) -> list[tuple[Any, Any]]:
    """The columns of a frame that is not all numbers, each with its name. Otherwise none."""
    if isinstance(data, str | os.PathLike | Table | np.ndarray):
        return []
    import narwhals as nw

    from .native import wrapped

    frame = wrapped(data)
    if not isinstance(frame, nw.DataFrame) or all(dtype.is_numeric() for dtype in frame.schema.values()):
        return []
    return [(name, frame.select(name).to_native()) for name in frame.columns]
