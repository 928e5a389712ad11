"""Finds out whether a game still plays as it did in the stored matches, by simulating them again."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cogpit.engine.parallel import parallel_map
from cogpit.listener import Listener
from cogpit.matches.behaviour import Simulated, code_of, simulate_again
from cogpit.store import Store, has_whole_replay, match_folder
from cogpit_referee.game import Game
from cogpit_referee.records import REPLAY

# While the game's code is the same, matches with about so many turns in all are simulated.
SAMPLE_TURNS = 400


async def have_rules_changed(store: Store, game: Game[Any], listener: Listener) -> bool:
    """A replay that it finds to be damaged is moved aside, so that its match is played again."""
    folders = [match_folder(store.folder, match).resolve() for match in sorted(store.recorded())]
    is_suspect = store.state.has_other_code_than(code_of(type(game)))
    sample = (
        folders if is_suspect else folders[:: max(1, math.ceil(len(folders) * game.turns / SAMPLE_TURNS))]
    )
    found = await _simulate(sample, listener)
    if not is_suspect and Simulated.DIFFERENT in found.values():
        found = await _simulate(folders, listener)
    # With the same code, one match that differs among many has been damaged.
    if list(found.values()).count(Simulated.DIFFERENT) > (0 if is_suspect else 1):
        return True
    for folder, outcome in found.items():
        if outcome is not Simulated.SAME and has_whole_replay(folder):
            (folder / REPLAY).rename(folder / f"damaged-{REPLAY}")
    return False


async def _simulate(folders: Sequence[Path], listener: Listener) -> dict[Path, Simulated]:
    outcomes = await parallel_map(simulate_again, [(folder, True) for folder in folders], listener)
    return dict(zip(folders, outcomes, strict=True))
