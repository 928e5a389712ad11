"""What an improvement keeps between runs, beside its matches. It is JSON in the league's store."""

import sqlite3

from pydantic import BaseModel, ValidationError

from cogpit.coaching.improving.budget import Use
from cogpit.league.store import Store
from cogpit_referee.mistakes import Mistake

FORMAT = 1
_FACT = "improvement"

# A run's coach, and its limits on matches and dollars.
Means = tuple[str, tuple[float | None, float | None]]


class Proposal(BaseModel):
    """What came of asking the coach once, retries included."""

    coach: str
    # The number of the version that it was to rewrite. The original is 0.
    parent: int
    # None if it gave nothing that could be used, and then `trouble` says why.
    orders: str | None
    trouble: str = ""
    dollars: float


class Test(BaseModel):
    """It is on record before its first match, so that a kill cannot change its terms or win it a second draw."""

    # That of the run which began it.
    budget: tuple[float | None, float | None]
    version: int
    most_seeds: int
    # How many proposals the search had had by then.
    proposals: int


class Record(BaseModel):
    format: int = FORMAT
    terms: dict[str, object]
    seed: int
    rounds: int
    proposals: list[Proposal] = []
    tests: list[Test] = []
    # Those of the last run, if it came to its end.
    ended_with: Means | None = None

    def keep_in(self, store: Store) -> None:
        store.set_facts({_FACT: self.model_dump(mode="json")})


def as_stored(budget: Use) -> tuple[float | None, float | None]:
    """JSON has no infinity."""
    matches, dollars = (None if limit == float("inf") else limit for limit in budget)
    return matches, dollars


def record_in(store: Store, terms: dict[str, object]) -> Record | None:
    """One that was made on other terms is refused. A model service that is unknown now is taken to be the same."""
    facts = store.facts()
    if _FACT not in facts:
        if facts:
            raise Mistake(f"--out {store.folder} holds a league; choose another folder")
        return None
    try:
        record = Record.model_validate(facts[_FACT])
    except ValidationError:
        raise sqlite3.DatabaseError("its record of the search cannot be read") from None
    if record.format > FORMAT:
        raise Mistake(f"{store.folder} has format {record.format}, newer than this Cogpit's; upgrade Cogpit")
    for name, value in terms.items():
        if value is not None and record.terms.get(name) != value:
            raise Mistake(
                f"cannot resume {store.folder}: the {name} is not what it was. Undo that, or give a new --out"
            )
    return record
