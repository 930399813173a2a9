"""`fit_each`: a separate fit for each column, item or group."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ..checks import Integers
from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..fields import Given, columns_named, given_in, is_numeric
from ..model.constraints import Constraints
from ..model.prior import Prior
from ..notes import LeftOut, Note, Option
from ..results import Fit
from ..sources.weighting import WeightKind, are_counts
from ..tables import Table, as_censored_table
from ..tables.categories import Categories, categories
from ..tables.row_numbers import row_numbers
from ..tables.splitting import frame_columns, split_off
from ..tables.table import find_columns
from ..threads import each
from . import side_by_side
from .fit import fit_data, implied_k, parse_start
from .options import Options
from .progress import Progress, reporting
from .recording import fields_by_column
from .selection import parse_request, select_source

_PORTION = 128


class Fits(Summarised, Sequence[Fit | GaussmixError]):
    """Fits in the order of their input, found by position or by name. A failure is its error."""

    def __init__(self, names: Iterable[Any], results: Iterable[Fit | GaussmixError], notes: Iterable[str] = ()) -> None:
        self.names, self._results, self.notes = list(names), tuple(results), tuple(notes)

    def __len__(self) -> int:
        return len(self._results)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return Fits(self.names[key], self._results[key])
        if isinstance(key, str) and key not in self.names:
            raise KeyError(key)
        return self._results[self.names.index(key) if isinstance(key, str) else key]

    @cached_property
    def table(self) -> Listing:
        """A row for each fit. Those in one dimension show their parameters and thresholds."""
        rows = [{"name": name, **_describe(result)} for name, result in zip(self.names, self, strict=True)]
        columns = Listing.of_rows(rows).to_dict()
        return Listing(
            {
                **{n: c for n, c in columns.items() if n not in ("notes", "error")},
                "notes": [row.get("notes") for row in rows],
                "error": [row.get("error") for row in rows],
            }
        )

    def summary(self) -> list[str | Listing]:
        failed = sum(isinstance(result, GaussmixError) for result in self)
        return [
            f"{len(self) - failed:,} fitted, {failed:,} failed",
            self.table,
            *(Note("Note: ", note) for note in self.notes),
        ]


def _describe(result: Fit | GaussmixError) -> dict[str, Any]:
    if isinstance(result, GaussmixError):
        return {"error": str(result)}
    mixture = result.mixture
    row = {name: getattr(result, name) for name in ("n", "k", "covariance", "loglik", "bic", "converged")}
    row |= {"distribution": mixture.distribution} if mixture.df is not None else {}
    row |= {"transform": mixture.transform.formula(0)} if mixture.transform and mixture.d == 1 else {}
    parameters = {"weight": mixture.weights} | ({} if mixture.df is None else {"df": mixture.df})
    if mixture.d == 1:
        parameters |= {"median": mixture.medians[:, 0]} if mixture.transform else {}
        parameters |= {
            "mean": mixture.means[:, 0],
            "sd": mixture.sds[:, 0],
            "threshold": mixture.thresholds(),
        }
    for kind, values in parameters.items():
        row |= {f"{kind}_{j}": value for j, value in enumerate(values.tolist())}
    return row | {"notes": " ".join(result.notes) or None}


def fit_each(
    data: Any,
    k: int | Iterable[int] | None = None,
    *,
    by: Any = None,
    covariance: str | Iterable[str] | None = None,
    criterion: str = "bic",
    start: Any = None,
    steps: int | None = None,
    distribution: str | list[str] = "normal",
    df: float | str | None = None,
    transform: Any = None,
    rank: int | None = None,
    errors: Any = None,
    truncation: Any = None,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    labels: Any = None,
    constraints: Constraints | None = None,
    prior: Prior | None = None,
    noise: bool = False,
    effort: float = 1,
    tol: float | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
) -> Fits:
    """Fit each column of a table, each item of a list or dict, or each group of rows.

    Args:
        k: one number, as for `fit`; or several, and each item gets the best of its own `select`.
        by: each row's group, or the name of the column that holds it.
        covariance: full for one k, and all families for several, by default.
        sample_weight, labels: for each row of a table; for a list, a list with an entry for each item.

    The other options are those of `fit` and `select`, and apply to each item alone.
    """
    options = Options.of(locals())
    solver = _Solver(k, covariance, criterion, parse_start(start), replace(options, threads=1, progress=None))
    items, notes = split_items(data, by, options.given, solver.most_components)
    for by_column in (transform, truncation):
        if isinstance(by_column, Mapping) and items and items[0].column is not None:
            find_columns([str(item.name) for item in items], len(items), list(by_column))
    results: list[Any] = [None] * len(items)
    done = count(1)
    with reporting(progress) as report:

        def work(places: list[int]) -> None:
            for place, result in zip(places, solver.solve([items[place] for place in places]), strict=True):
                results[place] = result
                report(Progress("Fitting", next(done), len(items)))

        each(work, solver.portions(items), options.threads)
    return Fits((item.name for item in items), results, notes)


class _Item(NamedTuple):
    name: Any
    data: Any
    given: Given
    weight_kind: WeightKind | None = None  # as the whole column shows, though this item's part may be whole numbers
    column: int | None = None  # its place, if it is one of a table's columns


class _Solver:
    def __init__(self, k: Any, covariance: Any, criterion: str, start: Any, options: Options) -> None:
        """Mistakes in the options are raised here, once, rather than for every item."""
        self._start, self._options = start, options
        self._choosing = np.iterable(k) or not isinstance(covariance, str | None) or str(covariance).lower() == "all"
        self._covariance = covariance or ("all" if self._choosing else "full")
        self._choosing |= options.compares
        if self._choosing and (start is not None or options.steps is not None):
            raise GaussmixError("start and steps need a single k and a single family.")
        if not self._choosing and (k := implied_k(k, start, options.constraints)) is None:
            raise GaussmixError("Say how many components to fit: give ", Option("k"), " a number or a range.")
        if not self._choosing and criterion != "bic":
            raise GaussmixError("A criterion has no meaning with a single k and a single family.")
        self._request = parse_request(k, self._covariance, criterion, options.constraints)
        self.most_components = self._request.ks[-1]
        options.check_rank(self._request.covariances or ["all"])
        extras = (start, options.steps, options.constraints, options.prior, options.transform, options.truncation)
        self._plain = all(extra is None for extra in extras) and not (
            options.noise or options.compares or options.tails
        )

    def portions(self, items: list[_Item]) -> list[list[int]]:
        """The items' places. Those that suit the fast way go together with others of like length."""
        suited = sorted((len(item.data.values), place) for place, item in enumerate(items) if self._suits(item))
        together = [[place for _, place in suited[at : at + _PORTION]] for at in range(0, len(suited), _PORTION)]
        return [[place] for place, item in enumerate(items) if not self._suits(item)] + together

    def solve(self, items: list[_Item]) -> list[Fit | GaussmixError]:
        fits: list[Fit | None] = [None] * len(items)
        if self._suits(items[0]):
            fits = side_by_side.fit_columns([item.data for item in items], self._request, self._options, self._choosing)
        return [fit or self._solve_alone(item) for fit, item in zip(fits, items, strict=True)]

    def _suits(self, item: _Item) -> bool:
        bare = isinstance(item.data, Table) and not item.data.notes and item.data.censored is None and not item.given
        return (
            self._plain and bare and item.data.values.shape[1] == 1 and len(item.data.values) <= side_by_side.MOST_ROWS
        )

    def _solve_alone(self, item: _Item) -> Fit | GaussmixError:
        request, options = self._request, self._options
        options = replace(options, given=item.given, weight_kind=options.weight_kind or item.weight_kind)
        if item.column is not None:
            options = options.for_column(item.name, item.column)
        try:
            if not self._choosing:
                return fit_data(item.data, request.ks[0], self._covariance, options, self._start)
            source, classes = options.open(item.data, request.classes(options))
            return select_source(source, request, options, classes).best
        except GaussmixError as error:
            return GaussmixError(*error.args)  # without the traceback, which holds the rows


def _tabled(data: Any) -> Any:
    """A table if the data are in memory and make one; anything else is left for its own fit to read or refuse."""
    with suppress(GaussmixError):
        if isinstance(data, np.ndarray | list | tuple) or hasattr(data, "to_numpy"):
            return as_censored_table(data)
    return data


def split_items(data: Any, by: Any, given: Given, k: int) -> tuple[list[_Item], tuple[str, ...]]:
    """What each fit is of, and notes on the whole. `k` is the most components."""
    if by is None and isinstance(data, Mapping | list | tuple) and not isinstance(data, Table):
        named = list(data.items() if isinstance(data, Mapping) else enumerate(data))
        if not named or np.isscalar(named[0][1]):
            raise GaussmixError("fit_each takes a table, or a list of data sets. For one data set, use gm.fit.")
        shares = {option: _for_each_item(option, value, [name for name, _ in named]) for option, value in given.items()}
        return [
            _Item(name, _tabled(rows), given_in({option: share[place] for option, share in shares.items()}))
            for place, (name, rows) in enumerate(named)
        ], ()
    data, roles = split_off(data, {**given, "by": by})
    by, given = roles["by"], given_in(roles)
    if by is None and (columns := frame_columns(data)):
        own = fields_by_column(given, len(columns))
        return [_Item(name, _tabled(column), own[c], column=c) for c, (name, column) in enumerate(columns)], ()
    table = values, names, notes = as_censored_table(data)
    given = given | {option: row_numbers(option, given[option], len(values)) for option in filter(is_numeric, given)}
    if by is not None:
        return _groups(table, by, given, k)
    return [
        _Item(names[c] if names else c, table.take(columns=slice(c, c + 1)), own, column=c)
        for c, own in enumerate(fields_by_column(given, values.shape[1]))
    ], notes


def _groups(table: Table, by: Any, given: Given, k: int) -> tuple[list[_Item], tuple[str, ...]]:
    table.check_censoring()
    (values, _, notes), weights = table, given.get("sample_weight")
    kind: WeightKind | None = None if weights is None or are_counts(weights) else "sampling"
    groups, codes = categories(by, "by")
    classes = {option: categories(value, option) for option, value in given.items() if not is_numeric(option)}
    if any(len(column) != len(values) for column in (codes, *(found.codes for found in classes.values()))):
        raise GaussmixError(f"by and labels need an entry for each of the {len(values)} rows.")
    ungrouped, *members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes + 1))[:-1])
    if len(ungrouped):
        notes += (LeftOut(f"Left out the rows that have no group: {len(ungrouped):,}."),)

    def part(option: str, rows: Integers) -> Any:
        return _labels_of_group(classes[option], rows, k) if option in classes else given[option][rows]

    return [
        _Item(group, table.take(rows), {option: part(option, rows) for option in given}, kind)
        for group, rows in zip(groups, members, strict=True)
    ], notes


def _labels_of_group(labels: Categories, rows: Integers, k: int) -> Any:
    """A class has the same component in every group, unless the groups have more classes between them than k."""
    codes = labels.codes[rows]
    if len(labels.values) <= k:
        return Categories(labels.values, codes)
    return [None if code < 0 else labels.values[code] for code in codes.tolist()]


def _for_each_item(option: str, extra: Any, names: list[Any]) -> list[Any]:
    if columns_named(option, extra):
        return [extra] * len(names)
    if isinstance(extra, Mapping):
        return [extra.get(name) for name in names]
    if len(extra) != len(names):
        raise GaussmixError(f"With a list of {len(names)} data sets, {option} needs one entry for each.")
    return list(extra)
