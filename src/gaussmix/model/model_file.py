"""The saved format: versioned JSON whose numbers read back to the same bits. See docs/reference.md."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ..atomic import replacing
from ..checks import finite_array
from ..errors import GaussmixError
from ..kernels.relations import MOST_RELATED
from .components import Components
from .noise import Noise
from .parsing import check_positive_definite, parse_means, parse_weights
from .set_aside import SetAside

FORMAT, VERSION = "gaussmix.mixture", 1


def to_document(
    components: Components,
    noise: Noise | None,
    set_aside: SetAside | None,
    columns: tuple[str, ...] | None,
    names: tuple[str, ...] | None,
) -> dict[str, Any]:
    name, spread = ("variances", components.variances) if components.diagonal else ("covariances", components.matrices)
    arrays = {"weights": components.weights, "means": components.means, name: spread}
    return {
        "format": FORMAT,
        "version": VERSION,
        "columns": columns,
        "component_names": names,
        **{key: finite_array(array, f"The {key}") for key, array in arrays.items()},  # JSON has no infinity
        "noise": noise and vars(noise),
        "set_aside": set_aside and set_aside._asdict(),
    }


def plain(value: Any) -> Any:
    """With lists for arrays, so that documents compare."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def write(document: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """One field to a line."""
    try:
        fields = [_encode(key) + b": " + _encode(value) for key, value in document.items()]
    except orjson.JSONEncodeError as error:
        raise GaussmixError(f"A column's or component's name is not valid text ({error}). Rename it.") from error
    with replacing(path) as scratch:
        scratch.write_bytes(b"{\n  %b\n}\n" % b",\n  ".join(fields))


def _encode(value: Any) -> bytes:
    return orjson.dumps(value, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        document = orjson.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise GaussmixError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise GaussmixError(f"{path} is damaged, or is not a saved model ({error}). Save the model again.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise GaussmixError(f"{path} is not a gaussmix model. Use a file written by Mixture.save or --out.")
    if document.get("version") != VERSION:
        raise GaussmixError(
            f"{path} has format version {document.get('version')!r}, and this gaussmix reads version {VERSION}. "
            "Upgrade gaussmix."
        )
    return document


def from_document(document: dict[str, Any]) -> tuple[Components, Noise | None, SetAside | None]:
    """Checks every number, since compiled code trusts them."""
    means = parse_means(document["means"])
    k, d = means.shape
    noise = None if document["noise"] is None else Noise(**document["noise"])
    if "variances" in document:
        covariances = finite_array(document["variances"], "The variances").reshape(k, 1, d)
        if not (covariances > 0).all():
            raise ValueError("a variance is not positive")
    else:
        covariances = finite_array(document["covariances"], "The covariances").reshape(k, d, d)
        check_positive_definite(covariances)
    weights = parse_weights(list(document["weights"]), k, 1 - (noise.weight if noise else 0))
    set_aside = None if document["set_aside"] is None else _set_aside(document["set_aside"], d)
    return Components(weights, means, covariances), noise, set_aside


def _set_aside(fields: dict[str, Any], d: int) -> SetAside:
    kept, columns, intercepts, slopes, tolerances = (finite_array(fields[name], name) for name in SetAside._fields)
    count = len(columns)
    if sorted([*kept.reshape(d), *columns]) != list(range(d + count)) or not (tolerances > 0).all():
        raise ValueError("the columns that were set aside do not match the others")
    if slopes.reshape(count, d).any(axis=0).sum() > MOST_RELATED:
        raise ValueError(f"the relations involve over {MOST_RELATED} columns")
    return SetAside(
        kept.astype(np.int64),
        columns.astype(np.int64),
        intercepts.reshape(count),
        slopes.reshape(count, d),
        tolerances.reshape(count),
    )
