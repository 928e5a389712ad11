"""The paired difference between two players."""

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.stats.intervals import Estimate, paired_difference
from cogpit.stats.standings import Score, Standing, Table, by_seed

CAVEAT = (
    "These matches can be gamed, since an entrant can harm a rival or help a friend. "
    "So they count for no mean and no rank."
)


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


class AmongEntrants(NamedTuple):
    """All its lists are by ranked entrant, best first."""

    names: list[str]
    # Each one's own score, with each of the others in all the other slots.
    beside: list[list[float | None]]
    # Its own score on the panel.
    on_the_panel: list[float]
    # How much more the others score beside it than on the panel.
    effect: list[float | None]


def among_entrants(table: Table) -> AmongEntrants | None:
    """None unless two ranked entrants have met."""
    entrants = [each for each in table.standings if each.row.rivals and not each.unranked]
    slots = len(table.role_names)
    met = {each.row.key: _whole_seeds(each.among_rivals, slots) for each in entrants}
    if not any(other.row.key in met[each.row.key] for each in entrants for other in entrants):
        return None

    def beside(player: Standing, partner: Standing) -> dict[int, float]:
        return met[player.row.key].get(partner.row.key, {})

    usual = {each.row.key: _own_by_seed(each.scores) for each in entrants}

    def effect_of(partner: Standing) -> float | None:
        gains = [
            score - usual[each.row.key][seed]
            for each in entrants
            for seed, score in beside(each, partner).items()
        ]
        return fmean(gains) if gains else None

    return AmongEntrants(
        [each.row.name for each in entrants],
        [[_mean(beside(each, other)) for other in entrants] for each in entrants],
        [fmean(usual[each.row.key].values()) for each in entrants],
        list(map(effect_of, entrants)),
    )


def _mean(by_seed: dict[int, float]) -> float | None:
    return fmean(by_seed.values()) if by_seed else None


def _own_by_seed(scores: list[Score]) -> dict[int, float]:
    seeds: dict[int, list[float]] = defaultdict(list)
    for score in scores:
        seeds[score.seed_index].append(score.own)
    return {seed: fmean(own) for seed, own in seeds.items()}


def _whole_seeds(scores: list[Score], slots: int) -> dict[str, dict[int, float]]:
    """By partner and seed, the mean own score, where it has had every slot."""
    groups: dict[tuple[str, int], list[float]] = defaultdict(list)
    for score in scores:
        groups[score.partner, score.seed_index].append(score.own)
    whole: dict[str, dict[int, float]] = defaultdict(dict)
    for (partner, seed), own in groups.items():
        if len(own) == slots:
            whole[partner][seed] = fmean(own)
    return whole
