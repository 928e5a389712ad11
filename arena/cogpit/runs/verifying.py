"""Simulates a run's stored matches again: to learn whether the game has changed, and for `cogpit verify`."""

import inspect
import math
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.engine import parallel_map
from cogpit.listener import Listener
from cogpit.match.simulate import Simulated, simulate_again
from cogpit.players.identity import digest, digest_of_text
from cogpit.players.program_files import Program, digest_of, files_of
from cogpit.store import Store, has_whole_replay, match_folder, read_results
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.records import REPLAY

# If the game's code has not changed, only a sample of matches is simulated, with about this many turns in all.
SAMPLE_TURNS = 400


async def have_rules_changed(store: Store, game: Game[Any], listener: Listener) -> bool:
    """Simulates stored matches again, and returns whether their outcomes show that the game's rules have changed.

    If the game's code is unchanged, it starts with a sample, and takes a single mismatch for a damaged replay.
    Before it returns False, it renames the damaged replays, so that their matches are played again.
    """
    folders = [match_folder(store.folder, match).resolve() for match in sorted(store.recorded())]
    has_new_code = store.state.has_other_code_than(game_code_digest(type(game)))
    stride = 1 if has_new_code else max(1, math.ceil(len(folders) * game.turns / SAMPLE_TURNS))
    found = await _simulate(folders[::stride], listener)
    if not has_new_code and Simulated.DIFFERENT in found.values():
        found = await _simulate(folders, listener)
    # With the same code, one match that differs among many has been damaged.
    if list(found.values()).count(Simulated.DIFFERENT) > (0 if has_new_code else 1):
        return True
    for folder, outcome in found.items():
        if outcome is not Simulated.SAME and has_whole_replay(folder):
            (folder / REPLAY).rename(folder / f"damaged-{REPLAY}")
    return False


async def _simulate(folders: Sequence[Path], listener: Listener) -> dict[Path, Simulated]:
    outcomes = await parallel_map(simulate_again, [(folder, True) for folder in folders], listener)
    return dict(zip(folders, outcomes, strict=True))


class Audit(NamedTuple):
    matches: int
    # By the id of each match that does not verify, why.
    failures: dict[str, str]


async def audit(folder: Path, listener: Listener) -> Audit:
    """Simulates every finished match again, and returns which fail to verify and why. Raises if none is finished."""
    with Store.read(folder) as store:
        on_record = {match: digest(store.results(match)) for match in sorted(store.recorded())}
    if not on_record:
        raise Mistake(f"{folder} has no finished match to verify")
    tasks = [(match_folder(folder, match).resolve(), results) for match, results in on_record.items()]
    reasons = await parallel_map(_why_not_verified, tasks, listener)
    return Audit(len(tasks), {match: why for match, why in zip(on_record, reasons, strict=True) if why})


def _why_not_verified(folder: Path, digest_on_record: str) -> str:
    try:
        replay = read_replay(folder)
        verifying.verify(replay)
        if replay.results is None:
            return replay.describe_cut()
        is_the_same = digest(read_results(folder)) == digest_on_record
        return "" if is_the_same else "its results are not those in the database"
    except (verifying.Differs, Mistake) as why:
        return str(why)


def game_code_digest(game: type[Game[Any]]) -> str:
    """Returns a digest of Cogpit's version and of the source code of the game and its baselines."""
    members = (game, *baselines_of(game.name).policies.values())
    modules = {sys.modules.get(getattr(member, "__module__", "")) for member in members}
    files = {
        (Path(inspect.getfile(module)), bool(module.__package__))
        for module in modules
        if module and hasattr(module, "__file__")
    }
    packages = {path.parent for path, is_in_a_package in files if is_in_a_package}
    digests = [digest for folder in packages for digest in files_of(Program(folder)).source.values()]
    return digest_of_text(
        [metadata.version("cogpit"), sorted(digests + [digest_of(path) for path, _ in files])]
    )
