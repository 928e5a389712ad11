"""A program that was not ready in time may only have met a busy machine, so its match is tried again, alone."""

from cogpit.engine.jobs import Job
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.formats import Results
from cogpit_referee.seats.faults import Fault


class SecondStarts:
    """A match gets one. A player that is late even then gets no more, so that it cannot hold a run up."""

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
