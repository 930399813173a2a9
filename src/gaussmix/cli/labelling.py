"""The columns that are added to a user's rows."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from ..groups import Grouped
from ..intervals import Intervals
from ..model.mixture import Mixture
from ..results import Fit
from ..tables import Table
from ..tables.categories import categories
from ..tables.table import placeholder
from ..verbs.many import Fits
from .inputs import Input

_BATCH_CELLS = 1 << 20
_GROUPS_TOGETHER = 100
Columns = dict[str, np.ndarray | pl.Series]


def scores(
    model: Mixture | Grouped, rows: Table | Intervals, density: bool = False, errors: Any = None, truncation: Any = None
) -> pl.DataFrame:
    """Each row's label, posteriors and uncertainty. A row with no observed value gets none."""
    columns = _by_component(model, rows, errors) if isinstance(model, Mixture) else _by_group(model, rows, errors)
    if density:
        columns["log_density"] = mixture_in(model).logpdf(rows, errors=errors, truncation=truncation)
    return pl.DataFrame(columns).select(pl.when(pl.Series(observed(rows))).then(pl.all()))


def mixture_in(model: Mixture | Grouped) -> Mixture:
    return model if isinstance(model, Mixture) else model.mixture


def _by_group(model: Grouped, rows: Table | Intervals, errors: Any) -> Columns:
    posteriors = model.posterior(rows, errors=errors)
    columns = label_columns(model, posteriors.argmax(axis=1))
    columns |= {f"posterior_{name}": p for name, p in zip(model.names, posteriors.T, strict=True)}
    return columns | {"uncertainty": 1 - posteriors.max(axis=1)}


def _by_component(mixture: Mixture, rows: Table | Intervals, errors: Any) -> Columns:
    posteriors = mixture.posterior(rows, errors=errors)
    columns = label_columns(mixture, mixture.predict(rows, errors=errors))
    columns |= {f"posterior_{name}": p for name, p in zip([*range(mixture.k), "noise"], posteriors.T, strict=False)}
    columns["uncertainty"] = mixture.uncertainty(rows, errors=errors)
    for c, true in enumerate(() if errors is None else mixture.denoise(rows, errors).T):
        columns[f"denoised_{mixture.columns[c] if mixture.columns else placeholder(c)}"] = true
    if mixture.d == 1 and not isinstance(rows, Intervals):
        columns["threshold_class"] = pl.Series(mixture.classify(rows)).replace(-1, None)
    return columns


def scored_batches(
    model: Mixture | Grouped, source: Input, density: bool = False
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """The file's rows and their scores, few enough at a time that many components do not fill the memory."""
    step = max(_BATCH_CELLS // (model.k + 4), 1)
    for sheet in source.sheets:
        errors = source.errors(sheet)
        for start in range(0, len(sheet.frame), step):
            rows = source.measurements(sheet, part := slice(start, start + step))
            with source.numbering_rows(sheet, start):
                scored = scores(model, rows, density, _part(errors, part), source.truncation)
            yield sheet.frame.slice(start, step), scored


def _part(errors: np.ndarray | None, index: Any) -> np.ndarray | None:
    return None if errors is None else errors[index]


def label_columns(model: Mixture | Grouped, labels: np.ndarray) -> Columns:
    if isinstance(model, Grouped):
        return {"label": pl.Series(model.names, strict=False).gather(labels)}
    if model.component_names is None:
        return {"label": labels}
    return {"label": labels, "label_name": pl.Series([*model.component_names, "noise"]).gather(labels)}


def observed(rows: Table | Intervals) -> np.ndarray:
    if isinstance(rows, Intervals):
        return np.isfinite(rows.lower) | np.isfinite(rows.upper)
    return ~np.isnan(rows.values).all(axis=1)


def scores_by_column(fits: Fits, rows: Table, errors: np.ndarray | None) -> pl.DataFrame:
    parts = (
        scores(copy(fit.mixture), rows.take(columns=[c]), errors=_part(errors, np.s_[:, c])).select(
            pl.all().name.prefix(f"{name}_")
        )
        for c, (name, fit) in enumerate(zip(fits.names, fits, strict=True))
        if isinstance(fit, Fit)
    )
    return pl.DataFrame([column for part in parts for column in part])


def group_members(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each group, in the order of `fit_each`."""
    codes = categories(groups, "--by")[1]
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes + 1))[:-1])[1:]


def scores_by_group(fits: Fits, rows: Table, groups: np.ndarray, errors: np.ndarray | None) -> pl.DataFrame:
    """Each row under its own group's mixture."""
    fitted = [(fit, members) for fit, members in zip(fits, group_members(groups), strict=True) if isinstance(fit, Fit)]
    fitted.sort(key=lambda pair: -pair[0].k)  # the largest sets the order of the columns
    # Each mixture is copied so that its scratch for scoring is let go, and small frames are merged as they come.
    frames = (
        scores(copy(fit.mixture), rows.take(members), errors=_part(errors, members)).with_columns(
            row=pl.Series(members)
        )
        for fit, members in fitted
    )
    parts = [
        pl.concat(islice(frames, _GROUPS_TOGETHER), how="diagonal", rechunk=True) for _ in fitted[::_GROUPS_TOGETHER]
    ]
    everyone = pl.DataFrame({"row": np.arange(len(groups))})
    return everyone.join(pl.concat(parts, how="diagonal"), "row", how="left", maintain_order="left").drop("row")


def beside(frame: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    return frame.hstack(added.rename(renamings(frame.columns, added.columns)))


def renamings(existing: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """New names for the added columns that the input has already."""
    theirs = {name.casefold() for name in existing}
    taken, renamed = theirs | {name.casefold() for name in added}, {}
    for name in added:
        if name.casefold() in theirs:
            renamed[name] = name
            while renamed[name].casefold() in taken:
                renamed[name] = f"gaussmix_{renamed[name]}"
            taken.add(renamed[name].casefold())
    return renamed
