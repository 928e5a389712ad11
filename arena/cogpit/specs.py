"""Reads a SPEC, which says who sits in a seat."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogpit import SPEC_FORMS
from cogpit.terminal import tell
from cogpit_baselines.registry import UnknownBaseline, find_baseline
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.replies import cut
from cogpit_referee.seats.seat import NAME_CAP, Occupant

_SPEC = re.compile(
    r"(?:(.*?)=)??(scripted:|prompt:|image:|exec:|grpc://|human\Z)(.*)", re.DOTALL | re.IGNORECASE
)
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", re.ASCII)


def parse_spec(spec: str, game: type[Game[Any]], folder: Path = Path()) -> Occupant:
    """The occupant that a SPEC names. A prompt file is looked for from `folder`."""
    found = _SPEC.fullmatch(spec.strip())
    if not found or "\0" in spec:
        raise Mistake(f"cannot read the seat {spec[:80]!r}; write {SPEC_FORMS}")
    name, kind, value = (
        cut((found[1] or "").strip(), NAME_CAP),
        found[2].lower().rstrip(":/"),
        found[3].strip(),
    )
    if not value and kind != "human":
        raise Mistake(f"the seat {spec!r} needs something after {found[2]}")
    match kind:
        case "scripted":
            return replace(scripted(game, value), name=name)
        case "prompt" if value.startswith("@"):
            path = folder / os.path.expanduser(value[1:])  # noqa: PTH111 - pathlib's raises on ~typo
            orders = read_input(path, "prompt file")
            if not orders.strip():
                raise Mistake(f"the prompt file {path} is empty")
            return replace(prompted(game, orders), name=name or cut(path.stem, NAME_CAP))
        case "prompt":
            return replace(prompted(game, value), name=name)
        case "exec":
            try:
                shlex.split(value)
            except ValueError as error:
                raise Mistake(f"cannot read the command {value!r}: {error}") from None
        case "grpc" if not is_address(value):
            raise Mistake(f"cannot read the address {value!r}; write grpc://HOST:PORT")
    return Occupant(kind, value, name)


def is_address(text: str) -> bool:
    found = _ADDRESS.fullmatch(text)
    return found is not None and int(found[1]) < 65536


def scripted(game: type[Game[Any]], baseline: str = "") -> Occupant:
    try:
        return Occupant("scripted", find_baseline(game.name, baseline)[0])
    except UnknownBaseline as error:
        raise Mistake(str(error)) from None


def prompted(game: type[Game[Any]], orders: str) -> Occupant:
    orders, cap = orders.strip(), game.standing_orders_cap
    if len(orders) > cap:
        tell(f"warning: standing orders of {len(orders)} characters are cut to {cap}, the cap in {game.name}")
    return Occupant("prompt", standing_orders=cut(orders, cap))
