"""The final: an ordinary round among the uploads that count, on the seed that was sealed at the start."""

import filecmp
import itertools
import shutil
from pathlib import Path

from cogpit.competition.admission import admit
from cogpit.competition.publishing import publish
from cogpit.competition.served.competition import ENTRY, FINAL, PACKS, SITE, Competition
from cogpit.competition.served.terms import for_the_final
from cogpit.competition.submissions import places_in
from cogpit.league.options import LeagueOptions
from cogpit.league.run import hold
from cogpit.listener import NOBODY, Listener
from cogpit.store import Store

# In the folder of submissions, where entries are kept whose place an upload has taken.
SET_ASIDE = ".replaced"


async def play_and_publish(competition: Competition, options: LeagueOptions, listener: Listener) -> None:
    """It goes on from wherever it was stopped. It raises Stopped if it is stopped again."""
    folder, sealed = competition.folder, competition.record.final
    entries = for_the_final(competition.entries, sealed.seed)
    with Store.claim(folder / FINAL) as store:
        passed = [upload.image for _, upload in competition.contenders() if upload.image]
        store.state.round = this_round = store.state.round or sealed.model_copy(update={"passed": passed})
        entries = await admit(entries, _hand_in(competition), this_round, listener)
        store.save()
    held = await hold(entries, options._replace(out=folder / FINAL, replace=True), listener)
    if held.stopped:
        raise held.stopped
    await publish(folder / FINAL, folder / SITE, folder / PACKS, listener, all_replays=False)


def _hand_in(competition: Competition) -> dict[str, list[Path]]:
    """Copies the uploads that count to the folder of submissions. Gives all its entries, by their entrants' names."""
    submissions = competition.entries.submissions
    assert submissions
    submissions.mkdir(parents=True, exist_ok=True)
    copies = {
        entrant.name: (
            competition.folder_of(entrant, upload) / ENTRY,
            competition.copy_for_the_final(entrant),
        )
        for entrant, upload in competition.contenders()
    }
    settled = {
        each.name.casefold()
        for each in competition.record.entrants
        if each.name in copies or each.is_withdrawn
    }
    sources = {copy: entry for entry, copy in copies.values()}
    others = {}
    for name, paths in places_in(submissions, NOBODY).items():
        if name.casefold() not in settled and sources.keys().isdisjoint(paths):
            others[name] = paths
            continue
        for path in paths:
            if not (path in sources and filecmp.cmp(path, sources[path], shallow=False)):
                _set_aside(path)
    for entry, copy in copies.values():
        if not copy.exists():
            shutil.copyfile(entry, copy)
    return others | {name: [entry] for name, (entry, _) in copies.items()}


def _set_aside(path: Path) -> None:
    places = (path.parent / SET_ASIDE / str(number) / path.name for number in itertools.count(1))
    place = next(each for each in places if not each.exists())
    place.parent.mkdir(parents=True, exist_ok=True)
    path.rename(place)
