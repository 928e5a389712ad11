"""Which matches go to a worker together."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from cogpit.league.roster import Roster
from cogpit.league.schedule import Job

# Quick matches go this many turns at a time, since handing one over costs a tenth of playing it.
BATCH_TURNS = 400
# With reuse_players, one process or container plays the same seat on up to this many seeds.
SEEDS_PER_PLAYER = 50


def batches(
    jobs: Sequence[Job], roster: Roster, route: Callable[[Sequence[str]], Hashable], *, reuse_players: bool
) -> Iterator[list[Job]]:
    """A batch whose players are reused has one lineup, so none of them meets a seed twice."""
    groups: dict[Hashable, list[Job]] = {}
    for job in jobs:
        kinds = roster.kinds(job.lineup)
        if roster.is_quick(job.lineup):
            group: Hashable = route(job.lineup)
        elif reuse_players and any(kind.outside and not kind.stays_up for kind in kinds):
            group = job.lineup
        else:
            group = job
        groups.setdefault(group, []).append(job)
    for together in groups.values():
        size = max(1, BATCH_TURNS // roster.turns) if roster.is_quick(together[0].lineup) else len(together)
        for start in range(0, len(together), size):
            yield together[start : start + size]
