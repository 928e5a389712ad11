"""Where a league is kept, which seed it has, and which other comparisons it shares matches with."""

import contextlib
import hashlib
import itertools
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from cogpit.league.entries import Entries
from cogpit.match.plan import new_folder, pick_seed
from cogpit.players.kinds import kind_of
from cogpit.store import Store, is_league, read_seed
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import write_whole

LEAGUES = Path("leagues")
# It holds the seed that comparisons share.
SHARED_SEED = LEAGUES / ".seed"
_FRESH = "-fresh-"


def default_folder(entries: Entries, keys: Iterable[str]) -> Path:
    """The same league or comparison resumes, and a comparison of a changed player gets another folder."""
    if entries.file:
        return LEAGUES / entries.file.stem
    stem = f"compare-{entries.game.name}"
    if any(kind_of(occupant).trusted for occupant in entries.everyone()):
        return new_folder(str(LEAGUES), f"{stem}-fresh" if entries.fresh else stem)
    terms = f"{' '.join(sorted(keys))} {entries.seed} {entries.settings.as_first_written()}{''.join(entries.roles)}"
    name = f"{stem}-{hashlib.sha256(terms.encode()).hexdigest()[:8]}"
    if not entries.fresh:
        return LEAGUES / name
    return next(
        folder for n in itertools.count(1) if not is_finished(folder := LEAGUES / f"{name}{_FRESH}{n}")
    )


def owner_of(entries: Entries, store: Store) -> str:
    """The league file, by its path from the folder, so that the two can be moved together."""
    return _path_from(store.folder, entries.file) if entries.file else ""


def require_own_folder(file: Path, folder: Path, *, is_chosen: bool) -> None:
    """A folder belongs to one league file. One that is chosen with --out passes to another once that file has gone."""
    with Store.read(folder) as store:
        owner, what = store.state.file, "study" if store.state.study else "league"
    other = Path(os.path.normpath(folder.resolve() / owner))
    if owner in ("", _path_from(folder, file)) or (is_chosen and not other.exists()):
        return
    remedy = f"Give {file} a folder of its own with --out"
    if not other.exists():
        remedy += f". If it is that same file, moved, give --out {folder} once"
    raise Mistake(f"{folder} belongs to the {what} file {other}. {remedy}")


def _path_from(folder: Path, file: Path) -> str:
    return os.path.relpath(file.resolve(), folder.resolve()).encode(errors="backslashreplace").decode()


def is_finished(folder: Path) -> bool:
    with Store.read(folder) as store:
        return store.is_finished()


def known_seed(entries: Entries, store: Store, *, shares: bool) -> int | None:
    """The one that was asked for, or that the league has had, or that it shares. None if it needs a new one."""
    candidates = [
        entries.seed,
        store.state.seed,
        read_seed(LEAGUES) if shares else None,
    ]
    return next((pick_seed(seed) for seed in candidates if seed is not None), None)


def share_seed(seed: int) -> int:
    """Makes it the seed of comparisons from here, unless one has just been drawn. Gives whichever that is."""
    draft = SHARED_SEED.with_suffix(f".{secrets.token_hex(4)}")
    write_whole(draft, [f"{seed}\n"], secret=True)
    with contextlib.suppress(FileExistsError):
        os.link(draft, SHARED_SEED)
    draft.unlink()
    if (shared := read_seed(LEAGUES)) is None:
        raise Mistake(f"{SHARED_SEED} is damaged; delete it, and comparisons get new seeds")
    return shared


def stop_sharing_seed_of(comparison: Path) -> bool:
    """Gives whether it had the seed that its neighbours share. They keep theirs, and a new one draws another."""
    seed, parent = read_seed(comparison), comparison.resolve().parent
    is_shared = seed is not None and seed == read_seed(parent) and not is_league(parent)
    if is_shared:
        (parent / SHARED_SEED.name).unlink()
    return is_shared


def on_the_same_seeds(folder: Path, game: str, seed: int) -> list[Path]:
    """The other comparisons of that game that were run from here."""
    others = (
        each for each in LEAGUES.glob(f"compare-{game}-*") if each != folder and _FRESH not in each.name
    )
    return sorted(each for each in others if read_seed(each) == seed)
