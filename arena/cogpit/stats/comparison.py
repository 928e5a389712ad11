"""Compares players: the paired difference between two, and how a league's entrants score beside each other."""

from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.stats.intervals import Estimate, paired_difference
from cogpit.stats.standings import Score, Standing, Table, by_seed

CAVEAT = (
    "These matches can be gamed, since an entrant can harm a rival or help a friend. "
    "So they do not count towards any mean or rank."
)


def verdict_of(found: Estimate, first: str, second: str) -> dict[str, Any]:
    """Returns an estimated difference between two named players as a dict of "mean", "low", "high" and "better".

    The difference is `first` minus `second`. "better" is the name of the one that is clearly better, or None.
    """
    return {**found._asdict(), "better": {1: first, -1: second}.get(found.sign)}


def difference(table: Table) -> dict[str, Any] | None:
    """Returns the first player's score minus the second's, also by role and partner, or None if one is unranked."""
    first, second = sides(table)
    if first.unranked or second.unranked:
        return None

    def verdict(one: list[float], other: list[float]) -> dict[str, Any]:
        least, most = first.score_range
        found = paired_difference(one, other, first.tail).within(least - most, most - least)
        return verdict_of(found, first.row.name, second.row.name)

    def in_role(role: str) -> dict[str, Any]:
        one, other = (
            by_seed(score._replace(score=score.in_role) for score in side.scores if score.role == role)
            for side in (first, second)
        )
        return verdict(one, other)

    def with_partner(side: Standing, key: str) -> list[float]:
        return side.by_seed(lambda score: score.partner == key)

    by_partner = {}
    # Both have the same partners in the same order, except that each is its own `self`.
    for (one, name), other in zip(first.row.partners.items(), second.row.partners, strict=True):
        if one not in table.left_out:
            by_partner[name] = verdict(with_partner(first, one), with_partner(second, other))
    by_role = {role: in_role(role) for role in table.roles}
    return {**verdict(first.by_seed(), second.by_seed()), "by_role": by_role, "by_partner": by_partner}


def sides(table: Table) -> tuple[Standing, Standing]:
    """Returns the standings of a comparison's two players, in the order in which the user gave them."""
    by_key = {standing.row.key: standing for standing in table.standings}
    first, second = table.schedule.rows
    return by_key[first.key], by_key[second.key]


def is_decided(table: Table) -> bool:
    verdict = difference(table)
    return bool(verdict and verdict["better"])


class AmongEntrants(NamedTuple):
    """How a league's entrants score as each other's partners. Each list has an item per ranked entrant, best first."""

    names: list[str]
    # `beside[i][j]` is the own score of entrant i when entrant j fills all the other slots.
    beside: list[list[float | None]]
    # Each entrant's own score with the panel's partners.
    on_the_panel: list[float]
    # How much more the others score beside each entrant than with the panel's partners.
    effect: list[float | None]


def among_entrants(table: Table) -> AmongEntrants | None:
    """Returns how the ranked entrants score as each other's partners, or None if no pair has finished a seed."""
    entrants = [entrant for entrant in table.standings if entrant.row.rivals and not entrant.unranked]
    slots = len(table.role_names)
    met = {entrant.row.key: _whole_seeds(entrant.among_rivals, slots) for entrant in entrants}
    if not any(other.row.key in met[entrant.row.key] for entrant in entrants for other in entrants):
        return None

    def beside(player: Standing, partner: Standing) -> dict[int, float]:
        return met[player.row.key].get(partner.row.key, {})

    usual = {entrant.row.key: _own_by_seed(entrant.scores) for entrant in entrants}

    def effect_of(partner: Standing) -> float | None:
        gains = [
            score - usual[entrant.row.key][seed]
            for entrant in entrants
            for seed, score in beside(entrant, partner).items()
        ]
        return fmean(gains) if gains else None

    return AmongEntrants(
        [entrant.row.name for entrant in entrants],
        [[_mean(beside(entrant, other)) for other in entrants] for entrant in entrants],
        [fmean(usual[entrant.row.key].values()) for entrant in entrants],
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
    """Returns a player's mean own score by partner and seed, for the seeds on which it has played in every slot."""
    groups: dict[tuple[str, int], list[float]] = defaultdict(list)
    for score in scores:
        groups[score.partner, score.seed_index].append(score.own)
    whole: dict[str, dict[int, float]] = defaultdict(dict)
    for (partner, seed), own in groups.items():
        if len(own) == slots:
            whole[partner][seed] = fmean(own)
    return whole
