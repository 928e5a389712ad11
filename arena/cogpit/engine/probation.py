"""A player that consults a model plays one match at a time, until that is seen to be worth paying for."""

from cogpit.engine.jobs import Job, Supervisor, Waste
from cogpit_referee.failures import Cause
from cogpit_referee.formats import ModelUsage, Results, SeatResult


class Probation:
    """A player passes with its first reply that is accepted, or with a match that is not wasted."""

    def __init__(self) -> None:
        self._passed: set[str] = set()
        # By key, the one match that a player has in flight.
        self._trials: dict[str, str] = {}

    def admits(self, job: Job) -> bool:
        return not any(key in self._trials for key in job.lineup)

    def begins(self, job: Job, supervisor: Supervisor) -> None:
        for key in job.lineup:
            if key in job.roster.model_users and key not in self._passed and supervisor.is_on_probation(key):
                self._trials[key] = job.match

    def abandoned(self, job: Job) -> None:
        self._trials = {key: match for key, match in self._trials.items() if match != job.match}

    def accepted(self, key: str) -> None:
        self._passed.add(key)
        self._trials.pop(key, None)

    def finished(self, job: Job, results: Results) -> dict[str, Waste]:
        """By key, the players that have failed in it."""
        failed = {}
        for key in filter(job.roster.model_users.__contains__, dict.fromkeys(job.lineup)):
            seats = [seat for each, seat in zip(job.lineup, results["seats"], strict=True) if each == key]
            if not all(map(_may_be_wasted, seats)):
                self.accepted(key)
            elif self._trials.get(key) == job.match:
                failed[key] = _waste_of(job, key, seats)
        self.abandoned(job)
        return failed


def _may_be_wasted(seat: SeatResult) -> bool:
    """Whether it fell back, and only since its model was cut off or late. A late call reports no tokens."""
    causes = seat["fallbacks"].keys()
    excused = {Cause.TRUNCATED, *([Cause.TIMEOUT] if seat["model"]["unmetered_requests"] else ())}
    return bool(causes) and causes <= excused


def _waste_of(job: Job, key: str, seats: list[SeatResult]) -> Waste:
    model, reply_timeout = job.roster.model_of(key), job.roster.settings.reply_timeout
    causes = {cause for seat in seats for cause in seat["fallbacks"]}
    hows, settings = [], []
    if Cause.TRUNCATED in causes:
        hows.append("cut off")
        settings.append(f"max_tokens, which is {model.max_tokens}, in the model table's row for {model.id}")
    if Cause.TIMEOUT in causes:
        hows.append("late")
        settings.append(f"the setting reply_timeout, which is {reply_timeout:g}")
    return Waste(
        reason=f"had every reply {' or '.join(hows)} in its first match",
        cost=_cost_of([seat["model"] for seat in seats], is_priced=bool(model.prices)),
        remedy=f"Raise {', and '.join(settings)}",
    )


def _cost_of(usages: list[ModelUsage], *, is_priced: bool) -> str:
    calls = sum(usage["requests"] for usage in usages)
    unmetered = sum(usage["unmetered_requests"] for usage in usages)
    cost = f"{calls} calls"
    if is_priced and unmetered < calls:
        cost += f" and ${sum(usage['cost_usd'] or 0 for usage in usages):.4f}"
    if unmetered:
        cost += f", of which {unmetered} calls ended before their cost was known"
    return cost
