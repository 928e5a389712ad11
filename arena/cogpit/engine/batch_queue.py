"""The batches that are yet to be started."""

from collections.abc import Callable

from cogpit.engine.capacity import Capacity
from cogpit.engine.jobs import Job
from cogpit.engine.probation import Probation

# So many batches may wait for players on probation, while those behind them are played.
MOST_WAITING = 1000

Batch = list[Job]


class BatchQueue:
    """They start in order. Only one that waits for a player on probation may be overtaken."""

    def __init__(self, capacity: Capacity, probation: Probation) -> None:
        self._capacity = capacity
        self._probation = probation
        self._batches: list[Batch] = []
        # The matches that are to be played with no other in flight, and the one that is.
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
        return len(self) < MOST_WAITING and not waits_for_room

    def launch_what_fits(
        self, prune: Callable[[Batch], Batch], launch: Callable[[Batch], None], *, is_quiet: bool
    ) -> None:
        """`prune` takes the jobs that are no longer wanted out of a batch, and gives it back.

        It is quiet while no batch is in flight.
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
