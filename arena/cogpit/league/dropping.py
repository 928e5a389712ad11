"""Which players are played no further, and why."""

from collections.abc import Mapping
from pathlib import Path

from cogpit.league.conduct import Conducts
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job, Schedule
from cogpit.league.store import Store, match_folder
from cogpit.matches import journal
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.failures import Cause
from cogpit_referee.formats import Results
from cogpit_referee.match import NEVER_CAME
from cogpit_referee.records import log_path


class Dropping:
    """A player is dropped if it is not there, or could not be ranked even if it never failed again."""

    def __init__(self, roster: Roster, schedule: Schedule, store: Store, absent: Mapping[str, str]) -> None:
        self._roster = roster
        self._store = store
        self._conducts = Conducts(schedule)
        self._hopeless = (
            f"fell back on over {100 * schedule.max_fallbacks:g}% of all the decisions that it was to make"
        )
        # A verdict that rested on matches that were then cancelled stands until the league grows.
        self._written_off = {
            key: seats
            for key, seats in store.facts().get("written off", {}).items()
            if key in roster.model_users and self._conducts.seats.get(key, 0) <= seats
        }
        self._reasons = dict.fromkeys(self._written_off, self._hopeless) | dict(absent)
        # Those for whom a match has been left out. One that lacks no match can still be ranked.
        self._dropped: dict[str, str] = {}
        self._explained: set[str] = set()
        self._save()

    def leaves_out(self, job: Job) -> bool:
        """For a match with no result."""
        reasons = {key: self._reasons[key] for key in job.lineup if key in self._reasons}
        if not reasons.keys() <= self._dropped.keys():
            self._dropped |= reasons
            self._save()
        return bool(reasons)

    def still_wants(self, job: Job) -> bool:
        """Whether more matches of its players would be played."""
        return self._reasons.keys().isdisjoint(job.lineup)

    def add(self, job: Job, results: Results) -> None:
        self._conducts.add(job, results)

    def add_pending(self, job: Job, slot: int, decisions: int) -> None:
        self._conducts.add_pending(job, slot, decisions)

    def forget_pending(self, job: Job) -> None:
        self._conducts.forget_pending(job)

    def newly_hopeless(self, job: Job) -> list[str]:
        keys = [
            key for key in set(job.lineup) if key not in self._reasons and self._conducts.is_hopeless(key)
        ]
        for key in keys:
            self._reasons[key] = self._dropped[key] = self._hopeless
            if key in self._roster.model_users:
                self._written_off[key] = self._conducts.seats[key]
            self._save()
        return keys

    def note_absences(self, job: Job, results: Results) -> None:
        """A player that someone else runs has been waited for in vain, and will not be again."""
        for key, seat in zip(job.lineup, results["seats"], strict=True):
            if NEVER_CAME in seat["faults"] and kind_of(self._roster.occupants[key]).stays_up:
                self._reasons.setdefault(key, f"stopped answering at {self._roster.occupants[key].value}")

    def first_error(self, job: Job, results: Results, league: Path) -> str:
        """For the first match in which a player's own code has failed: how, and where to read more."""
        for key, seat in zip(job.lineup, results["seats"], strict=True):
            if Cause.ERROR in seat["fallbacks"] and key not in self._explained:
                self._explained.add(key)
                folder = match_folder(league, job.match)
                failures = (
                    each
                    for each in journal.attempts(folder, seat["slot"])
                    if each.get("cause") == Cause.ERROR
                )
                detail = next((each.get("detail") for each in failures), Cause.ERROR)
                log = log_path(folder, seat["slot"])
                return f"{self._roster.occupants[key].name} fell back: {detail}; see {log if log.exists() else folder}"
        return ""

    def _save(self) -> None:
        self._store.set_facts({"dropped": self._dropped, "written off": self._written_off})
