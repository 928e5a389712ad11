"""`--fail-if`, with which a comparison can fail a build."""

from cogpit.stats.comparison import difference, sides
from cogpit.stats.standings import RatedLeague

NOT_BETTER = "not-better"
GATES = "worse", NOT_BETTER


def with_gate(league: RatedLeague, gate: str) -> RatedLeague:
    """Returns the comparison with its verdict at that gate, both as its `failure` and as its last line of advice."""
    failure = _why_it_fails(league, gate)
    verdict = (
        f"The check --fail-if {gate} failed: {failure}." if failure else f"The check --fail-if {gate} passed."
    )
    return league._replace(failure=failure, advice=(*league.advice, verdict))


def _why_it_fails(league: RatedLeague, gate: str) -> str:
    """Returns why the comparison's first player does not pass that gate, or "" if it passes."""
    first, second = sides(league.table)
    one, other, found = first.row.name, second.row.name, difference(league.table)
    if league.unfinished:
        return "the comparison is unfinished"
    if found is None:
        return f"{one if first.unranked else other} is unranked"
    if gate == NOT_BETTER:
        return "" if found["better"] == one else f"{one} is not clearly better than {other}"
    if found["better"] == other:
        return f"{one} is worse than {other}"
    if found["low"] is None and found["mean"] < 0:
        return f"{one} scored less than {other}, and there are too few seeds to tell whether that is luck"
    return ""
