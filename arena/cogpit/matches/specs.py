"""Reads a SPEC, which says who sits in a seat, and --model, which says what it may call."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cogpit.limits import SPEC_FORMS
from cogpit.matches.python_code import PythonPlayer
from cogpit.matches.seat_kinds import KINDS, PYTHON, SCRIPTED, Reading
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
_MODEL = re.compile(r"(?:(?P<slot>\d{1,3})=)?(?P<id>[!-<>-~]+)")


def read_spec(spec: Spec, reading: Reading) -> Occupant:
    occupant = _read_text(spec, reading) if isinstance(spec, str) else PYTHON.of(spec)
    return replace(occupant, name=cut(occupant.name, NAME_CAP))


def _read_text(spec: str, reading: Reading) -> Occupant:
    found = _SPEC.fullmatch(spec.strip())
    if not found or "\0" in spec:
        raise Mistake(f"cannot read the seat {spec[:80]!r}; write {SPEC_FORMS}")
    kind, text = KINDS[found["prefix"].lower().rstrip(":/")], found["text"].strip()
    if not text and not kind.person:
        raise Mistake(f"the seat {spec!r} needs something after {found['prefix']}")
    occupant = kind.read(text, reading)
    return replace(occupant, name=(found["name"] or "").strip() or occupant.name)


def is_spec(text: str) -> bool:
    return bool(_SPEC.fullmatch(text.strip()))


def is_trusted(spec: str) -> bool:
    """Whether reading it would run the user's code in this process."""
    found = _SPEC.fullmatch(spec.strip())
    return found is not None and found["prefix"].lower() == PYTHON.prefix


def read_seat(slot: int, spec: Spec, reading: Reading) -> Occupant:
    """The SPEC for one slot of a match."""
    occupant = read_spec(spec, reading)
    if isinstance(spec, str) and (number := re.match(r"\s*(\d)\s*=", spec)) and int(number[1]) != slot:
        reading.listener.warn(
            f"the player of slot {slot} is named {number[1]!r}: what comes before = is a name, not a slot. "
            "Each --seat fills the next slot, and in a fork, --seat keep leaves one its player"
        )
    return occupant


def require_room(game: type[Game[Any]], specs: Sequence[Spec]) -> None:
    if len(specs) > len(game.role_names):
        raise Mistake(f"too many seats: {game.name} has {len(game.role_names)}, and {len(specs)} were given")


def scripted(game: type[Game[Any]], baseline: str = "") -> Occupant:
    """The baseline of that name, or the game's default."""
    return SCRIPTED.read(baseline, Reading(game))


def read_model_id(text: str) -> str:
    found = _MODEL.fullmatch(text.strip())
    if not found or found["slot"]:
        raise Mistake(f"cannot read the model id {text!r}; write NAME or PROVIDER:NAME, with no spaces")
    return found["id"]


def with_models(occupants: Sequence[Occupant], flags: Sequence[str]) -> list[Occupant]:
    """Applies each --model [SLOT=]ID. One that names a slot wins over one that does not."""
    chosen: dict[int | None, str] = {}
    for flag in flags:
        found = _MODEL.fullmatch(flag.strip())
        if not found:
            raise Mistake(f"cannot read --model {flag!r}; write ID or SLOT=ID")
        slot = int(found["slot"]) if found["slot"] else None
        if slot is not None and slot >= len(occupants):
            raise Mistake(f"--model {flag} names no seat; the slots are 0 to {len(occupants) - 1}")
        chosen[slot] = found["id"]
    return [
        replace(occupant, model=chosen.get(slot) or chosen.get(None) or occupant.model)
        for slot, occupant in enumerate(occupants)
    ]


def require_role(game: type[Game[Any]], role: str | None) -> str:
    """Its proper name, from any letter case. By default it is the game's first."""
    if chosen := choice(role or game.role_names[0], game.role_names):
        return chosen
    raise Mistake(
        f"unknown role {role!r} for {game.name}; choose from {', '.join(dict.fromkeys(game.role_names))}"
    )
