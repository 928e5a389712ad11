"""What an improvement keeps between runs, beside its matches."""

from pydantic import BaseModel, Field

from cogpit.store.marks import EARLIER_WORDING

FORMAT = 1

# The limits on matches and on dollars. None is no limit.
Limits = tuple[float | None, float | None]


class Proposal(BaseModel):
    """What came of asking the coach once, retries included."""

    coach: str
    # The number of the version that it was to rewrite. The original is 0.
    parent: int
    # None if it gave nothing that could be used, and then `trouble` says why.
    orders: str | None
    trouble: str = ""
    dollars: float


class SearchTest(BaseModel):
    """It is on record before its first match, so that a kill cannot change its terms or win it a second draw."""

    # That of the run which began it.
    budget: Limits
    version: int
    most_seeds: int
    # How many proposals the search had had by then.
    proposals: int


class SearchRecord(BaseModel):
    format: int = Field(FORMAT, le=FORMAT)
    # What a later run must not change, by the words in which a refusal names it.
    terms: dict[str, object]
    seed: int
    rounds: int
    # The defaults of these five are those of a record that 0.1 began. A search keeps the rules that it began with.
    dealt: bool = False
    goal: str = "own"
    excuses_shared_fallbacks: bool = False
    wording: str = EARLIER_WORDING
    served: str = ""
    proposals: list[Proposal] = []
    tests: list[SearchTest] = []
    # The coach and the limits of the last run, if that came to its end.
    ended_with: tuple[str, Limits] | None = None
