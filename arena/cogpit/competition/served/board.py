"""The public board. It shows only rounded figures, so that an entry can tell little of the seeds by its score."""

import asyncio
import json
import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.competition.served.competition import Competition
from cogpit.competition.served.notices import how_the_board_works, notice_of
from cogpit.formatting import Grid, Report, counted, share
from cogpit.ratings.rank_ranges import rank_ranges
from cogpit.ratings.statistics import TAIL, estimate, paired_difference
from cogpit.reports.league_page import settings_shown
from cogpit.reports.standings import LEVEL_NOTE, on_rough_intervals, rank_range
from cogpit.store import BASELINE_MARK, BoardResult
from cogpit.viewer.pages import page, report_data

SIGNIFICANT_DIGITS, MOST_PLACES = 3, 3


class Line(NamedTuple):
    name: str
    result: BoardResult
    is_baseline: bool = False


def rounded(value: float) -> float:
    return round(value, _places(value)) + 0.0


def shown(value: float) -> str:
    return f"{rounded(value):.{max(0, _places(rounded(value)))}f}"


def _places(value: float) -> int:
    return min(MOST_PLACES, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(abs(value)))) if value else 0


class Standings(NamedTuple):
    # In the form of a league's `--json`.
    as_json: str
    report: Report
    # By name, each entrant's rank.
    ranks: dict[str, int]


class Board:
    """It is worked out when a result changes, on a thread, so that a request only fetches it."""

    def __init__(self, competition: Competition) -> None:
        self._competition = competition
        self._lines = self._lines_now()
        self.standings = _standings_of(self._lines, competition.entries.roles)
        self._refreshing = asyncio.Lock()

    async def refresh(self) -> None:
        async with self._refreshing:
            if (lines := self._lines_now()) != self._lines:
                self.standings = await asyncio.to_thread(
                    _standings_of, lines, self._competition.entries.roles
                )
                self._lines = lines

    def _lines_now(self) -> list[Line]:
        competition = self._competition
        uploaded = {
            entrant.name: upload.result for entrant, upload in competition.contenders() if upload.result
        }
        entrants = competition.record.own_entrants | uploaded
        return [
            *(Line(name, result) for name, result in entrants.items()),
            *(
                Line(name + BASELINE_MARK if name in entrants else name, result, is_baseline=True)
                for name, result in competition.record.baselines.items()
            ),
        ]

    def news(self) -> dict[str, Any]:
        """The parts of the page that change."""
        return {"notice": notice_of(self._competition), "standings": report_data(self.standings.report)}

    def page(self) -> str:
        competition, entries = self._competition, self._competition.entries
        data = {
            "title": entries.title,
            "game": entries.game.name,
            "facts": [counted(entries.seeds, "seed"), f"{entries.panel} panel"],
            "settings": settings_shown(entries.game.name, competition.record.terms.settings),
            "sections": [["How it works", how_the_board_works(competition)]],
            "news": "news.json",
        }
        return page("league", entries.game.name, data | self.news())


def _standings_of(lines: Sequence[Line], roles: Sequence[str]) -> Standings:
    """Means that are shown alike share a rank."""
    means = {line.name: rounded(fmean(line.result.by_seed)) for line in lines}
    lines = sorted(lines, key=lambda line: (-means[line.name], line.name))
    entrants = [line for line in lines if not line.is_baseline]
    of_entrants = [means[line.name] for line in entrants]
    ranks = {line.name: 1 + of_entrants.index(means[line.name]) for line in entrants}
    ranges = dict(zip(ranks, rank_ranges([line.result.by_seed for line in entrants], 2 * TAIL), strict=True))
    records, rows = [], []
    for above, line in zip([None, *lines], lines, strict=False):
        name, result = line.name, line.result
        mean, low, high = (None if each is None else rounded(each) for each in estimate(result.by_seed))
        fell_back = round(result.fallback_share, 2)
        is_level = above is not None and paired_difference(above.result.by_seed, result.by_seed).sign <= 0
        records.append(
            {
                "name": name,
                "mean": mean,
                "low": low,
                "high": high,
                "matches": result.matches,
                "fallback_share": fell_back,
            }
        )
        rows.append(
            [
                f"{ranks.get(name, '-')}{'~' if is_level else ''}",
                "baseline" if line.is_baseline else "entrant",
                name,
                shown(means[name]),
                "" if low is None or high is None else f"{shown(low)} to {shown(high)}",
                rank_range(min(ranks[name], ranges[name][0]), ranges[name][1]) if name in ranks else "",
                share(fell_back),
            ]
        )
    headings = ["", "", "player", "mean", "95% interval", "rank range", "fell back"]
    report: Report = [
        *([Grid(headings, rows, headings[3:])] if rows else []),
        *([] if entrants else ["No entrant has been ranked yet."]),
        *([LEVEL_NOTE] if any(row[0].endswith("~") for row in rows) else []),
        *_caveats(lines),
    ]
    table = {
        "matches": sum(line.result.matches for line in lines),
        **({"roles": roles} if roles else {}),
        "standings": records,
    }
    return Standings(json.dumps(table), report, ranks)


def _caveats(lines: Sequence[Line]) -> list[str]:
    served = sorted({name for line in lines for name in line.result.served})
    return [
        *(
            [f"The entrants were answered by different models: {', '.join(served)}."]
            if len(served) > 1
            else []
        ),
        *on_rough_intervals(len(lines[0].result.by_seed) if lines else 0),
    ]
