"""Builds the page of a league or a comparison. The page contains nothing from the `private/` folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cogpit.formatting import Link, Precision, Report, counted, dollars
from cogpit.reports.league import caveats, conclusion, how_to_read, parts_of, sections_of, standings_grid
from cogpit.stats.comparison import difference, sides
from cogpit.stats.intervals import Estimate, paired_difference
from cogpit.stats.standings import Standing, Table, first_to_explain
from cogpit.web.pages import page, report_data
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Settings
from cogpit_referee.registry import find_game
from cogpit_referee.replay.records import write_whole

# A setting that is longer than this, such as a floor plan, is not shown.
LONGEST_SETTING = 60
PAGE_FILE = "standings.html"


def write_page(table: Table, folder: Path) -> None:
    write_whole(folder / PAGE_FILE, [league_page(table)])


def league_page(
    table: Table,
    *,
    served: bool = False,
    pages: Mapping[str, str] | None = None,
    row_links: Mapping[str, str] = {},
    more: Mapping[str, Report] = {},
) -> str:
    """Returns the HTML page of a league's or a comparison's standings.

    A `served` page links to all its matches, and can explain its players. The other arguments are for a published
    site. `pages` maps each link's target to its address. `row_links` maps a player's name to the target of its
    link. `more` maps titles to extra sections.
    """
    schedule, grid = table.schedule, standings_grid(table)
    column = grid.headings.index("player")
    linked = [list(row) for row in grid.rows]
    for row in linked:
        row[column] = Link(str(row[column]), row_links.get(str(row[column])))
    grid = grid._replace(rows=linked)
    sections = {
        section.title: [section.grid, *section.notes]
        for section in sections_of(table, public=pages is not None)
    }
    this_round = (
        [f"round {len(schedule.history) + 1}"]
        if (schedule.history or pages) and not schedule.comparison
        else []
    )
    data = {
        "title": table.title,
        "game": schedule.game,
        "served": served,
        "pages": pages,
        "facts": [
            *this_round,
            table.date,
            counted(table.matches, "match", "matches"),
            counted(table.seeds, "seed"),
            _partners(table),
        ],
        "settings": settings_shown(schedule.game, table.settings),
        "differences": _differences(table),
        "standings": report_data([grid, *how_to_read(table), *caveats(table, public=pages is not None)]),
        "sections": [[title, report_data(report)] for title, report in {**sections, **more}.items()],
        "players": list(map(_player, table.standings)),
        "chosen": table.standings.index(first_to_explain(table.standings)),
    }
    return page("league", schedule.game, data)


def _partners(table: Table) -> str:
    names = {name for row in table.schedule.rows for name in row.partners.values()}
    game = find_game(table.schedule.game)
    usual = {"wide": game.wide_partners, "talk": game.talk_partners}.get(
        table.schedule.panel
    ) or game.partners
    if not table.schedule.comparison or names == set(usual or [baselines_of(game.name).default]):
        return f"{table.schedule.panel} panel"
    return f"partners: {', '.join(sorted(names))}"


def settings_shown(game: str, values: Mapping[str, object]) -> list[str]:
    """Returns the settings that a page lists, each as "name value".

    They are the game's main settings, and any other that is not at its default. Empty and very long values are left
    out.
    """
    settings = find_game(game).settings_type
    lesser = (*Settings.model_fields, *settings.added_later)
    defaults = {key: settings.model_fields[key].default for key in lesser} | {"episode_timeout": 0}
    return [
        f"{key} {str(value).lower() if isinstance(value, bool) else value}"
        for key, value in values.items()
        if value not in (None, "", defaults.get(key)) and len(str(value)) <= LONGEST_SETTING
    ]


def _differences(table: Table) -> dict[str, Any] | None:
    """Returns the data for the chart of score differences, or None if fewer than two players are ranked.

    A comparison shows its two players' difference, overall and in parts. A league shows each player's difference
    from the leader.
    """
    ranked = [standing for standing in table.standings if not standing.unranked]
    if len(ranked) < 2:
        return None
    precision = table.precision
    if table.schedule.comparison:
        first, second = sides(table)
        overall = difference(table) or {}
        return {
            "title": f"{first.row.name} minus {second.row.name}",
            "verdict": conclusion(table, overall),
            "bars": difference_bars(parts_of(overall), precision),
        }
    leader = (table.leaders or ranked)[0]
    others = [standing for standing in ranked if standing is not leader]
    place = {0: "", 1: ", the leader"}.get(
        len(table.leaders), f", one of {len(table.leaders)} that share the lead"
    )
    return {
        "title": f"Each player minus {leader.row.name}{place}",
        "verdict": "",
        "bars": [
            _bar(
                standing.row.name,
                paired_difference(standing.by_seed(), leader.by_seed(), standing.tail),
                precision,
            )
            for standing in others
        ],
    }


def difference_bars(parts: Mapping[str, Mapping[str, Any]], precision: Precision) -> list[Mapping[str, Any]]:
    """Returns a bar for the page's chart from each titled estimate, which has a `mean`, a `low` and a `high`."""
    return [
        _bar(title, Estimate(part["mean"], part["low"], part["high"]), precision)
        for title, part in parts.items()
    ]


def _bar(name: str, difference: Estimate, precision: Precision) -> Mapping[str, Any]:
    mean, low, high = difference
    words = {"figure": precision.mean(mean), "interval": precision.interval(low, high)}
    return {"name": name, **difference._asdict(), "sign": difference.sign, **words}


def _player(standing: Standing) -> dict[str, Any]:
    names, health = standing.row.others, standing.health
    cost = None if health.cost is None else health.cost / max(1, health.matches)
    return {
        "key": standing.row.key,
        "name": standing.row.name,
        "reference": standing.row.reference,
        "mean": standing.estimate.mean if standing.estimate else None,
        "cost": cost,
        "cost_text": dollars(cost),
        "seats": [
            [seat.match, seat.slot, seat.seed_index, seat.role, names[seat.partner], seat.score]
            for seat in standing.all_scores
        ],
    }
