"""Finds a game's baselines through the `cogpit.baselines` entry points."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from google.protobuf.message import Message

# A function of a view. If it has a parameter named `kind`, that is given the kind of ask.
Baseline = Callable[..., Message]


@dataclass(frozen=True)
class Baselines:
    """A game's baselines by name. The default one fills empty seats, and is the fallback."""

    default: str
    policies: Mapping[str, Baseline]
    # For those that suit only some settings: from the game's Settings message, why it cannot play, or "".
    conditions: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)

    def refusal(self, name: str, settings: Message) -> str:
        """A sentence on why that baseline cannot play under those settings, or ""."""
        why = self.conditions[name](settings) if name in self.conditions else ""
        return why and f"{name} cannot play under these settings: {why}"


class UnknownBaseline(Exception):
    """No such baseline is installed. The message says which are."""


@cache
def baselines_of(game: str) -> Baselines:
    for entry in entry_points(group="cogpit.baselines", name=game):
        baselines: Baselines = entry.load()
        return baselines
    raise UnknownBaseline(f"no baselines are installed for the game {game!r}")


def find_baseline(game: str, name: str = "") -> tuple[str, Baseline]:
    """The baseline of that name in any letter case, or the default, with its proper name."""
    baselines = baselines_of(game)
    wanted = (name or baselines.default).strip().lower()
    for known, policy in baselines.policies.items():
        if known.lower() == wanted:
            return known, policy
    choices = ", ".join(sorted(baselines.policies))
    raise UnknownBaseline(f"unknown baseline {name!r} for {game}; choose from {choices}")


def require_in_some_game(name: str) -> str:
    """The baseline's proper name. It is for a player that does not yet know its game."""
    games = sorted({entry.name for entry in entry_points(group="cogpit.baselines")})
    for game in games:
        with contextlib.suppress(UnknownBaseline):
            return find_baseline(game, name)[0]
    choices = "; ".join(f"{game} has {', '.join(sorted(baselines_of(game).policies))}" for game in games)
    raise UnknownBaseline(f"no game has a baseline {name!r}: {choices}")


def baseline(game: str, name: str = "") -> Callable[..., Any]:
    """A game's baseline of that name, or its default: a function from a view to an action."""
    return find_baseline(game, name)[1]


def taking_kind(function: Callable[..., Any]) -> Callable[[Any, str], Any]:
    """The function as one of its first argument and the kind of ask, which it gets only if it asks for it."""
    try:
        wants_kind = "kind" in list(inspect.signature(function).parameters)[1:]
    except ValueError:  # it is compiled, and has no signature
        wants_kind = False
    if wants_kind:
        return lambda view, kind: function(view, kind=kind)
    return lambda view, kind: function(view)
