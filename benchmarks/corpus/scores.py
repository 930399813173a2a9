"""Default fits to the corpus, scored on likelihood, groups, fresh rows and time."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import gaussmix as gm

from ..report import NONE, Request, duration, print_table
from ..timing import once
from .cases import Case, cases
from .optima import is_healthy, known

_SLACK = 0.5
_SEEDS = 3
_WORST_LOSS = 5.0  # for each held-out row, against a fit to those rows and their classes


def _scores(case: Case, best: float | None, seed: int) -> dict[str, Any]:
    seconds, fit = once(partial(gm.fit, case.rows, case.k, covariance=case.covariance, seed=seed))
    scores = {"kind": case.kind, "seconds": seconds, "ari": np.nan, "loss": np.nan}
    if case.classes is not None:
        scores["ari"] = gm.confusion(case.classes[case.classes >= 0], fit.predict(case.rows)[case.classes >= 0]).ari
    if case.held_out is not None:
        ideal = gm.fit(case.held_out, case.k, covariance=case.covariance, labels=case.held_out_classes)
        scores["loss"] = min(
            (ideal.mixture.logpdf(case.held_out) - fit.mixture.logpdf(case.held_out)).mean(), _WORST_LOSS
        )
    rated = best is not None
    return scores | {
        "rated": rated,
        "miss": rated and fit.loglik < best - _SLACK,
        "flawed": rated and not is_healthy(fit, case),
    }


def run(request: Request) -> None:
    """The half that no constant was tuned on."""
    optima = known()
    chosen = [case for case in cases(request.data) if not case.tuning and request.wants(case.name)]
    frame = pd.DataFrame(_scores(case, optima.get(case.name), seed) for case in chosen for seed in range(_SEEDS))
    print_table(
        {
            "kind": kind,
            "fits": str(len(part)),
            "with a healthy optimum known": str(part["rated"].sum()),
            f"over {_SLACK} below it": str(part["miss"].sum()),
            "not healthy": str(part["flawed"].sum()),
            "ARI": f"{part['ari'].mean():.3f}",
            "held-out loss": f"{part['loss'].mean():.3f}" if part["loss"].notna().any() else NONE,
            "time": duration(np.exp(np.log(part["seconds"]).mean())),
        }
        for kind, part in [*frame.groupby("kind", sort=False), ("all", frame)]
    )
