"""The text of flags -> the library's values."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import GaussmixError
from ..model.mixture import Mixture
from ..verbs.limits import MOST_COMPONENTS

_LIKELY_MEANT = {
    "--weights": " A column of row weights is --sample-weight.",
    "--covariances": " A family is --covariance.",
}


def names(lists: Sequence[str], flag: str) -> list[str]:
    """Comma-separated names; one that holds a comma goes in double quotes."""
    found = [name.strip() for row in csv.reader(" ".join(text.splitlines()) for text in lists) for name in row]
    if not found or not all(found):
        raise GaussmixError(f"{flag} has an empty name. Separate the names with single commas.")
    return found


def missing_codes(lists: Sequence[str]) -> list[str]:
    """Commas separate codes, as in 998,999, unless they read as decimals that do not rise, as in -200,0 or 99,9."""
    codes: list[str] = []
    for text in lists:
        pair = re.fullmatch(r"-?(\d+),(\d+)", text)
        codes += [text] if pair and int(pair[2]) <= int(pair[1]) else filter(None, text.split(","))
    return codes


def component_counts(text: str) -> list[int]:
    counts: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?", part)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= low <= high <= MOST_COMPONENTS:
            raise GaussmixError(
                f"-k {text} is not understood. Give a number from 1 to {MOST_COMPONENTS:,}, a range such as 1-9, "
                "or a list such as 2,4,8."
            )
        counts.update(range(low, high + 1))
    return sorted(counts)


def choice(text: str | None, flag: str) -> Any:
    """A name; a list of several; or a dict, from pairs such as a=log."""
    found = [] if text is None else names([text], flag)
    pairs = [name.rpartition("=") for name in found]
    if not any(equals for _, equals, _ in pairs):
        return found if len(found) > 1 else next(iter(found), None)
    if not all(column for column, _, _ in pairs):
        raise GaussmixError(f"{flag} {text} mixes names with pairs. Give a column for each, as in a=log,b=logit.")
    return {column.strip(): name for column, _, name in pairs}


def bounds(lists: Sequence[str] | None) -> Any:
    """A pair for all columns; or a dict, from pairs such as a=5,9. A blank is an open end."""
    found: dict[str | None, tuple[Any, ...]] = {}
    for text in (part for listed in lists or () for part in listed.removesuffix(";").split(";")):
        column, _, pair = text.rpartition("=")
        ends, name = tuple(map(entry, re.split("[,:]", pair))), column.strip() or None
        if len(ends) != 2 or any(isinstance(end, str) for end in ends) or re.search("=[^=]*,", column):
            raise GaussmixError(
                f"--truncation {text} is not understood. Give bounds as 5,9 or 0,inf or 'a=5,9;b=0,inf'."
            )
        if name in found or (found and None in (name, *found)):
            raise GaussmixError("--truncation bounds a column twice. Give one pair for all, or one for each by name.")
        found[name] = ends
    return found.get(None, found or None)


def fixed_values(text: str | None, flag: str) -> Any:
    """An entry for each component, or one for all."""
    if text is None:
        return None
    entries = _entries(text, flag)
    alone = entries[0] if len(entries) == 1 and ";" not in text and "[" not in text else entries
    # The library would take any word as the name of one shared value.
    if isinstance(alone, str) and alone != "equal":
        hint = _LIKELY_MEANT.get(flag, "")
        raise GaussmixError(
            f"{flag} {text} is not understood. Give a number, an entry for each component, or equal.{hint}"
        )
    return alone


def is_model_path(start: str) -> bool:
    return not re.fullmatch(r"\s*[\[{].*[\]}]\s*|[-+\d.,;eE\s]+", start, re.DOTALL)


def starting_point(text: str) -> Any:
    """A saved model, the means, or the arguments of a `Mixture` as JSON."""
    if is_model_path(text):
        return Mixture.load(Path(text))
    if not text.lstrip().startswith("{"):
        return _entries(text, "--start")
    fields = _json(text, "--start")
    if unknown := fields.keys() - {"weights", "means", "covariances", "sds"}:
        raise GaussmixError(f"--start has no field {min(unknown)!r}. Use weights, means, and sds or covariances.")
    return Mixture(**fields)


def _entries(text: str, flag: str) -> list[Any]:
    """Commas separate components; or semicolons do, and commas separate columns."""
    if text.lstrip().startswith("["):
        return _json(text, flag)
    if ";" not in text:
        return [entry(cell) for cell in text.split(",")]
    rows = [[entry(cell) for cell in row.split(",")] for row in text.strip().removesuffix(";").split(";")]
    return [row[0] if len(row) == 1 else row for row in rows]


def entry(cell: str) -> float | str | None:
    try:
        return float(cell)
    except ValueError:
        return None if cell.strip().lower() in ("", "free", "none", "na") else cell.strip()


def _json(text: str, flag: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise GaussmixError(f"{flag} is not valid JSON ({error}). Check its brackets and quotes.") from error
