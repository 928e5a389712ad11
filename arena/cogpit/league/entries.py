"""A game's panels: the partners among which players are measured, and the baselines that are rated for scale."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.league.dropouts import Quota
from cogpit.limits import (
    DEFAULT_BASE_IMAGES,
    DEFAULT_MAX_FALLBACKS,
    DEFAULT_UPLOADS_PER_DAY,
    MAX_SEEDS,
    PANELS,
    RANKINGS,
    require_choice,
    require_whole_number,
)
from cogpit.listener import Listener
from cogpit.match.plan import pick_seed, read_settings
from cogpit.match.simulate import require_fit
from cogpit.players.kinds import ModelUse, Reading, kind_of
from cogpit.players.specs import Spec, read_spec, require_roles, scripted, with_models
from cogpit_baselines.registry import baselines_of
from cogpit_referee.clock import UNLIMITED, Allowance
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replies import choice
from cogpit_referee.seats.seat import NAME_CAP, Occupant

SIDES = ("A", "B")


class Panel(NamedTuple):
    """The partners, reference rows and settings of one panel."""

    partners: list[Occupant]
    references: list[Occupant]
    # The user's own settings are laid over these.
    settings: Mapping[str, object]


def panel_of(game: type[Game[Any]], name: str = "classic") -> Panel:
    baselines = baselines_of(game.name)

    def seated(names: Iterable[str]) -> list[Occupant]:
        return [replace(scripted(game, each), name=each) for each in names]

    if name == "classic":
        return Panel(
            seated(game.partners or [baselines.default]), seated(game.references or baselines.policies), {}
        )
    if not (game.wide_partners or game.wide_settings):
        raise Mistake(f"{game.name} has no wide panel; use the classic one")
    partners = game.wide_partners or game.partners or [baselines.default]
    return Panel(seated(partners), seated(game.wide_references or baselines.policies), game.wide_settings)


class Serving(NamedTuple):
    """The terms that only `cogpit serve` goes by."""

    deadline: datetime | None = None
    uploads_per_day: int = DEFAULT_UPLOADS_PER_DAY
    dollars_per_entrant: float | None = None


@dataclass(frozen=True, kw_only=True)
class Entries:
    """What a league is to play, before anything is started or stored."""

    game: type[Game[Any]]
    settings: Settings
    seeds: int
    seed: int | None
    # Each has a name of its own.
    entrants: list[Occupant]
    # Baselines that are rated too, for scale.
    references: list[Occupant]
    # None stands for the player itself.
    partners: list[Occupant | None]
    # For pages. A comparison is named by its players.
    title: str = ""
    # Whether the entrants also play beside each other.
    mixed: bool = False
    panel: str = "classic"
    rank_by: str = "own"
    # Those in which its players are rated. It is empty if they are rated in all.
    roles: tuple[str, ...] = ()
    max_fallbacks: float = DEFAULT_MAX_FALLBACKS
    allowance: Allowance = UNLIMITED
    quota: Quota = field(default_factory=Quota)
    serving: Serving = field(default_factory=Serving)
    # The league file. A comparison has none.
    file: Path | None = None
    # What Cogpit reads for it besides that file and its players' orders.
    further_inputs: frozenset[Path] = frozenset()
    # The folder of further entrants, and the model of any that consults one.
    submissions: Path | None = None
    submissions_model: str | None = None
    # What their Dockerfiles may start from, and whether their builds have a network.
    base_images: Sequence[str] = DEFAULT_BASE_IMAGES
    build_network: bool = False
    # The names of the entrants that came from that folder.
    submitted: frozenset[str] = frozenset()
    # By name, why each submission that was turned away is not among the entrants.
    refused: Mapping[str, str] = field(default_factory=dict)
    # For each earlier round, the rank of each player that had one.
    history: Sequence[Mapping[str, int]] = ()
    reuse_players: bool = False
    # It decides nothing, so a reused player may meet a seed twice.
    is_practice: bool = False
    # Whether its seeds go through the game's deck in turn. That is settled when it begins.
    dealt: bool = False
    # These are for a comparison.
    stop_early: bool = False
    fresh: bool = False
    # The two players, with the names that they had before they were told apart.
    sides: Sequence[Occupant] = ()

    def everyone(self) -> list[Occupant]:
        return [*self.entrants, *self.references, *filter(None, self.partners)]

    def __post_init__(self) -> None:
        require_fit(self.everyone(), self.game, self.settings)

    @property
    def rated_roles(self) -> list[str]:
        """One for each seat in which a player is rated."""
        return [role for role in self.game.role_names if role in self.roles or not self.roles]

    def rated_slots(self, match_seed: int) -> list[int]:
        """Those that a match on that seed deals such a role, in the order of the roles."""
        dealt = self.game(match_seed, self.settings).roles
        slots = (slot for slot, role in enumerate(dealt) if role in self.rated_roles)
        return sorted(slots, key=lambda slot: self.game.role_names.index(dealt[slot]))

    def inputs(self) -> set[Path]:
        """The files that Cogpit reads for it. They are no part of any program beside them."""
        of_players = (path for each in self.everyone() for path in kind_of(each).inputs(each))
        paths = (self.file, os.environ.get("COGPIT_MODELS"), *of_players, *self.further_inputs)
        return {form for path in paths if path for form in (Path(path).absolute(), Path(path).resolve())}

    def sample_game(self) -> Game[Any]:
        """One on these terms that is not among the rated ones."""
        return self.game(0, self.settings)


def rated_settings(game: type[Game[Any]], values: Mapping[str, object], folder: Path = Path()) -> Settings:
    settings = read_settings(game, {"episode_timeout": 0, **values}, folder)
    if settings.episode_timeout:
        raise Mistake("episode_timeout must be 0 in rated matches, so that nobody can stall a bad one away")
    if game(0, settings).turn_seconds(False):
        raise Mistake("rated matches run in lockstep, so the clock cannot be live")
    return settings


def rated_occupant(spec: Spec, model: str | None, reading: Reading) -> Occupant:
    occupant = read_spec(spec, reading._replace(rated=True))
    kind = kind_of(occupant)
    if kind.person:
        raise Mistake("a person cannot play rated matches")
    return replace(
        with_model(occupant, model), name=(occupant.name or kind.default_name(occupant))[:NAME_CAP]
    )


def with_model(occupant: Occupant, model_id: str | None) -> Occupant:
    """A player that never consults one stays as it is."""
    if not model_id or kind_of(occupant).model_use is ModelUse.NEVER:
        return occupant
    return with_models([occupant], [model_id])[0]


def named_for_model(occupant: Occupant) -> Occupant:
    """As in "mine (openai:gpt-5)". If that is too long, the name loses its end, and the id its beginning."""
    room = NAME_CAP - len(" ()")
    model_id = occupant.model_id[-max(room // 2, room - len(occupant.name)) :]
    return replace(occupant, name=f"{occupant.name[: room - len(model_id)]} ({model_id})")


def comparison_entries(
    game_name: str,
    specs: tuple[Spec, Spec],
    listener: Listener,
    *,
    seeds: int,
    seed: int | None,
    partners: Sequence[Spec],
    settings: Mapping[str, object],
    models: Sequence[str],
    panel: str = "classic",
    rank_by: str = "own",
    roles: Sequence[str] = (),
    stop_early: bool = False,
    fresh: bool = False,
    reuse_players: bool = False,
) -> Entries:
    if fresh and seed is not None:
        raise Mistake("--fresh draws seeds that nothing has been played on, so it cannot go with --seed")
    game = find_game(game_name)
    reading = Reading(game, listener=listener)
    panel = require_choice("--panel", panel, PANELS)
    usual = panel_of(game, panel)
    by_side = _models_by_side(models)
    players = [
        rated_occupant(spec, by_side.get(side) or by_side.get(""), reading)
        for side, spec in zip(SIDES, specs, strict=True)
    ]
    for side, player in zip(SIDES, players, strict=True):
        if choice(player.name, game.role_names) and not roles:
            listener.warn(
                f"{player.name} is only a name, and plays every role; --role {player.name} rates just that one"
            )
        if side in by_side and not player.model:
            listener.warn(f"--model {side}= has no effect, since {player.name} consults no model")
    chosen = [None if _is_self(spec) else rated_occupant(spec, by_side.get(""), reading) for spec in partners]
    names = [partner.name if partner else "self" for partner in chosen]
    if len(set(names)) < len(names):
        raise Mistake("two --partners have the same name; write NAME= before each")
    return Entries(
        game=game,
        settings=rated_settings(game, {**usual.settings, **settings}),
        seeds=require_whole_number("--seeds", seeds, 1, MAX_SEEDS),
        seed=None if seed is None else pick_seed(seed),
        entrants=_named_apart(*players),
        sides=players,
        references=[],
        partners=chosen or list(usual.partners),
        panel=panel,
        rank_by=require_choice("--rank-by", rank_by, RANKINGS),
        roles=require_roles(game, roles),
        reuse_players=reuse_players,
        stop_early=stop_early,
        fresh=fresh,
    )


def _models_by_side(flags: Sequence[str]) -> dict[str, str]:
    """From each --model [A=|B=]ID. Under "" is the one that names no side."""
    by_side = {}
    for flag in filter(None, flags):
        side, _, model_id = flag.strip().rpartition("=")
        side = side.strip().upper()
        if side not in (*SIDES, "") or not model_id:
            raise Mistake(f"cannot read --model {flag!r}; write ID for both players, or A=ID or B=ID for one")
        by_side[side] = model_id
    return by_side


def named_by_labels(entries: Entries, labels: Mapping[Occupant, str]) -> Entries:
    """A side of a comparison that is known only by its kind, such as exec, takes the label that it has sent."""
    if not entries.sides:
        return entries
    first, second = (
        replace(side, name=labels[entrant].strip() or side.name) if side.name == side.kind else side
        for side, entrant in zip(entries.sides, entries.entrants, strict=True)
    )
    return replace(entries, entrants=_named_apart(first, second))


def _named_apart(first: Occupant, second: Occupant) -> list[Occupant]:
    """Two of one name are told apart by their models, or else by their sides."""
    if first.name != second.name:
        return [first, second]
    by_model = [named_for_model(first), named_for_model(second)]
    both_consult = all(kind_of(each).model_use is not ModelUse.NEVER for each in by_model)
    if both_consult and by_model[0].name != by_model[1].name:
        return by_model
    return [
        replace(each, name=f"{each.name[:60]} {side}")
        for each, side in zip((first, second), SIDES, strict=True)
    ]


def _is_self(spec: Spec) -> bool:
    return isinstance(spec, str) and spec.strip().lower() == "self"
