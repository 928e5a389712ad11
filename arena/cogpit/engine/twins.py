"""Matches among baselines alone, with the same seed, aliases and settings, go the same way. Only one is played."""

import json
import shutil
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from cogpit.engine.jobs import Job
from cogpit.matches.seat_kinds import SCRIPTED
from cogpit.store import match_folder
from cogpit_referee.records import PRIVATE, REPLAY, encode, occupants_path, write_results, write_whole


class Twins:
    """Each still gets a folder and a result of its own, with its own players' names."""

    def __init__(self) -> None:
        # By match, the jobs that are to be copied from it.
        self._waiting: dict[str, list[Job]] = defaultdict(list)

    def originals(self, unplayed: Sequence[Job], finished: Sequence[Job]) -> list[Job]:
        """Of one group's jobs, those that have to be played. Each other now waits for its twin."""
        first = {_likeness(job): job for job in reversed([*finished, *unplayed])}
        for job in unplayed:
            if (twin := first[_likeness(job)]) is not job:
                self._waiting[twin.match].append(job)
        return [job for job in unplayed if first[_likeness(job)] is job]

    def copy_from(self, original: Job, run_folder: Path) -> list[Job]:
        """Once that is finished. Gives the jobs that now have a finished folder too."""
        jobs = self._waiting.pop(original.match, [])
        for job in jobs:
            _copy(match_folder(run_folder, original.match), job, match_folder(run_folder, job.match))
        return jobs


def _likeness(job: Job) -> Hashable:
    if job.kinds != {SCRIPTED}:
        return job.match
    return job.roster.settings_text, job.seed_index, job.repeat, *(each.value for each in job.occupants)


def _copy(source: Path, job: Job, folder: Path) -> None:
    def renamed(record: Any) -> Any:
        for card, occupant in zip(record["seats"], job.occupants, strict=True):
            card["name"] = occupant.name or card["policy"]
        return record

    header, *turns, ending = (source / REPLAY).read_text(encoding="utf-8").splitlines()
    results = renamed(json.loads(ending)["results"])
    shutil.rmtree(folder, ignore_errors=True)
    (folder / PRIVATE).mkdir(mode=0o700, parents=True)
    write_whole(occupants_path(folder), [json.dumps([each.as_json() for each in job.occupants]), "\n"])
    lines = [encode(renamed(json.loads(header))), *turns, encode({"results": results})]
    write_whole(folder / REPLAY, (f"{line}\n" for line in lines))
    write_results(folder, results)
