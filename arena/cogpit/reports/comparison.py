"""A comparison's verdict, as a report."""

from collections.abc import Mapping
from typing import Any, TypeVar

from cogpit.formatting import Grid, Report, counted, dollars, figure, interval, share
from cogpit.ratings.comparison import difference, sides
from cogpit.ratings.standings import Standing, Table
from cogpit.reports.sections import health_section, is_ailing
from cogpit.reports.standings import caveats, section_report
from cogpit_baselines.registry import baselines_of

T = TypeVar("T")


def titled(overall: T, by_role: Mapping[str, T], by_partner: Mapping[str, T]) -> dict[str, T]:
    """A figure and its parts, each under the title of its row."""
    roles = {f"as {role}": part for role, part in by_role.items()}
    return {"overall": overall} | roles | {f"with {partner}": part for partner, part in by_partner.items()}


def parts_of(overall: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By title, a difference and its parts."""
    return titled(overall, overall["by_role"], overall["by_partner"])


def conclusion(table: Table, overall: dict[str, Any]) -> str:
    """One sentence, which holds all that limits the verdict."""
    seeds = counted(table.seeds, "paired seed") + (
        f", which met {table.part_of_deck}" if table.part_of_deck else ""
    )
    verdict = f"{overall['better']} is better" if overall["better"] else "cannot tell which is better"
    helper = baselines_of(table.schedule.game).default
    helped = [
        f"{share(part)} of the decisions of {side.row.name}"
        for side in sides(table)
        if (part := side.conduct.overall.fallback_share)
    ]
    return f"On {seeds}: {verdict}" + (
        f", with the help of {helper} on {' and '.join(helped)}." if helped else "."
    )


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
