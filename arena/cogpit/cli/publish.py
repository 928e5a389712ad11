"""`cogpit publish`."""

from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import listening, tell
from cogpit.competition import publishing
from cogpit.competition.site import FRONT


def publish(league: Path, out: Path, packs: Path | None, *, all_replays: bool) -> None:
    with listening() as terminal:
        run_blocking(publishing.publish(league, out, packs, terminal, all_replays=all_replays))
    tell(f"The site is in {out}. Open {out / FRONT}, or put the folder on any web host.")
    if packs:
        tell(f"Give each entrant their own folder of {packs}, and no other.")
    tell("The seeds are now known, so a new or changed entrant needs --new-round.")
