"""Where a league is kept, which seed it has, and which other comparisons it shares matches with."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from cogpit.league.entries import Entries
from cogpit.league.store import Store
from cogpit.matches.plan import new_folder
from cogpit.matches.seat_kinds import kind_of
from cogpit.matches.settings import pick_seed
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import DATABASE, write_whole

LEAGUES = Path("leagues")
# In a league's folder, a copy of its seed that outlives its database. In LEAGUES, the seed that comparisons share.
SEED_FILE = ".seed"
_FRESH = "-fresh-"


def default_folder(entries: Entries, keys: Iterable[str]) -> Path:
    """The same league or comparison resumes, and a comparison of a changed player gets another folder."""
    if entries.file:
        return LEAGUES / entries.file.stem
    stem = f"compare-{entries.game.name}"
    if any(kind_of(occupant).trusted for occupant in entries.everyone()):
        return new_folder(str(LEAGUES), stem + "-fresh" * entries.fresh)
    terms = f"{' '.join(sorted(keys))} {entries.seed} {entries.settings.as_first_written()}"
    name = f"{stem}-{hashlib.sha256(terms.encode()).hexdigest()[:8]}"
    if not entries.fresh:
        return LEAGUES / name
    return next(
        folder for n in itertools.count(1) if not _is_finished(folder := LEAGUES / f"{name}{_FRESH}{n}")
    )


def _is_finished(folder: Path) -> bool:
    if not (folder / DATABASE).exists():
        return False
    with Store.copy(folder) as store:
        return store.facts().get("unfinished") == ""


def known_seed(entries: Entries, store: Store, *, shares: bool) -> int | None:
    """The one that was asked for, or that the league has had, or that it shares. None if it needs a new one."""
    candidates = [
        entries.seed,
        store.facts().get("seed"),
        _read_seed(store.folder),
        _read_seed(LEAGUES) if shares else None,
    ]
    return next((pick_seed(seed) for seed in candidates if seed is not None), None)


def share_seed(seed: int) -> int:
    """Makes it the seed of comparisons from here, unless one has just been drawn. Gives whichever that is."""
    draft = LEAGUES / f"{SEED_FILE}.{seed}"
    draft.write_text(f"{seed}\n", encoding="utf-8")
    with contextlib.suppress(FileExistsError):
        os.link(draft, LEAGUES / SEED_FILE)
    draft.unlink()
    if (shared := _read_seed(LEAGUES)) is None:
        raise Mistake(f"{LEAGUES / SEED_FILE} is damaged; delete it, and comparisons get new seeds")
    return shared


def keep_seed(folder: Path, seed: int) -> None:
    write_whole(folder / SEED_FILE, [f"{seed}\n"])


def _read_seed(folder: Path) -> int | None:
    try:
        seed = int((folder / SEED_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return seed if 0 <= seed < 2**SEED_BITS else None


def on_the_same_seeds(folder: Path, game: str, seed: int) -> list[Path]:
    """The other comparisons of that game that were run from here."""
    others = (
        each for each in LEAGUES.glob(f"compare-{game}-*") if each != folder and _FRESH not in each.name
    )
    return sorted(each for each in others if _read_seed(each) == seed)
