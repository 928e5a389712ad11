"""The paired difference between two players."""

from collections.abc import Callable
from typing import Any

from cogpit.formatting import Grid, Report, dollars, figure, share
from cogpit.league.reports import caveats, interval, section_report
from cogpit.league.schedule import Schedule
from cogpit.league.sections import health_section, is_ailing
from cogpit.league.standings import Score, Standing, Table
from cogpit.league.statistics import paired_difference


def _verdict(
    first: Standing, second: Standing, fits: Callable[[Score], bool], also: Callable[[Score], bool]
) -> dict[str, Any]:
    estimate = paired_difference(first.by_seed(fits), second.by_seed(also), first.tail)
    better = {1: first.row.name, -1: second.row.name}.get(estimate.sign)
    return {**estimate._asdict(), "better": better}


def difference(table: Table, first: Standing, second: Standing) -> dict[str, Any] | None:
    """The first player's score less the second's. None when either is unranked."""
    if first.unranked or second.unranked:
        return None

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
        **_verdict(first, second, bool, bool),
        "by_role": {role: _verdict(first, second, in_role(role), in_role(role)) for role in table.roles},
        "by_partner": by_partner,
    }


def sides(schedule: Schedule, table: Table) -> tuple[Standing, Standing]:
    """In the order in which they were given."""
    by_key = {standing.row.key: standing for standing in table.standings}
    first, second = schedule.rows
    return by_key[first.key], by_key[second.key]


def is_decided(schedule: Schedule, table: Table) -> bool:
    verdict = difference(table, *sides(schedule, table))
    return bool(verdict and verdict["better"])


def parts_of(overall: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By title, a difference and its parts."""
    parts = {"overall": overall}
    parts |= {f"as {role}": part for role, part in overall["by_role"].items()}
    return parts | {f"with {partner}": part for partner, part in overall["by_partner"].items()}


def conclusion(table: Table, overall: dict[str, Any]) -> str:
    verdict = f"{overall['better']} is better" if overall["better"] else "cannot tell which is better"
    return f"On {table.seeds} paired seed{'s' * (table.seeds > 1)}: {verdict}."


def comparison_report(table: Table, first: Standing, second: Standing) -> Report:
    headings = ["player", "mean", "matches", "fell back", "cost"]
    both = Grid(headings, [_side(first), _side(second)], right=headings[1:])
    overall = difference(table, first, second)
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
