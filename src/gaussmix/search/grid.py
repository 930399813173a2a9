"""The search over numbers of components and families at once. Candidates start each other."""

import math
from collections.abc import Callable

from ..model.components import Components
from ..model.structure.table import BY_CODE
from ..threads import each
from .search import Search

Key = tuple[str, int]  # a family's code, and k
_STARTS = 3  # one in each geometry
_LEADERS = 6  # candidates that swap solutions with as many relatives
SHARE = 1 / 2  # of `fit`'s effort
_WAVES = 6  # of deeper searches and swaps, unless one changes nothing


class Grid:
    def __init__(self, searches: dict[Key, Search], cost: Callable[[Search], float], threads: int) -> None:
        """`cost` gives the criterion of a search's best candidate so far."""
        self.searches, self._cost, self._threads = searches, cost, threads
        self._costs: dict[tuple[Key, float], float] = {}
        self._tried: dict[tuple[Key, Key], float] = {}  # (to, from) -> the score that it came with

    def run(self, effort: float, report: Callable[[], None]) -> None:
        # The largest k takes longest, so it goes first.
        ks = sorted({k for _, k in self.searches}, reverse=True)
        each(lambda k: self._open(k, effort, report), ks, self._threads)
        searched: set[Key] = set()
        for _ in range(math.ceil(_WAVES * effort)):
            ranked = self._ranked(list(self.searches))
            leaders = ranked[: math.ceil(_LEADERS * effort)]
            # The better half get a search of their own, as do the rival families at the best k.
            fresh = [key for i, key in enumerate(leaders) if i < len(leaders) / 2 or key[1] == leaders[0][1]]
            fresh = [key for key in fresh if key not in searched]
            searched.update(fresh)
            each(
                lambda key: (search := self.searches[key]).explore(search.plan(effort, SHARE), report),
                fresh,
                self._threads,
            )
            offers = self._offers(leaders, ranked)
            improved = each(lambda offer: self.searches[offer[0]].follow(offer[1]), offers, self._threads)
            report()
            if not fresh and not any(improved):
                break

    def _open(self, k: int, effort: float, report: Callable[[], None]) -> None:
        """A first fit of every family at one k."""
        keys = sorted((key for key in self.searches if key[1] == k), key=lambda key: not BY_CODE[key[0]].seeds_grid)
        for done, key in enumerate(keys):
            search, ranked = self.searches[key], self._ranked(keys[:done])
            nested = [other for other in ranked if search.problem.family.contains(self.searches[other].problem.family)]
            nested.sort(key=lambda other: -self.searches[other].score)
            donors = list(dict.fromkeys(ranked[:1] + nested[:1])) if k > 1 else []
            drawn = 1 if k == 1 else math.ceil(effort * _STARTS) if BY_CODE[key[0]].seeds_grid or not donors else 0
            search.follow([self._offer(key, donor) for donor in donors], drawn)
            report()

    def _offers(self, leaders: list[Key], ranked: list[Key]) -> list[tuple[Key, list[Components]]]:
        """The leaders swap solutions with their neighbours in k, and with the best other families at their k."""
        offers: dict[Key, list[Components]] = {}
        for leader in leaders:
            code, k = leader
            related = [key for key in ranked if key[1] == k and key != leader][:_LEADERS]
            for other in related + [key for key in ranked if key[0] == code and abs(key[1] - k) == 1]:
                for to, source in [(leader, other), (other, leader)]:
                    if to[1] > 1 and self.searches[source].score > self._tried.get((to, source), -math.inf) + 0.5:
                        offers.setdefault(to, []).append(self._offer(to, source))
        return list(offers.items())

    def _offer(self, to: Key, source: Key) -> Components:
        donor = self.searches[source]
        self._tried[to, source] = donor.score
        return donor.best.components if to[1] == source[1] else donor.grown() if to[1] > source[1] else donor.shrunk()

    def _ranked(self, keys: list[Key]) -> list[Key]:
        return sorted((key for key in keys if self.searches[key].score > -math.inf), key=self._cost_of)

    def _cost_of(self, key: Key) -> float:
        search = self.searches[key]
        if (key, search.score) not in self._costs:
            self._costs[key, search.score] = self._cost(search)
        return self._costs[key, search.score]
