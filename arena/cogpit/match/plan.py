"""A match's seed and settings, as a user gives them."""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.limits import require_dollars, require_whole_number
from cogpit.listener import NOBODY, Listener
from cogpit.match.simulate import require_fit
from cogpit.players.connection import Access, RunningPlayers
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.players.specs import RoleSpecs, Spec, scripted, seated, with_models
from cogpit_referee.clock import UNLIMITED, Allowance
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.game import Game, Settings
from cogpit_referee.match.loop import Past, Spectator
from cogpit_referee.models import Upstream
from cogpit_referee.registry import find_game
from cogpit_referee.replay.records import Records
from cogpit_referee.replies import choice
from cogpit_referee.seats.seat import Occupant, Seat


def read_settings(game: type[Game[Any]], values: Mapping[str, object], folder: Path = Path()) -> Settings:
    """A file that a setting names is looked for from `folder`."""
    return game.settings_type.parse(game.settings_type.read_files(values, folder))


def pick_seed(seed: int | None) -> int:
    """The seed that was given, or else a random one."""
    if seed is None:
        return secrets.randbits(SEED_BITS)
    return require_whole_number("the seed", seed, 0, 2**SEED_BITS - 1)


@dataclass(kw_only=True)
class MatchPlan:
    """All that `run_match` needs."""

    game: Game[Any]
    occupants: Sequence[Occupant]
    out: Path
    # Whether Cogpit's own players run inside this process.
    in_process: bool = False
    # By slot, where a player that someone else has started is listening.
    addresses: Mapping[int, str] = field(default_factory=dict)
    # By slot, the seats that the caller has made itself.
    seats: Mapping[int, Seat] = field(default_factory=dict)
    # The model service of the run that it is part of. By default it has one of its own, with this limit.
    service: Upstream | None = None
    max_spend: float | None = None
    spectators: Sequence[Spectator] = ()
    listener: Listener = NOBODY
    rated: bool = False
    allowance: Allowance = UNLIMITED
    # By default, each seat may call its model, if there is a key for that.
    access: Access | None = None
    past: Past | None = None
    # By default the match is new, and `out` must hold none.
    records: Records | None = None
    # The rest are for a league, whose matches share these. Without `players`, the match ends its own.
    players: RunningPlayers | None = None
    gate: asyncio.Lock | None = None


class PlayOptions(NamedTuple):
    """The flags that `play` and `fork` share: how a match is run and shown."""

    out: Path | None = None
    in_process: bool = False
    # Each is [SLOT=|ROLE=]ID.
    models: Sequence[str] = ()
    max_spend: float | None = None
    watch: bool = False
    listen: str | None = None
    # The host in a page's link, where that is not the one that is listened on.
    link_host: str = ""
    # Whether people's pages are served after the end, until the run is interrupted.
    stay: bool = False
    by_role: RoleSpecs = ()


def plan_play(
    game_name: str,
    specs: Sequence[Spec],
    seed: int | None,
    settings: Mapping[str, object],
    options: PlayOptions,
    listener: Listener = NOBODY,
    others: Callable[[Game[Any], Collection[int]], Mapping[int, Occupant]] | None = None,
) -> MatchPlan:
    """A new match. The slots that are not taken get what `others` gives for them, or the game's default baseline."""
    game_type = find_game(game_name)
    game = game_type(pick_seed(seed), read_settings(game_type, settings))
    occupants = seated(game, specs, options.by_role, listener)
    if others:
        occupants |= others(game, occupants.keys())
    return plan_match(
        game, [occupants.get(slot) or scripted(game_type) for slot in game.slots], options, listener
    )


def plan_match(
    game: Game[Any], occupants: Sequence[Occupant], options: PlayOptions, listener: Listener
) -> MatchPlan:
    require_dollars(options.max_spend)
    require_fit(occupants, type(game), game.settings)
    for flag in options.models:
        role = choice(flag.partition("=")[0], game.role_names)
        uses = {
            kind_of(each).model_use
            for each, its_role in zip(occupants, game.roles, strict=True)
            if its_role == role
        }
        if uses == {ModelUse.NEVER}:
            listener.warn(f"--model {flag} has no effect, since the {role} consults no model")
    return MatchPlan(
        game=game,
        occupants=with_models(occupants, options.models, game.roles),
        out=options.out or new_folder("matches", game.name),
        in_process=options.in_process,
        max_spend=options.max_spend,
        listener=listener,
    )


def new_folder(parent: str, stem: str) -> Path:
    """A name that sorts by time. It does not hold the seed, since a seat might see it."""
    return Path(parent) / f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
