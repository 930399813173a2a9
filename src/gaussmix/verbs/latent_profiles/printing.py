"""Tables with the decimals that journals print."""

from collections.abc import Mapping
from typing import Any

from ...display import Listing

P_VALUE = -1  # in place of a count of decimals


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def printed(table: Listing, decimals: Mapping[str, int]) -> Listing:
    """The table with these columns as text, aligned on the point."""
    columns = table.to_dict()
    for name in decimals.keys() & columns.keys():
        cells = [_cell(value, decimals[name]) for value in columns[name]]
        columns[name] = [text.rjust(max(map(len, [name, *cells]))) for text in cells]
    return Listing(columns)


def _cell(value: Any, decimals: int) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    return p_value(value) if decimals == P_VALUE else f"{value:z.{decimals}f}"
