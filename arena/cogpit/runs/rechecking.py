"""Decides whether a program still plays as it did in its stored seats, by asking it again on all cores."""

import asyncio
import contextlib
import itertools
import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from cogpit.engine import LinkLost, Pool
from cogpit.formatting import counted
from cogpit.listener import Listener, Progress
from cogpit.players.asking_again import (
    NEW_REQUEST,
    Asked,
    Asker,
    Checked,
    Difference,
    StoredSeat,
    differences,
)
from cogpit.players.kinds import PYTHON, kind_of
from cogpit.stats.shift import has_shifted

# A program whose files are unchanged is asked for about this long at most.
MOST_SECONDS = 60
# Asking so few decisions takes less time than starting workers does.
FEW_DECISIONS = 2000
# A crash may be chance. But a program that had crashed in a greater share of its seats, and now does not, has changed.
MOST_RECOVERED = 0.1
# A program that does not repeat itself is judged on about this many seats, and on at least so many in each role.
SAMPLE_SEATS, SEATS_IN_A_ROLE = 16, 6
# It plays each of those seats so many times.
FEWEST_TIMES, MOST_TIMES = 4, 32
# A few seats are played more often, until the stored playings could be picked from all in this many ways.
ENOUGH_ORDERS = 50_000
# A program that differs in few seats may act at random only rarely, so the sample is repeated up to this often.
MOST_SAMPLES = 4
# A bot that calls a model of its own is asked this many decisions, and at most once more.
PAID_DECISIONS = 5

# Stored seats that one process could have played: those with the same lineup and slot, in the order of their seeds.
Series = Sequence[StoredSeat]


class Workers(NamedTuple):
    pool: Pool
    # How many of them may ask at once.
    most: int


class Work(NamedTuple):
    """How many decisions a player's stored seats have in all, and how many seconds it took over them."""

    decisions: int
    seconds: float
    roles: Mapping[StoredSeat, str]


class Recheck:
    """The asking again of one program, on the seats of one stored player."""

    def __init__(
        self, asker: Asker, series: Sequence[Series], work: Work, workers: Workers, listener: Listener
    ) -> None:
        self._asker = asker
        self._series = series
        self._seats = sum(map(len, series))
        self._work = work
        self._workers = workers
        self._listener = listener
        self._name = asker.occupant.name
        self._pickled = pickle.dumps(asker)

    async def plays_the_same(self, looks_the_same: Callable[[], bool], *, calls_its_own_model: bool) -> bool:
        """Returns whether the stored seats stand.

        `looks_the_same` says whether the program's label and files are unchanged. Asking shows which files it reads
        and writes, so the answer can change.
        """
        try:
            if calls_its_own_model and looks_the_same():
                return await self._passes_a_short_check()
            checks = await self._check(MOST_SECONDS if looks_the_same() else math.inf)
            differing = [seat for check in checks for seat in check.differing]
            recovered = [seat for check in checks for seat in check.recovered]
            if not looks_the_same():
                return not (differing or recovered or any(check.lacks_answers for check in checks))
            if len(recovered) > max(1, MOST_RECOVERED * sum(check.seats for check in checks)):
                differing += recovered
            return not differing or (await self._is_the_same_random_player(differing[0]) and looks_the_same())
        except (
            LinkLost
        ):  # a `python:` player that now ends its whole process did not do so in its stored seats
            return False

    async def _check(self, seconds: float) -> list[Checked]:
        """Asks on every seat, until one differs. Each series has its share of the seconds, so all roles are met."""
        self._announce(self._work.decisions)
        per_seat = seconds * self._workers.most / self._seats
        tasks = [(series, per_seat * len(series)) for series in self._series]
        return await self._ask("check", tasks, until=lambda check: bool(check.differing))

    async def _is_the_same_random_player(self, difference: Difference) -> bool:
        """Returns whether the program's play varies from one asking to the next, and has not shifted."""
        by_role, work = self._sample(), self._work
        chosen = {seat for seats in by_role for seat in seats}
        # A reused process is first asked on the seats that it played before a chosen one.
        sample = (
            [
                series[: max(place + 1 for place, seat in enumerate(series) if seat in chosen)]
                for series in self._series
                if chosen.intersection(series)
            ]
            if self._asker.was_reused
            else [[seat] for seat in sorted(chosen)]
        )
        count = sum(map(len, sample))
        times, length = times_for(min(map(len, by_role))), math.ceil(work.decisions / self._seats)
        # A slow program is asked only the first decisions of each seat.
        seconds = count * times * work.seconds / self._seats / self._workers.most
        most = math.ceil(length * MOST_SECONDS / seconds) if seconds > MOST_SECONDS else None
        tasks = [
            *((series, times, most) for series in sample),
            ([difference.seat], times, difference.decisions),
        ]
        for samples in range(1, MOST_SAMPLES + 1):
            self._announce(times * (count * (most or length) + difference.decisions))
            *by_series, odd_one = await self._ask("sample", tasks)
            asked = {seat: askings for found in by_series for seat, askings in found.items()}
            seats = [*asked.values(), *odd_one.values()]
            if any(map(_varies, seats)):
                playings = [[_playings(asked[seat]) for seat in role if seat in asked] for role in by_role]
                return self._report_random(has_shifted(playings))
            # If it were random after all, any one of a seat's playings could as well have been the odd one.
            differ = [bool(askings[0].differences()) for askings in seats]
            if not any(differ) or (samples * times + 1) ** sum(differ[:-1]) >= ENOUGH_ORDERS:
                return not any(differ)
        return False

    def _sample(self) -> list[list[StoredSeat]]:
        """Returns the seats of each role on which a random program is judged: those that come first in their series."""
        by_role = defaultdict(list)
        for seat in filter(None, itertools.chain(*itertools.zip_longest(*self._series))):
            by_role[self._work.roles.get(seat)].append(seat)
        return [seats[: max(SEATS_IN_A_ROLE, SAMPLE_SEATS // len(by_role))] for seats in by_role.values()]

    def _report_random(self, is_shifted: bool) -> bool:
        verdict = (
            "its play has changed by more than chance explains"
            if is_shifted
            else "neither its files nor its play show a change"
        )
        self._listener.note(
            f"{self._name} does not always make the same decision in the same situation, and {verdict}"
        )
        if is_shifted and kind_of(self._asker.occupant).trusted:
            self._listener.note(
                "This also happens if the bot keeps state in a module's variables, which last from one match to "
                "the next. "
                "Keep such state in a Policy object instead"
            )
        return not is_shifted

    async def _passes_a_short_check(self) -> bool:
        """Returns False only if nearly all of a few decisions differ, and twice alike. Chance seldom does that."""
        self._announce(2 * PAID_DECISIONS)
        task = [(self._series[0][:1], 1, PAID_DECISIONS)]
        for (first,) in (await self._ask("sample", task))[0].values():
            if len(first.differences()) >= PAID_DECISIONS - 1:
                return any(
                    _varies([first, second]) for (second,) in (await self._ask("sample", task))[0].values()
                )
        return True

    def _announce(self, decisions: int) -> None:
        self._listener.note(
            f"checking that {self._name} still plays as it did, by asking it to make up to "
            f"{counted(decisions, 'stored decision')} again"
        )

    async def _is_in_workers(self) -> bool:
        """Returns whether to ask from worker processes. A `python:` player always is, if it can be copied to them."""
        if kind_of(self._asker.occupant).trusted:
            pool, most = self._workers
            return bool(await pool.call("wait_for", _can_be_copied, self._pickled, most=most))
        return self._work.decisions > FEW_DECISIONS

    async def _ask(
        self, method: str, tasks: Sequence[tuple[Any, ...]], until: Callable[[Any], bool] = lambda _: False
    ) -> list[Any]:
        """Calls that method of the asker for each task, and returns the answers. It ends early once `until` holds."""
        (pool, count), is_in_workers = self._workers, await self._is_in_workers()
        answers, waiting, total = dict[int, Any](), enumerate(tasks), sum(len(task[0]) for task in tasks)

        async def keep_asking() -> None:
            for number, task in waiting:
                answers[number] = await (
                    pool.call("wait_for", _call_asker, self._pickled, method, *task, most=count)
                    if is_in_workers
                    else getattr(self._asker, method)(*task)
                )
                if until(answers[number]):
                    raise _Enough
                done = sum(len(tasks[number][0]) for number in answers)
                self._listener.progress(Progress(done, total, f"stored seats of {self._name}"))

        is_in_this_process = kind_of(self._asker.occupant).trusted and not is_in_workers
        asking = [asyncio.create_task(keep_asking()) for _ in range(1 if is_in_this_process else count)]
        try:
            await asyncio.gather(*asking)
        except _Enough:
            await pool.aclose()  # which ends the askings that are under way
        finally:
            for task in asking:
                task.cancel()
            await asyncio.gather(*asking, return_exceptions=True)
        return [answers[number] for number in sorted(answers)]


class _Enough(Exception):
    """Raised to end the asking on every core, once its outcome is known."""


def times_for(seats: int) -> int:
    """Returns how often each seat is played if the smallest role has so many in the sample."""
    return min(MOST_TIMES, max(FEWEST_TIMES, math.ceil(math.pow(ENOUGH_ORDERS, 1 / seats)) - 1))


def _varies(askings: Sequence[Asked]) -> bool:
    return any(differences(one.fresh, other.fresh) for one, other in itertools.pairwise(askings))


def _playings(askings: Sequence[Asked]) -> list[list[dict[str, object]]]:
    """Returns a seat's stored playing and its fresh ones, without decisions that a model would have had to answer."""
    fresh = ([{} if NEW_REQUEST in choice else choice for choice in asked.fresh] for asked in askings)
    return [askings[0].stored, *fresh]


# A worker keeps its copy of a `python:` player from one task to the next, as it does from one match to the next.
_unpickled: Callable[[bytes], Asker] = lru_cache(1)(pickle.loads)


async def _call_asker(pickled: bytes, method: str, *arguments: object) -> object:
    return await getattr(_unpickled(pickled), method)(*arguments)


async def _can_be_copied(pickled: bytes) -> bool:
    with contextlib.suppress(Exception):
        return bool(PYTHON.code(_unpickled(pickled).occupant).player)
    return False
