"""The dollars of a league: what is booked, and how many more seeds they will pay for."""

import asyncio
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from cogpit.league.schedule import Job
from cogpit.league.store import Store
from cogpit_referee.formats import Results

# Until a match of its kind has finished, one is taken to cost this many times the guess.
CAUTION = 2


class LeagueSpending:
    """It covers all runs. A call is booked at its worst before it is made, so a kill loses nothing."""

    def __init__(self, store: Store, limit: float | None) -> None:
        self.limit = limit
        self.largest_booking = 0.0
        # By unfinished match, how many answers it has bought, and for how much.
        self.answers, self.paid = store.answers_by_match()
        self.answers_this_run = 0
        self._store = store
        self._open: dict[int, float] = {}
        self._tickets = itertools.count()
        self._closed_one = asyncio.Event()

    def spent(self) -> float:
        """What is booked, less the calls in flight."""
        return max(0, self._store.spent() - math.fsum(self._open.values()))

    def reserve(self, usd: float) -> int | None:
        if not self._store.book(usd, self.limit):
            return None
        self.largest_booking = max(self.largest_booking, usd)
        ticket = next(self._tickets)
        self._open[ticket] = usd
        return ticket

    async def reserve_when_possible(self, usd: float) -> int | None:
        """Calls in flight mostly cost far less than is booked for them, so it waits for those before it gives up."""
        while (ticket := self.reserve(usd)) is None and self._open:
            await self._closed_one.wait()
        return ticket

    def settle(self, ticket: int, usd: float | None) -> None:
        reserved = self._open.pop(ticket)
        if usd is not None:
            self._store.book(usd - reserved, None)
        self._closed_one.set()
        self._closed_one = asyncio.Event()

    def note_answer(self, match: str, usd: float) -> None:
        self.answers[match] = self.answers.get(match, 0) + 1
        self.paid[match] = self.paid.get(match, 0) + usd
        self.answers_this_run += 1

    def note_finished(self, match: str) -> None:
        self.answers.pop(match, None)
        self.paid.pop(match, None)


class Budget:
    """Forecasts whether more matches can be finished, from those of the same players that have been."""

    def __init__(
        self,
        spending: LeagueSpending,
        guess: Callable[[Sequence[str]], float],
        calls_per_seat: Callable[[], float],
    ) -> None:
        """`guess` gives a lineup's likely cost before any call is made, or 0 if there is no telling."""
        self._spending = spending
        self._guess = guess
        self._calls_per_seat = calls_per_seat
        self._finished: Counter[tuple[str, ...]] = Counter()
        self._cost: dict[tuple[str, ...], float] = defaultdict(float)

    def note_finished(self, job: Job, results: Results) -> None:
        self._finished[job.lineup] += 1
        self._cost[job.lineup] += sum(seat["model"]["cost_usd"] or 0 for seat in results["seats"])
        self._spending.note_finished(job.match)

    def has_measured(self, jobs: Iterable[Job]) -> bool:
        return all(self._finished[job.lineup] for job in jobs)

    def covers(self, jobs: Iterable[Job]) -> bool:
        """Whether all these matches with a model can be finished, with room to book the last call."""
        spending = self._spending
        if spending.limit is None:
            return True
        answers = sum(spending.answers.values())
        at_todays_calls = self._calls_per_seat() * math.fsum(spending.paid.values()) / max(1, answers)

        def still_to_pay(job: Job) -> float:
            if count := self._finished[job.lineup]:
                whole = self._cost[job.lineup] / count
            else:
                whole = CAUTION * max(self._guess(job.lineup), at_todays_calls) or math.inf
            return max(0, whole - spending.paid.get(job.match, 0))

        return spending.spent() + sum(map(still_to_pay, jobs)) + spending.largest_booking <= spending.limit
