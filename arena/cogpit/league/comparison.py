"""The paired difference between two players."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from cogpit.formatting import Grid, Report, counted, dollars, figure, interval, share
from cogpit.league.reports import caveats, section_report
from cogpit.league.sections import health_section, is_ailing
from cogpit.league.standings import Score, Standing, Table
from cogpit.league.statistics import Estimate, paired_difference

T = TypeVar("T")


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

    def in_role(role: str) -> Callable[[Score], bool]:
        return lambda score: score.role == role

    def with_partner(key: str) -> Callable[[Score], bool]:
        return lambda score: score.partner == key

    by_partner = {}
    # Both have the same partners in the same order, except that each is its own `self`.
    for (one, name), other in zip(first.row.partners.items(), second.row.partners, strict=True):
        if one not in table.left_out:
            by_partner[name] = _verdict(first, second, with_partner(one), with_partner(other))
    return {
        **_verdict(first, second, anywhere, anywhere),
        "by_role": {role: _verdict(first, second, in_role(role), in_role(role)) for role in table.roles},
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


def titled(overall: T, by_role: Mapping[str, T], by_partner: Mapping[str, T]) -> dict[str, T]:
    """A figure and its parts, each under the title of its row."""
    roles = {f"as {role}": part for role, part in by_role.items()}
    return {"overall": overall} | roles | {f"with {partner}": part for partner, part in by_partner.items()}


def parts_of(overall: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By title, a difference and its parts."""
    return titled(overall, overall["by_role"], overall["by_partner"])


def conclusion(table: Table, overall: dict[str, Any]) -> str:
    verdict = f"{overall['better']} is better" if overall["better"] else "cannot tell which is better"
    return f"On {counted(table.seeds, 'paired seed')}: {verdict}."


def comparison_report(table: Table) -> Report:
    first, second = sides(table)
    headings = ["player", "mean", "matches", "fell back", "cost"]
    both = Grid(headings, [_side(first), _side(second)], right=headings[1:])
    overall = difference(table)
    health = section_report(health_section(table)) if is_ailing(first) or is_ailing(second) else []
    if overall is None:
        return [both, "", "No verdict.", *caveats(table), *health]
    rows = [
        [title, figure(part["mean"]), interval(part["low"], part["high"]), part["better"] or "cannot tell"]
        for title, part in parts_of(overall).items()
    ]
    headings = [f"{first.row.name} less {second.row.name}", "difference", "95% interval", "better"]
    differences = Grid(headings, rows, right=headings[1:3])
    return [
        both,
        "",
        differences,
        "",
        conclusion(table, overall),
        *caveats(table),
        *health,
    ]


def _side(standing: Standing) -> list[object]:
    mean = figure(standing.estimate.mean) if standing.estimate else ""
    fell_back = share(standing.conduct.overall.fallback_share)
    return [standing.row.name, mean, standing.matches, fell_back, dollars(standing.health.cost)]
