"""What stands under the standings: the matches among entrants, and the entrants' health."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from cogpit.formatting import (
    Grid,
    Heading,
    Link,
    Report,
    counted,
    dollars,
    figure,
    interval,
    share,
)
from cogpit.reports.export import write_csv
from cogpit.stats.comparison import CAVEAT, among_entrants, difference, sides
from cogpit.stats.intervals import ROUGH_SEEDS
from cogpit.stats.standings import Score, Standing, Table
from cogpit_baselines.registry import baselines_of

AMONG_FILE, HEALTH_FILE = "among-entrants.csv", "health.csv"

STANDINGS_FILE = "standings.csv"
LEVEL_NOTE = "~ cannot be told apart from the player above it."

T = TypeVar("T")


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
    overall = difference(table) if table.schedule.comparison else None
    lows = [standing.estimate.low for standing in table.standings if standing.estimate] + (
        [overall["low"]] if overall else []
    )
    if table.seeds > 1 and None in lows:
        notes.append(tie_note())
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


def tie_note(unit: str = "seed") -> str:
    """Returns the sentence that says why a figure has no interval although it rests on several seeds or runs."""
    why = "which may be luck" if unit == "seed" else "which may be luck, or the same match played again"
    return f"A figure has no interval where these few {unit}s all agree, {why}. More seeds would tell."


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
