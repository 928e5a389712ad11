"""`cogpit verify`."""

from pathlib import Path

from cogpit.formatting import printable
from cogpit_referee import verifying
from cogpit_referee.replays import read_replay


def verify(folder: Path) -> bool:
    replay = read_replay(folder)
    try:
        verifying.verify(replay)
    except verifying.Differs as difference:
        print(printable(f"not verified: {difference}"))
        return False
    if replay.results:
        print(f"verified: all {len(replay.turns)} turns, the scores and the summary")
    else:
        print(printable(f"verified as far as it goes; {replay.describe_cut()}, and no result"))
    return True
