"""`cogpit compare`: reads its flags into a league of two, and chooses that league's folder."""

import hashlib
import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cogpit.league.design import FRESH, LEAGUES, SIDES, LeagueDesign, named_apart
from cogpit.league.panels import panel_of, read_partners
from cogpit.league.run import is_finished, run_league
from cogpit.limits import MAX_SEEDS, PANELS, RANKINGS, require_choice, require_whole_number
from cogpit.listener import Listener
from cogpit.match.plan import new_folder, pick_seed
from cogpit.players.identity import Identity
from cogpit.players.kinds import PROMPT, SpecContext, kind_of
from cogpit.players.specs import Spec, is_word, require_roles
from cogpit.reports.shown import DryRun
from cogpit.runs.design import rated_occupant, rated_settings
from cogpit.runs.folder import Kind, path_from
from cogpit.runs.run import RunOptions, resolve_values
from cogpit.stats.standings import RatedLeague
from cogpit.store import PREVIOUS, read_measurements
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replies import choice
from cogpit_referee.seats.seat import Occupant


def read_comparison(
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
) -> LeagueDesign:
    if fresh and seed is not None:
        raise Mistake("--fresh draws new seeds at random, so it cannot be used with --seed")
    game = find_game(game_name)
    reading = SpecContext(game, listener=listener)
    panel = require_choice("--panel", panel, PANELS)
    usual = panel_of(game, panel)
    by_side = _models_by_side(models)
    if is_word(specs[0], PREVIOUS):
        raise Mistake(
            f'"{PREVIOUS}" must be the second player. It means the last version of the first player, prompt:@FILE'
        )
    is_against_previous = is_word(specs[1], PREVIOUS)
    players = [
        rated_occupant(
            specs[0] if is_against_previous else spec, by_side.get(side) or by_side.get(""), reading
        )
        for side, spec in zip(SIDES, specs, strict=True)
    ]
    if is_against_previous:
        players[1] = _previous_version(players[1], game.name)
        specs = specs[0], f"{PREVIOUS}=prompt:{players[1].standing_orders}"
    for side, player in zip(SIDES, players, strict=True):
        if choice(player.name, game.role_names) and not roles:
            listener.warn(
                f"{player.name} is only the player's name, so the player is rated in every role. "
                f"To rate it in that role alone, give --role {player.name}"
            )
        if side in by_side and not player.model:
            listener.warn(f"--model {side}= has no effect, since {player.name} uses no model")
    chosen = read_partners(partners, by_side.get(""), reading)
    flags: dict[str, Sequence[object]] = {
        "seeds": [seeds],
        "partners": partners,
        "set": [
            f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"
            for key, value in settings.items()
        ],
        "model": list(filter(None, models)),
        "panel": [panel] * (panel != "classic"),
        "rank-by": [rank_by] * (rank_by != "own"),
        "role": roles,
    }
    switches = {"--stop-early": stop_early, "--fresh": fresh, "--reuse-players": reuse_players}
    words = [f"--{flag}={value}" for flag in flags for value in flags[flag]] + list(
        filter(switches.get, switches)
    )
    can_be_typed = all(isinstance(spec, str) for spec in (*specs, *partners))
    return LeagueDesign(
        command=["cogpit", "compare", game.name, *map(str, specs), *words] if can_be_typed else [],
        kind=Kind.COMPARISON,
        game=game,
        settings=rated_settings(game, {**usual.settings, **settings}),
        seeds=require_whole_number("--seeds", seeds, 1, MAX_SEEDS),
        seed=None if seed is None else pick_seed(seed),
        entrants=named_apart(*players),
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
    """Returns model ids by player ("A" or "B") from `--model [A=|B=]ID` values. An id for both has the key ""."""
    by_side = {}
    for flag in filter(None, flags):
        side, _, model_id = flag.strip().rpartition("=")
        side = side.strip().upper()
        if side not in (*SIDES, "") or not model_id:
            raise Mistake(f"cannot read --model {flag!r}; write ID for both players, or A=ID or B=ID for one")
        by_side[side] = model_id
    return by_side


def file_of(player: Occupant) -> str:
    """Returns the path of a prompt's file from the current folder, or "" if the player is no prompt in a file."""
    files = PROMPT.inputs(player)
    return path_from(Path(), files[0]) if files else ""


def _previous_version(player: Occupant, game: str) -> Occupant:
    """Returns the player with the last different text of its file that got a score as a comparison's first player."""
    if not (file := file_of(player)):
        raise Mistake(
            f'"{PREVIOUS}" means the last version of a prompt file, so the first player must be prompt:@FILE'
        )
    for measured in reversed(read_measurements()):
        is_its_own = measured.is_first and (measured.game, measured.file) == (game, file)
        if is_its_own and measured.mean is not None and measured.orders != player.standing_orders:
            return replace(player, name=PREVIOUS, standing_orders=measured.orders)
    raise Mistake(
        f"no other version of {file} has been given a score in {game} from this folder. "
        f'First compare this version with a baseline. Then edit the file, and compare it with "{PREVIOUS}"'
    )


async def run_comparison(design: LeagueDesign, out: Path | None, options: RunOptions) -> RatedLeague | DryRun:
    """Runs a comparison in `out` or a default folder. A player that changed is replayed, even without --replace."""
    if out is None:
        design = replace(design, shares_seed=not design.fresh, replays_python_players=True)
    return await run_league(out or _default_folder(design, options), design, replace(options, replace=True))


def _default_folder(design: LeagueDesign, options: RunOptions) -> Path:
    """Returns a folder named by a hash of the players, seed, settings and roles, so that the same command resumes.

    With --fresh it takes the first numbered folder that is unfinished. With a `python:` player it is always a new one.
    """
    stem = f"compare-{design.game.name}"
    if any(kind_of(occupant).trusted for occupant in design.occupants()):
        return new_folder(str(LEAGUES), f"{stem}-fresh" if design.fresh else stem)
    code = {
        occupant: Identity.of(occupant, value).code_digest
        for occupant, value in resolve_values(design, options).items()
    }
    first, second = (code[entrant] for entrant in design.entrants)
    parts = {
        f"{first}:1",
        f"{second}:{1 + (first == second)}",
        *(f"{code[partner]}:partner" for partner in design.partners if partner),
    }
    terms = (
        f"{' '.join(sorted(parts))} {design.seed} {design.settings.as_first_written()}{''.join(design.roles)}"
    )
    name = f"{stem}-{hashlib.sha256(terms.encode()).hexdigest()[:8]}"
    if not design.fresh:
        return LEAGUES / name
    numbered = (LEAGUES / f"{name}{FRESH}{number}" for number in itertools.count(1))
    return next(folder for folder in numbered if not is_finished(folder))
