"""Who does what: the roles of the baselines, the jobs that an order names, and their sharing out."""

from collections.abc import Callable, Sequence

from cogpit_baselines.kitchen.belief import Cog
from cogpit_baselines.kitchen.carrying import Intent
from cogpit_baselines.kitchen.jobs import Job
from cogpit_proto.games.kitchen.constants import (
    BOARD,
    CHOP,
    CHOPPED,
    CLEAN_PLATE,
    COOKERS,
    DIRTY_PLATE,
    FRYER,
    MEAT,
    PASS,
    PLATE,
    POT,
    RECIPES,
    SINK,
    VEG,
)
from cogpit_proto.games.kitchen.layout import FAR, Layout

# How much a cog would rather do something else, in steps. FAR if it will not do the job at all.
Role = Callable[[Job], int]

OFF_ROLE = 4
# The same for an ordered cog that does the work of a job whose cog cannot come to its side.
COVERING = 8
_INGREDIENTS = {*CHOPPED, *CHOPPED.values()}


def prep(job: Job) -> int:
    return job.delay + OFF_ROLE * (job.what not in _INGREDIENTS)


def cook(job: Job) -> int:
    return job.delay + OFF_ROLE * (job.serves not in COOKERS)


def server(job: Job) -> int:
    return job.delay + OFF_ROLE * (job.what in _INGREDIENTS)


def all_rounder(job: Job) -> int:
    return job.delay + OFF_ROLE // 2


def nearest(job: Job) -> int:
    return 0


_ORDERED: dict[str, Callable[[Job], bool]] = {
    VEG: lambda job: job.what == VEG,
    MEAT: lambda job: job.what == MEAT,
    CHOP: lambda job: job.what in _INGREDIENTS,
    POT: lambda job: job.serves == POT or _frees_a_bench(job),
    FRYER: lambda job: job.serves == FRYER or _frees_a_bench(job),
    PLATE: lambda job: job.what in (CLEAN_PLATE, DIRTY_PLATE, SINK),
    PASS: lambda job: job.what in RECIPES or job.what in (CLEAN_PLATE, SINK, BOARD),
    SINK: lambda job: job.what in (DIRTY_PLATE, SINK),
}


def _frees_a_bench(job: Job) -> bool:
    return job.what == SINK or (job.serves == CHOP and job.what in CHOPPED.values())


def ordered(station: str, *, is_parted: bool) -> Role:
    """The role of a cog that is ordered to a station. It takes no other job, but clears what blocks its own.

    Chop and pass cover all the work between them. So in a kitchen that is parted, where the other may not be able to
    come, a cog on either also does whatever else its own side needs.
    """
    fits = _ORDERED.get(station)
    if station in (CHOP, PASS) and is_parted:
        return lambda job: job.delay + COVERING * (not (fits and fits(job)))
    return lambda job: (
        job.delay
        if (fits and fits(job)) or (fits and (job.is_in_the_way or station in job.unblocks))
        else FAR
    )


def share_out(jobs: Sequence[Job], hands: Sequence[tuple[Cog, Role]], layout: Layout) -> dict[int, Intent]:
    """By slot, the job that each cog takes: the cheapest pair of cog and job first."""
    offers = []
    for cog, role in hands:
        walk = layout.steps_to(1 << cog.tile, layout.floor)
        for number, job in enumerate(jobs):
            if (reluctance := role(job)) < FAR:
                for intent, afterwards in job.ways:
                    steps = (
                        walk[intent.target]
                        if intent.target
                        else layout.steps_to(intent.goal, layout.floor)[cog.tile]
                    )
                    offers.append((reluctance + steps + afterwards, cog.slot, number, intent))
    intents: dict[int, Intent] = {}
    taken = set()
    for _, slot, number, intent in sorted(offers):
        if slot not in intents and number not in taken:
            intents[slot] = intent
            taken.add(number)
    return intents
