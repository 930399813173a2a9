"""Every feature beside the fastest peer that has it, worst first."""

from functools import lru_cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from . import fitting_cases, other_cases
from .cases import AS_GOOD, Case
from .peers import SKLEARN, installed
from .problems import Problem, Shape
from .report import NONE, Request, Row, beside, duration, print_table, times
from .timing import Timed, once

CASES = [*fitting_cases.CASES, *other_cases.CASES]
GOAL = 2  # times the fastest peer
ROUNDING = 0.01  # of a total log-likelihood or BIC

problem_of = lru_cache(maxsize=3)(Problem)


class Measured(NamedTuple):
    case: Case
    shape: Shape
    ours: Timed
    peers: dict[str, Timed]
    matched: Timed | None

    @property
    def ratio(self) -> float:
        return min((peer.seconds for peer in self.peers.values()), default=inf) / self.ours.seconds

    def quality(self, peer: str) -> str:
        """Our score beside a peer's, or for many fits the share in which ours is as good."""
        ours, theirs, criterion = self.ours.result, self.peers[peer].result, self.case.criterion
        if len(ours) == 1:
            return f"{criterion} {theirs[0]:.1f}"
        gains = (ours[: len(theirs)] - theirs) * (-1 if criterion == "bic" else 1)
        return f"our {criterion} as good on {np.mean(~(gains < -ROUNDING)):.1%}"

    def peer(self, name: str) -> str:
        quality = f", {self.quality(name)}" if self.case.criterion else ""
        return f"{name} {beside(self.peers[name].seconds, self.ours.seconds)}{quality}"

    def row(self) -> Row:
        score = f", {self.case.criterion} {self.ours.result[0]:.1f}" if len(self.ours.result) == 1 else ""
        return {"feature": self.case.name, "input": str(self.shape), "gaussmix": duration(self.ours.seconds) + score}


def measure(case: Case, shape: Shape) -> Measured:
    problem = problem_of(shape)
    ours = case.time_ours(problem)
    peers = {name: case.time_peer(name, problem) for name in case.peers if installed(name)}
    measured = Measured(case, shape, ours, peers, None)
    if case.matched and measured.ratio < GOAL and peers[SKLEARN].result[0] < ours.result[0] - AS_GOOD:
        return measured._replace(matched=once(partial(case.matched, problem, ours.result[0])))
    return measured


def against_peers(measured: Measured) -> Row:
    fastest, *others = map(measured.peer, sorted(measured.peers, key=lambda name: measured.peers[name].seconds))
    if tried := measured.matched:
        outcome = "as good in" if tried.result else "still worse after"
        others.append(f"{SKLEARN} with restarts: {outcome} {beside(tried.seconds, measured.ours.seconds)}")
    peers = {"fastest peer": fastest, "other peers": "; ".join(others) or NONE}
    return {"ratio": times(measured.ratio)} | measured.row() | peers


def against_smallest(measured: Measured, alone: list[Measured]) -> Row:
    first = next(other for other in alone if other.case is measured.case)
    growth = NONE if first is measured else times(measured.ours.seconds / first.ours.seconds)
    return measured.row() | {"growth from the first input": growth}


def run(request: Request) -> None:
    results = [
        measure(case, shape) for case in CASES for shape in case.shapes if request.wants(f"{case.name}, {shape}")
    ]
    print_table(map(against_peers, sorted((one for one in results if one.peers), key=lambda one: one.ratio)))
    alone = [one for one in results if not one.peers]
    print_table(against_smallest(one, alone) for one in alone)
