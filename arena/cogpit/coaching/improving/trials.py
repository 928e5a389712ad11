"""Plays versions of the orders on the engine. All their matches and dollars are in one store."""

import asyncio
import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.improving.budget import Use, as_stored
from cogpit.coaching.improving.design import ImprovementPlan
from cogpit.engine import Job, Supervisor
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

COACH_SECONDS = 600
# Stored answers are filed by match. The coach's are filed under this.
_COACH = "coach"


class TrialSeat(NamedTuple):
    """A seat in which each version can be tried."""

    seed_index: int
    partner: Occupant
    slot: int


class Played(NamedTuple):
    """How one player did in one seat, and what that cost."""

    # Its `partner` is a name.
    seat: Score
    # The turn and the kind of each decision that fell back.
    fallbacks: frozenset[tuple[int, str]]
    dollars: float

    @property
    def fell_back(self) -> bool:
        return bool(self.fallbacks)


class _Drafts(Supervisor):
    """A draft whose replies are all cut off is only a bad draft. With such an original, nothing can be learnt."""

    def __init__(self, original: str) -> None:
        self._original = original

    def is_on_probation(self, key: str) -> bool:
        return key == self._original


class Trials:
    """Whatever is asked for again comes from the store, and costs nothing."""

    def __init__(self, run: Run[ImprovementPlan], listener: Listener) -> None:
        self._run = run
        self._design = run.plan.design
        self._store = run.store
        self._listener = listener
        self._most_matches = self._design.budget.matches

    def limit_to(self, limit: Use) -> None:
        """What all runs together may never exceed. The search lowers it by what is set aside for the test."""
        self._most_matches = limit.matches
        self._run.limit_spending(as_stored(limit)[1])

    def cost_of_answers(self) -> float:
        """Of the dollars that are booked, those that bought an answer to a player or from the coach."""
        finished = filter(None, map(self._store.results, self._store.recorded()))
        in_results = (seat["model"]["cost_usd"] or 0 for results in finished for seat in results["seats"])
        return math.fsum([*in_results, *(bought.dollars for bought in self._store.answers_bought())])

    def search_places(self, rounds: int) -> list[TrialSeat]:
        """Each is on a seed of its own, since matches of one seed share their luck. Roles and partners go round."""
        partners, places = list(filter(None, self._design.partners)), []
        for index in range(rounds * self._design.matches_per_seed):
            slots = self._design.rated_slots(self._run.players.seed, index)
            places.append(
                TrialSeat(index, partners[index % len(partners)], slots[index // len(partners) % len(slots)])
            )
        return places

    async def play(self, occupants: Sequence[Occupant], places: Sequence[TrialSeat]) -> list[list[Played]]:
        """Returns how each occupant did in each place, and plays the matches that are missing.

        It raises Stopped at the limit, or if the model service stays down.
        """
        jobs, recorded, new_by_seed = (
            self._jobs(occupants, places),
            set(self._store.recorded()),
            defaultdict(list),
        )
        for job in itertools.chain(*zip(*jobs, strict=True)):
            if not (
                self._run.players.keeps_earlier_wording
                or has_whole_replay(match_folder(self._store.folder, job.match))
            ):
                recorded.discard(job.match)
            if job.match not in recorded:
                new_by_seed[job.seed_index].append(job)
        if new_by_seed:
            total = len(recorded) + sum(map(len, new_by_seed.values()))
            if total > self._most_matches:
                raise OutOfBudget("--max-matches")
            supervisor = _Drafts(next(iter(self._run.plan.entrants)))
            await self._run.play(new_by_seed.values(), done=len(recorded), total=total, supervisor=supervisor)
        return [list(map(self._played, own, places)) for own in jobs]

    def _jobs(self, occupants: Sequence[Occupant], places: Sequence[TrialSeat]) -> list[list[Job]]:
        """Returns each occupant's job in each place. An occupant that the run began without is a new version."""
        design, players = self._design, self._run.players
        tried = [
            players.by_occupant.get(occupant) or players[design.original].with_orders(occupant)
            for occupant in occupants
        ]
        seated = {player.key_as("1"): player for player in tried}
        seated |= {players[place.partner].key_as("partner"): players[place.partner] for place in places}
        roster, slots = (
            players.roster(seated, design.settings, design.deck),
            range(len(design.game.role_names)),
        )

        def job(own: str, place: TrialSeat) -> Job:
            partner = players[place.partner].key_as("partner")
            return Job(
                roster, place.seed_index, tuple(own if slot == place.slot else partner for slot in slots)
            )

        return [[job(player.key_as("1"), place) for place in places] for player in tried]

    def _played(self, job: Job, place: TrialSeat) -> Played:
        results = self._store.results(job.match)
        assert results
        seat = results["seats"][place.slot]
        score = self._design.analyst.score_in([each["score"] for each in results["seats"]], place.slot)
        where = Score(
            seed_index=place.seed_index,
            match=job.match,
            slot=place.slot,
            partner=place.partner.name,
            role=seat["role"],
            score=score,
            own=seat["score"],
            figures=(),
        )
        fallbacks = self._fallbacks(job.match, place.slot) if seat["fallbacks"] else frozenset()
        return Played(where, fallbacks, seat["model"]["cost_usd"] or 0)

    def _fallbacks(self, match: str, slot: int) -> frozenset[tuple[int, str]]:
        if not has_whole_replay(folder := match_folder(self._store.folder, match)):
            return frozenset([(0, match)])  # there is no telling where, so it is one that no other match has
        turns = read_replay(folder).turns
        moves = ((turn["turn"], move, cause) for turn in turns for move, cause in moves_in(turn))
        return frozenset(
            (turn, move["kind"]) for turn, move, cause in moves if cause and move["slot"] == slot
        )

    async def check_coach(self) -> None:
        """With a test call, so that a wrong id is found before any match is paid for."""
        coach = self._design.coach
        await self._run.service.check(self._design.access.models[coach.model_id], repr(coach.name))

    async def consult(self, asking: int, messages: Sequence[Mapping[str, str]]) -> tuple[Outcome, float]:
        """The coach's answer, and its cost. `asking` tells apart requests that are otherwise the same."""
        coach = self._design.coach
        model = self._design.access.models[coach.model_id]
        request = _request(model, messages, self._design.game.standing_orders_cap)
        call = Call(model, request, COACH_SECONDS, coach.name, _COACH, digest([asking, request]))
        announcing = asyncio.create_task(self._announce_a_wait())
        try:
            delivery = await self._run.call_model(call)
        finally:
            announcing.cancel()
        assert delivery.outcome
        return delivery.outcome, call.cost_of(delivery)

    async def _announce_a_wait(self) -> None:
        """No match is in flight meanwhile, so the progress bar does not show it."""
        while not (obstacle := self._run.service.waiting_for()):
            await asyncio.sleep(0.1)
        self._listener.warn(f"the coach is waiting for {obstacle}")


def used_in(store: Store) -> Use:
    return Use(len(store.recorded()), store.spent())


def _request(model: Model, messages: Sequence[Mapping[str, str]], cap: int) -> dict[str, Any]:
    """A player's tokens are for a short reply, so the coach gets more: enough to write the longest orders."""
    return {
        **model.options,
        "model": model.id,
        "max_tokens": model.max_tokens + cap // 2,
        "messages": messages,
    }
