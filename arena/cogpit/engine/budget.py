"""Forecasts whether a run's money will finish more matches, and how long those will take."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from cogpit.engine.jobs import Job
from cogpit.formatting import dollars
from cogpit.listener import Progress
from cogpit.store import Store
from cogpit_referee.models import Ledger
from cogpit_referee.replay.formats import Results
from cogpit_referee.seats.seat import PROMPT_KIND

# Until a match of a lineup has finished, each of its matches is assumed to cost this many times the estimate.
SAFETY_FACTOR = 2

# The rates in the progress line are averaged over about this many seconds.
RECENT_SECONDS = 20


class Budget:
    """Forecasts matches' costs from finished matches of the same players, and from the answers paid for so far."""

    def __init__(self, ledger: Ledger, store: Store, *, reuses_players: bool) -> None:
        self._reuses_players = reuses_players
        self.answers_this_run = 0
        self._ledger = ledger
        # For each unfinished match, how many model answers it has had, and the dollars that they cost.
        self._answers: Counter[str] = Counter()
        self._paid: dict[str, float] = defaultdict(float)
        for bought in store.answers_bought():
            self._answers[bought.match] += bought.answers
            self._paid[bought.match] += bought.dollars
        # For each `_cost_group`, the dollars that each of its finished matches cost.
        self._costs: dict[Hashable, dict[str, float]] = defaultdict(dict)

    def note_answer(self, match: str, dollars: float) -> None:
        self.answers_this_run += 1
        self._answers[match] += 1
        self._paid[match] += dollars

    def note_finished(self, job: Job, results: Results) -> None:
        if job.models:
            cost = sum(seat["model"]["cost_usd"] or 0 for seat in results["seats"])
            self._costs[_cost_group(job)][job.match] = cost
            self._answers.pop(job.match, None)
            self._paid.pop(job.match, None)

    def part_played(self, job: Job) -> float:
        """Estimates the share of an unfinished match that has been played, up to 0.99, from its model's answers."""
        if not (answers := self._answers[job.match]):
            return 0
        return min(0.99, answers / max(1, len(job.models) * job.roster.seat_work.calls))

    def has_measured(self, jobs: Iterable[Job]) -> bool:
        return all(self._costs[_cost_group(job)] for job in jobs if job.models)

    def covers(self, jobs: Iterable[Job]) -> bool:
        """Returns whether the money left is likely to finish these matches, with enough spare to reserve one call."""
        ledger = self._ledger
        if ledger.limit is None:
            return True
        per_answer = math.fsum(self._paid.values()) / max(1, self._answers.total())
        paid = [job for job in jobs if job.models]
        one_of_each = {_cost_group(job): job for job in paid}
        whole = {group: self._whole_cost(job, per_answer) for group, job in one_of_each.items()}
        to_pay = sum(max(0, whole[_cost_group(job)] - self._paid.get(job.match, 0)) for job in paid)
        return ledger.spent + to_pay + ledger.largest_booking <= ledger.limit

    def _whole_cost(self, job: Job, per_answer: float) -> float:
        """Estimates the dollars that the whole match will cost, as the mean of similar matches that have finished.

        If there are none, it returns SAFETY_FACTOR times a guess, or infinity if it has nothing to guess from.
        """
        if measured := self._costs[_cost_group(job)]:
            return fmean(measured.values())
        roster = job.roster
        estimate = sum(map(roster.seat_cost, job.occupants))
        if self._reuses_players and not estimate:
            # Waiting for a measured cost would start each player once more, so assume that bots make every call.
            users = [roster.occupants[key] for key in job.lineup if key in roster.model_users]
            prompts = [replace(user, kind=PROMPT_KIND) for user in users]
            estimate = roster.settings.calls_per_ask * sum(map(roster.seat_cost, prompts))
        return SAFETY_FACTOR * max(estimate, per_answer * roster.seat_work.calls) or math.inf


def _cost_group(job: Job) -> Hashable:
    """Returns a value that is the same for matches that should cost about the same."""
    return job.variant, job.lineup


class RunCounts(NamedTuple):
    """A snapshot of the counts of matches, model calls and dollars from which the progress line is made."""

    # The matches that need no more play, for whatever reason.
    done: int
    total: int
    in_flight: int
    # The matches that this run has played, and the sum of the shares that have been played of its unfinished ones.
    played: int
    partly_played: float
    calls: int
    spent: float
    waiting_for: str


class ProgressMeter:
    """Turns snapshots of `RunCounts` into a progress line, with the recent rate of model calls and the time left."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, RunCounts]] = deque()

    def read(self, now: RunCounts) -> Progress:
        clock = time.monotonic()
        self._recent.append((clock, now))
        while len(self._recent) > 2 and self._recent[0][0] < clock - RECENT_SECONDS:
            self._recent.popleft()
        then, before = self._recent[0]
        seconds = max(clock - then, 0.001)
        parts = [f"{now.in_flight} in flight"] if now.in_flight else []
        if now.calls and now.in_flight:
            parts.append(f"{(now.calls - before.calls) / seconds:.1f} calls/s")
        parts.append(dollars(now.spent))
        # Without rounding, a floating-point remainder would count as progress, and give a huge time left.
        gained = round(now.played + now.partly_played - before.played - before.partly_played, 6)
        if gained > 0 and now.in_flight:
            parts.append(f"{_duration((now.total - now.done - now.partly_played) * seconds / gained)} left")
        if now.waiting_for:
            parts.append(f"waiting for {now.waiting_for}")
        return Progress(now.done, now.total, "matches", ", ".join(parts), now.waiting_for)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(0, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
