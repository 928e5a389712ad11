"""Presents the result of an improvement as JSON, as a report for the terminal, and as a page."""

import copy
from pathlib import Path
from typing import Any

from cogpit.coaching.improving.budget import Amount
from cogpit.coaching.improving.course import Course, Verdict, level_of
from cogpit.coaching.improving.design import ORDERS_FILE, ImprovementDesign
from cogpit.coaching.improving.search import Version
from cogpit.formatting import Grid, Precision, Report, dollars
from cogpit.reports.league import parts_of, tie_note
from cogpit.reports.shown import Shown
from cogpit.reports.stored import IMPROVEMENT_PAGE
from cogpit.web.league_page import difference_bars
from cogpit.web.pages import page, report_data
from cogpit_referee.replay.records import write_whole

# The cost is explained if the answers that were used come to less than this share of it.
USUAL_SHARE = 0.95


class Improvement(Shown):
    """The result of `improve`: whether a better prompt was found, and the prompt (`orders`) to use."""

    def __init__(
        self,
        folder: Path,
        design: ImprovementDesign,
        course: Course,
        used: Amount,
        cost_of_answers: float,
        unfinished: str,
    ) -> None:
        self.folder = folder
        # Why it has stopped short of a verdict, or "".
        self.unfinished = unfinished
        self._design = design
        self._precision = design.analyst.precision
        self._course = course
        self._used = used
        self._cost_of_answers = cost_of_answers
        self._verdict = verdict = course.verdict
        self._chosen = verdict.version if verdict and verdict.won else course.search.versions[0]
        self.improved = self._chosen.number > 0
        self.orders = self._chosen.orders

    def to_dict(self) -> dict[str, Any]:
        return {
            "improved": self.improved,
            "difference": copy.deepcopy(self._verdict.difference) if self._verdict else None,
            "matches": int(self._used.matches),
            "cost_usd": self._cost,
        }

    @property
    def _cost(self) -> float | None:
        has_prices = all(model.prices for model in self._design.access.models.values())
        return self._used.dollars if has_prices else None

    def _report(self) -> Report:
        orders, its_page = self.folder / ORDERS_FILE, self.folder / IMPROVEMENT_PAGE
        files = f"The prompt to use is in {orders}. To see what each version changed, open {its_page}."
        return [self._versions_grid(), "", *self._conclusion(), files]

    def _stderr_lines(self, *, as_json: bool) -> list[str]:
        lines = [part for part in self._report() if part and isinstance(part, str)] if as_json else []
        if self.unfinished:
            lines.append(f"the improvement is unfinished: {self.unfinished}")
        return lines

    def _versions_grid(self) -> Grid:
        gains = [f"gain over {self._design.reference.name}", "gain over parent"]
        headings = ["version", "parent", "matches", "with a fallback", *gains, "note"]
        rows = [
            [
                version.number,
                version.parent.number if version.parent else "",
                len(version.leads),
                sum(match.fell_back for match in version.played.values()),
                # A dropped version played only some of the seats, so its lead is not comparable with the others'.
                "" if version.was_dropped else self._precision.mean(version.lead),
                self._precision.mean(version.gain) if version.parent else "",
                self._outcome_of(version),
            ]
            for version in self._course.search.versions
            if version.leads
        ]
        return Grid(headings, rows, headings[:-1])

    def _outcome_of(self, version: Version) -> str:
        tests = [test for test in self._course.verdicts if test.version.number == version.number]
        if tests:
            return ", ".join(f"{'won' if test.won else 'did not win'} test {test.number}" for test in tests)
        if not version.parent:
            return "the original"
        return "dropped early" if version.was_dropped else ""

    def _conclusion(self) -> list[str]:
        search = self._course.search
        lines = [self._headline(), *(_describe_test(test, self._precision) for test in self._course.verdicts)]
        if search.coach_trouble:
            needed = "another --coach and a larger budget" if self._course.verdicts else "another --coach"
            lines.append(
                f"The search ended early, since the coach's answers could not be used: {search.coach_trouble}. "
                f"To continue the search, give {needed}."
            )
        if self._course.verdicts:
            lines.append(
                "The best version's score in the search is partly luck, since it was chosen for that score. "
                "Rely on the test instead."
            )
        lines.append(f"Played {self._used.matches:.0f} matches. Spent in total: {dollars(self._cost)}.")
        if self._cost and self._cost_of_answers < USUAL_SHARE * self._cost:
            lines.append(
                f"The answers that were used cost {dollars(self._cost_of_answers)}. The rest is for connection "
                "checks and for calls that broke off. Such a call is counted at the most that it could have cost, "
                "so your bill may be lower."
            )
        return lines

    def _headline(self) -> str:
        if self.improved:
            return f"Improved: version {self._chosen.number} is better than the original."
        if self.unfinished:
            return f"No verdict yet, so keep the original: {self.unfinished}."
        if len(self._course.search.versions) == 1:
            return "Not improved: the search ended before a new version had played."
        if not self._verdict:
            return "Not improved: no version beat the original in the search, so none was tested."
        mean, most = self._verdict.difference["mean"], self._verdict.difference["high"]
        missed = "That version is no better."
        if most is None and mean > 0:
            missed = tie_note()
        elif most is not None and most > 0:
            missed = f"The test could have missed a gain, but a gain of over {self._precision.size(most)} is unlikely."
        return f"Not improved: the best version did not win its test, so keep the original. {missed}"

    def write_files(self) -> None:
        write_whole(self.folder / ORDERS_FILE, [self.orders, "\n"])
        (headline, *notes), design = self._conclusion(), self._design
        data = {
            "title": f"Improving {self._design.original.name}",
            "facts": [design.company, design.original.model_id, f"coach {design.coach.model_id}"],
            "headline": headline,
            "notes": report_data(notes),
            "bars": difference_bars(parts_of(self._verdict.difference), self._precision)
            if self._verdict
            else [],
            "search": report_data([self._versions_grid()]),
            "versions": [
                self._page_entry(version) for version in self._course.search.versions if version.leads
            ],
            "featured": (self._verdict.version if self._verdict else self._chosen).number,
        }
        write_whole(self.folder / IMPROVEMENT_PAGE, [page("improvement", design.game.name, data)])

    def _page_entry(self, version: Version) -> dict[str, Any]:
        parent = version.parent.number if version.parent else None
        outcome = self._outcome_of(version)
        return {"number": version.number, "parent": parent, "fate": outcome, "edits": version.edits()}


def _describe_test(verdict: Verdict, precision: Precision) -> str:
    mean, low, high = (verdict.difference[key] for key in ("mean", "low", "high"))
    spread = "the same on every seed" if low is None else f"interval {precision.interval(low, high)}"
    sentence = (
        f"Test {verdict.number} used {verdict.seeds} seeds that the search never saw. "
        f"Version {verdict.version.number} minus the original is {precision.mean(mean)} ({spread}). "
        f"The test's one-sided significance level was {level_of(verdict.number):g}."
    )
    if not any(verdict.fell_back):
        return sentence
    own, original = verdict.fell_back
    return (
        f"{sentence} Each prompt played {verdict.used.matches / 2:.0f} matches. "
        f"The new version had a fallback in {own} of them, and the original in {original}."
    )
