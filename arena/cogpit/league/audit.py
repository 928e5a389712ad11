"""`cogpit verify` of a league, a comparison or a study."""

from pathlib import Path
from typing import NamedTuple

from cogpit.engine import parallel_map
from cogpit.listener import Listener
from cogpit.store import Store, digest, match_folder, read_results
from cogpit_referee import verifying
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replays import read_replay


class Audit(NamedTuple):
    matches: int
    # By the id of each match that does not verify, why.
    failures: dict[str, str]


async def audit(folder: Path, listener: Listener) -> Audit:
    """Every match with a result is simulated again, and must give the result from which the figures are made."""
    with Store.read(folder) as store:
        on_record = {match: digest(store.results(match)) for match in sorted(store.recorded())}
    if not on_record:
        raise Mistake(f"{folder} has no finished match to verify")
    tasks = [(match_folder(folder, match).resolve(), results) for match, results in on_record.items()]
    reasons = await parallel_map(_why_not_verified, tasks, listener)
    return Audit(len(tasks), {match: why for match, why in zip(on_record, reasons, strict=True) if why})


def _why_not_verified(folder: Path, digest_on_record: str) -> str:
    try:
        replay = read_replay(folder)
        verifying.verify(replay)
        if replay.results is None:
            return replay.describe_cut()
        return (
            ""
            if digest(read_results(folder)) == digest_on_record
            else "its results are not those in the database"
        )
    except (verifying.Differs, Mistake) as why:
        return str(why)
