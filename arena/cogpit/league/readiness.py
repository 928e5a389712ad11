"""Before any match: which players consult a model, and whether their models answer."""

import asyncio
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from cogpit.league.entries import Entries
from cogpit.terminal import tell
from cogpit.visiting import visit
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.gateway.credentials import HOW_TO_SET, Credentials, credentials_from_environment
from cogpit_referee.gateway.limits import Purse
from cogpit_referee.gateway.models import model_table
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

LONGEST_PAUSE = 30


def require_model_for_prompts(occupants: Iterable[Occupant]) -> None:
    for occupant in occupants:
        if occupant.kind == "prompt" and credentials_from_environment() is None:
            raise Mistake(f"{occupant.name!r} is a prompt with no model to call. {HOW_TO_SET}")


async def model_users(entries: Entries, occupants: Mapping[str, Occupant]) -> set[str]:
    """Their keys. Each custom player is started once and asked."""
    users = {key for key, occupant in occupants.items() if occupant.kind == "prompt"}
    for key, occupant in occupants.items():
        if occupant.kind not in ("scripted", "prompt") and await _consults_model(entries, occupant):
            if credentials_from_environment():
                users.add(key)
            else:
                tell(
                    f"warning: {occupant.name} consults a model and has none, so it will be unranked. {HOW_TO_SET}"
                )
    return users


async def _consults_model(entries: Entries, occupant: Occupant) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        async with visit(occupant, Path(folder, "log")) as visitor:
            seat = await visitor.greet(entries.sample_game())
            if not seat.connected:
                why = f": {seat.refusal}" if seat.refusal else ""
                tell(f"warning: {occupant.name} is not ready to play{why}")
            await seat.close(End(reason=End.REASON_DISMISSED))
            return seat.consults_model


async def await_service(credentials: Credentials, models: Iterable[str], purse: Purse) -> None:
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
                tell(f"the model service {outage}; trying it again in {pause:g} s")
                await asyncio.sleep(pause)
