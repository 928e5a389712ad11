"""`publish` of a study: its page, and a replay of every run."""

from pathlib import Path

from cogpit.listener import Listener, Progress
from cogpit.ratings.rated_study import reopen_study
from cogpit.reports.output_folder import FRONT, OutputFolder, require_apart
from cogpit.reports.public import without_faults
from cogpit.store import match_folder
from cogpit.study.page import study_page
from cogpit.viewer.pages import replay_page
from cogpit_referee.records import write_whole
from cogpit_referee.replays import read_replay

_REPLAY_PAGE = "replays/MATCH.html"


async def publish_study(folder: Path, out: Path, listener: Listener) -> None:
    require_apart(out, folder, None, "the study")
    study, site = reopen_study(folder), OutputFolder(out, [FRONT])
    page, matches = await study_page(study, listener), study.rated_matches()
    for done, match in enumerate(matches, 1):
        replay = without_faults(read_replay(match_folder(folder, match)))
        write_whole(site.place_for(_REPLAY_PAGE.replace("MATCH", match)), [replay_page(replay)])
        listener.progress(Progress(done, len(matches), "replays"))
    write_whole(site.place_for(FRONT), [page.html(_REPLAY_PAGE)])
    site.clear_the_rest()
