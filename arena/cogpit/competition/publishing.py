"""`publish`: writes a league's finished rounds as a site, and the last of them as a pack for each entrant."""

import tempfile
from pathlib import Path

from cogpit.competition import rounds
from cogpit.competition.packs import folder_name, write_packs
from cogpit.competition.site import Edition, PublishedSite
from cogpit.league import folders
from cogpit.listener import Listener, Progress
from cogpit.ratings.rated_league import reopen
from cogpit.reports.output_folder import FRONT, OutputFolder, require_apart
from cogpit.store import Store, is_league
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import write_whole

PACKS_AT_A_TIME = 16


async def publish(
    league: Path, out: Path, packs: Path | None, listener: Listener, *, all_replays: bool
) -> None:
    """`league` is its folder, or its file if it is in the default folder. It may be a comparison."""
    if league.suffix.lower() == ".toml" and league.is_file():
        folders.require_own_folder(league, folders.LEAGUES / league.stem, is_chosen=False)
        league = folders.LEAGUES / league.stem
    require_apart(out, league, packs)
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
    site, pack_folder = OutputFolder(out, [FRONT]), packs and OutputFolder(packs, pack_names)
    for edition in editions:  # before any seed is out
        _close_to_changes(edition, listener)
    for path, text in PublishedSite(editions, all_replays=all_replays).files():
        write_whole(site.place_for(path), [text])
    site.clear_the_rest()
    if pack_folder:
        names = list(pack_names)
        for start in range(0, len(names), PACKS_AT_A_TIME):
            some = names[start : start + PACKS_AT_A_TIME]
            with tempfile.TemporaryDirectory() as draft:
                await write_packs(
                    latest, {Path(draft, name): pack_names[name] for name in some}, all_replays=all_replays
                )
                pack_folder.take_files_of(Path(draft))
            listener.progress(Progress(start + len(some), len(names), "packs"))
        pack_folder.clear_the_rest()


def _close_to_changes(edition: Edition, listener: Listener) -> None:
    if edition.held.schedule.comparison:
        if folders.stop_sharing_seed_of(edition.held.folder):
            listener.note("its seeds are now known, so later comparisons get new ones")
        return
    with Store.claim(edition.held.folder) as store:
        store.state.published = [row.key for row in edition.held.schedule.rows]
        store.save()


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
    return [
        Edition(number, reopen(folder), rounds.round_in(folder)) for number, folder in enumerate(finished, 1)
    ]
