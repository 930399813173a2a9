"""What the user should know about how a run ended."""

import numpy as np

from ..checks import plural
from ..em.outcome import Outcome
from ..em.run import CONVERGED, STALLED
from ..em.verdict import HEALTHY
from ..notes import Note, Option
from .hidden import hidden_notes
from .skew import skew_notes
from .survey import Subject

_MOST_NAMED = 5  # components in a note


def run_notes(subject: Subject, outcome: Outcome) -> list[str]:
    notes: list[str] = []
    if outcome.restarts:
        times = plural(outcome.restarts, "time")
        notes.append(f"An empty component was restarted ({times}) where the fit was poorest.")
    if outcome.status == STALLED:
        notes.append("The fit had not converged when its steps were lost in rounding. Give the columns like scales.")
    elif outcome.status != CONVERGED and subject.options.steps is None:
        steps = plural(len(outcome.trace) - 1, "step")
        notes.append(Note(f"The fit had not converged after {steps}. Raise ", Option("max_iter"), "."))
    notes += flaws(subject, outcome)
    if outcome.regularised:
        notes.append(
            "The rows support no exact maximum, so the fit is regularised: narrow components are held at a floor."
        )
    return notes + skew_notes(subject, outcome.components) + hidden_notes(subject, outcome.components)


def flaws(subject: Subject, outcome: Outcome) -> list[str]:
    """What is wrong with the components that their rows cannot support."""
    verdicts, weights = outcome.verdicts.tolist(), subject.recorded_weights(outcome.components)
    if set(verdicts) == {HEALTHY}:
        return []
    narrow = [j for j, verdict in enumerate(verdicts) if verdict > HEALTHY]
    thin = [f"{j} ({plural(round(weights[j] * subject.n, 1), 'row')})" for j, v in enumerate(verdicts) if v < HEALTHY]
    found: list[str] = [_narrow(subject, outcome, j) for j in narrow[:_MOST_NAMED]]
    if narrow[_MOST_NAMED:]:
        found.append(f"The same goes for {plural(len(narrow) - _MOST_NAMED, 'more component')}.")
    if thin:
        named = ", ".join(thin[:_MOST_NAMED]) + f" and {len(thin) - _MOST_NAMED:,} more" * (len(thin) > _MOST_NAMED)
        advice = "Consider fewer components, a simpler family, ", Option("noise", True), " or a prior."
        found.append(Note(f"Too few rows support component{'s' * (len(thin) > 1)} {named}. ", *advice))
    return found


def _narrow(subject: Subject, outcome: Outcome, j: int) -> str:
    column = outcome.verdicts[j]
    mean, sd = outcome.components.law.means[j, column], outcome.components.law.sds[j, column]
    values, name = subject.values[:, column], subject.columns.name(column)
    nearest = values[np.nanargmin(np.abs(values - mean))]
    others = np.count_nonzero((values != nearest) & (np.abs(values - mean) < 2 * sd))
    if others > np.count_nonzero(values == nearest):
        return f"Component {j} is flat: in it, {name} is determined by the other columns."
    pure = not others and abs(mean - nearest) < sd / 100
    nearest = subject.columns.in_user_units(nearest, column)
    return (
        f"Component {j} {'is a point mass at' if pure else 'would collapse on to the value'} {nearest:.6g} in {name}."
    )
