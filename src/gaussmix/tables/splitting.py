"""Taking columns with another role, such as weights or groups, out of a frame or a file."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import GaussmixError
from .table import Table, positions

if TYPE_CHECKING:
    from .files import Sheet


def split_off(data: Any, numbers: Any = None, *labels: Any) -> tuple[Any, list[Any]]:
    """The data without the columns that are given by name, and all the columns. Others pass through."""
    wanted = [numbers, *labels]
    names = [column for column in wanted if isinstance(column, str)]
    if not names:
        return data, wanted
    if isinstance(data, str | os.PathLike):
        from .files import read

        return split_sheet(read(data, keep=names), numbers, *labels)
    if isinstance(data, Table) and data.names:
        found = {name: data.select([name]).values[:, 0] for name in names}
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
    return rest, [found[column] if isinstance(column, str) else column for column in wanted]


def split_sheet(sheet: "Sheet", numbers: Any = None, *labels: Any) -> tuple[Table, list[Any]]:
    """`split_off` for rows of a file that was read with these columns kept."""
    found = [sheet.labels(column) if isinstance(column, str) else column for column in labels]
    return sheet.table, [sheet.numbers(numbers) if isinstance(numbers, str) else numbers, *found]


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
