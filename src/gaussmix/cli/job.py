"""The flags of `fit` -> calls of the library."""

from collections.abc import Mapping
from typing import Any

from ..checks import number, whole_number
from ..errors import GaussmixError
from ..model.composition import Composition
from ..model.constraints import Constraints
from ..model.mixture import Mixture, mixture_of
from ..model.prior import Prior
from ..results import Fit
from ..verbs.bootstrap import Bootstrap, bootstrap
from ..verbs.cutoffs import CERTAINTY
from ..verbs.fit import fit, implied_k, parse_start
from ..verbs.many import Fits, fit_each, split_items
from ..verbs.options import Options
from ..verbs.selection import DEFAULT_KS, Selection, parse_request, select
from . import values
from .inputs import Data
from .terminal import flag

_PASSED_ON = {"effort", "tol", "max_iter", "steps", "checkpoint", "noise", "seed", "threads", "rank"}
_ONE_FIT = "needs a single fit"
_CONFLICTS = [
    ("start", ["effort"], "takes the place of the search"),
    ("steps", ["effort", "tol", "max_iter"], "takes exactly that many steps from one start"),
    ("by", ["each"], "fits all columns together"),
    ("truth", ["by", "each"], _ONE_FIT),
    ("checkpoint", ["by", "each"], _ONE_FIT),
    ("intervals", ["by", "each", "noise"], "gives one fit without a noise component"),
    ("scheduler", ["by", "each", "intervals"], "runs one fit of exact values"),
]


class Job:
    """What to fit. Mistakes in the flags are raised here, before the file is read."""

    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        self._given = {name for name, value in flags.items() if value is not None and value is not False}
        self._refuse_conflicts()
        self.many = bool(self._given & {"by", "each"})
        self.certainty = number(flags["certainty"], "--certainty", 0.5, 1) if "certainty" in self._given else CERTAINTY

        fixed = {name: values.fixed_values(flags[name], flag(name)) for name in vars(Constraints())}
        self._options: dict[str, Any] = {
            **{name: flags[name] for name in self._given & _PASSED_ON},
            "constraints": Constraints(**fixed) if self._given & fixed.keys() else None,
            "prior": Prior() if flags["prior"] else None,
            "distribution": values.choice(flags["distribution"], "--distribution") or "normal",
            "df": flags["df"] and values.entry(flags["df"]),
            "transform": values.choice(flags["transform"], "--transform"),
            "truncation": values.bounds(flags["truncation"]),
            "progress": True,
            # With --intervals, the weights are a histogram's counts.
            "weight_kind": flags["weight_kind"] or ("frequency" if "intervals" in self._given else None),
        }
        checked = Options(**self._options)
        self.threads = checked.threads

        start = None if flags["start"] is None else parse_start(values.starting_point(flags["start"]))
        if isinstance(start, Mixture) and flags["each"]:  # it is to serve columns of any name
            parts = start.composition
            start = mixture_of(Composition(parts.components, parts.columns._replace(names=None), parts.component_names))
        self.start_columns = start.columns if isinstance(start, Mixture) else None
        self._choose_candidates(start, checked)

    def _refuse_conflicts(self) -> None:
        for name, others, reason in _CONFLICTS:
            if name in self._given and (clashes := [other for other in others if other in self._given]):
                raise GaussmixError(f"{flag(name)} {reason}, so it cannot go with {flag(clashes[0])}. Leave one out.")
        if "weight_kind" in self._given and "sample_weight" not in self._given:
            raise GaussmixError("--weight-kind describes the rows' weights. Name their column with --sample-weight.")
        if "bootstrap" in self._given:
            whole_number(self._flags["bootstrap"], "--bootstrap", 2)
        elif "parametric" in self._given:
            raise GaussmixError("--parametric is a kind of bootstrap. Add --bootstrap 999.")

    def _choose_candidates(self, start: Any, checked: Options) -> None:
        flags, constraints = self._flags, self._options["constraints"]
        asked = None if flags["k"] is None else values.component_counts(flags["k"])
        if asked and len(asked) > 1 and constraints and constraints.k:
            raise GaussmixError(f"The fixed values are for {constraints.k} components. Leave out -k {flags['k']}.")
        k = implied_k(asked[0] if asked and len(asked) == 1 else None, start, constraints)
        ks = asked or ([k] if k else None if "labels" in self._given else list(DEFAULT_KS))
        several = ks is not None and len(ks) > 1
        default = "all" if several else "full"
        families = values.names([default if flags["covariance"] is None else flags["covariance"]], "--covariance")
        criterion = "bic" if flags["criterion"] is None else flags["criterion"]
        parse_request(ks or 1, families, criterion, constraints)
        checked.check_rank(families)

        self._most_components = max(ks or [0])
        self.selecting = several or checked.compares or len(families) > 1 or families[0].lower() == "all"
        if ks is None and (self.selecting or self.many):
            raise GaussmixError("--labels alone does not settle the number of components here. Add -k.")
        if self.selecting:
            if single := sorted(self._given & {"start", "steps", "checkpoint"}):
                raise GaussmixError(
                    f"{flag(single[0])} needs one model, not a choice. Give one -k and one --covariance."
                )
            self._options |= {"k": ks, "covariance": families, "criterion": criterion}
        elif "criterion" in self._given:
            raise GaussmixError("--criterion chooses among models, and there is only one. Give a range such as -k 1-9.")
        else:
            self._options |= {"k": k, "covariance": families[0], "start": start}

    def fit(self, data: Data) -> Fit | Selection:
        verb: Any = select if self.selecting else fit
        return verb(data.values, **data.given, **self._options)

    def fit_each(self, data: Data) -> Fits:
        return fit_each(data.values, by=data.groups, **data.given, **self._options)

    def bootstrap(self, fitted: Fit, data: Data) -> Bootstrap | None:
        if "bootstrap" not in self._given:
            return None
        options = {name: self._flags[name] for name in ("parametric", "seed", "threads")}
        return bootstrap(fitted, data.values, self._flags["bootstrap"], progress=True, **data.given, **options)

    def bootstrap_each(self, fits: Fits, data: Data) -> list[Bootstrap | GaussmixError | None]:
        """None where there is no fit, or no bootstrap was asked for."""
        results: list[Bootstrap | GaussmixError | None] = [None] * len(fits)
        if "bootstrap" in self._given:
            items, _ = split_items(data.values, data.groups, data.given, self._most_components)
            for place, (fitted, item) in enumerate(zip(fits, items, strict=True)):
                try:
                    if isinstance(fitted, Fit):
                        results[place] = self.bootstrap(fitted, Data(item.data, item.given))
                except GaussmixError as error:
                    results[place] = error
        return results
