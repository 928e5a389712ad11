"""Turns what a user gives (a game, seed, settings, players and flags) into the plan of one match."""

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
    """Returns the game's settings parsed from those values. File paths among them are relative to `folder`."""
    return game.settings_type.parse(game.settings_type.read_files(values, folder))


def pick_seed(seed: int | None) -> int:
    """Returns the seed that was given, after checking its range, or else a random one."""
    if seed is None:
        return secrets.randbits(SEED_BITS)
    return require_whole_number("the seed", seed, 0, 2**SEED_BITS - 1)


@dataclass(frozen=True, kw_only=True)
class MatchPlan:
    """Everything that `run_match` needs to play one match: the game, the players, the output folder and options."""

    game: Game[Any]
    occupants: Sequence[Occupant]
    out: Path
    # Whether Cogpit's own players run inside this process.
    in_process: bool = False
    # By slot, where a player that someone else has started is listening.
    addresses: Mapping[int, str] = field(default_factory=dict)
    # By slot, the seats that the caller has made itself.
    seats: Mapping[int, Seat] = field(default_factory=dict)
    # The model service of the match's run. With None, the match makes its own, which spends up to `max_spend`.
    service: Upstream | None = None
    max_spend: float | None = None
    spectators: Sequence[Spectator] = ()
    listener: Listener = NOBODY
    rated: bool = False
    allowance: Allowance = UNLIMITED
    # By default, each seat may call its model, if there is a key for that.
    access: Access | None = None
    past: Past | None = None
    # The turn after which the match ends, if that is before the game's last.
    last_turn: int | None = None
    # Where the match is recorded. With None, it is recorded in `out`, which must not hold a match yet.
    records: Records | None = None
    # A league's matches share these two. Without `players`, the match starts and ends its own.
    players: RunningPlayers | None = None
    gate: asyncio.Lock | None = None


class PlayOptions(NamedTuple):
    """The flags that `play` and `fork` share: how a match is run and shown."""

    out: Path | None = None
    in_process: bool = False
    # The values of --model, each of the form [SLOT=|ROLE=]ID.
    models: Sequence[str] = ()
    max_spend: float | None = None
    watch: bool = False
    listen: str | None = None
    # The host to put in a page's link, if it differs from the host that is listened on.
    link_host: str = ""
    # Whether people's pages are served after the end, until the run is interrupted.
    stay: bool = False
    by_role: RoleSpecs = ()
    # Whether a link to watch the match is given without `watch`, so that the match does not wait for it.
    offers_watching: bool = False


def plan_play(
    game_name: str,
    specs: Sequence[Spec],
    seed: int | None,
    settings: Mapping[str, object],
    options: PlayOptions,
    listener: Listener = NOBODY,
    others: Callable[[Game[Any], Collection[int]], Mapping[int, Occupant]] | None = None,
) -> MatchPlan:
    """Plans a new match. Slots that the user left empty are filled by `others`, or else by the default baseline."""
    game_type = find_game(game_name)
    game = game_type(pick_seed(seed), read_settings(game_type, settings))
    occupants = seated(game, specs, options.by_role, listener)
    if others:
        occupants |= others(game, occupants.keys())
    by_slot = [occupants.get(slot) or scripted(game_type) for slot in game.slots]
    return plan_match(game, by_slot, options, listener)


def plan_match(
    game: Game[Any], occupants: Sequence[Occupant], options: PlayOptions, listener: Listener
) -> MatchPlan:
    require_dollars(options.max_spend)
    require_fit(occupants, type(game), game.settings)
    for flag in options.models:
        role = choice(flag.partition("=")[0], game.role_names)
        seats = zip(occupants, game.roles, strict=True)
        uses = {kind_of(occupant).model_use for occupant, its_role in seats if its_role == role}
        if uses == {ModelUse.NEVER}:
            listener.warn(f"--model {flag} has no effect, since the {role} uses no model")
    return MatchPlan(
        game=game,
        occupants=with_models(occupants, options.models, game.roles),
        out=options.out or new_folder("matches", game.name),
        in_process=options.in_process,
        max_spend=options.max_spend,
        listener=listener,
    )


def new_folder(parent: str, stem: str) -> Path:
    """Returns a path for a new folder in `parent`, named by `stem`, the time and random digits. It is not created."""
    return Path(parent) / f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
