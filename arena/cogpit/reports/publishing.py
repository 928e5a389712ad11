"""Helps `publish` to write a site: safe output folders, file names, and replays with their private parts removed."""

import contextlib
import hashlib
import json
import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from cogpit.stats.standings import Score, Standing
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import PRIVATE, write_whole

FRONT = "index.html"
# This file, in each output folder, lists what earlier runs of `publish` wrote there, and so may be replaced.
WRITTEN_FILE = ".cogpit-written"


def require_separate_folders(site: Path, league: Path, packs: Path | None, name: str = "the league") -> None:
    for what, folder in ((name, league), ("the packs", packs)):
        if folder and folder.resolve().is_relative_to(site.resolve()):
            raise Mistake(
                f"{what} in {folder} would be inside the site, where anyone could read it. Give another folder"
            )
    if packs and (packs.resolve() == league.resolve() or site.resolve().is_relative_to(packs.resolve())):
        raise Mistake("the league, the site and the packs each need a folder of their own")


class OutputFolder:
    """A folder that `publish` writes to. It may hold the user's files too, so only what Cogpit wrote is replaced."""

    def __init__(self, folder: Path, wanted: Iterable[str]) -> None:
        self._folder = folder
        self._now: set[str] = set()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            listed = folder / WRITTEN_FILE
            lines = listed.read_text(encoding="utf-8").splitlines() if listed.exists() else []
            self._before = {str(json.loads(line)) for line in lines if line.strip()}
        except (OSError, ValueError) as error:
            raise Mistake(f"cannot write to {folder}: {error}") from None
        at_the_top = {name.partition("/")[0] for name in self._before}
        for name in wanted:
            self._require_ours(name, at_the_top)

    def _require_ours(self, name: str, ours: set[str]) -> None:
        if name not in ours and (self._folder / name).exists():
            raise Mistake(
                f"{self._folder / name} would be overwritten, and Cogpit did not write it. "
                "Move it, or give another folder"
            )

    def path_for(self, name: str) -> Path:
        """Returns the path at which to write the named file, after deleting any earlier version that Cogpit wrote.

        The file is listed as Cogpit's before it is written, so that a run that is cut short can be repeated.
        """
        self._require_ours(name, self._before)
        with (self._folder / WRITTEN_FILE).open("a", encoding="utf-8") as listed:
            listed.write(f"{json.dumps(name)}\n")
        self._now.add(name)
        self._remove(name)
        folder = (self._folder / name).parent
        folder.mkdir(parents=True, exist_ok=True)
        if folder.name == PRIVATE:
            folder.chmod(0o700)
        return self._folder / name

    def take_files_of(self, draft: Path) -> None:
        for path in [path for path in draft.rglob("*") if path.is_file()]:
            shutil.move(path, self.path_for(path.relative_to(draft).as_posix()))

    def _remove(self, name: str) -> None:
        """Deletes that file, and any folders that this leaves empty. It does nothing outside the output folder."""
        if self._folder.resolve() not in (self._folder / name).resolve().parents:
            return
        (self._folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # at the first folder that has more in it
            for folder in Path(name).parents[:-1]:
                (self._folder / folder).rmdir()

    def remove_stale_files(self) -> None:
        for name in self._before - self._now:
            self._remove(name)
        write_whole(self._folder / WRITTEN_FILE, (f"{json.dumps(name)}\n" for name in sorted(self._now)))


def without_faults(replay: Replay, except_slots: Collection[int] = ()) -> Replay:
    if replay.results is None:
        return replay
    results = replay.results.copy()
    results["seats"] = [seat.copy() for seat in results["seats"]]
    for seat in results["seats"]:
        if seat["slot"] not in except_slots:
            seat["faults"] = []
            seat.pop("fault_kinds", None)
    return replay._replace(results=results)


def showcase(standing: Standing) -> dict[str, Score]:
    """Returns the player's scores in its "best" and its "typical" (median) match, or {} if it has none."""
    ordered = sorted(standing.scores, key=lambda seat: seat.score)
    middle = len(ordered) // 2
    return {"best": ordered[-1], "typical": ordered[middle]} if ordered else {}


def file_name(name: str) -> str:
    """Returns a form of the name that is safe in a URL. A name that has to be changed gets a hash, to stay unique."""
    if re.fullmatch("[a-z0-9][a-z0-9_-]*", name):
        return name
    return f"{re.sub('[^a-z0-9]+', '-', name.lower()).strip('-')}.{short_hash(name)}".lstrip(".")


def short_hash(name: str) -> str:
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
