"""The paired difference between two players."""

from collections.abc import Callable
from typing import Any

from cogpit.league.reports import caveats, interval
from cogpit.league.standings import Score, Standing, Table
from cogpit.league.statistics import paired_difference
from cogpit.terminal import dollars, figure, print_table, printable, share


def _verdict(
    first: Standing, second: Standing, fits: Callable[[Score], bool], also: Callable[[Score], bool]
) -> dict[str, Any]:
    difference = paired_difference(first.by_seed(fits), second.by_seed(also))
    better = {1: first.row.name, -1: second.row.name}.get(difference.sign)
    return {**difference._asdict(), "better": better}


def compare(table: Table, first: Standing, second: Standing) -> dict[str, Any] | None:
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


def print_comparison(table: Table, first: Standing, second: Standing) -> None:
    sides = []
    for side in (first, second):
        mean = figure(side.estimate.mean) if side.estimate else ""
        sides.append(
            [
                side.row.name,
                mean,
                side.matches,
                share(side.conduct.fallback_share),
                dollars(side.conduct.cost),
            ]
        )
    headings = ["player", "mean", "matches", "fell back", "cost"]
    print_table(headings, sides, right=headings[1:])
    print()
    overall = compare(table, first, second)
    if overall:
        parts = {"overall": overall}
        parts |= {f"as {role}": part for role, part in overall["by_role"].items()}
        parts |= {f"with {partner}": part for partner, part in overall["by_partner"].items()}
        rows = [
            [
                title,
                figure(part["mean"]),
                interval(part["low"], part["high"]),
                part["better"] or "cannot tell",
            ]
            for title, part in parts.items()
        ]
        headings = [
            printable(f"{first.row.name} less {second.row.name}"),
            "difference",
            "95% interval",
            "better",
        ]
        print_table(headings, rows, right=headings[1:3])
        verdict = f"{overall['better']} is better" if overall["better"] else "cannot tell which is better"
        print(f"\nOn {table.seeds} paired seeds: {printable(verdict)}.")
    else:
        print("No verdict.")
    for note in caveats(table):
        print(printable(note))
