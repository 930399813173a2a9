"""The degrees of freedom's part of the M step."""

from ...compiled.routines import routine
from ...compiled.views import Vector
from ...kernels.records import Parameters, Statistics
from ...kernels.student import log_less_digamma
from ..workspace import Model
from .update import TINY

_TRUSTED = 4.0  # the factor by which a tail may shrink in one step; the curvature grows on the way


@routine
def update_tails(model: Model, statistics: Statistics, current: Parameters, result: Parameters) -> None:
    """A scoring step on the observed likelihood (Liu and Rubin, 1994), since EM's own step crawls."""
    k = len(result.tails)
    for j in range(k):
        rows = score = information = 0.0
        for other in range(0 if model.equal_tails else j, k if model.equal_tails else j + 1):
            rows += statistics.counts[other]
            score += statistics.tail_scores[other]
            information += statistics.tail_information[other]
        tail = current.tails[j]
        scored = max(tail + score / (information + TINY), tail / _TRUSTED)
        moved = _textbook_tail(tail, score / (rows + TINY)) if model.textbook else scored
        result.tails[j] = min(max(moved, model.least_tail), model.most_tail) if moved == moved else tail
        model.gradient.tails[j] = (result.tails[j] - tail) * information / (k if model.equal_tails else 1)


@routine
def _textbook_tail(tail: float, mean_score: float) -> float:
    """The root of EM's equation for ν, whose left side is nearly proportional to 1/ν."""
    target = log_less_digamma(0.5 / tail) + 2 * tail * tail * mean_score
    for _ in range(20):
        tail *= target / log_less_digamma(0.5 / tail)
    return tail


@routine
def restrict_tails(model: Model, tails: Vector) -> None:
    for j in range(len(tails)):
        tails[j] = min(max(tails[0 if model.equal_tails else j], model.least_tail), model.most_tail)
