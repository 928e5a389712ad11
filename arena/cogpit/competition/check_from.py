"""`cogpit check --from`: gives a player the views of a stored match again."""

import asyncio
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cogpit.listener import Listener
from cogpit.match.check import Finding, Status, Verdict
from cogpit.players.connection import access_for, connect, end_of_log, put_question
from cogpit.players.journal import decisions_of
from cogpit.players.kinds import ModelUse, SpecContext, kind_of
from cogpit.players.specs import read_spec
from cogpit.reports.lessons import played
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import Action, AskKind, Game
from cogpit_referee.match.deciding import read_reply
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import PRIVATE, REPLAY, encode
from cogpit_referee.seats.seat import Seat

# How many differences are described. Any more are only counted.
DIFFERENCES_TOLD = 10


def _seat_in(place: Path) -> tuple[Replay, int]:
    """Returns the verified replay and the entrant's slot, given a match's folder or file in the entrant's feedback."""
    if not place.exists():
        raise Mistake(f"--from {place} does not exist")
    folder = place if place.is_dir() else place.resolve().parent
    folder = folder.parent if folder.name == PRIVATE else folder
    named = [
        re.match(r"seat(\d)\.", path.name) for path in (place, *sorted(folder.glob("seat*.views.jsonl")))
    ]
    slot = next((int(found[1]) for found in named if found), None)
    if slot is None or not (folder / REPLAY).exists():
        raise Mistake(
            f"--from needs a seatN.views.jsonl file from a pack, with the match's {REPLAY} in the same folder"
        )
    replay = read_replay(folder)
    if slot >= len(replay.header["seats"]):
        raise Mistake(f"that match has no seat {slot}")
    played(replay)  # this raises a Mistake unless the replay verifies
    return replay, slot


async def check_from(spec: str, place: Path, found: Callable[[Finding], None], listener: Listener) -> Verdict:
    """Shows the bot `spec` what one seat saw in a stored match, and reports to `found` where it now acts differently.

    The verdict is a pass if the bot gives a valid answer every time, even a different one.
    """
    replay, slot = _seat_in(place)
    game = verifying.new_game(replay, replay.header["settings"])
    occupant = read_spec(spec, SpecContext(type(game), listener=listener))
    if kind_of(occupant).person or kind_of(occupant).model_use is ModelUse.ALWAYS:
        raise Mistake(
            "--from works only with a bot. A prompt's replies are already in the pack, and `cogpit view` shows them"
        )
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "player.log")
        async with connect(occupant, log, listener, access_for([occupant]).withheld) as player:
            seat = await player.greet(game, slot=slot)
            try:
                sound = seat.connected and await _ask_all(seat, replay, game, slot, found)
            finally:
                await seat.close(End(reason=End.REASON_COMPLETE))
            problems = list(seat.faults)
            if not (problems or seat.settled.is_set()):
                problems = ["it was never ready"]
            if problems and not sound:
                found(Finding(Status.FAILED, "the player", remedies=dict.fromkeys(problems, "")))
        return Verdict(sound, end_of_log(log))


async def _ask_all(
    seat: Seat, replay: Replay, game: Game[Any], slot: int, found: Callable[[Finding], None]
) -> bool:
    """Asks the seat for each of that slot's stored decisions again, and returns False at its first failure, or True.

    It reports to `found` where the new action differs from the stored one. It skips the plans of a bot that takes none.
    """
    asked = differing = 0
    # The match goes on with its stored actions, whatever the player answers now.
    for kind, (_, before, cause) in decisions_of(replay, game, slot):
        if kind.advisory and not seat.takes_plans:
            continue
        asked += 1
        when, now = game.named_turn(game.turn), await _ask(seat, game, kind, slot)
        if isinstance(now, Failure):
            then = f"failed here too ({cause})" if cause else "did not fail here"
            found(
                Finding(
                    Status.FAILED,
                    when,
                    f"in the stored match, the bot {then}",
                    {f"{now.cause}: {now.detail}": ""},
                )
            )
            return False
        if cause or json.loads(encode(now)) != json.loads(encode(before)):
            differing += 1
            if differing <= DIFFERENCES_TOLD:
                found(Finding(Status.DIFFERS, when, _difference(before or {}, now, cause)))
    note = f"{differing} actions differ from those in the stored match"
    found(Finding(Status.OK, f"{asked} views as the {game.roles[slot]}", note))
    return True


async def _ask(seat: Seat, game: Game[Any], kind: AskKind, slot: int) -> Action | Failure:
    seconds = getattr(game.settings, kind.timeout)
    reply = await put_question(seat, game, kind, slot, seconds)
    try:
        return read_reply(game, kind, slot, await asyncio.wait_for(reply, seconds))
    except TimeoutError:
        return Failure(Cause.TIMEOUT, f"no answer came within {seconds:g} seconds")


def _difference(before: Action, now: Action, cause: Cause | None) -> str:
    if cause:
        given = {key: value for key, value in now.items() if value != ""}
        return f"the bot failed here in the stored match ({cause}), and now answers {encode(given)}"
    changed = (key for key in now if json.loads(encode(now[key])) != before.get(key))
    return "; ".join(f"{key} was {encode(before.get(key))}, and is now {encode(now[key])}" for key in changed)
