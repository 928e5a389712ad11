"""Forecasts whether the dollars that are left will finish more matches."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from cogpit.engine.jobs import Job, likely_cost
from cogpit.formatting import dollars
from cogpit.listener import Progress
from cogpit.store import Store
from cogpit_referee.models import Ledger
from cogpit_referee.replay.formats import Results
from cogpit_referee.seats.seat import PROMPT_KIND

# Until a match of its lineup has finished, one is taken to cost this many times the estimate.
CAUTION = 2

# Rates are taken over about this long.
RECENT_SECONDS = 20


class Budget:
    """It goes by the finished matches of the same players, and by the answers that unfinished ones have bought."""

    def __init__(self, ledger: Ledger, store: Store, *, reuses_players: bool) -> None:
        self._reuses_players = reuses_players
        self.answers_this_run = 0
        self._ledger = ledger
        # By unfinished match.
        self._answers: Counter[str] = Counter()
        self._paid: dict[str, float] = defaultdict(float)
        for bought in store.answers_bought():
            self._answers[bought.match] += bought.answers
            self._paid[bought.match] += bought.dollars
        # By likeness, of its finished matches.
        self._costs: dict[Hashable, dict[str, float]] = defaultdict(dict)

    def note_answer(self, match: str, dollars: float) -> None:
        self.answers_this_run += 1
        self._answers[match] += 1
        self._paid[match] += dollars

    def note_finished(self, job: Job, results: Results) -> None:
        if job.models:
            self._costs[_likeness(job)][job.match] = sum(
                seat["model"]["cost_usd"] or 0 for seat in results["seats"]
            )
            self._answers.pop(job.match, None)
            self._paid.pop(job.match, None)

    def part_played(self, job: Job) -> float:
        """Of an unfinished match, going by the answers that it has had."""
        if not (answers := self._answers[job.match]):
            return 0
        return min(0.99, answers / max(1, len(job.models) * job.roster.seat_work.calls))

    def has_measured(self, jobs: Iterable[Job]) -> bool:
        return all(self._costs[_likeness(job)] for job in jobs if job.models)

    def covers(self, jobs: Iterable[Job]) -> bool:
        """Whether all these matches can be finished, with room to book the last call."""
        ledger = self._ledger
        if ledger.limit is None:
            return True
        per_answer = math.fsum(self._paid.values()) / max(1, self._answers.total())
        paid = [job for job in jobs if job.models]
        one_of_each = {_likeness(job): job for job in paid}
        whole = {likeness: self._whole_cost(job, per_answer) for likeness, job in one_of_each.items()}
        to_pay = sum(max(0, whole[_likeness(job)] - self._paid.get(job.match, 0)) for job in paid)
        return ledger.spent + to_pay + ledger.largest_booking <= ledger.limit

    def _whole_cost(self, job: Job, per_answer: float) -> float:
        """It is infinite if there is no telling."""
        if measured := self._costs[_likeness(job)]:
            return fmean(measured.values())
        roster = job.roster
        estimate = sum(likely_cost(roster.sample_game(), each, roster.access) or 0 for each in job.occupants)
        if self._reuses_players and not estimate:
            # To wait for a measure would cost a start of each player. So a bot is taken to make every call it may.
            prompts = [
                replace(roster.occupants[key], kind=PROMPT_KIND)
                for key in job.lineup
                if key in roster.model_users
            ]
            estimate = roster.settings.calls_per_ask * sum(
                likely_cost(roster.sample_game(), each, roster.access) or 0 for each in prompts
            )
        return CAUTION * max(estimate, per_answer * roster.seat_work.calls) or math.inf


def _likeness(job: Job) -> Hashable:
    """It is the same for matches that should cost about the same."""
    return job.variant, job.lineup


class Moment(NamedTuple):
    """How a run stands."""

    # The matches that need no more play, for whatever reason.
    done: int
    total: int
    in_flight: int
    # The matches that this run has played, and how many matches' worth of turns those in flight have behind them.
    played: int
    partly_played: float
    calls: int
    spent: float
    waiting_for: str


class Gauge:
    """Turns a run's counts into rates and a time left."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Moment]] = deque()

    def read(self, now: Moment) -> Progress:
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
        # Rounded, or what floats leave over from no progress would give ages as the time left.
        gained = round(now.played + now.partly_played - before.played - before.partly_played, 6)
        if gained > 0 and now.in_flight:
            parts.append(f"{_duration((now.total - now.done - now.partly_played) * seconds / gained)} left")
        if now.waiting_for:
            parts.append(f"waiting for {now.waiting_for}")
        return Progress(now.done, now.total, "matches", ", ".join(parts))


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(0, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
