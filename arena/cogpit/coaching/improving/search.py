"""Searches for a better prompt with gepa, and keeps each version with its scores and its changes."""

import math
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.blocking import Wait, on_a_thread
from cogpit.coaching.edits import changes_between, edits_between
from cogpit.coaching.improving.budget import MARGIN, Amount, no_room
from cogpit.coaching.improving.coach import Answer
from cogpit.coaching.improving.design import ImprovementDesign
from cogpit.coaching.improving.trials import SeatOutcome, TrialSeat
from cogpit.formatting import counted
from cogpit.listener import Listener
from cogpit.store import Proposal, SearchRecord
from cogpit_referee.seats.seat import Occupant

# The search gives up on a coach whose answers were unusable this many times in a row.
PATIENCE = 3
# The most proposals before each test. With a model that costs nothing, the search would otherwise never end.
MOST_PROPOSALS = 40
# A new version must first beat its parent on this share of the search's seats.
FIRST_TRIAL = 1 / 3


@dataclass
class Version:
    """One version of the player's prompt (its standing orders), with how it has scored in the search."""

    # The original is 0.
    number: int
    player: Occupant
    parent: "Version | None"
    # By the index of a search seat: its match there, and its score there minus the reference baseline's.
    played: dict[int, SeatOutcome] = field(default_factory=dict)
    leads: dict[int, float] = field(default_factory=dict)

    @property
    def orders(self) -> str:
        return self.player.standing_orders

    @property
    def lead(self) -> float:
        return fmean(self.leads.values())

    @property
    def gain(self) -> float:
        """Returns the version's mean score minus its parent's, over the seats that it has played."""
        parent = self.parent or self
        return fmean(lead - parent.leads[index] for index, lead in self.leads.items())

    @property
    def was_dropped(self) -> bool:
        """Returns whether the search gave this version up early, so that it played fewer seats than its parent."""
        return self.parent is not None and len(self.leads) < len(self.parent.leads)

    def edits(self) -> list[tuple[str, str]]:
        return edits_between((self.parent or self).orders, self.orders)

    def changes(self) -> str:
        return changes_between((self.parent or self).orders, self.orders)


def score_that_counts(own: SeatOutcome, original: SeatOutcome) -> float:
    """Returns `own`'s score, capped at `original`'s if `own` fell back on any decision on which `original` did not.

    To fall back is to fail, so that a baseline decides instead. Without the cap, a prompt could win by failing.
    """
    return min(own.seat.score, original.seat.score) if own.fallbacks - original.fallbacks else own.seat.score


class Tools(NamedTuple):
    """The callbacks with which `improve` plays matches, asks the coach model, saves its progress and reports."""

    play: Callable[[Sequence[Occupant], Sequence[TrialSeat]], Awaitable[list[list[SeatOutcome]]]]
    # Asks for new orders, given the version to rewrite, all the versions so far and the number of the proposal.
    coach: Callable[[Version, Sequence[Version], int], Awaitable[Answer]]
    # Stores the record as it now is.
    save: Callable[[], None]
    listener: Listener


class Search:
    """A search for a better prompt. A coach model rewrites it, and each version is scored on the same matches."""

    def __init__(
        self, design: ImprovementDesign, record: SearchRecord, places: Sequence[TrialSeat], tools: Tools
    ) -> None:
        self.versions = [Version(0, design.original, None)]
        self._design = design
        self._record = record
        self._seats = places
        self._tools = tools
        # How many of the record's proposals this search has gone through.
        self._step = 0
        self._known_before = len(record.proposals)
        self._allowed: Callable[[], Amount] = no_room
        self._reported = 0

    @property
    def used(self) -> Amount:
        """Returns the matches and dollars that the search's steps so far have used, not counting interrupted work."""
        played = [match for version in self.versions for match in version.played.values()]
        coaching = [proposal.dollars for proposal in self._record.proposals[: self._step]]
        dollars = math.fsum([*coaching, *(match.dollars for match in played)])
        return Amount(len(self._seats) + len(played), dollars)

    @property
    def best(self) -> Version:
        """Returns the top-scoring prompt that played all the search's matches (first on a tie), or the original."""
        whole = [version for version in self.versions if len(version.leads) == len(self._seats)]
        return max(whole, key=lambda version: version.lead, default=self.versions[0])

    @property
    def coach_trouble(self) -> str:
        """Returns what was wrong with the coach model's answer, if three bad ones in a row ended the search, or ""."""
        asked = len(self._record.proposals)
        starts = (test.proposals for test in self._record.tests if test.proposals < asked)
        return self._trouble_since(max(starts, default=0))

    def _trouble_since(self, step: int) -> str:
        proposals, coach = self._record.proposals[step:], self._design.coach.model_id
        troubles = [proposal.trouble for proposal in proposals if proposal.coach == coach][-PATIENCE:]
        return troubles[-1] if len(troubles) == PATIENCE and all(troubles) else ""

    async def measure_original(self) -> None:
        await self._score(self.versions[0], range(len(self._seats)))

    async def run(self, allowed: Callable[[], Amount]) -> None:
        """Repeats the recorded rewrites of the prompt, then tries new ones while `allowed()` has budget for one more.

        It also stops after three unusable rewrites in a row, or after 40 rewrites since the last test.
        """
        del self.versions[1:]
        self._step, self._allowed = 0, allowed
        try:
            await on_a_thread(self._optimise)
        finally:
            self._report_versions()

    def _optimise(self, wait: Wait) -> None:
        from gepa.api import optimize

        adapter: Any = _Adapter(self._score_orders, self._propose, wait)
        optimize(
            {"orders": self.versions[0].orders},
            trainset=list(range(len(self._seats))),
            adapter=adapter,
            candidate_selection_strategy="epsilon_greedy",
            reflection_minibatch_size=max(
                len(self._seats) // self._record.rounds // 2, round(FIRST_TRIAL * len(self._seats))
            ),
            skip_perfect_score=False,
            stop_callbacks=lambda gepa_state: self._is_over(),
            logger=adapter,
            seed=self._record.seed,
        )

    def _is_over(self) -> bool:
        if self._step < len(self._record.proposals):
            return False
        costliest_match = max(_dollars_per_match(version) for version in self.versions if version.played)
        costliest_call = max((proposal.dollars for proposal in self._record.proposals), default=0)
        next_version = (
            Amount(1, MARGIN * costliest_match).times(len(self._seats)).plus(Amount(0, costliest_call))
        )
        has_room = self._allowed().covers(self.used.plus(next_version))
        start = self._record.tests[-1].proposals if self._record.tests else 0
        return not has_room or bool(self._trouble_since(start)) or self._step - start >= MOST_PROPOSALS

    def _version_with(self, orders: str) -> Version:
        return next(version for version in self.versions if version.orders == orders)

    async def _score_orders(self, orders: str, indexes: Sequence[int]) -> list[float]:
        version = self._version_with(orders)
        await self._score(version, indexes)
        return [version.leads[index] for index in indexes]

    async def _score(self, version: Version, indexes: Sequence[int]) -> None:
        if new := sorted(set(indexes) - version.leads.keys()):
            seats = [self._seats[index] for index in new]
            own, reference = await self._tools.play([version.player, self._design.reference], seats)
            version.played.update(zip(new, own, strict=True))
            for index, played, baseline in zip(new, own, reference, strict=True):
                score = score_that_counts(played, self.versions[0].played[index])
                version.leads[index] = score - baseline.seat.score

    async def _propose(self, orders: str) -> str | None:
        self._report_versions()
        parent, proposals = self._version_with(orders), self._record.proposals
        if self._step == len(proposals):
            answer = await self._tools.coach(parent, self.versions, self._step)
            coach = self._design.coach.model_id
            proposals.append(Proposal(coach=coach, parent=parent.number, **answer._asdict()))
            self._tools.save()
            if answer.trouble:
                self._tools.listener.warn(f"the coach's answer could not be used: {answer.trouble}")
        proposed, number = proposals[self._step].orders, len(self.versions)
        self._step += 1
        if proposed is not None:
            player = replace(self._design.original, standing_orders=proposed, name=f"version {number}")
            self.versions.append(Version(number, player, parent))
            if self._step <= self._known_before:
                self._reported = max(self._reported, number + 1)
        return proposed

    def _report_versions(self) -> None:
        """Tells the listener the score of each version of the prompt that has been scored and not yet reported."""
        for version in filter(lambda version: version.leads, self.versions[self._reported :]):
            written, baseline = self._design.analyst.precision.mean, self._design.reference.name
            matches = counted(len(version.leads), "match", "matches")
            score = f"over {matches}, its score minus that of {baseline} is {written(version.lead)}"
            if version.parent:
                gain = f"Its score minus that of version {version.parent.number} is {written(version.gain)}"
                self._tools.listener.note(
                    f"version {version.number}: {score}. {gain}. Changes: {version.changes()}"
                )
            else:
                self._tools.listener.note(f"version 0, the original: {score}")
            self._reported = version.number + 1


def _dollars_per_match(version: Version) -> float:
    return math.fsum(match.dollars for match in version.played.values()) / len(version.played)


class _Adapter:
    """The object that the optimiser library gepa calls, on its own thread, to score and rewrite prompts."""

    def __init__(
        self,
        score: Callable[[str, Sequence[int]], Coroutine[Any, Any, list[float]]],
        propose: Callable[[str], Coroutine[Any, Any, str | None]],
        wait: Wait,
    ) -> None:
        self._score, self._propose, self._wait = score, propose, wait

    def evaluate(
        self, batch: Sequence[int], candidate: Mapping[str, str], capture_traces: bool = False
    ) -> Any:
        from gepa.core.adapter import EvaluationBatch

        scores = self._wait(self._score(candidate["orders"], batch))
        return EvaluationBatch(outputs=scores, scores=scores, trajectories=list(batch))

    def make_reflective_dataset(self, *_: object) -> dict[str, list[dict[str, str]]]:
        return {"orders": [{}]}  # the coach's briefing is made from all of a version's matches instead

    def propose_new_texts(self, candidate: Mapping[str, str], *_: object) -> dict[str, str]:
        orders = self._wait(self._propose(candidate["orders"]))
        return {} if orders is None else {"orders": orders}

    def log(self, message: str) -> None:
        """Discards a log message, which gepa would otherwise print."""
