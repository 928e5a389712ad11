"""`cogpit fork`: the same match up to a turn, and new players from there on."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from cogpit import lineup
from cogpit.commands.play import Staging, stage
from cogpit.hosting import Fixture
from cogpit.specs import prompted, scripted
from cogpit.terminal import tell
from cogpit_referee import verifying
from cogpit_referee.formats import Origin
from cogpit_referee.game import AskKind, Game
from cogpit_referee.match import Past
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import PRIVATE
from cogpit_referee.replays import Replay, read_replay
from cogpit_referee.replies import cut
from cogpit_referee.scorebook import Decision
from cogpit_referee.seats.seat import NAME_CAP, Occupant


def fork(folder: Path, at: int, specs: Sequence[str], staging: Staging) -> None:
    replay = read_replay(folder)
    if replay.results is None:
        tell(f"warning: {replay.describe_cut()}")
    if not 0 <= at <= len(replay.turns):
        raise Mistake(f"--at must be from 0 to {len(replay.turns)}, the turns that {replay.path} holds")
    try:
        parent = verifying.verify_turns(replay, at).game
    except verifying.Differs as difference:
        raise Mistake(f"cannot fork {replay.path}, which does not verify: {difference}") from None
    # Clocks at their default count as not set, so that a person who takes a seat gets none.
    clocks = {"episode_timeout", "connect_timeout", *(kind.timeout for kind in parent.kinds)}
    unset = clocks - parent.settings.model_dump(exclude_defaults=True).keys()
    game = verifying.new_game(replay, parent.settings.model_dump(mode="json", exclude=unset))
    occupants = lineup.read_seats(type(game), specs)
    occupants += [_former_occupant(replay, type(game), slot) for slot in game.slots[len(occupants) :]]
    origin = Origin(
        match=replay.path.resolve().parent.name,
        turn=at,
        replay_sha256=hashlib.sha256(replay.path.read_bytes()).hexdigest(),
        seats=replay.header["seats"],
    )
    past = Past(origin, _decisions(replay, game, at))
    stage(Fixture(game=game, occupants=occupants, out=staging.folder(game.name), past=past), staging)


def _former_occupant(replay: Replay, game: type[Game[Any]], slot: int) -> Occupant:
    """Only a baseline or standing orders: a file may come from a stranger, so nothing in it is run."""
    card = replay.header["seats"][slot]
    name = cut(card["name"], NAME_CAP)
    if card["kind"] == "scripted":
        return replace(scripted(game, card["policy"]), name=name)
    if card["kind"] == "prompt":
        with contextlib.suppress(OSError, ValueError, IndexError):
            seats = TypeAdapter(list[Occupant]).validate_json(
                (replay.path.parent / PRIVATE / "seats.json").read_bytes()
            )
            if (orders := seats[slot].standing_orders).strip() and "\0" not in orders:
                return replace(prompted(game, orders), name=name, model=seats[slot].model)
    why = (
        f"its standing orders are not in {PRIVATE}/"
        if card["kind"] == "prompt"
        else f"its kind is {card['kind']}"
    )
    raise Mistake(
        f"seat {slot} cannot be seated again, since {why}; give --seat for each of the slots 0 to {slot}"
    )


def _decisions(replay: Replay, game: Game[Any], at: int) -> list[dict[AskKind, list[Decision]]]:
    """Those of the first turns, with their private fields where the journals still have them."""
    turns = [
        {kind: verifying.recorded_decisions(turn, kind) for kind in game.kinds} for turn in replay.turns[:at]
    ]
    for slot in game.slots if any(kind.private for kind in game.kinds) else ():
        private = {}
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            for line in (replay.path.parent / PRIVATE / f"seat{slot}.jsonl").read_bytes().splitlines():
                if "private" in (entry := json.loads(line)):
                    private[entry["turn"], entry["kind"]] = {**entry["private"]}
        for number, turn in enumerate(turns):
            for kind, decisions in turn.items():
                for _, action, _ in (d for d in decisions if d.slot == slot and not d.cause):
                    if action and kind.private:
                        accepted = game.accept(kind, slot, {**private.get((number, kind.name), {}), **action})
                        action |= {key: accepted[key] for key in kind.private}
    return turns
