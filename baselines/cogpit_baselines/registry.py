"""Finds a game's baselines through the `cogpit.baselines` entry points."""

import contextlib
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from google.protobuf.message import Message

# A function of a view. If it has a parameter named `kind`, that is given the kind of ask.
# It gets advisory asks too, such as plans, if its attribute `takes_plans` is true.
Baseline = Callable[..., Message]


@dataclass(frozen=True)
class Baselines:
    """The built-in programs of one game.

    A game registers its Baselines as an entry point in the group `cogpit.baselines`, under the game's name.

    Attributes:
        default: The name of the baseline that fills empty seats, and that decides when a player gives no usable answer.
        policies: Each baseline by name, as a pure function from a view to an action message. `cogpit games GAME`
            shows the first line of each function's docstring.
        conditions: A function, by name, for each baseline that suits only some settings. The function takes the
            game's Settings message, and returns why the baseline cannot play, or "" if it can.
        listeners: The names of the baselines that act on what other seats say.
        going_by_aliases: The names of the baselines whose play depends on the seats' aliases. The default, None,
            means that any of them might.
    """

    default: str
    policies: Mapping[str, Baseline]
    conditions: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    listeners: Collection[str] = ()
    going_by_aliases: Collection[str] | None = None

    def refusal(self, name: str, settings: Message) -> str:
        """Returns a sentence on why the named baseline cannot play under those settings, or "" if it can play."""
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
    """Returns a baseline's proper name and its function. Case and hyphens do not matter. No name gives the default."""
    baselines = baselines_of(game)
    wanted = name or baselines.default
    for known, policy in sorted(baselines.policies.items(), key=lambda entry: entry[0] != wanted):
        if _letters_of(known) == _letters_of(wanted):
            return known, policy
    choices = ", ".join(sorted(baselines.policies))
    raise UnknownBaseline(f"unknown baseline {name!r} for {game}; choose from {choices}")


def _letters_of(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def takes_plans(policy: object) -> bool:
    return bool(getattr(policy, "takes_plans", False))


def taking_plans(policy: Baseline) -> Baseline:
    """Marks a function as one that is sent advisory asks too, and returns it."""
    vars(policy)["takes_plans"] = True
    return policy


def require_in_some_game(name: str) -> str:
    """The baseline's proper name. It is for a player that does not yet know its game."""
    games = sorted({entry.name for entry in entry_points(group="cogpit.baselines")})
    for game in games:
        with contextlib.suppress(UnknownBaseline):
            return find_baseline(game, name)[0]
    choices = "; ".join(f"{game} has {', '.join(sorted(baselines_of(game).policies))}" for game in games)
    raise UnknownBaseline(f"no game has a baseline {name!r}: {choices}")


def baseline(game: str, name: str = "") -> Callable[..., Any]:
    """Returns one of a game's built-in programs, as a function from a view to an action message.

    `game` is the name of the game. `name` is one of the baselines that `cogpit games GAME` lists, and without it you
    get the game's default baseline. An unknown game or name raises UnknownBaseline. A bot can call the function to
    learn what the baseline would do in its place, as in `baseline(game, name)(view)`.
    """
    return find_baseline(game, name)[1]


def taking_kind(function: Callable[..., Any]) -> Callable[[Any, str], Any]:
    """The function as one of its first argument and the kind of ask, which it gets only if it asks for it."""
    try:
        wants_kind = "kind" in list(inspect.signature(function).parameters)[1:]
    except ValueError:  # it is compiled, and has no signature
        wants_kind = False
    decide = (
        (lambda view, kind: function(view, kind=kind)) if wants_kind else (lambda view, kind: function(view))
    )
    # A game may simulate a baseline through its attribute `rule`, as the game's own code describes. A wrapper may have
    # inherited that attribute, but may play differently.
    rule = None if hasattr(function, "__wrapped__") else getattr(function, "rule", None)
    vars(decide).update(takes_plans=takes_plans(function), rule=rule)
    return decide
