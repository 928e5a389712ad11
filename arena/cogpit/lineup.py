"""From the flags of a command to a game and its occupants."""

import re
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogpit.specs import parse_spec
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant


def assignments(pairs: Sequence[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise Mistake(f"cannot read --set {pair!r}; write KEY=VALUE")
        values[key.strip()] = value.strip()
    return values


def read_settings(game: type[Game[Any]], values: Mapping[str, object], folder: Path = Path()) -> Settings:
    return game.settings_type.parse(game.settings_type.read_files(values, folder))


def pick_seed(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(SEED_BITS)
    if not 0 <= seed < 2**SEED_BITS:
        raise Mistake(f"the seed must be from 0 to {2**SEED_BITS - 1}, not {seed}")
    return seed


def read_seats(game: type[Game[Any]], specs: Sequence[str]) -> list[Occupant]:
    if len(specs) > len(game.role_names):
        raise Mistake(f"too many seats: {game.name} has {len(game.role_names)}, and {len(specs)} were given")
    return [parse_spec(spec, game) for spec in specs]


def with_models(occupants: Sequence[Occupant], flags: Sequence[str]) -> list[Occupant]:
    """Applies each --model [SLOT=]ID. One that names a slot wins over one that does not."""
    chosen: dict[int | None, str] = {}
    for flag in flags:
        found = re.fullmatch(r"(?:(\d{1,3})=)?([!-<>-~]+)", flag.strip())
        if not found:
            raise Mistake(f"cannot read --model {flag!r}; write ID or SLOT=ID")
        if found[1] and int(found[1]) >= len(occupants):
            raise Mistake(f"--model {flag} names no seat; the slots are 0 to {len(occupants) - 1}")
        chosen[int(found[1]) if found[1] else None] = found[2]
    return [
        replace(occupant, model=chosen.get(slot) or chosen.get(None) or occupant.model)
        for slot, occupant in enumerate(occupants)
    ]


def new_folder(parent: str, stem: str) -> Path:
    """A name that sorts by time. It does not hold the seed, since a seat might see it."""
    return Path(parent) / f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
