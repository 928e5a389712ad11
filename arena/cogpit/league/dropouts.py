"""Decides which of a league's players are played no further, and keeps each entrant within its quota."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cogpit.engine import Job, Supervisor, Waste
from cogpit.players.kinds import kind_of
from cogpit.runs.players import Player
from cogpit.stats.conduct import Conducts
from cogpit.store import Dropped, Schedule, Store, match_folder
from cogpit_referee.log import log
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.records import journal_path, log_path
from cogpit_referee.seats.faults import Fault


class Quota(NamedTuple):
    dollars: float = math.inf
    log_mebibytes: float = math.inf


class QuotaKeeper:
    """Adds up each entrant's dollars and log sizes. Over its log quota, an entrant plays on but loses its logs."""

    def __init__(self, quota: Quota, entrant_keys: set[str]) -> None:
        self._quota = quota
        self._entrant_keys = entrant_keys
        self._dollars: dict[str, float] = defaultdict(float)
        self._bytes: dict[str, int] = defaultdict(int)

    def charge(self, job: Job, results: Results, folder: Path) -> None:
        for slot, key in enumerate(job.lineup):
            if key in self._entrant_keys:
                self._dollars[key] += results["seats"][slot]["model"]["cost_usd"] or 0
                if self._quota.log_mebibytes < math.inf:
                    self._keep_or_drop_logs(key, folder, slot)

    def why_stopped(self, key: str) -> str:
        """Returns a phrase such as "used up its $5" if the entrant has spent more than its dollar quota, or else ""."""
        return f"used up its ${self._quota.dollars:g}" if self._dollars[key] > self._quota.dollars else ""

    def _keep_or_drop_logs(self, key: str, folder: Path, slot: int) -> None:
        log, journal, most = log_path(folder, slot), journal_path(folder, slot), self._quota.log_mebibytes
        self._bytes[key] += sum(path.stat().st_size for path in (log, journal) if path.exists())
        if self._bytes[key] > most * 2**20:
            journal.unlink(missing_ok=True)
            log.write_text(f"[not kept, since this entrant's logs and transcripts are over {most:g} MiB]\n")


class Dropouts(Supervisor):
    """Drops a league's players that are absent, are over their quota, or have too many fallbacks to be ranked."""

    def __init__(self, players: Mapping[str, Player], schedule: Schedule, store: Store, quota: Quota) -> None:
        self._store = store
        self._state = state = store.state
        self._conducts = Conducts(schedule)
        self._quotas = QuotaKeeper(quota, {row.key for row in schedule.rows if not row.reference})
        self._names = schedule.names
        self._is_comparison = schedule.comparison
        self._hopeless = Dropped(
            reason=f"fell back on over {100 * schedule.max_fallbacks:g}% of all the decisions that it was to make"
        )
        # A player that was written off stays so until the league gives it more seats, since its cancelled matches
        # left no results from which to judge it again.
        state.written_off = {
            key: seats
            for key, seats in state.written_off.items()
            if key in players and players[key].uses_model and self._conducts.seats.get(key, 0) <= seats
        }
        # By key, the players whose matches are not to be played.
        self._unwanted = dict.fromkeys(state.written_off, self._hopeless) | {
            key: Dropped(reason="was not ready to play", detail=player.greeting.why_absent)
            for key, player in players.items()
            if player.greeting.why_absent
        }
        # Such a player counts as dropped only once a match of its is left out. If it has them all, it is ranked.
        state.dropped = {}
        store.save()

    def leaves_out(self, job: Job) -> bool:
        unwanted = {key: self._unwanted[key] for key in job.lineup if key in self._unwanted}
        if not unwanted.keys() <= self._state.dropped.keys():
            self._state.dropped |= unwanted
            self._store.save()
        return bool(unwanted)

    def gives_up_on(self, key: str, waste: Waste) -> bool:
        """Drops the player until the command is next run. Returns True if play can go on, so False in a comparison."""
        self._state.players.pop(self._names[key], None)
        self._unwanted[key] = self._state.dropped[key] = Dropped(reason=waste.reason, detail=waste.remedy)
        self._state.written_off.pop(key, None)
        self._store.save()
        return not self._is_comparison

    def begins(self, job: Job) -> None:
        self._conducts.forget_pending(job.scheduled)

    def fell_back(self, job: Job, slot: int) -> list[str]:
        self._conducts.add_pending(job.scheduled, slot, job.roster.seat_work.most_decisions)
        return self._drop_the_hopeless(job)

    def finished(self, job: Job, results: Results, *, just_played: bool) -> list[str]:
        self._conducts.add(job.scheduled, results)
        self._quotas.charge(job, results, match_folder(self._store.folder, job.match))
        hopeless = self._drop_the_hopeless(job)
        for key, occupant, seat in zip(job.lineup, job.occupants, results["seats"], strict=True):
            # If a player that someone else runs never connected, do not wait for it in further matches.
            if just_played and Fault.NEVER_CAME in seat.get("fault_kinds", ()) and kind_of(occupant).stays_up:
                self._unwanted.setdefault(key, Dropped(reason=f"stopped answering at {occupant.value}"))
            if why := self._quotas.why_stopped(key):
                self._unwanted.setdefault(key, Dropped(reason=why))
        return hopeless

    def _drop_the_hopeless(self, job: Job) -> list[str]:
        keys = [
            key for key in set(job.lineup) if key not in self._unwanted and self._conducts.is_hopeless(key)
        ]
        for key in keys:
            log("player_dropped", player=job.roster.occupants[key].name, cause="max_fallbacks")
            self._unwanted[key] = self._state.dropped[key] = self._hopeless
            if key in job.roster.model_users:
                self._state.written_off[key] = self._conducts.seats[key]
            self._store.save()
        return keys
