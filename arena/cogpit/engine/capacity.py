"""How many matches may be in flight."""

from collections import Counter
from enum import Enum, auto

from cogpit.engine.jobs import Job
from cogpit.engine.resources import Resources
from cogpit.machine import cores

# Outside players that consult a model mostly wait, but each takes memory.
WAITING_PROGRAMS_PER_CORE = 4


class Need(Enum):
    """What a batch of matches takes up."""

    CLUSTER = auto()
    # A core, for a moment. A second batch waits behind it, so that the worker is never idle.
    HALF_A_CORE = auto()
    CORE = auto()
    # A place among its models' calls in flight. The second takes processes or containers too.
    MODEL = auto()
    MODEL_AND_PROGRAMS = auto()


class Capacity:
    """With a number of workers, that many matches. Without, a match for each core, and what the models keep up with."""

    def __init__(self, workers: int | None, cluster_threads: int, resources: Resources) -> None:
        self._workers = workers
        self._cluster_threads = cluster_threads
        self._resources = resources
        self._taken: Counter[Need] = Counter()
        self._by_model: Counter[str] = Counter()

    def need_of(self, job: Job) -> Need:
        if self._cluster_threads and job.can_travel:
            return Need.CLUSTER
        if job.is_quick:
            return Need.HALF_A_CORE
        if not job.models or job.has_trusted:
            return Need.CORE
        return Need.MODEL_AND_PROGRAMS if job.has_outside else Need.MODEL

    def fits(self, job: Job) -> bool:
        need = self.need_of(job)
        taken = self._taken + Counter([need])
        if need is Need.CLUSTER:
            return taken[need] <= 2 * self._cluster_threads
        busy_cores = taken[Need.CORE] + taken[Need.HALF_A_CORE] / 2
        if self._workers:
            return busy_cores + taken[Need.MODEL] + taken[Need.MODEL_AND_PROGRAMS] <= self._workers
        if need in (Need.CORE, Need.HALF_A_CORE):
            return busy_cores <= self._resources.cores_for_each()
        if taken[Need.MODEL_AND_PROGRAMS] > WAITING_PROGRAMS_PER_CORE * cores():
            return False
        # A few more matches than calls, since a match is not always in a call.
        spare = 2 * min(4, cores())
        return all(
            self._by_model[model.id] < self._resources.service.width_of(model) + spare for model in job.models
        )

    def take(self, job: Job, count: int = 1) -> None:
        self._taken[self.need_of(job)] += count
        for model_id in {model.id for model in job.models}:
            self._by_model[model_id] += count

    def give_back(self, job: Job) -> None:
        self.take(job, -1)
