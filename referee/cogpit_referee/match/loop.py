"""The match loop."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cogpit_proto import PROTOCOL_VERSION
from cogpit_proto.v1.seat_pb2 import End, Start
from cogpit_referee.clock import UNLIMITED, Allowance, is_hurried
from cogpit_referee.game import AskKind, Game
from cogpit_referee.gateway.accounts import Account
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.log import log
from cogpit_referee.match.deciding import Decider
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import (
    FORMAT,
    Header,
    MatchFacts,
    Origin,
    Results,
    SeatCard,
    Turn,
    no_usage,
)
from cogpit_referee.replay.records import Records
from cogpit_referee.replay.scorebook import Decision, Scorebook, state_hash
from cogpit_referee.replay.steps import Step
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.seat import PROMPT_KIND, Occupant, Seat
from cogpit_referee.wording import REPLY_HEADING

_REASONS = {"complete": End.REASON_COMPLETE, "deadline": End.REASON_DEADLINE}

# No turn opens after this part of episode_timeout, so that the last one has time to end.
DEADLINE_SHARE = 0.6
# The first turn alone may be slow, as while a server loads its model.
TURNS_TO_FORESEE = 2


class Spectator:
    """Is told of a match as it is recorded."""

    async def arrive(self) -> None:
        """The match waits for this, once its seats are there."""

    def begin(self, header: Header, seats: Sequence[Seat]) -> None: ...
    def turn(self, turn: Turn) -> None: ...
    def end(self, results: Results) -> None: ...


class Past(NamedTuple):
    """What a fork takes over: the decisions already made."""

    # None for a match that goes on where it was itself cut off.
    origin: Origin | None
    # Those of whole turns.
    steps: Sequence[Step]


def start_message(game: Game[Any], slot: int, own_rules: str = "") -> Start:
    """`own_rules` replace all of the rules text but the form of the reply."""
    settings = game.public_settings(slot)
    start = Start(
        protocol_version=PROTOCOL_VERSION,
        rules_version=game.rules_version,
        game=game.name,
        slot=slot,
        alias=game.aliases[slot],
        role=game.roles[slot],
        rules=game.rules_text(settings, game.roles[slot]),
        standing_orders_cap=game.standing_orders_cap,
        rules_for_programs=game.rules_for_programs,
    )
    if game.settings.goal == "team" and "team_goal" not in settings.DESCRIPTOR.fields_by_name:
        start.rules += "\n\nYou play for the whole team: what counts is the mean of all the seats' scores."
    if own_rules:
        _, heading, form = game.rules_text(settings, game.roles[slot]).partition(REPLY_HEADING)
        start.rules = f"{own_rules}\n\n{heading}{form}" if heading else own_rules
    start.settings.Pack(settings)
    return start


class Match:
    """Plays one game among its seats. A rated match runs in lockstep, and no seat can stop it."""

    def __init__(
        self,
        game: Game[Any],
        seats: Sequence[Seat],
        records: Records,
        *,
        gateway: Gateway | None = None,
        spectators: Sequence[Spectator] = (),
        rated: bool = False,
        allowance: Allowance = UNLIMITED,
        past: Past | None = None,
        last_turn: int | None = None,
        warn: Callable[[str], None] = lambda message: None,
        gate: asyncio.Lock | None = None,
    ) -> None:
        """Matches that share a core share a `gate`, and take turns at their hurried asks."""
        self._game = game
        self._seats = seats
        self._records = records
        self._gateway = gateway
        self._spectators = spectators
        self._rated = rated
        self._allowance = allowance
        self._past = past
        self._turns = game.turns if last_turn is None else last_turn + 1
        self._warn = warn
        self._gate = gate
        self._book = Scorebook(game)
        self._person = any(seat.person for seat in seats)
        self._accounts = [self._open_account(slot, seat.occupant) for slot, seat in enumerate(seats)]
        self._advice: dict[tuple[AskKind, int], asyncio.Task[Decision]] = {}

    def _open_account(self, slot: int, occupant: Occupant) -> Account | None:
        if not self._gateway:
            return None
        is_prompt = occupant.kind == PROMPT_KIND
        return self._gateway.open_account(
            slot, occupant.model_id, occupant.in_slot(slot), is_prompt=is_prompt
        )

    async def play(self) -> Results:
        ends = [End(reason=End.REASON_DISMISSED) for _ in self._seats]
        try:
            log("match_started", match=self._records.match, game=self._game.name)
            await self._gather()
            for spectator in self._spectators:
                await spectator.arrive()
            self._begin()
            await self._play_turns()
            ends = [End(reason=_REASONS[self._book.reason], score=score) for score in self._game.scores()]
        except BaseException:
            log("match_abandoned", match=self._records.match)
            raise
        finally:
            for task in self._advice.values():
                task.cancel()
            await asyncio.gather(*self._advice.values(), return_exceptions=True)
            await asyncio.gather(*(seat.close(end) for seat, end in zip(self._seats, ends, strict=True)))
        results = self._results()
        self._records.end(results)
        for spectator in self._spectators:
            spectator.end(results)
        self._records.publish(results)
        log("match_ended", match=self._records.match, reason=results["reason"], turns=results["turns"])
        return results

    async def _gather(self) -> None:
        """Waits for the seats, and refuses a match that one of them, or the model service, cannot play."""
        for slot, (seat, account) in enumerate(zip(self._seats, self._accounts, strict=True)):
            start = start_message(self._game, slot, seat.occupant.rules)
            if account:
                start.model.CopyFrom(account.access())
            await seat.open(start, self._gateway.port if self._gateway and account else None)
        waits = {
            asyncio.ensure_future(seat.settled.wait()) for seat in self._seats if not seat.settled.is_set()
        }
        try:
            async with asyncio.timeout(self._clock("connect_timeout")):
                while waits and not self._refusals():
                    _, waits = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        except TimeoutError:
            for seat in self._seats:
                if not seat.settled.is_set():
                    seat.note_fault(Fault.NEVER_CAME, "was not ready within connect_timeout")
        finally:
            for wait in waits:
                wait.cancel()
        if refusals := self._refusals():
            raise Mistake(refusals[0])
        if self._gateway:
            await self._gateway.prepare(self._model_users())

    def _model_users(self) -> list[Account]:
        """The accounts of the seats that say they consult a model, and have one."""
        seated = zip(self._accounts, self._seats, strict=True)
        return [account for account, seat in seated if account and seat.consults_model]

    def _refusals(self) -> list[str]:
        refusing = (
            [] if self._rated else [(slot, seat) for slot, seat in enumerate(self._seats) if seat.refusal]
        )
        return [f"seat {slot} cannot play: {seat.refusal}" for slot, seat in refusing]

    def _clock(self, setting: str) -> float | None:
        """The seconds of a match-wide limit, which a person at the table turns off unless it was set."""
        settings = self._game.settings
        if self._person and setting not in settings.model_fields_set:
            return None
        return getattr(settings, setting) or None

    def _begin(self) -> None:
        game = self._game
        header = Header(
            **self._facts(),
            seats=[self._card(slot) for slot in game.slots],
            turn_name=game.turn_name,
            planned_turns=game.turns,
            events=game.opening(),
            scores=game.scores(),
            hash=state_hash(game),
        )
        self._records.begin(header, [seat.occupant.as_json() for seat in self._seats])
        for spectator in self._spectators:
            spectator.begin(header, self._seats)
        for step in self._past.steps if self._past else ():
            self._apply(step.kind, step.decisions)
            if step.kind is game.kinds[-1]:
                self._record(self._book.close_turn())

    async def _play_turns(self) -> None:
        game, loop = self._game, asyncio.get_running_loop()
        modelled = bool(self._model_users())
        pace = game.turn_seconds(not self._rated and (self._person or modelled))
        deciders = [
            Decider(
                game,
                slot,
                seat,
                self._accounts[slot],
                self._records,
                live=pace > 0,
                allowance=self._allowance,
                warn=self._warn,
            )
            for slot, seat in enumerate(self._seats)
        ]
        deadline = EpisodeDeadline(game, self._clock("episode_timeout"), self._warn)
        opened = loop.time()
        while game.turn < self._turns:
            if deadline.has_passed():
                return
            for kind in game.kinds:
                due = [slot for slot in game.due(kind) if not kind.advisory or self._seats[slot].takes_advice]
                if kind.advisory and pace:
                    self._apply(kind, self._landed_advice(kind, deciders, due))
                    await asyncio.sleep(0)  # the new asks go out before the turn moves on
                elif not due:
                    self._apply(kind, [])
                elif self._gate and is_hurried(game, kind):
                    async with self._gate:
                        self._apply(kind, await _decide_together(kind, deciders, due))
                else:
                    self._apply(kind, await _decide_together(kind, deciders, due))
            self._record(self._book.close_turn())
            # A late turn is not made up for by hurrying the next ones.
            opened = max(opened + pace, loop.time())
            await asyncio.sleep(opened - loop.time() if pace else 0)

    def _landed_advice(self, kind: AskKind, deciders: list[Decider], due: list[int]) -> list[Decision]:
        """Collects the decisions that have landed since the last turn, and opens those now due."""
        landed = [key for key, task in self._advice.items() if key[0] is kind and task.done()]
        decisions = [self._advice.pop(key).result() for key in landed]
        # Whoever has gone short of budget most often draws on it first.
        for slot in sorted(due, key=lambda slot: -deciders[slot].skips):
            if (kind, slot) in self._advice:
                decisions.append(deciders[slot].sit_out(kind))
            else:
                self._advice[kind, slot] = asyncio.create_task(deciders[slot].decide(kind))
        return decisions

    def _apply(self, kind: AskKind, decisions: list[Decision]) -> None:
        for slot, action, cause in decisions:
            if kind.private and action and not cause:
                private = {key: action[key] for key in kind.private}
                self._records.journal(slot, {"turn": self._game.turn, "kind": kind.name, "private": private})
        self._book.apply(kind, decisions)

    def _record(self, turn: Turn) -> None:
        self._records.turn(turn)
        for spectator in self._spectators:
            spectator.turn(turn)

    def _facts(self) -> MatchFacts:
        game = self._game
        facts = MatchFacts(
            format=FORMAT,
            game=game.name,
            rules_version=game.rules_version,
            seed=game.seed,
            settings=game.settings.model_dump(mode="json"),
        )
        if self._past and self._past.origin:
            facts["forked_from"] = self._past.origin
        return facts

    def _card(self, slot: int) -> SeatCard:
        seat = self._seats[slot]
        return SeatCard(
            slot=slot,
            alias=self._game.aliases[slot],
            role=self._game.roles[slot],
            name=seat.occupant.name or seat.label,
            kind=seat.occupant.kind,
            policy=seat.label,
        )

    def _results(self) -> Results:
        seats = []
        for slot, (seat, account) in enumerate(zip(self._seats, self._accounts, strict=True)):
            usage = account.usage() if account and (seat.consults_model or account.used) else no_usage()
            seats.append(self._book.result_of(self._card(slot), usage, seat.faults))
        return self._book.results(self._facts(), seats)


async def _decide_together(kind: AskKind, everyone: list[Decider], due: list[int]) -> list[Decision]:
    deciders = [everyone[slot] for slot in due]
    tasks = [asyncio.create_task(decider.decide(kind)) for decider in deciders if not decider.seat.instant]
    try:
        decisions = [await decider.decide(kind) for decider in deciders if decider.seat.instant]
        return decisions + [await task for task in tasks]
    finally:
        for task in tasks:
            task.cancel()


class EpisodeDeadline:
    def __init__(self, game: Game[Any], timeout: float | None, warn: Callable[[str], None]) -> None:
        self._game = game
        self._timeout = timeout
        self._warn = warn
        self._now = asyncio.get_running_loop().time
        self._began_at, self._first_turn = self._now(), game.turn
        self._has_warned = False

    def has_passed(self) -> bool:
        """To be asked before each turn."""
        game, played = self._game, self._game.turn - self._first_turn
        if not (self._timeout and played):
            return False
        elapsed, deadline = self._now() - self._began_at, DEADLINE_SHARE * self._timeout
        pace = elapsed / played
        last_turn_opens_at = pace * (game.turns - 1 - self._first_turn)
        is_foreseen = played >= TURNS_TO_FORESEE and last_turn_opens_at >= deadline
        if (elapsed >= deadline or is_foreseen) and not self._has_warned:
            self._has_warned = True
            self._warn(
                f"at {pace:.3g} seconds a {game.turn_name}, episode_timeout={self._timeout:g} ends the match "
                f"before its last {game.turn_name}. Set episode_timeout=0 to play the whole match"
            )
        return elapsed >= deadline
