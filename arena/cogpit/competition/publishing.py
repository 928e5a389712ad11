"""`publish`: writes a league's finished rounds as a site, and the last of them as a pack for each entrant."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from cogpit.competition import rounds
from cogpit.competition.packs import folder_name, write_pack
from cogpit.competition.site import FRONT, Edition, PublishedSite
from cogpit.league import folders
from cogpit.listener import Listener, Progress
from cogpit.ratings.rated_league import reopen
from cogpit.store import Store, is_league
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import PRIVATE, write_whole

# In the site and beside the packs: the files that an earlier `publish` wrote there, which this one may replace.
WRITTEN_FILE = ".cogpit-written"


async def publish(
    league: Path, out: Path, packs: Path | None, listener: Listener, *, all_replays: bool
) -> None:
    """`league` is its folder, or its file if it is in the default folder."""
    if league.suffix.lower() == ".toml" and league.is_file():
        folders.require_own_folder(league, folders.LEAGUES / league.stem, is_chosen=False)
        league = folders.LEAGUES / league.stem
    _require_apart(out, league, packs)
    rounds.finish_moving(league)
    if not (rounds.earlier_rounds(league) or is_league(league)):
        raise Mistake(f"{league} holds no league")
    # A new round has the folders of the last, and its seeds are secret.
    with rounds.held_still(league):
        await _write(league, out, packs, listener, all_replays=all_replays)


async def _write(
    league: Path, out: Path, packs: Path | None, listener: Listener, *, all_replays: bool
) -> None:
    editions = _editions_of(league, listener)
    latest = editions[-1]
    pack_names = {folder_name(each.row.name): each for each in latest.entrants}
    site, pack_folder = _OutputFolder(out, [FRONT]), packs and _OutputFolder(packs, pack_names)
    for edition in editions:  # before any seed is out
        _close_to_changes(edition)
    for path, text in PublishedSite(editions, all_replays=all_replays).files():
        write_whole(site.place_for(path), [text])
    site.clear_the_rest()
    if pack_folder:
        for done, (name, standing) in enumerate(pack_names.items(), 1):
            with tempfile.TemporaryDirectory() as draft:
                await write_pack(latest, standing, Path(draft, name), all_replays=all_replays)
                pack_folder.take_files_of(Path(draft))
            listener.progress(Progress(done, len(pack_names), "packs"))
        pack_folder.clear_the_rest()


def _close_to_changes(edition: Edition) -> None:
    with Store.claim(edition.held.folder) as store:
        store.state.published = [row.key for row in edition.held.schedule.rows]
        store.save()


def _require_apart(site: Path, league: Path, packs: Path | None) -> None:
    for what, folder in (("the league", league), ("the packs", packs)):
        if folder and folder.resolve().is_relative_to(site.resolve()):
            raise Mistake(
                f"{what} in {folder} would be inside the site, for all to read; give another folder"
            )
    if packs and (packs.resolve() == league.resolve() or site.resolve().is_relative_to(packs.resolve())):
        raise Mistake("the league, the site and the packs each need a folder of their own")


def _editions_of(league: Path, listener: Listener) -> list[Edition]:
    """An unfinished round is left out, since its seeds are still secret."""
    finished = rounds.earlier_rounds(league)
    if folders.is_finished(league):
        finished.append(league)
    elif finished:
        listener.warn(f"round {len(finished) + 1} is unfinished, so it is left out")
    else:
        raise Mistake(
            f"the league in {league} is unfinished, and a site would give its seeds away; run it to its end"
        )
    editions = [
        Edition(number, reopen(folder), rounds.round_in(folder)) for number, folder in enumerate(finished, 1)
    ]
    if editions[-1].held.schedule.comparison:
        raise Mistake(f"{league} holds a comparison, whose seeds others share; publish a league")
    return editions


class _OutputFolder:
    """A folder that may hold the user's own files too. Only what an earlier `publish` wrote is ever replaced."""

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
                f"{self._folder / name} is not Cogpit's to replace; move it, or give another folder"
            )

    def place_for(self, name: str) -> Path:
        """It is listed before it is written, so that a run that is cut short can be repeated."""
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
            shutil.move(path, self.place_for(path.relative_to(draft).as_posix()))

    def _remove(self, name: str) -> None:
        """That file, and the folders that are empty without it."""
        if self._folder.resolve() not in (self._folder / name).resolve().parents:
            return
        (self._folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # at the first folder that has more in it
            for folder in Path(name).parents[:-1]:
                (self._folder / folder).rmdir()

    def clear_the_rest(self) -> None:
        for name in self._before - self._now:
            self._remove(name)
        write_whole(self._folder / WRITTEN_FILE, (f"{json.dumps(name)}\n" for name in sorted(self._now)))
