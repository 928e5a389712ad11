"""Plays versions of the orders on the engine. All their matches and dollars are in one store."""

import asyncio
import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.improving.budget import Use
from cogpit.coaching.improving.terms import Terms
from cogpit.engine import Engine, Job, Roster, Supervisor
from cogpit.listener import Listener
from cogpit.players.identity import Identity, digest
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.stats.standings import Score
from cogpit.store import SearchRecord, Store, has_whole_replay, match_folder
from cogpit_referee.errors import OutOfBudget
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Call, Model, Outcome
from cogpit_referee.registry import find_game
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

    def __init__(
        self,
        terms: Terms,
        store: Store,
        engine: Engine,
        record: SearchRecord,
        listener: Listener,
        *,
        may_add: bool,
    ) -> None:
        """Nothing may be added to a search whose prompts were worded otherwise."""
        self._may_add = may_add
        self._terms = terms
        self._store = store
        self._engine = engine
        self._record = record
        self._listener = listener
        self._most_matches = 0.0

    def limit_to(self, limit: Use) -> None:
        """What all runs together may never exceed. The search lowers it by what is set aside for the test."""
        self._most_matches = limit.matches
        self._engine.service.ledger.limit = None if math.isinf(limit.dollars) else limit.dollars

    def cost_of_answers(self) -> float:
        """Of the dollars that are booked, those that bought an answer to a player or from the coach."""
        finished = filter(None, map(self._store.results, self._store.recorded()))
        in_results = (seat["model"]["cost_usd"] or 0 for results in finished for seat in results["seats"])
        return math.fsum([*in_results, *(bought.dollars for bought in self._store.answers_bought())])

    def search_places(self, rounds: int) -> list[TrialSeat]:
        """Each is on a seed of its own, since matches of one seed share their luck. Roles and partners go round."""
        partners, places = list(filter(None, self._terms.entries.partners)), []
        for index in range(rounds * self._terms.matches_per_seed):
            slots = self._terms.rated_slots(self._record, index)
            places.append(
                TrialSeat(index, partners[index % len(partners)], slots[index // len(partners) % len(slots)])
            )
        return places

    async def play(self, players: Sequence[Occupant], places: Sequence[TrialSeat]) -> list[list[Played]]:
        """By player, and then by place. Raises Stopped at the limit, or if the model service stays down."""
        roster, recorded = self._roster(players), set(self._store.recorded())
        jobs = [[_job(roster, player, place) for place in places] for player in players]
        new_by_seed = defaultdict(list)
        for job in itertools.chain(*zip(*jobs, strict=True)):
            if self._may_add and not has_whole_replay(match_folder(self._store.folder, job.match)):
                recorded.discard(job.match)
            if job.match not in recorded:
                new_by_seed[job.seed_index].append(job)
        if new_by_seed:
            total = len(recorded) + sum(map(len, new_by_seed.values()))
            if total > self._most_matches:
                raise OutOfBudget("--max-matches")
            self._require_leave_to_add()
            supervisor = _Drafts(_key(self._terms.original, "1"))
            await self._engine.play(
                new_by_seed.values(), done=len(recorded), total=total, supervisor=supervisor
            )
        return [list(map(self._played, own, places)) for own in jobs]

    def _roster(self, players: Sequence[Occupant]) -> Roster:
        entries = self._terms.entries
        occupants = {_key(player, "1"): player for player in players}
        occupants |= {_key(partner, "partner"): partner for partner in entries.partners if partner}
        return Roster(
            game=entries.game.name,
            rules_version=entries.game.rules_version,
            settings=entries.settings,
            seed=self._record.seed,
            dealt=self._record.dealt,
            occupants=occupants,
            pins={key: kind_of(each).pin_if_here(each) for key, each in occupants.items()},
            model_users={
                key for key, each in occupants.items() if kind_of(each).model_use is ModelUse.ALWAYS
            },
            access=self._terms.access,
            allowance=entries.allowance,
        )

    def _played(self, job: Job, place: TrialSeat) -> Played:
        results = self._store.results(job.match)
        assert results
        seat = results["seats"][place.slot]
        score = self._terms.analyst.score_in([each["score"] for each in results["seats"]], place.slot)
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

    def save(self) -> None:
        """For a new proposal or test on the record."""
        self._require_leave_to_add()
        self._store.save()

    def _require_leave_to_add(self) -> None:
        if not self._may_add:
            raise Mistake(
                f"{self._store.folder.parent} was played on the prompts of an earlier Cogpit. What it found stands, "
                "and nothing can be added to it; give a new --out"
            )

    async def has_its_model(self) -> bool:
        """Whether the player's model is answered under the name on record. From here on, any other stops the run."""
        original, record, service = self._terms.original, self._record, self._engine.service
        model = self._terms.access.models[original.model_id]
        served = await service.served_name(model, repr(original.name))
        record.served = record.served or self._served_in_matches() or served
        service.expect(model, record.served)
        return served in ("", record.served)

    def _served_in_matches(self) -> str:
        played = filter(None, map(self._store.results, self._store.recorded()))
        names = (seat["model"].get("served") for results in played for seat in results["seats"])
        return next(filter(None, names), "")

    async def check_coach(self) -> None:
        """With a test call, so that a wrong id is found before any match is paid for."""
        coach = self._terms.coach
        await self._engine.service.check(self._terms.access.models[coach.model_id], repr(coach.name))

    async def consult(self, asking: int, messages: Sequence[Mapping[str, str]]) -> tuple[Outcome, float]:
        """The coach's answer, and its cost. `asking` tells apart requests that are otherwise the same."""
        coach, service = self._terms.coach, self._engine.service
        model = self._terms.access.models[coach.model_id]
        request = _request(model, messages, self._terms.entries.game.standing_orders_cap)
        self._require_leave_to_add()
        call = Call(model, request, COACH_SECONDS, coach.name, _COACH, digest([asking, request]))
        announcing = asyncio.create_task(self._announce_a_wait())
        try:
            delivery = await service.deliver(call)
        finally:
            announcing.cancel()
        assert delivery.outcome
        return delivery.outcome, call.cost_of(delivery)

    async def _announce_a_wait(self) -> None:
        """No match is in flight meanwhile, so the progress bar does not show it."""
        while not (obstacle := self._engine.service.waiting_for()):
            await asyncio.sleep(0.1)
        self._listener.warn(f"the coach is waiting for {obstacle}")


def used_in(store: Store) -> Use:
    return Use(len(store.recorded()), store.spent())


def _job(roster: Roster, player: Occupant, place: TrialSeat) -> Job:
    own, partner = _key(player, "1"), _key(place.partner, "partner")
    slots = range(len(find_game(roster.game).role_names))
    return Job(roster, place.seed_index, tuple(own if slot == place.slot else partner for slot in slots))


def _key(occupant: Occupant, part: str) -> str:
    return f"{Identity.of(occupant, kind_of(occupant).pin_if_here(occupant)).fingerprint}:{part}"


def _request(model: Model, messages: Sequence[Mapping[str, str]], cap: int) -> dict[str, Any]:
    """A player's tokens are for a short reply, so the coach gets more: enough to write the longest orders."""
    return {
        **model.options,
        "model": model.id,
        "max_tokens": model.max_tokens + cap // 2,
        "messages": messages,
    }
