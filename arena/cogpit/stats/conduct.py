"""Counts each player's failures: its conduct, which decides whether it may be ranked, and its health, for reports."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cogpit.players.kinds import SCRIPTED
from cogpit.store import Effort, Schedule, Scheduled
from cogpit_referee.failures import Cause
from cogpit_referee.game import Game
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Results, SeatResult
from cogpit_referee.replay.scorebook import missed_stat
from cogpit_referee.seats.faults import Fault

_CRASHES = {Fault.EXITED, Fault.OUT_OF_MEMORY}

# What each cause of a fallback means. Reports call the failed moves of a game with plan turns "missed".
CAUSES: dict[str, str] = {
    Cause.TIMEOUT: "the reply came too late",
    Cause.PARSE: "the reply contained no JSON object",
    Cause.ILLEGAL: "the action broke the rules",
    Cause.TRUNCATED: "the model ran out of tokens",
    Cause.REFUSAL: "the model refused",
    Cause.PROVIDER: "the model's service failed",
    Cause.ERROR: "the player raised an error or broke the protocol",
    Cause.RATE_BUDGET: "the limit on requests per minute was reached",
    Cause.SPEND_LIMIT: "the spending limit was reached",
    Cause.DISABLED: "there was no API key for the model",
    Cause.AWAY: "the player was not connected, or had stopped answering",
    "missed": "no usable move came in time",
}


def in_plain_words(reason: str) -> str:
    """Returns the reason why a player is unranked, worded for people. Both forms complete "it ...".

    The short form is stored with a league and appears in its JSON and CSV files, so that form must not change.
    """
    if found := re.fullmatch(r"fell back on (.*), most often by (\w+)", reason):
        how_often, cause = found.groups()
        return (
            f"gave no usable answer in {how_often}, most often because {CAUSES.get(cause, cause)} ({cause})"
        )
    if found := re.fullmatch(r"fell back on over (\S+) of all the decisions that it was to make", reason):
        return f"gave no usable answer in over {found[1]} of its scheduled decisions, so its matches were stopped"
    return {
        "has no seed played in full": "has not finished all the matches of any seed",
        "has no seed in common with the others": "has not finished any seed that the other players finished",
    }.get(reason, reason)


@dataclass
class Tally:
    """Counts of one player's decisions, fallbacks (a baseline decided for it) and other requests that it missed."""

    decisions: int = 0
    fallbacks: Counter[str] = field(default_factory=Counter)
    turns: int = 0
    missed: Counter[str] = field(default_factory=Counter)

    def add(self, seat: SeatResult, turns: int, missable: Sequence[str]) -> None:
        self.decisions += seat["decisions"]
        self.turns += turns
        if seat["fallbacks"]:
            self.fallbacks.update(seat["fallbacks"])
        for key in missable:
            self.missed[key] += seat["stats"].get(key, 0)

    @property
    def fallback_share(self) -> float:
        return self.fallbacks.total() / max(1, self.decisions)

    def excess(self, most: float, where: str = "") -> str:
        """Returns a phrase such as "fell back on 12% of its decisions" if a failure rate is over `most`, or else ""."""
        if self.fallback_share > most:
            cause = max(sorted(self.fallbacks), key=self.fallbacks.__getitem__)
            return f"fell back on {self.fallback_share:.0%} of its decisions{where}, most often by {cause}"
        for key, count in self.missed.items():
            if count / self.turns > most:
                return f"missed {count / self.turns:.0%} of its {key.removeprefix('missed_')}{where}"
        return ""


@dataclass
class Conduct:
    """One player's counts of the decisions and other requests that it failed to answer, overall and by role."""

    overall: Tally = field(default_factory=Tally)
    by_role: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))

    def disqualification(self, most: float) -> str:
        """Returns why the player failed too often to be ranked, or "". `most` is the share of failures that is allowed.

        Each role is checked separately, or a player could leave its weakest role to the baseline.
        """
        in_roles = (tally.excess(most, f" as {role}") for role, tally in sorted(self.by_role.items()))
        return self.overall.excess(most) or next(filter(None, in_roles), "")


def missable_stats(game: type[Game[Any]]) -> list[str]:
    """Returns the names of the stats that count missed moves. Only a game with plan turns has any."""
    advised = any(kind.advisory for kind in game.kinds)
    return [missed_stat(kind) for kind in game.kinds if advised and not kind.advisory]


class Conducts:
    """Counts each league player's failures, and tells early when one has too many to be ranked.

    Matches between entrants are left out, since a rival's words might be what makes a player fail.
    """

    def __init__(self, schedule: Schedule) -> None:
        game = find_game(schedule.game)
        self.of: dict[str, Conduct] = defaultdict(Conduct)
        self._schedule = schedule
        self._missable = missable_stats(game)
        # If only some roles are rated, a rated player and its partner have different shares. 1 is then the safe guess.
        self._share_of_seats = {
            role: 1 if schedule.roles else count / schedule.slots
            for role, count in Counter(game.role_names).items()
        }
        lineups = (match.lineup for match in schedule.matches_of(0) if match.lineup in schedule.rated_lineups)
        seats_on_a_seed = Counter(key for lineup in lineups for key in lineup)
        # By player, how many seats it has in all the rated matches.
        self.seats = {key: count * schedule.seeds for key, count in seats_on_a_seed.items()}
        # By player and match, the fallbacks in matches that are still going on.
        self._pending: dict[str, Counter[str]] = defaultdict(Counter)
        # The most decisions that each player has had in one seat, and the most turns of any match.
        self._most_decisions: Counter[str] = Counter()
        self._most_turns = 0

    def add(self, scheduled: Scheduled, results: Results) -> None:
        if scheduled.lineup not in self._schedule.rated_lineups:
            return
        self.forget_pending(scheduled)
        self._most_turns = max(self._most_turns, results["turns"])
        for key, seat in zip(scheduled.lineup, results["seats"], strict=True):
            for tally in (self.of[key].overall, self.of[key].by_role[seat["role"]]):
                tally.add(seat, results["turns"], self._missable)
            self._most_decisions[key] = max(self._most_decisions[key], seat["decisions"])

    def add_pending(self, scheduled: Scheduled, slot: int, decisions: int) -> None:
        """Counts one fallback in a running match, if it is rated. `decisions` is the most that the seat can make."""
        if scheduled.lineup in self._schedule.rated_lineups:
            key = scheduled.lineup[slot]
            self._pending[key][scheduled.match] += 1
            self._most_decisions[key] = max(self._most_decisions[key], decisions)

    def forget_pending(self, scheduled: Scheduled) -> None:
        for key in scheduled.lineup:
            self._pending[key].pop(scheduled.match, None)

    def is_hopeless(self, key: str) -> bool:
        """Returns whether the player has failed so often that it would be unranked even if it never failed again."""
        if key not in self.seats:  # it has no match that is rated
            return False
        conduct = self.of[key]

        def is_over_limit(tally: Tally, seats: float, pending: int = 0) -> bool:
            allowed = self._schedule.max_fallbacks * seats
            missed = max(tally.missed.values(), default=0)
            fallbacks = tally.fallbacks.total() + pending
            return fallbacks > allowed * self._most_decisions[key] or missed > allowed * self._most_turns

        seats = self.seats[key]
        return is_over_limit(conduct.overall, seats, self._pending[key].total()) or any(
            is_over_limit(tally, seats * self._share_of_seats.get(role, 1))
            for role, tally in conduct.by_role.items()
        )


@dataclass
class Health:
    """One player's failures, time and cost."""

    # How many seats it has had in finished matches.
    seats: int = 0
    scripted: bool = False
    # In how many seats its program ended, or stopped answering.
    crashes: int = 0
    # How many finished matches it was in. That is fewer than `seats` if it played beside itself.
    matches: int = 0
    # The id of its model, and the model names that the service gave in its answers.
    model: str = ""
    served: set[str] = field(default_factory=set)
    # The counts of its fallbacks by role, and then by cause.
    fallbacks: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    retries: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    seconds: float = 0
    # The dollars of each of its seats that cost anything, in unfinished matches too.
    costs: list[float] = field(default_factory=list)
    unpriced: bool = False
    unmetered: int = 0
    # The match in which most went wrong, or else the one with its lowest score, and its slot in that match.
    match_to_look_at: str = ""
    slot_to_look_at: int = 0
    _last_match: str = ""
    _worst_trouble: tuple[float, ...] = ()

    def add(self, match: str, seat: SeatResult, effort: Effort | None, missed: int) -> None:
        """Adds one seat of a finished match. `missed` counts its failed requests that are not counted as fallbacks."""
        crashed = Cause.AWAY in seat["fallbacks"] or not _CRASHES.isdisjoint(seat.get("fault_kinds", ()))
        seconds, retries = effort or (0, {})
        self.seats += 1
        self.matches += match != self._last_match
        self._last_match = match
        if served := seat["model"].get("served"):
            self.model = seat["model"]["id"] or ""
            self.served.update(served.split(", "))
        self.scripted = seat["kind"] == SCRIPTED.name
        self.crashes += crashed
        self.seconds += seconds
        self.unmetered += seat["model"]["unmetered_requests"]
        self.unpriced |= seat["model"]["cost_usd"] is None
        if cost := seat["model"]["cost_usd"]:
            self.costs.append(cost)
        if seat["fallbacks"] or missed:
            self.fallbacks[seat["role"]] += Counter(seat["fallbacks"]) + Counter(missed=missed)
        if retries or seat["faults"]:
            self.retries.update(retries)
            self.faults.update(seat["faults"])
        fell_back = sum(seat["fallbacks"].values()) + missed
        trouble = (crashed, fell_back, len(seat["faults"]), sum(retries.values()), -seat["score"])
        if trouble > self._worst_trouble:
            self.match_to_look_at, self.slot_to_look_at, self._worst_trouble = match, seat["slot"], trouble

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else math.fsum(self.costs)
