"""Starts players and keeps them running, opens streams to them, greets them, and decides which models they get."""

import asyncio
import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.launch.launched import Launched
from cogpit.launch.processes import trace_beside
from cogpit.limits import LOOPBACK
from cogpit.listener import Listener
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.players.program_files import Trace, read_trace
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.game import AskKind, Game, advance
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match.loop import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Model, ModelService, ModelTable, variables_holding
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat

LOG_END_LINES = 15


class Connection(NamedTuple):
    """A running player, for which any number of seats can be opened."""

    occupant: Occupant
    # The player's process or container, or None if Cogpit does not start one for it.
    launched: Launched | None
    log: Path

    def seat(self) -> Seat:
        """Returns a new seat for the player, not yet opened. Closing that seat leaves the player running."""
        if self.launched:
            return self.launched.seat(self.occupant, dismiss=False)
        return kind_of(self.occupant).seat(self.occupant, None, self.log)

    async def greet(self, game: Game[Any], gateway: Gateway | None = None, slot: int = 0) -> Seat:
        """Opens a new seat, and returns it once the player has answered the Start message or has timed out."""
        occupant = self.occupant
        seat, start = self.seat(), start_message(game, slot, occupant.rules)
        if account := gateway and gateway.open_account(slot, occupant.model_id, occupant.in_slot(slot)):
            start.model.CopyFrom(account.access())
        try:
            await seat.open(start, gateway.port if gateway else None)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(seat.settled.wait(), game.settings.connect_timeout)
        except BaseException:
            await seat.close(End(reason=End.REASON_DISMISSED))
            raise
        return seat


async def put_question(
    seat: Seat, game: Game[Any], kind: AskKind, slot: int, seconds: float
) -> asyncio.Future[Reply]:
    """Asks the seat for an action outside a match. Waits for its program to start, and returns the reply's future."""
    view = game.view(slot)
    prompt = game.prompt_text(view) if kind.prompted and seat.wants_prompt else ""
    reply = seat.ask(Question(kind, view, seconds, prompt))
    if seat.is_starting:
        await seat.wait_for_start(reply, game.settings.connect_timeout)
    return reply


def first_ask(game: Game[Any]) -> tuple[AskKind, int]:
    """Advances a new game to the first decision that a player without a model gets. Returns its kind and a due slot."""
    kind = advance(game) or game.kinds[-1]
    return kind, next(iter(game.due(kind)), 0)


@contextlib.asynccontextmanager
async def connect(
    occupant: Occupant, log: Path, listener: Listener, withheld: Collection[str]
) -> AsyncIterator[Connection]:
    async with kind_of(occupant).launch(occupant, log, listener, withheld) as launched:
        yield Connection(occupant, launched, log)


def end_of_log(log: Path) -> list[str]:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines() if log.exists() else []
    return [line[:200] for line in lines[-LOG_END_LINES:]]


class RunningPlayers:
    """The running players of a match or a batch, by slot. Each starts when first needed, and runs until it is ended."""

    def __init__(self, withheld: Collection[str], *, reused: bool = False) -> None:
        """Makes an empty set of players. None of them will get the environment variables in `withheld`.

        `reused` players are not told to exit when a match ends, since they go on to the next.
        """
        self._withheld = withheld
        self._reused = reused
        self._occupants: Sequence[Occupant] = ()
        self._running: dict[int, tuple[Launched | None, contextlib.AsyncExitStack]] = {}

    def reseat(self, occupants: Sequence[Occupant]) -> None:
        """Moves running players to the slots that they have in the next match. Call it before each match."""
        before, self._occupants = list(self._occupants), occupants
        for new, occupant in enumerate(occupants):
            if kind_of(occupant).outside and occupant in before and before[new] != occupant:
                old = next(slot for slot, was in enumerate(before) if was == occupant != occupants[slot])
                swapped = {old: new, new: old}
                self._running = {swapped.get(slot, slot): player for slot, player in self._running.items()}
                before[old], before[new] = before[new], before[old]

    async def seat(self, slot: int, occupant: Occupant, log: Path, listener: Listener) -> Seat:
        kind = kind_of(occupant)
        launched = self._running[slot][0] if slot in self._running else None
        if launched and launched.can_play_on:
            launched.move_log_to(log)
        else:
            await self.end(slot)
            stack = contextlib.AsyncExitStack()
            launched = await stack.enter_async_context(kind.launch(occupant, log, listener, self._withheld))
            self._running[slot] = launched, stack
        if launched and self._reused:
            return launched.seat(occupant, dismiss=False)
        return kind.seat(occupant, launched, log)

    async def end(self, slot: int) -> None:
        if running := self._running.pop(slot, None):
            await running[1].aclose()

    async def aclose(self) -> None:
        async with contextlib.AsyncExitStack() as ending:
            for slot in self._running:
                ending.push_async_callback(self.end, slot)


class Access(NamedTuple):
    """The models that players may call, and the environment variables hidden from them. It holds no API key."""

    # By id, the model of each player that might consult one.
    models: Mapping[str, Model] = {}
    # Those of `models` that have an API key, or need none.
    offered: Mapping[str, Model] = {}
    # The variables that a launched player does not get: the gateway's API keys. Other keys may be a bot's own.
    withheld: frozenset[str] = frozenset()


def access_for(occupants: Iterable[Occupant]) -> Access:
    kinds = {occupant: kind_of(occupant) for occupant in occupants}
    ids = {occupant.model_id for occupant, kind in kinds.items() if kind.model_use is not ModelUse.NEVER}
    if not (ids or any(kind.command(occupant) for occupant, kind in kinds.items())):
        return Access()
    table = ModelTable()
    models = {model_id: table[model_id] for model_id in sorted(ids)}
    offered = {model_id: model for model_id, model in models.items() if not model.lacks_key}
    holding_keys = table.key_variables().union(*(model.key_variables for model in offered.values()))
    return Access(models, offered, variables_holding(holding_keys))


def users_by_model(users: Iterable[Occupant]) -> dict[str, str]:
    """Returns, by model id, the names of the players that consult that model, joined for use in a message."""
    names = defaultdict(list)
    for occupant in users:
        names[occupant.model_id].append(repr(occupant.name))
    return {model_id: ", ".join(dict.fromkeys(names[model_id])) for model_id in sorted(names)}


def serving(gateway: Gateway, seats: Sequence[Seat]) -> contextlib.AbstractAsyncContextManager[None]:
    """Returns a context that serves the model gateway over HTTP: on loopback, or everywhere if a seat is remote."""
    # A web server takes longer to import than a scripted match takes to play.
    from cogpit_referee.gateway.server import serving_gateway

    afar = any(isinstance(seat, RemoteSeat) and not seat.address.startswith(LOOPBACK) for seat in seats)
    return gateway.served_by(serving_gateway(gateway, "0.0.0.0" if afar else "127.0.0.1"))


class ModelStatus(Enum):
    """Says whether a player calls a model, and if so whether there is an API key for that model."""

    # It consults a model, and there is a key for that model.
    IN_USE = auto()
    # It says that it consults a model, but there is no key for that model.
    LACKS_KEY = auto()
    # It could consult a model, and says that it does not.
    DECLINED = auto()
    # It is of a kind that never consults a model, or it could not be asked.
    NOT_ASKED = auto()


class Greeting(NamedTuple):
    """What a player showed of itself when it was started once, before any match."""

    model: ModelStatus = ModelStatus.NOT_ASKED
    # What a bot calls itself.
    label: str = ""
    # Whether a bot wants the prompt text, although it uses no model of ours.
    wants_prompt: bool = False
    # Whether it asked for that text itself, and so probably pays a model. Every JSON-lines program is sent it.
    calls_its_own_model: bool = False
    # Why it is not ready to play, or "".
    why_absent: str = ""
    # The files that a Python bot has opened.
    trace: Trace = frozenset()

    @classmethod
    def assumed(cls, occupant: Occupant) -> "Greeting":
        """Returns the greeting that the player's kind implies, without starting it: whether it always uses a model."""
        return cls(ModelStatus.IN_USE) if kind_of(occupant).model_use is ModelUse.ALWAYS else cls()

    @property
    def reads_prompts(self) -> bool:
        return self.model is ModelStatus.IN_USE or self.wants_prompt


def require_keys_for_prompts(occupants: Iterable[Occupant], access: Access) -> None:
    for occupant in occupants:
        if kind_of(occupant).model_use is ModelUse.ALWAYS and occupant.model_id not in access.offered:
            advice = access.models[occupant.model_id].how_to_give_key()
            raise Mistake(f"{occupant.name!r} is a prompt, but there is no API key for its model. {advice}")


async def greet(
    occupant: Occupant, game: Game[Any], access: Access, listener: Listener, file: Path | None
) -> Greeting:
    """Connects to a player once to learn whether it is ready and uses a model, and warns if it is not ready.

    A built-in player is not started. `file` is the league or study file that names the player, if any.
    """
    kind = kind_of(occupant)
    if kind.built_in:
        return Greeting.assumed(occupant)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        async with contextlib.AsyncExitStack() as stack:
            # A player may consult a model only if its Start offers one. With no ask open, it can make no call.
            gateway = Gateway(ModelService(), access.offered, match="")
            player = await stack.enter_async_context(connect(occupant, log, listener, access.withheld))
            if occupant.model_id in access.offered:
                await stack.enter_async_context(serving(gateway, [player.seat()]))
            seat = await player.greet(game, gateway)
            try:
                if seat.is_starting:
                    await put_question(seat, game, *first_ask(game), game.settings.reply_timeout)
                is_ready = not seat.away
                ending = await player.launched.ending() if player.launched and not is_ready else None
            finally:
                await seat.close(End(reason=End.REASON_DISMISSED))
        if is_ready:
            model, trace = _model_status(seat, access, listener), read_trace(trace_beside(log))
            return Greeting(
                model, seat.label, seat.wants_prompt, seat.wants_prompt and not seat.json_lines, trace=trace
            )
        at = f" at {occupant.value}" if kind.stays_up else ""
        silence = f"did not answer{at} within {game.settings.connect_timeout:g} seconds"
        fault = ending[1] if ending else next(iter(seat.faults if seat.json_lines else ()), silence)
        why, excerpt = seat.refusal or f"it {fault}", end_of_log(log)
        more = _on_a_misplaced_file(occupant, file) + (" The end of its log:" if excerpt else "")
        listener.warn(f"{occupant.name} is not ready to play: {why}.{more}", excerpt)
        return Greeting(why_absent=why)


def _model_status(seat: Seat, access: Access, listener: Listener) -> ModelStatus:
    occupant = seat.occupant
    if not seat.consults_model:
        is_its_choice = kind_of(occupant).model_use is ModelUse.ITS_CHOICE
        return ModelStatus.DECLINED if is_its_choice else ModelStatus.NOT_ASKED
    if occupant.model_id in access.offered:
        return ModelStatus.IN_USE
    advice = access.models[occupant.model_id].how_to_give_key()
    listener.warn(
        f"{occupant.name} uses a model, but there is no API key for it, so the player cannot be rated. {advice}"
    )
    return ModelStatus.LACKS_KEY


def _on_a_misplaced_file(occupant: Occupant, file: Path | None) -> str:
    """Returns advice if the player's command names a file that is beside `file` but not in the current folder."""
    for word in kind_of(occupant).command(occupant):
        if file and os.path.isfile(file.parent / word) and not os.path.isfile(word):
            return (
                f" A command runs in the current folder, and {word} is in {file.parent}: "
                "run the league from there, or give the file's full path."
            )
    return ""
