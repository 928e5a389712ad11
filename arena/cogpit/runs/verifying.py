"""Simulates a run's stored matches again: to find damage and changes to the game, and for `cogpit verify`."""

import inspect
import math
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import cogpit_proto.games
from cogpit.engine import parallel_map
from cogpit.listener import Listener
from cogpit.match.simulate import Simulated, simulate_again
from cogpit.players.identity import digest, digest_of_text
from cogpit.players.program_files import Program, digest_of, files_of
from cogpit.store import Damaged, Store, fits_its_stamp, match_folder, read_results
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import read_replay

# If the game's code has not changed, only a sample of matches is simulated, with about this many turns in all.
SAMPLE_TURNS = 400
# Of matches with no stamp, up to this share may come out otherwise through damage. More show that the rules are new.
MOST_DAMAGED = 0.25


class CheckedMatches(NamedTuple):
    """What a run finds when it checks its stored matches."""

    rules_have_changed: bool
    # The ids of the matches that must be played again.
    damaged: Sequence[str] = ()
    # The ids of those that are sound, but whose stamp, file of results or row in the database must be written again.
    to_record: Sequence[str] = ()


async def check_matches(store: Store, game: Game[Any], listener: Listener) -> CheckedMatches:
    """Finds the damaged matches, and whether the game's rules have changed. It changes nothing.

    A match whose files do not fit its stamp is simulated again, and is damaged if it then comes out otherwise. If one
    that does fit comes out otherwise, the rules have changed. A sample shows that, unless the game's code is new.
    """
    folders = {match: match_folder(store.folder, match).resolve() for match in sorted(store.recorded())}
    fits = {match: fits_its_stamp(folder) for match, folder in folders.items()}
    intact, suspect = ([match for match in fits if bool(fits[match]) is wanted] for wanted in (True, False))
    has_new_code = store.state.has_other_code_than(game_code_digest(type(game)))
    stride = 1 if has_new_code else max(1, math.ceil(len(intact) * game.turns / SAMPLE_TURNS))
    matches = intact[::stride] + suspect
    outcomes = await parallel_map(simulate_again, [(folders[match], True) for match in matches], listener)
    found = dict(zip(matches, outcomes, strict=True))
    different = [fits[match] for match in matches if found[match] is Simulated.DIFFERENT]
    if any(different) or different.count(None) > max(1, MOST_DAMAGED * len(folders)):
        return CheckedMatches(rules_have_changed=True)
    damaged = [
        match for match in suspect if found[match] is not Simulated.SAME or not _has_its_results(store, match)
    ]
    misrecorded = (match for match in intact if not _has_its_results(store, match))
    return CheckedMatches(False, damaged, sorted({*suspect, *misrecorded}.difference(damaged)))


def _has_its_results(store: Store, match: str) -> bool:
    """Returns whether the database has the match's results, and its folder has no others."""
    try:
        return read_results(match_folder(store.folder, match)) in (store.results(match), None)
    except Damaged:
        return False


class Audit(NamedTuple):
    matches: int
    # By the id of each match that does not verify, why.
    failures: dict[str, str]
    how_to_fix: str


async def audit(folder: Path, listener: Listener) -> Audit:
    """Simulates every finished match again, and returns which fail to verify and why. Raises if none is finished."""
    with Store.read(folder) as store:
        on_record = {match: digest(store.results(match)) for match in sorted(store.recorded())}
        store.require_its_database()
        how_to_fix = store.how_to_fix()
    if not on_record:
        raise Mistake(f"{folder} has no finished match to verify")
    tasks = [(match_folder(folder, match).resolve(), results) for match, results in on_record.items()]
    reasons = await parallel_map(_why_not_verified, tasks, listener)
    return Audit(
        len(tasks), {match: why for match, why in zip(on_record, reasons, strict=True) if why}, how_to_fix
    )


def _why_not_verified(folder: Path, digest_on_record: str) -> str:
    try:
        replay = read_replay(folder)
        verifying.verify(replay)
        if replay.results is None:
            return replay.describe_cut()
        is_the_same = digest(read_results(folder)) == digest_on_record
        return "" if is_the_same else "its results differ from those in the database"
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
    packages.add(Path(inspect.getfile(cogpit_proto.games)).parent)  # which the rules and the baselines share
    digests = [digest for folder in packages for digest in files_of(Program(folder)).source.values()]
    return digest_of_text(
        [metadata.version("cogpit"), sorted(digests + [digest_of(path) for path, _ in files])]
    )
