"""One run of the library's EM, stopped and reported in scikit-learn's terms."""

import math
from typing import NamedTuple

from ..em.problem import Stopping
from ..results import Fit
from ..verbs.options import Options


class PlainSteps(Options):
    """Textbook steps, until the objective over n changes by less than `tol`. The search stays on."""

    def stopping(self, n: float) -> Stopping:
        stopping = super().stopping(n)
        return stopping._replace(tol=stopping.tol * n, plain=True)


class Initialisation[Fitted](NamedTuple):
    fit: Fitted
    converged: bool
    lower_bounds: list[float]  # one for each step
    notes: tuple[str, ...]

    @property
    def lower_bound(self) -> float:
        return self.lower_bounds[-1] if self.lower_bounds else -math.inf

    def describe(self, detailed: bool, interval: int, seconds: float, earlier_bound: float) -> str:
        """What `verbose` prints. The steps ran in compiled code, so they share the time equally."""
        bounds, lines = [earlier_bound, *self.lower_bounds], []
        for step in range(interval, len(bounds), interval):
            lapse, change = seconds * interval / len(self.lower_bounds), bounds[step] - bounds[step - 1]
            lines.append(f"  Iteration {step}" + f"\t time lapse {lapse:.5f}s\t ll change {change:.5f}" * detailed)
        ending = "Initialization converged." if self.converged else "Initialization did not converge."
        details = f" time lapse {seconds:.5f}s\t lower bound {self.lower_bound:.5f}."
        return "\n".join([*lines, ending + details * detailed])


def initialisation(fit: Fit, options: Options) -> Initialisation[Fit]:
    """The bounds are the mean log-likelihood before each step."""
    # The library's own test takes one more step to see that nothing is left to gain, and discards it.
    looked_ahead = fit.converged and not isinstance(options, PlainSteps)
    return Initialisation(fit, fit.converged, (fit.trace[: fit.n_iter + looked_ahead] / fit.n).tolist(), fit.notes)
