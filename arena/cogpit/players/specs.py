"""Reads SPECs, which say who plays, and the flags --as and --model, which give players their roles and models."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from cogpit.formatting import counted
from cogpit.limits import SPEC_FORMS
from cogpit.listener import Listener
from cogpit.players.kinds import KINDS, PYTHON, SCRIPTED, SpecContext
from cogpit.players.python_code import PythonPlayer
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replies import choice, cut
from cogpit_referee.seats.seat import NAME_CAP, Occupant

# In Python, a function or a Policy class can stand for a SPEC.
Spec = str | PythonPlayer

_PREFIXES = "|".join(re.escape(kind.prefix) + r"\Z" * kind.person for kind in KINDS.values() if kind.prefix)
_SPEC = re.compile(
    rf"(?:(?P<name>.*?)=)??(?P<prefix>(?a:{_PREFIXES}))(?P<text>.*)", re.DOTALL | re.IGNORECASE
)
_MODEL = re.compile(r"(?:(?P<whose>[^=]+?)\s*=\s*)?(?P<id>[!-<>-~]+)")

# What --as gives: pairs of a role and its player.
RoleSpecs = Sequence[tuple[str, Spec]]
# Given in place of a role, this word stands for every seat that is left.
ALL = "all"


def read_spec(spec: Spec, reading: SpecContext) -> Occupant:
    occupant = _read_text(spec, reading) if isinstance(spec, str) else PYTHON.of(spec)
    return replace(occupant, name=cut(occupant.name, NAME_CAP))


def _read_text(spec: str, reading: SpecContext) -> Occupant:
    found = _SPEC.fullmatch(spec.strip())
    if not found or "\0" in spec:
        raise Mistake(f"cannot read the seat {spec[:80]!r}; write {SPEC_FORMS}")
    kind, text = KINDS[found["prefix"].lower().rstrip(":/")], found["text"].strip()
    if not text and not kind.person:
        raise Mistake(f"the seat {spec!r} needs something after {found['prefix']}")
    occupant = kind.read(text, reading)
    return replace(occupant, name=(found["name"] or "").strip() or occupant.name)


def split_spec(spec: str) -> tuple[str, str, str]:
    """Returns all of a SPEC up to the end of its kind's prefix, that prefix in lower case, and the text after it."""
    found = _SPEC.fullmatch(spec.strip())
    return (
        (found.string[: found.end("prefix")], found["prefix"].lower(), found["text"].strip())
        if found
        else ("", "", spec)
    )


def is_word(spec: Spec, word: str) -> bool:
    """Returns whether that word, such as "self", was given in place of a SPEC."""
    return isinstance(spec, str) and spec.strip().lower() == word


def is_spec(text: str) -> bool:
    return bool(_SPEC.fullmatch(text.strip()))


def is_trusted(spec: str) -> bool:
    """Returns whether `spec` names a `python:` player, so that loading it would run the user's code in this process."""
    found = _SPEC.fullmatch(spec.strip())
    return found is not None and found["prefix"].lower() == PYTHON.prefix


def scripted(game: type[Game[Any]], baseline: str = "") -> Occupant:
    """Returns the game's baseline of that name as a player, or its default baseline if no name is given."""
    return SCRIPTED.read(baseline, SpecContext(game))


def read_model_id(text: str) -> str:
    found = _MODEL.fullmatch(text.strip())
    if not found or found["whose"]:
        raise Mistake(f"cannot read the model id {text!r}; write NAME or PROVIDER:NAME, with no spaces")
    return found["id"]


def with_models(
    occupants: Sequence[Occupant], flags: Sequence[str], roles: Sequence[str] = ()
) -> list[Occupant]:
    """Returns the occupants with each --model flag applied. `roles` has the role of each slot.

    A flag for a slot takes precedence over one for a role, and that over a flag with only a model id.
    """
    chosen: dict[int | str | None, str] = {}
    for flag in flags:
        found = _MODEL.fullmatch(flag.strip())
        if not found or (found["whose"] and not roles):
            raise Mistake(f"cannot read --model {flag!r}; write ID, SLOT=ID or ROLE=ID")
        chosen[found["whose"] and _slot_or_role(flag, found["whose"], roles)] = found["id"]

    def model_of(slot: int, occupant: Occupant) -> str:
        of_its_role = chosen.get(roles[slot]) if roles else None
        return chosen.get(slot) or of_its_role or chosen.get(None) or occupant.model

    return [replace(occupant, model=model_of(slot, occupant)) for slot, occupant in enumerate(occupants)]


def _slot_or_role(flag: str, whose: str, roles: Sequence[str]) -> int | str:
    if whose in map(str, range(len(roles))):
        return int(whose)
    if role := choice(whose, roles):
        return role
    known = ", ".join(sorted(set(roles)))
    raise Mistake(
        f"--model {flag} names no seat; the slots are 0 to {len(roles) - 1}, and the roles are {known}"
    )


def require_role(game: type[Game[Any]], role: str | None) -> str:
    """Returns the role as the game spells it, or the game's first role for None. Raises a Mistake if it is unknown."""
    if chosen := choice(role or game.role_names[0], game.role_names):
        return chosen
    raise Mistake(
        f"unknown role {role!r} for {game.name}; choose from {', '.join(dict.fromkeys(game.role_names))}"
    )


def require_roles(game: type[Game[Any]], roles: Iterable[str]) -> tuple[str, ...]:
    """Returns those roles in the game's spelling and order, or () if that is all. An unknown one raises a Mistake."""
    wanted = {require_role(game, role or " ") for role in roles}
    if wanted == set(game.role_names):
        return ()
    return tuple(role for role in dict.fromkeys(game.role_names) if role in wanted)


def seated(
    game: Game[Any], specs: Sequence[Spec | None], by_role: RoleSpecs, listener: Listener
) -> dict[int, Occupant]:
    """Returns the players that the user has named, by slot. `specs` fill the slots that `by_role` leaves free.

    A None in `specs` skips a slot. A role that is named once has that player in all its seats. If it is named several
    times, each player takes one seat.
    """
    reading, of_role = SpecContext(type(game), listener=listener), defaultdict(list)
    for role, spec in by_role:
        role = ALL if role.strip().lower() == ALL else require_role(type(game), role or " ")
        of_role[role].append(read_spec(spec, reading))
    the_rest, occupants = of_role.pop(ALL, []), dict[int, Occupant]()
    for role, players in of_role.items():
        occupants |= _spread(players, [slot for slot in game.slots if game.roles[slot] == role], role)
    free = [slot for slot in game.slots if slot not in occupants]
    if len(specs) > len(free):
        given = len(specs) + len(occupants)
        raise Mistake(f"too many seats: {game.name} has {len(game.slots)}, and {given} were given")
    for slot, slot_spec in zip(free, specs, strict=False):
        if slot_spec is not None:
            occupants[slot] = _read_seat(slot, slot_spec, reading)
    return occupants | _spread(the_rest, free[len(specs) :], ALL)


def _read_seat(slot: int, spec: Spec, reading: SpecContext) -> Occupant:
    """Returns the player that `spec` names. In `NAME=...`, a role as NAME raises, and another slot's number warns."""
    occupant = read_spec(spec, reading)
    if isinstance(spec, str) and (role := choice(spec.partition("=")[0], reading.game.role_names)):
        raise Mistake(
            "in --seat, the text before = is the player's name, not a role. "
            f"To play as the {role}, write --as {role}=SPEC"
        )
    if isinstance(spec, str) and (number := re.match(r"\s*(\d)\s*=", spec)) and int(number[1]) != slot:
        reading.listener.warn(
            f"the player of slot {slot} is named {number[1]!r}, because the text before = is a name, not a slot. "
            "Each --seat fills the next slot. In a fork, write --seat keep to skip a slot"
        )
    return occupant


def _spread(players: Sequence[Occupant], slots: Sequence[int], role: str) -> dict[int, Occupant]:
    if len(players) == 1:
        return dict.fromkeys(slots, players[0])
    if len(players) > len(slots):
        raise Mistake(f"--as {role}= is given {len(players)} times, for only {counted(len(slots), 'seat')}")
    return dict(zip(slots, players, strict=False))
