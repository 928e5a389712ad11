"""Plays versions of the orders on the engine. All their matches and dollars are in one store."""

import asyncio
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.improving.budget import Amount, as_stored
from cogpit.coaching.improving.design import ImprovementPlan
from cogpit.engine import Job, Supervisor
from cogpit.league.panels import name_of_partner
from cogpit.listener import Listener
from cogpit.players.identity import digest
from cogpit.runs.run import Run
from cogpit.stats.standings import Score
from cogpit.store import Store, has_whole_replay, match_folder
from cogpit_referee.errors import OutOfBudget
from cogpit_referee.models import Call, Model, Outcome
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.steps import moves_in
from cogpit_referee.seats.seat import Occupant

# The coach writes far more than a seat does. So it has ten minutes, or five times reply_timeout if that is longer.
COACH_SECONDS, COACH_TIMEOUTS = 600, 5
# The store files model answers by match id. The coach's answers are filed under this id.
_COACH = "coach"


class TrialSeat(NamedTuple):
    """A seed, a partner and a slot, which together define a match in which any version of the prompt can be tried."""

    seed_index: int
    # None stands for the version itself.
    partner: Occupant | None
    slot: int

    def slots_of_version(self, count: int) -> Sequence[int]:
        """Returns the slots in which the version of the prompt plays, in a match of that many seats."""
        return [self.slot] if self.partner else range(count)


class SeatOutcome(NamedTuple):
    """How one player did in one seat, and what that cost."""

    # Here the score's `partner` is a name, not a key.
    seat: Score
    # The turn, the kind and the slot of each of the player's decisions that fell back.
    fallbacks: frozenset[tuple[int, str, int]]
    # The cost of the whole match.
    dollars: float

    @property
    def fell_back(self) -> bool:
        return bool(self.fallbacks)


def used_by(outcomes: Iterable[SeatOutcome]) -> Amount:
    """Returns the matches and dollars behind those outcomes. A match that rates several seats counts once."""
    by_match = {outcome.seat.match: outcome.dollars for outcome in outcomes}
    return Amount(len(by_match), math.fsum(by_match.values()))


class _OriginalOnProbation(Supervisor):
    """A supervisor that stops the run if the original prompt's replies are all cut off, but not if a rewrite's are."""

    def __init__(self, original: str) -> None:
        self._original = original

    def is_on_probation(self, key: str) -> bool:
        return key == self._original


class Trials:
    """Plays the matches of `cogpit improve` and calls its coach model. A repeated request is read from the store."""

    def __init__(self, run: Run[ImprovementPlan], listener: Listener) -> None:
        self._run = run
        self._design = run.plan.design
        self._store = run.store
        self._listener = listener
        self._most_matches = self._design.budget.matches

    def limit_to(self, limit: Amount) -> None:
        """Caps the total matches and dollars of this `cogpit improve` folder, counting what earlier commands used."""
        self._most_matches = limit.matches
        self._run.limit_spending(as_stored(limit)[1])

    def cost_of_answers(self) -> float:
        """Returns the dollars paid for players' and the coach's answers, without connection checks or broken calls."""
        finished = filter(None, map(self._store.results, self._store.recorded()))
        in_results = (seat["model"]["cost_usd"] or 0 for results in finished for seat in results["seats"])
        return math.fsum([*in_results, *(bought.dollars for bought in self._store.answers_bought())])

    def search_seats(self, rounds: int) -> list[TrialSeat]:
        """Returns `rounds` seats for each pair of rated role and partner, each on its own seed, to score prompts in."""
        # Each seat has a seed of its own, since matches of one seed share their luck.
        partners, seats = self._design.partners, []
        for index in range(rounds * self._design.matches_per_seed):
            slots = self._design.rated_slots(self._run.players.seed, index)
            slot = slots[index // len(partners) % len(slots)]
            seats.append(TrialSeat(index, partners[index % len(partners)], slot))
        return seats

    async def play(
        self, occupants: Sequence[Occupant], seats: Sequence[TrialSeat]
    ) -> list[list[SeatOutcome]]:
        """Plays any missing matches, and returns how each occupant did in each seat. Raises Stopped if it cannot."""
        jobs, recorded = self._jobs(occupants, seats), set(self._store.recorded())
        new_by_seed = defaultdict(list)
        for job in {job.match: job for job in itertools.chain(*zip(*jobs, strict=True))}.values():
            if job.match not in recorded:
                new_by_seed[job.seed_index].append(job)
        if new_by_seed:
            total = len(recorded) + sum(map(len, new_by_seed.values()))
            if total > self._most_matches:
                raise OutOfBudget("--max-matches")
            supervisor = _OriginalOnProbation(next(iter(self._run.plan.entrants)))
            await self._run.play(new_by_seed.values(), done=len(recorded), total=total, supervisor=supervisor)
        return [list(map(self._played, own, seats)) for own in jobs]

    def _jobs(self, occupants: Sequence[Occupant], seats: Sequence[TrialSeat]) -> list[list[Job]]:
        """Returns each occupant's match in each seat. An unknown occupant counts as a rewrite of the prompt."""
        design, players = self._design, self._run.players
        tried = [
            players.by_occupant.get(occupant) or players[design.original].with_orders(occupant)
            for occupant in occupants
        ]
        seated = {player.key_as("1"): player for player in tried}
        partners = (players[seat.partner] for seat in seats if seat.partner)
        seated |= {partner.key_as("partner"): partner for partner in partners}
        roster = players.roster(seated, design.settings, design.deck)
        slots = range(len(design.game.role_names))

        def job(own: str, seat: TrialSeat) -> Job:
            partner = players[seat.partner].key_as("partner") if seat.partner else own
            lineup = tuple(own if slot == seat.slot else partner for slot in slots)
            return Job(roster, seat.seed_index, lineup)

        return [[job(player.key_as("1"), seat) for seat in seats] for player in tried]

    def _played(self, job: Job, place: TrialSeat) -> SeatOutcome:
        results = self._store.results(job.match)
        assert results
        seat = results["seats"][place.slot]
        score = self._design.analyst.score_in([other["score"] for other in results["seats"]], place.slot)
        where = Score(
            seed_index=place.seed_index,
            match=job.match,
            slot=place.slot,
            partner=name_of_partner(place.partner),
            role=seat["role"],
            score=score,
            own=seat["score"],
            figures=(),
        )
        its_slots = place.slots_of_version(len(results["seats"]))
        failing = [slot for slot in its_slots if results["seats"][slot]["fallbacks"]]
        dollars = math.fsum(other["model"]["cost_usd"] or 0 for other in results["seats"])
        return SeatOutcome(where, self._fallbacks(job.match, failing) if failing else frozenset(), dollars)

    def _fallbacks(self, match: str, slots: Sequence[int]) -> frozenset[tuple[int, str, int]]:
        if not has_whole_replay(folder := match_folder(self._store.folder, match)):
            return frozenset(
                [(0, match, 0)]
            )  # its turn is unknown, so it must equal no other match's fallback
        turns = read_replay(folder).turns
        moves = ((turn["turn"], move, cause) for turn in turns for move, cause in moves_in(turn))
        return frozenset(
            (turn, move["kind"], move["slot"])
            for turn, move, cause in moves
            if cause and move["slot"] in slots
        )

    async def check_coach(self) -> None:
        """Sends the coach's model a small request, so that a wrong model id raises before any match is paid for."""
        coach = self._design.coach
        await self._run.service.check(self._design.access.models[coach.model_id], repr(coach.name))

    async def consult(self, asking: int, messages: Sequence[Mapping[str, str]]) -> tuple[Outcome, float]:
        """Sends the messages to the coach model, and returns its answer and the cost in dollars.

        `asking` numbers the rewrite that is asked for. A stored answer is reused only for the same number and messages.
        """
        coach = self._design.coach
        model = self._design.access.models[coach.model_id]
        request = _request(model, messages, self._design.game.standing_orders_cap)
        seconds = max(COACH_SECONDS, COACH_TIMEOUTS * self._design.settings.reply_timeout)
        call = Call(model, request, seconds, coach.name, _COACH, digest([asking, request]))
        announcing = asyncio.create_task(self._announce_a_wait())
        try:
            delivery = await self._run.call_model(call)
        finally:
            announcing.cancel()
        assert delivery.outcome
        return delivery.outcome, call.cost_of(delivery)

    async def _announce_a_wait(self) -> None:
        """Polls until a model call is held up, then warns once of what the coach is waiting for, and returns."""
        while not (obstacle := self._run.service.waiting_for()):
            await asyncio.sleep(0.1)
        self._listener.warn(f"the coach is waiting for {obstacle}")


def used_in(store: Store) -> Amount:
    return Amount(len(store.recorded()), store.spent())


def _request(model: Model, messages: Sequence[Mapping[str, str]], cap: int) -> dict[str, Any]:
    """Returns the request body for the coach. It adds `cap // 2` to `max_tokens`, for a prompt of `cap` characters."""
    max_tokens = model.max_tokens + cap // 2
    return {**model.options, "model": model.id, "max_tokens": max_tokens, "messages": messages}
