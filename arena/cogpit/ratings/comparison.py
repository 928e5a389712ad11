"""The paired difference between two players."""

from collections.abc import Callable
from typing import Any

from cogpit.ratings.standings import Score, Standing, Table, by_seed
from cogpit.ratings.statistics import Estimate, paired_difference


def verdict_of(found: Estimate, first: str, second: str) -> dict[str, Any]:
    """A difference between two players of those names, as results give it."""
    return {**found._asdict(), "better": {1: first, -1: second}.get(found.sign)}


def _verdict(
    first: Standing, second: Standing, fits: Callable[[Score], bool], also: Callable[[Score], bool]
) -> dict[str, Any]:
    found = paired_difference(first.by_seed(fits), second.by_seed(also), first.tail)
    return verdict_of(found, first.row.name, second.row.name)


def difference(table: Table) -> dict[str, Any] | None:
    """The first player's score less the second's. None when either is unranked."""
    first, second = sides(table)
    if first.unranked or second.unranked:
        return None

    def anywhere(score: Score) -> bool:
        return True

    def in_role(role: str) -> dict[str, Any]:
        one, other = (
            by_seed(score._replace(score=score.in_role) for score in side.scores if score.role == role)
            for side in (first, second)
        )
        return verdict_of(paired_difference(one, other, first.tail), first.row.name, second.row.name)

    def with_partner(key: str) -> Callable[[Score], bool]:
        return lambda score: score.partner == key

    by_partner = {}
    # Both have the same partners in the same order, except that each is its own `self`.
    for (one, name), other in zip(first.row.partners.items(), second.row.partners, strict=True):
        if one not in table.left_out:
            by_partner[name] = _verdict(first, second, with_partner(one), with_partner(other))
    return {
        **_verdict(first, second, anywhere, anywhere),
        "by_role": {role: in_role(role) for role in table.roles},
        "by_partner": by_partner,
    }


def sides(table: Table) -> tuple[Standing, Standing]:
    """In the order in which they were given."""
    by_key = {standing.row.key: standing for standing in table.standings}
    first, second = table.schedule.rows
    return by_key[first.key], by_key[second.key]


def is_decided(table: Table) -> bool:
    verdict = difference(table)
    return bool(verdict and verdict["better"])
