"""Users' arrays, frames and files as named numeric columns."""

from .inputs import as_censored_table, as_table, read_table
from .table import Table

__all__ = ["Table", "as_censored_table", "as_table", "read_table"]
