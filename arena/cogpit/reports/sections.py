"""What stands under the standings: the matches among entrants, and the entrants' health."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from cogpit.formatting import Grid, Link, dollars, figure
from cogpit.ratings.among_entrants import CAVEAT, among_entrants
from cogpit.ratings.standings import Standing, Table

AMONG_FILE, HEALTH_FILE = "among-entrants.csv", "health.csv"


class Section(NamedTuple):
    """The terminal and the page show the grid, and the CSV file has the same as plain figures."""

    title: str
    grid: Grid
    notes: list[str]
    file: str
    records: list[dict[str, Any]]


def sections_of(table: Table, *, public: bool = False) -> list[Section]:
    """The notes on health are the players' faults, which can quote their exceptions. The public gets none."""
    health = health_section(table)
    return [
        each
        for each in (_among_entrants(table), health._replace(notes=[]) if health and public else health)
        if each
    ]


def _among_entrants(table: Table) -> Section | None:
    company = among_entrants(table)
    if company is None:
        return None
    headings = ["player", *(f"beside {name}" for name in company.names), "on the panel", "effect on others"]
    rows: list[list[Any]] = [
        [name, *beside, usual, effect] for name, beside, usual, effect in zip(*company, strict=True)
    ]
    shown = [[name, *("" if cell is None else figure(cell) for cell in cells)] for name, *cells in rows]
    how = (
        "Each row has that player's own score when another fills all the other slots. "
        "Its effect is how much more the others score beside it than on the panel."
    )
    records = [dict(zip(headings, row, strict=True)) for row in rows]
    return Section("Among entrants", Grid(headings, shown, headings[1:]), [how, CAVEAT], AMONG_FILE, records)


def health_section(table: Table) -> Section | None:
    entrants = [each for each in table.standings if each.row.partners and not each.row.reference]
    if not entrants:
        return None
    records = list(map(_health_record, entrants))
    headings = ["player", "crashes", "fallbacks", "retried attempts", "seconds a match", "cost", "look at"]
    rows = [
        [
            record["name"],
            f"{record['crashes']} of {record['seats']}" if record["crashes"] else "none",
            record["fallbacks"] or "none",
            record["retries"] or "none",
            f"{record['seconds_per_match']:.2f}",
            dollars(record["cost_usd"]),
            Link(record["match"], record["match"], each.health.slot_there) if record["match"] else "",
        ]
        for record, each in zip(records, entrants, strict=True)
    ]
    notes = [
        f"{each.row.name}, in {count} of {each.health.seats} {_unit_of(each)}: {fault}"
        for each in entrants
        for fault, count in each.health.faults.most_common(2)
    ]
    return Section("Health", Grid(headings, rows, headings[4:6]), notes, HEALTH_FILE, records)


def is_ailing(standing: Standing) -> bool:
    health = standing.health
    return bool(health.crashes or health.fallbacks or health.retries or health.faults)


def _health_record(standing: Standing) -> dict[str, Any]:
    health = standing.health
    in_roles = (f"as {role}: {_counted(causes)}" for role, causes in sorted(health.fallbacks.items()))
    return {
        "name": standing.row.name,
        "seats": health.seats,
        "crashes": health.crashes,
        "fallbacks": "; ".join(in_roles),
        "retries": _counted(health.retries),
        "seconds_per_match": health.seconds / max(1, health.matches),
        "cost_usd": health.cost,
        "match": health.match_to_look_at,
    }


def _counted(causes: Mapping[str, int]) -> str:
    return ", ".join(f"{cause} {count}" for cause, count in Counter(causes).most_common())


def _unit_of(standing: Standing) -> str:
    """Faults are counted by seat, and a player beside itself has several in a match."""
    return "matches" if standing.health.seats == standing.health.matches else "seats"
