"""Lets a team whose replay is damaged go on from the last turn that is sound."""

import bisect
import itertools
import tempfile
from pathlib import Path

from cogpit.reports.runs import played
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import REPLAY, RESULTS, write_whole
from cogpit_referee.replays import read_replay


def damage_in(place: Path) -> Mistake | None:
    try:
        played(read_replay(place))
    except Mistake as mistake:
        return mistake
    return None


def salvage(folder: Path) -> int:
    """Cuts the match there back to its sound turns, and says how many those are. The damaged file is kept."""
    replay = folder / REPLAY
    damaged = replay.read_bytes()
    copies = (folder / f"replay.damaged-{number}.jsonl" for number in itertools.count(1))
    next(copy for copy in copies if not copy.exists()).write_bytes(damaged)
    (folder / RESULTS).unlink(missing_ok=True)
    lines = damaged.splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch) / REPLAY

        def is_damaged(count: int) -> bool:
            trial.write_bytes(b"".join(lines[:count]))
            return damage_in(trial) is not None

        sound = bisect.bisect_left(range(1, len(lines) + 1), True, key=is_damaged)
    if not sound:
        replay.unlink()
        return 0
    write_whole(replay, [b"".join(lines[:sound]).decode()])
    return len(read_replay(replay).turns)
