"""The saved format: versioned JSON whose numbers read back to the same bits. See docs/reference.md."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ..atomic import replacing
from ..errors import GaussmixError
from .composition import Composition

FORMAT, VERSION = "gaussmix.mixture", 2
_FIRST_KEYS = {
    "columns",
    "component_names",
    "weights",
    "means",
    "covariances",
    "variances",
    "noise",
    "set_aside",
    "job",
}


def _headed(document: dict[str, Any]) -> dict[str, Any]:
    """With the first version that can hold it, since each only added keys."""
    return {"format": FORMAT, "version": 1 if document.keys() <= _FIRST_KEYS else VERSION} | document


def plain(composition: Composition) -> dict[str, Any]:
    """The document with lists for arrays, so that documents compare."""
    return _with_lists(_headed(composition.saved()))


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def write(document: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """One field to a line."""
    try:
        fields = [_encode(key) + b": " + _encode(value) for key, value in _headed(document).items()]
    except orjson.JSONEncodeError as error:
        raise GaussmixError(f"A column's or component's name is not valid text ({error}). Rename it.") from error
    with replacing(path) as scratch:
        scratch.write_bytes(b"{\n  %b\n}\n" % b",\n  ".join(fields))


def _encode(value: Any) -> bytes:
    return orjson.dumps(value, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY)


def load[Model](path: str | os.PathLike[str], build: Callable[[dict[str, Any]], Model]) -> Model:
    document = read(path)
    try:
        return build(document)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"It has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise GaussmixError(f"The model file {path} is damaged. {cause}. Save the model again.") from error


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        document = orjson.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise GaussmixError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise GaussmixError(f"{path} is damaged, or is not a saved model ({error}). Save the model again.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise GaussmixError(f"{path} is not a gaussmix model. Use a file written by Mixture.save or --out.")
    if repr(document.get("version")) not in map(str, range(1, VERSION + 1)):
        raise GaussmixError(
            f"{path} has format version {document.get('version')!r}, and this gaussmix reads up to version {VERSION}. "
            "Upgrade gaussmix."
        )
    return document
