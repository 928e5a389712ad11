"""Plays versions of the orders on the league's engine. All their matches and dollars are in one store."""

import asyncio
import contextlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.improving.budget import Use
from cogpit.coaching.improving.terms import Terms
from cogpit.league.backlog import Backlog
from cogpit.league.dropping import Dropping
from cogpit.league.engine import LOOK_SECONDS, Engine, Parts
from cogpit.league.models import Models, open_models
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job, Schedule, digest, fingerprint, match_seed
from cogpit.league.standings import Score
from cogpit.league.stopping import OutOfBudget, Stopped
from cogpit.league.store import Store
from cogpit.listener import Listener, Progress
from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit_referee.gateway.courier import Call
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.outcome import Outcome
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
    fell_back: bool
    dollars: float


class _Selection(Schedule):
    """A schedule of just these matches, by the index of their seed."""

    chosen: dict[int, list[Job]]

    def count(self) -> int:
        return sum(map(len, self.chosen.values()))

    def matches_of(self, seed_index: int) -> list[Job]:
        return self.chosen[seed_index]


class Trials:
    """Whatever is asked for again comes from the store, and costs nothing."""

    def __init__(self, terms: Terms, store: Store, seed: int, listener: Listener) -> None:
        self._terms = terms
        self._store = store
        self._seed = seed
        self._listener = listener
        # What all runs together may never pass. The search lowers it by what is set aside for the test.
        self.limit = Use(0, 0)

    def used(self) -> Use:
        return used_in(self._store)

    def cost_of_answers(self) -> float:
        """Of the dollars that are booked, those that bought an answer to a player or from the coach."""
        finished = filter(None, map(self._store.results, list(self._store.recorded())))
        in_results = (seat["model"]["cost_usd"] or 0 for results in finished for seat in results["seats"])
        return math.fsum([*in_results, *self._store.answers_by_match()[1].values()])

    def search_places(self, rounds: int) -> list[TrialSeat]:
        """Each is on a seed of its own, since matches of one seed share their luck. Roles and partners go round."""
        entries, places = self._terms.entries, []
        partners, roles = list(filter(None, entries.partners)), entries.game.role_names
        for index in range(rounds * self._terms.matches_per_seed):
            dealt = entries.game(match_seed(self._seed, index), entries.settings).roles
            by_role = sorted(range(len(roles)), key=lambda slot: roles.index(dealt[slot]))
            places.append(
                TrialSeat(
                    index, partners[index % len(partners)], by_role[index // len(partners) % len(roles)]
                )
            )
        return places

    async def play(self, players: Sequence[Occupant], places: Sequence[TrialSeat]) -> list[list[Played]]:
        """By player, and then by place. Raises Stopped at the limit, or if the model service stays down."""
        jobs = [[self._job(player, place) for place in places] for player in players]
        recorded = set(self._store.recorded())
        if new := [
            job for same_place in zip(*jobs, strict=True) for job in same_place if job.match not in recorded
        ]:
            if len(recorded) + len(new) > self.limit.matches:
                raise OutOfBudget("--max-matches")
            await self._run(self._roster(players), new, len(recorded))
        return [list(map(self._played, own, places)) for own in jobs]

    def _job(self, player: Occupant, place: TrialSeat) -> Job:
        slots = range(len(self._terms.entries.game.role_names))
        lineup = (
            _key(player, "1") if slot == place.slot else _key(place.partner, "partner") for slot in slots
        )
        return Job(place.seed_index, tuple(lineup))

    def _roster(self, players: Sequence[Occupant]) -> Roster:
        entries = self._terms.entries
        occupants = {_key(player, "1"): player for player in players}
        occupants |= {_key(partner, "partner"): partner for partner in entries.partners if partner}
        return Roster(
            game=entries.game.name,
            rules_version=entries.game.rules_version,
            settings=entries.settings,
            seed=self._seed,
            occupants=occupants,
            pins={key: kind_of(each).pin_if_here(each) for key, each in occupants.items()},
            model_users={
                key for key, each in occupants.items() if kind_of(each).model_use is ModelUse.ALWAYS
            },
            access=self._terms.access,
            allowance=entries.allowance,
        )

    def _models(self, roster: Roster) -> contextlib.AbstractAsyncContextManager[Models]:
        dollars = None if math.isinf(self.limit.dollars) else self.limit.dollars
        return open_models(roster, self._store, dollars, None, self._listener)

    async def _run(self, roster: Roster, jobs: Sequence[Job], played_before: int) -> None:
        chosen: dict[int, list[Job]] = {}
        for job in jobs:
            chosen.setdefault(job.seed_index, []).append(job)
        # With no rows it rates nobody, and so drops nobody.
        schedule = _Selection(game=roster.game, slots=len(jobs[0].lineup), seeds=0, rows=[], chosen=chosen)
        listener = _Counting(self._listener, played_before)
        backlog = Backlog(roster, self._store, [], [], listener)
        dropping = Dropping(roster, schedule, self._store, {})
        async with self._models(roster) as models:
            parts = Parts(roster, schedule, backlog, dropping, models, cluster=None)
            engine = Engine(parts, workers=None, reuse_players=False, listener=listener)
            async with engine.running():
                await engine.play(list(chosen))
        if engine.given_up:
            raise Stopped(f"{engine.given_up} matches could not be played; run it again to retry them")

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
        return Played(where, bool(seat["fallbacks"]), seat["model"]["cost_usd"] or 0)

    async def check_coach(self) -> None:
        """With a test call, so that a wrong id is found before any match is paid for."""
        roster = self._roster([self._terms.coach])
        async with self._models(roster) as models:
            await models.check(list(roster.model_users))

    async def consult(self, asking: int, messages: Sequence[Mapping[str, str]]) -> tuple[Outcome, float]:
        """The coach's answer, and its cost. `asking` tells apart requests that are otherwise the same."""
        coach = self._terms.coach
        model = self._terms.access.models[coach.model_id]
        request = _request(model, messages, self._terms.entries.game.standing_orders_cap)
        worst_cost = model.worst_cost(len(json.dumps(request)), request["max_tokens"])
        call = Call(digest([asking, request]), coach.name, model.id, request, worst_cost, COACH_SECONDS)
        async with self._models(self._roster([coach])) as models:
            delivery = asyncio.create_task(models.deliver(_COACH, call))
            has_warned = False
            try:
                # A call that cannot be seen through never returns, and says why in `stopped`.
                while not (delivery.done() or models.stopped):
                    await asyncio.wait([delivery], timeout=LOOK_SECONDS)
                    if not has_warned and (obstacle := models.waiting_for()):
                        self._listener.warn(f"the coach is waiting for {obstacle}")
                        has_warned = True
            finally:
                delivery.cancel()
            if stopped := models.stopped:
                raise stopped
        outcome = delivery.result().outcome
        return outcome, model.bill(outcome.tokens) or 0


def used_in(store: Store) -> Use:
    return Use(sum(1 for _ in store.recorded()), store.spent())


def _key(occupant: Occupant, part: str) -> str:
    return f"{fingerprint(occupant, kind_of(occupant).pin_if_here(occupant))}:{part}"


def _request(model: Model, messages: Sequence[Mapping[str, str]], cap: int) -> dict[str, Any]:
    """A player's tokens are for a short reply, so the coach gets more: enough to write the longest orders."""
    return {
        **model.options,
        "model": model.id,
        "max_tokens": model.max_tokens + cap // 2,
        "messages": messages,
    }


class _Counting(Listener):
    """Counts one engine's progress on from the matches before it."""

    def __init__(self, listener: Listener, before: int) -> None:
        self._listener = listener
        self._before = before

    def note(self, message: str) -> None:
        self._listener.note(message)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._listener.warn(message, excerpt)

    def progress(self, progress: Progress) -> None:
        self._listener.progress(
            progress._replace(done=self._before + progress.done, total=self._before + progress.total)
        )
