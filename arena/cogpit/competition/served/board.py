"""The public board. It shows only rounded figures, so that an entry can tell little of the seeds by its score."""

import asyncio
import json
import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.competition.leaderboard import Place, leaderboard
from cogpit.competition.served.competition import FINAL, Competition
from cogpit.competition.submissions import BOT, DOCKERFILE, JS_BOT, MOST_FILES, MOST_MEBIBYTES, ORDERS
from cogpit.formatting import Report, counted, dollars, share
from cogpit.listener import Progress
from cogpit.stats.intervals import TAIL, estimate, is_clearly_ahead, rank_ranges, ranks_of
from cogpit.stats.standings import Standing, reopen
from cogpit.store import BASELINE_SUFFIX, BoardResult, Phase
from cogpit.web.league_page import settings_shown
from cogpit.web.pages import page, report_data

SIGNIFICANT_DIGITS, MOST_PLACES = 3, 3

_PHASES = {
    Phase.OPEN: "Uploads are open.",
    Phase.CLOSED: "Uploads are closed. The final begins when every upload that arrived in time has been judged.",
    Phase.FINAL: "The final is being played.",
    Phase.PUBLISHED: "The final has been played.",
}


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
    # The standings as JSON, in the form of a league's `--json`.
    as_json: str
    report: Report
    # By name, each entrant's rank.
    ranks: dict[str, int]


class FinalResults:
    """The standings and the cost of a final that has been played."""

    def __init__(self, competition: Competition) -> None:
        held = reopen(competition.folder / FINAL)
        self._by_name = {each.row.name: each for each in held.table.standings if not each.row.reference}
        self.ranked = sum(bool(standing.rank) for standing in self._by_name.values())
        self.dollars = held.spent

    def of(self, name: str) -> Standing | None:
        return self._by_name.get(name)


class Board:
    """The public leaderboard. It is recomputed on a thread when a result changes, so a request only reads it."""

    def __init__(self, competition: Competition) -> None:
        self._competition = competition
        self._lines = self._lines_now()
        self.standings = _standings_of(self._lines, competition.design.roles)
        self._refreshing = asyncio.Lock()
        # How often the standings have changed.
        self.changes = 0
        # How far the final has come while it is played, and its results after that.
        self.progress: Progress | None = None
        self.final = FinalResults(competition) if competition.phase is Phase.PUBLISHED else None

    async def read_the_final(self) -> None:
        self.final = await asyncio.to_thread(FinalResults, self._competition)
        self.changes += 1

    @property
    def ranked(self) -> int:
        """Returns how many entrants have a rank, in the final if that has been played."""
        return self.final.ranked if self.final else len(self.standings.ranks)

    async def refresh(self) -> None:
        async with self._refreshing:
            if (lines := self._lines_now()) != self._lines:
                self.standings = await asyncio.to_thread(_standings_of, lines, self._competition.design.roles)
                self._lines = lines
                self.changes += 1

    def _lines_now(self) -> list[Line]:
        competition = self._competition
        uploaded = {
            entrant.name: upload.result for entrant, upload in competition.contenders() if upload.result
        }
        entrants = competition.record.own_entrants | uploaded
        return [
            *(Line(name, result) for name, result in entrants.items()),
            *(
                Line(name + BASELINE_SUFFIX if name in entrants else name, result, is_baseline=True)
                for name, result in competition.record.baselines.items()
            ),
        ]

    def news(self) -> dict[str, Any]:
        """Returns the parts of the leaderboard's page that change: whether uploads are open, and the standings."""
        return {"notice": notice_of(self._competition), "standings": report_data(self.standings.report)}

    def page(self) -> str:
        competition, design = self._competition, self._competition.design
        data = {
            "title": design.title,
            "game": design.game.name,
            "about": design.serving.about,
            "sections": [["How it works", how_the_board_works(competition)]],
            "details": [
                ["The game's settings", settings_shown(design.game.name, competition.record.terms.settings)],
                ["How to check that the final is fair", [on_the_finals_seed(competition)]],
            ],
        }
        return page("competition/standings", design.game.name, data | self.news())


def _standings_of(lines: Sequence[Line], roles: Sequence[str]) -> Standings:
    """Ranks the board's players, and returns the standings. Means that are equal after rounding share a rank."""
    means = {line.name: rounded(fmean(line.result.by_seed)) for line in lines}
    lines = sorted(lines, key=lambda line: (-means[line.name], line.name))
    entrants = [line for line in lines if not line.is_baseline]
    names = [line.name for line in entrants]
    ranks = dict(zip(names, ranks_of([means[name] for name in names]), strict=True))
    ranges = dict(zip(ranks, rank_ranges([line.result.by_seed for line in entrants], 2 * TAIL), strict=True))
    records, places = [], []
    for above, line in zip([None, *lines], lines, strict=False):
        name, result = line.name, line.result
        mean, low, high = (None if value is None else rounded(value) for value in estimate(result.by_seed))
        fell_back = round(result.fallback_share, 2)
        is_level = above is not None and not is_clearly_ahead(above.result.by_seed, result.by_seed)
        figures = {"mean": mean, "low": low, "high": high}
        records.append({"name": name, **figures, "matches": result.matches, "fallback_share": fell_back})
        rank = ranks.get(name)
        possible = (min(rank, ranges[name][0]), ranges[name][1]) if rank else None
        places.append(Place(name, line.is_baseline, rank, shown(means[name]), possible, is_level, fell_back))
    report: Report = [
        *([] if entrants else ["No entrant has been ranked yet."]),
        *leaderboard(places),
        *_on_different_models(lines),
    ]
    table = {
        "matches": sum(line.result.matches for line in lines),
        **({"roles": roles} if roles else {}),
        "standings": records,
    }
    return Standings(json.dumps(table), report, ranks)


def _on_different_models(lines: Sequence[Line]) -> list[str]:
    served = sorted({name for line in lines for name in line.result.served})
    return [f"The entrants were answered by different models: {', '.join(served)}."] if served[1:] else []


def notice_of(competition: Competition) -> dict[str, Any]:
    deadline, words = competition.design.serving.deadline, _PHASES[competition.phase]
    good_uploads = (upload for upload in competition.all_uploads() if upload.is_waiting or upload.result)
    if competition.phase is Phase.CLOSED and not any(good_uploads):
        words = "Uploads are closed. No upload has a score, so there is no final."
    return {"phase": competition.phase, "deadline": deadline and deadline.isoformat(), "text": words}


def how_the_board_works(competition: Competition) -> list[str]:
    design = competition.design
    partners = ", ".join(partner.name for partner in design.partners if partner)
    roles = f"only as {' and '.join(design.roles)}" if design.roles else "in every role"
    score = "the mean of all the seats' scores" if design.rank_by == "team" else "its own score"
    return [
        f"Every upload plays on the same {counted(design.seeds, 'secret seed')}. A seed is the number from which a "
        f"match's chance events are drawn. The upload plays {roles}, with each of these built-in programs in the other "
        f"seats: {partners}. That makes {design.seeds * design.matches_per_seed} matches.",
        f"An upload is ranked by {score}, averaged over those matches. Higher is better. The leaderboard rounds "
        f"scores to {SIGNIFICANT_DIGITS} significant digits, so that they reveal little about the seeds. "
        "Equal scores share a rank.",
        "The leaderboard shows each entrant's latest scored upload, unless the entrant has chosen an earlier one. "
        "After the deadline, those uploads play a final on new seeds. Only the final decides the result.",
    ]


def on_the_finals_seed(competition: Competition) -> str:
    return (
        "The final's seed is already chosen. Together with some random text (the salt), it has the SHA-256 hash "
        f"{competition.record.final.commitment}. The seed and the salt are published after the final, "
        "so anyone can check that the seed was not changed."
    )


def terms_for_entrants(competition: Competition) -> list[str]:
    design = competition.design
    return [
        f"Upload a zip of at most {MOST_MEBIBYTES} MiB and {MOST_FILES} files, or your main file by itself. "
        f"You may upload {counted(design.serving.uploads_per_day, 'time')} in 24 hours.",
        *(_on_programs(competition) if competition.takes_programs else []),
        *_on_the_model(competition),
        "Each upload is checked first. It then plays practice matches, which you can watch. "
        "Last, it plays the leaderboard's matches. You cannot watch those, and see only the overall result.",
        "If your player fails or answers too late, a built-in program makes that decision for it. "
        "Your upload is rejected if that happens in over "
        f"{share(design.max_fallbacks)} of its decisions, overall or in one role. "
        "A rejected upload does not replace your last scored upload.",
        *how_the_board_works(competition),
        on_the_finals_seed(competition),
        "Your best match and a typical match from the final are published, including your player's messages and notes. "
        "Only you and the organiser can see your files, your prompt and your logs.",
    ]


def _on_programs(competition: Competition) -> list[str]:
    return [
        f"To enter a program, upload a {BOT}, a {JS_BOT} or a {DOCKERFILE}. With a {BOT}, list any packages that it "
        "needs in a requirements.txt. A program runs with no network, may write only to /tmp, "
        f"and has {competition.design.allowance.seconds:g} seconds for a match."
    ]


def _on_the_model(competition: Competition) -> list[str]:
    design, model = competition.design, competition.model
    if not (model and competition.takes_prompts):
        return ["Entries cannot use a language model in this competition."]
    return [
        f"To enter a prompt, upload a file named {ORDERS} of at most {design.game.standing_orders_cap} characters. "
        f"The model {model.id} is given the game's rules and then your prompt. "
        f"All your uploads together may spend {dollars(design.serving.dollars_per_entrant, 2)} on that model. "
        "Your entry may spend the same amount again in the final."
    ]
