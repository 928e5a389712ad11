"""Plans a fork: a match that repeats a stored one up to a turn, and may have new players from there on."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogpit.listener import Listener
from cogpit.match.plan import MatchPlan, PlayOptions, plan_match
from cogpit.players.journal import steps_made, stored_occupants
from cogpit.players.kinds import KINDS, SpecContext
from cogpit.players.specs import seated
from cogpit_referee.game import Game
from cogpit_referee.match.loop import Past
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.formats import Origin
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replies import cut
from cogpit_referee.seats.seat import NAME_CAP, Occupant

# Given in place of a SPEC, this word keeps the player that the slot had.
KEEP = "keep"


def plan_fork(
    folder: Path, at: int, specs: Sequence[str], options: PlayOptions, listener: Listener
) -> MatchPlan:
    replay = read_replay(folder)
    if replay.results is None:
        listener.warn(replay.describe_cut())
    if not 0 <= at <= len(replay.turns):
        raise Mistake(
            f"--at must be from 0 to {len(replay.turns)}, which is the number of turns in {replay.path}"
        )
    game = _new_game(replay, at)
    new = [None if spec.strip().lower() == KEEP else spec for spec in specs]
    given = seated(game, new, options.by_role, listener)
    occupants = _occupants(replay, given, SpecContext(type(game), listener=listener))
    plan = plan_match(game, occupants, options, listener)
    origin = Origin(
        match=replay.path.resolve().parent.name,
        turn=at,
        replay_sha256=hashlib.sha256(replay.path.read_bytes()).hexdigest(),
        seats=replay.header["seats"],
    )
    return replace(plan, past=Past(origin, steps_made(replay, game, at)))


def _new_game(replay: Replay, at: int) -> Game[Any]:
    try:
        parent = verifying.verify_turns(replay, at).game
    except verifying.Differs as difference:
        raise Mistake(f"cannot fork {replay.path}, which does not verify: {difference}") from None
    # Clocks at their default count as not set, so that a person who takes a seat gets none.
    clocks = {
        "episode_timeout",
        "connect_timeout",
        "requests_per_minute",
        *(kind.timeout for kind in parent.kinds),
    }
    unset = clocks - parent.settings.model_dump(exclude_defaults=True).keys()
    return verifying.new_game(replay, parent.settings.model_dump(mode="json", exclude=unset))


def _occupants(replay: Replay, given: dict[int, Occupant], reading: SpecContext) -> list[Occupant]:
    stored = stored_occupants(replay.path.parent)
    occupants, vacant = [], {}
    for slot, card in enumerate(replay.header["seats"]):
        if slot in given:
            occupants.append(given[slot])
            continue
        try:
            if card["kind"] not in KINDS:
                raise Mistake(f"that player is of the kind {card['kind']}")
            former = KINDS[card["kind"]].restore(card, stored.get(slot), reading)
            occupants.append(replace(former, name=cut(card["name"], NAME_CAP)))
        except Mistake as why:
            vacant[slot] = f"seat {slot} cannot keep its player, since {why}"
    if vacant:
        needed = {*vacant, *given}
        flags = " ".join(f"--seat {'SPEC' if slot in needed else KEEP}" for slot in range(max(vacant) + 1))
        slots = f"slot{'s' * (len(vacant) > 1)} {', '.join(map(str, vacant))}"
        raise Mistake(
            f"{'; '.join(vacant.values())}. Only a baseline or a prompt can be kept, "
            f"so give --seat for {slots}, as in: {flags}"
        )
    return occupants
