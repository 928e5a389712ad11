"""A player that consults a model plays one match at a time, until that is seen to be worth paying for."""

from cogpit.engine.jobs import Job, Supervisor, Waste
from cogpit_referee.failures import Cause
from cogpit_referee.formats import Results, SeatResult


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
    model, usages = job.roster.model_of(key), [seat["model"] for seat in seats]
    causes = {cause for seat in seats for cause in seat["fallbacks"]}
    mends = [
        (
            Cause.TRUNCATED,
            "cut off",
            f"max_tokens, which is {model.max_tokens}, in the model table's row for {model.id}",
        ),
        (Cause.TIMEOUT, "late", f"the setting reply_timeout, which is {job.roster.settings.reply_timeout:g}"),
    ]
    _, hows, settings = zip(*(mend for mend in mends if mend[0] in causes), strict=True)
    calls, unmetered = (sum(usage[count] for usage in usages) for count in ("requests", "unmetered_requests"))
    cost = f"{calls} calls"
    if model.prices and unmetered < calls:
        cost += f" and ${sum(usage['cost_usd'] or 0 for usage in usages):.4f}"
    if unmetered:
        cost += f", of which {unmetered} calls ended before their cost was known"
    return Waste(
        f"had every reply {' or '.join(hows)} in its first match", cost, f"Raise {', and '.join(settings)}"
    )
