"""Who enters a league or a comparison, and on what terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cogpit.limits import MAX_SEEDS, require_whole_number
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import ModelUse, Reading, kind_of
from cogpit.matches.settings import pick_seed, read_settings
from cogpit.matches.specs import Spec, read_spec, scripted, with_models
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import NAME_CAP, Occupant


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
    # None stands for the player itself. With no partners, they are the other entrants.
    partners: list[Occupant | None]
    # The league file. A comparison has none.
    file: Path | None = None
    reuse_players: bool = False
    # These two are for a comparison.
    stop_early: bool = False
    fresh: bool = False

    def everyone(self) -> list[Occupant]:
        return [*self.entrants, *self.references, *filter(None, self.partners)]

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
    occupant = read_spec(spec, reading)
    kind = kind_of(occupant)
    if kind.person:
        raise Mistake("a person cannot play rated matches")
    if model and kind.model_use is not ModelUse.NEVER:
        (occupant,) = with_models([occupant], [model])
    return replace(occupant, name=(occupant.name or kind.default_name(occupant))[:NAME_CAP])


def named_baseline(game: type[Game[Any]], name: str) -> Occupant:
    return replace(scripted(game, name), name=name)


def panel(game: type[Game[Any]]) -> list[Occupant | None]:
    return [named_baseline(game, name) for name in game.partners or [baselines_of(game.name).default]]


def comparison_entries(
    game_name: str,
    specs: tuple[Spec, Spec],
    listener: Listener,
    *,
    seeds: int,
    seed: int | None,
    partners: Sequence[Spec],
    settings: Mapping[str, object],
    model: str | None,
    stop_early: bool = False,
    fresh: bool = False,
    reuse_players: bool = False,
) -> Entries:
    if fresh and seed is not None:
        raise Mistake("--fresh draws seeds that nothing has been played on, so it cannot go with --seed")
    game = find_game(game_name)
    reading = Reading(game, listener=listener)
    players = [rated_occupant(spec, model, reading) for spec in specs]
    if players[0].name == players[1].name:
        players = [
            replace(each, name=f"{each.name[:60]} {letter}")
            for each, letter in zip(players, "AB", strict=True)
        ]
    chosen = [None if _is_self(spec) else rated_occupant(spec, model, reading) for spec in partners]
    names = [partner.name if partner else "self" for partner in chosen]
    if len(set(names)) < len(names):
        raise Mistake("two --partners have the same name; write NAME= before each")
    return Entries(
        game=game,
        settings=rated_settings(game, settings),
        seeds=require_whole_number("--seeds", seeds, 1, MAX_SEEDS),
        seed=None if seed is None else pick_seed(seed),
        entrants=players,
        references=[],
        partners=chosen or panel(game),
        reuse_players=reuse_players,
        stop_early=stop_early,
        fresh=fresh,
    )


def _is_self(spec: Spec) -> bool:
    return isinstance(spec, str) and spec.strip().lower() == "self"
