"""Which matches go to a worker together."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from cogpit.engine.jobs import Job
from cogpit.matches.seat_kinds import kind_of

# Quick matches go this many turns at a time, since handing one over costs a tenth of playing it.
BATCH_TURNS = 400
# With reuse_players, one process or container plays the same seat on up to this many seeds.
SEEDS_PER_PLAYER = 50


def batches(
    jobs: Sequence[Job],
    route: Callable[[Job], Hashable],
    *,
    reuse_players: bool,
    across_lineups: bool = False,
) -> Iterator[list[Job]]:
    """Each has one roster. One whose players are reused has one lineup, so none of them meets a seed twice.

    `across_lineups` lifts that, for matches in which it does no harm.
    """
    groups: dict[Hashable, list[Job]] = {}
    for job in jobs:
        if job.is_quick:
            group: Hashable = route(job)
        elif reuse_players and job.launches:
            outside = (
                key for key, each in zip(job.lineup, job.occupants, strict=True) if kind_of(each).outside
            )
            group = tuple(sorted(outside)) if across_lineups else job.lineup
        else:
            group = job
        groups.setdefault((job.roster, group), []).append(job)
    for together in groups.values():
        size = max(1, BATCH_TURNS // together[0].roster.turns) if together[0].is_quick else len(together)
        for start in range(0, len(together), size):
            yield together[start : start + size]
