"""`cogpit verify`."""

from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import listening
from cogpit.formatting import printable
from cogpit.league.audit import audit
from cogpit.store import is_league
from cogpit_referee import verifying
from cogpit_referee.replays import read_replay

MOST_TOLD = 10


def verify(folder: Path) -> bool:
    return _verify_all(folder) if is_league(folder) else _verify_match(folder)


def _verify_all(folder: Path) -> bool:
    with listening() as terminal:
        matches, failures = run_blocking(audit(folder, terminal))
    for match, why in list(failures.items())[:MOST_TOLD]:
        print(printable(f"{match}: {why}"))
    print(
        f"not verified: {len(failures)} of {matches} matches"
        if failures
        else f"verified: all {matches} matches"
    )
    return not failures


def _verify_match(folder: Path) -> bool:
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
