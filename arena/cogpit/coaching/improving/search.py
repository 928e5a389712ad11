"""The versions of the orders, how each scored in the search, and how it differs from its parent."""

import difflib
import math
import re
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.blocking import Wait, on_a_thread
from cogpit.coaching.improving.budget import MARGIN, Use, no_room
from cogpit.coaching.improving.coach import Answer
from cogpit.coaching.improving.design import ImprovementDesign
from cogpit.coaching.improving.trials import Played, TrialSeat
from cogpit.formatting import counted, figure
from cogpit.listener import Listener
from cogpit.store import Proposal, SearchRecord
from cogpit_referee.replies import cut, in_quotes
from cogpit_referee.seats.seat import Occupant

# A line on what has changed has so many changes at most, and so many characters of each.
CHANGES_TOLD, CHANGE_CAP = 3, 60
_WORD = re.compile(r"\s+|\S+")

# It gives up on a coach that has had nothing to propose so many times in a row.
PATIENCE = 3
# Before each test. A model that costs nothing would otherwise never come to one.
MOST_PROPOSALS = 40
# A rewrite must first beat its parent on this part of the places.
FIRST_TRIAL = 1 / 3


@dataclass
class Version:
    # The original is 0.
    number: int
    player: Occupant
    parent: "Version | None"
    # By the index of a place: its match there, and the score that counts for it, less the reference's.
    played: dict[int, Played] = field(default_factory=dict)
    leads: dict[int, float] = field(default_factory=dict)

    @property
    def orders(self) -> str:
        return self.player.standing_orders

    @property
    def lead(self) -> float:
        return fmean(self.leads.values())

    @property
    def gain(self) -> float:
        """Over its parent, in the places that it has played."""
        parent = self.parent or self
        return fmean(lead - parent.leads[place] for place, lead in self.leads.items())

    @property
    def was_dropped(self) -> bool:
        """Whether it has played fewer places than its parent."""
        return self.parent is not None and len(self.leads) < len(self.parent.leads)

    def edits(self) -> list[tuple[str, str]]:
        """Stretch by stretch, its parent's text and its own. Where the two are equal, nothing has changed."""
        old, new = (_WORD.findall(each.orders) for each in (self.parent or self, self))
        stretches = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        return [("".join(old[i:j]), "".join(new[k:m])) for _, i, j, k, m in stretches]

    def changes(self) -> str:
        def told(old: str, new: str) -> str:
            before, after = (in_quotes(cut(text.strip(), CHANGE_CAP)) for text in (old, new))
            if not old.strip():
                return f"added {after}"
            return f"{before} became {after}" if new.strip() else f"dropped {before}"

        changed = [(old, new) for old, new in self.edits() if old.strip() != new.strip()]
        lines = [told(*each) for each in changed[:CHANGES_TOLD]]
        if len(changed) > CHANGES_TOLD:
            lines.append(counted(len(changed) - CHANGES_TOLD, "more change"))
        return "; ".join(lines)


def score_that_counts(own: Played, original: Played) -> float:
    """Returns a version's score in one match, but no more than the original's if only the version fell back somewhere.

    A baseline plays each fallback, so a version could otherwise win by failing.
    """
    return min(own.seat.score, original.seat.score) if own.fallbacks - original.fallbacks else own.seat.score


class Tools(NamedTuple):
    """What a search and a test need of the world."""

    play: Callable[[Sequence[Occupant], Sequence[TrialSeat]], Awaitable[list[list[Played]]]]
    # For the version to rewrite and all the versions so far, with the number of the proposal.
    coach: Callable[[Version, Sequence[Version], int], Awaitable[Answer]]
    # Stores the record as it now is.
    save: Callable[[], None]
    listener: Listener


class Search:
    """Has the coach rewrite versions, and scores all of them in the same seats."""

    def __init__(
        self, design: ImprovementDesign, record: SearchRecord, places: Sequence[TrialSeat], tools: Tools
    ) -> None:
        self.versions = [Version(0, design.original, None)]
        self._design = design
        self._record = record
        self._places = places
        self._tools = tools
        # How many of the record's proposals it has been through.
        self._step = 0
        self._known_before = len(record.proposals)
        self._allowed: Callable[[], Use] = no_room
        self._told = 0

    @property
    def used(self) -> Use:
        """By the steps so far. The store has booked more after a kill, and so would not give the same steps again."""
        played = [each for version in self.versions for each in version.played.values()]
        coaching = [proposal.dollars for proposal in self._record.proposals[: self._step]]
        return Use(
            len(self._places) + len(played), math.fsum([*coaching, *(each.dollars for each in played)])
        )

    @property
    def best(self) -> Version:
        """Of those that have played every place. A tie goes to the earlier."""
        whole = [each for each in self.versions if len(each.leads) == len(self._places)]
        return max(whole, key=lambda version: version.lead, default=self.versions[0])

    @property
    def coach_trouble(self) -> str:
        """Why it gave up on the coach in its latest stretch, which a test may have followed. Or else ""."""
        asked = len(self._record.proposals)
        starts = (test.proposals for test in self._record.tests if test.proposals < asked)
        return self._trouble_since(max(starts, default=0))

    def _trouble_since(self, step: int) -> str:
        proposals = self._record.proposals[step:]
        latest = [each for each in proposals if each.coach == self._design.coach.model_id][-PATIENCE:]
        return latest[-1].trouble if len(latest) == PATIENCE and all(each.trouble for each in latest) else ""

    def _last_test(self) -> int:
        return self._record.tests[-1].proposals if self._record.tests else 0

    async def measure_original(self) -> None:
        await self._score(self.versions[0], range(len(self._places)))

    async def run(self, allowed: Callable[[], Use]) -> None:
        """Goes through all that is on record, and then on for as long as that allows a whole new version."""
        del self.versions[1:]
        self._step, self._allowed = 0, allowed
        try:
            await on_a_thread(self._optimise)
        finally:
            self._tell()

    def _optimise(self, wait: Wait) -> None:
        from gepa.api import optimize

        adapter: Any = _Adapter(self._score_orders, self._propose, wait)
        optimize(
            {"orders": self.versions[0].orders},
            trainset=list(range(len(self._places))),
            adapter=adapter,
            candidate_selection_strategy="epsilon_greedy",
            reflection_minibatch_size=max(
                len(self._places) // self._record.rounds // 2, round(FIRST_TRIAL * len(self._places))
            ),
            skip_perfect_score=False,
            stop_callbacks=lambda gepa_state: self._is_over(),
            logger=adapter,
            seed=self._record.seed,
        )

    def _is_over(self) -> bool:
        if self._step < len(self._record.proposals):
            return False
        dearest_match = max(_dollars_per_match(version) for version in self.versions if version.played)
        dearest_call = max((each.dollars for each in self._record.proposals), default=0)
        next_version = Use(1, MARGIN * dearest_match).times(len(self._places)).plus(Use(0, dearest_call))
        has_room = self._allowed().covers(self.used.plus(next_version))
        start = self._last_test()
        return not has_room or bool(self._trouble_since(start)) or self._step - start >= MOST_PROPOSALS

    def _version_with(self, orders: str) -> Version:
        return next(version for version in self.versions if version.orders == orders)

    async def _score_orders(self, orders: str, indexes: Sequence[int]) -> list[float]:
        version = self._version_with(orders)
        await self._score(version, indexes)
        return [version.leads[index] for index in indexes]

    async def _score(self, version: Version, indexes: Sequence[int]) -> None:
        if new := sorted(set(indexes) - version.leads.keys()):
            places = [self._places[index] for index in new]
            own, reference = await self._tools.play([version.player, self._design.reference], places)
            version.played.update(zip(new, own, strict=True))
            for index, played, yardstick in zip(new, own, reference, strict=True):
                version.leads[index] = (
                    score_that_counts(played, self.versions[0].played[index]) - yardstick.seat.score
                )

    async def _propose(self, orders: str) -> str | None:
        self._tell()
        parent, proposals = self._version_with(orders), self._record.proposals
        if self._step == len(proposals):
            answer = await self._tools.coach(parent, self.versions, self._step)
            proposals.append(
                Proposal(coach=self._design.coach.model_id, parent=parent.number, **answer._asdict())
            )
            self._tools.save()
            if answer.trouble:
                self._tools.listener.warn(f"the coach's answer could not be used: {answer.trouble}")
        proposed, number = proposals[self._step].orders, len(self.versions)
        self._step += 1
        if proposed is not None:
            player = replace(self._design.original, standing_orders=proposed, name=f"version {number}")
            self.versions.append(Version(number, player, parent))
            if self._step <= self._known_before:
                self._told = max(self._told, number + 1)
        return proposed

    def _tell(self) -> None:
        """Of each version that has been scored since the last time."""
        for version in filter(lambda each: each.leads, self.versions[self._told :]):
            against = f"against {self._design.reference.name}"
            score = f"{figure(version.lead)} {against} in {len(version.leads)} matches"
            if version.parent:
                gain = f"{figure(version.gain)} against version {version.parent.number}"
                self._tools.listener.note(
                    f"version {version.number}: {score}, and {gain}. Changes: {version.changes()}"
                )
            else:
                self._tools.listener.note(f"version 0, the original: {score}")
            self._told = version.number + 1


def _dollars_per_match(version: Version) -> float:
    return math.fsum(each.dollars for each in version.played.values()) / len(version.played)


class _Adapter:
    """What gepa calls, on its own thread. The coach is told of all a version's matches, so it keeps no trace."""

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
        return {"orders": [{}]}

    def propose_new_texts(self, candidate: Mapping[str, str], *_: object) -> dict[str, str]:
        orders = self._wait(self._propose(candidate["orders"]))
        return {} if orders is None else {"orders": orders}

    def log(self, message: str) -> None:
        """gepa would print."""
