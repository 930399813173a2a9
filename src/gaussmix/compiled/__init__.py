"""The small dialect of Numba that all compiled code is written in.

It exists for two reasons. Explicit vectors reach the processor's arithmetic rate, which the auto-vectoriser
does not. Plain pointers and separately linked routines compile several times faster than NumPy arrays and
nested `njit` calls, which are optimised again in every caller.
"""

from . import functions, routines  # noqa: F401  # all at once, so that the cache is keyed on what was imported
