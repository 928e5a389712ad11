"""The test that decides: one version against the original, on seeds that nothing has been played on."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from cogpit.coaching.improving.budget import MOST_TEST_SEEDS, Use
from cogpit.coaching.improving.search import Tools
from cogpit.coaching.improving.terms import Terms
from cogpit.coaching.improving.trials import Played, TrialSeat
from cogpit.coaching.improving.versions import Version, score_that_counts
from cogpit.ratings.comparison import verdict_of
from cogpit.ratings.standings import Score, by_seed
from cogpit.ratings.statistics import TAIL, estimate, looks_within, tail_at_look
from cogpit.store import SearchRecord

# The seeds of the search have lower indexes than this.
FIRST_TEST_SEED = 1000
ORIGINAL = "the original"


class Verdict(NamedTuple):
    # Which test it is, from 1.
    number: int
    version: Version
    seeds: int
    # The version less the original, as a comparison gives it.
    difference: dict[str, Any]
    used: Use
    # In how many of their matches the version, and the original, had a fallback.
    fell_back: tuple[int, int]

    @property
    def won(self) -> bool:
        return bool(self.difference["better"] == self.version.player.name)


def level_of(number: int) -> float:
    """One-sided. Each test gets half that of the one before, so all together err less than 5% of the time."""
    return float(TAIL / 2 ** (number - 1))


async def put_to_test(
    terms: Terms, tools: Tools, record: SearchRecord, version: Version, number: int
) -> Verdict:
    """The test of that number on record. It stops at the first look at which either is clearly better."""
    most_seeds = record.tests[number - 1].most_seeds
    first = FIRST_TEST_SEED + (number - 1) * MOST_TEST_SEEDS
    partners = list(filter(None, terms.entries.partners))
    for seeds in looks_within(most_seeds):
        places = [
            TrialSeat(index, partner, slot)
            for index in range(first, first + seeds)
            for partner in partners
            for slot in sorted(terms.rated_slots(record, index))
        ]
        own, original = await tools.play([version.player, terms.original], places)
        gains = [_gain(one, other, record) for one, other in zip(own, original, strict=True)]
        difference = _difference(
            gains, version.player.name, tail_at_look(seeds, most_seeds, level_of(number))
        )
        if difference["better"]:
            break
    used = Use(2 * len(places), math.fsum(each.dollars for each in own + original))
    fell_back = sum(each.fell_back for each in own), sum(each.fell_back for each in original)
    return Verdict(number, version, seeds, difference, used, fell_back)


def _gain(own: Played, original: Played, record: SearchRecord) -> Score:
    return own.seat._replace(score=score_that_counts(own, original, record) - original.seat.score)


def _difference(gains: list[Score], name: str, tail: float) -> dict[str, Any]:
    def part(scores: list[Score]) -> dict[str, Any]:
        return verdict_of(estimate(by_seed(scores), tail), name, ORIGINAL)

    def parts(key: Callable[[Score], str]) -> dict[str, Any]:
        return {
            each: part([gain for gain in gains if key(gain) == each])
            for each in dict.fromkeys(map(key, gains))
        }

    return {
        **part(gains),
        "by_role": parts(lambda gain: gain.role),
        "by_partner": parts(lambda gain: gain.partner),
    }
