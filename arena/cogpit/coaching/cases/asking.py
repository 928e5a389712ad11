"""`cogpit cases`: asks a player every case at once, through the referee, and judges its replies."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.coaching.cases.file import Case, as_json, asked_kind
from cogpit.formatting import Grid, Report, counted, dollars
from cogpit.limits import require_dollars, require_whole_number
from cogpit.listener import Listener, Progress
from cogpit.match.plan import MatchPlan
from cogpit.match.run import run_match
from cogpit.match.simulate import require_fit
from cogpit.players.connection import access_for
from cogpit.players.journal import attempts, steps_made
from cogpit.players.kinds import PROMPT, SpecContext, kind_of
from cogpit.players.specs import Spec
from cogpit.reports.shown import Shown
from cogpit.runs.design import rated_occupant
from cogpit_referee.errors import Stopped
from cogpit_referee.game import Action
from cogpit_referee.match.loop import Past
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Ledger, ModelService, ModelTable, Stakes
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.seats.seat import Occupant

MAX_REPEATS = 100
# How many cases are open at once. A program needs a process or a container for each, and a prompt only a call.
PROGRAMS_AT_ONCE, PROMPTS_AT_ONCE = 4, 64


class Reply(NamedTuple):
    """What a player did on one try at a case."""

    # Its accepted reply, or None if it gave none.
    action: Action | None
    # Why it fails the case, or "".
    failure: str
    # A plainer wording of `failure` for the report, if it needs one.
    explanation: str = ""


class CaseResults(Shown):
    """A player's replies to a file of cases. `failure` is "" if all of them pass."""

    def __init__(self, replies: dict[str, list[Reply]], cost_usd: float) -> None:
        self._replies, self._cost = replies, cost_usd
        self._failed = [name for name, some in replies.items() if any(reply.failure for reply in some)]
        if self._failed:
            self.failure = f"{len(self._failed)} of {counted(len(replies), 'case')} failed"

    def to_dict(self) -> dict[str, Any]:
        cases = [
            {"name": name, "passed": name not in self._failed, "replies": [reply.action for reply in some]}
            | {"failures": [reply.failure for reply in some if reply.failure]}
            for name, some in self._replies.items()
        ]
        return {"passed": len(cases) - len(self._failed), "failed": len(self._failed), "cases": cases}

    def _report(self) -> Report:
        rows = []
        for name, some in self._replies.items():
            failures = [reply.explanation or reply.failure for reply in some if reply.failure]
            how_often = f"failed {len(failures)} of {len(some)} times: " * (len(some) > 1)
            rows.append(["FAIL", name, how_often + failures[0]] if failures else ["ok", name, ""])
        outcome = self.failure or f"{counted(len(rows), 'case')} passed"
        return [Grid(["result", "case", "why"], rows), f"{outcome}."]

    def _stderr_lines(self, *, as_json: bool) -> list[str]:
        return [f"The cases cost {dollars(self._cost)}."] if self._cost else []


async def ask_cases(
    cases: Sequence[Case],
    spec: Spec,
    listener: Listener,
    *,
    model: str | None,
    repeats: int,
    max_spend: float | None,
) -> CaseResults:
    require_dollars(max_spend)
    require_whole_number("--repeats", repeats, 1, MAX_REPEATS)
    player = rated_occupant(spec, model, SpecContext(cases[0].game, listener=listener))
    for case in cases:
        require_fit([player], case.game, case.settings)
    is_prompt = kind_of(player) is PROMPT
    if is_prompt and (row := ModelTable()[player.model_id]).lacks_key:
        raise Mistake(f"{player.name} has no model. {row.how_to_give_key()}")
    ledger, access = Ledger(max_spend), access_for([player])
    room, done = asyncio.Semaphore(PROMPTS_AT_ONCE if is_prompt else PROGRAMS_AT_ONCE), list[Reply]()

    async def ask(case: Case, service: ModelService) -> Reply:
        async with room:
            with tempfile.TemporaryDirectory(prefix="cogpit-case-") as folder:
                plan = _plan(case, player, Path(folder, "match"))
                await run_match(replace(plan, service=service, access=access, listener=listener))
                done.append(reply := _reply_in(plan.out, case))
        listener.progress(Progress(len(done), len(cases) * repeats, "replies"))
        return reply

    # As in a league, a call waits through an outage, so that no case fails because of the service.
    async with ModelService(ledger, listener.warn, stakes=Stakes.RATED) as service:
        tasks = {
            case.name: [asyncio.create_task(ask(case, service)) for _ in range(repeats)] for case in cases
        }
        everything = [task for some in tasks.values() for task in some]
        try:
            await asyncio.gather(*everything)
        except Stopped as why:
            raise Mistake(f"the cases have no result: {why}") from None
        finally:
            for task in everything:
                task.cancel()
            await asyncio.gather(*everything, return_exceptions=True)
    return CaseResults({name: [task.result() for task in some] for name, some in tasks.items()}, ledger.spent)


def _plan(case: Case, player: Occupant, out: Path) -> MatchPlan:
    """Returns the plan of a match that takes over the case's earlier turns, and ends after the one that it asks."""
    game = case.game(case.seed, case.settings)
    occupants = [player if slot == case.slot else case.partner for slot in game.slots]
    past = Past(None, case.steps)
    return MatchPlan(
        game=game, occupants=occupants, out=out, in_process=True, rated=True, past=past, last_turn=case.turn
    )


def _reply_in(folder: Path, case: Case) -> Reply:
    replay, kind = read_replay(folder), asked_kind(case.game)
    steps = steps_made(replay, case.game(case.seed, case.settings), case.turn + 1)
    made = next(step for step in reversed(steps) if step.kind is kind).decision_of(case.slot)
    if made and made.cause:
        faults = replay.results["seats"][case.slot]["faults"] if replay.results else []
        details = [*faults, *(attempt.get("detail", "") for attempt in attempts(folder, case.slot))]
        why = ": ".join([f"({made.cause})", *filter(None, details[-1:])])
        return Reply(None, f"it fell back {why}", f"the player gave no usable answer {why}")
    if not (made and made.action):
        explanation = f"the case is about a {kind.name} decision, and this player does not make those"
        return Reply(None, f"it takes no ask of the kind {kind.name}", explanation)
    misses = (
        f"{field} was {as_json(made.action[field])}, and should be {wanted}"
        for field, expectation in case.expect.items()
        for wanted in expectation.misses(made.action[field])
    )
    return Reply(made.action, "; ".join(misses))
