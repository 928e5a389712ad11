"""Before any match: which players consult a model, and whether their models answer."""

import asyncio
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from cogpit.league.entries import Entries
from cogpit.listener import Listener
from cogpit.matches.connection import connect, end_of_log
from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.gateway.credentials import HOW_TO_SET, Credentials, credentials_from_environment
from cogpit_referee.gateway.limits import Purse
from cogpit_referee.gateway.models import model_table
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

LONGEST_PAUSE = 30


def require_model_for_prompts(occupants: Iterable[Occupant]) -> None:
    for occupant in occupants:
        if kind_of(occupant).model_use is ModelUse.ALWAYS and credentials_from_environment() is None:
            raise Mistake(f"{occupant.name!r} is a prompt with no model to call. {HOW_TO_SET}")


async def model_users(entries: Entries, occupants: Mapping[str, Occupant], listener: Listener) -> set[str]:
    """Their keys. Each custom player is started once and asked."""
    users = set()
    for key, occupant in occupants.items():
        use = kind_of(occupant).model_use
        if use is ModelUse.ALWAYS or (
            use is ModelUse.ITS_CHOICE and await _consults(entries, occupant, listener)
        ):
            if credentials_from_environment():
                users.add(key)
            else:
                listener.warn(
                    f"{occupant.name} consults a model and has none, so it will be unranked. {HOW_TO_SET}"
                )
    return users


async def _consults(entries: Entries, occupant: Occupant, listener: Listener) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        async with connect(occupant, log, listener) as player:
            seat = await player.greet(entries.sample_game())
            ready = seat.connected
            ending = await player.launched.ending() if player.launched and not ready else None
            await seat.close(End(reason=End.REASON_DISMISSED))
        if not ready:
            silence = f"did not answer within {entries.settings.connect_timeout:g} seconds"
            why = seat.refusal or f"it {ending[1] if ending else silence}"
            excerpt = end_of_log(log)
            listener.warn(
                f"{occupant.name} is not ready to play: {why}.{_misplaced(entries, occupant)}"
                + " The end of its log:" * bool(excerpt),
                excerpt,
            )
        return seat.consults_model


def _misplaced(entries: Entries, occupant: Occupant) -> str:
    """A sentence on a file that the command names, which is beside the league file but not here."""
    for word in kind_of(occupant).command(occupant):
        if entries.file and os.path.isfile(entries.file.parent / word) and not os.path.isfile(word):
            return (
                f" A command runs in the current folder, and {word} is in {entries.file.parent}: "
                "run the league from there, or give the file's whole path."
            )
    return ""


async def await_service(
    credentials: Credentials, models: Iterable[str], purse: Purse, listener: Listener
) -> None:
    """Returns once a call to each model has succeeded."""
    from cogpit_referee.gateway.probe import probe, require_price
    from cogpit_referee.gateway.service import Service

    table = model_table()
    async with Service(credentials) as service:
        for model_id in models:
            model, pause = table[model_id], 0.5
            require_price(model_id, model, purse)
            while outage := await probe(service, model_id, model, purse):
                pause = min(2 * pause, LONGEST_PAUSE)
                listener.note(f"the model service {outage}; trying it again in {pause:g} s")
                await asyncio.sleep(pause)
