"""`cogpit publish`."""

from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import listening, tell
from cogpit.competition import publishing
from cogpit.reports.output_folder import FRONT
from cogpit.store import Store, is_study
from cogpit.study.site import publish_study
from cogpit_referee.mistakes import Mistake


def publish(place: Path, out: Path, packs: Path | None, *, all_replays: bool) -> None:
    if is_study(place) and packs:
        raise Mistake("a study has no entrants, so leave out --packs")
    with listening() as terminal:
        if is_study(place):
            run_blocking(publish_study(place, out, terminal))
        else:
            run_blocking(publishing.publish(place, out, packs, terminal, all_replays=all_replays))
    tell(f"The site is in {out}. Open {out / FRONT}, or put the folder on any web host.")
    if packs:
        tell(f"Give each entrant their own folder of {packs}, and no other.")
    with Store.read(place) as store:
        is_a_round = not (store.state.study or (store.state.schedule and store.state.schedule.comparison))
    if is_a_round:
        tell("The seeds are now known, so a new or changed entrant needs --new-round.")
