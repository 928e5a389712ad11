"""All that a run of a league has to do with models: their calls, their room, and their cost."""

import contextlib
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import TYPE_CHECKING

from cogpit.league.guesses import Guesses
from cogpit.league.open_files import allow_open_files
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job
from cogpit.league.spending import Budget, LeagueSpending
from cogpit.league.store import Store
from cogpit.league.window import WIDEST
from cogpit.listener import Listener
from cogpit_referee.gateway.courier import Call, Delivery

if TYPE_CHECKING:
    from cogpit.league.dispatcher import Dispatcher


class Models:
    """In a league that has none, it does nothing."""

    def __init__(self, roster: Roster, spending: LeagueSpending, dispatcher: "Dispatcher | None") -> None:
        self.spending = spending
        self._roster = roster
        self._dispatcher = dispatcher
        self._guesses = Guesses(roster.sample_game, roster.access.models)
        self.budget = Budget(spending, self._guess, lambda: self._guesses.seat.calls)
        self._checked: set[str] = set()

    @property
    def decisions_per_seat(self) -> int:
        return self._guesses.seat.most_decisions

    @property
    def stopped(self) -> Exception | None:
        return self._dispatcher.stopped if self._dispatcher else None

    def width_of(self, model_id: str) -> int:
        assert self._dispatcher
        return self._dispatcher.throttles[model_id].window.width

    async def check(self, lineup: Sequence[str]) -> None:
        """Before the first match that needs a model, each is given a test call."""
        if self._dispatcher and self._roster.needs_model(lineup):
            for model_id in sorted(self._roster.model_ids(list(self._roster.model_users)) - self._checked):
                await self._dispatcher.check(model_id)
                self._checked.add(model_id)

    async def deliver(self, match: str, call: Call) -> Delivery:
        assert self._dispatcher
        return await self._dispatcher.deliver(match, call)

    def waiting_for(self) -> str:
        throttles = self._dispatcher.throttles.values() if self._dispatcher else ()
        return next((throttle.waiting_for for throttle in throttles if throttle.waiting_for), "")

    def partly_played(self, jobs: Iterable[Job]) -> float:
        """How many matches' worth of calls these unfinished ones have made."""

        def part(job: Job, answers: int) -> float:
            seats = sum(key in self._roster.model_users for key in job.lineup)
            return min(0.99, answers / max(1, seats * self._guesses.seat.calls))

        return sum(part(job, answers) for job in jobs if (answers := self.spending.answers.get(job.match)))

    def _guess(self, lineup: Sequence[str]) -> float:
        return sum(self._guesses.cost_of(self._roster.occupants[key]) or 0 for key in lineup)


@contextlib.asynccontextmanager
async def open_models(
    roster: Roster, store: Store, max_spend: float | None, workers: int | None, listener: Listener
) -> AsyncIterator[Models]:
    spending = LeagueSpending(store, max_spend)
    if not roster.model_users:
        yield Models(roster, spending, None)
        return
    from cogpit.league.dispatcher import Dispatcher
    from cogpit_referee.gateway.service import Services

    allow_open_files()
    # A user who gives the number of matches has said what the service can take.
    width = WIDEST if workers else 1
    async with Services(roster.access.offered) as services:
        yield Models(roster, spending, Dispatcher(services, roster, store, spending, width, listener))
