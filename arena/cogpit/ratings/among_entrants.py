"""What the matches among entrants show: who does well beside whom. They can be gamed, so they rank nobody."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from cogpit.ratings.standings import Score, Standing, Table

CAVEAT = (
    "These matches can be gamed, since an entrant can harm a rival or help a friend. "
    "So they count for no mean and no rank."
)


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
