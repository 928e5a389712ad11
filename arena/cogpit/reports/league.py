"""Reports on a league or a comparison: the standings, their caveats, the players' health, JSON and CSV files."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from cogpit.formatting import Grid, Heading, Link, Precision, Report, counted, dollars, listed, share
from cogpit.reports.export import write_csv
from cogpit.stats.comparison import CAVEAT, among_entrants, difference, sides
from cogpit.stats.conduct import CAUSES, in_plain_words
from cogpit.stats.intervals import ROUGH_SEEDS
from cogpit.stats.standings import Score, Standing, Table
from cogpit_baselines.registry import baselines_of

AMONG_FILE, HEALTH_FILE = "among-entrants.csv", "health.csv"

STANDINGS_FILE = "standings.csv"

T = TypeVar("T")


class Section(NamedTuple):
    """A titled table below the standings. `grid` is for display, and `records` has the same data for the CSV `file`."""

    title: str
    grid: Grid
    notes: list[str]
    file: str
    records: list[dict[str, Any]]


def sections_of(table: Table, *, public: bool = False) -> list[Section]:
    """Returns the tables below the standings: play among entrants, and health. `public` omits the notes on faults."""
    health = health_section(table)
    if health and public:  # the notes list the players' faults, which can quote their exceptions
        health = health._replace(notes=_meaning_of_causes(table.standings))
    return [section for section in (_among_entrants(table), health) if section]


def _among_entrants(table: Table) -> Section | None:
    among = among_entrants(table)
    if among is None:
        return None
    headings = ["player", *(f"beside {name}" for name in among.names), "on the panel", "effect on others"]
    rows: list[list[Any]] = [
        [name, *beside, usual, effect] for name, beside, usual, effect in zip(*among, strict=True)
    ]
    shown = [[name, *map(table.precision.mean, values)] for name, *values in rows]
    how = (
        '"beside NAME" is the player\'s own score when NAME fills all the other seats. "on the panel" is its score '
        'with the usual partners. "effect on others" is how much more the other entrants score beside this player '
        "than with the usual partners."
    )
    records = [dict(zip(headings, row, strict=True)) for row in rows]
    return Section("Among entrants", Grid(headings, shown, headings[1:]), [how, CAVEAT], AMONG_FILE, records)


def health_section(table: Table) -> Section | None:
    entrants = [entrant for entrant in table.standings if entrant.row.partners and not entrant.row.reference]
    if not entrants:
        return None
    records = list(map(_health_record, entrants))
    headings = [
        "player",
        "crashes",
        "fallbacks",
        "retried attempts",
        "seconds per match",
        "cost",
        "worst match",
    ]
    rows = [
        [
            record["name"],
            f"{record['crashes']} of {record['seats']}" if record["crashes"] else "none",
            record["fallbacks"] or "none",
            record["retries"] or "none",
            f"{record['seconds_per_match']:.2f}",
            dollars(record["cost_usd"]),
            Link(record["match"], record["match"], entrant.health.slot_to_look_at) if record["match"] else "",
        ]
        for record, entrant in zip(records, entrants, strict=True)
    ]
    notes = [
        f"{entrant.row.name}, in {count} of {entrant.health.seats} {_unit_of(entrant)}: {fault}"
        for entrant in entrants
        for fault, count in entrant.health.faults.most_common(2)
    ]
    notes += _meaning_of_causes(entrants)
    return Section("Health", Grid(headings, rows, headings[4:6]), notes, HEALTH_FILE, records)


def _meaning_of_causes(standings: Sequence[Standing]) -> list[str]:
    """Returns a note that explains each cause of a fallback or a retry that the table of health names."""
    healths = [standing.health for standing in standings if not standing.row.reference]
    named = {
        cause for one in healths for counts in (one.retries, *one.fallbacks.values()) for cause in counts
    }
    meanings = [f'"{cause}" means that {meaning}.' for cause, meaning in CAUSES.items() if cause in named]
    opening = "A fallback is a decision that Cogpit made for a player that gave no usable answer."
    return [" ".join([opening, *meanings])] if meanings else []


def has_failures(standing: Standing) -> bool:
    health = standing.health
    return bool(health.crashes or health.fallbacks or health.retries or health.faults)


def _health_record(standing: Standing) -> dict[str, Any]:
    health = standing.health
    in_roles = (f"as {role}: {_list_counts(causes)}" for role, causes in sorted(health.fallbacks.items()))
    return {
        "name": standing.row.name,
        "seats": health.seats,
        "crashes": health.crashes,
        "fallbacks": "; ".join(in_roles),
        "retries": _list_counts(health.retries),
        "seconds_per_match": health.seconds / max(1, health.matches),
        "cost_usd": health.cost,
        "match": health.match_to_look_at,
    }


def _list_counts(causes: Mapping[str, int]) -> str:
    return ", ".join(f"{cause} {count}" for cause, count in Counter(causes).most_common())


def _unit_of(standing: Standing) -> str:
    """Returns the noun for counting the player's faults: "seats" if it had several seats in a match, or "matches"."""
    return "matches" if standing.health.seats == standing.health.matches else "seats"


def _main_figures(standing: Standing) -> dict[str, Any]:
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
    rows = list(map(_main_figures, table.standings))
    for row, standing in zip(rows, table.standings, strict=True):
        if standing.unranked:
            row["unranked"] = standing.why_unranked(public=public)
        if table.schedule.history:
            row["earlier_ranks"] = _earlier_ranks(table, standing)
    return {
        "matches": table.matches,
        **({"seeds": table.seeds} if table.schedule.most_seeds else {}),
        **({"roles": table.schedule.roles} if table.schedule.roles else {}),
        "standings": rows,
    }


def _breakdown(table: Table, standing: Standing) -> dict[str, float | None]:
    """Returns the player's mean score in each role, and its means of the game's statistics, all None if unranked."""
    scores = [] if standing.unranked else standing.scores
    columns = {role: [score.in_role for score in scores if score.role == role] for role in table.roles}
    columns |= {name: [score.figures[place] for score in scores] for place, name in enumerate(table.figures)}
    return {name: fmean(values) if values else None for name, values in columns.items()}


def _full_rows(table: Table) -> list[dict[str, Any]]:
    return [
        {
            "rank": standing.rank,
            **_main_figures(standing),
            "cost_usd": standing.health.cost,
            **_breakdown(table, standing),
            "level_with_above": not standing.apart,
            "reference": standing.row.reference,
            "unranked": standing.why_unranked(),
            **dict(zip(("best_rank", "worst_rank"), standing.ranks or (None, None), strict=True)),
        }
        for standing in table.standings
    ]


def unranked_notes(table: Table, *, public: bool = False) -> list[str]:
    return [
        f"{standing.row.name} is unranked: it {in_plain_words(standing.why_unranked(public=public))}."
        for standing in table.standings
        if standing.unranked
    ]


def caveats(table: Table, *, public: bool = False, with_own_intervals: bool = True) -> list[str]:
    """Returns the warnings to show below the standings, such as who is unranked and whether the seeds are too few.

    `with_own_intervals` says whether the report shows an interval for each player's mean.
    """
    notes = table.schedule.caveats + unranked_notes(table, public=public)
    if roles := table.schedule.roles:
        notes.append(f"Players are rated only as {' and '.join(roles)}.")
    if table.schedule.rank_by == "team":
        notes.append("Each score is the team's score, which is the mean over all the seats of a match.")
    notes += [*_goal_notes(table), *_shared_model_notes(table)]
    partners = {
        key: name
        for standing in table.standings
        for key, name in standing.row.partners.items()
        if key != standing.row.key
    }
    notes += [
        f"Matches with {partners[key]} as partner are left out: "
        f"it {in_plain_words(dropped.reason if public else str(dropped))}."
        for key, dropped in table.left_out.items()
        if key in partners
    ]
    for standing in table.standings:
        if calls := standing.health.unmetered:
            notes.append(
                f"The cost of {standing.row.name} leaves out {counted(calls, 'call')} that ended before the "
                "model's service reported the tokens used."
            )
    if table.schedule.most_seeds and table.seeds:
        notes.append(
            f"With --stop-early, the comparison played {table.seeds} of {table.schedule.most_seeds} seeds. "
            "The intervals are wider than usual, so that they are valid wherever the comparison stops."
        )
    overall = difference(table) if table.schedule.comparison else None
    lows = [standing.estimate.low for standing in table.standings if standing.estimate and with_own_intervals]
    lows += [part["low"] for part in parts_of(overall).values()] if overall else []
    if table.seeds > 1 and None in lows:
        notes.append(tie_note())
    return notes + on_rough_intervals(table.seeds)


def _goal_notes(table: Table) -> list[str]:
    goal = table.settings.get("goal", "own")
    told = {"own": "their own scores", "team": "the team's score"}
    if goal == table.schedule.rank_by or goal not in told:
        return []
    return [
        f"The seats were told to play for {told[str(goal)]}, but are ranked by {told[table.schedule.rank_by]}."
    ]


def _shared_model_notes(table: Table) -> list[str]:
    ids_by_name = defaultdict(set)
    for standing in table.standings:
        for name in standing.health.served:
            ids_by_name[name].add(standing.health.model)
    return [one_model_note(sorted(ids), name) for name, ids in sorted(ids_by_name.items()) if len(ids) > 1]


def one_model_note(model_ids: Sequence[str], served: str) -> str:
    return f"Calls to {listed(model_ids)} were answered by the same model, {served}."


def _noun_for(unit: str) -> str:
    """Returns the word that reports use for a unit of analysis. JSON calls the repeats of a single seed "run"."""
    return "repeat" if unit == "run" else unit


def on_rough_intervals(count: int, unit: str = "seed") -> list[str]:
    noun = _noun_for(unit)
    rough = f"With only {counted(count, noun)}, the intervals are rough. Use {ROUGH_SEEDS} {noun}s or more."
    if count == 1:
        return [f"One {noun} is too few for an interval. Use {ROUGH_SEEDS} {noun}s or more."]
    return [rough] if 0 < count < ROUGH_SEEDS else []


def tie_note(unit: str = "seed") -> str:
    """Returns the note that a mean has no confidence interval because all its seeds (or other `unit`s) agree."""
    why = "may be luck" if unit == "seed" else "may be luck, or the repeats may be identical matches"
    return (
        f"No interval is given where only one {_noun_for(unit)} counts, or where every {_noun_for(unit)} had the same "
        f"result. Such a result {why}. Play more seeds to find out."
    )


def rank_range(best: int | None, worst: int | None) -> str:
    return str(best or "") if best == worst else f"{best} to {worst}"


def _earlier_ranks(table: Table, standing: Standing) -> list[int | None]:
    return [ranks.get(standing.row.lasting_name) for ranks in table.schedule.history]


def _movement(earlier: list[int | None], now: int | None) -> list[str]:
    """Returns two table cells: how the rank has moved since the competition's last round, and the earlier ranks.

    If there were no earlier rounds, it returns no cells.
    """
    if not earlier:
        return []
    if not now:
        moved = ""
    elif not earlier[-1]:
        moved = "back" if any(earlier) else "new"
    else:
        places = earlier[-1] - now
        moved = f"{'up' if places > 0 else 'down'} {abs(places)}" if places else "same"
    return [moved, ", ".join(str(rank or "none") for rank in earlier)]


def match_title(seat: Score, partner: str) -> str:
    return f"seed no. {seat.seed_index}, {seat.role} in slot {seat.slot}, with {partner}"


def standings_grid(table: Table) -> Grid:
    rows, records, scores = [], _full_rows(table), table.precision
    precisions = {
        name: Precision.fitting(record[name] for record in records if record[name] is not None)
        for name in table.figures
    }
    for place, (row, standing) in enumerate(zip(records, table.standings, strict=True)):
        mean, *more = (precisions.get(key, scores).mean(row[key]) for key in ("mean", *table.columns))
        gap = "" if standing.unranked or not place else "clear" if standing.apart else "may be luck"
        rows.append(
            [
                standing.rank or "none",
                "baseline" if row["reference"] else "entrant",
                row["name"],
                mean,
                scores.interval(row["low"], row["high"]),
                rank_range(row["best_rank"], row["worst_rank"]),
                gap,
                *_movement(_earlier_ranks(table, standing), row["rank"]),
                *more,
                share(row["fallback_share"]),
                dollars(row["cost_usd"]),
            ]
        )
    headings = ["rank", "kind", "player", "mean", "95% interval", "possible ranks", "gap to above"]
    headings += ["moved", "earlier ranks"] if table.schedule.history else []
    headings += [*table.columns, "fallbacks", "cost"]
    return Grid(headings, rows, right=headings[3:])


def how_to_read(table: Table) -> list[str]:
    """Returns a note on the two columns of the standings that are not obvious, if two players or more have a mean."""
    note = (
        '"possible ranks" are the ranks that an entrant could truly have, allowing for luck. '
        '"gap to above" says whether the player one row higher is clearly better.'
    )
    return [note] if sum(not standing.unranked for standing in table.standings) > 1 else []


def standings_report(table: Table) -> Report:
    return [
        standings_grid(table),
        f"The league has results of {counted(table.matches, 'match', 'matches')}. "
        f"The means are over {counted(table.seeds, 'seed')}.",
        *how_to_read(table),
        *caveats(table),
        *(part for section in sections_of(table) for part in section_report(section)),
    ]


def section_report(section: Section | None) -> Report:
    return [Heading(section.title), section.grid, *section.notes] if section else []


def write_reports(table: Table, folder: Path) -> None:
    write_csv(folder / STANDINGS_FILE, _full_rows(table))
    for name in (AMONG_FILE, HEALTH_FILE):  # a file from an earlier run must not pass for this run's
        (folder / name).unlink(missing_ok=True)
    for section in sections_of(table):
        write_csv(folder / section.file, section.records)


def titled(overall: T, by_role: Mapping[str, T], by_partner: Mapping[str, T]) -> dict[str, T]:
    """Returns a figure and its breakdown in one dict, under row titles such as "overall", "as ROLE" and "with NAME"."""
    roles = {f"as {role}": part for role, part in by_role.items()}
    return {"overall": overall} | roles | {f"with {partner}": part for partner, part in by_partner.items()}


def parts_of(overall: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Returns a comparison's overall difference and its differences by role and by partner, keyed by row title."""
    return titled(overall, overall["by_role"], overall["by_partner"])


def conclusion(table: Table, overall: dict[str, Any]) -> str:
    """Says which player of a comparison is better, on how many seeds, and how many decisions were fallbacks."""
    verdict = f"{overall['better']} is better" if overall["better"] else "cannot tell which is better"
    helper = baselines_of(table.schedule.game).default
    helped = [
        f"{share(part)} of the decisions of {side.row.name}"
        for side in sides(table)
        if (part := side.conduct.overall.fallback_share)
    ]
    sentences = [f"Verdict after {counted(table.seeds, 'seed')}: {verdict}."]
    if table.part_of_deck:
        sentences.append(f"The matches covered only {table.part_of_deck}.")
    if helped:
        sentences.append(f"The baseline {helper} made {' and '.join(helped)}, for lack of a usable answer.")
    return " ".join(sentences)


def comparison_report(table: Table) -> Report:
    (first, second), precision = sides(table), table.precision
    headings = ["player", "mean", "matches", "fallbacks", "cost"]
    both = Grid(headings, [_comparison_row(side, precision) for side in (first, second)], right=headings[1:])
    overall = difference(table)
    health = section_report(health_section(table)) if has_failures(first) or has_failures(second) else []
    if overall is None:
        return [both, "", "No verdict.", *caveats(table), *health]
    rows = [
        [
            title,
            precision.mean(part["mean"]),
            precision.interval(part["low"], part["high"]),
            part["better"] or "cannot tell",
        ]
        for title, part in parts_of(overall).items()
    ]
    headings = [f"{first.row.name} minus {second.row.name}", "difference", "95% interval", "better"]
    differences = Grid(headings, rows, right=headings[1:3])
    notes = caveats(table, with_own_intervals=False)
    return [both, "", differences, "", conclusion(table, overall), *notes, *health]


def _comparison_row(standing: Standing, precision: Precision) -> list[object]:
    mean = precision.mean(standing.estimate.mean) if standing.estimate else ""
    fallbacks = share(standing.conduct.overall.fallback_share)
    return [standing.row.name, mean, standing.matches, fallbacks, dollars(standing.health.cost)]
