"""Explains kitchen matches with reports on how each cog spent its time, and on why tickets expired."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cogpit.coaching.analyst import LISTED, Analyst, Case, Findings, extent, grouped, per_match
from cogpit.formatting import Grid, Heading, Link, counted, figure, headed, interval, share
from cogpit.games.kitchen.timesheet import ACTIVITIES, CogTime, Timesheet, timesheet_of
from cogpit_referee.game import Action
from cogpit_referee.replay.reading import Replay

WHY_NO_LOSSES = "One move changes all that follows in a kitchen, so no loss is put on a single decision."
# How many reasons for idling are listed for the cog that is explained. Any other cog gets only its main reason.
REASONS = 10


class KitchenAnalyst(Analyst[Timesheet]):
    def study(self, replay: Replay, slot: int) -> Timesheet:
        return timesheet_of(replay, slot)

    def deed(self, action: Action) -> str:
        if "move" in action:
            return "stayed" if action["move"] == "stay" else f"moved {action['move']}"
        chosen = {
            key: value for key, value in action.items() if key != "say" and value not in ("any", "none")
        }
        return ", ".join(f"{key} {value}" for key, value in chosen.items())

    def of_match(self, study: Timesheet, player: str) -> Findings:
        data = {
            "score": study.dishes,
            "reference_score": None,
            "decisions": [],
            "cogs": [{"slot": slot, **_cog_data(cog, 1)} for slot, cog in enumerate(study.cogs)],
            "expired": [ticket._asdict() for ticket in study.expired],
        }
        names = [f"{cog.name} (slot {slot})" for slot, cog in enumerate(study.cogs)]
        times = [
            [name, *(cog.ticks[activity] for activity in ACTIVITIES)]
            for name, cog in zip(names, study.cogs, strict=True)
        ]
        idling = [
            [names[slot], order or "none", ticks, why]
            for slot in sorted(range(len(names)), key=lambda slot: slot != study.slot)
            for (order, why), ticks in study.cogs[slot].idle.most_common(REASONS if slot == study.slot else 1)
        ]
        tickets = [[Link(self.when(turn), turn=turn), recipe, why] for turn, recipe, why in study.expired]
        dishes = counted(round(study.dishes), "dish", "dishes")
        report = [
            f"The team of {player} served {dishes}, and {counted(len(tickets), 'ticket')} expired. {WHY_NO_LOSSES}",
            Heading("Where the ticks went"),
            Grid(["cog", *ACTIVITIES], times, ACTIVITIES),
            *headed("Why cogs were idle", [Grid(["cog", "order", "ticks", "why"], idling, ["ticks"])]),
            *headed("Why tickets expired", [Grid(["at", "ticket", "why"], tickets)]),
        ]
        return Findings(data, report)

    def of_many(self, cases: Sequence[Case[Timesheet]], player: str) -> Findings:
        count, own = len(cases), _own_cog(cases)
        expired = Counter((expiry.recipe, expiry.why) for case in cases for expiry in case.study.expired)
        parts = {"overall": cases} | grouped(cases, lambda case: f"with {case.partner}")
        dishes = {title: per_match(some, lambda case: case.study.dishes) for title, some in parts.items()}
        worst = heapq.nsmallest(LISTED, cases, key=lambda case: case.study.dishes)
        data = {
            "score": dishes["overall"].mean,
            "reference_score": None,
            **_cog_data(own, count),
            "expired": [
                {"recipe": recipe, "why": why, "tickets": total / count}
                for (recipe, why), total in expired.most_common()
            ],
            "worst_matches": [case.names | {"score": case.study.dishes} for case in worst],
        }
        times = [
            [title, figure(dishes[title].mean), interval(*dishes[title][1:]), *_shares(_own_cog(some))]
            for title, some in parts.items()
        ]
        idling = [
            [order or "none", figure(total / count), why]
            for (order, why), total in own.idle.most_common(REASONS)
        ]
        tickets = [
            [recipe, figure(total / count), why] for (recipe, why), total in expired.most_common(REASONS)
        ]
        matches = [[case.link(), f"{case.study.dishes:g}", case.seat.match] for case in worst]
        headings = ["", "dishes", "95% interval", *ACTIVITIES]
        report = [
            f"{extent(cases)}: {player}. {WHY_NO_LOSSES}",
            *headed("Where its ticks went", [Grid(headings, times, headings[1:])]),
            *headed("Why it was idle", [Grid(["order", "ticks a match", "why"], idling, ["ticks a match"])]),
            *headed("Why tickets expired", [Grid(["ticket", "in a match", "why"], tickets, ["in a match"])]),
            *headed("The worst matches", [Grid(["match", "dishes", "folder"], matches, ["dishes"])]),
        ]
        return Findings(data, report)


def _own_cog(cases: Sequence[Case[Timesheet]]) -> CogTime:
    """Returns the ticks that the analysed player's cook spent on each activity or idling, summed over the matches."""
    total = CogTime("", Counter(), Counter())
    for cog in (case.study.cogs[case.study.slot] for case in cases):
        total.ticks.update(cog.ticks)
        total.idle.update(cog.idle)
    return total


def _shares(cog: CogTime) -> list[str]:
    return [share(cog.ticks[activity] / max(1, cog.ticks.total())) for activity in ACTIVITIES]


def _cog_data(cog: CogTime, matches: int) -> dict[str, Any]:
    """Returns a cook's ticks for each activity and each reason for idling, each divided by `matches`."""

    def mean(ticks: int) -> float:
        return ticks if matches == 1 else ticks / matches

    return {
        "ticks": {activity: mean(cog.ticks[activity]) for activity in ACTIVITIES},
        "idle": [
            {"order": order or None, "why": why, "ticks": mean(ticks)}
            for (order, why), ticks in cog.idle.most_common()
        ],
    }
