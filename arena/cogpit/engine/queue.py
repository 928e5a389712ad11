"""Decides when a run's matches may start: how they are batched, how many fit at once, and which must wait."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping

from cogpit.engine.engine import Engine
from cogpit.engine.jobs import Job, Need, Supervisor, Waste
from cogpit.limits import cores
from cogpit.players.kinds import kind_of
from cogpit_referee.failures import Cause
from cogpit_referee.replay.formats import ModelUsage, Results, SeatResult
from cogpit_referee.seats.faults import Fault

# Up to this many batches may wait for players on probation, while later batches are played.
MOST_WAITING = 1000

Batch = list[Job]

# Quick matches are batched up to this many turns, since handing one to a worker costs a tenth of playing it.
BATCH_TURNS = 400
# With reuse_players, one process or container plays the same seat on up to this many seeds.
SEEDS_PER_PLAYER = 50

# Outside players that consult a model mostly wait, but each takes memory.
WAITING_PROGRAMS_PER_CORE = 4


class Probation:
    """Limits each player that consults a model to one match at a time, until its replies prove usable.

    A player passes with its first accepted reply, or with a match that is not wasted on late or cut-off replies.
    """

    def __init__(self) -> None:
        self._passed: set[str] = set()
        # By key, the one match that a player has in flight.
        self._trials: dict[str, str] = {}

    def admits(self, job: Job) -> bool:
        return not any(key in self._trials for key in job.lineup)

    def begins(self, job: Job, supervisor: Supervisor) -> None:
        for key in job.lineup:
            if key in job.roster.model_users and key not in self._passed and supervisor.is_on_probation(key):
                self._trials[key] = job.match

    def abandoned(self, job: Job) -> None:
        self._trials = {key: match for key, match in self._trials.items() if match != job.match}

    def accepted(self, key: str) -> None:
        self._passed.add(key)
        self._trials.pop(key, None)

    def finished(self, job: Job, results: Results) -> dict[str, Waste]:
        """Returns the players that failed probation here, by late or cut-off replies. Marks the others as passed."""
        failed = {}
        for key in filter(job.roster.model_users.__contains__, dict.fromkeys(job.lineup)):
            seats = [seat for player, seat in zip(job.lineup, results["seats"], strict=True) if player == key]
            if not all(map(_may_be_wasted, seats)):
                self.accepted(key)
            elif self._trials.get(key) == job.match:
                failed[key] = _waste_of(job, key, seats)
        self.abandoned(job)
        return failed


def _may_be_wasted(seat: SeatResult) -> bool:
    """Returns whether the seat fell back, and only because its model's replies were cut off or late."""
    causes = seat["fallbacks"].keys()
    # A timeout is the model's doing only if some call reported no tokens, as a late call does.
    excused = {Cause.TRUNCATED, *([Cause.TIMEOUT] if seat["model"]["unmetered_requests"] else ())}
    return bool(causes) and causes <= excused


def _waste_of(job: Job, key: str, seats: list[SeatResult]) -> Waste:
    model, reply_timeout = job.roster.model_of(key), job.roster.settings.reply_timeout
    causes = {cause for seat in seats for cause in seat["fallbacks"]}
    hows, settings = [], []
    if Cause.TRUNCATED in causes:
        hows.append("cut off")
        settings.append(f"max_tokens, which is {model.max_tokens}, in the model table's row for {model.id}")
    if Cause.TIMEOUT in causes:
        hows.append("late")
        settings.append(f"the setting reply_timeout, which is {reply_timeout:g}")
    return Waste(
        reason=f"had every reply {' or '.join(hows)} in its first match",
        cost=_cost_of([seat["model"] for seat in seats], is_priced=bool(model.prices)),
        remedy=f"Raise {', and '.join(settings)}",
    )


def _cost_of(usages: list[ModelUsage], *, is_priced: bool) -> str:
    calls = sum(usage["requests"] for usage in usages)
    unmetered = sum(usage["unmetered_requests"] for usage in usages)
    cost = f"{calls} calls"
    if is_priced and unmetered < calls:
        cost += f" and ${sum(usage['cost_usd'] or 0 for usage in usages):.4f}"
    if unmetered:
        cost += f", of which {unmetered} calls ended before their cost was known"
    return cost


class SecondStarts:
    """Decides which matches to play a second time, alone, because a player's program was too slow to start.

    A player that is late even then gets no more second chances, so that it cannot hold up the other matches.
    """

    def __init__(self) -> None:
        self._tried: set[str] = set()
        self._late_alone: set[str] = set()

    def is_due(self, job: Job, results: Results) -> bool:
        late = {
            key
            for key, occupant, seat in zip(job.lineup, job.occupants, results["seats"], strict=True)
            if Fault.NEVER_CAME in seat.get("fault_kinds", ()) and not kind_of(occupant).stays_up
        }
        if job.match in self._tried:
            self._late_alone |= late
        elif late - self._late_alone:
            self._tried.add(job.match)
            return True
        return False


def batches(
    routes: Mapping[Job, Hashable], *, reuse_players: bool, across_lineups: bool = False
) -> Iterator[list[Job]]:
    """Splits jobs into batches, each for one worker. `routes` says where each job can be played.

    With `reuse_players`, a program stays alive for its batch. That batch has the same players in the same slots, so
    that none meets a seed twice. `across_lineups` lets them change slots.
    """
    groups: dict[Hashable, list[Job]] = {}
    for job, route in routes.items():
        if job.is_quick:
            group = route
        elif reuse_players and job.launches:
            outside = (key for key in job.lineup if kind_of(job.roster.occupants[key]).outside)
            group = tuple(sorted(outside)) if across_lineups else job.lineup
        else:
            group = job
        groups.setdefault((job.roster, group), []).append(job)
    for together in groups.values():
        size = max(1, BATCH_TURNS // together[0].roster.turns) if together[0].is_quick else len(together)
        for start in range(0, len(together), size):
            yield together[start : start + size]


class Capacity:
    """Decides whether another batch can start, given the user's limit on workers, or else the cores and models."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._workers = engine.workers
        self._cluster_threads = engine.cluster.threads if engine.cluster else 0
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
            return busy_cores <= self._engine.cores_for_each_run()
        if taken[Need.MODEL_AND_PROGRAMS] > WAITING_PROGRAMS_PER_CORE * cores():
            return False
        # Allow a few more matches than calls in flight, since a match is not always in a call.
        spare, service = 2 * min(4, cores()), self._engine.service
        return all(self._by_model[model.id] < service.width_of(model) + spare for model in job.models)

    def take(self, job: Job, count: int = 1) -> None:
        self._taken[self.need_of(job)] += count
        for model_id in {model.id for model in job.models}:
            self._by_model[model_id] += count

    def give_back(self, job: Job) -> None:
        self.take(job, -1)


class BatchQueue:
    """The batches that wait to start, in order.

    A batch is overtaken only while its player is limited to one match, and with `keeps_order` never.
    """

    def __init__(self, capacity: Capacity, probation: Probation, *, keeps_order: bool) -> None:
        self._keeps_order = keeps_order
        self._capacity = capacity
        self._probation = probation
        self._batches: list[Batch] = []
        # The batches that wait to be played with no other in flight, and the one that is being played that way.
        self._lone: list[Batch] = []
        self._alone: Batch = []

    def __len__(self) -> int:
        return len(self._batches) + len(self._lone)

    def add(self, batch: Batch) -> None:
        self._batches.append(batch)

    def add_alone(self, batch: Batch) -> None:
        self._lone.append(batch)

    def clear(self) -> None:
        self._batches, self._lone, self._alone = [], [], []

    def can_take_another(self) -> bool:
        waits_for_room = any(self._probation.admits(batch[0]) for batch in self._batches)
        return len(self) < (1 if self._keeps_order else MOST_WAITING) and not waits_for_room

    def launch_what_fits(
        self, prune: Callable[[Batch], Batch], launch: Callable[[Batch], None], *, is_quiet: bool
    ) -> None:
        """Launches each waiting batch that may start now. `is_quiet` says that no batch is in flight.

        `prune` takes the jobs that are no longer wanted out of a batch, and returns that batch.
        """
        self._lone = list(filter(prune, self._lone))
        if self._lone and is_quiet:
            self._alone = self._lone.pop(0)
            launch(self._alone)
        if self._lone or self._alone:  # a batch is empty once it has been played
            return
        still_waiting, has_room = [], True
        for batch in self._batches:
            if not (has_room and self._probation.admits(batch[0])):
                still_waiting.append(batch)
            elif prune(batch):
                if has_room := self._capacity.fits(batch[0]):
                    launch(batch)
                else:
                    still_waiting.append(batch)
        self._batches = still_waiting
