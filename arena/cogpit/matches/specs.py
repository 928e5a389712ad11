"""Reads a SPEC, which says who plays, and --model, which says what it may call."""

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
_MODEL = re.compile(r"(?:(?P<whose>[^=]+?)\s*=\s*)?(?P<id>[!-<>-~]+)")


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


def scripted(game: type[Game[Any]], baseline: str = "") -> Occupant:
    """The baseline of that name, or the game's default."""
    return SCRIPTED.read(baseline, Reading(game))


def read_model_id(text: str) -> str:
    found = _MODEL.fullmatch(text.strip())
    if not found or found["whose"]:
        raise Mistake(f"cannot read the model id {text!r}; write NAME or PROVIDER:NAME, with no spaces")
    return found["id"]


def with_models(
    occupants: Sequence[Occupant], flags: Sequence[str], roles: Sequence[str] = ()
) -> list[Occupant]:
    """Applies each --model [SLOT=|ROLE=]ID. A slot wins over a role, and that over neither. `roles` are by slot."""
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
    raise Mistake(f"--model {flag} names no seat; the slots are 0 to {len(roles) - 1}, and the roles {known}")
