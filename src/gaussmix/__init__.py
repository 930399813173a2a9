"""Gaussian mixtures by EM: right by default, and fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import forks
from .errors import GaussmixError as GaussmixError

if TYPE_CHECKING:
    from .api import *  # noqa: F403

__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command starts, and answers Ctrl-C, before Numba is imported."""
    if not name.startswith("_"):
        forks.check_imports()
    if name in ("plot", "sklearn"):
        return import_module(f"{__name__}.{name}")
    if name == "__all__" or not name.startswith("_"):
        api = import_module(f"{__name__}.api")
        globals().update({public: getattr(api, public) for public in ["__all__", *api.__all__]})
    if name in globals():
        return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "plot", "sklearn"]
