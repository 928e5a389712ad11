"""How many matches may be in flight."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum, auto

from cogpit.league.roster import Roster

# Outside players that consult a model mostly wait, but each takes memory.
WAITING_PROGRAMS_PER_CORE = 4


def cores() -> int:
    return os.cpu_count() or 1


class Need(Enum):
    """What a batch of matches takes up."""

    CLUSTER = auto()
    # A core, for a moment. A second batch waits behind it, so that the worker is never idle.
    HALF_A_CORE = auto()
    CORE = auto()
    # A place in its models' windows, and for the second, processes or containers too.
    MODEL = auto()
    MODEL_AND_PROGRAMS = auto()


class Room:
    """With a number of workers, that many matches. Without, a match for each core, and what the models keep up with."""

    def __init__(
        self, roster: Roster, workers: int | None, cluster_threads: int, width_of: Callable[[str], int]
    ) -> None:
        self._roster = roster
        self._workers = workers
        self._cluster_threads = cluster_threads
        self._width_of = width_of
        self._taken: Counter[Need] = Counter()
        self._by_model: Counter[str] = Counter()

    def need_of(self, lineup: Sequence[str]) -> Need:
        roster = self._roster
        if self._cluster_threads and roster.can_travel(lineup):
            return Need.CLUSTER
        if roster.is_quick(lineup):
            return Need.HALF_A_CORE
        if not roster.needs_model(lineup) or roster.has_trusted(lineup):
            return Need.CORE
        return Need.MODEL_AND_PROGRAMS if any(kind.outside for kind in roster.kinds(lineup)) else Need.MODEL

    def fits(self, lineup: Sequence[str]) -> bool:
        need = self.need_of(lineup)
        taken = self._taken + Counter([need])
        if need is Need.CLUSTER:
            return taken[need] <= 2 * self._cluster_threads
        busy_cores = taken[Need.CORE] + taken[Need.HALF_A_CORE] / 2
        if self._workers:
            return busy_cores + taken[Need.MODEL] + taken[Need.MODEL_AND_PROGRAMS] <= self._workers
        if need in (Need.CORE, Need.HALF_A_CORE):
            return busy_cores <= cores()
        if taken[Need.MODEL_AND_PROGRAMS] > WAITING_PROGRAMS_PER_CORE * cores():
            return False
        # A few more than the window, since a match is not always in a call.
        spare = 2 * min(4, cores())
        return all(
            self._by_model[model] < self._width_of(model) + spare for model in self._roster.model_ids(lineup)
        )

    def take(self, lineup: Sequence[str], count: int = 1) -> None:
        self._taken[self.need_of(lineup)] += count
        for model in self._roster.model_ids(lineup):
            self._by_model[model] += count

    def give_back(self, lineup: Sequence[str]) -> None:
        self.take(lineup, -1)
