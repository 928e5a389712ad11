"""A league's table as JSON, as CSV and as a report."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from cogpit.formatting import (
    Grid,
    Heading,
    Report,
    counted,
    dollars,
    figure,
    interval,
    share,
    spreadsheet_cell,
)
from cogpit.ratings.standings import Score, Standing, Table
from cogpit.ratings.statistics import ROUGH_SEEDS
from cogpit.reports.sections import AMONG_FILE, HEALTH_FILE, Section, sections_of
from cogpit_referee.records import write_whole

STANDINGS_FILE = "standings.csv"
LEVEL_NOTE = "~ cannot be told apart from the player above it."


def _core(standing: Standing) -> dict[str, Any]:
    mean, low, high = standing.estimate or (None, None, None)
    return {
        "name": standing.row.name,
        "mean": mean,
        "low": low,
        "high": high,
        "matches": standing.matches,
        "fallback_share": standing.conduct.overall.fallback_share,
    }


def as_json(table: Table, *, public: bool = False) -> dict[str, Any]:
    rows = [
        _core(each) | ({"unranked": each.why_unranked(public=public)} if each.unranked else {})
        for each in table.standings
    ]
    if table.schedule.history:
        for row, each in zip(rows, table.standings, strict=True):
            row["earlier_ranks"] = _earlier_ranks(table, each)
    return {
        "matches": table.matches,
        **({"seeds": table.seeds} if table.schedule.most_seeds else {}),
        **({"roles": table.schedule.roles} if table.schedule.roles else {}),
        "standings": rows,
    }


def _breakdown(table: Table, standing: Standing) -> dict[str, float | None]:
    """The mean score in each role, and the mean of each of the game's own figures."""
    scores = [] if standing.unranked else standing.scores
    columns = {role: [score.in_role for score in scores if score.role == role] for role in table.roles}
    columns |= {name: [score.figures[place] for score in scores] for place, name in enumerate(table.figures)}
    return {name: fmean(values) if values else None for name, values in columns.items()}


def _full_rows(table: Table) -> list[dict[str, Any]]:
    return [
        {
            "rank": each.rank,
            **_core(each),
            "cost_usd": each.health.cost,
            **_breakdown(table, each),
            "level_with_above": not each.apart,
            "reference": each.row.reference,
            "unranked": each.why_unranked(),
            **dict(zip(("best_rank", "worst_rank"), each.ranks or (None, None), strict=True)),
        }
        for each in table.standings
    ]


def unranked_notes(table: Table, *, public: bool = False) -> list[str]:
    return [
        f"{each.row.name} is unranked: it {each.why_unranked(public=public)}."
        for each in table.standings
        if each.unranked
    ]


def caveats(table: Table, *, public: bool = False) -> list[str]:
    """What a reader of the standings must not miss."""
    notes = table.schedule.caveats + unranked_notes(table, public=public)
    if roles := table.schedule.roles:
        notes.append(f"Players are rated only as {' and '.join(roles)}.")
    if table.schedule.rank_by == "team":
        notes.append("Scores are the team's: the mean of all the seats in a player's matches.")
    notes += [*_on_the_goal(table), *_on_shared_models(table)]
    partners = {
        key: name
        for each in table.standings
        for key, name in each.row.partners.items()
        if key != each.row.key
    }
    notes += [
        f"Matches with {partners[key]} as partner are left out: it {dropped.reason if public else dropped}."
        for key, dropped in table.left_out.items()
        if key in partners
    ]
    for each in table.standings:
        if calls := each.health.unmetered:
            notes.append(
                f"The cost of {each.row.name} leaves out {calls} calls that ended before their usage came."
            )
    if table.schedule.most_seeds and table.seeds:
        notes.append(
            f"With --stop-early it played {table.seeds} of {table.schedule.most_seeds} seeds. "
            "The intervals are wider than usual, so that they hold wherever it stops."
        )
    return notes + on_rough_intervals(table.seeds)


def _on_the_goal(table: Table) -> list[str]:
    goal = table.settings.get("goal", "own")
    told = {"own": "their own scores", "team": "the team's score"}
    if goal == table.schedule.rank_by or goal not in told:
        return []
    return [
        f"The seats were told to play for {told[str(goal)]}, and are ranked by {told[table.schedule.rank_by]}."
    ]


def _on_shared_models(table: Table) -> list[str]:
    ids_by_name = defaultdict(set)
    for each in table.standings:
        for name in each.health.served:
            ids_by_name[name].add(each.health.model)
    return [
        f"{' and '.join(sorted(ids))} were answered by one model, {name}."
        for name, ids in sorted(ids_by_name.items())
        if len(ids) > 1
    ]


def on_rough_intervals(count: int, unit: str = "seed") -> list[str]:
    rough = f"The intervals are rough: they rest on {counted(count, unit)}, and want {ROUGH_SEEDS} or more."
    return [rough] if 0 < count < ROUGH_SEEDS else []


def rank_range(best: int | None, worst: int | None) -> str:
    return str(best or "") if best == worst else f"{best} to {worst}"


def _earlier_ranks(table: Table, standing: Standing) -> list[int | None]:
    return [ranks.get(standing.row.lasting_name) for ranks in table.schedule.history]


def _movement(earlier: list[int | None], now: int | None) -> list[str]:
    """Since the round before, and its rank in each earlier round."""
    if not earlier:
        return []
    if not now:
        moved = ""
    elif not earlier[-1]:
        moved = "back" if any(earlier) else "new"
    else:
        places = earlier[-1] - now
        moved = f"{'up' if places > 0 else 'down'} {abs(places)}" if places else "same"
    return [moved, ", ".join(str(rank or "-") for rank in earlier)]


def match_title(seat: Score, partner: str) -> str:
    return f"seed no. {seat.seed_index}, {seat.role} in slot {seat.slot}, with {partner}"


def standings_grid(table: Table) -> Grid:
    rows = []
    for row, each in zip(_full_rows(table), table.standings, strict=True):
        mean, *more = ("" if row[key] is None else figure(row[key]) for key in ("mean", *table.columns))
        rank = f"{each.rank or '-'}{'~' if row['level_with_above'] else ''}"
        rows.append(
            [
                rank,
                "baseline" if row["reference"] else "entrant",
                row["name"],
                mean,
                interval(row["low"], row["high"]),
                rank_range(row["best_rank"], row["worst_rank"]),
                *_movement(_earlier_ranks(table, each), row["rank"]),
                *more,
                share(row["fallback_share"]),
                dollars(row["cost_usd"]),
            ]
        )
    headings = [
        "",
        "",
        "player",
        "mean",
        "95% interval",
        "rank range",
        *(["moved", "earlier ranks"] if table.schedule.history else []),
        *table.columns,
        "fell back",
        "cost",
    ]
    return Grid(headings, rows, right=headings[3:])


def level_note(table: Table) -> list[str]:
    """It explains the mark beside a rank, if any has one."""
    is_marked = not all(each.apart for each in table.standings)
    return [LEVEL_NOTE] if is_marked else []


def standings_report(table: Table) -> Report:
    return [
        standings_grid(table),
        f"{table.matches} matches; {counted(table.seeds, 'seed')} {'is' if table.seeds == 1 else 'are'} rated.",
        *level_note(table),
        *caveats(table),
        *(part for section in sections_of(table) for part in section_report(section)),
    ]


def section_report(section: Section | None) -> Report:
    return [Heading(section.title), section.grid, *section.notes] if section else []


def write_reports(table: Table, folder: Path) -> None:
    write_csv(folder / STANDINGS_FILE, _full_rows(table))
    for name in (AMONG_FILE, HEALTH_FILE):  # one of an earlier run must not pass for this one's
        (folder / name).unlink(missing_ok=True)
    for section in sections_of(table):
        write_csv(folder / section.file, section.records)


def write_csv(
    path: Path, records: list[dict[str, Any]], *, columns: Sequence[str] = (), secret: bool = False
) -> None:
    """The columns need be given only where there may be no record."""
    text = io.StringIO()
    lines = [columns or list(records[0]), *(list(record.values()) for record in records)]
    csv.writer(text).writerows(map(spreadsheet_cell, line) for line in lines)
    write_whole(path, [text.getvalue()], secret=secret)
