"""Finds matches that need no play: those stored here or in another comparison, and duplicates among baselines."""

import contextlib
import json
import shutil
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.engine.jobs import Job
from cogpit.listener import Listener
from cogpit.match.simulate import Simulated, simulate_again
from cogpit.players.identity import player_id_of
from cogpit.players.journal import stored_answers, stored_occupants
from cogpit.players.kinds import SCRIPTED, kind_of
from cogpit.store import (
    DAMAGED,
    MATCHES,
    WASTED,
    Damaged,
    Store,
    fits_its_stamp,
    has_whole_replay,
    match_folder,
    read_results,
    seed_index_of,
)
from cogpit_referee.failures import Cause
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.records import (
    PRIVATE,
    REPLAY,
    RESULTS,
    encode,
    occupants_path,
    write_results,
    write_whole,
)


class OtherComparison(NamedTuple):
    """The folder of another comparison on the same seeds, whose finished matches can be copied and not played."""

    folder: Path
    # The ids that mean the same player there as here.
    player_ids: Collection[str]
    # Whether the game's code has changed since its matches were played.
    has_other_code: bool


class ResultCache:
    """Finds the stored results of matches so that they are not played again, and stores the results of new ones."""

    def __init__(
        self,
        store: Store,
        listener: Listener,
        others: Sequence[OtherComparison] = (),
        *,
        has_other_code: bool = False,
    ) -> None:
        """Makes the cache. `has_other_code` says that the game's code has changed since the stored matches ran."""
        # How many matches were found in this store, and how many in the other comparisons.
        self.resumed = self.borrowed = 0
        self.store = store
        self._others = others
        self._has_other_code = has_other_code
        self._listener = listener
        self._has_told_of_damage = False

    def report_reuse(self) -> None:
        note, resumed = self._listener.note, self.resumed
        if resumed:
            note(
                f"{resumed} matches were played by an earlier run and are reused; give a new --out to play them again"
            )
        if self.borrowed:
            note(f"{self.borrowed} matches were taken from other comparisons on the same seeds")

    def find(self, job: Job) -> Results | None:
        """Returns the job's result, or None if the match must be played.

        A result that is only in the match's folder, or in another comparison, is added to this store. A stored result
        that does not fit the job is forgotten.
        """
        if results := self._recorded_result(job) or self._recover_from_folder(job):
            self.resumed += 1
        elif results := self._copy_from_others(job):
            self.borrowed += 1
        return results

    def seeds_begun(self) -> set[int]:
        """Returns the indexes of the seeds on which any match has been begun, here or in another comparison."""
        folders = (self.store.folder, *(other.folder for other in self._others))
        indexes = {seed_index_of(match.name) for folder in folders for match in (folder / MATCHES).glob("*")}
        return {index for index in indexes if index is not None}

    def has(self, job: Job) -> bool:
        """Returns whether the job has a usable result, here or in another comparison. This changes nothing."""
        with contextlib.suppress(Damaged):
            if (results := self.store.results(job.match)) and self._fits(job, results):
                folder = match_folder(self.store.folder, job.match)
                return has_whole_replay(folder) and fits_its_stamp(folder) is not False
        folders = [self.store.folder, *(other.folder for other in self._others_for(job))]
        return any(self._in_folder(job, folder) for folder in folders)

    def collect(self, match: str) -> Results | None:
        """Records and returns the results that are in the match's folder, or returns None if it has none."""
        if results := self._read(match_folder(self.store.folder, match)):
            self.store.record(match, results)
        return results

    def record_again(self, match: str) -> None:
        """Records a sound match anew from its file of results. If that file is missing, it is written first."""
        folder = match_folder(self.store.folder, match)
        if not (folder / RESULTS).exists() and (results := self.store.results(match)):
            write_results(folder, results)
        self.collect(match)

    def clear(self, job: Job) -> None:
        """Deletes the job's match folder, so that the match can be played into it."""
        shutil.rmtree(match_folder(self.store.folder, job.match), ignore_errors=True)

    def discard(self, jobs: Sequence[Job]) -> None:
        """Deletes those jobs' folders, results and stored model answers, so that they are played afresh."""
        for job in jobs:
            self.clear(job)
        self.store.forget(job.match for job in jobs)

    def set_aside(self, job: Job) -> Path:
        """Forgets the job's result, and renames its folder with the suffix "-wasted". Returns the new path."""
        place = match_folder(self.store.folder, job.match + WASTED)
        shutil.rmtree(place, ignore_errors=True)
        self.store.forget([job.match])
        return match_folder(self.store.folder, job.match).rename(place)

    def set_aside_as_damaged(self, match: str) -> None:
        """Forgets the match's result and moves its folder away, so that it is played again.

        The model answers in its journals are put back into the store, so that they are not paid for twice.
        """
        folder, place = match_folder(self.store.folder, match), self.store.folder / DAMAGED / match
        if not self._has_told_of_damage:
            self._has_told_of_damage = True
            self._listener.warn(
                f"match {match} is damaged, so it is played again. So is any other damaged match. "
                f"The damaged files are moved to {place.parent}"
            )
        self.store.forget([match])
        for slot in stored_occupants(folder):
            for key, delivery in stored_answers(folder, slot):
                if delivery:
                    self.store.keep_answer(match, key, delivery, 0)
        if folder.is_dir():
            shutil.rmtree(place, ignore_errors=True)
            place.parent.mkdir(exist_ok=True)
            folder.rename(place)
            # Under their own names, a search for results or replays would find them.
            for path in filter(Path.exists, (place / REPLAY, place / RESULTS)):
                path.rename(f"{path}.damaged")

    def _recover_from_folder(self, job: Job) -> Results | None:
        """Stores and returns a result that is only in the match's folder. Returns None if none there is usable."""
        if self._is_reusable(job, self.store.folder, with_baselines=self._has_other_code):
            return self.collect(job.match)
        if fits_its_stamp(match_folder(self.store.folder, job.match)) is False:
            self.set_aside_as_damaged(job.match)
        return None

    def _recorded_result(self, job: Job) -> Results | None:
        results = self.store.results(job.match)
        if results and not self._fits(job, results):
            self.store.forget([job.match])
            return None
        return results

    def _others_for(self, job: Job) -> list[OtherComparison]:
        ids = [player_id_of(key) for key in job.lineup]
        return [other for other in self._others if all(player_id in other.player_ids for player_id in ids)]

    def _copy_from_others(self, job: Job) -> Results | None:
        for league, _, has_other_code in self._others_for(job):
            if self._is_reusable(job, league, with_baselines=has_other_code):
                # The copy is made under another name first, so that a kill cannot leave results without their replay.
                copy = self.store.folder / MATCHES / ".copy"
                shutil.rmtree(copy, ignore_errors=True)
                shutil.copytree(match_folder(league, job.match), copy)
                self.clear(job)
                copy.rename(match_folder(self.store.folder, job.match))
                return self.collect(job.match)
        return None

    def _in_folder(self, job: Job, league: Path) -> bool:
        folder = match_folder(league, job.match)
        results = self._read(folder)
        fits = results is not None and self._fits(job, results)
        return fits and self._has_its_players(job, folder) and has_whole_replay(folder)

    def _is_reusable(self, job: Job, league: Path, *, with_baselines: bool) -> bool:
        """Returns whether the folder `league` has the job's match, and today's game code gives the same replay."""
        folder = match_folder(league, job.match)
        return self._in_folder(job, league) and simulate_again(folder, with_baselines) is Simulated.SAME

    def _read(self, folder: Path) -> Results | None:
        try:
            return read_results(folder)
        except Damaged as damage:
            self._listener.warn(f"{damage}, so that match is played again")
            return None

    def _fits(self, job: Job, results: Results) -> bool:
        """Returns whether the results are of a complete match with the job's game, seed, settings and player kinds.

        A forked match never fits. Nor does one in which a player lacked its model, if the job has a model.
        """
        game = job.new_game()
        scheduled = (game.name, game.rules_version, game.seed, "complete")
        settings = game.settings.model_dump(mode="json")
        played_with = results["settings"] | game.settings.unrecorded(results["settings"])
        # A match that a player had to play without its model is played again, once the model can be called.
        lacked_model = any(Cause.DISABLED in seat["fallbacks"] for seat in results["seats"])
        if "forked_from" in results or (lacked_model and job.models):
            return False
        played = (results["game"], results["rules_version"], results["seed"], results["reason"])
        # A setting that is still None is one that the game draws as it goes.
        same_settings = all(settings.get(key) in (value, None) for key, value in played_with.items())
        kinds = [occupant.kind for occupant in job.occupants]
        return played == scheduled and same_settings and kinds == [seat["kind"] for seat in results["seats"]]

    def _has_its_players(self, job: Job, folder: Path) -> bool:
        """Returns whether the baselines and prompts of the match stored in that folder are the same as the job's."""
        return all(
            (stored.value, stored.standing_orders) == (occupant.value, occupant.standing_orders)
            for stored, occupant in zip(stored_occupants(folder).values(), job.occupants, strict=False)
            if kind_of(occupant).built_in
        )


class Duplicates:
    """Finds matches among baselines that would be identical, so that one is played and the others are copied.

    Each copy gets a folder and a result of its own, with its own players' names.
    """

    def __init__(self) -> None:
        # By match, the jobs that are to be copied from it.
        self._waiting: dict[str, list[Job]] = defaultdict(list)

    def originals(self, unplayed: Sequence[Job], finished: Sequence[Job]) -> list[Job]:
        """Returns the unplayed jobs that duplicate no finished or earlier job. The rest are noted for copying."""
        first = {_duplicate_key(job): job for job in reversed([*finished, *unplayed])}
        for job in unplayed:
            if (original := first[_duplicate_key(job)]) is not job:
                self._waiting[original.match].append(job)
        return [job for job in unplayed if first[_duplicate_key(job)] is job]

    def copy_from(self, original: Job, run_folder: Path) -> list[Job]:
        """Copies a finished match to the folders of the jobs that duplicate it, and returns those jobs."""
        jobs = self._waiting.pop(original.match, [])
        for job in jobs:
            _copy(match_folder(run_folder, original.match), job, match_folder(run_folder, job.match))
        return jobs


def _duplicate_key(job: Job) -> Hashable:
    if job.kinds != {SCRIPTED}:
        return job.match
    return job.roster.settings_text, job.seed_index, job.repeat, *(player.value for player in job.occupants)


def _copy(source: Path, job: Job, folder: Path) -> None:
    def renamed(record: Any) -> Any:
        for card, occupant in zip(record["seats"], job.occupants, strict=True):
            card["name"] = occupant.name or card["policy"]
        return record

    header, *turns, ending = (source / REPLAY).read_text(encoding="utf-8").splitlines()
    results = renamed(json.loads(ending)["results"])
    shutil.rmtree(folder, ignore_errors=True)
    (folder / PRIVATE).mkdir(mode=0o700, parents=True)
    write_whole(occupants_path(folder), [json.dumps([player.as_json() for player in job.occupants]), "\n"])
    lines = [encode(renamed(json.loads(header))), *turns, encode({"results": results})]
    write_whole(folder / REPLAY, (f"{line}\n" for line in lines))
    write_results(folder, results)
