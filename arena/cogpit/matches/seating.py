"""Who sits in which slot of a match, as --seat and --as say."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from cogpit.formatting import counted
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import Reading
from cogpit.matches.specs import Spec, read_spec
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replies import choice
from cogpit_referee.seats.seat import Occupant

# What --as gives: pairs of a role and its player.
RoleSpecs = Sequence[tuple[str, Spec]]
# In place of a role, it stands for every seat that is left.
ALL = "all"


def require_role(game: type[Game[Any]], role: str | None) -> str:
    """Its proper name, from any letter case. By default it is the game's first."""
    if chosen := choice(role or game.role_names[0], game.role_names):
        return chosen
    raise Mistake(
        f"unknown role {role!r} for {game.name}; choose from {', '.join(dict.fromkeys(game.role_names))}"
    )


def require_roles(game: type[Game[Any]], roles: Iterable[str]) -> tuple[str, ...]:
    """Those in which players are rated, in the game's order. Naming all is the same as naming none."""
    wanted = {require_role(game, role or " ") for role in roles}
    return (
        ()
        if wanted == set(game.role_names)
        else tuple(role for role in dict.fromkeys(game.role_names) if role in wanted)
    )


def seated(
    game: Game[Any], specs: Sequence[Spec | None], by_role: RoleSpecs, listener: Listener
) -> dict[int, Occupant]:
    """By slot, the players that the user has named. `specs` fill the slots that no role has taken, and None skips one.

    A role that is named once has that player in all its seats. If it is named again, each player takes one.
    """
    reading, of_role = Reading(type(game), listener=listener), defaultdict(list)
    for role, spec in by_role:
        of_role[ALL if role.strip().lower() == ALL else require_role(type(game), role or " ")].append(
            read_spec(spec, reading)
        )
    the_rest, occupants = of_role.pop(ALL, []), dict[int, Occupant]()
    for role, players in of_role.items():
        occupants |= _spread(players, [slot for slot in game.slots if game.roles[slot] == role], role)
    free = [slot for slot in game.slots if slot not in occupants]
    if len(specs) > len(free):
        given = len(specs) + len(occupants)
        raise Mistake(f"too many seats: {game.name} has {len(game.slots)}, and {given} were given")
    occupants |= {
        slot: _read_seat(slot, spec, reading)
        for slot, spec in zip(free, specs, strict=False)
        if spec is not None
    }
    return occupants | _spread(the_rest, free[len(specs) :], ALL)


def _read_seat(slot: int, spec: Spec, reading: Reading) -> Occupant:
    """The SPEC for one slot of a match."""
    occupant = read_spec(spec, reading)
    if isinstance(spec, str) and (role := choice(spec.partition("=")[0], reading.game.role_names)):
        raise Mistake(
            f"in --seat, what comes before = is a name. To play as the {role}, write --as {role}=SPEC"
        )
    if isinstance(spec, str) and (number := re.match(r"\s*(\d)\s*=", spec)) and int(number[1]) != slot:
        reading.listener.warn(
            f"the player of slot {slot} is named {number[1]!r}: what comes before = is a name, not a slot. "
            "Each --seat fills the next slot, and in a fork, --seat keep leaves one its player"
        )
    return occupant


def _spread(players: Sequence[Occupant], slots: Sequence[int], role: str) -> dict[int, Occupant]:
    if len(players) == 1:
        return dict.fromkeys(slots, players[0])
    if len(players) > len(slots):
        raise Mistake(f"--as {role}= is given {len(players)} times, for only {counted(len(slots), 'seat')}")
    return dict(zip(slots, players, strict=False))
