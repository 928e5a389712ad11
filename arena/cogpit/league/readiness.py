"""Before any match: which players are there, and which of them consult a model."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from cogpit.league.entries import Entries
from cogpit.listener import Listener
from cogpit.players.connection import Access, connect, end_of_log, first_ask, put_question, serving
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.store import Dropped
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelService
from cogpit_referee.seats.seat import Occupant


class Readiness(NamedTuple):
    """What greeting a league's players has shown."""

    access: Access
    model_users: set[Occupant]
    # The custom players that say they consult none.
    without_model: set[Occupant]
    # Those that cannot play, and why.
    absent: dict[Occupant, Dropped]
    # What each custom player calls itself.
    labels: dict[Occupant, str]
    # Those that are sent prompt text with no model of ours.
    prompt_readers: set[Occupant]

    @classmethod
    def assumed(cls, access: Access, players: Iterable[Occupant]) -> "Readiness":
        """For a dry run, which greets nobody."""
        prompts = {each for each in players if kind_of(each).model_use is ModelUse.ALWAYS}
        return cls(access, prompts, set(), {}, {}, set())

    def lacking_their_model(self) -> list[Occupant]:
        """The bots that say they consult a model for which there is no key."""
        bots = (each for each in self.labels if kind_of(each).model_use is ModelUse.ITS_CHOICE)
        return [each for each in bots if each not in {*self.model_users, *self.without_model, *self.absent}]

    def renamed(self, new: Mapping[Occupant, Occupant]) -> "Readiness":
        """`new` has every player."""
        return Readiness(
            self.access,
            {new[each] for each in self.model_users},
            {new[each] for each in self.without_model},
            {new[each]: why for each, why in self.absent.items()},
            {new[each]: label for each, label in self.labels.items()},
            {new[each] for each in self.prompt_readers},
        )


class _Greeting(NamedTuple):
    consults_model: bool
    why_absent: str
    label: str = ""
    wants_prompt: bool = False


def require_model_for_prompts(entries: Entries, access: Access) -> None:
    for occupant in entries.everyone():
        if kind_of(occupant).model_use is ModelUse.ALWAYS and occupant.model_id not in access.offered:
            advice = access.models[occupant.model_id].how_to_give_key()
            raise Mistake(f"{occupant.name!r} is a prompt with no model to call. {advice}")


async def examine(entries: Entries, access: Access, listener: Listener) -> Readiness:
    """Each custom player is started once, or waited for once, and asked."""
    found = Readiness(access, set(), set(), {}, {}, set())
    for occupant in dict.fromkeys(entries.everyone()):
        use = kind_of(occupant).model_use
        greeting = _Greeting(use is ModelUse.ALWAYS, "")
        if not kind_of(occupant).built_in:
            greeting = await _greet(entries, occupant, access, listener)
        if greeting.wants_prompt:
            found.prompt_readers.add(occupant)
        found.labels[occupant] = greeting.label
        if greeting.why_absent:
            found.absent[occupant] = Dropped(reason="was not ready to play", detail=greeting.why_absent)
        elif greeting.consults_model and occupant.model_id in access.offered:
            found.model_users.add(occupant)
        elif greeting.consults_model:
            advice = access.models[occupant.model_id].how_to_give_key()
            listener.warn(f"{occupant.name} consults a model and has none, so it cannot be rated. {advice}")
        elif use is ModelUse.ITS_CHOICE:
            found.without_model.add(occupant)
    return found


async def _greet(entries: Entries, occupant: Occupant, access: Access, listener: Listener) -> _Greeting:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        async with contextlib.AsyncExitStack() as stack:
            # A player may consult a model only if its Start offers one. With no ask open, it can make no call.
            gateway = Gateway(ModelService(), access.offered, match="")
            player = await stack.enter_async_context(connect(occupant, log, listener, access.withheld))
            if occupant.model_id in access.offered:
                gateway.port = await stack.enter_async_context(serving(gateway, [player.seat()]))
            game = entries.sample_game()
            seat = await player.greet(game, gateway)
            try:
                if seat.is_starting:
                    await put_question(seat, game, *first_ask(game), game.settings.reply_timeout)
                ready = not seat.away
                ending = await player.launched.ending() if player.launched and not ready else None
            finally:
                await seat.close(End(reason=End.REASON_DISMISSED))
        if ready:
            return _Greeting(seat.consults_model, "", seat.label, seat.wants_prompt)
        at = f" at {occupant.value}" if kind_of(occupant).stays_up else ""
        silence = f"did not answer{at} within {entries.settings.connect_timeout:g} seconds"
        fault = ending[1] if ending else next(iter(seat.faults if seat.json_lines else ()), silence)
        why, excerpt = seat.refusal or f"it {fault}", end_of_log(log)
        more = _misplaced(entries, occupant) + (" The end of its log:" if excerpt else "")
        listener.warn(f"{occupant.name} is not ready to play: {why}.{more}", excerpt)
        return _Greeting(False, why)


def _misplaced(entries: Entries, occupant: Occupant) -> str:
    """A sentence on a file that the command names, which is beside the league file but not here."""
    for word in kind_of(occupant).command(occupant):
        if entries.file and os.path.isfile(entries.file.parent / word) and not os.path.isfile(word):
            return (
                f" A command runs in the current folder, and {word} is in {entries.file.parent}: "
                "run the league from there, or give the file's whole path."
            )
    return ""
