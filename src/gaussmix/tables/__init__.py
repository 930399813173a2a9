"""Users' arrays, frames and files as named numeric columns."""

from gaussmix.tables.inputs import as_table, read_table
from gaussmix.tables.table import Table

__all__ = ["Table", "as_table", "read_table"]
